#include "drivers/transport.h"

#ifdef HAVE_LIBPQ

#include "drivers/libpq/bulk.h"

#include <netinet/tcp.h>
#include <stdlib.h>

/* ---- COPY ---- */

/* A message need not end with a row, so a large value is not copied whole into libpq's buffer. */
enum {
    LARGEST_MESSAGE = 256 * 1024
};

enum {
    COPY_ENDED = -1,
    COPY_FAILED = -2
};

static bool start_copy(Wire *wire, const char *sql, ExecStatusType wanted, Error *error)
{
    PGresult *result = NULL;
    if (!wire_send(wire, &(Statement){.sql = sql}, error) || !wire_collect(wire, &result, error))
        return false;
    const ExecStatusType status = PQresultStatus(result);
    PQclear(result);
    if (status == wanted)
        return true;
    libpq_abandon(wire, status);
    return FAIL(error, MSG_INTERNAL, "a statement did not start the COPY that was expected");
}

static bool end_copy(Wire *wire, int64_t *changed, Error *error)
{
    PGresult *result = NULL;
    if (!wire_collect(wire, &result, error))
        return false;
    const ExecStatusType status = PQresultStatus(result);
    *changed = wire_count(result);
    PQclear(result);
    return status == PGRES_COMMAND_OK || FAIL(error, MSG_INTERNAL, "a COPY did not end as expected");
}

/* Returns the row's size, COPY_ENDED or COPY_FAILED. */
static int read_row(Wire *wire, char **row)
{
    int size = 0;
    while ((size = PQgetCopyData(wire->connection, row, true)) == 0)
        if (!wire_read(wire))
            return COPY_FAILED;
    return size;
}

/* `objection` is NULL where all the rows have been sent. */
static bool put_end(Wire *wire, const char *objection)
{
    return wire_flush(wire) && PQputCopyEnd(wire->connection, objection) > 0 && wire_flush(wire);
}

void libpq_abandon(Wire *wire, ExecStatusType copy)
{
    Error ignored = {0};
    int64_t count = 0;
    if (copy == PGRES_COPY_OUT) {
        wire_cancel(wire);
        for (char *row = NULL; read_row(wire, &row) > 0;)
            PQfreemem(row);
    }
    if (copy == PGRES_COPY_OUT || (copy == PGRES_COPY_IN && put_end(wire, "abandoned")))
        end_copy(wire, &count, &ignored);
    error_clear(&ignored);
}

static bool open_stream(Link *link, const char *sql, Result **result, Error *error)
{
    Wire *wire = (Wire *)link;
    Buffer guarded = {0};
    buffer_format(&guarded, "SAVEPOINT dpr_stream; %s; RELEASE dpr_stream", sql);
    const bool ok = start_copy(wire, buffer_text(&guarded), PGRES_COPY_OUT, error);
    buffer_free(&guarded);
    if (!ok)
        return false;
    Answer *answer = memory_zeroed(1, sizeof *answer);
    *answer = (Answer){.wire = wire, .streaming = true};
    wire->streaming = true;
    *result = (Result *)answer;
    return true;
}

static bool next_row(Result *result, Value *row, Error *error)
{
    Answer *answer = (Answer *)result;
    Wire *wire = answer->wire;
    PQfreemem(answer->piece);
    answer->piece = NULL;
    *row = (Value){0};
    if (!answer->streaming)
        return true;
    wire->waited = 0;
    const int size = read_row(wire, &answer->piece);
    if (size > 0) {
        *row = value_bytes(answer->piece, (size_t)size);
        return true;
    }
    int64_t count = 0;
    answer->streaming = wire->streaming = false;
    return size == COPY_ENDED ? end_copy(wire, &count, error) : wire_fail(wire, NULL, error);
}

void libpq_end_stream(Answer *answer)
{
    static const Statement undo = {.sql = "ROLLBACK TO dpr_stream; RELEASE dpr_stream"};
    Wire *wire = answer->wire;
    Error ignored = {0};
    PGresult *result = NULL;
    answer->streaming = wire->streaming = false;
    wire->waited = 0;
    libpq_abandon(wire, PGRES_COPY_OUT);
    /* Where this fails, so has the transaction, and its next statement says so. */
    if (PQtransactionStatus(wire->connection) == PQTRANS_INERROR && wire_send(wire, &undo, &ignored) &&
        wire_collect(wire, &result, &ignored))
        PQclear(result);
    error_clear(&ignored);
}

static bool put_piece(Wire *wire, const Buffer *piece)
{
    for (size_t sent = 0; sent < piece->size; sent += LARGEST_MESSAGE) {
        const size_t size = piece->size - sent < LARGEST_MESSAGE ? piece->size - sent : LARGEST_MESSAGE;
        if (PQputCopyData(wire->connection, piece->data + sent, (int)size) <= 0 || !wire_flush(wire))
            return false;
    }
    return true;
}

static bool copy_in(Link *link, const char *sql, Feeder *feeder, void *context, int64_t *changed,
                    Error *error)
{
    Wire *wire = (Wire *)link;
    if (!start_copy(wire, sql, PGRES_COPY_IN, error))
        return false;
    Buffer piece = {0};
    bool fed = true;
    bool sent = true;
    do {
        buffer_truncate(&piece, 0);
        fed = feeder(context, &piece, error);
        wire->waited = 0;
        sent = fed && put_piece(wire, &piece);
    } while (sent && piece.size > 0);
    buffer_free(&piece);

    if (!fed) {
        libpq_abandon(wire, PGRES_COPY_IN);
        return false;
    }
    if (!sent || !put_end(wire, NULL))
        return wire_fail(wire, NULL, error);
    return end_copy(wire, changed, error);
}

/* ---- Pipelines: the server works on one statement while the next is made ---- */

#ifdef LIBPQ_HAS_PIPELINING

typedef struct Series {
    Wire *wire;
    int64_t changed;
    bool failed; /* the first error is the one that counts */
    bool ended;
    Error *error;
} Series;

static void fail(Series *series, PGresult *result)
{
    if (series->failed)
        PQclear(result);
    else
        wire_fail(series->wire, result, series->error);
    series->failed = true;
}

/* A statement's results end with a NULL. Two in a row mean that libpq expects nothing more. */
static void take_results(Series *series)
{
    PGconn *connection = series->wire->connection;
    for (int nulls = 0; nulls < 2 && !series->ended && !PQisBusy(connection);) {
        PGresult *result = PQgetResult(connection);
        const ExecStatusType status = PQresultStatus(result);
        nulls = result ? 0 : nulls + 1;
        if (!result)
            continue;
        series->ended = status == PGRES_PIPELINE_SYNC;
        if (status != PGRES_COMMAND_OK && !series->ended) {
            fail(series, result);
            series->ended = PQstatus(connection) != CONNECTION_OK;
            continue;
        }
        series->changed += wire_count(result);
        PQclear(result);
    }
}

static void send_all(Series *series, StatementSupply *supply, void *context)
{
    for (Statement statement; !series->failed && !series->ended;) {
        series->failed = !supply(context, &statement, series->error);
        if (series->failed || !statement.sql)
            return;
        series->failed = !wire_send(series->wire, &statement, series->error);
        if (!series->failed)
            take_results(series);
    }
}

/* Also after a failure, as the link can do nothing else before. */
static void await_end(Series *series)
{
    Wire *wire = series->wire;
    bool alive = PQpipelineSync(wire->connection) && wire_flush(wire);
    while (alive && !series->ended) {
        take_results(series);
        alive = series->ended || wire_read(wire);
    }
    if (!PQexitPipelineMode(wire->connection) || !alive)
        fail(series, NULL);
}

static bool run_pipeline(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error)
{
    Series series = {.wire = (Wire *)link, .error = error};
    if (!PQenterPipelineMode(series.wire->connection))
        return wire_fail(series.wire, NULL, error);
    send_all(&series, supply, context);
    await_end(&series);
    *changed = series.changed;
    return !series.failed;
}

#else

static bool run_pipeline(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error)
{
    *changed = 0;
    for (Statement statement; supply(context, &statement, error);) {
        PGresult *result = NULL;
        if (!statement.sql)
            return true;
        if (!wire_send((Wire *)link, &statement, error) || !wire_collect((Wire *)link, &result, error))
            return false;
        *changed += wire_count(result);
        PQclear(result);
    }
    return false;
}

#endif

/* ---- Both, without tcp_user_timeout ---- */

/*
 * Returns the former value. The system takes a peer that does not read for one that has gone, and a server
 * that waits for a lock in the middle of a load does not read. So loads run with a limit of 0.
 */
static int set_tcp_user_timeout(Link *link, int milliseconds)
{
    return wire_set_tcp_option((const Wire *)link, TCP_USER_TIMEOUT, milliseconds);
}

static bool feed(Link *link, const char *sql, Feeder *feeder, void *context, int64_t *changed, Error *error)
{
    const int usual = set_tcp_user_timeout(link, 0);
    const bool ok = copy_in(link, sql, feeder, context, changed, error);
    set_tcp_user_timeout(link, usual);
    return ok;
}

static bool run_series(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error)
{
    const int usual = set_tcp_user_timeout(link, 0);
    const bool ok = run_pipeline(link, supply, context, changed, error);
    set_tcp_user_timeout(link, usual);
    return ok;
}

const Streams libpq_streams = {open_stream, next_row, feed, run_series};

#endif
