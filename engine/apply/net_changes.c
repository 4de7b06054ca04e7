#include "engine/apply/net_changes.h"

#include "base/sorter.h"
#include "engine/mapping/target_types.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/*
 * Finds the last change of each key. Targets that record when and how a row changed need it, and so do
 * changes that cannot be netted: those of a CCD, or those on top of a load by hand.
 *
 * Where there is a net change, it gives the row's values. The last change gives the metadata, and decides
 * alone where the changes cancel.
 */
typedef struct LastChanges LastChanges;

/* The last images of one key. */
typedef struct KeyImages {
    Buffer key;
    Buffer last; /* packed images */
    Buffer last_minus;
    bool updated; /* the last image is the second half of an update under this key */
} KeyImages;

struct LastChanges {
    const MemberChanges *changes;
    TableWrite *table_write;
    NetRules rules;
    Net *net;
    ChangePos truncation;
    Sorter *sorter;
    Buffer key;
    Buffer payload;
    size_t order_size; /* the size of the position that follows the row's key in each sort key */

    Record next_key; /* read ahead */
    Record next_payload;
    KeyImages images;
    Value *rows; /* room for the last image, the after image and the before image */
    char operation[2];
};

static LastChanges *last_changes_new(const MemberChanges *changes, Net *net, ChangePos truncation)
{
    LastChanges *last_changes = memory_zeroed(1, sizeof *last_changes);
    last_changes->changes = changes;
    last_changes->table_write = changes->table_write;

    last_changes->rules =
        mapping_rules(last_changes->table_write->mapping, NET_CHANGES, changes->write_set->arena);
    last_changes->net = net;
    last_changes->truncation = truncation;
    last_changes->sorter = sorter_new(changes->write_set->ctx->limits.sort_bytes);
    last_changes->rows = memory_zeroed(3 * last_changes->rules.width, sizeof(Value));
    return last_changes;
}

static bool refuse_null_key(const Mapping *mapping, const Value *row, Error *error)
{
    Arena arena = {0};
    error_set(error, MSG_REFUSED_VALUE,
              "table %s, row %s: the key has a NULL, so this type of target cannot tell which row changed",
              mapping->label, mapping_show_key(mapping, row, &arena));
    arena_free(&arena);
    error->kind = ERROR_VALUE;
    return FAIL_ADVISING(error, "Choose key columns that are never NULL.");
}

/* A row whose key has a NULL is refused only if it still exists after the block, which the net tells. */
static bool last_changes_add(LastChanges *last_changes, const Image *image, Error *error)
{
    const Mapping *mapping = last_changes->table_write->mapping;
    buffer_truncate(&last_changes->key, 0);
    buffer_truncate(&last_changes->payload, 0);
    if (!net_key(last_changes->rules, image->row, mapping->from_types, &last_changes->key))
        return last_changes->net || image->sign == MINUS ||
               !change_pos_is_after(image->pos, last_changes->truncation) ||
               refuse_null_key(mapping, image->row, error);
    const size_t key_size = last_changes->key.size;
    image_pack_order(&last_changes->key, image);
    last_changes->order_size = last_changes->key.size - key_size;
    image_pack(&last_changes->payload, image, last_changes->rules.width);
    return sorter_add(last_changes->sorter, (Record){last_changes->key.data, last_changes->key.size},
                      (Record){last_changes->payload.data, last_changes->payload.size}, error);
}

static void keep(Buffer *kept, const char *data, size_t size)
{
    buffer_truncate(kept, 0);
    buffer_append(kept, data, size);
}

static bool next_has_key(const LastChanges *last_changes, const Buffer *key)
{
    return last_changes->next_key.data &&
           last_changes->next_key.size == key->size + last_changes->order_size &&
           memcmp(last_changes->next_key.data, key->data, key->size) == 0;
}

static bool read_key_images(LastChanges *last_changes, Error *error)
{
    KeyImages *images = &last_changes->images;
    ChangePos previous = {NO_NUMBER, 0};
    keep(&images->key, last_changes->next_key.data, last_changes->next_key.size - last_changes->order_size);
    while (next_has_key(last_changes, &images->key)) {
        const Image image = image_unpack(last_changes->next_payload.data, last_changes->rows, 0);
        images->updated = image.pos.unit == previous.unit && image.pos.sequence == previous.sequence;
        previous = image.pos;
        keep(&images->last, last_changes->next_payload.data, last_changes->next_payload.size);
        if (image.sign == MINUS)
            keep(&images->last_minus, last_changes->next_payload.data, last_changes->next_payload.size);
        if (!sorter_next(last_changes->sorter, &last_changes->next_key, &last_changes->next_payload, error))
            return false;
    }
    return true;
}

static const Value *with_metadata(LastChanges *last_changes, const Value *row, const Image *last,
                                  Operation operation)
{
    const Mapping *mapping = last_changes->table_write->mapping;
    Value *result = last_changes->rows + last_changes->rules.width;
    for (size_t i = 0; i < last_changes->rules.width; i++)
        result[i] = mapping->columns.items[i].fill == FILL_VALUE ? row[i] : last->row[i];
    last_changes->operation[0] = (char)operation;
    mapping_set_metadata(mapping, result, FILL_OPERATION, value_string(last_changes->operation));
    mapping_set_metadata(
        mapping, result, FILL_SEQUENCE,
        value_integer(image_intent(last_changes->changes->request.table, last->pos.sequence, operation)));
    return result;
}

/*
 * A before image for a row whose old values are unknown. Every column counts as changed, except the key and
 * those that cannot be updated.
 */
static const Value *unknown_before(LastChanges *last_changes, const Value *row)
{
    const RowDesc *row_desc = &last_changes->table_write->mapping->row_desc;
    Value *before = last_changes->rows + 2 * row_desc->width;
    for (size_t i = 0; i < row_desc->width; i++)
        before[i] = row_desc->columns[i].is_key || row_desc->columns[i].column->identity == IDENTITY_ALWAYS
                        ? row[i]
                        : (Value){0};
    return before;
}

static void count(TableWrite *table_write, Operation operation)
{
    RowCounts *row_counts = &table_write->row_counts;
    ++*(operation == OPERATION_INSERT   ? &row_counts->inserted
        : operation == OPERATION_UPDATE ? &row_counts->updated
                                        : &row_counts->deleted);
}

/* Turns the key's net change into what is to be written, which may be nothing. */
static void decide(LastChanges *last_changes, NetChange *change)
{
    TableWrite *table_write = last_changes->table_write;
    const Mapping *mapping = table_write->mapping;
    const size_t width = last_changes->rules.width;
    const Image last = image_unpack(last_changes->images.last.data, last_changes->rows, width);
    const bool truncated = !change_pos_is_after(last.pos, last_changes->truncation);
    const bool exists = change->after || (!change->before && last.sign == PLUS && !truncated);
    const bool is_new = last_changes->net
                            ? !last_changes->images.updated && (last.sign == PLUS || !change->before)
                            : last.operation == OPERATION_INSERT;
    const Operation operation = !exists ? OPERATION_DELETE : is_new ? OPERATION_INSERT : OPERATION_UPDATE;
    const Value *row =
        exists || truncated
            ? (change->after ? change->after : last.row)
            : image_unpack(last_changes->images.last_minus.data, last_changes->rows + 2 * width, width).row;
    row = with_metadata(last_changes, row, &last, operation);
    count(table_write, operation);

    if (!table_write->upserts) {
        if (exists && !change->after)
            change->before = row;
        change->after = exists ? row : NULL;
    } else if (exists || mapping->keeps == KEEP_LAST) {
        change->after = row;
        change->before = mapping->loose_key ? NULL : unknown_before(last_changes, row);
    } else {
        change->before = row;
    }
    change->pluses = change->after != NULL;
    change->minuses = change->before != NULL;
}

static bool next_change(void *context, NetChange *change, Error *error)
{
    LastChanges *last_changes = context;
    const Mapping *mapping = last_changes->table_write->mapping;
    *change = (NetChange){0};
    if (last_changes->net && !net_next(last_changes->net, change, error))
        return false;
    if (change->keyless)
        return !mapping_has_metadata(mapping) || !change->after ||
               refuse_null_key(mapping, change->after, error);
    if (!last_changes->next_key.data)
        return true;
    if (!read_key_images(last_changes, error))
        return false;
    change->key = (Record){last_changes->images.key.data, last_changes->images.key.size};
    if (change->pluses <= 1 && change->minuses <= 1)
        decide(last_changes, change);
    return true;
}

static bool last_changes_fill(LastChanges *last_changes, Error *error)
{
    TableWrite *table_write = last_changes->table_write;
    table_write->upserts = !last_changes->net || last_changes->changes->loaded_by_hand ||
                           table_write->mapping->keeps == KEEP_LAST;
    return sorter_next(last_changes->sorter, &last_changes->next_key, &last_changes->next_payload, error) &&
           delta_fill_from(table_write_output(last_changes->changes->write_set, table_write), next_change,
                           last_changes, INPUT_SOURCE_ROWS, error);
}

static void last_changes_free(LastChanges *last_changes)
{
    if (!last_changes)
        return;
    Buffer *const buffers[] = {&last_changes->key, &last_changes->payload, &last_changes->images.key,
                               &last_changes->images.last, &last_changes->images.last_minus};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    sorter_free(last_changes->sorter);
    free(last_changes->rows);
    free(last_changes);
}

typedef struct Netting {
    const MemberChanges *changes;
    const Mapping *mapping;
    NetRules rules;
    Net *net;
    LastChanges *last_changes;
    ChangePos start; /* images up to here are ignored */
    ChangePos last_truncation;
    ChangePos last_gap;
    Buffer key;
    uint64_t moved_keys; /* 0 while each update has left its key alone */
} Netting;

/* The hashes of an update's two images cancel unless their keys differ. */
static void watch_key(Netting *netting, const Image *image)
{
    buffer_truncate(&netting->key, 0);
    net_key(netting->rules, image->row, netting->mapping->from_types, &netting->key);
    netting->moved_keys ^=
        XXH3_64bits_withSeed(netting->key.data, netting->key.size, (uint64_t)image->logged);
}

/* A target that keeps deleted rows needs the keys that a truncation removed. They do not change the net. */
static bool add_truncated(Netting *netting, const Image *image, Error *error)
{
    const Type *types = netting->mapping->from_types;
    return (!netting->net || (net_add(netting->net, image->row, types, PLUS, error) &&
                              net_add(netting->net, image->row, types, MINUS, error))) &&
           last_changes_add(netting->last_changes, image, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Netting *netting = context;
    if (image_is_marker(image)) {
        ChangePos *last =
            image->operation == OPERATION_TRUNCATE ? &netting->last_truncation : &netting->last_gap;
        if (change_pos_is_after(image->pos, *last))
            *last = image->pos;
        return true;
    }
    if (!change_pos_is_after(image->pos, netting->start))
        return netting->mapping->keeps != KEEP_LAST || add_truncated(netting, image, error);
    netting->changes->table_write->guessed_deletes += image->is_guess;
    if (image->operation == OPERATION_UPDATE && netting->changes->member->key_change)
        watch_key(netting, image);
    return (!netting->net ||
            net_add(netting->net, image->row, netting->mapping->from_types, image->sign, error)) &&
           (!netting->last_changes || last_changes_add(netting->last_changes, image, error));
}

static bool read_images(Netting *netting, Error *error)
{
    const bool reads_ccd = netting->changes->request.table->kind == SOURCE_CCD;
    net_free(netting->net);
    last_changes_free(netting->last_changes);
    netting->net =
        reads_ccd ? NULL : net_new(netting->rules, netting->changes->write_set->ctx->limits.sort_bytes);
    netting->last_changes =
        reads_ccd || netting->changes->loaded_by_hand || mapping_has_metadata(netting->mapping)
            ? last_changes_new(netting->changes, netting->net, netting->start)
            : NULL;
    return member_changes_read(netting->changes, netting->last_changes ? KEY_ORDER : ANY_ORDER, add_image,
                               netting, error);
}

/*
 * A truncation waits for every writer of its table, so positions tell reliably which changes came before it.
 */
static bool net_all(Netting *netting, Error *error)
{
    const MemberChanges *changes = netting->changes;
    TableWrite *table_write = changes->table_write;
    bool truncated = false;
    if (changes->loaded_by_hand && !netting->mapping->keyed)
        return table_write_fail_gap(
            table_write, "it has no key, and its source was written while it was loaded by hand", error);
    if (!read_images(netting, error))
        return false;
    if (change_pos_is_after(netting->last_gap, netting->last_truncation))
        return table_write_fail_gap(table_write, NOT_RECORDED, error);
    if (netting->last_gap.unit > 0 && member_has_history(changes->member) &&
        !member_changes_check(changes, &truncated, error))
        return false;

    netting->start = netting->last_truncation;
    table_write->truncated = netting->start.unit > 0;
    table_write->rekeys = netting->moved_keys != 0 && netting->mapping->keeps == KEEP_CURRENT;
    if (table_write->truncated && !read_images(netting, error))
        return false;
    if (netting->last_changes ? last_changes_fill(netting->last_changes, error)
                              : delta_fill(table_write_output(changes->write_set, table_write), netting->net,
                                           INPUT_SOURCE_ROWS, error))
        return true;
    return error->id == MSG_DUPLICATE_KEY && !member_has_history(changes->member) &&
           table_write_fail_gap(table_write, "its changes leave two rows under one key", error);
}

bool net_changes(const MemberChanges *changes, Error *error)
{
    const Mapping *mapping = changes->table_write->mapping;
    Netting netting = {.changes = changes,
                       .mapping = mapping,
                       .rules = mapping_rules(mapping, NET_CHANGES, changes->write_set->arena)};
    changes->table_write->may_replace =
        changes_may_lack_replaced(changes->request.table, changes->request.range.after);
    const bool ok = net_all(&netting, error);
    last_changes_free(netting.last_changes);
    net_free(netting.net);
    buffer_free(&netting.key);
    return ok;
}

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
