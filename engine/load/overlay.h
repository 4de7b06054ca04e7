/* Lays rows over those that a table has, for --append and --upsert. Only the rows with their keys are read.
 */
#ifndef DPR_ENGINE_LOAD_OVERLAY_H
#define DPR_ENGINE_LOAD_OVERLAY_H

#include "engine/load/job.h"

/* The delta holds the source's rows as inserts, and becomes the changes that they make. */
MUST_CHECK bool overlay_match(Job *job, Transfer *transfer, Error *error);

#endif
