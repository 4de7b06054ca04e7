#include "engine/replica/up.h"

#include "engine/apply/tenure.h"
#include "engine/replica/trial.h"
#include "engine/replica/verdict.h"

enum {
    GROWTH = 2,
    SHRINKAGE = 4
};

typedef bool TrialStep(Trial *trial, Error *error);

static bool run_step(Trial *trial, TrialStep *step, ProgressRow *moved, Error *error)
{
    Exchange *exchange = trial->exchange;
    const CaptureOps *capture = exchange->master->dialect->capture;
    if (!exchange_write_progress(exchange, trial->run.through, moved, error))
        return false;
    trial->conflict.sequence = moved->version;
    return (!step || (capture->set_origin(exchange->master, exchange->origin, error) && step(trial, error) &&
                      capture->set_origin(exchange->master, NULL, error))) &&
           tenure_confirm(exchange->cycle->runner, error);
}

/* With no step, only the position moves. */
static bool commit_step(Trial *trial, TrialStep *step, Error *error)
{
    Exchange *exchange = trial->exchange;
    ProgressRow moved;
    if (!session_begin(exchange->master, ACCESS_WRITE, error) ||
        !session_end(exchange->master, run_step(trial, step, &moved, error), error))
        return false;
    exchange->up = moved;
    return true;
}

static void count_work(const Trial *trial, Dispatch *dispatch)
{
    Exchange *exchange = trial->exchange;
    Summary *summary = exchange->cycle->runner->summary;
    Arena arena = {0};
    dispatch->overruling += trial->cause != NULL;
    for (size_t i = 0; i < exchange->pairs.count; i++) {
        const Pair *pair = &exchange->pairs.items[i];
        tally_add(&dispatch->tally, &trial->tallies[i]);
        if (summary && tally_changes(&trial->tallies[i]) > 0)
            summary_add(summary, arena_format(&arena, "%s (replica)", pair->down->label),
                        arena_format(&arena, "%s (master)", pair->up.label), false, &trial->tallies[i]);
    }
    arena_free(&arena);
}

/* Where several units are lost together, nothing is committed, and `passed` becomes false. */
static bool try_run(Trial *trial, Dispatch *dispatch, bool *passed, Error *error)
{
    Exchange *exchange = trial->exchange;
    trial->conflict = (Conflict){.set = exchange->subscription->key,
                                 .id = text_random(&trial->arena, CONFLICT_ID_DIGITS),
                                 .synchpoint = trial->run.through};
    if (!trial->several &&
        !units_read_time(exchange->replica, trial->run.through, &trial->conflict.made, error))
        return false;
    *passed = commit_step(trial, trial_write, error);
    if (*passed) {
        count_work(trial, dispatch);
        return true;
    }
    return trial_was_lost(trial, error) && (trial->several || (commit_step(trial, trial_record, error) &&
                                                               verdict_note_rejections(exchange, error)));
}

static bool send_parcel(Exchange *exchange, const Parcel *parcel, Dispatch *dispatch, Error *error)
{
    const int64_t commit_count = exchange->subscription->set.timing.commit_count;
    const size_t limit = commit_count > 0 ? (size_t)commit_count : SIZE_MAX / GROWTH;
    size_t most = limit;
    for (int64_t position = parcel->range.after; position < parcel->range.through;) {
        size_t count = 0;
        bool passed = true;
        Trial trial = {
            .exchange = exchange, .parcel = parcel, .run = parcel_run(parcel, position, most, &count)};
        trial.several = count > 1;
        const bool ok =
            log_may_continue(exchange->master->log, error) &&
            (count == 0 ? commit_step(&trial, NULL, error) : try_run(&trial, dispatch, &passed, error));
        trial_free(&trial);
        if (!ok)
            return false;
        most = passed ? count * GROWTH : count / SHRINKAGE;
        most = most < 1 ? 1 : most < limit ? most : limit;
        if (passed || !trial.several) {
            position = trial.run.through;
            dispatch->units += (int64_t)count;
            dispatch->position = (Position){position, exchange->up.synchtime, exchange->cycle->started};
        }
    }
    return true;
}

bool up_run(Exchange *exchange, Dispatch *dispatch, Error *error)
{
    bool ok = verdict_note_rejections(exchange, error);
    for (bool more = true; ok && more;) {
        Parcel parcel;
        ok = parcel_fetch(&parcel, exchange, error) && send_parcel(exchange, &parcel, dispatch, error);
        more = parcel.range.after < parcel.range.through && !parcel.ends_at_gap;
        if (ok && parcel.ends_at_gap && !exchange->gap)
            exchange->gap = "a table was truncated or altered, and its rows were not recorded";
        parcel_free(&parcel);
    }
    return ok;
}
