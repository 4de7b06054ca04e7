/* The transport over libpq. */
#include "drivers/transport.h"

#ifdef HAVE_LIBPQ

#include "drivers/failure.h"
#include "drivers/libpq/protocol.h"
#include "drivers/tls.h"

#include <stdlib.h>

enum {
    BOOL_OID = 16
};

/* libpq would print them. */
static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

/* A login that was added to the address is in ODBC's words. It comes last, and so it wins. */
static const char *keyword(const char *key)
{
    return text_equal_fold(key, "UID") ? "user" : text_equal_fold(key, "PWD") ? "password" : key;
}

static PGconn *connect_with(const Address *address)
{
    Arena arena = {0};
    Attributes settings = {0};
    if (address->timeouts.connect_seconds > 0)
        attributes_set(&settings, &arena, "connect_timeout",
                       arena_format(&arena, "%d", address->timeouts.connect_seconds));
    for (size_t i = 0; i < address->attributes.count; i++) {
        const Attribute *given = &address->attributes.items[i];
        if (!text_equal_fold(given->key, ANSWER_TIMEOUT))
            attributes_set(&settings, &arena, keyword(given->key), given->value);
    }
    /* Every database accepts this one. The dialect then sets the database's own. */
    attributes_set(&settings, &arena, "client_encoding", "SQL_ASCII");

    const char **keys = ARENA_ARRAY(&arena, const char *, settings.count + 1);
    const char **values = ARENA_ARRAY(&arena, const char *, settings.count + 1);
    for (size_t i = 0; i < settings.count; i++) {
        keys[i] = settings.items[i].key;
        values[i] = settings.items[i].value;
    }
    PGconn *connection = PQconnectdbParams(keys, values, false);
    arena_free(&arena);
    return connection;
}

static bool open_wire(const Address *address, OpenMode mode, const Log *log, Arena *arena, Link **link,
                      const char **product, Error *error)
{
    (void)mode;
    (void)arena;
    if (!tls_check_libpq(&address->attributes, error))
        return false;
    PGconn *connection = connect_with(address);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true) != 0) {
        failure_set(error, MSG_CONNECT, PQerrorMessage(connection), "08001", 0);
        PQfinish(connection);
        return failure_to_connect(address, error);
    }
    PQsetNoticeReceiver(connection, ignore_notice, NULL);
    Wire *wire = memory_zeroed(1, sizeof *wire);
    *wire = (Wire){.connection = connection, .log = log};
    *link = (Link *)wire;
    *product = "PostgreSQL";
    return true;
}

static void close_wire(Link *link)
{
    Wire *wire = (Wire *)link;
    PQfinish(wire->connection);
    free(wire);
}

static bool check_outcome(Wire *wire, const char *sql, PGresult *rows, Error *error)
{
    const ExecStatusType status = PQresultStatus(rows);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
        libpq_abandon(wire, status);
        return failure_set(error, MSG_SQL, "COPY cannot use standard input or output here", "0A000", 0);
    }
    /* The server takes this for a success. */
    if (text_equal(sql, "COMMIT") && text_equal(PQcmdStatus(rows), "ROLLBACK"))
        return failure_set(error, MSG_SQL, "the transaction had failed, and was rolled back", "25P02", 0);
    return true;
}

static bool execute(Link *link, const Statement *statement, Result **result, Error *error)
{
    Wire *wire = (Wire *)link;
    PGresult *rows = NULL;
    if (!wire_send(wire, statement, error) || !wire_collect(wire, &rows, error) ||
        !check_outcome(wire, statement->sql, rows, error)) {
        PQclear(rows);
        return false;
    }
    Answer *answer = memory_zeroed(1, sizeof *answer);
    *answer = (Answer){.wire = wire, .rows = rows};
    *result = (Result *)answer;
    return true;
}

static size_t width(const Result *result)
{
    return (size_t)PQnfields(((const Answer *)result)->rows);
}

static int64_t changed(const Result *result)
{
    return width(result) == 0 ? wire_count(((const Answer *)result)->rows) : 0;
}

static const char *column_name(const Result *result, size_t column, Arena *arena)
{
    return arena_text(arena, PQfname(((const Answer *)result)->rows, (int)column));
}

static Value read_value(const PGresult *rows, int row, int column, Arena *arena)
{
    const char *text = PQgetvalue(rows, row, column);
    const size_t size = (size_t)PQgetlength(rows, row, column);
    if (PQgetisnull(rows, row, column))
        return (Value){0};
    if (PQftype(rows, column) == BOOL_OID)
        text = *text == 't' ? "1" : "0";
    return value_text(arena_copy(arena, text, size), size);
}

static bool fetch(Result *result, Batch *batch, bool *done, Error *error)
{
    (void)error;
    Answer *answer = (Answer *)result;
    const int count = PQntuples(answer->rows);
    for (; answer->next_row < count && !batch_is_full(batch); answer->next_row++) {
        Value *row = batch_add(batch);
        for (int i = 0; i < PQnfields(answer->rows); i++)
            row[i] = read_value(answer->rows, answer->next_row, i, &batch->arena);
    }
    *done = answer->next_row == count;
    return true;
}

static void finish(Result *result)
{
    Answer *answer = (Answer *)result;
    if (answer->streaming)
        libpq_end_stream(answer);
    PQfreemem(answer->piece);
    PQclear(answer->rows);
    free(answer);
}

const Transport libpq_transport = {
    .open = open_wire,
    .close = close_wire,
    .execute = execute,
    .width = width,
    .changed = changed,
    .column_name = column_name,
    .fetch = fetch,
    .finish = finish,
    .streams = &libpq_streams,
};

#endif
