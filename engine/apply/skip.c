#include "engine/apply/skip.h"

#include "base/clock.h"
#include "engine/apply/start_position.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct SkipEntry {
    Skipped row;
    const char *identity; /* of the kept row; empty where there is none, or it cannot be read */
    bool obeyed;
    bool changed;
    bool taken; /* in this block */
} SkipEntry;

struct SkipFilter {
    Block *block;
    const MemberState *state;
    struct {
        SkipEntry *items;
        size_t count;
    } entries; /* in order of identity */
};

static bool is_obeyed(const Cycle *cycle, const Skipped *skipped)
{
    return skipped->synchpoint == NO_NUMBER && texts_find(&cycle->obeyed, skipped->id) != NOT_FOUND;
}

bool skip_filter_obey(Cycle *cycle, const Error *failure)
{
    for (size_t i = 0; cycle->failed_member && i < cycle->skips.count; i++) {
        const Skipped *order = &cycle->skips.items[i];
        if (order->synchpoint == NO_NUMBER && !is_obeyed(cycle, order) &&
            name_equal(&order->target, &cycle->failed_member->target) &&
            text_equal(order->row, buffer_text(&failure->row))) {
            texts_add(&cycle->arena, &cycle->obeyed, order->id);
            return true;
        }
    }
    return false;
}

static void take(const SkipFilter *skip_filter, SkipEntry *entry, const Value *row, int64_t copies)
{
    const Mapping *mapping = &skip_filter->state->table_write->mapping;
    Arena *arena = &skip_filter->block->arena;
    entry->row.copies = copies + (entry->row.image && !mapping->keyed ? entry->row.copies : 0);
    entry->row.synchpoint = skip_filter->block->progress.synchpoint;
    entry->row.key = mapping_show_key(mapping, row, arena);
    entry->row.image = row_image_write(mapping, row, arena);
    entry->changed = entry->taken = true;
}

/* Without a key, a later change makes up for the kept one only where it goes the other way. */
static int64_t supersede(const Mapping *mapping, SkipEntry *entry, int64_t copies)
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
    return strcmp(((const SkipEntry *)left)->identity, ((const SkipEntry *)right)->identity);
}

/* The place of the first entry with this identity, if there is one. */
static size_t seek(const SkipFilter *skip_filter, const char *identity)
{
    size_t low = 0;
    for (size_t high = skip_filter->entries.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(skip_filter->entries.items[middle].identity, identity) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The row that stopped the set was named as the source has it, or as the target would. */
static SkipEntry *find_order(const SkipFilter *skip_filter, const Value *row, Arena *arena)
{
    const Mapping *mapping = &skip_filter->state->table_write->mapping;
    if (skip_filter->block->cycle->obeyed.count == 0)
        return NULL;
    const char *identity = mapping_identify(mapping, row, mapping->from_types, arena);
    const char *as_fitted = identify_fitted(mapping, row, arena);
    for (size_t i = 0; i < skip_filter->entries.count; i++) {
        SkipEntry *entry = &skip_filter->entries.items[i];
        if (entry->obeyed && (text_equal(entry->row.row, identity) || text_equal(entry->row.row, as_fitted)))
            return entry;
    }
    return NULL;
}

static int64_t sift(void *context, const Value *row, int64_t copies)
{
    const SkipFilter *skip_filter = context;
    const Mapping *mapping = &skip_filter->state->table_write->mapping;
    Arena arena = {0};
    const char *identity = identify(mapping, row, &arena);
    SkipEntry *order = find_order(skip_filter, row, &arena);
    for (size_t i = seek(skip_filter, identity); copies != 0 && i < skip_filter->entries.count; i++) {
        SkipEntry *entry = &skip_filter->entries.items[i];
        if (!text_equal(entry->identity, identity))
            break;
        if (entry != order && entry->row.copies != 0)
            copies = supersede(mapping, entry, copies);
    }
    if (order && copies != 0)
        take(skip_filter, order, row, copies);
    arena_free(&arena);
    return order ? 0 : copies;
}

void skip_filter_install(Block *block)
{
    const Cycle *cycle = block->cycle;
    block->skip_filters =
        cycle->skips.count > 0 ? ARENA_ARRAY(&block->arena, SkipFilter, cycle->members.count) : NULL;
    for (size_t l = 0; block->skip_filters && l < cycle->members.count; l++) {
        SkipFilter *skip_filter = &block->skip_filters[l];
        Mapping *mapping = &cycle->members.items[l].table_write->mapping;
        *skip_filter = (SkipFilter){.block = block, .state = &cycle->members.items[l]};
        for (size_t i = 0; i < cycle->skips.count; i++) {
            const Skipped *skipped = &cycle->skips.items[i];
            if (!name_equal(&skipped->target, &mapping->target_name))
                continue;
            Arena scratch = {0};
            const Value *row =
                skipped->image && mapping->to ? row_image_read(mapping, skipped->image, &scratch) : NULL;
            *LIST_PUSH(&block->arena, skip_filter->entries) = (SkipEntry){
                .row = *skipped,
                .obeyed = is_obeyed(cycle, skipped),
                .identity = row ? arena_text(&block->arena, identify(mapping, row, &scratch)) : ""};
            mapping->sift = sift;
            mapping->skip_filter = skip_filter;
            arena_free(&scratch);
        }
        if (skip_filter->entries.count > 1)
            qsort(skip_filter->entries.items, skip_filter->entries.count, sizeof(SkipEntry), by_identity);
    }
}

/* Whoever sets a new start has loaded the target, or passes over changes that may be newer than the kept
 * ones. */
static bool was_loaded_outside(const SkipFilter *skip_filter)
{
    const Cycle *cycle = skip_filter->block->cycle;
    const MemberState *state = skip_filter->state;
    return !member_has_history(state->member) &&
           (state->inexact ||
            (orders_pending(cycle) == ORDER_START && state->from >= cycle->progress.synchpoint));
}

static bool write_entry(const SkipFilter *skip_filter, SkipEntry *entry, Error *error)
{
    const Block *block = skip_filter->block;
    const TableWrite *table_write = skip_filter->state->table_write;
    const bool reloaded = (table_write->load || table_write->truncated || was_loaded_outside(skip_filter)) &&
                          !entry->taken && table_write->mapping.keeps != KEEP_ALL;
    const bool lapsed =
        entry->row.synchpoint == NO_NUMBER && block->progress.synchpoint >= block->cycle->goal;
    if (lapsed)
        entry->row.synchpoint = block->progress.synchpoint;
    if (reloaded || ((lapsed || entry->changed) && (!entry->row.image || entry->row.copies == 0)))
        return store_delete(block->write_set.target, &skipped_table, &entry->row, error);
    return !(lapsed || entry->changed) ||
           store_replace(block->write_set.target, &skipped_table, &entry->row, error);
}

bool skip_filter_write(Block *block, Error *error)
{
    for (size_t l = 0; block->skip_filters && l < block->cycle->members.count; l++)
        for (size_t i = 0; i < block->skip_filters[l].entries.count; i++)
            if (!write_entry(&block->skip_filters[l], &block->skip_filters[l].entries.items[i], error))
                return false;
    return true;
}

void skip_filter_report(const Block *block)
{
    for (size_t l = 0; block->skip_filters && l < block->cycle->members.count; l++) {
        const SkipFilter *skip_filter = &block->skip_filters[l];
        for (size_t i = 0; i < skip_filter->entries.count; i++)
            if (skip_filter->entries.items[i].taken)
                log_warning(block->write_set.target->log, MSG_SKIPPED,
                            "The change of %s, row %s, is skipped and kept as %s. 'dpr conflicts' retries or "
                            "dismisses it.",
                            skip_filter->state->table_write->mapping.label,
                            skip_filter->entries.items[i].row.key, skip_filter->entries.items[i].row.id);
    }
}

/* Longer than an operator's, for there may be millions. */
enum {
    ID_DIGITS = 16
};

typedef struct RejectWriter {
    const Block *block;
    Arena arena;
    SkipList waiting;
    int64_t time;
} RejectWriter;

static bool flush(RejectWriter *writer, Error *error)
{
    const bool ok = store_insert(writer->block->write_set.target, &skipped_table, writer->waiting.items,
                                 writer->waiting.count, error);
    writer->waiting = (SkipList){0};
    arena_reset(&writer->arena);
    return ok;
}

/* No order of an operator's has to find the row, so its id can stand for its hash. Times tell the order of a
 * retry. */
static bool keep(void *context, const Mapping *mapping, const Reject *reject, Error *error)
{
    RejectWriter *writer = context;
    const Block *block = writer->block;
    Arena *arena = &writer->arena;
    const char *id = text_random(arena, ID_DIGITS);
    *LIST_PUSH(arena, writer->waiting) = (Skipped){.set = block->cycle->subscription->key,
                                                   .target = mapping->target_name,
                                                   .row = id,
                                                   .id = id,
                                                   .time = writer->time++,
                                                   .message = arena_text(arena, reject->reason),
                                                   .synchpoint = block->progress.synchpoint,
                                                   .copies = reject->copies,
                                                   .key = mapping_show_key(mapping, reject->row, arena),
                                                   .image = row_image_write(mapping, reject->row, arena)};
    return arena->used < block->write_set.ctx->limits.batch.bytes || flush(writer, error);
}

bool skipped_rows_store(Block *block, Error *error)
{
    TableWrites skipping = {0};
    for (size_t i = 0; i < block->write_set.writes.count; i++)
        if (rejects_count(block->write_set.writes.items[i]->mapping.rejects) > 0)
            *LIST_PUSH(&block->arena, skipping) = block->write_set.writes.items[i];

    const GroupList groups = foreign_keys_order(&skipping, &block->arena);
    RejectWriter writer = {.block = block, .time = clock_now()};
    bool ok = true;
    for (size_t g = 0; g < groups.count; g++)
        for (size_t i = 0; ok && i < groups.items[g].writes.count; i++)
            ok = rejects_each(&groups.items[g].writes.items[i]->mapping, keep, &writer, error);
    ok = ok && flush(&writer, error);
    arena_free(&writer.arena);
    return ok;
}

void skipped_rows_report(const Block *block)
{
    Arena arena = {0};
    for (size_t i = 0; i < block->write_set.writes.count; i++) {
        const Mapping *mapping = &block->write_set.writes.items[i]->mapping;
        const int64_t count = rejects_count(mapping->rejects);
        if (count > 0)
            log_warning(mapping->target->log, MSG_ROWS_SKIPPED,
                        "%s: %" PRId64 " row%s skipped. For each with its reason, run: dpr conflicts %s",
                        mapping->label, count, count == 1 ? " was" : "s were",
                        text_shell_word(&arena, block->cycle->subscription->control->address.label));
    }
    arena_free(&arena);
}
