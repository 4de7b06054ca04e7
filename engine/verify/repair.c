#include "engine/verify/repair.h"

#include "base/clock.h"
#include "base/moment.h"
#include "engine/load/load.h"

#include <string.h>

typedef struct Repairer {
    Diff diff;
    Transfer *transfer;
    bool unique; /* a key finds at most one row at the target */
    const char *now;
    Arena arena;       /* of the current change */
    NetChange waiting; /* its second half, where it has one */
} Repairer;

/* A point-in-time row gets no time, as in a refresh. A CCD's gets the position at which the set stands. */
static void stamp(const Repairer *repairer, Value *row, const char *operation)
{
    const Mapping *mapping = &repairer->transfer->mapping;
    mapping_stamp(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_stamp(mapping, row, FILL_UNIT, value_integer(repairer->diff.subject->result.synchpoint));
    mapping_stamp(mapping, row, FILL_SEQUENCE, value_integer(0));
    mapping_stamp(mapping, row, FILL_TIME, value_string(mapping->keeps == KEEP_LAST ? repairer->now : NULL));
}

static Value *copy_row(Repairer *repairer, const Value *row)
{
    const size_t width = repairer->transfer->mapping.layout.width;
    return memcpy(ARENA_ARRAY(&repairer->arena, Value, width), row, width * sizeof *row);
}

static bool fit(Repairer *repairer, NetChange *change, Error *error)
{
    Value *row = copy_row(repairer, change->after);
    Value *fitted = copy_row(repairer, row);
    stamp(repairer, row, change->before ? "U" : "I");
    change->after = fitted;
    return mapping_fit(&repairer->transfer->mapping, row, fitted, &repairer->arena, error);
}

/* A CCD keeps the row, as a delete. */
static void mark_deleted(Repairer *repairer, NetChange *change)
{
    const Mapping *mapping = &repairer->transfer->mapping;
    Value *row = copy_row(repairer, change->before);
    stamp(repairer, row, "D");
    for (size_t i = 0; i < mapping->layout.width; i++)
        if (mapping->columns.items[i].fill > FILL_LATE &&
            mapping_fit_value(mapping, i, &row[i], &repairer->arena))
            row[i] = change->before[i];
    change->after = row;
    change->pluses = 1;
}

/* Where the key may find other rows too, the wrong row is removed by all its values, and the right one added.
 */
static void split(Repairer *repairer, NetChange *change)
{
    const bool both = change->before && change->after;
    if (change->whole || repairer->unique || (both && repairer->transfer->mapping.distinct_key))
        return;
    change->whole = true;
    if (!both)
        return;
    repairer->waiting = (NetChange){.key = change->key, .whole = true, .pluses = 1, .after = change->after};
    change->pluses = 0;
    change->after = NULL;
}

static bool supply(void *context, NetChange *change, Error *error)
{
    Repairer *repairer = context;
    *change = repairer->waiting;
    repairer->waiting = (NetChange){0};
    if (change->key.data)
        return true;
    arena_reset(&repairer->arena);
    if (!diff_next(&repairer->diff, change, error) || (change->after && !fit(repairer, change, error)))
        return false;
    if (change->key.data && !change->whole && !change->after &&
        repairer->transfer->mapping.keeps == KEEP_LAST)
        mark_deleted(repairer, change);
    if (change->key.data)
        split(repairer, change);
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

static bool plan_table(Job *job, const DiffSetup *setup, Subject *subject, Error *error)
{
    Transfer *transfer = subject->transfer;
    const Mapping *mapping = &transfer->mapping;
    const TextList key = mapping_key(mapping, job->arena);
    if (!mapping->slice && !session_lock(job->target, mapping->to, LOCK_TO_LOAD, error))
        return false;
    Repairer repairer = {.transfer = transfer,
                         .unique = mapping->keeps == KEEP_LAST || table_is_unique_on(mapping->to, &key),
                         .now = instant_text(job->arena, clock_now())};
    transfer->load = false;
    /* A CCD may have a missing key as a delete. Anywhere else, a key that is taken must not be overwritten.
     */
    transfer->upserts = mapping->keeps == KEEP_LAST;
    transfer->strict = !transfer->upserts;
    const bool ok =
        (diff_open(&repairer.diff, setup, subject, error) || FAIL_IN(error, "table %s", mapping->label)) &&
        delta_fill_from(&transfer->delta, &job->spool, mapping, supply, &repairer, IN_TARGET_SPACE, error);
    diff_close(&repairer.diff);
    arena_free(&repairer.arena);
    if (ok && delta_size(&transfer->delta) > 0)
        *LIST_PUSH(job->arena, job->transfers) = transfer;
    return ok && check_removals(transfer, error);
}

bool repair_plan(Job *job, const DiffSetup *setup, const Subjects *subjects, Error *error)
{
    job->protect_outside = true;
    job->other_members = subjects_transfers(subjects, job->arena);
    for (size_t i = 0; i < subjects->count; i++)
        if (!plan_table(job, setup, subjects->items[i], error))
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

static bool check_mended(const DiffSetup *setup, const Subject *subject, Error *error)
{
    Findings unlisted = findings_make(0);
    DiffSetup again = *setup;
    Subject after = {.transfer = subject->transfer,
                     .result = {.table = subject->result.table, .synchpoint = subject->result.synchpoint},
                     .context = subject->context};
    again.findings = &unlisted;
    const bool ok = diff_run(&again, &after, error);
    findings_free(&unlisted);
    if (!ok || after.result.outcome != OUTCOME_DIFFERS)
        return ok;
    error_set(error, MSG_NOT_MENDED, "table %s: the target's triggers make it differ again as it is repaired",
              subject->result.table);
    return FAIL_ADVISING(error, "Give --target-triggers skip, or leave that table out.");
}

/* Their own advice is for a copy or a cycle. */
static bool advise(Error *error)
{
    if (error->id == MSG_TARGET_TRIGGER)
        error->id = MSG_NOT_MENDED;
    if (error->id == MSG_CASCADE || error->id == MSG_GAP) {
        buffer_truncate(&error->advice, 0);
        error_advise(error, error->id == MSG_GAP
                                ? "Choose a key that tells the source's rows apart."
                                : "Repair both tables together, or mend these rows by hand.");
    }
    return false;
}

bool repair_write(Job *job, const DiffSetup *setup, const Subjects *subjects, Error *error)
{
    if (job->transfers.count > 0 && !load_run(job, error))
        return advise(error);
    const bool fired = has_triggers(job);
    for (size_t i = 0; fired && i < subjects->count; i++)
        if (!check_mended(setup, subjects->items[i], error))
            return false;
    return true;
}

void repair_accept(const Subjects *subjects)
{
    for (size_t i = 0; i < subjects->count; i++)
        if (subjects->items[i]->result.outcome == OUTCOME_DIFFERS)
            subjects->items[i]->result.outcome = OUTCOME_REPAIRED;
}
