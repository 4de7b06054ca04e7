#include "drivers/connection.h"

bool connection_open(Connection *connection, const Address *address, OpenMode mode, Arena *arena,
                     Error *error)
{
    *connection = (Connection){.transport = &odbc_transport};
    return connection->transport->open(address, mode, arena, &connection->link, &connection->product, error);
}

void connection_close(Connection *connection)
{
    if (!connection->link)
        return;
    if (connection->depth > 0) {
        connection->depth = 1;
        connection_rollback(connection);
    }
    connection->transport->close(connection->link);
    connection->link = NULL;
}

static bool note_outcome(Connection *connection, bool ok)
{
    if (!ok && connection->depth > 0)
        connection->failed = true;
    return ok;
}

static bool is_usable(const Connection *connection, Error *error)
{
    if (connection->link && !connection->failed)
        return true;
    error_set(error, MSG_SQL, connection->link ? "the transaction has failed" : "the connection is closed");
    error->kind = connection->link ? ERROR_OTHER : ERROR_CONNECTION;
    return false;
}

bool connection_execute(Connection *connection, const Statement *statement, Result **result, Error *error)
{
    return is_usable(connection, error) &&
           note_outcome(connection,
                        connection->transport->execute(connection->link, statement, result, error));
}

bool connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done, Error *error)
{
    return note_outcome(connection, connection->transport->fetch(result, batch, done, error));
}

static bool send(Connection *connection, const char *sql, Error *error)
{
    Result *result = NULL;
    if (!connection->transport->execute(connection->link, &(Statement){.sql = sql}, &result, error))
        return false;
    connection->transport->finish(result);
    return true;
}

/* Savepoints share one name, which always means the innermost. */
bool connection_begin(Connection *connection, const char *begin, Error *error)
{
    if (!is_usable(connection, error) ||
        !note_outcome(connection, send(connection, connection->depth ? "SAVEPOINT dpr" : begin, error)))
        return false;
    connection->depth++;
    return true;
}

bool connection_commit(Connection *connection, Error *error)
{
    if (!is_usable(connection, error) ||
        !send(connection, connection->depth > 1 ? "RELEASE SAVEPOINT dpr" : "COMMIT", error))
        return false;
    connection->depth--;
    return true;
}

void connection_rollback(Connection *connection)
{
    Error ignored = {0};
    if (connection->depth > 1) {
        /* A savepoint that is gone took the whole transaction with it. */
        connection->failed = !send(connection, "ROLLBACK TO SAVEPOINT dpr", &ignored) ||
                             !send(connection, "RELEASE SAVEPOINT dpr", &ignored);
        connection->depth--;
    } else if (connection->depth == 1) {
        /* It fails only where the transaction or the connection has ended already. */
        send(connection, "ROLLBACK", &ignored);
        connection->failed = false;
        connection->depth = 0;
    }
    error_clear(&ignored);
}
