#include "engine/service/launcher.h"

#include "base/clock.h"
#include "engine/apply/cycle.h"
#include "engine/apply/plan.h"
#include "engine/lease.h"
#include "engine/service/worker.h"
#include "engine/sql/naming.h"
#include "engine/twoway/replica_cycle.h"

#include <pthread.h>

#define RECONNECT_PAUSE (500 * MILLISECOND)

enum {
    RECONNECTS = 2
};

static bool run_set(QualifierSets *qualifier_sets, const char *name, const ApplyRequest *request,
                    Summary *summary, Error *error)
{
    if (!qualifier_sets_read(qualifier_sets, error))
        return false;
    for (size_t i = 0; i < qualifier_sets->sets.count; i++) {
        const SetRow *set = &qualifier_sets->sets.items[i];
        const Subscription subscription = {.ctx = qualifier_sets->ctx,
                                           .control = qualifier_sets->control,
                                           .key = {qualifier_sets->control_id, set->qualifier, set->name},
                                           .set = *set};
        if (!text_equal(set->name, name))
            continue;
        if (set->activate != ACTIVATE_OFF)
            return cycle_run_once(&subscription, request, false, summary, error);
        log_notice(qualifier_sets->ctx->log, MSG_INACTIVE, "The set %s is inactive.",
                   subscription_label(&subscription, &qualifier_sets->arena));
    }
    return true;
}

/* A connection that was lost on the way is made again. A server that cannot be reached at all is not waited
 * for. */
static bool run_set_patiently(QualifierSets *qualifier_sets, const char *name, const ApplyRequest *request,
                              Summary *summary, Error *error)
{
    for (int attempt = 0;; attempt++) {
        if (run_set(qualifier_sets, name, request, summary, error))
            return true;
        if (error->kind != ERROR_CONNECTION)
            return false;
        context_disconnect(qualifier_sets->ctx);
        qualifier_sets->control = NULL;
        if (attempt == RECONNECTS || (attempt == 0 && error->id == MSG_CONNECT))
            return false;
        log_error(qualifier_sets->ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
        log_pause(qualifier_sets->ctx->log, RECONNECT_PAUSE << attempt);
    }
}

static bool run_once(QualifierSets *qualifier_sets, const ApplyRequest *request, Summary *summary,
                     Error *error)
{
    Arena *arena = &qualifier_sets->ctx->arena;
    TextList names = {0};
    bool ok = true;
    for (size_t i = 0; i < qualifier_sets->sets.count; i++)
        texts_add(arena, &names, arena_text(arena, qualifier_sets->sets.items[i].name));
    for (size_t i = 0; i < names.count && error->id != MSG_INTERRUPTED; i++) {
        Error failure = {0};
        if (run_set_patiently(qualifier_sets, names.items[i], request, summary, &failure))
            continue;
        if (!ok)
            log_error(qualifier_sets->ctx->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok;
}

bool apply_run(Context *ctx, const ApplyRequest *request, Summary *summary, Error *error)
{
    QualifierSets qualifier_sets = {.ctx = ctx, .server = request->control};
    const bool ok =
        naming_qualifier("Apply qualifier", request->qualifier, &ctx->arena, &qualifier_sets.qualifier,
                         error) &&
        qualifier_sets_read(&qualifier_sets, error) &&
        (!request->clear_trail || trail_clear(qualifier_sets.control, qualifier_sets.qualifier, error)) &&
        (request->once ? run_once(&qualifier_sets, request, summary, error)
                       : service_run(&qualifier_sets, request, summary, error));
    arena_free(&qualifier_sets.arena);
    return ok;
}

#define WINDING_UP_POLL (20 * MILLISECOND)

typedef struct Service {
    QualifierSets *qualifier_sets;
    Summary *summary;
    const Log *given; /* which one thread at a time may use */
    pthread_mutex_t log_lock;
    WorkerPool pool;
    Lease lease;
    Backoff backoff;
    struct {
        Worker **items;
        size_t count;
    } workers;
    TextList finished; /* with `until_idle`: the sets that have had their turn */
    size_t failures;
} Service;

bool qualifier_sets_read(QualifierSets *qualifier_sets, Error *error)
{
    const ServerRow *server = NULL;
    arena_reset(&qualifier_sets->arena);
    qualifier_sets->sets = (Sets){0};
    if ((!qualifier_sets->control && !context_open(qualifier_sets->ctx, qualifier_sets->server, OPEN_EXISTING,
                                                   &qualifier_sets->control, error)) ||
        !(catalog_find(qualifier_sets->control, &qualifier_sets->arena, &server, error) ||
          store_blame(&set_table, error)) ||
        (server && !sets_read(qualifier_sets->control, qualifier_sets->qualifier, NULL,
                              &qualifier_sets->arena, &qualifier_sets->sets, error)))
        return false;
    if (!server || qualifier_sets->sets.count == 0) {
        error_set(error, MSG_NO_SETS, "%s has no set with the Apply qualifier %s",
                  qualifier_sets->control->address.label, qualifier_sets->qualifier);
        return FAIL_ADVISING(error, "Check --control; 'dpr set list' shows the sets of a control server.");
    }
    qualifier_sets->control_id = server->id;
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
    Arena *arena = &service->qualifier_sets->ctx->arena;
    for (size_t i = service->workers.count; i-- > 0;) {
        Worker *worker = service->workers.items[i];
        if (!all && !worker_has_ended(worker))
            continue;
        if (service->pool.request->until_idle)
            texts_add(arena, &service->finished, arena_text(arena, worker_set(worker)));
        service->failures += !worker_finish(worker, service->summary);
        service->workers.items[i] = service->workers.items[--service->workers.count];
    }
}

static void halt_all(Service *service)
{
    atomic_store(&service->pool.halt, true);
    reap(service, true);
    atomic_store(&service->pool.halt, false);
}

static bool is_followed(const Service *service, const char *set)
{
    for (size_t i = 0; i < service->workers.count; i++)
        if (text_equal(worker_set(service->workers.items[i]), set))
            return true;
    return texts_find(&service->finished, set) != NOT_FOUND;
}

static bool man_sets(Service *service, Error *error)
{
    QualifierSets *qualifier_sets = service->qualifier_sets;
    qualifier_sets->ctx->mark = lease_mark(&service->lease);
    qualifier_sets->ctx->previous_holder = service->lease.previous_holder;
    for (size_t i = 0; i < qualifier_sets->sets.count; i++) {
        const SetRow *set = &qualifier_sets->sets.items[i];
        if (set->activate == ACTIVATE_OFF || is_followed(service, set->name))
            continue;
        Worker *worker = worker_start(&service->pool, set->name, error);
        if (!worker)
            return false;
        *LIST_PUSH(&qualifier_sets->ctx->arena, service->workers) = worker;
    }
    return true;
}

static bool supervise(Service *service, Error *error)
{
    const int64_t began = clock_ticks();
    reap(service, false);
    if (!qualifier_sets_read(service->qualifier_sets, error) ||
        !lease_maintain(&service->lease, service->qualifier_sets->control, error))
        return false;
    if (service->lease.state == LEASE_STANDBY)
        halt_all(service);
    if (service->lease.state == LEASE_STOPPED)
        atomic_store(&service->pool.wind_up, true);
    if (service->lease.state != LEASE_HELD)
        return true;
    atomic_store(&service->pool.held_lease.confirmed_at, began);
    return man_sets(service, error);
}

static bool is_over(const Service *service)
{
    const bool idle = service->pool.request->until_idle && service->lease.state == LEASE_HELD &&
                      service->backoff.pause == 0;
    return log_stop_requested(service->given) ||
           (service->workers.count == 0 && (idle || service->lease.state == LEASE_STOPPED));
}

/* Fails only where the qualifier has no sets any more. */
static bool serve(Service *service, Error *error)
{
    QualifierSets *qualifier_sets = service->qualifier_sets;
    const Log *log = &service->pool.log;
    while (!is_over(service)) {
        const bool hurried = service->lease.state == LEASE_STOPPED || service->pool.request->until_idle;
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
            context_disconnect(qualifier_sets->ctx);
            qualifier_sets->control = NULL;
        }
        backoff_fail(&service->backoff, log, SECOND, 0, error);
    }
    return !service->pool.request->until_idle || service->failures == 0 ||
           FAIL(error, MSG_SETS_FAILED, "%zu set%s of the qualifier %s failed", service->failures,
                text_plural((int64_t)service->failures), qualifier_sets->qualifier);
}

/* The sessions that were opened so far speak to the log directly, so the service starts with none. */
bool service_run(QualifierSets *qualifier_sets, const ApplyRequest *request, Summary *summary, Error *error)
{
    Context *ctx = qualifier_sets->ctx;
    const Log *given = ctx->log;
    Service service = {.qualifier_sets = qualifier_sets,
                       .summary = summary,
                       .given = given,
                       .log_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lease = lease_make(qualifier_sets->qualifier,
                                           arena_format(&ctx->arena, "Apply %s", qualifier_sets->qualifier))};
    WorkerPool *pool = &service.pool;
    pool->ctx = ctx;
    pool->request = request;
    pool->control = qualifier_sets->server = arena_text(&ctx->arena, qualifier_sets->control->address.name);
    pool->qualifier = qualifier_sets->qualifier;
    pool->log = (Log){.context = &service,
                      .message = given->message ? pass_message : NULL,
                      .progress = given->progress ? pass_progress : NULL,
                      .stop = given->stop,
                      .halt = &pool->halt};
    pool->held_lease.token = service.lease.token;
    context_disconnect(ctx);
    qualifier_sets->control = NULL;
    ctx->log = &pool->log;

    bool ok = qualifier_sets_read(qualifier_sets, error) &&
              (lease_maintain(&service.lease, qualifier_sets->control, error) || error->kind == ERROR_BUSY);
    if (ok) {
        if (service.lease.state != LEASE_STANDBY)
            log_notice(given, MSG_APPLY_STARTED,
                       "%s is following its sources, until 'dpr stop', Ctrl-C or SIGTERM.",
                       service.lease.title);
        if (given->started)
            given->started(given->context);
        if (!supervise(&service, error))
            backoff_fail(&service.backoff, &pool->log, SECOND, 0, error);
        error_clear(error);
        ok = serve(&service, error);
    }
    halt_all(&service);
    lease_release(&service.lease, qualifier_sets->control);
    if (ok)
        log_notice(given, MSG_APPLY_STOPPED, "%s has stopped.", service.lease.title);

    context_disconnect(ctx);
    ctx->log = given;
    backoff_recover(&service.backoff);
    pthread_mutex_destroy(&service.log_lock);
    return ok;
}

#define SINGLE_RUN_PAUSE (250 * MILLISECOND)
enum {
    SINGLE_RUN_ATTEMPTS = 3
};

bool cycle_run_once(const Subscription *subscription, const ApplyRequest *request, bool protect_outside,
                    Summary *summary, Error *error)
{
    static const ApplyRequest plain = {.once = true};
    SetRunner runner = {.subscription = *subscription,
                        .request = request ? request : &plain,
                        .two_way = &two_way_ops,
                        .summary = summary,
                        .due = true,
                        .protect_outside = protect_outside};
    bool ok = cycle_run(&runner, error);
    for (int attempt = 1;
         !ok && error->kind == ERROR_BUSY && error->id != MSG_OVERTAKEN && attempt < SINGLE_RUN_ATTEMPTS;
         attempt++) {
        log_error(subscription->ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
        log_pause(subscription->ctx->log, attempt * SINGLE_RUN_PAUSE);
        ok = cycle_run(&runner, error);
    }
    ok = ok && (!runner.owes_cycle || cycle_run(&runner, error));
    plan_forget(&runner.plan);
    return ok;
}
