/* Chooses the types of a new table's columns, and the check constraints that limit their values. */
#ifndef DPR_ENGINE_LOAD_COLUMN_TYPES_H
#define DPR_ENGINE_LOAD_COLUMN_TYPES_H

#include "dialects/session.h"
#include "engine/write/write_set.h"

/* ---- Types that hold the source's values ---- */

/* The declared types, one for each mapped column. */
Type *column_types_declared(const Mapping *mapping, Arena *arena);
/* Whether column_types_scan() could choose other types. With `certain`, whether it must run before the table
 * is created. */
bool column_types_need_scan(const Mapping *mapping, bool certain);

/*
 * Reads the whole table, and widens each type that does not hold every value. Where no type does, it stays,
 * and the load then refuses the value by name. `widened` tells whether any changed.
 */
MUST_CHECK bool column_types_scan(const WriteSet *write_set, const Mapping *mapping, Type *types,
                                  bool *widened, Error *error);

/* ---- Types at the two ends of a foreign key ---- */

/* Returns why the target would refuse rows that the source's foreign key allows, or NULL if it would not. */
const char *column_types_key_mismatch(const Mapping *child, const Mapping *parent, const ForeignKey *key,
                                      Arena *arena);
/* Widens `type` to hold the values of every column that the write set's foreign keys join to this one. */
Type column_types_widen_for_keys(const WriteSet *write_set, const Mapping *mapping, const char *column,
                                 Type type);

/* A limit check keeps a column on another engine to the values of its source's type, so that whatever the new
 * database accepts can be written back to the old one. */

/* All the limits of the source's type, for the column `to` that holds its values. */
ValueLimits column_types_source_limits(const Column *from, const Column *to);
/* False where the column needs no check, or the target can have none. The name changes with the limits. */
bool limit_check_make(const Session *target, const Column *column, Arena *arena, Definition *check);
/* False where a check on this column of the source's table would cost the target a foreign key. */
bool limit_check_is_allowed(const Session *target, const Table *from, const char *column);
bool limit_check_is_one(const Definition *check);
bool limit_check_is_on(const Definition *check, const Table *table, const char *column, TokenRules rules);
/* Whether two such checks allow the same values, whatever their columns were called. */
bool limit_checks_agree(const Definition *a, const Definition *b);

#endif
