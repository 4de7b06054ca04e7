#include "engine/load/trigger_check.h"

#include "base/convert.h"
#include "dialects/statements.h"
#include "engine/load/pass.h"
#include "engine/load/rejects.h"

#define KEYED_KINDS (ALL_KINDS & ~(KIND_BIT(DELTA_ADD) | KIND_BIT(DELTA_REMOVE)))

struct TriggerCheck {
    const Mapping *mapping;
    TextList triggers;
    bool all_rows;
    Delta settled;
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

static bool take_away_row(void *check, Value *row, Error *error)
{
    return add(check, row, MINUS, error);
}

/* With the rows that only record a delete, since those are written too. */
static bool read_table(const Job *job, TriggerCheck *check, Sign sign, Error *error)
{
    Mapping every_row = *check->mapping;
    every_row.keeps = KEEP_CURRENT;
    const Selection selection = mapping_select_target(&every_row, job->arena);
    return cursor_each(job->target, &selection, job->workspace->limits.batch,
                       sign == PLUS ? expect_row : take_away_row, check, error);
}

/* A row whose key is only equal to the one that is written may be overwritten by it, so it is not judged. */
static bool take_away_found(void *check, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    return add(check, found, same_key ? MINUS : HELD, error);
}

static bool take_away_written(void *check, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    return !same_key || add(check, found, MINUS, error);
}

static bool look_up(const DeltaPass *pass, const Rows *rows, Error *error)
{
    TriggerCheck *check = pass->transfer->check;
    return writer_look_up(pass->writer, pass->transfer, rows, false,
                          check->all_rows ? take_away_found : take_away_written, check, error);
}

static bool read_delta_keys(Job *job, Transfer *transfer, Error *error)
{
    return pass_run(
        &(DeltaPass){
            .writer = &(Writer){.job = job}, .transfer = transfer, .kinds = KEYED_KINDS, .take = look_up},
        error);
}

/* Stamps, and columns that the target calculates itself, are no replicated values. */
static NetRules make_rules(const Mapping *mapping, Arena *arena)
{
    const NetRules merging = mapping_rules(mapping, NET_MERGE, arena);
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, merging.width);
    for (size_t i = 0; i < merging.width; i++) {
        columns[i] = merging.columns[i];
        columns[i].watched = true;
        columns[i].passive = mapping->columns.items[i].fill > FILL_LATE ||
                             (!columns[i].is_key && !column_is_updatable(mapping->layout.slots[i].column));
    }
    return (NetRules){columns, merging.width};
}

bool trigger_check_start(Job *job, Transfer *transfer, const TextList *triggers, bool all_rows, Error *error)
{
    const int64_t *counts = transfer->delta.counts;
    TriggerCheck *check = ARENA_NEW(job->arena, TriggerCheck);
    *check = (TriggerCheck){.mapping = &transfer->mapping,
                            .triggers = *triggers,
                            .all_rows = all_rows || transfer->load || transfer->truncated ||
                                        counts[DELTA_ADD] + counts[DELTA_REMOVE] > 0,
                            .rules = make_rules(&transfer->mapping, job->arena)};
    check->net = net_new(check->rules, job->workspace->limits.sort_bytes / 4);
    transfer->check = check;
    return !check->all_rows || read_table(job, check, PLUS, error);
}

static bool expect_change(void *check, const DeltaRow *row, Error *error)
{
    const int64_t copies = row->kind == DELTA_ADD || row->kind == DELTA_REMOVE ? row->copies : 1;
    for (int64_t i = 0; row->kind != DELTA_DELETE && i < copies; i++)
        if (!add(check, row->after ? row->after : row->before, row->after ? PLUS : MINUS, error))
            return false;
    return true;
}

bool trigger_check_expect_delta(Job *job, Transfer *transfer, Error *error)
{
    TriggerCheck *check = transfer->check;
    return !check || ((!check->all_rows || read_delta_keys(job, transfer, error)) &&
                      delta_each(&transfer->delta, &job->spool, check->rules.width, ALL_KINDS, expect_change,
                                 check, error));
}

bool trigger_check_expect_rows(const Transfer *transfer, const Rows *inserted, Error *error)
{
    for (size_t r = 0; transfer->check && r < inserted->count; r++)
        if (!add(transfer->check, rows_at(inserted, r), PLUS, error))
            return false;
    return true;
}

void trigger_check_expect_settled(const Transfer *transfer)
{
    if (transfer->check)
        transfer->check->settled = transfer->settled;
}

static bool read_written_rows(Job *job, const Transfer *transfer, Error *error)
{
    TriggerCheck *check = transfer->check;
    Transfer written = *transfer;
    written.settled = check->settled;
    return delta_each(&check->settled, &job->spool, check->rules.width, ALL_KINDS, expect_change, check,
                      error) &&
           read_delta_keys(job, &written, error);
}

static bool excuse_skipped(void *check, const Mapping *mapping, const Reject *reject, Error *error)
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
            texts_add(arena, &names, check->mapping->layout.slots[i].column->name);
    return names;
}

static bool report(const TriggerCheck *check, const Value *expected, const Value *found, Arena *arena,
                   Error *error)
{
    const TextList columns =
        expected && found ? differing_columns(check, expected, found, arena) : (TextList){0};
    const char *deed =
        !found      ? "left the row out or deleted it"
        : !expected ? "added the row, or kept it from being deleted"
                    : arena_format(arena, "changed the replicated column%s %s",
                                   text_plural((int64_t)columns.count), texts_join(arena, &columns, ", "));
    error_set(error, MSG_TARGET_TRIGGER, "table %s, row %s: the target's trigger %s has %s",
              check->mapping->label, mapping_show_key(check->mapping, expected ? expected : found, arena),
              texts_join(arena, &check->triggers, " or "), deed);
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
static bool judge(const Job *job, const Transfer *transfer, Error *error)
{
    const TriggerCheck *check = transfer->check;
    const Value *missing = NULL;
    const Value *extra = NULL;
    size_t distance = SIZE_MAX;
    for (NetChange change;;) {
        if (!net_next(check->net, &change, error))
            return false;
        if (!change.key.data)
            break;
        /* A row that was to be removed and was not there looks like an extra one. */
        if (change.held || (change.whole && !change.after && transfer->tally.reworked > 0))
            continue;
        if (change.before && change.after)
            return report(check, change.after, change.before, job->arena, error);
        if (change.after && !missing)
            missing = keep_row(check, change.after, job->arena);
        if (!change.before)
            continue;
        Arena arena = {0};
        const size_t apart =
            missing ? differing_columns(check, missing, change.before, &arena).count : SIZE_MAX;
        arena_free(&arena);
        if (!extra || apart < distance) {
            extra = keep_row(check, change.before, job->arena);
            distance = apart;
        }
    }
    return (!missing && !extra) || report(check, missing, extra, job->arena, error);
}

bool trigger_check_finish(Job *job, Transfer *transfer, Error *error)
{
    TriggerCheck *check = transfer->check;
    return !check ||
           ((check->all_rows ? read_table(job, check, MINUS, error)
                             : read_written_rows(job, transfer, error)) &&
            rejects_each(check->mapping, excuse_skipped, check, error) && judge(job, transfer, error));
}

void trigger_check_free(Transfer *transfer)
{
    if (transfer->check)
        net_free(transfer->check->net);
    transfer->check = NULL;
}
