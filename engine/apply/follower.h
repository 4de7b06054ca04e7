/* Keeps one set in step, by its timing, on a thread and with connections of its own. */
#ifndef DPR_ENGINE_APPLY_FOLLOWER_H
#define DPR_ENGINE_APPLY_FOLLOWER_H

#include "engine/apply/state.h"

/* What the followers of one process share. Only the atomics change while they run. */
typedef struct Crew {
    const Workspace *workspace; /* whose limits and typed addresses each follower copies */
    const ApplyRequest *request;
    const char *control; /* its stored name */
    const char *qualifier;
    Log log;             /* safe to use from any thread */
    atomic_bool halt;    /* drop everything */
    atomic_bool wind_up; /* start no further cycle */
    Tenure tenure;
} Crew;

typedef struct Follower Follower;

/* NULL where no thread can be had. */
MUST_CHECK Follower *follower_start(Crew *crew, const char *set, Error *error);
const char *follower_set(const Follower *follower);
/* It ends by itself once its set is inactive or gone, and with `until_idle` once that has nothing to do. */
bool follower_has_ended(const Follower *follower);
/* Waits for its end, adds what it has done to the summary, and frees it. False where its last cycle failed.
 */
bool follower_finish(Follower *follower, Summary *summary);

#endif
