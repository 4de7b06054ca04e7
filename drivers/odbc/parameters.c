#include "drivers/odbc/parameters.h"

#include "base/number.h"

#include <string.h>

enum {
    TIMESTAMP_SIZE = 19, /* without a fraction */
    DATE_SIZE = 10,
    SECOND_DIGITS = 6,
    LONGEST_SHORT = 4000 /* in bytes; longer values must be labelled long */
};

SQLWCHAR *odbc_widen(const char *text, size_t size, Arena *arena, size_t *bytes)
{
    _Static_assert(sizeof(SQLWCHAR) == 2, "wide characters must be UTF-16");
    Buffer utf16 = {0};
    utf16_from_utf8(&utf16, text, size, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    SQLWCHAR *wide = ARENA_ARRAY(arena, SQLWCHAR, utf16.size / sizeof *wide + 1);
    memcpy(wide, buffer_text(&utf16), utf16.size);
    if (bytes)
        *bytes = utf16.size;
    buffer_free(&utf16);
    return wide;
}

typedef struct ParameterType {
    SQLSMALLINT c_type;
    SQLSMALLINT sql_type;
    SQLULEN size; /* 0 for that of the longest value */
    SQLSMALLINT digits;
} ParameterType;

static ParameterType text_parameter_type(const ConnectionHandle *handle, const Column *column)
{
    const bool is_long = driver_kind(column->driver_type) == KIND_LONG_TEXT;
    const bool narrow =
        driver_kind(column->driver_type) != KIND_UNKNOWN && !driver_is_national(column->driver_type);
    if (!handle->options.wide_values || narrow)
        return (ParameterType){handle->options.wide_values ? SQL_C_WCHAR : SQL_C_CHAR,
                               is_long ? SQL_LONGVARCHAR : SQL_VARCHAR, 0, 0};
    return (ParameterType){SQL_C_WCHAR, is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR, 0, 0};
}

static ParameterType parameter_type(const ConnectionHandle *handle, const Column *column)
{
    const Type *type = &column->type;
    const DriverKind kind = driver_kind(column->driver_type);
    const int digits = SECOND_DIGITS - type->dropped_digits;
    if (type->kind == TYPE_FLOAT)
        return (ParameterType){SQL_C_DOUBLE, SQL_DOUBLE, sizeof(double), 0};
    if (type->kind == TYPE_BYTES)
        return (ParameterType){SQL_C_BINARY, kind == KIND_LONG_BINARY ? SQL_LONGVARBINARY : SQL_VARBINARY, 0,
                               0};
    if (type->kind == TYPE_DATE)
        return (ParameterType){SQL_C_CHAR, SQL_TYPE_DATE, DATE_SIZE, 0};
    if (type->kind == TYPE_TIMESTAMP)
        return (ParameterType){SQL_C_CHAR, SQL_TYPE_TIMESTAMP,
                               (SQLULEN)(TIMESTAMP_SIZE + (digits > 0) + digits), (SQLSMALLINT)digits};
    if (type->kind == TYPE_DECIMAL && type->precision > 0 && type->scale >= 0)
        return (ParameterType){SQL_C_CHAR, SQL_DECIMAL, (SQLULEN)type->precision, (SQLSMALLINT)type->scale};
    if ((type->kind == TYPE_INTEGER || type->kind == TYPE_BOOLEAN) && kind >= KIND_BIT && kind <= KIND_BIGINT)
        return (ParameterType){SQL_C_CHAR, (SQLSMALLINT)column->driver_type, 0, 0};
    /* ODBC's own time has no fraction, its timestamp no zone, and its decimal a fixed scale. */
    if (type->kind != TYPE_TEXT && type->kind != TYPE_JSON && type->kind != TYPE_OTHER)
        return (ParameterType){SQL_C_CHAR, SQL_VARCHAR, 0, 0};
    return text_parameter_type(handle, column);
}

static Value encode(const Value *value, SQLSMALLINT c_type, Arena *arena)
{
    Value encoded = *value;
    if (value->class == VALUE_NULL)
        return encoded;
    if (c_type == SQL_C_DOUBLE && !value_has_data(value)) {
        const double real = value->class == VALUE_REAL ? value->real : (double)value->integer;
        return value_bytes(arena_copy(arena, &real, sizeof real), sizeof real);
    }
    if (!value_has_data(value)) {
        Buffer text = {0};
        value_show(&text, value);
        encoded = value_string(buffer_finish(&text, arena));
    }
    if (c_type == SQL_C_WCHAR)
        encoded.data = (const char *)odbc_widen(encoded.data, encoded.size, arena, &encoded.size);
    return encoded;
}

static SQLSMALLINT long_variant(SQLSMALLINT type)
{
    static const SQLSMALLINT pairs[][2] = {
        {SQL_VARCHAR, SQL_LONGVARCHAR}, {SQL_WVARCHAR, SQL_WLONGVARCHAR}, {SQL_VARBINARY, SQL_LONGVARBINARY}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == type)
            return pairs[i][1];
    return type;
}

static bool bind_column(Result *result, size_t index, const Column *column, const Rows *rows)
{
    Arena *arena = &result->bound;
    ParameterType type = parameter_type(result->handle, column);
    Value *encoded = ARENA_ARRAY(arena, Value, rows->count);
    SQLLEN *lengths = ARENA_ARRAY(arena, SQLLEN, rows->count);
    size_t longest = 0;
    for (size_t r = 0; r < rows->count; r++) {
        encoded[r] = encode(&rows_at(rows, r)[index], type.c_type, arena);
        lengths[r] = encoded[r].class == VALUE_NULL ? SQL_NULL_DATA : (SQLLEN)encoded[r].size;
        longest = encoded[r].size > longest ? encoded[r].size : longest;
    }

    /* Some drivers look for the zero at a text's end, whatever length they are told. */
    const size_t stride = type.c_type == SQL_C_DOUBLE ? sizeof(double) : longest + sizeof(SQLWCHAR);
    char *values = arena_array(arena, rows->count, stride);
    for (size_t r = 0; r < rows->count; r++)
        if (encoded[r].size > 0 && encoded[r].size <= stride)
            memcpy(values + r * stride, encoded[r].data, encoded[r].size);

    if (type.size == 0)
        type.size = longest == 0 ? 1
                    : type.c_type == SQL_C_WCHAR && driver_is_national(type.sql_type)
                        ? longest / sizeof(SQLWCHAR)
                        : longest;
    if (longest > LONGEST_SHORT && column->type.length == 0)
        type.sql_type = long_variant(type.sql_type);
    return SQL_SUCCEEDED(SQLBindParameter(result->statement, (SQLUSMALLINT)(index + 1), SQL_PARAM_INPUT,
                                          type.c_type, type.sql_type, type.size, type.digits, values,
                                          (SQLLEN)stride, lengths));
}

bool odbc_bind_rows(Result *result, const Column *const *columns, const Rows *rows)
{
    arena_reset(&result->bound);
    for (size_t i = rows->width; i-- > 0;)
        if (!bind_column(result, i, columns[i], rows))
            return false;
    return true;
}
