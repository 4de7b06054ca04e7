#include "engine/apply/lookahead.h"

#include "engine/apply/cut.h"
#include "engine/apply/fetch.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK_CHANGES = 16000
};

struct Lookahead {
    Cycle *cycle;
    int64_t size; /* of the last block that was cut */
    Session *reader;
    bool given_up;

    bool running;
    pthread_t thread;

    /* The thread's own, until it is joined: the cycle as it will be once the block before has committed. */
    Subscription subscription;
    Cycle future;
    Block block;
    int64_t through;
    bool fetched;
};

Lookahead *lookahead_new(Cycle *cycle)
{
    Lookahead *ahead = memory_zeroed(1, sizeof *ahead);
    ahead->cycle = cycle;
    return ahead;
}

/* A history asks the target as it is fetched, and skipped rows are those of the block before. */
static bool can_run_ahead(const Lookahead *ahead)
{
    const Cycle *cycle = ahead->cycle;
    bool can = !ahead->given_up && !cycle->runner->plan.staged && cycle->skips.count == 0 &&
               cycle->obeyed.count == 0 && !cycle->subscription->source->readers_block &&
               !cycle->subscription->workspace->rehearsal;
    for (size_t i = 0; can && i < cycle->lanes.count; i++) {
        const Mapping *mapping = &cycle->lanes.items[i].plan->member.transfer.mapping;
        can = mapping->keeps != KEEP_ALL && !mapping->skips;
    }
    return can;
}

/* A set's statements run in every block, so such a set gets no more blocks than it must have. */
int64_t lookahead_next_size(Lookahead *ahead)
{
    const Subscription *subscription = ahead->cycle->subscription;
    const int64_t most = subscription->workspace->limits.block_changes;
    const int64_t wanted = ahead->size > 0 ? ahead->size + ahead->size / 2 : FIRST_BLOCK_CHANGES;
    ahead->size = can_run_ahead(ahead) && subscription->set.statements == 0 && wanted < most ? wanted : most;
    return ahead->size;
}

static bool connect_reader(Lookahead *ahead, Error *error)
{
    Subscription *subscription = &ahead->subscription;
    const bool ok = ahead->reader || workspace_open_second(subscription->workspace, subscription->source,
                                                           &ahead->reader, error);
    subscription->source = ahead->reader;
    return ok;
}

static void *fetch_ahead(void *argument)
{
    Lookahead *ahead = argument;
    Error error = {0};
    ahead->fetched = connect_reader(ahead, &error) &&
                     cut_block(&ahead->future, ahead->size, &ahead->through, &error) &&
                     fetch_deltas(&ahead->block, ahead->reader, ahead->through, &error);
    error_clear(&error);
    return NULL;
}

static void foresee(Lookahead *ahead, int64_t after)
{
    const Cycle *cycle = ahead->cycle;
    Cycle *future = &ahead->future;
    ahead->subscription = *cycle->subscription;
    *future = (Cycle){.runner = cycle->runner,
                      .subscription = &ahead->subscription,
                      .progress = {.synchpoint = after},
                      .goal = cycle->goal};
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = LIST_PUSH(&future->arena, future->lanes);
        *lane = cycle->lanes.items[i];
        lane_move_on(lane, after);
    }
    block_start(&ahead->block, future);
}

static void forget(Lookahead *ahead)
{
    block_finish(&ahead->block);
    arena_free(&ahead->future.arena);
}

void lookahead_start(Lookahead *ahead, int64_t after)
{
    if (after >= ahead->cycle->goal || !can_run_ahead(ahead))
        return;
    lookahead_next_size(ahead);
    foresee(ahead, after);
    ahead->running = pthread_create(&ahead->thread, NULL, fetch_ahead, ahead) == 0;
    if (!ahead->running)
        forget(ahead);
}

static bool join(Lookahead *ahead)
{
    if (!ahead->running)
        return false;
    pthread_join(ahead->thread, NULL);
    ahead->running = false;
    ahead->given_up = !ahead->fetched;
    return true;
}

/* The spools change hands, as do the transfers, which own nothing else. */
static void hand_over(Lookahead *ahead, Block *block)
{
    const Spool empty = block->job.spool;
    block->job.spool = ahead->block.job.spool;
    ahead->block.job.spool = empty;
    for (size_t i = 0; i < block->job.transfers.count; i++)
        *block->job.transfers.items[i] = *ahead->block.job.transfers.items[i];
}

bool lookahead_take(Lookahead *ahead, Block *block, int64_t *through)
{
    if (!join(ahead))
        return false;
    const bool needed = ahead->fetched && can_run_ahead(ahead) &&
                        ahead->future.progress.synchpoint == ahead->cycle->progress.synchpoint;
    if (needed) {
        hand_over(ahead, block);
        *through = ahead->through;
    }
    forget(ahead);
    return needed;
}

void lookahead_drop(Lookahead *ahead)
{
    if (join(ahead))
        forget(ahead);
}

void lookahead_free(Lookahead *ahead)
{
    lookahead_drop(ahead);
    session_close(ahead->reader);
    free(ahead);
}
