/* From what a user says about when a set runs, and what runs with it, to the set's rows. */
#ifndef DPR_ENGINE_ADMIN_TIMETABLE_H
#define DPR_ENGINE_ADMIN_TIMETABLE_H

#include "catalog/schedule.h"
#include "engine/subscription.h"

typedef enum Pace {
    PACE_IMPLIED, /* by the interval and the event */
    PACE_DEFAULT,
    PACE_CONTINUOUS,
    PACE_INTERVAL,
    PACE_EVENT,
    PACE_BOTH
} Pace;

typedef enum TimetablePart {
    TIMETABLE_INTERVAL = 1 << 0,
    TIMETABLE_EVENT = 1 << 1,
    TIMETABLE_COMMIT_COUNT = 1 << 2,
    TIMETABLE_BLOCK_SPAN = 1 << 3,
    /* Each of these replaces all the statements of its place. */
    TIMETABLE_AT_SOURCE = 1 << 4,
    TIMETABLE_BEFORE = 1 << 5,
    TIMETABLE_AFTER = 1 << 6
} TimetablePart;

/* All zeros changes nothing. */
typedef struct Timetable {
    Pace pace;
    unsigned given; /* the TimetableParts that count */
    int64_t interval;
    const char *event; /* as typed; NULL for none */
    int64_t commit_count;
    int64_t block_span;       /* 0 for no limit */
    SetStatements statements; /* only `when`, `sql` as typed, and `accepted` */
} Timetable;

/* Changes `timing`, and fails with MSG_USAGE where the parts contradict each other. */
MUST_CHECK bool timetable_settle(const Timetable *timetable, Arena *arena, Timing *timing, Error *error);
/* Opens the servers that the given statements are for, checks them there, and adds them to those that stay.
 */
MUST_CHECK bool timetable_define(const Timetable *timetable, Subscription *subscription,
                                 SetStatements *statements, Error *error);
bool timetable_has_statements(const Timetable *timetable);

#endif
