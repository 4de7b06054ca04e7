#include "engine/verify/diff.h"

#include "engine/load/load.h"
#include "engine/load/reader.h"

#include <pthread.h>

/* A diff has two spools and two maps beside its sorter. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

/* Both sides' readers. Only the source's, which is on the caller's thread, shows their progress. */
typedef struct Race {
    atomic_bool failed;
    atomic_llong done;
    Progress progress;
} Race;

typedef struct Runner {
    Race *race;
    Reading reading;
    Diff *diff;
    bool of_source;
    bool ok;
    bool called_off; /* for the other's failure */
    Error error;
} Runner;

/* The result lasts until the next call. */
static const Value *coerce(Diff *diff, const Value *row)
{
    if (!diff->coerced)
        return row;
    arena_reset(&diff->row_arena);
    for (size_t i = 0; i < diff->rules.width; i++) {
        diff->coerced[i] = row[i];
        comparison_coerce(diff->mapping, i, &diff->coerced[i], &diff->row_arena);
    }
    return diff->coerced;
}

bool diff_add(Diff *diff, const Value *row, Sign sign, Error *error)
{
    return row_bag_add(&diff->source, coerce(diff, row), sign, error);
}

static bool add_batch(void *context, Batch *batch, Error *error)
{
    Runner *runner = context;
    Race *race = runner->race;
    runner->called_off = atomic_load(&race->failed);
    if (runner->called_off)
        return FAIL(error, MSG_INTERRUPTED, "the other side could not be read");
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!(runner->of_source ? diff_add(runner->diff, rows_at(&batch->rows, r), PLUS, error)
                                : row_bag_add(&runner->diff->target, rows_at(&batch->rows, r), PLUS, error)))
            return false;
    atomic_fetch_add(&race->done, (long long)batch->rows.count);
    if (runner->of_source) {
        race->progress.done = atomic_load(&race->done);
        log_progress(runner->diff->setup->workspace->log, race->progress);
    }
    return true;
}

static void *run_side(void *argument)
{
    Runner *runner = argument;
    runner->reading.consume = add_batch;
    runner->reading.context = runner;
    runner->ok = reader_run(&runner->reading, &runner->error);
    if (!runner->ok)
        atomic_store(&runner->race->failed, true);
    return NULL;
}

static bool read_sides(Diff *diff, Error *error)
{
    const DiffSetup *setup = diff->setup;
    const BatchLimits limits = setup->workspace->limits.batch;
    const Selection from = mapping_select_source(diff->mapping, &diff->arena);
    const Selection to = mapping_select_target(diff->mapping, &diff->arena);
    Race race = {.progress = {.activity = "comparing", .table = diff->mapping->label}};
    Runner source = {.race = &race,
                     .reading = {.session = setup->reader, .selection = &from, .limits = limits},
                     .diff = diff,
                     .of_source = true};
    Runner target = {.race = &race,
                     .reading = {.session = setup->target, .selection = &to, .limits = limits},
                     .diff = diff};
    if (!load_estimate(setup->reader, diff->mapping, &race.progress.expected, error))
        return false;
    race.progress.expected *= 2;

    pthread_t thread;
    const bool beside =
        setup->reader != setup->target && pthread_create(&thread, NULL, run_side, &target) == 0;
    run_side(&source);
    if (beside)
        pthread_join(thread, NULL);
    else if (source.ok)
        run_side(&target);

    if (!source.ok || !target.ok)
        error_move(error, !source.ok && !source.called_off ? &source.error : &target.error);
    error_clear(&source.error);
    error_clear(&target.error);
    return source.ok && target.ok;
}

/* False where the row is its own key. */
static bool digest_key(Diff *diff, const Value *row, const Type *types, Digest *digest)
{
    buffer_truncate(&diff->key, 0);
    const bool keyed = net_key(diff->rules, row, types, &diff->key);
    *digest = digest_of(diff->key.data, diff->key.size, 0);
    return keyed;
}

bool diff_hold(Diff *diff, const Value *row, bool of_source, Error *error)
{
    const Type *types = of_source ? diff->source.types : diff->target.types;
    Digest key;
    return !digest_key(diff, of_source ? coerce(diff, row) : row, types, &key) ||
           keymap_put(&diff->held, key, 1, error);
}

static bool add_unmatched(void *context, const RowBag *bag, const Value *row, Sign sign, Error *error)
{
    Diff *diff = context;
    Digest key;
    uint64_t wanted = !diff->by_rows;
    if (diff->by_rows && digest_key(diff, row, bag->types, &key) &&
        !keymap_get(&diff->crowded, key, &wanted, error))
        return false;
    return log_may_continue(diff->setup->workspace->log, error) &&
           (!wanted || net_add(diff->net, row, bag->types, bag == &diff->source ? sign : MINUS, error));
}

static bool fill_net(Diff *diff, NetRules rules, Error *error)
{
    net_free(diff->net);
    diff->net = net_new(rules, diff->setup->workspace->limits.sort_bytes);
    return row_bag_each_unmatched(&diff->source, &diff->target, add_unmatched, diff, error) &&
           row_bag_each_unmatched(&diff->target, &diff->source, add_unmatched, diff, error);
}

bool diff_open(Diff *diff, const DiffSetup *setup, Subject *subject, Error *error)
{
    const Mapping *mapping = &subject->transfer->mapping;
    const size_t memory = setup->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES;
    *diff = (Diff){.setup = setup, .subject = subject, .mapping = mapping};
    diff->rules = comparison_rules(mapping, &diff->arena);
    diff->source = row_bag_make(diff->rules, mapping->from_types, memory);
    diff->target = row_bag_make(diff->rules, mapping->to_types, memory);
    diff->held = diff->crowded = keymap_make(memory);
    for (size_t i = 0; !diff->coerced && i < diff->rules.width; i++)
        if (comparison_coerces(mapping, i))
            diff->coerced = ARENA_ARRAY(&diff->arena, Value, diff->rules.width);
    if (!read_sides(diff, error) || (setup->adjust && !setup->adjust(diff, error)))
        return false;
    if (subject->result.outcome != OUTCOME_EQUAL)
        return true;
    subject->result.mapping = mapping;
    subject->result.source_rows = diff->source.rows;
    return row_bags_agree(&diff->source, &diff->target) || fill_net(diff, diff->rules, error);
}

/* A net gives one row of each side for a key. Where more are left, they are told apart as whole rows. */
static bool turn_to_rows(Diff *diff, Error *error)
{
    NetColumn *columns = ARENA_ARRAY(&diff->arena, NetColumn, diff->rules.width);
    for (size_t i = 0; i < diff->rules.width; i++) {
        columns[i] = diff->rules.columns[i];
        columns[i].is_key = false;
    }
    diff->by_rows = true;
    return fill_net(diff, (NetRules){columns, diff->rules.width}, error);
}

/* Takes from the change what is no difference, or not yet one. */
static bool sift(Diff *diff, NetChange *change, Error *error)
{
    Comparison *result = &diff->subject->result;
    const Digest key = digest_of(change->key.data, change->key.size, 0);
    uint64_t held = 0;
    int64_t omitted = 0;
    if (!change->whole && !keymap_get(&diff->held, key, &held, error))
        return false;
    if (held || (!change->whole && (change->pluses > 1 || change->minuses > 1))) {
        result->unsettled += held != 0;
        change->pluses = change->minuses = 0;
        return held || keymap_put(&diff->crowded, key, 1, error);
    }
    if (!omissions_cover(&diff->setup->omissions, diff->mapping, change, &omitted, error))
        return false;
    result->skipped += omitted;
    change->pluses -= change->after ? omitted : 0;
    change->minuses -= change->before ? omitted : 0;
    return true;
}

static bool note(Diff *diff, const NetChange *change, Error *error)
{
    const Difference difference = {.kind = !change->before ? DIFFERENCE_MISSING
                                           : change->after ? DIFFERENCE_CHANGED
                                                           : DIFFERENCE_EXTRA,
                                   .rows = change->after ? change->pluses : change->minuses,
                                   .source = change->after,
                                   .target = change->before};
    return findings_add(diff->setup->findings, &diff->subject->result, &difference, error);
}

bool diff_next(Diff *diff, NetChange *change, Error *error)
{
    *change = (NetChange){0};
    while (diff->net) {
        if (!log_may_continue(diff->setup->workspace->log, error) || !net_next(diff->net, change, error))
            return false;
        if (!change->key.data && (diff->by_rows || diff->crowded.count == 0))
            return true;
        if (!(change->key.data ? change->pluses + change->minuses == 0 || sift(diff, change, error)
                               : turn_to_rows(diff, error)))
            return false;
        if (change->pluses + change->minuses > 0)
            return note(diff, change, error);
    }
    return true;
}

void diff_close(Diff *diff)
{
    net_free(diff->net);
    row_bag_free(&diff->source);
    row_bag_free(&diff->target);
    keymap_free(&diff->held);
    keymap_free(&diff->crowded);
    buffer_free(&diff->key);
    arena_free(&diff->row_arena);
    arena_free(&diff->arena);
}

bool diff_run(const DiffSetup *setup, Subject *subject, Error *error)
{
    Diff diff;
    NetChange change = {.key = {"", 0}};
    bool ok = diff_open(&diff, setup, subject, error);
    while (ok && change.key.data)
        ok = diff_next(&diff, &change, error);
    diff_close(&diff);
    return ok || FAIL_IN(error, "table %s", subject->result.table);
}

TransferList subjects_transfers(const Subjects *subjects, Arena *arena)
{
    TransferList transfers = {0};
    for (size_t i = 0; i < subjects->count; i++)
        *LIST_PUSH(arena, transfers) = subjects->items[i]->transfer;
    return transfers;
}
