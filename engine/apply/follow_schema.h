/* When a cycle follows the changes of its source's schema. engine/schema says how. */
#ifndef DPR_ENGINE_APPLY_FOLLOW_SCHEMA_H
#define DPR_ENGINE_APPLY_FOLLOW_SCHEMA_H

#include "engine/apply/state.h"

/* Each sets `changed` where the set must be read again, and may have the cycle wait. */

/* Renamed, dropped and new tables. A poll looks only now and then, unless one of its tables is `missing`. */
MUST_CHECK bool follow_schema_tables(Cycle *cycle, bool missing, bool *changed, Error *error);
/* Needs the members, with their triggers up to date. */
MUST_CHECK bool follow_schema_columns(Cycle *cycle, bool *changed, Error *error);
/* After a constraint of the target has refused the cycle's rows. */
MUST_CHECK bool follow_schema_drop_constraints(Cycle *cycle, const Error *refusal, bool *changed,
                                               Error *error);

#endif
