/*
 * Notices rows that DDL has changed without a trace in the catalog: a unique index that came and went around
 * a REPLACE, triggers that were dropped and put back, a column that was dropped and added again.
 *
 * A table's checksum is the sum of its rows' hashes, so its captured changes tell what it must be now:
 *
 *   checksum = BASE_SUM + CHANGES_SUM + the sum of the changes after INTENTSEQ
 *
 * Pruning adds the changes to CHANGES_SUM before it deletes them. The table is read once for BASE_SUM, and
 * again only after DDL that may have undone itself. DDL that has done no harm therefore causes no gap.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/changes.h"
#include "drivers/libsqlite/extension.h"

#include <string.h>

enum {
    FORMAT_WITH_CHECKSUMS = 2,
    HASH_ARGUMENTS = 100 /* SQLite lets a function have 127 */
};

#define SCHEMA_VERSION "(SELECT schema_version FROM pragma_schema_version)"
#define SCHEMA_OBJECTS "(SELECT count(*) FROM sqlite_master WHERE name NOT GLOB 'sqlite_*')"
#define CAN_HASH "EXISTS (SELECT 1 FROM pragma_function_list WHERE name = '" SQLITE_HASH_FUNCTION "')"

/* A table's stored and computed checksums, as of one snapshot. */
typedef struct ChecksumState {
    bool exists;
    bool has_base;
    int64_t checked_version;
    int64_t version;
    int64_t objects;
    int64_t base;        /* BASE_SUM as it is stored */
    int64_t actual_base; /* BASE_SUM as computed from the rows and the changes */
} ChecksumState;

static bool has_checksums(const Session *session)
{
    return !session->dry_run &&
           (session->control_format == 0 || session->control_format >= FORMAT_WITH_CHECKSUMS);
}

static const char *row_hash_sql(const Session *session, const char *const *columns, size_t count,
                                Arena *arena)
{
    const char *hash = "0";
    for (size_t first = 0; first < count; first += HASH_ARGUMENTS) {
        Sql sql = session_sql(session);
        sql_add(&sql, SQLITE_HASH_FUNCTION "(%s", hash);
        for (size_t i = first; i < count && i < first + HASH_ARGUMENTS; i++)
            sql_add(&sql, ", t.%I", columns[i]);
        sql_add(&sql, ")");
        hash = sql_finish(&sql, arena);
    }
    return hash;
}

/*
 * An SQL expression for the sum of the changes that follow the INTENTSEQ in the table's checksum row, up to
 * `last`. After its five fixed columns, a change table has the after images and then the before images. A
 * deleted row is stored in the after images.
 */
static bool sum_of_changes(Session *session, const Name *changes, int64_t last, Arena *arena,
                           const char **sum, Error *error)
{
    Rows rows;
    TextList images = {0};
    if (!session_query(session, arena, &rows, error,
                       "SELECT name FROM pragma_table_info(%L) WHERE cid >= 5 ORDER BY cid", changes->name))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, &images, rows_text(&rows, i, 0));
    const size_t width = images.count / 2;
    const char *after = row_hash_sql(session, images.items, width, arena);
    const char *before = width > 0 ? row_hash_sql(session, images.items + width, width, arena) : "0";
    *sum =
        session_format(session, arena,
                       "(SELECT coalesce(sum(CASE t.IBMSNAP_OPERATION WHEN 'I' THEN %s WHEN 'D' THEN -%s"
                       " WHEN 'U' THEN %s - %s END), 0) FROM %T AS t WHERE t.IBMSNAP_INTENTSEQ > %C.INTENTSEQ"
                       " AND t.IBMSNAP_INTENTSEQ <= %q)",
                       after, after, after, before, changes, CHECKSUM_TABLE, last);
    return true;
}

bool sqlite_checksum_forget(Session *session, const Name *changes, Error *error)
{
    return !has_checksums(session) || session_execute(session, error, "DELETE FROM %C WHERE CD_TABLE = %L",
                                                      CHECKSUM_TABLE, changes->name);
}

bool sqlite_checksum_add_changes(Session *session, const Name *changes, int64_t last, Error *error)
{
    Arena arena = {0};
    const char *sum = NULL;
    int64_t can_hash = 0;
    if (!has_checksums(session))
        return true;
    if (!session_query_integer(session, &can_hash, error, "SELECT " CAN_HASH))
        return false;
    if (!can_hash)
        return sqlite_checksum_forget(session, changes, error);
    const bool ok = sum_of_changes(session, changes, last, &arena, &sum, error) &&
                    session_execute(session, error,
                                    "UPDATE %C SET CHANGES_SUM = CHANGES_SUM + %s,"
                                    " INTENTSEQ = max(INTENTSEQ, %q) WHERE CD_TABLE = %L",
                                    CHECKSUM_TABLE, sum, last, changes->name);
    arena_free(&arena);
    return ok;
}

static bool read_checksums(Session *session, const Name *changes, Arena *arena, ChecksumState *state,
                           Error *error)
{
    TriggerLocation location = {0};
    const char *sum = NULL;
    Rows rows;
    if (!sqlite_capture.locate(session, changes, arena, &location, error))
        return false;
    if (!location.table.name)
        return true;
    if (!sum_of_changes(session, changes, INT64_MAX, arena, &sum, error) ||
        !session_query(
            session, arena, &rows, error,
            "SELECT SCHEMA_VERSION, " SCHEMA_VERSION ", " SCHEMA_OBJECTS ", BASE_SUM,"
            " (SELECT coalesce(sum(%s), 0) FROM %T AS t) - CHANGES_SUM - %s FROM %C WHERE CD_TABLE = %L",
            row_hash_sql(session, location.columns.items, location.columns.count, arena), &location.table,
            sum, CHECKSUM_TABLE, changes->name))
        return false;
    if (rows.count > 0)
        *state = (ChecksumState){.exists = true,
                                 .has_base = rows_text(&rows, 0, 3) != NULL,
                                 .checked_version = rows_integer(&rows, 0, 0),
                                 .version = rows_integer(&rows, 0, 1),
                                 .objects = rows_integer(&rows, 0, 2),
                                 .base = rows_integer(&rows, 0, 3),
                                 .actual_base = rows_integer(&rows, 0, 4)};
    return true;
}

/* A missing table or column is no error here: the comparison of definitions reports it. */
static bool read_in_snapshot(Session *session, const Name *changes, Arena *arena, ChecksumState *state,
                             Error *error)
{
    if (!session_begin(session, ACCESS_READ, error))
        return false;
    if (session_end(session, read_checksums(session, changes, arena, state, error), error))
        return true;
    if (error->kind != ERROR_NO_TABLE && !text_equal(error->sqlstate, "42S22"))
        return false;
    error_clear(error);
    return true;
}

/*
 * Stores the result, and creates the $gap table if the checksums differ. It does nothing if the capture was
 * renewed since the snapshot, which shows in the stored SCHEMA_VERSION.
 */
static bool store_result(Session *session, const Name *changes, const ChecksumState *state, Arena *arena,
                         Error *error)
{
    int64_t is_current = 0;
    if (!session_query_integer(session, &is_current, error,
                               "SELECT SCHEMA_VERSION = %q FROM %C WHERE CD_TABLE = %L",
                               state->checked_version, CHECKSUM_TABLE, changes->name))
        return false;
    if (!is_current)
        return true;
    if (state->has_base && state->base != state->actual_base &&
        !session_execute(session, error, "CREATE TABLE IF NOT EXISTS %I (unused)",
                         sqlite_capture_object(changes, SQLITE_GAP_SUFFIX, arena)))
        return false;
    return session_execute(
        session, error,
        "UPDATE %C SET SCHEMA_VERSION = %q, SCHEMA_OBJECTS = %q, BASE_SUM = %q WHERE CD_TABLE = %L",
        CHECKSUM_TABLE, state->version, state->objects, state->actual_base, changes->name);
}

static bool check_table(Session *session, const Name *changes, Arena *arena, Error *error)
{
    ChecksumState state = {0};
    return read_in_snapshot(session, changes, arena, &state, error) &&
           (!state.exists ||
            (session_begin(session, ACCESS_WRITE, error) &&
             session_end(session, store_result(session, changes, &state, arena, error), error)));
}

static bool add_checksum_rows(Session *session, const TextList *change_tables, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < change_tables->count; i++)
        ok = session_execute(
            session, error,
            "INSERT OR IGNORE INTO %C (CD_TABLE, SCHEMA_VERSION, SCHEMA_OBJECTS, INTENTSEQ, CHANGES_SUM)"
            " SELECT CD_TABLE, " SCHEMA_VERSION ", 0, 0, 0 FROM %C WHERE CD_TABLE = %L",
            CHECKSUM_TABLE, SOURCES_TABLE, change_tables->items[i]);
    return ok;
}

/*
 * Lists the change tables whose source must be read again (`due`), and those that have no checksum row yet
 * (`missing`). Each DDL statement adds one to the schema version. Changing rows without a trace takes two
 * statements, and one that left a new object behind cannot be either of them.
 */
static bool find_tables_to_check(Session *session, const Capture *captures, size_t count, Arena *arena,
                                 TextList *due, TextList *missing, Error *error)
{
    Rows rows;
    TextList known = {0};
    if (!session_query(session, arena, &rows, error,
                       "SELECT CD_TABLE, CASE WHEN BASE_SUM IS NULL THEN 1"
                       " WHEN v.schema_version - c.SCHEMA_VERSION IN (0, 1) THEN 0"
                       " ELSE v.schema_version - c.SCHEMA_VERSION - max(" SCHEMA_OBJECTS
                       " - SCHEMA_OBJECTS, 0)"
                       " NOT IN (0, 1) END FROM pragma_schema_version AS v CROSS JOIN %C AS c",
                       CHECKSUM_TABLE))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, &known, rows_text(&rows, i, 0));
    for (size_t i = 0; i < count; i++) {
        const char *name = captures[i].changes.name;
        const size_t row = name ? texts_find(&known, name) : NOT_FOUND;
        if (name && row == NOT_FOUND)
            texts_add(arena, missing, name);
        if (name && (row == NOT_FOUND || rows_flag(&rows, row, 1)))
            texts_add(arena, due, name);
    }
    return true;
}

bool sqlite_checksum_compare(Session *session, const Capture *captures, size_t count, Arena *arena,
                             Error *error)
{
    TextList due = {0};
    TextList missing = {0};
    int64_t can_hash = 0;
    if (!has_checksums(session))
        return true;
    if (!find_tables_to_check(session, captures, count, arena, &due, &missing, error) ||
        (due.count > 0 && !session_query_integer(session, &can_hash, error, "SELECT " CAN_HASH)))
        return false;
    if (can_hash && missing.count > 0 &&
        !(session_begin(session, ACCESS_WRITE, error) &&
          session_end(session, add_checksum_rows(session, &missing, error), error)))
        return false;
    for (size_t i = 0; can_hash && i < due.count; i++)
        if (!check_table(session, &(Name){session->default_schema, due.items[i]}, arena, error))
            return false;
    return true;
}
