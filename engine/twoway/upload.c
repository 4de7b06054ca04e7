#include "engine/twoway/upload.h"

#include "catalog/conflicts.h"
#include "engine/apply/state.h"
#include "engine/capture/capture.h"
#include "engine/twoway/conflict.h"
#include "engine/write/merge.h"
#include "engine/write/target_triggers.h"

/* How many units the next run takes. A wrong guess costs time and nothing else. */
typedef struct Stride {
    size_t limit;
    size_t most;
    size_t doubtful; /* so many units are left of a lost run, whose cause is sought by halving it */
    size_t streak;   /* units since the last such search */
} Stride;

typedef bool TrialStep(UploadAttempt *attempt, Error *error);

static bool run_step(UploadAttempt *attempt, TrialStep *step, ProgressRow *moved, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    if (!replica_sync_write_progress(sync, attempt->run.through, moved, error))
        return false;
    attempt->conflict.sequence = moved->version;
    return (!step || (capture_set_origin(sync->master, &sync->subscription->key, error) &&
                      step(attempt, error) && capture_set_origin(sync->master, NULL, error))) &&
           held_lease_confirm(sync->cycle->runner, error);
}

/* With no step, only the position moves. */
static bool commit_step(UploadAttempt *attempt, TrialStep *step, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    ProgressRow moved;
    if (!session_begin(sync->master, ACCESS_WRITE, error) ||
        !session_end(sync->master, run_step(attempt, step, &moved, error), error))
        return false;
    sync->up = moved;
    return true;
}

static void count_work(const UploadAttempt *attempt, UploadResult *uploaded)
{
    ReplicaSync *sync = attempt->sync;
    Summary *summary = sync->cycle->runner->summary;
    Arena arena = {0};
    uploaded->overruling += attempt->cause != NULL;
    for (size_t i = 0; i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        row_counts_add(&uploaded->row_counts, &attempt->row_counts[i]);
        if (summary && row_counts_total(&attempt->row_counts[i]) > 0)
            summary_add(summary, arena_format(&arena, "%s (replica)", pair->down->label),
                        arena_format(&arena, "%s (master)", pair->up.label), false, &attempt->row_counts[i]);
    }
    arena_free(&arena);
}

/* Where several units are lost together, nothing is committed, and `passed` becomes false. */
static bool try_run(UploadAttempt *attempt, UploadResult *uploaded, bool *passed, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    attempt->conflict = (Conflict){.set = sync->subscription->key,
                                   .id = text_random(&attempt->arena, CONFLICT_ID_DIGITS),
                                   .synchpoint = attempt->run.through};
    if (!attempt->several &&
        !capture_read_time(sync->replica, attempt->run.through, &attempt->conflict.made, error))
        return false;
    *passed = commit_step(attempt, upload_attempt_write, error);
    if (*passed) {
        count_work(attempt, uploaded);
        return true;
    }
    return upload_attempt_was_lost(attempt, error) &&
           (attempt->several ||
            (commit_step(attempt, upload_attempt_record, error) && conflict_note_rejections(sync, error)));
}

static size_t half_of(size_t count)
{
    return count > 1 ? count / 2 : 1;
}

/* With `explained`, the units that are to blame have been singled out. */
static void stride_lost(Stride *stride, size_t count, bool explained)
{
    stride->doubtful = explained ? 0 : count;
    stride->most = half_of(count);
}

/* After a search, the next cause is expected as far off as the last one was. */
static void stride_done(Stride *stride, size_t count, bool passed)
{
    stride->streak += count;
    if (stride->doubtful > count && passed) {
        stride->doubtful -= count;
        stride->most = half_of(stride->doubtful);
    } else if (stride->doubtful > 0) {
        *stride = (Stride){.limit = stride->limit, .most = stride->streak};
    } else if (passed && stride->most < 2 * count) {
        stride->most = 2 * count;
    }
    stride->most = stride->most < 1 ? 1 : stride->most < stride->limit ? stride->most : stride->limit;
}

/* Moves `position` on, unless several units are lost together. */
static bool send_run(UploadAttempt *attempt, UploadBatch *upload, Stride *stride, int64_t *position,
                     UploadResult *uploaded, Error *error)
{
    ReplicaSync *sync = attempt->sync;
    size_t count = 0;
    bool passed = true;
    attempt->run = upload_batch_run(upload, *position, stride->most, &count);
    attempt->several = count > 1;
    if (!(count == 0 ? commit_step(attempt, NULL, error) : try_run(attempt, uploaded, &passed, error)))
        return false;
    if (!passed && attempt->several) {
        const bool explained = attempt->obstacles.count > 0;
        stride_lost(stride, count, explained);
        return !explained ||
               upload_batch_single_out(upload, &sync->pairs, attempt->run, &attempt->obstacles, error);
    }
    stride_done(stride, count, passed);
    *position = attempt->run.through;
    uploaded->units += (int64_t)count;
    uploaded->position = (Position){*position, sync->up.synchtime, sync->cycle->started};
    return true;
}

static bool send_upload_batch(ReplicaSync *sync, UploadBatch *upload, UploadResult *uploaded, Error *error)
{
    const int64_t commit_count = sync->subscription->set.timing.commit_count;
    const size_t limit = commit_count > 0 ? (size_t)commit_count : SIZE_MAX;
    Stride stride = {.limit = limit, .most = limit};
    bool ok = true;
    for (int64_t position = upload->range.after; ok && position < upload->range.through;) {
        UploadAttempt attempt = {.sync = sync, .upload = upload, .obstacles = replica_sync_new_map(sync)};
        ok = log_may_continue(sync->master->log, error) &&
             send_run(&attempt, upload, &stride, &position, uploaded, error);
        upload_attempt_free(&attempt);
    }
    return ok;
}

bool upload_changes(ReplicaSync *sync, UploadResult *uploaded, Error *error)
{
    bool ok = conflict_note_rejections(sync, error);
    for (bool more = true; ok && more;) {
        UploadBatch upload;
        ok = upload_batch_fetch(&upload, sync, error) && send_upload_batch(sync, &upload, uploaded, error);
        more = upload.range.after < upload.range.through && !upload.ends_at_gap;
        if (ok && upload.ends_at_gap && !sync->gap)
            sync->gap = "a table was truncated or altered, and its rows were not recorded";
        upload_batch_free(&upload);
    }
    return ok;
}

/* One table's part in a upload attempt. */
typedef struct Part {
    UploadAttempt *attempt;
    ConflictWriter *writer;
    ChangeCursor cursor;
    Arena arena; /* of the current change */
    NetRules rules;
    Buffer key;
} Part;

static bool judge_next(Part *part, const Change **change, Resolution *resolution, Error *error)
{
    const UploadAttempt *attempt = part->attempt;
    const Pair *pair = part->cursor.pair;
    arena_reset(&part->arena);
    if (!change_cursor_next(&part->cursor, change, error))
        return false;
    return !*change ||
           (attempt->shown
                ? conflict_decide_retry(pair, *change, attempt->shown, &part->arena, resolution, error)
                : conflict_decide(attempt->sync, pair, *change, &part->arena, resolution, error));
}

static void note_cause(Part *part, const Change *change, const Resolution *resolution)
{
    const Mapping *up = &part->cursor.pair->up;
    UploadAttempt *attempt = part->attempt;
    attempt->code = resolution->code;
    attempt->cause =
        arena_format(&attempt->arena, "table %s, row %s: %s", up->label,
                     mapping_show_key(up, change->after ? change->after : change->before, &part->arena),
                     resolution->cause);
}

static void part_close(Part *part)
{
    change_cursor_close(&part->cursor);
    arena_free(&part->arena);
    buffer_free(&part->key);
}

static bool lose(Error *error)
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

/* Leaves `net` without a key where the master has nothing to do. */
static bool take(Part *part, const Change *change, const Resolution *resolution, NetChange *net, Error *error)
{
    const Pair *pair = part->cursor.pair;
    Value *row = change->after ? ARENA_ARRAY(&part->arena, Value, pair->width) : NULL;
    if (resolution->overrules && !part->attempt->cause)
        note_cause(part, change, resolution);
    if ((resolution->overrules && !conflict_writer_add(part->writer, pair, change, true, error)) ||
        (row && !conflict_make_row(pair, change, resolution, row, &part->arena, error)))
        return false;
    if (rows_are_identical(change->master, row, pair->width))
        return true;
    buffer_truncate(&part->key, 0);
    net_key(part->rules, row ? row : change->master, pair->up.to_types, &part->key);
    *net = (NetChange){.key = {part->key.data, part->key.size},
                       .minuses = change->master != NULL,
                       .pluses = row != NULL,
                       .before = change->master,
                       .after = row};
    return true;
}

/* The table's other changes are judged too, so that one lost run shows all the units that must go alone. */
static bool lose_together(Part *part, const Change *change, Resolution resolution, Error *error)
{
    UploadAttempt *attempt = part->attempt;

    while (change) {
        if (((resolution.diverged || resolution.code) &&
             !keymap_put(&attempt->obstacles, change->identity,
                         resolution.overrules ? ISOLATION_FIRST : ISOLATION_ALL, error)) ||
            !judge_next(part, &change, &resolution, error))
            return false;
    }
    return lose(error);
}

/* Of several units, changes that cancel may each have met a conflict. */
static bool supply(void *context, NetChange *net, Error *error)
{
    Part *part = context;
    const bool several = part->attempt->several;
    for (*net = (NetChange){0}; !net->key.data;) {
        const Change *change = NULL;
        Resolution resolution = {0};
        if (!judge_next(part, &change, &resolution, error))
            return false;
        if (several && (resolution.diverged || resolution.code || part->cursor.cancelled))
            return lose_together(part, change, resolution, error);
        if (!change)
            return true;
        if (resolution.code) {
            note_cause(part, change, &resolution);
            return lose(error);
        }
        if (!take(part, change, &resolution, net, error))
            return false;
    }
    return true;
}

static bool prepare_pair(UploadAttempt *attempt, WriteSet *write_set, ConflictWriter *writer, size_t index,
                         Error *error)
{
    TableWrite *table_write = write_set->writes.items[index];
    if (!upload_batch_has_images(attempt->upload, index, attempt->run))
        return true;
    Part part = {.attempt = attempt,
                 .writer = writer,
                 .rules = mapping_rules(table_write->mapping, NET_CHANGES, write_set->arena)};
    const bool ok =
        change_cursor_open(&part.cursor, attempt->sync, attempt->upload, index, attempt->run, true, error) &&
        delta_fill_from(table_write_output(write_set, table_write), supply, &part, IN_TARGET_SPACE, error);
    part_close(&part);
    return ok;
}

bool upload_attempt_write(UploadAttempt *attempt, Error *error)
{
    const ReplicaSync *sync = attempt->sync;
    WriteSet write_set = write_set_make(sync->subscription->ctx, sync->master, &attempt->arena);
    ConflictWriter writer = conflict_writer_open(sync->master, attempt->conflict);
    /* The replica has seen no row of a table that it lacks, so its changes may not cascade to one. */
    write_set.protect_outside = true;
    /* What the master's own triggers do goes down to the replica. */
    write_set.trigger_scope = CHECK_NO_ROWS;
    write_set.trigger_mode =
        sync->subscription->set.target_triggers == TRIGGERS_FIRE ? TRIGGERS_FIRE : TRIGGERS_AUTO;
    for (size_t i = 0; i < sync->pairs.count; i++)
        write_set_add(&write_set, &sync->pairs.items[i].up)->strict = true;
    bool ok =
        target_triggers_prepare(write_set.target, table_writes_mappings(&write_set.writes, write_set.arena),
                                write_set.trigger_mode, error);
    for (size_t i = 0; ok && i < sync->pairs.count; i++)
        ok = prepare_pair(attempt, &write_set, &writer, i, error);
    ok = ok && target_triggers_write(&write_set, merge_write_set, error);

    attempt->row_counts = ARENA_ARRAY(&attempt->arena, RowCounts, sync->pairs.count);
    for (size_t i = 0; ok && i < sync->pairs.count; i++)
        attempt->row_counts[i] = write_set.writes.items[i]->row_counts;
    write_set_free(&write_set);
    writer.conflict.code = REJECTION_NONE;
    writer.conflict.message = attempt->cause;
    return conflict_writer_close(&writer, ok, error);
}

bool upload_attempt_was_lost(UploadAttempt *attempt, Error *error)
{
    if (!error_blames_rows(error) && error->id != MSG_CASCADE)
        return false;
    if (error->id != MSG_REJECTED) {
        attempt->code = REJECTION_REFUSED;
        attempt->cause = arena_text(&attempt->arena, buffer_text(&error->text));
    }
    error_clear(error);
    return true;
}

/* Depending on a rejected unit comes before a conflict, and that before a refusal. */
static int weight_of(Rejection code)
{
    return code == REJECTION_CONFLICT ? 2 : code == REJECTION_REFUSED ? 1 : code == REJECTION_NONE ? 0 : 3;
}

static bool record_pair(UploadAttempt *attempt, ConflictWriter *writer, size_t index, Error *error)
{
    Part part = {.attempt = attempt};
    const Change *change = NULL;
    Resolution resolution = {0};
    bool ok =
        change_cursor_open(&part.cursor, attempt->sync, attempt->upload, index, attempt->run, false, error);
    while (ok && (ok = judge_next(&part, &change, &resolution, error)) && change) {
        if (!attempt->shown && weight_of(resolution.code) > weight_of(attempt->code))
            note_cause(&part, change, &resolution);
        ok = conflict_writer_add(writer, part.cursor.pair, change, resolution.cause != NULL, error);
    }
    part_close(&part);
    return ok;
}

bool upload_attempt_record(UploadAttempt *attempt, Error *error)
{
    ConflictWriter writer = conflict_writer_open(attempt->sync->master, attempt->conflict);
    bool ok = true;
    for (size_t i = 0; ok && i < attempt->sync->pairs.count; i++)
        ok = !upload_batch_has_images(attempt->upload, i, attempt->run) ||
             record_pair(attempt, &writer, i, error);
    writer.conflict.code = attempt->shown ? attempt->conflict.code : attempt->code;
    writer.conflict.message = attempt->cause;
    return conflict_writer_close(&writer, ok, error);
}

void upload_attempt_free(UploadAttempt *attempt)
{
    keymap_free(&attempt->obstacles);
    arena_free(&attempt->arena);
}

/* The replica may be out of reach. Its unit then merely keeps its code, and is not pruned. */
static void release_unit(Subscription *subscription, const Conflict *conflict)
{
    Error error = {0};
    if (conflict->synchpoint != NO_NUMBER &&
        !((subscription->target || subscription_open_target(subscription, &error)) &&
          capture_mark_rejected(subscription->target, conflict->synchpoint, REJECTION_NONE, &error)))
        log_error(subscription->ctx->log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

/* Deleting it first keeps two operators from both applying it. */
static bool take_away(Session *master, const Conflict *conflict, Error *error)
{
    bool found = false;
    return conflict_delete(master, &conflict->set, conflict->id, &found, error) &&
           (found || FAIL(error, MSG_NO_CONFLICT, "it has just been retried or dismissed"));
}

bool conflict_dismiss(Subscription *subscription, const Conflict *conflict, Error *error)
{
    Session *master = subscription->source;
    if (!session_begin(master, ACCESS_WRITE, error) ||
        !session_end(master, take_away(master, conflict, error), error))
        return false;
    release_unit(subscription, conflict);
    return true;
}

static bool note_table(void *context, const ConflictRow *row, Error *error)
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
    return conflict_rows_each(sync->master, conflict->id, note_table, sync, error);
}

static bool in_its_place(UploadAttempt *attempt, bool (*step)(UploadAttempt *, Error *), Error *error)
{
    Session *master = attempt->sync->master;
    return session_begin(master, ACCESS_WRITE, error) &&
           session_end(master, take_away(master, &attempt->conflict, error) && step(attempt, error), error);
}

/* It is written with no origin: the replica has had it undone, so it is as new there as anywhere. */
static bool try_again(UploadAttempt *attempt, Error *error)
{
    if (in_its_place(attempt, upload_attempt_write, error))
        return true;
    if (!upload_attempt_was_lost(attempt, error) || !in_its_place(attempt, upload_attempt_record, error))
        return false;
    if (attempt->code != REJECTION_CONFLICT) {
        error_set(error, MSG_REJECTED, "%s", attempt->cause);
        return FAIL_ADVISING(error, "Mend that at the master, or dismiss the transaction.");
    }
    error_set(error, MSG_CONFLICT_MOVED, "%s, since the conflict was recorded", attempt->cause);
    return FAIL_ADVISING(
        error, "'dpr conflicts' now shows the master's present values. Retry again to replace those.");
}

bool conflict_retry(Subscription *subscription, const Conflict *conflict, Error *error)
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
                             .obstacles = replica_sync_new_map(&sync),
                             .conflict = *conflict};
    const bool ok = find_pairs(&sync, conflict, error) &&
                    upload_batch_recall(&upload, &sync, conflict->id, &shown, error) &&
                    try_again(&attempt, error);
    if (ok)
        release_unit(subscription, conflict);
    upload_attempt_free(&attempt);
    upload_batch_free(&upload);
    keymap_free(&shown);
    replica_sync_free(&sync);
    return ok;
}
