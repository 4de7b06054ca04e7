#include "engine/apply/block.h"

#include "catalog/progress.h"
#include "catalog/schedule.h"
#include "catalog/staging.h"
#include "engine/apply/ccd_target.h"
#include "engine/apply/condense.h"
#include "engine/apply/goal.h"
#include "engine/apply/history.h"
#include "engine/apply/replay.h"
#include "engine/apply/report.h"
#include "engine/apply/skip.h"
#include "engine/apply/state.h"
#include "engine/capture/change_reader.h"
#include "engine/load/load.h"
#include "engine/write/target_triggers.h"

void block_start(Block *block, Cycle *cycle)
{
    const Subscription *subscription = cycle->subscription;
    *block = (Block){.cycle = cycle, .settled = cycle->progress.settled};
    block->write_set = write_set_make(subscription->ctx, subscription->target, &block->arena);
    block->write_set.kept_in_step = true;
    block->write_set.trigger_mode = subscription->set.target_triggers;
    block->write_set.protect_outside = cycle->runner->protect_outside;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        state->table_write = ARENA_NEW(&block->arena, TableWrite);
        *state->table_write = state->plan->member.table_write;
        state->feed = state->plan->ccd.table ? &state->plan->ccd : &state->plan->member.source;
        *LIST_PUSH(&block->arena, block->write_set.writes) = state->table_write;
    }
    write_set_allow_rejects(&block->write_set);
}

bool block_aim(Block *block, const Pass *pass, int64_t through, Error *error)
{
    Cycle *cycle = block->cycle;
    const SetRow *set = &cycle->subscription->set;
    ProgressRow *progress = &block->progress;
    *progress = cycle->progress;
    progress->synchpoint = through;
    progress->synchtime = pass->synchtime;
    progress->source_id = set->source_id;
    progress->incarnation = pass->incarnation;
    progress->pass = pass->synchpoint;
    progress->pass_token = pass->token;
    progress->settled = block->settled;
    if (progress->order_number < set->order_number)
        progress->order_number = set->order_number;
    if (cycle->runner->event && through >= cycle->goal)
        progress->last_event = cycle->runner->event->time;
    progress->tickets = cycle->tickets.count > 0 ? texts_join(&cycle->arena, &cycle->tickets, " ") : NULL;
    if (through == cycle->progress.synchpoint) {
        progress->synchtime = cycle->progress.synchtime;
        return true;
    }
    return through == pass->synchpoint || cycle->external ||
           units_read_time(cycle->subscription->source, through, &progress->synchtime, error);
}

/*
 * Exactly once: the rows and the progress row commit together, and the row moves only from the version that
 * the changes were fetched for. It is written first, so that a rival waits here rather than doing the work
 * for nothing.
 */
bool block_write(Block *block, Error *error)
{
    ReplayScope scope = {block->cycle, block->progress.synchpoint};
    const BlockMethod *method = block->method;
    block->write_set.replay = method ? NULL : replay_block;
    block->write_set.replay_context = &scope;
    const bool ok =
        progress_write(block->write_set.target, &block->progress, error) &&
        statements_run(block->write_set.target, &block->cycle->statements, BEFORE_CHANGES, error) &&
        ccd_target_prepare(block, error) &&
        (method ? method->write(method->context, block, error) : load_run(&block->write_set, error)) &&
        skip_filter_write(block, error) && skipped_rows_store(block, error) &&
        statements_run(block->write_set.target, &block->cycle->statements, AFTER_CHANGES, error) &&
        ccd_target_publish(block->cycle, &block->progress, error) &&
        held_lease_confirm(block->cycle->runner, error);
    block->write_set.replay_context = NULL;
    return ok;
}

bool block_accept(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    cycle->progress = block->progress;
    cycle->progress.version++;
    cycle->uneven = cycle->must_write = false;
    skip_filter_report(block);
    skipped_rows_report(block);
    cycle->runner->owes_pruning = true;
    if (cycle->runner->summary)
        write_set_summarize(&block->write_set, cycle->runner->summary);
    const bool ok = report_success(cycle, &block->write_set, error) && report_loads(cycle, error);
    for (size_t i = 0; i < cycle->members.count; i++)
        member_move_on(&cycle->members.items[i], cycle->progress.synchpoint);
    return ok;
}

void block_finish(Block *block)
{
    Cycle *cycle = block->cycle;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        if (state->table_write == block->write_set.failed_table)
            cycle->failed_member = state->member;
        if (state->table_write->gap && !state->refresh)
            state->refresh = state->table_write->gap;
        state->table_write = NULL;
    }
    write_set_free(&block->write_set);
    arena_free(&block->arena);
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool end_before_time(Session *source, Range range, int64_t time, int64_t *end, Error *error)
{
    int64_t first_later = 0;
    const bool ok = units_find_first_after(source, range, time, &first_later, error);
    *end = first_later > 0 ? first_later - 1 : range.through;
    return ok;
}

/* A CCD has no units to cut between, so a set that reads one holds everything back until the end covers it.
 */
bool cut_at_event(Cycle *cycle, Error *error)
{
    const Event *event = cycle->runner->event;
    int64_t position = cycle->progress.synchpoint;
    if (!event || (event->end_synchpoint == NO_NUMBER && event->end_of_period == NO_NUMBER))
        return true;
    for (size_t i = 0; i < cycle->members.count; i++)
        position = cycle->members.items[i].from > position ? cycle->members.items[i].from : position;

    int64_t end = event->end_synchpoint;
    if (end == NO_NUMBER && cycle->external)
        end = cycle->head->synchtime <= event->end_of_period ? cycle->goal : position;
    else if (end == NO_NUMBER &&
             !end_before_time(cycle->subscription->source, (Range){position > 0 ? position : 0, cycle->goal},
                              event->end_of_period, &end, error))
        return false;
    cycle->held_back = end < cycle->goal;
    if (cycle->held_back)
        cycle->goal = end < position || cycle->runner->plan.staged ? smaller(position, cycle->goal) : end;
    return true;
}

/* An aggregate gets its rows once for each cycle. */
static bool may_be_cut(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].plan->member.type->aggregate)
            return false;
    return !cycle->uneven && cycle->progress.synchpoint < cycle->goal;
}

static bool cut_by_time(Session *source, Range range, int64_t span, int64_t *through, Error *error)
{
    int64_t first = 0;
    int64_t time = NO_NUMBER;
    if (!units_find_nth(source, range, 1, &first, error) ||
        (first > 0 && !units_read_time(source, first, &time, error)))
        return false;
    return time == NO_NUMBER ||
           end_before_time(source, (Range){first, range.through}, time + span, through, error);
}

bool cut_block(Cycle *cycle, int64_t changes, int64_t *through, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    const Timing *timing = &subscription->set.timing;
    const int64_t span = span_length(timing->block_span);
    Session *source = subscription->source;
    const int64_t after = cycle->progress.synchpoint;
    int64_t counted = 0;
    *through = cycle->goal;
    if (!may_be_cut(cycle))
        return true;
    if (timing->commit_count < 0 &&
        !units_find_block_end(source, (Range){after, *through}, changes, through, error))
        return false;
    if (timing->commit_count > 0 &&
        !units_find_nth(source, (Range){after, *through}, timing->commit_count, &counted, error))
        return false;
    *through = counted > 0 ? counted : *through;
    if (span > 0 && !cut_by_time(source, (Range){after, *through}, span, through, error))
        return false;

    const Pass *pass = NULL;
    bool row_units = false;
    if (*through < cycle->goal && (!units_are_rows(source, &row_units, error) ||
                                   ((cycle->runner->plan.whole_passes || row_units) &&
                                    !pass_read_containing(source, *through, &cycle->arena, &pass, error))))
        return false;
    *through = pass ? smaller(pass->synchpoint, cycle->goal) : *through;
    return true;
}

static bool fetch_history(const Fetch *fetch, Error *error)
{
    Registrations at_target;
    return registrations_read(fetch->write_set->target, fetch->write_set->arena, &at_target, error) &&
           history_changes(fetch, staging_find(&at_target, &fetch->state->member->target) != NULL, error);
}

static bool fetch_member(const Fetch *fetch, Error *error)
{
    const MemberState *state = fetch->state;
    if (state->plan->member.type->aggregate)
        return aggregate_changes(fetch, error);
    if (state->table_write->mapping.keeps == KEEP_ALL)
        return fetch_history(fetch, error);
    return condense_changes(fetch, error);
}

static bool fetch_members(Block *block, Session *session, int64_t through, Error *error)
{
    if (block->method)
        return block->method->fetch(block->method->context, block, error);
    for (size_t i = 0; i < block->cycle->members.count; i++) {
        const MemberState *state = &block->cycle->members.items[i];
        block->write_set.failed_table = state->table_write;
        if (images_exist(state, through) &&
            !fetch_member(&(Fetch){&block->write_set, session, state, {state->from, through}}, error))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

/* Pruning and renewal both raise the oldest synchpoint as they discard changes, so one look afterwards sees
 * either. */
bool fetch_confirm(Block *block, Error *error)
{
    const Cycle *cycle = block->cycle;
    Registrations registrations;
    RegistrationExts extensions;
    if (!registrations_read(cycle->subscription->source, &block->arena, &registrations, error) ||
        !extensions_read(cycle->subscription->source, &block->arena, &extensions, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const Registration *now = registrations_find(&registrations, &state->member->source);
        const RegistrationExt *extension = extensions_find(&extensions, &state->member->source);
        if (member_needs_snapshot(state) || state->feed->kind == SOURCE_VIEW)
            continue;
        if (!now || !extension ||
            (state->feed->kind == SOURCE_STAGED ? now->ccd_old_synchpoint : now->old_synchpoint) >
                state->from) {
            ok = markers_fail(state->table_write, CHANGES_DISCARDED, error);
        } else if (!text_equal(extension->shape, state->shape)) {
            error_set(error, MSG_SQL, "the registration of %s was altered while its changes were read",
                      now->source.name);
            error->kind = ERROR_BUSY;
            return FAIL_ADVISING(error, "Run the command again.");
        }
    }
    return ok;
}

bool fetch_deltas(Block *block, Session *session, int64_t through, Error *error)
{
    return session_begin(session, ACCESS_READ, error) &&
           session_end(session, fetch_members(block, session, through, error), error);
}

bool fetch_block(Block *block, Session *session, Error *error)
{
    return fetch_deltas(block, session, block->progress.synchpoint, error) && fetch_confirm(block, error);
}

static bool aim_and_fetch(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    Session *source = cycle->subscription->source;
    const Pass *pass = NULL;
    return goal_update(cycle, source, error) && goal_find_pass(cycle, cycle->goal, &pass, error) &&
           block_aim(block, pass, cycle->goal, error) && fetch_members(block, source, cycle->goal, error);
}

bool fetch_staged(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    return session_begin(source, ACCESS_READ, error) &&
           session_end(source, aim_and_fetch(block, error), error) && fetch_confirm(block, error);
}
