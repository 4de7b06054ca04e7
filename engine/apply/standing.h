/*
 * Finds where a set stands: sequences its source, and decides for each member where its changes start, or why
 * it must be loaded.
 */
#ifndef DPR_ENGINE_APPLY_STANDING_H
#define DPR_ENGINE_APPLY_STANDING_H

#include "engine/apply/state.h"

/* Fills in the cycle. It has no lanes where the set has no member to run. */
MUST_CHECK bool standing_find(Cycle *cycle, Error *error);

#endif
