#include "engine/twoway/conflict.h"

#include "engine/write/rejects.h"

/*
 * A value of `rejected_rows` is the code for units that depend on the row, plus this bit if the rejected unit
 * inserted it.
 */
enum {
    REJECTED_INSERT = 8
};

bool conflict_note_rejected_row(ConflictState *state, Digest identity, Rejection code, bool inserted,
                                Error *error)
{
    const Rejection dependent =
        code >= REJECTION_REFUSED ? REJECTION_AFTER_REFUSED : REJECTION_AFTER_CONFLICT;
    uint64_t known = 0;
    return keymap_get(&state->rejected_rows, identity, &known, error) &&
           keymap_put(&state->rejected_rows, identity,
                      (known ? known : dependent) | (inserted ? REJECTED_INSERT : 0), error);
}

/* Hashes are combined by XOR, so the two images of an update cancel for values that it did not change. */
static bool note_values(ConflictState *state, Digest key, const Image *image, const Value *values,
                        size_t count, Error *error)
{
    Buffer packed = {0};
    uint64_t sum = 0;
    values_pack(&packed, values, count);
    const uint64_t hash = digest_of(packed.data, packed.size, (uint64_t)image->logged).low;
    buffer_free(&packed);
    return keymap_get(&state->master_changes, key, &sum, error) &&
           keymap_put(&state->master_changes, key, sum ^ hash, error);
}

bool conflict_note_master_change(ConflictState *state, const Pair *pair, const Image *image, bool may_repeat,
                                 Error *error)
{
    const size_t width = pair->width;
    Digest identity;
    if (image_is_marker(image) || !pair_identify(pair, SIDE_MASTER, image->row, &identity))
        return true;
    /* A change that is read twice must count once, or its hashes would cancel. */
    bool is_new = true;
    if (may_repeat &&
        !keymap_add(&state->master_changes,
                    digest_derive(identity, ~(2 * (uint64_t)image->logged + (image->sign == PLUS))), &is_new,
                    error))
        return false;
    if (!is_new)
        return true;
    bool ok = note_values(state, identity, image, image->row, width, error);
    for (size_t i = 0; ok && state->resolve == RESOLVE_MERGE && i < width; i++)
        ok = note_values(state, digest_derive(identity, i), image, &image->row[i], 1, error);
    return ok;
}

static bool has_changed(const ReplicaChange *change, size_t column)
{
    return !change->before || !change->after ||
           !value_identical(&change->before[column], &change->after[column]);
}

static const Pair *find_pair(const Pairs *pairs, const Name *table)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (name_equal(&pairs->items[i].up.target_name, table))
            return &pairs->items[i];
    return NULL;
}

/*
 * Finds the row of `parent` that the change newly refers to. False where the foreign key has not changed, or
 * does not refer to the parent's key.
 */
static bool find_parent_row(const Pair *pair, const ReplicaChange *change, const ForeignKey *key,
                            const Pair *parent, Arena *arena, Digest *identity)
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

/*
 * Rejects a change that depends on a rejected unit: it changes the same row, or refers to a row that the unit
 * inserted. The lines of a rejected order must not end up under the master's order with the same number.
 */
static bool find_rejected_dependency(const ConflictState *state, const Pairs *pairs, const Pair *pair,
                                     const ReplicaChange *change, Arena *arena, Resolution *resolution,
                                     Error *error)
{
    const ForeignKeyList *keys = &pair->down->from->foreign_keys;
    uint64_t dependency = 0;
    if (!keymap_get(&state->rejected_rows, change->identity, &dependency, error))
        return false;
    resolution->cause = dependency ? "an earlier transaction that changed this row was rejected" : NULL;
    for (size_t i = 0; state->rejected_rows.count > 0 && !dependency && change->after && i < keys->count;
         i++) {
        const Pair *parent = find_pair(pairs, &keys->items[i].parent);
        Digest identity;
        if (parent && find_parent_row(pair, change, &keys->items[i], parent, arena, &identity) &&
            !keymap_get(&state->rejected_rows, identity, &dependency, error))
            return false;
        dependency = dependency & REJECTED_INSERT ? dependency : 0;
        resolution->cause = dependency ? "it refers to a new row whose transaction was rejected" : NULL;
    }
    resolution->code = (Rejection)(dependency & ~(uint64_t)REJECTED_INSERT);
    return true;
}

/* The first column that both sides have changed; NOT_FOUND where there is none. */
static bool find_conflicting_column(const KeyMap *others, const Pair *pair, const ReplicaChange *change,
                                    Arena *arena, size_t *column, Error *error)
{
    for (*column = 0; *column < pair->width; ++*column) {
        uint64_t theirs = 0;
        if (!has_changed(change, *column) || pair->up.row_desc.columns[*column].column->generated)
            continue;
        if (others && !keymap_get(others, digest_derive(change->identity, *column), &theirs, error))
            return false;
        if (theirs || !pair_agrees(pair, *column, &change->master[*column], &change->before[*column], arena))
            return true;
    }
    *column = NOT_FOUND;
    return true;
}

static const char *describe_divergence(const ReplicaChange *change, bool same_values)
{
    return same_values       ? "the master has changed it too, and changed it back"
           : !change->master ? "the master has deleted it"
           : !change->before ? "the master has a row with this key already"
                             : "the master has changed it too";
}

bool conflict_decide(const ConflictState *state, const Pairs *pairs, const Pair *pair,
                     const ReplicaChange *change, Arena *arena, Resolution *resolution, Error *error)
{
    *resolution = (Resolution){.code = change->ambiguity ? REJECTION_REFUSED : REJECTION_NONE,
                               .cause = change->ambiguity};
    if (!change->ambiguity && !find_rejected_dependency(state, pairs, pair, change, arena, resolution, error))
        return false;
    if (resolution->code)
        return true;

    uint64_t theirs = 0;
    const bool same_values = pair_rows_agree(pair, change->master, change->before, arena);
    /*
     * At this level nothing is rejected, but a master's row that the replica never saw is logged when
     * overwritten.
     */
    if (pair->level == CONFLICT_NONE) {
        resolution->overwrites = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
        resolution->diverged = resolution->overwrites;
        resolution->cause = resolution->overwrites ? describe_divergence(change, false) : NULL;
        return true;
    }
    if (!keymap_get(&state->master_changes, change->identity, &theirs, error))
        return false;
    resolution->diverged = !same_values || theirs;
    resolution->by_column = !resolution->diverged;
    if (!resolution->diverged)
        return true;

    resolution->cause = describe_divergence(change, same_values);
    if (state->resolve == RESOLVE_MERGE && change->before && change->after && change->master) {
        size_t column = NOT_FOUND;
        if (!find_conflicting_column(&state->master_changes, pair, change, arena, &column, error))
            return false;
        resolution->by_column = column == NOT_FOUND;
        resolution->cause = resolution->by_column
                                ? NULL
                                : arena_format(arena, "the master has changed its column %s too",
                                               pair->up.columns.items[column].target_name);
    }
    if (state->resolve != RESOLVE_REPLICA)
        resolution->code = resolution->by_column ? REJECTION_NONE : REJECTION_CONFLICT;
    else
        resolution->overwrites = !same_values && !pair_rows_agree(pair, change->master, change->after, arena);
    return true;
}

uint64_t conflict_hash_image(const char *image)
{
    return digest_of(image ? image : "", image ? strlen(image) : 0, 0).low | 1;
}

bool conflict_decide_retry(const Pair *pair, const ReplicaChange *change, const KeyMap *shown, Arena *arena,
                           Resolution *resolution, Error *error)
{
    uint64_t seen = 0;
    size_t column = 0;
    const bool is_update = change->before && change->after && change->master;
    if (!keymap_get(shown, change->identity, &seen, error) ||
        (is_update && !find_conflicting_column(NULL, pair, change, arena, &column, error)))
        return false;
    const bool as_shown =
        seen ==
        conflict_hash_image(change->master ? row_image_write(&pair->up, change->master, arena) : NULL);
    const bool as_expected =
        is_update ? column == NOT_FOUND : pair_rows_agree(pair, change->master, change->before, arena);
    *resolution = (Resolution){.code = change->ambiguity         ? REJECTION_REFUSED
                                       : as_shown || as_expected ? REJECTION_NONE
                                                                 : REJECTION_CONFLICT,
                               .cause = change->ambiguity ? change->ambiguity
                                        : as_expected     ? NULL
                                                          : describe_divergence(change, false),
                               .by_column = is_update};
    return true;
}

/* Where the master has an equal value already, it keeps its own representation of it. */
bool conflict_make_row(const Pair *pair, const ReplicaChange *change, const Resolution *resolution,
                       Value *row, Arena *arena, Error *error)
{
    if (!pair_fit_up(pair, change->after, row, arena, error))
        return false;
    for (size_t i = 0; change->master && i < pair->width; i++)
        if ((resolution->by_column && !has_changed(change, i)) ||
            pair_agrees(pair, i, &change->master[i], &change->after[i], arena))
            row[i] = change->master[i];
    return true;
}
