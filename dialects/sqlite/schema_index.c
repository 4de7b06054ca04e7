/*
 * An index of sqlite_master, which has none and grows with each captured table. Without it, work on every
 * table would take time in proportion to the square of their number.
 *
 * It maps a name to the rowids of the rows that concern it, and is valid for one schema version. The
 * session's own CREATE and DROP statements keep it valid: each adds one to that version, and new rows come
 * last.
 */
#include "dialects/sqlite/schema_index.h"

#include <inttypes.h>
#include <string.h>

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
    *index = (SchemaIndex){.has_uncommitted_ddl = index->has_uncommitted_ddl};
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
void schema_index_note_statement(SchemaIndex *index, const char *sql)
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
    index->has_uncommitted_ddl = true;
}

/* After a rollback, the same version could come again with other rows. */
void schema_index_note_end(SchemaIndex *index, bool committed, bool is_outermost)
{
    if (index->has_uncommitted_ddl && !committed)
        schema_index_clear(index);
    index->has_uncommitted_ddl = index->has_uncommitted_ddl && !is_outermost;
}
