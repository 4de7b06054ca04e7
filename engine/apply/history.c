#include "engine/apply/history.h"

#include "base/sorter.h"
#include "engine/capture/change_order.h"
#include "engine/capture/change_reader.h"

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
    const MemberState *state = historian->fetch->state;
    const Mapping *mapping = historian->mapping;
    const char operation[] = {(char)change->operation, '\0'};
    Value *row = historian->rows + 2 * historian->width;
    for (size_t i = 0; i < historian->width; i++)
        row[i] = image_is_marker(change) && mapping->columns.items[i].fill <= FILL_BEFORE_IMAGE
                     ? (Value){0}
                     : change->row[i];
    mapping_set_metadata(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_set_metadata(mapping, row, FILL_SEQUENCE,
                         value_integer(image_intent(state, change->pos.sequence, change->operation)));
    return delta_append(&state->table_write->delta, &historian->fetch->write_set->spool, mapping, row, error);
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
             historian->fetch->state->feed->kind == SOURCE_CAPTURED)
        change.operation = OPERATION_INSERT;
    return append(historian, &change, error);
}

static bool is_one_change(Historian *historian, const Image *before, const Image *after)
{
    return after && !change_pos_is_after(after->pos, before->pos) && after->logged == before->logged &&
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

static bool shows_before_image(const MemberState *state, const MappedColumn *mapped)
{
    const CapturedColumn *captured = source_column(state->feed, mapped->from->name, false);
    return captured && captured->before &&
           mapping_find(&state->table_write->mapping, captured->before) != NOT_FOUND;
}

bool history_changes(const Fetch *fetch, bool is_source, Error *error)
{
    const MemberState *state = fetch->state;
    const size_t sort_bytes = fetch->write_set->ctx->limits.sort_bytes;
    Arena *arena = fetch->write_set->arena;
    const Mapping *mapping = &state->table_write->mapping;
    Historian historian = {
        .fetch = fetch, .mapping = mapping, .width = mapping->layout.width, .shows_old_key = !is_source};
    for (size_t i = 0; i < historian.width; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        historian.shows_old_key =
            historian.shows_old_key && (!mapped->identifies || shows_before_image(state, mapped));
    }
    historian.rules = image_identity(mapping, arena);
    historian.rows = ARENA_ARRAY(arena, Value, 3 * historian.width);
    historian.images = sorter_new(sort_bytes);

    bool truncated = false;
    const bool ok = change_order_read(fetch, is_source, gather, &historian, error) &&
                    (!historian.saw_gap || markers_check(fetch, &truncated, error)) &&
                    pair_images(&historian, error);
    Buffer *const buffers[] = {&historian.key, &historian.other_key, &historian.payload, &historian.held};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    sorter_free(historian.images);
    return ok;
}

/* The last column is a marker, which is NULL only in the aggregate of no changes at all. */
static bool add_row(void *context, Value *row, Error *error)
{
    const Fetch *fetch = context;
    TableWrite *table_write = fetch->state->table_write;
    return row[table_write->mapping.layout.width - 1].class == VALUE_NULL ||
           delta_append(&table_write->delta, &fetch->write_set->spool, &table_write->mapping, row, error);
}

bool aggregate_changes(const Fetch *fetch, Error *error)
{
    Arena *arena = fetch->write_set->arena;
    Mapping changes = fetch->state->table_write->mapping;
    bool truncated = false;
    if (!markers_check(fetch, &truncated, error))
        return false;
    if (truncated)
        log_warning(fetch->session->log, MSG_NOT_COUNTED, "%s was truncated, which %s does not count.",
                    changes.from->name.name, changes.label);

    changes.frame = session_format(
        fetch->session, arena, "(SELECT * FROM %s AS changes WHERE " FIELD_OPERATION " IN ('I', 'U', 'D'))",
        frame_of_changes(fetch->state->feed, fetch->range, false, arena));
    const Selection selection = mapping_select_source(&changes, arena);
    Fetch context = *fetch;
    return cursor_each(fetch->session, &selection, fetch->write_set->ctx->limits.batch, add_row, &context,
                       error);
}
