/*
 * A source table as a member sees it, and the row query that reads it.
 *
 * A row query has the registered columns, their before images where members may name them, four fields that
 * describe a change, and these four again under IBM's names. The table's rows and its changes are both read
 * through one, under the table's own name. So a member's predicate and calculated columns are the same SQL in
 * a full refresh and in a cycle.
 */
#ifndef DPR_ENGINE_MAPPING_SOURCE_TABLE_H
#define DPR_ENGINE_MAPPING_SOURCE_TABLE_H

#include "catalog/rows.h"
#include "dialects/session.h"

typedef enum SourceKind {
    SOURCE_CAPTURED, /* each change is captured, with its before image */
    SOURCE_VIEW,     /* computed again when one of its tables has changed */
    SOURCE_CCD,      /* a CCD, whose rows are its changes */
    SOURCE_STATIC    /* has no changes, and is only ever loaded */
} SourceKind;

typedef struct SourceTable {
    Session *session;
    SourceKind kind;
    const Table *table;
    CapturedColumns columns;
    CapturedColumns
        dropped;        /* from the table, while older changes still have them; see source_table_keep() */
    bool before_images; /* members may name before images */
    bool condensed;
    TextList key;          /* the key of a CCD, where it is known */
    int64_t plain_through; /* as in its registration; only engine/capture reads this */
    Name changes_in;       /* only engine/capture reads this */
} SourceTable;

/* Finds a column by its name, or with `before` by the name of its before image. NULL if there is none. */
const CapturedColumn *source_table_column(const SourceTable *source, const char *name, bool before);

/* If a dropped column has this name for an image, adds it to the table's own list of columns. */
void source_table_keep(SourceTable *source, const char *name, Arena *arena);

#define FIELD_UNIT "dpr$unit"
#define FIELD_SEQUENCE "dpr$sequence"
#define FIELD_OPERATION "dpr$operation"
#define FIELD_TIME "dpr$time"
enum {
    CHANGE_FIELDS = 4
};

/* The sequence number of loaded rows. A truncation with the same synchpoint has 0, and so comes first. */
enum {
    LOADED_SEQUENCE = 1
};

/* What loaded rows have in the place of a change's synchpoint and time. The time may be NO_NUMBER. */
typedef struct LoadMetadata {
    int64_t unit;
    int64_t time;
} LoadMetadata;

/* A row query that gives the table's rows as inserts. For a CCD it gives the last row of each key, unless
 * that is a delete. */
const char *row_query_of_table(const SourceTable *source, LoadMetadata metadata, Arena *arena);
/* A time as SQL, of the type that FIELD_TIME has. */
const char *row_query_time(const Session *session, int64_t time, Arena *arena);
/* For checking and typing a member's SQL. Without `of_changes` it has only the registered columns. */
Probe row_query_probe(const SourceTable *source, bool of_changes, Arena *arena);
/* Whether the expression names a before image or a field of the change. */
bool row_query_names_change(const SourceTable *source, const char *sql);

/* These two write the select list of a row query. `values` has the SQL of the four fields, in the order
 * above. `before` may be NULL. */
void row_query_add_fields(Sql *sql, const SourceTable *source, const char *const values[CHANGE_FIELDS]);
void row_query_add_column(Sql *sql, const SourceTable *source, const CapturedColumn *captured,
                          const char *value, const char *before);

#endif
