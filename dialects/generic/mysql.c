/* Reads from information_schema what a MySQL or MariaDB driver reports incompletely or wrongly. */
#include "dialects/generic/generic.h"

#include "base/number.h"
#include "dialects/cursor.h"
#include "dialects/mariadb/mariadb.h"
#include "dialects/revision.h"

#include <string.h>

#define OF_TABLE " WHERE TABLE_SCHEMA = database() AND TABLE_NAME = %L"

enum {
    NAME,
    TYPE,
    COLLATION,
    EXTRA,
    DEFAULT,
    GENERATED,
    COMMENT,
    IS_MARIADB
};

static bool read_columns(Session *session, const Table *table, Arena *arena, Rows *rows, Error *error)
{
    return session_query(session, arena, rows, error,
                         "SELECT COLUMN_NAME, CAST(COLUMN_TYPE AS CHAR), COLLATION_NAME, ifnull(EXTRA, ''),"
                         " CAST(COLUMN_DEFAULT AS CHAR), nullif(CAST(GENERATION_EXPRESSION AS CHAR), ''),"
                         " COLUMN_COMMENT <> '', locate('MariaDB', version()) > 0"
                         " FROM information_schema.COLUMNS" OF_TABLE " ORDER BY ORDINAL_POSITION",
                         table->name.name);
}

/* NULL where the driver has not reported the column of this row. */
static Column *column_at(Table *table, const Rows *rows, size_t row)
{
    for (size_t i = 0; rows_text(rows, row, TYPE) && i < table->columns.count; i++)
        if (text_equal(table->columns.items[i].name, rows_text(rows, row, NAME)))
            return &table->columns.items[i];
    return NULL;
}

static Column native_column(const Rows *rows, size_t row, Arena *arena)
{
    Column native = {0};
    mariadb_read_type(&native, rows_text(rows, row, TYPE), rows_text(rows, row, COLLATION), NULL, arena);
    return native;
}

static bool read_counter(Session *session, const Table *table, Column *column, Error *error)
{
    int64_t next = 0;
    if (!session_query_integer(session, &next, error,
                               "SELECT if(AUTO_INCREMENT >> 63, 0, AUTO_INCREMENT)"
                               " FROM information_schema.TABLES" OF_TABLE,
                               table->name.name))
        return false;
    column->identity = IDENTITY_DEFAULT;
    column->counter = next > 0 ? next - 1 : 0;
    return true;
}

/*
 * The driver reports JSON and UUIDs as bytes, and omits fractional seconds and the character set. Its types
 * for integers and bits are kept, because parameters are bound by them. The exception is an unsigned bigint,
 * which it reports as a decimal, and which then could not be an identity.
 */
bool generic_correct_mysql_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!read_columns(session, table, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        Column *column = column_at(table, &rows, r);
        if (!column)
            continue;
        Column native = native_column(&rows, r, arena);
        if (native.type.kind == TYPE_INSTANT)
            native.type.kind = TYPE_TIMESTAMP;
        if (native.type.kind != TYPE_INTEGER || mariadb_is_type(&native, "bigint"))
            column->type = native.type;
        if (text_starts(rows_text(&rows, r, EXTRA), "auto_increment") && column->type.kind == TYPE_INTEGER &&
            !read_counter(session, table, column, error))
            return false;
    }
    mariadb_keep_integers(table);
    return true;
}

static void add_uncopied_property(Table *table, const char *label, Arena *arena)
{
    *LIST_PUSH(arena, table->properties) = (Property){.label = label};
}

/* MariaDB prints a constant as SQL. MySQL prints it bare, and marks all other defaults since version 8. */
static bool is_constant(const Rows *rows, size_t row, const Column *column)
{
    const char *sql = rows_text(rows, row, DEFAULT);
    if (!rows_flag(rows, row, IS_MARIADB))
        return !text_contains_fold(rows_text(rows, row, EXTRA), "DEFAULT_GENERATED") &&
               !(text_starts(sql, "CURRENT_TIMESTAMP") && column->type.kind == TYPE_TIMESTAMP);
    Decimal number;
    const Token first = token_first(sql + (*sql == 'b' || *sql == 'x'), TOKENS_BACKTICKS);
    return decimal_parse(sql, strlen(sql), &number) || (first.kind == TOKEN_STRING && !*first.end);
}

/* A TIMESTAMP column is read in UTC, so a default of the current time must give UTC too. */
static void read_default(const Rows *rows, size_t row, Column *column, Arena *arena)
{
    const char *sql = rows_text(rows, row, DEFAULT);
    column->default_kind = DEFAULT_NONE;
    column->default_value = (Value){0};
    column->default_sql = NULL;
    if (!sql || (rows_flag(rows, row, IS_MARIADB) && text_equal(sql, "NULL")))
        return;
    column->default_sql = sql;
    if (is_constant(rows, row, column)) {
        column->default_kind = DEFAULT_LITERAL;
        return;
    }
    mariadb_read_computed_default(sql, column);
    column->default_is_local =
        column->default_is_local && native_column(rows, row, arena).type.kind != TYPE_INSTANT;
}

typedef struct DefaultReader {
    Table *table;
    Arena *arena;
} DefaultReader;

/*
 * Sets the default from the value of DEFAULT(column). MySQL gives NULL for a NOT NULL column of an empty
 * table. The catalog's text is then used, unless it may be wrong: there bytes end at a zero, and a question
 * mark replaces what utf8mb3 lacks.
 */
static void set_constant_default(Column *column, const Value *stored, Arena *arena)
{
    const Value printed = value_string(column->default_sql);
    if (stored->class != VALUE_NULL)
        column->default_value = value_copy(arena, stored);
    else if (column->type.kind == TYPE_BYTES || strchr(column->default_sql, '?') ||
             !mariadb_decode(&column->type, &printed, &column->default_value, arena))
        column->default_kind = DEFAULT_EXPRESSION;
}

static bool set_constant_defaults(void *context, Value *row, Error *error)
{
    const DefaultReader *reader = context;
    (void)error;
    for (size_t i = 0; i < reader->table->columns.count; i++)
        if (reader->table->columns.items[i].default_kind == DEFAULT_LITERAL)
            set_constant_default(&reader->table->columns.items[i], row++, reader->arena);
    return true;
}

/* Reads the exact constant defaults. The outer join gives DEFAULT() a row even if the table is empty. */
static bool read_constant_defaults(Session *session, Table *table, Arena *arena, Error *error)
{
    Selection selection = {0};
    TextList names = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (column->default_kind != DEFAULT_LITERAL)
            continue;
        texts_add(arena, &names, column->name);
        selection_add(&selection, arena, session_format(session, arena, "DEFAULT(t.%I)", column->name),
                      column->type);
    }
    selection.from =
        session_format(session, arena, "(SELECT 1) one LEFT JOIN (SELECT %N FROM %T LIMIT 1) t ON true",
                       &names, &table->name);
    return selection.fields.count == 0 ||
           cursor_each(session, &selection, (BatchLimits){1, SIZE_MAX}, set_constant_defaults,
                       &(DefaultReader){table, arena}, error);
}

static void read_attributes(const Rows *rows, size_t row, Table *table, Column *column, Arena *arena)
{
    const char *extra = rows_text(rows, row, EXTRA);
    const Column native = native_column(rows, row, arena);
    column->collation = rows_text(rows, row, COLLATION);
    column->loose = column->loose && native.loose;
    column->generated = rows_text(rows, row, GENERATED);
    column->follows_updates = text_contains_fold(extra, "on update");
    if (mariadb_is_type(&native, "enum") || mariadb_is_type(&native, "set"))
        add_uncopied_property(table, arena_format(arena, "the list of labels of %s", column->name), arena);
    if (text_contains_fold(extra, "INVISIBLE"))
        add_uncopied_property(table, arena_format(arena, "the attribute INVISIBLE of %s", column->name),
                              arena);
    if (text_starts(extra, "auto_increment") && column->identity == IDENTITY_NONE)
        add_uncopied_property(table, arena_format(arena, "the AUTO_INCREMENT of %s", column->name), arena);
    if (rows_flag(rows, row, COMMENT))
        add_uncopied_property(table, arena_format(arena, "the comment on %s", column->name), arena);
}

/* The driver reports full-text, spatial and prefix indexes as ordinary indexes on whole columns. */
static bool read_special_indexes(Session *session, Table *table, Arena *arena, Error *error)
{
    enum {
        INDEX,
        IS_UNIQUE
    };
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT DISTINCT INDEX_NAME, NON_UNIQUE = 0 FROM information_schema.STATISTICS" OF_TABLE
            " AND (INDEX_TYPE IN ('FULLTEXT', 'SPATIAL') OR (NON_UNIQUE = 0 AND SUB_PART IS NOT NULL))",
            table->name.name))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        const char *name = rows_text(&rows, r, INDEX);
        if (rows_flag(&rows, r, IS_UNIQUE))
            add_uncopied_property(
                table, arena_format(arena, "the uniqueness of column prefixes in the index %s", name), arena);
        for (size_t i = 0; !rows_flag(&rows, r, IS_UNIQUE) && i < table->indexes.count; i++)
            if (text_equal(table->indexes.items[i].name, name))
                table->indexes.items[i].special = true;
    }
    return true;
}

bool generic_describe_mysql_for_copy(Session *session, Session *target, Table *table, Arena *arena,
                                     Error *error)
{
    (void)target;
    Rows rows;
    if (table->kind != TABLE_PLAIN || !table->name.name)
        return true;
    if (!read_columns(session, table, arena, &rows, error))
        return false;
    if (rows.count == 0)
        return true;
    *table = *revision_start(table, arena);
    for (size_t r = 0; r < rows.count; r++) {
        Column *column = column_at(table, &rows, r);
        if (!column)
            continue;
        read_default(&rows, r, column, arena);
        read_attributes(&rows, r, table, column, arena);
    }
    return read_constant_defaults(session, table, arena, error) &&
           read_special_indexes(session, table, arena, error);
}
