/*
 * The ODBC transport. Autocommit stays on and transactions are sent as SQL: SQLEndTran reports success for
 * work that it did not commit, on every driver in its own way. odbc_typed.c serves the other drivers.
 */
#include "base/token.h"
#include "drivers/failure.h"
#include "drivers/libsqlite/extension.h"
#include "drivers/odbc/handles.h"
#include "drivers/odbc_options.h"
#include "drivers/tls.h"

#include <stdlib.h>
#include <string.h>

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
    return failure_set(error, id, (const char *)message, (const char *)state, native);
}

static bool fail_to_connect(const Link *link, const Address *address, Error *error)
{
    odbc_fail(SQL_HANDLE_DBC, link->connection, MSG_CONNECT, error);
    if (!text_starts(error->sqlstate, "IM00") && !text_equal(error->sqlstate, "01000"))
        return failure_to_connect(address, error);
    error_set(error, MSG_NO_DRIVER, "its ODBC driver cannot be loaded: %s", buffer_text(&error->text));
    return FAIL_ADVISING(
        error, "Install the driver, and check its entry in odbcinst.ini ('odbcinst -q -d' lists them).");
}

void odbc_close(Link *link)
{
    if (link->connected)
        SQLDisconnect(link->connection);
    if (link->connection)
        SQLFreeHandle(SQL_HANDLE_DBC, link->connection);
    if (link->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, link->environment);
    free(link);
}

static bool connect_link(Link *link, const Address *address, const char *text, Error *error)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &link->environment)) ||
        !SQL_SUCCEEDED(
            SQLSetEnvAttr(link->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, link->environment, &link->connection)))
        return FAIL(error, MSG_NO_DRIVER, "the ODBC driver manager did not start");

    if (address->timeouts.connect_seconds > 0)
        SQLSetConnectAttr(link->connection, SQL_ATTR_LOGIN_TIMEOUT,
                          (SQLPOINTER)(intptr_t)address->timeouts.connect_seconds, 0);
    link->connected = SQL_SUCCEEDED(SQLDriverConnect(link->connection, NULL, (SQLCHAR *)text, SQL_NTS, NULL,
                                                     0, NULL, SQL_DRIVER_NOPROMPT));
    return link->connected || fail_to_connect(link, address, error);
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

static bool run(Result *result, const Statement *statement)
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

bool odbc_start(Link *link, Result **started, Error *error)
{
    SQLHSTMT statement = NULL;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, link->connection, &statement))) {
        odbc_fail(SQL_HANDLE_DBC, link->connection, MSG_CONNECT, error);
        return false;
    }
    *started = memory_zeroed(1, sizeof **started);
    **started = (Result){.link = link, .statement = statement};
    return true;
}

static bool odbc_execute(Link *link, const Statement *statement, Result **opened, Error *error)
{
    Result *result = NULL;
    if (!odbc_start(link, &result, error))
        return false;
    /* With its usual cursor, the SQLite driver never runs a PRAGMA that returns no columns. */
    if (token_is(token_first(statement->sql, TOKENS_BRACKETS), "PRAGMA"))
        SQLSetStmtAttr(result->statement, SQL_ATTR_CURSOR_TYPE, (SQLPOINTER)SQL_CURSOR_STATIC, 0);
    const bool ran = run(result, statement) || odbc_fail(SQL_HANDLE_STMT, result->statement, MSG_SQL, error);
    const bool ok = sqlite_extension_check(error) && ran;
    if (ok)
        *opened = result;
    else
        odbc_finish(result);
    return ok;
}

size_t odbc_width(const Result *result)
{
    return result->width;
}

int64_t odbc_changed(const Result *result)
{
    return result->changed;
}

static const char *odbc_column_name(const Result *result, size_t column, Arena *arena)
{
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    SQLColAttribute(result->statement, (SQLUSMALLINT)(column + 1), SQL_DESC_LABEL, name, LONGEST_NAME - 1,
                    NULL, NULL);
    return name;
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

static bool read_value(Result *result, size_t column, Arena *arena, Value *value)
{
    const Buffer *text = &result->value;
    bool is_null = false;
    if (!odbc_read_pieces(result, column, SQL_C_CHAR, &is_null))
        return false;
    *value = is_null ? (Value){0} : value_text(arena_copy(arena, text->data, text->size), text->size);
    return true;
}

bool odbc_fetch_with(ValueReader *read, Result *result, Batch *batch, bool *done, Error *error)
{
    *done = false;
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
            return odbc_fail(SQL_HANDLE_STMT, result->statement, MSG_SQL, error);
    }
    return true;
}

static bool odbc_fetch(Result *result, Batch *batch, bool *done, Error *error)
{
    const bool fetched = odbc_fetch_with(read_value, result, batch, done, error);
    return sqlite_extension_check(error) && fetched;
}

/* With a server that has no TLS, MariaDB's driver goes on without, even under FORCETLS. */
static bool check_encrypted(Link *link, Error *error)
{
    Result *result = NULL;
    if (!odbc_execute(link, &(Statement){.sql = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"}, &result, error))
        return false;
    Batch status = batch_make(result->width, (BatchLimits){1, SIZE_MAX});
    bool done = false;
    bool ok = odbc_fetch(result, &status, &done, error);
    const char *cipher = ok && status.rows.count > 0 ? rows_text(&status.rows, 0, 1) : NULL;
    if (ok && !(cipher && *cipher))
        ok = FAIL(error, MSG_TLS, "TLS was asked for, and the server does not offer it");
    batch_free(&status);
    odbc_finish(result);
    return ok;
}

static bool odbc_open(const Address *address, OpenMode mode, const Log *log, Arena *arena, Link **opened,
                      const char **product, Error *error)
{
    (void)log;
    Attributes attributes;
    if (!odbc_options(address, mode, arena, &attributes, error))
        return false;

    Link *link = memory_zeroed(1, sizeof *link);
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    if (!connect_link(link, address, attributes_text(&attributes, arena), error) ||
        !(SQL_SUCCEEDED(SQLGetInfo(link->connection, SQL_DBMS_NAME, name, LONGEST_NAME, NULL)) ||
          odbc_fail(SQL_HANDLE_DBC, link->connection, MSG_CONNECT, error)) ||
        (address->family == DRIVER_MARIADB && tls_is_demanded(&attributes) &&
         !check_encrypted(link, error))) {
        odbc_close(link);
        return false;
    }
    *opened = link;
    *product = name;
    return true;
}

const Transport odbc_transport = {
    .open = odbc_open,
    .close = odbc_close,
    .execute = odbc_execute,
    .width = odbc_width,
    .changed = odbc_changed,
    .column_name = odbc_column_name,
    .fetch = odbc_fetch,
    .finish = odbc_finish,
};
