#include "engine/apply/stage.h"

#include "base/moment.h"
#include "catalog/staging.h"
#include "engine/load/load.h"
#include "engine/load/writer.h"

#include <string.h>

typedef struct Restaging {
    Block *block;
    Transfer *transfer;
    Value *stamps; /* a row of the target that has nothing else */
    Value *row;
    Delta delta;
    Tally tally;
} Restaging;

static Value *make_stamps(Block *block, const Mapping *mapping, const char *operation)
{
    Value *row = ARENA_ARRAY(&block->arena, Value, mapping->layout.width);
    const int64_t time = block->progress.synchtime;
    mapping_stamp(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_stamp(mapping, row, FILL_UNIT, value_integer(block->progress.synchpoint));
    mapping_stamp(mapping, row, FILL_SEQUENCE, value_integer(0));
    mapping_stamp(
        mapping, row, FILL_TIME,
        value_string(instant_text(&block->arena, time == NO_NUMBER ? block->cycle->started : time)));
    mapping_fit_key(mapping, row, row, &block->arena);
    return row;
}

static bool mark_reload(Block *block, Transfer *transfer, Error *error)
{
    const Layout *layout = &transfer->mapping.layout;
    Value *row = make_stamps(block, &transfer->mapping, "T");
    return writer_write(&(Writer){.job = &block->job}, transfer, layout, WRITE_INSERT,
                        &(Rows){row, layout->width, 1}, NULL, error);
}

/* Any key may be there already, as a delete. */
static bool add_upsert(Restaging *restaging, Record key, Error *error)
{
    const DeltaRow row = {.kind = DELTA_INSERT, .key = key, .copies = 1, .after = restaging->row};
    return delta_add(&restaging->delta, &restaging->block->job.spool, &restaging->transfer->mapping, &row,
                     error);
}

static bool add_difference(void *context, const DeltaRow *row, Error *error)
{
    Restaging *restaging = context;
    const Mapping *mapping = &restaging->transfer->mapping;
    for (size_t i = 0; i < mapping->layout.width; i++)
        restaging->row[i] = row->after                                     ? row->after[i]
                            : mapping->columns.items[i].fill == FILL_VALUE ? row->before[i]
                                                                           : restaging->stamps[i];
    if (row->after && row->before)
        mapping_stamp(mapping, restaging->row, FILL_OPERATION, value_string("U"));
    ++*(!row->after   ? &restaging->tally.deleted
        : row->before ? &restaging->tally.updated
                      : &restaging->tally.inserted);
    return add_upsert(restaging, row->key, error);
}

static bool add_change(void *context, const DeltaRow *row, Error *error)
{
    Restaging *restaging = context;
    memcpy(restaging->row, row->after, restaging->transfer->mapping.layout.width * sizeof(Value));
    return add_upsert(restaging, row->key, error);
}

/* After a truncation the block's own changes stand, and only the keys that they do not mention are added. */
static bool restage(Block *block, Transfer *transfer, Error *error)
{
    const size_t width = transfer->mapping.layout.width;
    const Spool *spool = &block->job.spool;
    const Delta changes = transfer->delta;
    Restaging restaging = {.block = block,
                           .transfer = transfer,
                           .row = ARENA_ARRAY(&block->arena, Value, width),
                           .tally = transfer->tally};
    transfer->mapping.keeps_stamps = true;
    restaging.stamps = make_stamps(block, &transfer->mapping, "D");
    if (!load_compare(&block->job, transfer, error) ||
        !delta_each(&changes, spool, width, ALL_KINDS, add_change, &restaging, error) ||
        !delta_each(&transfer->delta, spool, width, transfer->load ? ALL_KINDS : KIND_BIT(DELTA_DELETE),
                    add_difference, &restaging, error))
        return false;
    transfer->delta = restaging.delta;
    transfer->tally = restaging.tally;
    transfer->upserts = transfer->compared = true;
    return true;
}

bool stage_prepare(Block *block, Error *error)
{
    for (size_t i = 0; i < block->cycle->lanes.count; i++) {
        const Lane *lane = &block->cycle->lanes.items[i];
        Transfer *transfer = lane->transfer;
        bool empty = false;
        if (lane->member->structure != STRUCTURE_CCD || !transfer->mapping.to ||
            !(transfer->load || transfer->truncated))
            continue;
        block->job.culprit = transfer;
        if (transfer->load && !load_is_empty(&transfer->mapping, &empty, error))
            return false;
        if (!empty && !(transfer->mapping.keeps == KEEP_ALL ? mark_reload(block, transfer, error)
                                                            : restage(block, transfer, error)))
            return false;
    }
    block->job.culprit = NULL;
    return true;
}

/* A CCD that is not complete cannot say which keys a truncation took. */
static Filling describe_filling(Cycle *cycle, const Lane *lane, const ProgressRow *progress)
{
    const Transfer *transfer = lane->transfer;
    const bool broken =
        lane->refresh || (transfer && transfer->truncated && !text_equal(lane->member->complete, YES));
    return (Filling){.ccd = lane->member->target,
                     .fed_by = subscription_identity(cycle->subscription, &cycle->arena),
                     .from = lane->from,
                     .synchpoint = progress->synchpoint,
                     .synchtime = progress->synchtime,
                     .broken = broken,
                     .restarted =
                         lane->refresh && (cycle->restarted || !text_equal(lane->interest->joined, YES))};
}

bool stage_publish(Cycle *cycle, const ProgressRow *progress, Error *error)
{
    Session *target = cycle->subscription->target;
    Registrations all = {0};
    bool read = false;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        if (lane->member->structure != STRUCTURE_CCD)
            continue;
        if (!read && !registrations_read(target, &cycle->arena, &all, error))
            return false;
        read = true;
        const Registration *registration = staging_find(&all, &lane->member->target);
        if (registration && lane->plan->member.transfer.mapping.slice) {
            error_set(error, MSG_OTHER_TAG,
                      "%s is shared under --tag, so its numbers are those of several sources, and no set can "
                      "read it as a CCD",
                      lane->member->target.name);
            return FAIL_ADVISING(error, "Register it as a user table instead.");
        }
        const Filling filling = describe_filling(cycle, lane, progress);
        if (registration && (lane->transfer || registration->synchpoint == NO_NUMBER) &&
            !staging_publish(target, registration, &filling, error))
            return false;
    }
    return true;
}
