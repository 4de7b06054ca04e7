#include "drivers/timed_call.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The wait is counted in slices, so a pause of dpr itself, as by SIGSTOP, uses up only one of them. */
enum {
    SLICES = 10,
    NANOSECONDS_IN_TICK = 1000
};

typedef enum CallState {
    CALL_AWAITED,
    CALL_RETURNED, /* in time */
    CALL_OVERDUE,
    CALL_ABANDONED
} CallState;

struct TimedCall {
    TimedFunction *function;
    TimedFunction *release;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    CallState state;
};

static TimedCall *make_call(TimedFunction *function, void *context)
{
    TimedCall *call = memory_zeroed(1, sizeof *call);
    *call = (TimedCall){.function = function, .context = context, .state = CALL_AWAITED};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&call->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&call->lock, NULL);
    return call;
}

static void free_call(TimedCall *call)
{
    pthread_cond_destroy(&call->changed);
    pthread_mutex_destroy(&call->lock);
    free(call);
}

static void *run_call(void *context)
{
    TimedCall *call = context;
    call->function(call->context);

    pthread_mutex_lock(&call->lock);
    const bool in_time = call->state == CALL_AWAITED;
    if (in_time) {
        call->state = CALL_RETURNED;
        pthread_cond_signal(&call->changed);
    }
    while (call->state == CALL_OVERDUE)
        pthread_cond_wait(&call->changed, &call->lock);
    pthread_mutex_unlock(&call->lock);

    if (!in_time) {
        call->release(call->context);
        free_call(call);
    }
    return NULL;
}

/* Returns an errno. The thread blocks all signals, as they are meant to wake the main thread. */
static int start_thread(TimedCall *call, pthread_t *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int problem = pthread_create(thread, NULL, run_call, call);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem;
}

static struct timespec time_after(int64_t length)
{
    struct timespec moment;
    clock_gettime(CLOCK_MONOTONIC, &moment);
    const int64_t ticks = moment.tv_nsec / NANOSECONDS_IN_TICK + length;
    moment.tv_sec += (time_t)(ticks / SECOND);
    moment.tv_nsec = (long)(ticks % SECOND * NANOSECONDS_IN_TICK);
    return moment;
}

static bool returns_in_time(TimedCall *call, int64_t limit)
{
    pthread_mutex_lock(&call->lock);
    for (int slice = 0; slice < SLICES && call->state == CALL_AWAITED; slice++) {
        const struct timespec until = time_after(limit / SLICES);
        while (call->state == CALL_AWAITED &&
               pthread_cond_timedwait(&call->changed, &call->lock, &until) == 0)
            continue;
    }
    const bool in_time = call->state == CALL_RETURNED;
    if (!in_time)
        call->state = CALL_OVERDUE;
    pthread_mutex_unlock(&call->lock);
    return in_time;
}

bool timed_call_run(TimedFunction *function, void *context, int64_t limit, TimedCall **overdue, Error *error)
{
    if (limit == 0) {
        function(context);
        return true;
    }
    TimedCall *call = make_call(function, context);
    pthread_t thread;
    const int problem = start_thread(call, &thread);
    if (problem) {
        free_call(call);
        return FAIL(error, MSG_SYSTEM, "cannot start a thread: %s", strerror(problem));
    }
    if (!returns_in_time(call, limit)) {
        pthread_detach(thread);
        *overdue = call;
        return FAIL(error, MSG_SILENT, "the server gave no answer in time");
    }
    pthread_join(thread, NULL);
    free_call(call);
    return true;
}

void timed_call_abandon(TimedCall *overdue, TimedFunction *release)
{
    pthread_mutex_lock(&overdue->lock);
    overdue->release = release;
    overdue->state = CALL_ABANDONED;
    pthread_cond_signal(&overdue->changed);
    pthread_mutex_unlock(&overdue->lock);
}
