#include "engine/verify/excuses.h"

#include "catalog/store.h"
#include "engine/load/skipfile.h"
#include "engine/row_image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct Collector {
    const TransferList *transfers;
    Arena *arena;
    Excuses *excuses;
} Collector;

/* NULL where the row does not fit. */
static const char *hash_fitted(const Mapping *mapping, const Value *row, Arena *arena)
{
    Error misfit = {0};
    Value *fitted = ARENA_ARRAY(arena, Value, mapping->layout.width);
    const bool fits = mapping_fit(mapping, row, fitted, arena, &misfit);
    error_clear(&misfit);
    if (!fits)
        return NULL;
    Buffer packed = {0};
    buffer_append(&packed, mapping->label, strlen(mapping->label) + 1);
    values_pack(&packed, fitted, mapping->layout.width);
    const XXH128_hash_t hash = XXH3_128bits(packed.data, packed.size);
    buffer_free(&packed);
    return arena_format(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static void collect(void *context, const char *table, const char *image)
{
    const Collector *c = context;
    Arena arena = {0};
    for (size_t i = 0; i < c->transfers->count; i++) {
        const Mapping *mapping = &c->transfers->items[i]->mapping;
        const Value *row =
            mapping->to && text_equal(mapping->label, table) ? row_image_read(mapping, image, &arena) : NULL;
        const char *hash = row ? hash_fitted(mapping, row, &arena) : NULL;
        if (hash)
            texts_add(c->arena, &c->excuses->kept, arena_text(c->arena, hash));
    }
    arena_free(&arena);
}

static bool collect_at_target(Session *target, Collector *c, Error *error)
{
    Arena arena = {0};
    const ServerRow *server = NULL;
    Found found = {0};
    const bool ok =
        catalog_find(target, &arena, &server, error) &&
        (!server || store_select(target, &skipped_table, &arena, &found, error, "WHERE COPIES > 0"));
    const Skipped *skipped = found.items;
    for (size_t i = 0; ok && i < found.count; i++)
        if (skipped[i].image)
            collect(c, session_show(target, &skipped[i].target, &arena), skipped[i].image);
    arena_free(&arena);
    return ok;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool excuses_read(Session *target, const Choice *choice, const TransferList *transfers, Arena *arena,
                  Excuses *excuses, Error *error)
{
    Collector collector = {transfers, arena, excuses};
    *excuses = (Excuses){0};
    if (choice->skips != SETTING_ON)
        return true;
    if (!collect_at_target(target, &collector, error) ||
        (choice->skipped_file && !skipfile_read(choice->skipped_file, collect, &collector, error)))
        return false;
    if (excuses->kept.count > 1)
        qsort((void *)excuses->kept.items, excuses->kept.count, sizeof(const char *), by_text);
    return true;
}

bool excuses_cover(const Excuses *excuses, const Mapping *mapping, const Value *row)
{
    if (!mapping->skips)
        return false;
    Arena arena = {0};
    const TextList *kept = &excuses->kept;
    const char *hash = hash_fitted(mapping, row, &arena);
    const bool covered = !hash || (kept->count > 0 && bsearch((const void *)&hash, (const void *)kept->items,
                                                              kept->count, sizeof(const char *), by_text));
    arena_free(&arena);
    return covered;
}
