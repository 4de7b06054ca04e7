/* When a set runs and what runs with it: its timing, its events and its statements. */
#ifndef DPR_CATALOG_SCHEDULE_H
#define DPR_CATALOG_SCHEDULE_H

#include "catalog/store.h"

typedef struct SetStatements {
    SetStatement *items;
    size_t count;
} SetStatements;

/* Convert from and to microseconds. NO_NUMBER stands for no span. */
Span span_make(int64_t length);
int64_t span_length(Span span);

/* The timing of a set that was given none. */
Timing timing_default(void);
MUST_CHECK bool set_write_timing(Session *control, const SetRow *set, Error *error);

/* Sorted by statement number. */
MUST_CHECK bool statements_read(Session *control, const SetRow *set, Arena *arena, SetStatements *statements,
                                Error *error);
/* Replaces all of the set's statements, and sets AUX_STMTS. */
MUST_CHECK bool statements_write(Session *control, const SetRow *set, const SetStatements *statements,
                                 Error *error);

/* The first of the set's events after the last that it has run for, due or not; NULL where there is none. */
MUST_CHECK bool event_read_next(Session *control, const SetRow *set, Arena *arena, const Event **event,
                                Error *error);
MUST_CHECK bool set_write_last_event(Session *control, const SetRow *set, int64_t time, Error *error);
/* Deactivates a set that was activated for one cycle. */
MUST_CHECK bool set_end_single_run(Session *control, const SetRow *set, Error *error);

#endif
