/*
 * A write set is the tables that are written to one target in one transaction, by a copy, a refresh or a
 * block of changes. The caller adds a table write for each table, and gives the set to load_run() or to
 * target_triggers_write().
 */
#ifndef DPR_ENGINE_WRITE_WRITE_SET_H
#define DPR_ENGINE_WRITE_WRITE_SET_H

#include "base/sorter.h"
#include "catalog/codes.h"
#include "engine/context.h"
#include "engine/lock_watch.h"
#include "engine/summary.h"
#include "engine/write/delta.h"
#include "engine/write/lookup.h"

/* What a load does about the rows that the target has. */
typedef enum LoadMode {
    LOAD_REPLACE,
    LOAD_APPEND, /* the rows stay, and a key that is there already is an error */
    LOAD_UPSERT  /* the rows stay, and a key that is there already is updated */
} LoadMode;

/* The rows that a firing trigger may not change. */
typedef enum TriggerScope {
    CHECK_ALL_ROWS,
    CHECK_WRITTEN_ROWS, /* others write the tables too */
    CHECK_NO_ROWS
} TriggerScope;

typedef struct SequencePairs SequencePairs;
typedef struct TriggerCheck TriggerCheck;

/* What one transaction writes to one table. */
typedef struct TableWrite {
    /* ---- Decided by the caller, before the write ---- */

    const Mapping *mapping; /* table_write_bind() replaces it once a missing table has been created */
    bool load;              /* the target is to get all rows of the source */
    LoadMode loading;
    bool truncated;      /* the source was emptied first, so the delta is all that the table is to hold */
    bool compared;       /* the delta of a load or a truncation is already the difference from the target */
    bool rekeys;         /* a key has changed, and its row is to be updated, not deleted and inserted */
    bool strict;         /* an insert that finds its key present fails, and is never reworked */
    bool keeps_counters; /* a load leaves the identities and sequences of the target as they are */
    RowFilter filter;

    /* ---- Given by the caller. table_load_compare() replaces the first two. ---- */

    Delta delta; /* the net changes; empty for a load */
    /* It is not known which of the delta's keys the target has, so the caller has set `row_counts`. */
    bool upserts;
    /* The source cannot tell an insert from a replacement. So an insert may find its key, and so many
     * deletes may find no row, without the target having drifted. */
    bool may_replace;
    int64_t guessed_deletes;
    Rejects *rejects; /* collects the bad rows; with NULL, a bad row fails the write */

    /* ---- Changed by the write ---- */

    RowCounts row_counts;
    int64_t present_inserts; /* these two are among the reworked rows of an attempt */
    int64_t missing_deletes;
    TextList notes;  /* see table_write_note() */
    const char *gap; /* the cause of a failure that a full refresh of this table would fix or explain */
    Delta cancelled; /* after a replay: the rows whose changes cancelled out, as they were before it */
    ForeignKeyList parents; /* that orphans_drop() checks */
    TriggerCheck *check;    /* see trigger_check.h; or NULL */

    /* ---- Only for a table that this transaction creates ---- */

    Table *table_design;
    SequencePairs *sequences; /* see engine/load/sequences.h */
    StepList steps;           /* the statements that create it, of all phases */
} TableWrite;

typedef struct TableWrites {
    TableWrite **items;
    size_t count;
} TableWrites;

/* The ways of writing a block, from the fastest to the last resort. */
typedef enum WriteMethod {
    METHOD_NET,
    METHOD_REWORK,
    METHOD_REPLAY,
    METHOD_PARK
} WriteMethod;

typedef struct Writer Writer;

typedef struct WriteSet {
    const Context *ctx;
    Arena *arena;
    Session *reader;  /* of the source, in its snapshot; needed only for loads */
    LockWatch *watch; /* of that snapshot; or NULL */
    Session *target;  /* in a transaction */
    TableWrites writes;
    bool is_replicated;   /* changes will follow, so rows must be quick to find and open to updates */
    bool protect_outside; /* refuse where a foreign key's action would change a table that is not in the write
                             set */

    /* Its tables are only designed, to be compared with existing ones. No foreign key is checked, and an
     * index keeps its name even if that is in use. */
    bool only_designs;
    bool trusts_rows; /* see Table */
    bool is_copy;     /* its writes are not marked as those of a replication */
    TriggerMode trigger_mode;
    TriggerScope trigger_scope;
    Mappings other_members; /* bound tables that are not written, and that no trigger may change */

    /* Optional: writes the changes of these table writes one by one, in the source's order. */
    bool (*replay)(void *context, Writer *writer, const TableWrites *writes, Error *error);
    void *replay_context;

    Spool spool;
    void (*clean_up)(Session *target); /* optional; called once the transaction has ended */
    WriteMethod method;                /* the slowest method that was needed */
    const TableWrite *failed_table;    /* after a failure, where it is known */
} WriteSet;

/* Which of the server's errors skip only their row, in a table write that has rejects. */
typedef enum Tolerance {
    TOLERATE_NOTHING,
    TOLERATE_VALUES,
    TOLERATE_REPEATS /* also a duplicate in a unique index */
} Tolerance;

/* The state of one attempt to write a write set. See writer.h. */
struct Writer {
    WriteSet *write_set;
    bool rework;    /* an insert may find its key present */
    bool name_rows; /* find the row that the server refuses; costs a savepoint for each statement */
    bool replaying; /* every key that the deltas hold will be written again afterwards */
    bool replayed;
    bool parks; /* unique values are parked, so a skipped update would leave a made-up value behind */
    Tolerance tolerance;  /* needs `name_rows` */
    Sorter *side_effects; /* see foreign_keys.h */
};

WriteSet write_set_make(const Context *ctx, Session *target, Arena *arena);
/* The mapping must outlive the write set. */
NEVER_NULL TableWrite *write_set_add(WriteSet *write_set, const Mapping *mapping);
/* Gives the write a new mapping that is bound to this table. A pointer to the old one is out of date then. */
MUST_CHECK bool table_write_bind(const WriteSet *write_set, TableWrite *table_write, const Table *table,
                                 Error *error);
/* Where the table's changes go, for delta_fill() and delta_append(). */
DeltaOutput table_write_output(WriteSet *write_set, TableWrite *table_write);
/* A Lookup that searches the table in the write set's transaction. */
Lookup table_write_lookup(const WriteSet *write_set, const TableWrite *table_write, bool key_only);
/* Fails with MSG_GAP, and notes the cause, so that the table is loaded again. */
bool table_write_fail_gap(TableWrite *table_write, const char *cause, Error *error);
Mappings table_writes_mappings(const TableWrites *writes, Arena *arena);
/* Call it once the transaction has ended. */
void write_set_free(WriteSet *write_set);
/* Gives `rejects` to each table write whose mapping skips bad rows. The caller must store those rows before
 * it commits. */
void write_set_allow_rejects(const WriteSet *write_set);
TableWrite *write_set_find_target(const WriteSet *write_set, const Name *target);
const TableWrite *write_set_find_source(const WriteSet *write_set, const Name *source);

/* Adds a note for the command's summary: what was not carried over, or will behave differently. */
void table_write_note(const WriteSet *write_set, TableWrite *table_write, MessageId id, const char *format,
                      ...) PRINTF_LIKE(4, 5);
/* Once the transaction has committed: adds the row counts and notes to the summary. */
void write_set_summarize(const WriteSet *write_set, Summary *summary);

#endif
