/*
 * A value on its way between servers. Five classes carry everything; the column's Type says what a value
 * means. Booleans are the integers 0 and 1, and decimals, dates and times are text.
 */
#ifndef DPR_BASE_VALUE_H
#define DPR_BASE_VALUE_H

#include "base/buffer.h"

typedef enum ValueClass {
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BYTES
} ValueClass;

/* A zeroed Value is NULL. It owns nothing. Text and bytes may hold NULs, and are followed by one. */
typedef struct Value {
    ValueClass class;
    size_t size; /* of text and bytes */
    union {
        int64_t integer;
        double real;
        const char *data;
    };
} Value;

static inline Value value_integer(int64_t integer)
{
    return (Value){.class = VALUE_INTEGER, .integer = integer};
}

static inline Value value_real(double real)
{
    return (Value){.class = VALUE_REAL, .real = real};
}

static inline Value value_text(const char *data, size_t size)
{
    return (Value){.class = VALUE_TEXT, .size = size, .data = data};
}

static inline Value value_bytes(const char *data, size_t size)
{
    return (Value){.class = VALUE_BYTES, .size = size, .data = data};
}

static inline bool value_has_data(const Value *value)
{
    return value->class == VALUE_TEXT || value->class == VALUE_BYTES;
}

/* NULL gives the NULL value. */
Value value_string(const char *text);
/* Moves the buffer's text into the arena. */
Value value_finish_text(Buffer *text, Arena *arena);
Value value_copy(Arena *arena, const Value *value);
/* The same class and the same bits. */
bool value_identical(const Value *a, const Value *b);
/* For a message: as SQL would spell it, on one line, shortened where it is long. */
void value_show(Buffer *out, const Value *value);

/* For spools, sort keys and hashes; never stored. Packed values are equal only if identical, and integers
 * sort in order. Unpacked values point into the packed bytes. */
void value_pack(Buffer *out, const Value *value);
void values_pack(Buffer *out, const Value *values, size_t count);
/* Returns the first byte after them. */
const char *values_unpack(const char *packed, Value *values, size_t count);

#endif
