/* dpr cutover: compares source and target, ends the replication once the source has come to rest, fences the
 * source, and may start a replication the other way. */
#ifndef DPR_ENGINE_COMMANDS_CUTOVER_H
#define DPR_ENGINE_COMMANDS_CUTOVER_H

#include "engine/commands/replicate.h"

typedef struct CutoverRequest {
    UnreplicateRequest replication;
    int64_t rest; /* for how long nothing may have been written */
    int64_t wait; /* how long it waits for such a rest */
    bool verify;
    bool fence;
    bool reverse;
} CutoverRequest;

/* With `reverse`, `follow` becomes the request with which Apply runs the way back. */
MUST_CHECK bool admin_cutover(Context *ctx, const CutoverRequest *request, Summary *summary,
                              ApplyRequest *follow, Error *error);

#endif
