/* What a CCD target needs beside its changes. All of it happens in the block's transaction at the target. */
#ifndef DPR_ENGINE_SINK_CCD_TARGET_H
#define DPR_ENGINE_SINK_CCD_TARGET_H

#include "engine/sink/sink.h"

/*
 * Call it before the rows are written. A CCD that is loaded again, or whose source was truncated, keeps its
 * rows: a condensed one gets a delete for each key that is gone, and a history gets a truncation row before
 * the loaded rows.
 */
MUST_CHECK bool ccd_target_prepare(Block *block, Error *error);

/*
 * Tells readers how far each registered CCD is filled. Unless the block was `written`, it does so only for
 * CCDs that have no position yet.
 */
MUST_CHECK bool ccd_target_publish(const Sink *sink, Block *block, bool written, Error *error);

#endif
