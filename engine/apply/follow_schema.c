#include "engine/apply/follow_schema.h"

#include "base/clock.h"
#include "engine/apply/orders.h"
#include "engine/capture/capture.h"
#include "engine/schema/constraints.h"
#include "engine/schema/follow_columns.h"
#include "engine/schema/follow_constraints.h"
#include "engine/schema/follow_tables.h"
#include "engine/schema/refusing_translation.h"

#include <xxhash.h>

#define TABLE_CHANGES_INTERVAL SECOND
/*
 * A table rebuild creates a table, drops another and renames the first, not always in one transaction. So a
 * worker acts only on changes that have lasted this long.
 */
#define STABLE_TIME (2 * SECOND)
/* How long a target is left alone after its locks have kept an index or a constraint from being added. */
#define BUSY_TARGET_PAUSE (10 * SECOND)

/* Checking for changed tables takes at most 1/N of a worker's time. */
enum {
    TABLE_CHANGES_SHARE = 100
};

/*
 * Whether to act on these changes now. Tables that could not be added are not tried again until they change.
 */
static bool should_act(SetRunner *runner, const TableChanges *found)
{
    TableWatch *table_watch = &runner->table_watch;
    const Value signature = value_string(follow_tables_signature(found));
    const uint64_t changes_hash = XXH3_64bits(signature.data, signature.size);
    if (changes_hash != table_watch->changes_hash) {
        table_watch->changes_hash = changes_hash;
        table_watch->since = clock_ticks();
        table_watch->tried = false;
    }
    const bool may_wait = !runner->due && !runner->request->until_idle;
    table_watch->waiting = signature.size > 0 && may_wait && clock_ticks() - table_watch->since < STABLE_TIME;
    return signature.size > 0 && !table_watch->waiting && !(table_watch->tried && may_wait);
}

bool follow_schema_tables(Cycle *cycle, bool missing, bool *changed, Error *error)
{
    SetRunner *runner = cycle->runner;
    Subscription *subscription = cycle->subscription;
    TableWatch *table_watch = &runner->table_watch;
    const int64_t began = clock_ticks();
    const bool is_due =
        subscription->set.added_by == ADDED_BY_REPLICATE && (runner->due || began >= table_watch->next_check);
    TableChanges found;
    size_t taken = 0;
    if (runner->request->same_tables || !(missing || is_due))
        return true;
    if (!subscription_open_source(subscription, error) ||
        !follow_tables_find(subscription, &cycle->arena, &found, error))
        return false;
    const int64_t rest = TABLE_CHANGES_SHARE * (clock_ticks() - began);
    const bool acts = should_act(runner, &found);
    table_watch->next_check = began + (table_watch->waiting            ? 0
                                       : rest > TABLE_CHANGES_INTERVAL ? rest
                                                                       : TABLE_CHANGES_INTERVAL);
    if (found.missing_tables.count > 0) {
        /* A dry run has altered no table. */
        cycle->waiting = !acts || subscription->ctx->dry_run;
        *changed = !cycle->waiting;
        table_watch->next_check = 0;
        return !acts || follow_tables_missing(&found, error);
    }
    /* A table that is being restored has neither its rows nor its keys yet. */
    bool restoring = false;
    if (acts && !capture_sees_restore(subscription->source, &restoring, error))
        return false;
    if (restoring)
        return true;
    if (acts && !follow_tables_add_new(&found, &taken, error))
        return false;
    table_watch->tried = table_watch->tried || (acts && taken == 0);
    *changed = taken > 0;
    return true;
}

/*
 * A table that refuses its DDL is tried again after the others. It may inherit from one of them, or another
 * Apply may have just altered it.
 */
static bool follow_each_member(Cycle *cycle, FollowColumns *follow, Error *error)
{
    bool *done = ARENA_ARRAY(&cycle->arena, bool, cycle->members.count);
    size_t left = cycle->members.count;
    for (bool is_last_round = false; left > 0;) {
        const size_t before = left;
        for (size_t i = 0; i < cycle->members.count; i++) {
            if (done[i])
                continue;
            const MemberState *state = &cycle->members.items[i];
            cycle->result.failed_member = state->member;
            done[i] = follow_columns(follow, &(MemberRows){*state->member, state->columns},
                                     state->source->registered, error);
            if (done[i])
                left--;
            else if (is_last_round || error->id != MSG_TARGET_NOT_ALTERED || error->kind == ERROR_BUSY)
                return false;
            else
                error_clear(error);
        }
        is_last_round = left == before;
    }
    return true;
}

bool follow_schema_columns(Cycle *cycle, bool *changed, Error *error)
{
    SetRunner *runner = cycle->runner;
    FollowColumns follow = {.subscription = cycle->subscription,
                            .position = cycle->progress.synchpoint,
                            .refresh_requested =
                                orders_pending(&cycle->subscription->set, &cycle->progress) == ORDER_REFRESH,
                            .thorough = !runner->plan.signature};
    if (!follow_each_member(cycle, &follow, error))
        return false;
    cycle->result.failed_member = NULL;
    follow.shown = follow.shown || cycle->source.only_shown;
    cycle->waiting = follow.shown;
    runner->needs_another_cycle = runner->needs_another_cycle || follow.retypes_later ||
                                  (follow.unfinished && follow.refresh_requested);
    *changed = follow.changed && !follow.shown;
    return true;
}

static PlannedTables list_planned(Cycle *cycle)
{
    PlannedTables tables = {0};
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        *LIST_PUSH(&cycle->arena, tables) =
            (PlannedTable){state->member, &state->plan->member, state->source->registered.extension->lineage};
    }
    return tables;
}

bool follow_schema_loosen(Cycle *cycle, bool *changed, Error *error)
{
    SetPlan *plan = &cycle->runner->plan;
    cycle->plan_is_newer = !plan->is_loosened;
    if (plan->is_loosened || cycle->subscription->ctx->dry_run)
        return true;
    const PlannedTables tables = list_planned(cycle);
    if (!follow_constraints_loosen(cycle->subscription, &tables, &cycle->runner->lacks_constraints, error))
        return false;
    plan->is_loosened = true;
    *changed = cycle->runner->lacks_constraints;
    return true;
}

bool follow_schema_tighten(Cycle *cycle, Error *error)
{
    SetRunner *runner = cycle->runner;
    if (!runner->lacks_constraints || cycle->plan_is_newer || cycle->limited_by_event ||
        cycle->progress.synchpoint < cycle->goal || clock_ticks() < runner->constraints_due_at)
        return true;
    const PlannedTables tables = list_planned(cycle);
    runner->lacks_constraints = !follow_constraints_finish(cycle->subscription, &tables, error);
    if (!runner->lacks_constraints)
        return true;
    if (error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
        return false;
    runner->constraints_due_at = clock_ticks() + BUSY_TARGET_PAUSE;
    error_advise(error, "The rows have arrived, and a later cycle tries that again.");
    log_error(cycle->subscription->ctx->log, SEVERITY_WARNING, error);
    error_clear(error);
    return true;
}

bool follow_schema_drop_constraints(Cycle *cycle, const Error *refusal, bool *changed, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    *changed = false;
    if (cycle->two_way || subscription->ctx->dry_run)
        return true;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        SchemaDiff diff;
        if (!schema_diff_start(subscription, &(MemberRows){*state->member, state->columns}, &cycle->arena,
                               &diff, error) ||
            (refusal->kind == ERROR_FOREIGN_KEY && !constraints_drop_broken_keys(&diff, changed, error)) ||
            (!*changed && !constraints_drop_stricter(&diff, refusal, changed, error)) ||
            (!*changed && state->plan &&
             !refusing_translation_drop(subscription, &state->plan->member.mapping, refusal, changed, error)))
            return false;
    }
    return true;
}
