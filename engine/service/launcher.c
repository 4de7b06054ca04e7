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

bool qualifier_sets_read(QualifierSets *qualifier_sets, Error *error)
{
    const ServerRow *server = NULL;
    arena_reset(&qualifier_sets->arena);
    qualifier_sets->sets = (Sets){0};
    if ((!qualifier_sets->control && !context_open(qualifier_sets->ctx, qualifier_sets->server, OPEN_EXISTING,
                                                   &qualifier_sets->control, error)) ||
        !(catalog_find(qualifier_sets->control, &qualifier_sets->arena, &server, error) ||
          store_fail(&set_table, error)) ||
        (server && !sets_read(qualifier_sets->control, qualifier_sets->qualifier, NULL,
                              &qualifier_sets->arena, &qualifier_sets->sets, error)))
        return false;
    if (!server || qualifier_sets->sets.count == 0) {
        error_set(error, MSG_NO_SETS, "%s has no set with the Apply qualifier %s",
                  qualifier_sets->control->address.label, qualifier_sets->qualifier);
        return FAIL_ADVISING(error, "Check --control; 'dpr set list' shows the sets of a control server.");
    }
    session_hasten_writes(qualifier_sets->control);
    qualifier_sets->control_id = server->id;
    return true;
}

/* ---- One cycle of each set ---- */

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
    ok = ok && (!runner.needs_another_cycle || cycle_run(&runner, error));
    plan_forget(&runner.plan);
    return ok;
}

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

/* Reconnects after a lost connection, but does not wait for a server that was unreachable from the start. */
static bool run_set_reconnecting(QualifierSets *qualifier_sets, const char *name, const ApplyRequest *request,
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
        if (run_set_reconnecting(qualifier_sets, names.items[i], request, summary, &failure))
            continue;
        if (!ok)
            log_error(qualifier_sets->ctx->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok;
}

/* ---- Until stopped ---- */

#define STOPPING_POLL (20 * MILLISECOND)

typedef struct Launcher {
    QualifierSets *qualifier_sets;
    Summary *summary;
    const Log *output; /* the caller's log, for one thread at a time */
    pthread_mutex_t log_lock;
    WorkerPool pool;
    Lease lease;
    Backoff backoff;
    struct {
        Worker **items;
        size_t count;
    } workers;
    TextList finished; /* with `until_idle`: the sets whose workers have ended */
    size_t failures;
} Launcher;

static void pass_message(void *context, Severity severity, const char *line)
{
    Launcher *launcher = context;
    pthread_mutex_lock(&launcher->log_lock);
    launcher->output->message(launcher->output->context, severity, line);
    pthread_mutex_unlock(&launcher->log_lock);
}

static void pass_progress(void *context, const Progress *progress)
{
    Launcher *launcher = context;
    pthread_mutex_lock(&launcher->log_lock);
    launcher->output->progress(launcher->output->context, progress);
    pthread_mutex_unlock(&launcher->log_lock);
}

static void reap(Launcher *launcher, bool all)
{
    Arena *arena = &launcher->qualifier_sets->ctx->arena;
    for (size_t i = launcher->workers.count; i-- > 0;) {
        Worker *worker = launcher->workers.items[i];
        if (!all && !worker_has_ended(worker))
            continue;
        if (launcher->pool.request->until_idle)
            texts_add(arena, &launcher->finished, arena_text(arena, worker_set(worker)));
        launcher->failures += !worker_finish(worker, launcher->summary);
        launcher->workers.items[i] = launcher->workers.items[--launcher->workers.count];
    }
}

static void halt_all(Launcher *launcher)
{
    atomic_store(&launcher->pool.halt, true);
    reap(launcher, true);
    atomic_store(&launcher->pool.halt, false);
}

static bool has_worker(const Launcher *launcher, const char *set)
{
    for (size_t i = 0; i < launcher->workers.count; i++)
        if (text_equal(worker_set(launcher->workers.items[i]), set))
            return true;
    return texts_find(&launcher->finished, set) != NOT_FOUND;
}

static bool start_workers(Launcher *launcher, Error *error)
{
    QualifierSets *qualifier_sets = launcher->qualifier_sets;
    qualifier_sets->ctx->mark = lease_mark(&launcher->lease);
    qualifier_sets->ctx->previous_holder = launcher->lease.previous_holder;
    for (size_t i = 0; i < qualifier_sets->sets.count; i++) {
        const SetRow *set = &qualifier_sets->sets.items[i];
        if (set->activate == ACTIVATE_OFF || has_worker(launcher, set->name))
            continue;
        Worker *worker = worker_start(&launcher->pool, set->name, error);
        if (!worker)
            return false;
        *LIST_PUSH(&qualifier_sets->ctx->arena, launcher->workers) = worker;
    }
    return true;
}

static bool supervise(Launcher *launcher, Error *error)
{
    const int64_t began = clock_ticks();
    reap(launcher, false);
    if (!qualifier_sets_read(launcher->qualifier_sets, error) ||
        !lease_maintain(&launcher->lease, launcher->qualifier_sets->control, error))
        return false;
    if (launcher->lease.state == LEASE_STANDBY)
        halt_all(launcher);
    if (launcher->lease.state == LEASE_STOPPED)
        atomic_store(&launcher->pool.stopping, true);
    if (launcher->lease.state != LEASE_HELD)
        return true;
    atomic_store(&launcher->pool.held_lease.confirmed_at, began);
    return start_workers(launcher, error);
}

static bool is_over(const Launcher *launcher)
{
    const bool idle = launcher->pool.request->until_idle && launcher->lease.state == LEASE_HELD &&
                      launcher->backoff.pause == 0;
    return log_stop_requested(launcher->output) ||
           (launcher->workers.count == 0 && (idle || launcher->lease.state == LEASE_STOPPED));
}

/*
 * The launcher's loop. Fails where the qualifier has no sets any more, or with `until_idle` where a set
 * failed.
 */
static bool serve(Launcher *launcher, Error *error)
{
    QualifierSets *qualifier_sets = launcher->qualifier_sets;
    const Log *log = &launcher->pool.log;
    while (!is_over(launcher)) {
        const bool hurried = launcher->lease.state == LEASE_STOPPED || launcher->pool.request->until_idle;
        context_suspend(qualifier_sets->ctx);
        log_pause(log, hurried ? STOPPING_POLL : LEASE_POLL);
        if (backoff_is_waiting(&launcher->backoff) || log_stop_requested(log))
            continue;
        if (supervise(launcher, error)) {
            backoff_recover(&launcher->backoff);
            continue;
        }
        if (error->id == MSG_NO_SETS)
            return false;
        if (error->kind == ERROR_CONNECTION) {
            context_disconnect(qualifier_sets->ctx);
            qualifier_sets->control = NULL;
        }
        backoff_fail(&launcher->backoff, log, SECOND, 0, error);
    }
    return !launcher->pool.request->until_idle || launcher->failures == 0 ||
           FAIL(error, MSG_SETS_FAILED, "%zu set%s of the qualifier %s failed", launcher->failures,
                text_plural((int64_t)launcher->failures), qualifier_sets->qualifier);
}

/*
 * Runs until stopped. The sets have been read once. Sessions that are already open write to the log without
 * the lock, so they are closed first.
 */
static bool run_until_stopped(QualifierSets *qualifier_sets, const ApplyRequest *request, Summary *summary,
                              Error *error)
{
    Context *ctx = qualifier_sets->ctx;
    const Log *output = ctx->log;
    Launcher launcher = {.qualifier_sets = qualifier_sets,
                         .summary = summary,
                         .output = output,
                         .log_lock = PTHREAD_MUTEX_INITIALIZER,
                         .lease =
                             lease_make(qualifier_sets->qualifier,
                                        arena_format(&ctx->arena, "Apply %s", qualifier_sets->qualifier))};
    WorkerPool *pool = &launcher.pool;
    pool->ctx = ctx;
    pool->request = request;
    pool->control = qualifier_sets->server = arena_text(&ctx->arena, qualifier_sets->control->address.name);
    pool->qualifier = qualifier_sets->qualifier;
    pool->log = (Log){.context = &launcher,
                      .message = output->message ? pass_message : NULL,
                      .progress = output->progress ? pass_progress : NULL,
                      .stop = output->stop,
                      .halt = &pool->halt};
    pool->held_lease.token = launcher.lease.token;
    context_disconnect(ctx);
    qualifier_sets->control = NULL;
    ctx->log = &pool->log;

    bool ok = qualifier_sets_read(qualifier_sets, error) &&
              (lease_maintain(&launcher.lease, qualifier_sets->control, error) || error->kind == ERROR_BUSY);
    if (ok) {
        if (launcher.lease.state != LEASE_STANDBY)
            log_notice(output, MSG_APPLY_STARTED,
                       "%s is following its sources, until 'dpr stop', Ctrl-C or SIGTERM.",
                       launcher.lease.title);
        if (output->started)
            output->started(output->context);
        if (!supervise(&launcher, error))
            backoff_fail(&launcher.backoff, &pool->log, SECOND, 0, error);
        error_clear(error);
        ok = serve(&launcher, error);
    }
    halt_all(&launcher);
    lease_release(&launcher.lease, qualifier_sets->control);
    if (ok)
        log_notice(output, MSG_APPLY_STOPPED, "%s has stopped.", launcher.lease.title);

    context_disconnect(ctx);
    ctx->log = output;
    backoff_recover(&launcher.backoff);
    pthread_mutex_destroy(&launcher.log_lock);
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
                       : run_until_stopped(&qualifier_sets, request, summary, error));
    arena_free(&qualifier_sets.arena);
    return ok;
}
