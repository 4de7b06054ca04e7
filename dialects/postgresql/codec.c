/*
 * Reads rows exactly, as each type's own output text. libpq uses COPY TO. psqlODBC, and any query with
 * parameters, uses a cursor.
 *
 * psqlODBC reads infinity as the year 9999 and drops time zone offsets, so the cursor selects each row as one
 * ROW(...)::text. That gives every type's own output, which a cast to text does not: it trims char(n).
 *
 * FETCH counts rows, but memory is limited in bytes. So each row is followed by one NULL row for every
 * PADDING_UNIT bytes of it, which makes a count of rows a limit on bytes too.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/cursor.h"

#include <string.h>

enum {
    PADDING_UNIT = 400
};

/*
 * A cast from text calls the type's input function, unless someone has created such a cast. Then the function
 * is reached through a JSON string, which is slower.
 */
void postgresql_add_input(Sql *sql, const char *text, const char *type)
{
    sql_add(sql,
            "CASE WHEN EXISTS (SELECT FROM pg_cast WHERE castsource = 'text'::regtype AND casttarget ="
            " %L::regtype AND oid >= 16384) THEN (SELECT parsed FROM pg_catalog.jsonb_to_record("
            "pg_catalog.jsonb_build_object('parsed', %s)) AS input (parsed %s)) ELSE %s::%s END",
            type, text, type, text, type);
}

/* A row whose fields are all NULL is NULL to the IS operator, but not to num_nulls(). */
void postgresql_add_output(Sql *sql, const char *value)
{
    sql_add(sql, "CASE WHEN pg_catalog.num_nulls(%s) = 0 THEN pg_catalog.concat(%s) END", value, value);
}

static bool fail_to_decode(const Session *session, Error *error)
{
    return FAIL(error, MSG_UNREADABLE, "%s: a row does not have the types that its table had a moment ago",
                session->address.label);
}

/* ---- A cursor ---- */

static bool open_cursor(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    Sql sql = session_sql(cursor->session);
    cursor->serial = ++cursor->session->serial;
    sql_add(
        &sql,
        "DECLARE dpr_%z NO SCROLL CURSOR FOR SELECT CASE WHEN piece = 0 THEN packed END FROM ("
        "SELECT packed, pg_catalog.generate_series(0, octet_length(packed) / %d) AS piece FROM (SELECT ROW(",
        cursor->serial, PADDING_UNIT);
    selection_add_fields(&sql, selection);
    sql_add(&sql, ")::text AS packed FROM %s OFFSET 0) AS packing) AS padding", selection->from);

    const Statement statement = {sql_text(&sql), selection->parameters.items, selection->parameters.count};
    const bool ok = session_open_result(cursor->session, &statement, &cursor->result, error);
    session_finish(cursor->session, cursor->result);
    sql_free(&sql);
    return ok;
}

/* Copies the field at `at` into `text` without its quotes. Returns where the field ends. */
static const char *unquote(const char *at, char *text, size_t *size)
{
    if (*at != '"') {
        *size = strcspn(at, ",)");
        memcpy(text, at, *size);
        return at + *size;
    }
    *size = 0;
    for (at++; *at;) {
        const size_t plain = strcspn(at, "\"\\");
        memcpy(text + *size, at, plain);
        *size += plain;
        at += plain;
        if (!*at || !at[1] || (*at == '"' && at[1] != '"'))
            return at + (*at != '\0');
        text[(*size)++] = at[1];
        at += 2;
    }
    return at;
}

static bool decode_record(const Selection *selection, const Value *packed, Batch *batch)
{
    /* A field and its NUL never need more room than it had with its delimiter. */
    char *text = arena_bytes(&batch->arena, packed->size + 1);
    const char *at = packed->data;
    Value *row = batch_add(batch);
    for (size_t i = 0; i < selection->fields.count; i++) {
        if (*at++ != (i == 0 ? '(' : ','))
            return false;
        row[i] = (Value){0};
        if (*at == ',' || *at == ')')
            continue;
        size_t size = 0;
        at = unquote(at, text, &size);
        text[size] = '\0';
        if (!postgresql_decode(&selection->fields.items[i].type, text, size, &row[i], &batch->arena))
            return false;
        text += size + 1;
    }
    return text_equal(at, ")");
}

static bool fetch_records(Cursor *cursor, size_t wanted, Batch *packed, Error *error)
{
    Sql sql = session_sql(cursor->session);
    Result *result = NULL;
    bool all = false;
    sql_add(&sql, "FETCH %z FROM dpr_%z", wanted, cursor->serial);
    const bool ok =
        session_open_result(cursor->session, &(Statement){.sql = sql_text(&sql)}, &result, error) &&
        session_fetch(cursor->session, result, packed, &all, error);
    session_finish(cursor->session, result);
    sql_free(&sql);
    cursor->done = packed->rows.count < wanted;
    return ok;
}

static bool fetch(Cursor *cursor, Batch *batch, Error *error)
{
    const size_t by_bytes = batch->limits.bytes / (PADDING_UNIT + batch->rows.width * sizeof(Value)) + 1;
    const size_t wanted = by_bytes < batch->limits.rows ? by_bytes : batch->limits.rows;
    Batch packed = batch_make(1, (BatchLimits){SIZE_MAX, SIZE_MAX});
    bool ok = true;
    /* If a fetch returned only padding, the next asks for more rows, since a large value has a lot of it. */
    for (size_t count = wanted; ok && batch->rows.count == 0 && !cursor->done; count = by_bytes) {
        batch_clear(&packed);
        ok = fetch_records(cursor, count, &packed, error);
        for (size_t i = 0; ok && i < packed.rows.count; i++)
            ok = packed.rows.values[i].class == VALUE_NULL ||
                 decode_record(cursor->selection, &packed.rows.values[i], batch) ||
                 fail_to_decode(cursor->session, error);
    }
    batch_free(&packed);
    return ok;
}

static void close_cursor(Cursor *cursor)
{
    Error ignored = {0};
    Sql sql = session_sql(cursor->session);
    Result *result = NULL;
    sql_add(&sql, "CLOSE dpr_%z", cursor->serial);
    /* If CLOSE fails, the transaction has failed too, and its next statement reports that. */
    if (session_open_result(cursor->session, &(Statement){.sql = sql_text(&sql)}, &result, &ignored))
        session_finish(cursor->session, result);
    sql_free(&sql);
    error_clear(&ignored);
}

const Codec postgresql_cursor_codec = {open_cursor, fetch, close_cursor};

/* ---- COPY TO ---- */

/*
 * COPY takes no parameters. It needs no padding, because the server sends rows only as fast as they are read.
 */
static bool uses_cursor(const Cursor *cursor)
{
    return cursor->selection->parameters.count > 0;
}

bool postgresql_copy_out(Session *session, const Selection *selection, bool binary, Result **result,
                         Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "COPY (SELECT ");
    selection_add_fields(&sql, selection);
    sql_add(&sql, " FROM %s\n) TO STDOUT%s", selection->from, binary ? " (FORMAT binary)" : "");
    const bool ok = connection_copy_out(&session->connection, sql_text(&sql), result, error);
    sql_free(&sql);
    return ok || session_classify_error(session, error);
}

static bool open_copy(Cursor *cursor, Error *error)
{
    return uses_cursor(cursor)
               ? postgresql_cursor_codec.open(cursor, error)
               : postgresql_copy_out(cursor->session, cursor->selection, false, &cursor->result, error);
}

/* Removes COPY's backslash escapes in place. Returns the new size. */
static size_t unescape(char *text, size_t size)
{
    static const char letters[] = "bfnrtv";
    static const char meanings[] = "\b\f\n\r\t\v";
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        const bool escaped = text[i] == '\\' && i + 1 < size;
        i += escaped;
        const char *letter = escaped ? memchr(letters, text[i], sizeof letters - 1) : NULL;
        text[kept++] = *(letter ? &meanings[letter - letters] : &text[i]);
    }
    return kept;
}

static bool decode_line(const Cursor *cursor, Value stored, Batch *batch)
{
    const Selection *selection = cursor->selection;
    const Value line = encoding_decode(cursor->session->connection.encoding, stored, &batch->arena);
    char *at = arena_copy(&batch->arena, line.data, line.size);
    const char *const end = at + line.size;
    const bool has_escapes = memchr(at, '\\', line.size) != NULL;
    Value *row = batch_add(batch);
    for (size_t i = 0; i < selection->fields.count; i++) {
        char *text = at;
        at = memchr(text, i + 1 < selection->fields.count ? '\t' : '\n', (size_t)(end - text));
        if (!at)
            return false;
        size_t size = (size_t)(at++ - text);
        row[i] = (Value){0};
        if (size == 2 && text[0] == '\\' && text[1] == 'N')
            continue;
        if (has_escapes)
            size = unescape(text, size);
        text[size] = '\0';
        if (!postgresql_decode(&selection->fields.items[i].type, text, size, &row[i], &batch->arena))
            return false;
    }
    return true;
}

static bool fetch_copy(Cursor *cursor, Batch *batch, Error *error)
{
    Session *session = cursor->session;
    if (uses_cursor(cursor))
        return postgresql_cursor_codec.fetch(cursor, batch, error);
    while (!cursor->done && !batch_is_full(batch)) {
        Value line;
        if (!connection_copy_out_row(&session->connection, cursor->result, &line, error))
            return session_classify_error(session, error);
        cursor->done = line.class == VALUE_NULL;
        if (!cursor->done && !decode_line(cursor, line, batch))
            return fail_to_decode(session, error);
    }
    return true;
}

static void close_copy(Cursor *cursor)
{
    if (uses_cursor(cursor))
        postgresql_cursor_codec.close(cursor);
    else
        session_finish(cursor->session, cursor->result);
}

const Codec postgresql_copy_codec = {open_copy, fetch_copy, close_copy};
