/*
 * dpr apply: runs the sets of one Apply qualifier, once or until it is asked to stop. In the second case it
 * holds the qualifier's lease, and starts a worker (worker.h) for each active set.
 */
#ifndef DPR_ENGINE_SERVICE_LAUNCHER_H
#define DPR_ENGINE_SERVICE_LAUNCHER_H

#include "catalog/control.h"
#include "engine/apply/state.h"
#include "engine/context.h"
#include "engine/summary.h"

/*
 * A failing set does not stop the others. With `once`, the call then fails with the last error, and earlier
 * ones are logged. Without it, the set is retried after a pause, and a request to stop is a success.
 */
MUST_CHECK bool apply_run(Context *ctx, const ApplyRequest *request, Summary *summary, Error *error);

/* The sets of a qualifier, and their control server. */
typedef struct QualifierSets {
    Context *ctx;
    const char *server; /* as it is to be opened */
    const char *qualifier;
    Session *control; /* NULL while it is not open */
    Arena arena;      /* holds the fields below */
    const char *control_id;
    Sets sets;
} QualifierSets;

/* Fails with MSG_NO_SETS where there are none. */
MUST_CHECK bool qualifier_sets_read(QualifierSets *qualifier_sets, Error *error);

/*
 * For a command that runs just one cycle. After a lock timeout or a deadlock it retries a few times.
 * `request` may be NULL.
 */
MUST_CHECK bool cycle_run_once(const Subscription *subscription, const ApplyRequest *request,
                               bool protect_outside, Summary *summary, Error *error);

#endif
