#include "engine/twoway/conflict.h"

#include "catalog/conflicts.h"
#include "engine/capture/capture.h"
#include "engine/twoway/conflict_log.h"
#include "engine/twoway/replica_sync.h"
#include "engine/write/rejects.h"

/* A taint is the code that a dependent unit gets, and this bit where the rejected unit made the row. */
enum {
    TAINT_NEW_ROW = 8
};

typedef struct Noting {
    ReplicaSync *sync;
    const Pair *pair;
    Rejection code;
} Noting;

static bool taint_row(void *context, const ConflictRow *row, Error *error)
{
    const Noting *noting = context;
    Digest identity;
    uint64_t taint = 0;
    return !conflict_row_identity(row, &identity) ||
           (keymap_get(&noting->sync->rejected_rows, identity, &taint, error) &&
            keymap_put(&noting->sync->rejected_rows, identity,
                       (taint ? taint : noting->code) | (row->before ? 0 : TAINT_NEW_ROW), error));
}

static bool taint_rows(void *context, const Conflict *conflict, Error *error)
{
    ReplicaSync *sync = context;
    Noting noting = {.sync = sync,
                     .code = conflict->code >= REJECTION_REFUSED ? REJECTION_AFTER_REFUSED
                                                                 : REJECTION_AFTER_CONFLICT};
    sync->rejected += conflict->code != REJECTION_NONE;
    sync->rejected_through = conflict->synchpoint;
    return conflict->code == REJECTION_NONE ||
           conflict_rows_each(sync->master, conflict->id, taint_row, &noting, error);
}

bool conflict_note_rejections(ReplicaSync *sync, Error *error)
{
    return sync->rejected_through >= sync->up.synchpoint ||
           conflicts_each(sync->master, &sync->subscription->key, sync->rejected_through, taint_rows, sync,
                          error);
}

static bool merges(const ReplicaSync *sync)
{
    return sync->subscription->set.resolve == RESOLVE_MERGE;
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
    return keymap_get(&noting->sync->others, key, &sum, error) &&
           keymap_put(&noting->sync->others, key, sum ^ hash, error);
}

static bool note_other(void *context, const Image *image, Error *error)
{
    const Noting *noting = context;
    const size_t width = noting->pair->width;
    Digest identity;
    if (image_is_marker(image) || !pair_identify(noting->pair, SIDE_MASTER, image->row, &identity))
        return true;
    /* A change may be read twice. */
    bool is_new = true;
    if (!capture_knows_transactions(noting->sync->master) &&
        !keymap_add(&noting->sync->others,
                    digest_vary(identity, ~(2 * (uint64_t)image->logged + (image->sign == PLUS))), &is_new,
                    error))
        return false;
    if (!is_new)
        return true;
    bool ok = note_values(noting, identity, image, image->row, width, error);
    for (size_t i = 0; ok && merges(noting->sync) && i < width; i++)
        ok = note_values(noting, digest_vary(identity, i), image, &image->row[i], 1, error);
    return ok;
}

/* The replica has seen the master up to its member's start, for at this level no key is ever skipped. */
bool conflict_note_master_changes(ReplicaSync *sync, Pair *pair, Error *error)
{
    if (pair->level != CONFLICT_ENHANCED)
        return true;
    Noting noting = {.sync = sync, .pair = pair};
    ChangeScan scan = replica_sync_scan_master(sync, pair, note_other, &noting);
    scan.unfiltered = true;
    scan.except = &sync->subscription->key;
    return change_scan_since(&scan, pair->state->from > 0 ? pair->state->from : INT64_MAX, &pair->bookmark,
                             &sync->arena, error);
}

static bool has_changed(const Change *change, size_t column)
{
    return !change->before || !change->after ||
           !value_identical(&change->before[column], &change->after[column]);
}

static const Pair *find_pair(const ReplicaSync *sync, const Name *table)
{
    for (size_t i = 0; i < sync->pairs.count; i++)
        if (name_equal(&sync->pairs.items[i].up.target_name, table))
            return &sync->pairs.items[i];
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
static bool find_taint(const ReplicaSync *sync, const Pair *pair, const Change *change, Arena *arena,
                       Resolution *resolution, Error *error)
{
    const ForeignKeyList *keys = &pair->down->from->foreign_keys;
    uint64_t taint = 0;
    if (!keymap_get(&sync->rejected_rows, change->identity, &taint, error))
        return false;
    resolution->cause = taint ? "an earlier transaction that changed this row was rejected" : NULL;
    for (size_t i = 0; sync->rejected_rows.count > 0 && !taint && change->after && i < keys->count; i++) {
        const Pair *parent = find_pair(sync, &keys->items[i].parent);
        Digest identity;
        if (parent && find_referred(pair, change, &keys->items[i], parent, arena, &identity) &&
            !keymap_get(&sync->rejected_rows, identity, &taint, error))
            return false;
        taint = taint & TAINT_NEW_ROW ? taint : 0;
        resolution->cause = taint ? "it refers to a new row whose transaction was rejected" : NULL;
    }
    resolution->code = (Rejection)(taint & ~(uint64_t)TAINT_NEW_ROW);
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

bool conflict_decide(const ReplicaSync *sync, const Pair *pair, const Change *change, Arena *arena,
                     Resolution *resolution, Error *error)
{
    *resolution =
        (Resolution){.code = change->flaw ? REJECTION_REFUSED : REJECTION_NONE, .cause = change->flaw};
    if (!change->flaw && !find_taint(sync, pair, change, arena, resolution, error))
        return false;
    if (resolution->code)
        return true;

    uint64_t theirs = 0;
    const bool same_values = pair_rows_agree(pair, change->master, change->before, arena);
    /* At this level nothing is rejected, but a row that the replica has not seen is still kept. */
    if (pair->level == CONFLICT_NONE) {
        resolution->overrules = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
        resolution->diverged = resolution->overrules;
        resolution->cause = resolution->overrules ? describe_divergence(change, false) : NULL;
        return true;
    }
    if (!keymap_get(&sync->others, change->identity, &theirs, error))
        return false;
    resolution->diverged = !same_values || theirs;
    resolution->by_column = !resolution->diverged;
    if (!resolution->diverged)
        return true;

    resolution->cause = describe_divergence(change, same_values);
    if (merges(sync) && change->before && change->after && change->master) {
        size_t column = NOT_FOUND;
        if (!find_clash(&sync->others, pair, change, arena, &column, error))
            return false;
        resolution->by_column = column == NOT_FOUND;
        resolution->cause = resolution->by_column
                                ? NULL
                                : arena_format(arena, "the master has changed its column %s too",
                                               pair->up.columns.items[column].target_name);
    }
    if (sync->subscription->set.resolve != RESOLVE_REPLICA)
        resolution->code = resolution->by_column ? REJECTION_NONE : REJECTION_CONFLICT;
    else
        resolution->overrules = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
    return true;
}

bool conflict_decide_retry(const Pair *pair, const Change *change, const KeyMap *shown, Arena *arena,
                           Resolution *resolution, Error *error)
{
    uint64_t seen = 0;
    size_t column = 0;
    const bool is_update = change->before && change->after && change->master;
    if (!keymap_get(shown, change->identity, &seen, error) ||
        (is_update && !find_clash(NULL, pair, change, arena, &column, error)))
        return false;
    const bool as_shown =
        seen ==
        upload_batch_hash_image(change->master ? row_image_write(&pair->up, change->master, arena) : NULL);
    const bool as_expected =
        is_update ? column == NOT_FOUND : pair_rows_agree(pair, change->master, change->before, arena);
    *resolution = (Resolution){.code = change->flaw              ? REJECTION_REFUSED
                                       : as_shown || as_expected ? REJECTION_NONE
                                                                 : REJECTION_CONFLICT,
                               .cause = change->flaw  ? change->flaw
                                        : as_expected ? NULL
                                                      : describe_divergence(change, false),
                               .by_column = is_update};
    return true;
}

/* Where the master has the value already, it keeps its own spelling of it. */
bool conflict_make_row(const Pair *pair, const Change *change, const Resolution *resolution, Value *row,
                       Arena *arena, Error *error)
{
    if (!pair_fit_up(pair, change->after, row, arena, error))
        return false;
    for (size_t i = 0; change->master && i < pair->width; i++)
        if ((resolution->by_column && !has_changed(change, i)) ||
            pair_agrees(pair, i, &change->master[i], &change->after[i], arena))
            row[i] = change->master[i];
    return true;
}
