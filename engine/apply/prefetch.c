#include "engine/apply/prefetch.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK_CHANGES = 16000
};

struct Prefetch {
    const Cycle *cycle;
    int64_t size; /* of the last block that was cut */
    Session *reader;
    bool given_up;
    bool running;
    pthread_t thread;

    /* The thread's own, until it is joined. */
    Arena arena;
    WriteSet write_set;
    Timing timing;
    BlockLimits limits;
    bool may_cut;
    struct {
        MemberChanges *items; /* of the members that have some */
        size_t count;
    } members;
    int64_t through;
    bool fetched;
};

Prefetch *prefetch_new(const Cycle *cycle)
{
    Prefetch *prefetch = memory_zeroed(1, sizeof *prefetch);
    prefetch->cycle = cycle;
    return prefetch;
}

/*
 * Not for a history table, whose fetch queries the target, nor with skipped rows, which depend on the
 * previous block.
 */
static bool can_run_ahead(const Prefetch *prefetch)
{
    const Cycle *cycle = prefetch->cycle;
    bool can = !prefetch->given_up && !cycle->source.reads_ccd && cycle->sink.ops->nets_changes &&
               cycle->skips.rows.count == 0 && cycle->skips.active.count == 0 &&
               !cycle->source.session->readers_block && !cycle->source.session->pooled &&
               !cycle->subscription->ctx->dry_run;
    for (size_t i = 0; can && i < cycle->members.count; i++) {
        const Mapping *mapping = &cycle->members.items[i].plan->member.mapping;
        can = mapping->keeps != KEEP_ALL && !mapping->skips;
    }
    return can;
}

/* A set's statements run in every block, so a set with statements gets as few blocks as possible. */
int64_t prefetch_next_size(Prefetch *prefetch)
{
    const Subscription *subscription = prefetch->cycle->subscription;
    const int64_t most = subscription->ctx->limits.block_changes;
    const int64_t wanted = prefetch->size > 0 ? prefetch->size + prefetch->size / 2 : FIRST_BLOCK_CHANGES;
    prefetch->size =
        can_run_ahead(prefetch) && subscription->set.statements == 0 && wanted < most ? wanted : most;
    if (prefetch->cycle->block_halvings > 0)
        prefetch->size = 1 + ((most < FIRST_BLOCK_CHANGES ? most : FIRST_BLOCK_CHANGES) >>
                              (prefetch->cycle->block_halvings - 1));
    return prefetch->size;
}

static bool net_members(Prefetch *prefetch, Error *error)
{
    for (size_t i = 0; i < prefetch->members.count; i++) {
        MemberChanges *changes = &prefetch->members.items[i];
        changes->request.session = prefetch->reader;
        changes->request.range.through = prefetch->through;
        if (!block_net_member(&prefetch->cycle->sink, changes, error))
            return false;
    }
    return true;
}

static void *fetch_ahead(void *argument)
{
    Prefetch *prefetch = argument;
    const ChangeSource *source = &prefetch->cycle->source;
    Error error = {0};
    LockWatch *watch = NULL;
    prefetch->through = prefetch->limits.backlog.through;
    prefetch->fetched =
        (prefetch->reader ||
         context_open_second(prefetch->write_set.ctx, source->session, &prefetch->reader, &error)) &&
        (!prefetch->may_cut ||
         source->ops->cut_block(source, prefetch->reader, &prefetch->limits, &prefetch->through, &error)) &&
        lock_watch_begin(prefetch->write_set.ctx, prefetch->reader, WATCH_GIVE_WAY, &watch, &error) &&
        lock_watch_end(watch, net_members(prefetch, &error), &error);
    error_clear(&error);
    return NULL;
}

/* The thread gets copies of all that the cycle changes while it runs. */
static void plan_block(Prefetch *prefetch, int64_t after)
{
    const Cycle *cycle = prefetch->cycle;
    const Context *ctx = cycle->subscription->ctx;
    prefetch->write_set = write_set_make(ctx, cycle->sink.session, &prefetch->arena);
    prefetch->may_cut = block_limits(cycle, after, prefetch_next_size(prefetch), &prefetch->limits);
    prefetch->timing = *prefetch->limits.timing;
    prefetch->limits.timing = &prefetch->timing;
    prefetch->members.items = NULL;
    prefetch->members.count = 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        TableWrite *table_write = write_set_add(&prefetch->write_set, &state->plan->member.mapping);
        const ChangeRequest request = {NULL,      &state->plan->changes, table_write->mapping, {after, after},
                                       ANY_ORDER, &ctx->limits,          &prefetch->arena};
        if (state->source->kind == SOURCE_CAPTURED &&
            cycle->source.ops->has_changes(&cycle->source, state->source, after))
            *LIST_PUSH(&prefetch->arena, prefetch->members) = (MemberChanges){
                cycle->source.ops, request, state->member, false, &prefetch->write_set, table_write};
    }
}

static void forget(Prefetch *prefetch)
{
    write_set_free(&prefetch->write_set);
    arena_free(&prefetch->arena);
}

void prefetch_start(Prefetch *prefetch, int64_t after)
{
    if (after >= prefetch->cycle->goal || !can_run_ahead(prefetch))
        return;
    plan_block(prefetch, after);
    prefetch->running = pthread_create(&prefetch->thread, NULL, fetch_ahead, prefetch) == 0;
    if (!prefetch->running)
        forget(prefetch);
}

static bool join(Prefetch *prefetch)
{
    if (!prefetch->running)
        return false;
    pthread_join(prefetch->thread, NULL);
    prefetch->running = false;
    prefetch->given_up = !prefetch->fetched;
    return true;
}

/* Moves the spool and the table writes to the block. The table writes own nothing outside the spool. */
static void hand_over(Prefetch *prefetch, WriteSet *write_set)
{
    const Spool empty = write_set->spool;
    write_set->spool = prefetch->write_set.spool;
    prefetch->write_set.spool = empty;
    for (size_t i = 0; i < write_set->writes.count; i++)
        *write_set->writes.items[i] = *prefetch->write_set.writes.items[i];
}

bool prefetch_take(Prefetch *prefetch, Block *block, int64_t *through)
{
    if (!join(prefetch))
        return false;
    const bool needed = prefetch->fetched && can_run_ahead(prefetch) &&
                        prefetch->limits.backlog.after == prefetch->cycle->progress.synchpoint;
    if (needed) {
        hand_over(prefetch, &block->write_set);
        *through = prefetch->through;
    }
    forget(prefetch);
    return needed;
}

void prefetch_drop(Prefetch *prefetch)
{
    if (join(prefetch))
        forget(prefetch);
}

void prefetch_free(Prefetch *prefetch)
{
    prefetch_drop(prefetch);
    session_close(prefetch->reader);
    free(prefetch);
}
