#include "engine/load/load.h"

#include "engine/load/column_types.h"
#include "engine/load/parallel.h"
#include "engine/load/table_selection.h"
#include "engine/load/target_table.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/merge.h"
#include "engine/write/target_triggers.h"

static bool has_hints(const Mapping *mapping)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].from->type.is_hint)
            return true;
    return false;
}

/* Where a table cannot be recreated after its first row, its types must be right from the start. */
static bool needs_scan_first(const WriteSet *write_set, const Mapping *mapping)
{
    return column_types_need_scan(mapping, true) ||
           (write_set->target->dialect->schema->finishes_first && column_types_need_scan(mapping, false) &&
            has_hints(mapping));
}

/* Declared types nearly always hold, so the source is read twice only once a value has shown that they do
 * not. */
static bool fill_new(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    if (!session_begin(write_set->target, ACCESS_WRITE, error))
        return false;
    if (session_end(write_set->target, table_load_insert_all(write_set, table_write, error), error))
        return true;
    if (error->id != MSG_REFUSED_VALUE || !column_types_need_scan(mapping, false) ||
        needs_scan_first(write_set, mapping))
        return false;

    Type *types = column_types_declared(mapping, write_set->arena);
    bool widened = false;
    Error refusal = {0};
    error_move(&refusal, error);
    const bool scanned = column_types_scan(write_set, mapping, types, &widened, error);
    if (scanned && !widened)
        error_move(error, &refusal);
    error_clear(&refusal);
    return scanned && widened &&
           session_execute(write_set->target, error, "DROP TABLE %T", &mapping->target_name) &&
           target_table_create(write_set, table_write, types, error) &&
           table_load_insert_all(write_set, table_write, error);
}

static bool create_missing(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    Type *types = column_types_declared(mapping, write_set->arena);
    bool widened = false;
    return (!needs_scan_first(write_set, mapping) ||
            column_types_scan(write_set, mapping, types, &widened, error)) &&
           target_table_create(write_set, table_write, types, error);
}

/* Binds the mapping where another source has created the table since the write set was planned. */
static bool bind_if_created(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Table *table = NULL;
    if (!write_set->target->dialect->schema->describe(write_set->target, &table_write->mapping->target_name,
                                                      write_set->arena, &table, error))
        return false;
    if (!table)
        return true;

    table_write->table_design = NULL;
    table_write->steps = (StepList){0};
    table_write->notes = (TextList){0};
    return table_write_bind(write_set, table_write, table, error) &&
           table_selection_check_target(table_write->mapping,
                                        (TargetRules){.may_have_rows = table_write->loading != LOAD_REPLACE,
                                                      .options = "Give each source a tag of its own."},
                                        error);
}

/* Of several sources that create one table at once, the server makes all but the first wait, and then fail.
 */
static bool create_shared(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Error failure = {0};
    if (!bind_if_created(write_set, table_write, error))
        return false;
    if (table_write->mapping->to || create_missing(write_set, table_write, &failure))
        return true;
    const bool bound = error_is_sql_failure(&failure) && bind_if_created(write_set, table_write, error) &&
                       table_write->mapping->to;
    if (!bound && !table_write->mapping->to)
        error_move(error, &failure);
    error_clear(&failure);
    return bound;
}

static bool lock_existing(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    const Table *table = table_write->mapping->to;
    if (table_write->mapping->slice)
        return !write_set->is_replicated || target_table_ensure_shared_index(write_set, table_write, error);
    return session_lock(write_set->target, table, LOCK_TO_LOAD, error);
}

/* Rows can stream in as they are read where no foreign key could make the order matter. */
static bool can_fill_in_bulk(WriteSet *write_set, const TableWrites *connected, bool *bulk, Error *error)
{
    const TableGroups groups = foreign_keys_order(connected, write_set->arena);
    *bulk = true;
    for (size_t i = 0; i < groups.count; i++)
        *bulk = *bulk && !(groups.items[i].cyclic && write_set->target->dialect->stages_key_cycles);
    for (size_t i = 0; *bulk && i < connected->count; i++) {
        /* An upsert must find the keys that the source repeats, whatever the table holds. */
        *bulk = connected->items[i]->load && connected->items[i]->loading != LOAD_UPSERT;
        if (*bulk && connected->items[i]->loading != LOAD_APPEND &&
            !table_load_target_is_empty(connected->items[i]->mapping, bulk, error))
            return false;
    }
    return true;
}

/* This comes before any lock is taken. It may wait for another source, which must then not wait for this one.
 */
static bool create_all(WriteSet *write_set, Error *error)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        write_set->failed_table = table_write;
        if (!table_write->mapping->to &&
            !(table_write->mapping->tag.column ? create_shared(write_set, table_write, error)
                                               : create_missing(write_set, table_write, error)))
            return false;
    }
    return true;
}

/* Foreign keys come last, for they need the indexes of their parents. */
static bool finish_while_empty(WriteSet *write_set, Error *error)
{
    for (Phase phase = PHASE_INDEXES; phase <= PHASE_REFERENCES; phase++) {
        for (size_t i = 0; i < write_set->writes.count; i++) {
            TableWrite *table_write = write_set->writes.items[i];
            write_set->failed_table = table_write;
            if (!table_write->table_design)
                continue;
            if (!target_table_finish(write_set, table_write, phase, error) ||
                (phase == PHASE_INDEXES && write_set->is_replicated &&
                 !target_table_ensure_index(write_set, table_write, error)))
                return false;
            table_write->steps.count = phase == PHASE_REFERENCES ? 0 : table_write->steps.count;
        }
    }
    return true;
}

bool load_create(WriteSet *write_set, Error *error)
{
    return create_all(write_set, error) && finish_while_empty(write_set, error);
}

static bool choose_methods(WriteSet *write_set, TableWrites *in_bulk, TableWrites *merged, Error *error)
{
    TableWrites existing = {0};
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        const bool missing = table_write->table_design != NULL;
        write_set->failed_table = table_write;
        if (!missing && table_write->load && !lock_existing(write_set, table_write, error))
            return false;
        TableWrites *list =
            missing || (table_write->load && table_write->mapping->keeps == KEEP_ALL) ? in_bulk : &existing;
        *LIST_PUSH(write_set->arena, *list) = table_write;
    }

    const ConnectedTables connected_sets = foreign_keys_connected_tables(&existing, write_set->arena);
    for (size_t f = 0; f < connected_sets.count; f++) {
        bool bulk = false;
        if (!can_fill_in_bulk(write_set, &connected_sets.items[f], &bulk, error))
            return false;
        TableWrites *list = bulk ? in_bulk : merged;
        for (size_t i = 0; i < connected_sets.items[f].count; i++)
            *LIST_PUSH(write_set->arena, *list) = connected_sets.items[f].items[i];
    }
    return true;
}

static bool merge_all(WriteSet *write_set, const TableWrites *writes, Error *error)
{
    for (size_t i = 0; i < writes->count; i++) {
        TableWrite *table_write = writes->items[i];
        write_set->failed_table = table_write;
        if ((table_write->load || table_write->truncated) && !table_write->compared &&
            !table_load_compare(write_set, table_write, error))
            return false;
    }
    write_set->failed_table = NULL;
    return merge_deltas(write_set, writes, error);
}

/*
 * Where foreign keys exist from the start, and a row comes before the one that it refers to, the server looks
 * for the referring rows at every insert. So there the tables of a cycle get their indexes first.
 */
static bool fill_group(WriteSet *write_set, const TableGroup *group, Error *error)
{
    const bool indexes_first = group->cyclic && !write_set->target->dialect->stages_key_cycles;
    for (size_t i = 0; i < group->writes.count; i++) {
        TableWrite *table_write = group->writes.items[i];
        const Table *indexed = indexes_first ? table_write->table_design : NULL;
        write_set->failed_table = table_write;
        if ((indexed && !target_table_finish(write_set, table_write, PHASE_INDEXES, error)) ||
            !(table_write->table_design ? fill_new(write_set, table_write, error)
                                        : table_load_insert_all(write_set, table_write, error)))
            return false;
        log_progress(write_set->target->log,
                     (Progress){"indexing", table_write->mapping->label, table_write->row_counts.inserted,
                                table_write->row_counts.inserted});
        if (table_write->table_design != indexed &&
            !target_table_finish(write_set, table_write, PHASE_INDEXES, error))
            return false;
    }
    return true;
}

static bool fill_in_order(WriteSet *write_set, const TableWrites *writes, Error *error)
{
    const TableGroups groups = foreign_keys_order(writes, write_set->arena);
    for (size_t i = 0; i < groups.count; i++)
        if (!fill_group(write_set, &groups.items[i], error))
            return false;
    return true;
}

static bool fill_all(WriteSet *write_set, const TableWrites *writes, Error *error)
{
    ParallelLoad *parallel = NULL;
    TableWrites kept = *writes;
    TableWrites returned = {0};
    const bool ok = parallel_start(write_set, &kept, &parallel, error) &&
                    fill_in_order(write_set, &kept, error) && parallel_collect(parallel, &returned, error);
    parallel_stop(parallel);
    return ok && fill_in_order(write_set, &returned, error);
}

static bool finish_loaded(WriteSet *write_set, Error *error)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        const bool needs_index =
            write_set->is_replicated && (table_write->table_design || !table_write->mapping->slice);
        write_set->failed_table = table_write;
        if (table_write->load &&
            (!target_table_finish(write_set, table_write, PHASE_REFERENCES, error) ||
             (needs_index && !target_table_ensure_index(write_set, table_write, error)) ||
             (!table_write->keeps_counters && !target_table_finish_counters(write_set, table_write, error))))
            return false;
    }
    write_set->failed_table = NULL;
    return true;
}

static bool write_tables(WriteSet *write_set, Error *error)
{
    TableWrites in_bulk = {0};
    TableWrites merged = {0};
    if (!create_all(write_set, error) ||
        (write_set->target->dialect->schema->finishes_first && !finish_while_empty(write_set, error)) ||
        !choose_methods(write_set, &in_bulk, &merged, error))
        return false;
    orphans_prepare(write_set);
    return merge_all(write_set, &merged, error) && fill_all(write_set, &in_bulk, error) &&
           finish_loaded(write_set, error);
}

bool load_run(WriteSet *write_set, Error *error)
{
    return target_triggers_write(write_set, write_tables, error);
}
