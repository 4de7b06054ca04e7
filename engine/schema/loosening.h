/*
 * Takes from a target table the constraints that would refuse its source's rows: those on columns that are no
 * longer written, and those that the source had and has given up. What only the target ever had stays.
 */
#ifndef DPR_ENGINE_SCHEMA_LOOSENING_H
#define DPR_ENGINE_SCHEMA_LOOSENING_H

#include "engine/schema/drift.h"

/* `revised` is a revision of the drift's target table. */
void loosening_draw(Drift *drift, Table *revised);

/*
 * Drops the target's foreign keys that the source declares and has not enforced, as its own rows show. The
 * drift needs no source yet. Sets `dropped`, and never clears it.
 */
MUST_CHECK bool loosening_drop_broken_keys(Drift *drift, bool *dropped, Error *error);

#endif
