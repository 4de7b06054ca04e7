/*
 * dpr replicate and dpr unreplicate: set up or remove a whole replication in one command. Both are safe to
 * run again.
 */
#ifndef DPR_ENGINE_COMMANDS_REPLICATE_H
#define DPR_ENGINE_COMMANDS_REPLICATE_H

#include "engine/apply/state.h"
#include "engine/setup/replication_plan.h"
#include "engine/setup/teardown.h"

/*
 * Checks everything, sets up what is missing, and runs one cycle. `follow` becomes the request with which
 * Apply continues.
 */
MUST_CHECK bool replicate_command_run(Context *ctx, const ReplicateRequest *request, Summary *summary,
                                      ApplyRequest *follow, Error *error);
/* Makes only the checks of replicate_command_run(). */
MUST_CHECK bool replicate_command_check(Context *ctx, const ReplicateRequest *request, Error *error);
/*
 * dpr replicate --choose-only: stores the request as a table rule of an existing set, and changes no member.
 */
MUST_CHECK bool replicate_command_choose(Context *ctx, const ReplicateRequest *request, Error *error);
/* dpr unreplicate: applies the pending changes, unless it is to discard them, and removes the replication. */
MUST_CHECK bool replicate_command_remove(Context *ctx, const UnreplicateRequest *request, Summary *summary,
                                         Error *error);

#endif
