/* dpr apply: runs the sets of one Apply qualifier, once or until it is asked to stop. */
#ifndef DPR_ENGINE_APPLY_APPLY_H
#define DPR_ENGINE_APPLY_APPLY_H

#include "engine/summary.h"
#include "engine/workspace.h"

typedef struct ApplyRequest {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    bool once; /* one cycle of each active set */
} ApplyRequest;

/*
 * A failing set holds up no other. With `once` the call then fails, with the last such error; the others have
 * gone to the log. Without it, the set is tried again after a pause, and a request to stop is a success.
 */
MUST_CHECK bool apply_run(Workspace *workspace, const ApplyRequest *request, Summary *summary, Error *error);

#endif
