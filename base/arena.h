/* Memory that belongs to a lifetime (a command, a cycle, a batch) and is released with it, all at once. */
#ifndef DPR_BASE_ARENA_H
#define DPR_BASE_ARENA_H

#include "base/memory.h"

#include <stdarg.h>

typedef struct ArenaBlock ArenaBlock;

/* A zeroed Arena is empty and ready. */
typedef struct Arena {
    ArenaBlock *blocks;
    char *next;
    size_t left;
    size_t used; /* bytes handed out since the last reset */
} Arena;

/* The memory is neither zeroed nor aligned. */
NEVER_NULL char *arena_bytes(Arena *arena, size_t size);
/* Zeroed, and aligned for any of dpr's structs. */
NEVER_NULL void *arena_array(Arena *arena, size_t count, size_t size);
/* The copy is followed by a NUL. */
NEVER_NULL char *arena_copy(Arena *arena, const void *data, size_t size);
/* NULL stays NULL. */
char *arena_text(Arena *arena, const char *text);
NEVER_NULL char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
NEVER_NULL char *arena_vformat(Arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Returns the array with room for one more item. Only for arrays that grew by this function from empty. */
NEVER_NULL void *arena_grow(Arena *arena, void *items, size_t count, size_t size);

/* Releases every allocation, but keeps one block for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_array((arena), 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_array((arena), (count), sizeof(type)))

/* Appends a zeroed item to a struct of `items` and `count`, and yields its address. */
#define LIST_PUSH(arena, list)                                                                               \
    ((list).items =                                                                                          \
         arena_grow((arena), (void *)(list).items, (list).count, sizeof(__typeof__(*(list).items))),         \
     &(list).items[(list).count++])

#endif
