/* One attempt to compare the members of a set: what its parts share. */
#ifndef DPR_ENGINE_VERIFY_INQUEST_H
#define DPR_ENGINE_VERIFY_INQUEST_H

#include "engine/apply/state.h"
#include "engine/verify/contest.h"

typedef struct Inquest Inquest;

/* A member, whose subject's context it is. */
typedef struct Witness {
    Inquest *inquest;
    Subject subject;
    Lane lane;     /* `from` is where the change table is read from */
    LanePlan plan; /* with a `ccd` only where that has changes which the change table has lost */
    Source own;    /* of a replica: its table as a source; else it has no table */
    int64_t own_from;
} Witness;

struct Inquest {
    Subscription subscription; /* its source becomes the session that has the snapshot */
    Arena *arena;
    ProgressRow progress; /* as the target's rows stand */
    Members members;
    MemberColumns columns;
    Registrations registrations;
    Extensions extensions;
    Interests interests;
    const Pass *head;
    struct {
        Witness **items;
        size_t count;
    } witnesses;
    bool outrun; /* something is gone that an Apply may have pruned between the two snapshots */
};

static inline bool witness_is_open(const Witness *witness)
{
    return witness->subject.result.outcome == OUTCOME_EQUAL;
}

static inline void witness_dismiss(Witness *witness, Outcome outcome, const char *reason)
{
    witness->subject.result.outcome = outcome;
    witness->subject.result.reason = reason;
}

#endif
