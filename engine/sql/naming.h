/*
 * Turns names as users type them into names as servers spell them, and checks the names of new objects.
 *
 * A typed name matches the name with exactly that spelling, or else the only one that differs in letter case.
 * If several differ only in case, the match fails with MSG_AMBIGUOUS_NAME.
 */
#ifndef DPR_ENGINE_SQL_NAMING_H
#define DPR_ENGINE_SQL_NAMING_H

#include "dialects/session.h"

/* LIB/TABLE, LIB.TABLE or TABLE. Either part may stand in double quotes. */
typedef struct TypedName {
    const char *text;
    Name name; /* the schema is NULL where none was typed */
    bool schema_quoted;
    bool name_quoted;
} TypedName;

TypedName naming_parse(const char *text, Arena *arena);

/* Sets `index` to the matching name, or to NOT_FOUND. */
MUST_CHECK bool naming_match(const TextList *names, const char *typed, size_t *index, Error *error);
/* The names of the table's columns. */
TextList naming_columns_of(const Table *table, Arena *arena);
/* A column's name without its quotes, and folded as the server folds unless it had them. */
const char *naming_column(const Session *session, const char *typed, Arena *arena);
/* As naming_match(), for a name that may be in double quotes. */
MUST_CHECK bool naming_match_column(const TextList *names, const char *typed, size_t *index, Error *error);
/* Adds each typed column to `found`, spelled as in `names`. Fails for one that is missing or is named twice.
 */
MUST_CHECK bool naming_find_columns(const char *table, const TextList *names, const TextList *typed,
                                    Arena *arena, TextList *found, Error *error);
/* As naming_match(), for a table. A name without a schema is looked for in the default schema. */
MUST_CHECK bool naming_find(const Session *session, const NameList *names, const TypedName *typed,
                            size_t *index, Error *error);
/* As naming_find(), and fails with MSG_NO_TABLE where there is none. */
MUST_CHECK bool naming_require(const Session *session, const NameList *names, const TypedName *typed,
                               size_t *index, Error *error);
MUST_CHECK bool naming_list(Session *session, Arena *arena, NameList *names, Error *error);

/* Gives the existing table that `typed` names, or else the name for a new table, whose unquoted parts are
 * folded as the server folds them. */
MUST_CHECK bool naming_place(const Session *session, const NameList *existing, const TypedName *typed,
                             Arena *arena, Name *name, Error *error);
MUST_CHECK bool naming_check_length(const Session *session, const char *what, const char *name, Error *error);
/* Whether the server treats the two as the same name. */
bool naming_clash(const Session *session, const char *a, const char *b);
/* Shortens and numbers `wanted` until it is neither in use nor in `reserved`, and is `spare` bytes shorter
 * than the server's limit. */
MUST_CHECK bool naming_invent(Session *session, const char *schema, const char *wanted, size_t spare,
                              const NameList *reserved, Arena *arena, const char **name, Error *error);

/* Checks an Apply qualifier or a set name, and gives it in upper case. */
MUST_CHECK bool naming_qualifier(const char *what, const char *typed, Arena *arena, const char **name,
                                 Error *error);

bool naming_is_system_column(const Session *session, const char *name);
/* Fails where the target cannot give `name` to the copy of this source column. */
MUST_CHECK bool naming_check_column(const Session *target, const Name *table, const char *column,
                                    const char *name, Error *error);

#endif
