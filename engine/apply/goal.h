/* Where a cycle is to end: at the head of its source, or as far as the CCDs that it reads have been filled.
 */
#ifndef DPR_ENGINE_APPLY_GOAL_H
#define DPR_ENGINE_APPLY_GOAL_H

#include "engine/apply/state.h"

#define CHANGES_DISCARDED "its changes were pruned, or its capture was started anew"

/* From the members' registrations. It becomes NO_NUMBER where a CCD has never been filled. */
void goal_set(Cycle *cycle);
/* Gives the members their registrations as `session` sees them now. */
MUST_CHECK bool goal_read_registrations(Cycle *cycle, Session *session, Error *error);
/* Both; and fails where a CCD has gone back meanwhile. */
MUST_CHECK bool goal_update(Cycle *cycle, Session *session, Error *error);
/* The pass that a synchpoint belongs to. */
MUST_CHECK bool goal_find_pass(Cycle *cycle, int64_t synchpoint, const Pass **pass, Error *error);

/* Whether one of the tables of a member's view has changed since its start. */
bool goal_view_has_changed(const MemberState *state, const Registrations *all);

#endif
