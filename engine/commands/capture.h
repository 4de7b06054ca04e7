/*
 * STRDPRCAP. Apply does the same work for itself, so the Capture program is for sources that no Apply is
 * visiting.
 */
#ifndef DPR_ENGINE_COMMANDS_CAPTURE_H
#define DPR_ENGINE_COMMANDS_CAPTURE_H

#include "engine/context.h"

typedef struct CaptureRequest {
    const char *source; /* NULL for *LOCAL */
    bool once;
    int64_t pause;             /* between passes; 0 for the default */
    int64_t retention_minutes; /* is stored at the source; 0 leaves it as it is */
} CaptureRequest;

/* Sequences and prunes, once or until it is told to stop. */
MUST_CHECK bool admin_capture(Context *ctx, const CaptureRequest *request, Error *error);

/* ENDDPRAPY and ENDDPRCAP. They go through the database, so they reach a process on any machine. */

/* With `wait`, each returns once the process has ended. A NULL server is *LOCAL. */
MUST_CHECK bool admin_stop_apply(Context *ctx, const char *control, const char *qualifier, bool wait,
                                 Error *error);
MUST_CHECK bool admin_stop_capture(Context *ctx, const char *source, bool wait, Error *error);

#endif
