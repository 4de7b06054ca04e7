#include "tests/unit/unit.h"

#include "engine/net.h"

enum {
    KEY,
    CONTENT,
    WIDTH
};

static const Type types[WIDTH] = {{.kind = TYPE_ANY}, {.kind = TYPE_ANY}};
static const NetColumn keyed[WIDTH] = {{.is_key = true}, {.watched = true}};
static const NetColumn keyless[WIDTH] = {{.is_key = false}, {.is_key = false}};

static void add(Net *net, Sign sign, Value key, int64_t content)
{
    assert_true(net_add(net, (Value[]){key, value_integer(content)}, types, sign, unit_error));
}

static NetChange next(Net *net)
{
    NetChange change;
    assert_true(net_next(net, &change, unit_error));
    return change;
}

static void assert_ends(Net *net)
{
    assert_null(next(net).key.data);
    net_free(net);
}

static int64_t content_of(const Value *row)
{
    return row ? row[CONTENT].integer : 0;
}

/* A content of 0 stands for no row. Few contents make many histories end where they began. */
static void assert_history_nets(size_t sort_bytes)
{
    enum {
        KEYS = 200,
        CONTENTS = 4,
        CHANGES = 3000
    };
    int64_t first[KEYS];
    int64_t last[KEYS];
    bool touched[KEYS] = {false};
    for (size_t k = 0; k < KEYS; k++)
        first[k] = last[k] = (int64_t)unit_random_below(CONTENTS);

    Net *net = net_new((NetRules){keyed, WIDTH}, sort_bytes);
    for (size_t i = 0; i < CHANGES; i++) {
        const size_t k = unit_random_below(KEYS);
        const Value key = value_integer((int64_t)k - KEYS / 2);
        const int64_t content = (int64_t)unit_random_below(CONTENTS);
        if (last[k])
            add(net, MINUS, key, last[k]);
        if (content)
            add(net, PLUS, key, content);
        touched[k] = touched[k] || last[k] || content;
        last[k] = content;
    }

    for (size_t k = 0; k < KEYS; k++) {
        if (!touched[k])
            continue;
        const NetChange change = next(net);
        assert_int_equal(change.any[KEY].integer, (int64_t)k - KEYS / 2);
        assert_int_equal(content_of(change.before), first[k] == last[k] ? 0 : first[k]);
        assert_int_equal(content_of(change.after), first[k] == last[k] ? 0 : last[k]);
        assert_true(change.pluses <= 1 && change.minuses <= 1);
    }
    assert_ends(net);
}

UNIT_TEST(any_history_nets_to_its_first_and_last_row)
{
    assert_history_nets(1 << 24);
    assert_history_nets(2048);
}

UNIT_TEST(rows_without_a_key_are_counted)
{
    const NetColumn *const rules[] = {keyless, keyed};
    for (size_t r = 0; r < COUNT_OF(rules); r++) {
        Net *net = net_new((NetRules){rules[r], WIDTH}, 2048);
        for (size_t i = 0; i < 5; i++)
            add(net, i == 2 ? PLUS : MINUS, (Value){0}, 7);
        const NetChange change = next(net);
        assert_true(change.keyless);
        assert_int_equal(change.minuses, 3);
        assert_int_equal(change.pluses, 0);
        assert_int_equal(content_of(change.before), 7);
        assert_ends(net);
    }
}

UNIT_TEST(two_spellings_of_one_key_meet)
{
    const NetColumn columns[WIDTH] = {{.is_key = true, .key_as = {.kind = TYPE_DECIMAL}}, {.is_key = false}};
    Net *net = net_new((NetRules){columns, WIDTH}, 2048);
    add(net, PLUS, value_string("1.0"), 7);
    add(net, PLUS, value_string("1.00"), 7);
    assert_int_equal(next(net).pluses, 2);
    assert_ends(net);
}

UNIT_TEST(long_keys_that_differ_at_the_end_stay_apart)
{
    Net *net = net_new((NetRules){keyed, WIDTH}, 2048);
    add(net, PLUS, value_string(arena_format(unit_arena, "%05000d", 1)), 7);
    add(net, MINUS, value_string(arena_format(unit_arena, "%05000d", 2)), 7);
    for (size_t i = 0; i < 2; i++) {
        const NetChange change = next(net);
        assert_int_equal(change.pluses + change.minuses, 1);
        assert_int_equal(change.any[KEY].data[4999], change.after ? '1' : '2');
    }
    assert_ends(net);
}
