/* The doctor's checks of a server: its version, its control tables, and what the login may do there. */
#include "engine/health/checks.h"

#include "dialects/checkup.h"
#include "dialects/rights.h"
#include "engine/setup/authority.h"

#include <unistd.h>

bool check_table_rights(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    log_progress(session->log, (Progress){0});
    return log_may_continue(session->log, error) &&
           (!checkup || !checkup->check_table ||
            checkup->check_table(session, table, rights, triggers, diagnostics, error));
}

static bool identify(Session *session, Diagnostics *diagnostics, const char **login, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    const char *file = session->address.file;
    Rows facts;
    *login = "";
    if (!checkup) {
        diagnostics_pass(diagnostics, "%s answers", session->connection.product);
        diagnostics_note(diagnostics, MSG_NOT_CHECKED, NULL,
                         "dpr reaches it as a generic server, and cannot check the login's rights");
        return true;
    }
    if (!session_query(session, diagnostics->arena, &facts, error, "%s", checkup->identify))
        return false;
    *login = rows_text(&facts, 0, 1);
    diagnostics_pass(diagnostics, "%s %s%s%s%s", session->connection.product, rows_text(&facts, 0, 0),
                     **login ? ", as " : "", *login,
                     file && access(file, F_OK) != 0 ? "; the file is yet to be created" : "");
    return true;
}

/* If dpr can grant the missing rights, one command fixes them all, so they are reported as one problem. */
static void report_control_rights(const Session *session, const char *login, const Diagnostics *lacking,
                                  Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const RightOps *rights = session->dialect->rights;
    if (lacking->count > 0 && rights && rights->grant) {
        diagnostics_problem(
            diagnostics, MSG_RIGHT_MISSING,
            arena_format(arena, "As the owner of the control tables, run: dpr grant %s apply --server SERVER",
                         text_shell_word(arena, login)),
            "%s%s, which Apply needs", lacking->items[0].message,
            lacking->count > 1 ? arena_format(arena, " and rights on %zu more", lacking->count - 1) : "");
        return;
    }
    for (size_t i = 0; i < lacking->count; i++)
        diagnostics_add(diagnostics, &lacking->items[i]);
}

static bool check_control_tables(Session *session, const char *login, Diagnostics *diagnostics, Error *error)
{
    Arena *arena = diagnostics->arena;
    Diagnostics lacking = {.arena = arena, .subject = diagnostics->subject};
    TextList missing = {0};
    for (const ControlTable *const *table = control_tables; *table; table++) {
        const Name name = session_control_name(session, (*table)->name, arena);
        bool exists = false;
        if (!store_has(session, (*table)->since))
            continue;
        if (!session->dialect->schema->exists(session, &name, &exists, error) ||
            (exists && !check_table_rights(session, &name, authority_needs(AUTHORITY_APPLY, (*table)->name),
                                           false, &lacking, error)))
            return false;
        if (!exists)
            texts_add(arena, &missing, (*table)->name);
    }
    report_control_rights(session, login, &lacking, diagnostics);
    if (missing.count > 0)
        diagnostics_problem(diagnostics, MSG_DAMAGED_CONTROL,
                            "Restore what is missing from a backup, or set the replication up anew.",
                            "%s lacks the control table%s %s", session->address.label,
                            text_plural((int64_t)missing.count), texts_join(arena, &missing, ", "));
    else if (lacking.count == 0)
        diagnostics_pass(diagnostics, "its control tables are complete");
    return true;
}

static bool check_duties(Session *session, const ServerCheck *server, bool is_prepared,
                         Diagnostics *diagnostics, Error *error)
{
    const CheckupOps *checkup = session->dialect->checkup;
    const bool is_planned = server->is_planned_source || server->is_planned_target;
    const size_t before = diagnostics->raised;
    const unsigned duties = (!is_prepared && (is_planned || server->is_named) ? DUTY_PREPARE : 0U) |
                            (server->is_planned_source ? DUTY_CAPTURE : 0U) |
                            (server->is_planned_target ? DUTY_CREATE : 0U);
    if (checkup && !checkup->check_server(session, duties, diagnostics, error))
        return false;
    if (checkup && duties && diagnostics->raised == before)
        diagnostics_pass(diagnostics, "dpr may create %s there",
                         server->is_planned_target ? "tables" : "its control tables");
    if (is_planned && session->address.password_dropped)
        diagnostics_note(diagnostics, MSG_PASSWORD_NOT_KEPT,
                         "For 'dpr apply' and 'dpr status', put it into dpr.conf.",
                         "a password in a server's name serves only the command that it is typed in");
    if (!is_prepared && server->is_named && !is_planned)
        diagnostics_note(diagnostics, MSG_NOT_SET_UP,
                         "'dpr replicate' creates them, and keeps its sets at the target.",
                         "it has no control tables");
    return true;
}

bool check_server(Context *ctx, const ServerCheck *server, Diagnostics *diagnostics, Error *error)
{
    const OpenMode mode =
        server->is_planned_target && !server->is_planned_source ? OPEN_OR_PRETEND : OPEN_EXISTING;
    const ServerRow *row = NULL;
    const char *login = NULL;
    Session *session = NULL;
    Registrations registered = {0};
    if (!context_open(ctx, server->name, mode, &session, error) ||
        !identify(session, diagnostics, &login, error) ||
        !catalog_find(session, diagnostics->arena, &row, error) ||
        !check_duties(session, server, row != NULL, diagnostics, error))
        return false;
    if (row && (!check_control_tables(session, login, diagnostics, error) ||
                !check_source(ctx, session, server, diagnostics, error)))
        return false;
    return !server->is_planned_source ||
           ((!row || registrations_read(session, diagnostics->arena, &registered, error)) &&
            check_source_tables(session, &registered, diagnostics, error));
}
