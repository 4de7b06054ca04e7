/*
 * Inserts rows with COPY FROM, either from memory or straight from another server's COPY TO.
 *
 * The binary format is cheaper than text, but the server does not check that the bytes are of the column's
 * type. So it is used only for a table that this transaction created and that has only built-in types.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/cursor.h"
#include "dialects/statements.h"

#include <string.h>

/* Data is sent in pieces, so that the server works on one while the next is encoded. */
enum {
    PIECE_BYTES = 64 * 1024,
    TRAILER_BYTES = 2
};

bool postgresql_can_copy(const Session *session, const RowDesc *row_desc)
{
    /* COPY ignores rules, which are listed among the triggers, and cannot write through a view. */
    const Table *table = row_desc->table;
    return session->address.native && !session->dry_run && table->triggers.count == 0 &&
           table->kind != TABLE_VIEW && table->kind != TABLE_EXTERNAL;
}

#define BINARY " (FORMAT binary)"

static bool copy_in(Session *session, const RowDesc *row_desc, const char *options,
                    CopyDataSource *data_source, void *context, int64_t *changed, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "COPY %T (", &row_desc->table->name);
    statement_add_columns(&sql, row_desc);
    sql_add(&sql, ") FROM STDIN%s", options);
    const bool ok =
        connection_copy_in(&session->connection, sql_text(&sql), data_source, context, changed, error);
    sql_free(&sql);
    return ok;
}

static bool has_binary(const RowDesc *row_desc)
{
    for (size_t i = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated && !postgresql_has_binary(row_desc->columns[i].column))
            return false;
    return row_desc->is_new;
}

static void add_header(Buffer *out)
{
    /* The signature, no flags and no extension. */
    static const char header[19] = "PGCOPY\n\377\r\n";
    buffer_append(out, header, sizeof header);
}

static void add_trailer(Buffer *out)
{
    postgresql_add_integer(out, -1, TRAILER_BYTES);
}

/* ---- Rows of a batch ---- */

static void add_text(Buffer *out, const Value *value)
{
    if (value->class != VALUE_TEXT) {
        buffer_add(out, value->class == VALUE_NULL ? "\\N" : value->class == VALUE_BYTES ? "\\" : "");
        if (value->class != VALUE_NULL)
            postgresql_encode(out, value);
        return;
    }
    for (const char *at = value->data; *at; at += *at != '\0') {
        const size_t plain = strcspn(at, "\\\t\n\r");
        buffer_append(out, at, plain);
        at += plain;
        buffer_add(out, !*at ? "" : *at == '\t' ? "\\t" : *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : "\\\\");
    }
}

typedef struct CopyLines {
    const Connection *connection;
    const RowDesc *row_desc;
    Rows rows;
    size_t next;
    RowSupply *supply; /* gives the next batch; NULL if there is only one */
    void *context;
} CopyLines;

static bool feed_lines(void *context, Buffer *piece, Error *error)
{
    CopyLines *lines = context;
    if (lines->supply && lines->next == lines->rows.count) {
        lines->next = 0;
        if (!lines->supply(lines->context, &lines->rows, error))
            return false;
    }
    for (; lines->next < lines->rows.count && piece->size < PIECE_BYTES; lines->next++) {
        for (size_t i = 0, n = 0; i < lines->row_desc->width; i++) {
            if (lines->row_desc->columns[i].column->generated)
                continue;
            if (n++ > 0)
                buffer_add_char(piece, '\t');
            add_text(piece, &rows_at(&lines->rows, lines->next)[i]);
        }
        buffer_add_char(piece, '\n');
    }
    return connection_encode(lines->connection, piece, error);
}

/* Returns false if a value has no binary form. */
static bool add_tuples(Buffer *out, const RowDesc *row_desc, const Rows *rows)
{
    int64_t count = 0;
    for (size_t i = 0; i < row_desc->width; i++)
        count += !row_desc->columns[i].column->generated;

    add_header(out);
    for (size_t r = 0; r < rows->count; r++) {
        postgresql_add_integer(out, count, 2);
        for (size_t i = 0; i < row_desc->width; i++) {
            const Column *column = row_desc->columns[i].column;
            if (!column->generated && !postgresql_add_binary(out, &column->type, &rows_at(rows, r)[i]))
                return false;
        }
    }
    add_trailer(out);
    return true;
}

/* Swaps the buffers, so that all tuples are sent as one piece without being copied. */
static bool feed_tuples(void *context, Buffer *piece, Error *error)
{
    (void)error;
    Buffer *tuples = context;
    const Buffer empty = *piece;
    *piece = *tuples;
    *tuples = empty;
    return true;
}

bool postgresql_copy_rows(Session *session, const RowDesc *row_desc, const Rows *rows, int64_t *changed,
                          Error *error)
{
    Buffer tuples = {0};
    const bool binary = has_binary(row_desc) && !encoding_converts(session->connection.encoding) &&
                        add_tuples(&tuples, row_desc, rows);
    const bool ok =
        binary
            ? copy_in(session, row_desc, BINARY, feed_tuples, &tuples, changed, error)
            : copy_in(session, row_desc, "", feed_lines,
                      &(CopyLines){.connection = &session->connection, .row_desc = row_desc, .rows = *rows},
                      changed, error);
    buffer_free(&tuples);
    return ok || session_classify_error(session, error);
}

bool postgresql_copy_all(Session *session, const RowDesc *row_desc, RowSupply *supply, void *context,
                         int64_t *changed, Error *error)
{
    CopyLines lines = {
        .connection = &session->connection, .row_desc = row_desc, .supply = supply, .context = context};
    return copy_in(session, row_desc, "", feed_lines, &lines, changed, error) ||
           session_classify_error(session, error);
}

/* ---- Rows of another server ---- */

/*
 * The server reports a rejected row only when the COPY ends, so a large table is sent in several COPY
 * statements.
 */
enum {
    STATEMENT_BYTES = 32 * 1024 * 1024
};

typedef struct CopyRelay {
    const Relay *relay;
    bool binary;
    const char *options; /* of the target's COPY */
    Result *result;
    int64_t rows;
    size_t statement_bytes;
    bool statement_ended;
    bool source_ended;
    bool source_failed;
} CopyRelay;

/* In binary format, the source sends its header with the first row, and its trailer as one more row. */
static bool feed_relayed(void *context, Buffer *piece, Error *error)
{
    CopyRelay *r = context;
    if (r->statement_ended)
        return true;
    if (r->binary && r->statement_bytes == 0 && r->rows > 0)
        add_header(piece);
    Value row = {0};
    while (piece->size < PIECE_BYTES) {
        r->source_failed = !connection_copy_out_row(&r->relay->source->connection, r->result, &row, error);
        r->statement_ended = r->source_ended = row.class == VALUE_NULL;
        if (r->source_failed || r->source_ended)
            return !r->source_failed;
        buffer_append(piece, row.data, row.size);
        r->rows++;
    }
    r->statement_bytes += piece->size;
    r->statement_ended = r->statement_bytes >= STATEMENT_BYTES && !(r->binary && row.size == TRAILER_BYTES);
    if (r->statement_ended && r->binary)
        add_trailer(piece);
    return r->relay->report(r->relay->context, r->rows, error);
}

/* The target server may convert the text only if that can neither fail nor substitute a character. */
static bool can_take_encoding(const Session *target, const Session *source)
{
    const ServerEncoding *from = source->connection.encoding;
    const ServerEncoding *to = target->connection.encoding;
    return encoding_equal(from, to) || (!to && from->is_exact);
}

bool postgresql_can_relay(const Session *target, const Relay *relay)
{
    const Session *source = relay->source;
    bool can = source != target && source->dialect == target->dialect && source->address.native &&
               relay->selection->parameters.count == 0 && can_take_encoding(target, source) &&
               postgresql_can_copy(target, relay->row_desc);
    for (size_t i = 0; can && i < relay->row_desc->width; i++)
        can = !relay->row_desc->columns[i].converted;
    return can;
}

/*
 * The source may have been altered since it was described. This query also locks it against further changes.
 */
static bool has_same_types(const Relay *relay, Arena *arena, bool *same, Error *error)
{
    const RowDesc *row_desc = relay->row_desc;
    Sql sql = session_sql(relay->source);
    Probe probe = {.alias = "q", .tail = ""};
    sql_add(&sql, "(SELECT ");
    for (size_t i = 0; i < row_desc->width; i++) {
        sql_add_item(&sql, i, ", ", "%s AS c%z", relay->selection->fields.items[i].sql, i);
        texts_add(arena, &probe.expressions, arena_format(arena, "q.c%zu", i));
    }
    sql_add(&sql, " FROM %s\n)", relay->selection->from);
    probe.subquery = sql_finish(&sql, arena);

    Column *found = ARENA_ARRAY(arena, Column, row_desc->width);
    if (!postgresql_type_expressions(relay->source, &probe, arena, found, error))
        return false;
    *same = true;
    for (size_t i = 0; i < row_desc->width; i++)
        *same = *same && text_equal(found[i].base_type, row_desc->columns[i].column->base_type);
    return true;
}

static bool run_copy_statements(Session *target, CopyRelay *r, int64_t *changed, Error *error)
{
    for (*changed = 0; !r->source_ended;) {
        int64_t count = 0;
        r->statement_bytes = 0;
        r->statement_ended = false;
        if (!copy_in(target, r->relay->row_desc, r->options, feed_relayed, r, &count, error))
            return session_classify_error(r->source_failed ? r->relay->source : target, error);
        *changed += count;
    }
    return true;
}

bool postgresql_relay(Session *target, const Relay *relay, int64_t *changed, Error *error)
{
    Arena arena = {0};
    Selection written = {.from = relay->selection->from};
    for (size_t i = 0; i < relay->row_desc->width; i++)
        if (!relay->row_desc->columns[i].column->generated)
            *LIST_PUSH(&arena, written.fields) = relay->selection->fields.items[i];

    const ServerEncoding *encoding = relay->source->connection.encoding;
    const bool converts = encoding && !target->connection.encoding;
    CopyRelay copy_relay = {.relay = relay};
    bool ok =
        converts || !has_binary(relay->row_desc) || has_same_types(relay, &arena, &copy_relay.binary, error);
    copy_relay.options = converts ? session_format(target, &arena, " (ENCODING %L)", encoding->name)
                         : copy_relay.binary ? BINARY
                                             : "";
    ok = ok && postgresql_copy_out(relay->source, &written, copy_relay.binary, &copy_relay.result, error) &&
         run_copy_statements(target, &copy_relay, changed, error);
    session_finish(relay->source, copy_relay.result);
    arena_free(&arena);
    return ok;
}
