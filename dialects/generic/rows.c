/* Writes rows with single-row statements, each prepared once and run for many rows. */
#include "dialects/generic/generic.h"

#include "base/convert.h"
#include "base/spool.h"
#include "dialects/cursor.h"
#include "dialects/statements.h"

/* A look-up has one SELECT for each row, and some engines allow no more than 500 in a UNION. */
enum {
    MOST_VALUES = 450
};

/* A statement, and which value of a row each of its parameters takes. */
typedef struct RowStatement {
    Sql sql;
    Arena arena;
    const RowDesc *row_desc;
    struct {
        size_t *items;
        size_t count;
    } positions;
} RowStatement;

static const char *own_rows(const Session *session, const Table *table, Arena *arena)
{
    return session_format(session, arena, "%T", &table->name);
}

/*
 * A parameter gets its type only from a column that it is compared with. So each row is looked up in the
 * table, and only those that are there appear in the result.
 */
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

static void add_key(RowStatement *statement, size_t offset)
{
    const RowDesc *row_desc = statement->row_desc;
    sql_add(&statement->sql, " WHERE ");
    for (size_t i = 0, n = 0; i < row_desc->width; i++) {
        if (row_desc->columns[i].is_key) {
            sql_add_item(&statement->sql, n++, " AND ", "%I = ?", row_desc->columns[i].column->name);
            *LIST_PUSH(&statement->arena, statement->positions) = offset + i;
        }
    }
}

/* Runs the statement for each row, and frees it. */
static bool run_for_rows(Session *session, RowStatement *statement, const Rows *rows, bool inserts,
                         int64_t *count, Error *error)
{
    const size_t width = statement->positions.count;
    const Column **columns = ARENA_ARRAY(&statement->arena, const Column *, width);
    Value *values = ARENA_ARRAY(&statement->arena, Value, width * rows->count);
    for (size_t i = 0; i < width; i++) {
        columns[i] =
            statement->row_desc->columns[statement->positions.items[i] % statement->row_desc->width].column;
        for (size_t r = 0; r < rows->count; r++)
            values[r * width + i] = rows_at(rows, r)[statement->positions.items[i]];
    }
    const bool ok = session_run_bound(
        session, &(Statement){sql_text(&statement->sql), values, width},
        &(Binding){.columns = columns, .runs = rows->count, .one_row_each = inserts}, count, error);
    sql_free(&statement->sql);
    arena_free(&statement->arena);
    return ok;
}

static bool needs_identity_insert(const Session *session, const RowDesc *row_desc)
{
    for (size_t i = 0; generic_of(session)->quirks->has_identity_insert && i < row_desc->width; i++)
        if (row_desc->columns[i].column->identity != IDENTITY_NONE)
            return true;
    return false;
}

/*
 * Turns IDENTITY_INSERT off, also after a failure: it outlasts the transaction, and a session may have it on
 * for only one table.
 */
static bool end_identity_insert(Session *session, const RowDesc *row_desc, bool ok, Error *error)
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

static bool insert_rows(Session *session, const RowDesc *row_desc, const Rows *rows, Error *error)
{
    const bool identity_insert = needs_identity_insert(session, row_desc);
    if (rows->count == 0)
        return true;
    if (identity_insert &&
        !session_execute(session, error, "SET IDENTITY_INSERT %T ON", &row_desc->table->name))
        return false;
    RowStatement statement = {.sql = session_sql(session), .row_desc = row_desc};
    sql_add(&statement.sql, "INSERT INTO %T (", &row_desc->table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        sql_add_item(&statement.sql, i, ", ", "%I", row_desc->columns[i].column->name);
        *LIST_PUSH(&statement.arena, statement.positions) = i;
    }
    sql_add(&statement.sql, ") VALUES (");
    for (size_t i = 0; i < row_desc->width; i++)
        sql_add_item(&statement.sql, i, ", ", "?");
    sql_add(&statement.sql, ")");
    const bool ok = run_for_rows(session, &statement, rows, true, NULL, error);
    return identity_insert ? end_identity_insert(session, row_desc, ok, error) : ok;
}

static bool set_found(void *context, Value *row, Error *error)
{
    (void)row, (void)error;
    *(bool *)context = true;
    return true;
}

/* Inserts row by row, because an earlier row may have the same key as a later one. */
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
        ok = cursor_each(session, &selection, (BatchLimits){1, SIZE_MAX}, set_found, &present, error) &&
             (present || insert_rows(session, row_desc, &row, error));
        *inserted += !present;
        arena_free(&arena);
    }
    return ok;
}

static void add_assignments(RowStatement *statement, bool with_key)
{
    for (size_t i = 0; i < statement->row_desc->width; i++) {
        const RowColumn *row_column = &statement->row_desc->columns[i];
        if (row_column->is_key ? with_key : column_is_updatable(row_column->column)) {
            sql_add_item(&statement->sql, statement->positions.count, ", ", "%I = ?",
                         row_column->column->name);
            *LIST_PUSH(&statement->arena, statement->positions) = i;
        }
    }
}

/*
 * ---- Deleting from a table without a key ----
 *
 * Standard SQL can neither tell equal rows apart nor compare exactly. So all rows that the server finds equal
 * are read and deleted, and those that should stay are inserted again, with the columns that only the target
 * has.
 */

enum {
    SPOOL_MEMORY = 1024 * 1024,
    BATCH_ROWS = 100
};

typedef struct KeylessDelete {
    const RowDesc *row_desc;
    RowDesc all_columns; /* every column of the table */
    const Value *row;
    int64_t left; /* copies that are still to be deleted */
    Spool kept;
} KeylessDelete;

bool generic_is_searchable(const Column *column)
{
    const TypeKind kind = column->type.kind;
    return !(column->traits & (TRAIT_LONG | TRAIT_TICKS)) && kind != TYPE_FLOAT && kind != TYPE_BYTES &&
           kind != TYPE_INSTANT && kind != TYPE_OTHER && !column->type.padded;
}

static bool is_row_to_delete(const KeylessDelete *pending, const Value *row)
{
    const RowDesc *row_desc = pending->row_desc;
    Arena arena = {0};
    bool same = true;
    for (size_t i = 0; same && i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        Value found = row[table_column_index(row_desc->table, column->name)];
        Value wanted = pending->row[i];
        convert_to_canonical(&column->type, &column->type, &found, &arena);
        convert_to_canonical(&column->type, &column->type, &wanted, &arena);
        same = value_identical(&found, &wanted);
    }
    arena_free(&arena);
    return same;
}

static bool delete_or_keep(void *context, Value *row, Error *error)
{
    KeylessDelete *pending = context;
    if (pending->left > 0 && is_row_to_delete(pending, row)) {
        pending->left--;
        return true;
    }
    Buffer packed = {0};
    values_pack(&packed, row, pending->all_columns.width);
    const bool ok = spool_add(&pending->kept, (Record){packed.data, packed.size}, error);
    buffer_free(&packed);
    return ok;
}

static Selection select_equal_rows(const Session *session, const KeylessDelete *pending, Arena *arena)
{
    const RowDesc *row_desc = pending->row_desc;
    const Column **columns = ARENA_ARRAY(arena, const Column *, row_desc->width);
    Selection selection = {.parameters.columns = columns};
    for (size_t i = 0; i < pending->all_columns.width; i++) {
        const Column *column = pending->all_columns.columns[i].column;
        selection_add(&selection, arena, session_format(session, arena, "%I", column->name), column->type);
    }
    Sql sql = session_sql(session);
    sql_add(&sql, "%T WHERE 1 = 1", &row_desc->table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        if (pending->row[i].class == VALUE_NULL) {
            sql_add(&sql, " AND %I IS NULL", column->name);
        } else if (generic_is_searchable(column)) {
            sql_add(&sql, " AND %I = ?", column->name);
            columns[selection.parameters.count] = column;
            *LIST_PUSH(arena, selection.parameters) = pending->row[i];
        }
    }
    selection.from = sql_finish(&sql, arena);
    return selection;
}

static bool reinsert_kept_rows(Session *session, const KeylessDelete *pending, Arena *arena, Error *error)
{
    SpoolReader reader = spool_read(&pending->kept, (SpoolRange){0, spool_size(&pending->kept)});
    const Rows row = {ARENA_ARRAY(arena, Value, pending->all_columns.width), pending->all_columns.width, 1};
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        values_unpack(record.data, row.values, row.width);
        ok = insert_rows(session, &pending->all_columns, &row, error);
    }
    spool_reader_free(&reader);
    return ok;
}

static bool remove_copies(Session *session, const RowDesc *row_desc, const Value *row, int64_t *removed,
                          Error *error)
{
    Arena arena = {0};
    const Table *table = row_desc->table;
    const int64_t copies = row[row_desc->width].integer;
    KeylessDelete pending = {
        row_desc,
        {table, ARENA_ARRAY(&arena, RowColumn, table->columns.count), table->columns.count, false},
        row,
        copies,
        spool_make(SPOOL_MEMORY)};
    for (size_t i = 0; i < table->columns.count; i++)
        pending.all_columns.columns[i].column = &table->columns.items[i];

    const Selection equal = select_equal_rows(session, &pending, &arena);
    const Statement deletion = {session_format(session, &arena, "DELETE FROM %s", equal.from),
                                equal.parameters.items, equal.parameters.count};
    const bool ok =
        cursor_each(session, &equal, (BatchLimits){BATCH_ROWS, SPOOL_MEMORY}, delete_or_keep, &pending,
                    error) &&
        (pending.left == copies ||
         (session_run_bound(session, &deletion, &(Binding){.columns = equal.parameters.columns, .runs = 1},
                            NULL, error) &&
          reinsert_kept_rows(session, &pending, &arena, error)));
    *removed += copies - pending.left;
    spool_free(&pending.kept);
    arena_free(&arena);
    return ok;
}

static bool remove_rows(Session *session, const RowDesc *row_desc, const Rows *rows, int64_t *removed,
                        Error *error)
{
    for (size_t r = 0; r < rows->count; r++)
        if (!remove_copies(session, row_desc, rows_at(rows, r), removed, error))
            return false;
    return true;
}

/* ---- The row operations ---- */

static bool write_rows(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    *changed = kind == WRITE_INSERT ? (int64_t)rows->count : 0;
    if (!generic_check_writable(session, error))
        return false;
    if (kind == WRITE_INSERT)
        return insert_rows(session, row_desc, rows, error);
    if (kind == WRITE_INSERT_MISSING)
        return insert_missing(session, row_desc, rows, changed, error);
    if (kind == WRITE_REMOVE)
        return remove_rows(session, row_desc, rows, changed, error);

    RowStatement statement = {.sql = session_sql(session), .row_desc = row_desc};
    sql_add(&statement.sql, kind == WRITE_DELETE ? "DELETE FROM %T" : "UPDATE %T SET ",
            &row_desc->table->name);
    if (kind != WRITE_DELETE)
        add_assignments(&statement, kind == WRITE_REKEY);
    add_key(&statement, kind == WRITE_REKEY ? row_desc->width : 0);
    return run_for_rows(session, &statement, rows, false, changed, error);
}

const RowOps generic_rows = {
    .fit = generic_fit,
    .own_rows = own_rows,
    .add_source = add_source,
    .most_values = MOST_VALUES,
    .write = write_rows,
};
