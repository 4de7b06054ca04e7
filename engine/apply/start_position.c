#include "engine/apply/start_position.h"

#include "base/clock.h"
#include "catalog/tables.h"
#include "engine/apply/orders.h"
#include "engine/apply/plan.h"
#include "engine/capture/methods.h"
#include "engine/schema/constraints.h"
#include "engine/schema/follow_columns.h"
#include "engine/schema/follow_tables.h"
#include "engine/sink/sql_sink.h"

#include <inttypes.h>
#include <xxhash.h>

/* The set is read again after each schema change that is followed, up to this many times. */
enum {
    MOST_READS = 10
};

static OrderKind pending_order(const Cycle *cycle)
{
    return orders_pending(&cycle->subscription->set, &cycle->progress);
}

/* A replica's transaction may span all its tables, so none of them can be left out. */
static bool check_two_way(Cycle *cycle, const Members *members, Error *error)
{
    size_t replicas = 0;
    size_t running = 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        replicas += member->structure == STRUCTURE_REPLICA;
        running += member->structure == STRUCTURE_REPLICA && member->state != MEMBER_DISABLED;
    }
    cycle->two_way = replicas > 0;
    if (replicas == 0 || running == members->count)
        return true;
    error_set(error, MSG_NOT_TWO_WAY,
              "the set has replicas, and a member that is disabled or of another type");
    return FAIL_ADVISING(error, "Enable that member, or remove it.");
}

static bool open_source(Cycle *cycle, const Members *members, const MemberColumns *columns, Error *error)
{
    const OrderKind order = pending_order(cycle);
    const bool has_position = cycle->progress.synchpoint != NO_NUMBER && order != ORDER_START;
    const SourceRequest request = {cycle->subscription, members, has_position ? &cycle->progress : NULL,
                                   order != ORDER_NONE, cycle->two_way};
    const bool ok = source_open(&request, &cycle->arena, &cycle->source, error);
    cycle->result.failed_member = cycle->source.failed_member;
    for (size_t i = 0; ok && i < cycle->source.members.count; i++) {
        const SourceMember *each = &cycle->source.members.items[i];
        *LIST_PUSH(&cycle->arena, cycle->members) = (MemberState){
            .member = each->member, .columns = member_columns_of(columns, each->member), .source = each};
    }
    return ok;
}

/*
 * A member's table is missing. That remains a failure unless the table was renamed or dropped, and the set
 * follows that.
 */
static bool follow_missing_table(Cycle *cycle, bool *changed, Error *error)
{
    Error other = {0};
    if (!follow_schema_tables(cycle, true, changed, &other)) {
        error_move(error, &other);
        return false;
    }
    if (!*changed && !cycle->waiting)
        return false;
    error_clear(error);
    cycle->result.failed_member = NULL;
    return true;
}

/*
 * Schema changes are followed only after the source is known to be the one that the target was loaded from.
 */
static bool read_set(Cycle *cycle, bool *changed, Error *error)
{
    Members members;
    MemberColumns columns;
    cycle->members.count = 0;
    if (!orders_read(cycle, &members, &columns, error))
        return false;
    if (members.count == 0)
        return follow_schema_tables(cycle, false, changed, error);
    if (!check_two_way(cycle, &members, error) || !subscription_open_source(cycle->subscription, error))
        return false;
    if (!open_source(cycle, &members, &columns, error))
        return cycle->source.lacks_table && follow_missing_table(cycle, changed, error);
    return follow_schema_columns(cycle, changed, error) &&
           (*changed || cycle->waiting || follow_schema_tables(cycle, false, changed, error));
}

/* Sets where the member's changes start. Returns why they are not enough and a load is needed, or NULL. */
static const char *find_gap(Cycle *cycle, MemberState *state)
{
    const ChangeSource *source = &cycle->source;
    const Member *member = state->member;
    const int64_t position = cycle->progress.synchpoint;
    const int64_t edited = cycle->subscription->set.order_synchpoint;
    const int64_t start = state->source->start;
    const bool by_hand = pending_order(cycle) == ORDER_START;
    const bool is_new = orders_member_waits(&cycle->progress, member) && !state->source->joined;
    state->from = position;
    if (source->history == HISTORY_REPLACED)
        return "its source was restored or replaced";
    if (by_hand || (is_new && (member->state == MEMBER_LOADED || !member->complete))) {
        state->from = by_hand && edited != NO_NUMBER ? edited : start;
        state->loaded_by_hand = by_hand && edited == NO_NUMBER;
        /* The changes that a history table has collected since that start must not be added again. */
        if (state->loaded_by_hand && member_has_history(member) && !is_new && start > 0 && start < position)
            state->from = position;
        cycle->mixed_starts = true;
        if (state->from == NO_NUMBER || state->from == 0)
            return "it has no start in " PRUNE_CONTROL_TABLE;
    } else if (is_new) {
        return "it is new";
    } else if (position == NO_NUMBER || source->history == HISTORY_TARGET_BEHIND) {
        return "the target is older than the changes that are kept";
    } else if (start == NO_NUMBER || position < start) {
        return "it has not been loaded up to the set's position";
    }
    return source->ops->find_gap(source, state->source, state->from);
}

/* A history table without a gap is never loaded, even on request, because a load would duplicate its rows. */
static void decide_member(Cycle *cycle, MemberState *state)
{
    const Member *member = state->member;
    const SourceKind kind = state->source->kind;
    const bool waits = orders_member_waits(&cycle->progress, member) && member->state == MEMBER_NEW;
    const OrderKind order = pending_order(cycle);
    const char *gap = find_gap(cycle, state);
    state->ordered = order == ORDER_REFRESH || (waits && order == ORDER_NONE);
    if (member->structure == STRUCTURE_BASE_AGGREGATE)
        state->recompute = true;
    else if (kind == SOURCE_STATIC)
        state->refresh = "its source has no captured changes";
    else if (gap)
        state->refresh = gap;
    else if (state->ordered && !member_has_history(member))
        state->refresh = "a refresh was ordered";
    else if (kind == SOURCE_VIEW)
        state->recompute = cycle->source.ops->has_changes(&cycle->source, state->source, state->from);
    if (!state->refresh && !state->plan->member.mapping.to)
        state->refresh = "its target table is missing";
}

static bool check_not_ahead(Cycle *cycle, MemberState *state, Error *error)
{
    if (member_needs_snapshot(state) || state->from <= cycle->source.newest)
        return true;
    if (state->ordered) {
        state->refresh = "its source has gone back";
        return true;
    }
    error_set(error, MSG_SOURCE_REPLACED,
              "the set stands at synchpoint %" PRId64 ", and its source has got only to %" PRId64,
              state->from, cycle->source.newest);
    return FAIL_ADVISING(error, "Wait for the source, mend SYNCHPOINT, or run: %s",
                         subscription_command(cycle->subscription, "set refresh", &cycle->arena));
}

static bool decide_members(Cycle *cycle, Error *error)
{
    ChangeSource *source = &cycle->source;
    if (!source->ops->find_end(source, cycle->progress.synchpoint, error))
        return false;
    cycle->goal = source->end;
    if (source->newest == NO_NUMBER) {
        if (cycle->runner->request->once)
            log_notice(source->session->log, MSG_NOT_FILLED,
                       "The set %s waits until the CCD that it reads has been filled.",
                       subscription_label(cycle->subscription, &cycle->arena));
        cycle->waiting = true;
        return true;
    }
    for (size_t i = 0; i < cycle->members.count; i++)
        decide_member(cycle, &cycle->members.items[i]);
    for (size_t i = 0; i < cycle->members.count; i++)
        if (!check_not_ahead(cycle, &cycle->members.items[i], error))
            return false;
    return true;
}

bool start_position_find(Cycle *cycle, Error *error)
{
    if (!sql_sink_open(cycle->subscription, &cycle->sink, error))
        return false;
    bool changed = true;
    for (int reads = 0; changed; reads++) {
        changed = false;
        if (reads == MOST_READS) {
            error_set(error, MSG_TABLE_ALTERED, "the source's tables keep being altered");
            error->kind = ERROR_BUSY;
            return false;
        }
        if (!read_set(cycle, &changed, error))
            return false;
    }
    if (cycle->waiting)
        cycle->members.count = 0;
    return cycle->members.count == 0 || (plan_update(cycle, error) && decide_members(cycle, error));
}

#define TABLE_CHANGES_INTERVAL SECOND
/*
 * A table rebuild creates a table, drops another and renames the first, not always in one transaction. So a
 * worker acts only on changes that have lasted this long.
 */
#define STABLE_TIME (2 * SECOND)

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
                            .refresh_requested =
                                orders_pending(&cycle->subscription->set, &cycle->progress) == ORDER_REFRESH,
                            .thorough = !runner->plan.signature};
    if (!follow_each_member(cycle, &follow, error))
        return false;
    cycle->result.failed_member = NULL;
    cycle->waiting = follow.shown;
    runner->needs_another_cycle =
        runner->needs_another_cycle || (follow.unfinished && follow.refresh_requested);
    *changed = follow.changed && !follow.shown;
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
            (!*changed && !constraints_drop_stricter(&diff, refusal, changed, error)))
            return false;
    }
    return true;
}
