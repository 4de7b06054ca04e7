#include "engine/replica/change_cursor.h"

#include "engine/load/writer.h"
#include "engine/replica/verdict.h"

static bool add_image(void *context, const Image *image, Error *error)
{
    ChangeCursor *cursor = context;
    return net_add(cursor->net, image->row, cursor->pair->up.from_types, image->sign, error);
}

bool change_cursor_open(ChangeCursor *cursor, Exchange *exchange, const Parcel *parcel, size_t index,
                        Range run, bool to_write, Error *error)
{
    const Limits *limits = &exchange->subscription->workspace->limits;
    Pair *pair = &exchange->pairs.items[index];
    *cursor = (ChangeCursor){.exchange = exchange,
                             .pair = pair,
                             .to_write = to_write,
                             .keys = batch_make(pair->width, limits->batch)};
    NetColumn *columns = ARENA_ARRAY(&cursor->arena, NetColumn, pair->width);
    for (size_t i = 0; i < pair->width; i++)
        columns[i] =
            (NetColumn){.is_key = pair->keys.columns[i].is_key,
                        .watched = true,
                        .key_as = to_write ? pair->keys.columns[i].key_as : (Type){.kind = TYPE_ANY}};
    cursor->net = net_new((NetRules){columns, pair->width}, limits->sort_bytes);
    return parcel_each(parcel, index, pair->width, run, add_image, cursor, error);
}

static const Value *keep(ChangeCursor *cursor, const Value *row)
{
    Value *copy = row ? ARENA_ARRAY(&cursor->keys.arena, Value, cursor->pair->width) : NULL;
    for (size_t i = 0; copy && i < cursor->pair->width; i++)
        copy[i] = value_copy(&cursor->keys.arena, &row[i]);
    return copy;
}

/* A key that the master cannot hold is looked for as NULL, which finds nothing. */
static void add_change(ChangeCursor *cursor, const NetChange *net)
{
    const Pair *pair = cursor->pair;
    Change *change = LIST_PUSH(&cursor->keys.arena, cursor->batch);
    *change = (Change){.before = keep(cursor, net->before),
                       .after = keep(cursor, net->after),
                       .flaw = net->whole ? "its key has a NULL"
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
    ChangeCursor *cursor = context;
    if (same_key)
        cursor->batch.items[index].master = keep(cursor, found);
    return true;
}

static bool read_batch(ChangeCursor *cursor, Error *error)
{
    Exchange *exchange = cursor->exchange;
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
    Writer finder = {.job =
                         &(Job){.workspace = exchange->subscription->workspace, .target = exchange->master},
                     .filter = cursor->to_write ? exchange->master->dialect->rows->lock_rows : NULL};
    return cursor->batch.count == 0 ||
           (writer_look_up(&finder, &(Transfer){.mapping = cursor->pair->up}, &cursor->keys.rows, false,
                           take_master_row, cursor, error) &&
            verdict_note_others(exchange, cursor->pair, error));
}

bool change_cursor_next(ChangeCursor *cursor, const Change **change, Error *error)
{
    if (cursor->next == cursor->batch.count && !read_batch(cursor, error))
        return false;
    *change = cursor->next < cursor->batch.count ? &cursor->batch.items[cursor->next++] : NULL;
    return true;
}

void change_cursor_close(ChangeCursor *cursor)
{
    net_free(cursor->net);
    batch_free(&cursor->keys);
    arena_free(&cursor->arena);
}
