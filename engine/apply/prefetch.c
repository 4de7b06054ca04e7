#include "engine/apply/prefetch.h"

#include "engine/apply/block.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK_CHANGES = 16000
};

struct Prefetch {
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

Prefetch *prefetch_new(Cycle *cycle)
{
    Prefetch *ahead = memory_zeroed(1, sizeof *ahead);
    ahead->cycle = cycle;
    return ahead;
}

/* A history asks the target as it is fetched, and skipped rows are those of the block before. */
static bool can_run_ahead(const Prefetch *ahead)
{
    const Cycle *cycle = ahead->cycle;
    bool can = !ahead->given_up && !cycle->runner->plan.staged && cycle->skips.count == 0 &&
               cycle->obeyed.count == 0 && !cycle->subscription->source->readers_block &&
               !cycle->subscription->ctx->dry_run;
    for (size_t i = 0; can && i < cycle->members.count; i++) {
        const Mapping *mapping = &cycle->members.items[i].plan->member.table_write.mapping;
        can = mapping->keeps != KEEP_ALL && !mapping->skips;
    }
    return can;
}

/* A set's statements run in every block, so such a set gets no more blocks than it must have. */
int64_t prefetch_next_size(Prefetch *ahead)
{
    const Subscription *subscription = ahead->cycle->subscription;
    const int64_t most = subscription->ctx->limits.block_changes;
    const int64_t wanted = ahead->size > 0 ? ahead->size + ahead->size / 2 : FIRST_BLOCK_CHANGES;
    ahead->size = can_run_ahead(ahead) && subscription->set.statements == 0 && wanted < most ? wanted : most;
    return ahead->size;
}

static bool connect_reader(Prefetch *ahead, Error *error)
{
    Subscription *subscription = &ahead->subscription;
    const bool ok =
        ahead->reader || context_open_second(subscription->ctx, subscription->source, &ahead->reader, error);
    subscription->source = ahead->reader;
    return ok;
}

static void *fetch_ahead(void *argument)
{
    Prefetch *ahead = argument;
    Error error = {0};
    ahead->fetched = connect_reader(ahead, &error) &&
                     cut_block(&ahead->future, ahead->size, &ahead->through, &error) &&
                     fetch_deltas(&ahead->block, ahead->reader, ahead->through, &error);
    error_clear(&error);
    return NULL;
}

static void foresee(Prefetch *ahead, int64_t after)
{
    const Cycle *cycle = ahead->cycle;
    Cycle *future = &ahead->future;
    ahead->subscription = *cycle->subscription;
    *future = (Cycle){.runner = cycle->runner,
                      .subscription = &ahead->subscription,
                      .progress = {.synchpoint = after},
                      .goal = cycle->goal};
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = LIST_PUSH(&future->arena, future->members);
        *state = cycle->members.items[i];
        member_move_on(state, after);
    }
    block_start(&ahead->block, future);
}

static void forget(Prefetch *ahead)
{
    block_finish(&ahead->block);
    arena_free(&ahead->future.arena);
}

void prefetch_start(Prefetch *ahead, int64_t after)
{
    if (after >= ahead->cycle->goal || !can_run_ahead(ahead))
        return;
    prefetch_next_size(ahead);
    foresee(ahead, after);
    ahead->running = pthread_create(&ahead->thread, NULL, fetch_ahead, ahead) == 0;
    if (!ahead->running)
        forget(ahead);
}

static bool join(Prefetch *ahead)
{
    if (!ahead->running)
        return false;
    pthread_join(ahead->thread, NULL);
    ahead->running = false;
    ahead->given_up = !ahead->fetched;
    return true;
}

/* The spools change hands, as do the table writes, which own nothing else. */
static void hand_over(Prefetch *ahead, Block *block)
{
    const Spool empty = block->write_set.spool;
    block->write_set.spool = ahead->block.write_set.spool;
    ahead->block.write_set.spool = empty;
    for (size_t i = 0; i < block->write_set.writes.count; i++)
        *block->write_set.writes.items[i] = *ahead->block.write_set.writes.items[i];
}

bool prefetch_take(Prefetch *ahead, Block *block, int64_t *through)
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

void prefetch_drop(Prefetch *ahead)
{
    if (join(ahead))
        forget(ahead);
}

void prefetch_free(Prefetch *ahead)
{
    prefetch_drop(ahead);
    session_close(ahead->reader);
    free(ahead);
}
