#include "engine/verify/contest.h"

#include "engine/load/load.h"
#include "engine/load/reader.h"

#include <pthread.h>

/* A contest has two spools and two maps beside its sorter. */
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
    Contest *contest;
    bool of_source;
    bool ok;
    bool called_off; /* for the other's failure */
    Error error;
} Runner;

/* The result lasts until the next call. */
static const Value *coerce(Contest *contest, const Value *row)
{
    if (!contest->coerced)
        return row;
    arena_reset(&contest->row_arena);
    for (size_t i = 0; i < contest->rules.width; i++) {
        contest->coerced[i] = row[i];
        comparison_coerce(contest->mapping, i, &contest->coerced[i], &contest->row_arena);
    }
    return contest->coerced;
}

bool contest_add(Contest *contest, const Value *row, Sign sign, Error *error)
{
    return sheet_add(&contest->source, coerce(contest, row), sign, error);
}

static bool add_batch(void *context, Batch *batch, Error *error)
{
    Runner *runner = context;
    Race *race = runner->race;
    runner->called_off = atomic_load(&race->failed);
    if (runner->called_off)
        return FAIL(error, MSG_INTERRUPTED, "the other side could not be read");
    for (size_t r = 0; r < batch->rows.count; r++)
        if (!(runner->of_source ? contest_add(runner->contest, rows_at(&batch->rows, r), PLUS, error)
                                : sheet_add(&runner->contest->target, rows_at(&batch->rows, r), PLUS, error)))
            return false;
    atomic_fetch_add(&race->done, (long long)batch->rows.count);
    if (runner->of_source) {
        race->progress.done = atomic_load(&race->done);
        log_progress(runner->contest->hearing->workspace->log, race->progress);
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

static bool read_sides(Contest *contest, Error *error)
{
    const Hearing *hearing = contest->hearing;
    const BatchLimits limits = hearing->workspace->limits.batch;
    const Selection from = mapping_select_source(contest->mapping, &contest->arena);
    const Selection to = mapping_select_target(contest->mapping, &contest->arena);
    Race race = {.progress = {.activity = "comparing", .table = contest->mapping->label}};
    Runner source = {.race = &race,
                     .reading = {.session = hearing->reader, .selection = &from, .limits = limits},
                     .contest = contest,
                     .of_source = true};
    Runner target = {.race = &race,
                     .reading = {.session = hearing->target, .selection = &to, .limits = limits},
                     .contest = contest};
    if (!load_estimate(hearing->reader, contest->mapping, &race.progress.expected, error))
        return false;
    race.progress.expected *= 2;

    pthread_t thread;
    const bool beside =
        hearing->reader != hearing->target && pthread_create(&thread, NULL, run_side, &target) == 0;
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
static bool digest_key(Contest *contest, const Value *row, const Type *types, Digest *digest)
{
    buffer_truncate(&contest->key, 0);
    const bool keyed = net_key(contest->rules, row, types, &contest->key);
    *digest = digest_of(contest->key.data, contest->key.size, 0);
    return keyed;
}

bool contest_hold(Contest *contest, const Value *row, bool of_source, Error *error)
{
    const Type *types = of_source ? contest->source.types : contest->target.types;
    Digest key;
    return !digest_key(contest, of_source ? coerce(contest, row) : row, types, &key) ||
           keymap_put(&contest->held, key, 1, error);
}

static bool add_unmatched(void *context, const Sheet *sheet, const Value *row, Sign sign, Error *error)
{
    Contest *contest = context;
    Digest key;
    uint64_t wanted = !contest->by_rows;
    if (contest->by_rows && digest_key(contest, row, sheet->types, &key) &&
        !keymap_get(&contest->crowded, key, &wanted, error))
        return false;
    return log_may_continue(contest->hearing->workspace->log, error) &&
           (!wanted ||
            net_add(contest->net, row, sheet->types, sheet == &contest->source ? sign : MINUS, error));
}

static bool fill_net(Contest *contest, NetRules rules, Error *error)
{
    net_free(contest->net);
    contest->net = net_new(rules, contest->hearing->workspace->limits.sort_bytes);
    return sheet_each_unmatched(&contest->source, &contest->target, add_unmatched, contest, error) &&
           sheet_each_unmatched(&contest->target, &contest->source, add_unmatched, contest, error);
}

bool contest_open(Contest *contest, const Hearing *hearing, Subject *subject, Error *error)
{
    const Mapping *mapping = &subject->transfer->mapping;
    const size_t memory = hearing->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES;
    *contest = (Contest){.hearing = hearing, .subject = subject, .mapping = mapping};
    contest->rules = comparison_rules(mapping, &contest->arena);
    contest->source = sheet_make(contest->rules, mapping->from_types, memory);
    contest->target = sheet_make(contest->rules, mapping->to_types, memory);
    contest->held = contest->crowded = keymap_make(memory);
    for (size_t i = 0; !contest->coerced && i < contest->rules.width; i++)
        if (comparison_coerces(mapping, i))
            contest->coerced = ARENA_ARRAY(&contest->arena, Value, contest->rules.width);
    if (!read_sides(contest, error) || (hearing->adjust && !hearing->adjust(contest, error)))
        return false;
    if (subject->result.outcome != OUTCOME_EQUAL)
        return true;
    subject->result.mapping = mapping;
    subject->result.source_rows = contest->source.rows;
    return sheets_agree(&contest->source, &contest->target) || fill_net(contest, contest->rules, error);
}

/* A net gives one row of each side for a key. Where more are left, they are told apart as whole rows. */
static bool turn_to_rows(Contest *contest, Error *error)
{
    NetColumn *columns = ARENA_ARRAY(&contest->arena, NetColumn, contest->rules.width);
    for (size_t i = 0; i < contest->rules.width; i++) {
        columns[i] = contest->rules.columns[i];
        columns[i].is_key = false;
    }
    contest->by_rows = true;
    return fill_net(contest, (NetRules){columns, contest->rules.width}, error);
}

/* Takes from the change what is no difference, or not yet one. */
static bool sift(Contest *contest, NetChange *change, Error *error)
{
    Comparison *result = &contest->subject->result;
    const Digest key = digest_of(change->key.data, change->key.size, 0);
    uint64_t held = 0;
    int64_t excused = 0;
    if (!change->whole && !keymap_get(&contest->held, key, &held, error))
        return false;
    if (held || (!change->whole && (change->pluses > 1 || change->minuses > 1))) {
        result->unsettled += held != 0;
        change->pluses = change->minuses = 0;
        return held || keymap_put(&contest->crowded, key, 1, error);
    }
    if (!excuses_cover(&contest->hearing->excuses, contest->mapping, change, &excused, error))
        return false;
    result->skipped += excused;
    change->pluses -= change->after ? excused : 0;
    change->minuses -= change->before ? excused : 0;
    return true;
}

static bool note(Contest *contest, const NetChange *change, Error *error)
{
    const Difference difference = {.kind = !change->before ? DIFFERENCE_MISSING
                                           : change->after ? DIFFERENCE_CHANGED
                                                           : DIFFERENCE_EXTRA,
                                   .rows = change->after ? change->pluses : change->minuses,
                                   .source = change->after,
                                   .target = change->before};
    return findings_add(contest->hearing->findings, &contest->subject->result, &difference, error);
}

bool contest_next(Contest *contest, NetChange *change, Error *error)
{
    *change = (NetChange){0};
    while (contest->net) {
        if (!log_may_continue(contest->hearing->workspace->log, error) ||
            !net_next(contest->net, change, error))
            return false;
        if (!change->key.data && (contest->by_rows || contest->crowded.count == 0))
            return true;
        if (!(change->key.data ? change->pluses + change->minuses == 0 || sift(contest, change, error)
                               : turn_to_rows(contest, error)))
            return false;
        if (change->pluses + change->minuses > 0)
            return note(contest, change, error);
    }
    return true;
}

void contest_close(Contest *contest)
{
    net_free(contest->net);
    sheet_free(&contest->source);
    sheet_free(&contest->target);
    keymap_free(&contest->held);
    keymap_free(&contest->crowded);
    buffer_free(&contest->key);
    arena_free(&contest->row_arena);
    arena_free(&contest->arena);
}

bool contest_run(const Hearing *hearing, Subject *subject, Error *error)
{
    Contest contest;
    NetChange change = {.key = {"", 0}};
    bool ok = contest_open(&contest, hearing, subject, error);
    while (ok && change.key.data)
        ok = contest_next(&contest, &change, error);
    contest_close(&contest);
    return ok || FAIL_IN(error, "table %s", subject->result.table);
}

TransferList subjects_transfers(const Subjects *subjects, Arena *arena)
{
    TransferList transfers = {0};
    for (size_t i = 0; i < subjects->count; i++)
        *LIST_PUSH(arena, transfers) = subjects->items[i]->transfer;
    return transfers;
}
