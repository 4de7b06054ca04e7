#include "dialects/statements.h"

static const Column copies_column = {.type = {.kind = TYPE_INTEGER}, .base_type = "bigint"};

const SqlFormats common_formats = {
    .limit = " LIMIT %q",
    .as_text = "CAST(%s AS TEXT)",
    .as_bigint = "CAST(%q AS BIGINT)",
    .add_column = "ALTER TABLE %T ADD %I %s",
    .rename_column = "ALTER TABLE %T RENAME COLUMN %I TO %I",
    .drop_column = "ALTER TABLE %T DROP COLUMN %I",
    .alter_table = "ALTER TABLE ",
    .set_default = " ALTER %I SET DEFAULT (%s)",
    .create_table_as = "CREATE TABLE %C AS %s",
};

const char *statement_limit(const Session *session, int64_t rows, Arena *arena)
{
    return session_format(session, arena, session->dialect->formats->limit, rows);
}

const char *statement_one_row(const Session *session, int64_t skipped, Arena *arena)
{
    return session_format(session, arena, "%s OFFSET %q", statement_limit(session, 1, arena), skipped);
}

const char *statement_drop_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    const SchemaOps *schema = session->dialect->schema;
    if (schema->drop_index)
        return schema->drop_index(session, table, index, arena);
    return session_format(session, arena, "DROP INDEX IF EXISTS %T",
                          &(Name){table->name.schema, index->name});
}

bool statement_find_orphan(Session *session, const ForeignKey *key, const char *equals, bool *found,
                           Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT 1 FROM %T AS c WHERE ", &key->child);
    for (size_t i = 0; i < key->columns.count; i++)
        sql_add(&sql, "c.%I IS NOT NULL AND ", key->columns.items[i]);
    sql_add(&sql, "NOT EXISTS (SELECT 1 FROM %T AS p WHERE ", &key->parent);
    for (size_t i = 0; i < key->columns.count; i++)
        sql_add_item(&sql, i, " AND ", "p.%I %s c.%I", key->parent_columns.items[i], equals,
                     key->columns.items[i]);
    int64_t any = 0;
    const bool ok = session_query_integer(session, &any, error, "%s) LIMIT 1", sql_text(&sql));
    sql_free(&sql);
    *found = any != 0;
    return ok;
}

bool column_is_updatable(const Column *column)
{
    return !column->generated && column->identity != IDENTITY_ALWAYS;
}

bool row_desc_is_updatable(const RowDesc *row_desc)
{
    for (size_t i = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].is_key && column_is_updatable(row_desc->columns[i].column))
            return true;
    return false;
}

static const char *source_of(const Session *session, const RowDesc *row_desc, WriteKind kind,
                             RowSource source, Arena *arena, ValueList *parameters)
{
    const Column **columns = ARENA_ARRAY(arena, const Column *, source.rows->width);
    for (size_t i = 0; i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        if (row_column->is_key || (kind != WRITE_DELETE && !row_column->column->generated))
            columns[i] = row_column->column;
        if (kind == WRITE_REKEY && row_column->is_key)
            columns[row_desc->width + i] = row_column->column;
    }
    if (kind == WRITE_REMOVE)
        columns[row_desc->width] = &copies_column;

    Sql sql = session_sql(session);
    source.columns = columns;
    source.table = row_desc->table;
    source.native = session->address.native && !encoding_converts(session->connection.encoding);
    session->dialect->rows->add_source(&sql, &source, arena, parameters);
    return sql_finish(&sql, arena);
}

const char *statement_source(const Session *session, const RowDesc *row_desc, WriteKind kind,
                             const Rows *rows, Arena *arena, ValueList *parameters)
{
    return source_of(session, row_desc, kind, (RowSource){.rows = rows}, arena, parameters);
}

static const char *equals_of(const Column *column)
{
    return column && column->equals ? column->equals : "=";
}

static bool needs_arrays(const Column *column)
{
    return column && column->equals_is_ambiguous;
}

void statement_add_key_match(Sql *sql, const RowDesc *row_desc, size_t offset)
{
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (row_desc->columns[i].is_key)
            sql_add_item(
                sql, n++, " AND ",
                needs_arrays(row_desc->columns[i].column) ? "ARRAY[t.%I] %s ARRAY[v.c%z]" : "t.%I %s v.c%z",
                row_desc->columns[i].column->name, equals_of(row_desc->columns[i].column), offset + i);
}

RowDesc statement_add_stage(Sql *sql, Session *session, const char *schema, const RowDesc *row_desc,
                            Arena *arena)
{
    Table *table = ARENA_NEW(arena, Table);
    table->name = (Name){schema, arena_format(arena, "dpr_stage_%zu", ++session->serial)};
    const RowDesc staging = {table, ARENA_ARRAY(arena, RowColumn, row_desc->width), row_desc->width, false};

    sql_add(sql, "%T (", &table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        Column *column = ARENA_NEW(arena, Column);
        *column = *row_desc->columns[i].column;
        column->name = arena_format(arena, "c%zu", i);
        column->generated = NULL;
        staging.columns[i] = (RowColumn){column, false, row_desc->columns[i].converted};
        sql_add_item(sql, i, ", ", "%I %s", column->name, column->base_type);
    }
    sql_add(sql, ")");
    return staging;
}

void statement_add_columns(Sql *sql, const RowDesc *row_desc)
{
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, ", ", "%I", row_desc->columns[i].column->name);
}

static void add_insert(Sql *sql, const RowDesc *row_desc, const char *source, WriteClauses clauses)
{
    sql_add(sql, "INSERT%s INTO %T (", clauses.after_verb, &row_desc->table->name);
    statement_add_columns(sql, row_desc);
    sql_add(sql, ")%s SELECT ", clauses.after_columns);
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, ", ", "v.c%z", i);
    sql_add(sql, " FROM %s AS v", source);
}

static void add_assignments(Sql *sql, const RowDesc *row_desc, bool with_key)
{
    for (size_t i = 0, count = 0; i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        if (row_column->is_key ? with_key && !row_column->column->generated
                               : column_is_updatable(row_column->column))
            sql_add_item(sql, count++, ", ", "%I = v.c%z", row_column->column->name, i);
    }
}

/* IN compares by a plain =. It is used where that will do, as SQLite forgets the alias of a view that it
 * deletes from. */
static void add_delete(Sql *sql, const RowDesc *row_desc, const char *table, const char *source)
{
    for (size_t i = 0; i < row_desc->width; i++) {
        if (!row_desc->columns[i].is_key ||
            !(row_desc->columns[i].column->equals || needs_arrays(row_desc->columns[i].column)))
            continue;
        sql_add(sql, "DELETE FROM %s AS t WHERE EXISTS (SELECT 1 FROM %s AS v WHERE ", table, source);
        statement_add_key_match(sql, row_desc, 0);
        sql_add(sql, ")");
        return;
    }
    sql_add(sql, "DELETE FROM %s WHERE (", table);
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (row_desc->columns[i].is_key)
            sql_add_item(sql, n++, ", ", "%I.%I", row_desc->table->name.name,
                         row_desc->columns[i].column->name);
    sql_add(sql, ") IN (SELECT ");
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (row_desc->columns[i].is_key)
            sql_add_item(sql, n++, ", ", "v.c%z", i);
    sql_add(sql, " FROM %s AS v)", source);
}

void statement_add_write(Sql *sql, const Session *session, const RowDesc *row_desc, WriteKind kind,
                         const char *source, WriteClauses clauses)
{
    Arena arena = {0};
    const char *table = session->dialect->rows->own_rows(session, row_desc->table, &arena);
    if (kind == WRITE_DELETE) {
        add_delete(sql, row_desc, table, source);
    } else if (kind == WRITE_UPDATE || kind == WRITE_REKEY) {
        sql_add(sql, "UPDATE%s %s AS t SET ", clauses.after_verb, table);
        add_assignments(sql, row_desc, kind == WRITE_REKEY);
        sql_add(sql, " FROM %s AS v WHERE ", source);
        statement_add_key_match(sql, row_desc, kind == WRITE_REKEY ? row_desc->width : 0);
    } else {
        add_insert(sql, row_desc, source, clauses);
    }
    if (kind == WRITE_INSERT_MISSING) {
        sql_add(sql, " WHERE NOT EXISTS (SELECT 1 FROM %s AS t WHERE ", table);
        statement_add_key_match(sql, row_desc, 0);
        sql_add(sql, ")");
    }
    arena_free(&arena);
}

bool statement_run(Session *session, Sql *sql, const ValueList *parameters, int64_t *changed, Error *error)
{
    const Statement statement = {sql_text(sql), parameters->items, parameters->count};
    const bool ok = session_run(session, &statement, changed, error);
    sql_free(sql);
    return ok;
}

void statement_match(const Session *session, const RowDesc *row_desc, const Rows *rows, const ForeignKey *via,
                     const Table *child, Arena *arena, Selection *selection)
{
    const RowOps *ops = session->dialect->rows;
    const RowSource keys = {.rows = rows, .numbered = true};
    Sql sql = session_sql(session);
    sql_add(&sql, "%s v JOIN %s t ON ",
            source_of(session, row_desc, WRITE_DELETE, keys, arena, &selection->parameters),
            ops->own_rows(session, row_desc->table, arena));
    statement_add_key_match(&sql, row_desc, 0);
    if (via) {
        sql_add(&sql, " JOIN %s r ON ", ops->own_rows(session, child, arena));
        for (size_t i = 0; i < via->columns.count; i++) {
            const Column *referred = table_column(row_desc->table, via->parent_columns.items[i]);
            sql_add_item(&sql, i, " AND ",
                         needs_arrays(referred) ? "ARRAY[t.%I] %s ARRAY[r.%I]" : "t.%I %s r.%I",
                         via->parent_columns.items[i], equals_of(referred), via->columns.items[i]);
        }
    }
    selection->from = sql_finish(&sql, arena);
}
