/*
 * Tells a renamed column from one that was dropped while another was added, where the source's engine cannot.
 * Taking a drop for a rename would overwrite what the target has kept, so it takes evidence: the values.
 */
#ifndef DPR_ENGINE_SCHEMA_RENAMES_H
#define DPR_ENGINE_SCHEMA_RENAMES_H

#include "engine/schema/drift.h"

/* Whether the source's new column is the one that is gone. Reads that column of both tables. */
MUST_CHECK bool renames_judge(const Drift *drift, const Shift *gone, const Column *candidate, bool *alike,
                              Error *error);
/* A condition for the rows whose value is neither NULL nor the default, as that of a new column would be. */
const char *renames_telling_rows(const Session *session, const Column *column, Arena *arena);

#endif
