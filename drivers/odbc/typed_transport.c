#include "drivers/odbc/typed_transport.h"

#include "drivers/odbc/parameters.h"
#include "drivers/odbc/transactions.h"

#include <string.h>

enum {
    LONGEST_IN_ARRAY = 2000 /* each row of an array takes the room of the longest */
};

bool odbc_needs_wide(const ConnectionHandle *handle, const char *text)
{
    for (const char *c = text; handle->options.wide_statements && c && *c; c++)
        if (*c & 0x80)
            return true;
    return false;
}

static SQLRETURN send_text(Result *result, const char *sql, bool prepare)
{
    SQLHSTMT statement = result->statement;
    if (!odbc_needs_wide(result->handle, sql))
        return (prepare ? SQLPrepare : SQLExecDirect)(statement, (SQLCHAR *)sql, SQL_NTS);
    Arena arena = {0};
    const SQLRETURN outcome = (prepare ? SQLPrepareW : SQLExecDirectW)(
        statement, odbc_widen(sql, strlen(sql), &arena, NULL), SQL_NTS);
    arena_free(&arena);
    return outcome;
}

/* A value that was cut or rounded, and a row of an array that was refused, come as mere warnings. */
static bool warns_of_data_loss(SQLHSTMT statement)
{
    SQLCHAR state[SQLSTATE_SIZE] = "";
    SQLINTEGER native = 0;
    SQLSMALLINT length = 0;
    for (SQLSMALLINT i = 1;
         SQL_SUCCEEDED(SQLGetDiagRec(SQL_HANDLE_STMT, statement, i, state, &native, NULL, 0, &length)); i++) {
        const char *text = (const char *)state;
        if (text[0] != '0' || text_equal(text, "01004") || text_equal(text, "01S07") ||
            text_equal(text, "01S01"))
            return true;
    }
    return false;
}

static bool check_outcome(Result *result, SQLRETURN outcome, bool strict)
{
    SQLSMALLINT width = 0;
    SQLLEN changed = 0;
    if (outcome == SQL_NO_DATA)
        return true;
    if (!SQL_SUCCEEDED(outcome) ||
        (strict && outcome != SQL_SUCCESS && warns_of_data_loss(result->statement)) ||
        !SQL_SUCCEEDED(SQLNumResultCols(result->statement, &width)) ||
        (width == 0 && !SQL_SUCCEEDED(SQLRowCount(result->statement, &changed))))
        return false;
    result->width = (size_t)width;
    result->changed += changed > 0 ? changed : 0;
    return true;
}

static bool suits_an_array(const Rows *rows)
{
    for (size_t i = 0; i < rows->count * rows->width; i++)
        if (value_has_data(&rows->values[i]) && rows->values[i].size > LONGEST_IN_ARRAY)
            return false;
    return rows->count > 1;
}

static bool start_array(const Result *result, size_t count)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes integer attributes as pointers */
    return SQLSetStmtAttr(result->statement, SQL_ATTR_PARAMSET_SIZE, (SQLPOINTER)count, 0) == SQL_SUCCESS;
}

/* A driver may report each row as a result of its own, and a failure only with that. */
static bool run_array(Result *result, const Binding *binding, const Rows *rows)
{
    if (!odbc_bind_rows(result, binding->columns, rows) ||
        !check_outcome(result, SQLExecute(result->statement), true))
        return false;
    for (SQLRETURN more = SQL_SUCCESS; more != SQL_NO_DATA;) {
        more = SQLMoreResults(result->statement);
        if (!check_outcome(result, more, true))
            return false;
    }
    result->changed = (int64_t)rows->count;
    return true;
}

static bool run(Result *result, const Statement *statement, const Binding *binding)
{
    if (binding->most_rows > 0)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes integer attributes as pointers */
        SQLSetStmtAttr(result->statement, SQL_ATTR_MAX_ROWS, (SQLPOINTER)binding->most_rows, 0);
    if (statement->parameter_count == 0)
        return check_outcome(result, send_text(result, statement->sql, false), false);
    const Rows rows = {(Value *)statement->parameters, statement->parameter_count, binding->runs};
    if (!SQL_SUCCEEDED(send_text(result, statement->sql, true)))
        return false;
    if (binding->one_row_each && result->handle->options.arrays && suits_an_array(&rows) &&
        start_array(result, rows.count))
        return run_array(result, binding, &rows);
    for (size_t r = 0; r < rows.count; r++) {
        const Rows row = rows_slice(&rows, r, 1);
        if (!odbc_bind_rows(result, binding->columns, &row) ||
            !check_outcome(result, SQLExecute(result->statement), true))
            return false;
    }
    return true;
}

static bool execute_bound(ConnectionHandle *handle, const Statement *statement, const Binding *binding,
                          Result **opened, Error *error)
{
    Result *result = NULL;
    if (statement->parameter_count > 0 && !binding->columns)
        return FAIL(error, MSG_INTERNAL, "a statement has parameters of unknown types");
    if (!odbc_before_statement(handle, statement->sql, error) ||
        !odbc_allocate_statement(handle, &result, error))
        return false;
    const bool ran = run(result, statement, binding) || odbc_fail_statement(result, error);
    if (!odbc_after_statement(handle, statement->sql, ran, error)) {
        odbc_finish(result);
        return false;
    }
    if (binding->results && result->width > 0)
        result->types = memcpy(memory_zeroed(result->width, sizeof(Type)), binding->results,
                               result->width * sizeof(Type));
    *opened = result;
    return true;
}

static bool execute(ConnectionHandle *handle, const Statement *statement, Result **opened, Error *error)
{
    return execute_bound(handle, statement, &(Binding){0}, opened, error);
}

/* A 4-byte float is read as SQL_C_FLOAT: for SQL_C_DOUBLE, some drivers convert it by way of decimal text. */
static bool read_float(const Result *result, size_t column, bool single, Value *value)
{
    double real = 0;
    float small = 0;
    SQLLEN length = 0;
    const SQLUSMALLINT number = (SQLUSMALLINT)(column + 1);
    if (!SQL_SUCCEEDED(
            single ? SQLGetData(result->statement, number, SQL_C_FLOAT, &small, sizeof small, &length)
                   : SQLGetData(result->statement, number, SQL_C_DOUBLE, &real, sizeof real, &length)))
        return false;
    *value = length == SQL_NULL_DATA ? (Value){0} : value_real(single ? (double)small : real);
    return true;
}

static bool read_value(Result *result, size_t column, Arena *arena, Value *value)
{
    const Type type = result->types ? result->types[column] : (Type){.kind = TYPE_TEXT};
    if (type.kind == TYPE_FLOAT)
        return read_float(result, column, type.bytes > 0, value);

    const bool is_bytes = type.kind == TYPE_BYTES;
    const bool wide = !is_bytes && type.kind != TYPE_BOOLEAN && result->handle->options.wide_values;
    const Buffer *raw = &result->value;
    bool is_null = false;
    const SQLSMALLINT c_type = (SQLSMALLINT)(is_bytes ? SQL_C_BINARY : wide ? SQL_C_WCHAR : SQL_C_CHAR);
    if (!odbc_read_pieces(result, column, c_type, &is_null))
        return false;
    if (is_null) {
        *value = (Value){0};
    } else if (wide) {
        Buffer text = {0};
        utf8_from_utf16(&text, raw->data, raw->size, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
        const size_t size = text.size;
        *value = value_text(buffer_finish(&text, arena), size);
    } else {
        *value = (is_bytes ? value_bytes : value_text)(arena_copy(arena, raw->data, raw->size), raw->size);
    }
    return true;
}

static const char *column_name(const Result *result, size_t column, Arena *arena)
{
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    SQLSMALLINT unwanted[4] = {0};
    SQLULEN size = 0;
    SQLDescribeCol(result->statement, (SQLUSMALLINT)(column + 1), (SQLCHAR *)name, LONGEST_NAME - 1,
                   &unwanted[0], &unwanted[1], &size, &unwanted[2], &unwanted[3]);
    return name;
}

static bool fetch(Result *result, Batch *batch, bool *done, Error *error)
{
    return odbc_fetch_with(read_value, result, batch, done, error);
}

const Transport odbc_typed_transport = {
    .close = odbc_close,
    .execute = execute,
    .width = odbc_width,
    .changed = odbc_changed,
    .column_name = column_name,
    .fetch = fetch,
    .finish = odbc_finish,
    .execute_bound = execute_bound,
    .timed_out = odbc_timed_out,
    .transactions = &odbc_transactions,
};
