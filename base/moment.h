/* Dates and times as ISO text. No time zone database and no locale is involved. */
#ifndef DPR_BASE_MOMENT_H
#define DPR_BASE_MOMENT_H

#include "base/buffer.h"

typedef struct Moment {
    bool has_date;
    bool has_time;
    bool has_offset;
    int infinite;         /* 1 or -1 for "infinity" and "-infinity", which count as dates */
    int64_t days;         /* since 1970-01-01, proleptic Gregorian; in UTC where an offset was given */
    int64_t microseconds; /* since midnight */
} Moment;

/*
 * YYYY-MM-DD, HH:MM[:SS[.fraction]], or both with a blank or T between them; then Z or an offset; then " BC".
 * Refuses dates that do not exist, and digits beyond the microsecond unless they are zeros.
 */
MUST_CHECK bool moment_parse(const char *text, size_t size, Moment *moment);
/* Writes the parts that are present, with the shortest fraction. An offset is written as +00:00. */
void moment_format(Buffer *out, const Moment *moment);

/* Convert between ISO text and microseconds since 1970. Text without an offset is taken as UTC. */
MUST_CHECK bool instant_parse(const char *text, int64_t *instant);
const char *instant_text(Arena *arena, int64_t instant);

#endif
