#include "engine/replica/ledger.h"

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

Ledger ledger_open(Session *master, Conflict conflict)
{
    conflict.found = clock_now();
    return (Ledger){.master = master, .conflict = conflict};
}

static bool flush(Ledger *ledger, Error *error)
{
    const bool ok = store_insert(ledger->master, &conflict_row_table, ledger->waiting.items,
                                 ledger->waiting.count, error);
    ledger->waiting.items = NULL;
    ledger->waiting.count = 0;
    arena_reset(&ledger->arena);
    return ok;
}

static const char *image_of(const Pair *pair, const Value *row, Arena *arena)
{
    return row ? row_image_write(&pair->up, row, arena) : NULL;
}

bool ledger_add(Ledger *ledger, const Pair *pair, const Change *change, bool clashes, Error *error)
{
    Arena *arena = &ledger->arena;
    const ConflictRow row = {
        .id = ledger->conflict.id,
        .number = ++ledger->count,
        .table = pair->up.target_name,
        .row = change->flaw ? "-"
                            : arena_format(arena, "%016" PRIx64 "%016" PRIx64, change->identity.high,
                                           change->identity.low),
        .key = mapping_show_key(&pair->up, change->after ? change->after : change->before, arena),
        .clash = clashes ? YES : NO,
        .before = image_of(pair, change->before, arena),
        .replica = image_of(pair, change->after, arena),
        .master = image_of(pair, change->master, arena)};
    *LIST_PUSH(arena, ledger->waiting) = row;
    return arena->used < WAITING_BYTES || flush(ledger, error);
}

bool ledger_close(Ledger *ledger, bool ok, Error *error)
{
    ok = ok && (ledger->count == 0 || (flush(ledger, error) && store_insert(ledger->master, &conflict_table,
                                                                            &ledger->conflict, 1, error)));
    arena_free(&ledger->arena);
    return ok;
}

bool ledger_read_identity(const ConflictRow *row, Digest *identity)
{
    char high[HALF_DIGITS + 1] = "";
    if (strlen(row->row) != 2 * HALF_DIGITS)
        return false;
    memcpy(high, row->row, HALF_DIGITS);
    *identity = (Digest){strtoull(high, NULL, 16), strtoull(row->row + HALF_DIGITS, NULL, 16)};
    return true;
}
