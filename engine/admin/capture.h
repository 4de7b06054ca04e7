/*
 * STRDPRCAP. Apply does the same work for itself, so the Capture program is for sources that no Apply is
 * visiting.
 */
#ifndef DPR_ENGINE_ADMIN_CAPTURE_H
#define DPR_ENGINE_ADMIN_CAPTURE_H

#include "engine/workspace.h"

typedef struct CaptureRequest {
    const char *source; /* NULL for *LOCAL */
    bool once;
    int64_t pause;             /* between passes; 0 for the default */
    int64_t retention_minutes; /* is stored at the source; 0 leaves it as it is */
} CaptureRequest;

/* Sequences and prunes, once or until it is told to stop. */
MUST_CHECK bool admin_capture(Workspace *workspace, const CaptureRequest *request, Error *error);

#endif
