/*
 * An index of sqlite_master, which has none and grows with each captured table. Without it, work on every
 * table would take time in proportion to the square of their number.
 *
 * It maps a name to the rowids of the rows that concern it, and is valid for one schema version. The
 * session's own CREATE and DROP statements keep it valid: each adds one to that version, and new rows come
 * last.
 */
#include "dialects/sqlite/schema_index.h"

#include "drivers/libsqlite/extension.h"

#include <inttypes.h>
#include <string.h>

enum {
    LARGE_SCHEMA_ROWS = 400
};

/* Entries of one name are chained. A link is an entry's index plus one, or 0 at the end. */
struct SchemaEntry {
    int64_t rowid;
    uint64_t next;
};

static Digest digest_name(const char *name, Arena *arena)
{
    return digest_of(text_lower(arena, name), strlen(name), 0);
}

static bool add_entry(SchemaIndex *index, const char *name, int64_t rowid, Arena *arena, Error *error)
{
    const Digest key = digest_name(name, arena);
    uint64_t first = 0;
    if (!keymap_get(&index->names, key, &first, error))
        return false;
    *LIST_PUSH(&index->arena, index->entries) = (SchemaEntry){rowid, first};
    return keymap_put(&index->names, key, index->entries.count, error);
}

/* An object concerns its own name, its table, the tables that it refers to, and the capture that it is part
 * of. */
static bool add_object(SchemaIndex *index, int64_t rowid, const char *name, const char *table,
                       const char *sql, Arena *arena, Error *error)
{
    const char *suffix = strrchr(name, '$');
    bool ok =
        add_entry(index, name, rowid, arena, error) &&
        (text_equal(name, table) || add_entry(index, table, rowid, arena, error)) &&
        (!suffix || add_entry(index, arena_copy(arena, name, (size_t)(suffix - name)), rowid, arena, error));
    for (Token token = token_first(sql ? sql : "", TOKENS_BRACKETS); ok && token.kind != TOKEN_END;
         token = token_next(token))
        ok = !token_is(token, "REFERENCES") ||
             add_entry(index, token_value(token_next(token), arena), rowid, arena, error);
    return ok;
}

void schema_index_clear(SchemaIndex *index)
{
    if (index->is_built)
        keymap_free(&index->names);
    arena_free(&index->arena);
    *index = (SchemaIndex){.connection = index->connection};
}

static bool read_version(Session *session, int64_t *version, Error *error)
{
    return session_query_integer(session, version, error, "SELECT schema_version FROM pragma_schema_version");
}

static bool add_new_rows(Session *session, SchemaIndex *index, Arena *arena, Error *error)
{
    Rows rows;
    bool ok =
        session_query(session, arena, &rows, error,
                      "SELECT rowid, name, tbl_name, CASE WHEN type = 'table' AND sql LIKE '%%REFERENCES%%'"
                      " THEN sql END FROM sqlite_master WHERE rowid > %q ORDER BY rowid",
                      index->last_rowid);
    for (size_t i = 0; ok && i < rows.count; i++) {
        index->last_rowid = rows_integer(&rows, i, 0);
        ok = add_object(index, index->last_rowid, rows_text(&rows, i, 1), rows_text(&rows, i, 2),
                        rows_text(&rows, i, 3), arena, error);
    }
    index->lacks_new_rows = false;
    return ok;
}

static bool query_once(Session *session, SchemaIndex *index, const TextList *names, const char *select,
                       Arena *arena, Rows *rows, Error *error)
{
    Arena scratch = {0};
    bool ok = true;
    /* A suspended session clears the index as it connects again, so that must come first. */
    if (!index->is_built || session->is_suspended) {
        int64_t version = 0;
        ok = read_version(session, &version, error);
        index->is_built = index->lacks_new_rows = true;
        index->version = version;
        index->names = keymap_make(SIZE_MAX);
    }
    ok = ok && (!index->lacks_new_rows || add_new_rows(session, index, &scratch, error));
    TextList rowids = {0};
    for (size_t i = 0; ok && i < names->count; i++) {
        uint64_t link = 0;
        ok = keymap_get(&index->names, digest_name(names->items[i], &scratch), &link, error);
        for (; link != 0; link = index->entries.items[link - 1].next)
            texts_add(&scratch, &rowids,
                      arena_format(&scratch, "%" PRId64, index->entries.items[link - 1].rowid));
    }
    ok = ok && session_query(session, arena, rows, error,
                             "WITH sqlite_master AS (SELECT rowid AS rowid, * FROM main.sqlite_master"
                             " WHERE rowid IN (%s)) %s",
                             texts_join(&scratch, &rowids, ", "), select);
    arena_free(&scratch);
    return ok;
}

/* The version is read afterwards: if it is still the index's, it was that during the query too. */
bool schema_index_query(Session *session, const TextList *names, Arena *arena, Rows *rows, Error *error,
                        const char *format, ...)
{
    SchemaIndex *index = sqlite_schema_index(session);
    Sql sql = session_sql(session);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    int64_t version = 0;
    bool ok = query_once(session, index, names, sql_text(&sql), arena, rows, error) &&
              read_version(session, &version, error);
    if (!ok || version != index->version) {
        schema_index_clear(index);
        ok = ok && session_query(session, arena, rows, error, "%s", sql_text(&sql));
    }
    sql_free(&sql);
    return ok;
}

/* A new row may get the rowid of a dropped one. With IF, a statement may leave the version as it is. */
static void note_statement(SchemaIndex *index, const char *sql)
{
    const Token verb = token_first(sql, TOKENS_BRACKETS);
    const bool creates = token_is(verb, "CREATE");
    if (!creates && !token_is_among(verb, "DROP ALTER") &&
        !(token_is(verb, "PRAGMA") && text_contains_fold(sql, "schema")))
        return;
    const Token object =
        token_is(token_next(verb), "UNIQUE") ? token_next(token_next(verb)) : token_next(verb);
    const Token name = token_next(object);
    const bool is_counted = index->is_built && token_is_among(verb, "CREATE DROP") &&
                            token_is_among(object, "TABLE INDEX TRIGGER") &&
                            !token_is_among(name, "IF temp") && !(creates && index->has_dropped);
    if (is_counted) {
        index->version++;
        index->lacks_new_rows = index->lacks_new_rows || creates;
        index->has_dropped = index->has_dropped || !creates;
    } else {
        schema_index_clear(index);
    }
    index->connection.has_uncommitted_ddl = true;
    index->connection.has_new_version = index->connection.has_new_version || is_counted;
}

/* ---- Creating many triggers ---- */

static bool send(Session *session, const Statement *statement, Error *error)
{
    Result *result = NULL;
    const bool ok = session_send(session, statement, &result, error);
    session_finish(session, result);
    return ok;
}

bool schema_index_read_triggers(Session *session, Error *error)
{
    SchemaIndex *index = sqlite_schema_index(session);
    if (!index->connection.has_unread_triggers)
        return true;
    index->connection.has_unread_triggers =
        !send(session, &(Statement){.sql = "PRAGMA writable_schema = RESET"}, error);
    return !index->connection.has_unread_triggers;
}

/*
 * Each CREATE reads all of sqlite_master and visits every table. A trigger has no storage, so its row is
 * inserted directly, once SQLite has compiled the statement. Other connections read it because this
 * transaction has changed the schema version already.
 */
static bool insert_trigger(Session *session, SchemaIndex *index, const char *sql, Result **result,
                           Error *error)
{
    Arena arena = {0};
    const Token name = token_next(token_next(token_first(sql, TOKENS_BRACKETS)));
    Token on = name;
    while (on.kind != TOKEN_END && !token_is(on, "ON"))
        on = token_next(on);
    const Statement insert = {
        .sql = session_format(session, &arena, "INSERT INTO sqlite_master VALUES ('trigger', %L, %L, 0, %L)",
                              token_value(name, &arena), token_value(token_next(on), &arena), sql)};
    index->lacks_new_rows = index->connection.has_unread_triggers = true;
    const bool ok = send(session, &(Statement){.sql = "PRAGMA writable_schema = ON"}, error) &&
                    send(session, &insert, error) &&
                    session_send(session, &(Statement){.sql = "PRAGMA writable_schema = OFF"}, result, error);
    arena_free(&arena);
    return ok;
}

bool schema_index_send(Session *session, const Statement *statement, bool has_idle_lock, Result **result,
                       Error *error)
{
    SchemaIndex *index = sqlite_schema_index(session);
    const char *sql = statement->sql;
    int64_t inserts = has_idle_lock && index->connection.has_new_version &&
                      index->last_rowid > LARGE_SCHEMA_ROWS && !index->has_dropped &&
                      text_starts(sql, "CREATE TRIGGER \"IBMSNAP_");
    if (inserts &&
        !session_query_integer(session, &inserts, error, "SELECT " SQLITE_COMPILES_FUNCTION "(%L)", sql))
        return false;
    if (inserts)
        return insert_trigger(session, index, sql, result, error);
    if (index->connection.has_unread_triggers &&
        (!session_yields(session) || token_is_among(token_first(sql, TOKENS_BRACKETS), "DROP ALTER")) &&
        !schema_index_read_triggers(session, error))
        return false;
    if (!session_send(session, statement, result, error))
        return false;
    note_statement(index, sql);
    index->connection.has_new_version = index->connection.has_new_version && session_in_transaction(session);
    return true;
}

/* After a rollback, the same version could come again with other rows. */
void schema_index_note_end(SchemaIndex *index, bool committed, bool is_outermost)
{
    if (index->connection.has_uncommitted_ddl && !committed)
        schema_index_clear(index);
    index->connection.has_uncommitted_ddl = index->connection.has_uncommitted_ddl && !is_outermost;
    index->connection.has_new_version = index->connection.has_new_version && committed && !is_outermost;
}
