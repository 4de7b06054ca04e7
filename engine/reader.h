/* Reads a selection on a thread of its own, so that reading overlaps whatever is done with the rows. */
#ifndef DPR_ENGINE_READER_H
#define DPR_ENGINE_READER_H

#include "dialects/cursor.h"

typedef bool BatchStep(void *context, Batch *batch, Error *error);

typedef struct ReadRequest {
    Session *session; /* in a transaction */
    const Selection *selection;
    BatchLimits limits;
    BatchStep *prepare; /* runs on either thread, and on both at once; may be NULL */
    BatchStep *consume; /* runs on the caller's */
    void *context;
    bool consumer_needs_session; /* then all rows are spooled first */
} ReadRequest;

MUST_CHECK bool reader_run(const ReadRequest *reading, Error *error);

#endif
