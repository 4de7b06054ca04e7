#include "base/sorter.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A merge holds one entry of every run, so larger payloads wait in a spool of their own. */
    LARGEST_INLINE = 8 * 1024,
    /* Each open run costs a read window. */
    MOST_OPEN_RUNS = 128,
    SPOOL_BYTES = 256 * 1024
};

/* An entry is this header, the key, and the payload or else the SpoolRange that holds it. */
typedef struct Header {
    uint32_t key_size;
    uint16_t rest_size;
    uint16_t is_reference;
} Header;

/* Holds the key's first bytes, which decide most comparisons without reading the entry. */
typedef struct Item {
    uint64_t start[2];
    const char *entry;
} Item;

typedef struct Run {
    SpoolReader reader;
    Record entry;
} Run;

struct Sorter {
    size_t memory_limit;
    bool reading;

    Arena arena; /* the entries that are in no run yet */
    Item *items;
    size_t count;
    size_t capacity;
    size_t next;

    Spool runs;
    SpoolRange *ranges;
    size_t first_range; /* the earlier ones have been merged into later ones */
    size_t range_count;
    Run heap[MOST_OPEN_RUNS]; /* the run with the smallest entry first */
    size_t open_runs;
    bool top_is_spent;

    Spool large;
    SpoolReader large_reader;
};

int record_compare(Record a, Record b)
{
    const int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static Header header_of(const char *entry)
{
    Header header;
    memcpy(&header, entry, sizeof header);
    return header;
}

static Record key_of(const char *entry)
{
    return (Record){entry + sizeof(Header), header_of(entry).key_size};
}

static int compare_runs(const Run *a, const Run *b)
{
    return record_compare(key_of(a->entry.data), key_of(b->entry.data));
}

/* A short key is padded with zeros, which may make two prefixes equal but never misorders them. */
static Item item_of(const char *entry)
{
    const Record key = key_of(entry);
    Item item = {.entry = entry};
    for (size_t i = 0; i < sizeof item.start; i++) {
        uint64_t *word = &item.start[i / sizeof *word];
        *word = *word << 8 | (i < key.size ? (unsigned char)key.data[i] : 0U);
    }
    return item;
}

static bool is_before(const Item *a, const Item *b)
{
    if (a->start[0] != b->start[0])
        return a->start[0] < b->start[0];
    if (a->start[1] != b->start[1])
        return a->start[1] < b->start[1];
    return record_compare(key_of(a->entry), key_of(b->entry)) < 0;
}

/* A merge sort, which passes quickly over what is in order already. `spare` has room for half of the items.
 */
static void sort_items(Item *items, size_t count, Item *spare)
{
    const size_t half = count / 2;
    if (half == 0)
        return;
    sort_items(items, half, spare);
    sort_items(items + half, count - half, spare);
    if (!is_before(&items[half], &items[half - 1]))
        return;
    memcpy(spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, out = 0; left < half;)
        items[out++] =
            right < count && is_before(&items[right], &spare[left]) ? items[right++] : spare[left++];
}

static void sort_entries(Sorter *sorter)
{
    Item *spare = memory_resize(NULL, sorter->count / 2 + 1, sizeof *spare);
    sort_items(sorter->items, sorter->count, spare);
    free(spare);
}

static void end_run(Sorter *sorter, uint64_t start)
{
    sorter->ranges = memory_resize(sorter->ranges, sorter->range_count + 1, sizeof(SpoolRange));
    sorter->ranges[sorter->range_count++] = (SpoolRange){start, spool_size(&sorter->runs)};
}

static bool spill(Sorter *sorter, Error *error)
{
    const uint64_t start = spool_size(&sorter->runs);
    sort_entries(sorter);
    for (size_t i = 0; i < sorter->count; i++) {
        const Header header = header_of(sorter->items[i].entry);
        const Record entry = {sorter->items[i].entry, sizeof header + header.key_size + header.rest_size};
        if (!spool_add(&sorter->runs, entry, error))
            return false;
    }
    end_run(sorter, start);
    sorter->count = 0;
    arena_reset(&sorter->arena);
    return true;
}

Sorter *sorter_new(size_t memory_limit)
{
    Sorter *sorter = memory_zeroed(1, sizeof *sorter);
    const size_t spool_bytes = memory_limit < SPOOL_BYTES ? memory_limit : SPOOL_BYTES;
    sorter->memory_limit = memory_limit;
    sorter->runs = spool_make(spool_bytes);
    sorter->large = spool_make(spool_bytes);
    return sorter;
}

bool sorter_add(Sorter *sorter, Record key, Record payload, Error *error)
{
    const bool is_reference = payload.size > LARGEST_INLINE;
    SpoolRange place = {spool_size(&sorter->large), 0};
    if (is_reference) {
        if (!spool_add(&sorter->large, payload, error))
            return false;
        place.end = spool_size(&sorter->large);
        payload = (Record){(const char *)&place, sizeof place};
    }

    const Header header = {(uint32_t)key.size, (uint16_t)payload.size, is_reference};
    char *entry = arena_bytes(&sorter->arena, sizeof header + key.size + payload.size);
    memcpy(entry, &header, sizeof header);
    memcpy(entry + sizeof header, key.data, key.size);
    memcpy(entry + sizeof header + key.size, payload.data, payload.size);

    if (sorter->count == sorter->capacity) {
        sorter->capacity = sorter->capacity * 2 + 64;
        sorter->items = memory_resize(sorter->items, sorter->capacity, sizeof(Item));
    }
    sorter->items[sorter->count++] = item_of(entry);
    return sorter->arena.used + sorter->count * 2 * sizeof(Item) < sorter->memory_limit ||
           spill(sorter, error);
}

static void sift_down(Sorter *sorter, size_t at)
{
    Run *heap = sorter->heap;
    for (size_t child = 2 * at + 1; child < sorter->open_runs; at = child, child = 2 * at + 1) {
        if (child + 1 < sorter->open_runs && compare_runs(&heap[child + 1], &heap[child]) < 0)
            child++;
        if (compare_runs(&heap[at], &heap[child]) <= 0)
            return;
        const Run larger = heap[at];
        heap[at] = heap[child];
        heap[child] = larger;
    }
}

static bool open_runs(Sorter *sorter, Error *error)
{
    while (sorter->open_runs < MOST_OPEN_RUNS && sorter->first_range < sorter->range_count) {
        Run *run = &sorter->heap[sorter->open_runs++];
        run->reader = spool_read(&sorter->runs, sorter->ranges[sorter->first_range++]);
        if (!spool_next(&run->reader, &run->entry, error))
            return false;
    }
    for (size_t i = sorter->open_runs / 2; i-- > 0;)
        sift_down(sorter, i);
    sorter->top_is_spent = false;
    return true;
}

static bool next_merged(Sorter *sorter, Record *entry, Error *error)
{
    Run *top = &sorter->heap[0];
    if (sorter->top_is_spent && sorter->open_runs > 0) {
        if (!spool_next(&top->reader, &top->entry, error))
            return false;
        if (!top->entry.data) {
            spool_reader_free(&top->reader);
            *top = sorter->heap[--sorter->open_runs];
        }
        sift_down(sorter, 0);
    }
    sorter->top_is_spent = true;
    *entry = sorter->open_runs > 0 ? top->entry : (Record){0};
    return true;
}

static bool merge_open_runs(Sorter *sorter, Error *error)
{
    const uint64_t start = spool_size(&sorter->runs);
    for (Record entry;;) {
        if (!next_merged(sorter, &entry, error))
            return false;
        if (!entry.data)
            break;
        if (!spool_add(&sorter->runs, entry, error))
            return false;
    }
    end_run(sorter, start);
    return true;
}

static bool start_reading(Sorter *sorter, Error *error)
{
    sorter->reading = true;
    if (sorter->range_count == 0) {
        sort_entries(sorter);
        return true;
    }
    if (sorter->count > 0 && !spill(sorter, error))
        return false;
    arena_free(&sorter->arena);
    while (sorter->range_count - sorter->first_range > MOST_OPEN_RUNS)
        if (!open_runs(sorter, error) || !merge_open_runs(sorter, error))
            return false;
    return open_runs(sorter, error);
}

bool sorter_next(Sorter *sorter, Record *key, Record *payload, Error *error)
{
    Record entry = {0};
    *key = *payload = entry;
    if (!sorter->reading && !start_reading(sorter, error))
        return false;
    if (sorter->next < sorter->count)
        entry.data = sorter->items[sorter->next++].entry;
    else if (!next_merged(sorter, &entry, error))
        return false;
    if (!entry.data)
        return true;

    const Header header = header_of(entry.data);
    *key = key_of(entry.data);
    *payload = (Record){key->data + key->size, header.rest_size};
    if (!header.is_reference)
        return true;

    SpoolRange place;
    memcpy(&place, payload->data, sizeof place);
    spool_reader_free(&sorter->large_reader);
    sorter->large_reader = spool_read(&sorter->large, place);
    return spool_next(&sorter->large_reader, payload, error);
}

void sorter_free(Sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->open_runs; i++)
        spool_reader_free(&sorter->heap[i].reader);
    spool_reader_free(&sorter->large_reader);
    spool_free(&sorter->runs);
    spool_free(&sorter->large);
    arena_free(&sorter->arena);
    free(sorter->items);
    free(sorter->ranges);
    free(sorter);
}
