#include "engine/apply/exits.h"

#include "base/child.h"
#include "base/clock.h"

#include <inttypes.h>

#define DONE_LIMIT MINUTE
#define LOAD_LIMIT (6 * HOUR)

enum {
    EXIT_LOADED = 0,
    EXIT_DECLINED = 1
};

static void add_count(Child *child, const char *name, int64_t count, Arena *arena)
{
    texts_add(arena, &child->variables, arena_format(arena, "%s=%" PRId64, name, count));
}

void exits_call_done(Cycle *cycle, const Error *failure)
{
    const ApplyRequest *request = cycle->runner->request;
    const Subscription *subscription = cycle->subscription;
    const Log *log = subscription->ctx->log;
    Arena *arena = &cycle->arena;
    const char *arguments[] = {request->done_exit,
                               subscription->key.name,
                               subscription->key.qualifier,
                               direction_codes.text[subscription->set.whos_on_first],
                               subscription->control->address.label,
                               "no",
                               failure ? "-1" : "0"};
    Child child = {.arguments = {arguments, COUNT_OF(arguments)},
                   .limit = request->exit_limit > 0 ? request->exit_limit : DONE_LIMIT};
    if (!request->done_exit)
        return;
    add_count(&child, "DPR_INSERTED", cycle->result.row_counts.inserted, arena);
    add_count(&child, "DPR_UPDATED", cycle->result.row_counts.updated, arena);
    add_count(&child, "DPR_DELETED", cycle->result.row_counts.deleted, arena);
    add_count(&child, "DPR_REWORKED", cycle->result.row_counts.reworked, arena);
    add_count(&child, "DPR_REJECTED", cycle->result.rejected, arena);
    add_count(&child, "DPR_SYNCHPOINT", cycle->progress.synchpoint > 0 ? cycle->progress.synchpoint : 0,
              arena);
    texts_add(arena, &child.variables, cycle->result.refreshed ? "DPR_FULL_REFRESH=Y" : "DPR_FULL_REFRESH=N");
    texts_add(arena, &child.variables,
              arena_format(arena, "DPR_ERROR=%s", failure ? error_describe(failure, arena) : ""));

    Error error = {0};
    int status = 0;
    if (child_run(&child, log, &status, &error) && status != 0)
        error_set(&error, MSG_EXIT_FAILED, "%s ended with status %d", request->done_exit, status);
    if (error.id == MSG_EXIT_FAILED) {
        error_prefix(&error, "set %s", subscription_label(subscription, arena));
        log_error(log, SEVERITY_WARNING, &error);
    }
    error_clear(&error);
}

/*
 * Other members have no changes that could bring a load of unknown age up to date, or need dpr to convert
 * their values.
 */
static bool is_for_exit(const MemberState *state)
{
    const Mapping *mapping = &state->plan->member.mapping;
    return state->refresh && mapping->to && mapping->keeps == KEEP_CURRENT && mapping_is_exact(mapping) &&
           state->plan->member.source.kind == SOURCE_CAPTURED && !state->source->reads_ccd &&
           !state->source->registered.registration->disable_refresh;
}

static const char *select_text(const Mapping *mapping, Arena *arena)
{
    const Selection selection = mapping_select_source(mapping, arena);
    Sql sql = session_sql(mapping->source);
    for (size_t i = 0; i < selection.fields.count; i++)
        sql_add(&sql, i == 0 ? "SELECT %s AS %I" : ", %s AS %I", selection.fields.items[i].sql,
                mapping->columns.items[i].target_name);
    sql_add(&sql, " FROM %s", selection.from);
    return sql_finish(&sql, arena);
}

static bool load_member(Cycle *cycle, MemberState *state, Error *error)
{
    const ApplyRequest *request = cycle->runner->request;
    const Subscription *subscription = cycle->subscription;
    const Member *member = state->member;
    const char *arguments[] = {request->load_exit,
                               cycle->sink.label,
                               member->target.schema,
                               member->target.name,
                               "no",
                               subscription->source->address.label,
                               member->source.schema,
                               member->source.name,
                               subscription->control->address.label,
                               subscription->key.qualifier,
                               subscription->key.name,
                               ".",
                               "0",
                               "-",
                               "0",
                               select_text(&state->plan->member.mapping, &cycle->arena)};
    const Child child = {.arguments = {arguments, COUNT_OF(arguments)},
                         .limit = request->exit_limit > 0 ? request->exit_limit : LOAD_LIMIT};
    int64_t start = 0;
    int status = 0;
    /* Until the set has committed, this start is after its position, so after a crash the member is loaded
     * again. */
    if (!cycle->sink.ops->check_progress(&cycle->sink, &cycle->progress, error) ||
        !cycle->source.ops->start_now(&cycle->source, state->source, &start, error) ||
        !child_run(&child, subscription->ctx->log, &status, error))
        return false;
    if (status == EXIT_DECLINED)
        return true;
    if (status != EXIT_LOADED) {
        error_set(error, MSG_EXIT_FAILED, "%s ended with status %d", request->load_exit, status);
        return FAIL_ADVISING(
            error, "It is to end with 0 once it has loaded the table, or with 1 to leave that to Apply.");
    }
    state->loaded_by_exit = state->refresh;
    state->refresh = NULL;
    state->from = start;
    state->loaded_by_hand = cycle->mixed_starts = true;
    return true;
}

bool exits_call_load(Cycle *cycle, Error *error)
{
    bool called = false;
    for (size_t i = 0;
         cycle->runner->request->load_exit && !cycle->runner->plan.reads_ccd && i < cycle->members.count;
         i++) {
        MemberState *state = &cycle->members.items[i];
        if (!is_for_exit(state) || state->offered_to_exit || cycle_has_begun_refresh(cycle, state))
            continue;
        cycle->result.failed_member = state->member;
        called = state->offered_to_exit = true;
        if (!load_member(cycle, state, error))
            return FAIL_IN(error, "loading %s", state->plan->member.mapping.label);
    }
    cycle->result.failed_member = NULL;
    if (!called)
        return true;
    if (!cycle->source.ops->catch_up(&cycle->source, error))
        return false;
    cycle_move_goal(cycle);
    return true;
}
