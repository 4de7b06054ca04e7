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

static bool start_copy(LibpqConnection *pq, const char *sql, ExecStatusType wanted, Error *error)
{
    PGresult *result = NULL;
    if (!libpq_send(pq, &(Statement){.sql = sql}, error) || !libpq_collect_results(pq, &result, error))
        return false;
    const ExecStatusType status = PQresultStatus(result);
    PQclear(result);
    if (status == wanted)
        return true;
    libpq_abort_copy(pq, status);
    return FAIL(error, MSG_INTERNAL, "a statement did not start the COPY that was expected");
}

static bool end_copy(LibpqConnection *pq, int64_t *changed, Error *error)
{
    PGresult *result = NULL;
    if (!libpq_collect_results(pq, &result, error))
        return false;
    const ExecStatusType status = PQresultStatus(result);
    *changed = libpq_row_count(result);
    PQclear(result);
    return status == PGRES_COMMAND_OK || FAIL(error, MSG_INTERNAL, "a COPY did not end as expected");
}

/* Returns the row's size, COPY_ENDED or COPY_FAILED. */
static int read_row(LibpqConnection *pq, char **row)
{
    int size = 0;
    while ((size = PQgetCopyData(pq->connection, row, true)) == 0)
        if (!libpq_read(pq))
            return COPY_FAILED;
    return size;
}

/* `failure` is NULL where all the rows have been sent. */
static bool put_end(LibpqConnection *pq, const char *failure)
{
    return libpq_flush(pq) && PQputCopyEnd(pq->connection, failure) > 0 && libpq_flush(pq);
}

void libpq_abort_copy(LibpqConnection *pq, ExecStatusType copy)
{
    Error ignored = {0};
    int64_t count = 0;
    if (copy == PGRES_COPY_OUT) {
        libpq_cancel(pq);
        for (char *row = NULL; read_row(pq, &row) > 0;)
            PQfreemem(row);
    }
    if (copy == PGRES_COPY_OUT || (copy == PGRES_COPY_IN && put_end(pq, "abandoned")))
        end_copy(pq, &count, &ignored);
    error_clear(&ignored);
}

static bool start_copy_out(ConnectionHandle *handle, const char *sql, Result **result, Error *error)
{
    LibpqConnection *pq = (LibpqConnection *)handle;
    Buffer guarded = {0};
    buffer_format(&guarded, "SAVEPOINT dpr_stream; %s; RELEASE dpr_stream", sql);
    const bool ok = start_copy(pq, buffer_text(&guarded), PGRES_COPY_OUT, error);
    buffer_free(&guarded);
    if (!ok)
        return false;
    LibpqResult *open_result = memory_zeroed(1, sizeof *open_result);
    *open_result = (LibpqResult){.pq = pq, .in_copy_out = true};
    pq->in_copy_out = true;
    *result = (Result *)open_result;
    return true;
}

static bool next_row(Result *result, Value *row, Error *error)
{
    LibpqResult *open_result = (LibpqResult *)result;
    LibpqConnection *pq = open_result->pq;
    PQfreemem(open_result->piece);
    open_result->piece = NULL;
    *row = (Value){0};
    if (!open_result->in_copy_out)
        return true;
    pq->waited = 0;
    const int size = read_row(pq, &open_result->piece);
    if (size > 0) {
        *row = value_bytes(open_result->piece, (size_t)size);
        return true;
    }
    int64_t count = 0;
    open_result->in_copy_out = pq->in_copy_out = false;
    return size == COPY_ENDED ? end_copy(pq, &count, error) : libpq_fail(pq, NULL, error);
}

void libpq_discard_copy_out(LibpqResult *open_result)
{
    static const Statement undo = {.sql = "ROLLBACK TO dpr_stream; RELEASE dpr_stream"};
    LibpqConnection *pq = open_result->pq;
    Error ignored = {0};
    PGresult *result = NULL;
    open_result->in_copy_out = pq->in_copy_out = false;
    pq->waited = 0;
    libpq_abort_copy(pq, PGRES_COPY_OUT);
    /* Where this fails, so has the transaction, and its next statement says so. */
    if (PQtransactionStatus(pq->connection) == PQTRANS_INERROR && libpq_send(pq, &undo, &ignored) &&
        libpq_collect_results(pq, &result, &ignored))
        PQclear(result);
    error_clear(&ignored);
}

static bool put_piece(LibpqConnection *pq, const Buffer *piece)
{
    for (size_t sent = 0; sent < piece->size; sent += LARGEST_MESSAGE) {
        const size_t size = piece->size - sent < LARGEST_MESSAGE ? piece->size - sent : LARGEST_MESSAGE;
        if (PQputCopyData(pq->connection, piece->data + sent, (int)size) <= 0 || !libpq_flush(pq))
            return false;
    }
    return true;
}

static bool send_copy_data(ConnectionHandle *handle, const char *sql, CopyDataSource *source, void *context,
                           int64_t *changed, Error *error)
{
    LibpqConnection *pq = (LibpqConnection *)handle;
    if (!start_copy(pq, sql, PGRES_COPY_IN, error))
        return false;
    Buffer piece = {0};
    bool fed = true;
    bool sent = true;
    do {
        buffer_truncate(&piece, 0);
        fed = source(context, &piece, error);
        pq->waited = 0;
        sent = fed && put_piece(pq, &piece);
    } while (sent && piece.size > 0);
    buffer_free(&piece);

    if (!fed) {
        libpq_abort_copy(pq, PGRES_COPY_IN);
        return false;
    }
    if (!sent || !put_end(pq, NULL))
        return libpq_fail(pq, NULL, error);
    return end_copy(pq, changed, error);
}

/* ---- Pipelines: the server works on one statement while the next is made ---- */

#ifdef LIBPQ_HAS_PIPELINING

typedef struct Pipeline {
    LibpqConnection *pq;
    int64_t changed;
    bool failed; /* only the first error is reported */
    bool ended;
    Error *error;
} Pipeline;

static void fail(Pipeline *pipeline, PGresult *result)
{
    if (pipeline->failed)
        PQclear(result);
    else
        libpq_fail(pipeline->pq, result, pipeline->error);
    pipeline->failed = true;
}

/* A statement's results end with a NULL. Two in a row mean that libpq expects nothing more. */
static void take_results(Pipeline *pipeline)
{
    PGconn *connection = pipeline->pq->connection;
    for (int nulls = 0; nulls < 2 && !pipeline->ended && !PQisBusy(connection);) {
        PGresult *result = PQgetResult(connection);
        const ExecStatusType status = PQresultStatus(result);
        nulls = result ? 0 : nulls + 1;
        if (!result)
            continue;
        pipeline->ended = status == PGRES_PIPELINE_SYNC;
        if (status != PGRES_COMMAND_OK && !pipeline->ended) {
            fail(pipeline, result);
            pipeline->ended = PQstatus(connection) != CONNECTION_OK;
            continue;
        }
        pipeline->changed += libpq_row_count(result);
        PQclear(result);
    }
}

static void send_all(Pipeline *pipeline, StatementSource *supply, void *context)
{
    for (Statement statement; !pipeline->failed && !pipeline->ended;) {
        pipeline->failed = !supply(context, &statement, pipeline->error);
        if (pipeline->failed || !statement.sql)
            return;
        pipeline->failed = !libpq_send(pipeline->pq, &statement, pipeline->error);
        if (!pipeline->failed)
            take_results(pipeline);
    }
}

/* This is needed after a failure too, as the connection runs nothing else until the pipeline has ended. */
static void await_end(Pipeline *pipeline)
{
    LibpqConnection *pq = pipeline->pq;
    bool alive = PQpipelineSync(pq->connection) && libpq_flush(pq);
    while (alive && !pipeline->ended) {
        take_results(pipeline);
        alive = pipeline->ended || libpq_read(pq);
    }
    if (!PQexitPipelineMode(pq->connection) || !alive)
        fail(pipeline, NULL);
}

static bool send_pipeline(ConnectionHandle *handle, StatementSource *supply, void *context, int64_t *changed,
                          Error *error)
{
    Pipeline pipeline = {.pq = (LibpqConnection *)handle, .error = error};
    if (!PQenterPipelineMode(pipeline.pq->connection))
        return libpq_fail(pipeline.pq, NULL, error);
    send_all(&pipeline, supply, context);
    await_end(&pipeline);
    *changed = pipeline.changed;
    return !pipeline.failed;
}

#else

static bool send_pipeline(ConnectionHandle *handle, StatementSource *supply, void *context, int64_t *changed,
                          Error *error)
{
    *changed = 0;
    for (Statement statement; supply(context, &statement, error);) {
        PGresult *result = NULL;
        if (!statement.sql)
            return true;
        if (!libpq_send((LibpqConnection *)handle, &statement, error) ||
            !libpq_collect_results((LibpqConnection *)handle, &result, error))
            return false;
        *changed += libpq_row_count(result);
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
static int set_tcp_user_timeout(ConnectionHandle *handle, int milliseconds)
{
    return libpq_set_tcp_option((const LibpqConnection *)handle, TCP_USER_TIMEOUT, milliseconds);
}

static bool copy_in(ConnectionHandle *handle, const char *sql, CopyDataSource *source, void *context,
                    int64_t *changed, Error *error)
{
    const int usual = set_tcp_user_timeout(handle, 0);
    const bool ok = send_copy_data(handle, sql, source, context, changed, error);
    set_tcp_user_timeout(handle, usual);
    return ok;
}

static bool run_pipeline(ConnectionHandle *handle, StatementSource *supply, void *context, int64_t *changed,
                         Error *error)
{
    const int usual = set_tcp_user_timeout(handle, 0);
    const bool ok = send_pipeline(handle, supply, context, changed, error);
    set_tcp_user_timeout(handle, usual);
    return ok;
}

const BulkOps libpq_bulk = {start_copy_out, next_row, copy_in, run_pipeline};

#endif
