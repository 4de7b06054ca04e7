#include "engine/replica/conflict_writer.h"

#include "base/clock.h"
#include "catalog/store.h"
#include "engine/row_image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HALF_DIGITS = 16,
    WAITING_BYTES = 256 * 1024
};

ConflictWriter conflict_writer_open(Session *master, Conflict conflict)
{
    conflict.found = clock_now();
    return (ConflictWriter){.master = master, .conflict = conflict};
}

static bool flush(ConflictWriter *writer, Error *error)
{
    const bool ok = store_insert(writer->master, &conflict_row_table, writer->waiting.items,
                                 writer->waiting.count, error);
    writer->waiting.items = NULL;
    writer->waiting.count = 0;
    arena_reset(&writer->arena);
    return ok;
}

static const char *image_of(const Pair *pair, const Value *row, Arena *arena)
{
    return row ? row_image_write(&pair->up, row, arena) : NULL;
}

bool conflict_writer_add(ConflictWriter *writer, const Pair *pair, const Change *change, bool clashes,
                         Error *error)
{
    Arena *arena = &writer->arena;
    const ConflictRow row = {
        .id = writer->conflict.id,
        .number = ++writer->count,
        .table = pair->up.target_name,
        .row = change->flaw ? "-"
                            : arena_format(arena, "%016" PRIx64 "%016" PRIx64, change->identity.high,
                                           change->identity.low),
        .key = mapping_show_key(&pair->up, change->after ? change->after : change->before, arena),
        .clash = clashes ? YES : NO,
        .before = image_of(pair, change->before, arena),
        .replica = image_of(pair, change->after, arena),
        .master = image_of(pair, change->master, arena)};
    *LIST_PUSH(arena, writer->waiting) = row;
    return arena->used < WAITING_BYTES || flush(writer, error);
}

bool conflict_writer_close(ConflictWriter *writer, bool ok, Error *error)
{
    ok = ok && (writer->count == 0 || (flush(writer, error) && store_insert(writer->master, &conflict_table,
                                                                            &writer->conflict, 1, error)));
    arena_free(&writer->arena);
    return ok;
}

bool conflict_row_identity(const ConflictRow *row, Digest *identity)
{
    char high[HALF_DIGITS + 1] = "";
    if (strlen(row->row) != 2 * HALF_DIGITS)
        return false;
    memcpy(high, row->row, HALF_DIGITS);
    *identity = (Digest){strtoull(high, NULL, 16), strtoull(row->row + HALF_DIGITS, NULL, 16)};
    return true;
}
