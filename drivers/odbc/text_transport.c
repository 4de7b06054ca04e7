/*
 * These drivers wait for the server only while they connect and while they execute, as they read a result
 * whole. So those two are the calls that run under the answer time-out.
 */
#include "drivers/odbc/text_transport.h"

#include "drivers/odbc/handles.h"

#include <stdlib.h>

/* A call into the driver. It owns all that the driver reads, as it may outlast its caller. */
typedef struct Call {
    ConnectionHandle *handle;
    Arena arena;
    const char *connection_string;
    Statement statement;
    Result *result;
    bool succeeded;
} Call;

static Call *make_call(ConnectionHandle *handle)
{
    Call *call = memory_zeroed(1, sizeof *call);
    call->handle = handle;
    return call;
}

static void free_call(Call *call)
{
    arena_free(&call->arena);
    free(call);
}

/* Where it fails and handle->overdue is set, the call belongs to the handle. */
static bool run_call(TimedFunction *function, Call *call, Error *error)
{
    ConnectionHandle *handle = call->handle;
    if (timed_call_run(function, call, handle->timeouts.answer, &handle->overdue, error))
        return true;
    handle->timed_out = handle->timed_out || handle->overdue;
    return false;
}

static void release_overdue_call(void *context)
{
    Call *call = context;
    if (call->result)
        odbc_finish(call->result);
    odbc_close(call->handle);
    free_call(call);
}

static void close_connection(ConnectionHandle *handle)
{
    if (handle->overdue)
        timed_call_abandon(handle->overdue, release_overdue_call);
    else
        odbc_close(handle);
}

static bool is_free(const ConnectionHandle *handle, Error *error)
{
    return !handle->overdue || FAIL(error, MSG_SILENT, "an earlier statement still waits for the server");
}

/* Behind an overdue call the statement's handle cannot be freed. SQLDisconnect frees it later. */
static void finish(Result *result)
{
    if (result->handle->overdue)
        result->statement = NULL;
    odbc_finish(result);
}

/* ---- Statements ---- */

static SQLRETURN bind_parameter(SQLHSTMT statement, size_t index, const Value *value, SQLLEN *length)
{
    static const struct {
        SQLSMALLINT c_type;
        SQLSMALLINT sql_type;
    } types[] = {
        [VALUE_NULL] = {SQL_C_CHAR, SQL_VARCHAR},      [VALUE_INTEGER] = {SQL_C_SBIGINT, SQL_BIGINT},
        [VALUE_REAL] = {SQL_C_DOUBLE, SQL_DOUBLE},     [VALUE_TEXT] = {SQL_C_CHAR, SQL_VARCHAR},
        [VALUE_BYTES] = {SQL_C_BINARY, SQL_VARBINARY},
    };
    const bool has_data = value_has_data(value);
    const size_t size = has_data ? value->size : sizeof value->integer;
    *length = value->class == VALUE_NULL ? SQL_NULL_DATA : (SQLLEN)size;
    return SQLBindParameter(statement, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT, types[value->class].c_type,
                            types[value->class].sql_type, size, 0,
                            has_data ? (SQLPOINTER)value->data : (SQLPOINTER)&value->integer, (SQLLEN)size,
                            length);
}

static bool bind_and_run(Result *result, const Statement *statement)
{
    result->lengths = memory_zeroed(statement->parameter_count, sizeof(SQLLEN));
    /* From the last, so that a driver sizes its table of parameters once. */
    for (size_t i = statement->parameter_count; i-- > 0;)
        if (!SQL_SUCCEEDED(
                bind_parameter(result->statement, i, &statement->parameters[i], &result->lengths[i])))
            return false;

    const SQLRETURN outcome = SQLExecDirect(result->statement, (SQLCHAR *)statement->sql, SQL_NTS);
    if (outcome == SQL_NO_DATA)
        return true;
    SQLSMALLINT width = 0;
    SQLLEN changed = 0;
    if (!SQL_SUCCEEDED(outcome) || !SQL_SUCCEEDED(SQLNumResultCols(result->statement, &width)) ||
        (width == 0 && !SQL_SUCCEEDED(SQLRowCount(result->statement, &changed))))
        return false;
    result->width = (size_t)width;
    result->changed = changed > 0 ? changed : 0;
    return true;
}

static void run_statement(void *context)
{
    Call *call = context;
    call->succeeded = bind_and_run(call->result, &call->statement);
}

static Statement copy_statement(const Statement *statement, Arena *arena)
{
    Value *parameters = ARENA_ARRAY(arena, Value, statement->parameter_count);
    for (size_t i = 0; i < statement->parameter_count; i++)
        parameters[i] = value_copy(arena, &statement->parameters[i]);
    return (Statement){arena_text(arena, statement->sql), parameters, statement->parameter_count};
}

static bool check_call(const ConnectionHandle *handle, Error *error)
{
    return !handle->driver->check_call || handle->driver->check_call(error);
}

static bool execute(ConnectionHandle *handle, const Statement *statement, Result **opened, Error *error)
{
    Result *result = NULL;
    if (!is_free(handle, error) || !odbc_allocate_statement(handle, &result, error))
        return false;
    if (handle->driver->needs_static_cursor && handle->driver->needs_static_cursor(statement->sql))
        SQLSetStmtAttr(result->statement, SQL_ATTR_CURSOR_TYPE, (SQLPOINTER)SQL_CURSOR_STATIC, 0);

    Call *call = make_call(handle);
    call->result = result;
    call->statement = handle->timeouts.answer > 0 ? copy_statement(statement, &result->bound) : *statement;
    const bool ran =
        run_call(run_statement, call, error) && (call->succeeded || odbc_fail_statement(result, error));
    if (handle->overdue)
        return false;
    free_call(call);

    const bool ok = check_call(handle, error) && ran;
    if (ok)
        *opened = result;
    else
        odbc_finish(result);
    return ok;
}

static const char *column_name(const Result *result, size_t column, Arena *arena)
{
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    SQLColAttribute(result->statement, (SQLUSMALLINT)(column + 1), SQL_DESC_LABEL, name, LONGEST_NAME - 1,
                    NULL, NULL);
    return name;
}

static bool read_value(Result *result, size_t column, Arena *arena, Value *value)
{
    const Buffer *text = &result->value;
    bool is_null = false;
    if (!odbc_read_pieces(result, column, SQL_C_CHAR, &is_null))
        return false;
    *value = is_null ? (Value){0} : value_text(arena_copy(arena, text->data, text->size), text->size);
    return true;
}

static bool fetch(Result *result, Batch *batch, bool *done, Error *error)
{
    const bool fetched =
        is_free(result->handle, error) && odbc_fetch_with(read_value, result, batch, done, error);
    return check_call(result->handle, error) && fetched;
}

/* ---- Connecting ---- */

bool odbc_connection_string(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                            Error *error)
{
    const OdbcDriver *driver = &address->product->odbc;
    *attributes = (Attributes){0};
    for (size_t i = 0; i < address->attributes.count; i++)
        *LIST_PUSH(arena, *attributes) = address->attributes.items[i];
    return !driver->set_options || driver->set_options(address, mode, arena, attributes, error);
}

static bool allocate_handles(ConnectionHandle *handle, Error *error)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &handle->environment)) ||
        !SQL_SUCCEEDED(
            SQLSetEnvAttr(handle->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, handle->environment, &handle->connection)))
        return FAIL(error, MSG_NO_DRIVER, "the ODBC driver manager did not start");

    if (handle->timeouts.connect_seconds > 0)
        SQLSetConnectAttr(handle->connection, SQL_ATTR_LOGIN_TIMEOUT,
                          (SQLPOINTER)(intptr_t)handle->timeouts.connect_seconds, 0);
    return true;
}

static void run_connect(void *context)
{
    Call *call = context;
    call->handle->connected =
        SQL_SUCCEEDED(SQLDriverConnect(call->handle->connection, NULL, (SQLCHAR *)call->connection_string,
                                       SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
}

static bool fail_to_connect(const ConnectionHandle *handle, Error *error)
{
    odbc_fail(SQL_HANDLE_DBC, handle->connection, MSG_CONNECT, error);
    /* A read time-out that the driver was given may end the login first. */
    if (handle->timeouts.answer > 0 && clock_ticks() - handle->call_started >= handle->timeouts.answer)
        return FAIL(error, MSG_SILENT, "the server gave no answer in time");
    if (!text_starts(error->sqlstate, "IM00") && !text_equal(error->sqlstate, "01000"))
        return false;
    error_set(error, MSG_NO_DRIVER, "its ODBC driver cannot be loaded: %s", buffer_text(&error->text));
    return FAIL_ADVISING(
        error, "Install the driver, and check its entry in odbcinst.ini ('odbcinst -q -d' lists them).");
}

static bool log_in(ConnectionHandle *handle, const Attributes *attributes, Error *error)
{
    Call *call = make_call(handle);
    call->connection_string = attributes_text(attributes, &call->arena);
    handle->call_started = clock_ticks();
    const bool ok =
        run_call(run_connect, call, error) && (handle->connected || fail_to_connect(handle, error));
    if (!handle->overdue)
        free_call(call);
    return ok;
}

static bool open_connection(const Address *address, OpenMode mode, const Log *log, Arena *arena,
                            ConnectionHandle **opened, const char **product, Error *error)
{
    (void)log;
    Attributes attributes;
    if (!odbc_connection_string(address, mode, arena, &attributes, error))
        return false;

    const OdbcDriver *driver = &address->product->odbc;
    ConnectionHandle *handle = memory_zeroed(1, sizeof *handle);
    *handle = (ConnectionHandle){.driver = driver, .timeouts = address->timeouts};
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    if (!allocate_handles(handle, error) || !log_in(handle, &attributes, error) ||
        !(SQL_SUCCEEDED(SQLGetInfo(handle->connection, SQL_DBMS_NAME, name, LONGEST_NAME, NULL)) ||
          odbc_fail(SQL_HANDLE_DBC, handle->connection, MSG_CONNECT, error)) ||
        (driver->check_connection &&
         !driver->check_connection(&odbc_text_transport, handle, &attributes, error))) {
        close_connection(handle);
        return false;
    }
    *opened = handle;
    *product = name;
    return true;
}

const Transport odbc_text_transport = {
    .open = open_connection,
    .close = close_connection,
    .execute = execute,
    .width = odbc_width,
    .changed = odbc_changed,
    .column_name = column_name,
    .fetch = fetch,
    .finish = finish,
    .timed_out = odbc_timed_out,
};
