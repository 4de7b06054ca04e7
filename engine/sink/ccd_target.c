#include "engine/sink/ccd_target.h"

#include "base/datetime.h"
#include "catalog/source.h"
#include "engine/load/table_load.h"
#include "engine/write/writer.h"

#include <string.h>

typedef struct CcdReload {
    Block *block;
    TableWrite *table_write;
    Value *delete_metadata; /* a target row with only the metadata of a delete */
    Value *row;
    Delta delta;
    RowCounts row_counts;
} CcdReload;

static Value *make_metadata_row(Block *block, const Mapping *mapping, const char *operation)
{
    Value *row = ARENA_ARRAY(&block->arena, Value, mapping->row_desc.width);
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
    const RowDesc *row_desc = &table_write->mapping->row_desc;
    Value *row = make_metadata_row(block, table_write->mapping, "T");
    return writer_write(&(Writer){.write_set = &block->write_set}, table_write, row_desc, WRITE_INSERT,
                        &(Rows){row, row_desc->width, 1}, NULL, error);
}

/* Any key may exist already, as a deleted row. */
static bool add_upsert(CcdReload *reload, Record key, Error *error)
{
    const DeltaRow row = {.kind = DELTA_INSERT, .key = key, .copies = 1, .after = reload->row};
    return delta_add(&reload->delta, &reload->block->write_set.spool, reload->table_write->mapping, &row,
                     error);
}

static bool add_difference(void *context, const DeltaRow *row, Error *error)
{
    CcdReload *reload = context;
    const Mapping *mapping = reload->table_write->mapping;
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        reload->row[i] = row->after                                     ? row->after[i]
                         : mapping->columns.items[i].fill == FILL_VALUE ? row->before[i]
                                                                        : reload->delete_metadata[i];
    if (row->after && row->before)
        mapping_set_metadata(mapping, reload->row, FILL_OPERATION, value_string("U"));
    ++*(!row->after   ? &reload->row_counts.deleted
        : row->before ? &reload->row_counts.updated
                      : &reload->row_counts.inserted);
    return add_upsert(reload, row->key, error);
}

static bool add_change(void *context, const DeltaRow *row, Error *error)
{
    CcdReload *reload = context;
    memcpy(reload->row, row->after, reload->table_write->mapping->row_desc.width * sizeof(Value));
    return add_upsert(reload, row->key, error);
}

/*
 * Turns a load or truncation of a condensed CCD into upserts. After a truncation the block's own changes are
 * kept, and deletes are added only for keys that they do not mention.
 */
static bool reload_condensed(Block *block, TableWrite *table_write, Error *error)
{
    const size_t width = table_write->mapping->row_desc.width;
    const Spool *spool = &block->write_set.spool;
    const Delta changes = table_write->delta;
    CcdReload reload = {.block = block,
                        .table_write = table_write,
                        .row = ARENA_ARRAY(&block->arena, Value, width),
                        .row_counts = table_write->row_counts};
    Mapping *mapping = mapping_copy(table_write->mapping, &block->arena);
    mapping->keeps_metadata = true;
    table_write->mapping = mapping;
    reload.delete_metadata = make_metadata_row(block, table_write->mapping, "D");
    if (!table_load_compare(&block->write_set, table_write, error) ||
        !delta_each(&changes, spool, width, ALL_KINDS, add_change, &reload, error) ||
        !delta_each(&table_write->delta, spool, width, table_write->load ? ALL_KINDS : KIND_BIT(DELTA_DELETE),
                    add_difference, &reload, error))
        return false;
    table_write->delta = reload.delta;
    table_write->row_counts = reload.row_counts;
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
        if (table_write->load && !table_load_target_is_empty(table_write->mapping, &empty, error))
            return false;
        if (!empty &&
            !(table_write->mapping->keeps == KEEP_ALL ? mark_reload(block, table_write, error)
                                                      : reload_condensed(block, table_write, error)))
            return false;
    }
    block->write_set.failed_table = NULL;
    return true;
}

/* A CCD that is not complete cannot show which keys a truncation removed, so its readers have a gap. */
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
        const Registration *registration = registrations_find_ccd(&all, &table->member->target);
        if (registration && table->write->mapping->slice) {
            error_set(error, MSG_OTHER_TAG,
                      "%s is shared under --tag, so its numbers are those of several sources, and no set can "
                      "read it as a CCD",
                      table->member->target.name);
            return FAIL_ADVISING(error, "Register it as a user table instead.");
        }
        const CcdProgress progress = describe_progress(sink, block, table);
        if (registration && (written || registration->synchpoint == NO_NUMBER) &&
            !registration_publish_ccd(sink->session, registration, &progress, error))
            return false;
    }
    return true;
}
