/* dpr cutover: ends a replication once its source has come to rest, and may start one the other way. It reads
 * no table whole. */
#ifndef DPR_ENGINE_ADMIN_CUTOVER_H
#define DPR_ENGINE_ADMIN_CUTOVER_H

#include "engine/admin/replicate.h"

typedef struct CutoverRequest {
    UnreplicateRequest replication;
    int64_t rest; /* for how long nothing may have been written */
    bool reverse;
} CutoverRequest;

/* With `reverse`, `follow` becomes the request with which Apply runs the way back. */
MUST_CHECK bool admin_cutover(Workspace *workspace, const CutoverRequest *request, Summary *summary,
                              ApplyRequest *follow, Error *error);

#endif
