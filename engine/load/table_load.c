#include "engine/load/table_load.h"

#include "engine/reader.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"
#include "engine/write/trigger_check.h"
#include "engine/write/writer.h"

#include <string.h>

/* The state of reading one table's rows, which go to `net` if there is one, and otherwise to the target. */
typedef struct RowLoad {
    TableWrite *table_write;
    Writer writer;
    Net *net;
    Progress progress;
} RowLoad;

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
    *rows = mapping->staged  ? staged_rows_estimate(mapping->staged)
            : mapping->where ? 0
                             : mapping->from->estimated_rows;
    if (*rows > 0 || mapping->staged || !reader->log->progress || mapping->group_by ||
        mapping->from->kind == TABLE_VIEW || mapping->from->kind == TABLE_EXTERNAL)
        return true;
    Arena arena = {0};
    const bool ok = session_query_integer(reader, rows, error, "SELECT count(*) FROM %s",
                                          mapping_select_source(mapping, &arena).from);
    arena_free(&arena);
    return ok;
}

static bool reject_unconvertible(const RowLoad *load, const Value *row, Value *fitted, Arena *arena,
                                 Error *error)
{
    const Mapping *mapping = load->table_write->mapping;
    return rejects_take(load->table_write->rejects, REJECT_UNCONVERTIBLE, row, 1, error) &&
           (!load->net || !mapping->keyed || !mapping_fit_key(mapping, row, fitted, arena) ||
            net_add(load->net, fitted, mapping->to_types, HELD, error));
}

/* Runs on either of the reader's threads, unless it may skip rows. */
static bool fit_batch(void *context, Batch *batch, Error *error)
{
    const RowLoad *load = context;
    Value *fitted = ARENA_ARRAY(&batch->arena, Value, batch->rows.width);
    size_t kept = 0;
    for (size_t r = 0; r < batch->rows.count; r++) {
        const Value *row = rows_at(&batch->rows, r);
        if (mapping_fit(load->table_write->mapping, row, fitted, &batch->arena, error))
            memcpy(rows_at(&batch->rows, kept++), fitted, batch->rows.width * sizeof(Value));
        else if (!reject_unconvertible(load, row, fitted, &batch->arena, error))
            return false;
    }
    batch->rows.count = kept;
    return true;
}

static bool add_batch(RowLoad *load, const Batch *batch, Sign sign, Error *error)
{
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!net_add(load->net, rows_at(&batch->rows, r), load->table_write->mapping->to_types, sign, error))
            return false;
    return true;
}

static bool take_source_batch(void *context, Batch *batch, Error *error)
{
    RowLoad *load = context;
    const Mapping *mapping = load->table_write->mapping;
    load->progress.done += (int64_t)batch->rows.count;
    if (load->table_write->rejects && !fit_batch(load, batch, error))
        return false;
    if (load->net ? !add_batch(load, batch, PLUS, error)
                  : !trigger_check_expect_rows(load->table_write, &batch->rows, error) ||
                        !orphans_drop(&load->writer, load->table_write, &batch->rows, error) ||
                        !writer_write(&load->writer, load->table_write, &mapping->row_desc, WRITE_INSERT,
                                      &batch->rows, NULL, error))
        return false;
    log_progress(mapping->target->log, load->progress);
    return true;
}

static bool take_target_batch(void *context, Batch *batch, Error *error)
{
    return add_batch(context, batch, MINUS, error);
}

static bool read_source(WriteSet *write_set, RowLoad *load, Error *error)
{
    const Mapping *mapping = load->table_write->mapping;
    const Selection selection = mapping_select_source(mapping, write_set->arena);
    const ReadRequest request = {.session = write_set->reader,
                                 .selection = &selection,
                                 .staged = mapping->staged,
                                 .limits = write_set->ctx->limits.batch,
                                 .prepare = load->table_write->rejects ? NULL : fit_batch,
                                 .consume = take_source_batch,
                                 .context = load,
                                 .consumer_needs_session =
                                     !load->net && write_set->reader == write_set->target};
    load->progress = (Progress){.activity = load->net ? "comparing" : "loading", .table = mapping->label};
    if (write_set->ctx->dry_run)
        return true;
    if (!table_load_estimate(write_set->reader, mapping, &load->progress.expected, error))
        return false;
    log_progress(write_set->target->log, load->progress);
    return reader_run(&request, error);
}

typedef struct RowVisit {
    RowVisitor *visit;
    void *context;
} RowVisit;

static bool visit_batch(void *context, Batch *batch, Error *error)
{
    const RowVisit *each = context;
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!each->visit(each->context, rows_at(&batch->rows, r), error))
            return false;
    return true;
}

bool table_load_each_row(const WriteSet *write_set, const Mapping *mapping, RowVisitor *visit, void *context,
                         Error *error)
{
    const Selection selection = mapping_select_source(mapping, write_set->arena);
    return reader_run(&(ReadRequest){.session = write_set->reader,
                                     .selection = &selection,
                                     .staged = mapping->staged,
                                     .limits = write_set->ctx->limits.batch,
                                     .consume = visit_batch,
                                     .context = &(RowVisit){visit, context}},
                      error);
}

static bool fill_by_batches(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    /* A table that dpr has just made has no constraint yet that a fitted row could break. */
    RowLoad load = {.table_write = table_write,
                    .writer = {.write_set = write_set,
                               .name_rows = !table_write->table_design || table_write->rejects ||
                                            write_set->target->dialect->schema->finishes_first,
                               .tolerance = TOLERATE_REPEATS}};
    const bool ok = read_source(write_set, &load, error);
    table_write->row_counts =
        (RowCounts){.inserted = load.progress.done - rejects_count(table_write->rejects)};
    return ok;
}

typedef struct RelayProgress {
    const Log *log;
    const Session *reader;
    Progress progress;
} RelayProgress;

static bool report(void *context, int64_t rows, Error *error)
{
    RelayProgress *reporter = context;
    reporter->progress.done = rows;
    log_progress(reporter->log, reporter->progress);
    return log_may_continue(reporter->log, error) && session_may_read_on(reporter->reader, error);
}

/* Passes the rows on undecoded. Unless it sets `relayed`, nothing has been written. That includes the case
 * that the target refuses a row: the ordinary load then meets the same row, and can name it. */
static bool try_relay(WriteSet *write_set, TableWrite *table_write, bool *relayed, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    Session *target = write_set->target;
    const RowOps *ops = target->dialect->rows;
    *relayed = false;
    if (!ops->relay || write_set->ctx->dry_run || !mapping_is_exact(mapping) || table_write->rejects ||
        mapping->tag.column || table_write->check || mapping->staged)
        return true;

    const Selection selection = mapping_select_source(mapping, write_set->arena);
    RelayProgress reporter = {
        target->log, write_set->reader, {.activity = "loading", .table = mapping->label}};
    const Relay relay = {write_set->reader, &selection, &mapping->row_desc, report, &reporter};
    if (!ops->can_relay(target, &relay))
        return true;
    if (!table_load_estimate(write_set->reader, mapping, &reporter.progress.expected, error) ||
        !report(&reporter, 0, error) || !session_begin(target, ACCESS_WRITE, error))
        return false;

    int64_t rows = 0;
    *relayed = session_end(target, ops->relay(target, &relay, &rows, error), error);
    if (*relayed) {
        table_write->row_counts = (RowCounts){.inserted = rows};
        reporter.progress.done = rows;
        log_progress(target->log, reporter.progress);
        return log_may_continue(target->log, error);
    }
    if (write_set->reader->connection.failed)
        return false;
    if (!error_is_caused_by_rows(error))
        return error->id != MSG_INTERRUPTED && FAIL_IN(error, "table %s", mapping->label);
    error_clear(error);
    return true;
}

bool table_load_insert_all(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    bool relayed = false;
    const Mapping *planned = table_write->mapping;
    Mapping filling = *planned;
    filling.row_desc.is_new = table_write->table_design && !write_set->target->dialect->ddl_commits;
    table_write->mapping = &filling;
    const bool ok = try_relay(write_set, table_write, &relayed, error) &&
                    (relayed || fill_by_batches(write_set, table_write, error));
    table_write->mapping = planned;
    return ok;
}

/* ---- Comparing with the target's rows ---- */

typedef struct KeyMatch {
    const TableWrite *table_write;
    Net *net;
    const Rows *rows;
} KeyMatch;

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

/* A rejected row is subtracted from the net again. */
static bool handle_existing_row(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    const KeyMatch *match = context;
    const Mapping *mapping = match->table_write->mapping;
    const Value *row = rows_at(match->rows, index);
    if (same_key && match->table_write->loading == LOAD_UPSERT)
        return net_add(match->net, found, mapping->to_types, MINUS, error);
    refuse(mapping, row, found, same_key, error);
    return rejects_take(match->table_write->rejects, REJECT_UNCONVERTIBLE, row, 1, error) &&
           net_add(match->net, row, mapping->to_types, MINUS, error);
}

static bool take_rows(const DeltaScan *scan, const Rows *rows, Error *error)
{
    KeyMatch *match = scan->context;
    match->rows = rows;
    for (size_t r = 0; r < rows->count; r++)
        if (!net_add(match->net, rows_at(rows, r), scan->table_write->mapping->to_types, PLUS, error))
            return false;
    return lookup_rows(table_write_lookup(scan->writer->write_set, scan->table_write, false), rows,
                       handle_existing_row, match, error);
}

/* For --append and --upsert. The delta holds the source's rows as inserts, and becomes the changes that they
 * make to the rows which the table has. Only the rows with their keys are read. */
static bool match_existing_rows(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    if (!mapping->keyed)
        return true;
    Writer writer = {.write_set = write_set};
    KeyMatch match = {.table_write = table_write,
                      .net = net_new(mapping_rules(mapping, NET_MERGE, write_set->arena),
                                     write_set->ctx->limits.sort_bytes)};
    bool ok = delta_scan_run(&(DeltaScan){.writer = &writer,
                                          .table_write = table_write,
                                          .kinds = ALL_KINDS,
                                          .take = take_rows,
                                          .context = &match},
                             error);
    table_write->delta = (Delta){0};
    ok = ok && delta_fill(table_write_output(write_set, table_write), match.net, INPUT_FITTED_ROWS, error);
    net_free(match.net);
    return ok;
}

static bool add_kept_row(void *context, const DeltaRow *row, Error *error)
{
    const RowLoad *load = context;
    for (int64_t copy = 0; row->after && copy < row->copies; copy++)
        if (!net_add(load->net, row->after, load->table_write->mapping->to_types, PLUS, error))
            return false;
    return true;
}

bool table_load_find_differences(WriteSet *write_set, TableWrite *table_write, Delta *differences,
                                 Error *error)
{
    const Mapping *mapping = table_write->mapping;
    const Limits *limits = &write_set->ctx->limits;
    const Selection selection = mapping_select_target(mapping, write_set->arena);
    RowLoad load = {.table_write = table_write,
                    .net = net_new(mapping_rules(mapping, NET_MERGE, write_set->arena), limits->sort_bytes)};
    const ReadRequest present = {.session = write_set->target,
                                 .selection = &selection,
                                 .limits = limits->batch,
                                 .consume = take_target_batch,
                                 .context = &load};
    const Delta kept = table_write->delta;
    *differences = (Delta){0};
    DeltaOutput output = table_write_output(write_set, table_write);
    output.delta = differences;

    const bool replaces = table_write->loading == LOAD_REPLACE;
    const bool ok = (table_write->load ? read_source(write_set, &load, error)
                                       : delta_each(&kept, &write_set->spool, mapping->row_desc.width,
                                                    ALL_KINDS, add_kept_row, &load, error)) &&
                    (write_set->ctx->dry_run || !replaces || reader_run(&present, error)) &&
                    delta_fill(output, load.net, INPUT_MERGE_ROWS, error);
    net_free(load.net);
    return ok;
}

bool table_load_compare(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    table_write->upserts = false;
    return table_load_find_differences(write_set, table_write, &table_write->delta, error) &&
           (table_write->loading == LOAD_REPLACE || match_existing_rows(write_set, table_write, error));
}

bool table_load_lock(LockWatch *watch, Session *reader, const Mapping *mapping, Error *error)
{
    if (!mapping->is_query && !session_lock(reader, mapping->from, LOCK_TO_READ, error))
        return false;
    Arena arena = {0};
    lock_watch_add(watch, mapping_select_source(mapping, &arena).from);
    arena_free(&arena);
    return true;
}

bool table_load_lock_all(LockWatch *watch, Session *reader, Mappings mappings, Error *error)
{
    for (size_t i = 0; i < mappings.count; i++)
        if (!table_load_lock(watch, reader, mappings.items[i], error))
            return false;
    return true;
}
