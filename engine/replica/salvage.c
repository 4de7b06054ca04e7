#include "engine/replica/salvage.h"

#include "base/convert.h"
#include "catalog/conflicts.h"
#include "engine/apply/orders.h"
#include "engine/replica/conflict_writer.h"
#include "engine/replica/feed.h"

#include <string.h>

typedef struct Salvage {
    Exchange *exchange;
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

static bool salvage_pair(Exchange *exchange, const Pair *pair, Session *reader, ConflictWriter *writer,
                         Error *error)
{
    const Cycle *cycle = exchange->cycle;
    const Limits *limits = &cycle->subscription->workspace->limits;
    const NetRules merging = mapping_rules(pair->down, NET_MERGE, &exchange->arena);
    NetColumn *columns = memcpy(ARENA_ARRAY(&exchange->arena, NetColumn, pair->width), merging.columns,
                                pair->width * sizeof *columns);
    for (size_t i = 0; i < pair->width; i++)
        columns[i].watched = true;

    Salvage salvage = {.exchange = exchange,
                       .pair = pair,
                       .rules = {columns, pair->width},
                       .outdated = exchange_new_map(exchange)};
    salvage.net = net_new(salvage.rules, limits->sort_bytes);
    const Feed feed = {exchange->subscription, pair, SIDE_MASTER, WHOSE_ANY, .visit = note_outdated,
                       .context = &salvage};
    const Selection masters = mapping_select_source(pair->down, &exchange->arena);
    const Selection replicas = mapping_select_target(pair->down, &exchange->arena);
    const bool ok = (cycle->restarted || pair->lane->from <= 0 ||
                     feed_read(&feed, (Range){pair->lane->from, cycle->goal}, error)) &&
                    cursor_each(reader, &masters, limits->batch, add_masters, &salvage, error) &&
                    cursor_each(exchange->replica, &replicas, limits->batch, add_replicas, &salvage, error) &&
                    keep_differences(&salvage, writer, error);
    net_free(salvage.net);
    keymap_free(&salvage.outdated);
    arena_free(&salvage.arena);
    return ok;
}

static bool keep_all(Exchange *exchange, Session *reader, ProgressRow *moved, int64_t *rows, Error *error)
{
    const SetKey *key = &exchange->subscription->key;
    if (!exchange_write_progress(exchange, exchange->head ? exchange->head->synchpoint : NO_NUMBER, moved,
                                 error) ||
        (!exchange->numbers_hold && !conflicts_forget_synchpoints(exchange->master, key, error)))
        return false;
    ConflictWriter writer = conflict_writer_open(
        exchange->master,
        (Conflict){.set = *key,
                   .id = text_random(&exchange->arena, CONFLICT_ID_DIGITS),
                   .sequence = moved->version,
                   .synchpoint = NO_NUMBER,
                   .code = REJECTION_CONFLICT,
                   .made = NO_NUMBER,
                   .message =
                       arena_format(&exchange->arena, "a refresh has replaced these rows after a gap (%s)",
                                    exchange->gap)});
    bool ok = true;
    for (size_t i = 0; ok && i < exchange->pairs.count; i++) {
        const Pair *pair = &exchange->pairs.items[i];
        const bool never_loaded = orders_member_waits(exchange->cycle, pair->lane->member) &&
                                  !text_equal(pair->lane->interest->joined, YES);
        ok = never_loaded || salvage_pair(exchange, pair, reader, &writer, error);
    }
    *rows = writer.count;
    return conflict_writer_close(&writer, ok, error);
}

bool salvage_run(Exchange *exchange, Session *reader, Error *error)
{
    ProgressRow moved;
    int64_t rows = 0;
    if (!session_begin(exchange->master, ACCESS_WRITE, error) ||
        !session_end(exchange->master, keep_all(exchange, reader, &moved, &rows, error), error))
        return false;
    exchange->up = moved;
    exchange->rejected += rows > 0;
    return true;
}
