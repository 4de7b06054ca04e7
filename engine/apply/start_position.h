/*
 * The start of a cycle: opens the sink and the source, follows schema changes, and decides for each member
 * where its changes start, or why it needs a full refresh.
 */
#ifndef DPR_ENGINE_APPLY_START_POSITION_H
#define DPR_ENGINE_APPLY_START_POSITION_H

#include "engine/apply/state.h"

/* Fills in the cycle. It has no members where the set has none to run. */
MUST_CHECK bool start_position_find(Cycle *cycle, Error *error);

#endif
