/* Capture on SQLite, apart from its triggers and its synchpoints: shapes, horizons and pruning. */
#include "dialects/sqlite/checksum.h"

#include "base/keymap.h"
#include "dialects/changes.h"
#include "dialects/sqlite/schema_index.h"

#include <inttypes.h>
#include <string.h>

enum {
    FEW_TABLES = 50
};

static const char *caveats(const Session *session)
{
    (void)session;
    return "Applications that write to this file need a busy timeout.";
}

static bool is_unique_index(const char *sql)
{
    return sql && token_is(token_next(token_first(sql, TOKENS_BRACKETS)), "UNIQUE");
}

/*
 * The CREATE TABLE text without the targets of its REFERENCES clauses. SQLite rewrites those when a parent
 * table is renamed, which is no change to this table.
 */
static const char *without_parents(const char *sql, Arena *arena)
{
    Buffer text = {0};
    const char *rest = sql;
    for (Token token = token_first(sql, TOKENS_BRACKETS); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (!token_is(token, "REFERENCES"))
            continue;
        buffer_append(&text, rest, (size_t)(token.end - rest));
        token = token_next(token);
        if (token_is(token_next(token), "("))
            token = token_closing(token_next(token));
        rest = token.end;
    }
    buffer_add(&text, rest);
    return buffer_finish(&text, arena);
}

static void add_hash(Buffer *text, const char *format, const char *hashed)
{
    buffer_format(text, "%s%016" PRIx64, format, digest_of(hashed, strlen(hashed), 0).low);
}

static bool has_object(const Rows *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (text_equal(rows_text(catalog, i, CATALOG_NAME), name))
            return true;
    return false;
}

/*
 * Builds the text that must not change while a table is captured. sqlite_master lists triggers in order of
 * creation, which VACUUM and dumps keep. The $columns trigger is created last, as $confirm was in format 1.
 * So a capture trigger that follows it was dropped and put back, and may have missed changes in between. The
 * newest trigger fires first, so a user's trigger that follows it can keep the capture triggers from firing.
 *
 * The details are for capture_alteration.c: a hash of all that no ALTER changes, and one of each unique
 * index's name.
 */
static Shape read_shape(const Rows *catalog, const Capture *capture, Arena *arena)
{
    const char *prefix = sqlite_capture_object(&capture->changes, "$", arena);
    const char *last_trigger = sqlite_capture_object(&capture->changes, SQLITE_COLUMNS_SUFFIX, arena);
    const char *gap = sqlite_capture_object(&capture->changes, SQLITE_GAP_SUFFIX, arena);
    const bool is_current = has_object(catalog, last_trigger);
    const char *columns = NULL;
    const char *rewritten = NULL;
    Buffer tables = {0};
    Buffer triggers = {0};
    Buffer lasting = {0};
    Buffer indexes = {0};
    bool after_last = false;
    if (!is_current)
        last_trigger = sqlite_capture_object(&capture->changes, SQLITE_CONFIRM_SUFFIX, arena);

    for (size_t i = 0; i < catalog->count; i++) {
        const char *name = rows_text(catalog, i, CATALOG_NAME);
        const bool ours = text_starts(name, prefix) || text_equal(name, capture->changes.name);
        if (!ours && !text_equal_fold(rows_text(catalog, i, CATALOG_TABLE), capture->source.name))
            continue;
        const char *type = rows_text(catalog, i, CATALOG_TYPE);
        const char *sql = rows_text(catalog, i, CATALOG_SQL);
        if (text_equal(type, "trigger")) {
            if (ours ? !after_last : after_last && sqlite_trigger_may_end_statement(sql)) {
                buffer_add(&triggers, sql);
                buffer_add(&lasting, name);
            }
            after_last = after_last || text_equal(name, last_trigger);
        } else if (text_equal(name, gap)) {
            rewritten = name;
        } else if (!ours && text_equal(type, "table")) {
            columns = without_parents(sql, arena);
        } else if (text_equal(type, "table")) {
            buffer_add(&tables, sql);
            buffer_add(&lasting, sql);
        } else if (is_unique_index(sql)) {
            buffer_add(&tables, sql);
            add_hash(&indexes, " ", name);
        }
    }
    Buffer details = {0};
    add_hash(&details, "", buffer_finish(&lasting, arena));
    buffer_add(&details, buffer_finish(&indexes, arena));
    buffer_add(&triggers, buffer_finish(&tables, arena));
    return (Shape){.parts = {[SHAPE_COLUMNS] = columns,
                             [SHAPE_TRIGGERS] = buffer_finish(&triggers, arena),
                             [SHAPE_DEFINITION] = rewritten,
                             [SHAPE_STORAGE] = rewritten},
                   .details = buffer_finish(&details, arena),
                   .needs_upgrade = !is_current};
}

/* A write that no trigger has seen counts as an ALTER that the definition does not show. */
static bool read_unseen_writes(Session *session, const Capture *captures, size_t count, Arena *arena,
                               Shape *shapes, Error *error)
{
    Rows rows = {0};
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any = any || (captures[i].changes.name && !shapes[i].needs_upgrade);
    if (any &&
        !session_query(
            session, arena, &rows, error,
            "SELECT CD_TABLE, quote(REWRITES) || ' ' || quote(REPLACES) FROM %C WHERE REWRITES OR REPLACES",
            CHECKSUM_TABLE))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        ServerActivity *activity = ARENA_NEW(arena, ServerActivity);
        activity->instant_alters = rows_text(&rows, r, 1);
        for (size_t i = 0; i < count; i++) {
            if (!text_equal(captures[i].changes.name, rows_text(&rows, r, 0)))
                continue;
            shapes[i].parts[SHAPE_ALTERED] = activity->instant_alters;
            shapes[i].activity = activity;
        }
    }
    return true;
}

/* Reads the rowid of the one row in the $numbering table, which changes when rows are renumbered. */
static bool read_rowid_marker(Session *session, const Rows *catalog, const Name *changes, Arena *arena,
                              Shape *shape, Error *error)
{
    const char *marker = sqlite_capture_object(changes, SQLITE_ROWID_MARKER_SUFFIX, arena);
    for (size_t i = 0; i < catalog->count; i++)
        if (text_equal(rows_text(catalog, i, CATALOG_NAME), marker))
            return session_query_text(session, arena, &shape->parts[SHAPE_NUMBERING], error,
                                      "SELECT CAST(rowid AS TEXT) FROM %I", marker);
    return true;
}

static bool read_own_rows(Session *session, const Capture *capture, Arena *arena, Rows *catalog, Error *error)
{
    const Name *changes = &capture->changes;
    return schema_index_query(
        session, SCHEMA_NAMES(capture->source.name, changes->name, sqlite_capture_object(changes, "", arena)),
        arena, catalog, error,
        SQLITE_CATALOG_WHERE("tbl_name = %L COLLATE NOCASE OR name = %L OR name BETWEEN %L AND %L"),
        capture->source.name, changes->name, sqlite_capture_object(changes, "$", arena),
        sqlite_capture_object(changes, "%", arena));
}

/* For a few tables it is quicker to read all of sqlite_master once, and to search that for each. */
static bool read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error)
{
    const bool reads_all = count > 1 && count <= FEW_TABLES;
    Rows all = {0};
    for (size_t i = 0; i < count; i++) {
        const Capture *capture = &captures[i];
        Rows catalog = all;
        if (capture->changes.name && !reads_all) {
            if (!read_own_rows(session, capture, arena, &catalog, error))
                return false;
        } else if (all.width == 0) {
            if (!session_query(session, arena, &all, error, SQLITE_CATALOG))
                return false;
            catalog = all;
        }
        shapes[i] = capture->changes.name ? read_shape(&catalog, capture, arena)
                                          : sqlite_plain_shape(&catalog, capture->source.name, arena);
        if (capture->changes.name &&
            !read_rowid_marker(session, &catalog, &capture->changes, arena, &shapes[i], error))
            return false;
    }
    return read_unseen_writes(session, captures, count, arena, shapes, error);
}

/*
 * A rename rewrites the triggers of format 1, and their delete trigger ends in INSERT INTO change_table
 * (columns) SELECT OLD.column, ..., which pairs each column of the change table with the source column's
 * current name.
 */
static bool locate_format_1(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                            Error *error)
{
    Rows rows;
    const char *name = sqlite_capture_object(changes, SQLITE_DELETE_SUFFIX, arena);
    if (!schema_index_query(session, SCHEMA_NAMES(name), arena, &rows, error,
                            "SELECT tbl_name, sql FROM sqlite_master WHERE type = 'trigger' AND name = %L",
                            name))
        return false;
    if (rows.count == 0)
        return true;
    location->table = (Name){session->default_schema, rows_text(&rows, 0, 0)};
    /* This is a later trigger, whose $columns trigger is missing. */
    if (strstr(rows_text(&rows, 0, 1), "SELECT v.INTENTSEQ + 1"))
        return true;
    Token mark = token_first(rows_text(&rows, 0, 1), TOKENS_BRACKETS);
    while (mark.kind != TOKEN_END && !token_is(mark, "IBMSNAP_ORIGIN"))
        mark = token_next(mark);
    for (Token token = mark; token.kind != TOKEN_END; token = token_next(token)) {
        if (!token_is(token, "OLD") || !token_is(token_next(token), "."))
            continue;
        token = token_next(token_next(token));
        mark = token_next(token_next(mark));
        texts_add(arena, &location->columns, token_value(token, arena));
        texts_add(arena, &location->marks, token_value(mark, arena));
    }
    return true;
}

/* A column's mark is its name in the change table. */
static bool locate(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                   Error *error)
{
    TriggerColumns columns = {0};
    if (!sqlite_read_trigger_columns(session, changes, arena, &location->table, &columns, error))
        return false;
    for (size_t i = 0; i < columns.names.count; i++) {
        if (!*columns.stored.items[i])
            continue;
        texts_add(arena, &location->columns, columns.names.items[i]);
        texts_add(arena, &location->marks, columns.stored.items[i]);
    }
    return columns.names.count > 0 || locate_format_1(session, changes, arena, location, error);
}

enum {
    MOST_LISTED_TABLES = 5
};

static bool list_limit(Session *session, const char *condition, const char *limit, Arena *arena,
                       TextList *limits, Error *error)
{
    Rows rows;
    TextList tables = {0};
    if (!session_query(
            session, arena, &rows, error,
            "SELECT SOURCE_TABLE FROM IBMSNAP_REG_EXT WHERE PLAIN_THROUGH IS NOT NULL AND %s ORDER BY 1",
            condition))
        return false;
    for (size_t i = 0; i < rows.count && i < MOST_LISTED_TABLES; i++)
        texts_add(arena, &tables, rows_text(&rows, i, 0));
    const char *more =
        rows.count > tables.count ? arena_format(arena, " and %zu more", rows.count - tables.count) : "";
    if (rows.count > 0)
        texts_add(
            arena, limits,
            arena_format(arena, "The triggers on %s%s %s", texts_join(arena, &tables, ", "), more, limit));
    return true;
}

static bool list_limits(Session *session, Arena *arena, TextList *limits, Error *error)
{
    return !sqlite_has_checksums(session) ||
           (list_limit(session,
                       "SOURCE_TABLE IN (SELECT tbl_name FROM sqlite_master WHERE name GLOB "
                       "'IBMSNAP_*$after_insert')",
                       "look up the rows that REPLACE deletes. If such a table is renamed under PRAGMA "
                       "legacy_alter_table,"
                       " its writes fail until the next cycle.",
                       arena, limits, error) &&
            list_limit(
                session, session_format(session, arena, "PLAIN_THROUGH < %q", STILL_PLAIN),
                "keep every value through a RENAME COLUMN, because not only plain copies read them. A renamed"
                " column can be dropped only after the next cycle.",
                arena, limits, error));
}

static const char *record_number(const Table *table, Arena *arena)
{
    const TextList identity = sqlite_row_identity(table, arena);
    return table->kind == TABLE_PLAIN && sqlite_has_rowid(table) && identity.count > 0 ? identity.items[0]
                                                                                       : NULL;
}

/* Triggers of format 1 keep any column from being dropped, and later ones at most a renamed one. */
static const char *hinders(const char *statement, Arena *arena)
{
    const Token verb = token_first(statement, TOKENS_BRACKETS);
    if (!token_is(verb, "ALTER") || !token_is(token_next(verb), "TABLE"))
        return NULL;
    Token table = token_next(token_next(verb));
    if (token_is(token_next(table), "."))
        table = token_next(token_next(table));
    return token_is(token_next(table), "DROP") ? token_value(table, arena) : NULL;
}

/*
 * The query for the horizon. It returns no row if someone has garbled the counter, or set it back to before
 * the last sequencing pass.
 */
#define HORIZON                                                                                              \
    "SELECT INTENTSEQ FROM " COUNTER_TABLE                                                                   \
    " WHERE INTENTSEQ < 4e18 AND INTENTSEQ >= coalesce((SELECT CASE WHEN"                                    \
    " HORIZON GLOB '[0-9]*' THEN CAST(HORIZON AS INTEGER) ELSE 4e18 END FROM IBMSNAP_PASS ORDER BY "         \
    "SYNCHPOINT DESC LIMIT 1), 0)"

static void add_between(Sql *sql, const char *from, const char *to)
{
    sql_add(sql, "c.IBMSNAP_INTENTSEQ > %q AND c.IBMSNAP_INTENTSEQ <= %q", changes_horizon_number(from),
            changes_horizon_number(to));
}

static bool close_units(Session *session, const NameList *changed, Error *error)
{
    Arena arena = {0};
    bool ok = session_execute(session, error, "UPDATE %C SET UOWID = UOWID + 1", COUNTER_TABLE);
    for (size_t i = 0; ok && i < changed->count; i++) {
        bool has_candidates = false;
        ok = sqlite_has_candidates(session, &changed->items[i], &has_candidates, error) &&
             (!has_candidates ||
              session_execute(session, error, "DELETE FROM %I",
                              sqlite_capture_object(&changed->items[i], SQLITE_CANDIDATES_SUFFIX, &arena)));
    }
    arena_free(&arena);
    return ok;
}

static bool set_origin(Session *session, const char *origin, Error *error)
{
    return session_execute(session, error, "UPDATE %C SET ORIGIN = %L, UOWID = UOWID + 1", COUNTER_TABLE,
                           origin);
}

/* For a file of format 1, which has no counted synchpoints. */
static void add_range(Sql *sql, const Name *changes, Range range, const char *condition)
{
    changes_add_joined(
        sql,
        "CROSS JOIN %T AS c NOT INDEXED"
        " ON c.IBMSNAP_INTENTSEQ BETWEEN u.IBMSNAP_FIRST_INTENTSEQ AND u.IBMSNAP_LAST_INTENTSEQ",
        changes, range, condition);
}

static bool prune(Session *session, const Name *changes, int64_t synchpoint, const char *horizon,
                  Error *error)
{
    (void)horizon;
    int64_t last = 0;
    return sqlite_find_change_number(session, synchpoint, &last, error) &&
           sqlite_checksum_add_changes(session, changes, last, error) &&
           session_execute(session, error, "DELETE FROM %T WHERE IBMSNAP_INTENTSEQ <= %q", changes, last);
}

static const char *image(const Session *session, const Column *column, const char *name, Arena *arena)
{
    (void)column;
    return session_format(session, arena, "c.%I", name);
}

const CaptureOps sqlite_capture = {
    .caveats = caveats,
    .record_number = record_number,
    .install = sqlite_install_triggers,
    .remove = sqlite_remove_triggers,
    .replace_triggers = sqlite_replace_triggers,
    .replaces_by_key_only = sqlite_replaces_by_key_only,
    .after_image = sqlite_after_image,
    .list_limits = list_limits,
    .examine = sqlite_examine,
    .reshape = sqlite_reshape,
    .compare_rows = sqlite_compare_rows,
    .read_shapes = read_shapes,
    .locate = locate,
    .hinders = hinders,
    .horizon = HORIZON,
    .incarnation = "SELECT 'file'",
    .add_between = add_between,
    .counter = &sqlite_counter,
    .close_units = close_units,
    .transactions = TRANSACTIONS_MARKED,
    .unit_part = "CASE WHEN c.IBMSNAP_ORIGIN IS NULL AND (SELECT ROW_UNITS FROM " COUNTER_TABLE ") = 'Y'"
                 " THEN c.IBMSNAP_INTENTSEQ END",
    .set_origin = set_origin,
    .own_changes = "c.IBMSNAP_UOWID = (SELECT UOWID FROM " COUNTER_TABLE ")",
    .add_range = add_range,
    .prune = prune,
    .image = image,
};
