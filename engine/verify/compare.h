/* The comparison of one table, in bounded memory. Equal data on two engines is equal; no collation decides.
 */
#ifndef DPR_ENGINE_VERIFY_COMPARE_H
#define DPR_ENGINE_VERIFY_COMPARE_H

#include "base/keymap.h"
#include "catalog/rows.h"
#include "engine/net.h"
#include "engine/verify/findings.h"
#include "engine/write/write_set.h"

/*
 * The rows of one side of a comparison, and a way to find the few that the other side lacks without sorting
 * them all.
 *
 * Each row's 128-bit hash chooses a bucket and is added to that bucket's sum. Equal rows have one bucket, so
 * where two bags agree in a sum, that bucket's rows have cancelled, in whatever order they came. Only the
 * rows of the other buckets are read back from the spool.
 */

enum {
    CACHE_LINE = 64
};

typedef struct RowMultiset {
    _Alignas(CACHE_LINE) NetRules rules; /* two threads fill two bags that lie side by side */
    const Type *types;                   /* of its rows */
    bool exact;                          /* a row's bytes are what is compared */
    Digest *sums;
    Spool spool;
    int64_t rows; /* with their signs */
    Buffer record;
    Buffer image;
    Arena arena;
} RowMultiset;

RowMultiset row_bag_make(NetRules rules, const Type *types, size_t memory_limit);
MUST_CHECK bool row_bag_add(RowMultiset *bag, const Value *row, Sign sign, Error *error);
bool row_bags_agree(const RowMultiset *a, const RowMultiset *b);

/* The row lasts until the visitor returns. */
typedef bool RowMultisetVisitor(void *context, const RowMultiset *bag, const Value *row, Sign sign,
                                Error *error);
/* Visits at least those rows that `other` does not cancel, each with all its equals. */
MUST_CHECK bool row_bag_each_unmatched(const RowMultiset *bag, const RowMultiset *other,
                                       RowMultisetVisitor *visit, void *context, Error *error);
void row_bag_free(RowMultiset *bag);

/*
 * The differences that are there on purpose: changes that Apply or a copy has skipped and kept, and rows that
 * --skip-bad-rows leaves out. A repair must leave them alone, or retrying a kept change would double it.
 */

typedef struct Omissions {
    KeyMap copies;
    bool by_key; /* a set keeps the newest change of a key, so no value needs to be compared */
} Omissions;

Omissions omissions_make(const Context *ctx);
/* Those that are kept at the target: by one set, or with NULL by any. */
MUST_CHECK bool omissions_read(Omissions *omissions, Session *target, const SetKey *set, Mappings mappings,
                               Error *error);
MUST_CHECK bool omissions_read_file(Omissions *omissions, const char *file, Mappings mappings, Error *error);
/* How many of the change's rows were left out on purpose. */
MUST_CHECK bool omissions_cover(const Omissions *omissions, const Mapping *mapping, const NetChange *change,
                                int64_t *rows, Error *error);
void omissions_free(Omissions *omissions);

/* A table to compare. */
typedef struct ComparedTable {
    const Mapping *mapping; /* bound, unless the result is settled already */
    Comparison result;
    void *context; /* for the setup's `adjust` */
} ComparedTable;

typedef struct ComparedTables {
    ComparedTable **items;
    size_t count;
} ComparedTables;

typedef struct DiffSetup DiffSetup;

typedef struct Diff {
    RowMultiset source;
    RowMultiset target;
    const DiffSetup *setup;
    ComparedTable *subject;
    const Mapping *mapping;
    Arena arena;
    NetRules rules;
    KeyMap held;    /* the keys whose differences do not count */
    KeyMap crowded; /* those under which a side has several rows left */
    bool by_rows;   /* the keys are through, and the net now holds the rows of the crowded ones */
    Net *net;
    Buffer key;
    Value *coerced; /* room for a row of the source; NULL where none needs it */
    Arena row_arena;
} Diff;

/* What the tables of one comparison share. Both sessions are in a transaction, and may be one. */
struct DiffSetup {
    const Context *ctx;
    Findings *findings;
    Session *reader;
    Session *target;
    Omissions omissions;
    /* Optional: runs once both sides are read. It may add rows, hold keys, or give the
     * result an outcome, which then stands. */
    bool (*adjust)(Diff *diff, Error *error);
};

/* Reads both sides at once. The diff must be closed even where this fails, and may not be moved. */
MUST_CHECK bool diff_open(Diff *diff, const DiffSetup *setup, ComparedTable *subject, Error *error);
/* A row that the source is to count as having, or as not having. */
MUST_CHECK bool diff_add(Diff *diff, const Value *row, Sign sign, Error *error);
MUST_CHECK bool diff_hold(Diff *diff, const Value *row, bool of_source, Error *error);
/*
 * The next difference, which is also added to the findings. Its `after` is the source's row and its `before`
 * the target's, whole. Unless it is `whole`, it has at most one of each. It ends as net_next() does.
 */
MUST_CHECK bool diff_next(Diff *diff, NetChange *change, Error *error);
void diff_close(Diff *diff);

/* All of that, for the findings alone. */
MUST_CHECK bool diff_run(const DiffSetup *setup, ComparedTable *subject, Error *error);

Mappings compared_mappings(const ComparedTables *subjects, Arena *arena);

#endif
