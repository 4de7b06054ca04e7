#include "engine/replica/docket.h"

#include "engine/load/writer.h"
#include "engine/replica/verdict.h"

/* The two images of an update cancel in `moved_keys` unless their keys differ. */
static bool add_image(void *context, const Image *image, Error *error)
{
    Docket *docket = context;
    Digest identity;
    if (image->operation == OPERATION_UPDATE &&
        pair_identify(docket->pair, SIDE_REPLICA, image->row, &identity))
        docket->moved_keys ^= digest_vary(identity, (uint64_t)image->logged).low;
    return net_add(docket->net, image->row, docket->pair->up.from_types, image->sign, error);
}

bool docket_open(Docket *docket, Exchange *exchange, const Parcel *parcel, size_t index, Range run,
                 bool to_write, Error *error)
{
    const Limits *limits = &exchange->subscription->workspace->limits;
    Pair *pair = &exchange->pairs.items[index];
    *docket = (Docket){.exchange = exchange,
                       .pair = pair,
                       .to_write = to_write,
                       .keys = batch_make(pair->width, limits->batch)};
    NetColumn *columns = ARENA_ARRAY(&docket->arena, NetColumn, pair->width);
    for (size_t i = 0; i < pair->width; i++)
        columns[i] =
            (NetColumn){.is_key = pair->keys.columns[i].is_key,
                        .watched = true,
                        .key_as = to_write ? pair->keys.columns[i].key_as : (Type){.kind = TYPE_ANY}};
    docket->net = net_new((NetRules){columns, pair->width}, limits->sort_bytes);
    return parcel_each(parcel, index, pair->width, run, add_image, docket, error);
}

static const Value *keep(Docket *docket, const Value *row)
{
    Value *copy = row ? ARENA_ARRAY(&docket->keys.arena, Value, docket->pair->width) : NULL;
    for (size_t i = 0; copy && i < docket->pair->width; i++)
        copy[i] = value_copy(&docket->keys.arena, &row[i]);
    return copy;
}

/* A key that the master cannot hold is looked for as NULL, which finds nothing. */
static void add_change(Docket *docket, const NetChange *net)
{
    const Pair *pair = docket->pair;
    Change *change = LIST_PUSH(&docket->keys.arena, docket->batch);
    *change = (Change){.before = keep(docket, net->before),
                       .after = keep(docket, net->after),
                       .flaw = net->whole ? "its key has a NULL"
                               : net->pluses > 1 || net->minuses > 1
                                   ? "the replica has several rows under what is one key at the master"
                                   : NULL};
    const Value *row = change->after ? change->after : change->before;
    Value *key = batch_add(&docket->keys);
    pair_identify(pair, SIDE_REPLICA, row, &change->identity);
    if (!mapping_fit_key(&pair->up, row, key, &docket->keys.arena))
        for (size_t i = 0; i < pair->width; i++)
            key[i] = (Value){0};
}

static bool take_master_row(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)error;
    Docket *docket = context;
    if (same_key)
        docket->batch.items[index].master = keep(docket, found);
    return true;
}

static bool read_batch(Docket *docket, Error *error)
{
    Exchange *exchange = docket->exchange;
    batch_clear(&docket->keys);
    docket->batch.items = NULL;
    docket->batch.count = docket->next = 0;
    for (NetChange net; !batch_is_full(&docket->keys);) {
        if (!net_next(docket->net, &net, error))
            return false;
        if (!net.key.data)
            break;
        if (net.before || net.after)
            add_change(docket, &net);
        else
            docket->cancelled = true;
    }
    Writer finder = {.job =
                         &(Job){.workspace = exchange->subscription->workspace, .target = exchange->master},
                     .filter = docket->to_write ? exchange->master->dialect->rows->lock_rows : NULL};
    return docket->batch.count == 0 ||
           (writer_look_up(&finder, &(Transfer){.mapping = docket->pair->up}, &docket->keys.rows, false,
                           take_master_row, docket, error) &&
            verdict_note_others(exchange, docket->pair, error));
}

bool docket_next(Docket *docket, const Change **change, Error *error)
{
    if (docket->next == docket->batch.count && !read_batch(docket, error))
        return false;
    *change = docket->next < docket->batch.count ? &docket->batch.items[docket->next++] : NULL;
    return true;
}

void docket_close(Docket *docket)
{
    net_free(docket->net);
    batch_free(&docket->keys);
    arena_free(&docket->arena);
}
