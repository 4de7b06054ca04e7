#include "engine/verify/repair.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "catalog/progress.h"
#include "engine/load/load.h"
#include "engine/mapping/member_plan.h"

#include <string.h>

typedef struct Repairer {
    Diff diff;
    TableWrite *table_write;
    bool unique; /* a key finds at most one row at the target */
    const char *now;
    Arena arena;       /* of the current change */
    NetChange waiting; /* the second half of a split change */
} Repairer;

/*
 * Fills the metadata columns. A point-in-time row gets no time, as in a refresh. A CCD row gets the set's
 * position.
 */
static void set_metadata(const Repairer *repairer, Value *row, const char *operation)
{
    const Mapping *mapping = repairer->table_write->mapping;
    mapping_set_metadata(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_set_metadata(mapping, row, FILL_UNIT, value_integer(repairer->diff.compared->result.synchpoint));
    mapping_set_metadata(mapping, row, FILL_SEQUENCE, value_integer(0));
    mapping_set_metadata(mapping, row, FILL_TIME,
                         value_string(mapping->keeps == KEEP_LAST ? repairer->now : NULL));
}

static Value *copy_row(Repairer *repairer, const Value *row)
{
    const size_t width = repairer->table_write->mapping->row_desc.width;
    return memcpy(ARENA_ARRAY(&repairer->arena, Value, width), row, width * sizeof *row);
}

static bool fit(Repairer *repairer, NetChange *change, Error *error)
{
    Value *row = copy_row(repairer, change->after);
    Value *fitted = copy_row(repairer, row);
    set_metadata(repairer, row, change->before ? "U" : "I");
    change->after = fitted;
    return mapping_fit(repairer->table_write->mapping, row, fitted, &repairer->arena, error);
}

/* A CCD keeps a deleted row, with the operation D. */
static void mark_deleted(Repairer *repairer, NetChange *change)
{
    const Mapping *mapping = repairer->table_write->mapping;
    Value *row = copy_row(repairer, change->before);
    set_metadata(repairer, row, "D");
    for (size_t i = 0; i < mapping->row_desc.width; i++)
        if (mapping->columns.items[i].fill > FILL_BEFORE_IMAGE &&
            mapping_fit_value(mapping, i, &row[i], &repairer->arena))
            row[i] = change->before[i];
    change->after = row;
    change->pluses = 1;
}

/*
 * Where the key may match other rows too, the wrong row is removed by all its values, and the right one is
 * added.
 */
static void split(Repairer *repairer, NetChange *change)
{
    const bool both = change->before && change->after;
    if (change->keyless || repairer->unique || (both && repairer->table_write->mapping->distinct_key))
        return;
    change->keyless = true;
    if (!both)
        return;
    repairer->waiting = (NetChange){.key = change->key, .keyless = true, .pluses = 1, .after = change->after};
    change->pluses = 0;
    change->after = NULL;
}

static bool next_change(void *context, NetChange *change, Error *error)
{
    Repairer *repairer = context;
    *change = repairer->waiting;
    repairer->waiting = (NetChange){0};
    if (change->key.data)
        return true;
    arena_reset(&repairer->arena);
    if (!diff_next(&repairer->diff, change, error) || (change->after && !fit(repairer, change, error)))
        return false;
    if (change->key.data && !change->keyless && !change->after &&
        repairer->table_write->mapping->keeps == KEEP_LAST)
        mark_deleted(repairer, change);
    if (change->key.data)
        split(repairer, change);
    return true;
}

/* The writer detects cascades of a delete by key, but not of a removal by all values, so that is refused. */
static bool check_removals(const TableWrite *table_write, Error *error)
{
    const ForeignKeyList *keys = &table_write->mapping->to->referenced_by;
    for (size_t i = 0; table_write->delta.counts[DELTA_REMOVE] > 0 && i < keys->count; i++) {
        if (!action_changes_rows(keys->items[i].on_delete))
            continue;
        error_set(error, MSG_CASCADE,
                  "table %s: a row without a key must go, and a foreign key could then change rows of %s",
                  table_write->mapping->label, keys->items[i].child.name);
        return FAIL_ADVISING(error, "Mend that row by hand, or give the table a key.");
    }
    return true;
}

static bool plan_table(WriteSet *write_set, const DiffSetup *setup, ComparedTable *compared, Error *error)
{
    TableWrite *table_write = write_set_add(write_set, compared->mapping);
    const Mapping *mapping = table_write->mapping;
    const TextList key = mapping_key(mapping, write_set->arena);
    if (!mapping->slice && !session_lock(write_set->target, mapping->to, LOCK_TO_LOAD, error))
        return false;
    Repairer repairer = {.table_write = table_write,
                         .unique = mapping->keeps == KEEP_LAST || table_is_unique_on(mapping->to, &key),
                         .now = instant_text(write_set->arena, clock_now())};

    /*
     * A CCD may hold a missing key as a deleted row. In any other target, an existing key must not be
     * overwritten.
     */
    table_write->upserts = mapping->keeps == KEEP_LAST;
    table_write->strict = !table_write->upserts;
    const bool ok =
        (diff_open(&repairer.diff, setup, compared, error) || FAIL_IN(error, "table %s", mapping->label)) &&
        delta_fill_from(table_write_output(write_set, table_write), next_change, &repairer, INPUT_FITTED_ROWS,
                        error);
    diff_close(&repairer.diff);
    arena_free(&repairer.arena);
    if (!ok || delta_size(&table_write->delta) == 0)
        write_set->writes.count--;
    return ok && check_removals(table_write, error);
}

bool repair_plan(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *tables, Error *error)
{
    write_set->protect_outside = true;
    write_set->other_members = compared_mappings(tables, write_set->arena);
    for (size_t i = 0; i < tables->count; i++)
        if (!plan_table(write_set, setup, tables->items[i], error))
            return false;
    return true;
}

static bool has_triggers(const WriteSet *write_set)
{
    for (size_t i = 0; i < write_set->writes.count; i++)
        if (write_set->writes.items[i]->mapping->to->triggers.count > 0)
            return true;
    return false;
}

static bool check_repaired(const DiffSetup *setup, const ComparedTable *compared, Error *error)
{
    Findings unlisted = findings_make(0);
    DiffSetup again = *setup;
    ComparedTable after = {
        .mapping = compared->mapping,
        .result = {.table = compared->result.table, .synchpoint = compared->result.synchpoint},
        .context = compared->context};
    again.findings = &unlisted;
    const bool ok = diff_run(&again, &after, error);
    findings_free(&unlisted);
    if (!ok || after.result.outcome != OUTCOME_DIFFERS)
        return ok;
    error_set(error, MSG_NOT_REPAIRED,
              "table %s: the target's triggers make it differ again as it is repaired",
              compared->result.table);
    return FAIL_ADVISING(error, "Give --target-triggers skip, or leave that table out.");
}

/* Replaces advice that was written for a copy or a cycle. Returns false. */
static bool advise(Error *error)
{
    if (error->id == MSG_TARGET_TRIGGER)
        error->id = MSG_NOT_REPAIRED;
    if (error->id == MSG_CASCADE || error->id == MSG_GAP) {
        buffer_truncate(&error->advice, 0);
        error_advise(error, error->id == MSG_GAP
                                ? "Choose a key that tells the source's rows apart."
                                : "Repair both tables together, or mend these rows by hand.");
    }
    return false;
}

bool repair_write(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *tables, Error *error)
{
    if (write_set->writes.count > 0 && !load_run(write_set, error))
        return advise(error);
    const bool fired = has_triggers(write_set);
    for (size_t i = 0; fired && i < tables->count; i++)
        if (!check_repaired(setup, tables->items[i], error))
            return false;
    return true;
}

void repair_accept(const ComparedTables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        if (tables->items[i]->result.outcome == OUTCOME_DIFFERS)
            tables->items[i]->result.outcome = OUTCOME_REPAIRED;
}

/* ---- Tables that a set writes ---- */

static bool refuse(const Mapping *mapping, const SetKey *set, const char *control, Arena *arena, Error *error)
{
    error_set(error, MSG_REPLICATED,
              "%s is written by the set %s/%s, and a repair must keep in step with that", mapping->label,
              set->qualifier, set->name);
    return FAIL_ADVISING(error, "Run: dpr verify --qual %s --control %s --repair",
                         text_shell_word(arena, set->qualifier), text_shell_word(arena, control));
}

/*
 * The source knows its sets, wherever their control server is. A progress row shows that one writes to this
 * target.
 */
static bool check_subscribers(Session *source, Session *target, Mappings mappings, Arena *arena, Error *error)
{
    PruneControls prune_controls;
    if (!prune_controls_read(source, NULL, arena, &prune_controls, error))
        return false;
    for (size_t t = 0; t < mappings.count; t++) {
        const Mapping *mapping = mappings.items[t];
        for (size_t i = 0; i < prune_controls.count; i++) {
            const PruneControl *prune_control = &prune_controls.items[i];
            ProgressRow progress = {0};
            if (name_equal(&prune_control->target, &mapping->target_name) &&
                !progress_read(target, &prune_control->set, arena, &progress, error))
                return false;
            if (progress.version > 0)
                return refuse(mapping, &prune_control->set, prune_control->control_server, arena, error);
        }
    }
    return true;
}

/* A set from another source may share the table, under another tag. */
static bool check_members(Session *target, const SetRow *set, Mappings mappings, Arena *arena, Error *error)
{
    Members members;
    MemberColumns columns;
    if (!members_read(target, set, arena, &members, error) ||
        !member_columns_read(target, set, arena, &columns, error))
        return false;
    for (size_t i = 0; i < mappings.count; i++) {
        const Mapping *mapping = mappings.items[i];
        const Member *member = members_find(&members, &mapping->target_name);
        if (!member)
            continue;
        const MemberColumns own = member_columns_of(&columns, member);
        const Tag tag = member_tags_find(&own);
        if (!tag.column || !mapping->tag.column || text_equal(tag.value, mapping->tag.value))
            return refuse(mapping, &(SetKey){NULL, set->qualifier, set->name}, target->address.label, arena,
                          error);
    }
    return true;
}

bool repair_check_not_replicated(Session *source, Session *target, Mappings mappings, Arena *arena,
                                 Error *error)
{
    const ServerRow *here = NULL;
    const ServerRow *there = NULL;
    Sets sets;
    if (!catalog_find(target, arena, &here, error))
        return false;
    if (!here)
        return true;
    if (!sets_read(target, NULL, NULL, arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++)
        if (text_equal(sets.items[i].target_id, here->id) &&
            !check_members(target, &sets.items[i], mappings, arena, error))
            return false;
    return catalog_find(source, arena, &there, error) &&
           (!there || check_subscribers(source, target, mappings, arena, error));
}
