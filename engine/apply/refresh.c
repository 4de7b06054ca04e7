#include "engine/apply/refresh.h"

#include "engine/apply/plan.h"
#include "engine/load/table_load.h"
#include "engine/sink/skipped_rows.h"

static bool check_allowed(Cycle *cycle, const MemberState *state, Error *error)
{
    const Mapping *mapping = &state->plan->member.mapping;
    const bool complete = state->member->complete || state->member->structure == STRUCTURE_BASE_AGGREGATE;
    if (!mapping->to && (mapping->creation == CREATION_NONE || !complete)) {
        error_set(error, MSG_NO_TABLE, "%s has no table %s", cycle->sink.label, mapping->label);
        return FAIL_ADVISING(error, "Create it, or remove the member and add it again.");
    }
    if (member_has_history(state->member) && !state->ordered) {
        error_set(error, MSG_GAP, "%s has lost changes that no refresh can bring back: %s", mapping->label,
                  state->refresh);
        return FAIL_ADVISING(error, "To accept the loss and go on, run: %s --table %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena),
                             text_shell_word(&cycle->arena, mapping->label));
    }
    if (state->source->registered.registration->disable_refresh && state->member->complete) {
        error_set(error, MSG_REFRESH_DISABLED,
                  "%s needs a full refresh (%s), and the registration of %s forbids one", mapping->label,
                  state->refresh, session_show(mapping->source, &mapping->from->name, &cycle->arena));
        return FAIL_ADVISING(error, "Load it by hand, or set DISABLE_REFRESH to 0 in %s at the source.",
                             REGISTER_TABLE);
    }
    return !mapping->to || mapping_check_own_columns(mapping, error);
}

/*
 * An internal CCD lags behind the snapshot, so in this block its readers take the changes of the source table
 * itself.
 */
static void assign_work(Block *block, MemberState *state)
{
    const Member *member = state->member;
    TableWrite *table_write = state->table_write;
    const bool is_aggregate = member->structure == STRUCTURE_BASE_AGGREGATE;
    const bool has_no_time = state->refresh && member->structure == STRUCTURE_POINT_IN_TIME;
    const int64_t time =
        is_aggregate || block->progress.synchtime == NO_NUMBER ? block->started : block->progress.synchtime;
    state->feed = &state->plan->member.source;
    table_write->load = state->recompute || (state->refresh && (member->complete || is_aggregate));
    if (!table_write->load)
        return;
    Mapping *mapping = member_plan_load_mapping(
        &state->plan->member, (LoadMetadata){block->progress.synchpoint, has_no_time ? NO_NUMBER : time},
        &block->arena);
    mapping->keeps_metadata = !state->refresh;
    table_write->mapping = mapping;
}

/*
 * A member that has no start yet gets the snapshot's position, which keeps later changes from being pruned.
 * Until the target has committed, that start is after the set's position, so after a crash the member is
 * loaded again.
 */
static bool take_snapshot(Cycle *cycle, Block *block, Error *error)
{
    ChangeSource *source = &cycle->source;
    if (!source->ops->take_snapshot(source, block->write_set.reader, cycle_count_snapshots(cycle) > 0, error))
        return false;
    cycle_move_goal(cycle);
    if (!block_end_at(cycle, block, cycle->goal, error))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        assign_work(block, state);
        if (member_needs_snapshot(state) && state->source->start <= 0 &&
            !source->ops->set_start(source, state->source, cycle->goal, true, error))
            return false;
    }
    return true;
}

/* Nets the changes of the members that are not loaded. */
static bool net_other_members(Cycle *cycle, Block *block, Session *session, Error *error)
{
    return session_begin(session, ACCESS_READ, error) &&
           session_end(session, block_net(cycle, block, session, error), error) &&
           block_check_not_pruned(cycle, block, error);
}

static bool write_with_progress(Cycle *cycle, Block *block, Error *error)
{
    return cycle->sink.ops->save_progress(&cycle->sink, &block->progress, error) &&
           block_write(cycle, block, error);
}

static bool commit_if(const Sink *sink, bool ok, Error *error)
{
    if (!ok)
        sink->ops->rollback(sink);
    return ok && sink->ops->commit(sink, error);
}

/*
 * Loads from a snapshot on a second session, so that the source is locked only while the snapshot is taken.
 */
static bool load_beside_writers(Cycle *cycle, Block *block, Error *error)
{
    ChangeSource *source = &cycle->source;
    const Sink *sink = &cycle->sink;
    Session *reader = block->write_set.reader;
    if (!table_load_begin_snapshot(reader, table_writes_mappings(&block->write_set.writes, &block->arena),
                                   error))
        return false;
    const bool ok =
        source->ops->hold_position(source, error) &&
        session_end(source->session, take_snapshot(cycle, block, error), error) &&
        net_other_members(cycle, block, source->ops->changes_are_rows ? reader : source->session, error) &&
        sink->ops->begin(sink, error) && commit_if(sink, write_with_progress(cycle, block, error), error);
    session_rollback(reader);
    return ok;
}

/* The source commits first: the progress row must not name a position that may never exist. */
static bool load_holding_the_source(Cycle *cycle, Block *block, Error *error)
{
    Session *source = cycle->source.session;
    const Sink *sink = &cycle->sink;
    if (!cycle->source.ops->hold_position(&cycle->source, error))
        return false;
    const bool fetched = take_snapshot(cycle, block, error) && net_other_members(cycle, block, source, error);
    if (source == sink->session)
        return session_end(source, fetched && write_with_progress(cycle, block, error), error);
    if (!fetched || !sink->ops->begin(sink, error))
        return session_end(source, false, error);
    return commit_if(sink, session_end(source, write_with_progress(cycle, block, error), error), error);
}

bool refresh_write(Cycle *cycle, Block *block, Error *error)
{
    Session *source = cycle->source.session;
    WriteSet *write_set = &block->write_set;
    if (!context_open_reader(cycle->subscription->ctx, source, &write_set->reader, error))
        return false;
    const bool ok = write_set->reader == source ? load_holding_the_source(cycle, block, error)
                                                : load_beside_writers(cycle, block, error);
    context_close_reader(source, write_set->reader);
    return ok;
}

static void warn_of_gaps(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const bool loses_history = member_has_history(state->member) && state->source->joined;
        if (state->refresh && (!state->ordered || loses_history) &&
            state->plan->member.source.kind != SOURCE_STATIC)
            log_warning(cycle->subscription->ctx->log, MSG_GAP,
                        loses_history ? "%s goes on after a gap: %s." : "%s gets a full refresh: %s.",
                        state->plan->member.mapping.label, state->refresh);
    }
}

static bool has_refresh(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].refresh)
            return true;
    return false;
}

static bool prepare_source(Cycle *cycle, Error *error)
{
    const SourceMember **members = ARENA_ARRAY(&cycle->arena, const SourceMember *, cycle->members.count);
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (state->refresh || (member_needs_snapshot(state) && state->source->start <= 0))
            members[count++] = state->source;
    }
    return !cycle->source.ops->prepare_load ||
           cycle->source.ops->prepare_load(&cycle->source, members, count, error);
}

bool refresh_prepare(Cycle *cycle, Error *error)
{
    const bool refreshes = has_refresh(cycle);
    /* Counters and row estimates must be fresh, and creating a table changes its plan. */
    if (refreshes)
        plan_forget(&cycle->runner->plan);
    /* What looks like a gap may be pruning by another Apply that is further ahead. */
    if (refreshes && !(cycle->sink.ops->check_progress(&cycle->sink, &cycle->progress, error) &&
                       plan_update(cycle, error)))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        cycle->result.failed_member = state->member;
        if (state->refresh && !check_allowed(cycle, state, error))
            return false;
    }
    cycle->result.failed_member = NULL;
    warn_of_gaps(cycle);
    return prepare_source(cycle, error);
}

bool refresh_run(Cycle *cycle, Error *error)
{
    const bool refreshes = has_refresh(cycle);
    if (!refresh_prepare(cycle, error))
        return false;
    Block block;
    block_start(cycle, &block);
    skipped_rows_filter(&cycle->skips, &block);
    const bool ok = refresh_write(cycle, &block, error) && block_report(cycle, &block, error);
    block_finish(cycle, &block);
    if (refreshes)
        cycle->runner->plan.signature = NULL;
    return ok;
}
