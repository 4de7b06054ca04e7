/* Each set's lag at the last looks, for the page's plots. */
#ifndef DPR_CLI_MONITOR_TRENDS_H
#define DPR_CLI_MONITOR_TRENDS_H

#include "engine/health/status.h"

enum {
    TREND_LOOKS = 120
};

/* A zeroed one is empty and ready. */
typedef struct Trends {
    Arena arena;
    size_t looks;               /* so far, up to TREND_LOOKS */
    int64_t times[TREND_LOOKS]; /* of those, oldest first */
    struct Trend *items;
    size_t count;
} Trends;

/* A look that is not `fresh` leaves a gap. A set that is not in the status is forgotten. */
void trends_add(Trends *trends, const StatusReport *status, bool fresh, int64_t time);
/* One for each look, with NO_NUMBER for a gap. NULL for a set that was not in the last status. */
const int64_t *trends_lags(const Trends *trends, const SetRow *set);
void trends_free(Trends *trends);

#endif
