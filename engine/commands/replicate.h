/* dpr replicate and dpr unreplicate: a whole deployment in one command. Both are safe to run again. */
#ifndef DPR_ENGINE_COMMANDS_REPLICATE_H
#define DPR_ENGINE_COMMANDS_REPLICATE_H

#include "engine/load/table_selection.h"
#include "engine/service/launcher.h"
#include "engine/setup/replica.h"

typedef struct ReplicateRequest {
    Choice choice;
    const RouteList *routes; /* in the place of the choice's tables, and then no index is built that could be
                                done without */
    const char *control;     /* NULL for the target */
    const char *qualifier;   /* NULL to take the one that these two databases have, or to make one up */
    Structure structure; /* of the members; 0 for user copies, and for those that exist to stay as they are */
    bool history;        /* a CCD is not condensed */
    bool once;
    bool replace;
    bool no_load;
    bool data_only;
    bool wal; /* converts the source, so that its readers and writers stop waiting for each other */

    /* For replicas. What is not given stays as it is. */
    bool gives_level;
    ConflictLevel level;
    ResolvePolicy resolve;
    UnitChoice units;
} ReplicateRequest;

typedef struct UnreplicateRequest {
    const char *source;
    const char *target;
    const char *control;   /* NULL for the target */
    const char *qualifier; /* needed only where several join these two databases */
    bool discard;
} UnreplicateRequest;

/* Sets up what is missing and runs one cycle. `follow` becomes the request with which Apply goes on from
 * there. */
MUST_CHECK bool admin_replicate(Context *ctx, const ReplicateRequest *request, Summary *summary,
                                ApplyRequest *follow, Error *error);
/* Adds the request's routes to a set that 'dpr replicate' has made, for its next cycle to load. */
MUST_CHECK bool admin_extend(const Subscription *subscription, const ReplicateRequest *request, Error *error);
/* Only the checks of admin_replicate(). */
MUST_CHECK bool admin_check_replicate(Context *ctx, const ReplicateRequest *request, Error *error);

MUST_CHECK bool admin_unreplicate(Context *ctx, const UnreplicateRequest *request, Summary *summary,
                                  Error *error);

/* dpr replicate --choose-only. */

/* Keeps the request's choice with a replication that exists, for Apply to go by. No member is touched. */
MUST_CHECK bool admin_choose(Context *ctx, const ReplicateRequest *request, Error *error);

#endif
