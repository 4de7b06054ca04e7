/* What the monitor has seen, and the three forms in which it tells of that. */
#ifndef DPR_CLI_MONITOR_VIEW_H
#define DPR_CLI_MONITOR_VIEW_H

#include "cli/monitor/trends.h"
#include "engine/health/poller.h"

typedef struct View {
    const Poller *poller;
    const char *failure; /* of the last look, so that the poller's status is an older one; or NULL */
    int64_t time;        /* when that look ended */
    int64_t took;
    int64_t interval;
    int64_t most_lag; /* as status_health() takes it */
    Trends trends;
} View;

/* metrics.c: Prometheus text, and the body of /healthz. */
void metrics_write(Buffer *out, const View *view);
/* Returns whether all is well. */
bool health_write(Buffer *out, const View *view, Arena *arena);

/* page.c */
void page_write(Buffer *out, const View *view, const char *nonce, Arena *arena);

/* assets.c: lines, and then NULL. */
extern const char *const page_style[];
extern const char *const page_script[];

#endif
