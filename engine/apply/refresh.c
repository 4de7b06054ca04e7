#include "engine/apply/refresh.h"

#include "catalog/progress.h"
#include "engine/apply/block.h"
#include "engine/apply/cycle.h"
#include "engine/apply/goal.h"
#include "engine/apply/plan.h"
#include "engine/apply/skip.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/load/table_load.h"

static bool check_allowed(Cycle *cycle, const MemberState *state, Error *error)
{
    const TableWrite *table_write = &state->plan->member.table_write;
    const Mapping *mapping = &table_write->mapping;
    const bool complete = state->member->complete || state->member->structure == STRUCTURE_BASE_AGGREGATE;
    if (!mapping->to && (table_write->creation == CREATION_NONE || !complete)) {
        error_set(error, MSG_NO_TABLE, "%s has no table %s", mapping->target->address.label, mapping->label);
        return FAIL_ADVISING(error, "Create it, or remove the member and add it again.");
    }
    if (member_has_history(state->member) && !state->ordered) {
        error_set(error, MSG_GAP, "%s has lost changes that no refresh can bring back: %s", mapping->label,
                  state->refresh);
        return FAIL_ADVISING(error, "To accept the loss and go on, run: %s --table %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena),
                             text_shell_word(&cycle->arena, mapping->label));
    }
    if (state->origin.registration->disable_refresh && state->member->complete) {
        error_set(error, MSG_REFRESH_DISABLED,
                  "%s needs a full refresh (%s), and the registration of %s forbids one", mapping->label,
                  state->refresh, session_show(mapping->source, &mapping->from->name, &cycle->arena));
        return FAIL_ADVISING(error, "Load it by hand, or set DISABLE_REFRESH to 0 in %s at the source.",
                             REGISTER_TABLE);
    }
    return !mapping->to || mapping_check_own_columns(mapping, error);
}

/* The plans are older than the reader's locks. ReadRequest by an outdated one could leave a column out. */
static bool check_unaltered(Block *block, Error *error)
{
    const Cycle *cycle = block->cycle;
    const size_t count = cycle->members.count;
    Capture *captures = ARENA_ARRAY(&block->arena, Capture, count);
    const char **shapes = ARENA_ARRAY(&block->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        captures[i] = (Capture){cycle->members.items[i].member->source,
                                cycle->members.items[i].origin.registration->changes};
    if (!shapes_read(block->write_set.reader, captures, count, &block->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (shapes[i] && !shape_find_gap(cycle->members.items[i].shape, shapes[i]))
            continue;
        error_set(error, MSG_SQL, "the source table %s was altered while the refresh started",
                  captures[i].source.name);
        error->kind = ERROR_BUSY;
        return FAIL_ADVISING(error, "Run the command again.");
    }
    return true;
}

/* An internal CCD has not got this far yet, so its readers take the change table for once. */
static void assign_work(Block *block, MemberState *state)
{
    const Member *member = state->member;
    TableWrite *table_write = state->table_write;
    const bool unstamped = state->refresh && member->structure == STRUCTURE_POINT_IN_TIME;
    const int64_t time =
        member->structure == STRUCTURE_BASE_AGGREGATE || block->progress.synchtime == NO_NUMBER
            ? block->cycle->started
            : block->progress.synchtime;
    state->feed = &state->plan->member.source;
    table_write->load =
        state->recompute ||
        (state->refresh && (member->complete || member->structure == STRUCTURE_BASE_AGGREGATE));
    if (!table_write->load)
        return;
    table_write->mapping.keeps_metadata = !state->refresh;
    member_plan_set_metadata(&state->plan->member,
                             (LoadMetadata){block->progress.synchpoint, unstamped ? NO_NUMBER : time},
                             &block->arena, &table_write->mapping);
}

/* Under the sequencing lock. The refresh gets a synchpoint of its own, which no earlier position can be taken
 * for. */
static bool sequence(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    Session *source = cycle->subscription->source;
    if (cycle->external)
        return goal_update(cycle, block->write_set.reader, error);
    if (!sequencer_pass_for(source, block->write_set.reader, &cycle->arena, &cycle->head, error) ||
        (advance_count_snapshots(cycle) > 0 && !sequencer_mark(source, &cycle->arena, &cycle->head, error)))
        return false;
    cycle->goal = cycle->head->synchpoint;
    return goal_read_registrations(cycle, source, error);
}

/*
 * A member that has no start yet gets this one, which keeps later changes from being pruned. Until the target
 * has committed, that start is after the set's position, so after a crash the member is loaded again.
 */
static bool fix_synchpoint(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    const Subscription *subscription = cycle->subscription;
    if (!sequence(block, error) || !check_unaltered(block, error) ||
        !block_aim(block, cycle->head, cycle->goal, error))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        assign_work(block, state);
        if (member_needs_snapshot(state) && state->prune_control->synchpoint <= 0 &&
            !prune_control_ensure_start(subscription->source, &subscription->key, &state->member->target,
                                        cycle->goal, error))
            return false;
    }
    return true;
}

static bool load_beside_writers(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    Session *target = block->write_set.target;
    if (!snapshot_begin(block->write_set.reader, &block->write_set.writes, error))
        return false;
    const bool ok =
        sequencer_begin(source, error) && session_end(source, fix_synchpoint(block, error), error) &&
        fetch_block(block, block->cycle->external ? block->write_set.reader : source, error) &&
        session_begin(target, ACCESS_WRITE, error) && session_end(target, block_write(block, error), error);
    session_rollback(block->write_set.reader);
    return ok;
}

/* The source commits first: the progress row must not name a pass that may never exist. */
static bool load_holding_the_source(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    Session *target = block->write_set.target;
    if (!sequencer_begin(source, error))
        return false;
    const bool fetched = fix_synchpoint(block, error) && fetch_block(block, source, error);
    if (source == target)
        return session_end(source, fetched && block_write(block, error), error);
    if (!fetched || !session_begin(target, ACCESS_WRITE, error))
        return session_end(source, false, error);
    return session_end(target, session_end(source, block_write(block, error), error), error);
}

bool refresh_write(Block *block, Error *error)
{
    const Subscription *subscription = block->cycle->subscription;
    WriteSet *write_set = &block->write_set;
    if (!context_open_reader(subscription->ctx, subscription->source, &write_set->reader, error))
        return false;
    const bool ok = write_set->reader == subscription->source ? load_holding_the_source(block, error)
                                                              : load_beside_writers(block, error);
    context_close_reader(subscription->source, write_set->reader);
    return ok;
}

static void warn_of_gaps(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        const bool loses_history = member_has_history(state->member) && state->prune_control->joined;
        if (state->refresh && (!state->ordered || loses_history) &&
            state->plan->member.source.kind != SOURCE_STATIC)
            log_warning(cycle->subscription->ctx->log, MSG_GAP,
                        loses_history ? "%s goes on after a gap: %s." : "%s gets a full refresh: %s.",
                        state->plan->member.table_write.mapping.label, state->refresh);
    }
}

static bool starts_anew(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].refresh)
            return true;
    return false;
}

bool refresh_prepare(Cycle *cycle, Error *error)
{
    const bool anew = starts_anew(cycle);
    /* Counters and row estimates must be fresh, and creating a table changes its plan. */
    if (anew)
        plan_forget(&cycle->runner->plan);
    /* What looks like a gap may be the pruning of a rival that has got further. */
    if (anew &&
        !(progress_check(cycle->subscription->target, &cycle->progress, error) && plan_draw(cycle, error)))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        cycle->failed_member = state->member;
        if (state->refresh && !check_allowed(cycle, state, error))
            return false;
    }
    cycle->failed_member = NULL;
    warn_of_gaps(cycle);
    return true;
}

bool refresh_run(Cycle *cycle, Error *error)
{
    const bool anew = starts_anew(cycle);
    if (!refresh_prepare(cycle, error))
        return false;
    Block block;
    block_start(&block, cycle);
    skip_filter_install(&block);
    const bool ok = refresh_write(&block, error) && block_accept(&block, error);
    block_finish(&block);
    if (anew)
        cycle->runner->plan.signature = NULL;
    return ok;
}
