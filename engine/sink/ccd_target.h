/* What a CCD target needs beside its changes. All of it happens in the block's transaction at the target. */
#ifndef DPR_ENGINE_SINK_CCD_TARGET_H
#define DPR_ENGINE_SINK_CCD_TARGET_H

#include "engine/sink/sink.h"

/*
 * Before the rows are written. A CCD that is loaded again, or whose source was truncated, keeps its rows: a
 * condensed one gets a delete for each key that has gone, and a history gets a truncation before the loaded
 * rows.
 */
MUST_CHECK bool ccd_target_prepare(Block *block, Error *error);

/* Tells the readers of the CCDs that are sources how far they are filled. Unless the block was `written`,
 * only those that were never told. */
MUST_CHECK bool ccd_target_publish(const Sink *sink, Block *block, bool written, Error *error);

#endif
