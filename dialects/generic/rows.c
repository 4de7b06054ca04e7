/* Writes rows by statements for one row each, which are prepared once and run for many. */
#include "dialects/generic/generic.h"

#include "dialects/cursor.h"
#include "dialects/statements.h"

/* A look-up has one SELECT for each row, and some engines unite no more than 500. */
enum {
    MOST_VALUES = 450
};

/* A statement, and which value of a row each of its parameters takes. */
typedef struct Pattern {
    Sql sql;
    Arena arena;
    const RowDesc *row_desc;
    struct {
        size_t *items;
        size_t count;
    } places;
} Pattern;

static const char *own_rows(const Session *session, const Table *table, Arena *arena)
{
    return session_format(session, arena, "%T", &table->name);
}

/* A parameter has a type only beside a column, so the keys are given as the table has them. */
static void add_source(Sql *sql, const RowSource *source, Arena *arena, ValueList *parameters)
{
    const Rows *rows = source->rows;
    const Column **columns = ARENA_ARRAY(arena, const Column *, rows->count * rows->width);
    parameters->columns = columns;
    sql_add(sql, "(");
    for (size_t r = 0; r < rows->count; r++) {
        sql_add_item(sql, r, " UNION ALL ", "SELECT DISTINCT %z AS n", r);
        for (size_t i = 0; i < rows->width; i++)
            if (source->columns[i])
                sql_add(sql, ", %I AS c%z", source->columns[i]->name, i);
        sql_add(sql, " FROM %T WHERE ", &source->table->name);
        for (size_t i = 0, n = 0; i < rows->width; i++) {
            if (!source->columns[i])
                continue;
            sql_add_item(sql, n++, " AND ", "%I = ?", source->columns[i]->name);
            columns[parameters->count] = source->columns[i];
            *LIST_PUSH(arena, *parameters) = rows_at(rows, r)[i];
        }
    }
    sql_add(sql, ")");
}

static void add_key(Pattern *pattern, size_t offset)
{
    const RowDesc *row_desc = pattern->row_desc;
    sql_add(&pattern->sql, " WHERE ");
    for (size_t i = 0, n = 0; i < row_desc->width; i++) {
        if (row_desc->columns[i].is_key) {
            sql_add_item(&pattern->sql, n++, " AND ", "%I = ?", row_desc->columns[i].column->name);
            *LIST_PUSH(&pattern->arena, pattern->places) = offset + i;
        }
    }
}

/* Frees the pattern. */
static bool run(Session *session, Pattern *pattern, const Rows *rows, bool inserts, int64_t *count,
                Error *error)
{
    const size_t width = pattern->places.count;
    const Column **columns = ARENA_ARRAY(&pattern->arena, const Column *, width);
    Value *values = ARENA_ARRAY(&pattern->arena, Value, width * rows->count);
    for (size_t i = 0; i < width; i++) {
        columns[i] = pattern->row_desc->columns[pattern->places.items[i] % pattern->row_desc->width].column;
        for (size_t r = 0; r < rows->count; r++)
            values[r * width + i] = rows_at(rows, r)[pattern->places.items[i]];
    }
    const bool ok = session_run_bound(
        session, &(Statement){sql_text(&pattern->sql), values, width},
        &(Binding){.columns = columns, .runs = rows->count, .one_row_each = inserts}, count, error);
    sql_free(&pattern->sql);
    arena_free(&pattern->arena);
    return ok;
}

static bool guards_identity(const Session *session, const RowDesc *row_desc)
{
    for (size_t i = 0; generic_of(session)->product->guards_identity && i < row_desc->width; i++)
        if (row_desc->columns[i].column->identity != IDENTITY_NONE)
            return true;
    return false;
}

/* The setting outlasts a failed transaction, and a session may have it for one table only. */
static bool guard_identity(Session *session, const RowDesc *row_desc, bool ok, Error *error)
{
    Error ignored = {0};
    const bool failed = session->connection.failed;
    session->connection.failed = false;
    ok = session_execute(session, ok ? error : &ignored, "SET IDENTITY_INSERT %T OFF",
                         &row_desc->table->name) &&
         ok;
    session->connection.failed = session->connection.failed || failed;
    error_clear(&ignored);
    return ok;
}

bool generic_insert(Session *session, const RowDesc *row_desc, const Rows *rows, Error *error)
{
    const bool guarded = guards_identity(session, row_desc);
    if (rows->count == 0)
        return true;
    if (guarded && !session_execute(session, error, "SET IDENTITY_INSERT %T ON", &row_desc->table->name))
        return false;
    Pattern pattern = {.sql = session_sql(session), .row_desc = row_desc};
    sql_add(&pattern.sql, "INSERT INTO %T (", &row_desc->table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        sql_add_item(&pattern.sql, i, ", ", "%I", row_desc->columns[i].column->name);
        *LIST_PUSH(&pattern.arena, pattern.places) = i;
    }
    sql_add(&pattern.sql, ") VALUES (");
    for (size_t i = 0; i < row_desc->width; i++)
        sql_add_item(&pattern.sql, i, ", ", "?");
    sql_add(&pattern.sql, ")");
    const bool ok = run(session, &pattern, rows, true, NULL, error);
    return guarded ? guard_identity(session, row_desc, ok, error) : ok;
}

static bool note_present(void *context, Value *row, Error *error)
{
    (void)row, (void)error;
    *(bool *)context = true;
    return true;
}

/* One by one, for an earlier row may have brought the key of a later one. */
static bool insert_missing(Session *session, const RowDesc *row_desc, const Rows *rows, int64_t *inserted,
                           Error *error)
{
    bool ok = true;
    for (size_t r = 0; ok && r < rows->count; r++) {
        Arena arena = {0};
        const Rows row = rows_slice(rows, r, 1);
        Selection selection = {0};
        bool present = false;
        selection_add(&selection, &arena, "v.n", (Type){.kind = TYPE_INTEGER});
        selection.from = session_format(
            session, &arena, "%s v",
            statement_source(session, row_desc, WRITE_DELETE, &row, &arena, &selection.parameters));
        ok = cursor_each(session, &selection, (BatchLimits){1, SIZE_MAX}, note_present, &present, error) &&
             (present || generic_insert(session, row_desc, &row, error));
        *inserted += !present;
        arena_free(&arena);
    }
    return ok;
}

static void add_assignments(Pattern *pattern, bool with_key)
{
    for (size_t i = 0; i < pattern->row_desc->width; i++) {
        const RowColumn *row_column = &pattern->row_desc->columns[i];
        if (row_column->is_key ? with_key : column_is_updatable(row_column->column)) {
            sql_add_item(&pattern->sql, pattern->places.count, ", ", "%I = ?", row_column->column->name);
            *LIST_PUSH(&pattern->arena, pattern->places) = i;
        }
    }
}

static bool write_rows(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    *changed = kind == WRITE_INSERT ? (int64_t)rows->count : 0;
    if (!generic_check_writable(session, error))
        return false;
    if (kind == WRITE_INSERT)
        return generic_insert(session, row_desc, rows, error);
    if (kind == WRITE_INSERT_MISSING)
        return insert_missing(session, row_desc, rows, changed, error);
    if (kind == WRITE_REMOVE)
        return generic_remove(session, row_desc, rows, changed, error);

    Pattern pattern = {.sql = session_sql(session), .row_desc = row_desc};
    sql_add(&pattern.sql, kind == WRITE_DELETE ? "DELETE FROM %T" : "UPDATE %T SET ", &row_desc->table->name);
    if (kind != WRITE_DELETE)
        add_assignments(&pattern, kind == WRITE_REKEY);
    add_key(&pattern, kind == WRITE_REKEY ? row_desc->width : 0);
    return run(session, &pattern, rows, false, changed, error);
}

const RowOps generic_rows = {
    .fit = generic_fit,
    .own_rows = own_rows,
    .add_source = add_source,
    .most_values = MOST_VALUES,
    .write = write_rows,
};
