/*
 * Looks at a control server's sets, once or again and again. Sources and targets are asked side by side, each
 * on a new connection, and no server can hold a look up for longer than the poller's patience.
 */
#ifndef DPR_ENGINE_HEALTH_POLLER_H
#define DPR_ENGINE_HEALTH_POLLER_H

#include "base/clock.h"
#include "engine/health/status.h"
#include "engine/health/timed_task.h"

#define DEFAULT_SERVER_TIMEOUT (10 * SECOND)

typedef struct AbandonedTask AbandonedTask;

typedef struct Poller {
    Context *ctx;
    const char *typed;
    const char *control; /* as it may be shown */
    int64_t patience;
    StatusReport status; /* of the last look that succeeded; worst first */
    int64_t seen_at;     /* when that ended; NO_NUMBER before the first */
    TimedTask *keeper;   /* of the memory that the status is in */
    AbandonedTask *abandoned_tasks;
} Poller;

/* Fails only for a name that is no server's. NULL means *LOCAL. */
MUST_CHECK bool poller_open(Poller *poller, Context *ctx, const char *control, int64_t patience,
                            Error *error);
/* Fails for the control server, or on a request to stop. Any other server's failure is part of the status. */
MUST_CHECK bool poller_poll(Poller *poller, Error *error);
void poller_close(Poller *poller);

#endif
