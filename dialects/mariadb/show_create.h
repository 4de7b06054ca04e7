/* The text of SHOW CREATE TABLE, split into its parts. Any login that may read a table may read that text. */
#ifndef DPR_DIALECTS_MARIADB_SHOW_CREATE_H
#define DPR_DIALECTS_MARIADB_SHOW_CREATE_H

#include "dialects/mariadb/mariadb.h"

/* Strings in all parts are spelled as the session reads them. */
typedef struct CreateText {
    bool readable;            /* false for a view, and for a login that has rights on some columns only */
    TextList columns;         /* each column's definition */
    TextList constraints;     /* all else between the parentheses: indexes, checks, foreign keys, periods */
    TextList options;         /* each "NAME=value", or a run of words such as WITH SYSTEM VERSIONING */
    const char *partitioning; /* from PARTITION BY to the end; or NULL */
} CreateText;

/* The clauses of one column's definition; NULL for those that it lacks. */
typedef struct ColumnText {
    const char *name;
    const char *default_sql;
    const char *generated;
    const char *check;   /* with its parentheses */
    TextList attributes; /* every clause that no other field of Column describes */
} ColumnText;

MUST_CHECK bool mariadb_show_create(Session *session, const Name *table, Arena *arena, CreateText *text,
                                    Error *error);
ColumnText mariadb_split_column(const char *definition, Arena *arena);
/* Gives the key the actions that its child's definition has for it. */
void mariadb_read_actions(const CreateText *child, ForeignKey *key, Arena *arena);

/* ---- columns.c ---- */

MUST_CHECK bool mariadb_describe_columns(Session *session, const CreateText *text, Table *table, Arena *arena,
                                         Error *error);

/* ---- properties.c ---- */

/* Accounts for all of the text that the table's columns, indexes and foreign keys do not describe. */
void mariadb_read_properties(const Session *session, const CreateText *text, Table *table, Arena *arena);

#endif
