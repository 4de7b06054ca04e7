/*
 * Brings a history up to date after DDL that may have changed values at its source, which fires no trigger.
 *
 * Once the history has all its changes, its last row of each key is compared with the source table as that
 * was at the set's position. Each row that differs is appended as an update. The member's start then moves
 * past the DDL, so a run that was killed compares again.
 */
#ifndef DPR_ENGINE_APPLY_HISTORY_UPDATE_H
#define DPR_ENGINE_APPLY_HISTORY_UPDATE_H

#include "engine/apply/state.h"

/* For the members that are `rewritten`. One that cannot be compared just now waits for a later cycle. */
MUST_CHECK bool history_update_run(Cycle *cycle, Error *error);

#endif
