/* The rules of --rename, TABLE.COLUMN=NAME, which give columns other names at the target. */
#ifndef DPR_ENGINE_LOAD_COLUMN_NAMES_H
#define DPR_ENGINE_LOAD_COLUMN_NAMES_H

#include "engine/load/routes.h"

/* Fails for a rule that is malformed, or is for no column of these tables. With NULL, only for the first. */
MUST_CHECK bool column_names_check(const Session *source, const TextList *rules, const RouteList *routes,
                                   Arena *arena, Error *error);
/* By the last rule that is for the column; NULL where none is. */
const char *column_names_find(const Session *source, const Session *target, const TextList *rules,
                              const Name *table, const char *column, Arena *arena);
void column_names_assign(const Session *source, const Session *target, const TextList *rules,
                         const RouteList *routes, Arena *arena);

#endif
