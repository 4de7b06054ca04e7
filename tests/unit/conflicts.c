/*
 * The conflict rules, against a model of what docs/replicas.md says. One row starts in the same state on both
 * sides. The master changes it up to twice, and the replica once. Every such history is tried.
 */
#include "tests/unit/memory_database.h"

#include "engine/twoway/conflict.h"
#include "engine/write/rejects.h"

enum {
    ID,
    A,
    B,
    WIDTH
};

/* A value of 0 stands for NULL. */
typedef struct {
    bool exists;
    int a;
    int b;
} ModelRow;

static const ModelRow states[] = {{false, 0, 0}, {true, 0, 1}, {true, 1, 1}, {true, 2, 1},
                                  {true, 0, 2},  {true, 1, 2}, {true, 2, 2}};

enum {
    STATES = COUNT_OF(states),
    HISTORIES = STATES * STATES * STATES * STATES
};

typedef struct {
    ModelRow start;
    ModelRow between; /* the master's row after its first change; for a retry, the row that was shown */
    ModelRow master;
    ModelRow replica;
} RowHistory;

typedef struct {
    Rejection code;
    bool overwrites;
    ModelRow row; /* at the master afterwards */
} Outcome;

static RowHistory history_number(size_t n)
{
    return (RowHistory){states[n % STATES], states[n / STATES % STATES], states[n / STATES / STATES % STATES],
                        states[n / STATES / STATES / STATES]};
}

/* A bit for each column that differs. An insert or a delete changes all of them. */
static unsigned changed(ModelRow x, ModelRow y)
{
    return x.exists != y.exists ? ~0U : (x.a != y.a ? 1U << A : 0) | (x.b != y.b ? 1U << B : 0);
}

static ModelRow merged(const RowHistory *h)
{
    const unsigned own = changed(h->start, h->replica);
    return (ModelRow){true, own & 1U << A ? h->replica.a : h->master.a,
                      own & 1U << B ? h->replica.b : h->master.b};
}

static bool all_exist(const RowHistory *h)
{
    return h->start.exists && h->master.exists && h->replica.exists;
}

static Outcome expected_outcome(const RowHistory *h, ConflictLevel level, ResolvePolicy policy)
{
    const unsigned at_master = level == CONFLICT_ENHANCED
                                   ? changed(h->start, h->between) | changed(h->between, h->master)
                                   : changed(h->start, h->master);
    if (!at_master)
        return (Outcome){.row = h->replica};
    if (level == CONFLICT_NONE || policy == RESOLVE_REPLICA)
        return (Outcome){.overwrites = changed(h->master, h->start) && changed(h->master, h->replica),
                         .row = h->replica};
    if (policy == RESOLVE_MERGE && all_exist(h) && !(at_master & changed(h->start, h->replica)))
        return (Outcome){.row = merged(h)};
    return (Outcome){.code = REJECTION_CONFLICT, .row = h->master};
}

static const Value *values_of(int64_t id, ModelRow row, Arena *arena)
{
    Value *values = ARENA_ARRAY(arena, Value, WIDTH);
    values[ID] = value_integer(id);
    values[A] = row.a ? value_integer(row.a) : (Value){0};
    values[B] = value_integer(row.b);
    return row.exists ? values : NULL;
}

static Digest identity_of(const Pair *pair, int64_t id)
{
    Digest identity;
    assert_true(pair_identify(pair, SIDE_REPLICA, (Value[WIDTH]){value_integer(id)}, &identity));
    return identity;
}

static ReplicaChange change_of(const Pair *pair, const RowHistory *h, Arena *arena)
{
    return (ReplicaChange){.before = values_of(1, h->start, arena),
                           .after = values_of(1, h->replica, arena),
                           .master = values_of(1, h->master, arena),
                           .identity = identity_of(pair, 1)};
}

static void assert_outcome(const Pair *pair, const ReplicaChange *change, const Resolution *resolution,
                           Outcome expected, Arena *arena)
{
    Value row[WIDTH];
    assert_int_equal(resolution->code, expected.code);
    assert_int_equal(resolution->overwrites, expected.overwrites);
    if (expected.code || expected.overwrites)
        assert_non_null(resolution->cause);
    if (expected.code || !change->after)
        return;
    const Value *wanted = values_of(1, expected.row, arena);
    assert_ok(conflict_make_row(pair, change, resolution, row, arena, unit_error));
    for (size_t i = 0; i < WIDTH; i++)
        assert_true(value_identical(&row[i], &wanted[i]));
}

/* The table `child` refers to `parent` by its column a. */
static Pairs open_pairs(void)
{
    Session *session = memory_database_open();
    Pairs pairs = {0};
    assert_ok(session_execute(session, unit_error,
                              "CREATE TABLE parent (id integer PRIMARY KEY, a integer, b integer)"));
    assert_ok(session_execute(
        session, unit_error,
        "CREATE TABLE child (id integer PRIMARY KEY, a integer REFERENCES parent (id), b integer)"));
    assert_ok(pair_make(memory_database_map(session, "parent", "id"), unit_arena,
                        LIST_PUSH(unit_arena, pairs), unit_error));
    assert_ok(pair_make(memory_database_map(session, "child", "id"), unit_arena, LIST_PUSH(unit_arena, pairs),
                        unit_error));
    return pairs;
}

static void close_pairs(const Pairs *pairs)
{
    session_close(pairs->items[0].down->source);
}

static ConflictState make_state(ResolvePolicy policy)
{
    return (ConflictState){
        .resolve = policy, .rejected_rows = keymap_make(1 << 20), .master_changes = keymap_make(1 << 20)};
}

static void free_state(ConflictState *state)
{
    keymap_free(&state->rejected_rows);
    keymap_free(&state->master_changes);
}

/* Also notes an update that changes nothing. With `twice` each image is read again, as on MariaDB. */
static void note_master_change(ConflictState *state, const Pair *pair, int64_t id, ModelRow from, ModelRow to,
                               int64_t number, bool twice, Arena *arena)
{
    const Operation operation = !from.exists ? OPERATION_INSERT
                                : to.exists  ? OPERATION_UPDATE
                                             : OPERATION_DELETE;
    const Image images[] = {{{number, number}, number, operation, MINUS, values_of(id, from, arena), false},
                            {{number, number}, number, operation, PLUS, values_of(id, to, arena), false}};
    for (size_t i = 0; i < (twice ? 4 : 2); i++)
        if (images[i % 2].row)
            assert_ok(conflict_note_master_change(state, pair, &images[i % 2], twice, unit_error));
}

static void check_level(ConflictLevel level)
{
    const ResolvePolicy policies[] = {RESOLVE_UNSET, RESOLVE_MASTER, RESOLVE_MERGE, RESOLVE_REPLICA};
    const Pairs pairs = open_pairs();
    Pair *pair = &pairs.items[0];
    pair->level = level;
    for (size_t n = 0; n < HISTORIES * COUNT_OF(policies); n++) {
        const RowHistory h = history_number(n % HISTORIES);
        if (!changed(h.start, h.replica))
            continue;
        Arena arena = {0};
        ConflictState state = make_state(policies[n / HISTORIES]);
        const ReplicaChange change = change_of(pair, &h, &arena);
        Resolution resolution;
        if (level == CONFLICT_ENHANCED) {
            const bool twice = unit_random_below(2) == 0;
            note_master_change(&state, pair, 1, h.start, h.between, 1, twice, &arena);
            note_master_change(&state, pair, 2, states[1], states[5], 2, twice, &arena);
            note_master_change(&state, pair, 1, h.between, h.master, 3, twice, &arena);
        }
        assert_ok(conflict_decide(&state, &pairs, pair, &change, &arena, &resolution, unit_error));
        assert_outcome(pair, &change, &resolution, expected_outcome(&h, level, state.resolve), &arena);
        free_state(&state);
        arena_free(&arena);
    }
    close_pairs(&pairs);
}

UNIT_TEST(the_conflict_level_none_decides_as_documented_under_each_policy)
{
    check_level(CONFLICT_NONE);
}

UNIT_TEST(the_conflict_level_standard_decides_as_documented_under_each_policy)
{
    check_level(CONFLICT_STANDARD);
}

UNIT_TEST(the_conflict_level_enhanced_decides_as_documented_under_each_policy)
{
    check_level(CONFLICT_ENHANCED);
}

UNIT_TEST(a_retry_overwrites_only_what_was_shown)
{
    const Pairs pairs = open_pairs();
    const Pair *pair = &pairs.items[0];
    for (size_t n = 0; n < HISTORIES; n++) {
        const RowHistory h = history_number(n);
        const unsigned own = changed(h.start, h.replica);
        if (!own)
            continue;
        const bool accepted =
            !changed(h.between, h.master) || !(changed(h.start, h.master) & (all_exist(&h) ? own : ~0U));
        const Outcome expected = {.code = accepted ? REJECTION_NONE : REJECTION_CONFLICT,
                                  .row = all_exist(&h) ? merged(&h) : h.replica};

        Arena arena = {0};
        KeyMap shown = keymap_make(1 << 20);
        const ReplicaChange change = change_of(pair, &h, &arena);
        const char *image =
            h.between.exists ? row_image_write(&pair->up, values_of(1, h.between, &arena), &arena) : NULL;
        Resolution resolution;
        assert_ok(keymap_put(&shown, change.identity, conflict_hash_image(image), unit_error));
        assert_ok(conflict_decide_retry(pair, &change, &shown, &arena, &resolution, unit_error));
        assert_outcome(pair, &change, &resolution, expected, &arena);
        keymap_free(&shown);
        arena_free(&arena);
    }
    close_pairs(&pairs);
}

/* Row 1 of one table was changed by a rejected transaction. Then the replica changes row 1 of `child`, which
 * the master has not touched. Its column a may refer to row 1 or 2 of `parent`. */
static void check_dependency(const Pairs *pairs, bool of_child, Rejection code, bool inserted)
{
    const Pair *child = &pairs->items[1];
    const Rejection dependent = code == REJECTION_CONFLICT || code == REJECTION_AFTER_CONFLICT
                                    ? REJECTION_AFTER_CONFLICT
                                    : REJECTION_AFTER_REFUSED;
    ConflictState state = make_state(RESOLVE_MASTER + unit_random_below(3));
    assert_ok(conflict_note_rejected_row(&state, identity_of(&pairs->items[of_child], 1), code, inserted,
                                         unit_error));
    for (size_t n = 0; n < (size_t)STATES * STATES; n++) {
        const RowHistory h = {
            .start = states[n % STATES], .master = states[n % STATES], .replica = states[n / STATES]};
        const bool newly_refers = h.replica.a == 1 && h.start.a != 1;
        const ReplicaChange change = change_of(child, &h, unit_arena);
        Resolution resolution;
        assert_ok(conflict_decide(&state, pairs, child, &change, unit_arena, &resolution, unit_error));
        assert_int_equal(resolution.code,
                         of_child || (inserted && newly_refers) ? dependent : REJECTION_NONE);
    }
    free_state(&state);
}

UNIT_TEST(a_change_that_depends_on_a_rejected_one_is_rejected_too)
{
    const Pairs pairs = open_pairs();
    pairs.items[1].level = CONFLICT_STANDARD;
    for (Rejection code = REJECTION_CONFLICT; code <= REJECTION_AFTER_REFUSED; code++)
        for (size_t n = 0; n < 4; n++)
            check_dependency(&pairs, n / 2, code, n % 2);
    close_pairs(&pairs);
}

UNIT_TEST(a_change_of_an_ambiguous_row_is_refused_at_every_level)
{
    const Pairs pairs = open_pairs();
    Pair *pair = &pairs.items[0];
    const ConflictState state = make_state(RESOLVE_REPLICA);
    ReplicaChange change = change_of(pair, &(RowHistory){.replica = states[1]}, unit_arena);
    change.ambiguity = "its key has a NULL";
    for (ConflictLevel level = CONFLICT_NONE; level <= CONFLICT_ENHANCED; level++) {
        Resolution resolution;
        pair->level = level;
        assert_ok(conflict_decide(&state, &pairs, pair, &change, unit_arena, &resolution, unit_error));
        assert_int_equal(resolution.code, REJECTION_REFUSED);
        assert_string_equal(resolution.cause, change.ambiguity);
    }
    close_pairs(&pairs);
}
