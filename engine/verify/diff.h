/* The comparison of one table, in bounded memory. Equal data on two engines is equal; no collation decides.
 */
#ifndef DPR_ENGINE_VERIFY_DIFF_H
#define DPR_ENGINE_VERIFY_DIFF_H

#include "engine/verify/findings.h"
#include "engine/verify/omissions.h"
#include "engine/verify/row_bag.h"

/* A table to compare. */
typedef struct Subject {
    Transfer *transfer; /* bound, unless the result is settled already */
    Comparison result;
    void *context; /* for the setup's `adjust` */
} Subject;

typedef struct Subjects {
    Subject **items;
    size_t count;
} Subjects;

typedef struct DiffSetup DiffSetup;

typedef struct Diff {
    RowBag source;
    RowBag target;
    const DiffSetup *setup;
    Subject *subject;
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
    const Workspace *workspace;
    Findings *findings;
    Session *reader;
    Session *target;
    Omissions omissions;
    /* Optional: runs once both sides are read. It may add rows, hold keys, or give the
     * result an outcome, which then stands. */
    bool (*adjust)(Diff *diff, Error *error);
};

/* Reads both sides at once. The diff must be closed even where this fails, and may not be moved. */
MUST_CHECK bool diff_open(Diff *diff, const DiffSetup *setup, Subject *subject, Error *error);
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
MUST_CHECK bool diff_run(const DiffSetup *setup, Subject *subject, Error *error);

TransferList subjects_transfers(const Subjects *subjects, Arena *arena);

#endif
