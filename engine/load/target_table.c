#include "engine/load/target_table.h"

#include "dialects/definitions.h"
#include "dialects/statements.h"
#include "engine/load/sequences.h"
#include "engine/load/table_design.h"
#include "engine/sql/naming.h"

static const char ROW_INDEX_PREFIX[] = "IBMSNAP_ROWS_";
static const char SHARED_INDEX_PREFIX[] = "IBMSNAP_SLICES_";

/* ---- Creating a table ---- */

static bool take_optional_step(const WriteSet *write_set, TableWrite *table_write, const Step *step,
                               Error *error)
{
    if (!step->sql) {
        table_write_note(write_set, table_write, MSG_NOT_CARRIED, "%s is not carried", step->optional);
        return true;
    }
    if (!session_begin(write_set->target, ACCESS_WRITE, error))
        return false;
    if (session_end(write_set->target, session_take_step(write_set->target, step, error), error))
        return true;
    if (!error_is_bad_statement(error))
        return false;
    table_write_note(write_set, table_write, MSG_NOT_CARRIED, "%s is not carried: %s", step->optional,
                     buffer_text(&error->text));
    error_clear(error);
    return true;
}

static bool take_steps(const WriteSet *write_set, TableWrite *table_write, Phase phase, Error *error)
{
    for (size_t i = 0; i < table_write->steps.count; i++) {
        const Step *step = &table_write->steps.items[i];
        if (step->phase != phase)
            continue;
        if (!log_may_continue(write_set->target->log, error) ||
            !(step->optional ? take_optional_step(write_set, table_write, step, error)
                             : session_take_step(write_set->target, step, error)))
            return false;
    }
    return true;
}

static bool create_as_designed(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    table_write->steps = (StepList){0};
    const SchemaOps *schema = write_set->target->dialect->schema;
    schema->create(write_set->target, table_write->table_design, write_set->arena, &table_write->steps);
    if (schema->add_properties)
        schema->add_properties(&table_write->steps, write_set->target, table_write->table_design,
                               write_set->arena);
    else
        steps_add_properties(&table_write->steps, write_set->target, table_write->table_design,
                             write_set->arena);
    return take_steps(write_set, table_write, PHASE_TABLE, error);
}

static bool try_creating(const WriteSet *write_set, TableWrite *table_write, const Type *types, bool plain,
                         Error *error)
{
    return table_design_make(write_set, table_write, types, plain, error) &&
           session_begin(write_set->target, ACCESS_WRITE, error) &&
           session_end(write_set->target,
                       sequences_carry(table_write->mapping->source, write_set->target,
                                       table_write->sequences, false, write_set->arena, &table_write->notes,
                                       error) &&
                           create_as_designed(write_set, table_write, error),
                       error);
}

bool target_table_rebind(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Table *table = NULL;
    return session_describe(write_set->target, &table_write->mapping->target_name, write_set->arena, &table,
                            error) &&
           table_write_bind(write_set, table_write, table, error);
}

bool target_table_create_designed(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    return create_as_designed(write_set, table_write, error) &&
           target_table_rebind(write_set, table_write, error);
}

bool target_table_create(const WriteSet *write_set, TableWrite *table_write, const Type *types, Error *error)
{

    if (!try_creating(write_set, table_write, types, false, error) &&
        !(error_is_bad_statement(error) && try_creating(write_set, table_write, types, true, error))) {
        if (error_is_bad_statement(error))
            error_advise(
                error, "Create what it needs on the target, or the table itself, and run the command again.");
        return FAIL_IN(error, "cannot create the table %s", table_write->mapping->label);
    }
    if (!target_table_rebind(write_set, table_write, error))
        return false;
    const Mapping *mapping = table_write->mapping;
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        const Column *column = mapping->row_desc.columns[i].column;
        if (table_write->table_design->columns.items[i].identity != IDENTITY_NONE &&
            column->identity == IDENTITY_NONE)
            table_write_note(write_set, table_write, MSG_NOT_CARRIED,
                             "%s no longer numbers new rows by itself", column->name);
    }
    return true;
}

bool target_table_finish(const WriteSet *write_set, TableWrite *table_write, Phase phase, Error *error)
{
    if (take_steps(write_set, table_write, phase, error))
        return true;
    if (error->kind == ERROR_UNIQUE) {
        error->id = MSG_DUPLICATE_KEY;
        error_advise(error,
                     "Two rows of the source have one key, as the target compares keys. Change one of them.");
    }
    return FAIL_IN(error, "table %s", table_write->mapping->label);
}

/* ---- Indexes that dpr needs ---- */

static const Index *find_row_index(const Table *table, const char *prefix)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].name && text_starts_fold(table->indexes.items[i].name, prefix))
            return &table->indexes.items[i];
    return NULL;
}

static bool plan_index(const WriteSet *write_set, const Mapping *mapping, Index *index, const char **name)
{
    TextList columns = mapping_key(mapping, write_set->arena);
    if (mapping->keyed) {
        *index = index_on(&columns, write_set->arena);
        index->unique = true;
        *name = arena_format(write_set->arena, "%s_key", mapping->to->name.name);
        return !table_is_unique_on(mapping->to, &columns);
    }
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        texts_add(write_set->arena, &columns, mapping->row_desc.columns[i].column->name);
    const char *prefix = mapping->slice ? SHARED_INDEX_PREFIX : ROW_INDEX_PREFIX;
    *name = arena_format(write_set->arena, "%s%s", session_fold(write_set->target, prefix, write_set->arena),
                         mapping->to->name.name);
    return !find_row_index(mapping->to, prefix) &&
           write_set->target->dialect->schema->row_index(write_set->target, mapping->to, &columns,
                                                         write_set->arena, index);
}

/* A CCD's readers ask for a range of synchpoints, so it gets an index on them. */
static bool plan_range_index(const WriteSet *write_set, const Mapping *mapping, Index *index)
{
    const Table *table = mapping->to;
    TextList columns = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == FILL_UNIT || mapping->columns.items[i].fill == FILL_SEQUENCE)
            texts_add(write_set->arena, &columns, mapping->columns.items[i].target_name);
    if (columns.count == 0)
        return false;
    for (size_t i = 0; i < table->indexes.count; i++)
        if (index_is_plain(&table->indexes.items[i]) &&
            text_equal(table->indexes.items[i].terms.items[0].column, columns.items[0]))
            return false;
    *index = index_on(&columns, write_set->arena);
    return true;
}

static bool ensure_range_index(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Table *table = table_write->mapping->to;
    Index index;
    if (!plan_range_index(write_set, table_write->mapping, &index))
        return true;
    return naming_invent(write_set->target, table->name.schema,
                         arena_format(write_set->arena, "%s_changes", table->name.name), 0, &(NameList){0},
                         write_set->arena, &index.name, error) &&
           take_optional_step(write_set, table_write,
                              &(Step){.sql = write_set->target->dialect->schema->create_index(
                                          write_set->target, table, &index, write_set->arena),
                                      .optional = "the index on the synchpoints"},
                              error);
}

bool target_table_ensure_index(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Index index;
    const char *name = NULL;
    if (table_write->table_design && !target_table_rebind(write_set, table_write, error))
        return false;
    const Mapping *mapping = table_write->mapping;
    if (mapping->to->kind != TABLE_VIEW && !ensure_range_index(write_set, table_write, error))
        return false;
    if (mapping->to->kind == TABLE_VIEW || mapping->keeps == KEEP_ALL ||
        !plan_index(write_set, mapping, &index, &name))
        return true;
    if (!naming_invent(write_set->target, mapping->to->name.schema, name, 0, &(NameList){0}, write_set->arena,
                       &index.name, error))
        return false;

    const Step step = {.sql = write_set->target->dialect->schema->create_index(write_set->target, mapping->to,
                                                                               &index, write_set->arena),
                       .optional = "the index that finds rows without a key"};
    if (!mapping->keyed)
        return take_optional_step(write_set, table_write, &step, error);
    if (session_take_step(write_set->target, &step, error))
        return true;
    if (error->kind == ERROR_UNIQUE)
        error_advise(error, "Remove the rows that repeat a key, or choose another key.");
    return FAIL_IN(error, "table %s needs a unique index on its key", mapping->label);
}

static bool lacks_index(const WriteSet *write_set, const Mapping *mapping)
{
    Index index;
    const char *name = NULL;
    return mapping->to->kind != TABLE_VIEW &&
           (plan_range_index(write_set, mapping, &index) ||
            (mapping->keeps != KEEP_ALL && plan_index(write_set, mapping, &index, &name)));
}

/* The lock is given back unless this source is the one that builds an index. */
bool target_table_ensure_shared_index(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    if (!lacks_index(write_set, mapping))
        return true;
    if (!session_begin(write_set->target, ACCESS_WRITE, error))
        return false;
    bool ok = session_lock(write_set->target, mapping->to, LOCK_TO_LOAD, error) &&
              target_table_rebind(write_set, table_write, error);
    const size_t found = table_write->mapping->to->indexes.count;
    ok = ok && target_table_ensure_index(write_set, table_write, error) &&
         target_table_rebind(write_set, table_write, error);
    if (ok && table_write->mapping->to->indexes.count > found)
        return session_end(write_set->target, true, error);
    session_rollback(write_set->target);
    return ok;
}

static bool drop_row_index(Session *target, const Table *table, const char *prefix, Error *error)
{
    const Index *index = find_row_index(table, prefix);
    if (!index)
        return true;
    Arena arena = {0};
    const bool ok = session_execute(target, error, "%s", statement_drop_index(target, table, index, &arena));
    arena_free(&arena);
    return ok;
}

bool target_table_drop_row_index(Session *target, const Table *table, Error *error)
{
    return drop_row_index(target, table, ROW_INDEX_PREFIX, error);
}

bool target_table_drop_shared_index(Session *target, const Table *table, Error *error)
{
    return drop_row_index(target, table, SHARED_INDEX_PREFIX, error);
}

/* ---- Identities and sequences ---- */

bool target_table_advance_counter(Session *target, const Table *table, const Column *column, int64_t used,
                                  Arena *arena, TextList *notes, Error *error)
{
    if (column->identity == IDENTITY_NONE ||
        (session_begin(target, ACCESS_WRITE, error) &&
         session_end(target, target->dialect->schema->advance_counter(target, table, column, used, error),
                     error)))
        return true;
    error_prefix(error, "%s: the counter of %s could not be set", session_show(target, &table->name, arena),
                 column->name);
    if (!notes || !error_is_bad_statement(error))
        return false;
    texts_add(arena, notes,
              arena_format(arena, "%s %s.", message_code(MSG_NOT_CARRIED), buffer_text(&error->text)));
    error_clear(error);
    return true;
}

bool target_table_advance_counters(const Mapping *mapping, Arena *arena, TextList *notes, Error *error)
{
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        if (!target_table_advance_counter(mapping->target, mapping->to, mapping->row_desc.columns[i].column,
                                          mapping->columns.items[i].from->counter, arena, notes, error))
            return false;
    return true;
}

/* A new table has its sequences already, but got the defaults that name them after it was described. */
bool target_table_finish_counters(const WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    SequencePairs sequences = {0};
    const bool ok =
        table_write->table_design
            ? table_write->sequences->count == 0 || target_table_rebind(write_set, table_write, error)
            : sequences_of_table(mapping, table_write->mapping->lower_names, CREATE_NO_SEQUENCE,
                                 write_set->arena, &sequences, error) &&
                  sequences_carry(mapping->source, write_set->target, &sequences, false, write_set->arena,
                                  &table_write->notes, error);
    return ok &&
           target_table_advance_counters(table_write->mapping, write_set->arena, &table_write->notes, error);
}

/* ---- Settings of the whole database ---- */

static bool copy_settings(SettingsCopier *copier, Session *source, Session *target, Summary *summary,
                          Error *error)
{
    Arena arena = {0};
    TextList lost = {0};
    const bool ok = !copier || copier(source, target, &arena, &lost, error);
    if (ok && summary && lost.count > 0)
        summary_note(summary, arena_format(&arena, "%s These settings of the source are not carried: %s.",
                                           message_code(MSG_NOT_CARRIED), texts_join(&arena, &lost, "; ")));
    arena_free(&arena);
    return ok;
}

bool database_settings_prepare(Session *source, Session *target, Summary *summary, Error *error)
{
    return copy_settings(source->dialect->schema->prepare_target, source, target, summary, error);
}

bool database_settings_copy_version(Session *source, Session *target, Summary *summary, Error *error)
{
    return copy_settings(source->dialect->schema->copy_version, source, target, summary, error);
}
