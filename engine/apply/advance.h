/* Takes a set from where it stands to its cycle's goal, in as many blocks as that needs. */
#ifndef DPR_ENGINE_APPLY_ADVANCE_H
#define DPR_ENGINE_APPLY_ADVANCE_H

#include "engine/apply/state.h"

MUST_CHECK bool advance_run(Cycle *cycle, Error *error);

/* How many lanes must be read whole. */
size_t advance_count_snapshots(const Cycle *cycle);

#endif
