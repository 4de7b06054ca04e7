#include "engine/load/table_load.h"

#include "engine/reader.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"
#include "engine/write/trigger_check.h"
#include "engine/write/writer.h"

#include <string.h>

/* The source's rows of one table on their way, into the target or into a net. */
typedef struct Flow {
    TableWrite *table_write;
    Writer writer;
    Net *net;
    Progress progress;
} Flow;

bool table_load_target_is_empty(const Mapping *mapping, bool *empty, Error *error)
{
    Arena arena = {0};
    Session *target = mapping->target;
    int64_t any = 0;
    const bool ok = session_query_first(target, &any, error, "SELECT 1 FROM %s t WHERE %s",
                                        target->dialect->rows->own_rows(target, mapping->to, &arena),
                                        mapping->slice ? mapping->slice : "1 = 1");
    arena_free(&arena);
    *empty = any == 0;
    return ok;
}

bool table_load_estimate(Session *reader, const Mapping *mapping, int64_t *rows, Error *error)
{
    *rows = mapping->where ? 0 : mapping->from->estimated_rows;
    if (*rows > 0 || !reader->log->progress || mapping->group_by || mapping->from->kind == TABLE_VIEW ||
        mapping->from->kind == TABLE_EXTERNAL)
        return true;
    Arena arena = {0};
    const bool ok = session_query_integer(reader, rows, error, "SELECT count(*) FROM %s",
                                          mapping_select_source(mapping, &arena).from);
    arena_free(&arena);
    return ok;
}

static bool skip_misfit(const Flow *flow, const Value *row, Value *fitted, Arena *arena, Error *error)
{
    const Mapping *mapping = flow->table_write->mapping;
    return rejects_take(flow->table_write->rejects, REJECT_UNCONVERTIBLE, row, 1, error) &&
           (!flow->net || !mapping->keyed || !mapping_fit_key(mapping, row, fitted, arena) ||
            net_add(flow->net, fitted, mapping->to_types, HELD, error));
}

/* On any thread, unless it may skip rows. */
static bool fit_batch(void *context, Batch *batch, Error *error)
{
    const Flow *flow = context;
    Value *fitted = ARENA_ARRAY(&batch->arena, Value, batch->rows.width);
    size_t kept = 0;
    for (size_t r = 0; r < batch->rows.count; r++) {
        const Value *row = rows_at(&batch->rows, r);
        if (mapping_fit(flow->table_write->mapping, row, fitted, &batch->arena, error))
            memcpy(rows_at(&batch->rows, kept++), fitted, batch->rows.width * sizeof(Value));
        else if (!skip_misfit(flow, row, fitted, &batch->arena, error))
            return false;
    }
    batch->rows.count = kept;
    return true;
}

static bool add_batch(Flow *flow, const Batch *batch, Sign sign, Error *error)
{
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!net_add(flow->net, rows_at(&batch->rows, r), flow->table_write->mapping->to_types, sign, error))
            return false;
    return true;
}

static bool take_source_batch(void *context, Batch *batch, Error *error)
{
    Flow *flow = context;
    const Mapping *mapping = flow->table_write->mapping;
    flow->progress.done += (int64_t)batch->rows.count;
    if (flow->table_write->rejects && !fit_batch(flow, batch, error))
        return false;
    if (flow->net ? !add_batch(flow, batch, PLUS, error)
                  : !trigger_check_expect_rows(flow->table_write, &batch->rows, error) ||
                        !orphans_drop(&flow->writer, flow->table_write, &batch->rows, error) ||
                        !writer_write(&flow->writer, flow->table_write, &mapping->row_desc, WRITE_INSERT,
                                      &batch->rows, NULL, error))
        return false;
    log_progress(mapping->target->log, flow->progress);
    return true;
}

static bool take_target_batch(void *context, Batch *batch, Error *error)
{
    return add_batch(context, batch, MINUS, error);
}

static bool read_source(WriteSet *write_set, Flow *flow, Error *error)
{
    const Mapping *mapping = flow->table_write->mapping;
    const Selection selection = mapping_select_source(mapping, write_set->arena);
    const ReadRequest reading = {.session = write_set->reader,
                                 .selection = &selection,
                                 .limits = write_set->ctx->limits.batch,
                                 .prepare = flow->table_write->rejects ? NULL : fit_batch,
                                 .consume = take_source_batch,
                                 .context = flow,
                                 .consumer_needs_session =
                                     !flow->net && write_set->reader == write_set->target};
    flow->progress = (Progress){.activity = flow->net ? "comparing" : "loading", .table = mapping->label};
    if (write_set->ctx->dry_run)
        return true;
    if (!table_load_estimate(write_set->reader, mapping, &flow->progress.expected, error))
        return false;
    log_progress(write_set->target->log, flow->progress);
    return reader_run(&reading, error);
}

static bool add_kept_row(void *context, const DeltaRow *row, Error *error)
{
    const Flow *flow = context;
    for (int64_t copy = 0; row->after && copy < row->copies; copy++)
        if (!net_add(flow->net, row->after, flow->table_write->mapping->to_types, PLUS, error))
            return false;
    return true;
}

bool load_find_differences(WriteSet *write_set, TableWrite *table_write, Delta *differences, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    const Limits *limits = &write_set->ctx->limits;
    const Selection selection = mapping_select_target(mapping, write_set->arena);
    Flow flow = {.table_write = table_write,
                 .net = net_new(mapping_rules(mapping, NET_MERGE, write_set->arena), limits->sort_bytes)};
    const ReadRequest present = {.session = write_set->target,
                                 .selection = &selection,
                                 .limits = limits->batch,
                                 .consume = take_target_batch,
                                 .context = &flow};
    const Delta kept = table_write->delta;
    *differences = (Delta){0};
    DeltaOutput output = table_write_output(write_set, table_write);
    output.delta = differences;

    const bool replaces = table_write->loading == LOAD_REPLACE;
    const bool ok = (table_write->load ? read_source(write_set, &flow, error)
                                       : delta_each(&kept, &write_set->spool, mapping->row_desc.width,
                                                    ALL_KINDS, add_kept_row, &flow, error)) &&
                    (write_set->ctx->dry_run || !replaces || reader_run(&present, error)) &&
                    delta_fill(output, flow.net, INPUT_MERGE_ROWS, error);
    net_free(flow.net);
    return ok;
}

bool table_load_compare(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    table_write->upserts = false;
    return load_find_differences(write_set, table_write, &table_write->delta, error) &&
           (table_write->loading == LOAD_REPLACE || load_match_existing(write_set, table_write, error));
}

static bool fill_by_batches(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    /* A table that dpr has just made has no constraint yet that a fitted row could break. */
    Flow flow = {.table_write = table_write,
                 .writer = {.write_set = write_set,
                            .name_rows = !table_write->table_design || table_write->rejects ||
                                         write_set->target->dialect->schema->finishes_first,
                            .tolerance = TOLERATE_REPEATS}};
    const bool ok = read_source(write_set, &flow, error);
    table_write->row_counts =
        (RowCounts){.inserted = flow.progress.done - rejects_count(table_write->rejects)};
    return ok;
}

bool table_load_insert_all(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    bool relayed = false;
    const Mapping *planned = table_write->mapping;
    Mapping filling = *planned;
    filling.row_desc.is_new = table_write->table_design && !write_set->target->dialect->ddl_commits;
    table_write->mapping = &filling;
    const bool ok = relay_try(write_set, table_write, &relayed, error) &&
                    (relayed || fill_by_batches(write_set, table_write, error));
    table_write->mapping = planned;
    return ok;
}

typedef struct Watch {
    const Log *log;
    Progress progress;
} Watch;

static bool report(void *context, int64_t rows, Error *error)
{
    Watch *watch = context;
    watch->progress.done = rows;
    log_progress(watch->log, watch->progress);
    return log_may_continue(watch->log, error);
}

bool relay_try(WriteSet *write_set, TableWrite *table_write, bool *relayed, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    Session *target = write_set->target;
    const RowOps *ops = target->dialect->rows;
    *relayed = false;
    if (!ops->relay || write_set->ctx->dry_run || !mapping_is_exact(mapping) || table_write->rejects ||
        mapping->tag.column || table_write->check)
        return true;

    const Selection selection = mapping_select_source(mapping, write_set->arena);
    Watch watch = {target->log, {.activity = "loading", .table = mapping->label}};
    const Relay relay = {write_set->reader, &selection, &mapping->row_desc, report, &watch};
    if (!ops->can_relay(target, &relay))
        return true;
    if (!table_load_estimate(write_set->reader, mapping, &watch.progress.expected, error) ||
        !report(&watch, 0, error) || !session_begin(target, ACCESS_WRITE, error))
        return false;

    int64_t rows = 0;
    *relayed = session_end(target, ops->relay(target, &relay, &rows, error), error);
    if (*relayed) {
        table_write->row_counts = (RowCounts){.inserted = rows};
        return report(&watch, rows, error);
    }
    if (write_set->reader->connection.failed)
        return false;
    if (!error_is_caused_by_rows(error))
        return error->id != MSG_INTERRUPTED && FAIL_IN(error, "table %s", mapping->label);
    error_clear(error);
    return true;
}

typedef struct Overlay {
    const TableWrite *table_write;
    Net *net;
    const Rows *rows;
} Overlay;

static void refuse(const Mapping *mapping, const Value *row, const Value *found, bool same_key, Error *error)
{
    Arena arena = {0};
    const char *key = mapping_show_key(mapping, row, &arena);
    if (same_key)
        error_set(error, MSG_DUPLICATE_KEY, "table %s, row %s: the target has a row with this key already",
                  mapping->label, key);
    else
        error_set(error, MSG_DUPLICATE_KEY,
                  "table %s, row %s: the target has the row %s, and takes the two keys for one",
                  mapping->label, key, mapping_show_key(mapping, found, &arena));
    error_advise(error, "%s, or add --skip-bad-rows to leave such rows out.",
                 same_key ? "Use --upsert to update it" : "Spell them alike");
    arena_free(&arena);
}

/* A rejected row is taken out of the sum again. */
static bool meet(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    const Overlay *overlay = context;
    const Mapping *mapping = overlay->table_write->mapping;
    const Value *row = rows_at(overlay->rows, index);
    if (same_key && overlay->table_write->loading == LOAD_UPSERT)
        return net_add(overlay->net, found, mapping->to_types, MINUS, error);
    refuse(mapping, row, found, same_key, error);
    return rejects_take(overlay->table_write->rejects, REJECT_UNCONVERTIBLE, row, 1, error) &&
           net_add(overlay->net, row, mapping->to_types, MINUS, error);
}

static bool take_rows(const DeltaScan *pass, const Rows *rows, Error *error)
{
    Overlay *overlay = pass->context;
    overlay->rows = rows;
    for (size_t r = 0; r < rows->count; r++)
        if (!net_add(overlay->net, rows_at(rows, r), pass->table_write->mapping->to_types, PLUS, error))
            return false;
    return lookup_rows(table_write_lookup(pass->writer->write_set, pass->table_write, false), rows, meet,
                       overlay, error);
}

bool load_match_existing(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    if (!mapping->keyed)
        return true;
    Writer writer = {.write_set = write_set};
    Overlay overlay = {.table_write = table_write,
                       .net = net_new(mapping_rules(mapping, NET_MERGE, write_set->arena),
                                      write_set->ctx->limits.sort_bytes)};
    bool ok = delta_scan_run(&(DeltaScan){.writer = &writer,
                                          .table_write = table_write,
                                          .kinds = ALL_KINDS,
                                          .take = take_rows,
                                          .context = &overlay},
                             error);
    table_write->delta = (Delta){0};
    ok = ok && delta_fill(table_write_output(write_set, table_write), overlay.net, INPUT_FITTED_ROWS, error);
    net_free(overlay.net);
    return ok;
}

bool table_load_begin_snapshot(Session *reader, Mappings mappings, Error *error)
{
    if (!session_begin(reader, ACCESS_READ, error))
        return false;
    for (size_t i = 0; i < mappings.count; i++) {
        const Mapping *mapping = mappings.items[i];
        if (!mapping->is_query && !session_lock(reader, mapping->from, LOCK_TO_READ, error)) {
            session_rollback(reader);
            return false;
        }
    }
    return true;
}
