#include "tests/unit/unit.h"

#include "base/keymap.h"

static Digest key_of(uint64_t number)
{
    return digest_of(&number, sizeof number, 0);
}

UNIT_TEST(a_map_keeps_every_value_in_memory_and_in_its_file)
{
    enum {
        KEYS = 3000
    };
    static const size_t limits[] = {0, 10000, SIZE_MAX};
    for (size_t l = 0; l < COUNT_OF(limits); l++) {
        KeyMap map = keymap_make(limits[l]);
        uint64_t *expected = ARENA_ARRAY(unit_arena, uint64_t, KEYS);
        for (size_t i = 0; i < KEYS; i++) {
            const size_t key = unit_random_below(KEYS);
            expected[key] = unit_random_below(4);
            assert_true(keymap_put(&map, key_of(key), expected[key], unit_error));
        }
        assert_int_equal(map.file >= 0, limits[l] != SIZE_MAX);
        for (size_t key = 0; key < KEYS; key++) {
            uint64_t value = 99;
            bool is_new = false;
            assert_true(keymap_get(&map, key_of(key), &value, unit_error));
            assert_int_equal(value, expected[key]);
            assert_true(keymap_add(&map, key_of(key), &is_new, unit_error));
            assert_int_equal(is_new, expected[key] == 0);
        }
        keymap_free(&map);
    }
}
