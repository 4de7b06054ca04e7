#include "base/batch.h"

#include "base/number.h"

#include <stdlib.h>

const char *rows_text(const Rows *rows, size_t row, size_t column)
{
    const Value *value = &rows_at(rows, row)[column];
    return value_has_data(value) ? value->data : NULL;
}

int64_t rows_integer(const Rows *rows, size_t row, size_t column)
{
    const Value *value = &rows_at(rows, row)[column];
    int64_t integer = 0;
    if (value->class == VALUE_INTEGER)
        return value->integer;
    return value->class == VALUE_TEXT && integer_parse(value->data, value->size, &integer) ? integer : 0;
}

bool rows_flag(const Rows *rows, size_t row, size_t column)
{
    const char *text = rows_text(rows, row, column);
    return (text && text[0] == 't') || rows_integer(rows, row, column) != 0;
}

Batch batch_make(size_t width, BatchLimits limits)
{
    return (Batch){.rows = {.width = width}, .limits = limits};
}

Value *batch_add(Batch *batch)
{
    const size_t needed = (batch->rows.count + 1) * batch->rows.width;
    if (!batch->rows.values || needed > batch->capacity) {
        batch->capacity = needed + needed / 2;
        batch->rows.values = memory_resize(batch->rows.values, batch->capacity, sizeof(Value));
    }
    return rows_at(&batch->rows, batch->rows.count++);
}

Value *batch_add_copy(Batch *batch, const Value *row)
{
    Value *copy = batch_add(batch);
    for (size_t i = 0; i < batch->rows.width; i++)
        copy[i] = value_copy(&batch->arena, &row[i]);
    return copy;
}

bool batch_is_full(const Batch *batch)
{
    const size_t bytes = batch->arena.used + batch->rows.count * batch->rows.width * sizeof(Value);
    return batch->rows.count >= batch->limits.rows || bytes >= batch->limits.bytes;
}

void batch_clear(Batch *batch)
{
    batch->rows.count = 0;
    arena_reset(&batch->arena);
}

void batch_free(Batch *batch)
{
    free(batch->rows.values);
    arena_free(&batch->arena);
    *batch = batch_make(batch->rows.width, batch->limits);
}
