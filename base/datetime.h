/* Dates and times as ISO text. No time zone database and no locale is involved. */
#ifndef DPR_BASE_DATETIME_H
#define DPR_BASE_DATETIME_H

#include "base/buffer.h"

typedef struct DateTime {
    bool has_date;
    bool has_time;
    bool has_offset;
    int infinite;         /* 1 or -1 for "infinity" and "-infinity", which count as dates */
    int64_t days;         /* since 1970-01-01, proleptic Gregorian; in UTC where an offset was given */
    int64_t microseconds; /* since midnight */
} DateTime;

/*
 * YYYY-MM-DD, HH:MM[:SS[.fraction]], or both with a blank or T between them; then Z or an offset; then " BC".
 * Refuses dates that do not exist, and digits beyond the microsecond unless they are zeros.
 */
MUST_CHECK bool datetime_parse(const char *text, size_t size, DateTime *datetime);
/* Writes the parts that are present, with the shortest fraction. An offset is written as +00:00. */
void datetime_format(Buffer *out, const DateTime *datetime);

/* Convert between ISO text and microseconds since 1970. Text without an offset is taken as UTC. */
MUST_CHECK bool instant_parse(const char *text, int64_t *instant);
const char *instant_text(Arena *arena, int64_t instant);

#endif
