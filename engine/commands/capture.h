/*
 * dpr capture (STRDPRCAP): puts a source's changes in commit order, and prunes them. Apply does the same
 * work in each cycle, so this command is for sources that no Apply reads for a long time.
 */
#ifndef DPR_ENGINE_COMMANDS_CAPTURE_H
#define DPR_ENGINE_COMMANDS_CAPTURE_H

#include "engine/context.h"

typedef struct CaptureRequest {
    const char *source; /* NULL for *LOCAL */
    bool once;
    int64_t pause;             /* between two rounds; 0 for the default */
    int64_t retention_minutes; /* to store at the source; 0 keeps the stored value */
} CaptureRequest;

/* Runs once, or until it is told to stop. */
MUST_CHECK bool capture_command_run(Context *ctx, const CaptureRequest *request, Error *error);

#endif
