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
typedef struct RangeLoad RangeLoad;

typedef struct ApplyRequest {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    bool once;             /* one cycle of each active set, one set after the other */
    bool until_idle;       /* ALWINACT(*NO): ends as soon as no set is due */
    bool clear_trail;      /* TRLREUSE(*YES) */
    bool same_tables;      /* do not follow tables that the source has added, dropped or renamed */
    bool log_cycles;       /* a notice for each cycle that wrote something */
    int64_t retry_wait;    /* the longest pause before a failed set is tried again; 0 for the default */
    const char *done_exit; /* programs, or NULL */
    const char *load_exit;
    int64_t exit_limit; /* the time limit for either program; 0 for the defaults */
} ApplyRequest;

/*
 * What is costly to work out for a member. It stays valid until the member's control rows or tables change.
 */
typedef struct CachedMember {
    MemberPlan member;
    SourceTable
        changes; /* the table that its changes are read from: its source, or its source's internal CCD */
} CachedMember;

/* The cached plans of a set's members. A zeroed SetPlan is empty, and the next cycle builds it. */
typedef struct SetPlan {
    Arena arena;
    const char *signature; /* a text of all that the plans depend on; NULL forces a rebuild */
    CachedMember *members;
    bool deferred_constraints; /* some source table has deferrable constraints */
    bool reads_ccd;            /* some member reads a CCD */
    bool suits_triggers;       /* the source has been told which members are plain copies */
    bool is_loosened;          /* the targets have lost the constraints that their sources have lost */
} SetPlan;

/* The lease under which a process runs its sets. */
typedef struct HeldLease {
    const char *token;
    atomic_llong confirmed_at; /* when they were first seen, by clock_ticks() */
} HeldLease;

/* What a worker has seen of tables that were added, dropped or renamed at its source. */
typedef struct TableWatch {
    uint64_t changes_hash; /* a hash of those changes */
    int64_t since;         /* by clock_ticks() */
    int64_t next_check;    /* by clock_ticks() */
    bool waiting;          /* the worker waits to see whether they last */
    bool tried;            /* the changes were acted on, and no table could be added */
} TableWatch;

/* The cycle of a set of replicas, which engine/twoway builds from the parts of this folder. */
typedef struct TwoWayOps {
    /* For a poll that has found nothing at the master: sets `is_recorded` where the replica has something to
     * send. */
    bool (*poll)(Cycle *cycle, Error *error);
    /*
     * Replaces cycle_apply_backlog(). Rejected transactions are no failure here: the result gets their
     * number.
     */
    bool (*run)(Cycle *cycle, Error *error);
} TwoWayOps;

/* One set, from one cycle to the next. */
typedef struct SetRunner {
    /* Fixed. */
    Subscription subscription; /* except the set's row, which each cycle reads again */
    const ApplyRequest *request;
    const TwoWayOps *two_way;
    const HeldLease *held_lease; /* NULL for a single run */
    Summary *summary;
    bool protect_outside; /* as in write_set.h */

    /* For the next cycle. */
    bool due;           /* the cycle is recorded even if it finds nothing; else it is a poll */
    const Event *event; /* the event that it is due for; or NULL */

    /* Left by earlier cycles. */
    SetPlan plan;
    TableWatch table_watch;
    bool has_run;
    bool needs_interval;      /* the set has no timing, and is too costly to poll */
    bool needs_another_cycle; /* another cycle must follow at once, to finish a schema change */
    bool needs_acknowledgement;
    int64_t acknowledged_at; /* by clock_ticks() */
    int64_t acknowledge_at;  /* the next time; 0 until that is chosen */
    int postponements;       /* of acknowledgements, in a row */
    int64_t trail_pruned_at;
    bool lacks_constraints;     /* follow_constraints_finish() has work */
    int64_t constraints_due_at; /* by clock_ticks(): when a target that was busy is altered again */
} SetRunner;

/* One member in one cycle. */
typedef struct MemberState {
    /* Fixed at the start. */
    const Member *member;
    MemberColumns columns;
    const SourceMember *source;
    const CachedMember *plan;

    /* Its position, which each block advances. */
    int64_t from;        /* its changes come after this position */
    const char *refresh; /* why it needs a full refresh; NULL where it does not */
    bool loaded_by_hand; /* it was loaded by hand, at an unknown moment since `from` */
    bool ordered;        /* an operator has requested the refresh, and accepts any loss */
    bool recompute;      /* it is read whole as part of a normal cycle, as a view is */
    bool rewritten; /* it keeps history, and DDL may have changed values that it has not been compared with */
    bool offered_to_exit;
    const char *loaded_by_exit; /* the reason for the refresh, where the load exit has just done it */

    /* In the current block. */
    const SourceTable *feed; /* the table that its changes are read from */
    TableWrite *table_write;
} MemberState;

/* What a cycle has done so far. */
typedef struct CycleResult {
    RowCounts row_counts;
    bool refreshed;
    const Member *failed_member; /* the member that caused a failure, where known */
    int64_t rejected;            /* how many transactions of a replica were undone */
    Error rejection;             /* the message that reports them */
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
        MemberState *items; /* in the same order as `source.members` */
        size_t count;
    } members;
    SetStatements statements;
    bool two_way;          /* its members are replicas */
    bool is_recorded;      /* not just a poll: it runs the statements, and gets a trail row */
    bool waiting;          /* it does nothing, as it waits for a CCD or a schema change */
    bool limited_by_event; /* an event has lowered the goal */
    bool plan_is_newer;    /* the plan may have constraints that are newer than the goal */

    /* Advanced by each block. */
    ProgressRow progress; /* as stored at the target */
    int64_t goal;         /* the position at which the cycle ends */
    TextList tickets;     /* ids of the loads that the control server has not been told of; see orders.h */
    bool mixed_starts; /* some members start elsewhere than the progress row, so the backlog must be one block
                        */
    bool must_write;   /* a block is due even without changes */
    TextList warned;   /* see outdated_member_warn() */
    SkipState skips;
    CycleResult result;

    /* After reads that had to give way, or met DDL. */
    RangeLoad *ranges;     /* of the refresh that is under way; NULL while that is tried in one snapshot */
    NameList announced;    /* the members whose refresh has begun, and been logged */
    int losses;            /* attempts in a row that got nothing done */
    int block_halvings;    /* blocks are smaller by so many powers of two */
    int64_t stalled_since; /* by clock_ticks(); 0 while attempts succeed */
};

static inline bool member_needs_snapshot(const MemberState *state)
{
    return state->refresh || state->recompute;
}

size_t cycle_count_snapshots(const Cycle *cycle);
/* Whether an earlier attempt in this cycle was to refresh the member. */
bool cycle_has_begun_refresh(const Cycle *cycle, const MemberState *state);
/* Whether the member has changes in a block that ends at `through`. */
bool cycle_member_has_changes(const Cycle *cycle, const MemberState *state, int64_t through);
/* Makes the source's new end the goal, and marks the views that have changed by then for recomputing. */
void cycle_move_goal(Cycle *cycle);

/* If the error is that of a read that gave way: logs and clears it, and waits before the next attempt. */
MUST_CHECK bool cycle_resume_after_giving_way(Cycle *cycle, Error *error);
void cycle_note_progress(Cycle *cycle);

/*
 * Fails with MSG_LEASE_LOST where a standby has taken over from this process, as after a long pause. A single
 * run holds no lease, and always passes.
 */
MUST_CHECK bool held_lease_confirm(const SetRunner *runner, Error *error);

#endif
