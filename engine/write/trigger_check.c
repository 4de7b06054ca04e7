#include "engine/write/trigger_check.h"

#include "base/convert.h"
#include "dialects/statements.h"
#include "engine/write/rejects.h"
#include "engine/write/writer.h"

#define KEYED_KINDS (ALL_KINDS & ~(KIND_BIT(DELTA_ADD) | KIND_BIT(DELTA_REMOVE)))

struct TriggerCheck {
    const Mapping *mapping;
    TextList triggers;
    bool all_rows;
    Delta cancelled;
    NetRules rules;
    Net *net;
};

static bool add(const TriggerCheck *check, const Value *row, Sign sign, Error *error)
{
    return net_add(check->net, row, check->mapping->to_types, sign, error);
}

static bool expect_row(void *check, Value *row, Error *error)
{
    return add(check, row, PLUS, error);
}

static bool subtract_row(void *check, Value *row, Error *error)
{
    return add(check, row, MINUS, error);
}

/* Also reads the rows that only record a delete, since those are written too. */
static bool read_table(const WriteSet *write_set, TriggerCheck *check, Sign sign, Error *error)
{
    Mapping every_row = *check->mapping;
    every_row.keeps = KEEP_CURRENT;
    const Selection selection = mapping_select_target(&every_row, write_set->arena);
    return cursor_each(write_set->target, &selection, write_set->ctx->limits.batch,
                       sign == PLUS ? expect_row : subtract_row, check, error);
}

/* A row whose key is equal to the written one but spelled differently may be overwritten, so it is not
 * checked. */
static bool subtract_found(void *check, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    return add(check, found, same_key ? MINUS : HELD, error);
}

static bool subtract_written(void *check, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    return !same_key || add(check, found, MINUS, error);
}

static bool look_up(const DeltaScan *scan, const Rows *rows, Error *error)
{
    TriggerCheck *check = scan->table_write->check;
    return lookup_rows(table_write_lookup(scan->writer->write_set, scan->table_write, false), rows,
                       check->all_rows ? subtract_found : subtract_written, check, error);
}

static bool read_delta_keys(WriteSet *write_set, TableWrite *table_write, const Delta *cancelled,
                            Error *error)
{
    return delta_scan_run(&(DeltaScan){.writer = &(Writer){.write_set = write_set},
                                       .table_write = table_write,
                                       .kinds = KEYED_KINDS,
                                       .cancelled = cancelled,
                                       .take = look_up},
                          error);
}

/* Metadata columns, and columns that the target calculates itself, are not replicated values. */
static NetRules make_rules(const Mapping *mapping, Arena *arena)
{
    const NetRules merging = mapping_rules(mapping, NET_MERGE, arena);
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, merging.width);
    for (size_t i = 0; i < merging.width; i++) {
        columns[i] = merging.columns[i];
        columns[i].watched = true;
        columns[i].passive =
            mapping->columns.items[i].fill > FILL_BEFORE_IMAGE ||
            (!columns[i].is_key && !column_is_updatable(mapping->row_desc.columns[i].column));
    }
    return (NetRules){columns, merging.width};
}

bool trigger_check_start(WriteSet *write_set, TableWrite *table_write, const TextList *triggers,
                         bool all_rows, Error *error)
{
    const int64_t *counts = table_write->delta.counts;
    TriggerCheck *check = ARENA_NEW(write_set->arena, TriggerCheck);
    *check = (TriggerCheck){.mapping = table_write->mapping,
                            .triggers = *triggers,
                            .all_rows = all_rows || table_write->load || table_write->truncated ||
                                        counts[DELTA_ADD] + counts[DELTA_REMOVE] > 0,
                            .rules = make_rules(table_write->mapping, write_set->arena)};
    check->net = net_new(check->rules, write_set->ctx->limits.sort_bytes / 4);
    table_write->check = check;
    return !check->all_rows || read_table(write_set, check, PLUS, error);
}

static bool expect_change(void *check, const DeltaRow *row, Error *error)
{
    const int64_t copies = row->kind == DELTA_ADD || row->kind == DELTA_REMOVE ? row->copies : 1;
    for (int64_t i = 0; row->kind != DELTA_DELETE && i < copies; i++)
        if (!add(check, row->after ? row->after : row->before, row->after ? PLUS : MINUS, error))
            return false;
    return true;
}

bool trigger_check_expect_delta(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    TriggerCheck *check = table_write->check;
    return !check ||
           ((!check->all_rows || read_delta_keys(write_set, table_write, &table_write->cancelled, error)) &&
            delta_each(&table_write->delta, &write_set->spool, check->rules.width, ALL_KINDS, expect_change,
                       check, error));
}

bool trigger_check_expect_rows(const TableWrite *table_write, const Rows *inserted, Error *error)
{
    for (size_t r = 0; table_write->check && r < inserted->count; r++)
        if (!add(table_write->check, rows_at(inserted, r), PLUS, error))
            return false;
    return true;
}

void trigger_check_expect_cancelled(const TableWrite *table_write)
{
    if (table_write->check)
        table_write->check->cancelled = table_write->cancelled;
}

static bool read_written_rows(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    TriggerCheck *check = table_write->check;

    return delta_each(&check->cancelled, &write_set->spool, check->rules.width, ALL_KINDS, expect_change,
                      check, error) &&
           read_delta_keys(write_set, table_write, &check->cancelled, error);
}

static bool ignore_skipped(void *check, const Mapping *mapping, const Reject *reject, Error *error)
{
    (void)mapping;
    return add(check, reject->row, HELD, error);
}

static bool values_differ(const TriggerCheck *check, size_t column, Value expected, Value found, Arena *arena)
{
    const NetColumn *rule = &check->rules.columns[column];
    convert_to_canonical(&check->mapping->to_types[column], &rule->image_as, &expected, arena);
    convert_to_canonical(&check->mapping->to_types[column], &rule->image_as, &found, arena);
    return !rule->passive && !value_identical(&expected, &found);
}

static TextList differing_columns(const TriggerCheck *check, const Value *expected, const Value *found,
                                  Arena *arena)
{
    TextList names = {0};
    for (size_t i = 0; i < check->rules.width; i++)
        if (values_differ(check, i, expected[i], found[i], arena))
            texts_add(arena, &names, check->mapping->row_desc.columns[i].column->name);
    return names;
}

static bool report(const TriggerCheck *check, const Value *expected, const Value *found, Arena *arena,
                   Error *error)
{
    const TextList columns =
        expected && found ? differing_columns(check, expected, found, arena) : (TextList){0};
    const char *action =
        !found      ? "left the row out or deleted it"
        : !expected ? "added the row, or kept it from being deleted"
                    : arena_format(arena, "changed the replicated column%s %s",
                                   text_plural((int64_t)columns.count), texts_join(arena, &columns, ", "));
    error_set(error, MSG_TARGET_TRIGGER, "table %s, row %s: the target's trigger %s has %s",
              check->mapping->label, mapping_show_key(check->mapping, expected ? expected : found, arena),
              texts_join(arena, &check->triggers, " or "), action);
    return FAIL_ADVISING(error,
                         "Give --target-triggers skip to keep the source's values, or fire to accept what "
                         "the target's triggers do.");
}

static const Value *keep_row(const TriggerCheck *check, const Value *row, Arena *arena)
{
    Value *kept = ARENA_ARRAY(arena, Value, check->rules.width);
    for (size_t i = 0; i < check->rules.width; i++)
        kept[i] = value_copy(arena, &row[i]);
    return kept;
}

/* A row that has no key, or whose key was changed, shows as one that is missing and one that is extra. The
 * first missing row is paired with the extra row that is most like it. */
static bool compare_sums(const WriteSet *write_set, const TableWrite *table_write, Error *error)
{
    const TriggerCheck *check = table_write->check;
    const Value *missing = NULL;
    const Value *extra = NULL;
    size_t distance = SIZE_MAX;
    for (NetChange change;;) {
        if (!net_next(check->net, &change, error))
            return false;
        if (!change.key.data)
            break;
        /* A row that was to be removed and was not there looks like an extra one. */
        if (change.held || (change.keyless && !change.after && table_write->row_counts.reworked > 0))
            continue;
        if (change.before && change.after)
            return report(check, change.after, change.before, write_set->arena, error);
        if (change.after && !missing)
            missing = keep_row(check, change.after, write_set->arena);
        if (!change.before)
            continue;
        Arena arena = {0};
        const size_t apart =
            missing ? differing_columns(check, missing, change.before, &arena).count : SIZE_MAX;
        arena_free(&arena);
        if (!extra || apart < distance) {
            extra = keep_row(check, change.before, write_set->arena);
            distance = apart;
        }
    }
    return (!missing && !extra) || report(check, missing, extra, write_set->arena, error);
}

bool trigger_check_finish(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    TriggerCheck *check = table_write->check;
    return !check || ((check->all_rows ? read_table(write_set, check, MINUS, error)
                                       : read_written_rows(write_set, table_write, error)) &&
                      rejects_each(table_write->rejects, check->mapping, ignore_skipped, check, error) &&
                      compare_sums(write_set, table_write, error));
}

void trigger_check_free(TableWrite *table_write)
{
    if (table_write->check)
        net_free(table_write->check->net);
    table_write->check = NULL;
}
