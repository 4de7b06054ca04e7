#include "engine/monitor/lookout.h"

#include <stdlib.h>

/* Many servers may be databases of one host, which allows only so many connections. */
enum {
    MOST_AT_ONCE = 8,
    MOST_STRAGGLERS = 4 /* for each server */
};

/* A visit that is silent for this long makes room for the next. */
#define SLOW (250 * MILLISECOND)
/* A connection may hang for good, so after this long its server gets another beside it. */
#define RETRY_AFTER MINUTE
/* At the end, errands that are not stuck get this long to close their connections. */
#define GRACE (250 * MILLISECOND)

/* An errand that was given up, and is still waiting for its server. */
struct Straggler {
    Errand *errand;
    const char *server; /* lasts as long as the errand is held */
    Straggler *next;
};

typedef struct Census {
    const char *control;
    StatusReport status;
} Census;

typedef struct Question {
    SetReport report;
    Side side;
    Reading answer;
    Reading *place; /* in the status; not for the errand */
} Question;

/* All that one server is asked in one look. */
typedef struct Visit {
    Errand *errand;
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

static void let_go(Lookout *lookout, Errand *errand, const char *server)
{
    if (errand_is_over(errand)) {
        errand_drop(errand);
        return;
    }
    Straggler *straggler = memory_zeroed(1, sizeof *straggler);
    *straggler = (Straggler){errand, server, lookout->stragglers};
    lookout->stragglers = straggler;
}

static void forget_stragglers(Lookout *lookout, bool all)
{
    for (Straggler **link = &lookout->stragglers; *link;) {
        Straggler *straggler = *link;
        if (all || errand_is_over(straggler->errand)) {
            *link = straggler->next;
            errand_drop(straggler->errand);
            free(straggler);
        } else {
            link = &straggler->next;
        }
    }
}

static bool may_ask(const Lookout *lookout, const char *server, Error *error)
{
    size_t count = 0;
    bool recent = false;
    for (const Straggler *each = lookout->stragglers; each; each = each->next) {
        if (text_equal(each->server, server)) {
            count++;
            recent = recent || errand_silence(each->errand) < RETRY_AFTER;
        }
    }
    return (count < MOST_STRAGGLERS && !recent) || errand_blame_silence(server, lookout->patience, error);
}

/* ---- Sources and targets ---- */

static bool ask_server(Workspace *workspace, void *task, Error *error)
{
    Visit *visit = task;
    Session *session = NULL;
    if (!workspace_open(workspace, visit->server, OPEN_EXISTING, &session, error))
        return false;
    for (size_t i = 0; i < visit->questions.count; i++) {
        Question *question = &visit->questions.items[i];
        if (!log_may_continue(workspace->log, error))
            return false;
        log_progress(workspace->log, (Progress){0});
        question->answer =
            status_ask(session, question->side, visit->control_id, &question->report, &workspace->arena);
    }
    return true;
}

static Visit *visit_to(const char *server, Errand *keeper, Visits *visits)
{
    Workspace *shared = errand_workspace(keeper);
    for (size_t i = 0; i < visits->count; i++)
        if (text_equal(visits->items[i]->server, server))
            return visits->items[i];
    Visit *visit = ARENA_NEW(&shared->arena, Visit);
    *visit = (Visit){.errand = errand_make(keeper, shared->limits), .server = server};
    *LIST_PUSH(&shared->arena, *visits) = visit;
    return visit;
}

static Visits plan_visits(Errand *keeper, StatusReport *status)
{
    Arena *arena = &errand_workspace(keeper)->arena;
    Visits visits = {0};
    for (size_t i = 0; i < status->sets.count; i++) {
        SetReport *report = &status->sets.items[i];
        const char *const servers[SIDES] = {report->set->source_server, report->set->target_server};
        Reading *const places[SIDES] = {&report->source, &report->target};
        for (Side side = SIDE_SOURCE; side < SIDES; side++) {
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
        busy += visit->started && !errand_is_over(visit->errand) && errand_silence(visit->errand) < SLOW;
    }
    return busy;
}

static void answer_all(const Visit *visit, const Error *failure, Arena *arena)
{
    const char *message = failure ? error_describe(failure, arena) : NULL;
    for (size_t i = 0; i < visit->questions.count; i++) {
        const Question *question = &visit->questions.items[i];
        *question->place = failure ? reading_failed(message) : question->answer;
        if (!failure)
            question->place->error = arena_text(arena, question->answer.error);
    }
}

static void make_visits(Lookout *lookout, const Visits *visits, Arena *arena)
{
    const Log *log = lookout->workspace->log;
    Error error = {0};
    for (size_t i = 0; i < visits->count; i++) {
        Visit *visit = visits->items[i];
        while (count_busy(visits) >= MOST_AT_ONCE && !log_stop_requested(log))
            clock_sleep(MILLISECOND);
        visit->started = log_may_continue(log, &error) && may_ask(lookout, visit->server, &error);
        if (visit->started)
            errand_start(visit->errand, ask_server, visit);
        else
            answer_all(visit, &error, arena);
        error_clear(&error);
    }
    for (size_t i = 0; i < visits->count; i++) {
        const Visit *visit = visits->items[i];
        if (!visit->started) {
            errand_drop(visit->errand);
            continue;
        }
        const bool answered = errand_await(visit->errand, visit->server, lookout->patience, log, &error);
        answer_all(visit, answered ? NULL : &error, arena);
        let_go(lookout, visit->errand, visit->server);
        error_clear(&error);
    }
}

/* ---- The control server ---- */

static bool ask_control(Workspace *workspace, void *task, Error *error)
{
    Census *census = task;
    return status_read(workspace, census->control, &census->status, error);
}

bool lookout_open(Lookout *lookout, Workspace *workspace, const char *control, int64_t patience, Error *error)
{
    Address address;
    *lookout =
        (Lookout){.workspace = workspace, .typed = control, .patience = patience, .seen_at = NO_NUMBER};
    if (!workspace_resolve(workspace, control, &address, error))
        return false;
    lookout->control = address.label;
    return true;
}

bool lookout_look(Lookout *lookout, Error *error)
{
    const Log *log = lookout->workspace->log;
    forget_stragglers(lookout, false);
    if (!may_ask(lookout, lookout->control, error))
        return false;

    Errand *keeper = errand_make(NULL, lookout->workspace->limits);
    Arena *arena = &errand_workspace(keeper)->arena;
    Census *census = ARENA_NEW(arena, Census);
    census->control = arena_text(arena, lookout->typed);
    errand_start(keeper, ask_control, census);
    bool ok = errand_await(keeper, lookout->control, lookout->patience, log, error);
    if (ok) {
        const Visits visits = plan_visits(keeper, &census->status);
        make_visits(lookout, &visits, arena);
        ok = log_may_continue(log, error);
    }
    if (!ok) {
        let_go(lookout, keeper, lookout->control);
        return false;
    }
    status_conclude(&census->status);
    errand_drop(lookout->keeper);
    lookout->keeper = keeper;
    lookout->status = census->status;
    lookout->seen_at = clock_now();
    return true;
}

void lookout_close(Lookout *lookout)
{
    for (const Straggler *each = lookout->stragglers; each; each = each->next)
        while (!errand_is_over(each->errand) && errand_silence(each->errand) < GRACE)
            clock_sleep(MILLISECOND);
    forget_stragglers(lookout, true);
    errand_drop(lookout->keeper);
}
