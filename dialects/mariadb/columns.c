/* Reads a table's columns and checks. A json column is a longtext with a check of its own. */
#include "dialects/mariadb/show_create.h"
#include "dialects/revision.h"

#include "base/number.h"

#include <stdlib.h>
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

enum {
    MICROSECOND_DIGITS = 6
};

static DefaultKind current_time_kind(const char *sql, const Type *type)
{
    static const struct {
        const char *function;
        DefaultKind kind;
    } clocks[] = {{"current_timestamp", DEFAULT_CURRENT_TIMESTAMP},
                  {"now", DEFAULT_CURRENT_TIMESTAMP},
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

void mariadb_read_computed_default(const char *sql, Column *column)
{
    column->default_kind = current_time_kind(sql, &column->type);
    if (column->default_kind == DEFAULT_EXPRESSION)
        return;
    const char *digits = strchr(sql, '(');
    column->default_is_local = !text_starts(sql, "utc_") && column->type.kind != TYPE_INSTANT;
    column->default_dropped_digits = MICROSECOND_DIGITS - (digits ? (int)strtol(digits + 1, NULL, 10) : 0);
}

/* The value of a default that is a plain 'text', number or b'101'; NULL for an expression. */
static const char *literal_of(const char *sql, Arena *arena)
{
    const Token first = token_first(sql, TOKENS_BACKTICKS);
    Decimal number;
    if (decimal_parse(sql, strlen(sql), &number))
        return sql;
    /* dpr writes a float's default so, which keeps ALTER TABLE from rounding it. */
    const char *cast = sql + (*sql == '(');
    const char *end = text_starts(cast, "cast(") ? strstr(cast, " as float)") : NULL;
    cast += end ? strlen("cast(") : 0;
    if (end && strlen(end) == strlen(" as float)") + (*sql == '(') &&
        decimal_parse(cast, (size_t)(end - cast), &number))
        return arena_copy(arena, cast, (size_t)(end - cast));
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
        mariadb_read_computed_default(sql, column);
}

static const char *checked_json(const char *clause, Arena *arena)
{
    const Token first = token_first(clause, TOKENS_BACKTICKS);
    const Token name = token_next(token_next(first));
    return token_is(first, "json_valid") && name.kind == TOKEN_QUOTED_NAME && text_equal(name.end, ")")
               ? token_value(name, arena)
               : NULL;
}

/* Adds a check, unless it is the one that makes a column JSON. A column constraint has no name. */
static void add_check(Table *table, Definition check, const char *clause, Arena *arena)
{
    const char *json = checked_json(clause, arena);
    const size_t index = json ? table_column_index(table, json) : NOT_FOUND;
    Column *column = index == NOT_FOUND ? NULL : &table->columns.items[index];
    if (column && mariadb_is_type(column, "longtext") && text_equal(column->collation, "utf8mb4_bin")) {
        mariadb_read_type(column, "json", NULL, NULL, arena);
        column->collation = NULL;
        column->loose = false;
        return;
    }
    check.sql = arena_format(arena, "CHECK (%s)", clause);
    *LIST_PUSH(arena, table->checks) = check;
}

/* A range check that was added to a column's definition ends with its name: AND 'name' <> ''. */
static const char *find_range_check_name(const char *clause, Arena *arena)
{
    for (Token token = token_first(clause, TOKENS_BACKTICKS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.kind == TOKEN_STRING && text_starts(token.start + 1, RANGE_CHECK_PREFIX) &&
            text_equal(token.end, " <> '')"))
            return token_value(token, arena);
    return NULL;
}

static const char *text_in_parentheses(const char *enclosed, Arena *arena)
{
    return arena_copy(arena, enclosed + 1, strlen(enclosed) - strlen("()"));
}

static void read_table_checks(const CreateText *text, Table *table, Arena *arena)
{
    for (size_t i = 0; i < text->constraints.count; i++) {
        const Token first = token_first(text->constraints.items[i], TOKENS_BACKTICKS);
        const Token name = token_next(first);
        if (token_is(first, "CONSTRAINT") && token_is(token_next(name), "CHECK"))
            add_check(table, (Definition){.name = token_value(name, arena)},
                      text_in_parentheses(token_next(token_next(name)).start, arena), arena);
    }
}

/*
 * The column's clauses from SHOW CREATE TABLE. information_schema has question marks for the characters that
 * utf8mb3 lacks, so it is used only for a login that cannot run that.
 */
static ColumnText find_text(const ColumnText *texts, size_t count, const Rows *rows, size_t row, Arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(texts[i].name, rows_text(rows, row, NAME)))
            return texts[i];
    return (ColumnText){.default_sql = mariadb_unescape(rows_text(rows, row, DEFAULT), arena),
                        .generated = mariadb_unescape(rows_text(rows, row, GENERATED), arena)};
}

/* SHOW CREATE TABLE leaves out the reference system of a geometry. */
static bool read_reference_system(Session *session, const Table *table, const Column *column,
                                  TextList *attributes, Arena *arena, Error *error)
{
    int64_t id = 0;
    if (column->type.kind != TYPE_BYTES || mariadb_is_long(column) || strstr(column->declared, "binary"))
        return true;
    if (!session_query_integer(session, &id, error,
                               "SELECT SRID FROM information_schema.GEOMETRY_COLUMNS"
                               " WHERE G_TABLE_SCHEMA = BINARY %L AND G_TABLE_NAME = BINARY %L"
                               " AND G_GEOMETRY_COLUMN = %L",
                               table->name.schema, table->name.name, column->name))
        return false;
    if (id != 0)
        texts_add(arena, attributes, session_format(session, arena, MARIADB_REFERENCE_SYSTEM "%q", id));
    return true;
}

/*
 * COMMENT 'UTC', which marks a datetime column that holds instants, counts as part of the type and not as an
 * attribute.
 */
static bool read_attributes(Session *session, const Table *table, const ColumnText *text, Column *column,
                            Arena *arena, Error *error)
{
    TextList attributes = {0};
    if (!read_reference_system(session, table, column, &attributes, arena, error))
        return false;
    for (size_t i = 0; i < text->attributes.count; i++)
        if (!text_ends_fold(column->declared, text->attributes.items[i]))
            texts_add(arena, &attributes, text->attributes.items[i]);
    column->attributes = attributes.count > 0 ? texts_join(arena, &attributes, " ") : NULL;
    return true;
}

static bool read_column_clauses(Session *session, Table *table, const ColumnText *text, const char *extra,
                                Column *column, Arena *arena, Error *error)
{
    const char *default_sql = text->default_sql;
    column->generated = text->generated;
    column->check = text->check ? arena_format(arena, "CHECK %s", text->check) : NULL;
    column->stored = strstr(extra, "STORED") != NULL;
    column->follows_updates = text_contains_fold(extra, "on update");
    if (strstr(extra, "auto_increment") && column->type.kind == TYPE_INTEGER) {
        column->identity = IDENTITY_NEVER_REUSED;
    } else if (strstr(extra, "auto_increment")) {
        *LIST_PUSH(arena, table->properties) =
            (Property){.label = arena_format(arena, "the AUTO_INCREMENT of %s", column->name)};
    } else if (!column->generated && default_sql) {
        if (!mariadb_read_exact_default(session, table, column, &default_sql, arena, error))
            return false;
        read_default(default_sql, column, arena);
    }
    return read_attributes(session, table, text, column, arena, error);
}

static bool read_columns(Session *session, const CreateText *text, bool in_full, Table *table, Arena *arena,
                         Error *error)
{
    Rows rows;
    ColumnText *texts = ARENA_ARRAY(arena, ColumnText, text->columns.count);
    for (size_t i = 0; i < text->columns.count; i++)
        texts[i] = mariadb_split_column(text->columns.items[i], arena);
    if (!session_query(session, arena, &rows, error,
                       "SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA,"
                       " GENERATION_EXPRESSION, COLUMN_COMMENT FROM information_schema.COLUMNS"
                       " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L ORDER BY ORDINAL_POSITION",
                       table->name.schema, table->name.name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        if (text_equal(rows_text(&rows, i, NAME), MARIADB_ROW_COLUMN) ||
            text_starts(rows_text(&rows, i, NAME), MARIADB_TERM_PREFIX))
            continue;
        Column *column = LIST_PUSH(arena, table->columns);
        column->name = rows_text(&rows, i, NAME);
        mariadb_read_type(column, rows_text(&rows, i, TYPE), rows_text(&rows, i, COLLATION),
                          rows_text(&rows, i, COMMENT), arena);
        if (in_full && !mariadb_read_labels(session, table, column, arena, error))
            return false;
        if (table->kind == TABLE_VIEW)
            continue;
        const ColumnText own = find_text(texts, text->columns.count, &rows, i, arena);
        column->not_null = text_equal(rows_text(&rows, i, NULLABLE), "NO");
        if (in_full &&
            !read_column_clauses(session, table, &own, rows_text(&rows, i, EXTRA), column, arena, error))
            return false;
    }
    for (size_t i = 0; i < text->columns.count; i++)
        if (texts[i].check)
            add_check(table, (Definition){.name = find_range_check_name(texts[i].check, arena)},
                      text_in_parentheses(texts[i].check, arena), arena);
    read_table_checks(text, table, arena);
    return true;
}

bool mariadb_describe_columns(Session *session, const CreateText *text, Table *table, Arena *arena,
                              Error *error)
{
    return read_columns(session, text, true, table, arena, error);
}

bool mariadb_read_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    CreateText text;
    return mariadb_show_create(session, &table->name, arena, &text, error) &&
           read_columns(session, &text, false, table, arena, error);
}
