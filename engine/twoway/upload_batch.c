#include "engine/twoway/upload_batch.h"

#include "base/sorter.h"
#include "catalog/conflicts.h"
#include "engine/capture/capture.h"
#include "engine/twoway/conflict.h"
#include "engine/write/rejects.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_UNITS = 2000
};

/* Sorts one pair's images by synchpoint, and writes them to the batch's spool. */
typedef struct Packer {
    UploadBatch *upload;
    const Pair *pair;
    Sorter *sorter;
    Buffer key;
    Buffer payload;
    int64_t first_marker;
    KeyMap *shown;
} Packer;

static size_t slot_of(const UploadBatch *upload, int64_t synchpoint)
{
    return (size_t)(synchpoint - upload->range.after);
}

static void batch_start(UploadBatch *upload, const ReplicaSync *sync, Range range)
{
    *upload =
        (UploadBatch){.range = range, .pairs = sync->pairs.count, .spool = replica_sync_new_spool(sync)};
    upload->ends = ARENA_ARRAY(&upload->arena, uint64_t *, upload->pairs);
    upload->occupied = ARENA_ARRAY(&upload->arena, bool, slot_of(upload, range.through) + 1);
    upload->alone = ARENA_ARRAY(&upload->arena, bool, slot_of(upload, range.through) + 1);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Packer *packer = context;
    if (image_is_marker(image)) {
        packer->first_marker =
            image->pos.unit < packer->first_marker ? image->pos.unit : packer->first_marker;
        return true;
    }
    buffer_truncate(&packer->key, 0);
    buffer_truncate(&packer->payload, 0);
    image_pack_order(&packer->key, image);
    image_pack(&packer->payload, image, packer->pair->width);
    return sorter_add(packer->sorter, (Record){packer->key.data, packer->key.size},
                      (Record){packer->payload.data, packer->payload.size}, error);
}

static bool spool_sorted(Packer *packer, size_t index, Error *error)
{
    UploadBatch *upload = packer->upload;
    const size_t last = slot_of(upload, upload->range.through);
    uint64_t *ends = NULL;
    size_t ended = 0;
    for (Record key, payload;;) {
        if (!sorter_next(packer->sorter, &key, &payload, error))
            return false;
        if (!ends && !key.data)
            return true;
        if (!ends)
            ends = upload->ends[index] = ARENA_ARRAY(&upload->arena, uint64_t, last + 1);
        const size_t place =
            key.data ? slot_of(upload, image_unpack(payload.data, NULL, 0).pos.unit) : last + 1;
        for (; ended < place; ended++)
            ends[ended] = spool_size(&upload->spool);
        if (!key.data)
            return true;
        upload->occupied[place] = true;
        if (!spool_add(&upload->spool, payload, error))
            return false;
    }
}

static void start_pair(Packer *packer, const ReplicaSync *sync, size_t index)
{
    sorter_free(packer->sorter);
    packer->sorter = sorter_new(sync->subscription->ctx->limits.sort_bytes);
    packer->pair = &sync->pairs.items[index];
}

static void packer_free(Packer *packer)
{
    sorter_free(packer->sorter);
    buffer_free(&packer->key);
    buffer_free(&packer->payload);
}

/* The range of the next batch; empty where nothing waits for upload. */
static Range find_range(const ReplicaSync *sync)
{
    Range all = {INT64_MAX, 0};
    for (size_t i = 0; i < sync->pairs.count; i++) {
        const Range own =
            replica_sync_range(&sync->pairs.items[i], sync->uploaded.synchpoint, sync->source.newest);
        if (own.after < own.through)
            all = (Range){own.after < all.after ? own.after : all.after,
                          own.through > all.through ? own.through : all.through};
    }
    if (all.after >= all.through)
        return (Range){0};
    return (Range){all.after, all.through - all.after > MOST_UNITS ? all.after + MOST_UNITS : all.through};
}

bool upload_batch_fetch(UploadBatch *upload, ReplicaSync *sync, Error *error)
{
    Packer packer = {.upload = upload, .first_marker = INT64_MAX};
    bool ok = true;
    batch_start(upload, sync, find_range(sync));
    for (size_t i = 0; ok && i < sync->pairs.count; i++) {
        start_pair(&packer, sync, i);
        const ChangeScan scan = replica_sync_scan_replica(sync, packer.pair, add_image, &packer);
        ok = change_scan_range(
                 &scan, replica_sync_range(packer.pair, upload->range.after, upload->range.through), error) &&
             spool_sorted(&packer, i, error);
    }
    packer_free(&packer);
    upload->ends_at_gap = packer.first_marker != INT64_MAX;
    if (upload->ends_at_gap)
        upload->range.through = packer.first_marker - 1;
    return ok;
}

static bool add_logged_image(Packer *packer, const ConflictRow *row, Sign sign, Error *error)
{
    const char *text = sign == PLUS ? row->replica : row->before;
    if (!text)
        return true;
    Arena arena = {0};
    const Image image = {{1, row->number},
                         row->number,
                         sign == PLUS ? OPERATION_INSERT : OPERATION_DELETE,
                         sign,
                         row_image_read(&packer->pair->up, text, &arena),
                         false};
    Digest identity;
    if (image.row) {
        pair_identify(packer->pair, SIDE_REPLICA, image.row, &identity);
    } else {
        error_set(error, MSG_DAMAGED_CONTROL, "its row %s does not have the columns that %s has now",
                  row->key, row->table.name);
        error_advise(error, "Make the change by hand, and dismiss it.");
    }
    const bool ok = image.row &&
                    keymap_put(packer->shown, identity, conflict_hash_image(row->master), error) &&
                    add_image(packer, &image, error);
    arena_free(&arena);
    return ok;
}

static bool add_logged_row(void *context, const ConflictRow *row, Error *error)
{
    Packer *packer = context;
    return !name_equal(&row->table, &packer->pair->up.target_name) ||
           (add_logged_image(packer, row, MINUS, error) && add_logged_image(packer, row, PLUS, error));
}

bool upload_batch_from_conflict(UploadBatch *upload, ReplicaSync *sync, const char *id, KeyMap *shown,
                                Error *error)
{
    Packer packer = {.upload = upload, .shown = shown};
    bool ok = true;
    batch_start(upload, sync, (Range){0, 1});
    for (size_t i = 0; ok && i < sync->pairs.count; i++) {
        start_pair(&packer, sync, i);
        ok = conflict_rows_each(sync->master, id, add_logged_row, &packer, error) &&
             spool_sorted(&packer, i, error);
    }
    packer_free(&packer);
    return ok;
}

void upload_batch_free(UploadBatch *upload)
{
    spool_free(&upload->spool);
    arena_free(&upload->arena);
}

/* ---- Runs ---- */

static SpoolRange locate(const UploadBatch *upload, size_t pair, Range run)
{
    const uint64_t *ends = upload->ends[pair];
    return ends ? (SpoolRange){ends[slot_of(upload, run.after)], ends[slot_of(upload, run.through)]}
                : (SpoolRange){0};
}

bool upload_batch_has_images(const UploadBatch *upload, size_t pair, Range run)
{
    const SpoolRange range = locate(upload, pair, run);
    return range.start < range.end;
}

static bool upload_batch_each(const UploadBatch *upload, size_t pair, size_t width, Range run,
                              ImageVisitor *visit, void *context, Error *error)
{
    SpoolReader reader = spool_read(&upload->spool, locate(upload, pair, run));
    Value *row = memory_zeroed(width, sizeof(Value));
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        const Image image = image_unpack(record.data, row, width);
        ok = visit(context, &image, error);
    }
    free(row);
    spool_reader_free(&reader);
    return ok;
}

typedef struct Isolator {
    UploadBatch *upload;
    const Pair *pair;
    KeyMap *rows;
} Isolator;

static bool isolate_unit(void *context, const Image *image, Error *error)
{
    const Isolator *isolator = context;
    Digest identity;
    uint64_t isolation = ISOLATION_NONE;
    pair_identify(isolator->pair, SIDE_REPLICA, image->row, &identity);
    if (!keymap_get(isolator->rows, identity, &isolation, error))
        return false;
    if (isolation != ISOLATION_NONE)
        isolator->upload->alone[slot_of(isolator->upload, image->pos.unit)] = true;
    return isolation != ISOLATION_FIRST || keymap_put(isolator->rows, identity, ISOLATION_NONE, error);
}

bool upload_batch_isolate(UploadBatch *upload, const Pairs *pairs, Range run, KeyMap *rows, Error *error)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (!upload_batch_each(upload, i, pairs->items[i].width, run, isolate_unit,
                               &(Isolator){upload, &pairs->items[i], rows}, error))
            return false;
    return true;
}

/* A run of one unit ends at that unit's synchpoint, because a conflict is logged under it. */
Range upload_batch_run(const UploadBatch *upload, int64_t position, size_t most, size_t *count)
{
    Range run = {position, upload->range.through};
    *count = 0;
    for (int64_t unit = position + 1; *count < most && unit <= upload->range.through; unit++) {
        const size_t place = slot_of(upload, unit);
        if (!upload->occupied[place])
            continue;
        if (upload->alone[place] && *count > 0)
            break;
        run.through = unit;
        ++*count;
        if (upload->alone[place])
            break;
    }
    return run;
}

/* ---- Net changes ---- */

static bool add_to_cursor(void *context, const Image *image, Error *error)
{
    UploadCursor *cursor = context;
    return net_add(cursor->net, image->row, cursor->pair->up.from_types, image->sign, error);
}

bool upload_cursor_open(UploadCursor *cursor, ReplicaSync *sync, const UploadBatch *upload, size_t index,
                        Range run, bool to_write, Error *error)
{
    const Limits *limits = &sync->subscription->ctx->limits;
    Pair *pair = &sync->pairs.items[index];
    *cursor = (UploadCursor){
        .sync = sync, .pair = pair, .to_write = to_write, .keys = batch_make(pair->width, limits->batch)};
    NetColumn *columns = ARENA_ARRAY(&cursor->arena, NetColumn, pair->width);
    for (size_t i = 0; i < pair->width; i++)
        columns[i] =
            (NetColumn){.is_key = pair->keys.columns[i].is_key,
                        .watched = true,
                        .key_as = to_write ? pair->keys.columns[i].key_as : (Type){.kind = TYPE_ANY}};
    cursor->net = net_new((NetRules){columns, pair->width}, limits->sort_bytes);
    return upload_batch_each(upload, index, pair->width, run, add_to_cursor, cursor, error);
}

static const Value *copy_row(UploadCursor *cursor, const Value *row)
{
    Value *copy = row ? ARENA_ARRAY(&cursor->keys.arena, Value, cursor->pair->width) : NULL;
    for (size_t i = 0; copy && i < cursor->pair->width; i++)
        copy[i] = value_copy(&cursor->keys.arena, &row[i]);
    return copy;
}

/* A key that the master cannot hold is looked for as NULL, which finds nothing. */
static void add_change(UploadCursor *cursor, const NetChange *net)
{
    const Pair *pair = cursor->pair;
    ReplicaChange *change = LIST_PUSH(&cursor->keys.arena, cursor->batch);
    *change =
        (ReplicaChange){.before = copy_row(cursor, net->before),
                        .after = copy_row(cursor, net->after),
                        .ambiguity = net->keyless ? "its key has a NULL"
                                     : net->pluses > 1 || net->minuses > 1
                                         ? "the replica has several rows under what is one key at the master"
                                         : NULL};
    const Value *row = change->after ? change->after : change->before;
    Value *key = batch_add(&cursor->keys);
    pair_identify(pair, SIDE_REPLICA, row, &change->identity);
    if (!mapping_fit_key(&pair->up, row, key, &cursor->keys.arena))
        for (size_t i = 0; i < pair->width; i++)
            key[i] = (Value){0};
}

static bool take_master_row(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)error;
    UploadCursor *cursor = context;
    if (same_key)
        cursor->batch.items[index].master = copy_row(cursor, found);
    return true;
}

static bool note_master_change(void *context, const Image *image, Error *error)
{
    const UploadCursor *cursor = context;
    return conflict_note_master_change(&cursor->sync->conflicts, cursor->pair, image,
                                       !capture_knows_transactions(cursor->sync->master), error);
}

/*
 * Adds the master's latest changes to the ConflictState. Call it after the master's rows have been locked.
 * Reading starts at the member's position: the replica has all changes before it, because at this conflict
 * level a download never skips a key.
 */
static bool read_master_changes(UploadCursor *cursor, Error *error)
{
    ReplicaSync *sync = cursor->sync;
    Pair *pair = cursor->pair;
    if (pair->level != CONFLICT_ENHANCED)
        return true;

    ChangeScan scan = replica_sync_scan_master(sync, pair, note_master_change, cursor);
    scan.unfiltered = true;
    scan.except = &sync->subscription->key;
    return change_scan_since(&scan, pair->state->from > 0 ? pair->state->from : INT64_MAX, &pair->bookmark,
                             &sync->arena, error);
}

static bool read_batch(UploadCursor *cursor, Error *error)
{
    ReplicaSync *sync = cursor->sync;
    batch_clear(&cursor->keys);
    cursor->batch.items = NULL;
    cursor->batch.count = cursor->next = 0;
    for (NetChange net; !batch_is_full(&cursor->keys);) {
        if (!net_next(cursor->net, &net, error))
            return false;
        if (!net.key.data)
            break;
        if (net.before || net.after)
            add_change(cursor, &net);
        else
            cursor->cancelled = true;
    }
    const Lookup lookup = {sync->master, &cursor->pair->up, sync->subscription->ctx->limits.batch,
                           .filter = cursor->to_write ? sync->master->dialect->rows->lock_rows : NULL};
    return cursor->batch.count == 0 ||
           (lookup_rows(lookup, &cursor->keys.rows, take_master_row, cursor, error) &&
            read_master_changes(cursor, error));
}

bool upload_cursor_next(UploadCursor *cursor, const ReplicaChange **change, Error *error)
{
    if (cursor->next == cursor->batch.count && !read_batch(cursor, error))
        return false;
    *change = cursor->next < cursor->batch.count ? &cursor->batch.items[cursor->next++] : NULL;
    return true;
}

void upload_cursor_close(UploadCursor *cursor)
{
    net_free(cursor->net);
    batch_free(&cursor->keys);
    arena_free(&cursor->arena);
}
