/* A hash map from key digests to numbers, in bounded memory: a large map moves to a temporary file. */
#ifndef DPR_BASE_KEYMAP_H
#define DPR_BASE_KEYMAP_H

#include "base/error.h"

/* The hash of a key. At 128 bits, accidental collisions can be ignored. */
typedef struct Digest {
    uint64_t high;
    uint64_t low;
} Digest;

typedef struct KeySlot KeySlot;

typedef struct KeyMap {
    size_t memory_limit;
    KeySlot *slots; /* NULL while it is empty, and once it is in the file */
    int file;       /* or -1 */
    uint64_t capacity;
    uint64_t count;
} KeyMap;

Digest digest_of(const void *data, size_t size, uint64_t seed);
/* Derives a different digest for each `number`. */
Digest digest_derive(Digest digest, uint64_t number);

KeyMap keymap_make(size_t memory_limit);
/* A key that was never put has the value 0. */
MUST_CHECK bool keymap_get(const KeyMap *map, Digest key, uint64_t *value, Error *error);
MUST_CHECK bool keymap_put(KeyMap *map, Digest key, uint64_t value, Error *error);
/* For a map that serves as a set. */
MUST_CHECK bool keymap_add(KeyMap *map, Digest key, bool *is_new, Error *error);
/* Leaves it empty and ready. */
void keymap_free(KeyMap *map);

#endif
