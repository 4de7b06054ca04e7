/* dpr replicate, unreplicate, cutover and unfence. */
#include "engine/commands/replicate.h"
#include "base/clock.h"
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"
#include "engine/commands/cutover.h"
#include "engine/service/launcher.h"

bool check_replicate(const Arguments *arguments, Error *error)
{
    if (argument_flag(arguments, P_TWO_WAY) && arguments->given[P_TGTTYPE]) {
        error_set(error, MSG_USAGE, "--two-way makes replicas, and --type asks for read-only targets");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    if (argument_flag(arguments, P_BEFORE_IMAGES) && !argument_is(arguments, P_TGTTYPE, "*HISTORY")) {
        error_set(error, MSG_USAGE, "--before-images is for targets that have a row for each change");
        return FAIL_ADVISING(error, "Add --type history.");
    }
    if (argument_flag(arguments, P_REPLACE) && !argument_flag(arguments, P_LOAD)) {
        error_set(error, MSG_USAGE, "--replace loads the target, and --no-load says not to");
        return FAIL_ADVISING(error, "Give only one of them.");
    }
    return true;
}

bool run_replicate(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const ReplicateRequest request = {.table_selection = chosen_tables(arguments),
                                      .control = argument_text(arguments, P_CTLSVR),
                                      .qualifier = argument_text(arguments, P_APYQUAL),
                                      .structure = argument_flag(arguments, P_TWO_WAY)
                                                       ? STRUCTURE_REPLICA
                                                       : requested_structure(arguments, P_TGTTYPE),
                                      .history = argument_is(arguments, P_TGTTYPE, "*HISTORY"),
                                      .before_images = argument_flag(arguments, P_BEFORE_IMAGES),
                                      .replace = argument_flag(arguments, P_REPLACE),
                                      .once = argument_flag(arguments, P_ONCE) || call->ctx->dry_run,
                                      .no_load = !argument_flag(arguments, P_LOAD),
                                      .data_only = argument_flag(arguments, P_DATA_ONLY),
                                      .wal = argument_flag(arguments, P_WAL),
                                      .gives_level = arguments->given[P_CONFLICT],
                                      .level = requested_level(arguments),
                                      .resolve = requested_resolution(arguments),
                                      .units = requested_units(arguments)};
    if (!check_replicate(arguments, error))
        return false;
    if (argument_flag(arguments, P_CHOOSE_ONLY))
        return replicate_command_choose(call->ctx, &request, error);
    const bool follows = !request.once;
    if (!start_logging(call, follows, error))
        return false;

    Summary summary = {0};
    ApplyRequest follow = {0};
    if (!finish_with_summary(call, &summary,
                             replicate_command_run(call->ctx, &request, &summary, &follow, error)))
        return false;
    follow.log_cycles = logs_cycles(call);
    return !follows || finish_with_summary(call, &summary, apply_run(call->ctx, &follow, &summary, error));
}

static UnreplicateRequest named_replication(const Arguments *arguments)
{
    return (UnreplicateRequest){.source = argument_text(arguments, P_FROM),
                                .target = argument_text(arguments, P_TO),
                                .control = argument_text(arguments, P_CTLSVR),
                                .qualifier = argument_text(arguments, P_APYQUAL),
                                .discard = argument_flag(arguments, P_DISCARD)};
}

bool run_unreplicate(Invocation *call, Error *error)
{
    const UnreplicateRequest request = named_replication(call->arguments);
    Summary summary = {0};
    return finish_with_summary(call, &summary,
                               replicate_command_remove(call->ctx, &request, &summary, error));
}

/* A signal gives exit status 0 only after the cutover itself has finished. */
bool run_cutover(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const CutoverRequest request = {.replication = named_replication(arguments),
                                    .quiet_time = argument_number(arguments, P_REST, SECOND),
                                    .wait = argument_number(arguments, P_WAIT_FOR_REST, 0),
                                    .verify = argument_flag(arguments, P_COMPARE_FIRST),
                                    .fence = argument_flag(arguments, P_FENCE),
                                    .reverse = argument_flag(arguments, P_REVERSE)};
    const bool follows = request.reverse && !argument_flag(arguments, P_ONCE) && !call->ctx->dry_run;
    Summary summary = {0};
    ApplyRequest follow = {0};
    if (!finish_with_summary(call, &summary,
                             cutover_command_run(call->ctx, &request, &summary, &follow, error)) ||
        !start_logging(call, follows, error))
        return false;
    follow.log_cycles = logs_cycles(call);
    return !follows || finish_with_summary(call, &summary, apply_run(call->ctx, &follow, &summary, error));
}

bool run_unfence(Invocation *call, Error *error)
{
    return cutover_command_unfence(call->ctx, argument_text(call->arguments, P_SERVER), error);
}
