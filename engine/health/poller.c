#include "engine/health/poller.h"

#include <stdlib.h>

/* Many servers may be databases of one host, which allows only so many connections. */
enum {
    MOST_AT_ONCE = 8,
    MOST_ABANDONED_TASKS = 4 /* for each server */
};

/* A visit that is silent for this long makes room for the next. */
#define SLOW (250 * MILLISECOND)
/* A connection may hang for good, so after this long its server gets another beside it. */
#define RETRY_AFTER MINUTE
/* At the end, errands that are not stuck get this long to close their connections. */
#define GRACE (250 * MILLISECOND)

/* An timed task that was given up, and is still waiting for its server. */
struct AbandonedTask {
    TimedTask *timed_task;
    const char *server; /* lasts as long as the timed task is held */
    AbandonedTask *next;
};

typedef struct ControlQuery {
    const char *control;
    StatusReport status;
} ControlQuery;

typedef struct Question {
    SetReport report;
    ServerRole side;
    ServerStatus answer;
    ServerStatus *place; /* in the status; not for the timed task */
} Question;

/* All that one server is asked in one look. */
typedef struct Visit {
    TimedTask *timed_task;
    const char *server;
    const char *control_id;
    bool started;
    struct {
        Question *items;
        size_t count;
    } questions;
} Visit;

typedef struct Visits {
    Visit **items;
    size_t count;
} Visits;

/* ---- Stragglers ---- */

static void let_go(Poller *poller, TimedTask *timed_task, const char *server)
{
    if (timed_task_is_done(timed_task)) {
        timed_task_abandon(timed_task);
        return;
    }
    AbandonedTask *abandoned = memory_zeroed(1, sizeof *abandoned);
    *abandoned = (AbandonedTask){timed_task, server, poller->abandoned_tasks};
    poller->abandoned_tasks = abandoned;
}

static void forget_abandoned_tasks(Poller *poller, bool all)
{
    for (AbandonedTask **link = &poller->abandoned_tasks; *link;) {
        AbandonedTask *abandoned = *link;
        if (all || timed_task_is_done(abandoned->timed_task)) {
            *link = abandoned->next;
            timed_task_abandon(abandoned->timed_task);
            free(abandoned);
        } else {
            link = &abandoned->next;
        }
    }
}

static bool may_ask(const Poller *poller, const char *server, Error *error)
{
    size_t count = 0;
    bool recent = false;
    for (const AbandonedTask *each = poller->abandoned_tasks; each; each = each->next) {
        if (text_equal(each->server, server)) {
            count++;
            recent = recent || timed_task_idle_time(each->timed_task) < RETRY_AFTER;
        }
    }
    return (count < MOST_ABANDONED_TASKS && !recent) ||
           timed_task_fail_timeout(server, poller->timeout, error);
}

/* ---- Sources and targets ---- */

static bool ask_server(Context *ctx, void *task, Error *error)
{
    Visit *visit = task;
    Session *session = NULL;
    if (!context_open(ctx, visit->server, OPEN_EXISTING, &session, error))
        return false;
    for (size_t i = 0; i < visit->questions.count; i++) {
        Question *question = &visit->questions.items[i];
        if (!log_may_continue(ctx->log, error))
            return false;
        log_progress(ctx->log, (Progress){0});
        question->answer =
            status_read_server(session, question->side, visit->control_id, &question->report, &ctx->arena);
    }
    return true;
}

static Visit *visit_to(const char *server, TimedTask *keeper, Visits *visits)
{
    Context *shared = timed_task_context(keeper);
    for (size_t i = 0; i < visits->count; i++)
        if (text_equal(visits->items[i]->server, server))
            return visits->items[i];
    Visit *visit = ARENA_NEW(&shared->arena, Visit);
    *visit = (Visit){.timed_task = timed_task_make(keeper, shared->limits), .server = server};
    *LIST_PUSH(&shared->arena, *visits) = visit;
    return visit;
}

static Visits plan_visits(TimedTask *keeper, StatusReport *status)
{
    Arena *arena = &timed_task_context(keeper)->arena;
    Visits visits = {0};
    for (size_t i = 0; i < status->sets.count; i++) {
        SetReport *report = &status->sets.items[i];
        const char *const servers[SERVER_ROLES] = {report->set->source_server, report->set->target_server};
        ServerStatus *const places[SERVER_ROLES] = {&report->source, &report->target};
        for (ServerRole side = SERVER_SOURCE; side < SERVER_ROLES; side++) {
            Visit *visit = visit_to(servers[side], keeper, &visits);
            visit->control_id = status->control_id;
            *LIST_PUSH(arena, visit->questions) =
                (Question){.report = *report, .side = side, .place = places[side]};
        }
    }
    return visits;
}

static size_t count_busy(const Visits *visits)
{
    size_t busy = 0;
    for (size_t i = 0; i < visits->count; i++) {
        const Visit *visit = visits->items[i];
        busy += visit->started && !timed_task_is_done(visit->timed_task) &&
                timed_task_idle_time(visit->timed_task) < SLOW;
    }
    return busy;
}

static void answer_all(const Visit *visit, const Error *failure, Arena *arena)
{
    const char *message = failure ? error_describe(failure, arena) : NULL;
    for (size_t i = 0; i < visit->questions.count; i++) {
        const Question *question = &visit->questions.items[i];
        *question->place = failure ? status_failed(message) : question->answer;
        if (!failure)
            question->place->error = arena_text(arena, question->answer.error);
    }
}

static void make_visits(Poller *poller, const Visits *visits, Arena *arena)
{
    const Log *log = poller->ctx->log;
    Error error = {0};
    for (size_t i = 0; i < visits->count; i++) {
        Visit *visit = visits->items[i];
        while (count_busy(visits) >= MOST_AT_ONCE && !log_stop_requested(log))
            clock_sleep(MILLISECOND);
        visit->started = log_may_continue(log, &error) && may_ask(poller, visit->server, &error);
        if (visit->started)
            timed_task_start(visit->timed_task, ask_server, visit);
        else
            answer_all(visit, &error, arena);
        error_clear(&error);
    }
    for (size_t i = 0; i < visits->count; i++) {
        const Visit *visit = visits->items[i];
        if (!visit->started) {
            timed_task_abandon(visit->timed_task);
            continue;
        }
        const bool answered =
            timed_task_await(visit->timed_task, visit->server, poller->timeout, log, &error);
        answer_all(visit, answered ? NULL : &error, arena);
        let_go(poller, visit->timed_task, visit->server);
        error_clear(&error);
    }
}

/* ---- The control server ---- */

static bool ask_control(Context *ctx, void *task, Error *error)
{
    ControlQuery *found = task;
    return status_read(ctx, found->control, &found->status, error);
}

bool poller_open(Poller *poller, Context *ctx, const char *control, int64_t timeout, Error *error)
{
    Address address;
    *poller = (Poller){.ctx = ctx, .typed = control, .timeout = timeout, .seen_at = NO_NUMBER};
    if (!context_resolve(ctx, control, &address, error))
        return false;
    poller->control = address.label;
    return true;
}

bool poller_poll(Poller *poller, Error *error)
{
    const Log *log = poller->ctx->log;
    forget_abandoned_tasks(poller, false);
    if (!may_ask(poller, poller->control, error))
        return false;

    TimedTask *keeper = timed_task_make(NULL, poller->ctx->limits);
    Arena *arena = &timed_task_context(keeper)->arena;
    ControlQuery *found = ARENA_NEW(arena, ControlQuery);
    found->control = arena_text(arena, poller->typed);
    timed_task_start(keeper, ask_control, found);
    bool ok = timed_task_await(keeper, poller->control, poller->timeout, log, error);
    if (ok) {
        const Visits visits = plan_visits(keeper, &found->status);
        make_visits(poller, &visits, arena);
        ok = log_may_continue(log, error);
    }
    if (!ok) {
        let_go(poller, keeper, poller->control);
        return false;
    }
    status_finish(&found->status);
    timed_task_abandon(poller->keeper);
    poller->keeper = keeper;
    poller->status = found->status;
    poller->seen_at = clock_now();
    return true;
}

void poller_close(Poller *poller)
{
    for (const AbandonedTask *each = poller->abandoned_tasks; each; each = each->next)
        while (!timed_task_is_done(each->timed_task) && timed_task_idle_time(each->timed_task) < GRACE)
            clock_sleep(MILLISECOND);
    forget_abandoned_tasks(poller, true);
    timed_task_abandon(poller->keeper);
}
