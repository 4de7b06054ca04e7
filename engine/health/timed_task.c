#include "engine/health/timed_task.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct TimedTask {
    TimedTask *parent;
    Log log;
    Context ctx;
    TimedWork *work;
    void *task;
    bool succeeded;
    Error error;
    bool has_thread;
    pthread_t thread;
    atomic_int references; /* held by its creator, its thread and its children */
    atomic_bool done;
    atomic_bool abandoned;
    _Atomic int64_t progress_at;
};

static void note_progress(void *context, const Progress *progress)
{
    TimedTask *timed_task = context;
    (void)progress;
    atomic_store(&timed_task->progress_at, clock_ticks());
}

TimedTask *timed_task_make(TimedTask *parent, Limits limits)
{
    TimedTask *timed_task = memory_zeroed(1, sizeof *timed_task);
    timed_task->parent = parent;
    timed_task->log = (Log){.context = timed_task, .progress = note_progress, .halt = &timed_task->abandoned};
    atomic_store(&timed_task->references, 1);
    if (parent)
        atomic_fetch_add(&parent->references, 1);
    context_fork(parent ? &parent->ctx : &(Context){.limits = limits}, &timed_task->log, &timed_task->ctx);
    return timed_task;
}

Context *timed_task_context(TimedTask *timed_task)
{
    return &timed_task->ctx;
}

static void release(TimedTask *timed_task)
{
    while (timed_task && atomic_fetch_sub(&timed_task->references, 1) == 1) {
        TimedTask *parent = timed_task->parent;
        context_finish(&timed_task->ctx, true);
        error_clear(&timed_task->error);
        free(timed_task);
        timed_task = parent;
    }
}

static void *run(void *argument)
{
    TimedTask *timed_task = argument;
    timed_task->succeeded = timed_task->work(&timed_task->ctx, timed_task->task, &timed_task->error);
    context_disconnect(&timed_task->ctx);
    atomic_store(&timed_task->done, true);
    release(timed_task);
    return NULL;
}

void timed_task_start(TimedTask *timed_task, TimedWork *work, void *task)
{
    timed_task->work = work;
    timed_task->task = task;
    note_progress(timed_task, NULL);
    atomic_fetch_add(&timed_task->references, 1);
    const int failure = pthread_create(&timed_task->thread, NULL, run, timed_task);
    timed_task->has_thread = failure == 0;
    if (timed_task->has_thread)
        return;
    error_set(&timed_task->error, MSG_SYSTEM, "cannot start a thread: %s", strerror(failure));
    atomic_store(&timed_task->done, true);
    atomic_fetch_sub(&timed_task->references, 1);
}

bool timed_task_is_done(const TimedTask *timed_task)
{
    return atomic_load(&timed_task->done);
}

int64_t timed_task_idle_time(const TimedTask *timed_task)
{
    const int64_t progress_at = atomic_load(&timed_task->progress_at);
    return clock_ticks() - progress_at;
}

bool timed_task_fail_timeout(const char *server, int64_t timeout, Error *error)
{
    error_set(error, MSG_NO_ANSWER, "%s has not answered within %g s", server,
              (double)timeout / (double)SECOND);
    return FAIL_ADVISING(error, "Look for a lock, an overloaded host or a lost network, or raise --timeout.");
}

bool timed_task_await(TimedTask *timed_task, const char *server, int64_t timeout, const Log *log,
                      Error *error)
{
    const int64_t longest_pause = 20 * MILLISECOND;
    for (int64_t pause = MILLISECOND; !timed_task_is_done(timed_task);
         pause += pause < longest_pause ? MILLISECOND : 0) {
        if (!log_may_continue(log, error))
            return false;
        if (timed_task_idle_time(timed_task) > timeout) {
            atomic_store(&timed_task->abandoned, true);
            return timed_task_fail_timeout(server, timeout, error);
        }
        clock_sleep(pause);
    }
    if (!timed_task->succeeded)
        error_move(error, &timed_task->error);
    return timed_task->succeeded;
}

void timed_task_abandon(TimedTask *timed_task)
{
    if (!timed_task)
        return;
    atomic_store(&timed_task->abandoned, true);
    if (timed_task->has_thread && timed_task_is_done(timed_task))
        pthread_join(timed_task->thread, NULL);
    else if (timed_task->has_thread)
        pthread_detach(timed_task->thread);
    release(timed_task);
}
