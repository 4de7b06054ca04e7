/* Reads all rows of one table of a job: into its target, or to compare them with what that holds. */
#ifndef DPR_ENGINE_LOAD_FLOW_H
#define DPR_ENGINE_LOAD_FLOW_H

#include "engine/load/job.h"

/* Inserts them all, in the caller's transaction. */
MUST_CHECK bool flow_fill(Job *job, Transfer *transfer, Error *error);

/* Makes the delta the difference between what the table holds and what it is to hold: the source's rows for a
 * load, else those of the delta. */
MUST_CHECK bool load_compare(Job *job, Transfer *transfer, Error *error);

MUST_CHECK bool load_is_empty(const Mapping *mapping, bool *empty, Error *error);
/* For a progress bar: 0 where nobody is looking. */
MUST_CHECK bool load_estimate(Session *reader, const Mapping *mapping, int64_t *rows, Error *error);

#endif
