/* The Capture program. Apply does the same work for itself, so this is for sources that no Apply is visiting.
 */
#include "engine/admin/registrations.h"

#include "base/clock.h"
#include "engine/capture/pruner.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/upkeep.h"

#include <inttypes.h>

#define PASS_INTERVAL (500 * MILLISECOND)
#define LONGEST_RETRY (10 * SECOND)

static bool capture_once(Workspace *workspace, const char *server, Session **source, int64_t *synchpoint,
                         Error *error)
{
    Arena arena = {0};
    const ServerRow *row = NULL;
    const Pass *head = NULL;
    bool ok = (*source || workspace_open(workspace, server, OPEN_EXISTING, source, error)) &&
              (catalog_find(*source, &arena, &row, error) || store_blame(&register_table, error));
    if (ok && !row) {
        error_set(error, MSG_NO_REGISTER_TABLE, "%s has no table %s, so there is nothing to capture",
                  (*source)->address.label, REGISTER_TABLE);
        ok = FAIL_ADVISING(error, "Check the server's name; 'dpr register add' registers a table.");
    }
    ok = ok && upkeep_renew(*source, NULL, &arena, error) && sequencer_pass(*source, &arena, &head, error) &&
         pruner_run(*source, error);
    *synchpoint = head ? head->synchpoint : 0;
    arena_free(&arena);
    return ok;
}

/* A server that was never reached is more likely misspelt than down, so that ends the command. */
static bool follow(Workspace *workspace, const char *server, Error *error)
{
    const Log *log = workspace->log;
    Session *source = NULL;
    const char *name = NULL;
    for (int64_t pause = PASS_INTERVAL; !log_stop_requested(log); log_pause(log, pause)) {
        int64_t synchpoint = 0;
        const bool ok = capture_once(workspace, name ? name : server, &source, &synchpoint, error);
        if (!ok && error->id == MSG_INTERRUPTED)
            break;
        if (!ok && error->kind != ERROR_BUSY && !(name && error->kind == ERROR_CONNECTION))
            return false;
        if (!name && source) {
            name = source->address.name;
            log_notice(log, MSG_CAPTURE_RUN, "Capture is following %s. Ctrl-C or SIGTERM stops it.",
                       source->address.label);
        }
        if (!ok && pause == PASS_INTERVAL)
            log_error(log, SEVERITY_WARNING, error);
        if (error->kind == ERROR_CONNECTION) {
            workspace_disconnect(workspace);
            source = NULL;
        }
        pause = ok ? PASS_INTERVAL : 2 * pause < LONGEST_RETRY ? 2 * pause : LONGEST_RETRY;
        error_clear(error);
    }
    error_clear(error);
    log_notice(log, MSG_CAPTURE_RUN, "Capture has stopped.");
    return true;
}

bool admin_capture(Workspace *workspace, const char *server, bool once, Error *error)
{
    Session *source = NULL;
    int64_t synchpoint = 0;
    if (!once)
        return follow(workspace, server, error);
    if (!capture_once(workspace, server, &source, &synchpoint, error))
        return false;
    log_notice(workspace->log, MSG_CAPTURE_RUN, "Capture of %s has reached synchpoint %" PRId64 ".",
               source->address.label, synchpoint);
    return true;
}
