/* The result of a user's query, in the place of a source table. */
#ifndef DPR_ENGINE_LOAD_QUERY_H
#define DPR_ENGINE_LOAD_QUERY_H

#include "engine/load/routes.h"

/* Gives the route, whose target is set, its source and its frame. Reads no rows. */
MUST_CHECK bool query_describe(Session *source, const char *sql, Arena *arena, Route *route, Error *error);

#endif
