/* What the files share that describe a table for its copy, and create that copy. */
#ifndef DPR_DIALECTS_POSTGRESQL_COPYING_H
#define DPR_DIALECTS_POSTGRESQL_COPYING_H

#include "dialects/postgresql/postgresql.h"

/* These queries take far longer to plan than to run. The server keeps the plan of a prepared statement from
 * its first run only where that has no parameters, so they find the table's OID in a setting. */
#define DESCRIBED "(SELECT current_setting('dpr.described')::oid)"
/* Objects with lower OIDs came with the server. */
#define FIRST_USER_OID "16384"

/* Column.traits */
enum {
    POSTGRESQL_IDENTITY = 1 /* GENERATED AS IDENTITY, and not only a default that calls nextval() */
};

typedef struct Copying {
    Session *source;
    Session *target;    /* NULL where that is another engine */
    int source_version; /* major */
    int target_version;
    bool collation_differs;     /* between the two databases */
    bool bypasses_row_security; /* the target's login */
    Table *table;
    Arena *arena;
    Error *error;
} Copying;

/* describe.c */
/* Adds the foreign keys of the DESCRIBED table that are enforced, or else those that are not. */
bool postgresql_read_foreign_keys(Session *session, Table *table, bool enforced, Arena *arena, Error *error);

/* columns.c */
/* For another engine, which has no domains and no enum types: gives the columns what those say. */
bool postgresql_resolve_types(const Copying *c);

/* generated.c */
/* Sets Column.functions, for a generated column of the DESCRIBED table. */
bool postgresql_digest_functions(Session *session, Column *column, Arena *arena, Error *error);
/* Whether the expression changes letter case, matches patterns or orders its operands. */
bool postgresql_depends_on_locale(const char *expression);
/* Makes it a plain column, which gets the source's values, and lists that. */
void postgresql_stop_generating(const Copying *c, Column *column, const char *why);
/* Does so to each column for which the target would compute other values than the source has. */
bool postgresql_vet_generated_columns(const Copying *c);

/* properties.c */
bool postgresql_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena,
                                  Error *error);
/* A property that is only listed. */
void postgresql_list_lost(const Copying *c, const char *label);

/* prerequisites.c */
/* "WITH ... carried (class, id, ...) AS (...)": what is made for the tables whose OIDs the query gives. */
const char *postgresql_with_prerequisites(const char *tables, Arena *arena);
bool postgresql_read_prerequisites(const Copying *c);

/* objects.c */
bool postgresql_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                   TextList *objects, Error *error);

/* versions.c */
/* Replaces what the target lacks by the nearest that it has, and lists that. */
bool postgresql_fit_to_target(const Copying *c);

/* limits.c */
const char *postgresql_limit_condition(const Session *session, const Column *column, Arena *arena);

/* long_values.c */
/* Whether the index is to take values of any length, and a B-tree would not. */
bool postgresql_outgrows_btree(const Table *table, const Index *index);
const char *postgresql_create_long_index(const Session *session, const Table *table, const Index *index,
                                         Arena *arena);
/* The index that finds rows by a value where such an index is unique; NULL where none is needed. */
const char *postgresql_create_lookup_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena);
/* A query that finds the ordinary unique index on the columns of this one. */
const char *postgresql_find_ordinary_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena);
bool postgresql_replace_short_indexes(Session *session, const RowDesc *row_desc, const Value *row,
                                      const Error *refusal, Arena *arena, TextList *changes, Error *error);
/* The column whose digest this term of a unique index is; or NULL. */
const char *postgresql_digested_column(const char *expression, Arena *arena);

/* schema.c */
void postgresql_add_prerequisites(const Session *session, const Table *table, Arena *arena, StepList *steps);

#endif
