#include "drivers/connection.h"

const Transport *transport_native(DriverFamily family)
{
    static const Transport *const transports[DRIVER_MARIADB + 1] = {
        [DRIVER_OTHER] = NULL,
#ifdef HAVE_LIBPQ
        [DRIVER_POSTGRESQL] = &libpq_transport,
#endif
#ifdef HAVE_LIBSQLITE3
        [DRIVER_SQLITE] = &libsqlite_transport,
#endif
    };
    return transports[family];
}

static void set_waiting(const Connection *connection, bool waiting)
{
    sockets_listen(waiting ? connection->sockets : NULL);
    watchdog_set(connection->watchdog, waiting);
}

static bool fail_on_silence(const Connection *connection, Error *error)
{
    error_set(error, MSG_SILENT, "%s gave no answer within %g s", connection->link ? connection->label : "it",
              (double)connection->answer_limit / SECOND);
    error->kind = ERROR_CONNECTION;
    return FAIL_ADVISING(error, "Look for a frozen server, a lost network or a long lock, or raise "
                                "answer_timeout or DPR_ANSWER_TIMEOUT.");
}

/* Returns `ok`. */
static bool stop_waiting(Connection *connection, bool ok, Error *error)
{
    set_waiting(connection, false);
    if (!ok && watchdog_has_cut(connection->watchdog))
        fail_on_silence(connection, error);
    connection->lost = connection->lost || (!ok && error->kind == ERROR_CONNECTION);
    return ok;
}

bool connection_open(Connection *connection, const Address *address, OpenMode mode, const Log *log,
                     Arena *arena, Error *error)
{
    const Transport *transport = address->native ? transport_native(address->family) : &odbc_transport;
    *connection = (Connection){.transport = transport,
                               .label = address->label,
                               .answer_limit = address->timeouts.answer,
                               .sockets = sockets_make(&address->timeouts)};
    if (connection->answer_limit > 0 &&
        !watchdog_start(connection->sockets, connection->answer_limit, &connection->watchdog, error))
        return false;
    set_waiting(connection, true);
    return stop_waiting(
        connection,
        transport->open(address, mode, log, arena, &connection->link, &connection->product, error), error);
}

void connection_close(Connection *connection)
{
    if (connection->depth > 0) {
        connection->depth = 1;
        connection_rollback(connection);
    }
    if (connection->link) {
        set_waiting(connection, true);
        connection->transport->close(connection->link);
        set_waiting(connection, false);
    }
    buffer_free(&connection->cause);
    watchdog_stop(connection->watchdog);
    sockets_free(connection->sockets);
    *connection = (Connection){.lost = connection->lost};
}

static bool is_usable(const Connection *connection, Error *error)
{
    if (watchdog_has_cut(connection->watchdog))
        return fail_on_silence(connection, error);
    if (connection->link && !connection->failed)
        return true;
    if (connection->link && connection->interrupted)
        return FAIL(error, MSG_INTERRUPTED, "%s", buffer_text(&connection->cause));
    if (connection->link)
        error_set(error, MSG_SQL, "the transaction has failed, and cannot be undone in part%s%s",
                  connection->cause.size > 0 ? ": " : "", buffer_text(&connection->cause));
    else
        error_set(error, MSG_SQL, "the connection is closed");
    error->kind = connection->link && !connection->lost ? ERROR_OTHER : ERROR_CONNECTION;
    return false;
}

bool connection_enter(const Connection *connection, Error *error)
{
    if (!is_usable(connection, error))
        return false;
    set_waiting(connection, true);
    return true;
}

bool connection_leave(Connection *connection, bool ok, Error *error)
{
    if (!stop_waiting(connection, ok, error) && connection->depth > 0) {
        connection->failed = true;
        connection->interrupted = connection->interrupted || error->id == MSG_INTERRUPTED;
        buffer_truncate(&connection->cause, 0);
        buffer_add(&connection->cause, buffer_text(&error->text));
    }
    return ok;
}

static bool encode_text(const Connection *connection, Value *text, Arena *arena, Error *error)
{
    const char *why = encoding_encode(connection->encoding, text, arena);
    if (!why)
        return true;
    error_set(error, MSG_REFUSED_VALUE, "a text for %s %s", connection->label, why);
    error->kind = ERROR_VALUE;
    return false;
}

static bool encode_statement(const Connection *connection, Statement *statement, Arena *arena, Error *error)
{
    if (!encoding_converts(connection->encoding) || !statement->sql)
        return true;
    Value sql = value_string(statement->sql);
    Value *parameters = ARENA_ARRAY(arena, Value, statement->parameter_count);
    bool ok = encode_text(connection, &sql, arena, error);
    for (size_t i = 0; ok && i < statement->parameter_count; i++) {
        parameters[i] = statement->parameters[i];
        ok = parameters[i].class != VALUE_TEXT || encode_text(connection, &parameters[i], arena, error);
    }
    statement->sql = sql.data;
    statement->parameters = parameters;
    return ok;
}

static void replace_text(Buffer *buffer, Value text)
{
    if (text.data == buffer->data)
        return;
    buffer_truncate(buffer, 0);
    buffer_append(buffer, text.data, text.size);
}

bool connection_encode(const Connection *connection, Buffer *piece, Error *error)
{
    Arena arena = {0};
    Value text = value_text(piece->data, piece->size);
    const bool ok = encode_text(connection, &text, &arena, error);
    replace_text(piece, text);
    arena_free(&arena);
    return ok;
}

/* Returns `ok`. */
static bool decode_error(const Connection *connection, bool ok, Error *error)
{
    if (ok)
        return true;
    Arena arena = {0};
    replace_text(&error->text, encoding_decode(connection->encoding,
                                               value_text(error->text.data, error->text.size), &arena));
    arena_free(&arena);
    return false;
}

bool connection_execute(Connection *connection, const Statement *statement, const Binding *binding,
                        Result **result, Error *error)
{
    const Transport *transport = connection->transport;
    if (!connection_enter(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = *statement;
    const bool ok =
        encode_statement(connection, &sent, &arena, error) &&
        decode_error(connection,
                     binding ? transport->execute_bound(connection->link, &sent, binding, result, error)
                             : transport->execute(connection->link, &sent, result, error),
                     error);
    arena_free(&arena);
    return connection_leave(connection, ok, error);
}

bool connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done, Error *error)
{
    const Rows *rows = &batch->rows;
    const size_t first = rows->count * rows->width;
    set_waiting(connection, true);
    const bool ok = connection->transport->fetch(result, batch, done, error);
    for (size_t i = first; ok && connection->encoding && i < rows->count * rows->width; i++)
        if (rows->values[i].class == VALUE_TEXT)
            rows->values[i] = encoding_decode(connection->encoding, rows->values[i], &batch->arena);
    return connection_leave(connection, decode_error(connection, ok, error), error);
}

const char *connection_column_name(const Connection *connection, const Result *result, size_t column,
                                   Arena *arena)
{
    const char *name = connection->transport->column_name(result, column, arena);
    return encoding_decode(connection->encoding, value_string(name), arena).data;
}

void connection_finish(const Connection *connection, Result *result)
{
    set_waiting(connection, true);
    connection->transport->finish(result);
    set_waiting(connection, false);
}

bool connection_open_stream(Connection *connection, const char *sql, Result **result, Error *error)
{
    const Streams *streams = connection->transport->streams;
    if (!connection_enter(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = {.sql = sql};
    const bool ok = encode_statement(connection, &sent, &arena, error) &&
                    decode_error(connection, streams->open(connection->link, sent.sql, result, error), error);
    arena_free(&arena);
    return connection_leave(connection, ok, error);
}

bool connection_next(Connection *connection, Result *result, Value *row, Error *error)
{
    set_waiting(connection, true);
    const bool ok = connection->transport->streams->next(result, row, error);
    return connection_leave(connection, decode_error(connection, ok, error), error);
}

typedef struct Feed {
    const Connection *connection;
    Feeder *feeder;
    void *context;
    bool failed; /* so the error is not this server's */
} Feed;

/* While the rows are being fetched, it is not this server that keeps dpr waiting. */
static bool feed_unwatched(void *context, Buffer *piece, Error *error)
{
    Feed *feed = context;
    set_waiting(feed->connection, false);
    feed->failed = !feed->feeder(feed->context, piece, error);
    set_waiting(feed->connection, true);
    return !feed->failed;
}

bool connection_feed(Connection *connection, const char *sql, Feeder *feeder, void *context, int64_t *changed,
                     Error *error)
{
    const Streams *streams = connection->transport->streams;
    Feed feed = {connection, feeder, context, false};
    if (!connection_enter(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = {.sql = sql};
    sockets_allow_stall(connection->sockets, true);
    bool ok = encode_statement(connection, &sent, &arena, error);
    if (ok) {
        ok = streams->feed(connection->link, sent.sql, feed_unwatched, &feed, changed, error);
        decode_error(connection, ok || feed.failed, error);
    }
    sockets_allow_stall(connection->sockets, false);
    arena_free(&arena);
    return connection_leave(connection, ok, error);
}

typedef struct Series {
    const Connection *connection;
    StatementSupply *supply;
    void *context;
    Arena arena; /* of the last statement */
    bool failed; /* so the error is not this server's */
} Series;

static bool supply_unwatched(void *context, Statement *next, Error *error)
{
    Series *series = context;
    set_waiting(series->connection, false);
    arena_reset(&series->arena);
    series->failed = !series->supply(series->context, next, error) ||
                     !encode_statement(series->connection, next, &series->arena, error);
    set_waiting(series->connection, true);
    return !series->failed;
}

bool connection_run_series(Connection *connection, StatementSupply *supply, void *context, int64_t *changed,
                           Error *error)
{
    const Streams *streams = connection->transport->streams;
    Series series = {.connection = connection, .supply = supply, .context = context};
    if (!connection_enter(connection, error))
        return false;
    sockets_allow_stall(connection->sockets, true);
    const bool ok = streams->run_series(connection->link, supply_unwatched, &series, changed, error);
    decode_error(connection, ok || series.failed, error);
    sockets_allow_stall(connection->sockets, false);
    arena_free(&series.arena);
    return connection_leave(connection, ok, error);
}

static bool send(Connection *connection, const char *sql, Error *error)
{
    Result *result = NULL;
    if (!connection->transport->execute(connection->link, &(Statement){.sql = sql}, &result, error))
        return false;
    connection->transport->finish(result);
    return true;
}

/* Each level has a name of its own: on one engine a savepoint replaces its namesake. */
static bool send_for_level(Connection *connection, const char *verb, size_t level, Error *error)
{
    Buffer sql = {0};
    buffer_format(&sql, "%s dpr_%zu", verb, level);
    const bool ok = send(connection, buffer_text(&sql), error);
    buffer_free(&sql);
    return ok;
}

static bool begin_level(Connection *connection, size_t level, const char *begin, Error *error)
{
    const Levels *levels = connection->transport->levels;
    if (levels)
        return levels->begin(connection->link, level, begin, error);
    return level > 1 ? send_for_level(connection, "SAVEPOINT", level, error) : send(connection, begin, error);
}

bool connection_begin(Connection *connection, const char *begin, Error *error)
{
    if (!connection_enter(connection, error) ||
        !connection_leave(connection, begin_level(connection, connection->depth + 1, begin, error), error))
        return false;
    connection->depth++;
    return true;
}

static bool commit_level(Connection *connection, size_t level, Error *error)
{
    const Levels *levels = connection->transport->levels;
    if (levels)
        return levels->commit(connection->link, level, error);
    return level > 1 ? send_for_level(connection, "RELEASE SAVEPOINT", level, error)
                     : send(connection, "COMMIT", error);
}

bool connection_commit(Connection *connection, Error *error)
{
    if (!connection_enter(connection, error) ||
        !stop_waiting(connection,
                      decode_error(connection, commit_level(connection, connection->depth, error), error),
                      error))
        return false;
    connection->depth--;
    return true;
}

/* False where the levels around it are lost too, as a savepoint that is gone took the transaction with it. */
static bool undo_level(Connection *connection, size_t level, Error *error)
{
    const Levels *levels = connection->transport->levels;
    if (levels)
        return levels->rollback(connection->link, level);
    if (level == 1)
        return send(connection, "ROLLBACK", error);
    return !connection->interrupted && send_for_level(connection, "ROLLBACK TO SAVEPOINT", level, error) &&
           send_for_level(connection, "RELEASE SAVEPOINT", level, error);
}

void connection_rollback(Connection *connection)
{
    Error ignored = {0};
    if (connection->depth == 0)
        return;
    set_waiting(connection, true);
    const bool undone =
        stop_waiting(connection, undo_level(connection, connection->depth, &ignored), &ignored);
    /* The outermost level fails only where the transaction or the connection has ended already. */
    connection->failed = --connection->depth > 0 && !undone;
    connection->interrupted = connection->interrupted && connection->depth > 0;
    if (!connection->failed)
        buffer_free(&connection->cause);
    error_clear(&ignored);
}
