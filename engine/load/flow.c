#include "engine/load/flow.h"

#include "engine/load/orphans.h"
#include "engine/load/overlay.h"
#include "engine/load/reader.h"
#include "engine/load/rejects.h"
#include "engine/load/relay.h"
#include "engine/load/trigger_check.h"
#include "engine/load/writer.h"

#include <string.h>

/* The source's rows of one table on their way, into the target or into a net. */
typedef struct Flow {
    Transfer *transfer;
    Writer writer;
    Net *net;
    Progress progress;
} Flow;

bool load_is_empty(const Mapping *mapping, bool *empty, Error *error)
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

bool load_estimate(Session *reader, const Mapping *mapping, int64_t *rows, Error *error)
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
    const Mapping *mapping = &flow->transfer->mapping;
    return rejects_take(mapping, REJECT_MISFIT, row, 1, error) &&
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
        if (mapping_fit(&flow->transfer->mapping, row, fitted, &batch->arena, error))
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
        if (!net_add(flow->net, rows_at(&batch->rows, r), flow->transfer->mapping.to_types, sign, error))
            return false;
    return true;
}

static bool take_source_batch(void *context, Batch *batch, Error *error)
{
    Flow *flow = context;
    const Mapping *mapping = &flow->transfer->mapping;
    flow->progress.done += (int64_t)batch->rows.count;
    if (mapping->rejects && !fit_batch(flow, batch, error))
        return false;
    if (flow->net ? !add_batch(flow, batch, PLUS, error)
                  : !trigger_check_expect_rows(flow->transfer, &batch->rows, error) ||
                        !orphans_drop(&flow->writer, flow->transfer, &batch->rows, error) ||
                        !writer_write(&flow->writer, flow->transfer, &mapping->layout, WRITE_INSERT,
                                      &batch->rows, NULL, error))
        return false;
    log_progress(mapping->target->log, flow->progress);
    return true;
}

static bool take_target_batch(void *context, Batch *batch, Error *error)
{
    return add_batch(context, batch, MINUS, error);
}

static bool read_source(Job *job, Flow *flow, Error *error)
{
    const Mapping *mapping = &flow->transfer->mapping;
    const Selection selection = mapping_select_source(mapping, job->arena);
    const Reading reading = {.session = job->reader,
                             .selection = &selection,
                             .limits = job->workspace->limits.batch,
                             .prepare = mapping->rejects ? NULL : fit_batch,
                             .consume = take_source_batch,
                             .context = flow,
                             .consumer_needs_session = !flow->net && job->reader == job->target};
    flow->progress = (Progress){.activity = flow->net ? "comparing" : "loading", .table = mapping->label};
    if (job->workspace->rehearsal)
        return true;
    if (!load_estimate(job->reader, mapping, &flow->progress.expected, error))
        return false;
    log_progress(job->target->log, flow->progress);
    return reader_run(&reading, error);
}

static bool add_kept_row(void *context, const DeltaRow *row, Error *error)
{
    const Flow *flow = context;
    for (int64_t copy = 0; row->after && copy < row->copies; copy++)
        if (!net_add(flow->net, row->after, flow->transfer->mapping.to_types, PLUS, error))
            return false;
    return true;
}

bool load_compare(Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    const Limits *limits = &job->workspace->limits;
    const Selection selection = mapping_select_target(mapping, job->arena);
    Flow flow = {.transfer = transfer,
                 .net = net_new(mapping_rules(mapping, NET_MERGE, job->arena), limits->sort_bytes)};
    const Reading present = {.session = job->target,
                             .selection = &selection,
                             .limits = limits->batch,
                             .consume = take_target_batch,
                             .context = &flow};
    const Delta kept = transfer->delta;
    transfer->delta = (Delta){0};
    transfer->upserts = false;

    const bool replaces = transfer->loading == LOADING_REPLACE;
    const bool ok = (transfer->load ? read_source(job, &flow, error)
                                    : delta_each(&kept, &job->spool, mapping->layout.width, ALL_KINDS,
                                                 add_kept_row, &flow, error)) &&
                    (job->workspace->rehearsal || !replaces || reader_run(&present, error)) &&
                    delta_fill(&transfer->delta, &job->spool, mapping, flow.net, IN_MERGE, error);
    net_free(flow.net);
    return ok && (replaces || overlay_match(job, transfer, error));
}

static bool fill_by_batches(Job *job, Transfer *transfer, Error *error)
{
    /* A table that dpr has just made has no constraint yet that a fitted row could break. */
    Flow flow = {.transfer = transfer,
                 .writer = {.job = job,
                            .name_rows = !transfer->blueprint || transfer->mapping.rejects ||
                                         job->target->dialect->schema->finishes_first,
                            .tolerance = TOLERATE_REPEATS}};
    const bool ok = read_source(job, &flow, error);
    transfer->tally = (Tally){.inserted = flow.progress.done - rejects_count(transfer->mapping.rejects)};
    return ok;
}

bool flow_fill(Job *job, Transfer *transfer, Error *error)
{
    bool relayed = false;
    transfer->mapping.layout.is_new = transfer->blueprint && !job->target->dialect->ddl_commits;
    const bool ok =
        relay_try(job, transfer, &relayed, error) && (relayed || fill_by_batches(job, transfer, error));
    transfer->mapping.layout.is_new = false;
    return ok;
}
