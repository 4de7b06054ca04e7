/*
 * Heap allocation that never returns NULL.
 *
 * Running out of memory aborts the process. Being killed at any time is safe for dpr, so an abort loses
 * nothing, and no caller carries an error path that no test could reach.
 */
#ifndef DPR_BASE_MEMORY_H
#define DPR_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* What a search for a position returns when it finds none. */
#define NOT_FOUND SIZE_MAX

NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *old, size_t count, size_t size);

#endif
