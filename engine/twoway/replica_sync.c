#include "engine/twoway/replica_sync.h"

#include "catalog/progress.h"
#include "engine/apply/orders.h"

#include <inttypes.h>
#include <string.h>

/* A cycle has several maps and spools beside its sorters. */
enum {
    SHARE_OF_SORT_BYTES = 4
};

KeyMap replica_sync_new_map(const ReplicaSync *sync)
{
    return keymap_make(sync->subscription->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

Spool replica_sync_new_spool(const ReplicaSync *sync)
{
    return spool_make(sync->subscription->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

ReplicaSync replica_sync_make(const Subscription *subscription)
{
    ReplicaSync sync = {
        .subscription = subscription, .master = subscription->source, .replica = subscription->target};

    sync.conflicts = (ConflictState){.resolve = subscription->set.resolve,
                                     .rejected_rows = replica_sync_new_map(&sync),
                                     .master_changes = replica_sync_new_map(&sync)};
    return sync;
}

bool replica_sync_open(ReplicaSync *sync, Cycle *cycle, Error *error)
{
    *sync = replica_sync_make(cycle->subscription);
    sync->cycle = cycle;
    sync->rejected_through = cycle->progress.settled > 0 ? cycle->progress.settled : 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        const Mapping *down = &state->plan->member.mapping;
        if (!down->to)
            continue;
        Pair *pair = LIST_PUSH(&sync->arena, sync->pairs);
        if (!pair_make(down, &sync->arena, pair, error))
            return false;
        pair->state = state;
        pair->level = state->source->registered.registration->conflict_level;
    }
    return true;
}

void replica_sync_free(ReplicaSync *sync)
{
    keymap_free(&sync->conflicts.rejected_rows);
    keymap_free(&sync->conflicts.master_changes);
    arena_free(&sync->arena);
}

static void note_gap(ReplicaSync *sync, const Name *table, const char *cause, bool can_upload)
{
    if (!sync->gap)
        sync->gap = !table ? cause
                           : arena_format(&sync->arena, "%s: %s",
                                          session_show(sync->replica, table, &sync->arena), cause);
    sync->can_upload = sync->can_upload && can_upload;
}

static bool check_history(ReplicaSync *sync, Error *error)
{
    const ProgressRow *up = &sync->uploaded;
    bool has_history = false;
    if (up->synchpoint < sync->cycle->progress.settled)
        note_gap(sync, NULL, "the master no longer has all that it was sent", false);
    if (up->synchpoint == NO_NUMBER)
        return true;
    if (!replica_source_has_history(&sync->source, up, &has_history, error))
        return false;
    if (!has_history || !text_equal(up->source_id, sync->subscription->set.target_id))
        note_gap(sync, NULL, "the replica was restored or replaced", false);
    return true;
}

static void check_source(ReplicaSync *sync, const MemberState *state, Pair *pair)
{
    const Member *member = state->member;
    if (!replica_source_has_member(&sync->source, member) &&
        orders_member_waits(&sync->cycle->progress, member))
        return;
    if (!pair || !replica_source_describe(&sync->source, member, &pair->up, &pair->captured))
        note_gap(sync, &member->target,
                 pair ? "its changes are no longer captured for the master" : "the table is missing", false);
    else if (replica_sync_range(pair, sync->uploaded.synchpoint, 0).after < pair->captured.oldest)
        note_gap(sync, &member->target, "its capture was started anew", false);
}

static bool check_triggers(ReplicaSync *sync, Error *error)
{
    ReplicaCheck *checks = ARENA_ARRAY(&sync->arena, ReplicaCheck, sync->pairs.count);
    size_t count = 0;
    for (size_t i = 0; i < sync->pairs.count; i++)
        if (sync->pairs.items[i].captured.start != NO_NUMBER)
            checks[count++] = (ReplicaCheck){.name = sync->pairs.items[i].down->target_name,
                                             .table = &sync->pairs.items[i].captured};
    if (!replica_source_check(&sync->source, checks, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (checks[i].gap)
            note_gap(sync, &checks[i].name, checks[i].gap, !checks[i].is_missing);
    return true;
}

/* The work of another Apply may look like a gap, so the last step checks that none has run meanwhile. */
bool replica_sync_read(ReplicaSync *sync, Error *error)
{
    const Cycle *cycle = sync->cycle;
    const SetKey *key = &sync->subscription->key;
    Arena *arena = &sync->arena;

    sync->gap = NULL;
    sync->can_upload = true;
    if (!progress_read(sync->master, key, arena, &sync->uploaded, error) ||
        !replica_source_read(sync->replica, key, arena, &sync->source, error) || !check_history(sync, error))
        return false;
    for (size_t i = 0, p = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        Pair *pair =
            p < sync->pairs.count && sync->pairs.items[p].state == state ? &sync->pairs.items[p++] : NULL;
        if (pair)
            pair->captured.start = pair->captured.newest = NO_NUMBER;
        check_source(sync, state, pair);
    }
    return check_triggers(sync, error) && progress_check(sync->replica, &cycle->progress, error);
}

Range replica_sync_range(const Pair *pair, int64_t position, int64_t through)
{
    return (Range){position > pair->captured.start ? position : pair->captured.start,
                   through < pair->captured.newest ? through : pair->captured.newest};
}

bool replica_sync_has_changes(ReplicaSync *sync, int64_t position, bool *any, Error *error)
{
    *any = false;
    for (size_t i = 0; !*any && i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        const Range range = replica_sync_range(pair, position, sync->source.newest);
        if (range.after < range.through &&
            !change_scan_any(&pair->captured.table, range, &sync->subscription->key, any, error))
            return false;
    }
    return true;
}

bool replica_sync_write_progress(ReplicaSync *sync, int64_t through, ProgressRow *moved, Error *error)
{
    *moved = sync->uploaded;
    moved->source_id = sync->subscription->set.target_id;
    replica_source_locate(&sync->source, through, moved);
    const bool ok = progress_write(sync->master, moved, error);
    moved->version++;
    return ok;
}

ChangeScan replica_sync_scan_master(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                    void *context)
{
    return (ChangeScan){sync->master,   &pair->state->plan->member.source,
                        pair->down,     &sync->subscription->ctx->limits,
                        .visit = visit, .context = context};
}

ChangeScan replica_sync_scan_replica(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                     void *context)
{
    return (ChangeScan){sync->replica,
                        &pair->captured.table,
                        &pair->up,
                        &sync->subscription->ctx->limits,
                        &sync->subscription->key,
                        .unfiltered = true,
                        .visit = visit,
                        .context = context};
}
