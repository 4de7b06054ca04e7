/*
 * Keeps the changes that an operator has skipped out of a block, and keeps their record true.
 *
 * A kept change is always the newest state of its row that the target lacks: it is dropped once a later
 * change of that row arrives, or the table is loaded. So retrying it can never undo anything.
 */
#ifndef DPR_ENGINE_APPLY_SIEVE_H
#define DPR_ENGINE_APPLY_SIEVE_H

#include "engine/apply/block.h"

/* Whether a skip has been ordered that no block has carried out yet. */
bool sieve_has_orders(const Cycle *cycle);
/* Before the block is fetched. Orders are carried out only with `obey`: the row may have been mended since.
 */
void sieve_install(Block *block, bool obey);
/* In the block's transaction at the target. */
MUST_CHECK bool sieve_write(Block *block, Error *error);
/* Once that has committed. */
void sieve_report(const Block *block);

#endif
