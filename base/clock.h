/* Time, always in microseconds. */
#ifndef DPR_BASE_CLOCK_H
#define DPR_BASE_CLOCK_H

#include "base/arena.h"

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Since 1970, UTC. */
int64_t clock_now(void);
/* A monotonic clock, for measuring durations. */
int64_t clock_ticks(void);
/* Returns early on a signal. */
void clock_sleep(int64_t microseconds);
/* A duration in its two largest units, for messages. */
const char *clock_format_duration(int64_t length, Arena *arena);

#endif
