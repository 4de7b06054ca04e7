/*
 * Keeps the changes that an operator has skipped out of a block, and keeps the record of all skipped ones
 * true.
 *
 * A kept change is always the newest state of its row that the target lacks: it is dropped once a later
 * change of that row arrives, or the table is loaded. So retrying it can never undo anything.
 */
#ifndef DPR_ENGINE_APPLY_SIEVE_H
#define DPR_ENGINE_APPLY_SIEVE_H

#include "engine/apply/block.h"

/*
 * Whether the failure is that of a row which is to be skipped; the cycle's next block then does so. An order
 * waits for this because its row may have been mended since.
 */
bool sieve_obey(Cycle *cycle, const Error *failure);
/* Before the block is fetched. */
void sieve_install(Block *block);
/* In the block's transaction at the target. */
MUST_CHECK bool sieve_write(Block *block, Error *error);
/* Once that has committed. */
void sieve_report(const Block *block);

#endif
