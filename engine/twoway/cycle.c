#include "engine/twoway/cycle.h"

#include "base/clock.h"
#include "engine/apply/cycle.h"
#include "engine/apply/orders.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/capture/capture.h"
#include "engine/capture/change.h"
#include "engine/twoway/download.h"
#include "engine/twoway/replica_sync.h"
#include "engine/twoway/upload.h"

#include <inttypes.h>

#define PATIENCE (30 * SECOND)
#define RETRY_PAUSE (20 * MILLISECOND)

enum {
    MOST_LOOSE_HOLDS = 5
};

typedef struct TwoWayCycle {
    Cycle *cycle;
    ReplicaSync sync;
    UploadResult uploaded;
    bool must_hold;
    int loose_holds;   /* attempts that failed under a hold which keeps no later writer out */
    bool tried_beside; /* the last run attempt at the way down did not hold the replica */
} TwoWayCycle;

static bool look(ReplicaSync *sync, Error *error)
{
    return capture_catch_up(sync->replica, NULL, error) && replica_sync_look(sync, error);
}

/* What Apply has written at the replica is passed over, so that it can be pruned. */
static void settle_echoes(const ReplicaSync *sync)
{
    Cycle *cycle = sync->cycle;
    cycle->must_write = cycle->must_write || cycle->progress.settled != sync->up.synchpoint;
    cycle->progress.settled = sync->up.synchpoint;
}

static bool poll_replica(Cycle *cycle, Error *error)
{
    ReplicaSync sync;
    bool ok = replica_sync_open(&sync, cycle, error) && look(&sync, error);
    cycle->is_recorded = ok && sync.gap;
    ok = ok && (cycle->is_recorded ||
                replica_sync_has_changes(&sync, cycle->progress.settled, &cycle->is_recorded, error));
    if (ok && !cycle->is_recorded && (ok = upload_changes(&sync, &(UploadResult){0}, error)))
        settle_echoes(&sync);
    replica_sync_free(&sync);
    return ok;
}

static bool may_go_on(const ReplicaSync *sync, Error *error)
{
    Cycle *cycle = sync->cycle;
    if (!sync->gap || orders_pending(&cycle->subscription->set, &cycle->progress) == ORDER_REFRESH)
        return true;
    error_set(error, MSG_REPLICA_GAP, "the changes of the replica %s may be incomplete: %s",
              sync->replica->address.label, sync->gap);
    return FAIL_ADVISING(
        error,
        "To send what was recorded, keep the rows that still differ as a conflict, and load it anew, run: %s",
        subscription_command(cycle->subscription, "set refresh", &cycle->arena));
}

/* After a gap, even a change table may be gone. */
static bool send(TwoWayCycle *round, Error *error)
{
    ReplicaSync *sync = &round->sync;
    if (!may_go_on(sync, error))
        return false;
    if (!sync->numbers_hold || sync->master->rehearsing || upload_changes(sync, &round->uploaded, error))
        return may_go_on(sync, error);
    if (!sync->gap || error->kind != ERROR_NO_TABLE)
        return false;
    error_clear(error);
    return true;
}

static bool renew_triggers(ReplicaSync *sync, Error *error)
{
    NameList tables = {0};
    for (size_t i = 0; i < sync->pairs.count; i++)
        *LIST_PUSH(&sync->arena, tables) = sync->pairs.items[i].down->target_name;
    return capture_renew(sync->replica, &tables, error);
}

static bool has_keys_to_settle(ReplicaSync *sync, bool *any, Error *error)
{
    const Cycle *cycle = sync->cycle;
    *any = sync->pairs.count < cycle->members.count;
    for (size_t i = 0; i < sync->pairs.count; i++) {
        const MemberState *state = sync->pairs.items[i].state;
        *any = *any || state->refresh || sync->pairs.items[i].captured.start == NO_NUMBER ||
               cycle->source.ops->has_changes(&cycle->source, state->source, state->from);
    }
    return *any || replica_sync_has_changes(sync, cycle->progress.settled, any, error);
}

static bool needs_hold(const TwoWayCycle *round)
{
    const ReplicaSync *sync = &round->sync;
    bool needs = round->must_hold || sync->rejected > 0 || cycle_count_snapshots(round->cycle) > 0;
    for (size_t i = 0; i < sync->pairs.count; i++)
        needs = needs || sync->pairs.items[i].level == CONFLICT_ENHANCED;
    return needs && !sync->master->rehearsing;
}

static void note_rejections(TwoWayCycle *round)
{
    Cycle *cycle = round->cycle;
    const int64_t count = round->sync.rejected;
    if (count == 0)
        return;
    cycle->result.rejected = count;
    error_set(&cycle->result.rejection, MSG_REJECTED,
              "the master has rejected %" PRId64 " transaction%s of the replica, where %s undone", count,
              text_plural(count), count == 1 ? "it is" : "they are");
    error_advise(&cycle->result.rejection, "To see, retry or dismiss %s, run: dpr conflicts %s",
                 count == 1 ? "it" : "them",
                 text_shell_word(&cycle->arena, cycle->subscription->control->address.label));
}

static bool report(TwoWayCycle *round, Error *error)
{
    Cycle *cycle = round->cycle;
    const UploadResult uploaded = round->uploaded;
    round->uploaded = (UploadResult){0};
    row_counts_add(&cycle->result.row_counts, &uploaded.row_counts);
    if (uploaded.overruling > 0)
        log_warning(
            cycle->subscription->ctx->log, MSG_OVERRULED,
            "Set %s: %" PRId64
            " transaction%s of the replica replaced changes of the master's, which 'dpr conflicts' keeps.",
            subscription_label(cycle->subscription, &cycle->arena), uploaded.overruling,
            text_plural(uploaded.overruling));
    const ProgressRow *up = &round->sync.up;
    return (uploaded.units == 0 && cycle->result.rejected == 0) ||
           report_upload(cycle, &uploaded.row_counts,
                         uploaded.units > 0 ? uploaded.position
                                            : (Position){up->synchpoint, up->synchtime, cycle->started},
                         error);
}

static bool lock_out_writers(ReplicaSync *sync, Error *error)
{
    Mappings downloads = {0};
    for (size_t i = 0; i < sync->pairs.count; i++)
        *LIST_PUSH(&sync->arena, downloads) = sync->pairs.items[i].down;
    return replica_source_lock(sync->subscription->ctx, sync->replica, downloads, error);
}

static bool go_down(TwoWayCycle *round, Error *error)
{
    ReplicaSync *sync = &round->sync;
    const bool holds = needs_hold(round);
    round->tried_beside = !holds;
    if (holds && !lock_out_writers(sync, error))
        return false;
    Block block;
    block_start(round->cycle, &block);
    bool ok = (!holds || (replica_sync_look(sync, error) && send(round, error))) &&
              download_changes(sync, &block, holds, error);
    ok = holds ? session_end(sync->replica, ok, error) : ok;
    if (ok)
        note_rejections(round);
    ok = ok && report(round, error) && block_acknowledge(round->cycle, &block, error);
    block_finish(round->cycle, &block);
    return ok;
}

static bool run_attempt(TwoWayCycle *round, Error *error)
{
    ReplicaSync *sync = &round->sync;
    bool settles = false;
    round->tried_beside = false;
    bool ok = replica_sync_open(sync, round->cycle, error) && look(sync, error) && send(round, error) &&
              (!sync->gap || renew_triggers(sync, error)) && has_keys_to_settle(sync, &settles, error);
    if (ok && !settles)
        settle_echoes(sync);
    ok = ok && (settles ? go_down(round, error) : cycle_apply_backlog(round->cycle, error));
    replica_sync_free(sync);
    return ok;
}

/* The replica's own rows may be what stood in the way, so the next run attempt starts with up again. */
static bool may_try_again(TwoWayCycle *round, int64_t deadline, const Error *error)
{
    const bool busy = error->kind == ERROR_BUSY && error->id != MSG_OVERTAKEN;
    const bool escalates =
        round->tried_beside && (busy || error_blames_rows(error) || error->id == MSG_REPLICA_TRIGGER);
    round->must_hold = round->must_hold || escalates;
    const bool overtaken = round->cycle->subscription->target->dialect->ddl_commits &&
                           error_blames_rows(error) && round->loose_holds++ < MOST_LOOSE_HOLDS;
    return escalates || overtaken || (busy && clock_ticks() < deadline);
}

static bool run_attempts(TwoWayCycle *round, Error *error)
{
    Cycle *cycle = round->cycle;
    const Log *log = cycle->subscription->ctx->log;
    const int64_t deadline = clock_ticks() + PATIENCE;
    const int64_t version = cycle->progress.version;
    for (size_t prepared = 0; log_may_continue(log, error);) {
        const size_t loads = cycle_count_snapshots(cycle);
        if (loads > prepared && !refresh_prepare(cycle, error))
            return false;
        prepared = loads;
        const bool ok = run_attempt(round, error);
        if (loads > 0)
            cycle->runner->plan.signature = NULL;
        if (ok || cycle->progress.version != version ||
            (cycle_count_snapshots(cycle) <= loads && !may_try_again(round, deadline, error)))
            return ok;
        error_clear(error);
        cycle->result.failed_member = NULL;
        log_pause(log, RETRY_PAUSE);
    }
    return false;
}

static bool run_cycle(Cycle *cycle, Error *error)
{
    TwoWayCycle round = {.cycle = cycle};
    if (cycle->held_back) {
        error_set(error, MSG_NOT_TWO_WAY,
                  "the event %s has an end, and a replica always gets the master's present rows",
                  cycle->runner->event->name);
        return FAIL_ADVISING(error, "Set its END_SYNCHPOINT and END_OF_PERIOD to NULL.");
    }
    if (run_attempts(&round, error))
        return true;
    /* What has gone up stays there. */
    Error unreported = {0};
    if (round.uploaded.units > 0 && !report(&round, &unreported))
        error_clear(&unreported);
    return false;
}

const TwoWayOps two_way_ops = {.poll = poll_replica, .run = run_cycle};
