#include "engine/apply/snapshot.h"

#include "engine/load/table_load.h"

static bool take_position(const Snapshot *snapshot, Error *error)
{
    Cycle *cycle = snapshot->cycle;
    ChangeSource *source = &cycle->source;
    if (!source->ops->take_snapshot(source, snapshot->reader, cycle_count_snapshots(cycle) > 0, error))
        return false;
    cycle_move_goal(cycle);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (member_needs_snapshot(state) && state->source->start <= 0 &&
            !source->ops->set_start(source, state->source, cycle->goal, true, error))
            return false;
    }
    return true;
}

/*
 * The source's position stands still only while the snapshot is taken. But a file that is written as a target
 * too is read in the transaction that holds its position, which may be the one that writes the rows.
 */
bool snapshot_begin(Snapshot *snapshot, Error *error)
{
    ChangeSource *source = &snapshot->cycle->source;
    Session *reader = snapshot->reader;
    snapshot->watch = NULL;
    if (reader == source->session && (reader->is_target || reader->dry_run))
        return source->ops->hold_position(source, error) &&
               (take_position(snapshot, error) || snapshot_end(snapshot, false, error));
    if (!lock_watch_begin(snapshot->cycle->subscription->ctx, reader, snapshot->mode, &snapshot->watch,
                          error))
        return false;
    const bool ok = table_load_lock_all(snapshot->watch, reader, snapshot->tables, error) &&
                    source->ops->hold_position(source, error) &&
                    session_end(source->session, take_position(snapshot, error), error);
    return ok || snapshot_end(snapshot, false, error);
}

/* A reader that is lost after its last row has lost nothing. */
bool snapshot_end(Snapshot *snapshot, bool ok, Error *error)
{
    if (!snapshot->watch)
        return session_end(snapshot->reader, ok, error);
    if (!lock_watch_end(snapshot->watch, ok, error) && ok)
        error_clear(error);
    snapshot->watch = NULL;
    return ok;
}
