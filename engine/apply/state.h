/* What the parts of Apply share: a set between its cycles, one cycle, and each member's lane through that
 * cycle. */
#ifndef DPR_ENGINE_APPLY_STATE_H
#define DPR_ENGINE_APPLY_STATE_H

#include "engine/member.h"

/* What is costly to find out about a member, and stays true until its rows or its tables change. */
typedef struct LanePlan {
    Transfer transfer; /* the pattern of each block's */
    CapturedColumns captured;
} LanePlan;

/* A zeroed Plan is empty, and will be drawn anew. */
typedef struct Plan {
    Arena arena;
    const char *signature; /* of all that it was drawn from */
    LanePlan *lanes;
    bool whole_passes; /* the source can defer a constraint, so only a pass's end is surely a state that it
                          had */
} Plan;

typedef struct Runner {
    Subscription subscription; /* its row is that of the current cycle */
    Plan plan;
    Summary *summary;
    bool once;            /* a cycle counts as one even where it finds nothing */
    bool protect_outside; /* as in job.h */
    int64_t pruned_at;    /* by clock_ticks() */
    bool owes_pruning;
} Runner;

typedef struct Lane {
    const Member *member;
    MemberColumns columns;
    const Registration *registration;
    const char *shape; /* of its source table, now */
    const LanePlan *plan;
    int64_t from;        /* its changes come after this */
    const char *refresh; /* why it must be loaded; NULL where it need not */
    Transfer *transfer;  /* in the current block */
} Lane;

typedef struct Cycle {
    Runner *runner;
    Subscription *subscription;
    Arena arena;
    int64_t started;
    ProgressRow progress; /* as it stands at the target */
    const Pass *head;
    int64_t announced; /* the position that the source knows */
    TextList tickets;  /* of the members that are not reported in step */
    struct {
        Lane *items;
        size_t count;
    } lanes;
    bool uneven; /* not all lanes start at the progress row, so no block but the whole would be consistent */
    const Member *culprit; /* of a failure, where known */
} Cycle;

#endif
