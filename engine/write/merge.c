#include "engine/write/merge.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "dialects/statements.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"
#include "engine/write/trigger_check.h"
#include "engine/write/writer.h"

#include <math.h>
#include <stdlib.h>

#define UPSERT_KINDS (KIND_BIT(DELTA_INSERT) | KIND_BIT(DELTA_UPDATE))

typedef bool BatchWrite(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);

static bool write_kind(Writer *writer, TableWrite *table_write, DeltaKind kind, BatchWrite *write,
                       Error *error)
{
    if (writer_can_pipeline(writer, table_write, kind))
        return writer_pipeline(writer, table_write, kind, error);
    const BatchForm form = write == writer_change   ? FORM_PAIRS
                           : write == writer_remove ? FORM_COUNTED
                                                    : FORM_ROWS;
    const bool updates = kind == DELTA_UPDATE || kind == DELTA_RESPELL;
    Rejects *rejects = table_write->rejects;
    const int64_t rejected = rejects_count(rejects);
    const bool ok = delta_scan_run(
        &(DeltaScan){.writer = writer,
                     .table_write = table_write,
                     .kinds = KIND_BIT(kind),
                     .form = form,
                     .drops_orphans = updates ? !writer->parks : kind == DELTA_INSERT || kind == DELTA_ADD,
                     .write = write},
        error);
    if (rejects && updates)
        rejects->refused_updates += rejects_count(rejects) - rejected;
    return ok;
}

static bool add_rows(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    return writer_write(writer, table_write, &table_write->mapping->row_desc, WRITE_INSERT, rows, NULL,
                        error);
}

/* Deleting first frees unique values. But a row that others refer to must wait until they refer to another,
 * and a row with a loose key may be about to get a new spelling of that key. */
static bool deletes_last(const TableWrite *table_write)
{
    return table_write->mapping->to->referenced_by.count > 0 || table_write->mapping->loose_key;
}

static bool remove_rows(Writer *writer, const TableWrites *writes, Error *error)
{
    for (size_t i = 0; i < writes->count; i++)
        if (!write_kind(writer, writes->items[i], DELTA_REMOVE, writer_remove, error))
            return false;
    return true;
}

/* An update that cascades is written row by row, and its side effects are recorded, unless a replay has made
 * it already. */
static bool write_updates(Writer *writer, TableWrite *table_write, Error *error)
{
    const bool watched = table_write->delta.moves_references && !writer->replayed;
    return write_kind(writer, table_write, DELTA_UPDATE, watched ? writer_change : writer_update, error) &&
           write_kind(writer, table_write, DELTA_RESPELL, writer_change, error);
}

/* Updates come first and free unique values, except in a cycle, where they may point to new rows. */
static bool write_upserts(Writer *writer, const TableGroup *group, Error *error)
{
    const TableWrites *writes = &group->writes;
    for (size_t i = 0; i < writes->count; i++)
        if ((!group->cyclic && !write_updates(writer, writes->items[i], error)) ||
            !write_kind(writer, writes->items[i], DELTA_INSERT, writer_insert, error))
            return false;
    for (size_t i = 0; i < writes->count; i++)
        if ((group->cyclic && !write_updates(writer, writes->items[i], error)) ||
            !write_kind(writer, writes->items[i], DELTA_ADD, add_rows, error))
            return false;
    return true;
}

static bool write_deletes(Writer *writer, const TableWrites *writes, bool last, Error *error)
{
    for (size_t i = writes->count; i-- > 0;)
        if (deletes_last(writes->items[i]) == last &&
            !write_kind(writer, writes->items[i], DELTA_DELETE, writer_delete, error))
            return false;
    return true;
}

/* ---- Parking unique values ---- */
enum {
    FAR_DAY = 2567655,
    RANDOM_DIGITS = 32
};

#define LARGEST_NUMBER 4e18

typedef struct Parking {
    TextList watched; /* the index's columns */
    size_t position;  /* the column that is parked */
    bool on_null;
    int64_t next; /* numbers and dates count up from here */
} Parking;

static bool is_in_the_way(const DeltaScan *scan, const DeltaRow *row)
{
    const Parking *parking = scan->context;
    return !row->after ||
           delta_changes_any(scan->table_write->mapping, row->before, row->after, &parking->watched);
}

static Value unused_datetime(const Type *type, int64_t number, Arena *arena)
{
    int64_t unit = 1;
    for (int i = 0; i < type->dropped_digits; i++)
        unit *= 10;
    const DateTime datetime = {.has_date = type->kind != TYPE_TIME,
                               .has_time = type->kind == TYPE_TIME,
                               .days = FAR_DAY + number,
                               .microseconds =
                                   type->kind == TYPE_TIME ? DAY - 1 - (number * unit - 1) % DAY : 0};
    Buffer text = {0};
    datetime_format(&text, &datetime);
    return value_string(buffer_finish(&text, arena));
}

/* Short text is numbered with characters from a private-use plane, of which there are 65,000. */
static Value unused_text(const Type *type, int64_t number, Arena *arena)
{
    if (type->length == 0 || type->length >= RANDOM_DIGITS / 2)
        return value_string(text_random(
            arena, type->length == 0 || type->length > RANDOM_DIGITS ? RANDOM_DIGITS : (size_t)type->length));
    Buffer text = {0};
    for (int i = 0; i < type->length && (i == 0 || number > 0); i++, number >>= 15) {
        const unsigned code = (unsigned)(number & 0x7FFF);
        buffer_format(&text, "\xF3%c%c%c", 0xB0 | code >> 12, 0x80 | (code >> 6 & 0x3F),
                      0x80 | (code & 0x3F));
    }
    return value_string(buffer_finish(&text, arena));
}

static Value unused_value(const Type *type, int64_t number, Arena *arena)
{
    const char *digits = NULL;
    switch (type->kind) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        return value_integer(number);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return unused_datetime(type, number, arena);
    case TYPE_UUID:
        digits = text_random(arena, RANDOM_DIGITS);
        return value_string(arena_format(arena, "%.8s-%.4s-%.4s-%.4s-%.12s", digits, digits + 8, digits + 12,
                                         digits + 16, digits + 20));
    case TYPE_JSON:
        return value_string(arena_format(arena, "\"%s\"", text_random(arena, RANDOM_DIGITS)));
    case TYPE_BYTES:
        return value_bytes(text_random(arena, RANDOM_DIGITS), RANDOM_DIGITS);
    default:
        return unused_text(type, number, arena);
    }
}

/* The key, and then the parked column. */
static RowDesc narrow_row_desc(const RowDesc *row_desc, size_t parked, Arena *arena)
{
    RowDesc narrow = {row_desc->table, ARENA_ARRAY(arena, RowColumn, row_desc->width), 0, false};
    for (size_t i = 0; i < row_desc->width; i++)
        if (row_desc->columns[i].is_key)
            narrow.columns[narrow.width++] = row_desc->columns[i];
    narrow.columns[narrow.width++] = row_desc->columns[parked];
    return narrow;
}

/* The value is fitted like any other, because a server may round or cut it, and so make two values equal. */
static bool next_value(const Mapping *mapping, Parking *parking, Value *value, Arena *arena, Error *error)
{
    const Column *column = mapping->row_desc.columns[parking->position].column;
    Type type = column->type;
    /* A target that has no such type enforces the source's length with a range check. */
    if (type.length == 0)
        type.length = mapping->from_types[parking->position].length;
    *value = parking->on_null ? (Value){0} : unused_value(&type, parking->next++, arena);
    if (!mapping->target->dialect->rows->fit(column, &column->type, value, arena))
        return true;
    error_set(error, MSG_REFUSED_VALUE, "table %s: the column %s has no unused value left", mapping->label,
              column->name);
    error->kind = ERROR_VALUE;
    return false;
}

static bool park_rows(const DeltaScan *scan, const Rows *rows, Error *error)
{
    Parking *parking = scan->context;
    const Mapping *mapping = scan->table_write->mapping;
    const char *name = mapping->row_desc.columns[parking->position].column->name;
    Arena arena = {0};
    const RowDesc row_desc = narrow_row_desc(&mapping->row_desc, parking->position, &arena);
    const Rows narrow = {ARENA_ARRAY(&arena, Value, rows->count * row_desc.width), row_desc.width,
                         rows->count};
    bool ok = true;
    for (size_t r = 0; ok && r < rows->count; r++) {
        Value *value = rows_at(&narrow, r);
        for (size_t i = 0; i < mapping->row_desc.width; i++)
            if (mapping->row_desc.columns[i].is_key)
                *value++ = rows_at(rows, r)[i];
        ok = next_value(mapping, parking, value, &arena, error);
    }
    ok = ok &&
         side_effects_watch_update(scan->writer, scan->table_write, rows, &(TextList){&name, 1}, error) &&
         writer_write(scan->writer, scan->table_write, &row_desc, WRITE_UPDATE, &narrow, NULL, error);
    arena_free(&arena);
    return ok;
}

/* A long number may have been rounded down on its way into a double. */
static void start_above(Parking *parking, double number)
{
    const double bound = nextafter(number, INFINITY);
    if (bound >= (double)parking->next && bound < LARGEST_NUMBER)
        parking->next = (int64_t)floor(bound) + 1;
}

static bool note_largest(const DeltaScan *scan, const Rows *rows, Error *error)
{
    (void)error;
    Parking *parking = scan->context;
    for (size_t r = 0; r < rows->count; r++) {
        const Value *value = &rows_at(rows, r)[parking->position];
        if (value->class == VALUE_INTEGER)
            start_above(parking, (double)value->integer);
        else if (value->class != VALUE_NULL)
            start_above(parking, value->class == VALUE_REAL ? value->real : strtod(value->data, NULL));
    }
    return true;
}

/* Starts the parked numbers above all that the table holds, and all that it is about to get. */
static bool find_free_numbers(Writer *writer, TableWrite *table_write, Parking *parking, Error *error)
{
    Session *target = writer->write_set->target;
    const Column *column = table_write->mapping->row_desc.columns[parking->position].column;
    const TypeKind kind = column->type.kind;
    const char *largest = NULL;
    if (parking->on_null || (kind != TYPE_INTEGER && kind != TYPE_DECIMAL && kind != TYPE_FLOAT))
        return true;
    if (!session_query_text(target, writer->write_set->arena, &largest, error, "SELECT max(t.%I) FROM %T t",
                            column->name, &table_write->mapping->to->name))
        return false;
    start_above(parking, largest ? strtod(largest, NULL) : 0);
    return delta_scan_run(
        &(DeltaScan){.writer = writer,
                     .table_write = table_write,
                     .kinds = KIND_BIT(DELTA_INSERT) | KIND_BIT(DELTA_UPDATE) | KIND_BIT(DELTA_RESPELL),
                     .take = note_largest,
                     .context = parking},
        error);
}

/* `parked` stays false if the target refuses the values, as a check constraint may. */
static bool try_parking(Writer *writer, TableWrite *table_write, Parking *parking, bool *parked, Error *error)
{
    Session *target = writer->write_set->target;
    const DeltaScan scan = {.writer = writer,
                            .table_write = table_write,
                            .kinds =
                                KIND_BIT(DELTA_UPDATE) | KIND_BIT(DELTA_RESPELL) | KIND_BIT(DELTA_DELETE),
                            .wants = is_in_the_way,
                            .take = park_rows,
                            .context = parking};
    if (!find_free_numbers(writer, table_write, parking, error) ||
        !session_begin(target, ACCESS_WRITE, error))
        return false;
    *parked = session_end(target, delta_scan_run(&scan, error), error);
    return *parked || error_is_caused_by_rows(error);
}

static bool park_index(Writer *writer, TableWrite *table_write, const Index *index, Error *error)
{
    const RowDesc *row_desc = &table_write->mapping->row_desc;
    Parking parking = {0};
    for (size_t i = 0; i < row_desc->width; i++)
        if (index_involves(index, row_desc->columns[i].column->name))
            texts_add(writer->write_set->arena, &parking.watched, row_desc->columns[i].column->name);

    /* One column of the index is enough. NULL is tried first, in each column that allows it. */
    const size_t width = row_desc->width;
    bool parked = false;
    for (size_t attempt = 0; !parked && attempt < 2 * width; attempt++) {
        parking.on_null = attempt < width;
        parking.position = parking.on_null ? attempt : attempt - width;
        parking.next = 1;
        const RowColumn *row_column = &row_desc->columns[parking.position];
        if (row_column->is_key || !column_is_updatable(row_column->column) ||
            texts_find(&parking.watched, row_column->column->name) == NOT_FOUND ||
            (parking.on_null && (row_column->column->not_null || index->nulls_equal)))
            continue;
        if (!try_parking(writer, table_write, &parking, &parked, error))
            return false;
    }
    return true;
}

/*
 * Moves the unique values that are about to change out of the way, onto NULL or onto unused values, so that
 * the final rows can be written in any order. A value that cannot be parked is left, and the final write then
 * reports it.
 */
static bool park_unique_values(Writer *writer, TableWrite *table_write, Error *error)
{
    const Table *table = table_write->mapping->to;
    Writer unnamed = *writer;
    bool ok = true;
    unnamed.name_rows = false;
    for (size_t i = 0; ok && table_write->mapping->keyed && i < table->indexes.count; i++)
        if (table->indexes.items[i].unique)
            ok = park_index(&unnamed, table_write, &table->indexes.items[i], error);
    writer->side_effects = unnamed.side_effects;
    return ok;
}

/* ---- Tables in a cycle of foreign keys ---- */

static bool stage_rows(const DeltaScan *scan, const Rows *rows, Error *error)
{
    return (scan->kinds != KIND_BIT(DELTA_DELETE) ||
            side_effects_watch_delete(scan->writer, scan->table_write, rows, error)) &&
           writer_write(scan->writer, scan->table_write, scan->context, WRITE_INSERT, rows, NULL, error);
}

static bool can_stage(const WriteSet *write_set, const TableGroup *group)
{
    bool can = group->cyclic && write_set->target->dialect->stages_key_cycles;
    for (size_t i = 0; can && i < group->writes.count; i++) {
        const TableWrite *table_write = group->writes.items[i];
        can = table_write->mapping->keyed && !table_write->mapping->loose_key &&
              !table_write->delta.moves_references;
    }
    return can;
}

static bool write_staged(Writer *writer, const TableGroup *group, WriteKind kind, Error *error)
{
    WriteSet *write_set = writer->write_set;
    const RowOps *ops = write_set->target->dialect->rows;
    Staged *staged = ARENA_ARRAY(write_set->arena, Staged, group->writes.count);
    for (size_t i = 0; i < group->writes.count; i++) {
        TableWrite *table_write = group->writes.items[i];
        RowDesc *stage = ARENA_NEW(write_set->arena, RowDesc);
        const DeltaScan scan = {.writer = writer,
                                .table_write = table_write,
                                .kinds = kind == WRITE_DELETE ? KIND_BIT(DELTA_DELETE) : UPSERT_KINDS,
                                .take = stage_rows,
                                .context = stage};
        staged[i] = (Staged){&table_write->mapping->row_desc, stage};
        if (!ops->stage(write_set->target, staged[i].row_desc, write_set->arena, stage, error) ||
            !delta_scan_run(&scan, error))
            return false;
    }
    if (!ops->write_staged(write_set->target, staged, group->writes.count, kind, error))
        return FAIL_IN(error, "table %s, or one in a cycle with it", group->writes.items[0]->mapping->label);

    for (size_t i = 0; kind != WRITE_DELETE && i < group->writes.count; i++)
        if (!write_kind(writer, group->writes.items[i], DELTA_RESPELL, writer_change, error) ||
            !write_kind(writer, group->writes.items[i], DELTA_ADD, add_rows, error))
            return false;
    return true;
}

/* ---- Trying the methods in turn ---- */

/* Rows without a key have been removed already. */
static bool write_net(Writer *writer, const TableWrites *writes, bool last_resort, Error *error)
{
    const TableGroups groups = foreign_keys_order(writes, writer->write_set->arena);
    bool ok = write_deletes(writer, writes, false, error);
    for (size_t i = 0; ok && last_resort && i < writes->count; i++)
        ok = park_unique_values(writer, writes->items[i], error);
    for (size_t i = 0; ok && i < groups.count; i++) {
        const TableGroup *group = &groups.items[i];
        ok = last_resort && can_stage(writer->write_set, group)
                 ? write_staged(writer, group, WRITE_UPDATE, error)
                 : write_upserts(writer, group, error);
    }
    for (size_t i = groups.count; ok && i-- > 0;) {
        const TableGroup *group = &groups.items[i];
        ok = last_resort && can_stage(writer->write_set, group)
                 ? write_staged(writer, group, WRITE_DELETE, error)
                 : write_deletes(writer, &group->writes, true, error);
    }
    return ok && side_effects_check(writer, error);
}

static bool write_replayed(Writer *writer, const TableWrites *writes, Error *error)
{
    const WriteSet *write_set = writer->write_set;
    writer->replaying = true;
    if (!write_set->replay(write_set->replay_context, writer, writes, error) ||
        !side_effects_check(writer, error))
        return false;
    writer->replaying = false;
    writer->replayed = true;
    return write_net(writer, writes, false, error);
}

/* Takes the refused rows out of the row counts. They were counted with the delta, and would look like
 * reworked rows. */
static void discount_refused(TableWrite *table_write)
{
    const Rejects *rejects = table_write->rejects;
    if (!rejects || rejects->counts[REJECT_REFUSED] == 0)
        return;
    RowCounts *row_counts = &table_write->row_counts;
    const int64_t inserts = rejects->counts[REJECT_REFUSED] - rejects->refused_updates;
    row_counts->inserted -= inserts < row_counts->inserted ? inserts : row_counts->inserted;
    row_counts->updated -=
        rejects->refused_updates < row_counts->updated ? rejects->refused_updates : row_counts->updated;
    row_counts->reworked = 0;
}

/* An insert that has replaced a row was an update, and a delete that was only a guess was nothing. */
static void count_replacements(TableWrite *table_write)
{
    RowCounts *row_counts = &table_write->row_counts;
    const int64_t needless = table_write->missing_deletes < table_write->guessed_deletes
                                 ? table_write->missing_deletes
                                 : table_write->guessed_deletes;
    if (table_write->may_replace && row_counts->reworked >= table_write->present_inserts + needless) {
        row_counts->inserted -= table_write->present_inserts;
        row_counts->updated += table_write->present_inserts;
        row_counts->deleted -= needless;
        row_counts->reworked -= table_write->present_inserts + needless;
    }
    table_write->present_inserts = table_write->missing_deletes = 0;
}

static bool attempt(WriteSet *write_set, const TableWrites *writes, WriteMethod method, Tolerance tolerance,
                    Error *error)
{
    Writer writer = {.write_set = write_set,
                     .rework = method != METHOD_NET,
                     .name_rows = method == METHOD_REWORK || method == METHOD_PARK,
                     .parks = method == METHOD_PARK,
                     .tolerance = tolerance};
    if (!session_begin(write_set->target, ACCESS_WRITE, error))
        return false;
    const bool ok =
        session_end(write_set->target,
                    remove_rows(&writer, writes, error) &&
                        (method == METHOD_REPLAY ? write_replayed(&writer, writes, error)
                                                 : write_net(&writer, writes, method == METHOD_PARK, error)),
                    error);
    side_effects_forget(&writer);

    for (size_t i = 0; i < writes->count; i++) {
        TableWrite *table_write = writes->items[i];
        if (ok)
            trigger_check_expect_cancelled(table_write);
        table_write->cancelled = (Delta){0};
        if (!ok)
            rejects_forget(table_write->rejects, REJECT_REFUSED);
        discount_refused(table_write);
        /* After a replay every row is found as it will be, which is no rework. A view may count no rows. */
        if (!ok || method == METHOD_REPLAY || table_write->upserts ||
            table_write->mapping->to->kind == TABLE_VIEW)
            table_write->row_counts.reworked = 0;
        count_replacements(table_write);
        if (table_write->row_counts.reworked > 0 && write_set->method < METHOD_REWORK)
            write_set->method = METHOD_REWORK;
    }
    if (!ok)
        return false;
    write_set->method = method > write_set->method ? method : write_set->method;
    error_clear(error); /* left by the attempts that failed */
    return true;
}

static bool any_moves_references(const TableWrites *writes)
{
    for (size_t i = 0; i < writes->count; i++)
        if (writes->items[i]->delta.moves_references || writes->items[i]->rekeys)
            return true;
    return false;
}

static bool any_skips(const TableWrites *writes)
{
    for (size_t i = 0; i < writes->count; i++)
        if (writes->items[i]->rejects)
            return true;
    return false;
}

static bool can_replay(const WriteSet *write_set, const TableWrites *writes)
{
    for (size_t i = 0; i < writes->count; i++)
        if (writes->items[i]->load || writes->items[i]->truncated)
            return false;
    return write_set->replay != NULL;
}

/* Where a foreign key's action would carry an update on to other rows, net changes cannot tell which of those
 * the source left alone or changed back. So METHOD_NET is not tried there. */
static bool merge_connected(WriteSet *write_set, const TableWrites *connected, Error *error)
{
    if (!any_moves_references(connected)) {
        if (attempt(write_set, connected, METHOD_NET, TOLERATE_NOTHING, error))
            return true;
        if ((error->kind == ERROR_UNIQUE || error->kind == ERROR_VALUE) &&
            attempt(write_set, connected, METHOD_REWORK, TOLERATE_VALUES, error))
            return true;
        if (error->kind != ERROR_UNIQUE && error->kind != ERROR_FOREIGN_KEY)
            return false;
    }
    if (can_replay(write_set, connected)) {
        if (attempt(write_set, connected, METHOD_REPLAY, TOLERATE_NOTHING, error))
            return true;
        if (!error_is_caused_by_rows(error))
            return false;
    }
    return attempt(write_set, connected, METHOD_PARK, TOLERATE_NOTHING, error) ||
           (error_is_caused_by_rows(error) && any_skips(connected) &&
            attempt(write_set, connected, METHOD_REWORK, TOLERATE_REPEATS, error));
}

static bool report_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)found;
    TableWrite *table_write = context;
    if (!same_key)
        return true;
    return table_write_fail_gap(
        table_write, "a new row has a key that the target holds already, and the source may hold both",
        error);
}

static bool check_absent(const DeltaScan *scan, const Rows *rows, Error *error)
{
    return lookup_rows(table_write_lookup(scan->writer->write_set, scan->table_write, true), rows,
                       report_present, scan->table_write, error);
}

/* Reworking an insert into an update would lose a row, where the source can have two under one target key. */
static bool check_new_keys(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Writer writer = {.write_set = write_set};
    return table_write->load || table_write->truncated || table_write->upserts ||
           table_write->mapping->distinct_key ||
           delta_scan_run(&(DeltaScan){.writer = &writer,
                                       .table_write = table_write,
                                       .kinds = KIND_BIT(DELTA_INSERT),
                                       .take = check_absent},
                          error);
}

static void count_changes(TableWrite *table_write)
{
    const int64_t *counts = table_write->delta.counts;
    table_write->row_counts = (RowCounts){.inserted = counts[DELTA_INSERT] + counts[DELTA_ADD],
                                          .updated = counts[DELTA_UPDATE] + counts[DELTA_RESPELL],
                                          .deleted = counts[DELTA_DELETE] + counts[DELTA_REMOVE]};
}

static bool has_changes(const TableWrites *writes)
{
    for (size_t i = 0; i < writes->count; i++)
        if (delta_size(&writes->items[i]->delta) > 0 || writes->items[i]->rekeys)
            return true;
    return false;
}

bool merge_deltas(WriteSet *write_set, const TableWrites *writes, Error *error)
{
    for (size_t i = 0; i < writes->count; i++) {
        if (!writes->items[i]->upserts)
            count_changes(writes->items[i]);
        if (!check_new_keys(write_set, writes->items[i], error) ||
            !trigger_check_expect_delta(write_set, writes->items[i], error))
            return false;
    }
    const ConnectedTables connected_sets = foreign_keys_connected_tables(writes, write_set->arena);
    for (size_t i = 0; i < connected_sets.count; i++)
        if (has_changes(&connected_sets.items[i]) &&
            !merge_connected(write_set, &connected_sets.items[i], error))
            return false;
    write_set->failed_table = NULL;
    return true;
}

bool merge_write_set(WriteSet *write_set, Error *error)
{
    return merge_deltas(write_set, &write_set->writes, error);
}
