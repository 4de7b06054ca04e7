/* Which columns the rules of --cast are for. */
#ifndef DPR_ENGINE_LOAD_CASTS_H
#define DPR_ENGINE_LOAD_CASTS_H

#include "engine/load/routes.h"

/*
 * Gives each route its `casts`. A rule for a column goes before one for a type, and else the later before the
 * earlier. Fails for a rule that is malformed, or is for no column of any route.
 */
MUST_CHECK bool casts_assign(const Session *source, const TextList *rules, const RouteList *routes,
                             Arena *arena, Error *error);

#endif
