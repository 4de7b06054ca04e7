#include "engine/apply/condense.h"

#include "base/sorter.h"
#include "engine/capture/change_order.h"
#include "engine/capture/change_reader.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct Condenser {
    const Fetch *fetch;
    const Mapping *mapping;
    NetRules rules;
    Net *net;
    Latest *latest;
    ChangePos start; /* what is not after it is passed over */
    ChangePos last_truncation;
    ChangePos last_gap;
    Buffer key;
    uint64_t moved_keys; /* 0 while each update has left its key alone */
} Condenser;

/* The two images of an update cancel here unless their keys differ. */
static void watch_key(Condenser *condenser, const Image *image)
{
    buffer_truncate(&condenser->key, 0);
    net_key(condenser->rules, image->row, condenser->mapping->from_types, &condenser->key);
    condenser->moved_keys ^=
        XXH3_64bits_withSeed(condenser->key.data, condenser->key.size, (uint64_t)image->logged);
}

/* A target that keeps its deletes wants to know what the truncation took. It adds nothing to the sum. */
static bool add_vanished(Condenser *condenser, const Image *image, Error *error)
{
    const Type *types = condenser->mapping->from_types;
    return (!condenser->net || (net_add(condenser->net, image->row, types, PLUS, error) &&
                                net_add(condenser->net, image->row, types, MINUS, error))) &&
           latest_add(condenser->latest, image, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Condenser *condenser = context;
    if (image_is_marker(image)) {
        ChangePos *last =
            image->operation == OPERATION_TRUNCATE ? &condenser->last_truncation : &condenser->last_gap;
        if (change_pos_is_after(image->pos, *last))
            *last = image->pos;
        return true;
    }
    if (!change_pos_is_after(image->pos, condenser->start))
        return condenser->mapping->keeps != KEEP_LAST || add_vanished(condenser, image, error);
    if (image->operation == OPERATION_UPDATE && condenser->fetch->state->member->key_change)
        watch_key(condenser, image);
    return (!condenser->net ||
            net_add(condenser->net, image->row, condenser->mapping->from_types, image->sign, error)) &&
           (!condenser->latest || latest_add(condenser->latest, image, error));
}

static bool add_up(Condenser *condenser, Error *error)
{
    const MemberState *state = condenser->fetch->state;
    const bool staged = state->feed->kind == SOURCE_STAGED;
    net_free(condenser->net);
    latest_free(condenser->latest);
    condenser->net =
        staged ? NULL : net_new(condenser->rules, condenser->fetch->write_set->ctx->limits.sort_bytes);
    condenser->latest = staged || state->inexact || mapping_has_metadata(condenser->mapping)
                            ? latest_new(condenser->fetch, condenser->net, condenser->start)
                            : NULL;
    return condenser->latest ? change_order_read(condenser->fetch, true, add_image, condenser, error)
                             : images_read(condenser->fetch, add_image, condenser, error);
}

/* A truncation waits for every writer of its table, so the order tells what came before it. */
static bool condense(Condenser *condenser, Error *error)
{
    const Fetch *fetch = condenser->fetch;
    TableWrite *table_write = fetch->state->table_write;
    bool truncated = false;
    if (fetch->state->inexact && !condenser->mapping->keyed)
        return markers_fail(table_write,
                            "it has no key, and its source was written while it was loaded by hand", error);
    if (!add_up(condenser, error))
        return false;
    if (change_pos_is_after(condenser->last_gap, condenser->last_truncation))
        return markers_fail(table_write, NOT_RECORDED, error);
    if (condenser->last_gap.unit > 0 && member_has_history(fetch->state->member) &&
        !markers_check(fetch, &truncated, error))
        return false;

    condenser->start = condenser->last_truncation;
    table_write->truncated = condenser->start.unit > 0;
    table_write->rekeys = condenser->moved_keys != 0 && condenser->mapping->keeps == KEEP_CURRENT;
    if (table_write->truncated && !add_up(condenser, error))
        return false;
    if (condenser->latest ? latest_fill(condenser->latest, error)
                          : delta_fill(&table_write->delta, &fetch->write_set->spool, condenser->mapping,
                                       condenser->net, IN_SOURCE_SPACE, error))
        return true;
    return error->id == MSG_DUPLICATE_KEY && !member_has_history(fetch->state->member) &&
           markers_fail(table_write, "its changes leave two rows under one key", error);
}

bool condense_changes(const Fetch *fetch, Error *error)
{
    const Mapping *mapping = &fetch->state->table_write->mapping;
    Condenser condenser = {.fetch = fetch,
                           .mapping = mapping,
                           .rules = mapping_rules(mapping, NET_CHANGES, fetch->write_set->arena)};
    const bool ok = condense(&condenser, error);
    latest_free(condenser.latest);
    net_free(condenser.net);
    buffer_free(&condenser.key);
    return ok;
}

/* What one key's images come to. */
typedef struct Trace {
    Buffer key;
    Buffer last; /* packed images */
    Buffer last_minus;
    bool updated; /* the last image is the second half of an update under this key */
} Trace;

struct Latest {
    const MemberState *state;
    TableWrite *table_write;
    Spool *spool;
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

Latest *latest_new(const Fetch *fetch, Net *net, ChangePos truncation)
{
    Latest *latest = memory_zeroed(1, sizeof *latest);
    latest->state = fetch->state;
    latest->table_write = fetch->state->table_write;
    latest->spool = &fetch->write_set->spool;
    latest->rules = mapping_rules(&latest->table_write->mapping, NET_CHANGES, fetch->write_set->arena);
    latest->net = net;
    latest->truncation = truncation;
    latest->sorter = sorter_new(fetch->write_set->ctx->limits.sort_bytes);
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
bool latest_add(Latest *latest, const Image *image, Error *error)
{
    const Mapping *mapping = &latest->table_write->mapping;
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
    const Mapping *mapping = &latest->table_write->mapping;
    Value *stamped = latest->rows + latest->rules.width;
    for (size_t i = 0; i < latest->rules.width; i++)
        stamped[i] = mapping->columns.items[i].fill == FILL_VALUE ? row[i] : last->row[i];
    latest->operation[0] = (char)operation;
    mapping_set_metadata(mapping, stamped, FILL_OPERATION, value_string(latest->operation));
    mapping_set_metadata(mapping, stamped, FILL_SEQUENCE,
                         value_integer(image_intent(latest->state, last->pos.sequence, operation)));
    return stamped;
}

/* For a row whose old values are unknown: any of them may change, but for the key and what cannot be updated.
 */
static const Value *unknown_before(Latest *latest, const Value *row)
{
    const Layout *layout = &latest->table_write->mapping.layout;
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
    const Mapping *mapping = &table_write->mapping;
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
    const Mapping *mapping = &latest->table_write->mapping;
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

bool latest_fill(Latest *latest, Error *error)
{
    TableWrite *table_write = latest->table_write;
    table_write->upserts = !latest->net || latest->state->inexact || table_write->mapping.keeps == KEEP_LAST;
    return sorter_next(latest->sorter, &latest->next_key, &latest->next_payload, error) &&
           delta_fill_from(&table_write->delta, latest->spool, &table_write->mapping, supply, latest,
                           IN_SOURCE_SPACE, error);
}

void latest_free(Latest *latest)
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
