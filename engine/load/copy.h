/* dpr copy: one consistent copy, in one transaction at the target. Nothing is written to the source. */
#ifndef DPR_ENGINE_LOAD_COPY_H
#define DPR_ENGINE_LOAD_COPY_H

#include "engine/load/routes.h"

typedef struct CopyRequest {
    Choice choice;
    bool replace;
    bool data_only;
} CopyRequest;

MUST_CHECK bool copy_run(Workspace *workspace, const CopyRequest *request, Summary *summary, Error *error);

#endif
