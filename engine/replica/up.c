#include "engine/replica/up.h"

#include "engine/apply/tenure.h"
#include "engine/replica/trial.h"
#include "engine/replica/verdict.h"

/* How many units the next run takes. A wrong guess costs time and nothing else. */
typedef struct Stride {
    size_t limit;
    size_t most;
    size_t doubtful; /* so many units are left of a lost run, whose cause is sought by halving it */
    size_t streak;   /* units since the last such search */
} Stride;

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

static size_t half_of(size_t count)
{
    return count > 1 ? count / 2 : 1;
}

/* With `explained`, the units that are to blame have been singled out. */
static void stride_lost(Stride *stride, size_t count, bool explained)
{
    stride->doubtful = explained ? 0 : count;
    stride->most = half_of(count);
}

/* After a search, the next cause is expected as far off as the last one was. */
static void stride_done(Stride *stride, size_t count, bool passed)
{
    stride->streak += count;
    if (stride->doubtful > count && passed) {
        stride->doubtful -= count;
        stride->most = half_of(stride->doubtful);
    } else if (stride->doubtful > 0) {
        *stride = (Stride){.limit = stride->limit, .most = stride->streak};
    } else if (passed && stride->most < 2 * count) {
        stride->most = 2 * count;
    }
    stride->most = stride->most < 1 ? 1 : stride->most < stride->limit ? stride->most : stride->limit;
}

/* Moves `position` on, unless several units are lost together. */
static bool send_run(Trial *trial, Parcel *parcel, Stride *stride, int64_t *position, Dispatch *dispatch,
                     Error *error)
{
    Exchange *exchange = trial->exchange;
    size_t count = 0;
    bool passed = true;
    trial->run = parcel_run(parcel, *position, stride->most, &count);
    trial->several = count > 1;
    if (!(count == 0 ? commit_step(trial, NULL, error) : try_run(trial, dispatch, &passed, error)))
        return false;
    if (!passed && trial->several) {
        const bool explained = trial->obstacles.count > 0;
        stride_lost(stride, count, explained);
        return !explained ||
               parcel_single_out(parcel, &exchange->pairs, trial->run, &trial->obstacles, error);
    }
    stride_done(stride, count, passed);
    *position = trial->run.through;
    dispatch->units += (int64_t)count;
    dispatch->position = (Position){*position, exchange->up.synchtime, exchange->cycle->started};
    return true;
}

static bool send_parcel(Exchange *exchange, Parcel *parcel, Dispatch *dispatch, Error *error)
{
    const int64_t commit_count = exchange->subscription->set.timing.commit_count;
    const size_t limit = commit_count > 0 ? (size_t)commit_count : SIZE_MAX;
    Stride stride = {.limit = limit, .most = limit};
    bool ok = true;
    for (int64_t position = parcel->range.after; ok && position < parcel->range.through;) {
        Trial trial = {.exchange = exchange, .parcel = parcel, .obstacles = exchange_new_map(exchange)};
        ok = log_may_continue(exchange->master->log, error) &&
             send_run(&trial, parcel, &stride, &position, dispatch, error);
        trial_free(&trial);
    }
    return ok;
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
