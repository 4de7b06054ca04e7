#include "base/clock.h"

#include <inttypes.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

int64_t clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_ticks(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void clock_sleep(int64_t microseconds)
{
    const struct timespec time = {.tv_sec = microseconds / SECOND, .tv_nsec = microseconds % SECOND * 1000};
    nanosleep(&time, NULL);
}

const char *clock_format_duration(int64_t length, Arena *arena)
{
    if (length < MINUTE)
        return arena_format(arena, "%" PRId64 "s", length / SECOND);
    if (length < HOUR)
        return arena_format(arena, "%" PRId64 "m%02" PRId64 "s", length / MINUTE, length % MINUTE / SECOND);
    if (length < DAY)
        return arena_format(arena, "%" PRId64 "h%02" PRId64 "m", length / HOUR, length % HOUR / MINUTE);
    return arena_format(arena, "%" PRId64 "d%02" PRId64 "h", length / DAY, length % DAY / HOUR);
}
