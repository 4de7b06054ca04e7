/* The tables that are written to one target in one transaction, whether by a copy, a refresh or a cycle of
 * changes. */
#ifndef DPR_ENGINE_LOAD_JOB_H
#define DPR_ENGINE_LOAD_JOB_H

#include "engine/load/delta.h"
#include "engine/load/sequences.h"
#include "engine/summary.h"
#include "engine/workspace.h"

typedef enum Creation {
    CREATION_NONE,
    CREATION_BARE, /* columns and the key */
    CREATION_FULL  /* also indexes, defaults, checks, foreign keys and identities */
} Creation;

/* What a load does about the rows that the target has. */
typedef enum Loading {
    LOADING_REPLACE,
    LOADING_APPEND, /* they stay as they are, and no key may come again */
    LOADING_UPSERT  /* they stay, and those whose key comes again are updated */
} Loading;

/* Which of the target's own triggers fire. See target_triggers.h. */
typedef enum TriggerMode {
    TRIGGERS_AUTO, /* those that the source lacks, and they may change no replicated value */
    TRIGGERS_FIRE, /* all, whatever they change */
    TRIGGERS_SKIP  /* only those that a view is written through */
} TriggerMode;

/* The rows that a firing trigger may not change. */
typedef enum TriggerScope {
    CHECK_ALL_ROWS,
    CHECK_WRITTEN_ROWS, /* others write the tables too */
    CHECK_NO_ROWS
} TriggerScope;

typedef struct TriggerCheck TriggerCheck;

typedef struct Transfer {
    Mapping mapping; /* bound where the target table exists */
    Creation creation;
    bool lower_names;
    bool load; /* the target is to get all rows of the source */
    Loading loading;
    ForeignKeyList parents; /* see orphans.h */

    Delta delta;    /* the captured changes, unless `load` */
    bool truncated; /* the source was emptied first, so the delta is all that the table holds */
    bool upserts; /* the delta does not know which of its keys the target has, and comes with its own tally */
    bool compared;       /* the delta is already the difference that a load or a truncation makes */
    bool rekeys;         /* a key has changed, and its row is to keep its identity */
    bool strict;         /* an insert that finds its key present fails, and is never reworked */
    bool keeps_counters; /* a load leaves the identities of the target as they are */
    Delta settled;       /* after a replay: the keys whose changes cancelled, as they were before it */
    const char *gap;     /* set on a failure that a load of this table would cure or explain */
    TriggerCheck *check; /* see trigger_check.h; or NULL */
    Tally tally;

    /* While it is being created. */
    Table *blueprint;
    SequencePairs sequences;
    StepList steps;
    TextList notes;
} Transfer;

typedef struct TransferList {
    Transfer **items;
    size_t count;
} TransferList;

/* The ways of writing a block, from the fastest to the last resort. */
typedef enum WriteMethod {
    METHOD_NET,
    METHOD_REWORK,
    METHOD_REPLAY,
    METHOD_PARK
} WriteMethod;

typedef struct Writer Writer;

typedef struct Job {
    const Workspace *workspace;
    Arena *arena;
    Session *reader; /* of the source, in its snapshot; needed only for loads */
    Session *target; /* in a transaction */
    TransferList transfers;
    bool kept_in_step; /* changes will follow, so rows must be quick to find and open to updates */
    bool
        protect_outside; /* refuse where a foreign key's action would change a table that is not in the job */

    bool is_copy; /* its writes are not marked as those of a replication */
    TriggerMode trigger_mode;
    TriggerScope trigger_scope;
    TransferList other_members; /* bound; they are not written, and no trigger may change them either */

    /* Optional: writes the changes of these transfers one by one, in the source's order. */
    bool (*replay)(void *context, Writer *writer, const TransferList *transfers, Error *error);
    void *replay_context;

    Spool spool;
    bool has_stand_ins;      /* see parallel.h */
    WriteMethod method;      /* the furthest that was needed */
    const Transfer *culprit; /* of a failure, where known */
} Job;

Job job_make(const Workspace *workspace, Session *target, Arena *arena);
/* Once its transaction has ended. */
void job_free(Job *job);
/* From now on, the transfers that are to skip bad rows do. The caller must keep those before it commits. */
void job_allow_rejects(const Job *job);
Transfer *job_find_target(const Job *job, const Name *target);
const Transfer *job_find_source(const Job *job, const Name *source);

/* For the list at the end: what was not carried, or will behave otherwise. */
void transfer_note(const Job *job, Transfer *transfer, MessageId id, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Once the transaction has committed: adds the tallies and notes to the summary. */
void job_summarise(const Job *job, Summary *summary);

#endif
