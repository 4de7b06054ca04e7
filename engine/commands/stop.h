/*
 * dpr stop (ENDDPRAPY and ENDDPRCAP). The request goes through the database, so it reaches a process on any
 * machine. With `wait`, each function returns once the process has ended. A NULL server is *LOCAL.
 */
#ifndef DPR_ENGINE_COMMANDS_STOP_H
#define DPR_ENGINE_COMMANDS_STOP_H

#include "engine/context.h"

MUST_CHECK bool stop_command_apply(Context *ctx, const char *control, const char *qualifier, bool wait,
                                   Error *error);
MUST_CHECK bool stop_command_capture(Context *ctx, const char *source, bool wait, Error *error);

#endif
