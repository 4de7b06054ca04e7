/*
 * One connection over one transport, with nested transactions that cannot commit by mistake.
 *
 * After a statement has failed inside a transaction, every further statement and the commit are refused until
 * that level is rolled back. Left to themselves, some drivers report success for committing an aborted
 * transaction, and some engines end the transaction and commit the later statements one by one.
 *
 * Where it has an encoding, it converts statements, parameters, results and the server's messages. COPY data
 * passes unconverted.
 *
 * A call that exceeds the address's answer time-out fails with MSG_SILENT, and so do all later ones.
 */
#ifndef DPR_DRIVERS_CONNECTION_H
#define DPR_DRIVERS_CONNECTION_H

#include "base/encoding.h"
#include "drivers/transport.h"

typedef struct Connection {
    const Transport *transport;
    ConnectionHandle *handle;
    const char *product;
    size_t depth; /* 1 in a transaction, and 1 more for each savepoint */
    bool failed;
    bool interrupted; /* a statement was cancelled, so no part of the transaction may commit */
    Buffer cause;     /* the message of the last failure */
    bool lost;        /* the connection broke, so its session may live on at the server */
    const char *label;
    const ServerEncoding *encoding; /* the session's client encoding; NULL for UTF-8 */
    int64_t answer_limit;
} Connection;

MUST_CHECK bool connection_open(Connection *connection, const Address *address, OpenMode mode, const Log *log,
                                Arena *arena, Error *error);
/* Rolls back what is open. Accepts a connection that never opened. */
void connection_close(Connection *connection);

/* The caller finishes the result. `binding` may be NULL. */
MUST_CHECK bool connection_execute(Connection *connection, const Statement *statement, const Binding *binding,
                                   Result **result, Error *error);
MUST_CHECK bool connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done,
                                 Error *error);
const char *connection_column_name(const Connection *connection, const Result *result, size_t column,
                                   Arena *arena);
void connection_finish(const Connection *connection, Result *result);

/* For a transport that has BulkOps. */
MUST_CHECK bool connection_copy_out(Connection *connection, const char *sql, Result **result, Error *error);
MUST_CHECK bool connection_copy_out_row(Connection *connection, Result *result, Value *row, Error *error);
/* For a CopyDataSource: converts its piece of text in place. */
MUST_CHECK bool connection_encode(const Connection *connection, Buffer *piece, Error *error);
MUST_CHECK bool connection_copy_in(Connection *connection, const char *sql, CopyDataSource *source,
                                   void *context, int64_t *changed, Error *error);
MUST_CHECK bool connection_run_pipeline(Connection *connection, StatementSource *supply, void *context,
                                        int64_t *changed, Error *error);

/* To be called before and after any direct use of the handle. The second returns `ok`. */
MUST_CHECK bool connection_check_usable(const Connection *connection, Error *error);
bool connection_note_result(Connection *connection, bool ok, Error *error);

/* Runs `begin`, or sets a savepoint where a transaction is open already. */
MUST_CHECK bool connection_begin(Connection *connection, const char *begin, Error *error);
/* After a failure the level is still open, and must be rolled back. */
MUST_CHECK bool connection_commit(Connection *connection, Error *error);
void connection_rollback(Connection *connection);

#endif
