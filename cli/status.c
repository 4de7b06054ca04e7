/* dpr status, as a table or as JSON. */
#include "engine/admin/status.h"

#include "cli/document.h"
#include "cli/duration.h"
#include "cli/grid.h"
#include "cli/handlers.h"
#include "cli/timetable.h"

#include <inttypes.h>

static const char *const state_words[] = {[SET_STOPPED] = "stopped",
                                          [SET_BEHIND] = "behind",
                                          [SET_NEW] = "new",
                                          [SET_CURRENT] = "current",
                                          [SET_INACTIVE] = "inactive"};

static const char *const health_words[] = {
    [HEALTH_GOOD] = "good", [HEALTH_STOPPED] = "stopped", [HEALTH_LATE] = "late", [HEALTH_SILENT] = "silent"};

typedef struct Remedy {
    const char *purpose;
    const char *command;
} Remedy;

typedef struct Remedies {
    Remedy *items;
    size_t count;
} Remedies;

static Remedies remedies_for(const SetReport *report, const char *control, Arena *arena)
{
    const char *qualifier = text_shell_word(arena, report->set->qualifier);
    const char *server = text_shell_word(arena, control);
    const char *set = arena_format(arena, "%s %s --control %s", qualifier,
                                   text_shell_word(arena, report->set->name), server);
    Remedies remedies = {0};
    if (!report->error)
        return remedies;
    if (report->state == SET_INACTIVE)
        *LIST_PUSH(arena, remedies) =
            (Remedy){"To let it run again", arena_format(arena, "dpr set activate %s", set)};
    *LIST_PUSH(arena, remedies) =
        (Remedy){"Once the cause is mended, a running Apply goes on by itself; else",
                 arena_format(arena, "dpr apply %s --control %s --once", qualifier, server)};
    if (report->set->blocked_row)
        *LIST_PUSH(arena, remedies) = (Remedy){"To pass over that change, and keep it for 'dpr conflicts'",
                                               arena_format(arena, "dpr set skip %s", set)};
    *LIST_PUSH(arena, remedies) =
        (Remedy){"To have its targets loaded again", arena_format(arena, "dpr set refresh %s", set)};
    return remedies;
}

static const char *seen_text(const SetReport *report, Arena *arena)
{
    const int64_t now = clock_now();
    if (report->last_seen == NO_NUMBER)
        return "never";
    return arena_format(arena, "%s ago",
                        duration_rough(report->last_seen < now ? now - report->last_seen : 0, arena));
}

static const char *apply_text(const LeaseRow *apply, Arena *arena)
{
    return apply ? arena_format(arena, "process %" PRId64 " on %s", apply->process,
                                apply->host ? apply->host : "?")
                 : "not running";
}

static void print_troubles(Terminal *terminal, const SetReport *report, const char *control, Arena *arena)
{
    const SetRow *set = report->set;
    const Remedies remedies = remedies_for(report, control, arena);
    if (report->error || report->source_error || report->unsent > 0 || report->conflicts > 0 ||
        report->skipped > 0)
        terminal_write(terminal, "\n");
    if (report->unsent > 0)
        terminal_line(terminal, "%s %s has %" PRId64 " change%s of the replica to send.", set->qualifier,
                      set->name, report->unsent, text_plural(report->unsent));
    if (report->conflicts > 0)
        terminal_line(terminal, "%s %s keeps %" PRId64 " conflict%s: dpr conflicts %s", set->qualifier,
                      set->name, report->conflicts, text_plural(report->conflicts),
                      text_shell_word(arena, control));
    if (report->skipped > 0)
        terminal_line(terminal, "%s %s keeps %" PRId64 " skipped row%s: dpr conflicts %s", set->qualifier,
                      set->name, report->skipped, text_plural(report->skipped),
                      text_shell_word(arena, control));
    if (report->error)
        terminal_line(terminal, "%s %s failed: %s", set->qualifier, set->name, report->error);
    for (size_t i = 0; i < remedies.count; i++)
        terminal_line(terminal, "  %s: %s", remedies.items[i].purpose, remedies.items[i].command);
    if (report->source_error)
        terminal_line(terminal, "%s %s has an unknown backlog: %s", set->qualifier, set->name,
                      report->source_error);
}

static void print_text(Terminal *terminal, const StatusReport *status, Arena *arena)
{
    static const char *const titles[] = {"QUALIFIER",  "SET",          "STATE",     "BACKLOG", "LAG",
                                         "SYNCHPOINT", "LAST SUCCESS", "LAST SEEN", "APPLY",   "TIMING"};
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        grid_text(&grid, report->set->qualifier);
        grid_text(&grid, report->set->name);
        grid_text(&grid, state_words[report->state]);
        grid_number(&grid, report->backlog);
        grid_text(&grid, duration_rough(report->lag, arena));
        grid_number(&grid, report->set->position.synchpoint);
        grid_time(&grid, report->set->position.last_success);
        grid_text(&grid, seen_text(report, arena));
        grid_text(&grid, apply_text(report->apply, arena));
        grid_text(&grid, timing_text(&report->set->timing, arena));
    }
    grid_finish(&grid);
    for (size_t i = 0; i < status->sets.count; i++)
        print_troubles(terminal, &status->sets.items[i], status->control, arena);
}

static json_t *set_json(const SetReport *report, const char *control, int64_t most_lag, Arena *arena)
{
    const SetRow *set = report->set;
    const Remedies remedies = remedies_for(report, control, arena);
    json_t *freeing = json_array();
    for (size_t i = 0; i < remedies.count; i++)
        json_array_append_new(freeing, text_json(remedies.items[i].command));
    const DocumentField fields[] = {
        {"qualifier", text_json(set->qualifier)},
        {"set", text_json(set->name)},
        {"state", text_json(state_words[report->state])},
        {"synchpoint", number_json(set->position.synchpoint)},
        {"backlog", number_json(report->backlog)},
        {"unsent", number_json(report->unsent)},
        {"conflicts", number_json(report->conflicts)},
        {"skipped", number_json(report->skipped)},
        {"lag_seconds",
         report->lag == NO_NUMBER ? json_null() : json_real((double)report->lag / (double)SECOND)},
        {"error", text_json(report->error)},
        {"remedies", freeing},
        {"members", number_json(report->members)},
        {"source", text_json(set->source_server)},
        {"source_error", text_json(report->source_error)},
        {"target", text_json(set->target_server)},
        {"last_run", time_json(set->last_run, arena)},
        {"last_success", time_json(set->position.last_success, arena)},
        {"last_seen", time_json(report->last_seen, arena)},
        {"running", json_boolean(report->apply)},
        {"host", text_json(report->apply ? report->apply->host : NULL)},
        {"process", number_json(report->apply ? report->apply->process : NO_NUMBER)},
        {"timing", text_json(timing_text(&set->timing, arena))},
        {"health", text_json(most_lag == NO_NUMBER ? NULL : health_words[status_health(report, most_lag)])},
    };
    return object_json(fields, COUNT_OF(fields));
}

static bool print_json(Terminal *terminal, const StatusReport *status, int64_t most_lag, Arena *arena,
                       Error *error)
{
    json_t *sets = json_array();
    for (size_t i = 0; i < status->sets.count; i++)
        json_array_append_new(sets, set_json(&status->sets.items[i], status->control, most_lag, arena));
    return document_print(terminal, "sets", sets, error);
}

static void check_health(Invocation *call, const StatusReport *status, int64_t most_lag)
{
    Arena *arena = call->arguments->arena;
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        const Health health = status_health(report, most_lag);
        if (health == HEALTH_GOOD)
            continue;
        call->found = true;
        const char *why = health == HEALTH_STOPPED ? "its last cycle failed"
                          : health == HEALTH_LATE  ? arena_format(arena, "a change has waited for %s",
                                                                  duration_rough(report->lag, arena))
                          : report->last_seen == NO_NUMBER
                              ? "no Apply has ever run it"
                              : arena_format(arena, "its Apply was last seen %s", seen_text(report, arena));
        log_warning(&call->terminal->log, MSG_UNHEALTHY, "The set %s/%s is %s: %s.", report->set->qualifier,
                    report->set->name, health_words[health], why);
    }
}

bool run_status(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const int64_t most_lag = argument_number(arguments, P_MAX_LAG, NO_NUMBER);
    StatusReport status;
    if (!admin_status(call->workspace, argument_text(arguments, P_CTLSVR), &status, error))
        return false;
    if (argument_flag(arguments, P_JSON)) {
        if (!print_json(call->terminal, &status, most_lag, arguments->arena, error))
            return false;
    } else if (status.sets.count > 0) {
        print_text(call->terminal, &status, arguments->arena);
    } else {
        log_notice(&call->terminal->log, MSG_NO_SETS, "%s has no subscription sets.", status.control);
    }
    if (most_lag != NO_NUMBER)
        check_health(call, &status, most_lag);
    return true;
}
