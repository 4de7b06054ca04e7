#include "engine/apply/apply.h"

#include "base/clock.h"
#include "engine/apply/cycle.h"
#include "engine/apply/service.h"
#include "engine/naming.h"

#define RECONNECT_PAUSE (500 * MILLISECOND)

enum {
    RECONNECTS = 2
};

static bool run_set(Roster *roster, const char *name, const ApplyRequest *request, Summary *summary,
                    Error *error)
{
    if (!roster_read(roster, error))
        return false;
    for (size_t i = 0; i < roster->sets.count; i++) {
        const SetRow *set = &roster->sets.items[i];
        const Subscription subscription = {.workspace = roster->workspace,
                                           .control = roster->control,
                                           .key = {roster->control_id, set->qualifier, set->name},
                                           .set = *set};
        if (!text_equal(set->name, name))
            continue;
        if (set->activate != ACTIVATE_OFF)
            return cycle_run_once(&subscription, request, false, summary, error);
        log_notice(roster->workspace->log, MSG_INACTIVE, "The set %s is inactive.",
                   subscription_label(&subscription, &roster->arena));
    }
    return true;
}

/* A connection that was lost on the way is made again. A server that cannot be reached at all is not waited
 * for. */
static bool run_set_patiently(Roster *roster, const char *name, const ApplyRequest *request, Summary *summary,
                              Error *error)
{
    for (int attempt = 0;; attempt++) {
        if (run_set(roster, name, request, summary, error))
            return true;
        if (error->kind != ERROR_CONNECTION)
            return false;
        workspace_disconnect(roster->workspace);
        roster->control = NULL;
        if (attempt == RECONNECTS || (attempt == 0 && error->id == MSG_CONNECT))
            return false;
        log_error(roster->workspace->log, SEVERITY_WARNING, error);
        error_clear(error);
        log_pause(roster->workspace->log, RECONNECT_PAUSE << attempt);
    }
}

static bool run_once(Roster *roster, const ApplyRequest *request, Summary *summary, Error *error)
{
    Arena *arena = &roster->workspace->arena;
    TextList names = {0};
    bool ok = true;
    for (size_t i = 0; i < roster->sets.count; i++)
        texts_add(arena, &names, arena_text(arena, roster->sets.items[i].name));
    for (size_t i = 0; i < names.count && error->id != MSG_INTERRUPTED; i++) {
        Error failure = {0};
        if (run_set_patiently(roster, names.items[i], request, summary, &failure))
            continue;
        if (!ok)
            log_error(roster->workspace->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok;
}

bool apply_run(Workspace *workspace, const ApplyRequest *request, Summary *summary, Error *error)
{
    Roster roster = {.workspace = workspace, .server = request->control};
    const bool ok = naming_qualifier("Apply qualifier", request->qualifier, &workspace->arena,
                                     &roster.qualifier, error) &&
                    roster_read(&roster, error) &&
                    (!request->clear_trail || trail_clear(roster.control, roster.qualifier, error)) &&
                    (request->once ? run_once(&roster, request, summary, error)
                                   : service_run(&roster, request, summary, error));
    arena_free(&roster.arena);
    return ok;
}
