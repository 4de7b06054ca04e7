#include "drivers/odbc/metadata.h"

#include "drivers/odbc/parameters.h"
#include "drivers/odbc/typed_transport.h"

#include <string.h>

/* NULL where the driver has no answer, or an empty one. */
static const char *info_text(const ConnectionHandle *handle, SQLUSMALLINT what, Arena *arena)
{
    char *text = ARENA_ARRAY(arena, char, LONGEST_NAME);
    return SQL_SUCCEEDED(SQLGetInfo(handle->connection, what, text, LONGEST_NAME - 1, NULL)) && *text ? text
                                                                                                      : NULL;
}

static unsigned info_short(const ConnectionHandle *handle, SQLUSMALLINT what, unsigned otherwise)
{
    /* With room to spare, for a driver that writes a longer number. */
    SQLUSMALLINT number[4] = {0};
    return SQL_SUCCEEDED(SQLGetInfo(handle->connection, what, number, sizeof *number, NULL)) ? *number
                                                                                             : otherwise;
}

static unsigned info_mask(const ConnectionHandle *handle, SQLUSMALLINT what)
{
    SQLUINTEGER mask[2] = {0};
    return SQL_SUCCEEDED(SQLGetInfo(handle->connection, what, mask, sizeof *mask, NULL)) ? *mask : 0;
}

static size_t find_longest_name(const ConnectionHandle *handle)
{
    const unsigned table = info_short(handle, SQL_MAX_TABLE_NAME_LEN, 0);
    const unsigned column = info_short(handle, SQL_MAX_COLUMN_NAME_LEN, 0);
    return table > 0 && (column == 0 || table < column) ? table : column;
}

static DriverInfo read_info(const ConnectionHandle *handle, Arena *arena)
{
    const char *quote = info_text(handle, SQL_IDENTIFIER_QUOTE_CHAR, arena);
    const unsigned unquoted = info_short(handle, SQL_IDENTIFIER_CASE, SQL_IC_MIXED);
    const unsigned transactions = info_short(handle, SQL_TXN_CAPABLE, SQL_TC_NONE);
    const bool has_catalogs = info_mask(handle, SQL_CATALOG_USAGE) & SQL_CU_DML_STATEMENTS;
    return (DriverInfo){.catalog = has_catalogs ? info_text(handle, SQL_DATABASE_NAME, arena) : NULL,
                        .user = info_text(handle, SQL_USER_NAME, arena),
                        .quote = (char)(quote && *quote == '`' ? '`' : '"'),
                        .unquoted = unquoted == SQL_IC_UPPER   ? CASE_UPPER
                                    : unquoted == SQL_IC_LOWER ? CASE_LOWER
                                                               : CASE_KEPT,
                        .names_ignore_case =
                            unquoted == SQL_IC_MIXED ||
                            info_short(handle, SQL_QUOTED_IDENTIFIER_CASE, SQL_IC_MIXED) != SQL_IC_SENSITIVE,
                        .longest_name = find_longest_name(handle),
                        .has_schemas = info_mask(handle, SQL_SCHEMA_USAGE) & SQL_SU_DML_STATEMENTS,
                        .has_aliases = info_short(handle, SQL_CORRELATION_NAME, SQL_CN_NONE) != SQL_CN_NONE,
                        .has_procedures = text_equal(info_text(handle, SQL_PROCEDURES, arena), "Y"),
                        .has_transactions = transactions != SQL_TC_NONE,
                        .ddl_commits = transactions != SQL_TC_ALL};
}

static bool lacks_function(const Error *error)
{
    return text_equal(error->sqlstate, "IM001") || text_equal(error->sqlstate, "HYC00");
}

/* Finishes the result. */
static bool collect(Result *result, SQLRETURN outcome, Arena *arena, Rows *rows, Error *error)
{
    SQLSMALLINT width = 0;
    bool ok = (SQL_SUCCEEDED(outcome) && SQL_SUCCEEDED(SQLNumResultCols(result->statement, &width))) ||
              odbc_fail_statement(result, error);
    if (!ok && lacks_function(error)) {
        error_clear(error);
        ok = true;
    }
    result->width = (size_t)width;
    Batch all = batch_make(result->width, (BatchLimits){SIZE_MAX, SIZE_MAX});
    bool done = false;
    ok = ok && (width == 0 || odbc_typed_transport.fetch(result, &all, &done, error));

    /* Older drivers lack the last columns. */
    enum {
        MOST_CATALOG_COLUMNS = 19
    };
    *rows = (Rows){ARENA_ARRAY(arena, Value, all.rows.count * MOST_CATALOG_COLUMNS), MOST_CATALOG_COLUMNS,
                   ok ? all.rows.count : 0};
    for (size_t r = 0; r < rows->count; r++)
        for (size_t c = 0; c < all.rows.width && c < MOST_CATALOG_COLUMNS; c++)
            rows_at(rows, r)[c] = value_copy(arena, &rows_at(&all.rows, r)[c]);
    batch_free(&all);
    odbc_finish(result);
    return ok;
}

static bool list_types(ConnectionHandle *handle, Arena *arena, Rows *rows, Error *error)
{
    Result *result = NULL;
    return odbc_allocate_statement(handle, &result, error) &&
           collect(result, SQLGetTypeInfo(result->statement, SQL_ALL_TYPES), arena, rows, error);
}

static DriverType read_type(const Rows *rows, size_t r)
{
    enum {
        NAME,
        CODE,
        SIZE,
        PARAMETERS = 5,
        SEARCHABLE = 8,
        UNSIGNED,
        MONEY,
        MOST_DIGITS = 14
    };
    const char *parameters = rows_text(rows, r, PARAMETERS);
    return (DriverType){.name = rows_text(rows, r, NAME),
                        .code = (int)rows_integer(rows, r, CODE),
                        .size = rows_integer(rows, r, SIZE),
                        .digits =
                            rows_text(rows, r, MOST_DIGITS) ? (int)rows_integer(rows, r, MOST_DIGITS) : -1,
                        .parameters = !parameters || !*parameters ? 0
                                      : strchr(parameters, ',')   ? 2
                                                                  : 1,
                        .is_unsigned = rows_integer(rows, r, UNSIGNED) == SQL_TRUE,
                        .is_special = rows_integer(rows, r, MONEY) == SQL_TRUE && !parameters,
                        .comparable = rows_integer(rows, r, SEARCHABLE) >= SQL_PRED_BASIC};
}

/* Asked for wide characters, a driver may refuse, give narrow ones, or give units of four bytes. */
static bool gives_utf16(ConnectionHandle *handle, const Rows *narrow, Arena *arena)
{
    Error ignored = {0};
    Rows wide;
    handle->options.wide_values = true;
    const bool same = list_types(handle, arena, &wide, &ignored) && wide.count > 0 && narrow->count > 0 &&
                      value_identical(wide.values, narrow->values);
    error_clear(&ignored);
    return same;
}

bool driver_start_typed(Connection *connection, Arena *arena, DriverInfo *info, DriverTypes *types,
                        Error *error)
{
    ConnectionHandle *handle = connection->handle;
    Rows rows = {0};
    connection->transport = &odbc_typed_transport;
    odbc_use_driver_timeouts(handle);
    if (!connection_check_usable(connection, error))
        return false;
    handle->info = read_info(handle, arena);
    const bool listed = list_types(handle, arena, &rows, error);
    handle->info.wide = listed && gives_utf16(handle, &rows, arena);
    if (!connection_note_result(connection, listed, error))
        return false;
    *types = (DriverTypes){0};
    for (size_t r = 0; r < rows.count; r++)
        if (rows_text(&rows, r, 0))
            *LIST_PUSH(arena, *types) = read_type(&rows, r);
    handle->options = (DriverOptions){.wide_values = handle->info.wide};
    *info = handle->info;
    return true;
}

bool driver_has_written(const Connection *connection)
{
    return connection->handle->written;
}

void driver_set_options(Connection *connection, const DriverOptions *options)
{
    connection->handle->options = *options;
}

#define LENGTH_OF(text) ((text) ? SQL_NTS : 0)
#define TABLE_NAMED(n) (n)[0], LENGTH_OF((n)[0]), (n)[1], LENGTH_OF((n)[1]), (n)[2], LENGTH_OF((n)[2])
#define ANY_TABLE NULL, 0, NULL, 0, NULL, 0

/* The narrow and the wide functions differ in their names and their characters alone. */
#define CALL_CATALOG(W, statement, function, n)                                                              \
    ((function) == CATALOG_TABLES        ? SQLTables##W(statement, TABLE_NAMED(n), NULL, 0)                  \
     : (function) == CATALOG_COLUMNS     ? SQLColumns##W(statement, TABLE_NAMED(n), NULL, 0)                 \
     : (function) == CATALOG_PRIMARY_KEY ? SQLPrimaryKeys##W(statement, TABLE_NAMED(n))                      \
     : (function) == CATALOG_INDEXES ? SQLStatistics##W(statement, TABLE_NAMED(n), SQL_INDEX_ALL, SQL_QUICK) \
     : (function) == CATALOG_IMPORTED_KEYS ? SQLForeignKeys##W(statement, ANY_TABLE, TABLE_NAMED(n))         \
                                           : SQLForeignKeys##W(statement, TABLE_NAMED(n), ANY_TABLE))

static SQLRETURN call_narrow(const Result *result, CatalogFunction function, const char *const parts[3])
{
    SQLCHAR *const names[] = {(SQLCHAR *)parts[0], (SQLCHAR *)parts[1], (SQLCHAR *)parts[2]};
    return (SQLRETURN)CALL_CATALOG(, result->statement, function, names);
}

static SQLRETURN call_wide(Result *result, CatalogFunction function, const char *const parts[3])
{
    SQLWCHAR *names[3] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = parts[i] ? odbc_widen(parts[i], strlen(parts[i]), &result->bound, NULL) : NULL;
    return (SQLRETURN)CALL_CATALOG(W, result->statement, function, names);
}

/* Drivers differ in what escapes a pattern's characters, so the usual escape is matched by a wildcard. */
static const char *as_pattern(const char *name, Arena *arena)
{
    char *pattern = arena_text(arena, name);
    for (char *c = pattern; c && *c; c++)
        if (*c == '\\' || *c == '[')
            *c = '_';
    return pattern;
}

bool driver_query_catalog(Connection *connection, CatalogFunction function, const char *catalog,
                          const Name *name, Arena *arena, Rows *rows, Error *error)
{
    ConnectionHandle *handle = connection->handle;
    Result *result = NULL;
    const bool patterns = function == CATALOG_TABLES || function == CATALOG_COLUMNS;
    const char *const parts[] = {function == CATALOG_TABLES ? as_pattern(catalog, arena) : catalog,
                                 patterns ? as_pattern(name->schema, arena) : name->schema,
                                 patterns ? as_pattern(name->name, arena) : name->name};
    const bool wide = odbc_needs_wide(handle, parts[0]) || odbc_needs_wide(handle, parts[1]) ||
                      odbc_needs_wide(handle, parts[2]);
    *rows = (Rows){0};
    return connection_check_usable(connection, error) &&
           connection_note_result(connection,
                                  odbc_allocate_statement(handle, &result, error) &&
                                      collect(result,
                                              (SQLRETURN)(wide ? call_wide(result, function, parts)
                                                               : call_narrow(result, function, parts)),
                                              arena, rows, error),
                                  error);
}

static SQLLEN attribute(const Result *result, size_t column, SQLUSMALLINT what)
{
    SQLLEN number = 0;
    SQLColAttribute(result->statement, (SQLUSMALLINT)(column + 1), what, NULL, 0, NULL, &number);
    return number;
}

DriverType driver_result_type(const Result *result, size_t column, Arena *arena)
{
    char *name = ARENA_ARRAY(arena, char, LONGEST_NAME);
    SQLSMALLINT code = 0;
    SQLULEN size = 0;
    SQLSMALLINT digits = -1;
    SQLSMALLINT nullable = 0;
    SQLColAttribute(result->statement, (SQLUSMALLINT)(column + 1), SQL_DESC_TYPE_NAME, name, LONGEST_NAME - 1,
                    NULL, NULL);
    SQLDescribeCol(result->statement, (SQLUSMALLINT)(column + 1), NULL, 0, NULL, &code, &size, &digits,
                   &nullable);
    return (DriverType){.name = name,
                        .code = code,
                        .size = (int64_t)size,
                        .digits = digits,
                        .is_unsigned = attribute(result, column, SQL_DESC_UNSIGNED) == SQL_TRUE};
}
