#include "engine/apply/refresh.h"

#include "engine/apply/block.h"
#include "engine/apply/fetch.h"
#include "engine/apply/plan.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/load/snapshot.h"

static bool check_allowed(Cycle *cycle, const Lane *lane, Error *error)
{
    const Transfer *transfer = &lane->plan->transfer;
    const Mapping *mapping = &transfer->mapping;
    if (lane->registration->disable_refresh) {
        error_set(error, MSG_REFRESH_DISABLED,
                  "%s needs a full refresh (%s), and the registration of %s forbids one", mapping->label,
                  lane->refresh, session_show(mapping->source, &mapping->from->name, &cycle->arena));
        return FAIL_ADVISING(error, "Load it by hand, or set DISABLE_REFRESH to 0 in %s at the source.",
                             REGISTER_TABLE);
    }
    if (mapping->to)
        return mapping_check_own_columns(mapping, error);
    if (transfer->creation != CREATION_NONE)
        return true;
    error_set(error, MSG_NO_TABLE, "%s has no table %s, and the member may not create it",
              mapping->target->address.label, mapping->label);
    return FAIL_ADVISING(error, "Create the table.");
}

/* The plans are older than the reader's locks. Reading by an outdated one could leave a column out. */
static bool check_unaltered(Block *block, Error *error)
{
    const Cycle *cycle = block->cycle;
    const size_t count = cycle->lanes.count;
    Capture *captures = ARENA_ARRAY(&block->arena, Capture, count);
    const char **shapes = ARENA_ARRAY(&block->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        captures[i] =
            (Capture){cycle->lanes.items[i].member->source, cycle->lanes.items[i].registration->changes};
    if (!shapes_read(block->job.reader, captures, count, &block->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (shapes[i] && !shape_find_gap(cycle->lanes.items[i].shape, shapes[i]))
            continue;
        error_set(error, MSG_SQL, "the source table %s was altered while the refresh started",
                  captures[i].source.name);
        error->kind = ERROR_BUSY;
        return FAIL_ADVISING(error, "Run the command again.");
    }
    return true;
}

static bool read_registrations(Cycle *cycle, Error *error)
{
    Registrations all;
    if (!registrations_read(cycle->subscription->source, &cycle->arena, &all, error))
        return false;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        const Registration *now = registrations_find(&all, &lane->member->source);
        lane->registration = now ? now : lane->registration;
    }
    return true;
}

/*
 * Under the sequencing lock. The refresh gets a synchpoint of its own, which each loaded member records as
 * its start. That keeps later changes from being pruned. And until the target has committed, the member's
 * start is after the set's position, so after a crash the member is loaded again.
 */
static bool fix_synchpoint(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    Session *source = cycle->subscription->source;
    const SetKey *key = &cycle->subscription->key;
    if (!sequencer_pass_for(source, block->job.reader, &cycle->arena, &cycle->head, error) ||
        !sequencer_mark(source, &cycle->arena, &cycle->head, error) || !check_unaltered(block, error) ||
        !read_registrations(cycle, error))
        return false;

    const Pass *head = cycle->head;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        if (lane->refresh && !interest_set_start(source, key, &lane->member->target, head->synchpoint, error))
            return false;
    }
    const bool keeps_no_pass = cycle->announced == 0 && !cycle->uneven;
    return (!keeps_no_pass || subscriber_advance(source, key, head->synchpoint, head->synchtime, error)) &&
           block_aim(block, head, head->synchpoint, error);
}

static bool load_beside_writers(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    Session *target = block->job.target;
    if (!snapshot_begin(block->job.reader, &block->job.transfers, error))
        return false;
    const bool ok =
        sequencer_begin(source, error) && session_end(source, fix_synchpoint(block, error), error) &&
        fetch_block(block->cycle, &block->job, block->progress.synchpoint, error) &&
        session_begin(target, ACCESS_WRITE, error) && session_end(target, block_write(block, error), error);
    session_rollback(block->job.reader);
    return ok;
}

/* The source commits first: the progress row must not name a pass that may never exist. */
static bool load_holding_the_source(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    Session *target = block->job.target;
    if (!sequencer_begin(source, error))
        return false;
    const bool fetched = fix_synchpoint(block, error) &&
                         fetch_block(block->cycle, &block->job, block->progress.synchpoint, error);
    if (source == target)
        return session_end(source, fetched && block_write(block, error), error);
    if (!fetched || !session_begin(target, ACCESS_WRITE, error))
        return session_end(source, false, error);
    return session_end(target, session_end(source, block_write(block, error), error), error);
}

static bool load(Block *block, Error *error)
{
    const Subscription *subscription = block->cycle->subscription;
    Job *job = &block->job;
    if (!workspace_open_reader(subscription->workspace, subscription->source, &job->reader, error))
        return false;
    const bool ok = job->reader == subscription->source ? load_holding_the_source(block, error)
                                                        : load_beside_writers(block, error);
    workspace_close_reader(subscription->source, job->reader);
    return ok;
}

bool refresh_run(Cycle *cycle, Error *error)
{
    /* Counters and row estimates must be fresh, and creating a table changes its plan. */
    plan_forget(&cycle->runner->plan);
    if (!plan_draw(cycle, error))
        return false;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        cycle->culprit = lane->member;
        if (lane->refresh && !check_allowed(cycle, lane, error))
            return false;
    }
    cycle->culprit = NULL;

    Block block;
    block_start(&block, cycle);
    const bool ok = load(&block, error) && block_accept(&block, error);
    block_finish(&block);
    cycle->runner->plan.signature = NULL;
    return ok;
}
