/*
 * Writes rows as a VALUES list of parameters, or row by row where the transport keeps statements prepared.
 * Reals are always bound, because SQLite parses some literals inexactly.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/statements.h"

/*
 * The ODBC driver compiles a statement at each execution, and a larger statement costs more for each value.
 */
enum {
    MOST_VALUES = 1000
};

static const char *own_rows(const Session *session, const Table *table, Arena *arena)
{
    return session_format(session, arena, "%T", &table->name);
}

/* A text may hold any bytes. The concatenation takes away the affinity that the cast would give it. */
static const char *literal_of(const Session *session, const Column *column, const char *value, Arena *arena)
{
    (void)column;
    return session_format(session, arena,
                          "CASE typeof(%s) WHEN 'text' THEN '(CAST(x''' || hex(%s) || ''' AS TEXT) || '''')'"
                          " ELSE replace(quote(%s), 'Inf', '9e999') END",
                          value, value, value);
}

static void add_source(Sql *sql, const RowSource *source, Arena *arena, ValueList *parameters)
{
    const Rows *rows = source->rows;
    size_t count = 0;
    sql_add(sql, "(SELECT ");
    for (size_t i = 0; i < rows->width; i++) {
        if (source->columns[i]) {
            sql_add_item(sql, count, ", ", "column%z AS c%z", count + 1, i);
            count++;
        }
    }
    if (source->numbered)
        sql_add(sql, ", column%z AS n", count + 1);

    sql_add(sql, " FROM (VALUES ");
    for (size_t r = 0; r < rows->count; r++) {
        const char *separator = r ? ",(" : "(";
        for (size_t i = 0; i < rows->width; i++) {
            const Column *column = source->columns[i];
            const Value *value = &rows_at(rows, r)[i];
            if (!column)
                continue;
            const bool as_bytes = column->traits && sqlite_utf16_needs_bytes(column, value);
            buffer_add(&sql->text, separator);
            buffer_add(&sql->text, as_bytes ? "?||''" : "?");
            separator = ",";
            *LIST_PUSH(arena, *parameters) = as_bytes ? sqlite_utf16_bytes(column, value, arena) : *value;
        }
        sql_add(sql, source->numbered ? ",%z)" : ")", r);
    }
    sql_add(sql, "))");
}

/*
 * Deletes a number of equal rows from a table without a key. Equal means the same storage class and the same
 * bytes. The plain IS lets SQLite use an index that has the column's collation.
 */
static void add_remove(Sql *sql, const RowDesc *row_desc, const char *source, Arena *arena)
{
    const TextList identity = sqlite_row_identity(row_desc->table, arena);
    sql_add(sql, "DELETE FROM %T WHERE (%N) IN (SELECT ", &row_desc->table->name, &identity);
    for (size_t i = 0; i < identity.count; i++)
        sql_add_item(sql, i, ", ", "id%z", i);
    sql_add(sql, " FROM (SELECT ");
    for (size_t i = 0; i < identity.count; i++)
        sql_add(sql, "t.%I AS id%z, ", identity.items[i], i);
    sql_add(sql,
            "v.copies, row_number() OVER (PARTITION BY v.n) AS place"
            " FROM (SELECT *, sum(c%z) AS copies, row_number() OVER () AS n FROM %s GROUP BY ",
            row_desc->width, source);
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, ", ", "c%z, typeof(c%z)", i, i);

    sql_add(sql, ") AS v CROSS JOIN %T AS t ON ", &row_desc->table->name);
    for (size_t i = 0, n = 0; i < row_desc->width; i++) {
        const char *name = row_desc->columns[i].column->name;
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, " AND ",
                         "(t.%I IS v.c%z AND +t.%I IS v.c%z COLLATE BINARY AND typeof(t.%I) = typeof(v.c%z))",
                         name, i, name, i, name, i);
    }
    sql_add(sql, ") WHERE place <= copies)");
}

/*
 * An immediate foreign key is checked at the end of each statement, so a table that refers to itself needs
 * all its rows in one.
 */
static bool can_write_row_by_row(const Session *session, const Table *table, WriteKind kind)
{
    bool may = session->address.native && !session->dry_run && table->kind == TABLE_PLAIN &&
               !sqlite_encoding_traits(session) &&
               (kind == WRITE_INSERT || kind == WRITE_UPDATE || kind == WRITE_DELETE);
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        may = may && !text_equal_fold(table->foreign_keys.items[i].parent.name, table->name.name);
    return may;
}

static void add_single_insert(Sql *sql, const RowDesc *row_desc, WriteClauses clauses)
{
    sql_add(sql, "INSERT%s INTO %T (", clauses.after_verb, &row_desc->table->name);
    statement_add_columns(sql, row_desc);
    sql_add(sql, ") VALUES (");
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, ", ", "?%z", i + 1);
    sql_add(sql, ")");
}

static void add_single_change(Sql *sql, const RowDesc *row_desc, WriteKind kind, WriteClauses clauses)
{
    if (kind == WRITE_DELETE)
        sql_add(sql, "DELETE FROM %T AS t", &row_desc->table->name);
    else
        sql_add(sql, "UPDATE%s %T AS t SET ", clauses.after_verb, &row_desc->table->name);
    for (size_t i = 0, n = 0; kind == WRITE_UPDATE && i < row_desc->width; i++)
        if (!row_desc->columns[i].is_key && column_is_updatable(row_desc->columns[i].column))
            sql_add_item(sql, n++, ", ", "%I = ?%z", row_desc->columns[i].column->name, i + 1);
    sql_add(sql, " WHERE ");
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (row_desc->columns[i].is_key)
            sql_add_item(sql, n++, " AND ", "t.%I = ?%z", row_desc->columns[i].column->name, i + 1);
}

/*
 * Runs one prepared statement for each row. Its parameters are numbered, so rows are bound without being
 * rearranged.
 */
static bool write_row_by_row(Session *session, const RowDesc *row_desc, WriteKind kind, WriteClauses clauses,
                             const Rows *rows, int64_t *changed, Error *error)
{
    Sql sql = session_sql(session);
    if (kind == WRITE_INSERT)
        add_single_insert(&sql, row_desc, clauses);
    else
        add_single_change(&sql, row_desc, kind, clauses);
    const bool ok = session_run_bound(session, &(Statement){sql_text(&sql), rows->values, rows->width},
                                      &(Binding){.runs = rows->count}, changed, error);
    sql_free(&sql);
    return ok;
}

/* Values that come from a column of the same type have not been through sqlite_fit(). */
static bool check_encodable(const RowDesc *row_desc, const Rows *rows, Error *error)
{
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        for (size_t r = 0; column->traits && r < rows->count; r++) {
            const Value *value = &rows_at(rows, r)[i];
            if (!sqlite_utf16_needs_bytes(column, value) || sqlite_utf16_can_encode(value))
                continue;
            error_set(error, MSG_UNWRITABLE,
                      "the text for the column %s is not valid UTF-8, and the file is in UTF-16",
                      column->name);
            error->kind = ERROR_VALUE;
            return false;
        }
    }
    return true;
}

static bool write_rows(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    /* OR ABORT also overrides the OR clauses in the table's triggers, so it is used only where it must be. */
    const WriteClauses clauses = {row_desc->table->resolves_conflicts ? " OR ABORT" : "", ""};
    if (rows->count > 0 && can_write_row_by_row(session, row_desc->table, kind))
        return write_row_by_row(session, row_desc, kind, clauses, rows, changed, error);

    if (!check_encodable(row_desc, rows, error))
        return false;

    Arena arena = {0};
    ValueList parameters = {0};
    Sql sql = session_sql(session);
    const char *source = statement_source(session, row_desc, kind, rows, &arena, &parameters);
    if (kind == WRITE_REMOVE)
        add_remove(&sql, row_desc, source, &arena);
    else
        statement_add_write(&sql, session, row_desc, kind, source, clauses);
    const bool ok = statement_run(session, &sql, &parameters, changed, error);
    arena_free(&arena);
    return ok;
}

const RowOps sqlite_rows = {
    .fit = sqlite_fit,
    .own_rows = own_rows,
    .literal_of = literal_of,
    .indexes_row_comparisons = true,
    .add_source = add_source,
    .most_values = MOST_VALUES,
    .write = write_rows,
    .defer_constraints = "PRAGMA defer_foreign_keys = ON",
};
