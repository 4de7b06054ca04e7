/*
 * Netting: each row is added as a plus or a minus, and equal rows cancel out. What is left under each key is
 * the net change.
 *
 * The result does not depend on the order in which rows are added. So one rule serves captured changes (minus
 * the before image, plus the after image), a refresh (minus the target, plus the source) and verification.
 * Memory is bounded.
 */
#ifndef DPR_ENGINE_NET_H
#define DPR_ENGINE_NET_H

#include "base/spool.h"
#include "base/type.h"
#include "base/value.h"

typedef struct NetColumn {
    bool is_key;
    bool watched;  /* a minus row keeps this value; its other non-key values become NULL */
    bool passive;  /* carried along, and never compared */
    Type key_as;   /* the type in which keys are compared */
    Type image_as; /* the type in which whole rows are compared; TYPE_ANY for exact bytes */
} NetColumn;

typedef struct NetRules {
    const NetColumn *columns;
    size_t width;
} NetRules;

typedef enum Sign {
    MINUS = -1,
    HELD = 0, /* adds nothing, and only sets `held` for its key */
    PLUS = 1
} Sign;

typedef struct NetChange {
    Record key;      /* its data is NULL at the end */
    bool keyless;    /* there is no key, or it has a NULL: the row is its own key, and may have copies */
    int64_t minuses; /* how many rows are left on each side. More than one under a key is a contradiction. */
    int64_t pluses;
    int64_t all_pluses;  /* including those that have cancelled out */
    bool held;           /* a row with this key was added as HELD */
    const Value *before; /* one of the minus rows, or NULL */
    const Value *after;  /* one of the plus rows, or NULL */
    const Value *any;    /* a row with this key, even where all cancelled */
} NetChange;

typedef struct Net Net;

NEVER_NULL Net *net_new(NetRules rules, size_t sort_bytes);
/* `types` are those of the columns that the row was read from. */
MUST_CHECK bool net_add(Net *net, const Value *row, const Type *types, Sign sign, Error *error);
/* Gives each key that was added, in sorted order, even if all its rows have cancelled out. The change is
 * valid until the next call. */
MUST_CHECK bool net_next(Net *net, NetChange *change, Error *error);
void net_free(Net *net);

/* Appends the key under which net_next() gives the row. False where the row is its own key. */
bool net_key(NetRules rules, const Value *row, const Type *types, Buffer *key);

#endif
