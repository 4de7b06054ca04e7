#include "engine/apply/state.h"

#include "engine/lease.h"
#include "engine/lock_watch.h"

/* How long a confirmed lease is trusted: less than a standby waits before it takes over. */
#define TRUSTED_FOR (2 * SECOND)

bool held_lease_confirm(const SetRunner *runner, Error *error)
{
    const HeldLease *held_lease = runner->held_lease;
    const Subscription *subscription = &runner->subscription;
    return !held_lease || clock_ticks() - atomic_load(&held_lease->confirmed_at) < TRUSTED_FOR ||
           lease_confirm(subscription->control, subscription->key.qualifier, held_lease->token, error);
}

size_t cycle_count_snapshots(const Cycle *cycle)
{
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++)
        count += member_needs_snapshot(&cycle->members.items[i]);
    return count;
}

bool cycle_has_begun_refresh(const Cycle *cycle, const MemberState *state)
{
    return names_find(&cycle->announced, &state->member->target) != NOT_FOUND;
}

bool cycle_member_has_changes(const Cycle *cycle, const MemberState *state, int64_t through)
{
    if (member_needs_snapshot(state) || state->from >= through)
        return false;
    return state->feed->kind == SOURCE_CCD ||
           (state->feed->kind == SOURCE_CAPTURED &&
            cycle->source.ops->has_changes(&cycle->source, state->source, state->from));
}

void cycle_move_goal(Cycle *cycle)
{
    const ChangeSource *source = &cycle->source;
    cycle->goal = source->end;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        if (state->source->kind == SOURCE_VIEW && !state->refresh &&
            source->ops->has_changes(source, state->source, state->from))
            state->recompute = true;
    }
}

bool cycle_resume_after_giving_way(Cycle *cycle, Error *error)
{
    const Log *log = cycle->subscription->ctx->log;
    if (!error_gave_way(error))
        return false;
    log_error(log, error->id == MSG_GAVE_WAY ? SEVERITY_NOTICE : SEVERITY_WARNING, error);
    error_clear(error);
    cycle->result.failed_member = NULL;
    lock_watch_pause(log, ++cycle->losses);
    return log_may_continue(log, error) && held_lease_confirm(cycle->runner, error);
}

void cycle_note_progress(Cycle *cycle)
{
    cycle->losses = 0;
    cycle->stalled_since = 0;
}
