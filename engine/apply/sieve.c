#include "engine/apply/sieve.h"

#include "engine/apply/orders.h"
#include "engine/row_image.h"

#include <stdlib.h>
#include <string.h>

typedef struct Entry {
    Skipped row;
    const char *identity; /* of the kept row; empty where there is none, or it cannot be read */
    bool obeyed;
    bool changed;
    bool taken; /* in this block */
} Entry;

struct Sieve {
    Block *block;
    const Lane *lane;
    struct {
        Entry *items;
        size_t count;
    } entries; /* in order of identity */
};

static bool is_obeyed(const Cycle *cycle, const Skipped *skipped)
{
    return skipped->synchpoint == NO_NUMBER && texts_find(&cycle->obeyed, skipped->id) != NOT_FOUND;
}

bool sieve_obey(Cycle *cycle, const Error *failure)
{
    for (size_t i = 0; cycle->culprit && i < cycle->skips.count; i++) {
        const Skipped *order = &cycle->skips.items[i];
        if (order->synchpoint == NO_NUMBER && !is_obeyed(cycle, order) &&
            name_equal(&order->target, &cycle->culprit->target) &&
            text_equal(order->row, buffer_text(&failure->row))) {
            texts_add(&cycle->arena, &cycle->obeyed, order->id);
            return true;
        }
    }
    return false;
}

static void take(const Sieve *sieve, Entry *entry, const Value *row, int64_t copies)
{
    const Mapping *mapping = &sieve->lane->transfer->mapping;
    Arena *arena = &sieve->block->arena;
    entry->row.copies = copies + (entry->row.image && !mapping->keyed ? entry->row.copies : 0);
    entry->row.synchpoint = sieve->block->progress.synchpoint;
    entry->row.key = mapping_show_key(mapping, row, arena);
    entry->row.image = row_image_write(mapping, row, arena);
    entry->changed = entry->taken = true;
}

/* Without a key, a later change makes up for the kept one only where it goes the other way. */
static int64_t supersede(const Mapping *mapping, Entry *entry, int64_t copies)
{
    const int64_t sum = entry->row.copies + copies;
    if (mapping->keeps == KEEP_ALL || (!mapping->keyed && (entry->row.copies > 0) == (copies > 0)))
        return copies;
    const bool outweighs = mapping->keyed || (sum > 0) == (copies > 0);
    entry->row.copies = outweighs ? 0 : sum;
    entry->changed = true;
    return mapping->keyed ? copies : outweighs ? sum : 0;
}

static const char *identify_fitted(const Mapping *mapping, const Value *row, Arena *arena)
{
    Error misfit = {0};
    Value *fitted = ARENA_ARRAY(arena, Value, mapping->layout.width);
    const bool fits = mapping_fit(mapping, row, fitted, arena, &misfit);
    error_clear(&misfit);
    return mapping_identify(mapping, fits ? fitted : row, fits ? mapping->to_types : mapping->from_types,
                            arena);
}

/* A row that the server has refused is kept as it was fitted. Only a key is the same before and after that.
 */
static const char *identify(const Mapping *mapping, const Value *row, Arena *arena)
{
    return mapping->keyed ? mapping_identify(mapping, row, mapping->from_types, arena)
                          : identify_fitted(mapping, row, arena);
}

static int by_identity(const void *left, const void *right)
{
    return strcmp(((const Entry *)left)->identity, ((const Entry *)right)->identity);
}

/* The place of the first entry with this identity, if there is one. */
static size_t seek(const Sieve *sieve, const char *identity)
{
    size_t low = 0;
    for (size_t high = sieve->entries.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(sieve->entries.items[middle].identity, identity) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The row that stopped the set was named as the source has it, or as the target would. */
static Entry *find_order(const Sieve *sieve, const Value *row, Arena *arena)
{
    const Mapping *mapping = &sieve->lane->transfer->mapping;
    if (sieve->block->cycle->obeyed.count == 0)
        return NULL;
    const char *identity = mapping_identify(mapping, row, mapping->from_types, arena);
    const char *as_fitted = identify_fitted(mapping, row, arena);
    for (size_t i = 0; i < sieve->entries.count; i++) {
        Entry *entry = &sieve->entries.items[i];
        if (entry->obeyed && (text_equal(entry->row.row, identity) || text_equal(entry->row.row, as_fitted)))
            return entry;
    }
    return NULL;
}

static int64_t sift(void *context, const Value *row, int64_t copies)
{
    const Sieve *sieve = context;
    const Mapping *mapping = &sieve->lane->transfer->mapping;
    Arena arena = {0};
    const char *identity = identify(mapping, row, &arena);
    Entry *order = find_order(sieve, row, &arena);
    for (size_t i = seek(sieve, identity); copies != 0 && i < sieve->entries.count; i++) {
        Entry *entry = &sieve->entries.items[i];
        if (!text_equal(entry->identity, identity))
            break;
        if (entry != order && entry->row.copies != 0)
            copies = supersede(mapping, entry, copies);
    }
    if (order && copies != 0)
        take(sieve, order, row, copies);
    arena_free(&arena);
    return order ? 0 : copies;
}

void sieve_install(Block *block)
{
    const Cycle *cycle = block->cycle;
    block->sieves = cycle->skips.count > 0 ? ARENA_ARRAY(&block->arena, Sieve, cycle->lanes.count) : NULL;
    for (size_t l = 0; block->sieves && l < cycle->lanes.count; l++) {
        Sieve *sieve = &block->sieves[l];
        Mapping *mapping = &cycle->lanes.items[l].transfer->mapping;
        *sieve = (Sieve){.block = block, .lane = &cycle->lanes.items[l]};
        for (size_t i = 0; i < cycle->skips.count; i++) {
            const Skipped *skipped = &cycle->skips.items[i];
            if (!name_equal(&skipped->target, &mapping->target_name))
                continue;
            Arena scratch = {0};
            const Value *row =
                skipped->image && mapping->to ? row_image_read(mapping, skipped->image, &scratch) : NULL;
            *LIST_PUSH(&block->arena, sieve->entries) =
                (Entry){.row = *skipped,
                        .obeyed = is_obeyed(cycle, skipped),
                        .identity = row ? arena_text(&block->arena, identify(mapping, row, &scratch)) : ""};
            mapping->sift = sift;
            mapping->sieve = sieve;
            arena_free(&scratch);
        }
        if (sieve->entries.count > 1)
            qsort(sieve->entries.items, sieve->entries.count, sizeof(Entry), by_identity);
    }
}

/* Whoever sets a new start has loaded the target, or passes over changes that may be newer than the kept
 * ones. */
static bool was_loaded_outside(const Sieve *sieve)
{
    const Cycle *cycle = sieve->block->cycle;
    const Lane *lane = sieve->lane;
    return !member_has_history(lane->member) &&
           (lane->inexact ||
            (text_equal(orders_pending(cycle), ORDER_START) && lane->from >= cycle->progress.synchpoint));
}

static bool write_entry(const Sieve *sieve, Entry *entry, Error *error)
{
    const Block *block = sieve->block;
    const Transfer *transfer = sieve->lane->transfer;
    const bool reloaded = (transfer->load || transfer->truncated || was_loaded_outside(sieve)) &&
                          !entry->taken && transfer->mapping.keeps != KEEP_ALL;
    const bool lapsed =
        entry->row.synchpoint == NO_NUMBER && block->progress.synchpoint >= block->cycle->goal;
    if (lapsed)
        entry->row.synchpoint = block->progress.synchpoint;
    if (reloaded || ((lapsed || entry->changed) && (!entry->row.image || entry->row.copies == 0)))
        return store_delete(block->job.target, &skipped_table, &entry->row, error);
    return !(lapsed || entry->changed) ||
           store_replace(block->job.target, &skipped_table, &entry->row, error);
}

bool sieve_write(Block *block, Error *error)
{
    for (size_t l = 0; block->sieves && l < block->cycle->lanes.count; l++)
        for (size_t i = 0; i < block->sieves[l].entries.count; i++)
            if (!write_entry(&block->sieves[l], &block->sieves[l].entries.items[i], error))
                return false;
    return true;
}

void sieve_report(const Block *block)
{
    for (size_t l = 0; block->sieves && l < block->cycle->lanes.count; l++) {
        const Sieve *sieve = &block->sieves[l];
        for (size_t i = 0; i < sieve->entries.count; i++)
            if (sieve->entries.items[i].taken)
                log_warning(block->job.target->log, MSG_SKIPPED,
                            "The change of %s, row %s, is skipped and kept as %s. 'dpr conflicts' retries or "
                            "dismisses it.",
                            sieve->lane->transfer->mapping.label, sieve->entries.items[i].row.key,
                            sieve->entries.items[i].row.id);
    }
}
