#include "engine/load/merge.h"

#include "engine/load/casualties.h"
#include "engine/load/express.h"
#include "engine/load/order.h"
#include "engine/load/park.h"
#include "engine/load/pass.h"
#include "engine/load/rejects.h"
#include "engine/load/trigger_check.h"

#define UPSERT_KINDS (KIND_BIT(DELTA_INSERT) | KIND_BIT(DELTA_UPDATE))

typedef bool BatchWrite(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);

static bool write_kind(Writer *writer, Transfer *transfer, DeltaKind kind, BatchWrite *write, Error *error)
{
    if (express_suits(writer, transfer, kind))
        return express_write(writer, transfer, kind, error);
    const BatchForm form = write == writer_change   ? FORM_PAIRS
                           : write == writer_remove ? FORM_COUNTED
                                                    : FORM_ROWS;
    const bool updates = kind == DELTA_UPDATE || kind == DELTA_RESPELL;
    Rejects *rejects = transfer->mapping.rejects;
    const int64_t rejected = rejects_count(rejects);
    const bool ok = pass_run(
        &(DeltaPass){.writer = writer,
                     .transfer = transfer,
                     .kinds = KIND_BIT(kind),
                     .form = form,
                     .drops_orphans = updates ? !writer->parks : kind == DELTA_INSERT || kind == DELTA_ADD,
                     .write = write},
        error);
    if (rejects && updates)
        rejects->refused_updates += rejects_count(rejects) - rejected;
    return ok;
}

static bool add_rows(Writer *writer, Transfer *transfer, const Rows *rows, Error *error)
{
    return writer_write(writer, transfer, &transfer->mapping.layout, WRITE_INSERT, rows, NULL, error);
}

/*
 * Deleting first frees unique values. But a row that others refer to waits until they have been repointed,
 * and one with a loose key may be about to be respelled.
 */
static bool deletes_last(const Transfer *transfer)
{
    return transfer->mapping.to->referenced_by.count > 0 || transfer->mapping.loose_key;
}

static bool remove_rows(Writer *writer, const TransferList *transfers, Error *error)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (!write_kind(writer, transfers->items[i], DELTA_REMOVE, writer_remove, error))
            return false;
    return true;
}

/* An update that a foreign key follows is written row by row and watched, unless a replay has made it
 * already. */
static bool write_updates(Writer *writer, Transfer *transfer, Error *error)
{
    const bool watched = transfer->delta.moves_references && !writer->replayed;
    return write_kind(writer, transfer, DELTA_UPDATE, watched ? writer_change : writer_update, error) &&
           write_kind(writer, transfer, DELTA_RESPELL, writer_change, error);
}

/* Updates come first and free unique values, except in a cycle, where they may point to new rows. */
static bool write_upserts(Writer *writer, const Group *group, Error *error)
{
    const TransferList *transfers = &group->transfers;
    for (size_t i = 0; i < transfers->count; i++)
        if ((!group->cyclic && !write_updates(writer, transfers->items[i], error)) ||
            !write_kind(writer, transfers->items[i], DELTA_INSERT, writer_insert, error))
            return false;
    for (size_t i = 0; i < transfers->count; i++)
        if ((group->cyclic && !write_updates(writer, transfers->items[i], error)) ||
            !write_kind(writer, transfers->items[i], DELTA_ADD, add_rows, error))
            return false;
    return true;
}

static bool write_deletes(Writer *writer, const TransferList *transfers, bool last, Error *error)
{
    for (size_t i = transfers->count; i-- > 0;)
        if (deletes_last(transfers->items[i]) == last &&
            !write_kind(writer, transfers->items[i], DELTA_DELETE, writer_delete, error))
            return false;
    return true;
}

static bool stage_rows(const DeltaPass *pass, const Rows *rows, Error *error)
{
    return (pass->kinds != KIND_BIT(DELTA_DELETE) ||
            casualties_watch_delete(pass->writer, pass->transfer, rows, error)) &&
           writer_write(pass->writer, pass->transfer, pass->context, WRITE_INSERT, rows, NULL, error);
}

static bool can_stage(const Job *job, const Group *group)
{
    bool can = group->cyclic && job->target->dialect->rows->stage;
    for (size_t i = 0; can && i < group->transfers.count; i++) {
        const Transfer *transfer = group->transfers.items[i];
        can = transfer->mapping.keyed && !transfer->mapping.loose_key && !transfer->delta.moves_references;
    }
    return can;
}

static bool write_staged(Writer *writer, const Group *group, WriteKind kind, Error *error)
{
    Job *job = writer->job;
    const RowOps *ops = job->target->dialect->rows;
    Staged *staged = ARENA_ARRAY(job->arena, Staged, group->transfers.count);
    for (size_t i = 0; i < group->transfers.count; i++) {
        Transfer *transfer = group->transfers.items[i];
        Layout *stage = ARENA_NEW(job->arena, Layout);
        const DeltaPass pass = {.writer = writer,
                                .transfer = transfer,
                                .kinds = kind == WRITE_DELETE ? KIND_BIT(DELTA_DELETE) : UPSERT_KINDS,
                                .take = stage_rows,
                                .context = stage};
        staged[i] = (Staged){&transfer->mapping.layout, stage};
        if (!ops->stage(job->target, staged[i].layout, job->arena, stage, error) || !pass_run(&pass, error))
            return false;
    }
    if (!ops->write_staged(job->target, staged, group->transfers.count, kind, error))
        return FAIL_IN(error, "table %s, or one in a cycle with it",
                       group->transfers.items[0]->mapping.label);

    for (size_t i = 0; kind != WRITE_DELETE && i < group->transfers.count; i++)
        if (!write_kind(writer, group->transfers.items[i], DELTA_RESPELL, writer_change, error) ||
            !write_kind(writer, group->transfers.items[i], DELTA_ADD, add_rows, error))
            return false;
    return true;
}

/* Rows without a key have been removed already. */
static bool write_net(Writer *writer, const TransferList *transfers, bool last_resort, Error *error)
{
    const GroupList groups = order_groups(transfers, writer->job->arena);
    bool ok = write_deletes(writer, transfers, false, error);
    for (size_t i = 0; ok && last_resort && i < transfers->count; i++)
        ok = park_unique_values(writer, transfers->items[i], error);
    for (size_t i = 0; ok && i < groups.count; i++) {
        const Group *group = &groups.items[i];
        ok = last_resort && can_stage(writer->job, group) ? write_staged(writer, group, WRITE_UPDATE, error)
                                                          : write_upserts(writer, group, error);
    }
    for (size_t i = groups.count; ok && i-- > 0;) {
        const Group *group = &groups.items[i];
        ok = last_resort && can_stage(writer->job, group)
                 ? write_staged(writer, group, WRITE_DELETE, error)
                 : write_deletes(writer, &group->transfers, true, error);
    }
    return ok && casualties_check(writer, error);
}

static bool write_replayed(Writer *writer, const TransferList *transfers, Error *error)
{
    const Job *job = writer->job;
    writer->replaying = true;
    if (!job->replay(job->replay_context, writer, transfers, error) || !casualties_check(writer, error))
        return false;
    writer->replaying = false;
    writer->replayed = true;
    return write_net(writer, transfers, false, error);
}

/* They were counted with the delta, and look like reworked ones. */
static void discount_refused(Transfer *transfer)
{
    const Rejects *rejects = transfer->mapping.rejects;
    if (!rejects || rejects->counts[REJECT_REFUSED] == 0)
        return;
    Tally *tally = &transfer->tally;
    const int64_t inserts = rejects->counts[REJECT_REFUSED] - rejects->refused_updates;
    tally->inserted -= inserts < tally->inserted ? inserts : tally->inserted;
    tally->updated -= rejects->refused_updates < tally->updated ? rejects->refused_updates : tally->updated;
    tally->reworked = 0;
}

static bool attempt(Job *job, const TransferList *transfers, WriteMethod method, Tolerance tolerance,
                    Error *error)
{
    Writer writer = {.job = job,
                     .rework = method != METHOD_NET,
                     .name_rows = method == METHOD_REWORK || method == METHOD_PARK,
                     .parks = method == METHOD_PARK,
                     .tolerance = tolerance};
    if (!session_begin(job->target, ACCESS_WRITE, error))
        return false;
    const bool ok = session_end(job->target,
                                remove_rows(&writer, transfers, error) &&
                                    (method == METHOD_REPLAY
                                         ? write_replayed(&writer, transfers, error)
                                         : write_net(&writer, transfers, method == METHOD_PARK, error)),
                                error);
    writer_free(&writer);

    for (size_t i = 0; i < transfers->count; i++) {
        Transfer *transfer = transfers->items[i];
        if (ok)
            trigger_check_expect_settled(transfer);
        transfer->settled = (Delta){0};
        if (!ok)
            rejects_forget(transfer->mapping.rejects, REJECT_REFUSED);
        discount_refused(transfer);
        /* After a replay every row is found as it will be, which is no rework. A view may count no rows. */
        if (!ok || method == METHOD_REPLAY || transfer->upserts || transfer->mapping.to->kind == TABLE_VIEW)
            transfer->tally.reworked = 0;
        if (transfer->tally.reworked > 0 && job->method < METHOD_REWORK)
            job->method = METHOD_REWORK;
    }
    if (!ok)
        return false;
    job->method = method > job->method ? method : job->method;
    error_clear(error); /* of the attempts before */
    return true;
}

static bool any_moves_references(const TransferList *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (transfers->items[i]->delta.moves_references || transfers->items[i]->rekeys)
            return true;
    return false;
}

static bool any_skips(const TransferList *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (transfers->items[i]->mapping.rejects)
            return true;
    return false;
}

static bool can_replay(const Job *job, const TransferList *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (transfers->items[i]->load || transfers->items[i]->truncated)
            return false;
    return job->replay != NULL;
}

/*
 * Where an action would carry an update on to other rows, the net form cannot tell which of them the source
 * left alone or changed back, so it is not tried.
 */
static bool merge_family(Job *job, const TransferList *family, Error *error)
{
    if (!any_moves_references(family)) {
        if (attempt(job, family, METHOD_NET, TOLERATE_NOTHING, error))
            return true;
        if ((error->kind == ERROR_UNIQUE || error->kind == ERROR_VALUE) &&
            attempt(job, family, METHOD_REWORK, TOLERATE_VALUES, error))
            return true;
        if (error->kind != ERROR_UNIQUE && error->kind != ERROR_FOREIGN_KEY)
            return false;
    }
    if (can_replay(job, family)) {
        if (attempt(job, family, METHOD_REPLAY, TOLERATE_NOTHING, error))
            return true;
        if (!error_blames_rows(error))
            return false;
    }
    return attempt(job, family, METHOD_PARK, TOLERATE_NOTHING, error) ||
           (error_blames_rows(error) && any_skips(family) &&
            attempt(job, family, METHOD_REWORK, TOLERATE_REPEATS, error));
}

static bool report_present(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)found;
    Transfer *transfer = context;
    if (!same_key)
        return true;
    transfer->gap = "a new row has a key that the target holds already, and the source may hold both";
    return FAIL(error, MSG_GAP, "table %s: %s", transfer->mapping.label, transfer->gap);
}

static bool check_absent(const DeltaPass *pass, const Rows *rows, Error *error)
{
    return writer_look_up(pass->writer, pass->transfer, rows, true, report_present, pass->transfer, error);
}

/* Reworking an insert into an update would lose a row, where the source can have two under one target key. */
static bool check_new_keys(Job *job, Transfer *transfer, Error *error)
{
    Writer writer = {.job = job};
    return transfer->load || transfer->truncated || transfer->upserts || transfer->mapping.distinct_key ||
           pass_run(&(DeltaPass){.writer = &writer,
                                 .transfer = transfer,
                                 .kinds = KIND_BIT(DELTA_INSERT),
                                 .take = check_absent},
                    error);
}

static void count_changes(Transfer *transfer)
{
    const int64_t *counts = transfer->delta.counts;
    transfer->tally = (Tally){.inserted = counts[DELTA_INSERT] + counts[DELTA_ADD],
                              .updated = counts[DELTA_UPDATE] + counts[DELTA_RESPELL],
                              .deleted = counts[DELTA_DELETE] + counts[DELTA_REMOVE]};
}

static bool has_changes(const TransferList *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (delta_size(&transfers->items[i]->delta) > 0 || transfers->items[i]->rekeys)
            return true;
    return false;
}

bool merge_deltas(Job *job, const TransferList *transfers, Error *error)
{
    for (size_t i = 0; i < transfers->count; i++) {
        if (!transfers->items[i]->upserts)
            count_changes(transfers->items[i]);
        if (!check_new_keys(job, transfers->items[i], error) ||
            !trigger_check_expect_delta(job, transfers->items[i], error))
            return false;
    }
    const FamilyList families = order_families(transfers, job->arena);
    for (size_t i = 0; i < families.count; i++)
        if (has_changes(&families.items[i]) && !merge_family(job, &families.items[i], error))
            return false;
    job->culprit = NULL;
    return true;
}

bool merge_job(Job *job, Error *error)
{
    return merge_deltas(job, &job->transfers, error);
}
