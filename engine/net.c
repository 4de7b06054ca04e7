/*
 * Rows are sorted by their key and then by a 128-bit hash of their image, so equal rows meet, and a key that
 * was changed a million times needs no more memory than one that was changed once.
 */
#include "engine/net.h"

#include "base/convert.h"
#include "base/sorter.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    HASH_SIZE = sizeof(XXH128_hash_t),
    LONGEST_KEY = 256
};
typedef enum KeyForm {
    KEY_PLAIN = 'k',
    KEY_HASHED = 'l',
    KEY_WHOLE_ROW = 'w'
} KeyForm;
/* BEFORE and AFTER are the result for the current key. MINUS and PLUS are the image that is being summed. */
typedef enum KeptPayload {
    KEPT_BEFORE,
    KEPT_AFTER,
    KEPT_MINUS,
    KEPT_PLUS,
    KEPT_COUNT
} KeptPayload;

struct Net {
    NetRules rules;
    Sorter *sorter;
    bool exact_images;
    Buffer key;
    Buffer image;
    Buffer payload;

    bool started;
    Record next_key; /* read ahead */
    Record next_payload;
    Buffer kept[KEPT_COUNT];
    Value *rows; /* room for before, after and any */
};

Net *net_new(NetRules rules, size_t sort_bytes)
{
    Net *net = memory_zeroed(1, sizeof *net);
    net->rules = rules;
    net->sorter = sorter_new(sort_bytes);
    net->rows = memory_zeroed(3 * rules.width, sizeof(Value));
    net->exact_images = true;
    for (size_t i = 0; i < rules.width; i++)
        net->exact_images =
            net->exact_images && rules.columns[i].image_as.kind == TYPE_ANY && !rules.columns[i].passive;
    return net;
}

static void append_hash(Buffer *out, const char *data, size_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(data, size);
    buffer_append(out, &hash, sizeof hash);
}

static void pack_canonical(Buffer *out, Value value, const Type *from, const Type *as)
{
    Arena arena = {0};
    convert_to_canonical(from, as, &value, &arena);
    value_pack(out, &value);
    arena_free(&arena);
}

bool net_key(NetRules rules, const Value *row, const Type *types, Buffer *key)
{
    const size_t start = key->size;
    bool keyed = false;
    buffer_add_char(key, KEY_PLAIN);
    for (size_t i = 0; i < rules.width; i++) {
        if (!rules.columns[i].is_key)
            continue;
        keyed = row[i].class != VALUE_NULL;
        if (!keyed)
            break;
        pack_canonical(key, row[i], &types[i], &rules.columns[i].key_as);
    }
    if (!keyed) {
        buffer_truncate(key, start);
        buffer_add_char(key, KEY_WHOLE_ROW);
    } else if (key->size - start > LONGEST_KEY) {
        const XXH128_hash_t hash = XXH3_128bits(key->data + start, key->size - start);
        buffer_truncate(key, start);
        buffer_add_char(key, KEY_HASHED);
        buffer_append(key, &hash, sizeof hash);
    }
    return keyed;
}

bool net_add(Net *net, const Value *row, const Type *types, Sign sign, Error *error)
{
    const NetColumn *columns = net->rules.columns;
    buffer_truncate(&net->key, 0);
    const bool keyed = net_key(net->rules, row, types, &net->key);
    const bool trimmed = keyed && sign == MINUS;

    buffer_truncate(&net->payload, 0);
    buffer_add_char(&net->payload, "-=+"[sign - MINUS]);
    for (size_t i = 0; i < net->rules.width; i++)
        value_pack(&net->payload,
                   !trimmed || columns[i].is_key || columns[i].watched ? &row[i] : &(Value){0});

    if (net->exact_images && !trimmed) {
        append_hash(&net->key, net->payload.data + 1, net->payload.size - 1);
    } else {
        buffer_truncate(&net->image, 0);
        for (size_t i = 0; i < net->rules.width; i++)
            if (!columns[i].passive)
                pack_canonical(&net->image, row[i], &types[i], &columns[i].image_as);
        append_hash(&net->key, net->image.data, net->image.size);
    }
    return sorter_add(net->sorter, (Record){net->key.data, net->key.size},
                      (Record){net->payload.data, net->payload.size}, error);
}

static bool advance(Net *net, Error *error)
{
    return sorter_next(net->sorter, &net->next_key, &net->next_payload, error);
}

static void keep(Buffer *kept, Record payload)
{
    buffer_truncate(kept, 0);
    buffer_append(kept, payload.data, payload.size);
}

/* Whether the next row's key has the size of the current one, and agrees with it in the first `size` bytes.
 */
static bool next_agrees(const Net *net, size_t size)
{
    return net->next_key.data && net->next_key.size == net->key.size &&
           memcmp(net->next_key.data, net->key.data, size) == 0;
}

static bool sum_image(Net *net, NetChange *change, Error *error)
{
    int64_t sum = 0;
    keep(&net->key, net->next_key);
    while (next_agrees(net, net->key.size)) {
        const char sign = net->next_payload.data[0];
        sum += (sign == '+') - (sign == '-');
        change->all_pluses += sign == '+';
        change->held = change->held || sign == '=';
        keep(&net->kept[sign == '-' ? KEPT_MINUS : KEPT_PLUS], net->next_payload);
        if (!advance(net, error))
            return false;
    }
    if (sum == 0)
        return true;

    Buffer *from = &net->kept[sum > 0 ? KEPT_PLUS : KEPT_MINUS];
    Buffer *to = &net->kept[sum > 0 ? KEPT_AFTER : KEPT_BEFORE];
    const Buffer spare = *to;
    *to = *from;
    *from = spare;
    *(sum > 0 ? &change->pluses : &change->minuses) += sum > 0 ? sum : -sum;
    return true;
}

static const Value *unpack(Net *net, KeptPayload kept, size_t place)
{
    Value *row = net->rows + place * net->rules.width;
    values_unpack(net->kept[kept].data + 1, row, net->rules.width);
    return row;
}

bool net_next(Net *net, NetChange *change, Error *error)
{
    *change = (NetChange){0};
    if (!net->started && !advance(net, error))
        return false;
    net->started = true;
    if (!net->next_key.data)
        return true;

    change->keyless = net->next_key.data[0] == KEY_WHOLE_ROW;
    const size_t key_size = net->next_key.size - (change->keyless ? 0 : HASH_SIZE);
    do {
        if (!sum_image(net, change, error))
            return false;
    } while (next_agrees(net, key_size));

    change->key = (Record){net->key.data, key_size};
    change->before = change->minuses > 0 ? unpack(net, KEPT_BEFORE, 0) : NULL;
    change->after = change->pluses > 0 ? unpack(net, KEPT_AFTER, 1) : NULL;
    change->any = change->after ? change->after : change->before ? change->before : unpack(net, KEPT_PLUS, 2);
    return true;
}

void net_free(Net *net)
{
    if (!net)
        return;
    sorter_free(net->sorter);
    buffer_free(&net->key);
    buffer_free(&net->image);
    buffer_free(&net->payload);
    for (size_t i = 0; i < KEPT_COUNT; i++)
        buffer_free(&net->kept[i]);
    free(net->rows);
    free(net);
}
