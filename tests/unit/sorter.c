/* The sorter and the spool under it, with limits small enough to make both spill. */
#include "tests/unit/unit.h"

#include "base/sorter.h"

#include <stdlib.h>

static Record random_record(size_t longest)
{
    const size_t size = unit_random_below(longest + 1);
    char *data = ARENA_ARRAY(unit_arena, char, size + 1);
    for (size_t i = 0; i < size; i++)
        data[i] = "\0\1a\377"[unit_random_below(4)];
    return (Record){data, size};
}

static void assert_same_record(Record found, Record expected)
{
    assert_non_null(found.data);
    assert_int_equal(record_compare(found, expected), 0);
}

UNIT_TEST(keys_sort_as_unsigned_bytes_with_prefixes_first)
{
    assert_true(record_compare((Record){"a", 1}, (Record){"\377", 1}) < 0);
    assert_true(record_compare((Record){"a\0", 2}, (Record){"a", 1}) > 0);
    assert_true(record_compare((Record){"a\0b", 3}, (Record){"a\0c", 3}) < 0);
}

UNIT_TEST(a_spool_gives_back_any_range_while_it_grows)
{
    enum {
        COUNT = 400,
        FIRST = 150
    };
    Record records[COUNT];
    Spool spool = spool_make(1000);
    SpoolRange range = {0};
    for (size_t i = 0; i < COUNT; i++) {
        records[i] = random_record(i % 100 == 0 ? 200000 : 50);
        if (i == FIRST)
            range.start = spool_size(&spool);
        assert_true(spool_add(&spool, records[i], unit_error));
    }
    range.end = spool_size(&spool);
    assert_true(spool.on_disk > 0);

    SpoolReader reader = spool_read(&spool, range);
    Record record;
    for (size_t i = FIRST; i < COUNT; i++) {
        assert_true(spool_next(&reader, &record, unit_error));
        assert_true(spool_add(&spool, random_record(50), unit_error));
        assert_same_record(record, records[i]);
    }
    assert_true(spool_next(&reader, &record, unit_error));
    assert_null(record.data);
    spool_reader_free(&reader);
    spool_free(&spool);
}

UNIT_TEST(a_spool_without_room_says_where_it_looked)
{
    const char *usual = getenv("TMPDIR");
    const char *kept = usual ? arena_text(unit_arena, usual) : NULL;
    setenv("TMPDIR", "/dev/null/folder", 1);
    Spool spool = spool_make(16);
    bool ok = true;
    for (size_t i = 0; ok && i < 1000; i++)
        ok = spool_add(&spool, random_record(2000), unit_error);
    spool_free(&spool);
    assert_int_equal(kept ? setenv("TMPDIR", kept, 1) : unsetenv("TMPDIR"), 0);
    assert_false(ok);
    assert_non_null(strstr(error_describe(unit_error, unit_arena), "/dev/null/folder"));
}

/* Each payload starts with the number of its record, which shows that it stayed with its key. */
static void assert_sorts(size_t count, size_t memory_limit)
{
    Record *keys = ARENA_ARRAY(unit_arena, Record, count);
    Record *payloads = ARENA_ARRAY(unit_arena, Record, count);
    bool *seen = ARENA_ARRAY(unit_arena, bool, count);
    Sorter *sorter = sorter_new(memory_limit);
    for (size_t i = 0; i < count; i++) {
        const char *payload =
            arena_format(unit_arena, "%zu%*s", i, i % 997 == 1 ? 100000 : (int)(i % 20), ".");
        keys[i] = random_record(12);
        payloads[i] = (Record){payload, strlen(payload)};
        assert_true(sorter_add(sorter, keys[i], payloads[i], unit_error));
    }

    Record last = {"", 0};
    Record key;
    Record payload;
    for (size_t i = 0; i < count; i++) {
        assert_true(sorter_next(sorter, &key, &payload, unit_error));
        assert_non_null(key.data);
        const size_t number = strtoul(arena_copy(unit_arena, payload.data, payload.size), NULL, 10);
        assert_true(number < count && !seen[number]);
        seen[number] = true;
        assert_same_record(key, keys[number]);
        assert_same_record(payload, payloads[number]);
        assert_true(record_compare(last, key) <= 0);
        last = keys[number];
    }
    assert_true(sorter_next(sorter, &key, &payload, unit_error));
    assert_null(key.data);
    sorter_free(sorter);
}

UNIT_TEST(records_are_sorted_in_memory)
{
    assert_sorts(0, 1 << 24);
    assert_sorts(1, 1 << 24);
    assert_sorts(3000, 1 << 24);
}

UNIT_TEST(records_are_sorted_through_few_runs_or_many)
{
    assert_sorts(5000, 1 << 16);
    assert_sorts(5000, 512);
    assert_sorts(300, 1);
}
