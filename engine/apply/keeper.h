/* Keeps the rows that --skip-bad-rows has left out of a block as skipped changes. From then on they are the
 * sieve's. */
#ifndef DPR_ENGINE_APPLY_KEEPER_H
#define DPR_ENGINE_APPLY_KEEPER_H

#include "engine/apply/block.h"

/* In the block's transaction at the target. */
MUST_CHECK bool keeper_write(Block *block, Error *error);
/* Once that has committed. */
void keeper_report(const Block *block);

#endif
