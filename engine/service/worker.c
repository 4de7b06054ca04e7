#include "engine/service/worker.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/apply/cycle.h"
#include "engine/apply/plan.h"
#include "engine/capture/capture.h"
#include "engine/twoway/replica_cycle.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/*
 * The change marker is read often after a change, because another is likely, and less often as the source
 * stays idle.
 */
#define SHORTEST_POLL (5 * MILLISECOND)
#define LONGEST_POLL (100 * MILLISECOND)
#define CONTROL_POLL (500 * MILLISECOND)
/* How soon an idle set notices what no trigger reports, such as an altered table. */
#define IDLE_CYCLE_INTERVAL SECOND
#define LONGEST_IDLE_CYCLE_INTERVAL (20 * SECOND)
#define DEFAULT_INTERVAL DAY

/*
 * Polling cycles that find nothing take at most 1/N of the time: while the source is idle, and while it is
 * busy.
 */
enum {
    IDLE_SHARE = 400,
    BUSY_SHARE = 4
};

struct Worker {
    WorkerPool *pool;
    char *name;
    pthread_t thread;
    atomic_bool ended;
    Context ctx;
    SetRunner runner;
    Summary summary;
    Backoff backoff;
    bool failed;
    bool needs_retry; /* a cycle failed, not just a read of the control server or the change marker */
    bool done;

    /* From the control server. */
    Arena arena;
    int64_t read_at; /* by clock_ticks(), like all times below but `ran_at`; 0 forces a new read */
    const Event *event;
    Buffer settings;       /* a text of all that an operator can change */
    bool settings_changed; /* that text has changed since the last cycle */
    bool has_new_members;  /* members that no cycle has included yet */
    Buffer servers;        /* the source and the target that the sessions were opened for */

    int64_t looked_at;    /* for a comparison */
    Buffer change_marker; /* the source's, as last read */
    bool source_changed;
    int64_t poll;
    int64_t polled_at;
    int64_t idle_cost; /* duration of the last polling cycle, if it found nothing */
    int64_t ran_at;
};

static void disconnect(Worker *worker)
{
    Subscription *subscription = &worker->runner.subscription;
    plan_forget(&worker->runner.plan);
    context_disconnect(&worker->ctx);
    subscription->control = subscription->source = subscription->target = NULL;
    worker->read_at = 0;
}

static void note_settings(Worker *worker, const SetRow *set, const MemberCounts *members)
{
    Buffer now = {0};
    buffer_format(&now, "%d %" PRId64 " %" PRId64 " %" PRId64 " %d %d", (int)set->activate, set->statements,
                  members->all, members->disabled, set_was_edited(set),
                  set->status == STATUS_FAILED && !set->blocked_row);
    worker->has_new_members = worker->has_new_members || members->unseen > 0;
    worker->settings_changed = worker->settings_changed || members->unseen > 0 ||
                               !text_equal(buffer_text(&now), buffer_text(&worker->settings));
    buffer_free(&worker->settings);
    worker->settings = now;
}

static bool read_control(Worker *worker, Error *error)
{
    const WorkerPool *pool = worker->pool;
    Subscription *subscription = &worker->runner.subscription;
    Arena *arena = &worker->arena;
    const ServerRow *server = NULL;
    MemberCounts members;
    Sets sets = {0};
    if (subscription->control && !subscription->key.control_id)
        disconnect(worker);
    arena_reset(arena);
    if (!subscription->control) {
        if (!context_open(&worker->ctx, pool->control, OPEN_EXISTING, &subscription->control, error) ||
            !catalog_find(subscription->control, arena, &server, error))
            return false;
        session_hasten_writes(subscription->control);
        subscription->key = (SetKey){server ? arena_text(&worker->ctx.arena, server->id) : NULL,
                                     pool->qualifier, worker->name};
    }
    if (subscription->key.control_id &&
        !sets_read(subscription->control, pool->qualifier, worker->name, arena, &sets, error))
        return false;
    worker->done = sets.count == 0 || sets.items[0].activate == ACTIVATE_OFF;
    if (worker->done)
        return true;

    const SetRow *set = &sets.items[0];
    subscription->set = *set;
    const char *servers = arena_format(arena, "%s\n%s", set->source_server, set->target_server);
    const bool moved = !text_equal(servers, buffer_text(&worker->servers));
    buffer_truncate(&worker->servers, 0);
    buffer_add(&worker->servers, servers);
    if (moved && (subscription->source || subscription->target)) {
        worker->settings_changed = true;
        disconnect(worker);
        return read_control(worker, error);
    }
    worker->event = NULL;
    if (!members_count(subscription->control, set, &members, error) ||
        (set->timing.type != TIMING_INTERVAL &&
         !event_read_next(subscription->control, set, arena, &worker->event, error)))
        return false;
    note_settings(worker, set, &members);
    worker->read_at = clock_ticks();
    return true;
}

/*
 * NO_NUMBER for a set that runs only for events. A set with no timing is polled again when its settings
 * change.
 */
static int64_t interval_of(const Worker *worker)
{
    const Timing *timing = &worker->runner.subscription.set.timing;
    const int64_t interval = span_length(timing->interval);
    if (timing->type == TIMING_EVENT || (interval == NO_NUMBER && timing->type != TIMING_INTERVAL))
        return NO_NUMBER;
    return interval != NO_NUMBER                                        ? interval
           : worker->runner.needs_interval && !worker->settings_changed ? DEFAULT_INTERVAL
                                                                        : 0;
}

/*
 * The time until the interval is over. A clock that was set back must not delay the cycle by more than the
 * interval.
 */
static int64_t time_to_wait(const Worker *worker, int64_t interval)
{
    const SetRow *set = &worker->runner.subscription.set;
    const int64_t now = clock_now();
    const int64_t last =
        set->last_run > worker->ran_at && set->last_run <= now ? set->last_run : worker->ran_at;
    const bool unfinished =
        set->status != STATUS_DONE || set->order_kind || set_was_edited(set) || worker->has_new_members;
    return last > now || (unfinished && now - worker->ran_at >= IDLE_CYCLE_INTERVAL) || worker->needs_retry
               ? 0
               : last + interval - now;
}

/* Sets `source_changed` where the change marker of the source, or of a replica, has moved. */
static bool read_change_marker(Worker *worker, Error *error)
{
    const Subscription *subscription = &worker->runner.subscription;
    Session *source = subscription->source;
    Session *replica = subscription->set.type == TWO_WAY_SET ? subscription->target : NULL;
    if (source && !replica && !session_may_have_changed(source))
        return true;
    Arena arena = {0};
    const char *change_marker = NULL;
    const char *replicas = "";
    const bool ok = (!source || capture_read_change_marker(source, worker->runner.plan.reads_ccd, &arena,
                                                           &change_marker, error)) &&
                    (!replica || capture_read_change_marker(replica, false, &arena, &replicas, error));
    change_marker = change_marker && replicas ? arena_format(&arena, "%s %s", change_marker, replicas) : NULL;
    if (change_marker && !text_equal(change_marker, buffer_text(&worker->change_marker))) {
        worker->source_changed = true;
        buffer_truncate(&worker->change_marker, 0);
        buffer_add(&worker->change_marker, change_marker);
    }
    arena_free(&arena);
    return ok;
}

static void recover(Worker *worker)
{
    worker->failed = worker->needs_retry = false;
    if (backoff_recover(&worker->backoff))
        log_notice(worker->ctx.log, MSG_RECOVERED, "The set %s/%s runs again.", worker->pool->qualifier,
                   worker->name);
}

static bool run_cycle(Worker *worker, bool due, const Event *event, Error *error)
{
    SetRunner *runner = &worker->runner;
    const int64_t began = clock_ticks();
    /* A cycle that builds the plan takes far longer than the next poll will. */
    const bool is_typical = runner->plan.signature != NULL;
    runner->due = due;
    runner->event = event;
    worker->ran_at = due ? clock_now() : worker->ran_at;
    worker->source_changed = worker->settings_changed = false;
    if (!cycle_run(runner, error)) {
        worker->needs_retry = true;
        return false;
    }
    worker->has_new_members = worker->has_new_members && !runner->has_run;
    worker->polled_at = clock_ticks();
    worker->idle_cost = runner->has_run || !is_typical ? 0 : worker->polled_at - began;
    worker->poll = runner->has_run ? SHORTEST_POLL : worker->poll;
    worker->read_at = due ? 0 : worker->read_at;
    /* A poll of a set that turns out to run daily has tried nothing, so it shows no recovery. */
    if (due || !runner->needs_interval)
        recover(worker);
    return true;
}

/* Whether a continuous set should run a polling cycle now. */
static bool should_poll(const Worker *worker)
{
    const int64_t since = clock_ticks() - worker->polled_at;
    if (worker->settings_changed || worker->runner.needs_another_cycle || worker->backoff.pause > 0 ||
        worker->pool->request->until_idle)
        return true;
    if (worker->source_changed || worker->runner.needs_acknowledgement || worker->runner.table_watch.waiting)
        return since >= BUSY_SHARE * worker->idle_cost + (worker->source_changed ? 0 : IDLE_CYCLE_INTERVAL);
    return since >= IDLE_CYCLE_INTERVAL &&
           (since >= IDLE_SHARE * worker->idle_cost || since >= LONGEST_IDLE_CYCLE_INTERVAL);
}

/* A comparison that holds the source's changes may be waiting for a cycle to notice DDL. */
static bool look_for_comparison(Worker *worker, Error *error)
{
    Session *source = worker->runner.subscription.source;
    const int64_t now = clock_ticks();
    bool held = false;
    if (!source || should_poll(worker) || now - worker->polled_at < IDLE_CYCLE_INTERVAL ||
        now - worker->looked_at < IDLE_CYCLE_INTERVAL)
        return true;
    worker->looked_at = now;
    if (!capture_changes_are_held(source, &held, error))
        return false;
    worker->source_changed = worker->source_changed || held;
    return true;
}

static bool run_continuously(Worker *worker, int64_t *pause, Error *error)
{
    worker->poll += worker->poll / 8;
    worker->poll = worker->poll < SHORTEST_POLL  ? SHORTEST_POLL
                   : worker->poll < LONGEST_POLL ? worker->poll
                                                 : LONGEST_POLL;
    if (!read_change_marker(worker, error) || !look_for_comparison(worker, error))
        return false;
    if (should_poll(worker)) {
        if (!run_cycle(worker, false, NULL, error))
            return false;
        worker->done =
            worker->pool->request->until_idle && !worker->runner.has_run && !worker->runner.needs_interval;
    }
    *pause = worker->poll;
    return true;
}

/*
 * Where capture cannot tell transactions apart, blocks can end only where it has caught up. So it catches up
 * often between cycles, which lets the next cycle be cut into small blocks.
 */
static bool capture_between_cycles(Worker *worker, Error *error)
{
    Subscription *subscription = &worker->runner.subscription;
    const Timing *timing = &subscription->set.timing;
    if (timing->type == TIMING_INTERVAL && timing->commit_count <= 0 && span_length(timing->block_span) <= 0)
        return true;
    if ((!subscription->source && !subscription_open_source(subscription, error)) ||
        !read_change_marker(worker, error))
        return false;
    const Session *source = subscription->source;
    const bool wanted = worker->source_changed &&
                        (capture_has_marked_transactions(source) || !capture_knows_transactions(source));
    worker->source_changed = false;
    return !wanted || capture_catch_up(subscription->source, NULL, error);
}

/* Runs a cycle if one is due. `pause` gets the time to wait before the next step. */
static bool step(Worker *worker, int64_t *pause, Error *error)
{
    *pause = LONGEST_POLL;
    if (backoff_is_waiting(&worker->backoff) && worker->read_at == 0)
        return true;
    if ((worker->read_at == 0 || clock_ticks() - worker->read_at >= CONTROL_POLL) &&
        !read_control(worker, error)) {
        worker->read_at = 0;
        return false;
    }
    if (worker->done || (backoff_is_waiting(&worker->backoff) && !worker->settings_changed))
        return true;

    const Event *event = worker->event && worker->event->time <= clock_now() ? worker->event : NULL;
    const int64_t interval = interval_of(worker);
    const int64_t wait = interval > 0 ? time_to_wait(worker, interval) : LONGEST_POLL;
    if (event || wait <= 0 || worker->runner.subscription.set.activate == ACTIVATE_ONCE) {
        const bool ok = run_cycle(worker, true, event, error);
        *pause = worker->runner.has_run ? 0 : CONTROL_POLL;
        return ok;
    }
    if (interval == 0)
        return run_continuously(worker, pause, error);
    worker->done = worker->pool->request->until_idle;
    *pause = wait < LONGEST_POLL ? wait : LONGEST_POLL;
    worker->settings_changed = false;
    if (!capture_between_cycles(worker, error))
        return false;
    recover(worker);
    return true;
}

static void *worker_main(void *context)
{
    Worker *worker = context;
    const WorkerPool *pool = worker->pool;
    while (!worker->done && !log_stop_requested(&pool->log) && !atomic_load(&pool->stopping)) {
        const int64_t began = clock_ticks();
        int64_t pause = 0;
        Error error = {0};
        if (!step(worker, &pause, &error)) {
            const bool transient = error.kind == ERROR_BUSY || error.id == MSG_INTERRUPTED;
            /*
             * A database that was replaced may be another file under the same name, so the worker reconnects.
             */
            if (error.kind == ERROR_CONNECTION || error.id == MSG_SOURCE_REPLACED ||
                error.id == MSG_TARGET_REPLACED)
                disconnect(worker);
            worker->failed = !transient;
            worker->done = error.id == MSG_NO_SET || error.id == MSG_LEASE_LOST ||
                           (pool->request->until_idle && !transient);
            backoff_fail(&worker->backoff, &pool->log, pool->request->retry_wait, clock_ticks() - began,
                         &error);
        }
        context_suspend(&worker->ctx);
        log_pause(&pool->log, worker->done ? 0 : pause);
    }
    disconnect(worker);
    atomic_store(&worker->ended, true);
    return NULL;
}

static void worker_free(Worker *worker)
{
    backoff_recover(&worker->backoff);
    buffer_free(&worker->settings);
    buffer_free(&worker->change_marker);
    buffer_free(&worker->servers);
    arena_free(&worker->arena);
    summary_free(&worker->summary);
    context_finish(&worker->ctx, true);
    free(worker);
}

Worker *worker_start(WorkerPool *pool, const char *set, Error *error)
{
    Worker *worker = memory_zeroed(1, sizeof *worker);
    context_fork(pool->ctx, &pool->log, &worker->ctx);
    worker->pool = pool;
    worker->name = arena_text(&worker->ctx.arena, set);
    worker->runner = (SetRunner){.subscription = {.ctx = &worker->ctx},
                                 .request = pool->request,
                                 .summary = &worker->summary,
                                 .two_way = &two_way_ops,
                                 .held_lease = &pool->held_lease};
    const int problem = pthread_create(&worker->thread, NULL, worker_main, worker);
    if (!problem)
        return worker;
    error_set(error, MSG_SYSTEM, "cannot start a thread for the set %s: %s", set, strerror(problem));
    worker_free(worker);
    return NULL;
}

const char *worker_set(const Worker *worker)
{
    return worker->name;
}

bool worker_has_ended(const Worker *worker)
{
    return atomic_load(&worker->ended);
}

bool worker_finish(Worker *worker, Summary *summary)
{
    pthread_join(worker->thread, NULL);
    const bool ok = !worker->failed;
    summary_merge(summary, &worker->summary);
    worker_free(worker);
    return ok;
}

/* ---- Backoff ---- */

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_COST_PAUSE (5 * MINUTE)

/*
 * The pause is at least as long as the failed attempt, up to a limit, so that a refresh that fails after an
 * hour is not restarted after five seconds.
 */
void backoff_fail(Backoff *backoff, const Log *log, int64_t longest, int64_t cost, Error *error)
{
    Arena arena = {0};
    const char *message = error_describe(error, &arena);
    const bool transient = error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION;
    const int64_t rest = transient || longest > 0 ? 0 : cost < LONGEST_COST_PAUSE ? cost : LONGEST_COST_PAUSE;
    /* The launcher logs these once for all its sets. */
    const bool is_known = error->id == MSG_INTERRUPTED || error->id == MSG_LEASE_LOST;
    if (!is_known && !text_equal(message, buffer_text(&backoff->last_message)))
        log_error(log, transient ? SEVERITY_WARNING : SEVERITY_ERROR, error);
    buffer_truncate(&backoff->last_message, 0);
    buffer_add(&backoff->last_message, message);

    longest = longest > 0 ? longest : LONGEST_PAUSE;
    backoff->pause = backoff->pause == 0 ? FIRST_PAUSE : 2 * backoff->pause;
    backoff->pause = backoff->pause < longest ? backoff->pause : longest;
    backoff->until = clock_ticks() + (backoff->pause > rest ? backoff->pause : rest);
    arena_free(&arena);
    error_clear(error);
}

bool backoff_is_waiting(const Backoff *backoff)
{
    return backoff->pause > 0 && clock_ticks() < backoff->until;
}

bool backoff_recover(Backoff *backoff)
{
    const bool failed = backoff->pause > 0;
    buffer_free(&backoff->last_message);
    *backoff = (Backoff){0};
    return failed;
}
