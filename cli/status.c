/* dpr status, as a table or as JSON. */
#include "engine/admin/status.h"

#include "base/clock.h"
#include "base/moment.h"
#include "cli/display.h"
#include "cli/grid.h"
#include "cli/handlers.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const char *const state_words[] = {[SET_STOPPED] = "stopped",
                                          [SET_BEHIND] = "behind",
                                          [SET_NEW] = "new",
                                          [SET_CURRENT] = "current",
                                          [SET_INACTIVE] = "inactive"};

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
    *LIST_PUSH(arena, remedies) =
        (Remedy){"To have its targets loaded again", arena_format(arena, "dpr set refresh %s", set)};
    return remedies;
}

static const char *duration_text(int64_t duration, Arena *arena)
{
    if (duration == NO_NUMBER)
        return NULL;
    if (duration < MINUTE)
        return arena_format(arena, "%" PRId64 "s", duration / SECOND);
    if (duration < HOUR)
        return arena_format(arena, "%" PRId64 "m%02" PRId64 "s", duration / MINUTE,
                            duration % MINUTE / SECOND);
    if (duration < DAY)
        return arena_format(arena, "%" PRId64 "h%02" PRId64 "m", duration / HOUR, duration % HOUR / MINUTE);
    return arena_format(arena, "%" PRId64 "d%02" PRId64 "h", duration / DAY, duration % DAY / HOUR);
}

static void print_troubles(Terminal *terminal, const SetReport *report, const char *control, Arena *arena)
{
    const SetRow *set = report->set;
    const Remedies remedies = remedies_for(report, control, arena);
    if (report->error || report->source_error)
        terminal_write(terminal, "\n");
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
    static const char *const titles[] = {"QUALIFIER", "SET",        "STATE",       "BACKLOG",
                                         "LAG",       "SYNCHPOINT", "LAST SUCCESS"};
    Grid grid = grid_make(terminal, titles, COUNT_OF(titles), TITLES_ALWAYS);
    for (size_t i = 0; i < status->sets.count; i++) {
        const SetReport *report = &status->sets.items[i];
        grid_text(&grid, report->set->qualifier);
        grid_text(&grid, report->set->name);
        grid_text(&grid, state_words[report->state]);
        grid_number(&grid, report->backlog);
        grid_text(&grid, duration_text(report->lag, arena));
        grid_number(&grid, report->set->position.synchpoint);
        grid_time(&grid, report->set->position.last_success);
    }
    grid_finish(&grid);
    for (size_t i = 0; i < status->sets.count; i++)
        print_troubles(terminal, &status->sets.items[i], status->control, arena);
}

/* JSON holds only UTF-8, and a file's name or a server's message may be anything. */
static json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    if (utf8_is_valid(text, strlen(text)))
        return json_string(text);
    Buffer escaped = {0};
    display_escape(&escaped, text, strlen(text), ESCAPE_PARAGRAPH);
    json_t *string = json_string(buffer_text(&escaped));
    buffer_free(&escaped);
    return string;
}

static json_t *number_json(int64_t number)
{
    return number == NO_NUMBER ? json_null() : json_integer(number);
}

static json_t *time_json(int64_t time, Arena *arena)
{
    return text_json(time == NO_NUMBER ? NULL : instant_text(arena, time));
}

static json_t *set_json(const SetReport *report, const char *control, Arena *arena)
{
    const SetRow *set = report->set;
    const Remedies remedies = remedies_for(report, control, arena);
    json_t *freeing = json_array();
    for (size_t i = 0; i < remedies.count; i++)
        json_array_append_new(freeing, text_json(remedies.items[i].command));
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"qualifier", text_json(set->qualifier)},
        {"set", text_json(set->name)},
        {"state", text_json(state_words[report->state])},
        {"synchpoint", number_json(set->position.synchpoint)},
        {"backlog", number_json(report->backlog)},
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
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}

static bool print_json(Terminal *terminal, const StatusReport *status, Arena *arena, Error *error)
{
    json_t *sets = json_array();
    for (size_t i = 0; i < status->sets.count; i++)
        json_array_append_new(sets, set_json(&status->sets.items[i], status->control, arena));
    json_t *document = json_pack("{s:o}", "sets", sets);
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(document);
    if (!text)
        return FAIL(error, MSG_SYSTEM, "there is no memory for the JSON document");
    terminal_write(terminal, text);
    terminal_write(terminal, "\n");
    free(text);
    return true;
}

bool run_status(Invocation *call, Error *error)
{
    StatusReport status;
    if (!admin_status(call->workspace, argument_text(call->arguments, P_CTLSVR), &status, error))
        return false;
    if (argument_flag(call->arguments, P_JSON))
        return print_json(call->terminal, &status, call->arguments->arena, error);
    if (status.sets.count > 0)
        print_text(call->terminal, &status, call->arguments->arena);
    else
        log_notice(&call->terminal->log, MSG_NO_SETS, "%s has no subscription sets.", status.control);
    return true;
}
