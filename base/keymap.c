/* Open addressing, never more than half full. */
#include "base/keymap.h"

#include "base/temp_file.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 64,
    SLOTS_PER_READ = FIRST_CAPACITY
};

/* A slot is free if key.high is 0. Stored keys have its lowest bit set. */
struct KeySlot {
    Digest key;
    uint64_t value;
};

Digest digest_of(const void *data, size_t size, uint64_t seed)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, seed);
    return (Digest){hash.high64, hash.low64};
}

Digest digest_derive(Digest digest, uint64_t number)
{
    return digest_of(&digest, sizeof digest, number);
}

KeyMap keymap_make(size_t memory_limit)
{
    return (KeyMap){.memory_limit = memory_limit, .file = -1};
}

static bool read_slots(const KeyMap *map, uint64_t first, KeySlot *slots, size_t count, Error *error)
{
    if (!map->slots)
        return temp_file_read(map->file, first * sizeof *slots, slots, count * sizeof *slots, error);
    for (size_t i = 0; i < count; i++)
        slots[i] = map->slots[first + i];
    return true;
}

/* The key's own slot, or else the free one that it would get. */
static bool find(const KeyMap *map, Digest key, uint64_t *place, KeySlot *slot, Error *error)
{
    for (*place = key.low & (map->capacity - 1);; *place = (*place + 1) & (map->capacity - 1)) {
        if (!read_slots(map, *place, slot, 1, error))
            return false;
        if (slot->key.high == 0 || (slot->key.high == (key.high | 1) && slot->key.low == key.low))
            return true;
    }
}

static bool store(KeyMap *map, Digest key, uint64_t value, uint64_t *old, Error *error)
{
    uint64_t place = 0;
    KeySlot slot;
    if (!find(map, key, &place, &slot, error))
        return false;
    map->count += slot.key.high == 0;
    *old = slot.value;
    slot = (KeySlot){{key.high | 1, key.low}, value};
    if (!map->slots)
        return temp_file_write(map->file, place * sizeof slot, &slot, sizeof slot, error);
    map->slots[place] = slot;
    return true;
}

static bool grow(KeyMap *map, Error *error)
{
    KeyMap larger = keymap_make(map->memory_limit);
    larger.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY;
    if (larger.capacity * sizeof(KeySlot) <= map->memory_limit)
        larger.slots = memory_zeroed((size_t)larger.capacity, sizeof(KeySlot));
    bool ok = larger.slots || temp_file_open(&larger.file, error);
    for (uint64_t first = 0; ok && first < map->capacity; first += SLOTS_PER_READ) {
        KeySlot slots[SLOTS_PER_READ];
        uint64_t old = 0;
        ok = read_slots(map, first, slots, SLOTS_PER_READ, error);
        for (size_t i = 0; ok && i < SLOTS_PER_READ; i++)
            ok = slots[i].key.high == 0 || store(&larger, slots[i].key, slots[i].value, &old, error);
    }
    KeyMap spent = ok ? *map : larger;
    if (ok)
        *map = larger;
    keymap_free(&spent);
    return ok;
}

static bool swap(KeyMap *map, Digest key, uint64_t value, uint64_t *old, Error *error)
{
    return (2 * map->count < map->capacity || grow(map, error)) && store(map, key, value, old, error);
}

bool keymap_get(const KeyMap *map, Digest key, uint64_t *value, Error *error)
{
    uint64_t place = 0;
    KeySlot slot = {0};
    const bool ok = map->count == 0 || find(map, key, &place, &slot, error);
    *value = slot.value;
    return ok;
}

bool keymap_put(KeyMap *map, Digest key, uint64_t value, Error *error)
{
    uint64_t old = 0;
    return swap(map, key, value, &old, error);
}

bool keymap_add(KeyMap *map, Digest key, bool *is_new, Error *error)
{
    uint64_t old = 0;
    const bool ok = swap(map, key, 1, &old, error);
    *is_new = old == 0;
    return ok;
}

void keymap_free(KeyMap *map)
{
    free(map->slots);
    if (map->file >= 0)
        close(map->file);
    *map = keymap_make(map->memory_limit);
}
