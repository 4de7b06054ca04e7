#include "engine/replica/settle.h"

#include "engine/apply/markers.h"
#include "engine/load/writer.h"
#include "engine/replica/feed.h"

#include <stdlib.h>

/* What a key has been seen as. */
typedef enum Sighting {
    AS_SOUGHT,
    AS_PROBE,
    AS_WANTED,
    AS_PRESENT,
    AS_SPELLED
} Sighting;

/* One pair's part, on either side. */
typedef struct Settler Settler;
struct Settler {
    Settlement *settlement;
    const Pair *pair;
    KeyMap seen;
    Arena arena; /* of the current row */
    Buffer packed;
    Value *row;

    Spool sought; /* the keys as the master is asked for them */
    Writer finder;
    const Transfer *searched;
    MatchVisitor *found;
    Net *net;
    Transfer *transfer;
};

Settlement settlement_make(Exchange *exchange)
{
    Settlement settlement = {.exchange = exchange};
    settlement.due = settlement.unsent = exchange_new_map(exchange);
    settlement.wanted = settlement.probes = exchange_new_spool(exchange);
    settlement.ranges = arena_array(&exchange->arena, exchange->pairs.count, sizeof *settlement.ranges);
    return settlement;
}

void settlement_free(Settlement *settlement)
{
    keymap_free(&settlement->due);
    keymap_free(&settlement->unsent);
    spool_free(&settlement->wanted);
    spool_free(&settlement->probes);
}

static Settler settler_make(Settlement *settlement, size_t index)
{
    const Pair *pair = &settlement->exchange->pairs.items[index];
    return (Settler){.settlement = settlement,
                     .pair = pair,
                     .seen = exchange_new_map(settlement->exchange),
                     .row = memory_zeroed(2 * pair->width, sizeof(Value)),
                     .sought = exchange_new_spool(settlement->exchange)};
}

static void settler_free(Settler *settler)
{
    keymap_free(&settler->seen);
    arena_free(&settler->arena);
    buffer_free(&settler->packed);
    free(settler->row);
    spool_free(&settler->sought);
    net_free(settler->net);
}

static bool spool_once(Settler *settler, Spool *spool, Digest key, Sighting sighting, const Value *row,
                       Error *error)
{
    bool is_new = false;
    if (!keymap_add(&settler->seen, digest_vary(key, sighting), &is_new, error))
        return false;
    buffer_truncate(&settler->packed, 0);
    values_pack(&settler->packed, row, is_new ? settler->pair->width : 0);
    return !is_new || spool_add(spool, (Record){settler->packed.data, settler->packed.size}, error);
}

/* Looks the spooled rows up by their keys, a batch at a time. */
static bool look_up_all(Settler *settler, const Spool *spool, SpoolRange range, Error *error)
{
    const size_t width = settler->pair->width;
    SpoolReader reader = spool_read(spool, range);
    Batch batch = batch_make(width, settler->finder.job->workspace->limits.batch);
    Value *row = memory_zeroed(width, sizeof(Value));
    bool ok = true;
    for (Record record = {"", 0}; ok && record.data && (ok = spool_next(&reader, &record, error));) {
        if (record.data) {
            values_unpack(record.data, row, width);
            batch_add_copy(&batch, row);
        }
        if (record.data && !batch_is_full(&batch))
            continue;
        ok = log_may_continue(settler->finder.job->workspace->log, error) &&
             writer_look_up(&settler->finder, settler->searched, &batch.rows, false, settler->found, settler,
                            error);
        batch_clear(&batch);
    }
    free(row);
    batch_free(&batch);
    spool_reader_free(&reader);
    return ok;
}

static bool seek(Settler *settler, const Value *master_key, Error *error)
{
    return spool_once(settler, &settler->sought, pair_spelling(settler->pair, master_key), AS_SOUGHT,
                      master_key, error);
}

static bool note_key(Settler *settler, Side side, const Image *image, Error *error)
{
    const Pair *pair = settler->pair;
    Value *fitted = settler->row;
    Value *back = settler->row + pair->width;
    Digest identity;
    if (image_is_marker(image))
        return markers_fail(pair->lane->transfer,
                            image->operation == OPERATION_TRUNCATE ? "the master's table was truncated"
                                                                   : NOT_RECORDED,
                            error);
    if (!pair_identify(pair, side, image->row, &identity))
        return markers_fail(pair->lane->transfer, "a row has a NULL in its key", error);

    arena_reset(&settler->arena);
    const Value *probe = side == SIDE_REPLICA                                               ? image->row
                         : mapping_fit_key(pair->down, image->row, fitted, &settler->arena) ? fitted
                                                                                            : NULL;
    return keymap_put(&settler->settlement->due, identity, 1, error) &&
           (side == SIDE_REPLICA || seek(settler, image->row, error)) &&
           (!probe ||
            (spool_once(settler, &settler->settlement->probes, pair_spelling(pair, probe), AS_PROBE, probe,
                        error) &&
             (!mapping_fit_key(&pair->up, probe, back, &settler->arena) || seek(settler, back, error))));
}

static bool note_changed(void *settler, const Image *image, Error *error)
{
    return note_key(settler, SIDE_MASTER, image, error);
}

static bool note_sent(void *settler, const Image *image, Error *error)
{
    return note_key(settler, SIDE_REPLICA, image, error);
}

/* A row that the master only takes for equal to the key is settled too, which never does harm. */
static bool note_wanted(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    Settler *settler = context;
    const Pair *pair = settler->pair;
    Digest identity;
    arena_reset(&settler->arena);
    pair_identify(pair, SIDE_MASTER, found, &identity);
    return pair_check_key(pair, found, error) &&
           mapping_fit(pair->down, found, settler->row, &settler->arena, error) &&
           keymap_put(&settler->settlement->due, identity, 1, error) &&
           spool_once(settler, &settler->settlement->wanted, identity, AS_WANTED, settler->row, error);
}

/* The predicate is evaluated on the member's own frame, as in a load. */
static const char *slice_filter(const Pair *pair, Arena *arena)
{
    const Selection slice = mapping_select_source(pair->down, arena);
    Sql sql = session_sql(pair->down->source);
    sql_add(&sql, "WHERE EXISTS (SELECT 1 FROM (SELECT ");
    for (size_t i = 0, n = 0; i < pair->width; i++)
        if (pair->keys.columns[i].is_key)
            sql_add_item(&sql, n++, ", ", "%s AS c%z", slice.fields.items[i].sql, i);
    sql_add(&sql, " FROM %s) AS slice WHERE ", slice.from);
    for (size_t i = 0, n = 0; i < pair->width; i++)
        if (pair->keys.columns[i].is_key)
            sql_add_item(&sql, n++, " AND ", "slice.c%z = t.%I", i, pair->up.columns.items[i].target_name);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

bool settle_fetch(Settlement *settlement, size_t index, Session *reader, int64_t through, Error *error)
{
    Exchange *exchange = settlement->exchange;
    Settler settler = settler_make(settlement, index);
    const Pair *pair = settler.pair;
    const Feed changed = {exchange->subscription, pair,    SIDE_MASTER, WHOSE_ANY, true, true,
                          note_changed,           &settler};
    const Feed sent = {
        exchange->subscription, pair, SIDE_REPLICA, WHOSE_OTHERS, true, false, note_sent, &settler};
    Job job = {.workspace = exchange->subscription->workspace, .target = reader};
    const Transfer searched = {.mapping = pair->up};
    settler.finder =
        (Writer){.job = &job, .filter = pair->down->where ? slice_filter(pair, &exchange->arena) : NULL};
    settler.searched = &searched;
    settler.found = note_wanted;

    settlement->ranges[index].wanted.start = spool_size(&settlement->wanted);
    settlement->ranges[index].probes.start = spool_size(&settlement->probes);
    const bool ok =
        (!images_exist(pair->lane, through) ||
         feed_read(&changed, (Range){pair->lane->from, through}, error)) &&
        feed_read(&sent, exchange_range(pair, exchange->cycle->progress.settled, exchange->up.synchpoint),
                  error) &&
        look_up_all(&settler, &settler.sought, (SpoolRange){0, spool_size(&settler.sought)}, error);
    settlement->ranges[index].wanted.end = spool_size(&settlement->wanted);
    settlement->ranges[index].probes.end = spool_size(&settlement->probes);
    settler_free(&settler);
    return ok;
}

bool settle_has_keys(const Settlement *settlement, size_t index)
{
    return settlement->ranges[index].probes.start < settlement->ranges[index].probes.end;
}

static bool note_unsent(void *context, const Image *image, Error *error)
{
    const Settler *settler = context;
    Digest identity;
    return image_is_marker(image) || !pair_identify(settler->pair, SIDE_REPLICA, image->row, &identity) ||
           keymap_put(&settler->settlement->unsent, identity, 1, error);
}

bool settle_note_unsent(Settlement *settlement, size_t index, Error *error)
{
    Exchange *exchange = settlement->exchange;
    Settler settler = {.settlement = settlement, .pair = &exchange->pairs.items[index]};
    const Feed feed = {
        exchange->subscription, settler.pair, SIDE_REPLICA, WHOSE_OTHERS, true, false, note_unsent, &settler};
    const char *horizon = NULL;
    return settler.pair->start == NO_NUMBER ||
           feed_read_since(&feed, exchange_range(settler.pair, exchange->up.synchpoint, 0).after, &horizon,
                           &exchange->arena, error);
}

static bool is_to_settle(const Settler *settler, const Value *row, Digest *identity, bool *settles,
                         Error *error)
{
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(settler->pair, SIDE_REPLICA, row, identity);
    const bool ok = keymap_get(&settler->settlement->due, *identity, &due, error) &&
                    keymap_get(&settler->settlement->unsent, *identity, &unsent, error);
    *settles = due && !unsent;
    return ok;
}

/* The master's spelling of a key is looked for first, so a further row under that key is one too many. */
static bool note_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)same_key;
    Settler *settler = context;
    const Mapping *mapping = &settler->transfer->mapping;
    Digest identity;
    bool settles = false;
    bool is_new = false;
    bool is_first = false;
    if (!is_to_settle(settler, found, &identity, &settles, error) ||
        (settles && !keymap_add(&settler->seen, digest_vary(pair_spelling(settler->pair, found), AS_SPELLED),
                                &is_new, error)) ||
        (is_new && !keymap_add(&settler->seen, digest_vary(identity, AS_PRESENT), &is_first, error)))
        return false;
    if (!is_new || is_first)
        return !is_new || net_add(settler->net, found, mapping->to_types, MINUS, error);
    buffer_truncate(&settler->packed, 0);
    net_key(settler->pair->keys, found, mapping->to_types, &settler->packed);
    return delta_add(&settler->transfer->delta, &settler->finder.job->spool, mapping,
                     &(DeltaRow){DELTA_DELETE, {settler->packed.data, settler->packed.size}, 1, NULL, found},
                     error);
}

/* Adds the wanted rows to the net, and has only those probes looked up that they do not cover. */
static bool sort_out(Settler *settler, const Spool *spool, SpoolRange range, Error *error)
{
    const bool wanted = spool == &settler->settlement->wanted;
    const Pair *pair = settler->pair;
    SpoolReader reader = spool_read(spool, range);
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Digest identity;
        bool settles = false;
        values_unpack(record.data, settler->row, pair->width);
        ok = is_to_settle(settler, settler->row, &identity, &settles, error) &&
             (!settles || !wanted || net_add(settler->net, settler->row, pair->down->to_types, PLUS, error));
        for (size_t i = 0; i < pair->width; i++)
            settler->row[i] = pair->keys.columns[i].is_key ? settler->row[i] : (Value){0};
        ok = ok && (!settles || spool_once(settler, &settler->sought, pair_spelling(pair, settler->row),
                                           AS_SOUGHT, settler->row, error));
    }
    spool_reader_free(&reader);
    return ok;
}

bool settle_compare(Settlement *settlement, size_t index, Job *job, Transfer *transfer, Error *error)
{
    Settler settler = settler_make(settlement, index);
    settler.finder = (Writer){.job = job};
    settler.searched = settler.transfer = transfer;
    settler.found = note_present;
    settler.net =
        net_new(mapping_rules(&transfer->mapping, NET_MERGE, job->arena), job->workspace->limits.sort_bytes);
    transfer->delta = (Delta){0};
    const bool ok =
        sort_out(&settler, &settlement->wanted, settlement->ranges[index].wanted, error) &&
        sort_out(&settler, &settlement->probes, settlement->ranges[index].probes, error) &&
        look_up_all(&settler, &settler.sought, (SpoolRange){0, spool_size(&settler.sought)}, error) &&
        delta_fill(&transfer->delta, &job->spool, &transfer->mapping, settler.net, IN_TARGET_SPACE, error);
    settler_free(&settler);
    return ok;
}
