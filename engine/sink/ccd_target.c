#include "engine/sink/ccd_target.h"

#include "base/datetime.h"
#include "catalog/staging.h"
#include "engine/load/load.h"
#include "engine/write/writer.h"

#include <string.h>

typedef struct Restaging {
    Block *block;
    TableWrite *table_write;
    Value *stamps; /* a row of the target that has nothing else */
    Value *row;
    Delta delta;
    RowCounts row_counts;
} Restaging;

static Value *make_stamps(Block *block, const Mapping *mapping, const char *operation)
{
    Value *row = ARENA_ARRAY(&block->arena, Value, mapping->layout.width);
    const int64_t time = block->progress.synchtime;
    mapping_set_metadata(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_set_metadata(mapping, row, FILL_UNIT, value_integer(block->progress.synchpoint));
    mapping_set_metadata(mapping, row, FILL_SEQUENCE, value_integer(0));
    mapping_set_metadata(
        mapping, row, FILL_TIME,
        value_string(instant_text(&block->arena, time == NO_NUMBER ? block->started : time)));
    mapping_fit_key(mapping, row, row, &block->arena);
    return row;
}

static bool mark_reload(Block *block, TableWrite *table_write, Error *error)
{
    const Layout *layout = &table_write->mapping->layout;
    Value *row = make_stamps(block, table_write->mapping, "T");
    return writer_write(&(Writer){.write_set = &block->write_set}, table_write, layout, WRITE_INSERT,
                        &(Rows){row, layout->width, 1}, NULL, error);
}

/* Any key may be there already, as a delete. */
static bool add_upsert(Restaging *restaging, Record key, Error *error)
{
    const DeltaRow row = {.kind = DELTA_INSERT, .key = key, .copies = 1, .after = restaging->row};
    return delta_add(&restaging->delta, &restaging->block->write_set.spool, restaging->table_write->mapping,
                     &row, error);
}

static bool add_difference(void *context, const DeltaRow *row, Error *error)
{
    Restaging *restaging = context;
    const Mapping *mapping = restaging->table_write->mapping;
    for (size_t i = 0; i < mapping->layout.width; i++)
        restaging->row[i] = row->after                                     ? row->after[i]
                            : mapping->columns.items[i].fill == FILL_VALUE ? row->before[i]
                                                                           : restaging->stamps[i];
    if (row->after && row->before)
        mapping_set_metadata(mapping, restaging->row, FILL_OPERATION, value_string("U"));
    ++*(!row->after   ? &restaging->row_counts.deleted
        : row->before ? &restaging->row_counts.updated
                      : &restaging->row_counts.inserted);
    return add_upsert(restaging, row->key, error);
}

static bool add_change(void *context, const DeltaRow *row, Error *error)
{
    Restaging *restaging = context;
    memcpy(restaging->row, row->after, restaging->table_write->mapping->layout.width * sizeof(Value));
    return add_upsert(restaging, row->key, error);
}

/* After a truncation the block's own changes stand, and only the keys that they do not mention are added. */
static bool restage(Block *block, TableWrite *table_write, Error *error)
{
    const size_t width = table_write->mapping->layout.width;
    const Spool *spool = &block->write_set.spool;
    const Delta changes = table_write->delta;
    Restaging restaging = {.block = block,
                           .table_write = table_write,
                           .row = ARENA_ARRAY(&block->arena, Value, width),
                           .row_counts = table_write->row_counts};
    Mapping *mapping = mapping_copy(table_write->mapping, &block->arena);
    mapping->keeps_metadata = true;
    table_write->mapping = mapping;
    restaging.stamps = make_stamps(block, table_write->mapping, "D");
    if (!load_compare(&block->write_set, table_write, error) ||
        !delta_each(&changes, spool, width, ALL_KINDS, add_change, &restaging, error) ||
        !delta_each(&table_write->delta, spool, width, table_write->load ? ALL_KINDS : KIND_BIT(DELTA_DELETE),
                    add_difference, &restaging, error))
        return false;
    table_write->delta = restaging.delta;
    table_write->row_counts = restaging.row_counts;
    table_write->upserts = table_write->compared = true;
    return true;
}

bool ccd_target_prepare(Block *block, Error *error)
{
    for (size_t i = 0; i < block->tables.count; i++) {
        const Member *member = block->tables.items[i].member;
        TableWrite *table_write = block->tables.items[i].write;
        bool empty = false;
        if (member->structure != STRUCTURE_CCD || !table_write->mapping->to ||
            !(table_write->load || table_write->truncated))
            continue;
        block->write_set.failed_table = table_write;
        if (table_write->load && !load_is_empty(table_write->mapping, &empty, error))
            return false;
        if (!empty && !(table_write->mapping->keeps == KEEP_ALL ? mark_reload(block, table_write, error)
                                                                : restage(block, table_write, error)))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

/* A CCD that is not complete cannot say which keys a truncation took. */
static CcdProgress describe_progress(const Sink *sink, Block *block, const BlockTable *table)
{
    return (CcdProgress){.ccd = table->member->target,
                         .fed_by = subscription_identity(sink->subscription, &block->arena),
                         .from = table->from,
                         .synchpoint = block->progress.synchpoint,
                         .synchtime = block->progress.synchtime,
                         .broken = table->refreshed || (table->write->truncated && !table->member->complete),
                         .restarted = table->refreshed && table->renumbered};
}

bool ccd_target_publish(const Sink *sink, Block *block, bool written, Error *error)
{
    Registrations all = {0};
    bool read = false;
    for (size_t i = 0; i < block->tables.count; i++) {
        const BlockTable *table = &block->tables.items[i];
        if (table->member->structure != STRUCTURE_CCD)
            continue;
        if (!read && !registrations_read(sink->session, &block->arena, &all, error))
            return false;
        read = true;
        const Registration *registration = staging_find(&all, &table->member->target);
        if (registration && table->write->mapping->slice) {
            error_set(error, MSG_OTHER_TAG,
                      "%s is shared under --tag, so its numbers are those of several sources, and no set can "
                      "read it as a CCD",
                      table->member->target.name);
            return FAIL_ADVISING(error, "Register it as a user table instead.");
        }
        const CcdProgress progress = describe_progress(sink, block, table);
        if (registration && (written || registration->synchpoint == NO_NUMBER) &&
            !staging_publish(sink->session, registration, &progress, error))
            return false;
    }
    return true;
}
