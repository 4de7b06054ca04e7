#include "engine/commands/init.h"

bool init_command_create(Context *ctx, const char *server, UnitChoice units, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!context_open(ctx, server, OPEN_OR_CREATE, &session, error) ||
        !replica_check_units(session, units, error) ||
        !context_prepare(ctx, session, ADDED_BY_ADMIN, &row, error) || !catalog_upgrade(session, error) ||
        !session_begin(session, ACCESS_WRITE, error) ||
        !session_end(session,
                     catalog_create(session, ADDED_BY_ADMIN, error) &&
                         replica_set_units(session, units, error),
                     error))
        return false;
    log_notice(ctx->log, MSG_CONTROL_READY, "%s has its control tables.", session->address.label);
    return true;
}

bool init_command_drop(Context *ctx, const char *server, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!context_open(ctx, server, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, &ctx->arena, &row, error) ||
        (row && !(context_unprepare(session, error) && catalog_find(session, &ctx->arena, &row, error))))
        return false;
    if (row) {
        error_set(error, MSG_CONTROL_IN_USE, "the control tables of %s are in use", session->address.label);
        return FAIL_ADVISING(error, "First remove its registrations, and the sets that it controls, feeds or "
                                    "is written by.");
    }
    log_notice(ctx->log, MSG_REMOVED, "%s has no control tables now.", session->address.label);
    return true;
}
