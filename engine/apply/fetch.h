/* Adds up the changes of a block into each lane's delta. */
#ifndef DPR_ENGINE_APPLY_FETCH_H
#define DPR_ENGINE_APPLY_FETCH_H

#include "engine/apply/state.h"

/* For the lanes that are not loaded. Fails with MSG_GAP, and sets a transfer's `gap`, where its changes do
 * not add up. */
MUST_CHECK bool fetch_block(Cycle *cycle, Job *job, int64_t through, Error *error);

#endif
