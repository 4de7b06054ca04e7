/* dpr doctor, as a report or as JSON. */
#include "engine/health/doctor.h"

#include "cli/commands/handlers.h"
#include "cli/output/json.h"
#include "engine/health/poller.h"

#include <string.h>

static const struct {
    const char *word;
    const char *style;
} levels[DIAGNOSTIC_LEVELS] = {[DIAGNOSTIC_PASSED] = {"ok", "\033[32m"},
                               [DIAGNOSTIC_NOTE] = {"note", "\033[33m"},
                               [DIAGNOSTIC_PROBLEM] = {"problem", "\033[1;31m"}};

static const char *sentence(const Diagnostic *diagnostic, Arena *arena)
{
    const size_t size = strlen(diagnostic->message);
    const bool ended = size > 0 && strchr(".?!", diagnostic->message[size - 1]);
    return diagnostic->level == DIAGNOSTIC_PASSED || ended ? diagnostic->message
                                                           : arena_format(arena, "%s.", diagnostic->message);
}

static void print_diagnostic(Terminal *terminal, const Diagnostic *diagnostic, Arena *arena)
{
    const bool colour = terminal->out.has_colour;
    terminal_write(terminal, arena_format(arena, "  %s%-9s%s", colour ? levels[diagnostic->level].style : "",
                                          levels[diagnostic->level].word, colour ? STYLE_PLAIN : ""));
    if (diagnostic->level == DIAGNOSTIC_PASSED)
        terminal_line(terminal, "%s", diagnostic->message);
    else
        terminal_line(terminal, "%s %s", message_code(diagnostic->id), sentence(diagnostic, arena));
    if (diagnostic->remedy)
        terminal_line(terminal, "%11s%s", "", diagnostic->remedy);
}

static bool is_shown(const Terminal *terminal, const Diagnostic *diagnostic)
{
    return !terminal->quiet || diagnostic->level == DIAGNOSTIC_PROBLEM;
}

/* Groups the results by subject. */
static void print_report(Terminal *terminal, const Diagnostics *diagnostics, Arena *arena)
{
    const size_t problems = diagnostics_count(diagnostics, DIAGNOSTIC_PROBLEM);
    const size_t notes = diagnostics_count(diagnostics, DIAGNOSTIC_NOTE);
    TextList done = {0};
    for (size_t first = 0; first < diagnostics->count; first++) {
        const char *subject = diagnostics->items[first].subject;
        if (!is_shown(terminal, &diagnostics->items[first]) || texts_find(&done, subject) != NOT_FOUND)
            continue;
        texts_add(arena, &done, subject);
        terminal_write(terminal, terminal->out.has_colour ? STYLE_BOLD : "");
        terminal_line(terminal, "%s", subject);
        terminal_write(terminal, terminal->out.has_colour ? STYLE_PLAIN : "");
        for (size_t i = first; i < diagnostics->count; i++)
            if (is_shown(terminal, &diagnostics->items[i]) &&
                text_equal(diagnostics->items[i].subject, subject))
                print_diagnostic(terminal, &diagnostics->items[i], arena);
    }
    if (terminal->quiet)
        return;
    terminal_write(terminal, "\n");
    terminal_line(terminal, "%s problem%s, %zu note%s.",
                  problems ? arena_format(arena, "%zu", problems) : "No", text_plural((int64_t)problems),
                  notes, text_plural((int64_t)notes));
}

static json_t *level_json(const Diagnostics *diagnostics, DiagnosticLevel level, Arena *arena)
{
    json_t *list = json_array();
    for (size_t i = 0; i < diagnostics->count; i++) {
        const Diagnostic *diagnostic = &diagnostics->items[i];
        if (diagnostic->level != level)
            continue;
        const JsonField fields[] = {
            {"subject", text_json(diagnostic->subject)},
            {"id", text_json(level == DIAGNOSTIC_PASSED ? NULL : message_code(diagnostic->id))},
            {"message", text_json(sentence(diagnostic, arena))},
            {"remedy", text_json(diagnostic->remedy)},
        };
        json_array_append_new(list, object_json(fields, COUNT_OF(fields)));
    }
    return list;
}

bool run_doctor(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    Arena *arena = arguments->arena;
    Diagnostics diagnostics = {.arena = arena};
    DoctorRequest request = {.servers = argument_list(arguments, P_CTLSVR),
                             .qualifier = argument_plain(arguments, P_APYQUAL),
                             .source = argument_text(arguments, P_SRCSVR),
                             .target = argument_text(arguments, P_TGTSVR),
                             .max_lag = argument_number(arguments, P_MAX_LAG, NO_NUMBER),
                             .timeout = argument_number(arguments, P_TIMEOUT, DEFAULT_SERVER_TIMEOUT)};
    if (argument_is(arguments, P_CTLSVR, LOCAL_SERVER))
        texts_add(arena, &request.servers, LOCAL_SERVER);
    if (!doctor_examine(call->ctx, &request, &diagnostics, error))
        return false;
    call->found = diagnostics_count(&diagnostics, DIAGNOSTIC_PROBLEM) > 0;
    if (!argument_flag(arguments, P_JSON)) {
        print_report(call->terminal, &diagnostics, arena);
        return true;
    }
    const JsonField fields[] = {{"problems", level_json(&diagnostics, DIAGNOSTIC_PROBLEM, arena)},
                                {"notes", level_json(&diagnostics, DIAGNOSTIC_NOTE, arena)},
                                {"passed", level_json(&diagnostics, DIAGNOSTIC_PASSED, arena)}};
    return terminal_json(call->terminal, object_json(fields, COUNT_OF(fields)), false, error);
}
