/* When a set runs and what runs with it: its timing, its events and its statements. */
#ifndef DPR_CATALOG_SCHEDULE_H
#define DPR_CATALOG_SCHEDULE_H

#include "catalog/store.h"

typedef struct SetStatements {
    SetStatement *items;
    size_t count;
} SetStatements;

/* To and from microseconds, or NO_NUMBER. */
Span span_make(int64_t length);
int64_t span_length(Span span);

/* That of a set which was given none. */
Timing timing_default(void);
MUST_CHECK bool set_write_timing(Session *control, const SetRow *set, Error *error);

/* In the order in which they run within each of their three places. */
MUST_CHECK bool statements_read(Session *control, const SetRow *set, Arena *arena, SetStatements *statements,
                                Error *error);
/* In the place of all that the set has; sets AUX_STMTS too. */
MUST_CHECK bool statements_write(Session *control, const SetRow *set, const SetStatements *statements,
                                 Error *error);

/* The first of the set's events after the last that it has run for, due or not; NULL where there is none. */
MUST_CHECK bool event_read_next(Session *control, const SetRow *set, Arena *arena, const Event **event,
                                Error *error);
MUST_CHECK bool set_write_last_event(Session *control, const SetRow *set, int64_t time, Error *error);
/* ACTIVATE goes from 2 to 0. */
MUST_CHECK bool set_end_single_run(Session *control, const SetRow *set, Error *error);

#endif
