#include "drivers/connection.h"

#include "drivers/odbc/text_transport.h"

static bool has_timed_out(const Connection *connection)
{
    return connection->handle && connection->transport->timed_out &&
           connection->transport->timed_out(connection->handle);
}

static bool fail_on_timeout(const Connection *connection, Error *error)
{
    error_set(error, MSG_SILENT, "%s gave no answer within %g s",
              connection->handle ? connection->label : "it", (double)connection->answer_limit / SECOND);
    error->kind = ERROR_CONNECTION;
    return FAIL_ADVISING(error, "Look for a frozen server, a lost network or a long lock, or raise "
                                "answer_timeout or DPR_ANSWER_TIMEOUT.");
}

/* Notes whether a failure has lost the connection. Returns `ok`. */
static bool note_loss(Connection *connection, bool ok, Error *error)
{
    if (!ok && has_timed_out(connection))
        fail_on_timeout(connection, error);
    connection->lost = connection->lost || (!ok && error->kind == ERROR_CONNECTION);
    return ok;
}

static void explain_open_failure(const Address *address, Arena *arena, Error *error)
{
    if (address->product->explain_open_failure && address->product->explain_open_failure(error))
        return;
    if (address->file)
        address->product->file->explain_open_failure(address->file, error);
    else if (text_contains_fold(buffer_text(&error->text), "password"))
        error_advise(error, "Check the user and the password, which come from %s.",
                     product_describe_password_sources(address->products, arena));
    else
        error_advise(error, "Check the host, port, database and user, and that the server is running.");
}

bool connection_open(Connection *connection, const Address *address, OpenMode mode, const Log *log,
                     Arena *arena, Error *error)
{
    const Transport *transport = address->native ? address->product->native : &odbc_text_transport;
    *connection = (Connection){
        .transport = transport, .label = address->label, .answer_limit = address->timeouts.answer};
    if (transport->open(address, mode, log, arena, &connection->handle, &connection->product, error))
        return true;
    if (error->id == MSG_SILENT)
        fail_on_timeout(connection, error);
    else if (error->id == MSG_CONNECT)
        explain_open_failure(address, arena, error);
    return note_loss(connection, false, error);
}

void connection_close(Connection *connection)
{
    if (connection->depth > 0) {
        connection->depth = 1;
        connection_rollback(connection);
    }
    if (connection->handle)
        connection->transport->close(connection->handle);
    buffer_free(&connection->cause);
    *connection = (Connection){.lost = connection->lost};
}

bool connection_check_usable(const Connection *connection, Error *error)
{
    if (has_timed_out(connection))
        return fail_on_timeout(connection, error);
    if (connection->handle && !connection->failed)
        return true;
    if (connection->handle && connection->interrupted)
        return FAIL(error, MSG_INTERRUPTED, "%s", buffer_text(&connection->cause));
    if (connection->handle)
        error_set(error, MSG_TRANSACTION_FAILED,
                  "the transaction has failed, and cannot be undone in part%s%s",
                  connection->cause.size > 0 ? ": " : "", buffer_text(&connection->cause));
    else
        error_set(error, MSG_CONNECTION_CLOSED, "the connection is closed");
    error->kind = connection->handle && !connection->lost ? ERROR_OTHER : ERROR_CONNECTION;
    return false;
}

bool connection_note_result(Connection *connection, bool ok, Error *error)
{
    if (!note_loss(connection, ok, error) && connection->depth > 0) {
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

/* Converts the server's message to UTF-8 unless `ok`, which it returns. */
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
    if (!connection_check_usable(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = *statement;
    const bool ok =
        encode_statement(connection, &sent, &arena, error) &&
        decode_error(connection,
                     binding ? transport->execute_bound(connection->handle, &sent, binding, result, error)
                             : transport->execute(connection->handle, &sent, result, error),
                     error);
    arena_free(&arena);
    return connection_note_result(connection, ok, error);
}

bool connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done, Error *error)
{
    const Rows *rows = &batch->rows;
    const size_t first = rows->count * rows->width;
    const bool ok = connection->transport->fetch(result, batch, done, error);
    for (size_t i = first; ok && connection->encoding && i < rows->count * rows->width; i++)
        if (rows->values[i].class == VALUE_TEXT)
            rows->values[i] = encoding_decode(connection->encoding, rows->values[i], &batch->arena);
    return connection_note_result(connection, decode_error(connection, ok, error), error);
}

const char *connection_column_name(const Connection *connection, const Result *result, size_t column,
                                   Arena *arena)
{
    const char *name = connection->transport->column_name(result, column, arena);
    return encoding_decode(connection->encoding, value_string(name), arena).data;
}

void connection_finish(const Connection *connection, Result *result)
{
    connection->transport->finish(result);
}

bool connection_copy_out(Connection *connection, const char *sql, Result **result, Error *error)
{
    const BulkOps *bulk = connection->transport->bulk;
    if (!connection_check_usable(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = {.sql = sql};
    const bool ok =
        encode_statement(connection, &sent, &arena, error) &&
        decode_error(connection, bulk->copy_out(connection->handle, sent.sql, result, error), error);
    arena_free(&arena);
    return connection_note_result(connection, ok, error);
}

bool connection_copy_out_row(Connection *connection, Result *result, Value *row, Error *error)
{
    const bool ok = connection->transport->bulk->copy_out_row(result, row, error);
    return connection_note_result(connection, decode_error(connection, ok, error), error);
}

typedef struct CopyInput {
    CopyDataSource *source;
    void *context;
    bool failed; /* the error is the caller's own, and needs no decoding */
} CopyInput;

static bool read_copy_input(void *context, Buffer *piece, Error *error)
{
    CopyInput *input = context;
    input->failed = !input->source(input->context, piece, error);
    return !input->failed;
}

bool connection_copy_in(Connection *connection, const char *sql, CopyDataSource *source, void *context,
                        int64_t *changed, Error *error)
{
    const BulkOps *bulk = connection->transport->bulk;
    CopyInput input = {source, context, false};
    if (!connection_check_usable(connection, error))
        return false;
    Arena arena = {0};
    Statement sent = {.sql = sql};
    bool ok = encode_statement(connection, &sent, &arena, error);
    if (ok) {
        ok = bulk->copy_in(connection->handle, sent.sql, read_copy_input, &input, changed, error);
        decode_error(connection, ok || input.failed, error);
    }
    arena_free(&arena);
    return connection_note_result(connection, ok, error);
}

typedef struct Pipeline {
    const Connection *connection;
    StatementSource *supply;
    void *context;
    Arena arena; /* of the last statement */
    bool failed; /* the error is the caller's own, and needs no decoding */
} Pipeline;

static bool supply_encoded(void *context, Statement *next, Error *error)
{
    Pipeline *pipeline = context;
    arena_reset(&pipeline->arena);
    pipeline->failed = !pipeline->supply(pipeline->context, next, error) ||
                       !encode_statement(pipeline->connection, next, &pipeline->arena, error);
    return !pipeline->failed;
}

bool connection_run_pipeline(Connection *connection, StatementSource *supply, void *context, int64_t *changed,
                             Error *error)
{
    const BulkOps *bulk = connection->transport->bulk;
    Pipeline pipeline = {.connection = connection, .supply = supply, .context = context};
    if (!connection_check_usable(connection, error))
        return false;
    const bool ok = bulk->run_pipeline(connection->handle, supply_encoded, &pipeline, changed, error);
    decode_error(connection, ok || pipeline.failed, error);
    arena_free(&pipeline.arena);
    return connection_note_result(connection, ok, error);
}

static bool send(Connection *connection, const char *sql, Error *error)
{
    Result *result = NULL;
    if (!connection->transport->execute(connection->handle, &(Statement){.sql = sql}, &result, error))
        return false;
    connection->transport->finish(result);
    return true;
}

/* Each level has a name of its own: some servers replace a savepoint that has the same name. */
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
    const TransactionOps *transactions = connection->transport->transactions;
    if (transactions)
        return transactions->begin(connection->handle, level, begin, error);
    return level > 1 ? send_for_level(connection, "SAVEPOINT", level, error) : send(connection, begin, error);
}

bool connection_begin(Connection *connection, const char *begin, Error *error)
{
    if (!connection_check_usable(connection, error) ||
        !connection_note_result(connection, begin_level(connection, connection->depth + 1, begin, error),
                                error))
        return false;
    connection->depth++;
    return true;
}

static bool commit_level(Connection *connection, size_t level, Error *error)
{
    const TransactionOps *transactions = connection->transport->transactions;
    if (transactions)
        return transactions->commit(connection->handle, level, error);
    return level > 1 ? send_for_level(connection, "RELEASE SAVEPOINT", level, error)
                     : send(connection, "COMMIT", error);
}

bool connection_commit(Connection *connection, Error *error)
{
    if (!connection_check_usable(connection, error) ||
        !note_loss(connection,
                   decode_error(connection, commit_level(connection, connection->depth, error), error),
                   error))
        return false;
    connection->depth--;
    return true;
}

/* Returns false where the enclosing levels are lost too: a missing savepoint means that the transaction
 * ended. */
static bool undo_level(Connection *connection, size_t level, Error *error)
{
    const TransactionOps *transactions = connection->transport->transactions;
    if (transactions)
        return transactions->rollback(connection->handle, level);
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
    const bool undone = note_loss(connection, undo_level(connection, connection->depth, &ignored), &ignored);
    /* The outermost level fails only where the transaction or the connection has ended already. */
    connection->failed = --connection->depth > 0 && !undone;
    connection->interrupted = connection->interrupted && connection->depth > 0;
    if (!connection->failed)
        buffer_free(&connection->cause);
    error_clear(&ignored);
}
