#include "engine/replica/parcel.h"

#include "base/sorter.h"
#include "catalog/conflicts.h"
#include "engine/replica/feed.h"
#include "engine/row_image.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_UNITS = 2000
};

/* One pair's images on their way into the spool. */
typedef struct Packer {
    Parcel *parcel;
    const Pair *pair;
    Sorter *sorter;
    Buffer key;
    Buffer payload;
    int64_t first_marker;
    KeyMap *shown;
} Packer;

static size_t place_of(const Parcel *parcel, int64_t synchpoint)
{
    return (size_t)(synchpoint - parcel->range.after);
}

static void start(Parcel *parcel, const Exchange *exchange, Range range)
{
    *parcel = (Parcel){.range = range, .pairs = exchange->pairs.count, .spool = exchange_new_spool(exchange)};
    parcel->ends = ARENA_ARRAY(&parcel->arena, uint64_t *, parcel->pairs);
    parcel->occupied = ARENA_ARRAY(&parcel->arena, bool, place_of(parcel, range.through) + 1);
    parcel->alone = ARENA_ARRAY(&parcel->arena, bool, place_of(parcel, range.through) + 1);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Packer *packer = context;
    if (image_is_marker(image)) {
        packer->first_marker =
            image->spot.unit < packer->first_marker ? image->spot.unit : packer->first_marker;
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
    Parcel *parcel = packer->parcel;
    const size_t last = place_of(parcel, parcel->range.through);
    uint64_t *ends = NULL;
    size_t ended = 0;
    for (Record key, payload;;) {
        if (!sorter_next(packer->sorter, &key, &payload, error))
            return false;
        if (!ends && !key.data)
            return true;
        if (!ends)
            ends = parcel->ends[index] = ARENA_ARRAY(&parcel->arena, uint64_t, last + 1);
        const size_t place =
            key.data ? place_of(parcel, image_unpack(payload.data, NULL, 0).spot.unit) : last + 1;
        for (; ended < place; ended++)
            ends[ended] = spool_size(&parcel->spool);
        if (!key.data)
            return true;
        parcel->occupied[place] = true;
        if (!spool_add(&parcel->spool, payload, error))
            return false;
    }
}

static void start_pair(Packer *packer, const Exchange *exchange, size_t index)
{
    sorter_free(packer->sorter);
    packer->sorter = sorter_new(exchange->subscription->workspace->limits.sort_bytes);
    packer->pair = &exchange->pairs.items[index];
}

static void packer_free(Packer *packer)
{
    sorter_free(packer->sorter);
    buffer_free(&packer->key);
    buffer_free(&packer->payload);
}

/* Empty where nothing waits. */
static Range find_range(const Exchange *exchange)
{
    Range all = {INT64_MAX, 0};
    for (size_t i = 0; exchange->head && i < exchange->pairs.count; i++) {
        const Range own =
            exchange_range(&exchange->pairs.items[i], exchange->up.synchpoint, exchange->head->synchpoint);
        if (own.after < own.through)
            all = (Range){own.after < all.after ? own.after : all.after,
                          own.through > all.through ? own.through : all.through};
    }
    if (all.after >= all.through)
        return (Range){0};
    return (Range){all.after, all.through - all.after > MOST_UNITS ? all.after + MOST_UNITS : all.through};
}

bool parcel_fetch(Parcel *parcel, Exchange *exchange, Error *error)
{
    Packer packer = {.parcel = parcel, .first_marker = INT64_MAX};
    bool ok = true;
    start(parcel, exchange, find_range(exchange));
    for (size_t i = 0; ok && i < exchange->pairs.count; i++) {
        start_pair(&packer, exchange, i);
        const Feed feed = {exchange->subscription, packer.pair,        SIDE_REPLICA,
                           WHOSE_OTHERS,           .visit = add_image, .context = &packer};
        ok = feed_read(&feed, exchange_range(packer.pair, parcel->range.after, parcel->range.through),
                       error) &&
             spool_sorted(&packer, i, error);
    }
    packer_free(&packer);
    parcel->ends_at_gap = packer.first_marker != INT64_MAX;
    if (parcel->ends_at_gap)
        parcel->range.through = packer.first_marker - 1;
    return ok;
}

uint64_t parcel_hash_image(const char *image)
{
    return digest_of(image ? image : "", image ? strlen(image) : 0, 0).low | 1;
}

static bool recall_image(Packer *packer, const ConflictRow *row, Sign sign, Error *error)
{
    const char *text = sign == PLUS ? row->replica : row->before;
    if (!text)
        return true;
    Arena arena = {0};
    const Image image = {{1, row->number},
                         row->number,
                         sign == PLUS ? OPERATION_INSERT : OPERATION_DELETE,
                         sign,
                         row_image_read(&packer->pair->up, text, &arena)};
    Digest identity;
    if (image.row) {
        pair_identify(packer->pair, SIDE_REPLICA, image.row, &identity);
    } else {
        error_set(error, MSG_DAMAGED_CONTROL, "its row %s does not have the columns that %s has now",
                  row->key, row->table.name);
        error_advise(error, "Make the change by hand, and dismiss it.");
    }
    const bool ok = image.row && keymap_put(packer->shown, identity, parcel_hash_image(row->master), error) &&
                    add_image(packer, &image, error);
    arena_free(&arena);
    return ok;
}

static bool recall_row(void *context, const ConflictRow *row, Error *error)
{
    Packer *packer = context;
    return !name_equal(&row->table, &packer->pair->up.target_name) ||
           (recall_image(packer, row, MINUS, error) && recall_image(packer, row, PLUS, error));
}

bool parcel_recall(Parcel *parcel, Exchange *exchange, const char *id, KeyMap *shown, Error *error)
{
    Packer packer = {.parcel = parcel, .shown = shown};
    bool ok = true;
    start(parcel, exchange, (Range){0, 1});
    for (size_t i = 0; ok && i < exchange->pairs.count; i++) {
        start_pair(&packer, exchange, i);
        ok = conflict_rows_each(exchange->master, id, recall_row, &packer, error) &&
             spool_sorted(&packer, i, error);
    }
    packer_free(&packer);
    return ok;
}

void parcel_free(Parcel *parcel)
{
    spool_free(&parcel->spool);
    arena_free(&parcel->arena);
}

typedef struct Singling {
    Parcel *parcel;
    const Pair *pair;
    KeyMap *rows;
} Singling;

static bool single_out(void *context, const Image *image, Error *error)
{
    const Singling *singling = context;
    Digest identity;
    uint64_t solitude = SOLITUDE_NONE;
    pair_identify(singling->pair, SIDE_REPLICA, image->row, &identity);
    if (!keymap_get(singling->rows, identity, &solitude, error))
        return false;
    if (solitude != SOLITUDE_NONE)
        singling->parcel->alone[place_of(singling->parcel, image->spot.unit)] = true;
    return solitude != SOLITUDE_FIRST || keymap_put(singling->rows, identity, SOLITUDE_NONE, error);
}

bool parcel_single_out(Parcel *parcel, const Pairs *pairs, Range run, KeyMap *rows, Error *error)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (!parcel_each(parcel, i, pairs->items[i].width, run, single_out,
                         &(Singling){parcel, &pairs->items[i], rows}, error))
            return false;
    return true;
}

/* A run of one unit ends with it, for its synchpoint is the unit's name. */
Range parcel_run(const Parcel *parcel, int64_t position, size_t most, size_t *count)
{
    Range run = {position, parcel->range.through};
    *count = 0;
    for (int64_t unit = position + 1; *count < most && unit <= parcel->range.through; unit++) {
        const size_t place = place_of(parcel, unit);
        if (!parcel->occupied[place])
            continue;
        if (parcel->alone[place] && *count > 0)
            break;
        run.through = unit;
        ++*count;
        if (parcel->alone[place])
            break;
    }
    return run;
}

static SpoolRange locate(const Parcel *parcel, size_t pair, Range run)
{
    const uint64_t *ends = parcel->ends[pair];
    return ends ? (SpoolRange){ends[place_of(parcel, run.after)], ends[place_of(parcel, run.through)]}
                : (SpoolRange){0};
}

bool parcel_has_images(const Parcel *parcel, size_t pair, Range run)
{
    const SpoolRange range = locate(parcel, pair, run);
    return range.start < range.end;
}

bool parcel_each(const Parcel *parcel, size_t pair, size_t width, Range run, ImageVisitor *visit,
                 void *context, Error *error)
{
    SpoolReader reader = spool_read(&parcel->spool, locate(parcel, pair, run));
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
