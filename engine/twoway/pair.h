/*
 * A pair is a master's table with its replica. This module holds the mapping in each direction, and compares
 * keys and values between the two sides, whose column types may differ.
 */
#ifndef DPR_ENGINE_TWOWAY_PAIR_H
#define DPR_ENGINE_TWOWAY_PAIR_H

#include "base/keymap.h"
#include "engine/apply/state.h"
#include "engine/capture/replica_source.h"

/* Both mappings have the same columns in the same order, so a row changes sides by converting its values. */
typedef struct Pair {
    const Mapping *down;
    Mapping up;
    size_t width;
    NetRules keys; /* for the keys of either side's rows, given that side's types */
    uint64_t seed;

    /* The rest is set only within a cycle. */
    MemberState *state;
    ConflictLevel level;
    ReplicaTable captured; /* where the replica's own changes are captured */
    const char *bookmark;  /* how far the master's changes have been read, for CONFLICT_ENHANCED */
} Pair;

typedef struct Pairs {
    Pair *items;
    size_t count;
} Pairs;

typedef enum PairSide {
    SIDE_MASTER,
    SIDE_REPLICA
} PairSide;

/* `down` maps the master's table to the replica's, and must be bound. */
MUST_CHECK bool pair_make(const Mapping *down, Arena *arena, Pair *pair, Error *error);

/* A hash of the table and the row's key, which is the same on both sides. False where the key has a NULL. */
bool pair_identify(const Pair *pair, PairSide side, const Value *row, Digest *identity);
/* A hash of the key's exact bytes, which tells apart keys that compare equal, such as 1.0 and 1.00. */
Digest pair_hash_key_bytes(const Pair *pair, const Value *row);

/* Whether both sides have the same value in a column, apart from the conversion between their types. */
bool pair_agrees(const Pair *pair, size_t column, const Value *master, const Value *replica, Arena *arena);
/* Either row may be NULL, for a row that does not exist. */
bool pair_rows_agree(const Pair *pair, const Value *master, const Value *replica, Arena *arena);

/* Converts a replica's row to the master's types, as mapping_fit() does. */
MUST_CHECK bool pair_fit_up(const Pair *pair, const Value *replica, Value *fitted, Arena *arena,
                            Error *error);
/* Fails where the master's row would not be found again by the key that the replica has for it. */
MUST_CHECK bool pair_check_key(const Pair *pair, const Value *master, Error *error);

#endif
