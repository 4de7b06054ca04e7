/* Turns what a user says about when a set runs, and about its SQL statements, into the set's control rows. */
#ifndef DPR_ENGINE_SETUP_SCHEDULE_H
#define DPR_ENGINE_SETUP_SCHEDULE_H

#include "catalog/schedule.h"
#include "engine/subscription.h"

typedef enum TimingKind {
    TIMING_KIND_IMPLIED, /* derived from the interval and the event that are given */
    TIMING_KIND_DEFAULT,
    TIMING_KIND_CONTINUOUS,
    TIMING_KIND_INTERVAL,
    TIMING_KIND_EVENT,
    TIMING_KIND_BOTH
} TimingKind;

typedef enum SchedulePart {
    SCHEDULE_INTERVAL = 1 << 0,
    SCHEDULE_EVENT = 1 << 1,
    SCHEDULE_COMMIT_COUNT = 1 << 2,
    SCHEDULE_BLOCK_SPAN = 1 << 3,
    /* Each of these replaces all the statements that run at that point. */
    SCHEDULE_AT_SOURCE = 1 << 4,
    SCHEDULE_BEFORE = 1 << 5,
    SCHEDULE_AFTER = 1 << 6
} SchedulePart;

/* A Schedule of all zeros changes nothing. */
typedef struct Schedule {
    TimingKind timing_kind;
    unsigned given; /* the SchedulePart bits that the user has given */
    int64_t interval;
    const char *event; /* as typed; NULL for none */
    int64_t commit_count;
    int64_t block_span;       /* 0 for no limit */
    SetStatements statements; /* only `when`, `sql` as typed, and `accepted` */
} Schedule;

/* Updates `timing`. Fails with MSG_USAGE if the parts contradict each other. */
MUST_CHECK bool schedule_to_timing(const Schedule *schedule, Arena *arena, Timing *timing, Error *error);
/* Checks the given statements on their servers, which it opens, and merges them into `statements`. */
MUST_CHECK bool schedule_to_statements(const Schedule *schedule, Subscription *subscription,
                                       SetStatements *statements, Error *error);
bool schedule_has_statements(const Schedule *schedule);

#endif
