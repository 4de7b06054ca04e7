#include "engine/apply/net_changes.h"

#include "base/sorter.h"
#include "engine/mapping/target_types.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/*
 * The last change of each key is needed by targets that record when and how a row changed, and where changes
 * cannot be added up: those of a CCD, or those on top of a load by hand. Where there is a sum, it says what
 * the row is. The last change gives the metadata, and decides alone where the sum is zero.
 */
typedef struct Latest Latest;

/* What one key's images come to. */
typedef struct Trace {
    Buffer key;
    Buffer last; /* packed images */
    Buffer last_minus;
    bool updated; /* the last image is the second half of an update under this key */
} Trace;

struct Latest {
    const MemberChanges *changes;
    TableWrite *table_write;
    NetRules rules;
    Net *net;
    ChangePos truncation;
    Sorter *sorter;
    Buffer key;
    Buffer payload;
    size_t order_size; /* of what follows the key in the sorter's keys */

    Record next_key; /* read ahead */
    Record next_payload;
    Trace trace;
    Value *rows; /* room for the last image, the after image and the before image */
    char operation[2];
};

static Latest *latest_new(const MemberChanges *changes, Net *net, ChangePos truncation)
{
    Latest *latest = memory_zeroed(1, sizeof *latest);
    latest->changes = changes;
    latest->table_write = changes->table_write;

    latest->rules = mapping_rules(latest->table_write->mapping, NET_CHANGES, changes->write_set->arena);
    latest->net = net;
    latest->truncation = truncation;
    latest->sorter = sorter_new(changes->write_set->ctx->limits.sort_bytes);
    latest->rows = memory_zeroed(3 * latest->rules.width, sizeof(Value));
    return latest;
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

/* A row whose key has a NULL is refused only if it is still there: the sum tells. */
static bool latest_add(Latest *latest, const Image *image, Error *error)
{
    const Mapping *mapping = latest->table_write->mapping;
    buffer_truncate(&latest->key, 0);
    buffer_truncate(&latest->payload, 0);
    if (!net_key(latest->rules, image->row, mapping->from_types, &latest->key))
        return latest->net || image->sign == MINUS || !change_pos_is_after(image->pos, latest->truncation) ||
               refuse_null_key(mapping, image->row, error);
    const size_t key_size = latest->key.size;
    image_pack_order(&latest->key, image);
    latest->order_size = latest->key.size - key_size;
    image_pack(&latest->payload, image, latest->rules.width);
    return sorter_add(latest->sorter, (Record){latest->key.data, latest->key.size},
                      (Record){latest->payload.data, latest->payload.size}, error);
}

static void keep(Buffer *kept, const char *data, size_t size)
{
    buffer_truncate(kept, 0);
    buffer_append(kept, data, size);
}

static bool next_has_key(const Latest *latest, const Buffer *key)
{
    return latest->next_key.data && latest->next_key.size == key->size + latest->order_size &&
           memcmp(latest->next_key.data, key->data, key->size) == 0;
}

static bool trace_key(Latest *latest, Error *error)
{
    Trace *trace = &latest->trace;
    ChangePos previous = {NO_NUMBER, 0};
    keep(&trace->key, latest->next_key.data, latest->next_key.size - latest->order_size);
    while (next_has_key(latest, &trace->key)) {
        const Image image = image_unpack(latest->next_payload.data, latest->rows, 0);
        trace->updated = image.pos.unit == previous.unit && image.pos.sequence == previous.sequence;
        previous = image.pos;
        keep(&trace->last, latest->next_payload.data, latest->next_payload.size);
        if (image.sign == MINUS)
            keep(&trace->last_minus, latest->next_payload.data, latest->next_payload.size);
        if (!sorter_next(latest->sorter, &latest->next_key, &latest->next_payload, error))
            return false;
    }
    return true;
}

static const Value *stamp_row(Latest *latest, const Value *row, const Image *last, Operation operation)
{
    const Mapping *mapping = latest->table_write->mapping;
    Value *stamped = latest->rows + latest->rules.width;
    for (size_t i = 0; i < latest->rules.width; i++)
        stamped[i] = mapping->columns.items[i].fill == FILL_VALUE ? row[i] : last->row[i];
    latest->operation[0] = (char)operation;
    mapping_set_metadata(mapping, stamped, FILL_OPERATION, value_string(latest->operation));
    mapping_set_metadata(
        mapping, stamped, FILL_SEQUENCE,
        value_integer(image_intent(latest->changes->request.table, last->pos.sequence, operation)));
    return stamped;
}

/* For a row whose old values are unknown: any of them may change, but for the key and what cannot be updated.
 */
static const Value *unknown_before(Latest *latest, const Value *row)
{
    const Layout *layout = &latest->table_write->mapping->layout;
    Value *before = latest->rows + 2 * layout->width;
    for (size_t i = 0; i < layout->width; i++)
        before[i] = layout->slots[i].is_key || layout->slots[i].column->identity == IDENTITY_ALWAYS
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

/* Turns the key's sum into what is to be written; into no rows where that is nothing. */
static void decide(Latest *latest, NetChange *change)
{
    TableWrite *table_write = latest->table_write;
    const Mapping *mapping = table_write->mapping;
    const size_t width = latest->rules.width;
    const Image last = image_unpack(latest->trace.last.data, latest->rows, width);
    const bool vanished = !change_pos_is_after(last.pos, latest->truncation);
    const bool exists = change->after || (!change->before && last.sign == PLUS && !vanished);
    const bool is_new = latest->net ? !latest->trace.updated && (last.sign == PLUS || !change->before)
                                    : last.operation == OPERATION_INSERT;
    const Operation operation = !exists ? OPERATION_DELETE : is_new ? OPERATION_INSERT : OPERATION_UPDATE;
    const Value *row = exists || vanished
                           ? (change->after ? change->after : last.row)
                           : image_unpack(latest->trace.last_minus.data, latest->rows + 2 * width, width).row;
    row = stamp_row(latest, row, &last, operation);
    count(table_write, operation);

    if (!table_write->upserts) {
        if (exists && !change->after)
            change->before = row;
        change->after = exists ? row : NULL;
    } else if (exists || mapping->keeps == KEEP_LAST) {
        change->after = row;
        change->before = mapping->loose_key ? NULL : unknown_before(latest, row);
    } else {
        change->before = row;
    }
    change->pluses = change->after != NULL;
    change->minuses = change->before != NULL;
}

static bool supply(void *context, NetChange *change, Error *error)
{
    Latest *latest = context;
    const Mapping *mapping = latest->table_write->mapping;
    *change = (NetChange){0};
    if (latest->net && !net_next(latest->net, change, error))
        return false;
    if (change->whole)
        return !mapping_has_metadata(mapping) || !change->after ||
               refuse_null_key(mapping, change->after, error);
    if (!latest->next_key.data)
        return true;
    if (!trace_key(latest, error))
        return false;
    change->key = (Record){latest->trace.key.data, latest->trace.key.size};
    if (change->pluses <= 1 && change->minuses <= 1)
        decide(latest, change);
    return true;
}

static bool latest_fill(Latest *latest, Error *error)
{
    TableWrite *table_write = latest->table_write;
    table_write->upserts =
        !latest->net || latest->changes->inexact || table_write->mapping->keeps == KEEP_LAST;
    return sorter_next(latest->sorter, &latest->next_key, &latest->next_payload, error) &&
           delta_fill_from(table_write_output(latest->changes->write_set, table_write), supply, latest,
                           IN_SOURCE_SPACE, error);
}

static void latest_free(Latest *latest)
{
    if (!latest)
        return;
    Buffer *const buffers[] = {&latest->key, &latest->payload, &latest->trace.key, &latest->trace.last,
                               &latest->trace.last_minus};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    sorter_free(latest->sorter);
    free(latest->rows);
    free(latest);
}

typedef struct Netting {
    const MemberChanges *changes;
    const Mapping *mapping;
    NetRules rules;
    Net *net;
    Latest *latest;
    ChangePos start; /* what is not after it is passed over */
    ChangePos last_truncation;
    ChangePos last_gap;
    Buffer key;
    uint64_t moved_keys; /* 0 while each update has left its key alone */
} Netting;

/* The two images of an update cancel here unless their keys differ. */
static void watch_key(Netting *netting, const Image *image)
{
    buffer_truncate(&netting->key, 0);
    net_key(netting->rules, image->row, netting->mapping->from_types, &netting->key);
    netting->moved_keys ^=
        XXH3_64bits_withSeed(netting->key.data, netting->key.size, (uint64_t)image->logged);
}

/* A target that keeps its deletes wants to know what the truncation took. It adds nothing to the sum. */
static bool add_vanished(Netting *netting, const Image *image, Error *error)
{
    const Type *types = netting->mapping->from_types;
    return (!netting->net || (net_add(netting->net, image->row, types, PLUS, error) &&
                              net_add(netting->net, image->row, types, MINUS, error))) &&
           latest_add(netting->latest, image, error);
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
        return netting->mapping->keeps != KEEP_LAST || add_vanished(netting, image, error);
    if (image->operation == OPERATION_UPDATE && netting->changes->member->key_change)
        watch_key(netting, image);
    return (!netting->net ||
            net_add(netting->net, image->row, netting->mapping->from_types, image->sign, error)) &&
           (!netting->latest || latest_add(netting->latest, image, error));
}

static bool add_up(Netting *netting, Error *error)
{
    const bool staged = netting->changes->request.table->kind == SOURCE_STAGED;
    net_free(netting->net);
    latest_free(netting->latest);
    netting->net =
        staged ? NULL : net_new(netting->rules, netting->changes->write_set->ctx->limits.sort_bytes);
    netting->latest = staged || netting->changes->inexact || mapping_has_metadata(netting->mapping)
                          ? latest_new(netting->changes, netting->net, netting->start)
                          : NULL;
    return member_changes_read(netting->changes, netting->latest ? KEY_ORDER : ANY_ORDER, add_image, netting,
                               error);
}

/* A truncation waits for every writer of its table, so the order tells what came before it. */
static bool net_all(Netting *netting, Error *error)
{
    const MemberChanges *changes = netting->changes;
    TableWrite *table_write = changes->table_write;
    bool truncated = false;
    if (changes->inexact && !netting->mapping->keyed)
        return table_write_fail_gap(
            table_write, "it has no key, and its source was written while it was loaded by hand", error);
    if (!add_up(netting, error))
        return false;
    if (change_pos_is_after(netting->last_gap, netting->last_truncation))
        return table_write_fail_gap(table_write, NOT_RECORDED, error);
    if (netting->last_gap.unit > 0 && member_has_history(changes->member) &&
        !member_changes_check(changes, &truncated, error))
        return false;

    netting->start = netting->last_truncation;
    table_write->truncated = netting->start.unit > 0;
    table_write->rekeys = netting->moved_keys != 0 && netting->mapping->keeps == KEEP_CURRENT;
    if (table_write->truncated && !add_up(netting, error))
        return false;
    if (netting->latest ? latest_fill(netting->latest, error)
                        : delta_fill(table_write_output(changes->write_set, table_write), netting->net,
                                     IN_SOURCE_SPACE, error))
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
    const bool ok = net_all(&netting, error);
    latest_free(netting.latest);
    net_free(netting.net);
    buffer_free(&netting.key);
    return ok;
}
