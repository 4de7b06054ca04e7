/*
 * Adds rows up: each is a plus or a minus, and equal rows cancel. What is left under each key is the net
 * change.
 *
 * The sum does not depend on the order in which rows are added. So one rule serves captured changes (minus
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
    bool watched;  /* wanted of a minus row too; its other values come back as NULL */
    bool passive;  /* carried along, and never compared */
    Type key_as;   /* the type in which keys are compared */
    Type image_as; /* the same for whole rows; TYPE_ANY compares exact bytes */
} NetColumn;

typedef struct NetRules {
    const NetColumn *columns;
    size_t width;
} NetRules;

typedef enum Sign {
    MINUS = -1,
    HELD = 0, /* counts for nothing, and only marks its key */
    PLUS = 1
} Sign;

typedef struct NetChange {
    Record key;      /* its data is NULL at the end */
    bool whole;      /* there is no key, or it has a NULL: the row is its own key, and may have copies */
    int64_t minuses; /* how many rows are left on each side. More than one under a key is a contradiction. */
    int64_t pluses;
    int64_t all_pluses; /* with those that have cancelled */
    bool held;
    const Value *before; /* one of the minus rows, or NULL */
    const Value *after;  /* one of the plus rows, or NULL */
    const Value *any;    /* a row with this key, even where all cancelled */
} NetChange;

typedef struct Net Net;

NEVER_NULL Net *net_new(NetRules rules, size_t sort_bytes);
/* `types` are those of the columns that the row was read from. */
MUST_CHECK bool net_add(Net *net, const Value *row, const Type *types, Sign sign, Error *error);
/* Every key that was added, in order, also where nothing is left. The change lasts until the next call. */
MUST_CHECK bool net_next(Net *net, NetChange *change, Error *error);
void net_free(Net *net);

/* Appends the key under which net_next() gives the row. False where the row is its own key. */
bool net_key(NetRules rules, const Value *row, const Type *types, Buffer *key);

#endif
