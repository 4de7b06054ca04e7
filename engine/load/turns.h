/* Makes copies that write the same rows take turns, also where the table is yet to be created. */
#ifndef DPR_ENGINE_LOAD_TURNS_H
#define DPR_ENGINE_LOAD_TURNS_H

#include "engine/load/routes.h"

/*
 * Begins the write transaction, once no other copy works on one of the tables, or with a tag on that slice of
 * it. Waits for as long as that takes, or until the user stops it.
 */
MUST_CHECK bool turns_begin(Session *target, const RouteList *routes, Arena *arena, Error *error);

#endif
