#include "engine/verify/mend.h"

#include "base/clock.h"
#include "base/moment.h"
#include "engine/load/load.h"

#include <string.h>

typedef struct Mender {
    Contest contest;
    Transfer *transfer;
    bool unique; /* a key finds at most one row at the target */
    const char *now;
    Arena arena;       /* of the current change */
    NetChange waiting; /* its second half, where it has one */
} Mender;

/* A point-in-time row gets no time, as in a refresh. A CCD's gets the position at which the set stands. */
static void stamp(const Mender *mender, Value *row, const char *operation)
{
    const Mapping *mapping = &mender->transfer->mapping;
    mapping_stamp(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_stamp(mapping, row, FILL_UNIT, value_integer(mender->contest.subject->result.synchpoint));
    mapping_stamp(mapping, row, FILL_SEQUENCE, value_integer(0));
    mapping_stamp(mapping, row, FILL_TIME, value_string(mapping->keeps == KEEP_LAST ? mender->now : NULL));
}

static Value *copy_row(Mender *mender, const Value *row)
{
    const size_t width = mender->transfer->mapping.layout.width;
    return memcpy(ARENA_ARRAY(&mender->arena, Value, width), row, width * sizeof *row);
}

static bool fit(Mender *mender, NetChange *change, Error *error)
{
    Value *row = copy_row(mender, change->after);
    Value *fitted = copy_row(mender, row);
    stamp(mender, row, change->before ? "U" : "I");
    change->after = fitted;
    return mapping_fit(&mender->transfer->mapping, row, fitted, &mender->arena, error);
}

/* A CCD keeps the row, as a delete. */
static void mark_deleted(Mender *mender, NetChange *change)
{
    const Mapping *mapping = &mender->transfer->mapping;
    Value *row = copy_row(mender, change->before);
    stamp(mender, row, "D");
    for (size_t i = 0; i < mapping->layout.width; i++)
        if (mapping->columns.items[i].fill > FILL_LATE &&
            mapping_fit_value(mapping, i, &row[i], &mender->arena))
            row[i] = change->before[i];
    change->after = row;
    change->pluses = 1;
}

/* Where the key may find other rows too, the wrong row is removed by all its values, and the right one added.
 */
static void split(Mender *mender, NetChange *change)
{
    const bool both = change->before && change->after;
    if (change->whole || mender->unique || (both && mender->transfer->mapping.distinct_key))
        return;
    change->whole = true;
    if (!both)
        return;
    mender->waiting = (NetChange){.key = change->key, .whole = true, .pluses = 1, .after = change->after};
    change->pluses = 0;
    change->after = NULL;
}

static bool supply(void *context, NetChange *change, Error *error)
{
    Mender *mender = context;
    *change = mender->waiting;
    mender->waiting = (NetChange){0};
    if (change->key.data)
        return true;
    arena_reset(&mender->arena);
    if (!contest_next(&mender->contest, change, error) || (change->after && !fit(mender, change, error)))
        return false;
    if (change->key.data && !change->whole && !change->after && mender->transfer->mapping.keeps == KEEP_LAST)
        mark_deleted(mender, change);
    if (change->key.data)
        split(mender, change);
    return true;
}

/* The writer watches what a delete by key sets off, but cannot tell which rows a removal will take. */
static bool check_removals(const Transfer *transfer, Error *error)
{
    const ForeignKeyList *keys = &transfer->mapping.to->referenced_by;
    for (size_t i = 0; transfer->delta.counts[DELTA_REMOVE] > 0 && i < keys->count; i++) {
        if (!action_changes_rows(keys->items[i].on_delete))
            continue;
        error_set(error, MSG_CASCADE,
                  "table %s: a row without a key must go, and a foreign key could then change rows of %s",
                  transfer->mapping.label, keys->items[i].child.name);
        return FAIL_ADVISING(error, "Mend that row by hand, or give the table a key.");
    }
    return true;
}

static bool plan_table(Job *job, const Hearing *hearing, Subject *subject, Error *error)
{
    Transfer *transfer = subject->transfer;
    const Mapping *mapping = &transfer->mapping;
    const TextList key = mapping_key(mapping, job->arena);
    if (!mapping->slice && !session_lock(job->target, mapping->to, LOCK_TO_LOAD, error))
        return false;
    Mender mender = {.transfer = transfer,
                     .unique = mapping->keeps == KEEP_LAST || table_is_unique_on(mapping->to, &key),
                     .now = instant_text(job->arena, clock_now())};
    transfer->load = false;
    /* A CCD may have a missing key as a delete. Anywhere else, a key that is taken must not be overwritten.
     */
    transfer->upserts = mapping->keeps == KEEP_LAST;
    transfer->strict = !transfer->upserts;
    const bool ok =
        (contest_open(&mender.contest, hearing, subject, error) ||
         FAIL_IN(error, "table %s", mapping->label)) &&
        delta_fill_from(&transfer->delta, &job->spool, mapping, supply, &mender, IN_TARGET_SPACE, error);
    contest_close(&mender.contest);
    arena_free(&mender.arena);
    if (ok && delta_size(&transfer->delta) > 0)
        *LIST_PUSH(job->arena, job->transfers) = transfer;
    return ok && check_removals(transfer, error);
}

bool mend_plan(Job *job, const Hearing *hearing, const Subjects *subjects, Error *error)
{
    job->protect_outside = true;
    for (size_t i = 0; i < subjects->count; i++)
        if (!plan_table(job, hearing, subjects->items[i], error))
            return false;
    return true;
}

static bool has_triggers(const Job *job)
{
    for (size_t i = 0; i < job->transfers.count; i++)
        if (job->transfers.items[i]->mapping.to->triggers.count > 0)
            return true;
    return false;
}

static bool check_mended(const Hearing *hearing, const Subject *subject, Error *error)
{
    Findings unlisted = findings_make(0);
    Hearing again = *hearing;
    Subject after = {.transfer = subject->transfer,
                     .result = {.table = subject->result.table, .synchpoint = subject->result.synchpoint},
                     .context = subject->context};
    again.findings = &unlisted;
    const bool ok = contest_run(&again, &after, error);
    findings_free(&unlisted);
    if (!ok || after.result.outcome != OUTCOME_DIFFERS)
        return ok;
    error_set(error, MSG_NOT_MENDED, "table %s: the target's triggers make it differ again as it is repaired",
              subject->result.table);
    return FAIL_ADVISING(error, "Disable them for the repair, or leave that table out.");
}

/* Their own advice is for a copy or a cycle. */
static bool advise(Error *error)
{
    if (error->id == MSG_CASCADE || error->id == MSG_GAP) {
        buffer_truncate(&error->advice, 0);
        error_advise(error, error->id == MSG_GAP
                                ? "Choose a key that tells the source's rows apart."
                                : "Repair both tables together, or mend these rows by hand.");
    }
    return false;
}

bool mend_write(Job *job, const Hearing *hearing, const Subjects *subjects, Error *error)
{
    if (job->transfers.count > 0 && !load_run(job, error))
        return advise(error);
    const bool fired = has_triggers(job);
    for (size_t i = 0; fired && i < subjects->count; i++)
        if (!check_mended(hearing, subjects->items[i], error))
            return false;
    return true;
}

void mend_accept(const Subjects *subjects)
{
    for (size_t i = 0; i < subjects->count; i++)
        if (subjects->items[i]->result.outcome == OUTCOME_DIFFERS)
            subjects->items[i]->result.outcome = OUTCOME_REPAIRED;
}
