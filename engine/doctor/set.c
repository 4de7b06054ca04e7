/* One set: how it stands, and whether each member still fits its source and its target. */
#include "base/clock.h"
#include "engine/doctor/checks.h"
#include "engine/member/plan.h"

#include <inttypes.h>

static const char *set_command(const SetCase *set, const char *words, Arena *arena)
{
    return command_for_set(words, set->report.set, set->control_label, arena);
}

static const char *apply_command(const SetCase *set, Arena *arena)
{
    return command_to_apply(set->report.set, set->control_label, arena);
}

void check_set_record(const SetCase *set, Remarks *remarks)
{
    Arena *arena = remarks->arena;
    const SetRow *row = set->report.set;
    const char *skipping = row->blocked_row ? arena_format(arena, ". To pass over that change instead: %s",
                                                           set_command(set, "set skip", arena))
                                            : "";
    if (row->activate == ACTIVATE_OFF)
        remarks_note(remarks, MSG_INACTIVE,
                     arena_format(arena, "To let it run: %s", set_command(set, "set activate", arena)),
                     "it is inactive");
    else if (row->status == STATUS_FAILED)
        remarks_problem(
            remarks, MSG_SET_STOPPED,
            arena_format(arena,
                         "Mend the cause. A running Apply then goes on by itself; else run: %s --once%s",
                         apply_command(set, arena), skipping),
            "the last cycle of %s/%s failed: %s", row->qualifier, row->name,
            row->last_error ? row->last_error : "no reason was recorded");
    else if (!set->report.apply)
        remarks_note(remarks, MSG_NOT_RUNNING,
                     arena_format(arena, "To start one: %s", apply_command(set, arena)),
                     "no Apply is running it");
}

static void report_kept(const SetCase *set, int64_t count, MessageId id, const char *noun, Remarks *remarks)
{
    if (count > 0)
        remarks_problem(remarks, id,
                        arena_format(remarks->arena, "To see, retry or dismiss: dpr conflicts %s",
                                     text_shell_word(remarks->arena, set->control_label)),
                        "%s/%s keeps %" PRId64 " %s%s", set->report.set->qualifier, set->report.set->name,
                        count, noun, text_plural(count));
}

static void check_standing(const SetCase *set, const Subscription *subscription, Remarks *remarks)
{
    Arena *arena = remarks->arena;
    const SetRow *row = set->report.set;
    SetReport report = set->report;
    report.source = status_ask(subscription->source, SIDE_SOURCE, set->control_id, &report, arena);
    report.target = status_ask(subscription->target, SIDE_TARGET, set->control_id, &report, arena);
    status_conclude(&(StatusReport){.sets = {&report, 1}});
    const Health health = status_health(&report, set->most_lag);
    const char *failure = report.source.error ? report.source.error : report.target.error;
    if (failure)
        remarks_problem(
            remarks, MSG_NOT_CHECKED,
            arena_format(
                arena,
                "Mend that cause. If the source was restored or registered anew, load the targets again: %s",
                set_command(set, "set refresh", arena)),
            "the backlog of %s/%s cannot be counted: %s", row->qualifier, row->name, failure);
    else if (health == HEALTH_LATE)
        remarks_problem(remarks, MSG_UNHEALTHY,
                        report.apply ? "Look in its Apply's log, and for locks at its target."
                                     : arena_format(arena, "Start its Apply: %s", apply_command(set, arena)),
                        "a change has waited for %s in %s/%s", clock_rough(report.lag, arena), row->qualifier,
                        row->name);
    else if (health == HEALTH_SILENT && report.apply)
        remarks_problem(remarks, MSG_UNHEALTHY,
                        arena_format(arena, "Start another, which takes over: %s", apply_command(set, arena)),
                        "the Apply of %s has not been seen for %s", row->qualifier,
                        clock_rough(clock_now() - report.last_seen, arena));
    else if (health != HEALTH_STOPPED)
        remarks_pass(remarks, "%" PRId64 " change%s waiting", report.source.waiting,
                     report.source.waiting == 1 ? " is" : "s are");
    report_kept(set, report.source.kept, MSG_REJECTED, "conflict", remarks);
    report_kept(set, report.target.kept, MSG_SKIPPED, "skipped row", remarks);
}

static bool check_missing_target(const SetCase *set, Session *target, const Member *member, Remarks *remarks,
                                 Error *error)
{
    Arena *arena = remarks->arena;
    const CheckupOps *checkup = target->dialect->checkup;
    const char *table = session_show(target, &member->target, arena);
    const bool creates = !text_equal(member->create_target, CREATE_NEVER);
    if (creates && text_equal(member->state, MEMBER_NEW))
        return !checkup || !text_equal(member->target.schema, target->default_schema) ||
               checkup->check_server(target, DUTY_CREATE, remarks, error);
    remarks_problem(
        remarks, MSG_TARGET_MISSING,
        arena_format(arena, "%s: %s --table %s",
                     creates ? "To have it created and loaded, run" : "Create it, and have it loaded with",
                     set_command(set, "set refresh", arena), text_shell_word(arena, table)),
        "the target table %s is missing from %s", table, target->address.label);
    return true;
}

/* Adds a note in the place of a problem, for a member that follows its source's schema. */
static bool will_follow(const SetCase *set, const Member *member, Remarks *remarks)
{
    if (!text_equal(set->report.set->added_by, ADDED_BY_REPLICATE) || !text_equal(member->all_columns, YES))
        return false;
    remarks_note(remarks, MSG_NOT_CHECKED,
                 "Run the doctor again after the set's next cycle, which follows that.",
                 "the member %s was not checked, as its source was altered or dropped", member->target.name);
    return true;
}

static bool check_member(const SetCase *set, const Subscription *subscription, const MemberRows *rows,
                         Remarks *remarks, Error *error)
{
    const Member *member = &rows->member;
    MemberPlan plan;
    bool has_source = false;
    if (text_equal(member->state, MEMBER_DISABLED)) {
        remarks_note(remarks, MSG_NOT_CHECKED, NULL, "the member %s is disabled", member->target.name);
        return true;
    }
    if (!subscription->source->dialect->schema->exists(subscription->source, &member->source, &has_source,
                                                       error))
        return false;
    if (!has_source && will_follow(set, member, remarks))
        return true;
    if (!has_source) {
        remarks_problem(remarks, MSG_NO_TABLE,
                        "Bring it back, or remove the member with 'dpr member remove'.",
                        "the member %s of %s/%s has lost its source table %s", member->target.name,
                        member->qualifier, member->set_name, member->source.name);
        return true;
    }
    if (!member_plan_stored(subscription, rows, remarks->arena, &plan, error)) {
        if (error->id != MSG_NO_COLUMN || !will_follow(set, member, remarks))
            return false;
        error_clear(error);
        return true;
    }
    const Mapping *mapping = &plan.transfer.mapping;
    if (!mapping->to)
        return check_missing_target(set, subscription->target, member, remarks, error);
    return check_table_rights(subscription->target, &member->target, RIGHT_WRITE, false, remarks, error) &&
           mapping_check_own_columns(mapping, error);
}

bool check_set(Workspace *workspace, const SetCase *set, Remarks *remarks, Error *error)
{
    const SetRow *row = set->report.set;
    const Members *members = &set->report.members;
    Subscription subscription = {
        .workspace = workspace, .key = {set->control_id, row->qualifier, row->name}, .set = *row};
    MemberColumns columns;
    if (!workspace_open(workspace, set->control, OPEN_EXISTING, &subscription.control, error) ||
        !member_columns_read(subscription.control, row, remarks->arena, &columns, error) ||
        !subscription_reach_source(&subscription, error) || !subscription_reach_target(&subscription, error))
        return false;
    check_standing(set, &subscription, remarks);

    size_t fit = 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        const size_t before = remarks->raised;
        log_progress(workspace->log, (Progress){0});
        if (!log_may_continue(workspace->log, error))
            return false;
        if (!check_member(set, &subscription, &(MemberRows){*member, member_columns_of(&columns, member)},
                          remarks, error)) {
            if (error->kind == ERROR_CONNECTION)
                return false;
            remarks_take_error(remarks, GRADE_PROBLEM, error);
        }
        fit += remarks->raised == before;
    }
    if (members->count == 0)
        remarks_note(remarks, MSG_NOT_SET_UP, "Add some with 'dpr member add'.", "it has no members");
    else if (fit > 0)
        remarks_pass(remarks, "source and target agree for %zu of its %zu member%s", fit, members->count,
                     text_plural((int64_t)members->count));
    return true;
}
