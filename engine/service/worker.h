/*
 * A worker runs the cycles of one set, by the set's timing, on its own thread and with its own connections.
 */
#ifndef DPR_ENGINE_SERVICE_WORKER_H
#define DPR_ENGINE_SERVICE_WORKER_H

#include "base/log.h"
#include "engine/apply/state.h"

/* What the workers of one process share. Only the atomics change while they run. */
typedef struct WorkerPool {
    const Context *ctx; /* each worker copies its limits and addresses */
    const ApplyRequest *request;
    const char *control; /* the control server's stored name */
    const char *qualifier;
    Log log;              /* safe to use from any thread */
    atomic_bool halt;     /* stop at once */
    atomic_bool stopping; /* stop after the current cycle */
    HeldLease held_lease;
} WorkerPool;

typedef struct Worker Worker;

/* NULL where the thread cannot be started. */
MUST_CHECK Worker *worker_start(WorkerPool *pool, const char *set, Error *error);
const char *worker_set(const Worker *worker);
/*
 * A worker ends by itself when its set is inactive or removed, and with `until_idle` when the set has nothing
 * to do.
 */
bool worker_has_ended(const Worker *worker);
/*
 * Waits for the worker to end, adds its work to the summary, and frees it. False where its last cycle failed.
 */
bool worker_finish(Worker *worker, Summary *summary);

/* ---- Growing pauses after a failure, which is logged once however often it repeats ---- */

/* A zeroed Backoff has seen no failure. */
typedef struct Backoff {
    int64_t pause;
    int64_t until; /* by clock_ticks() */
    Buffer last_message;
} Backoff;

/* Logs and clears the error. `longest` is 0 for the default; `cost` is how long the failed attempt took. */
void backoff_fail(Backoff *backoff, const Log *log, int64_t longest, int64_t cost, Error *error);
bool backoff_is_waiting(const Backoff *backoff);
/* Resets the backoff. Returns whether there had been a failure. */
bool backoff_recover(Backoff *backoff);

#endif
