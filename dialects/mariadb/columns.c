/* Reads a table's columns and checks. A json column is a longtext with a check of its own. */
#include "dialects/mariadb/mariadb.h"

#include "base/number.h"

#include <string.h>

enum {
    NAME,
    TYPE,
    COLLATION,
    NULLABLE,
    DEFAULT,
    EXTRA,
    GENERATED,
    COMMENT
};

static DefaultKind clock_kind(const char *sql, const Type *type)
{
    static const struct {
        const char *function;
        DefaultKind kind;
    } clocks[] = {{"current_timestamp", DEFAULT_CURRENT_TIMESTAMP},
                  {"utc_timestamp", DEFAULT_CURRENT_TIMESTAMP},
                  {"curdate", DEFAULT_CURRENT_DATE},
                  {"utc_date", DEFAULT_CURRENT_DATE},
                  {"curtime", DEFAULT_CURRENT_TIME},
                  {"utc_time", DEFAULT_CURRENT_TIME}};
    const Token first = token_first(sql, TOKENS_BACKTICKS);
    for (size_t i = 0; token_next(token_closing(token_next(first))).kind == TOKEN_END && i < COUNT_OF(clocks);
         i++)
        if (token_is(first, clocks[i].function))
            return type->kind == TYPE_DATE   ? DEFAULT_CURRENT_DATE
                   : type->kind == TYPE_TIME ? DEFAULT_CURRENT_TIME
                                             : clocks[i].kind;
    return DEFAULT_EXPRESSION;
}

/* 'text', a number or b'101', with nothing computed. */
static const char *literal_of(const char *sql, Arena *arena)
{
    const Token first = token_first(sql, TOKENS_BACKTICKS);
    Decimal number;
    if (decimal_parse(sql, strlen(sql), &number))
        return sql;
    if (text_starts(sql, "b'")) {
        uint64_t bits = 0;
        for (const char *c = sql + 2; *c == '0' || *c == '1'; c++)
            bits = 2 * bits + (*c == '1');
        return arena_format(arena, "%ju", (uintmax_t)bits);
    }
    return first.kind == TOKEN_STRING && !*first.end ? token_value(first, arena) : NULL;
}

static void read_default(const char *sql, Column *column, Arena *arena)
{
    if (!sql || text_equal(sql, "NULL"))
        return;
    Value literal = value_string(literal_of(sql, arena));
    if (text_starts_fold(sql, "x'") && strchr(sql + 2, '\'') == sql + strlen(sql) - 1) {
        const size_t digits = strlen(sql) - strlen("x''");
        char *bytes = arena_copy(arena, sql + 2, digits);
        if (column->type.kind == TYPE_BYTES && hex_decode(bytes, digits, bytes))
            literal = value_bytes(bytes, digits / 2);
    }
    column->default_sql = sql;
    if (literal.class != VALUE_NULL && mariadb_decode(&column->type, &literal, &column->default_value, arena))
        column->default_kind = DEFAULT_LITERAL;
    else
        column->default_kind = clock_kind(sql, &column->type);
}

static const char *checked_json(const char *clause, Arena *arena)
{
    const Token first = token_first(clause, TOKENS_BACKTICKS);
    const Token name = token_next(token_next(first));
    return token_is(first, "json_valid") && name.kind == TOKEN_QUOTED_NAME && text_equal(name.end, ")")
               ? token_value(name, arena)
               : NULL;
}

static bool read_checks(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT CONSTRAINT_NAME, CHECK_CLAUSE, LEVEL = 'Column' FROM information_schema.CHECK_CONSTRAINTS"
            " WHERE CONSTRAINT_SCHEMA = %L AND TABLE_NAME = %L",
            table->name.schema, table->name.name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *clause = mariadb_unescape(rows_text(&rows, i, 1), arena);
        const char *json = checked_json(clause, arena);
        const size_t index = json ? table_column_index(table, json) : NOT_FOUND;
        Column *column = index == NOT_FOUND ? NULL : &table->columns.items[index];
        if (column && mariadb_is_type(column, "longtext") && text_equal(column->collation, "utf8mb4_bin")) {
            mariadb_read_type(column, "json", NULL, NULL, arena);
            column->collation = NULL;
            column->loose = false;
        } else {
            *LIST_PUSH(arena, table->checks) =
                (Definition){rows_flag(&rows, i, 2) ? NULL : rows_text(&rows, i, 0),
                             arena_format(arena, "CHECK (%s)", clause)};
        }
    }
    return true;
}

bool mariadb_read_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA,"
                       " GENERATION_EXPRESSION, COLUMN_COMMENT FROM information_schema.COLUMNS"
                       " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L ORDER BY ORDINAL_POSITION",
                       table->name.schema, table->name.name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        Column *column = LIST_PUSH(arena, table->columns);
        const char *extra = rows_text(&rows, i, EXTRA);
        column->name = rows_text(&rows, i, NAME);
        mariadb_read_type(column, rows_text(&rows, i, TYPE), rows_text(&rows, i, COLLATION),
                          rows_text(&rows, i, COMMENT), arena);
        if (table->kind == TABLE_VIEW)
            continue;
        column->not_null = text_equal(rows_text(&rows, i, NULLABLE), "NO");
        column->generated = mariadb_unescape(rows_text(&rows, i, GENERATED), arena);
        column->stored = strstr(extra, "STORED") != NULL;
        column->follows_updates = text_contains_fold(extra, "on update");
        if (strstr(extra, "auto_increment") && column->type.kind == TYPE_INTEGER)
            column->identity = IDENTITY_NEVER_REUSED;
        else if (!column->generated)
            read_default(mariadb_unescape(rows_text(&rows, i, DEFAULT), arena), column, arena);
    }
    return table->kind == TABLE_VIEW || read_checks(session, table, arena, error);
}
