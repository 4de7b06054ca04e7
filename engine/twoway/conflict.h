/*
 * The rules that decide a conflict: whether the master accepts, merges or rejects one change of a replica.
 * Start at conflict_decide(). Nothing here talks to a server: callers supply the rows and the ConflictState.
 */
#ifndef DPR_ENGINE_TWOWAY_CONFLICT_H
#define DPR_ENGINE_TWOWAY_CONFLICT_H

#include "engine/capture/source.h"
#include "engine/twoway/pair.h"

/* The net change that a replica has made to one key. A row that does not exist is NULL. */
typedef struct ReplicaChange {
    const Value *before; /* this and `after` have the replica's types */
    const Value *after;
    const Value *master;
    Digest identity;
    const char *ambiguity; /* why the master cannot tell which row is meant; or NULL */
} ReplicaChange;

/* What a decision depends on, beside the change itself. */
typedef struct ConflictState {
    ResolvePolicy resolve;
    KeyMap rejected_rows; /* rows of rejected units that have not been undone at the replica yet */
    KeyMap
        master_changes; /* rows and columns that others have changed at the master, for CONFLICT_ENHANCED */
} ConflictState;

typedef struct Resolution {
    Rejection code;
    const char *cause; /* why it is rejected, or what it overwrites; or NULL */
    bool diverged;     /* the master's row is not the one that the replica started from */
    bool overwrites;   /* the replica's row overwrites the master's change */
    bool by_column;    /* columns that the replica did not change keep the master's values */
} Resolution;

/* `pair` is the change's table, and `pairs` are all tables of the set. Fails only where a KeyMap does. */
MUST_CHECK bool conflict_decide(const ConflictState *state, const Pairs *pairs, const Pair *pair,
                                const ReplicaChange *change, Arena *arena, Resolution *resolution,
                                Error *error);
/* A hash of a logged row image, which may be NULL. Never 0. */
uint64_t conflict_hash_image(const char *image);

/*
 * Decides for an operator's retry. The change is accepted if it no longer conflicts, or if the master's row
 * is still the one that was logged. `shown` maps row identities to the conflict_hash_image() of those rows.
 */
MUST_CHECK bool conflict_decide_retry(const Pair *pair, const ReplicaChange *change, const KeyMap *shown,
                                      Arena *arena, Resolution *resolution, Error *error);
/* Builds the master's new row for an accepted insert or update. */
MUST_CHECK bool conflict_make_row(const Pair *pair, const ReplicaChange *change, const Resolution *resolution,
                                  Value *row, Arena *arena, Error *error);

/* ---- Filling the ConflictState ---- */

/* Notes a row of a unit that was rejected with this code. Later changes that depend on it are rejected too.
 */
MUST_CHECK bool conflict_note_rejected_row(ConflictState *state, Digest identity, Rejection code,
                                           bool inserted, Error *error);
/* Notes an image of a change at the master that the replica has not seen. With `may_repeat`, it may be noted
 * twice. */
MUST_CHECK bool conflict_note_master_change(ConflictState *state, const Pair *pair, const Image *image,
                                            bool may_repeat, Error *error);

#endif
