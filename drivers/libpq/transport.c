#include "drivers/libpq/transport.h"

#ifdef HAVE_LIBPQ

#include "drivers/libpq/bulk.h"
#include "drivers/libpq/settings.h"
#include "drivers/server_error.h"
#include "drivers/timed_call.h"

#include <netinet/tcp.h>
#include <stdlib.h>

enum {
    BOOL_OID = 16
};

/* By default libpq prints notices to standard error. */
static void ignore_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

/* A user or a password that was added to the address has ODBC's key. It comes last, so it overrides the
 * URL's. */
static const char *keyword(const char *key)
{
    return text_equal_fold(key, "UID") ? "user" : text_equal_fold(key, "PWD") ? "password" : key;
}

/* It owns all that libpq reads, as it may outlast its caller under the answer time-out. */
typedef struct Login {
    Arena arena;
    const char **keys;
    const char **values;
    PGconn *connection;
} Login;

static Login *make_login(const Address *address)
{
    Login *login = memory_zeroed(1, sizeof *login);
    Arena *arena = &login->arena;
    Attributes settings = {0};
    if (address->timeouts.connect_seconds > 0)
        attributes_set(&settings, arena, "connect_timeout",
                       arena_format(arena, "%d", address->timeouts.connect_seconds));
    for (size_t i = 0; i < address->attributes.count; i++) {
        const Attribute *given = &address->attributes.items[i];
        if (!text_equal_fold(given->key, ANSWER_TIMEOUT))
            attributes_set(&settings, arena, keyword(given->key), given->value);
    }
    /* Every database accepts this encoding. The dialect recognises a pooler by it, and sets the database's
     * own. */
    attributes_set(&settings, arena, "client_encoding", "SQL_ASCII");

    login->keys = ARENA_ARRAY(arena, const char *, settings.count + 1);
    login->values = ARENA_ARRAY(arena, const char *, settings.count + 1);
    for (size_t i = 0; i < settings.count; i++) {
        login->keys[i] = arena_text(arena, settings.items[i].key);
        login->values[i] = arena_text(arena, settings.items[i].value);
    }
    return login;
}

static void run_login(void *context)
{
    Login *login = context;
    login->connection = PQconnectdbParams(login->keys, login->values, false);
}

static void free_login(void *context)
{
    Login *login = context;
    PQfinish(login->connection);
    arena_free(&login->arena);
    free(login);
}

static bool log_in(const Address *address, PGconn **connection, Error *error)
{
    Login *login = make_login(address);
    TimedCall *overdue = NULL;
    bool ok = timed_call_run(run_login, login, address->timeouts.answer, &overdue, error);
    if (overdue) {
        timed_call_abandon(overdue, free_login);
        return false;
    }
    if (ok &&
        (PQstatus(login->connection) != CONNECTION_OK || PQsetnonblocking(login->connection, true) != 0))
        ok = server_error_set(error, MSG_CONNECT, PQerrorMessage(login->connection), "08001", 0);
    if (ok) {
        *connection = login->connection;
        login->connection = NULL;
    }
    free_login(login);
    return ok;
}

/* Sets on the socket what libpq was not given. As settings, dpr's defaults would override a service file's.
 */
static void set_default_keepalives(const LibpqConnection *pq, const Timeouts *timeouts)
{
    const struct {
        const char *key;
        int option;
        int value;
    } defaults[] = {
        {"keepalives_idle", TCP_KEEPIDLE, timeouts->keepalive_idle_seconds},
        {"keepalives_interval", TCP_KEEPINTVL, timeouts->keepalive_interval_seconds},
        {"keepalives_count", TCP_KEEPCNT, timeouts->keepalive_count},
        {"tcp_user_timeout", TCP_USER_TIMEOUT, timeouts->tcp_user_milliseconds},
    };
    PQconninfoOption *settings = PQconninfo(pq->connection);
    for (const PQconninfoOption *setting = settings; setting && setting->keyword; setting++)
        for (size_t i = 0; i < COUNT_OF(defaults); i++)
            if (!setting->val && defaults[i].value > 0 && text_equal(setting->keyword, defaults[i].key))
                libpq_set_tcp_option(pq, defaults[i].option, defaults[i].value);
    PQconninfoFree(settings);
}

static bool open_connection(const Address *address, OpenMode mode, const Log *log, Arena *arena,
                            ConnectionHandle **handle, const char **product, Error *error)
{
    (void)mode;
    (void)arena;
    PGconn *connection = NULL;
    if (!libpq_settings_check_tls(&address->attributes, error) || !log_in(address, &connection, error))
        return false;
    PQsetNoticeReceiver(connection, ignore_notice, NULL);
    LibpqConnection *pq = memory_zeroed(1, sizeof *pq);
    *pq = (LibpqConnection){.connection = connection, .log = log, .answer_limit = address->timeouts.answer};
    set_default_keepalives(pq, &address->timeouts);
    *handle = (ConnectionHandle *)pq;
    *product = "PostgreSQL";
    return true;
}

static void close_connection(ConnectionHandle *handle)
{
    LibpqConnection *pq = (LibpqConnection *)handle;
    PQfinish(pq->connection);
    free(pq);
}

static bool check_outcome(LibpqConnection *pq, const char *sql, PGresult *rows, Error *error)
{
    const ExecStatusType status = PQresultStatus(rows);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
        libpq_abort_copy(pq, status);
        return server_error_set(error, MSG_UNSUPPORTED_SQL, "COPY cannot use standard input or output here",
                                "0A000", 0);
    }
    /* COMMIT of a failed transaction rolls it back, and the server reports no error. */
    if (text_equal(sql, "COMMIT") && text_equal(PQcmdStatus(rows), "ROLLBACK"))
        return server_error_set(error, MSG_TRANSACTION_FAILED,
                                "the transaction had failed, and was rolled back", "25P02", 0);
    return true;
}

static bool execute(ConnectionHandle *handle, const Statement *statement, Result **result, Error *error)
{
    LibpqConnection *pq = (LibpqConnection *)handle;
    PGresult *rows = NULL;
    if (!libpq_send(pq, statement, error) || !libpq_collect_results(pq, &rows, error) ||
        !check_outcome(pq, statement->sql, rows, error)) {
        PQclear(rows);
        return false;
    }
    LibpqResult *open_result = memory_zeroed(1, sizeof *open_result);
    *open_result = (LibpqResult){.pq = pq, .rows = rows};
    *result = (Result *)open_result;
    return true;
}

static size_t width(const Result *result)
{
    return (size_t)PQnfields(((const LibpqResult *)result)->rows);
}

static int64_t changed(const Result *result)
{
    return width(result) == 0 ? libpq_row_count(((const LibpqResult *)result)->rows) : 0;
}

static const char *column_name(const Result *result, size_t column, Arena *arena)
{
    return arena_text(arena, PQfname(((const LibpqResult *)result)->rows, (int)column));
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
    LibpqResult *open_result = (LibpqResult *)result;
    const int count = PQntuples(open_result->rows);
    for (; open_result->next_row < count && !batch_is_full(batch); open_result->next_row++) {
        Value *row = batch_add(batch);
        for (int i = 0; i < PQnfields(open_result->rows); i++)
            row[i] = read_value(open_result->rows, open_result->next_row, i, &batch->arena);
    }
    *done = open_result->next_row == count;
    return true;
}

static void finish(Result *result)
{
    LibpqResult *open_result = (LibpqResult *)result;
    if (open_result->in_copy_out)
        libpq_discard_copy_out(open_result);
    PQfreemem(open_result->piece);
    PQclear(open_result->rows);
    free(open_result);
}

static bool timed_out(const ConnectionHandle *handle)
{
    return ((const LibpqConnection *)handle)->timed_out;
}

const Transport libpq_transport = {
    .open = open_connection,
    .close = close_connection,
    .execute = execute,
    .width = width,
    .changed = changed,
    .column_name = column_name,
    .fetch = fetch,
    .finish = finish,
    .timed_out = timed_out,
    .bulk = &libpq_bulk,
};

#endif
