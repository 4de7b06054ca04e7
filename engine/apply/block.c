#include "engine/apply/block.h"

#include "catalog/progress.h"
#include "engine/apply/keeper.h"
#include "engine/apply/replay.h"
#include "engine/apply/report.h"
#include "engine/apply/sieve.h"
#include "engine/apply/stage.h"
#include "engine/apply/tenure.h"
#include "engine/load/load.h"
#include "engine/load/target_triggers.h"

void block_start(Block *block, Cycle *cycle)
{
    const Subscription *subscription = cycle->subscription;
    *block = (Block){.cycle = cycle, .settled = cycle->progress.settled};
    block->job = job_make(subscription->workspace, subscription->target, &block->arena);
    block->job.kept_in_step = true;
    block->job.trigger_mode = trigger_mode_of(subscription->set.target_triggers);
    block->job.protect_outside = cycle->runner->protect_outside;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        lane->transfer = ARENA_NEW(&block->arena, Transfer);
        *lane->transfer = lane->plan->member.transfer;
        lane->feed = lane->plan->ccd.table ? &lane->plan->ccd : &lane->plan->member.source;
        *LIST_PUSH(&block->arena, block->job.transfers) = lane->transfer;
    }
    job_allow_rejects(&block->job);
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
    block->job.replay = method ? NULL : replay_block;
    block->job.replay_context = &scope;
    const bool ok = progress_write(block->job.target, &block->progress, error) &&
                    statements_run(block->job.target, &block->cycle->statements, BEFORE_CHANGES, error) &&
                    stage_prepare(block, error) &&
                    (method ? method->write(method->context, block, error) : load_run(&block->job, error)) &&
                    sieve_write(block, error) && keeper_write(block, error) &&
                    statements_run(block->job.target, &block->cycle->statements, AFTER_CHANGES, error) &&
                    stage_publish(block->cycle, &block->progress, error) &&
                    tenure_confirm(block->cycle->runner, error);
    block->job.replay_context = NULL;
    return ok;
}

bool block_accept(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    cycle->progress = block->progress;
    cycle->progress.version++;
    cycle->uneven = cycle->must_write = false;
    sieve_report(block);
    keeper_report(block);
    cycle->runner->owes_pruning = true;
    if (cycle->runner->summary)
        job_summarise(&block->job, cycle->runner->summary);
    const bool ok = report_success(cycle, &block->job, error) && report_loads(cycle, error);
    for (size_t i = 0; i < cycle->lanes.count; i++)
        lane_move_on(&cycle->lanes.items[i], cycle->progress.synchpoint);
    return ok;
}

void block_finish(Block *block)
{
    Cycle *cycle = block->cycle;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        if (lane->transfer == block->job.culprit)
            cycle->culprit = lane->member;
        if (lane->transfer->gap && !lane->refresh)
            lane->refresh = lane->transfer->gap;
        lane->transfer = NULL;
    }
    job_free(&block->job);
    arena_free(&block->arena);
}
