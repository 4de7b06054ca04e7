#include "engine/apply/apply.h"

#include "base/clock.h"
#include "engine/apply/cycle.h"
#include "engine/apply/plan.h"
#include "engine/naming.h"

/* A source that has just changed is likely to change again. */
#define SHORTEST_POLL (10 * MILLISECOND)
#define LONGEST_POLL (200 * MILLISECOND)
/* How soon an idle set notices what no trigger reports: orders, new members and altered tables. */
#define LOOK_INTERVAL SECOND
#define FIRST_RETRY (250 * MILLISECOND)
#define LONGEST_RETRY (30 * SECOND)

typedef struct Backoff {
    int64_t pause; /* 0 after a success */
    int64_t until;
    Buffer said; /* a failure that repeats is logged once */
} Backoff;

typedef struct Follower {
    Runner runner;
    Buffer horizon; /* of the source, before the last cycle */
    int64_t looked_at;
    Backoff backoff;
} Follower;

typedef struct Apply {
    Workspace *workspace;
    const ApplyRequest *request;
    const char *qualifier;
    Summary *summary;
    Session *control;
    const char *control_id;
    Arena arena; /* of the listing */
    Sets sets;
    int64_t listed_at;
    struct {
        Follower **items;
        size_t count;
    } followers;
    Backoff backoff;
    bool broken; /* a connection is gone */
} Apply;

static bool list_sets(Apply *apply, Error *error)
{
    const ServerRow *server = NULL;
    arena_reset(&apply->arena);
    apply->sets = (Sets){0};
    if ((!apply->control &&
         !workspace_open(apply->workspace, apply->request->control, OPEN_EXISTING, &apply->control, error)) ||
        !catalog_find(apply->control, &apply->arena, &server, error) ||
        (server && !sets_read(apply->control, apply->qualifier, NULL, &apply->arena, &apply->sets, error)))
        return false;
    if (!server || apply->sets.count == 0) {
        error_set(error, MSG_NO_SETS, "%s has no set with the Apply qualifier %s",
                  apply->control->address.label, apply->qualifier);
        return FAIL_ADVISING(error, "Check --control; 'dpr set list' shows the sets of a control server.");
    }
    apply->control_id = server->id;
    apply->listed_at = clock_ticks();
    return true;
}

static Subscription subscribe(const Apply *apply, const SetRow *set)
{
    return (Subscription){.workspace = apply->workspace,
                          .control = apply->control,
                          .key = {apply->control_id, set->qualifier, set->name},
                          .set = *set};
}

static bool run_once(Apply *apply, Error *error)
{
    const Log *log = apply->workspace->log;
    bool ok = true;
    for (size_t i = 0; i < apply->sets.count && error->id != MSG_INTERRUPTED; i++) {
        const Subscription subscription = subscribe(apply, &apply->sets.items[i]);
        Error failure = {0};
        if (subscription.set.activate == ACTIVATE_OFF) {
            log_notice(log, MSG_INACTIVE, "The set %s is inactive.",
                       subscription_label(&subscription, &apply->arena));
        } else if (!cycle_run_once(&subscription, false, apply->summary, &failure)) {
            if (!ok)
                log_error(log, SEVERITY_ERROR, error);
            error_move(error, &failure);
            ok = false;
        }
    }
    return ok;
}

static void back_off(Apply *apply, Backoff *backoff, Error *error)
{
    Arena arena = {0};
    const char *message = error_describe(error, &arena);
    if (error->id != MSG_INTERRUPTED && !text_equal(message, buffer_text(&backoff->said)))
        log_error(apply->workspace->log, error->kind == ERROR_BUSY ? SEVERITY_WARNING : SEVERITY_ERROR,
                  error);
    buffer_truncate(&backoff->said, 0);
    buffer_add(&backoff->said, message);
    backoff->pause = backoff->pause == 0 || error->kind == ERROR_BUSY ? FIRST_RETRY
                     : 2 * backoff->pause < LONGEST_RETRY             ? 2 * backoff->pause
                                                                      : LONGEST_RETRY;
    backoff->until = clock_ticks() + backoff->pause;
    /* A database that was replaced may be back under its name, as another file. */
    apply->broken = apply->broken || error->kind == ERROR_CONNECTION || error->id == MSG_SOURCE_REPLACED ||
                    error->id == MSG_TARGET_REPLACED;
    arena_free(&arena);
    error_clear(error);
}

static void recover(Backoff *backoff)
{
    buffer_free(&backoff->said);
    *backoff = (Backoff){0};
}

/* Its sessions are kept while the set names the same servers. */
static Follower *find_follower(Apply *apply, const SetRow *set)
{
    Arena *arena = &apply->workspace->arena;
    Follower *follower = NULL;
    for (size_t i = 0; i < apply->followers.count && !follower; i++)
        if (text_equal(apply->followers.items[i]->runner.subscription.key.name, set->name))
            follower = apply->followers.items[i];
    if (!follower) {
        follower = *LIST_PUSH(arena, apply->followers) = ARENA_NEW(arena, Follower);
        follower->runner.subscription.key.name = arena_text(arena, set->name);
        follower->runner.summary = apply->summary;
    }

    const Subscription old = follower->runner.subscription;
    Subscription *now = &follower->runner.subscription;
    *now = subscribe(apply, set);
    now->key.name = old.key.name;
    now->source = old.source;
    now->target = old.target;
    return follower;
}

/* One short query, which is all that an idle set costs between two looks. */
static bool has_news(Follower *follower, bool *news, Error *error)
{
    Session *source = follower->runner.subscription.source;
    Arena arena = {0};
    const char *horizon = NULL;
    const bool ok =
        !source || source_read_pulse(source, follower->runner.plan.staged, &arena, &horizon, error);
    *news = !horizon || !text_equal(horizon, buffer_text(&follower->horizon));
    buffer_truncate(&follower->horizon, 0);
    buffer_add(&follower->horizon, horizon ? horizon : "");
    arena_free(&arena);
    return ok;
}

/* Returns whether the source had news. */
static bool follow_set(Apply *apply, Follower *follower)
{
    const bool retrying = follower->backoff.pause > 0;
    Error error = {0};
    bool news = false;
    if (retrying && clock_ticks() < follower->backoff.until &&
        !set_was_edited(&follower->runner.subscription.set))
        return false;
    const bool polled = retrying || has_news(follower, &news, &error);
    error_clear(&error);
    if (polled && !retrying && !(news && follower->horizon.size > 0) &&
        clock_ticks() - follower->looked_at < LOOK_INTERVAL)
        return false;

    follower->looked_at = clock_ticks();
    if (cycle_run(&follower->runner, &error)) {
        if (retrying && follower->backoff.said.size > 0)
            log_notice(apply->workspace->log, MSG_RECOVERED, "The set %s/%s runs again.", apply->qualifier,
                       follower->runner.subscription.key.name);
        recover(&follower->backoff);
    } else {
        back_off(apply, &follower->backoff, &error);
    }
    return news && follower->horizon.size > 0;
}

static void disconnect(Apply *apply)
{
    for (size_t i = 0; i < apply->followers.count; i++) {
        Runner *runner = &apply->followers.items[i]->runner;
        plan_forget(&runner->plan);
        runner->subscription.source = runner->subscription.target = NULL;
    }
    workspace_disconnect(apply->workspace);
    apply->control = NULL;
    apply->sets = (Sets){0};
    apply->broken = false;
}

/* Fails only where the qualifier has no sets any more. */
static bool keep_listing(Apply *apply, Error *error)
{
    const int64_t now = clock_ticks();
    if ((apply->sets.count > 0 && now - apply->listed_at < LOOK_INTERVAL) || now < apply->backoff.until)
        return true;
    if (list_sets(apply, error))
        recover(&apply->backoff);
    else if (error->id != MSG_NO_SETS)
        back_off(apply, &apply->backoff, error);
    else
        return false;
    return true;
}

static bool follow(Apply *apply, Error *error)
{
    const Log *log = apply->workspace->log;
    int64_t pause = SHORTEST_POLL;
    log_notice(log, MSG_APPLY_STARTED, "Apply %s is following its sources. Ctrl-C or SIGTERM stops it.",
               apply->qualifier);
    while (!log_stop_requested(log)) {
        const int64_t began = clock_ticks();
        bool news = false;
        if (!keep_listing(apply, error))
            return false;
        for (size_t i = 0; i < apply->sets.count && !apply->broken && !log_stop_requested(log); i++)
            if (apply->sets.items[i].activate != ACTIVATE_OFF)
                news = follow_set(apply, find_follower(apply, &apply->sets.items[i])) || news;
        if (apply->broken)
            disconnect(apply);
        pause = news ? SHORTEST_POLL : pause + pause / 4 < LONGEST_POLL ? pause + pause / 4 : LONGEST_POLL;
        const int64_t left = pause - (clock_ticks() - began);
        log_pause(log, left > SHORTEST_POLL ? left : SHORTEST_POLL);
    }
    log_notice(log, MSG_APPLY_STOPPED, "Apply %s has stopped.", apply->qualifier);
    return true;
}

bool apply_run(Workspace *workspace, const ApplyRequest *request, Summary *summary, Error *error)
{
    Apply apply = {.workspace = workspace, .request = request, .summary = summary};
    const bool ok =
        naming_qualifier("Apply qualifier", request->qualifier, &workspace->arena, &apply.qualifier, error) &&
        list_sets(&apply, error) && (request->once ? run_once(&apply, error) : follow(&apply, error));
    for (size_t i = 0; i < apply.followers.count; i++) {
        Follower *follower = apply.followers.items[i];
        plan_forget(&follower->runner.plan);
        buffer_free(&follower->horizon);
        recover(&follower->backoff);
    }
    recover(&apply.backoff);
    arena_free(&apply.arena);
    return ok;
}
