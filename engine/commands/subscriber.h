/*
 * dpr subscriber remove: stops a source from keeping changes for a set whose control server is gone. 'dpr
 * subscriber list' is in engine/health/subscribers.h.
 */
#ifndef DPR_ENGINE_COMMANDS_SUBSCRIBER_H
#define DPR_ENGINE_COMMANDS_SUBSCRIBER_H

#include "engine/setup/set.h"

/*
 * It never opens the set's control server, which is given by name, by the start of its id, or as NULL for
 * any.
 */
MUST_CHECK bool subscriber_command_remove(Context *ctx, const char *source, const SetName *set, Error *error);

#endif
