#include "engine/load/park.h"

#include "base/clock.h"
#include "base/moment.h"
#include "dialects/statements.h"
#include "engine/load/casualties.h"
#include "engine/load/pass.h"

#include <math.h>
#include <stdlib.h>

/* 9000-01-01 */
enum {
    FAR_DAY = 2567655,
    RANDOM_DIGITS = 32
};

#define LARGEST_NUMBER 4e18

typedef struct Parking {
    TextList watched; /* the index's columns */
    size_t slot;      /* the one that is parked */
    bool on_null;
    int64_t next; /* numbers and dates count up from here */
} Parking;

static bool is_in_the_way(const DeltaPass *pass, const DeltaRow *row)
{
    const Parking *parking = pass->context;
    return !row->after ||
           delta_changes_any(&pass->transfer->mapping, row->before, row->after, &parking->watched);
}

static Value unused_moment(const Type *type, int64_t number, Arena *arena)
{
    int64_t unit = 1;
    for (int i = 0; i < type->coarseness; i++)
        unit *= 10;
    const Moment moment = {.has_date = type->kind != TYPE_TIME,
                           .has_time = type->kind == TYPE_TIME,
                           .days = FAR_DAY + number,
                           .microseconds = type->kind == TYPE_TIME ? DAY - 1 - (number * unit - 1) % DAY : 0};
    Buffer text = {0};
    moment_format(&text, &moment);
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
        return unused_moment(type, number, arena);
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
static Layout narrow_layout(const Layout *layout, size_t parked, Arena *arena)
{
    Layout narrow = {layout->table, ARENA_ARRAY(arena, Slot, layout->width), 0, false};
    for (size_t i = 0; i < layout->width; i++)
        if (layout->slots[i].is_key)
            narrow.slots[narrow.width++] = layout->slots[i];
    narrow.slots[narrow.width++] = layout->slots[parked];
    return narrow;
}

/* Fitted like any other value: a server may round or cut what does not fit, and so make two values one. */
static bool next_value(const Mapping *mapping, Parking *parking, Value *value, Arena *arena, Error *error)
{
    const Column *column = mapping->layout.slots[parking->slot].column;
    *value = parking->on_null ? (Value){0} : unused_value(&column->type, parking->next++, arena);
    if (!mapping->target->dialect->rows->fit(column, &column->type, value, arena))
        return true;
    error_set(error, MSG_REFUSED_VALUE, "table %s: the column %s has no unused value left", mapping->label,
              column->name);
    error->kind = ERROR_VALUE;
    return false;
}

static bool park_rows(const DeltaPass *pass, const Rows *rows, Error *error)
{
    Parking *parking = pass->context;
    const Mapping *mapping = &pass->transfer->mapping;
    const char *name = mapping->layout.slots[parking->slot].column->name;
    Arena arena = {0};
    const Layout layout = narrow_layout(&mapping->layout, parking->slot, &arena);
    const Rows narrow = {ARENA_ARRAY(&arena, Value, rows->count * layout.width), layout.width, rows->count};
    bool ok = true;
    for (size_t r = 0; ok && r < rows->count; r++) {
        Value *value = rows_at(&narrow, r);
        for (size_t i = 0; i < mapping->layout.width; i++)
            if (mapping->layout.slots[i].is_key)
                *value++ = rows_at(rows, r)[i];
        ok = next_value(mapping, parking, value, &arena, error);
    }
    ok = ok && casualties_watch_update(pass->writer, pass->transfer, rows, &(TextList){&name, 1}, error) &&
         writer_write(pass->writer, pass->transfer, &layout, WRITE_UPDATE, &narrow, NULL, error);
    arena_free(&arena);
    return ok;
}

/* A long number may have been rounded down on its way into a double. */
static void pass_above(Parking *parking, double number)
{
    const double bound = nextafter(number, INFINITY);
    if (bound >= (double)parking->next && bound < LARGEST_NUMBER)
        parking->next = (int64_t)floor(bound) + 1;
}

static bool note_largest(const DeltaPass *pass, const Rows *rows, Error *error)
{
    (void)error;
    Parking *parking = pass->context;
    for (size_t r = 0; r < rows->count; r++) {
        const Value *value = &rows_at(rows, r)[parking->slot];
        if (value->class == VALUE_INTEGER)
            pass_above(parking, (double)value->integer);
        else if (value->class != VALUE_NULL)
            pass_above(parking, value->class == VALUE_REAL ? value->real : strtod(value->data, NULL));
    }
    return true;
}

/* Above all that the table holds, and all that it is about to get. */
static bool find_free_numbers(Writer *writer, Transfer *transfer, Parking *parking, Error *error)
{
    Session *target = writer->job->target;
    const Column *column = transfer->mapping.layout.slots[parking->slot].column;
    const TypeKind kind = column->type.kind;
    const char *largest = NULL;
    if (parking->on_null || (kind != TYPE_INTEGER && kind != TYPE_DECIMAL && kind != TYPE_FLOAT))
        return true;
    if (!session_query_text(target, writer->job->arena, &largest, error, "SELECT max(t.%I) FROM %T t",
                            column->name, &transfer->mapping.to->name))
        return false;
    pass_above(parking, largest ? strtod(largest, NULL) : 0);
    return pass_run(
        &(DeltaPass){.writer = writer,
                     .transfer = transfer,
                     .kinds = KIND_BIT(DELTA_INSERT) | KIND_BIT(DELTA_UPDATE) | KIND_BIT(DELTA_RESPELL),
                     .take = note_largest,
                     .context = parking},
        error);
}

/* `parked` stays false where the target will not have it, as under a check constraint. */
static bool try_parking(Writer *writer, Transfer *transfer, Parking *parking, bool *parked, Error *error)
{
    Session *target = writer->job->target;
    const DeltaPass pass = {.writer = writer,
                            .transfer = transfer,
                            .kinds =
                                KIND_BIT(DELTA_UPDATE) | KIND_BIT(DELTA_RESPELL) | KIND_BIT(DELTA_DELETE),
                            .wants = is_in_the_way,
                            .take = park_rows,
                            .context = parking};
    if (!find_free_numbers(writer, transfer, parking, error) || !session_begin(target, ACCESS_WRITE, error))
        return false;
    *parked = session_end(target, pass_run(&pass, error), error);
    return *parked || error_blames_rows(error);
}

static bool park_index(Writer *writer, Transfer *transfer, const Index *index, Error *error)
{
    const Layout *layout = &transfer->mapping.layout;
    Parking parking = {0};
    for (size_t i = 0; i < layout->width; i++)
        if (index_involves(index, layout->slots[i].column->name))
            texts_add(writer->job->arena, &parking.watched, layout->slots[i].column->name);

    /* One column of the index is enough. NULL is tried first, in each column that allows it. */
    const size_t width = layout->width;
    bool parked = false;
    for (size_t attempt = 0; !parked && attempt < 2 * width; attempt++) {
        parking.on_null = attempt < width;
        parking.slot = parking.on_null ? attempt : attempt - width;
        parking.next = 1;
        const Slot *slot = &layout->slots[parking.slot];
        if (slot->is_key || !column_is_updatable(slot->column) ||
            texts_find(&parking.watched, slot->column->name) == NOT_FOUND ||
            (parking.on_null && (slot->column->not_null || index->nulls_equal)))
            continue;
        if (!try_parking(writer, transfer, &parking, &parked, error))
            return false;
    }
    return true;
}

bool park_unique_values(Writer *writer, Transfer *transfer, Error *error)
{
    const Table *table = transfer->mapping.to;
    Writer quiet = *writer;
    bool ok = true;
    quiet.name_rows = false;
    for (size_t i = 0; ok && transfer->mapping.keyed && i < table->indexes.count; i++)
        if (table->indexes.items[i].unique)
            ok = park_index(&quiet, transfer, &table->indexes.items[i], error);
    writer->casualties = quiet.casualties;
    return ok;
}
