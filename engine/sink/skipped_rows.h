/*
 * Skipped rows: the changes that `dpr set skip` or --skip-bad-rows keeps out of a block. They are stored in
 * IBMSNAP_SKIPPED at the target, in the block's own transaction.
 *
 * A stored row is always the newest state of its key that the target lacks. It is deleted once a later change
 * of that key arrives, or the table is loaded. So retrying it can never undo anything.
 */
#ifndef DPR_ENGINE_SINK_SKIPPED_ROWS_H
#define DPR_ENGINE_SINK_SKIPPED_ROWS_H

#include "engine/sink/sink.h"

/*
 * A set's rows of IBMSNAP_SKIPPED, for one cycle. Rows without a synchpoint are an operator's requests to
 * skip.
 */
typedef struct SkipState {
    SkipList rows;
    TextList active; /* the ids of the requests whose rows the target has refused in this cycle */
} SkipState;

/*
 * Whether an operator has asked to skip the row that this failure names; the next block then does so. A
 * request waits for the failure because its row may have been fixed since.
 */
bool skipped_rows_activate(SkipState *state, const Name *table, const Error *failure, Arena *arena);

/* Gives the block's tables their filters. Call it before the changes are netted. */
void skipped_rows_filter(const SkipState *state, Block *block);
/* Stores the skipped rows, in the block's transaction after its other rows. */
MUST_CHECK bool skipped_rows_store(const Sink *sink, Block *block, Error *error);
/* After the commit: warns of what was skipped. */
void skipped_rows_report(const Sink *sink, const Block *block);

#endif
