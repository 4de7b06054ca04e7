#include "engine/apply/latest.h"

#include "base/sorter.h"

#include <stdlib.h>
#include <string.h>

/* What one key's images come to. */
typedef struct Trace {
    Buffer key;
    Buffer last; /* packed images */
    Buffer last_minus;
    bool updated; /* the last image is the second half of an update under this key */
} Trace;

struct Latest {
    const Lane *lane;
    Transfer *transfer;
    Spool *spool;
    NetRules rules;
    Net *net;
    Spot truncation;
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

Latest *latest_new(const Fetch *fetch, Net *net, Spot truncation)
{
    Latest *latest = memory_zeroed(1, sizeof *latest);
    latest->lane = fetch->lane;
    latest->transfer = fetch->lane->transfer;
    latest->spool = &fetch->job->spool;
    latest->rules = mapping_rules(&latest->transfer->mapping, NET_CHANGES, fetch->job->arena);
    latest->net = net;
    latest->truncation = truncation;
    latest->sorter = sorter_new(fetch->job->workspace->limits.sort_bytes);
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
    const Mapping *mapping = &latest->transfer->mapping;
    buffer_truncate(&latest->key, 0);
    buffer_truncate(&latest->payload, 0);
    if (!net_key(latest->rules, image->row, mapping->from_types, &latest->key))
        return latest->net || image->sign == MINUS || !spot_is_after(image->spot, latest->truncation) ||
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
    Spot previous = {NO_NUMBER, 0};
    keep(&trace->key, latest->next_key.data, latest->next_key.size - latest->order_size);
    while (next_has_key(latest, &trace->key)) {
        const Image image = image_unpack(latest->next_payload.data, latest->rows, 0);
        trace->updated = image.spot.unit == previous.unit && image.spot.sequence == previous.sequence;
        previous = image.spot;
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
    const Mapping *mapping = &latest->transfer->mapping;
    Value *stamped = latest->rows + latest->rules.width;
    for (size_t i = 0; i < latest->rules.width; i++)
        stamped[i] = mapping->columns.items[i].fill == FILL_VALUE ? row[i] : last->row[i];
    latest->operation[0] = (char)operation;
    mapping_stamp(mapping, stamped, FILL_OPERATION, value_string(latest->operation));
    mapping_stamp(mapping, stamped, FILL_SEQUENCE,
                  value_integer(image_intent(latest->lane, last->spot.sequence, operation)));
    return stamped;
}

/* For a row whose old values are unknown: any of them may change, but for the key and what cannot be updated.
 */
static const Value *unknown_before(Latest *latest, const Value *row)
{
    const Layout *layout = &latest->transfer->mapping.layout;
    Value *before = latest->rows + 2 * layout->width;
    for (size_t i = 0; i < layout->width; i++)
        before[i] = layout->slots[i].is_key || layout->slots[i].column->identity == IDENTITY_ALWAYS
                        ? row[i]
                        : (Value){0};
    return before;
}

static void count(Transfer *transfer, Operation operation)
{
    Tally *tally = &transfer->tally;
    ++*(operation == OPERATION_INSERT   ? &tally->inserted
        : operation == OPERATION_UPDATE ? &tally->updated
                                        : &tally->deleted);
}

/* Turns the key's sum into what is to be written; into no rows where that is nothing. */
static void decide(Latest *latest, NetChange *change)
{
    Transfer *transfer = latest->transfer;
    const Mapping *mapping = &transfer->mapping;
    const size_t width = latest->rules.width;
    const Image last = image_unpack(latest->trace.last.data, latest->rows, width);
    const bool vanished = !spot_is_after(last.spot, latest->truncation);
    const bool exists = change->after || (!change->before && last.sign == PLUS && !vanished);
    const bool is_new = latest->net ? !latest->trace.updated && (last.sign == PLUS || !change->before)
                                    : last.operation == OPERATION_INSERT;
    const Operation operation = !exists ? OPERATION_DELETE : is_new ? OPERATION_INSERT : OPERATION_UPDATE;
    const Value *row = exists || vanished
                           ? (change->after ? change->after : last.row)
                           : image_unpack(latest->trace.last_minus.data, latest->rows + 2 * width, width).row;
    row = stamp_row(latest, row, &last, operation);
    count(transfer, operation);

    if (!transfer->upserts) {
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
    const Mapping *mapping = &latest->transfer->mapping;
    *change = (NetChange){0};
    if (latest->net && !net_next(latest->net, change, error))
        return false;
    if (change->whole)
        return !mapping_has_stamps(mapping) || !change->after ||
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
    Transfer *transfer = latest->transfer;
    transfer->upserts = !latest->net || latest->lane->inexact || transfer->mapping.keeps == KEEP_LAST;
    return sorter_next(latest->sorter, &latest->next_key, &latest->next_payload, error) &&
           delta_fill_from(&transfer->delta, latest->spool, &transfer->mapping, supply, latest,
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
