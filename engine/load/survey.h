/* Chooses types for a new table by looking at what the source's columns really hold. */
#ifndef DPR_ENGINE_LOAD_SURVEY_H
#define DPR_ENGINE_LOAD_SURVEY_H

#include "engine/load/job.h"

/* The declared types, one for each mapped column. */
Type *survey_declared(const Mapping *mapping, Arena *arena);
/* Whether a survey could come to other types. With `certain`, whether it must be made before anything is
 * created. */
bool survey_may_help(const Mapping *mapping, bool certain);

/*
 * Reads the whole table, and widens each type that does not hold every value. Where no type does, it stays,
 * and the load then refuses the value by name. `widened` tells whether any changed.
 */
MUST_CHECK bool survey_run(const Job *job, const Mapping *mapping, Type *types, bool *widened, Error *error);

#endif
