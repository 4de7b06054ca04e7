#include "engine/apply/cycle.h"

#include "engine/apply/block.h"
#include "engine/apply/exits.h"
#include "engine/apply/follow_schema.h"
#include "engine/apply/history_update.h"
#include "engine/apply/plan.h"
#include "engine/apply/prefetch.h"
#include "engine/apply/range_load.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/apply/start_position.h"
#include "engine/setup/replica.h"
#include "engine/sql/set_statements.h"

#include <inttypes.h>

#define ACKNOWLEDGE_INTERVAL (5 * SECOND)
/* An application that has just written may have been stopped, so that its file can be replaced. */
#define FILE_ACKNOWLEDGE_DELAY SECOND
/* How long a refresh is tried again while DDL or locks keep it from getting anything done. */
#define LONGEST_STALL (2 * MINUTE)
#define RESTART_PAUSE (20 * MILLISECOND)
#define STALLED_PAUSE (250 * MILLISECOND)

enum {
    QUIET_POSTPONEMENTS = 3,
    MOST_HALVINGS = 16
};

/* ---- One block ---- */

/* A block on its way from the source. */
typedef struct Fetched {
    int64_t through; /* where it ends */
    LockWatch *read; /* the source's transaction; NULL where the prefetch thread has netted the block */
} Fetched;

/* A CCD is consistent only at its own position, so that position is read in the same snapshot as its rows. */
static bool fetch_from_ccd(Cycle *cycle, Block *block, Fetched *fetched, Error *error)
{
    ChangeSource *source = &cycle->source;
    if (!lock_watch_begin(cycle->subscription->ctx, source->session, WATCH_GIVE_WAY, &fetched->read, error))
        return false;
    if (source->ops->update_end(source, source->session, error)) {
        cycle_move_goal(cycle);
        if (block_end_at(cycle, block, cycle->goal, error))
            return true;
    }
    return lock_watch_end(fetched->read, false, error);
}

/* Chooses the source transactions of the block. Without `prefetch`, they are the whole backlog. */
static bool fetch(Cycle *cycle, Prefetch *prefetch, Block *block, Fetched *fetched, Error *error)
{
    const ChangeSource *source = &cycle->source;
    BlockLimits limits;
    *fetched = (Fetched){.through = cycle->goal};
    if (prefetch && prefetch_take(prefetch, block, &fetched->through))
        return block_end_at(cycle, block, fetched->through, error);
    /*
     * A poll must not pick up changes that have just arrived, because they need the set's statements and a
     * trail row.
     */
    if (source->reads_ccd && !cycle->limited_by_event && cycle->is_recorded)
        return fetch_from_ccd(cycle, block, fetched, error);
    const bool may_cut =
        prefetch && cycle->skips.active.count == 0 &&
        block_limits(cycle, cycle->progress.synchpoint, prefetch_next_size(prefetch), &limits) &&
        !cycle->mixed_starts;
    return (!may_cut || source->ops->cut_block(source, source->session, &limits, &fetched->through, error)) &&
           block_end_at(cycle, block, fetched->through, error) &&
           lock_watch_begin(cycle->subscription->ctx, source->session, WATCH_GIVE_WAY, &fetched->read, error);
}

/* Reads the block's changes, and leaves one for each key. The thread then starts on the next block. */
static bool net(Cycle *cycle, Prefetch *prefetch, Block *block, const Fetched *fetched, Error *error)
{
    Session *session = cycle->source.session;
    if ((fetched->read && !lock_watch_end(fetched->read, block_net(cycle, block, session, error), error)) ||
        !block_check_not_pruned(cycle, block, error))
        return false;
    if (prefetch)
        prefetch_start(prefetch, fetched->through);
    return true;
}

/*
 * Each change is applied exactly once, because the rows and the progress row commit together, and the
 * progress row moves only from the version that the changes were fetched for. It is saved before the rows are
 * written, so that a second Apply waits at its lock, and then fails, before it has done any work.
 */
static bool apply_block(Cycle *cycle, Prefetch *prefetch, Block *block, Fetched *fetched, Error *error)
{
    const Sink *sink = &cycle->sink;
    if (!fetch(cycle, prefetch, block, fetched, error))
        return false;
    if (!net(cycle, prefetch, block, fetched, error))
        return false;

    if (!sink->ops->begin(sink, error))
        return false;
    if (!sink->ops->save_progress(sink, &block->progress, error) || !block_write(cycle, block, error)) {
        sink->ops->rollback(sink);
        return false;
    }
    if (!sink->ops->commit(sink, error))
        return false;

    /* The source is told in acknowledge_to_source(), once for all the blocks of a cycle. */
    return block_report(cycle, block, error);
}

/* ---- The backlog ---- */

static bool try_block(Cycle *cycle, Prefetch *prefetch, Fetched *fetched, Error *error)
{
    Block block;
    block_start(cycle, &block);
    skipped_rows_filter(&cycle->skips, &block);
    const bool ok = apply_block(cycle, prefetch, &block, fetched, error);
    block_finish(cycle, &block);
    return ok;
}

/*
 * A row that the target refuses may have been corrected by a later change, so the whole backlog is then tried
 * as one block.
 */
static bool apply_next_block(Cycle *cycle, Prefetch *prefetch, Error *error)
{
    Fetched fetched;
    if (try_block(cycle, prefetch, &fetched, error))
        return true;
    prefetch_drop(prefetch);
    if (fetched.through == cycle->goal || !error_is_caused_by_rows(error) || cycle_count_snapshots(cycle) > 0)
        return false;
    error_clear(error);
    cycle->result.failed_member = NULL;
    return try_block(cycle, NULL, &fetched, error);
}

static bool has_block_to_write(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].from > cycle->goal)
            return false;
    return cycle->mixed_starts || cycle->must_write || cycle->progress.synchpoint < cycle->goal;
}

/*
 * After a failure: whether a member has found a gap and will be loaded, or an operator has asked to skip the
 * failed row.
 */
static bool can_continue(Cycle *cycle, size_t snapshots, const Error *failure)
{
    const Member *failed = cycle->result.failed_member;
    return cycle_count_snapshots(cycle) > snapshots ||
           (failed && skipped_rows_activate(&cycle->skips, &failed->target, failure, &cycle->arena));
}

/*
 * The loop ends, because each member becomes a load and is offered to the exit at most once, and each skip is
 * activated once. A read that has given way is tried again in smaller parts, for as long as that takes.
 */
static bool apply_blocks(Cycle *cycle, Prefetch *prefetch, Error *error)
{
    while (cycle_count_snapshots(cycle) > 0 || has_block_to_write(cycle)) {
        if (!log_may_continue(cycle->subscription->ctx->log, error) || !exits_call_load(cycle, error) ||
            !cycle->sink.ops->read_skipped(&cycle->sink, &cycle->arena, &cycle->skips.rows, error))
            return false;
        const size_t snapshots = cycle_count_snapshots(cycle);
        const bool ok = snapshots > 0 ? refresh_run(cycle, error) : apply_next_block(cycle, prefetch, error);
        if (!ok && error_gave_way(error) && snapshots == 0 && cycle->block_halvings < MOST_HALVINGS)
            cycle->block_halvings += 2;
        if (!ok &&
            !(error_gave_way(error) ? refresh_resume(cycle, error) : can_continue(cycle, snapshots, error)))
            return false;
        error_clear(error);
        cycle->result.failed_member = NULL;
    }
    return true;
}

bool cycle_apply_backlog(Cycle *cycle, Error *error)
{
    Prefetch *prefetch = prefetch_new(cycle);
    const bool ok = apply_blocks(cycle, prefetch, error);
    prefetch_free(prefetch);
    return ok && history_update_run(cycle, error);
}

/* ---- The cycle around the backlog ---- */

static bool is_base_aggregate(const MemberState *state)
{
    return state->member->structure == STRUCTURE_BASE_AGGREGATE;
}

/* Whether the set has no interval, and would read whole tables or add rows at every poll. */
static bool needs_interval(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (is_base_aggregate(&cycle->members.items[i]) ||
            cycle->members.items[i].source->kind == SOURCE_STATIC)
            return span_length(cycle->subscription->set.timing.interval) == NO_NUMBER;
    return false;
}

static bool has_work(const Cycle *cycle, const MemberState *state)
{
    const SourceKind kind = state->source->kind;
    if (state->refresh || (state->rewritten && !cycle->source.reads_ccd) || state->from == NO_NUMBER ||
        (state->recompute && (!is_base_aggregate(state) || kind == SOURCE_VIEW || kind == SOURCE_STATIC)))
        return true;
    return state->from < cycle->goal &&
           cycle->source.ops->has_changes(&cycle->source, state->source, state->from);
}

/* A poll that finds nothing for the set's own members is not recorded. It only moves the position past other
 * tables' changes. */
static bool poll_finds_work(Cycle *cycle)
{
    bool found = cycle->mixed_starts || cycle->subscription->set.status == STATUS_FAILED;
    for (size_t i = 0; i < cycle->members.count; i++)
        found = found || has_work(cycle, &cycle->members.items[i]);
    for (size_t i = 0; !found && i < cycle->members.count; i++)
        cycle->members.items[i].recompute = false;
    return found;
}

static bool run_source_statements(const Cycle *cycle, Error *error)
{
    Session *source = cycle->subscription->source;
    /* These are the user's own writes, and may take too long to keep readers waiting. */
    return session_begin_at_once(source, error) &&
           session_end(source,
                       set_statements_run(source, &cycle->statements, AT_SOURCE, error) &&
                           held_lease_confirm(cycle->runner, error),
                       error);
}

/*
 * Changes made by the source's statements belong to this cycle, so the start position is found again after
 * them.
 */
static bool start_statements(Cycle *cycle, Error *error)
{
    Subscription *subscription = cycle->subscription;
    if (subscription->set.statements > 0 &&
        !statements_read(subscription->control, &subscription->set, &cycle->arena, &cycle->statements, error))
        return false;
    cycle->must_write = cycle->runner->event || set_statements_include(&cycle->statements, BEFORE_CHANGES) ||
                        set_statements_include(&cycle->statements, AFTER_CHANGES);
    if (!set_statements_include(&cycle->statements, AT_SOURCE))
        return true;
    cycle->mixed_starts = false;
    return subscription_open_source(subscription, error) && run_source_statements(cycle, error) &&
           start_position_find(cycle, error);
}

/* A set without members may still have statements to run. */
static bool run_statements_alone(Cycle *cycle, Error *error)
{
    const Sink *sink = &cycle->sink;
    cycle->goal = cycle->progress.synchpoint;
    if (!sink->ops->begin(sink, error))
        return false;
    if (!sink->ops->run_statements(sink, &cycle->statements, error) ||
        !held_lease_confirm(cycle->runner, error)) {
        sink->ops->rollback(sink);
        return false;
    }
    return sink->ops->commit(sink, error) && report_success(cycle, NULL, error);
}

/*
 * A worker reads the set's row only now and then, but an operator's edit must take effect from its commit. So
 * the cycle checks the row that it has just read.
 */
static bool is_cancelled(const Cycle *cycle)
{
    const SetRow *set = &cycle->subscription->set;
    const bool polled = set->timing.type != TIMING_EVENT && span_length(set->timing.interval) <= 0;
    return cycle->runner->held_lease && (set->activate == ACTIVATE_OFF || (!cycle->runner->due && !polled));
}

/*
 * After a crash, the target may have run for an event that the control server still shows as due. Where
 * members or orders have been added since, only the event is marked, as a report of success would mark them
 * done too.
 */
static bool acknowledge_event(Cycle *cycle, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    cycle->goal = cycle->progress.synchpoint;
    return cycle->tickets.count > 0 || subscription->set.order_kind
               ? set_write_last_event(subscription->control, &subscription->set, cycle->runner->event->time,
                                      error)
               : report_success(cycle, NULL, error);
}

static bool finish_without_block(Cycle *cycle, Error *error)
{
    Block empty;
    block_start(cycle, &empty);
    const bool published = cycle->sink.ops->publish(&cycle->sink, &empty, error);
    block_finish(cycle, &empty);
    return published &&
           ((!cycle->is_recorded && report_is_current(cycle)) || report_success(cycle, NULL, error));
}

static bool find_start(Cycle *cycle, Error *error)
{
    while (!start_position_find(cycle, error))
        if (!cycle_resume_after_giving_way(cycle, error))
            return false;
    return true;
}

/* A plan that DDL has outdated can fail in any way. */
static bool was_altered(const Cycle *cycle, const Error *failure)
{
    const ChangeSource *source = &cycle->source;
    Error check = {0};
    const bool altered = failure->kind != ERROR_CONNECTION && !error_is_caused_by_rows(failure) &&
                         !source->ops->check_unaltered(source, source->session, &check) &&
                         check.id == MSG_TABLE_ALTERED;
    error_clear(&check);
    return altered;
}

/* Whether a refresh that has failed can go on with a new plan. `planned` tells that it had one. */
static bool may_plan_again(Cycle *cycle, bool planned, const Error *failure)
{
    const bool is_busy = failure->kind == ERROR_BUSY && (cycle->ranges || failure->id == MSG_TABLE_ALTERED);
    if (failure->id == MSG_OVERTAKEN || failure->id == MSG_LEASE_LOST || failure->id == MSG_INTERRUPTED ||
        (planned && cycle_count_snapshots(cycle) == 0) ||
        !(is_busy || (planned && cycle->ranges && was_altered(cycle, failure))))
        return false;
    cycle->stalled_since = cycle->stalled_since != 0 ? cycle->stalled_since : clock_ticks();
    return clock_ticks() - cycle->stalled_since < LONGEST_STALL;
}

static bool apply_as_planned(Cycle *cycle, Error *error)
{
    return block_limit_to_event(cycle, error) &&
           (cycle->two_way && cycle->is_recorded ? cycle->runner->two_way->run(cycle, error)
                                                 : cycle_apply_backlog(cycle, error));
}

/* DDL during a refresh is followed within the cycle, so that the ranges which were read are not lost. */
static bool apply_through_ddl(Cycle *cycle, Error *error)
{
    for (bool planned = true;
         !planned || !(cycle->waiting || cycle->members.count == 0 || apply_as_planned(cycle, error));) {
        if (!may_plan_again(cycle, planned, error))
            return false;
        error_clear(error);
        const int64_t stalled = clock_ticks() - cycle->stalled_since;
        log_pause(cycle->subscription->ctx->log, stalled < SECOND ? RESTART_PAUSE : STALLED_PAUSE);
        plan_forget(&cycle->runner->plan);
        cycle->result.failed_member = NULL;
        cycle->mixed_starts = false;
        planned = find_start(cycle, error);
        range_load_note_reopened(cycle->ranges);
    }
    return true;
}

static bool run(Cycle *cycle, Error *error)
{
    SetRunner *runner = cycle->runner;
    if (!held_lease_confirm(runner, error) || !find_start(cycle, error))
        return false;
    runner->needs_interval = needs_interval(cycle);
    cycle->waiting = cycle->waiting || is_cancelled(cycle);
    if (cycle->waiting || (!runner->due && (cycle->members.count == 0 || runner->needs_interval)))
        return true;
    if (runner->event && runner->event->time <= cycle->progress.last_event)
        return acknowledge_event(cycle, error);

    cycle->is_recorded = runner->due || poll_finds_work(cycle);
    if (cycle->two_way && !cycle->is_recorded && !runner->two_way->poll(cycle, error))
        return false;
    if (cycle->is_recorded && !start_statements(cycle, error))
        return false;
    if (cycle->waiting)
        return true;
    if (cycle->members.count == 0)
        return run_statements_alone(cycle, error);

    const int64_t version = cycle->progress.version;
    const bool applied = apply_through_ddl(cycle, error);
    range_load_free(cycle->ranges);
    cycle->ranges = NULL;
    if (!applied || cycle->waiting || cycle->members.count == 0)
        return applied;
    const bool wrote = cycle->progress.version != version;
    cycle->waiting = !wrote && cycle->mixed_starts;
    return cycle->waiting ||
           ((wrote || finish_without_block(cycle, error)) && follow_schema_tighten(cycle, error));
}

static bool is_time_to_acknowledge(SetRunner *runner, const Session *source)
{
    const int64_t now = clock_ticks();
    if (runner->due || !runner->needs_acknowledgement)
        return runner->due;
    if (runner->acknowledge_at == 0) {
        const int64_t earliest = now + (session_yields(source) ? FILE_ACKNOWLEDGE_DELAY : 0);
        const int64_t regular = runner->acknowledged_at + ACKNOWLEDGE_INTERVAL;
        runner->acknowledge_at = regular > earliest ? regular : earliest;
    }
    return now >= runner->acknowledge_at;
}

/* A busy source postpones an acknowledgement now and then. That is reported once, if it lasts. */
static void report_unacknowledged(SetRunner *runner, const Log *log, Error *error)
{
    if (error->id != MSG_WRITE_POSTPONED) {
        log_error(log, SEVERITY_WARNING, error);
    } else if (runner->postponements++ == (runner->held_lease ? QUIET_POSTPONEMENTS : 0)) {
        error_prefix(error, "the changes have been applied, and pruning is postponed");
        log_error(log, SEVERITY_WARNING, error);
    }
}

/*
 * Lets the source discard what has been applied. A failure here is only a warning: the changes have arrived,
 * and a later cycle acknowledges them.
 */
static void acknowledge_to_source(Cycle *cycle)
{
    SetRunner *runner = cycle->runner;
    ChangeSource *source = &cycle->source;
    const Log *log = cycle->subscription->ctx->log;
    Error error = {0};
    if (cycle->waiting || cycle->members.count == 0 || (runner->needs_interval && !cycle->is_recorded))
        return;
    runner->needs_acknowledgement =
        runner->needs_acknowledgement || source->acknowledged != cycle->progress.synchpoint;
    if (is_time_to_acknowledge(runner, source->session)) {
        runner->acknowledged_at = clock_ticks();
        runner->acknowledge_at = 0;
        runner->needs_acknowledgement =
            !source->ops->acknowledge(source, &cycle->progress, &error) ||
            (cycle->two_way && !replica_prune(cycle->subscription, cycle->progress.settled, &error));
        if (runner->needs_acknowledgement)
            report_unacknowledged(runner, log, &error);
        else
            runner->postponements = 0;
    }
    if (cycle->result.refreshed && !source->ops->note_own_ddl(source, cycle->sink.session, &error))
        log_error(log, SEVERITY_WARNING, &error);
    if (cycle->is_recorded && !report_prune_trail(cycle, &error))
        log_error(log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

static void log_cycle(Cycle *cycle)
{
    const RowCounts *row_counts = &cycle->result.row_counts;
    if (cycle->runner->request->log_cycles && (cycle->result.refreshed || row_counts_total(row_counts) > 0))
        log_notice(cycle->subscription->ctx->log, MSG_CYCLE,
                   "Set %s%s: %" PRId64 " inserted, %" PRId64 " updated, %" PRId64
                   " deleted, up to synchpoint %" PRId64 ".",
                   subscription_label(cycle->subscription, &cycle->arena),
                   cycle->result.refreshed ? ", with a full refresh" : "", row_counts->inserted,
                   row_counts->updated, row_counts->deleted, cycle->progress.synchpoint);
    if (cycle->result.rejected == 0)
        return;
    error_prefix(&cycle->result.rejection, "set %s", subscription_label(cycle->subscription, &cycle->arena));
    log_error(cycle->subscription->ctx->log, SEVERITY_WARNING, &cycle->result.rejection);
    if (cycle->runner->summary)
        cycle->runner->summary->rejected += cycle->result.rejected;
}

/*
 * False where the failure came from another Apply's progress, a takeover, an interrupt or the set's removal.
 * Such a failure is not recorded for the set.
 */
static bool is_failure_of_the_set(const Cycle *cycle, Error *error)
{
    Error check = {0};
    if (error->id == MSG_SOURCE_REPLACED && cycle->progress.set.name &&
        !cycle->sink.ops->check_progress(&cycle->sink, &cycle->progress, &check) && check.id == MSG_OVERTAKEN)
        error_move(error, &check);
    error_clear(&check);
    if (!held_lease_confirm(cycle->runner, &check) && check.id == MSG_LEASE_LOST)
        error_move(error, &check);
    error_clear(&check);
    return error->id != MSG_OVERTAKEN && error->id != MSG_LEASE_LOST && error->id != MSG_INTERRUPTED &&
           error->id != MSG_NO_SET;
}

/*
 * After a constraint has refused a row: drops target constraints that the source no longer has. If it dropped
 * one, it clears the error and returns true.
 */
static bool drop_refusing_constraint(Cycle *cycle, Error *error)
{
    Error other = {0};
    bool changed = false;
    if (error->kind != ERROR_FOREIGN_KEY && error->kind != ERROR_UNIQUE && error->kind != ERROR_VALUE)
        return false;
    if (!follow_schema_drop_constraints(cycle, error, &changed, &other))
        log_error(cycle->subscription->ctx->log, SEVERITY_WARNING, &other);
    error_clear(&other);
    if (changed)
        error_clear(error);
    return changed;
}

bool cycle_run(SetRunner *runner, Error *error)
{
    const SetRow given = runner->subscription.set;
    runner->needs_another_cycle = false;
    Cycle cycle = {.runner = runner, .subscription = &runner->subscription, .started = clock_now()};
    bool ok = run(&cycle, error);
    while (!ok && drop_refusing_constraint(&cycle, error)) {
        plan_forget(&runner->plan);
        runner->subscription.set = given;
        error_clear(&cycle.result.rejection);
        arena_free(&cycle.arena);
        cycle = (Cycle){.runner = runner, .subscription = &runner->subscription, .started = cycle.started};
        ok = run(&cycle, error);
    }
    runner->has_run = ok && cycle.is_recorded && !cycle.waiting;
    if (ok)
        acknowledge_to_source(&cycle);
    if (runner->has_run) {
        log_cycle(&cycle);
        exits_call_done(&cycle, cycle.result.rejected > 0 ? &cycle.result.rejection : NULL);
    }
    if (!ok) {
        if (is_failure_of_the_set(&cycle, error)) {
            report_failure(&cycle, error);
            exits_call_done(&cycle, error);
        }
        error_prefix(error, "set %s", subscription_label(cycle.subscription, &cycle.arena));
        plan_forget(&runner->plan);
    }
    runner->subscription.set = given;
    error_clear(&cycle.result.rejection);
    arena_free(&cycle.arena);
    return ok;
}
