/* One cycle of one set, from top to bottom. Start reading at apply_block() in cycle.c. */
#ifndef DPR_ENGINE_APPLY_CYCLE_H
#define DPR_ENGINE_APPLY_CYCLE_H

#include "engine/apply/state.h"

/*
 * Runs one cycle. The runner's subscription must have its control server, key and row. A failure is recorded
 * at the control server.
 */
MUST_CHECK bool cycle_run(SetRunner *runner, Error *error);
/* The cycle's main step: takes the set to the cycle's goal, in as many loads and blocks as that needs. */
MUST_CHECK bool cycle_apply_backlog(Cycle *cycle, Error *error);

#endif
