/*
 * Reads a selection as the text of COPY TO, which is every type's own output. The server sends rows only as
 * fast as they are taken. COPY can have no parameters, so a selection that has some goes through a cursor.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/cursor.h"

#include <string.h>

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

static bool open_cursor(Cursor *cursor, Error *error)
{
    return uses_cursor(cursor)
               ? postgresql_text_codec.open(cursor, error)
               : postgresql_copy_out(cursor->session, cursor->selection, false, &cursor->result, error);
}

/* In place. Returns the new size. */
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

static bool decode_row(const Cursor *cursor, Value stored, Batch *batch)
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

static bool fetch(Cursor *cursor, Batch *batch, Error *error)
{
    Session *session = cursor->session;
    if (uses_cursor(cursor))
        return postgresql_text_codec.fetch(cursor, batch, error);
    while (!cursor->done && !batch_is_full(batch)) {
        Value line;
        if (!connection_copy_out_row(&session->connection, cursor->result, &line, error))
            return session_classify_error(session, error);
        cursor->done = line.class == VALUE_NULL;
        if (!cursor->done && !decode_row(cursor, line, batch))
            return postgresql_fail_to_decode(session, error);
    }
    return true;
}

static void close_cursor(Cursor *cursor)
{
    if (uses_cursor(cursor))
        postgresql_text_codec.close(cursor);
    else
        session_finish(cursor->session, cursor->result);
}

const Codec postgresql_copy_codec = {open_cursor, fetch, close_cursor};
