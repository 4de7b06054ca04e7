/*
 * Puts the changes of one key in one transaction into the order in which they happened.
 *
 * The user's own trigger can change a row again before ours has logged the first change. The images still
 * tell the order: each change starts from the row that the one before it left. Changes trade their sequence
 * numbers to match.
 */
#ifndef DPR_ENGINE_APPLY_CHAIN_H
#define DPR_ENGINE_APPLY_CHAIN_H

#include "engine/apply/images.h"

/* The rows before and after a change, as hashes; 0 where there is none. */
typedef struct Ends {
    uint64_t before;
    uint64_t after;
} Ends;

typedef bool ChainVisitor(void *context, Spot spot, Record payload, Error *error);

typedef struct Chain Chain;

NEVER_NULL Chain *chain_new(size_t sort_bytes);
MUST_CHECK bool chain_add(Chain *chain, Record key, Spot spot, Ends ends, Record payload, Error *error);
/* Key by key. */
MUST_CHECK bool chain_drain(Chain *chain, ChainVisitor *visit, void *context, Error *error);
void chain_free(Chain *chain);

#endif
