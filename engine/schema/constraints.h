/*
 * Drops the constraints of a target table that would refuse its source's rows: those on columns that are no
 * longer written, and those that the source has dropped. A constraint that only the target ever had stays.
 */
#ifndef DPR_ENGINE_SCHEMA_CONSTRAINTS_H
#define DPR_ENGINE_SCHEMA_CONSTRAINTS_H

#include "engine/schema/schema_diff.h"

/* Removes those constraints from `revised`, a revision of the diff's target table. It runs no DDL. */
void constraints_relax(SchemaDiff *diff, Table *revised);
/* Likewise removes the checks and indexes whose expressions read a column that gets another kind of type. */
void constraints_drop_expressions_on(SchemaDiff *diff, const char *column, Table *revised);

/* The next two functions set `dropped` if they drop something, and never clear it. */

/*
 * Drops the target's copies of foreign keys that the source's own rows violate. The diff needs only
 * schema_diff_start().
 */
MUST_CHECK bool constraints_drop_broken_keys(SchemaDiff *diff, bool *dropped, Error *error);
/* Drops the constraint that caused `refusal`, if the source's version of it has accepted the same row. */
MUST_CHECK bool constraints_drop_stricter(SchemaDiff *diff, const Error *refusal, bool *dropped,
                                          Error *error);

#endif
