/* dpr copy: one consistent copy, in one transaction at the target. Nothing is written to the source. */
#ifndef DPR_ENGINE_LOAD_COPY_H
#define DPR_ENGINE_LOAD_COPY_H

#include "engine/load/routes.h"

typedef struct CopyRequest {
    Choice choice;
    bool may_have_rows; /* the target tables */
    Loading loading;
    bool data_only;
} CopyRequest;

MUST_CHECK bool copy_run(Workspace *workspace, const CopyRequest *request, Summary *summary, Error *error);

/* The two steps of planning one table. Neither writes or locks. `transfer` is set even where the first fails.
 */
MUST_CHECK bool copy_plan(const Job *job, Session *source, const CopyRequest *request, const Route *route,
                          Transfer **transfer, Error *error);
MUST_CHECK bool copy_check_target(const CopyRequest *request, const Transfer *transfer, Error *error);

#endif
