#include "engine/load/load.h"

#include "engine/load/builder.h"
#include "engine/load/merge.h"
#include "engine/load/order.h"
#include "engine/load/orphans.h"
#include "engine/load/overlay.h"
#include "engine/load/reader.h"
#include "engine/load/rejects.h"
#include "engine/load/relay.h"
#include "engine/load/routes.h"
#include "engine/load/survey.h"
#include "engine/load/writer.h"

#include <stdlib.h>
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
                  : !orphans_drop(&flow->writer, flow->transfer, &batch->rows, error) ||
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

static bool fill(Job *job, Transfer *transfer, Error *error)
{
    bool relayed = false;
    transfer->mapping.layout.is_new = transfer->blueprint && !job->target->dialect->ddl_commits;
    const bool ok =
        relay_try(job, transfer, &relayed, error) && (relayed || fill_by_batches(job, transfer, error));
    transfer->mapping.layout.is_new = false;
    return ok;
}

static bool has_hints(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].from->type.is_hint)
            return true;
    return false;
}

/* Where a table cannot be made anew after its first row, its types must be right at once. */
static bool is_surveyed_first(const Job *job, const Mapping *mapping)
{
    return survey_may_help(mapping, true) || (job->target->dialect->schema->finishes_first &&
                                              survey_may_help(mapping, false) && has_hints(mapping));
}

/* Declared types nearly always hold, so the source is read twice only once a value has shown that they do
 * not. */
static bool fill_new(Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    if (!session_begin(job->target, ACCESS_WRITE, error))
        return false;
    if (session_end(job->target, fill(job, transfer, error), error))
        return true;
    if (error->id != MSG_REFUSED_VALUE || !survey_may_help(mapping, false) || is_surveyed_first(job, mapping))
        return false;

    Type *types = survey_declared(mapping, job->arena);
    bool widened = false;
    Error refusal = {0};
    error_move(&refusal, error);
    const bool surveyed = survey_run(job, mapping, types, &widened, error);
    if (surveyed && !widened)
        error_move(error, &refusal);
    error_clear(&refusal);
    return surveyed && widened &&
           session_execute(job->target, error, "DROP TABLE %T", &mapping->target_name) &&
           builder_create(job, transfer, types, error) && fill(job, transfer, error);
}

static bool create_missing(Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    Type *types = survey_declared(mapping, job->arena);
    bool widened = false;
    return (!is_surveyed_first(job, mapping) || survey_run(job, mapping, types, &widened, error)) &&
           builder_create(job, transfer, types, error);
}

/* Binds the mapping where another source has created the table since the job was planned. */
static bool adopt(Job *job, Transfer *transfer, Error *error)
{
    Mapping *mapping = &transfer->mapping;
    Table *table = NULL;
    if (!job->target->dialect->schema->describe(job->target, &mapping->target_name, job->arena, &table,
                                                error))
        return false;
    if (!table)
        return true;
    mapping->creates = false;
    transfer->blueprint = NULL;
    transfer->steps = (StepList){0};
    transfer->notes = (TextList){0};
    return mapping_bind(mapping, table, job->arena, error) &&
           route_check_target(mapping,
                              (TargetRules){.may_have_rows = transfer->loading != LOADING_REPLACE,
                                            .options = "Give each source a tag of its own."},
                              error);
}

/* Of several sources that create one table at once, the server makes all but the first wait, and then fail.
 */
static bool create_shared(Job *job, Transfer *transfer, Error *error)
{
    Error failure = {0};
    if (!adopt(job, transfer, error))
        return false;
    if (transfer->mapping.to || create_missing(job, transfer, &failure))
        return true;
    const bool adopted = failure.id == MSG_SQL && adopt(job, transfer, error) && transfer->mapping.to;
    if (!adopted && !transfer->mapping.to)
        error_move(error, &failure);
    error_clear(&failure);
    return adopted;
}

static bool lock_existing(Job *job, Transfer *transfer, Error *error)
{
    const Table *table = transfer->mapping.to;
    if (table->triggers.count > 0)
        transfer_note(job, transfer, MSG_NOT_CARRIED,
                      "the target's own triggers fire for the rows that dpr writes: %s",
                      texts_join(job->arena, &table->triggers, ", "));
    if (transfer->mapping.slice)
        return !job->kept_in_step || builder_ensure_shared_index(job, transfer, error);
    return session_lock(job->target, table, LOCK_TO_LOAD, error);
}

/* Rows can stream in as they are read where no foreign key could make the order matter. */
static bool can_fill_in_bulk(Job *job, const TransferList *family, bool *bulk, Error *error)
{
    const GroupList groups = order_groups(family, job->arena);
    *bulk = true;
    for (size_t i = 0; i < groups.count; i++)
        *bulk = *bulk && !(groups.items[i].cyclic && job->target->dialect->rows->stage);
    for (size_t i = 0; *bulk && i < family->count; i++) {
        /* An upsert must find the keys that the source repeats, whatever the table holds. */
        *bulk = family->items[i]->load && family->items[i]->loading != LOADING_UPSERT;
        if (*bulk && family->items[i]->loading != LOADING_APPEND &&
            !load_is_empty(&family->items[i]->mapping, bulk, error))
            return false;
    }
    return true;
}

/* Before any lock is taken, for this may wait for another source, which must then not wait for this one. */
static bool create_all(Job *job, Error *error)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        job->culprit = transfer;
        if (!transfer->mapping.to && !(transfer->mapping.tag.column ? create_shared(job, transfer, error)
                                                                    : create_missing(job, transfer, error)))
            return false;
    }
    return true;
}

/* Foreign keys come last, for they need the indexes of their parents. */
static bool finish_while_empty(Job *job, Error *error)
{
    for (Phase phase = PHASE_INDEXES; phase <= PHASE_REFERENCES; phase++) {
        for (size_t i = 0; i < job->transfers.count; i++) {
            Transfer *transfer = job->transfers.items[i];
            job->culprit = transfer;
            if (!transfer->blueprint)
                continue;
            if (!builder_finish(job, transfer, phase, error) ||
                (phase == PHASE_INDEXES && job->kept_in_step && !builder_ensure_index(job, transfer, error)))
                return false;
            transfer->steps.count = phase == PHASE_REFERENCES ? 0 : transfer->steps.count;
        }
    }
    return true;
}

bool load_create(Job *job, Error *error)
{
    return create_all(job, error) && finish_while_empty(job, error);
}

static bool sort_out(Job *job, TransferList *in_bulk, TransferList *merged, Error *error)
{
    TransferList existing = {0};
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        const bool missing = transfer->blueprint != NULL;
        job->culprit = transfer;
        if (!missing && transfer->load && !lock_existing(job, transfer, error))
            return false;
        TransferList *list =
            missing || (transfer->load && transfer->mapping.keeps == KEEP_ALL) ? in_bulk : &existing;
        *LIST_PUSH(job->arena, *list) = transfer;
    }

    const FamilyList families = order_families(&existing, job->arena);
    for (size_t f = 0; f < families.count; f++) {
        bool bulk = false;
        if (!can_fill_in_bulk(job, &families.items[f], &bulk, error))
            return false;
        TransferList *list = bulk ? in_bulk : merged;
        for (size_t i = 0; i < families.items[f].count; i++)
            *LIST_PUSH(job->arena, *list) = families.items[f].items[i];
    }
    return true;
}

static bool merge_all(Job *job, const TransferList *transfers, Error *error)
{
    for (size_t i = 0; i < transfers->count; i++) {
        Transfer *transfer = transfers->items[i];
        job->culprit = transfer;
        if ((transfer->load || transfer->truncated) && !transfer->compared &&
            !load_compare(job, transfer, error))
            return false;
    }
    job->culprit = NULL;
    return merge_deltas(job, transfers, error);
}

/*
 * Where foreign keys stand from the start, and a row comes before the one that it refers to, the server looks
 * for the referring rows at every insert. So the tables of a cycle get their indexes first there.
 */
static bool fill_group(Job *job, const Group *group, Error *error)
{
    const bool indexes_first = group->cyclic && !job->target->dialect->rows->stage;
    for (size_t i = 0; i < group->transfers.count; i++) {
        Transfer *transfer = group->transfers.items[i];
        const Table *indexed = indexes_first ? transfer->blueprint : NULL;
        job->culprit = transfer;
        if ((indexed && !builder_finish(job, transfer, PHASE_INDEXES, error)) ||
            !(transfer->blueprint ? fill_new(job, transfer, error) : fill(job, transfer, error)))
            return false;
        log_progress(job->target->log, (Progress){"indexing", transfer->mapping.label,
                                                  transfer->tally.inserted, transfer->tally.inserted});
        if (transfer->blueprint != indexed && !builder_finish(job, transfer, PHASE_INDEXES, error))
            return false;
    }
    return true;
}

static bool finish_loaded(Job *job, Error *error)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        const bool needs_index = job->kept_in_step && (transfer->blueprint || !transfer->mapping.slice);
        job->culprit = transfer;
        if (transfer->load &&
            (!builder_finish(job, transfer, PHASE_REFERENCES, error) ||
             (needs_index && !builder_ensure_index(job, transfer, error)) ||
             (!transfer->keeps_counters && !builder_advance_counters(job, transfer, error))))
            return false;
    }
    job->culprit = NULL;
    return true;
}

bool load_run(Job *job, Error *error)
{
    TransferList in_bulk = {0};
    TransferList merged = {0};
    const char *defer = job->target->dialect->rows->defer_constraints;
    if ((defer && !session_execute(job->target, error, "%s", defer)) || !create_all(job, error) ||
        (job->target->dialect->schema->finishes_first && !finish_while_empty(job, error)) ||
        !sort_out(job, &in_bulk, &merged, error))
        return false;
    orphans_prepare(job);
    if (!merge_all(job, &merged, error))
        return false;

    const GroupList groups = order_groups(&in_bulk, job->arena);
    for (size_t i = 0; i < groups.count; i++)
        if (!fill_group(job, &groups.items[i], error))
            return false;
    return finish_loaded(job, error);
}
