/*
 * Builds SQL. Its format codes are the only way in which a name or a user's text gets into a statement:
 *
 *   %I  const char *      a quoted identifier        %s  const char *   SQL, as it is
 *   %N  const TextList *  identifiers, with commas   %d  int
 *   %T  const Name *      a table                    %z  size_t
 *   %C  const char *      a control table            %q  int64_t
 *   %L  const char *      a literal, or NULL         %%  a percent sign
 *
 * A mistake sets `broken`, which stays set and makes the statement fail when it is run.
 */
#ifndef DPR_BASE_SQL_H
#define DPR_BASE_SQL_H

#include "base/table.h"

typedef struct SqlSyntax {
    const char *control_schema; /* NULL if the control tables share the user's schema */
    bool escape_strings;        /* E'..' spells a backslash whatever the session's settings are */
    bool has_schemas;
    bool backticks;         /* names are quoted with backticks */
    bool backslash_escapes; /* a backslash escapes in every literal */
    bool national_literals; /* a non-ASCII literal needs an N prefix */
    bool empty_is_null;     /* '' means NULL, so an empty literal is written as a blank */
} SqlSyntax;

typedef struct Sql {
    const SqlSyntax *syntax;
    Buffer text;
    bool broken;
} Sql;

Sql sql_make(const SqlSyntax *syntax);
void sql_add(Sql *sql, const char *format, ...);
void sql_vadd(Sql *sql, const char *format, va_list arguments);
/* As sql_add(), after the separator unless `index` is 0. */
void sql_add_item(Sql *sql, size_t index, const char *separator, const char *format, ...);

/* A broken statement reads as text that no server accepts. */
NEVER_NULL const char *sql_text(const Sql *sql);
/* Moves the text into the arena and frees the builder. */
NEVER_NULL const char *sql_finish(Sql *sql, Arena *arena);
NEVER_NULL const char *sql_format(Arena *arena, const SqlSyntax *syntax, const char *format, ...);
void sql_free(Sql *sql);

#endif
