#include "cli/args/schedule.h"

#include "cli/args/duration.h"
#include "engine/setup/set.h"

#include <string.h>

enum {
    STATE_SIZE = SQLSTATE_SIZE - 1,
    MOST_STATES = 10
};

static bool is_special(const ClItem *item, const char *special)
{
    return cl_is_special(item) && text_equal_fold(item->text, special);
}

static bool is_state(const char *text)
{
    return text && strlen(text) == STATE_SIZE &&
           strspn(text, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == STATE_SIZE;
}

bool requested_states(const ClItem *element, Arena *arena, const char **accepted, Error *error)
{
    const ClItem *items = element->text ? element : element->list.items;
    const size_t count = element->text ? 1 : element->list.count;
    TextList states = {0};
    if (count == 0 || (count == 1 && (is_special(items, "*NONE") || is_special(items, "*N"))))
        return true;
    if (count > MOST_STATES)
        return FAIL(error, MSG_USAGE, "a statement accepts at most %d SQLSTATEs", MOST_STATES);
    for (size_t i = 0; i < count; i++) {
        const char *state = items[i].text ? text_upper(arena, items[i].text) : "(...)";
        if (!is_state(state))
            return FAIL(error, MSG_USAGE, "'%s' is no SQLSTATE, which has five digits or letters",
                        argument_excerpt(state, arena));
        texts_add(arena, &states, state);
    }
    *accepted = texts_join(arena, &states, "");
    return true;
}

TextList statement_states(const char *accepted, Arena *arena)
{
    TextList states = {0};
    for (const char *at = accepted; at && *(at += strspn(at, " ,")); at += strnlen(at, STATE_SIZE))
        texts_add(arena, &states, arena_copy(arena, at, strnlen(at, STATE_SIZE)));
    return states;
}

/* ('sql' server (states)), of which only the first is needed. */
static bool read_statement(const Arguments *arguments, ParameterId id, const ClList *parts,
                           SetStatement *statement, Error *error)
{
    const ClItem *server = parts->count > 1 ? &parts->items[1] : NULL;
    const bool at_source = server && id == P_SQLBEFORE && is_special(server, "*SRCSVR");
    if (!parts->items || parts->count > 3 || !parts->items[0].text || cl_is_special(&parts->items[0]) ||
        (server && !at_source && !is_special(server, "*TGTSVR") && !is_special(server, "*N")))
        return FAIL(error, MSG_USAGE, "%s takes each statement as ('sql' %s (states))",
                    argument_name(arguments, id), id == P_SQLBEFORE ? "*TGTSVR or *SRCSVR" : "*TGTSVR");
    statement->when = id == P_SQLAFTER                 ? AFTER_CHANGES
                      : at_source || id == P_SQLSOURCE ? AT_SOURCE
                                                       : BEFORE_CHANGES;
    statement->sql = parts->items[0].text;
    return parts->count < 3 ||
           requested_states(&parts->items[2], arguments->arena, &statement->accepted, error);
}

static bool read_statements(const Arguments *arguments, SetStatements *statements, Error *error)
{
    static const ParameterId places[] = {P_SQLSOURCE, P_SQLBEFORE, P_SQLAFTER};
    for (size_t p = 0; p < COUNT_OF(places); p++) {
        const ClList *values = &arguments->values[places[p]];
        for (size_t i = 0; i < values->count; i++)
            if (!values->items[i].text && !read_statement(arguments, places[p], &values->items[i].list,
                                                          LIST_PUSH(arguments->arena, *statements), error))
                return cl_fail_at(values->items[i].location, error);
    }
    return true;
}

static TimingKind requested_pace(const Arguments *arguments)
{
    static const char *const specials[] = {[TIMING_KIND_DEFAULT] = "*DEFAULT",
                                           [TIMING_KIND_CONTINUOUS] = "*CONTINUOUS",
                                           [TIMING_KIND_INTERVAL] = "*INTERVAL",
                                           [TIMING_KIND_EVENT] = "*EVENT",
                                           [TIMING_KIND_BOTH] = "*BOTH"};
    for (size_t timing_kind = TIMING_KIND_DEFAULT; timing_kind < COUNT_OF(specials); timing_kind++)
        if (argument_is(arguments, P_TIMING, specials[timing_kind]))
            return (TimingKind)timing_kind;
    return argument_flag(arguments, P_CONTINUOUS) ? TIMING_KIND_CONTINUOUS : TIMING_KIND_IMPLIED;
}

bool requested_schedule(const Arguments *arguments, Schedule *schedule, Error *error)
{
    static const unsigned parts[PARAMETER_COUNT] = {
        [P_INTERVAL] = SCHEDULE_INTERVAL,   [P_EVENT] = SCHEDULE_EVENT,
        [P_CMTCNT] = SCHEDULE_COMMIT_COUNT, [P_MAXSYNCH] = SCHEDULE_BLOCK_SPAN,
        [P_SQLSOURCE] = SCHEDULE_AT_SOURCE, [P_SQLBEFORE] = SCHEDULE_BEFORE,
        [P_SQLAFTER] = SCHEDULE_AFTER};
    *schedule = (Schedule){.timing_kind = requested_pace(arguments),
                           .given = arguments_given(arguments, parts),
                           .interval = argument_number(arguments, P_INTERVAL, 0),
                           .event = argument_text(arguments, P_EVENT),
                           .commit_count = argument_number(arguments, P_CMTCNT, NO_NUMBER),
                           .block_span = argument_number(arguments, P_MAXSYNCH, 0)};
    if (arguments->given[P_CONTINUOUS] && schedule->timing_kind != TIMING_KIND_CONTINUOUS) {
        error_set(error, MSG_USAGE, "--continuous is a timing of its own, and is undone by giving another");
        return arguments_refuse(arguments, error);
    }
    return read_statements(arguments, &schedule->statements, error) || arguments_refuse(arguments, error);
}

const char *timing_text(const Timing *timing, Arena *arena)
{
    const int64_t interval = span_length(timing->interval);
    const char *event = arena_format(arena, "at event %s", timing->event ? timing->event : "?");
    const char *timing_kind = interval == NO_NUMBER ? "default"
                              : interval == 0
                                  ? "continuous"
                                  : arena_format(arena, "every %s", duration_exact(interval, arena));
    return timing->type == TIMING_EVENT  ? event
           : timing->type == TIMING_BOTH ? arena_format(arena, "%s, and %s", timing_kind, event)
                                         : timing_kind;
}
