#include "engine/load/load.h"

#include "engine/load/builder.h"
#include "engine/load/merge.h"
#include "engine/load/order.h"
#include "engine/load/orphans.h"
#include "engine/load/parallel.h"
#include "engine/load/routes.h"
#include "engine/load/survey.h"
#include "engine/load/target_triggers.h"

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
    if (session_end(job->target, flow_fill(job, transfer, error), error))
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
           builder_create(job, transfer, types, error) && flow_fill(job, transfer, error);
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
            !(transfer->blueprint ? fill_new(job, transfer, error) : flow_fill(job, transfer, error)))
            return false;
        log_progress(job->target->log, (Progress){"indexing", transfer->mapping.label,
                                                  transfer->tally.inserted, transfer->tally.inserted});
        if (transfer->blueprint != indexed && !builder_finish(job, transfer, PHASE_INDEXES, error))
            return false;
    }
    return true;
}

static bool fill_in_order(Job *job, const TransferList *transfers, Error *error)
{
    const GroupList groups = order_groups(transfers, job->arena);
    for (size_t i = 0; i < groups.count; i++)
        if (!fill_group(job, &groups.items[i], error))
            return false;
    return true;
}

static bool fill_all(Job *job, const TransferList *transfers, Error *error)
{
    Crew *crew = NULL;
    TransferList kept = *transfers;
    TransferList returned = {0};
    const bool ok = parallel_start(job, &kept, &crew, error) && fill_in_order(job, &kept, error) &&
                    parallel_collect(crew, &returned, error);
    parallel_stop(crew);
    return ok && fill_in_order(job, &returned, error);
}

static bool finish_loaded(Job *job, Error *error)
{
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        const bool needs_index = job->kept_in_step && (transfer->blueprint || !transfer->mapping.slice);
        job->culprit = transfer;
        if (transfer->load && (!builder_finish(job, transfer, PHASE_REFERENCES, error) ||
                               (needs_index && !builder_ensure_index(job, transfer, error)) ||
                               (!transfer->keeps_counters && !builder_finish_counters(job, transfer, error))))
            return false;
    }
    job->culprit = NULL;
    return true;
}

static bool write_tables(Job *job, Error *error)
{
    TransferList in_bulk = {0};
    TransferList merged = {0};
    if (!create_all(job, error) ||
        (job->target->dialect->schema->finishes_first && !finish_while_empty(job, error)) ||
        !sort_out(job, &in_bulk, &merged, error))
        return false;
    orphans_prepare(job);
    return merge_all(job, &merged, error) && fill_all(job, &in_bulk, error) && finish_loaded(job, error);
}

bool load_run(Job *job, Error *error)
{
    return target_triggers_write(job, write_tables, error);
}
