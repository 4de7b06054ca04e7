#include "dialects/sqlite/checksum.h"

#include "dialects/changes.h"
#include "dialects/sqlite/schema_index.h"
#include "drivers/libsqlite/extension.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FORMAT_WITH_CHECKSUMS = 2,
    MOST_KEY_COLUMNS = 100 /* SQLite lets a function have 127 arguments */
};

bool sqlite_has_checksums(const Session *session)
{
    return !session->dry_run &&
           (session->control_format == 0 || session->control_format >= FORMAT_WITH_CHECKSUMS);
}

bool sqlite_can_hash(Session *session, bool *can_hash, Error *error)
{
    int64_t found = 0;
    const bool ok = session_query_integer(session, &found, error,
                                          "SELECT count(*) FROM pragma_function_list WHERE name = %L",
                                          SQLITE_HASH_FUNCTION);
    *can_hash = found > 0;
    return ok;
}

/* ---- The stored row. SUMS has, for each sum, its kind and state as one word, and four literals. ---- */

static const char *pack(const Session *session, const Checksum *checksum, Arena *arena)
{
    Sql text = session_sql(session);
    for (size_t i = 0; i < checksum->sums.count; i++) {
        const Sum *sum = &checksum->sums.items[i];
        sql_add_item(&text, i, " ", "%s %L %L %L '%q'",
                     (const char[]){(char)sum->kind, (char)sum->state, '\0'}, sum->after, sum->before,
                     sum->fill, sum->value);
    }
    return sql_finish(&text, arena);
}

static const char *take_literal(Token *token, Arena *arena)
{
    *token = token_next(*token);
    return token_value(*token, arena);
}

bool sqlite_checksum_read(Session *session, const Name *changes, Arena *arena, Checksum *checksum,
                          Error *error)
{
    Rows rows = {0};
    *checksum = (Checksum){0};
    if (sqlite_has_checksums(session) &&
        !session_query(session, arena, &rows, error, "SELECT GENERATION, SUMS FROM %C WHERE CD_TABLE = %L",
                       CHECKSUM_TABLE, changes->name))
        return false;
    if (rows.count == 0 || !rows_text(&rows, 0, 1))
        return true;
    checksum->generation = rows_integer(&rows, 0, 0);
    for (Token token = token_first(rows_text(&rows, 0, 1), TOKENS_BRACKETS); token.kind == TOKEN_WORD;
         token = token_next(token)) {
        Sum *sum = LIST_PUSH(arena, checksum->sums);
        *sum = (Sum){.kind = (SumKind)token.start[0], .state = (SumState)token.start[1]};
        sum->after = take_literal(&token, arena);
        sum->before = take_literal(&token, arena);
        sum->fill = take_literal(&token, arena);
        sum->value = strtoll(take_literal(&token, arena), NULL, 10);
    }
    checksum->exists = checksum->sums.count > 0;
    return true;
}

bool sqlite_checksum_write(Session *session, const Name *changes, const Checksum *checksum, const char *also,
                           Error *error)
{
    Arena arena = {0};
    bool has_blobs = false;
    for (size_t i = 0; i < checksum->sums.count; i++)
        has_blobs = has_blobs || checksum->sums.items[i].kind == SUM_BLOBS;
    const bool ok = session_execute(
        session, error,
        "UPDATE %C SET SUMS = %L, GENERATION = random(), NEXT_CHECK = %s%s WHERE CD_TABLE = %L",
        CHECKSUM_TABLE, pack(session, checksum, &arena), has_blobs ? "coalesce(NEXT_CHECK, 0)" : "NULL", also,
        changes->name);
    arena_free(&arena);
    return ok;
}

void sqlite_checksum_add_column(Checksum *checksum, const Table *table, const CapturedColumn *captured,
                                SumState state, const char *fill, Arena *arena)
{
    const bool is_blob = sqlite_is_blob_column(table, captured->column);
    Sum sum = {.kind = sqlite_is_key_column(table, captured->column->name) ? SUM_KEY
                       : is_blob                                           ? SUM_LENGTHS
                                                                           : SUM_VALUES,
               .state = state,
               .after = captured->after,
               .before = captured->before,
               .fill = fill};
    *LIST_PUSH(arena, checksum->sums) = sum;
    sum.kind = SUM_BLOBS;
    if (is_blob)
        *LIST_PUSH(arena, checksum->sums) = sum;
}

/* Where triggers are replaced after suspect DDL, the old sums are not there to clear the table. */
bool sqlite_checksum_start(Session *session, const Table *table, const Recording *recording, Error *error)
{
    int64_t is_suspect = 0;
    if (!sqlite_has_checksums(session))
        return true;
    if (!session_query_integer(session, &is_suspect, error,
                               "SELECT " SQLITE_DDL_IS_SUSPECT
                               " AND SUMS NOT GLOB 'rN*' FROM %C WHERE CD_TABLE = %L",
                               CHECKSUM_TABLE, recording->changes.name))
        return false;
    Arena arena = {0};
    Checksum checksum = {0};
    *LIST_PUSH(&arena, checksum.sums) = (Sum){SUM_ROWS, is_suspect ? SUM_LOST : SUM_NEW, "", "", "", 0};
    for (size_t i = 0; i < recording->columns.count; i++)
        if (table_column(table, recording->columns.items[i].origin))
            sqlite_checksum_add_column(&checksum, table, &recording->columns.items[i], SUM_NEW, "NULL",
                                       &arena);
    const bool ok =
        session_execute(session, error, "INSERT OR IGNORE INTO %C (CD_TABLE, SCHEMA_VERSION) VALUES (%L, 0)",
                        CHECKSUM_TABLE, recording->changes.name) &&
        sqlite_checksum_write(session, &recording->changes, &checksum,
                              ", SCHEMA_VERSION = " SQLITE_UNCHECKED_VERSION ", SCHEMA_OBJECTS = 0", error);
    arena_free(&arena);
    return ok;
}

bool sqlite_checksum_forget(Session *session, const Name *changes, Error *error)
{
    return !sqlite_has_checksums(session) ||
           session_execute(session, error, "DELETE FROM %C WHERE CD_TABLE = %L", CHECKSUM_TABLE,
                           changes->name);
}

bool sqlite_checksum_account(Session *session, const Name *changes, int64_t statements, int64_t dropped,
                             Error *error)
{
    return statements == 0 ||
           session_execute(
               session, error,
               "UPDATE %C SET SCHEMA_VERSION = SCHEMA_VERSION + %q, SCHEMA_OBJECTS = SCHEMA_OBJECTS - %q,"
               " TABLE_OBJECTS = TABLE_OBJECTS - iif(CD_TABLE = %L, %q, 0), GENERATION = random()"
               " WHERE CD_TABLE <> '' AND SCHEMA_VERSION <= (SELECT SCHEMA_VERSION FROM %C WHERE CD_TABLE = "
               "%L)",
               CHECKSUM_TABLE, statements, dropped, changes->name, dropped, CHECKSUM_TABLE, changes->name);
}

static bool account_for_rebuild(Session *session, const Name *changes, Arena *arena, Error *error)
{
    Name located = {0};
    TriggerColumns columns;
    Rows then;
    Rows now;
    if (!sqlite_read_trigger_columns(session, changes, arena, &located, &columns, error))
        return false;
    if (located.name)
        return true;
    if (!session_query(session, arena, &then, error,
                       "SELECT TABLE_OBJECTS, ROOT_PAGE, SOURCE_TABLE FROM %C JOIN %C USING (CD_TABLE)"
                       " WHERE CD_TABLE = %L AND ROOT_PAGE IS NOT NULL",
                       CHECKSUM_TABLE, SOURCES_TABLE, changes->name))
        return false;
    if (then.count == 0)
        return true;
    const char *table = rows_text(&then, 0, 2);
    return schema_index_query(session, SCHEMA_NAMES(table), arena, &now, error, SQLITE_TABLE_OBJECTS,
                              table) &&
           (rows_integer(&now, 0, 1) == rows_integer(&then, 0, 1) ||
            sqlite_checksum_account(session, changes, 1 + rows_flag(&now, 0, 2), rows_integer(&then, 0, 0),
                                    error));
}

/* One DROP TABLE has taken the triggers with it, and a rebuild has renamed another table into its place. */
bool sqlite_checksum_note_rebuild(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    const bool ok = !sqlite_has_checksums(session) || account_for_rebuild(session, changes, &arena, error);
    arena_free(&arena);
    return ok;
}

bool sqlite_checksum_saw_replace(Session *session, const Name *changes, bool *replaces, Error *error)
{
    int64_t noted = 0;
    const bool ok =
        !sqlite_has_checksums(session) ||
        session_query_integer(session, &noted, error, "SELECT REPLACES FROM %C WHERE CD_TABLE = %L",
                              CHECKSUM_TABLE, changes->name);
    *replaces = noted != 0;
    return ok;
}

/* The row without a name counts dpr's own DDL statements in its SCHEMA_VERSION. */
static bool count_own_ddl(Session *session, int sign, Error *error)
{
    return !sqlite_has_checksums(session) ||
           session_execute(session, error,
                           "INSERT INTO %C (CD_TABLE, SCHEMA_VERSION) SELECT '', %d * schema_version"
                           " FROM pragma_schema_version WHERE 1 ON CONFLICT (CD_TABLE)"
                           " DO UPDATE SET SCHEMA_VERSION = SCHEMA_VERSION + excluded.SCHEMA_VERSION",
                           CHECKSUM_TABLE, sign);
}

bool sqlite_own_ddl_begin(Session *session, Error *error)
{
    return count_own_ddl(session, -1, error);
}

bool sqlite_own_ddl_end(Session *session, Error *error)
{
    return count_own_ddl(session, 1, error);
}

/* ---- Adding up ---- */

/* `columns` has the name of each sum's column in the table t. Returns what a row adds to each sum. */
static TextList row_terms(const Session *session, const Checksum *checksum, const TextList *columns,
                          Arena *arena)
{
    TextList terms = {0};
    Sql key = session_sql(session);
    sql_add(&key, SQLITE_HASH_FUNCTION "(");
    for (size_t i = 0, count = 0; i < checksum->sums.count; i++)
        if (checksum->sums.items[i].kind == SUM_KEY && count++ < MOST_KEY_COLUMNS)
            sql_add(&key, "t.%I, ", columns->items[i]);
    const char *hash = sql_finish(&key, arena);

    for (size_t i = 0; i < checksum->sums.count; i++) {
        const Sum *sum = &checksum->sums.items[i];
        const char *value = session_format(session, arena, "t.%I", columns->items[i]);
        Sql term = session_sql(session);
        if (sum->kind == SUM_ROWS)
            sql_add(&term, "1");
        else
            sql_add(&term, "CASE WHEN %s IS %s COLLATE BINARY THEN 0", value, sum->fill);
        if (sum->kind == SUM_BLOBS)
            sql_add(&term, " WHEN typeof(%s) <> 'blob' THEN 0", value);
        if (sum->kind == SUM_LENGTHS)
            sql_add(&term, " WHEN typeof(%s) = 'blob' THEN %slength(%s), 0)", value, hash, value);
        if (sum->kind != SUM_ROWS)
            sql_add(&term, " ELSE %s%s) END", hash, value);
        texts_add(arena, &terms, sql_finish(&term, arena));
    }
    return terms;
}

static const char *in_range(const Session *session, const KeyRange *range, const TextList *columns,
                            Arena *arena)
{
    if (!range || (!range->low && !range->high))
        return "1";
    const char *value =
        session_format(session, arena, "t.%I", range->sum ? columns->items[range->sum] : range->rowid);
    if (!range->low && !range->has_nulls)
        return arena_format(arena, "%s <= %s COLLATE BINARY", value, range->high);
    if (!range->low)
        return arena_format(arena, "(%s IS NULL OR %s <= %s COLLATE BINARY)", value, value, range->high);
    return range->high ? arena_format(arena, "(%s > %s COLLATE BINARY AND %s <= %s COLLATE BINARY)", value,
                                      range->low, value, range->high)
                       : arena_format(arena, "%s > %s COLLATE BINARY", value, range->low);
}

/*
 * SQLite compares each aggregate of a query with all earlier ones, from the left. A different number at the
 * start of each keeps that from taking seconds for a wide table.
 */
static const char *select_sums(const Session *session, const TextList *terms, Arena *arena)
{
    Sql sql = session_sql(session);
    for (size_t i = 0; i < terms->count; i++)
        sql_add_item(&sql, i, ", ", "sum(%z * 0 + %s)", i, terms->items[i]);
    return sql_finish(&sql, arena);
}

/* A deleted row is stored in the after images. */
bool sqlite_sum_changes(Session *session, const Name *changes, const Checksum *checksum, Range numbers,
                        const KeyRange *range, Arena *arena, Rows *sums, Error *error)
{
    TextList afters = {0};
    TextList befores = {0};
    for (size_t i = 0; i < checksum->sums.count; i++) {
        texts_add(arena, &afters, checksum->sums.items[i].after);
        texts_add(arena, &befores, checksum->sums.items[i].before);
    }
    const TextList after = row_terms(session, checksum, &afters, arena);
    const TextList before = row_terms(session, checksum, &befores, arena);
    const char *has_after = in_range(session, range, &afters, arena);
    const char *has_before = in_range(session, range, &befores, arena);
    TextList terms = {0};
    for (size_t i = 0; i < after.count; i++)
        texts_add(
            arena, &terms,
            arena_format(
                arena,
                "(CASE WHEN %s THEN %s * CASE t.IBMSNAP_OPERATION WHEN 'D' THEN -1 ELSE 1 END ELSE 0 END"
                " - CASE WHEN t.IBMSNAP_OPERATION = 'U' AND %s THEN %s ELSE 0 END)",
                has_after, after.items[i], has_before, before.items[i]));
    return session_query(session, arena, sums, error,
                         "SELECT %s FROM %T AS t WHERE t.IBMSNAP_INTENTSEQ > %q AND t.IBMSNAP_INTENTSEQ <= %q"
                         " AND t.IBMSNAP_OPERATION <> 'G'",
                         select_sums(session, &terms, arena), changes, numbers.after, numbers.through);
}

bool sqlite_sum_table(Session *session, const Name *table, const TextList *columns, const Checksum *checksum,
                      const KeyRange *range, Arena *arena, Rows *sums, Error *error)
{
    const TextList terms = row_terms(session, checksum, columns, arena);
    return session_query(session, arena, sums, error, "SELECT %s FROM %T AS t WHERE %s",
                         select_sums(session, &terms, arena), table,
                         in_range(session, range, columns, arena));
}

static bool add_changes(Session *session, const Name *changes, int64_t last, Arena *arena, Error *error)
{
    Checksum checksum;
    Rows sums;
    bool can_hash = false;
    if (!sqlite_checksum_read(session, changes, arena, &checksum, error) ||
        (checksum.exists && !sqlite_can_hash(session, &can_hash, error)))
        return false;
    if (!can_hash)
        return !checksum.exists || sqlite_checksum_forget(session, changes, error);
    if (!sqlite_sum_changes(session, changes, &checksum, (Range){0, last}, NULL, arena, &sums, error))
        return false;
    for (size_t i = 0; i < checksum.sums.count; i++)
        checksum.sums.items[i].value += rows_integer(&sums, 0, i);
    return session_execute(session, error, "UPDATE %C SET SUMS = %L WHERE CD_TABLE = %L", CHECKSUM_TABLE,
                           pack(session, &checksum, arena), changes->name);
}

bool sqlite_checksum_add_changes(Session *session, const Name *changes, int64_t last, Error *error)
{
    Arena arena = {0};
    const bool ok = add_changes(session, changes, last, &arena, error);
    arena_free(&arena);
    return ok;
}
