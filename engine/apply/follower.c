#include "engine/apply/follower.h"

#include "base/clock.h"
#include "engine/apply/backoff.h"
#include "engine/apply/cycle.h"
#include "engine/apply/plan.h"
#include "engine/capture/sequencer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A source that has just changed is likely to change again. */
#define SHORTEST_POLL (5 * MILLISECOND)
#define LONGEST_POLL (100 * MILLISECOND)
#define CONTROL_POLL (500 * MILLISECOND)
/* How soon an idle set notices what no trigger reports, such as an altered table. */
#define SHORTEST_LOOK SECOND
#define DEFAULT_INTERVAL DAY

/* Looks that find nothing take at most this share of the time: while the source is idle, and while it is not.
 */
enum {
    IDLE_SHARE = 400,
    BUSY_SHARE = 4
};

struct Follower {
    Crew *crew;
    char *name;
    pthread_t thread;
    atomic_bool ended;
    Workspace workspace;
    Runner runner;
    Summary summary;
    Backoff backoff;
    bool failed;
    bool
        owes_retry; /* the failure was a cycle's, and not just a look's at the control server or the source */
    bool done;

    /* From the control server. */
    Arena arena;
    int64_t read_at; /* by clock_ticks(), as all times below but `ran_at`; 0 has it read again */
    const Event *event;
    Buffer orders;    /* all that an operator could have changed */
    bool ordered;     /* it has changed since the last cycle */
    bool has_joiners; /* that no cycle has taken in */
    Buffer servers;   /* the source and the target that the sessions were opened for */

    Buffer pulse; /* of the source, before the last cycle */
    bool has_news;
    int64_t poll;
    int64_t looked_at;
    int64_t idle_cost; /* of the last look, if it found nothing */
    int64_t ran_at;
};

static void disconnect(Follower *follower)
{
    Subscription *subscription = &follower->runner.subscription;
    plan_forget(&follower->runner.plan);
    workspace_disconnect(&follower->workspace);
    subscription->control = subscription->source = subscription->target = NULL;
    follower->read_at = 0;
}

static void note_orders(Follower *follower, const SetRow *set, const MemberCensus *members)
{
    Buffer now = {0};
    buffer_format(&now, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d %d", set->activate,
                  set->statements, members->all, members->disabled, set_was_edited(set),
                  set->status == STATUS_FAILED && !set->blocked_row);
    follower->has_joiners = follower->has_joiners || members->unseen > 0;
    follower->ordered = follower->ordered || members->unseen > 0 ||
                        !text_equal(buffer_text(&now), buffer_text(&follower->orders));
    buffer_free(&follower->orders);
    follower->orders = now;
}

static bool read_control(Follower *follower, Error *error)
{
    const Crew *crew = follower->crew;
    Subscription *subscription = &follower->runner.subscription;
    Arena *arena = &follower->arena;
    const ServerRow *server = NULL;
    MemberCensus members;
    Sets sets = {0};
    if (subscription->control && !subscription->key.control_id)
        disconnect(follower);
    arena_reset(arena);
    if (!subscription->control) {
        if (!workspace_open(&follower->workspace, crew->control, OPEN_EXISTING, &subscription->control,
                            error) ||
            !catalog_find(subscription->control, arena, &server, error))
            return false;
        subscription->key = (SetKey){server ? arena_text(&follower->workspace.arena, server->id) : NULL,
                                     crew->qualifier, follower->name};
    }
    if (subscription->key.control_id &&
        !sets_read(subscription->control, crew->qualifier, follower->name, arena, &sets, error))
        return false;
    follower->done = sets.count == 0 || sets.items[0].activate == ACTIVATE_OFF;
    if (follower->done)
        return true;

    const SetRow *set = &sets.items[0];
    subscription->set = *set;
    const char *servers = arena_format(arena, "%s\n%s", set->source_server, set->target_server);
    const bool moved = !text_equal(servers, buffer_text(&follower->servers));
    buffer_truncate(&follower->servers, 0);
    buffer_add(&follower->servers, servers);
    if (moved && (subscription->source || subscription->target)) {
        follower->ordered = true;
        disconnect(follower);
        return read_control(follower, error);
    }
    follower->event = NULL;
    if (!members_count(subscription->control, set, &members, error) ||
        (!text_equal(set->timing.type, TIMING_INTERVAL) &&
         !event_read_next(subscription->control, set, arena, &follower->event, error)))
        return false;
    note_orders(follower, set, &members);
    follower->read_at = clock_ticks();
    return true;
}

/* NO_NUMBER for a set that runs only for events. An order has a set with no timing looked at anew. */
static int64_t interval_of(const Follower *follower)
{
    const Timing *timing = &follower->runner.subscription.set.timing;
    const int64_t interval = span_length(timing->interval);
    if (text_equal(timing->type, TIMING_EVENT) ||
        (interval == NO_NUMBER && !text_equal(timing->type, TIMING_INTERVAL)))
        return NO_NUMBER;
    return interval != NO_NUMBER                                 ? interval
           : follower->runner.needs_timing && !follower->ordered ? DEFAULT_INTERVAL
                                                                 : 0;
}

/* How long until the interval is over. A clock that was set back must not put it off for longer than that. */
static int64_t time_to_wait(const Follower *follower, int64_t interval)
{
    const SetRow *set = &follower->runner.subscription.set;
    const int64_t now = clock_now();
    const int64_t last =
        set->last_run > follower->ran_at && set->last_run <= now ? set->last_run : follower->ran_at;
    const bool unfinished =
        set->status != STATUS_DONE || set->order_kind || set_was_edited(set) || follower->has_joiners;
    return last > now || (unfinished && now - follower->ran_at >= SHORTEST_LOOK) || follower->owes_retry
               ? 0
               : last + interval - now;
}

static bool take_pulse(Follower *follower, Error *error)
{
    const Subscription *subscription = &follower->runner.subscription;
    Session *source = subscription->source;
    Session *replica = text_equal(subscription->set.type, TWO_WAY_SET) ? subscription->target : NULL;
    Arena arena = {0};
    const char *pulse = NULL;
    const char *replicas = "";
    const bool ok =
        (!source || source_read_pulse(source, follower->runner.plan.staged, &arena, &pulse, error)) &&
        (!replica || source_read_pulse(replica, false, &arena, &replicas, error));
    pulse = pulse && replicas ? arena_format(&arena, "%s %s", pulse, replicas) : NULL;
    if (pulse && !text_equal(pulse, buffer_text(&follower->pulse))) {
        follower->has_news = true;
        buffer_truncate(&follower->pulse, 0);
        buffer_add(&follower->pulse, pulse);
    }
    arena_free(&arena);
    return ok;
}

static void recover(Follower *follower)
{
    follower->failed = follower->owes_retry = false;
    if (backoff_recover(&follower->backoff))
        log_notice(follower->workspace.log, MSG_RECOVERED, "The set %s/%s runs again.",
                   follower->crew->qualifier, follower->name);
}

static bool run_cycle(Follower *follower, bool due, const Event *event, Error *error)
{
    Runner *runner = &follower->runner;
    const int64_t began = clock_ticks();
    /* Drawing the plan costs far more than the next look will. */
    const bool is_typical = runner->plan.signature != NULL;
    runner->due = due;
    runner->event = event;
    follower->ran_at = due ? clock_now() : follower->ran_at;
    follower->has_news = follower->ordered = false;
    if (!cycle_run(runner, error)) {
        follower->owes_retry = true;
        return false;
    }
    follower->has_joiners = follower->has_joiners && !runner->has_run;
    follower->looked_at = clock_ticks();
    follower->idle_cost = runner->has_run || !is_typical ? 0 : follower->looked_at - began;
    follower->poll = runner->has_run ? SHORTEST_POLL : follower->poll;
    follower->read_at = due ? 0 : follower->read_at;
    /* A poll of a set that turns out to be daily has tried nothing. */
    if (due || !runner->needs_timing)
        recover(follower);
    return true;
}

static bool wants_look(const Follower *follower)
{
    const int64_t since = clock_ticks() - follower->looked_at;
    if (follower->ordered || follower->runner.owes_cycle || follower->backoff.pause > 0 ||
        follower->crew->request->until_idle)
        return true;
    if (follower->has_news || follower->runner.owes_pruning || follower->runner.vigil.unsettled)
        return since >= BUSY_SHARE * follower->idle_cost + (follower->has_news ? 0 : SHORTEST_LOOK);
    return since >= SHORTEST_LOOK && since >= IDLE_SHARE * follower->idle_cost;
}

static bool follow_continuously(Follower *follower, int64_t *pause, Error *error)
{
    follower->poll += follower->poll / 8;
    follower->poll = follower->poll < SHORTEST_POLL  ? SHORTEST_POLL
                     : follower->poll < LONGEST_POLL ? follower->poll
                                                     : LONGEST_POLL;
    if (!take_pulse(follower, error))
        return false;
    if (wants_look(follower)) {
        if (!run_cycle(follower, false, NULL, error))
            return false;
        follower->done = follower->crew->request->until_idle && !follower->runner.has_run &&
                         !follower->runner.needs_timing;
    }
    *pause = follower->poll;
    return true;
}

/* Where a unit is all that was committed between two passes, frequent passes are what lets a cycle be cut
 * finely. */
static bool sequence_meanwhile(Follower *follower, Error *error)
{
    Subscription *subscription = &follower->runner.subscription;
    const Timing *timing = &subscription->set.timing;
    const Pass *head = NULL;
    if (text_equal(timing->type, TIMING_INTERVAL) && timing->commit_count <= 0 &&
        span_length(timing->block_span) <= 0)
        return true;
    if ((!subscription->source && !subscription_reach_source(subscription, error)) ||
        !take_pulse(follower, error))
        return false;
    const CaptureOps *capture = subscription->source->dialect->capture;
    const bool wanted = follower->has_news && (capture->close_units || capture->gather_unit);
    follower->has_news = false;
    return !wanted || sequencer_pass(subscription->source, &follower->arena, &head, error);
}

static bool step(Follower *follower, int64_t *pause, Error *error)
{
    *pause = LONGEST_POLL;
    if (backoff_is_waiting(&follower->backoff) && follower->read_at == 0)
        return true;
    if ((follower->read_at == 0 || clock_ticks() - follower->read_at >= CONTROL_POLL) &&
        !read_control(follower, error)) {
        follower->read_at = 0;
        return false;
    }
    if (follower->done || (backoff_is_waiting(&follower->backoff) && !follower->ordered))
        return true;

    const Event *event = follower->event && follower->event->time <= clock_now() ? follower->event : NULL;
    const int64_t interval = interval_of(follower);
    const int64_t wait = interval > 0 ? time_to_wait(follower, interval) : LONGEST_POLL;
    if (event || wait <= 0 || follower->runner.subscription.set.activate == ACTIVATE_ONCE) {
        const bool ok = run_cycle(follower, true, event, error);
        *pause = follower->runner.has_run ? 0 : CONTROL_POLL;
        return ok;
    }
    if (interval == 0)
        return follow_continuously(follower, pause, error);
    follower->done = follower->crew->request->until_idle;
    *pause = wait < LONGEST_POLL ? wait : LONGEST_POLL;
    follower->ordered = false;
    if (!sequence_meanwhile(follower, error))
        return false;
    recover(follower);
    return true;
}

static void *follow(void *context)
{
    Follower *follower = context;
    const Crew *crew = follower->crew;
    while (!follower->done && !log_stop_requested(&crew->log) && !atomic_load(&crew->wind_up)) {
        const int64_t began = clock_ticks();
        int64_t pause = 0;
        Error error = {0};
        if (!step(follower, &pause, &error)) {
            const bool passing = error.kind == ERROR_BUSY || error.id == MSG_INTERRUPTED;
            /* A database that was replaced may be back under its name, as another file. */
            if (error.kind == ERROR_CONNECTION || error.id == MSG_SOURCE_REPLACED ||
                error.id == MSG_TARGET_REPLACED)
                disconnect(follower);
            follower->failed = !passing;
            follower->done =
                error.id == MSG_NO_SET || error.id == MSG_DEPOSED || (crew->request->until_idle && !passing);
            backoff_fail(&follower->backoff, &crew->log, crew->request->retry_wait, clock_ticks() - began,
                         &error);
        }
        log_pause(&crew->log, follower->done ? 0 : pause);
    }
    disconnect(follower);
    atomic_store(&follower->ended, true);
    return NULL;
}

static void follower_free(Follower *follower)
{
    backoff_recover(&follower->backoff);
    buffer_free(&follower->orders);
    buffer_free(&follower->pulse);
    buffer_free(&follower->servers);
    arena_free(&follower->arena);
    summary_free(&follower->summary);
    workspace_finish(&follower->workspace, true);
    free(follower);
}

Follower *follower_start(Crew *crew, const char *set, Error *error)
{
    Follower *follower = memory_zeroed(1, sizeof *follower);
    workspace_fork(crew->workspace, &crew->log, &follower->workspace);
    follower->crew = crew;
    follower->name = arena_text(&follower->workspace.arena, set);
    follower->runner = (Runner){.subscription = {.workspace = &follower->workspace},
                                .request = crew->request,
                                .summary = &follower->summary,
                                .tenure = &crew->tenure};
    const int problem = pthread_create(&follower->thread, NULL, follow, follower);
    if (!problem)
        return follower;
    error_set(error, MSG_SYSTEM, "cannot start a thread for the set %s: %s", set, strerror(problem));
    follower_free(follower);
    return NULL;
}

const char *follower_set(const Follower *follower)
{
    return follower->name;
}

bool follower_has_ended(const Follower *follower)
{
    return atomic_load(&follower->ended);
}

bool follower_finish(Follower *follower, Summary *summary)
{
    pthread_join(follower->thread, NULL);
    const bool ok = !follower->failed;
    summary_merge(summary, &follower->summary);
    follower_free(follower);
    return ok;
}
