#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buffer_grow(Buffer *buffer, size_t size)
{
    const size_t needed = buffer->size + size + 1;
    const size_t grown = buffer->capacity + buffer->capacity / 2 + 64;
    buffer->capacity = needed > grown ? needed : grown;
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
    buffer->data[buffer->size] = '\0';
}

void buffer_add(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_vformat(Buffer *buffer, const char *format, va_list arguments)
{
    enum {
        USUAL_LENGTH = 64
    };
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(buffer_reserve(buffer, USUAL_LENGTH), USUAL_LENGTH + 1, format, arguments);
    const size_t size = length > 0 ? (size_t)length : 0;
    if (size > USUAL_LENGTH)
        vsnprintf(buffer_reserve(buffer, size), size + 1, format, again);
    va_end(again);
    buffer_advance(buffer, size);
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_separate(Buffer *buffer, const char *separator)
{
    if (buffer->size > 0)
        buffer_add(buffer, separator);
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_finish(Buffer *buffer, Arena *arena)
{
    char *text = arena_copy(arena, buffer_text(buffer), buffer->size);
    buffer_free(buffer);
    return text;
}

void buffer_truncate(Buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
