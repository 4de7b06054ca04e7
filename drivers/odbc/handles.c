#include "drivers/odbc/handles.h"

#include "drivers/server_error.h"

#include <stdlib.h>

enum {
    FIRST_PIECE = 512, /* drivers fill all of it for every value */
    LONGEST_MESSAGE = 2048
};

bool odbc_fail(SQLSMALLINT kind, SQLHANDLE handle, MessageId id, Error *error)
{
    SQLCHAR state[SQLSTATE_SIZE] = "";
    SQLCHAR message[LONGEST_MESSAGE] = "";
    SQLINTEGER native = 0;
    SQLSMALLINT length = 0;
    SQLGetDiagRec(kind, handle, 1, state, &native, message, sizeof message, &length);
    return server_error_set(error, id, (const char *)message, (const char *)state, native);
}

/* The SQLSTATEs that drivers give when a time-out expires. They have other causes too. */
static bool may_mean_timeout(const char *sqlstate)
{
    return text_starts(sqlstate, "HYT") || text_starts(sqlstate, "08") || text_equal(sqlstate, "57014");
}

bool odbc_fail_statement(const Result *result, Error *error)
{
    ConnectionHandle *handle = result->handle;
    odbc_fail(SQL_HANDLE_STMT, result->statement, MSG_SQL, error);
    if (handle->timeouts.answer > 0 && may_mean_timeout(error->sqlstate) &&
        clock_ticks() - handle->call_started >= handle->timeouts.answer)
        handle->timed_out = true;
    return false;
}

static SQLPOINTER answer_seconds(const ConnectionHandle *handle)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes integer attributes as pointers */
    return (SQLPOINTER)(intptr_t)timeouts_answer_seconds(&handle->timeouts);
}

void odbc_use_driver_timeouts(ConnectionHandle *handle)
{
    handle->uses_driver_timeouts = handle->timeouts.answer > 0;
    if (handle->uses_driver_timeouts)
        SQLSetConnectAttr(handle->connection, SQL_ATTR_CONNECTION_TIMEOUT, answer_seconds(handle), 0);
}

bool odbc_timed_out(const ConnectionHandle *handle)
{
    return handle->timed_out;
}

void odbc_close(ConnectionHandle *handle)
{
    if (handle->connected)
        SQLDisconnect(handle->connection);
    if (handle->connection)
        SQLFreeHandle(SQL_HANDLE_DBC, handle->connection);
    if (handle->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, handle->environment);
    free(handle);
}

bool odbc_allocate_statement(ConnectionHandle *handle, Result **started, Error *error)
{
    SQLHSTMT statement = NULL;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, handle->connection, &statement))) {
        odbc_fail(SQL_HANDLE_DBC, handle->connection, MSG_CONNECT, error);
        return false;
    }
    if (handle->uses_driver_timeouts)
        SQLSetStmtAttr(statement, SQL_ATTR_QUERY_TIMEOUT, answer_seconds(handle), 0);
    handle->call_started = clock_ticks();
    *started = memory_zeroed(1, sizeof **started);
    **started = (Result){.handle = handle, .statement = statement};
    return true;
}

void odbc_finish(Result *result)
{
    if (result->statement)
        SQLFreeHandle(SQL_HANDLE_STMT, result->statement);
    buffer_free(&result->value);
    arena_free(&result->bound);
    free(result->lengths);
    free(result->types);
    free(result);
}

size_t odbc_width(const Result *result)
{
    return result->width;
}

int64_t odbc_changed(const Result *result)
{
    return result->changed;
}

/* Sizes that drivers describe are not to be trusted, so a value is read in pieces until it has ended. */
bool odbc_read_pieces(Result *result, size_t column, SQLSMALLINT c_type, bool *is_null)
{
    const size_t ending = c_type == SQL_C_BINARY ? 0 : c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 1;
    Buffer *text = &result->value;
    buffer_truncate(text, 0);
    *is_null = false;
    for (size_t room = FIRST_PIECE;;) {
        SQLLEN left = 0;
        const SQLRETURN outcome =
            SQLGetData(result->statement, (SQLUSMALLINT)(column + 1), c_type,
                       buffer_reserve(text, room + ending), (SQLLEN)(room + ending), &left);
        if (outcome == SQL_NO_DATA)
            return true;
        if (!SQL_SUCCEEDED(outcome))
            return false;
        *is_null = left == SQL_NULL_DATA;
        if (*is_null)
            return true;
        const bool whole = left != SQL_NO_TOTAL && (size_t)left <= room;
        buffer_advance(text, whole ? (size_t)left : room);
        if (whole)
            return true;
        room = left == SQL_NO_TOTAL ? 2 * room : (size_t)left - room;
    }
}

bool odbc_fetch_with(ValueReader *read, Result *result, Batch *batch, bool *done, Error *error)
{
    *done = false;
    result->handle->call_started = clock_ticks();
    while (!batch_is_full(batch)) {
        const SQLRETURN outcome = SQLFetch(result->statement);
        *done = outcome == SQL_NO_DATA;
        if (*done)
            break;
        bool ok = SQL_SUCCEEDED(outcome);
        Value *row = batch_add(batch);
        for (size_t i = 0; ok && i < result->width; i++)
            ok = read(result, i, &batch->arena, &row[i]);
        if (!ok)
            return odbc_fail_statement(result, error);
    }
    return true;
}
