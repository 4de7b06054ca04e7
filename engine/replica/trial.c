#include "engine/replica/trial.h"

#include "engine/load/merge.h"
#include "engine/load/target_triggers.h"
#include "engine/replica/verdict.h"

/* One table's part in a trial. */
typedef struct Part {
    Trial *trial;
    ConflictWriter *writer;
    ChangeCursor cursor;
    Arena arena; /* of the current change */
    NetRules rules;
    Buffer key;
} Part;

static bool judge_next(Part *part, const Change **change, Verdict *verdict, Error *error)
{
    const Trial *trial = part->trial;
    const Pair *pair = part->cursor.pair;
    arena_reset(&part->arena);
    if (!change_cursor_next(&part->cursor, change, error))
        return false;
    return !*change ||
           (trial->shown ? verdict_review(pair, *change, trial->shown, &part->arena, verdict, error)
                         : verdict_reach(trial->exchange, pair, *change, &part->arena, verdict, error));
}

static void note_cause(Part *part, const Change *change, const Verdict *verdict)
{
    const Mapping *up = &part->cursor.pair->up;
    Trial *trial = part->trial;
    trial->code = verdict->code;
    trial->cause = arena_format(
        &trial->arena, "table %s, row %s: %s", up->label,
        mapping_show_key(up, change->after ? change->after : change->before, &part->arena), verdict->cause);
}

static void part_close(Part *part)
{
    change_cursor_close(&part->cursor);
    arena_free(&part->arena);
    buffer_free(&part->key);
}

static bool lose(Error *error)
{
    error_set(error, MSG_REJECTED, "the units cannot be taken as they are");
    error->kind = ERROR_VALUE;
    return false;
}

static bool rows_are_identical(const Value *a, const Value *b, size_t width)
{
    bool same = !a == !b;
    for (size_t i = 0; same && a && b && i < width; i++)
        same = value_identical(&a[i], &b[i]);
    return same;
}

/* Leaves `net` without a key where the master has nothing to do. */
static bool take(Part *part, const Change *change, const Verdict *verdict, NetChange *net, Error *error)
{
    const Pair *pair = part->cursor.pair;
    Value *row = change->after ? ARENA_ARRAY(&part->arena, Value, pair->width) : NULL;
    if (verdict->overrules && !part->trial->cause)
        note_cause(part, change, verdict);
    if ((verdict->overrules && !conflict_writer_add(part->writer, pair, change, true, error)) ||
        (row && !verdict_make_row(pair, change, verdict, row, &part->arena, error)))
        return false;
    if (rows_are_identical(change->master, row, pair->width))
        return true;
    buffer_truncate(&part->key, 0);
    net_key(part->rules, row ? row : change->master, pair->up.to_types, &part->key);
    *net = (NetChange){.key = {part->key.data, part->key.size},
                       .minuses = change->master != NULL,
                       .pluses = row != NULL,
                       .before = change->master,
                       .after = row};
    return true;
}

/* The table's other changes are judged too, so that one lost run shows all the units that must go alone. */
static bool lose_together(Part *part, const Change *change, Verdict verdict, Error *error)
{
    Trial *trial = part->trial;

    while (change) {
        if (((verdict.diverged || verdict.code) &&
             !keymap_put(&trial->obstacles, change->identity,
                         verdict.overrules ? SOLITUDE_FIRST : SOLITUDE_ALL, error)) ||
            !judge_next(part, &change, &verdict, error))
            return false;
    }
    return lose(error);
}

/* Of several units, changes that cancel may each have met a conflict. */
static bool supply(void *context, NetChange *net, Error *error)
{
    Part *part = context;
    const bool several = part->trial->several;
    for (*net = (NetChange){0}; !net->key.data;) {
        const Change *change = NULL;
        Verdict verdict = {0};
        if (!judge_next(part, &change, &verdict, error))
            return false;
        if (several && (verdict.diverged || verdict.code || part->cursor.cancelled))
            return lose_together(part, change, verdict, error);
        if (!change)
            return true;
        if (verdict.code) {
            note_cause(part, change, &verdict);
            return lose(error);
        }
        if (!take(part, change, &verdict, net, error))
            return false;
    }
    return true;
}

static bool prepare_pair(Trial *trial, Job *job, ConflictWriter *writer, size_t index, Error *error)
{
    Transfer *transfer = job->transfers.items[index];
    if (!parcel_has_images(trial->parcel, index, trial->run))
        return true;
    Part part = {.trial = trial,
                 .writer = writer,
                 .rules = mapping_rules(&transfer->mapping, NET_CHANGES, job->arena)};
    const bool ok =
        change_cursor_open(&part.cursor, trial->exchange, trial->parcel, index, trial->run, true, error) &&
        delta_fill_from(&transfer->delta, &job->spool, &transfer->mapping, supply, &part, IN_TARGET_SPACE,
                        error);
    part_close(&part);
    return ok;
}

bool trial_write(Trial *trial, Error *error)
{
    const Exchange *exchange = trial->exchange;
    Job job = job_make(exchange->subscription->workspace, exchange->master, &trial->arena);
    ConflictWriter writer = conflict_writer_open(exchange->master, trial->conflict);
    /* The replica has seen no row of a table that it lacks, so its changes may not cascade to one. */
    job.protect_outside = true;
    /* What the master's own triggers do goes down to the replica. */
    job.trigger_scope = CHECK_NO_ROWS;
    job.trigger_mode = trigger_mode_of(exchange->subscription->set.target_triggers) == TRIGGERS_FIRE
                           ? TRIGGERS_FIRE
                           : TRIGGERS_AUTO;
    for (size_t i = 0; i < exchange->pairs.count; i++) {
        Transfer *transfer = ARENA_NEW(job.arena, Transfer);
        *transfer = (Transfer){.mapping = exchange->pairs.items[i].up, .strict = true};
        *LIST_PUSH(job.arena, job.transfers) = transfer;
    }
    bool ok = target_triggers_prepare(job.target, &job.transfers, job.trigger_mode, error);
    for (size_t i = 0; ok && i < exchange->pairs.count; i++)
        ok = prepare_pair(trial, &job, &writer, i, error);
    ok = ok && target_triggers_write(&job, merge_job, error);

    trial->tallies = ARENA_ARRAY(&trial->arena, Tally, exchange->pairs.count);
    for (size_t i = 0; ok && i < exchange->pairs.count; i++)
        trial->tallies[i] = job.transfers.items[i]->tally;
    job_free(&job);
    writer.conflict.code = REJECTION_NONE;
    writer.conflict.message = trial->cause;
    return conflict_writer_close(&writer, ok, error);
}

bool trial_was_lost(Trial *trial, Error *error)
{
    if (!error_blames_rows(error) && error->id != MSG_CASCADE)
        return false;
    if (error->id != MSG_REJECTED) {
        trial->code = REJECTION_REFUSED;
        trial->cause = arena_text(&trial->arena, buffer_text(&error->text));
    }
    error_clear(error);
    return true;
}

/* Depending on a rejected unit comes before a conflict, and that before a refusal. */
static int weight_of(Rejection code)
{
    return code == REJECTION_CONFLICT ? 2 : code == REJECTION_REFUSED ? 1 : code == REJECTION_NONE ? 0 : 3;
}

static bool record_pair(Trial *trial, ConflictWriter *writer, size_t index, Error *error)
{
    Part part = {.trial = trial};
    const Change *change = NULL;
    Verdict verdict = {0};
    bool ok =
        change_cursor_open(&part.cursor, trial->exchange, trial->parcel, index, trial->run, false, error);
    while (ok && (ok = judge_next(&part, &change, &verdict, error)) && change) {
        if (!trial->shown && weight_of(verdict.code) > weight_of(trial->code))
            note_cause(&part, change, &verdict);
        ok = conflict_writer_add(writer, part.cursor.pair, change, verdict.cause != NULL, error);
    }
    part_close(&part);
    return ok;
}

bool trial_record(Trial *trial, Error *error)
{
    ConflictWriter writer = conflict_writer_open(trial->exchange->master, trial->conflict);
    bool ok = true;
    for (size_t i = 0; ok && i < trial->exchange->pairs.count; i++)
        ok = !parcel_has_images(trial->parcel, i, trial->run) || record_pair(trial, &writer, i, error);
    writer.conflict.code = trial->shown ? trial->conflict.code : trial->code;
    writer.conflict.message = trial->cause;
    return conflict_writer_close(&writer, ok, error);
}

void trial_free(Trial *trial)
{
    keymap_free(&trial->obstacles);
    arena_free(&trial->arena);
}
