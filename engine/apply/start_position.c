#include "engine/apply/start_position.h"

#include "catalog/tables.h"
#include "engine/apply/follow_schema.h"
#include "engine/apply/orders.h"
#include "engine/apply/plan.h"
#include "engine/capture/lineage.h"
#include "engine/capture/methods.h"
#include "engine/capture/plain_capture.h"
#include "engine/sink/sql_sink.h"

#include <inttypes.h>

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
    const SourceRequest request = {cycle->subscription,
                                   members,
                                   has_position ? &cycle->progress : NULL,
                                   order != ORDER_NONE,
                                   cycle->two_way,
                                   cycle->source.state,
                                   !cycle->runner->request->once && !cycle->runner->request->until_idle};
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
    if (state->source->kind == SOURCE_CAPTURED && !state->source->reads_ccd &&
        state->from < state->source->registered.extension->plain_through &&
        !plain_capture_suits(member, &state->plan->member.mapping))
        return "its changes were recorded for plain copies only";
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
    state->rewritten = !state->refresh && member_has_history(member) && state->source->start > 0 &&
                       (state->source->start < state->source->registered.extension->rewrite_synchpoint ||
                        lineage_has_note(member->lineage));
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

/* With each new plan, sees to it that the triggers suit the members. The set is read again if they did not.
 */
static bool update_plan(Cycle *cycle, bool *changed, Error *error)
{
    SetPlan *plan = &cycle->runner->plan;
    if (!plan_update(cycle, error))
        return false;
    if (plan->suits_triggers)
        return true;
    PlainNeed *needs = ARENA_ARRAY(&cycle->arena, PlainNeed, cycle->members.count);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        needs[i] = (PlainNeed){state->member->source, state->member->target,
                               plain_capture_suits(state->member, &state->plan->member.mapping)};
    }
    plan->suits_triggers = plain_capture_fit(cycle->source.session, &cycle->subscription->key, needs,
                                             cycle->members.count, changed, error);
    return plan->suits_triggers;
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
        if (!read_set(cycle, &changed, error) ||
            (!changed && !cycle->waiting && cycle->members.count > 0 && !update_plan(cycle, &changed, error)))
            return false;
        if (changed || cycle->waiting || cycle->members.count == 0)
            continue;
        if (!plan_update(cycle, error) || !follow_schema_loosen(cycle, &changed, error))
            return false;
        /* New constraints can wait for a later cycle, and rows should not. */
        changed = changed && reads + 1 < MOST_READS;
    }
    if (cycle->waiting)
        cycle->members.count = 0;
    return cycle->members.count == 0 || decide_members(cycle, error);
}
