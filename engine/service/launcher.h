/* dpr apply: runs the sets of one Apply qualifier, once or until it is asked to stop. */
#ifndef DPR_ENGINE_SERVICE_LAUNCHER_H
#define DPR_ENGINE_SERVICE_LAUNCHER_H

#include "catalog/control.h"
#include "engine/apply/state.h"
#include "engine/context.h"
#include "engine/summary.h"

/*
 * A failing set holds up no other. With `once` the call then fails, with the last such error; the others have
 * gone to the log. Without it, the set is tried again after a pause, and a request to stop is a success.
 */
MUST_CHECK bool apply_run(Context *ctx, const ApplyRequest *request, Summary *summary, Error *error);

/* Apply until it is stopped: holds the qualifier's lease, and gives each active set a worker. */

/* The sets of a qualifier, and where they are. */
typedef struct QualifierSets {
    Context *ctx;
    const char *server; /* as it is to be opened */
    const char *qualifier;
    Session *control; /* NULL while it is not open */
    Arena arena;      /* of what follows */
    const char *control_id;
    Sets sets;
} QualifierSets;

/* Fails with MSG_NO_SETS where there are none. */
MUST_CHECK bool qualifier_sets_read(QualifierSets *qualifier_sets, Error *error);

/* The qualifier sets has been read once. */
MUST_CHECK bool service_run(QualifierSets *qualifier_sets, const ApplyRequest *request, Summary *summary,
                            Error *error);

/* For a command that runs just one cycle. A lock or a deadlock is tried again a few times. `request` may be
 * NULL. */
MUST_CHECK bool cycle_run_once(const Subscription *subscription, const ApplyRequest *request,
                               bool protect_outside, Summary *summary, Error *error);

#endif
