/* The user's exit programs, with the arguments that IBM's ASNDONE and ASNLOAD get. */
#ifndef DPR_ENGINE_APPLY_EXITS_H
#define DPR_ENGINE_APPLY_EXITS_H

#include "engine/apply/state.h"

/*
 * Calls the done exit after a cycle. `failure` is NULL for a successful one. A failure of the exit is only a
 * warning.
 */
void exits_call_done(Cycle *cycle, const Error *failure);

/*
 * Offers the load exit each plain copy that needs a refresh. A member that the exit has loaded continues as
 * after a load by hand, from a synchpoint fixed before the exit began. The cycle's goal moves past the end of
 * the load.
 */
MUST_CHECK bool exits_call_load(Cycle *cycle, Error *error);

#endif
