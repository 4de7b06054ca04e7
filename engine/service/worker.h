/* Keeps one set in step, by its timing, on a thread and with connections of its own. */
#ifndef DPR_ENGINE_SERVICE_WORKER_H
#define DPR_ENGINE_SERVICE_WORKER_H

#include "base/log.h"
#include "engine/apply/state.h"

/* What the workers of one process share. Only the atomics change while they run. */
typedef struct WorkerPool {
    const Context *ctx; /* whose limits and typed addresses each worker copies */
    const ApplyRequest *request;
    const char *control; /* its stored name */
    const char *qualifier;
    Log log;             /* safe to use from any thread */
    atomic_bool halt;    /* drop everything */
    atomic_bool wind_up; /* start no further cycle */
    HeldLease held_lease;
} WorkerPool;

typedef struct Worker Worker;

/* NULL where no thread can be had. */
MUST_CHECK Worker *worker_start(WorkerPool *pool, const char *set, Error *error);
const char *worker_set(const Worker *worker);
/* It ends by itself once its set is inactive or gone, and with `until_idle` once that has nothing to do. */
bool worker_has_ended(const Worker *worker);
/* Waits for its end, adds what it has done to the summary, and frees it. False where its last cycle failed.
 */
bool worker_finish(Worker *worker, Summary *summary);

/* Growing pauses after a failure, which is logged once however often it repeats. */

/* A zeroed Backoff has seen no failure. */
typedef struct Backoff {
    int64_t pause;
    int64_t until; /* by clock_ticks() */
    Buffer said;
} Backoff;

/* Logs and clears the error. `longest` is 0 for the default; `cost` is how long the failed attempt took. */
void backoff_fail(Backoff *backoff, const Log *log, int64_t longest, int64_t cost, Error *error);
bool backoff_is_waiting(const Backoff *backoff);
/* Returns whether there was a failure to forget. */
bool backoff_recover(Backoff *backoff);

#endif
