/*
 * Exact values through psqlODBC, which reads infinity as the year 9999 and drops offsets. Each row is
 * selected as one ROW(...)::text. That is every type's own output (a cast to text is not: it trims char(n)),
 * and one value for the driver to carry instead of many.
 *
 * FETCH counts rows, and memory is limited in bytes. So each row is followed by one NULL row for every
 * PADDING_UNIT bytes of it, which makes a count of rows a limit on bytes too.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/cursor.h"

#include <string.h>

enum {
    PADDING_UNIT = 400
};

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

/* Takes the quotes off the field at `at`, into `text`. Returns where the field ends. */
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

static bool decode_row(const Selection *selection, const Value *packed, Batch *batch)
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

bool postgresql_fail_to_decode(const Session *session, Error *error)
{
    return FAIL(error, MSG_SQL, "%s: a row does not have the types that its table had a moment ago",
                session->address.label);
}

static bool fetch_some(Cursor *cursor, size_t wanted, Batch *packed, Error *error)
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
    /* After nothing but padding, ask for more at once: a large value has a great deal of it. */
    for (size_t count = wanted; ok && batch->rows.count == 0 && !cursor->done; count = by_bytes) {
        batch_clear(&packed);
        ok = fetch_some(cursor, count, &packed, error);
        for (size_t i = 0; ok && i < packed.rows.count; i++)
            ok = packed.rows.values[i].class == VALUE_NULL ||
                 decode_row(cursor->selection, &packed.rows.values[i], batch) ||
                 postgresql_fail_to_decode(cursor->session, error);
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
    /* Where this fails, so has the transaction, and its next statement says so. */
    if (session_open_result(cursor->session, &(Statement){.sql = sql_text(&sql)}, &result, &ignored))
        session_finish(cursor->session, result);
    sql_free(&sql);
    error_clear(&ignored);
}

const Codec postgresql_text_codec = {open_cursor, fetch, close_cursor};
