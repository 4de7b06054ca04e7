/*
 * Polls the status of a control server's sets, for 'dpr status' and the monitor. It asks the sources and
 * targets in parallel, each on a new connection. No server can delay a poll by more than the timeout.
 */
#ifndef DPR_ENGINE_HEALTH_POLLER_H
#define DPR_ENGINE_HEALTH_POLLER_H

#include "engine/health/status.h"
#include "engine/health/timed_task.h"

#define DEFAULT_SERVER_TIMEOUT (10 * SECOND)

typedef struct AbandonedTask AbandonedTask;

typedef struct Poller {
    Context *ctx;
    const char *typed;
    const char *control; /* the control server's name without a password */
    int64_t timeout;
    bool finds_lacking;     /* it also asks the sources for columns that members lack */
    StatusReport status;    /* of the last poll that succeeded; worst first */
    int64_t seen_at;        /* when that poll ended; NO_NUMBER before the first */
    TimedTask *status_task; /* owns the memory of `status` */
    AbandonedTask *abandoned_tasks;
} Poller;

/* Fails only if `control` is not a valid server name. NULL means *LOCAL. */
MUST_CHECK bool poller_open(Poller *poller, Context *ctx, const char *control, int64_t timeout, Error *error);
/*
 * Fails if the control server does, or when it is told to stop. Another server's failure is part of the
 * status.
 */
MUST_CHECK bool poller_poll(Poller *poller, Error *error);
void poller_close(Poller *poller);

#endif
