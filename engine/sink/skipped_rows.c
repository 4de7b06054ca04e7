#include "engine/sink/skipped_rows.h"

#include "base/clock.h"
#include "catalog/store.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct SkipEntry {
    Skipped row;
    const char *identity; /* of the stored row image; empty where there is none, or it cannot be read */
    bool active;
    bool changed;
    bool taken; /* skipped in this block */
} SkipEntry;

struct SkipFilter {
    Block *block;
    const BlockTable *table;
    bool has_requests; /* some request to skip is active */
    struct {
        SkipEntry *items;
        size_t count;
    } entries; /* in order of identity */
};

static bool is_active(const SkipState *state, const Skipped *skipped)
{
    return skipped->synchpoint == NO_NUMBER && texts_find(&state->active, skipped->id) != NOT_FOUND;
}

bool skipped_rows_activate(SkipState *state, const Name *table, const Error *failure, Arena *arena)
{
    for (size_t i = 0; i < state->rows.count; i++) {
        const Skipped *request = &state->rows.items[i];
        if (request->synchpoint == NO_NUMBER && !is_active(state, request) &&
            name_equal(&request->target, table) && text_equal(request->row, buffer_text(&failure->row))) {
            texts_add(arena, &state->active, request->id);
            return true;
        }
    }
    return false;
}

static void skip_change(const SkipFilter *filter, SkipEntry *entry, const Value *row, int64_t copies)
{
    const Mapping *mapping = filter->table->write->mapping;
    Arena *arena = &filter->block->arena;
    entry->row.copies = copies + (entry->row.image && !mapping->keyed ? entry->row.copies : 0);
    entry->row.synchpoint = filter->block->progress.synchpoint;
    entry->row.key = mapping_show_key(mapping, row, arena);
    entry->row.image = row_image_write(mapping, row, arena);
    entry->changed = entry->taken = true;
}

/*
 * Offsets a later change against a stored row, and returns the copies still to write. Without a key, they
 * offset only where one adds the row and the other removes it.
 */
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
    Error ignored = {0};
    Value *fitted = ARENA_ARRAY(arena, Value, mapping->row_desc.width);
    const bool fits = mapping_fit(mapping, row, fitted, arena, &ignored);
    error_clear(&ignored);
    return mapping_identify(mapping, fits ? fitted : row, fits ? mapping->to_types : mapping->from_types,
                            arena);
}

/*
 * A row that the server refused is stored with the target's types, so a row without a key is converted before
 * it is compared.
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

/* The index of the first entry with this identity, if there is one. */
static size_t find_first(const SkipFilter *filter, const char *identity)
{
    size_t low = 0;
    for (size_t high = filter->entries.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(filter->entries.items[middle].identity, identity) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Finds the active request for this row, which may name it with the source's types or with the target's. */
static SkipEntry *find_request(const SkipFilter *filter, const Value *row, Arena *arena)
{
    const Mapping *mapping = filter->table->write->mapping;
    if (!filter->has_requests)
        return NULL;
    const char *identity = mapping_identify(mapping, row, mapping->from_types, arena);
    const char *as_fitted = identify_fitted(mapping, row, arena);
    for (size_t i = 0; i < filter->entries.count; i++) {
        SkipEntry *entry = &filter->entries.items[i];
        if (entry->active && (text_equal(entry->row.row, identity) || text_equal(entry->row.row, as_fitted)))
            return entry;
    }
    return NULL;
}

static int64_t filter_copies(void *context, const Value *row, int64_t copies)
{
    const SkipFilter *filter = context;
    const Mapping *mapping = filter->table->write->mapping;
    Arena arena = {0};
    const char *identity = identify(mapping, row, &arena);
    SkipEntry *request = find_request(filter, row, &arena);
    for (size_t i = find_first(filter, identity); copies != 0 && i < filter->entries.count; i++) {
        SkipEntry *entry = &filter->entries.items[i];
        if (!text_equal(entry->identity, identity))
            break;
        if (entry != request && entry->row.copies != 0)
            copies = supersede(mapping, entry, copies);
    }
    if (request && copies != 0)
        skip_change(filter, request, row, copies);
    arena_free(&arena);
    return request ? 0 : copies;
}

static void add_entry(SkipFilter *filter, const SkipState *state, const Skipped *skipped)
{
    const Mapping *mapping = filter->table->write->mapping;
    Arena *arena = &filter->block->arena;
    Arena scratch = {0};
    const Value *row =
        skipped->image && mapping->to ? row_image_read(mapping, skipped->image, &scratch) : NULL;
    *LIST_PUSH(arena, filter->entries) =
        (SkipEntry){.row = *skipped,
                    .active = is_active(state, skipped),
                    .identity = row ? arena_text(arena, identify(mapping, row, &scratch)) : ""};
    arena_free(&scratch);
}

void skipped_rows_filter(const SkipState *state, Block *block)
{
    for (size_t t = 0; state->rows.count > 0 && t < block->tables.count; t++) {
        BlockTable *table = &block->tables.items[t];
        SkipFilter *filter = table->skips = ARENA_NEW(&block->arena, SkipFilter);
        *filter = (SkipFilter){.block = block, .table = table, .has_requests = state->active.count > 0};
        for (size_t i = 0; i < state->rows.count; i++)
            if (name_equal(&state->rows.items[i].target, &table->member->target))
                add_entry(filter, state, &state->rows.items[i]);
        if (filter->entries.count == 0)
            continue;
        qsort(filter->entries.items, filter->entries.count, sizeof(SkipEntry), by_identity);
        table->write->filter = (RowFilter){filter_copies, filter};
    }
}

static bool write_entry(const SkipFilter *filter, SkipEntry *entry, Error *error)
{
    const Block *block = filter->block;
    const TableWrite *table_write = filter->table->write;
    const bool reloaded = (table_write->load || table_write->truncated || filter->table->loaded_by_hand) &&
                          !entry->taken && table_write->mapping->keeps != KEEP_ALL;
    const bool expired = entry->row.synchpoint == NO_NUMBER && block->ends_cycle;
    if (expired)
        entry->row.synchpoint = block->progress.synchpoint;
    if (reloaded || ((expired || entry->changed) && (!entry->row.image || entry->row.copies == 0)))
        return store_delete(block->write_set.target, &skipped_table, &entry->row, error);
    return !(expired || entry->changed) ||
           store_replace(block->write_set.target, &skipped_table, &entry->row, error);
}

/* Longer than the id of an operator's request, because there may be millions. */
enum {
    ID_DIGITS = 16
};

typedef struct RejectWriter {
    const Sink *sink;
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

/*
 * No request has to find this row, so its id also serves as its hash. The times give the order for a retry.
 */
static bool add_reject(void *context, const Mapping *mapping, const Reject *reject, Error *error)
{
    RejectWriter *writer = context;
    const Block *block = writer->block;
    Arena *arena = &writer->arena;
    const char *id = text_random(arena, ID_DIGITS);
    *LIST_PUSH(arena, writer->waiting) = (Skipped){.set = writer->sink->subscription->key,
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

static bool store_rejects(const Sink *sink, Block *block, Error *error)
{
    TableWrites skipping = {0};
    for (size_t i = 0; i < block->write_set.writes.count; i++)
        if (rejects_count(block->write_set.writes.items[i]->rejects) > 0)
            *LIST_PUSH(&block->arena, skipping) = block->write_set.writes.items[i];

    const TableGroups groups = foreign_keys_order(&skipping, &block->arena);
    RejectWriter writer = {.sink = sink, .block = block, .time = clock_now()};
    bool ok = true;
    for (size_t g = 0; g < groups.count; g++)
        for (size_t i = 0; ok && i < groups.items[g].writes.count; i++)
            ok = rejects_each(groups.items[g].writes.items[i]->rejects,
                              groups.items[g].writes.items[i]->mapping, add_reject, &writer, error);
    ok = ok && flush(&writer, error);
    arena_free(&writer.arena);
    return ok;
}

static void report_rejects(const Sink *sink, const Block *block)
{
    Arena arena = {0};
    for (size_t i = 0; i < block->write_set.writes.count; i++) {
        const Mapping *mapping = block->write_set.writes.items[i]->mapping;
        const int64_t count = rejects_count(block->write_set.writes.items[i]->rejects);
        if (count > 0)
            log_warning(mapping->target->log, MSG_ROWS_SKIPPED,
                        "%s: %" PRId64 " row%s skipped. For each with its reason, run: dpr conflicts %s",
                        mapping->label, count, count == 1 ? " was" : "s were",
                        text_shell_word(&arena, sink->subscription->control->address.label));
    }
    arena_free(&arena);
}

bool skipped_rows_store(const Sink *sink, Block *block, Error *error)
{
    for (size_t t = 0; t < block->tables.count; t++) {
        const SkipFilter *filter = block->tables.items[t].skips;
        for (size_t i = 0; filter && i < filter->entries.count; i++)
            if (!write_entry(filter, &filter->entries.items[i], error))
                return false;
    }
    return store_rejects(sink, block, error);
}

void skipped_rows_report(const Sink *sink, const Block *block)
{
    for (size_t t = 0; t < block->tables.count; t++) {
        const SkipFilter *filter = block->tables.items[t].skips;
        for (size_t i = 0; filter && i < filter->entries.count; i++) {
            const SkipEntry *entry = &filter->entries.items[i];
            if (entry->taken)
                log_warning(sink->session->log, MSG_SKIPPED,
                            "The change of %s, row %s, is skipped and kept as %s. 'dpr conflicts' retries or "
                            "dismisses it.",
                            filter->table->write->mapping->label, entry->row.key, entry->row.id);
        }
    }
    report_rejects(sink, block);
}
