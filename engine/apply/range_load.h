/*
 * A load that holds no long snapshot. It takes the place of one that had to give way.
 *
 * Each table with a key is read in ranges of that key, each in a snapshot of its own, into a temporary file.
 * One without a key is read in one snapshot. The changes since then bring all tables to the position of the
 * load's last snapshot, and the target is written from the file, as it would have been from that snapshot.
 *
 * What has been read is kept until the cycle ends, also when DDL makes the cycle plan its members again.
 */
#ifndef DPR_ENGINE_APPLY_RANGE_LOAD_H
#define DPR_ENGINE_APPLY_RANGE_LOAD_H

#include "engine/apply/snapshot.h"

NEVER_NULL RangeLoad *range_load_new(Cycle *cycle);
void range_load_free(RangeLoad *load);
/* After the cycle has opened its source again, and so has followed its DDL. The load may be NULL. */
void range_load_note_reopened(RangeLoad *load);

/* ---- The steps of one attempt. `arena` must last until its rows are written. ---- */

/* Reads what can be read ahead of the last snapshot, and is not yet. */
MUST_CHECK bool range_load_read(RangeLoad *load, Session *reader, Arena *arena, Error *error);
/* Whether range_load_read() has read the member with this index, so that the last snapshot need not lock it.
 */
bool range_load_has_read(const RangeLoad *load, size_t member);
/* In the last snapshot: fails with MSG_TABLE_ALTERED where DDL may have come between two reads. */
MUST_CHECK bool range_load_check_unaltered(RangeLoad *load, Session *reader, Error *error);
/* Brings those rows to the last snapshot. `session` is in a transaction. */
MUST_CHECK bool range_load_catch_up(RangeLoad *load, Session *session, Error *error);
/* After that transaction, whatever its outcome `ok`: checks that no change was discarded before it was read.
 */
MUST_CHECK bool range_load_confirm(RangeLoad *load, bool ok, Error *error);
/* Reads the other tables that the block loads, in the last snapshot. */
MUST_CHECK bool range_load_read_rest(RangeLoad *load, Session *reader, Error *error);
/* Has the block's table writes load from the file. */
MUST_CHECK bool range_load_hand_over(RangeLoad *load, Error *error);

#endif
