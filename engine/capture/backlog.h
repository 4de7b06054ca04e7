/*
 * Counts the changes that a set has yet to apply, for its lag. It reads one snapshot, includes changes that
 * are not sequenced yet, and writes nothing.
 */
#ifndef DPR_ENGINE_CAPTURE_BACKLOG_H
#define DPR_ENGINE_CAPTURE_BACKLOG_H

#include "catalog/control.h"

typedef struct Backlog {
    int64_t changes; /* without those that a member's first load will cover */
    int64_t oldest;  /* when the first of them was made; or NO_NUMBER */
} Backlog;

/* Fails where the source is no longer the one that the set's position belongs to. */
MUST_CHECK bool backlog_measure(Session *source, const char *control_id, const SetRow *set,
                                const Members *members, Backlog *backlog, Error *error);

/* The same for the application's changes at the replica of a two-way set. */
MUST_CHECK bool backlog_measure_replica(Session *replica, const char *control_id, const SetRow *set,
                                        const Name *table, Backlog *backlog, Error *error);

/* The same without the control server, for a set at `position`. Counts one table, or with NULL all. */
MUST_CHECK bool backlog_measure_subscriber(Session *source, const char *source_id, const SetKey *key,
                                           int64_t position, const Name *table, Backlog *backlog,
                                           Error *error);
/* The age of the oldest change; 0 where there is none. */
int64_t backlog_lag(const Backlog *backlog);

#endif
