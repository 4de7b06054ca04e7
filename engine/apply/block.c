#include "engine/apply/block.h"

#include "engine/apply/net_changes.h"
#include "engine/apply/orders.h"
#include "engine/apply/replay.h"
#include "engine/apply/report.h"

/*
 * An operator who sets a new start has loaded the target, or leaves out changes that may be newer than the
 * skipped rows. Either way, the stored skipped rows are out of date.
 */
static bool was_loaded_by_hand(const Cycle *cycle, const MemberState *state)
{
    const bool new_start = orders_pending(&cycle->subscription->set, &cycle->progress) == ORDER_START;
    return !member_has_history(state->member) &&
           (state->loaded_by_hand || (new_start && state->from >= cycle->progress.synchpoint));
}

void block_start(Cycle *cycle, Block *block)
{
    const Subscription *subscription = cycle->subscription;
    *block =
        (Block){.progress = cycle->progress, .started = cycle->started, .statements = &cycle->statements};
    block->write_set = write_set_make(subscription->ctx, cycle->sink.session, &block->arena);
    block->write_set.is_replicated = true;
    block->write_set.trigger_mode = subscription->set.target_triggers;
    block->write_set.protect_outside = cycle->runner->protect_outside;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        state->table_write = write_set_add(&block->write_set, &state->plan->member.mapping);
        state->feed = &state->plan->changes;
        *LIST_PUSH(&block->arena, block->tables) =
            (BlockTable){.member = state->member,
                         .write = state->table_write,
                         .from = state->from,
                         .refreshed = state->refresh != NULL,
                         .renumbered = cycle->source.history == HISTORY_REPLACED || !state->source->joined,
                         .loaded_by_hand = was_loaded_by_hand(cycle, state)};
    }
    write_set_allow_rejects(&block->write_set);
}

void block_finish(Cycle *cycle, Block *block)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        if (state->table_write == block->write_set.failed_table)
            cycle->result.failed_member = state->member;
        if (state->table_write->gap && !state->refresh)
            state->refresh = state->table_write->gap;
        state->table_write = NULL;
    }
    write_set_free(&block->write_set);
    arena_free(&block->arena);
}

/*
 * A CCD cannot be cut between two transactions, so a set that reads one applies nothing until the event's end
 * covers all of it.
 */
bool block_limit_to_event(Cycle *cycle, Error *error)
{
    const ChangeSource *source = &cycle->source;
    const Event *event = cycle->runner->event;
    int64_t position = cycle->progress.synchpoint;
    if (!event || (event->end_synchpoint == NO_NUMBER && event->end_of_period == NO_NUMBER))
        return true;
    for (size_t i = 0; i < cycle->members.count; i++)
        position = cycle->members.items[i].from > position ? cycle->members.items[i].from : position;
    int64_t end = event->end_synchpoint;
    if (end == NO_NUMBER &&
        !source->ops->position_at(source, (Range){position, cycle->goal}, event->end_of_period, &end, error))
        return false;
    /* An operator's number may lie inside a transaction. */
    if (event->end_synchpoint > position && end < cycle->goal && !source->reads_ccd &&
        !source->ops->position_at(source, (Range){position, end}, NO_NUMBER, &end, error))
        return false;
    cycle->limited_by_event = end < cycle->goal;
    if (cycle->limited_by_event && end >= position && !source->reads_ccd)
        cycle->goal = end;
    else if (cycle->limited_by_event && position < cycle->goal)
        cycle->goal = position;
    return true;
}

/* An aggregate gets its rows once for each cycle, so its set's backlog is never cut. */
bool block_limits(const Cycle *cycle, int64_t position, int64_t changes, BlockLimits *limits)
{
    *limits = (BlockLimits){{position, cycle->goal},
                            changes,
                            &cycle->subscription->set.timing,
                            cycle->runner->plan.deferred_constraints};
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].plan->member.type->aggregate)
            return false;
    return position < cycle->goal;
}

bool block_end_at(Cycle *cycle, Block *block, int64_t through, Error *error)
{
    const SetRow *set = &cycle->subscription->set;
    ProgressRow *progress = &block->progress;
    block->ends_cycle = through >= cycle->goal;
    progress->source_id = set->source_id;
    if (progress->order_number < set->order_number)
        progress->order_number = set->order_number;
    if (cycle->runner->event && block->ends_cycle)
        progress->last_event = cycle->runner->event->time;
    progress->tickets = cycle->tickets.count > 0 ? texts_join(&cycle->arena, &cycle->tickets, " ") : NULL;
    return cycle->source.ops->locate(&cycle->source, through, progress, error);
}

bool block_net_member(const Sink *sink, const MemberChanges *changes, Error *error)
{
    const Member *member = changes->member;
    bool is_source = false;
    if (target_type(member->structure)->aggregate)
        return aggregate_changes(changes, error);
    if (sink->ops->nets_changes && changes->table_write->mapping->keeps != KEEP_ALL)
        return net_changes(changes, error);
    return sink->ops->is_source(sink, &member->target, changes->write_set->arena, &is_source, error) &&
           history_changes(changes, is_source, error);
}

bool block_net(Cycle *cycle, Block *block, Session *session, Error *error)
{
    WriteSet *write_set = &block->write_set;
    const int64_t through = block->progress.synchpoint;
    if (block->method)
        return block->method->fetch(block->method->context, block, error);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const ChangeRequest request = {session,
                                       state->feed,
                                       state->table_write->mapping,
                                       {state->from, through},
                                       ANY_ORDER,
                                       &write_set->ctx->limits,
                                       &block->arena};
        const MemberChanges changes = {cycle->source.ops,     request,   state->member,
                                       state->loaded_by_hand, write_set, state->table_write};
        write_set->failed_table = state->table_write;
        if (cycle_member_has_changes(cycle, state, through) &&
            !block_net_member(&cycle->sink, &changes, error))
            return false;
    }
    write_set->failed_table = NULL;
    return true;
}

bool block_check_not_pruned(Cycle *cycle, Block *block, Error *error)
{
    MemberRead *reads = ARENA_ARRAY(&block->arena, MemberRead, cycle->members.count);
    TableWrite **writes = ARENA_ARRAY(&block->arena, TableWrite *, cycle->members.count);
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (member_needs_snapshot(state))
            continue;
        writes[count] = state->table_write;
        reads[count++] = (MemberRead){state->source, state->feed, state->from, NULL};
    }
    if (!cycle->source.ops->confirm(&cycle->source, reads, count, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < count; i++)
        if (reads[i].gap)
            ok = table_write_fail_gap(writes[i], reads[i].gap, error);
    return ok;
}

bool block_write(Cycle *cycle, Block *block, Error *error)
{
    ReplayScope scope = {cycle, block->progress.synchpoint};
    block->write_set.replay = block->method ? NULL : replay_block;
    block->write_set.replay_context = &scope;
    const bool ok =
        cycle->sink.ops->write(&cycle->sink, block, error) && held_lease_confirm(cycle->runner, error);
    block->write_set.replay_context = NULL;
    return ok;
}

/*
 * Moves each loaded member's start to its load, so that it is loaded again if its target is restored to
 * before that.
 */
static bool move_starts_of_loaded(const Cycle *cycle, Error *error)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (state->refresh && state->source->start != NO_NUMBER &&
            !cycle->source.ops->set_start(&cycle->source, state->source, cycle->progress.synchpoint, false,
                                          error))
            return false;
    }
    return true;
}

bool block_report(Cycle *cycle, Block *block, Error *error)
{
    cycle->progress = block->progress;
    cycle->progress.version++;
    cycle_note_progress(cycle);
    cycle->block_halvings -= cycle->block_halvings > 0;
    cycle->mixed_starts = cycle->must_write = false;
    cycle->runner->needs_acknowledgement = true;
    skipped_rows_report(&cycle->sink, block);
    if (cycle->runner->summary)
        write_set_summarize(&block->write_set, cycle->runner->summary);
    const bool ok = report_success(cycle, &block->write_set, error) && move_starts_of_loaded(cycle, error);
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        state->from = cycle->progress.synchpoint;
        state->refresh = state->loaded_by_exit = NULL;
        state->loaded_by_hand = state->ordered = state->recompute = false;
    }
    return ok;
}
