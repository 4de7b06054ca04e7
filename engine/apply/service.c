#include "engine/apply/service.h"

#include "engine/apply/backoff.h"
#include "engine/apply/follower.h"
#include "engine/lease.h"

#include <pthread.h>

#define WINDING_UP_POLL (20 * MILLISECOND)

typedef struct Service {
    Roster *roster;
    Summary *summary;
    const Log *given; /* which one thread at a time may use */
    pthread_mutex_t log_lock;
    Crew crew;
    Lease lease;
    Backoff backoff;
    struct {
        Follower **items;
        size_t count;
    } followers;
    TextList finished; /* with `until_idle`: the sets that have had their turn */
    size_t failures;
} Service;

bool roster_read(Roster *roster, Error *error)
{
    const ServerRow *server = NULL;
    arena_reset(&roster->arena);
    roster->sets = (Sets){0};
    if ((!roster->control &&
         !workspace_open(roster->workspace, roster->server, OPEN_EXISTING, &roster->control, error)) ||
        !(catalog_find(roster->control, &roster->arena, &server, error) || store_blame(&set_table, error)) ||
        (server &&
         !sets_read(roster->control, roster->qualifier, NULL, &roster->arena, &roster->sets, error)))
        return false;
    if (!server || roster->sets.count == 0) {
        error_set(error, MSG_NO_SETS, "%s has no set with the Apply qualifier %s",
                  roster->control->address.label, roster->qualifier);
        return FAIL_ADVISING(error, "Check --control; 'dpr set list' shows the sets of a control server.");
    }
    roster->control_id = server->id;
    return true;
}

static void pass_message(void *context, Severity severity, const char *line)
{
    Service *service = context;
    pthread_mutex_lock(&service->log_lock);
    service->given->message(service->given->context, severity, line);
    pthread_mutex_unlock(&service->log_lock);
}

static void pass_progress(void *context, const Progress *progress)
{
    Service *service = context;
    pthread_mutex_lock(&service->log_lock);
    service->given->progress(service->given->context, progress);
    pthread_mutex_unlock(&service->log_lock);
}

static void reap(Service *service, bool all)
{
    Arena *arena = &service->roster->workspace->arena;
    for (size_t i = service->followers.count; i-- > 0;) {
        Follower *follower = service->followers.items[i];
        if (!all && !follower_has_ended(follower))
            continue;
        if (service->crew.request->until_idle)
            texts_add(arena, &service->finished, arena_text(arena, follower_set(follower)));
        service->failures += !follower_finish(follower, service->summary);
        service->followers.items[i] = service->followers.items[--service->followers.count];
    }
}

static void halt_all(Service *service)
{
    atomic_store(&service->crew.halt, true);
    reap(service, true);
    atomic_store(&service->crew.halt, false);
}

static bool is_followed(const Service *service, const char *set)
{
    for (size_t i = 0; i < service->followers.count; i++)
        if (text_equal(follower_set(service->followers.items[i]), set))
            return true;
    return texts_find(&service->finished, set) != NOT_FOUND;
}

static bool man_sets(Service *service, Error *error)
{
    Roster *roster = service->roster;
    roster->workspace->mark = lease_mark(&service->lease);
    roster->workspace->deposed = service->lease.deposed;
    for (size_t i = 0; i < roster->sets.count; i++) {
        const SetRow *set = &roster->sets.items[i];
        if (set->activate == ACTIVATE_OFF || is_followed(service, set->name))
            continue;
        Follower *follower = follower_start(&service->crew, set->name, error);
        if (!follower)
            return false;
        *LIST_PUSH(&roster->workspace->arena, service->followers) = follower;
    }
    return true;
}

static bool supervise(Service *service, Error *error)
{
    const int64_t began = clock_ticks();
    reap(service, false);
    if (!roster_read(service->roster, error) || !lease_tend(&service->lease, service->roster->control, error))
        return false;
    if (service->lease.state == LEASE_STANDBY)
        halt_all(service);
    if (service->lease.state == LEASE_STOPPED)
        atomic_store(&service->crew.wind_up, true);
    if (service->lease.state != LEASE_HELD)
        return true;
    atomic_store(&service->crew.tenure.confirmed_at, began);
    return man_sets(service, error);
}

static bool is_over(const Service *service)
{
    const bool idle = service->crew.request->until_idle && service->lease.state == LEASE_HELD &&
                      service->backoff.pause == 0;
    return log_stop_requested(service->given) ||
           (service->followers.count == 0 && (idle || service->lease.state == LEASE_STOPPED));
}

/* Fails only where the qualifier has no sets any more. */
static bool serve(Service *service, Error *error)
{
    Roster *roster = service->roster;
    const Log *log = &service->crew.log;
    while (!is_over(service)) {
        const bool hurried = service->lease.state == LEASE_STOPPED || service->crew.request->until_idle;
        log_pause(log, hurried ? WINDING_UP_POLL : LEASE_POLL);
        if (backoff_is_waiting(&service->backoff) || log_stop_requested(log))
            continue;
        if (supervise(service, error)) {
            backoff_recover(&service->backoff);
            continue;
        }
        if (error->id == MSG_NO_SETS)
            return false;
        if (error->kind == ERROR_CONNECTION) {
            workspace_disconnect(roster->workspace);
            roster->control = NULL;
        }
        backoff_fail(&service->backoff, log, SECOND, 0, error);
    }
    return !service->crew.request->until_idle || service->failures == 0 ||
           FAIL(error, MSG_SETS_FAILED, "%zu set%s of the qualifier %s failed", service->failures,
                text_plural((int64_t)service->failures), roster->qualifier);
}

/* The sessions that were opened so far speak to the log directly, so the service starts with none. */
bool service_run(Roster *roster, const ApplyRequest *request, Summary *summary, Error *error)
{
    Workspace *workspace = roster->workspace;
    const Log *given = workspace->log;
    Service service = {.roster = roster,
                       .summary = summary,
                       .given = given,
                       .log_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lease = lease_make(roster->qualifier,
                                           arena_format(&workspace->arena, "Apply %s", roster->qualifier))};
    Crew *crew = &service.crew;
    crew->workspace = workspace;
    crew->request = request;
    crew->control = roster->server = arena_text(&workspace->arena, roster->control->address.name);
    crew->qualifier = roster->qualifier;
    crew->log = (Log){.context = &service,
                      .message = given->message ? pass_message : NULL,
                      .progress = given->progress ? pass_progress : NULL,
                      .stop = given->stop,
                      .halt = &crew->halt};
    crew->tenure.token = service.lease.token;
    workspace_disconnect(workspace);
    roster->control = NULL;
    workspace->log = &crew->log;

    bool ok = roster_read(roster, error) &&
              (lease_tend(&service.lease, roster->control, error) || error->kind == ERROR_BUSY);
    if (ok) {
        if (service.lease.state != LEASE_STANDBY)
            log_notice(given, MSG_APPLY_STARTED,
                       "%s is following its sources, until 'dpr stop', Ctrl-C or SIGTERM.",
                       service.lease.title);
        if (given->started)
            given->started(given->context);
        if (!supervise(&service, error))
            backoff_fail(&service.backoff, &crew->log, SECOND, 0, error);
        error_clear(error);
        ok = serve(&service, error);
    }
    halt_all(&service);
    lease_release(&service.lease, roster->control);
    if (ok)
        log_notice(given, MSG_APPLY_STOPPED, "%s has stopped.", service.lease.title);

    workspace_disconnect(workspace);
    workspace->log = given;
    backoff_recover(&service.backoff);
    pthread_mutex_destroy(&service.log_lock);
    return ok;
}
