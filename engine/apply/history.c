#include "engine/apply/history.h"

#include "base/sorter.h"

typedef struct History {
    const MemberChanges *changes;
    const Mapping *mapping;
    size_t width;
    NetRules rules; /* for the rows' key at the source */
    bool shows_old_key;
    bool saw_gap;
    Sorter *images;
    Buffer key;
    Buffer other_key;
    Buffer payload;
    Buffer held; /* a before image, until it is known whether its after image follows */
    Value *rows; /* room for an after image, a before image and the row that is written */
} History;

static bool sort_image(History *history, const Image *image, Error *error)
{
    buffer_truncate(&history->key, 0);
    buffer_truncate(&history->payload, 0);
    image_pack_order(&history->key, image);
    image_pack(&history->payload, image, history->width);
    return sorter_add(history->images, (Record){history->key.data, history->key.size},
                      (Record){history->payload.data, history->payload.size}, error);
}

static bool gather(void *context, const Image *image, Error *error)
{
    History *history = context;
    const bool is_gap = image_is_marker(image) && image->operation != OPERATION_TRUNCATE;
    history->saw_gap = history->saw_gap || is_gap;
    return is_gap || sort_image(history, image, error);
}

static bool append(const History *history, const Image *change, Error *error)
{

    const Mapping *mapping = history->mapping;
    const char operation[] = {(char)change->operation, '\0'};
    Value *row = history->rows + 2 * history->width;
    for (size_t i = 0; i < history->width; i++)
        row[i] = image_is_marker(change) && mapping->columns.items[i].fill <= FILL_BEFORE_IMAGE
                     ? (Value){0}
                     : change->row[i];
    mapping_set_metadata(mapping, row, FILL_OPERATION, value_string(operation));
    mapping_set_metadata(mapping, row, FILL_SEQUENCE,
                         value_integer(image_intent(history->changes->request.table, change->pos.sequence,
                                                    change->operation)));
    return delta_append(table_write_output(history->changes->write_set, history->changes->table_write), row,
                        error);
}

static Record key_of(const History *history, const Image *image, Buffer *key)
{
    buffer_truncate(key, 0);
    net_key(history->rules, image->row, history->mapping->from_types, key);
    return (Record){key->data, key->size};
}

/*
 * Appends one change, of which either image may be NULL. A CCD's update has no before image, and stays an
 * update.
 */
static bool append_change(const History *history, const Image *before, const Image *after, Error *error)
{
    Image change = after ? *after : *before;
    if (!after)
        change.operation = OPERATION_DELETE;
    else if (!before && change.operation == OPERATION_UPDATE &&
             history->changes->request.table->kind == SOURCE_CAPTURED)
        change.operation = OPERATION_INSERT;
    return append(history, &change, error);
}

static bool is_one_change(History *history, const Image *before, const Image *after)
{
    return after && !change_pos_is_after(after->pos, before->pos) && after->logged == before->logged &&
           after->operation == OPERATION_UPDATE && before->operation == OPERATION_UPDATE &&
           (history->shows_old_key || record_compare(key_of(history, before, &history->key),
                                                     key_of(history, after, &history->other_key)) == 0);
}

static bool pair_images(History *history, Error *error)
{
    for (Record key, payload;;) {
        if (!sorter_next(history->images, &key, &payload, error))
            return false;
        const Image image = key.data ? image_unpack(payload.data, history->rows, history->width) : (Image){0};
        const Image *after = image.sign == PLUS ? &image : NULL;
        if (history->held.size > 0) {
            const Image before =
                image_unpack(history->held.data, history->rows + history->width, history->width);
            const bool paired = is_one_change(history, &before, after);
            if (!append_change(history, &before, paired ? after : NULL, error))
                return false;
            buffer_truncate(&history->held, 0);
            if (paired)
                continue;
        }
        if (!key.data)
            return true;
        if (!after)
            buffer_append(&history->held, payload.data, payload.size);
        else if (!append_change(history, NULL, after, error))
            return false;
    }
}

static bool shows_before_image(const ChangeRequest *request, const MappedColumn *mapped)
{
    const CapturedColumn *captured = source_table_column(request->table, mapped->from->name, false);
    return captured && captured->before && mapping_find(request->mapping, captured->before) != NOT_FOUND;
}

bool history_changes(const MemberChanges *changes, bool is_source, Error *error)
{

    const size_t sort_bytes = changes->write_set->ctx->limits.sort_bytes;
    Arena *arena = changes->write_set->arena;
    const Mapping *mapping = changes->table_write->mapping;
    History history = {.changes = changes,
                       .mapping = mapping,
                       .width = mapping->row_desc.width,
                       .shows_old_key = !is_source};
    for (size_t i = 0; i < history.width; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        history.shows_old_key =
            history.shows_old_key && (!mapped->identifies || shows_before_image(&changes->request, mapped));
    }
    history.rules = image_identity(mapping, arena);
    history.rows = ARENA_ARRAY(arena, Value, 3 * history.width);
    history.images = sorter_new(sort_bytes);

    bool truncated = false;
    const bool ok =
        member_changes_read(changes, is_source ? KEY_ORDER : SOURCE_ORDER, gather, &history, error) &&
        (!history.saw_gap || member_changes_check(changes, &truncated, error)) &&
        pair_images(&history, error);
    Buffer *const buffers[] = {&history.key, &history.other_key, &history.payload, &history.held};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    sorter_free(history.images);
    return ok;
}

/* The last column is the time of the newest change, which is NULL only in the aggregate of no changes at all.
 */
static bool add_aggregate_row(void *context, Value *row, Error *error)
{
    const DeltaOutput *output = context;
    return row[output->mapping->row_desc.width - 1].class == VALUE_NULL || delta_append(*output, row, error);
}

bool aggregate_changes(const MemberChanges *changes, Error *error)
{
    DeltaOutput output = table_write_output(changes->write_set, changes->table_write);
    bool truncated = false;
    if (!member_changes_check(changes, &truncated, error))
        return false;
    if (truncated)
        log_warning(changes->request.session->log, MSG_NOT_COUNTED,
                    "%s was truncated, which %s does not count.", output.mapping->from->name.name,
                    output.mapping->label);
    return changes->source->aggregate(&changes->request, add_aggregate_row, &output, error);
}
