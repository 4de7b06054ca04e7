#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK = 2048,
    LARGEST_BLOCK = 256 * 1024,
    ALIGNMENT = 8
};

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    char data[];
};

static void add_block(Arena *arena, size_t needed)
{
    size_t size = arena->used < FIRST_BLOCK ? FIRST_BLOCK : arena->used;
    if (size > LARGEST_BLOCK)
        size = LARGEST_BLOCK;
    if (size < needed)
        size = needed;

    ArenaBlock *block = memory_resize(NULL, 1, sizeof *block + size);
    block->older = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->next = block->data;
    arena->left = size;
}

char *arena_bytes(Arena *arena, size_t size)
{
    if (!arena->next || size > arena->left)
        add_block(arena, size);
    char *bytes = arena->next;
    arena->next += size;
    arena->left -= size;
    arena->used += size;
    return bytes;
}

void *arena_array(Arena *arena, size_t count, size_t size)
{
    char *bytes = arena_bytes(arena, count * size + ALIGNMENT - 1);
    bytes += (ALIGNMENT - (uintptr_t)bytes % ALIGNMENT) % ALIGNMENT;
    return memset(bytes, 0, count * size);
}

char *arena_copy(Arena *arena, const void *data, size_t size)
{
    char *copy = arena_bytes(arena, size + 1);
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_text(Arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    const int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);

    const size_t size = (length > 0 ? (size_t)length : 0) + 1;
    char *text = arena_bytes(arena, size);
    text[0] = '\0';
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is implied: the next power of two. */
    const bool full = (count & (count - 1)) == 0;
    if (!full) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    void *larger = arena_array(arena, count ? count * 2 : 1, size);
    if (count > 0)
        memcpy(larger, items, count * size);
    return larger;
}

void arena_reset(Arena *arena)
{
    ArenaBlock *kept = arena->blocks;
    if (!kept || kept->size > LARGEST_BLOCK) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->older;
    arena_free(arena);
    kept->older = NULL;
    *arena = (Arena){.blocks = kept, .next = kept->data, .left = kept->size};
}

void arena_free(Arena *arena)
{
    for (ArenaBlock *block = arena->blocks; block;) {
        ArenaBlock *older = block->older;
        free(block);
        block = older;
    }
    *arena = (Arena){0};
}
