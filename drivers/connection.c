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

bool connection_open(Connection *connection, const Address *address, OpenMode mode, const Log *log,
                     Arena *arena, Error *error)
{
    *connection =
        (Connection){.transport = address->native ? transport_native(address->family) : &odbc_transport};
    return connection->transport->open(address, mode, log, arena, &connection->link, &connection->product,
                                       error);
}

void connection_close(Connection *connection)
{
    if (!connection->link)
        return;
    if (connection->depth > 0) {
        connection->depth = 1;
        connection_rollback(connection);
    }
    buffer_free(&connection->cause);
    connection->transport->close(connection->link);
    connection->link = NULL;
}

bool connection_note(Connection *connection, bool ok, const Error *error)
{
    if (!ok && connection->depth > 0) {
        connection->failed = true;
        connection->interrupted = connection->interrupted || error->id == MSG_INTERRUPTED;
        buffer_truncate(&connection->cause, 0);
        buffer_add(&connection->cause, buffer_text(&error->text));
    }
    return ok;
}

bool connection_is_usable(const Connection *connection, Error *error)
{
    if (connection->link && !connection->failed)
        return true;
    if (connection->link && connection->interrupted)
        return FAIL(error, MSG_INTERRUPTED, "%s", buffer_text(&connection->cause));
    if (connection->link)
        error_set(error, MSG_SQL, "the transaction has failed, and cannot be undone in part%s%s",
                  connection->cause.size > 0 ? ": " : "", buffer_text(&connection->cause));
    else
        error_set(error, MSG_SQL, "the connection is closed");
    error->kind = connection->link ? ERROR_OTHER : ERROR_CONNECTION;
    return false;
}

bool connection_execute(Connection *connection, const Statement *statement, const Binding *binding,
                        Result **result, Error *error)
{
    const Transport *transport = connection->transport;
    return connection_is_usable(connection, error) &&
           connection_note(connection,
                           binding
                               ? transport->execute_bound(connection->link, statement, binding, result, error)
                               : transport->execute(connection->link, statement, result, error),
                           error);
}

bool connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done, Error *error)
{
    return connection_note(connection, connection->transport->fetch(result, batch, done, error), error);
}

bool connection_open_stream(Connection *connection, const char *sql, Result **result, Error *error)
{
    const Streams *streams = connection->transport->streams;
    return connection_is_usable(connection, error) &&
           connection_note(connection, streams->open(connection->link, sql, result, error), error);
}

bool connection_next(Connection *connection, Result *result, Value *row, Error *error)
{
    return connection_note(connection, connection->transport->streams->next(result, row, error), error);
}

bool connection_feed(Connection *connection, const char *sql, Feeder *feeder, void *context, int64_t *changed,
                     Error *error)
{
    const Streams *streams = connection->transport->streams;
    return connection_is_usable(connection, error) &&
           connection_note(connection, streams->feed(connection->link, sql, feeder, context, changed, error),
                           error);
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

bool connection_begin(Connection *connection, const char *begin, Error *error)
{
    const Levels *levels = connection->transport->levels;
    if (!connection_is_usable(connection, error) ||
        !connection_note(connection,
                         levels ? levels->begin(connection->link, connection->depth + 1, begin, error)
                         : connection->depth
                             ? send_for_level(connection, "SAVEPOINT", connection->depth + 1, error)
                             : send(connection, begin, error),
                         error))
        return false;
    connection->depth++;
    return true;
}

bool connection_commit(Connection *connection, Error *error)
{
    const Levels *levels = connection->transport->levels;
    if (!connection_is_usable(connection, error) ||
        !(levels                  ? levels->commit(connection->link, connection->depth, error)
          : connection->depth > 1 ? send_for_level(connection, "RELEASE SAVEPOINT", connection->depth, error)
                                  : send(connection, "COMMIT", error)))
        return false;
    connection->depth--;
    return true;
}

void connection_rollback(Connection *connection)
{
    Error ignored = {0};
    const Levels *levels = connection->transport->levels;
    if (levels && connection->depth > 0) {
        connection->failed = !levels->rollback(connection->link, connection->depth) && connection->depth > 1;
        connection->depth--;
    } else if (connection->depth > 1) {
        /* A savepoint that is gone took the whole transaction with it. */
        connection->failed =
            connection->interrupted ||
            !send_for_level(connection, "ROLLBACK TO SAVEPOINT", connection->depth, &ignored) ||
            !send_for_level(connection, "RELEASE SAVEPOINT", connection->depth, &ignored);
        connection->depth--;
    } else if (connection->depth == 1) {
        /* It fails only where the transaction or the connection has ended already. */
        send(connection, "ROLLBACK", &ignored);
        connection->failed = connection->interrupted = false;
        connection->depth = 0;
    }
    if (!connection->failed)
        buffer_free(&connection->cause);
    error_clear(&ignored);
}
