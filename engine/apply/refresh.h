/*
 * Loads the lanes that need it as they stand at exactly one synchpoint, while writers go on, and brings the
 * others to that synchpoint in the same transaction.
 */
#ifndef DPR_ENGINE_APPLY_REFRESH_H
#define DPR_ENGINE_APPLY_REFRESH_H

#include "engine/apply/state.h"

MUST_CHECK bool refresh_run(Cycle *cycle, Error *error);

#endif
