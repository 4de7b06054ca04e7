#include "engine/twoway/upload.h"

#include "engine/apply/state.h"
#include "engine/capture/capture.h"
#include "engine/twoway/conflict.h"
#include "engine/twoway/conflict_log.h"
#include "engine/twoway/upload_batch.h"
#include "engine/write/merge.h"
#include "engine/write/target_triggers.h"

/* ---- One run at the master ---- */

typedef struct UploadAttempt {
    ReplicaSync *sync;
    const UploadBatch *upload;
    Range run;
    bool several;        /* the run has more than one unit */
    const KeyMap *shown; /* for a retry, see conflict_decide_retry(); else NULL */
    Conflict conflict;   /* the log entry, should it need one */

    /* The outcome. */
    Arena arena;
    RowCounts *row_counts; /* for each pair */
    Rejection code;
    const char *cause;  /* why it was rejected, or what it overwrote */
    KeyMap failed_rows; /* for upload_batch_isolate(): the rows known to have failed a run of several units */
} UploadAttempt;

/* One table's table in an attempt. */
typedef struct TableUpload {
    UploadAttempt *attempt;
    ConflictWriter *writer;
    UploadCursor cursor;
    Arena arena; /* of the current change */
    NetRules rules;
    Buffer key;
} TableUpload;

static bool decide_next(TableUpload *table, const ReplicaChange **change, Resolution *resolution,
                        Error *error)
{
    const UploadAttempt *attempt = table->attempt;
    const Pair *pair = table->cursor.pair;
    arena_reset(&table->arena);
    if (!upload_cursor_next(&table->cursor, change, error))
        return false;
    return !*change || (attempt->shown ? conflict_decide_retry(pair, *change, attempt->shown, &table->arena,
                                                               resolution, error)
                                       : conflict_decide(&attempt->sync->conflicts, &attempt->sync->pairs,
                                                         pair, *change, &table->arena, resolution, error));
}

static void note_cause(TableUpload *table, const ReplicaChange *change, const Resolution *resolution)
{
    const Mapping *up = &table->cursor.pair->up;
    UploadAttempt *attempt = table->attempt;
    attempt->code = resolution->code;
    attempt->cause =
        arena_format(&attempt->arena, "table %s, row %s: %s", up->label,
                     mapping_show_key(up, change->after ? change->after : change->before, &table->arena),
                     resolution->cause);
}

static void table_upload_close(TableUpload *table)
{
    upload_cursor_close(&table->cursor);
    arena_free(&table->arena);
    buffer_free(&table->key);
}

static bool reject(Error *error)
{
    error_set(error, MSG_REJECTED, "the units cannot be taken as they are");
    error->kind = ERROR_VALUE;
    return false;
}

static bool rows_are_identical(const Value *a, const Value *b, size_t width)
{
    bool same = !a == !b;
    for (size_t i = 0; same && a && b && i < width; i++)
        same = value_identical(&a[i], &b[i]);
    return same;
}

/*
 * Turns an accepted change into the master's. Leaves `net` without a key where the master's row stays as it
 * is.
 */
static bool accept_change(TableUpload *table, const ReplicaChange *change, const Resolution *resolution,
                          NetChange *net, Error *error)
{
    const Pair *pair = table->cursor.pair;
    Value *row = change->after ? ARENA_ARRAY(&table->arena, Value, pair->width) : NULL;
    if (resolution->overwrites && !table->attempt->cause)
        note_cause(table, change, resolution);
    if ((resolution->overwrites && !conflict_writer_add(table->writer, pair, change, true, error)) ||
        (row && !conflict_make_row(pair, change, resolution, row, &table->arena, error)))
        return false;
    if (rows_are_identical(change->master, row, pair->width))
        return true;
    buffer_truncate(&table->key, 0);
    net_key(table->rules, row ? row : change->master, pair->up.to_types, &table->key);
    *net = (NetChange){.key = {table->key.data, table->key.size},
                       .minuses = change->master != NULL,
                       .pluses = row != NULL,
                       .before = change->master,
                       .after = row};
    return true;
}

/*
 * Fails a run of several units. The table's remaining changes are decided too, so that one failure finds all
 * the units that must be sent alone.
 */
static bool reject_run(TableUpload *table, const ReplicaChange *change, Resolution resolution, Error *error)
{
    UploadAttempt *attempt = table->attempt;

    while (change) {
        if (((resolution.diverged || resolution.code) &&
             !keymap_put(&attempt->failed_rows, change->identity,
                         resolution.overwrites ? ISOLATION_FIRST : ISOLATION_ALL, error)) ||
            !decide_next(table, &change, &resolution, error))
            return false;
    }
    return reject(error);
}

/*
 * A ChangeSupply. A run of several units also fails where changes cancel, because each may have had a
 * conflict.
 */
static bool next_change(void *context, NetChange *net, Error *error)
{
    TableUpload *table = context;
    const bool several = table->attempt->several;
    for (*net = (NetChange){0}; !net->key.data;) {
        const ReplicaChange *change = NULL;
        Resolution resolution = {0};
        if (!decide_next(table, &change, &resolution, error))
            return false;
        if (several && (resolution.diverged || resolution.code || table->cursor.cancelled))
            return reject_run(table, change, resolution, error);
        if (!change)
            return true;
        if (resolution.code) {
            note_cause(table, change, &resolution);
            return reject(error);
        }
        if (!accept_change(table, change, &resolution, net, error))
            return false;
    }
    return true;
}

static bool fill_delta(UploadAttempt *attempt, WriteSet *write_set, ConflictWriter *writer, size_t index,
                       Error *error)
{
    TableWrite *table_write = write_set->writes.items[index];
    if (!upload_batch_has_images(attempt->upload, index, attempt->run))
        return true;
    TableUpload table = {.attempt = attempt,
                         .writer = writer,
                         .rules = mapping_rules(table_write->mapping, NET_CHANGES, write_set->arena)};
    const bool ok =
        upload_cursor_open(&table.cursor, attempt->sync, attempt->upload, index, attempt->run, true, error) &&
        delta_fill_from(table_write_output(write_set, table_write), next_change, &table, INPUT_FITTED_ROWS,
                        error);
    table_upload_close(&table);
    return ok;
}

/*
 * Writes the run, in an open transaction at the master. It may leave constraints for the commit to check. A
 * run of several units is accepted only if each would have been accepted alone and unchanged.
 */
static bool attempt_write(UploadAttempt *attempt, Error *error)
{
    const ReplicaSync *sync = attempt->sync;
    WriteSet write_set = write_set_make(sync->subscription->ctx, sync->master, &attempt->arena);
    ConflictWriter writer = conflict_writer_open(sync->master, attempt->conflict);
    /*
     * A change may not cascade to a table that the replica lacks, because its user has seen none of those
     * rows.
     */
    write_set.protect_outside = true;
    /* The master's triggers may change any row: the download takes their changes to the replica. */
    write_set.trigger_scope = CHECK_NO_ROWS;
    write_set.trigger_mode =
        sync->subscription->set.target_triggers == TRIGGERS_FIRE ? TRIGGERS_FIRE : TRIGGERS_AUTO;
    for (size_t i = 0; i < sync->pairs.count; i++)
        write_set_add(&write_set, &sync->pairs.items[i].up)->strict = true;
    bool ok =
        target_triggers_prepare(write_set.target, table_writes_mappings(&write_set.writes, write_set.arena),
                                write_set.trigger_mode, error);
    for (size_t i = 0; ok && i < sync->pairs.count; i++)
        ok = fill_delta(attempt, &write_set, &writer, i, error);
    ok = ok && target_triggers_write(&write_set, merge_write_set, error);

    attempt->row_counts = ARENA_ARRAY(&attempt->arena, RowCounts, sync->pairs.count);
    for (size_t i = 0; ok && i < sync->pairs.count; i++)
        attempt->row_counts[i] = write_set.writes.items[i]->row_counts;
    write_set_free(&write_set);
    writer.conflict.code = REJECTION_NONE;
    writer.conflict.message = attempt->cause;
    return conflict_writer_close(&writer, ok, error);
}

/*
 * Whether attempt_write(), or the commit after it, failed because of the run's rows. If so, the error is
 * moved into the attempt and cleared.
 */
static bool attempt_was_rejected(UploadAttempt *attempt, Error *error)
{
    if (!error_is_caused_by_rows(error) && error->id != MSG_CASCADE)
        return false;
    if (error->id != MSG_REJECTED) {
        attempt->code = REJECTION_REFUSED;
        attempt->cause = arena_text(&attempt->arena, buffer_text(&error->text));
    }
    error_clear(error);
    return true;
}

/*
 * Which cause is reported: dependence on a rejected unit before a conflict, and a conflict before a refusal.
 */
static int priority_of(Rejection code)
{
    return code == REJECTION_CONFLICT ? 2 : code == REJECTION_REFUSED ? 1 : code == REJECTION_NONE ? 0 : 3;
}

static bool log_table(UploadAttempt *attempt, ConflictWriter *writer, size_t index, Error *error)
{
    TableUpload table = {.attempt = attempt};
    const ReplicaChange *change = NULL;
    Resolution resolution = {0};
    bool ok =
        upload_cursor_open(&table.cursor, attempt->sync, attempt->upload, index, attempt->run, false, error);
    while (ok && (ok = decide_next(&table, &change, &resolution, error)) && change) {
        if (!attempt->shown && priority_of(resolution.code) > priority_of(attempt->code))
            note_cause(&table, change, &resolution);
        ok = conflict_writer_add(writer, table.cursor.pair, change, resolution.cause != NULL, error);
    }
    table_upload_close(&table);
    return ok;
}

/* After attempt_was_rejected(), in a new transaction: logs every row of the unit beside the master's row. */
static bool attempt_log(UploadAttempt *attempt, Error *error)
{
    ConflictWriter writer = conflict_writer_open(attempt->sync->master, attempt->conflict);
    bool ok = true;
    for (size_t i = 0; ok && i < attempt->sync->pairs.count; i++)
        ok = !upload_batch_has_images(attempt->upload, i, attempt->run) ||
             log_table(attempt, &writer, i, error);
    writer.conflict.code = attempt->shown ? attempt->conflict.code : attempt->code;
    writer.conflict.message = attempt->cause;
    return conflict_writer_close(&writer, ok, error);
}

static void attempt_free(UploadAttempt *attempt)
{
    keymap_free(&attempt->failed_rows);
    arena_free(&attempt->arena);
}

/* ---- Cutting the changes into runs ---- */

/* Chooses how many units the next run has. A wrong guess costs only time. */
typedef struct RunSizer {
    size_t limit;
    size_t most;
    size_t suspects; /* units left of a failed run, which is being halved to find the cause */
    size_t streak;   /* units sent since the last such search */
} RunSizer;

typedef bool AttemptStep(UploadAttempt *attempt, Error *error);

static bool run_step(UploadAttempt *attempt, AttemptStep *step, ProgressRow *moved, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    if (!replica_sync_write_progress(sync, attempt->run.through, moved, error))
        return false;
    attempt->conflict.sequence = moved->version;
    return (!step || (capture_set_origin(sync->master, &sync->subscription->key, error) &&
                      step(attempt, error) && capture_set_origin(sync->master, NULL, error))) &&
           held_lease_confirm(sync->cycle->runner, error);
}

/* Runs the step and moves the progress row, in one transaction. With a NULL step, only the progress moves. */
static bool commit_step(UploadAttempt *attempt, AttemptStep *step, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    ProgressRow moved;
    if (!session_begin(sync->master, ACCESS_WRITE, error) ||
        !session_end(sync->master, run_step(attempt, step, &moved, error), error))
        return false;
    sync->uploaded = moved;
    return true;
}

static void count_work(const UploadAttempt *attempt, UploadResult *uploaded)
{
    ReplicaSync *sync = attempt->sync;
    Summary *summary = sync->cycle->runner->summary;
    Arena arena = {0};
    uploaded->overwriting += attempt->cause != NULL;
    for (size_t i = 0; i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        row_counts_add(&uploaded->row_counts, &attempt->row_counts[i]);
        if (summary && row_counts_total(&attempt->row_counts[i]) > 0)
            summary_add(summary, arena_format(&arena, "%s (replica)", pair->down->label),
                        arena_format(&arena, "%s (master)", pair->up.label), false, &attempt->row_counts[i]);
    }
    arena_free(&arena);
}

/* `passed` is false for a rejected run. A single unit is then logged; for several, nothing is committed. */
static bool try_run(UploadAttempt *attempt, UploadResult *uploaded, bool *passed, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    attempt->conflict = (Conflict){.set = sync->subscription->key,
                                   .id = text_random(&attempt->arena, CONFLICT_ID_DIGITS),
                                   .synchpoint = attempt->run.through};
    if (!attempt->several &&
        !capture_read_time(sync->replica, attempt->run.through, &attempt->conflict.made, error))
        return false;
    *passed = commit_step(attempt, attempt_write, error);
    if (*passed) {
        count_work(attempt, uploaded);
        return true;
    }
    return attempt_was_rejected(attempt, error) &&
           (attempt->several ||
            (commit_step(attempt, attempt_log, error) && conflict_log_read_rejections(sync, error)));
}

static size_t half_of(size_t count)
{
    return count > 1 ? count / 2 : 1;
}

/* With `explained`, the units that caused the failure are known and isolated, so no search is needed. */
static void shorten_runs(RunSizer *sizer, size_t count, bool explained)
{
    sizer->suspects = explained ? 0 : count;
    sizer->most = half_of(count);
}

/* After a search, the next failure is expected after as many units as the last one came. */
static void adjust_runs(RunSizer *sizer, size_t count, bool passed)
{
    sizer->streak += count;
    if (sizer->suspects > count && passed) {
        sizer->suspects -= count;
        sizer->most = half_of(sizer->suspects);
    } else if (sizer->suspects > 0) {
        *sizer = (RunSizer){.limit = sizer->limit, .most = sizer->streak};
    } else if (passed && sizer->most < 2 * count) {
        sizer->most = 2 * count;
    }
    sizer->most = sizer->most < 1 ? 1 : sizer->most < sizer->limit ? sizer->most : sizer->limit;
}

/* Sends the next run and advances `position`, unless a run of several units is rejected. */
static bool send_run(UploadAttempt *attempt, UploadBatch *upload, RunSizer *sizer, int64_t *position,
                     UploadResult *uploaded, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    size_t count = 0;
    bool passed = true;
    attempt->run = upload_batch_run(upload, *position, sizer->most, &count);
    attempt->several = count > 1;
    if (!(count == 0 ? commit_step(attempt, NULL, error) : try_run(attempt, uploaded, &passed, error)))
        return false;
    if (!passed && attempt->several) {
        const bool explained = attempt->failed_rows.count > 0;
        shorten_runs(sizer, count, explained);
        return !explained ||
               upload_batch_isolate(upload, &sync->pairs, attempt->run, &attempt->failed_rows, error);
    }
    adjust_runs(sizer, count, passed);
    *position = attempt->run.through;
    uploaded->units += (int64_t)count;
    uploaded->position = (Position){*position, sync->uploaded.synchtime, sync->cycle->started};
    return true;
}

static bool send_batch(ReplicaSync *sync, UploadBatch *upload, UploadResult *uploaded, Error *error)
{
    const int64_t commit_count = sync->subscription->set.timing.commit_count;
    const size_t limit = commit_count > 0 ? (size_t)commit_count : SIZE_MAX;
    RunSizer sizer = {.limit = limit, .most = limit};
    bool ok = true;
    for (int64_t position = upload->range.after; ok && position < upload->range.through;) {
        UploadAttempt attempt = {.sync = sync, .upload = upload, .failed_rows = replica_sync_new_map(sync)};
        ok = log_may_continue(sync->master->log, error) &&
             send_run(&attempt, upload, &sizer, &position, uploaded, error);
        attempt_free(&attempt);
    }
    return ok;
}

bool upload_changes(ReplicaSync *sync, UploadResult *uploaded, Error *error)
{
    bool ok = conflict_log_read_rejections(sync, error);
    for (bool more = true; ok && more;) {
        UploadBatch upload;
        ok = upload_batch_fetch(&upload, sync, error) && send_batch(sync, &upload, uploaded, error);
        more = upload.range.after < upload.range.through && !upload.ends_at_gap;
        if (ok && upload.ends_at_gap && !sync->gap)
            sync->gap = "a table was truncated or altered, and its rows were not recorded";
        upload_batch_free(&upload);
    }
    return ok;
}

/* ---- Retry and dismiss ---- */

/* Lets the replica prune the rejected unit. If the replica is unreachable, the unit just stays there. */
static void release_unit(Subscription *subscription, const Conflict *conflict)
{
    Error error = {0};
    if (conflict->synchpoint != NO_NUMBER &&
        !((subscription->target || subscription_open_target(subscription, &error)) &&
          capture_mark_rejected(subscription->target, conflict->synchpoint, REJECTION_NONE, &error)))
        log_error(subscription->ctx->log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

/* Deleting the entry first keeps two operators from both applying it. */
static bool delete_entry(Session *master, const Conflict *conflict, Error *error)
{
    bool found = false;
    return conflict_delete(master, &conflict->set, conflict->id, &found, error) &&
           (found || FAIL(error, MSG_NO_CONFLICT, "it has just been retried or dismissed"));
}

bool upload_dismiss_conflict(Subscription *subscription, const Conflict *conflict, Error *error)
{
    Session *master = subscription->source;
    if (!session_begin(master, ACCESS_WRITE, error) ||
        !session_end(master, delete_entry(master, conflict, error), error))
        return false;
    release_unit(subscription, conflict);
    return true;
}

static bool check_has_pair(void *context, const ConflictRow *row, Error *error)
{
    ReplicaSync *sync = context;
    const Subscription *subscription = sync->subscription;
    for (size_t i = 0; i < sync->pairs.count; i++)
        if (name_equal(&sync->pairs.items[i].up.target_name, &row->table))
            return true;
    return FAIL(error, MSG_NO_MEMBER, "the set %s no longer has a replica of %s",
                subscription_label(subscription, &sync->arena), row->table.name);
}

static bool find_pairs(ReplicaSync *sync, const Conflict *conflict, Error *error)
{
    const Subscription *subscription = sync->subscription;
    Arena *arena = &sync->arena;
    Members members;
    MemberColumns columns;
    if (!members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &columns, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const MemberRows rows = {members.items[i], member_columns_of(&columns, &members.items[i])};
        MemberPlan *plan = ARENA_NEW(arena, MemberPlan);
        if (!member_plan_stored(subscription, &rows, arena, plan, error) ||
            (plan->mapping.to && !pair_make(&plan->mapping, arena, LIST_PUSH(arena, sync->pairs), error)))
            return false;
    }
    return conflict_rows_each(sync->master, conflict->id, check_has_pair, sync, error);
}

static bool replace_entry(UploadAttempt *attempt, bool (*step)(UploadAttempt *, Error *), Error *error)
{
    Session *master = attempt->sync->master;
    return session_begin(master, ACCESS_WRITE, error) &&
           session_end(master, delete_entry(master, &attempt->conflict, error) && step(attempt, error),
                       error);
}

/*
 * The rows are written with no origin, so that they are also downloaded to the replica, where they were
 * undone.
 */
static bool retry(UploadAttempt *attempt, Error *error)
{
    if (replace_entry(attempt, attempt_write, error))
        return true;
    if (!attempt_was_rejected(attempt, error) || !replace_entry(attempt, attempt_log, error))
        return false;
    if (attempt->code != REJECTION_CONFLICT) {
        error_set(error, MSG_REJECTED, "%s", attempt->cause);
        return FAIL_ADVISING(error, "Mend that at the master, or dismiss the transaction.");
    }
    error_set(error, MSG_CONFLICT_MOVED, "%s, since the conflict was recorded", attempt->cause);
    return FAIL_ADVISING(
        error, "'dpr conflicts' now shows the master's present values. Retry again to replace those.");
}

bool upload_retry_conflict(Subscription *subscription, const Conflict *conflict, Error *error)
{
    if (!subscription_open_target(subscription, error))
        return false;
    ReplicaSync sync = replica_sync_make(subscription);
    KeyMap shown = replica_sync_new_map(&sync);
    UploadBatch upload = {.spool = spool_make(0)};
    UploadAttempt attempt = {.sync = &sync,
                             .upload = &upload,
                             .run = {0, 1},
                             .shown = &shown,
                             .failed_rows = replica_sync_new_map(&sync),
                             .conflict = *conflict};
    const bool ok = find_pairs(&sync, conflict, error) &&
                    upload_batch_from_conflict(&upload, &sync, conflict->id, &shown, error) &&
                    retry(&attempt, error);
    if (ok)
        release_unit(subscription, conflict);
    attempt_free(&attempt);
    upload_batch_free(&upload);
    keymap_free(&shown);
    replica_sync_free(&sync);
    return ok;
}
