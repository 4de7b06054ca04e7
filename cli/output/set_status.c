#include "cli/output/set_status.h"

#include "base/datetime.h"
#include "cli/args/duration.h"
#include "cli/args/schedule.h"
#include "engine/subscription.h"

#include <inttypes.h>

const char *state_word(SetState state)
{
    static const char *const words[SET_STATES] = {
        [SET_STOPPED] = "stopped", [SET_UNKNOWN] = "unknown", [SET_BEHIND] = "behind",
        [SET_NEW] = "new",         [SET_CURRENT] = "current", [SET_INACTIVE] = "inactive"};
    return words[state];
}

const char *health_word(Health health)
{
    static const char *const words[] = {[HEALTH_STOPPED] = "stopped",
                                        [HEALTH_LATE] = "late",
                                        [HEALTH_SILENT] = "silent",
                                        [HEALTH_GOOD] = "good"};
    return words[health];
}

const char *ago_text(int64_t time, Arena *arena)
{
    const int64_t now = clock_now();
    if (time == NO_NUMBER)
        return "never";
    return arena_format(arena, "%s ago", duration_rough(time < now ? now - time : 0, arena));
}

const char *time_text(int64_t time, Arena *arena)
{
    return instant_text(arena, time - time % SECOND);
}

const char *health_text(const SetReport *report, Health health, Arena *arena)
{
    const char *why = "no Apply has ever run it";
    if (health == HEALTH_STOPPED)
        why = "its last cycle failed";
    else if (health == HEALTH_LATE)
        why = arena_format(arena, "a change has waited for %s", duration_rough(report->lag, arena));
    else if (report->last_seen != NO_NUMBER)
        why = arena_format(arena, "its Apply was last seen %s", ago_text(report->last_seen, arena));
    return arena_format(arena, "The set %s/%s is %s: %s.", report->set->qualifier, report->set->name,
                        health_word(health), why);
}

Remedies remedies_for(const SetReport *report, const char *control, Arena *arena)
{
    const SetRow *set = report->set;
    Remedies remedies = {0};
    if (!report->error)
        return remedies;
    if (report->state == SET_INACTIVE)
        *LIST_PUSH(arena, remedies) =
            (Remedy){"To let it run again", command_for_set("set activate", set, control, arena)};
    *LIST_PUSH(arena, remedies) =
        (Remedy){"Once the cause is mended, a running Apply goes on by itself; else",
                 arena_format(arena, "%s --once", command_to_apply(set, control, arena))};
    if (set->blocked_row)
        *LIST_PUSH(arena, remedies) = (Remedy){"To pass over that change, and keep it for 'dpr conflicts'",
                                               command_for_set("set skip", set, control, arena)};
    *LIST_PUSH(arena, remedies) =
        (Remedy){"To have its targets loaded again", command_for_set("set refresh", set, control, arena)};
    return remedies;
}

const char *apply_text(const LeaseRow *apply, Arena *arena)
{
    return apply ? arena_format(arena, "process %" PRId64 " on %s", apply->process,
                                apply->host ? apply->host : "?")
                 : "not running";
}

static json_t *set_json(const SetReport *report, const char *control, int64_t max_lag, Arena *arena)
{
    const SetRow *set = report->set;
    const Remedies remedies = remedies_for(report, control, arena);
    json_t *commands_json = json_array();
    for (size_t i = 0; i < remedies.count; i++)
        json_array_append_new(commands_json, text_json(remedies.items[i].command));
    json_t *lacking = json_array();
    for (size_t i = 0; i < report->source.lacking.count; i++) {
        const LackingMember *member = &report->source.lacking.items[i];
        const JsonField parts[] = {{"message", text_json(member->text)},
                                   {"remedy", text_json(member->command)}};
        json_array_append_new(lacking, object_json(parts, COUNT_OF(parts)));
    }
    const JsonField fields[] = {
        {"qualifier", text_json(set->qualifier)},
        {"set", text_json(set->name)},
        {"state", text_json(state_word(report->state))},
        {"synchpoint", number_json(set->position.synchpoint)},
        {"backlog", number_json(report->source.waiting)},
        {"unsent", number_json(report->target.waiting)},
        {"conflicts", number_json(report->source.kept)},
        {"skipped", number_json(report->target.kept)},
        {"lag_seconds",
         report->lag == NO_NUMBER ? json_null() : json_real((double)report->lag / (double)SECOND)},
        {"error", text_json(report->error)},
        {"remedies", commands_json},
        {"lacking_columns", lacking},
        {"members", number_json((int64_t)report->members.count)},
        {"source", text_json(set->source_server)},
        {"source_error", text_json(report->source.error)},
        {"target", text_json(set->target_server)},
        {"target_error", text_json(report->target.error)},
        {"last_run", time_json(set->last_run, arena)},
        {"last_success", time_json(set->position.last_success, arena)},
        {"last_seen", time_json(report->last_seen, arena)},
        {"running", json_boolean(report->apply)},
        {"host", text_json(report->apply ? report->apply->host : NULL)},
        {"process", number_json(report->apply ? report->apply->process : NO_NUMBER)},
        {"timing", text_json(timing_text(&set->timing, arena))},
        {"health", text_json(max_lag == NO_NUMBER ? NULL : health_word(status_health(report, max_lag)))},
    };
    return object_json(fields, COUNT_OF(fields));
}

json_t *sets_json(const StatusReport *status, int64_t max_lag, Arena *arena)
{
    json_t *sets = json_array();
    for (size_t i = 0; i < status->sets.count; i++)
        json_array_append_new(sets, set_json(&status->sets.items[i], status->control, max_lag, arena));
    return sets;
}
