#include "engine/replica/verdict.h"

#include "catalog/conflicts.h"
#include "engine/replica/conflict_writer.h"
#include "engine/replica/feed.h"
#include "engine/row_image.h"

/* A taint is the code that a dependent unit gets, and this bit where the rejected unit made the row. */
enum {
    TAINT_NEW_ROW = 8
};

typedef struct Noting {
    Exchange *exchange;
    const Pair *pair;
    Rejection code;
} Noting;

static bool taint_row(void *context, const ConflictRow *row, Error *error)
{
    const Noting *noting = context;
    Digest identity;
    uint64_t taint = 0;
    return !conflict_row_identity(row, &identity) ||
           (keymap_get(&noting->exchange->taints, identity, &taint, error) &&
            keymap_put(&noting->exchange->taints, identity,
                       (taint ? taint : noting->code) | (row->before ? 0 : TAINT_NEW_ROW), error));
}

static bool taint_rows(void *context, const Conflict *conflict, Error *error)
{
    Exchange *exchange = context;
    Noting noting = {.exchange = exchange,
                     .code = conflict->code >= REJECTION_REFUSED ? REJECTION_AFTER_REFUSED
                                                                 : REJECTION_AFTER_CONFLICT};
    exchange->rejected += conflict->code != REJECTION_NONE;
    exchange->tainted_through = conflict->synchpoint;
    return conflict->code == REJECTION_NONE ||
           conflict_rows_each(exchange->master, conflict->id, taint_row, &noting, error);
}

bool verdict_note_rejections(Exchange *exchange, Error *error)
{
    return exchange->tainted_through >= exchange->up.synchpoint ||
           conflicts_each(exchange->master, &exchange->subscription->key, exchange->tainted_through,
                          taint_rows, exchange, error);
}

static bool merges(const Exchange *exchange)
{
    return text_equal(exchange->subscription->set.resolve, RESOLVE_MERGE);
}

/* The two images of an update cancel for the values that it has left alone. */
static bool note_values(const Noting *noting, Digest key, const Image *image, const Value *values,
                        size_t count, Error *error)
{
    Buffer packed = {0};
    uint64_t sum = 0;
    values_pack(&packed, values, count);
    const uint64_t hash = digest_of(packed.data, packed.size, (uint64_t)image->logged).low;
    buffer_free(&packed);
    return keymap_get(&noting->exchange->others, key, &sum, error) &&
           keymap_put(&noting->exchange->others, key, sum ^ hash, error);
}

static bool note_other(void *context, const Image *image, Error *error)
{
    const Noting *noting = context;
    const size_t width = noting->pair->width;
    Digest identity;
    if (image_is_marker(image) || !pair_identify(noting->pair, SIDE_MASTER, image->row, &identity))
        return true;
    /* Without horizons, a change may be read twice. */
    bool is_new = true;
    if (noting->exchange->master->dialect->capture->gather_unit &&
        !keymap_add(&noting->exchange->others,
                    digest_vary(identity, ~(2 * (uint64_t)image->logged + (image->sign == PLUS))), &is_new,
                    error))
        return false;
    if (!is_new)
        return true;
    bool ok = note_values(noting, identity, image, image->row, width, error);
    for (size_t i = 0; ok && merges(noting->exchange) && i < width; i++)
        ok = note_values(noting, digest_vary(identity, i), image, &image->row[i], 1, error);
    return ok;
}

/* The replica has seen the master up to its lane's start, for at this level no key is ever skipped. */
bool verdict_note_others(Exchange *exchange, Pair *pair, Error *error)
{
    Noting noting = {.exchange = exchange, .pair = pair};
    const Feed feed = {exchange->subscription, pair, SIDE_MASTER, WHOSE_OTHERS, .visit = note_other,
                       .context = &noting};
    return pair->level != CONFLICT_ENHANCED ||
           feed_read_since(&feed, pair->lane->from > 0 ? pair->lane->from : INT64_MAX, &pair->horizon,
                           &exchange->arena, error);
}

static bool has_changed(const Change *change, size_t column)
{
    return !change->before || !change->after ||
           !value_identical(&change->before[column], &change->after[column]);
}

static const Pair *find_pair(const Exchange *exchange, const Name *table)
{
    for (size_t i = 0; i < exchange->pairs.count; i++)
        if (name_equal(&exchange->pairs.items[i].up.target_name, table))
            return &exchange->pairs.items[i];
    return NULL;
}

/* The row of `parent` that the change has come to refer to. False where it has not, or does not by that row's
 * key. */
static bool find_referred(const Pair *pair, const Change *change, const ForeignKey *key, const Pair *parent,
                          Arena *arena, Digest *identity)
{
    Value *row = ARENA_ARRAY(arena, Value, parent->width);
    bool is_new = false;
    for (size_t i = 0; i < key->columns.count; i++) {
        const size_t own = mapping_find(pair->down, key->columns.items[i]);
        const size_t theirs = mapping_find(parent->down, key->parent_columns.items[i]);
        if (own == NOT_FOUND || theirs == NOT_FOUND)
            return false;
        row[theirs] = change->after[own];
        is_new = is_new || has_changed(change, own);
    }
    return is_new && pair_identify(parent, SIDE_REPLICA, row, identity);
}

/* The lines of an order that was rejected must not end up under the master's order of the same number. */
static bool find_taint(const Exchange *exchange, const Pair *pair, const Change *change, Arena *arena,
                       Verdict *verdict, Error *error)
{
    const ForeignKeyList *keys = &pair->down->from->foreign_keys;
    uint64_t taint = 0;
    if (!keymap_get(&exchange->taints, change->identity, &taint, error))
        return false;
    verdict->cause = taint ? "an earlier transaction that changed this row was rejected" : NULL;
    for (size_t i = 0; exchange->taints.count > 0 && !taint && change->after && i < keys->count; i++) {
        const Pair *parent = find_pair(exchange, &keys->items[i].parent);
        Digest identity;
        if (parent && find_referred(pair, change, &keys->items[i], parent, arena, &identity) &&
            !keymap_get(&exchange->taints, identity, &taint, error))
            return false;
        taint = taint & TAINT_NEW_ROW ? taint : 0;
        verdict->cause = taint ? "it refers to a new row whose transaction was rejected" : NULL;
    }
    verdict->code = (Rejection)(taint & ~(uint64_t)TAINT_NEW_ROW);
    return true;
}

/* The first column that both sides have changed; NOT_FOUND where there is none. */
static bool find_clash(const KeyMap *others, const Pair *pair, const Change *change, Arena *arena,
                       size_t *column, Error *error)
{
    for (*column = 0; *column < pair->width; ++*column) {
        uint64_t theirs = 0;
        if (!has_changed(change, *column) || pair->up.layout.slots[*column].column->generated)
            continue;
        if (others && !keymap_get(others, digest_vary(change->identity, *column), &theirs, error))
            return false;
        if (theirs || !pair_agrees(pair, *column, &change->master[*column], &change->before[*column], arena))
            return true;
    }
    *column = NOT_FOUND;
    return true;
}

static const char *describe_divergence(const Change *change, bool same_values)
{
    return same_values       ? "the master has changed it too, and changed it back"
           : !change->master ? "the master has deleted it"
           : !change->before ? "the master has a row with this key already"
                             : "the master has changed it too";
}

bool verdict_reach(const Exchange *exchange, const Pair *pair, const Change *change, Arena *arena,
                   Verdict *verdict, Error *error)
{
    *verdict = (Verdict){.code = change->flaw ? REJECTION_REFUSED : REJECTION_NONE, .cause = change->flaw};
    if (!change->flaw && !find_taint(exchange, pair, change, arena, verdict, error))
        return false;
    if (verdict->code)
        return true;

    uint64_t theirs = 0;
    const bool same_values = pair_rows_agree(pair, change->master, change->before, arena);
    /* At this level nothing is rejected, but a row that the replica has not seen is still kept. */
    if (pair->level == CONFLICT_NONE) {
        verdict->overrules = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
        verdict->diverged = verdict->overrules;
        verdict->cause = verdict->overrules ? describe_divergence(change, false) : NULL;
        return true;
    }
    if (!keymap_get(&exchange->others, change->identity, &theirs, error))
        return false;
    verdict->diverged = !same_values || theirs;
    verdict->by_column = !verdict->diverged;
    if (!verdict->diverged)
        return true;

    verdict->cause = describe_divergence(change, same_values);
    if (merges(exchange) && change->before && change->after && change->master) {
        size_t column = NOT_FOUND;
        if (!find_clash(&exchange->others, pair, change, arena, &column, error))
            return false;
        verdict->by_column = column == NOT_FOUND;
        verdict->cause = verdict->by_column ? NULL
                                            : arena_format(arena, "the master has changed its column %s too",
                                                           pair->up.columns.items[column].target_name);
    }
    if (!text_equal(exchange->subscription->set.resolve, RESOLVE_REPLICA))
        verdict->code = verdict->by_column ? REJECTION_NONE : REJECTION_CONFLICT;
    else
        verdict->overrules = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
    return true;
}

bool verdict_review(const Pair *pair, const Change *change, const KeyMap *shown, Arena *arena,
                    Verdict *verdict, Error *error)
{
    uint64_t seen = 0;
    size_t column = 0;
    const bool is_update = change->before && change->after && change->master;
    if (!keymap_get(shown, change->identity, &seen, error) ||
        (is_update && !find_clash(NULL, pair, change, arena, &column, error)))
        return false;
    const bool as_shown =
        seen == parcel_hash_image(change->master ? row_image_write(&pair->up, change->master, arena) : NULL);
    const bool as_expected =
        is_update ? column == NOT_FOUND : pair_rows_agree(pair, change->master, change->before, arena);
    *verdict = (Verdict){.code = change->flaw              ? REJECTION_REFUSED
                                 : as_shown || as_expected ? REJECTION_NONE
                                                           : REJECTION_CONFLICT,
                         .cause = change->flaw  ? change->flaw
                                  : as_expected ? NULL
                                                : describe_divergence(change, false),
                         .by_column = is_update};
    return true;
}

/* Where the master has the value already, it keeps its own spelling of it. */
bool verdict_make_row(const Pair *pair, const Change *change, const Verdict *verdict, Value *row,
                      Arena *arena, Error *error)
{
    if (!pair_fit_up(pair, change->after, row, arena, error))
        return false;
    for (size_t i = 0; change->master && i < pair->width; i++)
        if ((verdict->by_column && !has_changed(change, i)) ||
            pair_agrees(pair, i, &change->master[i], &change->after[i], arena))
            row[i] = change->master[i];
    return true;
}
