/* What the parts of Apply share: a set between its cycles, one cycle, and each member's member through that
 * cycle. */
#ifndef DPR_ENGINE_APPLY_STATE_H
#define DPR_ENGINE_APPLY_STATE_H

#include "catalog/progress.h"
#include "engine/mapping/member_plan.h"
#include "engine/service/launcher.h"
#include "engine/sql/set_statements.h"

/* What is costly to find out about a member, and stays true until its rows or its tables change. */
typedef struct CachedMember {
    MemberPlan member; /* its table write is the pattern of each block's */
    SourceTable ccd;   /* the internal CCD that it reads; has no table where it reads none */
} CachedMember;

/* A zeroed Plan is empty, and will be drawn anew. */
typedef struct Plan {
    Arena arena;
    const char *signature; /* of all that it was drawn from */
    CachedMember *members;
    bool whole_passes; /* the source can defer a constraint, so only a pass's end is surely a state that it
                          had */
    bool staged;       /* some member reads a CCD */
} Plan;

/* The lease under which a process runs its sets. */
typedef struct HeldLease {
    const char *token;
    atomic_llong confirmed_at; /* by clock_ticks() */
} HeldLease;

/* What a worker has seen of the tables that came and went at its source. */
typedef struct TableWatch {
    uint64_t findings;  /* a hash */
    int64_t since;      /* by clock_ticks() */
    int64_t next_check; /* likewise */
    bool unsettled;     /* it waits to see whether they last */
    bool tried;
} TableWatch;

typedef struct SetRunner {
    Subscription subscription; /* its row is that of the current cycle */
    const ApplyRequest *request;
    const HeldLease *held_lease; /* NULL for a single run */
    Plan plan;
    TableWatch table_watch;
    Summary *summary;
    bool protect_outside; /* as in write set.h */

    /* Of the next cycle. */
    bool due;           /* it counts as one even where it finds nothing; else it is a poll */
    const Event *event; /* that it is due for; or NULL */

    /* From the last one. */
    bool has_run;
    bool needs_timing; /* the set has none, and is not one to be polled */
    bool owes_cycle;   /* to finish following a change of the schema */
    bool owes_pruning;
    int64_t pruned_at; /* by clock_ticks() */
    int64_t trail_pruned_at;
} SetRunner;

typedef struct MemberState {
    const Member *member;
    MemberColumns columns;
    Registered origin;
    const PruneControl *prune_control;
    const char *shape; /* of its source table, now */
    const CachedMember *plan;

    int64_t from;        /* its changes come after this */
    bool inexact;        /* it was loaded by hand, at some moment since then */
    const char *refresh; /* why it must start anew; NULL where it need not */
    bool ordered;        /* an operator has asked for that, and accepts what is lost */
    bool recompute;      /* it is read whole as a matter of course, as a view is */

    bool offered_to_exit;
    const char *loaded_by_exit; /* why, where the load exit has just done so */

    /* In the current block. */
    const SourceTable *feed;
    TableWrite *table_write;
} MemberState;

static inline bool member_needs_snapshot(const MemberState *state)
{
    return state->refresh || state->recompute;
}

/* For when a block that ends there has committed. */
static inline void member_move_on(MemberState *state, int64_t synchpoint)
{
    state->from = synchpoint;
    state->refresh = state->loaded_by_exit = NULL;
    state->inexact = state->ordered = state->recompute = false;
}

typedef struct Cycle {
    SetRunner *runner;
    Subscription *subscription;
    Arena arena;
    int64_t started;
    ProgressRow progress; /* as it stands at the target */
    const Pass *head;
    int64_t goal;   /* the head, or as far as the CCDs that it reads have been filled */
    bool external;  /* its sources are CCDs with numbers of their own, and the head is made up from those */
    bool restarted; /* the source no longer has the history that the target was made from */
    int64_t announced; /* the position that the source knows */
    TextList tickets;  /* of the members that are not reported in step */
    struct {
        MemberState *items;
        size_t count;
    } members;
    bool
        uneven; /* not all members start at the progress row, so no block but the whole would be consistent */
    const Member *failed_member; /* of a failure, where known */

    bool counts;     /* it is a cycle, and not just a poll */
    bool waiting;    /* for a CCD that has not got far enough */
    bool held_back;  /* the goal is an event's end */
    bool must_write; /* a block is due even without changes */
    SetStatements statements;
    SkipList skips;
    TextList obeyed;      /* the ids of the ordered skips whose rows the target still refuses */
    RowCounts row_counts; /* of its blocks so far */
    bool refreshed;

    bool two_way;     /* its members are replicas */
    int64_t rejected; /* how many of their transactions it has undone */
    Error rejection;  /* says so */
} Cycle;

/* A process that has been frozen learns here, before it writes, that a standby has taken its place. */

/* Fails with MSG_DEPOSED. A single run holds no lease, and passes. */
MUST_CHECK bool held_lease_confirm(const SetRunner *runner, Error *error);

#endif
