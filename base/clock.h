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
/* From an arbitrary start, and never set back: for durations. */
int64_t clock_ticks(void);
/* A signal cuts it short. */
void clock_sleep(int64_t microseconds);
/* A length of time in its two largest units, for people. */
const char *clock_rough(int64_t length, Arena *arena);

#endif
