/*
 * Prometheus metrics and /healthz. Users rely on the names and labels. An unknown value has no sample, rather
 * than 0.
 */
#ifndef DPR_CLI_MONITOR_METRICS_H
#define DPR_CLI_MONITOR_METRICS_H

#include "cli/monitor/view.h"

void metrics_write(Buffer *out, const View *view);
/* Writes the body of /healthz, and returns whether every set is healthy. */
bool health_write(Buffer *out, const View *view, Arena *arena);

#endif
