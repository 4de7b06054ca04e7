#include "engine/verify/sheet.h"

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

Sheet sheet_make(NetRules rules, const Type *types, size_t memory_limit)
{
    Sheet sheet = {.rules = rules,
                   .types = types,
                   .exact = true,
                   .sums = memory_zeroed(BUCKETS, sizeof(Digest)),
                   .spool = spool_make(memory_limit)};
    for (size_t i = 0; i < rules.width; i++)
        sheet.exact = sheet.exact && rules.columns[i].image_as.kind == TYPE_ANY && !rules.columns[i].passive;
    return sheet;
}

static Digest hash_canonical(Sheet *sheet, const Value *row)
{
    buffer_truncate(&sheet->image, 0);
    for (size_t i = 0; i < sheet->rules.width; i++)
        if (!sheet->rules.columns[i].passive)
            convert_pack_canonical(&sheet->image, &sheet->types[i], &sheet->rules.columns[i].image_as,
                                   &row[i], &sheet->arena);
    arena_reset(&sheet->arena);
    return digest_of(sheet->image.data, sheet->image.size, 0);
}

bool sheet_add(Sheet *sheet, const Value *row, Sign sign, Error *error)
{
    Buffer *record = &sheet->record;
    Head head = {.sign = (int16_t)sign};
    buffer_truncate(record, 0);
    buffer_append(record, &head, sizeof head);
    values_pack(record, row, sheet->rules.width);
    const Digest hash = sheet->exact ? digest_of(record->data + sizeof head, record->size - sizeof head, 0)
                                     : hash_canonical(sheet, row);
    head.bucket = (uint16_t)(hash.low % BUCKETS);
    memcpy(record->data, &head, sizeof head);

    Digest *sum = &sheet->sums[head.bucket];
    sum->high += sign == PLUS ? hash.high : -hash.high;
    sum->low += sign == PLUS ? hash.low : -hash.low;
    sheet->rows += sign;
    return spool_add(&sheet->spool, (Record){record->data, record->size}, error);
}

bool sheets_agree(const Sheet *a, const Sheet *b)
{
    return memcmp(a->sums, b->sums, BUCKETS * sizeof(Digest)) == 0;
}

bool sheet_each_unmatched(const Sheet *sheet, const Sheet *other, SheetVisitor *visit, void *context,
                          Error *error)
{
    Value *row = memory_zeroed(sheet->rules.width, sizeof(Value));
    SpoolReader reader = spool_read(&sheet->spool, (SpoolRange){0, spool_size(&sheet->spool)});
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        Head head;
        memcpy(&head, record.data, sizeof head);
        if (memcmp(&sheet->sums[head.bucket], &other->sums[head.bucket], sizeof(Digest)) == 0)
            continue;
        values_unpack(record.data + sizeof head, row, sheet->rules.width);
        ok = visit(context, sheet, row, (Sign)head.sign, error);
    }
    spool_reader_free(&reader);
    free(row);
    return ok;
}

void sheet_free(Sheet *sheet)
{
    free(sheet->sums);
    spool_free(&sheet->spool);
    buffer_free(&sheet->record);
    buffer_free(&sheet->image);
    arena_free(&sheet->arena);
}
