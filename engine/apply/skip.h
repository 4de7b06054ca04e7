/*
 * Keeps the changes that an operator has skipped out of a block, and keeps the record of all skipped ones
 * true.
 *
 * A kept change is always the newest state of its row that the target lacks: it is dropped once a later
 * change of that row arrives, or the table is loaded. So retrying it can never undo anything.
 */
#ifndef DPR_ENGINE_APPLY_SKIP_H
#define DPR_ENGINE_APPLY_SKIP_H

#include "engine/apply/block.h"

/*
 * Whether the failure is that of a row which is to be skipped; the cycle's next block then does so. An order
 * waits for this because its row may have been mended since.
 */
bool skip_filter_obey(Cycle *cycle, const Error *failure);
/* Before the block is fetched. */
void skip_filter_install(Block *block);
/* In the block's transaction at the target. */
MUST_CHECK bool skip_filter_write(Block *block, Error *error);
/* Once that has committed. */
void skip_filter_report(const Block *block);

/* Keeps the rows that --skip-bad-rows has left out of a block as skipped changes. From then on they are the
 * skip filter's. */

/* In the block's transaction at the target. */
MUST_CHECK bool skipped_rows_store(Block *block, Error *error);
/* Once that has committed. */
void skipped_rows_report(const Block *block);

#endif
