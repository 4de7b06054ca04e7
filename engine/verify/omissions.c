#include "engine/verify/omissions.h"

#include "base/convert.h"
#include "catalog/progress.h"
#include "catalog/source.h"
#include "engine/load/skipfile.h"
#include "engine/row_image.h"
#include "engine/verify/findings.h"

#include <string.h>

enum {
    SHARE_OF_SORT_BYTES = 4
};

typedef struct Collector {
    Omissions *omissions;
    const TransferList *transfers;
    Error *error;
    bool ok;
} Collector;

/* What a row is known by. A kept row may or may not have been fitted, so one of the source's always is. */
typedef struct Mark {
    Digest digest;
    bool fits;
    bool of_key;
} Mark;

Omissions omissions_make(const Workspace *workspace)
{
    return (Omissions){.copies = keymap_make(workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES)};
}

void omissions_free(Omissions *omissions)
{
    keymap_free(&omissions->copies);
}

/* `sign` is what the target was to do with the row. */
static Mark mark_row(const Omissions *omissions, const Mapping *mapping, const Value *row, bool of_source,
                     Sign sign)
{
    Arena arena = {0};
    Buffer packed = {0};
    const NetRules rules = mapping_rules(mapping, NET_VERIFY, &arena);
    Mark mark = {.fits = true,
                 .of_key = (omissions->by_key || sign == MINUS) &&
                           net_key(rules, row, of_source ? mapping->from_types : mapping->to_types, &packed)};
    if (!mark.of_key)
        buffer_truncate(&packed, 0);
    for (size_t i = 0; i < rules.width; i++) {
        Value value = row[i];
        if (mapping->columns.items[i].fill != FILL_VALUE)
            continue;
        if (of_source)
            comparison_coerce(mapping, i, &value, &arena);
        if (of_source && mapping_fit_value(mapping, i, &value, &arena))
            mark.fits = false;
        convert_to_canonical(&mapping->to_types[i], &rules.columns[i].image_as, &value, &arena);
        values_pack(&packed, &value, !mark.of_key);
    }
    buffer_add_char(&packed, (mark.of_key && omissions->by_key) || sign == PLUS ? '+' : '-');
    mark.digest =
        digest_of(packed.data, packed.size, digest_of(mapping->label, strlen(mapping->label), 0).low);
    buffer_free(&packed);
    arena_free(&arena);
    return mark;
}

static void collect_copies(Collector *c, const char *table, const char *image, int64_t copies)
{
    Arena arena = {0};
    for (size_t i = 0; c->ok && i < c->transfers->count; i++) {
        const Mapping *mapping = &c->transfers->items[i]->mapping;
        const Value *row =
            mapping->to && text_equal(mapping->label, table) ? row_image_read(mapping, image, &arena) : NULL;
        if (!row)
            continue;
        const Digest digest = mark_row(c->omissions, mapping, row, true, copies > 0 ? PLUS : MINUS).digest;
        uint64_t known = 0;
        c->ok = keymap_get(&c->omissions->copies, digest, &known, c->error) &&
                keymap_put(&c->omissions->copies, digest, known + (uint64_t)(copies > 0 ? copies : -copies),
                           c->error);
    }
    arena_free(&arena);
}

bool omissions_read(Omissions *omissions, Session *target, const SetKey *set, const TransferList *transfers,
                    Error *error)
{
    Arena arena = {0};
    const ServerRow *server = NULL;
    SkipList found = {0};
    Collector collector = {omissions, transfers, error, true};
    omissions->by_key = set != NULL;
    collector.ok = (set || catalog_find(target, &arena, &server, error)) &&
                   ((!set && !server) || skipped_read(target, set, &arena, &found, error));
    const Skipped *skipped = found.items;
    for (size_t i = 0; collector.ok && i < found.count; i++)
        if (skipped[i].image && skipped[i].copies != NO_NUMBER)
            collect_copies(&collector, session_show(target, &skipped[i].target, &arena), skipped[i].image,
                           skipped[i].copies);
    arena_free(&arena);
    return collector.ok;
}

/* The file does not say how many equal rows a line stands for. */
static void collect_line(void *collector, const char *table, const char *image)
{
    collect_copies(collector, table, image, INT32_MAX);
}

bool omissions_read_file(Omissions *omissions, const char *file, const TransferList *transfers, Error *error)
{
    Collector collector = {omissions, transfers, error, true};
    return skipfile_read(file, collect_line, &collector, error) && collector.ok;
}

bool omissions_cover(const Omissions *omissions, const Mapping *mapping, const NetChange *change,
                     int64_t *rows, Error *error)
{
    const int64_t all = change->after ? change->pluses : change->minuses;
    uint64_t kept = 0;
    *rows = 0;
    if (omissions->copies.count == 0 && !mapping->skips)
        return true;
    const Mark mark = change->after ? mark_row(omissions, mapping, change->after, true, PLUS)
                                    : mark_row(omissions, mapping, change->before, false, MINUS);
    if (!keymap_get(&omissions->copies, mark.digest, &kept, error))
        return false;
    *rows = (mapping->skips && !mark.fits) || kept > (uint64_t)all ? all : (int64_t)kept;
    return true;
}
