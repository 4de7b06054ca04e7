#include "engine/apply/advance.h"

#include "catalog/progress.h"
#include "engine/apply/cut.h"
#include "engine/apply/exits.h"
#include "engine/apply/fetch.h"
#include "engine/apply/goal.h"
#include "engine/apply/lookahead.h"
#include "engine/apply/refresh.h"
#include "engine/apply/sieve.h"

size_t advance_count_snapshots(const Cycle *cycle)
{
    size_t count = 0;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        count += lane_needs_snapshot(&cycle->lanes.items[i]);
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

static bool fetch_next(Block *block, Lookahead *ahead, int64_t *through, Error *error)
{
    Cycle *cycle = block->cycle;
    if (lookahead_take(ahead, block, through))
        return aim(block, *through, error) && fetch_confirm(block, error);
    return (cycle->runner->plan.staged || cycle->obeyed.count > 0 ||
            cut_block(cycle, lookahead_next_size(ahead), through, error)) &&
           fetch_through(block, *through, error);
}

/* Without `ahead`, the block is the whole backlog. */
static bool apply_block(Cycle *cycle, Lookahead *ahead, int64_t *through, Error *error)
{
    Session *target = cycle->subscription->target;
    Block block;
    *through = cycle->goal;
    block_start(&block, cycle);
    sieve_install(&block);
    bool ok = ahead ? fetch_next(&block, ahead, through, error) : fetch_through(&block, *through, error);
    if (ok && ahead)
        lookahead_start(ahead, *through);
    ok = ok && session_begin(target, ACCESS_WRITE, error) &&
         session_end(target, block_write(&block, error), error) && block_accept(&block, error);
    block_finish(&block);
    return ok;
}

/* A row that the target refuses may be mended further on, so the whole backlog gets a try. */
static bool apply_next(Cycle *cycle, Lookahead *ahead, Error *error)
{
    int64_t through = 0;
    if (apply_block(cycle, ahead, &through, error))
        return true;
    lookahead_drop(ahead);
    if (through == cycle->goal || !error_blames_rows(error) || advance_count_snapshots(cycle) > 0)
        return false;
    error_clear(error);
    cycle->culprit = NULL;
    return apply_block(cycle, NULL, &through, error);
}

static bool has_block_to_write(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (cycle->lanes.items[i].from > cycle->goal)
            return false;
    return cycle->uneven || cycle->must_write || cycle->progress.synchpoint < cycle->goal;
}

/* A lane becomes a load once, is offered to the exit once, and has each skip obeyed once, so this ends. */
static bool advance(Cycle *cycle, Lookahead *ahead, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    while (advance_count_snapshots(cycle) > 0 || has_block_to_write(cycle)) {
        if (!log_may_continue(subscription->workspace->log, error) || !exits_call_load(cycle, error) ||
            !skipped_read(subscription->target, &subscription->key, &cycle->arena, &cycle->skips, error))
            return false;
        const size_t snapshots = advance_count_snapshots(cycle);
        if (!(snapshots > 0 ? refresh_run(cycle, error) : apply_next(cycle, ahead, error)) &&
            advance_count_snapshots(cycle) <= snapshots && !sieve_obey(cycle, error))
            return false;
        error_clear(error);
        cycle->culprit = NULL;
    }
    return true;
}

bool advance_run(Cycle *cycle, Error *error)
{
    Lookahead *ahead = lookahead_new(cycle);
    const bool ok = advance(cycle, ahead, error);
    lookahead_free(ahead);
    return ok;
}
