#include "engine/twoway/replica_cycle.h"

#include "base/clock.h"
#include "engine/apply/cycle.h"
#include "engine/apply/orders.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/capture/capture.h"
#include "engine/twoway/download.h"
#include "engine/twoway/replica_sync.h"
#include "engine/twoway/upload.h"

#include <inttypes.h>

#define BUSY_TIMEOUT (30 * SECOND)
#define RETRY_PAUSE (20 * MILLISECOND)

enum {
    MAX_WEAK_LOCK_RETRIES = 5
};

typedef struct TwoWayCycle {
    Cycle *cycle;
    ReplicaSync sync;
    UploadResult uploaded;
    bool must_lock;
    int weak_lock_retries; /* attempts that failed where locks do not keep later writers out */
    bool ran_unlocked;     /* the last download ran without locking the replica */
} TwoWayCycle;

static bool read_replica(ReplicaSync *sync, Error *error)
{
    return capture_catch_up(sync->replica, NULL, error) && replica_sync_read(sync, error);
}

/*
 * Moves the progress past the changes that Apply itself has written at the replica, so that they can be
 * pruned.
 */
static void skip_own_changes(const ReplicaSync *sync)
{
    Cycle *cycle = sync->cycle;
    cycle->must_write = cycle->must_write || cycle->progress.settled != sync->uploaded.synchpoint;
    cycle->progress.settled = sync->uploaded.synchpoint;
}

static bool poll_replica(Cycle *cycle, Error *error)
{
    ReplicaSync sync;
    bool ok = replica_sync_open(&sync, cycle, error) && read_replica(&sync, error);
    cycle->is_recorded = ok && sync.gap;
    ok = ok && (cycle->is_recorded ||
                replica_sync_has_changes(&sync, cycle->progress.settled, &cycle->is_recorded, error));
    if (ok && !cycle->is_recorded && (ok = upload_changes(&sync, &(UploadResult){0}, error)))
        skip_own_changes(&sync);
    replica_sync_free(&sync);
    return ok;
}

static bool check_no_gap(const ReplicaSync *sync, Error *error)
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

/* After a gap, a change table may be missing. That is no failure, because a refresh follows. */
static bool run_upload(TwoWayCycle *two_way, Error *error)
{
    ReplicaSync *sync = &two_way->sync;
    if (!check_no_gap(sync, error))
        return false;
    if (!sync->can_upload || sync->master->dry_run || upload_changes(sync, &two_way->uploaded, error))
        return check_no_gap(sync, error);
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

static bool has_download(ReplicaSync *sync, bool *any, Error *error)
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

static bool needs_lock(const TwoWayCycle *two_way)
{
    const ReplicaSync *sync = &two_way->sync;
    bool needs = two_way->must_lock || sync->rejected > 0 || cycle_count_snapshots(two_way->cycle) > 0;
    for (size_t i = 0; i < sync->pairs.count; i++)
        needs = needs || sync->pairs.items[i].level == CONFLICT_ENHANCED;
    return needs && !sync->master->dry_run;
}

static void note_rejections(TwoWayCycle *two_way)
{
    Cycle *cycle = two_way->cycle;
    const int64_t count = two_way->sync.rejected;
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

static bool report(TwoWayCycle *two_way, Error *error)
{
    Cycle *cycle = two_way->cycle;
    const UploadResult uploaded = two_way->uploaded;
    two_way->uploaded = (UploadResult){0};
    row_counts_add(&cycle->result.row_counts, &uploaded.row_counts);
    if (uploaded.overwriting > 0)
        log_warning(
            cycle->subscription->ctx->log, MSG_OVERRULED,
            "Set %s: %" PRId64
            " transaction%s of the replica replaced changes of the master's, which 'dpr conflicts' keeps.",
            subscription_label(cycle->subscription, &cycle->arena), uploaded.overwriting,
            text_plural(uploaded.overwriting));
    const ProgressRow *up = &two_way->sync.uploaded;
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

static bool run_download(TwoWayCycle *two_way, Error *error)
{
    ReplicaSync *sync = &two_way->sync;
    const bool locks = needs_lock(two_way);
    two_way->ran_unlocked = !locks;
    if (locks && !lock_out_writers(sync, error))
        return false;
    Block block;
    block_start(two_way->cycle, &block);
    bool ok = (!locks || (replica_sync_read(sync, error) && run_upload(two_way, error))) &&
              download_changes(sync, &block, locks, error);
    ok = locks ? session_end(sync->replica, ok, error) : ok;
    if (ok)
        note_rejections(two_way);
    ok = ok && report(two_way, error) && block_report(two_way->cycle, &block, error);
    block_finish(two_way->cycle, &block);
    return ok;
}

static bool run_attempt(TwoWayCycle *two_way, Error *error)
{
    ReplicaSync *sync = &two_way->sync;
    bool has_work = false;
    two_way->ran_unlocked = false;
    bool ok = replica_sync_open(sync, two_way->cycle, error) && read_replica(sync, error) &&
              run_upload(two_way, error) && (!sync->gap || renew_triggers(sync, error)) &&
              has_download(sync, &has_work, error);
    if (ok && !has_work)
        skip_own_changes(sync);
    ok = ok && (has_work ? run_download(two_way, error) : cycle_apply_backlog(two_way->cycle, error));
    replica_sync_free(sync);
    return ok;
}

/* Changes at the replica may have caused the failure, so the next attempt starts with the upload again. */
static bool may_retry(TwoWayCycle *two_way, int64_t deadline, const Error *error)
{
    const bool busy = error->kind == ERROR_BUSY && error->id != MSG_OVERTAKEN;
    const bool escalates =
        two_way->ran_unlocked && (busy || error_is_caused_by_rows(error) || error->id == MSG_REPLICA_TRIGGER);
    two_way->must_lock = two_way->must_lock || escalates;
    const bool overtaken = two_way->cycle->subscription->target->dialect->ddl_commits &&
                           error_is_caused_by_rows(error) &&
                           two_way->weak_lock_retries++ < MAX_WEAK_LOCK_RETRIES;
    return escalates || overtaken || (busy && clock_ticks() < deadline);
}

static bool run_attempts(TwoWayCycle *two_way, Error *error)
{
    Cycle *cycle = two_way->cycle;
    const Log *log = cycle->subscription->ctx->log;
    const int64_t deadline = clock_ticks() + BUSY_TIMEOUT;
    const int64_t version = cycle->progress.version;
    for (size_t prepared = 0; log_may_continue(log, error);) {
        const size_t loads = cycle_count_snapshots(cycle);
        if (loads > prepared && !refresh_prepare(cycle, error))
            return false;
        prepared = loads;
        const bool ok = run_attempt(two_way, error);
        if (loads > 0)
            cycle->runner->plan.signature = NULL;
        if (!ok && cycle->progress.version == version && refresh_resume(cycle, error)) {
            prepared = 0;
            continue;
        }
        if (ok || cycle->progress.version != version || (loads > 0 && error->id == MSG_TABLE_ALTERED) ||
            (cycle_count_snapshots(cycle) <= loads && !may_retry(two_way, deadline, error)))
            return ok;
        error_clear(error);
        cycle->result.failed_member = NULL;
        log_pause(log, RETRY_PAUSE);
    }
    return false;
}

static bool run_cycle(Cycle *cycle, Error *error)
{
    TwoWayCycle two_way = {.cycle = cycle};
    if (cycle->limited_by_event) {
        error_set(error, MSG_NOT_TWO_WAY,
                  "the event %s has an end, and a replica always gets the master's present rows",
                  cycle->runner->event->name);
        return FAIL_ADVISING(error, "Set its END_SYNCHPOINT and END_OF_PERIOD to NULL.");
    }
    if (run_attempts(&two_way, error))
        return true;
    /* Uploaded transactions have committed, so they are reported even though the cycle failed. */
    Error unreported = {0};
    if (two_way.uploaded.units > 0 && !report(&two_way, &unreported))
        error_clear(&unreported);
    return false;
}

const TwoWayOps two_way_ops = {.poll = poll_replica, .run = run_cycle};
