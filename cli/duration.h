/* Lengths of time as users write and read them. All are in microseconds. */
#ifndef DPR_CLI_DURATION_H
#define DPR_CLI_DURATION_H

#include "base/clock.h"
#include "cli/cl.h"

/*
 * 0, or such as 0.5s and 1h30m, to the millisecond. A bare number counts in `unit`, and is refused where that
 * is 0.
 */
MUST_CHECK bool duration_read(const char *text, int64_t unit, int64_t *length);
/* The sum of a list of (n *MIN), or of one such pair without its parentheses. */
MUST_CHECK bool duration_read_list(const ClList *list, int64_t *length);

/* As duration_read() takes it. */
const char *duration_exact(int64_t length, Arena *arena);
/* Its two largest units; NULL for NO_NUMBER. */
const char *duration_rough(int64_t length, Arena *arena);

#endif
