/* Reads a selection on a thread of its own, so that reading overlaps whatever is done with the rows. */
#ifndef DPR_ENGINE_READER_H
#define DPR_ENGINE_READER_H

#include "dialects/cursor.h"
#include "engine/staged_rows.h"

typedef bool BatchStep(void *context, Batch *batch, Error *error);

typedef struct ReadRequest {
    Session *session; /* in a transaction */
    const Selection *selection;
    const StagedRows *staged; /* optional: its rows, which are then not read from the session */
    BatchLimits limits;
    BatchStep *prepare; /* optional; may run on both threads at once */
    BatchStep *consume; /* runs on the caller's thread */
    void *context;
    bool consumer_needs_session; /* all rows are then spooled before the first is consumed */
} ReadRequest;

MUST_CHECK bool reader_run(const ReadRequest *request, Error *error);

#endif
