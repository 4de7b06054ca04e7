/*
 * dpr cutover and dpr unfence. A cutover compares source and target, waits until nothing writes to the
 * source, ends the replication, and fences the source. With --reverse it then replicates the other way.
 */
#ifndef DPR_ENGINE_COMMANDS_CUTOVER_H
#define DPR_ENGINE_COMMANDS_CUTOVER_H

#include "engine/apply/state.h"
#include "engine/setup/teardown.h"

typedef struct CutoverRequest {
    UnreplicateRequest replication;
    int64_t quiet_time; /* how long nothing may have been written to the source */
    int64_t wait;       /* how long to wait for that */
    bool verify;
    bool fence;
    bool reverse;
} CutoverRequest;

/* With `reverse`, `follow` becomes the request with which Apply runs the reverse replication. */
MUST_CHECK bool cutover_command_run(Context *ctx, const CutoverRequest *request, Summary *summary,
                                    ApplyRequest *follow, Error *error);
MUST_CHECK bool cutover_command_unfence(Context *ctx, const char *server, Error *error);

#endif
