/* A batch of rows, limited in bytes and in rows. It owns the arena that holds its values. */
#ifndef DPR_BASE_BATCH_H
#define DPR_BASE_BATCH_H

#include "base/value.h"

/* A view of rows that someone else owns. */
typedef struct Rows {
    Value *values; /* row after row */
    size_t width;
    size_t count;
} Rows;

typedef struct BatchLimits {
    size_t rows;
    size_t bytes; /* exceeded by at most one row */
} BatchLimits;

typedef struct Batch {
    Rows rows;
    Arena arena;
    BatchLimits limits;
    size_t capacity; /* in values */
} Batch;

static inline Value *rows_at(const Rows *rows, size_t row)
{
    return rows->values + row * rows->width;
}

static inline Rows rows_slice(const Rows *rows, size_t first, size_t count)
{
    return (Rows){rows_at(rows, first), rows->width, count};
}

/* Read a query's result, in which a driver may give numbers as text. SQL NULL reads as NULL, 0 or false. */
const char *rows_text(const Rows *rows, size_t row, size_t column);
int64_t rows_integer(const Rows *rows, size_t row, size_t column);
bool rows_flag(const Rows *rows, size_t row, size_t column);

Batch batch_make(size_t width, BatchLimits limits);
/* The new row is uninitialised, and moves when the next one is added. */
NEVER_NULL Value *batch_add(Batch *batch);
/* Adds a row with its own copies of the values. */
NEVER_NULL Value *batch_add_copy(Batch *batch, const Value *row);
bool batch_is_full(const Batch *batch);
void batch_clear(Batch *batch);
void batch_free(Batch *batch);

#endif
