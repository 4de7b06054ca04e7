#include "engine/replica/down.h"

#include "catalog/conflicts.h"
#include "engine/apply/refresh.h"
#include "engine/load/load.h"
#include "engine/replica/audit.h"
#include "engine/replica/enrol.h"
#include "engine/replica/salvage.h"

typedef struct Down {
    Exchange *exchange;
    Settlement settlement;
    bool held;
} Down;

static bool fetch(void *context, Block *block, Error *error)
{
    Down *down = context;
    const Pairs *pairs = &down->exchange->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        block->job.culprit = pairs->items[i].lane->transfer;
        if (!block->job.culprit->load &&
            !settle_fetch(&down->settlement, i, block->job.reader, block->progress.synchpoint, error))
            return false;
    }
    block->job.culprit = NULL;
    return true;
}

static bool compare(Down *down, Block *block, Error *error)
{
    const Pairs *pairs = &down->exchange->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        Transfer *transfer = pairs->items[i].lane->transfer;
        block->job.culprit = transfer;
        /* A replica that is in use may draw its keys from a range of its own. */
        transfer->keeps_counters = text_equal(pairs->items[i].lane->interest->joined, YES);
        if (settle_has_keys(&down->settlement, i) &&
            !((down->held || settle_note_unsent(&down->settlement, i, error)) &&
              settle_compare(&down->settlement, i, &block->job, transfer, error)))
            return false;
    }
    block->job.culprit = NULL;
    return true;
}

static bool mark_unit(void *replica, const Conflict *conflict, Error *error)
{
    return unit_set_rejection(replica, conflict->synchpoint, (Rejection)conflict->code, error);
}

static bool is_enrolled(const Pairs *pairs, const Lane *lane)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].lane == lane)
            return pairs->items[i].start != NO_NUMBER;
    return false;
}

/* A new table gets its triggers in the transaction of its rows, and after them where the engine allows. */
static bool enrol_loaded(const Exchange *exchange, Error *error)
{
    const Cycle *cycle = exchange->cycle;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (!is_enrolled(&exchange->pairs, &cycle->lanes.items[i]) &&
            !enrol_member(cycle->subscription, cycle->lanes.items[i].member, true, error))
            return false;
    return true;
}

/* A replica may never differ from its master, so the choice of letting triggers change it is not offered. */
static bool load_replica(Job *job, Error *error)
{
    job->trigger_scope = CHECK_WRITTEN_ROWS;
    if (load_run(job, error))
        return true;
    if (error->id != MSG_TARGET_TRIGGER)
        return false;
    error->id = MSG_REPLICA_TRIGGER;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(error, "Give --target-triggers skip, or drop that trigger at the replica.");
}

static bool write_rows(void *context, Block *block, Error *error)
{
    Down *down = context;
    Exchange *exchange = down->exchange;
    Session *replica = exchange->replica;
    const CaptureOps *capture = replica->dialect->capture;
    const int64_t settled = exchange->cycle->progress.settled;
    const bool may_race = !down->held && !replica->dialect->single_writer;
    const bool enrols_first = replica->dialect->schema->finishes_first;
    if ((enrols_first && !(load_create(&block->job, error) && enrol_loaded(exchange, error))) ||
        (exchange->gap && !salvage_run(exchange, block->job.reader, error)))
        return false;
    return capture->set_origin(replica, exchange->origin, error) && compare(down, block, error) &&
           load_replica(&block->job, error) && (!may_race || audit_races(&down->settlement, block, error)) &&
           (replica->rehearsing ||
            (audit_triggers(&down->settlement, block, error) && audit_loaded_keys(block, error))) &&
           capture->set_origin(replica, NULL, error) && (enrols_first || enrol_loaded(exchange, error)) &&
           (exchange->rejected == 0 || conflicts_each(exchange->master, &exchange->subscription->key,
                                                      settled > 0 ? settled : 0, mark_unit, replica, error));
}

bool down_write(Exchange *exchange, Block *block, bool held, Error *error)
{
    /* Where DDL commits, so would a table's lock. The hold has then only waited for the writers. */
    Down down = {exchange, settlement_make(exchange), held && !exchange->replica->dialect->ddl_commits};
    const BlockMethod method = {fetch, write_rows, &down};
    block->method = &method;
    block->settled = !exchange->gap   ? exchange->up.synchpoint
                     : exchange->head ? exchange->head->synchpoint
                                      : NO_NUMBER;
    const bool ok = refresh_write(block, error);
    block->method = NULL;
    settlement_free(&down.settlement);
    return ok;
}
