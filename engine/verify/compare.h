/*
 * Compares one table with its source, in bounded memory. Values are compared in a canonical form, so equal
 * data on two engines is equal, and no collation takes part.
 */
#ifndef DPR_ENGINE_VERIFY_COMPARE_H
#define DPR_ENGINE_VERIFY_COMPARE_H

#include "base/keymap.h"
#include "catalog/rows.h"
#include "engine/net.h"
#include "engine/verify/findings.h"
#include "engine/write/write_set.h"

enum {
    CACHE_LINE = 64
};

/*
 * The rows of one side. It finds the few rows that the other side lacks without sorting all of them.
 *
 * Each row's 128-bit hash chooses a bucket and is added to that bucket's sum. Where both sides have the same
 * sum, the bucket's rows are equal, in whatever order they came. Only the rows of the other buckets are read
 * back from the spool.
 */

typedef struct RowMultiset {
    _Alignas(CACHE_LINE) NetRules rules; /* aligned, because two threads fill adjacent multisets */
    const Type *types;                   /* of its rows */
    bool exact;                          /* rows are hashed as they are, without conversion */
    Digest *sums;
    Spool spool;
    int64_t rows; /* rows added, less rows subtracted */
    Buffer record;
    Buffer image;
    Arena arena;
} RowMultiset;

/*
 * The differences that are intended: changes that Apply or a copy has skipped and stored, and rows that
 * --skip-bad-rows leaves out. A repair must leave them alone, or retrying a stored change would apply it
 * twice.
 */

typedef struct KnownSkips {
    KeyMap copies;
    bool by_key; /* match by key alone, because a set stores each key's newest change */
} KnownSkips;

KnownSkips known_skips_make(const Context *ctx);
/* Reads the skipped rows that are stored at the target: those of one set, or with NULL of all. */
MUST_CHECK bool known_skips_read(KnownSkips *known_skips, Session *target, const SetKey *set,
                                 Mappings mappings, Error *error);
/* Reads the file in which a copy has listed its skipped rows. */
MUST_CHECK bool known_skips_read_file(KnownSkips *known_skips, const char *file, Mappings mappings,
                                      Error *error);
void known_skips_free(KnownSkips *known_skips);

/* A table to compare, with its result. */
typedef struct ComparedTable {
    const Mapping *mapping; /* bound, unless the result is known already */
    Comparison result;
    void *context; /* for DiffSetup.adjust */
} ComparedTable;

typedef struct ComparedTables {
    ComparedTable **items;
    size_t count;
} ComparedTables;

typedef struct DiffSetup DiffSetup;

/* The state of one table's comparison. */
typedef struct Diff {
    RowMultiset source;
    RowMultiset target;
    const DiffSetup *setup;
    ComparedTable *compared;
    const Mapping *mapping;
    Arena arena;
    NetRules rules;
    KeyMap ignored;        /* keys whose differences do not count */
    KeyMap duplicate_keys; /* keys for which one side has several unmatched rows */
    bool by_rows;          /* the second phase: the net holds the rows of `duplicate_keys` */
    bool has_more_ranges;  /* of the source, after the one that `mapping` selects for now */
    Net *net;
    Buffer key;
    Value *coerced; /* a buffer for a source row; NULL where no column needs comparison_coerce() */
    Arena row_arena;
} Diff;

/*
 * What the tables of one comparison share. Both sessions are in a transaction, and may be the same session.
 * Only with `read_source` is the reader in none.
 */
struct DiffSetup {
    const Context *ctx;
    Findings *findings;
    Session *reader;
    Session *target;
    KnownSkips known_skips;

    /* The rest is optional. */

    /* Each runs in a side's snapshot, after its rows. It may add rows, ignore keys, or set a final outcome.
     */
    bool (*adjust)(Diff *diff, Error *error);
    bool (*adjust_target)(Diff *diff, Error *error);
    /* Reads the source's side in snapshots of its own, after the target's side. */
    bool (*read_source)(Diff *diff, Error *error);
    /* Runs first in each of those snapshots, and may set an outcome. */
    bool (*check_range)(Diff *diff, Error *error);
    /* After an outcome in a range: waits if that may help, adds to `waited`, and returns whether to try
     * again. */
    bool (*await_range)(Diff *diff, int64_t *waited);
};

/* Reads both sides. The diff must be closed even after a failure, and must not be moved. */
MUST_CHECK bool diff_open(Diff *diff, const DiffSetup *setup, ComparedTable *compared, Error *error);

/* The steps of diff_open(), for reading one side after the other. */
void diff_start(Diff *diff, const DiffSetup *setup, ComparedTable *compared);
MUST_CHECK bool diff_read_target(Diff *diff, Error *error);
MUST_CHECK bool diff_read_source(Diff *diff, Error *error);
MUST_CHECK bool diff_match(Diff *diff, Error *error);

/* The source's side as it was at some time, so that a read which has failed can be undone. */
typedef struct DiffCheckpoint {
    const Digest *sums;
    uint64_t spool_size;
    int64_t rows;
    Comparison result;
} DiffCheckpoint;

DiffCheckpoint diff_checkpoint(const Diff *diff, Arena *arena);
void diff_go_back(Diff *diff, const DiffCheckpoint *checkpoint);

/* Adds a row to the source's side, or with MINUS subtracts one. */
MUST_CHECK bool diff_add(Diff *diff, const Value *row, Sign sign, Error *error);
/* Ignores any difference under the key of this row, which is a row of the source or of the target. */
MUST_CHECK bool diff_ignore_key(Diff *diff, const Value *row, bool of_source, Error *error);
/*
 * Gives the next difference, and adds it to the findings. `after` is the source's row and `before` the
 * target's. Unless the change is `keyless`, it has at most one of each. The end is signalled as by
 * net_next().
 */
MUST_CHECK bool diff_next(Diff *diff, NetChange *change, Error *error);
/* Adds all the remaining differences to the findings. */
MUST_CHECK bool diff_note_all(Diff *diff, Error *error);
void diff_close(Diff *diff);

/* Compares the whole table, for the findings alone. */
MUST_CHECK bool diff_run(const DiffSetup *setup, ComparedTable *compared, Error *error);

Mappings compared_mappings(const ComparedTables *tables, Arena *arena);

#endif
