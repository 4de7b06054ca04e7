/*
 * Checksums of captured tables, which show rows that have changed without a trigger.
 *
 * Each column has the sum of a hash of its values, so the captured changes tell what that must be now:
 *
 *   the sum over the table = the stored sum + the sum over the change table
 *
 * Pruning adds changes to the stored sums before it deletes them. A value that equals the column's `fill`
 * counts as 0, so adding, dropping or renaming a column leaves the sums valid.
 */
#ifndef DPR_DIALECTS_SQLITE_CHECKSUM_H
#define DPR_DIALECTS_SQLITE_CHECKSUM_H

#include "dialects/sqlite/sqlite.h"

typedef enum SumKind {
    SUM_ROWS = 'r',
    SUM_KEY = 'k', /* as SUM_VALUES, and each other hash includes the column */
    SUM_VALUES = 'v',
    SUM_LENGTHS = 'l', /* as SUM_VALUES, but a blob counts only by its length */
    SUM_BLOBS = 'b'
} SumKind;

typedef enum SumState {
    SUM_KNOWN = 'K',
    SUM_NEW = 'N', /* whatever the table has at the next comparison is right */
    SUM_LOST = 'L' /* it can prove nothing, so it counts as a difference */
} SumState;

typedef struct Sum {
    SumKind kind;
    SumState state;
    const char *after; /* its columns in the change table */
    const char *before;
    const char *fill; /* SQL */
    int64_t value;
} Sum;

/* A row of CHECKSUM_TABLE. */
typedef struct Checksum {
    bool exists;
    int64_t generation; /* changes with each write but pruning's */
    struct {
        Sum *items;
        size_t count;
    } sums;
} Checksum;

/* The schema version without dpr's own DDL, and the number of the application's objects. */
#define SQLITE_SCHEMA_VERSION                                                                                \
    "((SELECT schema_version FROM pragma_schema_version) - coalesce((SELECT own.SCHEMA_VERSION "             \
    "FROM " CHECKSUM_TABLE " AS own WHERE own.CD_TABLE = ''), 0))"
#define SQLITE_SCHEMA_OBJECTS                                                                                \
    "(SELECT count(*) FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' AND name NOT GLOB 'IBMSNAP_*')"
/*
 * Whether the DDL since a row's SCHEMA_VERSION may have changed rows without a trace. That takes two
 * statements. Each adds one to the version, and one that left a new object behind cannot be either of them.
 */
#define SQLITE_DDL_IS_SUSPECT                                                                                \
    "CASE WHEN " SQLITE_SCHEMA_VERSION " - SCHEMA_VERSION IN (0, 1) THEN 0 ELSE " SQLITE_SCHEMA_VERSION      \
    " - SCHEMA_VERSION - max(" SQLITE_SCHEMA_OBJECTS " - SCHEMA_OBJECTS, 0) NOT IN (0, 1) END"
/* How many of those objects belong to a table, its first page, and whether it may have been renamed. */
#define SQLITE_TABLE_OBJECTS                                                                                 \
    "SELECT count(*), max(iif(type = 'table', rootpage, NULL)), max(type = 'table' AND sql GLOB 'CREATE "    \
    "TABLE \"*') FROM sqlite_master"                                                                         \
    " WHERE tbl_name = %L COLLATE NOCASE AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'IBMSNAP_*'"
/* A SCHEMA_VERSION that is always suspect. */
#define SQLITE_UNCHECKED_VERSION "-1000000000"

/* False in a dry run, and for a file of format 1. */
bool sqlite_has_checksums(const Session *session);
/* False where an ODBC driver has a copy of SQLite of its own. */
MUST_CHECK bool sqlite_can_hash(Session *session, bool *can_hash, Error *error);

MUST_CHECK bool sqlite_checksum_read(Session *session, const Name *changes, Arena *arena, Checksum *checksum,
                                     Error *error);
/* `also` has further assignments, each after a comma. */
MUST_CHECK bool sqlite_checksum_write(Session *session, const Name *changes, const Checksum *checksum,
                                      const char *also, Error *error);
/*
 * Notes that so many DDL statements have done no harm to other tables, and have dropped so many of this
 * table's objects. That counts for all tables that have not been compared since this one was.
 */
MUST_CHECK bool sqlite_checksum_account(Session *session, const Name *changes, int64_t statements,
                                        int64_t dropped, Error *error);
void sqlite_checksum_add_column(Checksum *checksum, const Table *table, const CapturedColumn *captured,
                                SumState state, const char *fill, Arena *arena);

/* The rows whose value in one column is above `low`, and at most `high`. Each bound is SQL, or NULL for none.
 */
typedef struct KeyRange {
    size_t sum; /* of the column, which is part of the key; 0 for the rowid */
    const char *low;
    const char *high;
    const char *rowid; /* its name */
    bool has_nulls;    /* the column may be NULL. Asking for that where it cannot scans the table. */
} KeyRange;

/*
 * Both give one row, with a value for each sum. `numbers` are those of the changes. Without a `range` all
 * rows count. The first range also has the rows whose column is NULL.
 */
MUST_CHECK bool sqlite_sum_changes(Session *session, const Name *changes, const Checksum *checksum,
                                   Range numbers, const KeyRange *range, Arena *arena, Rows *sums,
                                   Error *error);
MUST_CHECK bool sqlite_sum_table(Session *session, const Name *table, const TextList *columns,
                                 const Checksum *checksum, const KeyRange *range, Arena *arena, Rows *sums,
                                 Error *error);

#endif
