/* One attempt to compare the members of a set: what its parts share. */
#ifndef DPR_ENGINE_VERIFY_ATTEMPT_H
#define DPR_ENGINE_VERIFY_ATTEMPT_H

#include "engine/apply/state.h"
#include "engine/verify/diff.h"

typedef struct Attempt Attempt;

/* A member, whose subject's context it is. */
typedef struct Candidate {
    Attempt *attempt;
    Subject subject;
    Lane lane;     /* `from` is where the change table is read from */
    LanePlan plan; /* with a `ccd` only where that has changes which the change table has lost */
    Source own;    /* of a replica: its table as a source; else it has no table */
    int64_t own_from;
} Candidate;

struct Attempt {
    Subscription subscription; /* its source becomes the session that has the snapshot */
    Arena *arena;
    ProgressRow progress; /* as the target's rows stand */
    Members members;
    MemberColumns columns;
    Registry registry; /* the source's */
    const Pass *head;
    struct {
        Candidate **items;
        size_t count;
    } candidates;
    bool outrun; /* something is gone that an Apply may have pruned between the two snapshots */
};

static inline bool candidate_is_open(const Candidate *candidate)
{
    return candidate->subject.result.outcome == OUTCOME_EQUAL;
}

static inline void candidate_set_aside(Candidate *candidate, Outcome outcome, const char *reason)
{
    candidate->subject.result.outcome = outcome;
    candidate->subject.result.reason = reason;
}

#endif
