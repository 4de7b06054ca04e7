/*
 * Work at a server, in a thread that can be left behind. A driver's call cannot be interrupted, and may wait
 * for ever, so all that the work touches must live in the timed task's own context, or in its parent's.
 */
#ifndef DPR_ENGINE_HEALTH_TIMED_TASK_H
#define DPR_ENGINE_HEALTH_TIMED_TASK_H

#include "engine/context.h"

typedef struct TimedTask TimedTask;
/* It shows that it is getting on with log_progress(), and learns from the log that it has been given up. */
typedef bool TimedWork(Context *ctx, void *task, Error *error);

/* A parent, which may be NULL, must be over. It lends its addresses, and stays in memory for this timed task.
 */
NEVER_NULL TimedTask *timed_task_make(TimedTask *parent, Limits limits);
/* Not to be used while the timed task runs. */
Context *timed_task_context(TimedTask *timed_task);
void timed_task_start(TimedTask *timed_task, TimedWork *work, void *task);

bool timed_task_is_done(const TimedTask *timed_task);
/* The time since it last got on. */
int64_t timed_task_idle_time(const TimedTask *timed_task);
/* Waits until it is over, and fails as its work did; or gives it up once `server` has been silent for too
 * long. */
MUST_CHECK bool timed_task_await(TimedTask *timed_task, const char *server, int64_t patience, const Log *log,
                                 Error *error);
/* Fails as timed_task_await() does for such a server. */
bool timed_task_fail_timeout(const char *server, int64_t patience, Error *error);

/* Gives it up if it still runs. Accepts NULL. */
void timed_task_abandon(TimedTask *timed_task);

#endif
