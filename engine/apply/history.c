#include "engine/apply/history.h"

#include "base/sorter.h"
#include "engine/apply/chain.h"
#include "engine/apply/markers.h"

typedef struct Historian {
    const Fetch *fetch;
    const Mapping *mapping;
    size_t width;
    NetRules rules; /* with the key that the rows have at the source */
    bool shows_old_key;
    bool saw_gap;
    Sorter *images;
    Buffer key;
    Buffer other_key;
    Buffer payload;
    Buffer held; /* a before image, until it is known whether its after image follows */
    Value *rows; /* room for an after image, a before image and the row that is written */
} Historian;

static bool sort_image(Historian *historian, const Image *image, Error *error)
{
    buffer_truncate(&historian->key, 0);
    buffer_truncate(&historian->payload, 0);
    image_pack_order(&historian->key, image);
    image_pack(&historian->payload, image, historian->width);
    return sorter_add(historian->images, (Record){historian->key.data, historian->key.size},
                      (Record){historian->payload.data, historian->payload.size}, error);
}

static bool gather(void *context, const Image *image, Error *error)
{
    Historian *historian = context;
    const bool is_gap = image_is_marker(image) && image->operation != OPERATION_TRUNCATE;
    historian->saw_gap = historian->saw_gap || is_gap;
    return is_gap || sort_image(historian, image, error);
}

static bool append(const Historian *historian, const Image *change, Error *error)
{
    const Lane *lane = historian->fetch->lane;
    const Mapping *mapping = historian->mapping;
    const char operation[] = {(char)change->operation, '\0'};
    Value *row = historian->rows + 2 * historian->width;
    for (size_t i = 0; i < historian->width; i++)
        row[i] = image_is_marker(change) && mapping->columns.items[i].fill <= FILL_LATE ? (Value){0}
                                                                                        : change->row[i];
    mapping_stamp(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_stamp(mapping, row, FILL_SEQUENCE,
                  value_integer(image_intent(lane, change->spot.sequence, change->operation)));
    return delta_append(&lane->transfer->delta, &historian->fetch->job->spool, mapping, row, error);
}

static Record key_of(const Historian *historian, const Image *image, Buffer *key)
{
    buffer_truncate(key, 0);
    net_key(historian->rules, image->row, historian->mapping->from_types, key);
    return (Record){key->data, key->size};
}

/* One of the two may be NULL. A CCD's update has no before image, and stays an update. */
static bool record(const Historian *historian, const Image *before, const Image *after, Error *error)
{
    Image change = after ? *after : *before;
    if (!after)
        change.operation = OPERATION_DELETE;
    else if (!before && change.operation == OPERATION_UPDATE &&
             historian->fetch->lane->feed->kind == SOURCE_CAPTURED)
        change.operation = OPERATION_INSERT;
    return append(historian, &change, error);
}

static bool is_one_change(Historian *historian, const Image *before, const Image *after)
{
    return after && !spot_is_after(after->spot, before->spot) && after->logged == before->logged &&
           after->operation == OPERATION_UPDATE && before->operation == OPERATION_UPDATE &&
           (historian->shows_old_key || record_compare(key_of(historian, before, &historian->key),
                                                       key_of(historian, after, &historian->other_key)) == 0);
}

static bool pair_images(Historian *historian, Error *error)
{
    for (Record key, payload;;) {
        if (!sorter_next(historian->images, &key, &payload, error))
            return false;
        const Image image =
            key.data ? image_unpack(payload.data, historian->rows, historian->width) : (Image){0};
        const Image *after = image.sign == PLUS ? &image : NULL;
        if (historian->held.size > 0) {
            const Image before =
                image_unpack(historian->held.data, historian->rows + historian->width, historian->width);
            const bool paired = is_one_change(historian, &before, after);
            if (!record(historian, &before, paired ? after : NULL, error))
                return false;
            buffer_truncate(&historian->held, 0);
            if (paired)
                continue;
        }
        if (!key.data)
            return true;
        if (!after)
            buffer_append(&historian->held, payload.data, payload.size);
        else if (!record(historian, NULL, after, error))
            return false;
    }
}

static bool shows_before_image(const Lane *lane, const Mapped *mapped)
{
    const CapturedColumn *captured = source_column(lane->feed, mapped->from->name, false);
    return captured && captured->before &&
           mapping_find(&lane->transfer->mapping, captured->before) != NOT_FOUND;
}

bool history_changes(const Fetch *fetch, bool is_source, Error *error)
{
    const Lane *lane = fetch->lane;
    const size_t sort_bytes = fetch->job->workspace->limits.sort_bytes;
    Arena *arena = fetch->job->arena;
    const Mapping *mapping = &lane->transfer->mapping;
    Historian historian = {
        .fetch = fetch, .mapping = mapping, .width = mapping->layout.width, .shows_old_key = !is_source};
    for (size_t i = 0; i < historian.width; i++) {
        const Mapped *mapped = &mapping->columns.items[i];
        historian.shows_old_key =
            historian.shows_old_key && (!mapped->identifies || shows_before_image(lane, mapped));
    }
    historian.rules = image_identity(mapping, arena);
    historian.rows = ARENA_ARRAY(arena, Value, 3 * historian.width);
    historian.images = sorter_new(sort_bytes);

    bool truncated = false;
    const bool ok = chain_read(fetch, is_source, gather, &historian, error) &&
                    (!historian.saw_gap || markers_check(fetch, &truncated, error)) &&
                    pair_images(&historian, error);
    Buffer *const buffers[] = {&historian.key, &historian.other_key, &historian.payload, &historian.held};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    sorter_free(historian.images);
    return ok;
}
