#include "engine/monitor/errand.h"

#include "base/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct Errand {
    Errand *parent;
    Log log;
    Workspace workspace;
    ErrandWork *work;
    void *task;
    bool succeeded;
    Error error;
    bool has_thread;
    pthread_t thread;
    atomic_int holders; /* its maker, its thread and its children */
    atomic_bool over;
    atomic_bool given_up;
    _Atomic int64_t heard_at;
};

static void note_progress(void *context, const Progress *progress)
{
    Errand *errand = context;
    (void)progress;
    atomic_store(&errand->heard_at, clock_ticks());
}

Errand *errand_make(Errand *parent, Limits limits)
{
    Errand *errand = memory_zeroed(1, sizeof *errand);
    errand->parent = parent;
    errand->log = (Log){.context = errand, .progress = note_progress, .halt = &errand->given_up};
    atomic_store(&errand->holders, 1);
    if (parent)
        atomic_fetch_add(&parent->holders, 1);
    workspace_fork(parent ? &parent->workspace : &(Workspace){.limits = limits}, &errand->log,
                   &errand->workspace);
    return errand;
}

Workspace *errand_workspace(Errand *errand)
{
    return &errand->workspace;
}

static void release(Errand *errand)
{
    while (errand && atomic_fetch_sub(&errand->holders, 1) == 1) {
        Errand *parent = errand->parent;
        workspace_finish(&errand->workspace, true);
        error_clear(&errand->error);
        free(errand);
        errand = parent;
    }
}

static void *run(void *argument)
{
    Errand *errand = argument;
    errand->succeeded = errand->work(&errand->workspace, errand->task, &errand->error);
    workspace_disconnect(&errand->workspace);
    atomic_store(&errand->over, true);
    release(errand);
    return NULL;
}

void errand_start(Errand *errand, ErrandWork *work, void *task)
{
    errand->work = work;
    errand->task = task;
    note_progress(errand, NULL);
    atomic_fetch_add(&errand->holders, 1);
    const int failure = pthread_create(&errand->thread, NULL, run, errand);
    errand->has_thread = failure == 0;
    if (errand->has_thread)
        return;
    error_set(&errand->error, MSG_SYSTEM, "cannot start a thread: %s", strerror(failure));
    atomic_store(&errand->over, true);
    atomic_fetch_sub(&errand->holders, 1);
}

bool errand_is_over(const Errand *errand)
{
    return atomic_load(&errand->over);
}

int64_t errand_silence(const Errand *errand)
{
    const int64_t heard_at = atomic_load(&errand->heard_at);
    return clock_ticks() - heard_at;
}

bool errand_blame_silence(const char *server, int64_t patience, Error *error)
{
    error_set(error, MSG_NO_ANSWER, "%s has not answered within %g s", server,
              (double)patience / (double)SECOND);
    return FAIL_ADVISING(error, "Look for a lock, an overloaded host or a lost network, or raise --timeout.");
}

bool errand_await(Errand *errand, const char *server, int64_t patience, const Log *log, Error *error)
{
    const int64_t longest_nap = 20 * MILLISECOND;
    for (int64_t nap = MILLISECOND; !errand_is_over(errand); nap += nap < longest_nap ? MILLISECOND : 0) {
        if (!log_may_continue(log, error))
            return false;
        if (errand_silence(errand) > patience) {
            atomic_store(&errand->given_up, true);
            return errand_blame_silence(server, patience, error);
        }
        clock_sleep(nap);
    }
    if (!errand->succeeded)
        error_move(error, &errand->error);
    return errand->succeeded;
}

void errand_drop(Errand *errand)
{
    if (!errand)
        return;
    atomic_store(&errand->given_up, true);
    if (errand->has_thread && errand_is_over(errand))
        pthread_join(errand->thread, NULL);
    else if (errand->has_thread)
        pthread_detach(errand->thread);
    release(errand);
}
