#include "base/value.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>

enum {
    SHOWN_BYTES = 60,
    WORD_BYTES = 8,
    LONGEST_HEADER = 11
};

#define SIGN_BIT (UINT64_C(1) << 63)

Value value_string(const char *text)
{
    return text ? value_text(text, strlen(text)) : (Value){0};
}

Value value_finish_text(Buffer *text, Arena *arena)
{
    const size_t size = text->size;
    return value_text(buffer_finish(text, arena), size);
}

Value value_copy(Arena *arena, const Value *value)
{
    Value copy = *value;
    if (value_has_data(value))
        copy.data = arena_copy(arena, value->data, value->size);
    return copy;
}

bool value_identical(const Value *a, const Value *b)
{
    if (a->class != b->class)
        return false;
    if (value_has_data(a))
        return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
    return a->class == VALUE_NULL || a->integer == b->integer;
}

static void show_text(Buffer *out, const Value *value)
{
    size_t size = value->size < SHOWN_BYTES ? value->size : SHOWN_BYTES;
    const bool valid = utf8_is_valid(value->data, value->size);
    while (valid && !utf8_is_valid(value->data, size))
        size--;

    buffer_add_char(out, '\'');
    for (size_t i = 0; i < size; i++) {
        const unsigned char c = (unsigned char)value->data[i];
        if (c < ' ' || c == 0x7F || (c > 0x7F && !valid))
            buffer_format(out, "\\x%02x", c);
        else
            buffer_format(out, c == '\'' ? "'%c" : "%c", c);
    }
    buffer_add(out, size < value->size ? "'..." : "'");
}

void value_show(Buffer *out, const Value *value)
{
    switch (value->class) {
    case VALUE_NULL:
        buffer_add(out, "NULL");
        break;
    case VALUE_INTEGER:
        integer_format(out, value->integer);
        break;
    case VALUE_REAL:
        real_format(out, value->real);
        break;
    case VALUE_TEXT:
        show_text(out, value);
        break;
    case VALUE_BYTES:
        buffer_add(out, "x'");
        hex_encode(out, value->data, value->size < SHOWN_BYTES / 2 ? value->size : SHOWN_BYTES / 2);
        buffer_add(out, value->size > SHOWN_BYTES / 2 ? "'..." : "'");
        break;
    }
}

void value_pack(Buffer *out, const Value *value)
{
    const bool has_data = value_has_data(value);
    char *const start = buffer_reserve(out, LONGEST_HEADER + (has_data ? value->size + 1 : 0));
    char *at = start;
    *at++ = (char)value->class;
    if (has_data) {
        size_t size = value->size;
        for (; size >= 0x80; size >>= 7)
            *at++ = (char)(size | 0x80);
        *at++ = (char)size;
        memcpy(at, value->data, value->size);
        at += value->size;
        *at++ = '\0';
    } else if (value->class != VALUE_NULL) {
        const uint64_t bits = (uint64_t)value->integer ^ SIGN_BIT;
        for (int shift = 56; shift >= 0; shift -= 8)
            *at++ = (char)(bits >> shift);
    }
    buffer_advance(out, (size_t)(at - start));
}

void values_pack(Buffer *out, const Value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        value_pack(out, &values[i]);
}

const char *values_unpack(const char *packed, Value *values, size_t count)
{
    const unsigned char *at = (const unsigned char *)packed;
    for (Value *value = values; value < values + count; value++) {
        *value = (Value){.class = (ValueClass)*at++};
        if (value_has_data(value)) {
            unsigned shift = 0;
            for (; *at & 0x80; shift += 7)
                value->size |= (size_t)(*at++ & 0x7F) << shift;
            value->size |= (size_t)*at++ << shift;
            value->data = (const char *)at;
            at += value->size + 1;
        } else if (value->class != VALUE_NULL) {
            uint64_t bits = 0;
            for (int i = 0; i < WORD_BYTES; i++)
                bits = bits << 8 | *at++;
            value->integer = (int64_t)(bits ^ SIGN_BIT);
        }
    }
    return (const char *)at;
}
