#include "engine/twoway/conflict_log.h"

#include "base/clock.h"
#include "base/convert.h"
#include "catalog/conflicts.h"
#include "catalog/store.h"
#include "engine/apply/orders.h"
#include "engine/twoway/replica_sync.h"
#include "engine/write/rejects.h"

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
        .clash = clashes,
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

typedef struct Salvage {
    ReplicaSync *sync;
    const Pair *pair;
    NetRules rules;
    Net *net;
    KeyMap outdated; /* the rows that the master has had, and the keys that it has lacked, since the replica
                        last saw it */
    Arena arena;     /* of the current row */
} Salvage;

/* With no row, of its absence. */
static Digest digest_row(Salvage *salvage, Digest identity, const Value *row)
{
    Buffer packed = {0};
    for (size_t i = 0; row && i < salvage->pair->width; i++) {
        Value value = row[i];
        convert_to_canonical(&salvage->pair->down->to_types[i], &salvage->rules.columns[i].image_as, &value,
                             &salvage->arena);
        value_pack(&packed, &value);
    }
    const Digest digest = digest_vary(identity, digest_of(buffer_text(&packed), packed.size, 0).low);
    buffer_free(&packed);
    return digest;
}

static bool note_outdated(void *context, const Image *image, Error *error)
{
    Salvage *salvage = context;
    arena_reset(&salvage->arena);
    Value *row = ARENA_ARRAY(&salvage->arena, Value, salvage->pair->width);
    Digest identity;
    if (image_is_marker(image) || (image->sign == PLUS && image->operation != OPERATION_INSERT) ||
        !pair_identify(salvage->pair, SIDE_MASTER, image->row, &identity) ||
        !mapping_fit_key(salvage->pair->down, image->row, row, &salvage->arena))
        return true;
    return keymap_put(&salvage->outdated, digest_row(salvage, identity, image->sign == MINUS ? row : NULL), 1,
                      error);
}

static bool add_masters(void *context, Value *row, Error *error)
{
    Salvage *salvage = context;
    const Mapping *down = salvage->pair->down;
    arena_reset(&salvage->arena);
    Value *fitted = ARENA_ARRAY(&salvage->arena, Value, salvage->pair->width);
    return mapping_fit(down, row, fitted, &salvage->arena, error) &&
           net_add(salvage->net, fitted, down->to_types, MINUS, error);
}

static bool add_replicas(void *context, Value *row, Error *error)
{
    const Salvage *salvage = context;
    return net_add(salvage->net, row, salvage->pair->down->to_types, PLUS, error);
}

static bool keep_differences(Salvage *salvage, ConflictWriter *writer, Error *error)
{
    for (NetChange net;;) {
        if (!net_next(salvage->net, &net, error))
            return false;
        if (!net.key.data)
            return true;
        if (!net.before && !net.after)
            continue;
        Change change = {.before = net.before, .after = net.after, .master = net.before};
        uint64_t outdated = 0;
        arena_reset(&salvage->arena);
        pair_identify(salvage->pair, SIDE_REPLICA, net.any, &change.identity);
        if (!keymap_get(&salvage->outdated, digest_row(salvage, change.identity, net.after), &outdated,
                        error) ||
            (!outdated && !conflict_writer_add(writer, salvage->pair, &change, true, error)))
            return false;
    }
}

static bool salvage_pair(ReplicaSync *sync, const Pair *pair, Session *reader, ConflictWriter *writer,
                         Error *error)
{
    const Cycle *cycle = sync->cycle;
    const Limits *limits = &cycle->subscription->ctx->limits;
    const NetRules merging = mapping_rules(pair->down, NET_MERGE, &sync->arena);
    NetColumn *columns = memcpy(ARENA_ARRAY(&sync->arena, NetColumn, pair->width), merging.columns,
                                pair->width * sizeof *columns);
    for (size_t i = 0; i < pair->width; i++)
        columns[i].watched = true;

    Salvage salvage = {
        .sync = sync, .pair = pair, .rules = {columns, pair->width}, .outdated = replica_sync_new_map(sync)};
    salvage.net = net_new(salvage.rules, limits->sort_bytes);
    ChangeScan scan = replica_sync_scan_master(sync, pair, note_outdated, &salvage);
    scan.unfiltered = true;
    const Selection masters = mapping_select_source(pair->down, &sync->arena);
    const Selection replicas = mapping_select_target(pair->down, &sync->arena);
    const bool ok = (cycle->source.history == HISTORY_REPLACED || pair->state->from <= 0 ||
                     change_scan_range(&scan, (Range){pair->state->from, cycle->goal}, error)) &&
                    cursor_each(reader, &masters, limits->batch, add_masters, &salvage, error) &&
                    cursor_each(sync->replica, &replicas, limits->batch, add_replicas, &salvage, error) &&
                    keep_differences(&salvage, writer, error);
    net_free(salvage.net);
    keymap_free(&salvage.outdated);
    arena_free(&salvage.arena);
    return ok;
}

static bool keep_all(ReplicaSync *sync, Session *reader, ProgressRow *moved, int64_t *rows, Error *error)
{
    const SetKey *key = &sync->subscription->key;
    if (!replica_sync_write_progress(sync, sync->source.newest, moved, error) ||
        (!sync->numbers_hold && !conflicts_forget_synchpoints(sync->master, key, error)))
        return false;
    ConflictWriter writer = conflict_writer_open(
        sync->master,
        (Conflict){.set = *key,
                   .id = text_random(&sync->arena, CONFLICT_ID_DIGITS),
                   .sequence = moved->version,
                   .synchpoint = NO_NUMBER,
                   .code = REJECTION_CONFLICT,
                   .made = NO_NUMBER,
                   .message = arena_format(&sync->arena, "a refresh has replaced these rows after a gap (%s)",
                                           sync->gap)});
    bool ok = true;
    for (size_t i = 0; ok && i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        const bool never_loaded =
            orders_member_waits(&sync->cycle->progress, pair->state->member) && !pair->state->source->joined;
        ok = never_loaded || salvage_pair(sync, pair, reader, &writer, error);
    }
    *rows = writer.count;
    return conflict_writer_close(&writer, ok, error);
}

bool conflict_log_differences(ReplicaSync *sync, Session *reader, Error *error)
{
    ProgressRow moved;
    int64_t rows = 0;
    if (!session_begin(sync->master, ACCESS_WRITE, error) ||
        !session_end(sync->master, keep_all(sync, reader, &moved, &rows, error), error))
        return false;
    sync->up = moved;
    sync->rejected += rows > 0;
    return true;
}
