#include "engine/verify/row_bag.h"

#include "base/convert.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 1 << 12 /* more would leave fewer rows to sort, but their sums would not stay in the cache */
};

/* A record is this, and then the packed row. */
typedef struct Head {
    uint16_t bucket;
    int16_t sign;
} Head;

RowBag row_bag_make(NetRules rules, const Type *types, size_t memory_limit)
{
    RowBag bag = {.rules = rules,
                  .types = types,
                  .exact = true,
                  .sums = memory_zeroed(BUCKETS, sizeof(Digest)),
                  .spool = spool_make(memory_limit)};
    for (size_t i = 0; i < rules.width; i++)
        bag.exact = bag.exact && rules.columns[i].image_as.kind == TYPE_ANY && !rules.columns[i].passive;
    return bag;
}

static Digest hash_canonical(RowBag *bag, const Value *row)
{
    buffer_truncate(&bag->image, 0);
    for (size_t i = 0; i < bag->rules.width; i++)
        if (!bag->rules.columns[i].passive)
            convert_pack_canonical(&bag->image, &bag->types[i], &bag->rules.columns[i].image_as, &row[i],
                                   &bag->arena);
    arena_reset(&bag->arena);
    return digest_of(bag->image.data, bag->image.size, 0);
}

bool row_bag_add(RowBag *bag, const Value *row, Sign sign, Error *error)
{
    Buffer *record = &bag->record;
    Head head = {.sign = (int16_t)sign};
    buffer_truncate(record, 0);
    buffer_append(record, &head, sizeof head);
    values_pack(record, row, bag->rules.width);
    const Digest hash = bag->exact ? digest_of(record->data + sizeof head, record->size - sizeof head, 0)
                                   : hash_canonical(bag, row);
    head.bucket = (uint16_t)(hash.low % BUCKETS);
    memcpy(record->data, &head, sizeof head);

    Digest *sum = &bag->sums[head.bucket];
    sum->high += sign == PLUS ? hash.high : -hash.high;
    sum->low += sign == PLUS ? hash.low : -hash.low;
    bag->rows += sign;
    return spool_add(&bag->spool, (Record){record->data, record->size}, error);
}

bool row_bags_agree(const RowBag *a, const RowBag *b)
{
    return memcmp(a->sums, b->sums, BUCKETS * sizeof(Digest)) == 0;
}

bool row_bag_each_unmatched(const RowBag *bag, const RowBag *other, RowBagVisitor *visit, void *context,
                            Error *error)
{
    Value *row = memory_zeroed(bag->rules.width, sizeof(Value));
    SpoolReader reader = spool_read(&bag->spool, (SpoolRange){0, spool_size(&bag->spool)});
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Head head;
        memcpy(&head, record.data, sizeof head);
        if (memcmp(&bag->sums[head.bucket], &other->sums[head.bucket], sizeof(Digest)) == 0)
            continue;
        values_unpack(record.data + sizeof head, row, bag->rules.width);
        ok = visit(context, bag, row, (Sign)head.sign, error);
    }
    spool_reader_free(&reader);
    free(row);
    return ok;
}

void row_bag_free(RowBag *bag)
{
    free(bag->sums);
    spool_free(&bag->spool);
    buffer_free(&bag->record);
    buffer_free(&bag->image);
    arena_free(&bag->arena);
}
