#include "engine/apply/sieve.h"

#include "engine/row_image.h"

typedef struct Entry {
    Skipped row;
    const char *identity; /* of the kept row; NULL where there is none, or it cannot be read */
    bool changed;
    bool taken; /* in this block */
} Entry;

struct Sieve {
    Block *block;
    const Lane *lane;
    bool obey;
    struct {
        Entry *items;
        size_t count;
    } entries;
};

bool sieve_has_orders(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->skips.count; i++)
        if (cycle->skips.items[i].synchpoint == NO_NUMBER)
            return true;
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

/* The row that stopped the set was named as the source has it, or as the target would. */
static int64_t sift(void *context, const Value *row, int64_t copies)
{
    const Sieve *sieve = context;
    const Mapping *mapping = &sieve->lane->transfer->mapping;
    Arena arena = {0};
    Error misfit = {0};
    Value *fitted = ARENA_ARRAY(&arena, Value, mapping->layout.width);
    const char *identity = mapping_identify(mapping, row, mapping->from_types, &arena);
    const char *as_fitted = sieve->obey && mapping_fit(mapping, row, fitted, &arena, &misfit)
                                ? mapping_identify(mapping, fitted, mapping->to_types, &arena)
                                : identity;
    for (size_t i = 0; copies != 0 && i < sieve->entries.count; i++) {
        Entry *entry = &sieve->entries.items[i];
        const bool ordered = sieve->obey && (entry->row.synchpoint == NO_NUMBER || entry->taken);
        if (ordered && (text_equal(entry->row.row, identity) || text_equal(entry->row.row, as_fitted))) {
            take(sieve, entry, row, copies);
            copies = 0;
        } else if (entry->row.copies != 0 && text_equal(entry->identity, identity)) {
            copies = supersede(mapping, entry, copies);
        }
    }
    error_clear(&misfit);
    arena_free(&arena);
    return copies;
}

void sieve_install(Block *block, bool obey)
{
    const Cycle *cycle = block->cycle;
    block->sieves = cycle->skips.count > 0 ? ARENA_ARRAY(&block->arena, Sieve, cycle->lanes.count) : NULL;
    for (size_t l = 0; block->sieves && l < cycle->lanes.count; l++) {
        Sieve *sieve = &block->sieves[l];
        Mapping *mapping = &cycle->lanes.items[l].transfer->mapping;
        *sieve = (Sieve){.block = block, .lane = &cycle->lanes.items[l], .obey = obey};
        for (size_t i = 0; i < cycle->skips.count; i++) {
            const Skipped *skipped = &cycle->skips.items[i];
            if (!name_equal(&skipped->target, &mapping->target_name))
                continue;
            const Value *row =
                skipped->image && mapping->to ? row_image_read(mapping, skipped->image, &block->arena) : NULL;
            *LIST_PUSH(&block->arena, sieve->entries) = (Entry){
                .row = *skipped,
                .identity = row ? mapping_identify(mapping, row, mapping->from_types, &block->arena) : NULL};
            mapping->sift = sift;
            mapping->sieve = sieve;
        }
    }
}

static bool write_entry(const Sieve *sieve, Entry *entry, Error *error)
{
    const Block *block = sieve->block;
    const Transfer *transfer = sieve->lane->transfer;
    const bool reloaded =
        (transfer->load || (transfer->truncated && !entry->taken)) && transfer->mapping.keeps != KEEP_ALL;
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
