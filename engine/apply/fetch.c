#include "engine/apply/fetch.h"

#include "catalog/staging.h"
#include "engine/apply/aggregate.h"
#include "engine/apply/condense.h"
#include "engine/apply/goal.h"
#include "engine/apply/history.h"
#include "engine/apply/markers.h"

static bool fetch_history(const Fetch *fetch, Error *error)
{
    Registrations at_target;
    return registrations_read(fetch->job->target, fetch->job->arena, &at_target, error) &&
           history_changes(fetch, staging_find(&at_target, &fetch->lane->member->target) != NULL, error);
}

static bool fetch_lane(const Fetch *fetch, Error *error)
{
    const Lane *lane = fetch->lane;
    if (lane->plan->member.type->aggregate)
        return aggregate_changes(fetch, error);
    if (lane->transfer->mapping.keeps == KEEP_ALL)
        return fetch_history(fetch, error);
    return condense_changes(fetch, error);
}

static bool fetch_lanes(Block *block, Session *session, int64_t through, Error *error)
{
    if (block->method)
        return block->method->fetch(block->method->context, block, error);
    for (size_t i = 0; i < block->cycle->lanes.count; i++) {
        const Lane *lane = &block->cycle->lanes.items[i];
        block->job.culprit = lane->transfer;
        if (images_exist(lane, through) &&
            !fetch_lane(&(Fetch){&block->job, session, lane, {lane->from, through}}, error))
            return false;
    }
    block->job.culprit = NULL;
    return true;
}

/* Pruning and renewal both raise the oldest synchpoint as they discard changes, so one look afterwards sees
 * either. */
bool fetch_confirm(Block *block, Error *error)
{
    const Cycle *cycle = block->cycle;
    Registrations registrations;
    Extensions extensions;
    if (!registrations_read(cycle->subscription->source, &block->arena, &registrations, error) ||
        !extensions_read(cycle->subscription->source, &block->arena, &extensions, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        const Registration *now = registrations_find(&registrations, &lane->member->source);
        const Extension *extension = extensions_find(&extensions, &lane->member->source);
        if (lane_needs_snapshot(lane) || lane->feed->kind == SOURCE_VIEW)
            continue;
        if (!now || !extension ||
            (lane->feed->kind == SOURCE_STAGED ? now->ccd_old_synchpoint : now->old_synchpoint) >
                lane->from) {
            ok = markers_fail(lane->transfer, CHANGES_DISCARDED, error);
        } else if (!text_equal(extension->shape, lane->shape)) {
            error_set(error, MSG_SQL, "the registration of %s was altered while its changes were read",
                      now->source.name);
            error->kind = ERROR_BUSY;
            return FAIL_ADVISING(error, "Run the command again.");
        }
    }
    return ok;
}

bool fetch_deltas(Block *block, Session *session, int64_t through, Error *error)
{
    return session_begin(session, ACCESS_READ, error) &&
           session_end(session, fetch_lanes(block, session, through, error), error);
}

bool fetch_block(Block *block, Session *session, Error *error)
{
    return fetch_deltas(block, session, block->progress.synchpoint, error) && fetch_confirm(block, error);
}

static bool aim_and_fetch(Block *block, Error *error)
{
    Cycle *cycle = block->cycle;
    Session *source = cycle->subscription->source;
    const Pass *pass = NULL;
    return goal_update(cycle, source, error) && goal_find_pass(cycle, cycle->goal, &pass, error) &&
           block_aim(block, pass, cycle->goal, error) && fetch_lanes(block, source, cycle->goal, error);
}

bool fetch_staged(Block *block, Error *error)
{
    Session *source = block->cycle->subscription->source;
    return session_begin(source, ACCESS_READ, error) &&
           session_end(source, aim_and_fetch(block, error), error) && fetch_confirm(block, error);
}
