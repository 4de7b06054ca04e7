#include "engine/load/builder.h"

#include "dialects/definitions.h"
#include "engine/load/blueprint.h"
#include "engine/naming.h"

static const char ROW_INDEX_PREFIX[] = "IBMSNAP_ROWS_";
static const char SHARED_INDEX_PREFIX[] = "IBMSNAP_SLICES_";

static bool take_optional_step(const Job *job, Transfer *transfer, const Step *step, Error *error)
{
    if (!step->sql) {
        transfer_note(job, transfer, MSG_NOT_CARRIED, "%s is not carried", step->optional);
        return true;
    }
    if (!session_begin(job->target, ACCESS_WRITE, error))
        return false;
    if (session_end(job->target, session_take_step(job->target, step, error), error))
        return true;
    if (!error_is_objection(error))
        return false;
    transfer_note(job, transfer, MSG_NOT_CARRIED, "%s is not carried: %s", step->optional,
                  buffer_text(&error->text));
    error_clear(error);
    return true;
}

static bool take_steps(const Job *job, Transfer *transfer, Phase phase, Error *error)
{
    for (size_t i = 0; i < transfer->steps.count; i++) {
        const Step *step = &transfer->steps.items[i];
        if (step->phase != phase)
            continue;
        if (!log_may_continue(job->target->log, error) ||
            !(step->optional ? take_optional_step(job, transfer, step, error)
                             : session_take_step(job->target, step, error)))
            return false;
    }
    return true;
}

static bool create_as_drawn(const Job *job, Transfer *transfer, Error *error)
{
    transfer->steps = (StepList){0};
    const SchemaOps *schema = job->target->dialect->schema;
    schema->create(job->target, transfer->blueprint, job->arena, &transfer->steps);
    if (schema->add_properties)
        schema->add_properties(&transfer->steps, job->target, transfer->blueprint, job->arena);
    else
        steps_add_properties(&transfer->steps, job->target, transfer->blueprint, job->arena);
    return take_steps(job, transfer, PHASE_TABLE, error);
}

static bool try_creating(const Job *job, Transfer *transfer, const Type *types, bool plain, Error *error)
{
    return blueprint_draw(job, transfer, types, plain, error) &&
           session_begin(job->target, ACCESS_WRITE, error) &&
           session_end(job->target,
                       sequences_carry(transfer->mapping.source, job->target, &transfer->sequences, false,
                                       job->arena, &transfer->notes, error) &&
                           create_as_drawn(job, transfer, error),
                       error);
}

bool builder_bind_again(const Job *job, Transfer *transfer, Error *error)
{
    Table *table = NULL;
    return session_describe(job->target, &transfer->mapping.target_name, job->arena, &table, error) &&
           mapping_bind(&transfer->mapping, table, job->arena, error);
}

bool builder_create_as_drawn(const Job *job, Transfer *transfer, Error *error)
{
    return create_as_drawn(job, transfer, error) && builder_bind_again(job, transfer, error);
}

bool builder_create(const Job *job, Transfer *transfer, const Type *types, Error *error)
{
    Mapping *mapping = &transfer->mapping;
    mapping->creates = true;
    if (!try_creating(job, transfer, types, false, error) &&
        !(error_is_objection(error) && try_creating(job, transfer, types, true, error))) {
        if (error_is_objection(error))
            error_advise(
                error, "Create what it needs on the target, or the table itself, and run the command again.");
        return FAIL_IN(error, "cannot create the table %s", mapping->label);
    }
    if (!builder_bind_again(job, transfer, error))
        return false;
    for (size_t i = 0; i < mapping->layout.width; i++) {
        const Column *column = mapping->layout.slots[i].column;
        if (transfer->blueprint->columns.items[i].identity != IDENTITY_NONE &&
            column->identity == IDENTITY_NONE)
            transfer_note(job, transfer, MSG_NOT_CARRIED, "%s no longer numbers new rows by itself",
                          column->name);
    }
    return true;
}

bool builder_finish(const Job *job, Transfer *transfer, Phase phase, Error *error)
{
    if (take_steps(job, transfer, phase, error))
        return true;
    if (error->kind == ERROR_UNIQUE) {
        error->id = MSG_DUPLICATE_KEY;
        error_advise(error,
                     "Two rows of the source have one key, as the target compares keys. Change one of them.");
    }
    return FAIL_IN(error, "table %s", transfer->mapping.label);
}

static const Index *find_row_index(const Table *table, const char *prefix)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].name && text_starts_fold(table->indexes.items[i].name, prefix))
            return &table->indexes.items[i];
    return NULL;
}

static bool plan_index(const Job *job, const Mapping *mapping, Index *index, const char **name)
{
    TextList columns = mapping_key(mapping, job->arena);
    if (mapping->keyed) {
        *index = index_on(&columns, job->arena);
        index->unique = true;
        *name = arena_format(job->arena, "%s_key", mapping->to->name.name);
        return !table_is_unique_on(mapping->to, &columns);
    }
    for (size_t i = 0; i < mapping->layout.width; i++)
        texts_add(job->arena, &columns, mapping->layout.slots[i].column->name);
    const char *prefix = mapping->slice ? SHARED_INDEX_PREFIX : ROW_INDEX_PREFIX;
    *name = arena_format(job->arena, "%s%s", session_fold(job->target, prefix, job->arena),
                         mapping->to->name.name);
    return !find_row_index(mapping->to, prefix) &&
           job->target->dialect->schema->row_index(job->target, mapping->to, &columns, job->arena, index);
}

/* Those who read a table of changes ask for a range of synchpoints. */
static bool plan_range_index(const Job *job, const Mapping *mapping, Index *index)
{
    const Table *table = mapping->to;
    TextList columns = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == FILL_UNIT || mapping->columns.items[i].fill == FILL_SEQUENCE)
            texts_add(job->arena, &columns, mapping->columns.items[i].target_name);
    if (columns.count == 0)
        return false;
    for (size_t i = 0; i < table->indexes.count; i++)
        if (index_is_plain(&table->indexes.items[i]) &&
            text_equal(table->indexes.items[i].terms.items[0].column, columns.items[0]))
            return false;
    *index = index_on(&columns, job->arena);
    return true;
}

static bool ensure_range_index(const Job *job, Transfer *transfer, Error *error)
{
    const Table *table = transfer->mapping.to;
    Index index;
    if (!plan_range_index(job, &transfer->mapping, &index))
        return true;
    return naming_invent(job->target, table->name.schema,
                         arena_format(job->arena, "%s_changes", table->name.name), 0, &(NameList){0},
                         job->arena, &index.name, error) &&
           take_optional_step(job, transfer,
                              &(Step){.sql = job->target->dialect->schema->create_index(job->target, table,
                                                                                        &index, job->arena),
                                      .optional = "the index on the synchpoints"},
                              error);
}

bool builder_ensure_index(const Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    Index index;
    const char *name = NULL;
    if (transfer->blueprint && !builder_bind_again(job, transfer, error))
        return false;
    if (mapping->to->kind != TABLE_VIEW && !ensure_range_index(job, transfer, error))
        return false;
    if (mapping->to->kind == TABLE_VIEW || mapping->keeps == KEEP_ALL ||
        !plan_index(job, mapping, &index, &name))
        return true;
    if (!naming_invent(job->target, mapping->to->name.schema, name, 0, &(NameList){0}, job->arena,
                       &index.name, error))
        return false;

    const Step step = {
        .sql = job->target->dialect->schema->create_index(job->target, mapping->to, &index, job->arena),
        .optional = "the index that finds rows without a key"};
    if (!mapping->keyed)
        return take_optional_step(job, transfer, &step, error);
    if (session_take_step(job->target, &step, error))
        return true;
    if (error->kind == ERROR_UNIQUE)
        error_advise(error, "Remove the rows that repeat a key, or choose another key.");
    return FAIL_IN(error, "table %s needs a unique index on its key", mapping->label);
}

static bool lacks_index(const Job *job, const Mapping *mapping)
{
    Index index;
    const char *name = NULL;
    return mapping->to->kind != TABLE_VIEW &&
           (plan_range_index(job, mapping, &index) ||
            (mapping->keeps != KEEP_ALL && plan_index(job, mapping, &index, &name)));
}

/* The lock is given back unless this source is the one that builds an index. */
bool builder_ensure_shared_index(const Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    if (!lacks_index(job, mapping))
        return true;
    if (!session_begin(job->target, ACCESS_WRITE, error))
        return false;
    bool ok = session_lock(job->target, mapping->to, LOCK_TO_LOAD, error) &&
              builder_bind_again(job, transfer, error);
    const size_t found = mapping->to->indexes.count;
    ok = ok && builder_ensure_index(job, transfer, error) && builder_bind_again(job, transfer, error);
    if (ok && mapping->to->indexes.count > found)
        return session_end(job->target, true, error);
    session_rollback(job->target);
    return ok;
}

static bool drop_row_index(Session *target, const Table *table, const char *prefix, Error *error)
{
    const Index *index = find_row_index(table, prefix);
    const SchemaOps *schema = target->dialect->schema;
    if (!index)
        return true;
    if (!schema->drop_index)
        return session_execute(target, error, "DROP INDEX IF EXISTS %T",
                               &(Name){table->name.schema, index->name});
    Arena arena = {0};
    const bool ok = session_execute(target, error, "%s", schema->drop_index(target, table, index, &arena));
    arena_free(&arena);
    return ok;
}

bool builder_drop_row_index(Session *target, const Table *table, Error *error)
{
    return drop_row_index(target, table, ROW_INDEX_PREFIX, error);
}

bool builder_drop_shared_index(Session *target, const Table *table, Error *error)
{
    return drop_row_index(target, table, SHARED_INDEX_PREFIX, error);
}

bool builder_advance_counter(Session *target, const Table *table, const Column *column, int64_t used,
                             Arena *arena, TextList *notes, Error *error)
{
    if (column->identity == IDENTITY_NONE ||
        (session_begin(target, ACCESS_WRITE, error) &&
         session_end(target, target->dialect->schema->advance_counter(target, table, column, used, error),
                     error)))
        return true;
    error_prefix(error, "%s: the counter of %s could not be set", session_show(target, &table->name, arena),
                 column->name);
    if (!notes || !error_is_objection(error))
        return false;
    texts_add(arena, notes,
              arena_format(arena, "%s %s.", message_code(MSG_NOT_CARRIED), buffer_text(&error->text)));
    error_clear(error);
    return true;
}

bool builder_advance_counters(const Mapping *mapping, Arena *arena, TextList *notes, Error *error)
{
    for (size_t i = 0; i < mapping->layout.width; i++)
        if (!builder_advance_counter(mapping->target, mapping->to, mapping->layout.slots[i].column,
                                     mapping->columns.items[i].from->counter, arena, notes, error))
            return false;
    return true;
}

/* A new table has its sequences already, but got the defaults that name them after it was described. */
bool builder_finish_counters(const Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    SequencePairs sequences = {0};
    const bool ok = transfer->blueprint
                        ? transfer->sequences.count == 0 || builder_bind_again(job, transfer, error)
                        : sequences_of_table(mapping, transfer->lower_names, CREATE_NO_SEQUENCE, job->arena,
                                             &sequences, error) &&
                              sequences_carry(mapping->source, job->target, &sequences, false, job->arena,
                                              &transfer->notes, error);
    return ok && builder_advance_counters(mapping, job->arena, &transfer->notes, error);
}
