/*
 * Takes from a target table the constraints that would refuse its source's rows: those on columns that are no
 * longer written, and those that the source had and has given up. What only the target ever had stays.
 */
#ifndef DPR_ENGINE_SCHEMA_CONSTRAINTS_H
#define DPR_ENGINE_SCHEMA_CONSTRAINTS_H

#include "engine/schema/schema_diff.h"

/* `revised` is a revision of the schema diff's target table. */
void constraints_relax(SchemaDiff *diff, Table *revised);

/*
 * Drops the target's foreign keys that the source declares and has not enforced, as its own rows show. The
 * schema diff needs no source yet. Sets `dropped`, and never clears it.
 */
MUST_CHECK bool constraints_drop_broken_keys(SchemaDiff *diff, bool *dropped, Error *error);
/* Drops the constraint that is the cause of `refusal`, where the source's own has let the same row pass. */
MUST_CHECK bool constraints_drop_stricter(SchemaDiff *diff, const Error *refusal, bool *dropped,
                                          Error *error);

#endif
