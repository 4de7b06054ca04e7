#include "engine/health/poller.h"

#include <stdlib.h>

/* Many servers may be databases of one host, which allows only so many connections. */
enum {
    MAX_PARALLEL = 8,
    MAX_ABANDONED_TASKS = 4 /* for each server */
};

/* A server that has not answered for this long no longer counts towards MAX_PARALLEL. */
#define SLOW_AFTER (250 * MILLISECOND)
/* A connection may hang for good, so after this long the server is tried on another one. */
#define RETRY_AFTER MINUTE
/* At the end, tasks that are not stuck get this long to close their connections. */
#define CLOSE_TIMEOUT (250 * MILLISECOND)

/* A task that has timed out, and is still waiting for its server. */
struct AbandonedTask {
    TimedTask *timed_task;
    const char *server; /* lasts as long as the timed task is held */
    AbandonedTask *next;
};

typedef struct ControlQuery {
    const char *control;
    StatusReport status;
} ControlQuery;

typedef struct SetQuery {
    SetReport report;
    ServerRole side;
    ServerStatus result;
    ServerStatus *destination; /* in the status report; the task must not touch it */
} SetQuery;

/* Everything that one server is asked in one poll. */
typedef struct ServerPoll {
    TimedTask *timed_task;
    const char *server;
    const char *control_id;
    const char *control; /* its label, if the source is to be asked for columns that members lack */
    bool started;
    struct {
        SetQuery *items;
        size_t count;
    } queries;
} ServerPoll;

typedef struct ServerPolls {
    ServerPoll **items;
    size_t count;
} ServerPolls;

/* ---- Abandoned tasks ---- */

static void release_task(Poller *poller, TimedTask *timed_task, const char *server)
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
    return (count < MAX_ABANDONED_TASKS && !recent) ||
           timed_task_fail_timeout(server, poller->timeout, error);
}

/* ---- Sources and targets ---- */

static bool ask_server(Context *ctx, void *task, Error *error)
{
    ServerPoll *poll = task;
    Session *session = NULL;
    if (!context_open(ctx, poll->server, OPEN_EXISTING, &session, error))
        return false;
    for (size_t i = 0; i < poll->queries.count; i++) {
        SetQuery *query = &poll->queries.items[i];
        if (!log_may_continue(ctx->log, error))
            return false;
        log_progress(ctx->log, (Progress){0});
        query->result =
            status_read_server(session, query->side, poll->control_id, &query->report, &ctx->arena);
        if (poll->control && query->side == SERVER_SOURCE && !query->result.error)
            query->result.lacking = status_find_lacking(session, poll->control, &query->report, &ctx->arena);
    }
    return true;
}

static ServerPoll *poll_of(const char *server, TimedTask *status_task, ServerPolls *polls)
{
    Context *shared = timed_task_context(status_task);
    for (size_t i = 0; i < polls->count; i++)
        if (text_equal(polls->items[i]->server, server))
            return polls->items[i];
    ServerPoll *poll = ARENA_NEW(&shared->arena, ServerPoll);
    *poll = (ServerPoll){.timed_task = timed_task_make(status_task, shared->limits), .server = server};
    *LIST_PUSH(&shared->arena, *polls) = poll;
    return poll;
}

static ServerPolls plan_polls(const Poller *poller, TimedTask *status_task, StatusReport *status)
{
    Arena *arena = &timed_task_context(status_task)->arena;
    ServerPolls polls = {0};
    for (size_t i = 0; i < status->sets.count; i++) {
        SetReport *report = &status->sets.items[i];
        const char *const servers[SERVER_ROLES] = {report->set->source_server, report->set->target_server};
        ServerStatus *const places[SERVER_ROLES] = {&report->source, &report->target};
        for (ServerRole side = SERVER_SOURCE; side < SERVER_ROLES; side++) {
            ServerPoll *poll = poll_of(servers[side], status_task, &polls);
            poll->control_id = status->control_id;
            poll->control = poller->finds_lacking ? status->control : NULL;
            *LIST_PUSH(arena, poll->queries) =
                (SetQuery){.report = *report, .side = side, .destination = places[side]};
        }
    }
    return polls;
}

static size_t count_busy(const ServerPolls *polls)
{
    size_t busy = 0;
    for (size_t i = 0; i < polls->count; i++) {
        const ServerPoll *poll = polls->items[i];
        busy += poll->started && !timed_task_is_done(poll->timed_task) &&
                timed_task_idle_time(poll->timed_task) < SLOW_AFTER;
    }
    return busy;
}

static void store_results(const ServerPoll *poll, const Error *failure, Arena *arena)
{
    const char *message = failure ? error_describe(failure, arena) : NULL;
    for (size_t i = 0; i < poll->queries.count; i++) {
        const SetQuery *query = &poll->queries.items[i];
        *query->destination = failure ? status_failed(message) : query->result;
        if (failure)
            continue;
        query->destination->error = arena_text(arena, query->result.error);
        query->destination->lacking = (LackingMembers){0};
        for (size_t m = 0; m < query->result.lacking.count; m++) {
            const LackingMember *member = &query->result.lacking.items[m];
            *LIST_PUSH(arena, query->destination->lacking) =
                (LackingMember){arena_text(arena, member->text), arena_text(arena, member->command)};
        }
    }
}

static void run_polls(Poller *poller, const ServerPolls *polls, Arena *arena)
{
    const Log *log = poller->ctx->log;
    Error error = {0};
    for (size_t i = 0; i < polls->count; i++) {
        ServerPoll *poll = polls->items[i];
        while (count_busy(polls) >= MAX_PARALLEL && !log_stop_requested(log))
            clock_sleep(MILLISECOND);
        poll->started = log_may_continue(log, &error) && may_ask(poller, poll->server, &error);
        if (poll->started)
            timed_task_start(poll->timed_task, ask_server, poll);
        else
            store_results(poll, &error, arena);
        error_clear(&error);
    }
    for (size_t i = 0; i < polls->count; i++) {
        const ServerPoll *poll = polls->items[i];
        if (!poll->started) {
            timed_task_abandon(poll->timed_task);
            continue;
        }
        const bool answered = timed_task_await(poll->timed_task, poll->server, poller->timeout, log, &error);
        store_results(poll, answered ? NULL : &error, arena);
        release_task(poller, poll->timed_task, poll->server);
        error_clear(&error);
    }
}

/* ---- The control server ---- */

static bool ask_control(Context *ctx, void *task, Error *error)
{
    ControlQuery *query = task;
    return status_read(ctx, query->control, &query->status, error);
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

    TimedTask *status_task = timed_task_make(NULL, poller->ctx->limits);
    Arena *arena = &timed_task_context(status_task)->arena;
    ControlQuery *query = ARENA_NEW(arena, ControlQuery);
    query->control = arena_text(arena, poller->typed);
    timed_task_start(status_task, ask_control, query);
    bool ok = timed_task_await(status_task, poller->control, poller->timeout, log, error);
    if (ok) {
        const ServerPolls polls = plan_polls(poller, status_task, &query->status);
        run_polls(poller, &polls, arena);
        ok = log_may_continue(log, error);
    }
    if (!ok) {
        release_task(poller, status_task, poller->control);
        return false;
    }
    status_finish(&query->status);
    timed_task_abandon(poller->status_task);
    poller->status_task = status_task;
    poller->status = query->status;
    poller->seen_at = clock_now();
    return true;
}

void poller_close(Poller *poller)
{
    for (const AbandonedTask *each = poller->abandoned_tasks; each; each = each->next)
        while (!timed_task_is_done(each->timed_task) &&
               timed_task_idle_time(each->timed_task) < CLOSE_TIMEOUT)
            clock_sleep(MILLISECOND);
    forget_abandoned_tasks(poller, true);
    timed_task_abandon(poller->status_task);
}
