/*
 * Looks at a control server's sets, once or again and again. Sources and targets are asked side by side, each
 * on a new connection, and no server can hold a look up for longer than the lookout's patience.
 */
#ifndef DPR_ENGINE_MONITOR_LOOKOUT_H
#define DPR_ENGINE_MONITOR_LOOKOUT_H

#include "base/clock.h"
#include "engine/admin/status.h"
#include "engine/monitor/errand.h"

#define USUAL_PATIENCE (10 * SECOND)

typedef struct Straggler Straggler;

typedef struct Lookout {
    Workspace *workspace;
    const char *typed;
    const char *control; /* as it may be shown */
    int64_t patience;
    StatusReport status; /* of the last look that succeeded; worst first */
    int64_t seen_at;     /* when that ended; NO_NUMBER before the first */
    Errand *keeper;      /* of the memory that the status is in */
    Straggler *stragglers;
} Lookout;

/* Fails only for a name that is no server's. NULL means *LOCAL. */
MUST_CHECK bool lookout_open(Lookout *lookout, Workspace *workspace, const char *control, int64_t patience,
                             Error *error);
/* Fails for the control server, or on a request to stop. Any other server's failure is part of the status. */
MUST_CHECK bool lookout_look(Lookout *lookout, Error *error);
void lookout_close(Lookout *lookout);

#endif
