/* A change aggregate's rows for one cycle. The source server computes them, on the frame of the changes. */
#ifndef DPR_ENGINE_APPLY_AGGREGATE_H
#define DPR_ENGINE_APPLY_AGGREGATE_H

#include "engine/apply/images.h"

/* Fills the lane's delta. */
MUST_CHECK bool aggregate_changes(const Fetch *fetch, Error *error);

#endif
