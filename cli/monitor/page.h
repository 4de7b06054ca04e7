/* The monitor's page. It is complete without its script, which only filters it and keeps it fresh. */
#ifndef DPR_CLI_MONITOR_PAGE_H
#define DPR_CLI_MONITOR_PAGE_H

#include "cli/monitor/view.h"

void page_write(Buffer *out, const View *view, const char *nonce, Arena *arena);

#endif
