/*
 * The rows of one side of a comparison, and a way to find the few that the other side lacks without sorting
 * them all.
 *
 * Each row's 128-bit hash chooses a bucket and is added to that bucket's sum. Equal rows have one bucket, so
 * where two bags agree in a sum, that bucket's rows have cancelled, in whatever order they came. Only the
 * rows of the other buckets are read back from the spool.
 */
#ifndef DPR_ENGINE_VERIFY_ROW_BAG_H
#define DPR_ENGINE_VERIFY_ROW_BAG_H

#include "base/keymap.h"
#include "engine/load/net.h"

enum {
    CACHE_LINE = 64
};

typedef struct RowBag {
    _Alignas(CACHE_LINE) NetRules rules; /* two threads fill two bags that lie side by side */
    const Type *types;                   /* of its rows */
    bool exact;                          /* a row's bytes are what is compared */
    Digest *sums;
    Spool spool;
    int64_t rows; /* with their signs */
    Buffer record;
    Buffer image;
    Arena arena;
} RowBag;

RowBag row_bag_make(NetRules rules, const Type *types, size_t memory_limit);
MUST_CHECK bool row_bag_add(RowBag *bag, const Value *row, Sign sign, Error *error);
bool row_bags_agree(const RowBag *a, const RowBag *b);

/* The row lasts until the visitor returns. */
typedef bool RowBagVisitor(void *context, const RowBag *bag, const Value *row, Sign sign, Error *error);
/* Visits at least those rows that `other` does not cancel, each with all its equals. */
MUST_CHECK bool row_bag_each_unmatched(const RowBag *bag, const RowBag *other, RowBagVisitor *visit,
                                       void *context, Error *error);
void row_bag_free(RowBag *bag);

#endif
