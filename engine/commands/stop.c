#include "engine/commands/stop.h"

#include "engine/lease.h"
#include "engine/sql/naming.h"

static bool stop_process(Context *ctx, const char *server, const char *qualifier, const char *title,
                         bool wait, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!context_open(ctx, server, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, &ctx->arena, &row, error))
        return false;
    if (row)
        return lease_stop(session, qualifier, title, wait, error);
    error_set(error, MSG_NOT_RUNNING, "%s is not running on %s, which has no control tables", title,
              session->address.label);
    return FAIL_ADVISING(error, "Check the server's name.");
}

static const char *outcome(bool waited)
{
    return waited ? "has stopped" : "has been told to stop";
}

bool stop_command_apply(Context *ctx, const char *control, const char *qualifier, bool wait, Error *error)
{
    const char *name = NULL;
    if (!naming_qualifier("Apply qualifier", qualifier, &ctx->arena, &name, error))
        return false;
    const char *title = arena_format(&ctx->arena, "Apply %s", name);
    if (!stop_process(ctx, control, name, title, wait, error))
        return false;
    log_notice(ctx->log, MSG_APPLY_STOPPED, "%s %s.", title, outcome(wait));
    return true;
}

bool stop_command_capture(Context *ctx, const char *source, bool wait, Error *error)
{
    if (stop_process(ctx, source, CAPTURE_QUALIFIER, "Capture", wait, error)) {
        log_notice(ctx->log, MSG_CAPTURE_ENDING, "Capture %s.", outcome(wait));
        return true;
    }
    if (error->id == MSG_NOT_RUNNING) {
        error->id = MSG_CAPTURE_NOT_RUNNING;
        buffer_truncate(&error->advice, 0);
        error_advise(error, "Apply captures for itself, and 'dpr stop QUAL' ends that.");
    }
    return false;
}
