/*
 * Removes some of the equal rows of a table without a key. Standard SQL can neither tell equal rows apart nor
 * compare exactly, so all that the server finds equal are read and deleted, and those that should stay are
 * put back, with the columns that only the target has.
 */
#include "dialects/generic/generic.h"

#include "base/convert.h"
#include "base/spool.h"
#include "dialects/cursor.h"

enum {
    SPOOL_MEMORY = 1024 * 1024,
    BATCH_ROWS = 100
};

typedef struct Removal {
    const RowDesc *row_desc;
    RowDesc whole; /* every column of the table */
    const Value *doomed;
    int64_t left; /* copies that are still to go */
    Spool kept;
} Removal;

bool generic_is_searched(const Column *column)
{
    const TypeKind kind = column->type.kind;
    return !(column->traits & (TRAIT_LONG | TRAIT_TICKS)) && kind != TYPE_FLOAT && kind != TYPE_BYTES &&
           kind != TYPE_INSTANT && kind != TYPE_OTHER && !column->type.padded;
}

static bool is_doomed(const Removal *removal, const Value *row)
{
    const RowDesc *row_desc = removal->row_desc;
    Arena arena = {0};
    bool same = true;
    for (size_t i = 0; same && i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        Value found = row[table_column_index(row_desc->table, column->name)];
        Value wanted = removal->doomed[i];
        convert_to_canonical(&column->type, &column->type, &found, &arena);
        convert_to_canonical(&column->type, &column->type, &wanted, &arena);
        same = value_identical(&found, &wanted);
    }
    arena_free(&arena);
    return same;
}

static bool sort_row(void *context, Value *row, Error *error)
{
    Removal *removal = context;
    if (removal->left > 0 && is_doomed(removal, row)) {
        removal->left--;
        return true;
    }
    Buffer packed = {0};
    values_pack(&packed, row, removal->whole.width);
    const bool ok = spool_add(&removal->kept, (Record){packed.data, packed.size}, error);
    buffer_free(&packed);
    return ok;
}

static Selection select_alike(const Session *session, const Removal *removal, Arena *arena)
{
    const RowDesc *row_desc = removal->row_desc;
    const Column **columns = ARENA_ARRAY(arena, const Column *, row_desc->width);
    Selection selection = {.parameters.columns = columns};
    for (size_t i = 0; i < removal->whole.width; i++) {
        const Column *column = removal->whole.columns[i].column;
        selection_add(&selection, arena, session_format(session, arena, "%I", column->name), column->type);
    }
    Sql sql = session_sql(session);
    sql_add(&sql, "%T WHERE 1 = 1", &row_desc->table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        if (removal->doomed[i].class == VALUE_NULL) {
            sql_add(&sql, " AND %I IS NULL", column->name);
        } else if (generic_is_searched(column)) {
            sql_add(&sql, " AND %I = ?", column->name);
            columns[selection.parameters.count] = column;
            *LIST_PUSH(arena, selection.parameters) = removal->doomed[i];
        }
    }
    selection.from = sql_finish(&sql, arena);
    return selection;
}

static bool put_back(Session *session, const Removal *removal, Arena *arena, Error *error)
{
    SpoolReader reader = spool_read(&removal->kept, (SpoolRange){0, spool_size(&removal->kept)});
    const Rows row = {ARENA_ARRAY(arena, Value, removal->whole.width), removal->whole.width, 1};
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        values_unpack(record.data, row.values, row.width);
        ok = generic_insert(session, &removal->whole, &row, error);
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
    Removal removal = {
        row_desc,
        {table, ARENA_ARRAY(&arena, RowColumn, table->columns.count), table->columns.count, false},
        row,
        copies,
        spool_make(SPOOL_MEMORY)};
    for (size_t i = 0; i < table->columns.count; i++)
        removal.whole.columns[i].column = &table->columns.items[i];

    const Selection alike = select_alike(session, &removal, &arena);
    const Statement deletion = {session_format(session, &arena, "DELETE FROM %s", alike.from),
                                alike.parameters.items, alike.parameters.count};
    const bool ok =
        cursor_each(session, &alike, (BatchLimits){BATCH_ROWS, SPOOL_MEMORY}, sort_row, &removal, error) &&
        (removal.left == copies ||
         (session_run_bound(session, &deletion, &(Binding){.columns = alike.parameters.columns, .runs = 1},
                            NULL, error) &&
          put_back(session, &removal, &arena, error)));
    *removed += copies - removal.left;
    spool_free(&removal.kept);
    arena_free(&arena);
    return ok;
}

bool generic_remove(Session *session, const RowDesc *row_desc, const Rows *rows, int64_t *removed,
                    Error *error)
{
    for (size_t r = 0; r < rows->count; r++)
        if (!remove_copies(session, row_desc, rows_at(rows, r), removed, error))
            return false;
    return true;
}
