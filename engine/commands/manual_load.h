/*
 * dpr load begin and dpr load end: a full refresh in which the operator loads the targets with other tools.
 */
#ifndef DPR_ENGINE_COMMANDS_MANUAL_LOAD_H
#define DPR_ENGINE_COMMANDS_MANUAL_LOAD_H

#include "engine/setup/set.h"

/* Deactivates the set, and has the source keep every change from now on. */
MUST_CHECK bool manual_load_begin(Context *ctx, const SetName *set, Error *error);
/* Activates the set, and has it continue from where the load began, without a refresh. */
MUST_CHECK bool manual_load_end(Context *ctx, const SetName *set, Error *error);

#endif
