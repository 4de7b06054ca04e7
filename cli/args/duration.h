/* Parses and formats durations. All are in microseconds. */
#ifndef DPR_CLI_ARGS_DURATION_H
#define DPR_CLI_ARGS_DURATION_H

#include "base/clock.h"
#include "cli/args/cl.h"

/*
 * Parses 0, or a duration such as 0.5s or 1h30m, to the millisecond. A bare number is a count of `unit`, and
 * is refused if `unit` is 0.
 */
MUST_CHECK bool duration_read(const char *text, int64_t unit, int64_t *length);
/* The sum of a list of (n *MIN), or of one such pair without its parentheses. */
MUST_CHECK bool duration_read_list(const ClList *list, int64_t *length);

/* Formats a duration so that duration_read() gives it back. */
const char *duration_exact(int64_t length, Arena *arena);
/* Formats a duration in its two largest units. NULL for NO_NUMBER. */
const char *duration_rough(int64_t length, Arena *arena);

#endif
