#include "engine/apply/refresh.h"

#include "engine/apply/plan.h"
#include "engine/apply/range_load.h"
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

static bool has_refresh(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].refresh)
            return true;
    return false;
}

/* A view may turn out to need computing only once the snapshot is taken. A replica's download reads any
 * table. */
static Mappings list_snapshot_tables(const Cycle *cycle, Block *block)
{
    Mappings tables = {0};
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const bool is_staged = cycle->ranges && range_load_has_read(cycle->ranges, i);
        if (block->method ||
            (!is_staged && (member_needs_snapshot(state) || state->source->kind != SOURCE_CAPTURED)))
            *LIST_PUSH(&block->arena, tables) = state->table_write->mapping;
    }
    return tables;
}

/* Nets the changes of the members that are not loaded, and brings the staged ones up to date. */
static bool read_changes(Cycle *cycle, Block *block, const Snapshot *snapshot, Error *error)
{
    Session *session = cycle->source.ops->changes_are_rows ? snapshot->reader : cycle->source.session;
    LockWatch *watch = NULL;
    if (!lock_watch_begin(cycle->subscription->ctx, session, WATCH_GIVE_WAY, &watch, error))
        return false;
    bool ok = (!cycle->ranges || range_load_catch_up(cycle->ranges, session, error)) &&
              block_net(cycle, block, session, error);
    ok = lock_watch_end(watch, ok, error);
    return (cycle->ranges ? range_load_confirm(cycle->ranges, ok, error) : ok) &&
           block_check_not_pruned(cycle, block, error);
}

static bool fetch(Cycle *cycle, Block *block, const Snapshot *snapshot, Error *error)
{
    if ((cycle->ranges && !range_load_check_unaltered(cycle->ranges, snapshot->reader, error)) ||
        !block_end_at(cycle, block, cycle->goal, error))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++)
        assign_work(block, &cycle->members.items[i]);
    return read_changes(cycle, block, snapshot, error) &&
           (!cycle->ranges || range_load_read_rest(cycle->ranges, snapshot->reader, error));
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

/* The source commits first: the progress row must not name a position that may never exist. */
static bool write_in_snapshot(Cycle *cycle, Block *block, Snapshot *snapshot, Error *error)
{
    const Sink *sink = &cycle->sink;
    const bool shares_transaction = snapshot->reader == sink->session;
    block->write_set.watch = snapshot->watch;
    const bool begun = fetch(cycle, block, snapshot, error) &&
                       (!cycle->ranges || range_load_hand_over(cycle->ranges, error)) &&
                       (shares_transaction || sink->ops->begin(sink, error));
    const bool ok = snapshot_end(snapshot, begun && write_with_progress(cycle, block, error), error);
    block->write_set.watch = NULL;
    return begun && !shares_transaction ? commit_if(sink, ok, error) : ok;
}

/* All rows are staged by the time the snapshot ends, so the source holds no lock while they are written. */
static bool write_after_snapshot(Cycle *cycle, Block *block, Snapshot *snapshot, Error *error)
{
    const Sink *sink = &cycle->sink;
    return snapshot_end(snapshot, fetch(cycle, block, snapshot, error), error) &&
           range_load_hand_over(cycle->ranges, error) && sink->ops->begin(sink, error) &&
           commit_if(sink, write_with_progress(cycle, block, error), error);
}

static bool load(Cycle *cycle, Block *block, Session *reader, Error *error)
{
    if (cycle->ranges && !range_load_read(cycle->ranges, reader, &block->arena, error))
        return false;
    Snapshot snapshot = {.cycle = cycle,
                         .reader = reader,
                         .tables = list_snapshot_tables(cycle, block),
                         .mode = !cycle->ranges && has_refresh(cycle) ? WATCH_BOUNDED : WATCH_GIVE_WAY};
    return snapshot_begin(&snapshot, error) &&
           (cycle->ranges && !block->method ? write_after_snapshot : write_in_snapshot)(cycle, block,
                                                                                        &snapshot, error);
}

/* One snapshot is faster than ranges and needs no temporary file, so a load keeps to it until it has to give
 * way. */
bool refresh_write(Cycle *cycle, Block *block, Error *error)
{
    const Context *ctx = cycle->subscription->ctx;
    Session *source = cycle->source.session;
    WriteSet *write_set = &block->write_set;
    if (!context_open_reader(ctx, source, &write_set->reader, error))
        return false;
    if (!cycle->ranges && ctx->limits.range_rows > 0 && !ctx->dry_run && has_refresh(cycle))
        cycle->ranges = range_load_new(cycle);
    const bool ok = load(cycle, block, write_set->reader, error);
    context_close_reader(source, write_set->reader);
    if (ok) {
        range_load_free(cycle->ranges);
        cycle->ranges = NULL;
    } else if (!cycle->ranges && error_gave_way(error) && cycle_count_snapshots(cycle) > 0) {
        cycle->ranges = range_load_new(cycle);
    }
    return ok;
}

static void warn_of_gaps(Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const bool loses_history = member_has_history(state->member) && state->source->joined;
        if (!state->refresh || cycle_has_begun_refresh(cycle, state))
            continue;
        *LIST_PUSH(&cycle->arena, cycle->announced) = state->member->target;
        if ((!state->ordered || loses_history) && state->plan->member.source.kind != SOURCE_STATIC)
            log_warning(cycle->subscription->ctx->log, MSG_GAP,
                        loses_history ? "%s goes on after a gap: %s." : "%s gets a full refresh: %s.",
                        state->plan->member.mapping.label, state->refresh);
    }
}

/* A later attempt leaves the starts alone, as they keep the changes since the ranges that have been read. */
static bool prepare_source(Cycle *cycle, Error *error)
{
    const SourceMember **members = ARENA_ARRAY(&cycle->arena, const SourceMember *, cycle->members.count);
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const bool is_prepared =
            cycle->ranges && cycle_has_begun_refresh(cycle, state) && state->source->start > 0;
        if (!is_prepared && (state->refresh || (member_needs_snapshot(state) && state->source->start <= 0)))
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
    if (!prepare_source(cycle, error))
        return false;
    warn_of_gaps(cycle);
    return true;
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

bool refresh_resume(Cycle *cycle, Error *error)
{
    const ChangeSource *source = &cycle->source;
    return cycle_resume_after_giving_way(cycle, error) &&
           (!cycle->ranges || source->ops->check_unaltered(source, source->session, error));
}
