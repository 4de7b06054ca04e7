/* The user's exit programs, with the arguments that IBM's ASNDONE and ASNLOAD get. */
#ifndef DPR_ENGINE_APPLY_EXITS_H
#define DPR_ENGINE_APPLY_EXITS_H

#include "engine/apply/state.h"

/* After a cycle, good or bad: `failure` is NULL for a good one. Its own failure is only a warning. */
void exits_call_done(Cycle *cycle, const Error *failure);

/*
 * Offers the load exit each plain copy that needs a refresh. One that the exit has loaded goes on as after a
 * load by hand, from a synchpoint that was fixed before the exit began. The cycle's head moves past the end
 * of the load.
 */
MUST_CHECK bool exits_call_load(Cycle *cycle, Error *error);

#endif
