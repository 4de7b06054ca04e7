#include "engine/admin/control_tables.h"

#include "catalog/server.h"

bool admin_init(Workspace *workspace, const char *server, UnitChoice units, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!workspace_open(workspace, server, OPEN_OR_CREATE, &session, error) ||
        !two_way_check_units(session, units, error) ||
        !workspace_prepare(workspace, session, ADDED_BY_ADMIN, &row, error) ||
        !catalog_upgrade(session, error) || !session_begin(session, ACCESS_WRITE, error) ||
        !session_end(session,
                     catalog_create(session, ADDED_BY_ADMIN, error) &&
                         two_way_set_units(session, units, error),
                     error))
        return false;
    log_notice(workspace->log, MSG_CONTROL_READY, "%s has its control tables.", session->address.label);
    return true;
}

bool admin_uninit(Workspace *workspace, const char *server, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    if (!workspace_open(workspace, server, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, &workspace->arena, &row, error) ||
        (row &&
         !(workspace_unprepare(session, error) && catalog_find(session, &workspace->arena, &row, error))))
        return false;
    if (row) {
        error_set(error, MSG_CONTROL_IN_USE, "the control tables of %s are in use", session->address.label);
        return FAIL_ADVISING(error, "First remove its registrations, and the sets that it controls, feeds or "
                                    "is written by.");
    }
    log_notice(workspace->log, MSG_REMOVED, "%s has no control tables now.", session->address.label);
    return true;
}
