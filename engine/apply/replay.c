#include "engine/apply/replay.h"

#include "base/sorter.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    FILTER_BYTES = 4 * 1024 * 1024
};

/*
 * The fields of an image's sort key. The sign comes last, so that an update's before image directly precedes
 * its after image.
 */
typedef enum StepField {
    STEP_UNIT,
    STEP_SEQUENCE,
    STEP_MEMBER,
    STEP_SIGN,
    STEP_SIZE
} StepField;

typedef struct Replay {
    const Cycle *cycle;
    Writer *writer;
    Sorter *steps;
    /*
     * A Bloom filter of the keys that exist after the block. A false hit only leaves a delete to the net
     * changes.
     */
    unsigned char *survivors;
    Buffer key;
    Buffer payload;

    /* The rest is for the member that is being read. */
    size_t index;
    TableWrite *table_write;
    NetRules rules;
    Net *net;
    NetChange next; /* of the net, read ahead */
    Value *fitted;
    Batch cancelled;
    bool *found;
} Replay;

static size_t survivor_bit(size_t state, Record key)
{
    return XXH3_64bits_withSeed(key.data, key.size, state) % ((size_t)FILTER_BYTES * CHAR_BIT);
}

static void add_survivor(Replay *replay, Record key)
{
    const size_t bit = survivor_bit(replay->index, key);
    replay->survivors[bit / CHAR_BIT] |= (unsigned char)(1U << (bit % CHAR_BIT));
}

static bool may_survive(const Replay *replay, size_t state, Record key)
{
    const size_t bit = survivor_bit(state, key);
    return replay->survivors[bit / CHAR_BIT] & (1U << (bit % CHAR_BIT));
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Replay *replay = context;
    const Mapping *mapping = replay->table_write->mapping;
    const Value place[STEP_SIZE] = {value_integer(image->pos.unit), value_integer(image->pos.sequence),
                                    value_integer((int64_t)replay->index), value_integer(image->sign)};
    buffer_truncate(&replay->key, 0);
    if (!net_key(replay->rules, image->row, mapping->from_types, &replay->key))
        return true;
    buffer_truncate(&replay->key, 0);
    buffer_truncate(&replay->payload, 0);
    values_pack(&replay->key, place, STEP_SIZE);
    values_pack(&replay->payload, image->row, mapping->row_desc.width);
    return net_add(replay->net, image->row, mapping->from_types, image->sign, error) &&
           sorter_add(replay->steps, (Record){replay->key.data, replay->key.size},
                      (Record){replay->payload.data, replay->payload.size}, error);
}

static bool save_target_row(Replay *replay, DeltaKind kind, const Value *row, Error *error)
{
    TableWrite *table_write = replay->table_write;
    buffer_truncate(&replay->key, 0);
    net_key(replay->rules, row, table_write->mapping->to_types, &replay->key);
    const DeltaRow settled = {
        kind, {replay->key.data, replay->key.size}, 1, kind == DELTA_DELETE ? NULL : row, row};
    if (settled.after)
        add_survivor(replay, settled.key);
    return delta_add(&table_write->cancelled, &replay->writer->write_set->spool, table_write->mapping,
                     &settled, error);
}

static bool save_found_row(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    Replay *replay = context;
    replay->found[index] = replay->found[index] || same_key;
    return !same_key || save_target_row(replay, DELTA_UPDATE, found, error);
}

static bool save_cancelled_keys(Replay *replay, Error *error)
{
    const Rows *rows = &replay->cancelled.rows;
    replay->found = memory_zeroed(rows->count + 1, sizeof(bool));
    bool ok = lookup_rows(table_write_lookup(replay->writer->write_set, replay->table_write, false), rows,
                          save_found_row, replay, error);
    for (size_t i = 0; ok && i < rows->count; i++)
        ok = replay->found[i] || save_target_row(replay, DELTA_DELETE, rows_at(rows, i), error);
    free(replay->found);
    batch_clear(&replay->cancelled);
    return ok;
}

/*
 * Advances the net to this key, or with NULL to its end. The keys on the way are not in the delta, so their
 * changes cancel.
 */
static bool advance_net(Replay *replay, const Record *key, Error *error)
{
    const Mapping *mapping = replay->table_write->mapping;
    while (replay->next.key.data) {
        const int order = key ? record_compare(replay->next.key, *key) : -1;
        if (order > 0)
            return true;
        if (order < 0 && mapping_fit_key(mapping, replay->next.any, replay->fitted, &replay->cancelled.arena))
            batch_add_copy(&replay->cancelled, replay->fitted);
        if ((batch_is_full(&replay->cancelled) && !save_cancelled_keys(replay, error)) ||
            !net_next(replay->net, &replay->next, error))
            return false;
    }
    return true;
}

static bool advance_to_row(void *context, const DeltaRow *row, Error *error)
{
    if (row->after)
        add_survivor(context, row->key);
    return advance_net(context, &row->key, error);
}

/* Finds the keys whose changes cancel, by merging the delta and the net, which are both in key order. */
static bool find_cancelled_keys(Replay *replay, Error *error)
{
    const WriteSet *write_set = replay->writer->write_set;
    const size_t width = replay->table_write->mapping->row_desc.width;
    replay->fitted = ARENA_ARRAY(write_set->arena, Value, width);
    return net_next(replay->net, &replay->next, error) &&
           delta_each(&replay->table_write->delta, &write_set->spool, width, ALL_KINDS, advance_to_row,
                      replay, error) &&
           advance_net(replay, NULL, error) && save_cancelled_keys(replay, error);
}

static bool read_member(Replay *replay, size_t index, int64_t through, Error *error)
{
    const WriteSet *write_set = replay->writer->write_set;
    const MemberState *state = &replay->cycle->members.items[index];
    const Mapping *mapping = state->table_write->mapping;
    const ChangeRequest request = {mapping->source,        state->feed, mapping,
                                   {state->from, through}, ANY_ORDER,   &write_set->ctx->limits,
                                   write_set->arena};
    replay->index = index;
    replay->table_write = state->table_write;
    replay->rules = mapping_rules(mapping, NET_CHANGES, write_set->arena);
    replay->net = net_new(replay->rules, write_set->ctx->limits.sort_bytes);
    replay->cancelled = batch_make(mapping->row_desc.width, write_set->ctx->limits.batch);
    LockWatch *watch = NULL;
    const bool ok =
        lock_watch_begin(write_set->ctx, mapping->source, WATCH_GIVE_WAY, &watch, error) &&
        lock_watch_end(watch, replay->cycle->source.ops->read(&request, add_image, replay, error), error) &&
        find_cancelled_keys(replay, error);
    batch_free(&replay->cancelled);
    net_free(replay->net);
    return ok;
}

/* One change: an insert, a delete, or the two images of an update. */
typedef struct ReplayedChange {
    Value place[STEP_SIZE];
    Arena arena;
    const Value *before; /* both with the source's types */
    const Value *after;
} ReplayedChange;

static bool write_change(Replay *replay, ReplayedChange *change, Error *error)
{
    const size_t index = (size_t)change->place[STEP_MEMBER].integer;
    TableWrite *table_write = replay->cycle->members.items[index].table_write;
    const Mapping *mapping = table_write->mapping;
    const size_t width = mapping->row_desc.width;
    Value *pair = ARENA_ARRAY(&change->arena, Value, 2 * width);
    Error ignored = {0};
    const bool has_after =
        change->after && mapping_fit(mapping, change->after, pair, &change->arena, &ignored);
    const bool has_before =
        change->before && mapping_fit_key(mapping, change->before, pair + width, &change->arena);
    error_clear(&ignored);

    if (has_after)
        return has_before ? writer_change(replay->writer, table_write, &(Rows){pair, 2 * width, 1}, error)
                          : writer_insert(replay->writer, table_write, &(Rows){pair, width, 1}, error);
    if (!has_before || change->after)
        return true;
    /* Deleting a key that comes back would cascade, and lose the target's own columns. */
    buffer_truncate(&replay->key, 0);
    net_key(mapping_rules(mapping, NET_CHANGES, &change->arena), change->before, mapping->from_types,
            &replay->key);
    return may_survive(replay, index, (Record){replay->key.data, replay->key.size}) ||
           writer_delete(replay->writer, table_write, &(Rows){pair + width, width, 1}, error);
}

static bool is_same_change(const ReplayedChange *change, const Value *place)
{
    for (size_t i = 0; i < STEP_SIGN; i++)
        if (change->place[i].integer != place[i].integer)
            return false;
    return true;
}

static bool write_steps(Replay *replay, ReplayedChange *change, Error *error)
{
    for (Record key, payload;;) {
        Value place[STEP_SIZE] = {0};
        if (!sorter_next(replay->steps, &key, &payload, error))
            return false;
        if (key.data)
            values_unpack(key.data, place, STEP_SIZE);
        if ((change->before || change->after) && !(key.data && is_same_change(change, place))) {
            if (!write_change(replay, change, error))
                return false;
            arena_reset(&change->arena);
            change->before = change->after = NULL;
        }
        if (!key.data)
            return true;

        const size_t width =
            replay->cycle->members.items[place[STEP_MEMBER].integer].table_write->mapping->row_desc.width;
        Value *row = ARENA_ARRAY(&change->arena, Value, width);
        values_unpack(arena_copy(&change->arena, payload.data, payload.size), row, width);
        memcpy(change->place, place, sizeof place);
        *(place[STEP_SIGN].integer == MINUS ? &change->before : &change->after) = row;
    }
}

static bool is_among(const TableWrites *writes, const TableWrite *table_write)
{
    for (size_t i = 0; i < writes->count; i++)
        if (writes->items[i] == table_write)
            return true;
    return false;
}

bool replay_block(void *context, Writer *writer, const TableWrites *writes, Error *error)
{
    const ReplayScope *scope = context;
    Replay replay = {.cycle = scope->cycle,
                     .writer = writer,
                     .steps = sorter_new(writer->write_set->ctx->limits.sort_bytes),
                     .survivors = memory_zeroed(FILTER_BYTES, 1)};
    ReplayedChange change = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < scope->cycle->members.count; i++) {
        const MemberState *state = &scope->cycle->members.items[i];
        const Mapping *mapping = state->table_write->mapping;
        if (is_among(writes, state->table_write) && mapping->keyed && mapping->keeps == KEEP_CURRENT &&
            state->feed->kind == SOURCE_CAPTURED &&
            cycle_member_has_changes(scope->cycle, state, scope->through))
            ok = read_member(&replay, i, scope->through, error);
    }
    ok = ok && write_steps(&replay, &change, error);

    arena_free(&change.arena);
    buffer_free(&replay.key);
    buffer_free(&replay.payload);
    free(replay.survivors);
    sorter_free(replay.steps);
    return ok;
}
