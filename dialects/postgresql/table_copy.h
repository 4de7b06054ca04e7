/* Shared by the files that describe a table for its copy and create that copy. */
#ifndef DPR_DIALECTS_POSTGRESQL_TABLE_COPY_H
#define DPR_DIALECTS_POSTGRESQL_TABLE_COPY_H

#include "dialects/postgresql/postgresql.h"

/*
 * The OID of the table that is being described. The catalog queries read it from a setting, because the
 * server reuses a prepared statement's first plan only if the statement has no parameters.
 */
#define DESCRIBED "(SELECT current_setting('dpr.described')::oid)"
/* Objects with lower OIDs came with the server. */
#define FIRST_USER_OID "16384"

/* The flags in Column.traits. */
enum {
    POSTGRESQL_IDENTITY = 1, /* GENERATED AS IDENTITY, and not only a default that calls nextval() */
    POSTGRESQL_DOTLESS_I = 2 /* in its database's locale, the lower case of I is not i */
};

typedef struct TableCopy {
    Session *source;
    Session *target;    /* NULL if the target is another engine */
    int source_version; /* major */
    int target_version;
    bool collation_differs;     /* between the two databases */
    bool bypasses_row_security; /* the target's login has BYPASSRLS */
    Table *table;
    Arena *arena;
    Error *error;
} TableCopy;

/* describe.c */
/* Adds the DESCRIBED table's foreign keys that are enforced, or those that are not, as `enforced` says. */
bool postgresql_read_foreign_keys(Session *session, Table *table, bool enforced, Arena *arena, Error *error);

/* columns.c */
/* For a target without domains and enum types: gives each column all that its type says. */
bool postgresql_resolve_types(const TableCopy *c);

/* expressions.c */
bool postgresql_has_dotless_i(const char *locale);

/* generated.c */
/* Sets Column.functions, for a generated column of the DESCRIBED table. */
bool postgresql_digest_functions(Session *session, Column *column, Arena *arena, Error *error);
/* Whether the expression changes letter case, matches patterns or orders its operands. */
bool postgresql_depends_on_locale(const char *expression);
/* Makes the column a plain one, which gets the source's values, and lists that. */
void postgresql_make_column_plain(const TableCopy *c, Column *column, const char *why);
/* Makes plain every generated column that could get other values at the target. */
bool postgresql_check_generated_columns(const TableCopy *c);

/* properties.c */
bool postgresql_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena,
                                  Error *error);
/* Adds an item to the list of what is not copied. */
void postgresql_list_not_copied(const TableCopy *c, const char *label);

/* prerequisites.c */
/*
 * Returns a WITH clause that defines `carried (class, id, ...)`: the objects that are created for the tables
 * whose OIDs the query `tables` gives.
 */
const char *postgresql_with_prerequisites(const char *tables, Arena *arena);
bool postgresql_read_prerequisites(const TableCopy *c);

/* objects.c */
bool postgresql_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                   TextList *objects, Error *error);

/* older_target.c */
/* Replaces each feature that the target lacks by the nearest that it has, and lists that. */
bool postgresql_adapt_to_target(const TableCopy *c);

/* range_checks.c */
const char *postgresql_limit_condition(const Session *session, const Column *column, Arena *arena);

/* long_indexes.c */
/* Whether the index must accept values that are too long for a B-tree. */
bool postgresql_exceeds_btree(const Table *table, const Index *index);
const char *postgresql_create_long_index(const Session *session, const Table *table, const Index *index,
                                         Arena *arena);
/* Returns the second index that a unique index on digests needs for look-ups, or NULL if it needs none. */
const char *postgresql_create_lookup_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena);
/* Returns a query that finds an ordinary unique index on the same columns. */
const char *postgresql_find_ordinary_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena);
void postgresql_predict(const Session *session, Table *table, Arena *arena);
bool postgresql_replace_short_indexes(Session *session, const RowDesc *row_desc, const Value *row,
                                      const Error *refusal, Arena *arena, TextList *changes, Error *error);
/* Returns the column whose digest this index expression computes, or NULL. */
const char *postgresql_digested_column(const char *expression, Arena *arena);

/* schema.c */
/* " DEFAULT ...", for a column that has one. */
void postgresql_add_default(Sql *sql, const Column *column, Arena *arena);
bool postgresql_is_range_check(const Definition *check);
/* The statement in a form in which no driver takes an operator for a parameter marker. */
const char *postgresql_protect_question_marks(const Session *session, const char *statement, Arena *arena);
void postgresql_add_prerequisites(const Session *session, const Table *table, Arena *arena, StepList *steps);

#endif
