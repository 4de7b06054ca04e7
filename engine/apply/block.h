/*
 * The steps of one block. cycle.c calls them in order; a full refresh and a replica's download call some of
 * them.
 */
#ifndef DPR_ENGINE_APPLY_BLOCK_H
#define DPR_ENGINE_APPLY_BLOCK_H

#include "engine/apply/net_changes.h"
#include "engine/apply/state.h"

/* Makes an empty block, with a table write for each member. The block must not be moved. */
void block_start(Cycle *cycle, Block *block);
/* Frees the block. After a failure, a member whose table write has a gap is marked for a refresh. */
void block_finish(Cycle *cycle, Block *block);

/* Lowers the cycle's goal to the end that its event gives, if it gives one. */
MUST_CHECK bool block_limit_to_event(Cycle *cycle, Error *error);
/*
 * The limits for a block after `position` with about `changes` changes. False where the backlog must be one
 * block.
 */
bool block_limits(const Cycle *cycle, int64_t position, int64_t changes, BlockLimits *limits);
/* Gives the block the progress row of a set that has applied all up to `through`. */
MUST_CHECK bool block_end_at(Cycle *cycle, Block *block, int64_t through, Error *error);

/* Fills one member's delta, in the way that its type of target needs. */
MUST_CHECK bool block_net_member(const Sink *sink, const MemberChanges *changes, Error *error);
/* Does that for all members that need no snapshot. `session` is a session of the source, in a transaction. */
MUST_CHECK bool block_net(Cycle *cycle, Block *block, Session *session, Error *error);
/*
 * After netting: fails with MSG_GAP, and marks a member, where changes may have been discarded before they
 * were read.
 */
MUST_CHECK bool block_check_not_pruned(Cycle *cycle, Block *block, Error *error);

/* Writes the block's rows in the sink's transaction, after the progress row. */
MUST_CHECK bool block_write(Cycle *cycle, Block *block, Error *error);
/* After the commit: advances the cycle and its members, and tells the control server. */
MUST_CHECK bool block_report(Cycle *cycle, Block *block, Error *error);

#endif
