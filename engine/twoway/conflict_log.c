#include "engine/twoway/conflict_log.h"

#include "base/clock.h"
#include "base/convert.h"
#include "catalog/store.h"
#include "engine/apply/orders.h"
#include "engine/write/rejects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HALF_DIGITS = 16,
    WAITING_BYTES = 256 * 1024
};

/* ---- Writing an entry ---- */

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

bool conflict_writer_add(ConflictWriter *writer, const Pair *pair, const ReplicaChange *change, bool clashes,
                         Error *error)
{
    Arena *arena = &writer->arena;
    const ConflictRow row = {
        .id = writer->conflict.id,
        .number = ++writer->count,
        .table = pair->up.target_name,
        .row = change->ambiguity ? "-"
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

/* ---- Reading the rejected rows back ---- */

/* The pair_identify() hash of a logged row. False where its key was ambiguous. */
static bool conflict_row_identity(const ConflictRow *row, Digest *identity)
{
    char high[HALF_DIGITS + 1] = "";
    if (strlen(row->row) != 2 * HALF_DIGITS)
        return false;
    memcpy(high, row->row, HALF_DIGITS);
    *identity = (Digest){strtoull(high, NULL, 16), strtoull(row->row + HALF_DIGITS, NULL, 16)};
    return true;
}

typedef struct RejectedUnit {
    ConflictState *state;
    Rejection code;
} RejectedUnit;

static bool note_rejected_row(void *context, const ConflictRow *row, Error *error)
{
    const RejectedUnit *unit = context;
    Digest identity;
    return !conflict_row_identity(row, &identity) ||
           conflict_note_rejected_row(unit->state, identity, unit->code, !row->before, error);
}

static bool note_rejected_unit(void *context, const Conflict *conflict, Error *error)
{
    ReplicaSync *sync = context;
    RejectedUnit unit = {&sync->conflicts, (Rejection)conflict->code};
    sync->rejected += conflict->code != REJECTION_NONE;
    sync->rejected_through = conflict->synchpoint;
    return conflict->code == REJECTION_NONE ||
           conflict_rows_each(sync->master, conflict->id, note_rejected_row, &unit, error);
}

bool conflict_log_read_rejections(ReplicaSync *sync, Error *error)
{
    return sync->rejected_through >= sync->uploaded.synchpoint ||
           conflicts_each(sync->master, &sync->subscription->key, sync->rejected_through, note_rejected_unit,
                          sync, error);
}

/* ---- The rows that a refresh overwrites after a gap ---- */

typedef struct Differences {
    ReplicaSync *sync;
    const Pair *pair;
    NetRules rules;
    Net *net;
    KeyMap outdated; /* the master's earlier rows and absent keys, since the replica's last download */
    Arena arena;     /* of the current row */
} Differences;

/* With a NULL row, the hash stands for the key's absence. */
static Digest digest_row(Differences *differences, Digest identity, const Value *row)
{
    Buffer packed = {0};
    for (size_t i = 0; row && i < differences->pair->width; i++) {
        Value value = row[i];
        convert_to_canonical(&differences->pair->down->to_types[i], &differences->rules.columns[i].image_as,
                             &value, &differences->arena);
        value_pack(&packed, &value);
    }
    const Digest digest = digest_derive(identity, digest_of(buffer_text(&packed), packed.size, 0).low);
    buffer_free(&packed);
    return digest;
}

static bool note_outdated(void *context, const Image *image, Error *error)
{
    Differences *differences = context;
    arena_reset(&differences->arena);
    Value *row = ARENA_ARRAY(&differences->arena, Value, differences->pair->width);
    Digest identity;
    if (image_is_marker(image) || (image->sign == PLUS && image->operation != OPERATION_INSERT) ||
        !pair_identify(differences->pair, SIDE_MASTER, image->row, &identity) ||
        !mapping_fit_key(differences->pair->down, image->row, row, &differences->arena))
        return true;
    return keymap_put(&differences->outdated,
                      digest_row(differences, identity, image->sign == MINUS ? row : NULL), 1, error);
}

static bool add_master_row(void *context, Value *row, Error *error)
{
    Differences *differences = context;
    const Mapping *down = differences->pair->down;
    arena_reset(&differences->arena);
    Value *fitted = ARENA_ARRAY(&differences->arena, Value, differences->pair->width);
    return mapping_fit(down, row, fitted, &differences->arena, error) &&
           net_add(differences->net, fitted, down->to_types, MINUS, error);
}

static bool add_replica_row(void *context, Value *row, Error *error)
{
    const Differences *differences = context;
    return net_add(differences->net, row, differences->pair->down->to_types, PLUS, error);
}

static bool log_rows(Differences *differences, ConflictWriter *writer, Error *error)
{
    for (NetChange net;;) {
        if (!net_next(differences->net, &net, error))
            return false;
        if (!net.key.data)
            return true;
        if (!net.before && !net.after)
            continue;
        ReplicaChange change = {.before = net.before, .after = net.after, .master = net.before};
        uint64_t outdated = 0;
        arena_reset(&differences->arena);
        pair_identify(differences->pair, SIDE_REPLICA, net.any, &change.identity);
        if (!keymap_get(&differences->outdated, digest_row(differences, change.identity, net.after),
                        &outdated, error) ||
            (!outdated && !conflict_writer_add(writer, differences->pair, &change, true, error)))
            return false;
    }
}

static bool log_pair(ReplicaSync *sync, const Pair *pair, Session *reader, ConflictWriter *writer,
                     Error *error)
{
    const Cycle *cycle = sync->cycle;
    const Limits *limits = &cycle->subscription->ctx->limits;
    const NetRules merging = mapping_rules(pair->down, NET_MERGE, &sync->arena);
    NetColumn *columns = memcpy(ARENA_ARRAY(&sync->arena, NetColumn, pair->width), merging.columns,
                                pair->width * sizeof *columns);
    for (size_t i = 0; i < pair->width; i++)
        columns[i].watched = true;

    Differences differences = {
        .sync = sync, .pair = pair, .rules = {columns, pair->width}, .outdated = replica_sync_new_map(sync)};
    differences.net = net_new(differences.rules, limits->sort_bytes);
    ChangeScan scan = replica_sync_scan_master(sync, pair, note_outdated, &differences);
    scan.unfiltered = true;
    const Selection masters = mapping_select_source(pair->down, &sync->arena);
    const Selection replicas = mapping_select_target(pair->down, &sync->arena);
    const bool ok =
        (cycle->source.history == HISTORY_REPLACED || pair->state->from <= 0 ||
         change_scan_range(&scan, (Range){pair->state->from, cycle->goal}, error)) &&
        cursor_each(reader, &masters, limits->batch, add_master_row, &differences, error) &&
        cursor_each(sync->replica, &replicas, limits->batch, add_replica_row, &differences, error) &&
        log_rows(&differences, writer, error);
    net_free(differences.net);
    keymap_free(&differences.outdated);
    arena_free(&differences.arena);
    return ok;
}

static bool log_all_pairs(ReplicaSync *sync, Session *reader, ProgressRow *moved, int64_t *rows, Error *error)
{
    const SetKey *key = &sync->subscription->key;
    if (!replica_sync_write_progress(sync, sync->source.newest, moved, error) ||
        (!sync->can_upload && !conflicts_forget_synchpoints(sync->master, key, error)))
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
        ok = never_loaded || log_pair(sync, pair, reader, &writer, error);
    }
    *rows = writer.count;
    return conflict_writer_close(&writer, ok, error);
}

bool conflict_log_differences(ReplicaSync *sync, Session *reader, Error *error)
{
    ProgressRow moved;
    int64_t rows = 0;
    if (!session_begin(sync->master, ACCESS_WRITE, error) ||
        !session_end(sync->master, log_all_pairs(sync, reader, &moved, &rows, error), error))
        return false;
    sync->uploaded = moved;
    sync->rejected += rows > 0;
    return true;
}
