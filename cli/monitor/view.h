/* What the monitor knows after a poll. The page, the metrics and /healthz are written from it. */
#ifndef DPR_CLI_MONITOR_VIEW_H
#define DPR_CLI_MONITOR_VIEW_H

#include "engine/health/poller.h"
#include "engine/health/status.h"

/* The lag of each set at the last polls, for the page's plots. */

enum {
    TREND_POLLS = 120
};

/* A zeroed one is empty and ready. */
typedef struct Trends {
    Arena arena;
    size_t polls;               /* so far, up to TREND_POLLS */
    int64_t times[TREND_POLLS]; /* of each poll, oldest first */
    struct Trend *items;
    size_t count;
} Trends;

/* A poll that is not `fresh` leaves a gap. A set that is not in the status is dropped. */
void trends_add(Trends *trends, const StatusReport *status, bool fresh, int64_t time);
/* One lag for each poll, with NO_NUMBER for a gap. NULL for a set that was not in the last status. */
const int64_t *trends_lags(const Trends *trends, const SetRow *set);
void trends_free(Trends *trends);

typedef struct View {
    const Poller *poller;
    const char *failure; /* why the last poll failed, in which case the status is older; or NULL */
    int64_t time;        /* when that poll ended */
    int64_t took;
    int64_t interval;
    int64_t max_lag; /* as status_health() takes it */
    Trends trends;
} View;

#endif
