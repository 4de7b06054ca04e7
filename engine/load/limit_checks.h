/*
 * Checks that keep a column on another engine to the values of its source's type, so that whatever the new
 * database takes can be written back to the old one.
 */
#ifndef DPR_ENGINE_LOAD_LIMIT_CHECKS_H
#define DPR_ENGINE_LOAD_LIMIT_CHECKS_H

#include "dialects/session.h"

/* All the limits of the source's type, for the column `to` that holds its values. */
ValueLimits limits_of_source(const Column *from, const Column *to);
/* False where the column needs no check, or the target can have none. The name changes with the limits. */
bool limit_check_make(const Session *target, const Column *column, Arena *arena, Definition *check);
bool limit_check_is_one(const Definition *check);
bool limit_check_is_on(const Definition *check, const Table *table, const char *column, TokenRules rules);
/* Whether two such checks allow the same values, whatever their columns were called. */
bool limit_checks_agree(const Definition *a, const Definition *b);

#endif
