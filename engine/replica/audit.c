#include "engine/replica/audit.h"

#include "engine/load/load.h"
#include "engine/replica/feed.h"

typedef struct Audit {
    Settlement *settlement;
    const Pair *pair;
    Arena *arena;
    const char *triggers;
} Audit;

static bool check_unraced(void *context, const DeltaRow *row, Error *error)
{
    const Audit *audit = context;
    Digest identity;
    uint64_t unsent = 0;
    pair_identify(audit->pair, SIDE_REPLICA, row->after ? row->after : row->before, &identity);
    if (!keymap_get(&audit->settlement->unsent, identity, &unsent, error))
        return false;
    if (!unsent)
        return true;
    error_set(error, MSG_SQL, "a row of %s was changed while it was written", audit->pair->down->label);
    error->kind = ERROR_BUSY;
    return false;
}

/* The written rows are locked, so whoever changed one of them first has committed by now. */
bool audit_races(Settlement *settlement, Block *block, Error *error)
{
    const Pairs *pairs = &settlement->exchange->pairs;
    for (size_t i = 0; i < pairs->count; i++) {
        Audit audit = {.settlement = settlement, .pair = &pairs->items[i]};
        const Delta *delta = &audit.pair->lane->transfer->delta;
        if (delta_size(delta) > 0 && !(settle_note_unsent(settlement, i, error) &&
                                       delta_each(delta, &block->job.spool, audit.pair->width, ALL_KINDS,
                                                  check_unraced, &audit, error)))
            return false;
    }
    return true;
}

static bool accuse(const Audit *audit, const Value *row, Error *error)
{
    error_set(error, MSG_REPLICA_TRIGGER,
              "table %s, row %s: a trigger at the replica has made it differ from the master's (%s)",
              audit->pair->down->label, mapping_show_key(audit->pair->down, row, audit->arena),
              audit->triggers);
    return FAIL_ADVISING(error, "Have the trigger do nothing while Apply writes, or drop it: the master's "
                                "rows arrive with its effects.");
}

static bool accuse_for_delta(void *audit, const DeltaRow *row, Error *error)
{
    return accuse(audit, row->after ? row->after : row->before, error);
}

static bool check_due(void *context, const Image *image, Error *error)
{
    const Audit *audit = context;
    Digest identity;
    uint64_t due = 0;
    uint64_t unsent = 0;
    pair_identify(audit->pair, SIDE_REPLICA, image->row, &identity);
    return keymap_get(&audit->settlement->due, identity, &due, error) &&
           keymap_get(&audit->settlement->unsent, identity, &unsent, error) &&
           ((due && !unsent) || accuse(audit, image->row, error));
}

/* Those that have fired; NULL where none can have. */
static const char *name_triggers(const Pairs *pairs, Arena *arena)
{
    TextList names = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        const Mapping *down = pairs->items[i].down;
        if (down->to->triggers.count > 0 && tally_changes(&pairs->items[i].lane->transfer->tally) > 0)
            texts_add(
                arena, &names,
                arena_format(arena, "%s has %s", down->label, texts_join(arena, &down->to->triggers, ", ")));
    }
    return names.count > 0 ? texts_join(arena, &names, "; ") : NULL;
}

bool audit_triggers(Settlement *settlement, Block *block, Error *error)
{
    const Exchange *exchange = settlement->exchange;
    Audit audit = {.settlement = settlement,
                   .arena = &block->arena,
                   .triggers = name_triggers(&exchange->pairs, &block->arena)};
    for (size_t i = 0; audit.triggers && i < exchange->pairs.count; i++) {
        audit.pair = &exchange->pairs.items[i];
        const Feed feed = {
            exchange->subscription, audit.pair, SIDE_REPLICA, WHOSE_ANY, true, false, check_due, &audit};
        Transfer left = *audit.pair->lane->transfer;
        block->job.culprit = audit.pair->lane->transfer;
        if (!(left.load ? load_compare(&block->job, &left, error)
                        : settle_compare(settlement, i, &block->job, &left, error) &&
                              (audit.pair->start == NO_NUMBER || feed_read_own(&feed, error))) ||
            !delta_each(&left.delta, &block->job.spool, audit.pair->width, ALL_KINDS, accuse_for_delta,
                        &audit, error))
            return false;
    }
    block->job.culprit = NULL;
    return true;
}

static bool check_key(void *pair, Value *row, Error *error)
{
    return pair_check_key(pair, row, error);
}

bool audit_loaded_keys(Block *block, Error *error)
{
    const Job *job = &block->job;
    for (size_t i = 0; i < job->transfers.count; i++) {
        const Mapping *down = &job->transfers.items[i]->mapping;
        if (!job->transfers.items[i]->load || down->distinct_key)
            continue;
        const Selection selection = mapping_select_source(down, job->arena);
        Pair pair;
        if (!pair_make(down, job->arena, &pair, error) ||
            !cursor_each(job->reader, &selection, job->workspace->limits.batch, check_key, &pair, error))
            return false;
    }
    return true;
}
