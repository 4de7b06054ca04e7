#include "engine/apply/cycle.h"

#include "base/clock.h"
#include "catalog/progress.h"
#include "engine/apply/block.h"
#include "engine/apply/ccd_target.h"
#include "engine/apply/exits.h"
#include "engine/apply/follow_schema.h"
#include "engine/apply/goal.h"
#include "engine/apply/plan.h"
#include "engine/apply/prefetch.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/apply/skip.h"
#include "engine/apply/start_position.h"
#include "engine/apply/state.h"
#include "engine/capture/renewal.h"
#include "engine/twoway/cycle.h"

#include <inttypes.h>

#define PRUNING_INTERVAL (5 * SECOND)
#define RETRY_PAUSE (250 * MILLISECOND)

enum {
    SINGLE_RUN_ATTEMPTS = 3
};

static bool is_base_aggregate(const MemberState *state)
{
    return state->member->structure == STRUCTURE_BASE_AGGREGATE;
}

/* Such a set would read whole tables, or add rows, at every poll. */
static bool needs_timing(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (is_base_aggregate(&cycle->members.items[i]) ||
            registered_kind(cycle->members.items[i].origin) == SOURCE_STATIC)
            return span_length(cycle->subscription->set.timing.interval) == NO_NUMBER;
    return false;
}

static bool has_work(const Cycle *cycle, const MemberState *state)
{
    const Registration *registration = state->origin.registration;
    const SourceKind kind = registered_kind(state->origin);
    if (state->refresh || state->from == NO_NUMBER ||
        (state->recompute && (!is_base_aggregate(state) || kind == SOURCE_VIEW || kind == SOURCE_STATIC)))
        return true;
    return state->from < cycle->goal && (kind == SOURCE_STAGED || registration->new_synchpoint > state->from);
}

/* A poll that finds nothing for the set's own members is no cycle. It only moves the position past other
 * tables' changes. */
static bool judge_poll(Cycle *cycle)
{
    bool counts = cycle->uneven || cycle->subscription->set.status == STATUS_FAILED;
    for (size_t i = 0; i < cycle->members.count; i++)
        counts = counts || has_work(cycle, &cycle->members.items[i]);
    for (size_t i = 0; !counts && i < cycle->members.count; i++)
        cycle->members.items[i].recompute = false;
    return counts;
}

static bool run_together(const Cycle *cycle, bool at_source, Error *error)
{
    Session *server = at_source ? cycle->subscription->source : cycle->subscription->target;
    const SetStatements *statements = &cycle->statements;
    if (!session_begin(server, ACCESS_WRITE, error))
        return false;
    const bool ok = at_source ? statements_run(server, statements, AT_SOURCE, error)
                              : statements_run(server, statements, BEFORE_CHANGES, error) &&
                                    statements_run(server, statements, AFTER_CHANGES, error);
    return session_end(server, ok && held_lease_confirm(cycle->runner, error), error);
}

/* What the source's statements change belongs to this very cycle, so the set's standing is found again after
 * them. */
static bool prepare(Cycle *cycle, Error *error)
{
    Subscription *subscription = cycle->subscription;
    if (subscription->set.statements > 0 &&
        !statements_read(subscription->control, &subscription->set, &cycle->arena, &cycle->statements, error))
        return false;
    cycle->must_write = cycle->runner->event || statements_include(&cycle->statements, BEFORE_CHANGES) ||
                        statements_include(&cycle->statements, AFTER_CHANGES);
    if (!statements_include(&cycle->statements, AT_SOURCE))
        return true;
    cycle->uneven = false;
    return subscription_open_source(subscription, error) && run_together(cycle, true, error) &&
           start_position_find(cycle, error);
}

/* A set without members may still be there for its statements. */
static bool run_bare(Cycle *cycle, Error *error)
{
    cycle->goal = cycle->progress.synchpoint;
    return run_together(cycle, false, error) && report_success(cycle, NULL, error);
}

/* A worker reads the set's row only now and then, and an operator counts on an edit from its commit on. */
static bool is_called_off(const Cycle *cycle)
{
    const SetRow *set = &cycle->subscription->set;
    const bool polled = set->timing.type != TIMING_EVENT && span_length(set->timing.interval) <= 0;
    return cycle->runner->held_lease && (set->activate == ACTIVATE_OFF || (!cycle->runner->due && !polled));
}

/* After a crash, the target may have run for an event that the control server still shows as due. A report of
 * success would also tick off the members and orders that have come since. */
static bool acknowledge_event(Cycle *cycle, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    cycle->goal = cycle->progress.synchpoint;
    return cycle->tickets.count > 0 || subscription->set.order_kind
               ? set_write_last_event(subscription->control, &subscription->set, cycle->runner->event->time,
                                      error)
               : report_success(cycle, NULL, error);
}

static bool run(Cycle *cycle, Error *error)
{
    SetRunner *runner = cycle->runner;
    if (!held_lease_confirm(runner, error) || !start_position_find(cycle, error))
        return false;
    runner->needs_timing = needs_timing(cycle);
    cycle->waiting = cycle->waiting || is_called_off(cycle);
    if (cycle->waiting || (!runner->due && (cycle->members.count == 0 || runner->needs_timing)))
        return true;
    if (runner->event && runner->event->time <= cycle->progress.last_event)
        return acknowledge_event(cycle, error);

    cycle->counts = runner->due || judge_poll(cycle);
    if ((cycle->two_way && !cycle->counts && !twoway_poll(cycle, error)) ||
        (cycle->counts && !prepare(cycle, error)))
        return false;
    if (cycle->waiting)
        return true;
    if (cycle->members.count == 0)
        return run_bare(cycle, error);
    const int64_t version = cycle->progress.version;
    if (!cut_at_event(cycle, error) ||
        !(cycle->two_way && cycle->counts ? twoway_run : advance_run)(cycle, error))
        return false;
    cycle->waiting = cycle->progress.version == version && cycle->uneven;
    if (cycle->progress.version != version || cycle->waiting)
        return true;
    return ccd_target_publish(cycle, &cycle->progress, error) &&
           ((!cycle->counts && report_is_current(cycle)) || report_success(cycle, NULL, error));
}

/* The target may be on the source's server, where the ALTERs of a load are counted with the application's. */
static bool discount_own_alters(Cycle *cycle, Error *error)
{
    Session *source = cycle->subscription->source;
    if (!cycle->refreshed || !source->dialect->ddl_commits ||
        source->dialect != cycle->subscription->target->dialect || !source->dialect->capture)
        return true;
    Capture *captures = ARENA_ARRAY(&cycle->arena, Capture, cycle->members.count);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const Registration *registration = cycle->members.items[i].origin.registration;
        captures[i] = (Capture){registration->source, registration->changes};
    }
    return renewal_note_activity(source, captures, cycle->members.count, &cycle->arena, error);
}

/* The changes have arrived whatever happens here, and a later cycle makes up for it. */
static void tidy(Cycle *cycle)
{
    SetRunner *runner = cycle->runner;
    const Log *log = cycle->subscription->ctx->log;
    Error error = {0};
    if (cycle->waiting || cycle->members.count == 0 || (runner->needs_timing && !cycle->counts))
        return;
    runner->owes_pruning = runner->owes_pruning || cycle->announced != cycle->progress.synchpoint;
    if ((runner->due || (runner->owes_pruning && clock_ticks() - runner->pruned_at >= PRUNING_INTERVAL)) &&
        !report_to_source(cycle, &error))
        log_error(log, SEVERITY_WARNING, &error);
    if (!discount_own_alters(cycle, &error))
        log_error(log, SEVERITY_WARNING, &error);
    if (cycle->counts && !report_prune_trail(cycle, &error))
        log_error(log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

static void announce(Cycle *cycle)
{
    const RowCounts *row_counts = &cycle->row_counts;
    if (cycle->runner->request->log_cycles && (cycle->refreshed || row_counts_total(row_counts) > 0))
        log_notice(cycle->subscription->ctx->log, MSG_CYCLE,
                   "Set %s%s: %" PRId64 " inserted, %" PRId64 " updated, %" PRId64
                   " deleted, up to synchpoint %" PRId64 ".",
                   subscription_label(cycle->subscription, &cycle->arena),
                   cycle->refreshed ? ", with a full refresh" : "", row_counts->inserted, row_counts->updated,
                   row_counts->deleted, cycle->progress.synchpoint);
    if (cycle->rejected == 0)
        return;
    error_prefix(&cycle->rejection, "set %s", subscription_label(cycle->subscription, &cycle->arena));
    log_error(cycle->subscription->ctx->log, SEVERITY_WARNING, &cycle->rejection);
    if (cycle->runner->summary)
        cycle->runner->summary->rejected += cycle->rejected;
}

/* A failure that rests on a position which a rival has left behind, or that a takeover caused, is none of the
 * set's. */
static bool is_failure_of_the_set(const Cycle *cycle, Error *error)
{
    Error check = {0};
    if (error->id == MSG_SOURCE_REPLACED && cycle->progress.set.name &&
        !progress_check(cycle->subscription->target, &cycle->progress, &check) && check.id == MSG_OVERTAKEN)
        error_move(error, &check);
    error_clear(&check);
    if (!held_lease_confirm(cycle->runner, &check) && check.id == MSG_DEPOSED)
        error_move(error, &check);
    error_clear(&check);
    return error->id != MSG_OVERTAKEN && error->id != MSG_DEPOSED && error->id != MSG_INTERRUPTED &&
           error->id != MSG_NO_SET;
}

/* The failure stands unless a constraint could be dropped. */
static bool has_loosened_target(Cycle *cycle, Error *error)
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
    runner->owes_cycle = false;
    Cycle cycle = {.runner = runner, .subscription = &runner->subscription, .started = clock_now()};
    bool ok = run(&cycle, error);
    while (!ok && has_loosened_target(&cycle, error)) {
        plan_forget(&runner->plan);
        runner->subscription.set = given;
        error_clear(&cycle.rejection);
        arena_free(&cycle.arena);
        cycle = (Cycle){.runner = runner, .subscription = &runner->subscription, .started = cycle.started};
        ok = run(&cycle, error);
    }
    runner->has_run = ok && cycle.counts && !cycle.waiting;
    if (ok)
        tidy(&cycle);
    if (runner->has_run) {
        announce(&cycle);
        exits_call_done(&cycle, cycle.rejected > 0 ? &cycle.rejection : NULL);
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
    error_clear(&cycle.rejection);
    arena_free(&cycle.arena);
    return ok;
}

bool cycle_run_once(const Subscription *subscription, const ApplyRequest *request, bool protect_outside,
                    Summary *summary, Error *error)
{
    static const ApplyRequest plain = {.once = true};
    SetRunner runner = {.subscription = *subscription,
                        .request = request ? request : &plain,
                        .summary = summary,
                        .due = true,
                        .protect_outside = protect_outside};
    bool ok = cycle_run(&runner, error);
    for (int attempt = 1;
         !ok && error->kind == ERROR_BUSY && error->id != MSG_OVERTAKEN && attempt < SINGLE_RUN_ATTEMPTS;
         attempt++) {
        log_error(subscription->ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
        log_pause(subscription->ctx->log, attempt * RETRY_PAUSE);
        ok = cycle_run(&runner, error);
    }
    ok = ok && (!runner.owes_cycle || cycle_run(&runner, error));
    plan_forget(&runner.plan);
    return ok;
}

size_t advance_count_snapshots(const Cycle *cycle)
{
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++)
        count += member_needs_snapshot(&cycle->members.items[i]);
    return count;
}

static bool aim(Block *block, int64_t through, Error *error)
{
    const Pass *pass = NULL;
    return goal_find_pass(block->cycle, through, &pass, error) && block_aim(block, pass, through, error);
}

static bool fetch_through(Block *block, int64_t through, Error *error)
{
    const Cycle *cycle = block->cycle;
    /* A poll must not pick up changes that have just come in: they are due their statements and a trail row.
     */
    if (cycle->runner->plan.staged && !cycle->held_back && cycle->counts)
        return fetch_staged(block, error);
    return aim(block, through, error) && fetch_block(block, cycle->subscription->source, error);
}

static bool fetch_next(Block *block, Prefetch *ahead, int64_t *through, Error *error)
{
    Cycle *cycle = block->cycle;
    if (prefetch_take(ahead, block, through))
        return aim(block, *through, error) && fetch_confirm(block, error);
    return (cycle->runner->plan.staged || cycle->obeyed.count > 0 ||
            cut_block(cycle, prefetch_next_size(ahead), through, error)) &&
           fetch_through(block, *through, error);
}

/* Without `ahead`, the block is the whole backlog. */
static bool apply_block(Cycle *cycle, Prefetch *ahead, int64_t *through, Error *error)
{
    Session *target = cycle->subscription->target;
    Block block;
    *through = cycle->goal;
    block_start(&block, cycle);
    skip_filter_install(&block);
    bool ok = ahead ? fetch_next(&block, ahead, through, error) : fetch_through(&block, *through, error);
    if (ok && ahead)
        prefetch_start(ahead, *through);
    ok = ok && session_begin(target, ACCESS_WRITE, error) &&
         session_end(target, block_write(&block, error), error) && block_accept(&block, error);
    block_finish(&block);
    return ok;
}

/* A row that the target refuses may be mended further on, so the whole backlog gets a try. */
static bool apply_next(Cycle *cycle, Prefetch *ahead, Error *error)
{
    int64_t through = 0;
    if (apply_block(cycle, ahead, &through, error))
        return true;
    prefetch_drop(ahead);
    if (through == cycle->goal || !error_blames_rows(error) || advance_count_snapshots(cycle) > 0)
        return false;
    error_clear(error);
    cycle->failed_member = NULL;
    return apply_block(cycle, NULL, &through, error);
}

static bool has_block_to_write(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].from > cycle->goal)
            return false;
    return cycle->uneven || cycle->must_write || cycle->progress.synchpoint < cycle->goal;
}

/* A member becomes a load once, is offered to the exit once, and has each skip obeyed once, so this ends. */
static bool advance(Cycle *cycle, Prefetch *ahead, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    while (advance_count_snapshots(cycle) > 0 || has_block_to_write(cycle)) {
        if (!log_may_continue(subscription->ctx->log, error) || !exits_call_load(cycle, error) ||
            !skipped_read(subscription->target, &subscription->key, &cycle->arena, &cycle->skips, error))
            return false;
        const size_t snapshots = advance_count_snapshots(cycle);
        if (!(snapshots > 0 ? refresh_run(cycle, error) : apply_next(cycle, ahead, error)) &&
            advance_count_snapshots(cycle) <= snapshots && !skip_filter_obey(cycle, error))
            return false;
        error_clear(error);
        cycle->failed_member = NULL;
    }
    return true;
}

bool advance_run(Cycle *cycle, Error *error)
{
    Prefetch *ahead = prefetch_new(cycle);
    const bool ok = advance(cycle, ahead, error);
    prefetch_free(ahead);
    return ok;
}
