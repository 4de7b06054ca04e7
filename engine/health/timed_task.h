/*
 * Runs work against a server in a thread that the caller can abandon after a timeout. A driver's call cannot
 * be interrupted and may never return, so everything that the work touches must live in the task's own
 * context, or in its parent's.
 */
#ifndef DPR_ENGINE_HEALTH_TIMED_TASK_H
#define DPR_ENGINE_HEALTH_TIMED_TASK_H

#include "engine/context.h"

typedef struct TimedTask TimedTask;
/*
 * The work restarts its timeout with log_progress(), and learns from log_may_continue() that it was
 * abandoned.
 */
typedef bool TimedWork(Context *ctx, void *task, Error *error);

/*
 * `parent` may be NULL, and must not be running. The new task uses the parent's server addresses, and keeps
 * the parent in memory.
 */
NEVER_NULL TimedTask *timed_task_make(TimedTask *parent, Limits limits);
/* The caller must not use the context while the task runs. */
Context *timed_task_context(TimedTask *timed_task);
void timed_task_start(TimedTask *timed_task, TimedWork *work, void *task);

bool timed_task_is_done(const TimedTask *timed_task);
/* Returns the time since the task last reported progress. */
int64_t timed_task_idle_time(const TimedTask *timed_task);
/*
 * Waits for the task, and returns its result. Fails if it reports no progress for `timeout`. `server` is for
 * that message.
 */
MUST_CHECK bool timed_task_await(TimedTask *timed_task, const char *server, int64_t timeout, const Log *log,
                                 Error *error);
/* Sets the error that timed_task_await() gives after a timeout, and returns false. */
bool timed_task_fail_timeout(const char *server, int64_t timeout, Error *error);

/* Releases the task, and tells it to stop if it still runs. Accepts NULL. */
void timed_task_abandon(TimedTask *timed_task);

#endif
