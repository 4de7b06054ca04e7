/* A growing run of bytes that is always followed by a NUL, so that it can also be read as a string. */
#ifndef DPR_BASE_BUFFER_H
#define DPR_BASE_BUFFER_H

#include "base/arena.h"

#include <string.h>

/* A zeroed Buffer is empty and ready. */
typedef struct Buffer {
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

/* The slow path of buffer_reserve(). The functions that run for every value are inline. */
void buffer_grow(Buffer *buffer, size_t size);

/* Makes room for `size` more bytes and returns where they go. Call buffer_advance() after writing them. */
static inline NEVER_NULL char *buffer_reserve(Buffer *buffer, size_t size)
{
    if (!buffer->data || size >= buffer->capacity - buffer->size)
        buffer_grow(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_advance(Buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    char *end = buffer_reserve(buffer, size);
    if (size > 0)
        memcpy(end, data, size);
    buffer_advance(buffer, size);
}

static inline void buffer_add_char(Buffer *buffer, char c)
{
    *buffer_reserve(buffer, 1) = c;
    buffer_advance(buffer, 1);
}

void buffer_add(Buffer *buffer, const char *text);
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vformat(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Adds the separator unless the buffer is empty. */
void buffer_separate(Buffer *buffer, const char *separator);

NEVER_NULL const char *buffer_text(const Buffer *buffer);
/* Moves the text into the arena and frees the buffer. */
NEVER_NULL char *buffer_finish(Buffer *buffer, Arena *arena);

void buffer_truncate(Buffer *buffer, size_t size);
void buffer_free(Buffer *buffer);

#endif
