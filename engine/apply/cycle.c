#include "engine/apply/cycle.h"

#include "base/clock.h"
#include "catalog/progress.h"
#include "engine/apply/fetch.h"
#include "engine/apply/plan.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/apply/stage.h"
#include "engine/apply/standing.h"

#define PRUNING_INTERVAL (5 * SECOND)

static size_t count_snapshots(const Cycle *cycle)
{
    size_t count = 0;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        count += lane_needs_snapshot(&cycle->lanes.items[i]);
    return count;
}

/* With no pass, as far as the CCDs go. */
static bool apply_through(Cycle *cycle, const Pass *pass, int64_t through, Error *error)
{
    Session *target = cycle->subscription->target;
    Block block;
    block_start(&block, cycle);
    const bool ok = (pass ? block_aim(&block, pass, through, error) &&
                                fetch_block(&block, cycle->subscription->source, error)
                          : fetch_staged(&block, error)) &&
                    session_begin(target, ACCESS_WRITE, error) &&
                    session_end(target, block_write(&block, error), error) && block_accept(&block, error);
    block_finish(&block);
    return ok;
}

/* An aggregate gets its rows once for each cycle. */
static bool may_be_cut(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (cycle->lanes.items[i].plan->member.type->aggregate)
            return false;
    return !cycle->uneven;
}

static bool apply_block(Cycle *cycle, Error *error)
{
    if (cycle->runner->plan.staged)
        return apply_through(cycle, NULL, 0, error);
    Session *source = cycle->subscription->source;
    const Pass *head = cycle->head;
    const Pass *pass = head;
    int64_t through = head->synchpoint;
    if (may_be_cut(cycle) &&
        !units_find_block_end(source, (Range){cycle->progress.synchpoint, head->synchpoint},
                              cycle->subscription->workspace->limits.block_changes, &through, error))
        return false;
    if (through < head->synchpoint && !pass_read_containing(source, through, &cycle->arena, &pass, error))
        return false;
    if (!pass || pass->synchpoint > head->synchpoint)
        return apply_through(cycle, head, head->synchpoint, error);
    if (cycle->runner->plan.whole_passes)
        through = pass->synchpoint;

    /* A row that the target refuses may have been mended since, so the whole backlog gets a try too. */
    return apply_through(cycle, pass, through, error) ||
           (through < head->synchpoint && error_blames_rows(error) && count_snapshots(cycle) == 0 &&
            apply_through(cycle, head, head->synchpoint, error));
}

static bool has_changes_to_apply(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (cycle->lanes.items[i].from > cycle->goal)
            return false;
    return cycle->uneven || cycle->progress.synchpoint < cycle->goal;
}

/* A gap that shows only on the way makes one more lane a load, so this ends. */
static bool catch_up(Cycle *cycle, Error *error)
{
    const Log *log = cycle->subscription->workspace->log;
    for (;;) {
        const size_t refreshes = count_snapshots(cycle);
        if (refreshes == 0 && !has_changes_to_apply(cycle))
            return true;
        if (!log_may_continue(log, error))
            return false;

        if (!(refreshes > 0 ? refresh_run(cycle, error) : apply_block(cycle, error)) &&
            count_snapshots(cycle) <= refreshes)
            return false;
        error_clear(error);
        cycle->culprit = NULL;
    }
}

static bool run(Cycle *cycle, Error *error)
{
    const Runner *runner = cycle->runner;
    if (!standing_find(cycle, error))
        return false;
    if (cycle->lanes.count == 0)
        return true;
    const int64_t version = cycle->progress.version;
    if (!catch_up(cycle, error))
        return false;
    if (cycle->progress.version != version)
        return true;
    if (cycle->uneven) {
        cycle->lanes.count = 0;
        return true;
    }
    return stage_publish(cycle, &cycle->progress, error) &&
           ((!runner->once && report_is_current(cycle)) || report_success(cycle, NULL, error));
}

/* The changes have arrived whatever happens here, and a later cycle makes up for it. */
static void tidy_source(Cycle *cycle)
{
    const Runner *runner = cycle->runner;
    const bool owed = runner->owes_pruning || cycle->announced != cycle->progress.synchpoint;
    if (cycle->lanes.count == 0 ||
        !(runner->once || (owed && clock_ticks() - runner->pruned_at >= PRUNING_INTERVAL)))
        return;
    Error error = {0};
    if (!report_to_source(cycle, &error))
        log_error(cycle->subscription->workspace->log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

/* A failure that rests on a position which a rival has left behind is none of the set's. */
static bool is_overtaken(const Cycle *cycle, Error *error)
{
    Error check = {0};
    if (error->id == MSG_SOURCE_REPLACED && cycle->progress.set.name &&
        !progress_check(cycle->subscription->target, &cycle->progress, &check) && check.id == MSG_OVERTAKEN)
        error_move(error, &check);
    error_clear(&check);
    return error->id == MSG_OVERTAKEN;
}

bool cycle_run(Runner *runner, Error *error)
{
    const SetRow given = runner->subscription.set;
    Cycle cycle = {.runner = runner, .subscription = &runner->subscription, .started = clock_now()};
    const bool ok = run(&cycle, error);
    if (ok) {
        tidy_source(&cycle);
    } else {
        if (error->id != MSG_INTERRUPTED && error->id != MSG_NO_SET && !is_overtaken(&cycle, error))
            report_failure(&cycle, error);
        error_prefix(error, "set %s", subscription_label(cycle.subscription, &cycle.arena));
        plan_forget(&runner->plan);
    }
    runner->subscription.set = given;
    arena_free(&cycle.arena);
    return ok;
}

bool cycle_run_once(const Subscription *subscription, bool protect_outside, Summary *summary, Error *error)
{
    Runner runner = {
        .subscription = *subscription, .summary = summary, .once = true, .protect_outside = protect_outside};
    const bool ok = cycle_run(&runner, error);
    plan_forget(&runner.plan);
    return ok;
}
