/*
 * Decides when a cycle follows schema changes at its source; engine/schema/ does the work. Each function sets
 * `changed` where the set must be read again, and may make the cycle wait.
 */
#ifndef DPR_ENGINE_APPLY_FOLLOW_SCHEMA_H
#define DPR_ENGINE_APPLY_FOLLOW_SCHEMA_H

#include "engine/apply/state.h"

/*
 * Follows renamed, dropped and new tables. A poll checks only now and then, unless a member's table is
 * `missing`.
 */
MUST_CHECK bool follow_schema_tables(Cycle *cycle, bool missing, bool *changed, Error *error);
/* Follows changed columns. The cycle must have its members, with their capture up to date. */
MUST_CHECK bool follow_schema_columns(Cycle *cycle, bool *changed, Error *error);
/*
 * For a new plan: drops the constraints that the sources have lost. The set is to be read again if there is
 * more to follow, so that the goal includes every change that is older than a new constraint.
 */
MUST_CHECK bool follow_schema_loosen(Cycle *cycle, bool *changed, Error *error);
/* After the backlog: adds the sources' new indexes and constraints. A target that is busy gets them later. */
MUST_CHECK bool follow_schema_tighten(Cycle *cycle, Error *error);
/*
 * After a constraint of the target has refused the cycle's rows: drops it if the source has no such
 * constraint.
 */
MUST_CHECK bool follow_schema_drop_constraints(Cycle *cycle, const Error *refusal, bool *changed,
                                               Error *error);

#endif
