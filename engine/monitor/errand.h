/*
 * Work at a server, in a thread that can be left behind. A driver's call cannot be interrupted, and may wait
 * for ever, so all that the work touches must live in the errand's own workspace, or in its parent's.
 */
#ifndef DPR_ENGINE_MONITOR_ERRAND_H
#define DPR_ENGINE_MONITOR_ERRAND_H

#include "engine/workspace.h"

typedef struct Errand Errand;
/* It shows that it is getting on with log_progress(), and learns from the log that it has been given up. */
typedef bool ErrandWork(Workspace *workspace, void *task, Error *error);

/* A parent, which may be NULL, must be over. It lends its addresses, and stays in memory for this errand. */
NEVER_NULL Errand *errand_make(Errand *parent, Limits limits);
/* Not to be used while the errand runs. */
Workspace *errand_workspace(Errand *errand);
void errand_start(Errand *errand, ErrandWork *work, void *task);

bool errand_is_over(const Errand *errand);
/* The time since it last got on. */
int64_t errand_silence(const Errand *errand);
/* Waits until it is over, and fails as its work did; or gives it up once `server` has been silent for too
 * long. */
MUST_CHECK bool errand_await(Errand *errand, const char *server, int64_t patience, const Log *log,
                             Error *error);
/* Fails as errand_await() does for such a server. */
bool errand_blame_silence(const char *server, int64_t patience, Error *error);

/* Gives it up if it still runs. Accepts NULL. */
void errand_drop(Errand *errand);

#endif
