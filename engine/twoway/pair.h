/* A master's table and its replica: the mapping each way, and when a value on one side is that of the other.
 */
#ifndef DPR_ENGINE_TWOWAY_PAIR_H
#define DPR_ENGINE_TWOWAY_PAIR_H

#include "base/keymap.h"
#include "engine/apply/state.h"
#include "engine/capture/replica_source.h"

/* Both mappings have the same columns in the same order, so a row needs only fitting to change sides. */
typedef struct Pair {
    const Mapping *down;
    Mapping up;
    size_t width;
    NetRules keys; /* for either side's rows, with that side's types */
    uint64_t seed;

    /* Only within a cycle. */
    MemberState *state;
    ConflictLevel level;
    ReplicaTable captured; /* the replica's own changes */
    const char *bookmark;  /* up to where the master's changes have been noted, for CONFLICT_ENHANCED */
} Pair;

typedef struct Pairs {
    Pair *items;
    size_t count;
} Pairs;

typedef enum Side {
    SIDE_MASTER,
    SIDE_REPLICA
} Side;

/* `down` must be bound. */
MUST_CHECK bool pair_make(const Mapping *down, Arena *arena, Pair *pair, Error *error);

/* Of the table and the row's key, and the same for both sides. False where the key has a NULL. */
bool pair_identify(const Pair *pair, Side side, const Value *row, Digest *identity);
/* Of the key's exact bytes. */
Digest pair_spelling(const Pair *pair, const Value *row);

/* Whether the replica's value of a column is the master's, but for what crossing between the two does to it.
 */
bool pair_agrees(const Pair *pair, size_t column, const Value *master, const Value *replica, Arena *arena);
/* Either row may be NULL. */
bool pair_rows_agree(const Pair *pair, const Value *master, const Value *replica, Arena *arena);

/* As mapping_fit(). */
MUST_CHECK bool pair_fit_up(const Pair *pair, const Value *replica, Value *fitted, Arena *arena,
                            Error *error);
/* Fails where the master's row would not be found again by the key that the replica has for it. */
MUST_CHECK bool pair_check_key(const Pair *pair, const Value *master, Error *error);

#endif
