/*
 * The doctor's checks of a set: its state and backlog, and whether each member matches its source and
 * target.
 */
#include "engine/health/checks.h"

#include "dialects/checkup.h"
#include "dialects/rights.h"
#include "engine/capture/registry.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/schema/differences.h"
#include "engine/schema/outdated_member.h"
#include "engine/subscription.h"

#include <inttypes.h>

enum {
    MOST_DIFFERENCES = 10
};

static const char *set_command(const SetCheck *set, const char *words, Arena *arena)
{
    return command_for_set(words, set->report.set, set->control_label, arena);
}

static const char *apply_command(const SetCheck *set, Arena *arena)
{
    return command_to_apply(set->report.set, set->control_label, arena);
}

void check_set_row(const SetCheck *set, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const SetRow *row = set->report.set;
    const char *skipping = row->blocked_row ? arena_format(arena, ". To pass over that change instead: %s",
                                                           set_command(set, "set skip", arena))
                                            : "";
    if (row->activate == ACTIVATE_OFF)
        diagnostics_note(diagnostics, MSG_INACTIVE,
                         arena_format(arena, "To let it run: %s", set_command(set, "set activate", arena)),
                         "it is inactive");
    else if (row->status == STATUS_FAILED)
        diagnostics_problem(
            diagnostics, MSG_SET_STOPPED,
            arena_format(arena,
                         "Mend the cause. A running Apply then goes on by itself; else run: %s --once%s",
                         apply_command(set, arena), skipping),
            "the last cycle of %s/%s failed: %s", row->qualifier, row->name,
            row->last_error ? row->last_error : "no reason was recorded");
    else if (!set->report.apply)
        diagnostics_note(diagnostics, MSG_NOT_RUNNING,
                         arena_format(arena, "To start one: %s", apply_command(set, arena)),
                         "no Apply is running it");
}

static void report_kept(const SetCheck *set, int64_t count, MessageId id, const char *noun,
                        Diagnostics *diagnostics)
{
    if (count > 0)
        diagnostics_problem(diagnostics, id,
                            arena_format(diagnostics->arena, "To see, retry or dismiss: dpr conflicts %s",
                                         text_shell_word(diagnostics->arena, set->control_label)),
                            "%s/%s keeps %" PRId64 " %s%s", set->report.set->qualifier, set->report.set->name,
                            count, noun, text_plural(count));
}

static void check_backlog(const SetCheck *set, const Subscription *subscription, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const SetRow *row = set->report.set;
    SetReport report = set->report;
    report.source = status_read_server(subscription->source, SERVER_SOURCE, set->control_id, &report, arena);
    report.target = status_read_server(subscription->target, SERVER_TARGET, set->control_id, &report, arena);
    status_finish(&(StatusReport){.sets = {&report, 1}});
    const Health health = status_health(&report, set->max_lag);
    const char *failure = report.source.error ? report.source.error : report.target.error;
    if (failure)
        diagnostics_problem(
            diagnostics, MSG_NOT_CHECKED,
            arena_format(
                arena,
                "Mend that cause. If the source was restored or registered anew, load the targets again: %s",
                set_command(set, "set refresh", arena)),
            "the backlog of %s/%s cannot be counted: %s", row->qualifier, row->name, failure);
    else if (health == HEALTH_LATE)
        diagnostics_problem(diagnostics, MSG_UNHEALTHY,
                            report.apply
                                ? "Look in its Apply's log, and for locks at its target."
                                : arena_format(arena, "Start its Apply: %s", apply_command(set, arena)),
                            "a change has waited for %s in %s/%s", clock_format_duration(report.lag, arena),
                            row->qualifier, row->name);
    else if (health == HEALTH_SILENT && report.apply)
        diagnostics_problem(
            diagnostics, MSG_UNHEALTHY,
            arena_format(arena, "Start another, which takes over: %s", apply_command(set, arena)),
            "the Apply of %s has not been seen for %s", row->qualifier,
            clock_format_duration(clock_now() - report.last_seen, arena));
    else if (health != HEALTH_STOPPED)
        diagnostics_pass(diagnostics, "%" PRId64 " change%s waiting", report.source.waiting,
                         report.source.waiting == 1 ? " is" : "s are");
    report_kept(set, report.source.kept, MSG_REJECTED, "conflict", diagnostics);
    report_kept(set, report.target.kept, MSG_SKIPPED, "skipped row", diagnostics);
}

static bool check_missing_target(const SetCheck *set, Session *target, const Member *member,
                                 Diagnostics *diagnostics, Error *error)
{
    Arena *arena = diagnostics->arena;
    const CheckupOps *checkup = target->dialect->checkup;
    const char *table = session_show(target, &member->target, arena);
    const bool creates = member->create_target != CREATION_NONE;
    if (creates && member->state == MEMBER_NEW)
        return !checkup || !text_equal(member->target.schema, target->default_schema) ||
               checkup->check_server(target, DUTY_CREATE, diagnostics, error);
    diagnostics_problem(
        diagnostics, MSG_TARGET_MISSING,
        arena_format(arena, "%s: %s --table %s",
                     creates ? "To have it created and loaded, run" : "Create it, and have it loaded with",
                     set_command(set, "set refresh", arena), text_shell_word(arena, table)),
        "the target table %s is missing from %s", table, target->address.label);
    return true;
}

/*
 * If the next cycle will follow the source's schema change, adds a note instead of a problem, and returns
 * true.
 */
static bool will_follow(const SetCheck *set, const Member *member, Diagnostics *diagnostics)
{
    if (set->report.set->added_by != ADDED_BY_REPLICATE || !member->all_columns)
        return false;
    diagnostics_note(
        diagnostics, MSG_NOT_CHECKED, "Run the doctor again after the set's next cycle, which follows that.",
        "the member %s was not checked, as its source was altered or dropped", member->target.name);
    return true;
}

static bool check_member(const SetCheck *set, const Subscription *subscription, const MemberRows *rows,
                         Diagnostics *diagnostics, Error *error)
{
    const Member *member = &rows->member;
    MemberPlan plan;
    bool has_source = false;
    if (member->state == MEMBER_DISABLED) {
        diagnostics_note(diagnostics, MSG_NOT_CHECKED, NULL, "the member %s is disabled",
                         member->target.name);
        return true;
    }
    if (!subscription->source->dialect->schema->exists(subscription->source, &member->source, &has_source,
                                                       error))
        return false;
    if (!has_source && will_follow(set, member, diagnostics))
        return true;
    if (!has_source) {
        diagnostics_problem(diagnostics, MSG_NO_TABLE,
                            "Bring it back, or remove the member with 'dpr member remove'.",
                            "the member %s of %s/%s has lost its source table %s", member->target.name,
                            member->qualifier, member->set_name, member->source.name);
        return true;
    }
    if (!member_plan_stored(subscription, rows, diagnostics->arena, &plan, error)) {
        if (error->id != MSG_NO_COLUMN || !will_follow(set, member, diagnostics))
            return false;
        error_clear(error);
        return true;
    }
    const Mapping *mapping = &plan.mapping;
    if (!mapping->to)
        return check_missing_target(set, subscription->target, member, diagnostics, error);
    return check_table_rights(subscription->target, &member->target, RIGHT_WRITE, false, diagnostics,
                              error) &&
           mapping_check_own_columns(mapping, error);
}

/* These are notes, since rows arrive all the same. A missing table or column has been reported already. */
static bool check_schemas(const SetCheck *set, const Subscription *subscription, const MemberColumns *columns,
                          Diagnostics *diagnostics, Error *error)
{
    Arena *arena = diagnostics->arena;
    SchemaDifferences differences = {0};
    LackingMembers lacking;
    if (!outdated_members_find(subscription->source, set->report.set, set->control_label,
                               &set->report.members, columns, arena, &lacking, error) ||
        !schema_differences_of_set(subscription, NULL, &differences, error))
        return false;
    for (size_t i = 0; i < lacking.count; i++)
        diagnostics_note(diagnostics, MSG_COLUMN_LACKING,
                         arena_format(arena, "To add that, run: %s", lacking.items[i].command), "%s",
                         lacking.items[i].text);
    TextList texts = {0};
    TextList missing = {0};
    for (size_t i = 0; i < differences.count; i++) {
        const SchemaDifference *difference = &differences.items[i];
        if (text_equal(difference->object, "table"))
            texts_add(arena, &missing, difference->table);
        if (texts_find(&missing, difference->table) == NOT_FOUND)
            texts_add(arena, &texts, arena_format(arena, "%s %s", difference->table, difference->text));
    }
    const size_t unlisted = texts.count > MOST_DIFFERENCES ? texts.count - MOST_DIFFERENCES : 0;
    texts.count -= unlisted;
    if (texts.count > 0)
        diagnostics_note(diagnostics, MSG_SCHEMA_DIFFERS,
                         arena_format(arena, "For the SQL that closes each difference, run: %s",
                                      schema_differences_command(subscription, arena)),
                         "%s%s", texts_join(arena, &texts, "; "),
                         unlisted > 0 ? arena_format(arena, "; and %zu more", unlisted) : "");
    return true;
}

bool check_set(Context *ctx, const SetCheck *set, Diagnostics *diagnostics, Error *error)
{
    const SetRow *row = set->report.set;
    const Members *members = &set->report.members;
    Subscription subscription = {
        .ctx = ctx, .key = {set->control_id, row->qualifier, row->name}, .set = *row};
    MemberColumns columns;
    if (!context_open(ctx, set->control, OPEN_EXISTING, &subscription.control, error) ||
        !member_columns_read(subscription.control, row, diagnostics->arena, &columns, error) ||
        !subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error))
        return false;
    check_backlog(set, &subscription, diagnostics);

    size_t fit = 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        const size_t before = diagnostics->raised;
        log_progress(ctx->log, (Progress){0});
        if (!log_may_continue(ctx->log, error))
            return false;
        if (!check_member(set, &subscription, &(MemberRows){*member, member_columns_of(&columns, member)},
                          diagnostics, error)) {
            if (error->kind == ERROR_CONNECTION)
                return false;
            diagnostics_take_error(diagnostics, DIAGNOSTIC_PROBLEM, error);
        }
        fit += diagnostics->raised == before;
    }
    if (!check_schemas(set, &subscription, &columns, diagnostics, error)) {
        if (error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
            return false;
        error_prefix(error, "the schemas could not be compared");
        diagnostics_take_error(diagnostics, DIAGNOSTIC_NOTE, error);
    }
    if (members->count == 0)
        diagnostics_note(diagnostics, MSG_NOT_SET_UP, "Add some with 'dpr member add'.", "it has no members");
    else if (fit > 0)
        diagnostics_pass(diagnostics, "source and target agree for %zu of its %zu member%s", fit,
                         members->count, text_plural((int64_t)members->count));
    return true;
}
