/*
 * Writes the deltas of a write set, with the target's constraints left on.
 *
 * Each way of writing is tried under a savepoint, and a constraint that it breaks leads to the next:
 *
 *   net     a few statements for each table: parents first, and deletes from referenced tables last
 *   rework  the same, but an insert may find its key present; also finds the row that the server refuses
 *   replay  change by change in the source's order, then the net images over the result
 *   park    unique values moved aside first, and the tables of a cycle written in one statement
 *
 * Where bad rows are to be skipped, a rework leaves out those whose values the server refuses. After all else
 * has failed, a second one also leaves out those that repeat a unique value.
 */
#ifndef DPR_ENGINE_WRITE_MERGE_H
#define DPR_ENGINE_WRITE_MERGE_H

#include "engine/write/write_set.h"

/* All table writes must be bound. Where only a full refresh can tell what is right, it fails with MSG_GAP and
 * sets that table write's `gap`. */
MUST_CHECK bool merge_deltas(WriteSet *write_set, const TableWrites *writes, Error *error);
/* merge_deltas() for the whole write set, in the form of a WriteFunction for target_triggers_write(). */
MUST_CHECK bool merge_write_set(WriteSet *write_set, Error *error);

/*
 * Moves the unique values that are about to change out of the way, onto NULL or onto values that nothing
 * uses, so that the final rows can be written in any order. What cannot be parked is left, and the final
 * write then says why.
 */

#endif
