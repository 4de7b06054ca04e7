/* dpr load begin and dpr load end: the two halves of a full refresh that the operator makes with other tools.
 */
#ifndef DPR_ENGINE_COMMANDS_MANUAL_LOAD_H
#define DPR_ENGINE_COMMANDS_MANUAL_LOAD_H

#include "engine/setup/set.h"

/* Deactivates the set, and has the source keep every change from now on. */
MUST_CHECK bool admin_begin_load(Context *ctx, const SetName *set, Error *error);
/* Has the set go on from there without a refresh, and activates it. */
MUST_CHECK bool admin_end_load(Context *ctx, const SetName *set, Error *error);

#endif
