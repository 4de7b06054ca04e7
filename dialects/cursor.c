#include "dialects/cursor.h"

bool cursor_open(Cursor *cursor, Session *session, const Selection *selection, Error *error)
{
    *cursor = (Cursor){.session = session, .selection = selection};
    if (session->codec->open(cursor, error))
        return true;
    cursor->session = NULL;
    return false;
}

static void cast_batch(const Cursor *cursor, Batch *batch)
{
    const Selection *selection = cursor->selection;
    for (size_t i = 0; i < selection->fields.count; i++) {
        const Field *field = &selection->fields.items[i];
        const bool is_cast = cast_changes_type(&field->cast) || field->cast.zero_dates;
        for (size_t r = 0; is_cast && r < batch->rows.count; r++)
            cast_between(&field->cast, &field->type, cursor->session->connection.encoding,
                         selection->target_encoding, &rows_at(&batch->rows, r)[i], &batch->arena);
    }
}

bool cursor_fetch(Cursor *cursor, Batch *batch, Error *error)
{
    batch_clear(batch);
    if (!session_may_read_on(cursor->session, error) ||
        !(cursor->done || cursor->session->codec->fetch(cursor, batch, error)))
        return false;
    cast_batch(cursor, batch);
    return true;
}

void cursor_close(Cursor *cursor)
{
    if (cursor->session)
        cursor->session->codec->close(cursor);
    cursor->session = NULL;
}

bool cursor_each(Session *session, const Selection *selection, BatchLimits limits, RowVisitor *visit,
                 void *context, Error *error)
{
    Cursor cursor;
    Batch batch = batch_make(selection->fields.count, limits);
    bool ok = cursor_open(&cursor, session, selection, error);
    while (ok && !cursor.done) {
        ok = cursor_fetch(&cursor, &batch, error);
        for (size_t i = 0; ok && i < batch.rows.count; i++)
            ok = visit(context, rows_at(&batch.rows, i), error);
    }
    cursor_close(&cursor);
    batch_free(&batch);
    return ok;
}

void selection_add(Selection *selection, Arena *arena, const char *sql, Type type)
{
    *LIST_PUSH(arena, selection->fields) = (Field){.sql = sql, .type = type};
}

void selection_add_fields(Sql *sql, const Selection *selection)
{
    for (size_t i = 0; i < selection->fields.count; i++)
        sql_add_item(sql, i, ", ", "%s", selection->fields.items[i].sql);
}
