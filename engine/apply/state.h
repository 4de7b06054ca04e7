/* The data that the parts of Apply share: a set between its cycles, one cycle, and each member in that cycle.
 */
#ifndef DPR_ENGINE_APPLY_STATE_H
#define DPR_ENGINE_APPLY_STATE_H

#include "engine/capture/source.h"
#include "engine/mapping/member_plan.h"
#include "engine/sink/skipped_rows.h"
#include "engine/summary.h"

#include <stdatomic.h>

typedef struct Cycle Cycle;

typedef struct ApplyRequest {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    bool once;             /* one cycle of each active set, one set after the other */
    bool until_idle;       /* ALWINACT(*NO): ends as soon as no set is due */
    bool clear_trail;      /* TRLREUSE(*YES) */
    bool same_tables;      /* tables that the source has gained, lost or renamed are not followed */
    bool log_cycles;       /* a notice for each cycle that wrote something */
    int64_t retry_wait;    /* the longest pause before a failed set is tried again; 0 for the default */
    const char *done_exit; /* programs, or NULL */
    const char *load_exit;
    int64_t exit_limit; /* how long either may run; 0 for the defaults */
} ApplyRequest;

/* What is costly to find out about a member. It is const until the member's rows or its tables change. */
typedef struct CachedMember {
    MemberPlan member;
    SourceTable
        changes; /* the table that its changes are read from: its source, or that one's internal CCD */
} CachedMember;

/* A zeroed Plan is empty, and is made again by the next cycle. */
typedef struct Plan {
    Arena arena;
    const char *signature; /* of all that it was made from */
    CachedMember *members;
    bool deferred_constraints; /* some source table has one */
    bool staged;               /* some member reads a CCD */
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

/* The cycle of a set of replicas, which engine/twoway builds from the parts of this folder. */
typedef struct TwoWayOps {
    /* For a poll that has found nothing at the master: sets `is_recorded` where the replica has something to
     * send. */
    bool (*poll)(Cycle *cycle, Error *error);
    /* In the place of cycle_apply_backlog(). Rejected transactions are no failure here: the result gets their
     * number. */
    bool (*run)(Cycle *cycle, Error *error);
} TwoWayOps;

/* One set, from one cycle to the next. */
typedef struct SetRunner {
    /* Fixed. */
    Subscription subscription; /* but for the set's row, which is that of the current cycle */
    const ApplyRequest *request;
    const TwoWayOps *two_way;
    const HeldLease *held_lease; /* NULL for a single run */
    Summary *summary;
    bool protect_outside; /* as in write_set.h */

    /* Of the next cycle. */
    bool due;           /* it is recorded even where it finds nothing; else it is a poll */
    const Event *event; /* that it is due for; or NULL */

    /* From the earlier ones. */
    Plan plan;
    TableWatch table_watch;
    bool has_run;
    bool needs_timing; /* the set has none, and is not one to be polled */
    bool owes_cycle;   /* to finish following a schema change */
    bool owes_acknowledgement;
    int64_t acknowledged_at; /* by clock_ticks() */
    int64_t trail_pruned_at;
} SetRunner;

/* One member in one cycle. */
typedef struct MemberState {
    /* Fixed at the start. */
    const Member *member;
    MemberColumns columns;
    const SourceMember *source;
    const CachedMember *plan;

    /* Where it stands. Each block moves this on. */
    int64_t from;        /* its changes come after this position */
    const char *refresh; /* why it needs a full refresh; NULL where it does not */
    bool inexact;        /* it was loaded by hand, at some moment since `from` */
    bool ordered;        /* an operator has asked for the refresh, and accepts what is lost */
    bool recompute;      /* it is read whole as a matter of course, as a view is */
    bool offered_to_exit;
    const char *loaded_by_exit; /* why, where the load exit has just done so */

    /* In the current block. */
    const SourceTable *feed; /* the table that its changes are read from */
    TableWrite *table_write;
} MemberState;

/* What a cycle has done so far. */
typedef struct CycleResult {
    RowCounts row_counts;
    bool refreshed;
    const Member *failed_member; /* of a failure, where known */
    int64_t rejected;            /* how many transactions of a replica were undone */
    Error rejection;             /* says so */
} CycleResult;

struct Cycle {
    /* Fixed. */
    SetRunner *runner;
    Subscription *subscription;
    Arena arena;
    int64_t started;

    /* Decided before the first block. */
    ChangeSource source;
    Sink sink;
    struct {
        MemberState *items; /* in the order of the source's */
        size_t count;
    } members;
    SetStatements statements;
    bool two_way;     /* its members are replicas */
    bool is_recorded; /* it is no mere poll: it runs the statements, and gets a trail row */
    bool waiting;     /* for a CCD or a schema change, so it does nothing */
    bool held_back;   /* the goal is an event's end */

    /* Moved on by each block. */
    ProgressRow progress; /* as it stands at the target */
    int64_t goal;         /* the position at which the cycle ends */
    TextList tickets;     /* of the members that are not reported in step yet */
    bool
        uneven; /* not all members start at the progress row, so only one block for all would be consistent */
    bool must_write; /* a block is due even without changes */
    SkipState skips;
    CycleResult result;
};

static inline bool member_needs_snapshot(const MemberState *state)
{
    return state->refresh || state->recompute;
}

size_t cycle_count_snapshots(const Cycle *cycle);
/* Whether the member is to get changes in a block that ends there. */
bool cycle_member_has_changes(const Cycle *cycle, const MemberState *state, int64_t through);
/* Makes the source's new end the goal, and has the views that have changed by then computed again. */
void cycle_move_goal(Cycle *cycle);

/* Fails with MSG_DEPOSED where a standby has taken this process's place, as after a long pause. A single run
 * holds no lease, and passes. */
MUST_CHECK bool held_lease_confirm(const SetRunner *runner, Error *error);

#endif
