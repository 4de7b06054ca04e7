/* What a CCD target needs beside its changes. All of it happens in the block's transaction at the target. */
#ifndef DPR_ENGINE_APPLY_CCD_TARGET_H
#define DPR_ENGINE_APPLY_CCD_TARGET_H

#include "engine/apply/block.h"

/*
 * Before the write set runs. A CCD that is loaded again, or whose source was truncated, keeps its rows: a
 * condensed one gets a delete for each key that has gone, and a history gets a truncation before the loaded
 * rows.
 */
MUST_CHECK bool ccd_target_prepare(Block *block, Error *error);
/* Tells the readers of those CCDs that are sources how far they are filled. Writes nothing that they know
 * already. */
MUST_CHECK bool ccd_target_publish(Cycle *cycle, const ProgressRow *progress, Error *error);

#endif
