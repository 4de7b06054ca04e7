/* Statements in a pipeline: the server works on one while the next is made, and all cost one round trip. */
#include "drivers/transport.h"

#ifdef HAVE_LIBPQ

#include "drivers/libpq/protocol.h"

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

bool libpq_run_series(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error)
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

bool libpq_run_series(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error)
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
#endif
