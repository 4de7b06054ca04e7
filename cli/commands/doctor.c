/* dpr doctor, as a report or as JSON. */
#include "engine/health/doctor.h"

#include "cli/commands/handlers.h"
#include "cli/output/json.h"
#include "engine/health/poller.h"

#include <string.h>

static const struct {
    const char *word;
    const char *style;
} grades[GRADES] = {[GRADE_PASSED] = {"ok", "\033[32m"},
                    [GRADE_NOTE] = {"note", "\033[33m"},
                    [GRADE_PROBLEM] = {"problem", "\033[1;31m"}};

static const char *sentence(const Remark *remark, Arena *arena)
{
    const size_t size = strlen(remark->message);
    const bool ended = size > 0 && strchr(".?!", remark->message[size - 1]);
    return remark->grade == GRADE_PASSED || ended ? remark->message
                                                  : arena_format(arena, "%s.", remark->message);
}

static void print_remark(Terminal *terminal, const Remark *remark, Arena *arena)
{
    const bool colour = terminal->out.has_colour;
    terminal_write(terminal, arena_format(arena, "  %s%-9s%s", colour ? grades[remark->grade].style : "",
                                          grades[remark->grade].word, colour ? STYLE_PLAIN : ""));
    if (remark->grade == GRADE_PASSED)
        terminal_line(terminal, "%s", remark->message);
    else
        terminal_line(terminal, "%s %s", message_code(remark->id), sentence(remark, arena));
    if (remark->remedy)
        terminal_line(terminal, "%11s%s", "", remark->remedy);
}

static bool is_shown(const Terminal *terminal, const Remark *remark)
{
    return !terminal->quiet || remark->grade == GRADE_PROBLEM;
}

/* Groups the results by subject. */
static void print_report(Terminal *terminal, const Remarks *remarks, Arena *arena)
{
    const size_t problems = remarks_count(remarks, GRADE_PROBLEM);
    const size_t notes = remarks_count(remarks, GRADE_NOTE);
    TextList done = {0};
    for (size_t first = 0; first < remarks->count; first++) {
        const char *subject = remarks->items[first].subject;
        if (!is_shown(terminal, &remarks->items[first]) || texts_find(&done, subject) != NOT_FOUND)
            continue;
        texts_add(arena, &done, subject);
        terminal_write(terminal, terminal->out.has_colour ? STYLE_BOLD : "");
        terminal_line(terminal, "%s", subject);
        terminal_write(terminal, terminal->out.has_colour ? STYLE_PLAIN : "");
        for (size_t i = first; i < remarks->count; i++)
            if (is_shown(terminal, &remarks->items[i]) && text_equal(remarks->items[i].subject, subject))
                print_remark(terminal, &remarks->items[i], arena);
    }
    if (terminal->quiet)
        return;
    terminal_write(terminal, "\n");
    terminal_line(terminal, "%s problem%s, %zu note%s.",
                  problems ? arena_format(arena, "%zu", problems) : "No", text_plural((int64_t)problems),
                  notes, text_plural((int64_t)notes));
}

static json_t *grade_json(const Remarks *remarks, Grade grade, Arena *arena)
{
    json_t *list = json_array();
    for (size_t i = 0; i < remarks->count; i++) {
        const Remark *remark = &remarks->items[i];
        if (remark->grade != grade)
            continue;
        const JsonField fields[] = {
            {"subject", text_json(remark->subject)},
            {"id", text_json(grade == GRADE_PASSED ? NULL : message_code(remark->id))},
            {"message", text_json(sentence(remark, arena))},
            {"remedy", text_json(remark->remedy)},
        };
        json_array_append_new(list, object_json(fields, COUNT_OF(fields)));
    }
    return list;
}

bool run_doctor(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    Arena *arena = arguments->arena;
    Remarks remarks = {.arena = arena};
    DoctorRequest request = {.servers = argument_list(arguments, P_CTLSVR),
                             .qualifier = argument_plain(arguments, P_APYQUAL),
                             .source = argument_text(arguments, P_SRCSVR),
                             .target = argument_text(arguments, P_TGTSVR),
                             .most_lag = argument_number(arguments, P_MAX_LAG, NO_NUMBER),
                             .patience = argument_number(arguments, P_TIMEOUT, DEFAULT_SERVER_TIMEOUT)};
    if (argument_is(arguments, P_CTLSVR, LOCAL_SERVER))
        texts_add(arena, &request.servers, LOCAL_SERVER);
    if (!doctor_examine(call->ctx, &request, &remarks, error))
        return false;
    call->found = remarks_count(&remarks, GRADE_PROBLEM) > 0;
    if (!argument_flag(arguments, P_JSON)) {
        print_report(call->terminal, &remarks, arena);
        return true;
    }
    const JsonField fields[] = {{"problems", grade_json(&remarks, GRADE_PROBLEM, arena)},
                                {"notes", grade_json(&remarks, GRADE_NOTE, arena)},
                                {"passed", grade_json(&remarks, GRADE_PASSED, arena)}};
    return terminal_json(call->terminal, object_json(fields, COUNT_OF(fields)), false, error);
}
