/*
 * The rows of one side of a comparison, and a way to find the few that the other side lacks without sorting
 * them all.
 *
 * Each row's 128-bit hash chooses a bucket and is added to that bucket's sum. Equal rows have one bucket, so
 * where two sheets agree in a sum, that bucket's rows have cancelled, in whatever order they came. Only the
 * rows of the other buckets are read back from the spool.
 */
#ifndef DPR_ENGINE_VERIFY_SHEET_H
#define DPR_ENGINE_VERIFY_SHEET_H

#include "base/keymap.h"
#include "engine/load/net.h"

enum {
    CACHE_LINE = 64
};

typedef struct Sheet {
    _Alignas(CACHE_LINE) NetRules rules; /* two threads fill two sheets that lie side by side */
    const Type *types;                   /* of its rows */
    bool exact;                          /* a row's bytes are what is compared */
    Digest *sums;
    Spool spool;
    int64_t rows; /* with their signs */
    Buffer record;
    Buffer image;
    Arena arena;
} Sheet;

Sheet sheet_make(NetRules rules, const Type *types, size_t memory_limit);
MUST_CHECK bool sheet_add(Sheet *sheet, const Value *row, Sign sign, Error *error);
bool sheets_agree(const Sheet *a, const Sheet *b);

/* The row lasts until the visitor returns. */
typedef bool SheetVisitor(void *context, const Sheet *sheet, const Value *row, Sign sign, Error *error);
/* Visits at least those rows that `other` does not cancel, each with all its equals. */
MUST_CHECK bool sheet_each_unmatched(const Sheet *sheet, const Sheet *other, SheetVisitor *visit,
                                     void *context, Error *error);
void sheet_free(Sheet *sheet);

#endif
