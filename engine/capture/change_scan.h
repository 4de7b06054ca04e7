/* Reads one table's changes outside a cycle's blocks, also those that have no position yet: for replicas and
 * for verification. */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_SCAN_H
#define DPR_ENGINE_CAPTURE_CHANGE_SCAN_H

#include "engine/capture/source.h"

typedef struct ChangeScan {
    Session *session;
    const SourceTable *table;
    const Mapping *mapping; /* whose columns the images have */
    const Limits *limits;
    const SetKey *except; /* leaves out what this set has written; or NULL */
    bool keys_only;       /* the other values read as NULL */
    bool unfiltered;      /* ignores the mapping's predicate */
    ImageVisitor *visit;
    void *context;
    bool new_keys_only; /* inserts, and updates of the primary key */
} ChangeScan;

/* Each of these functions takes its own read transaction, unless the session is in one. */
MUST_CHECK bool change_scan_range(const ChangeScan *scan, Range range, Error *error);
/*
 * Visits the changes committed since the bookmark, and advances it. With a NULL bookmark it starts at
 * `position`. A change may come twice, unless capture_knows_transactions(). The session must not be in an
 * older snapshot.
 */
MUST_CHECK bool change_scan_since(const ChangeScan *scan, int64_t position, const char **bookmark,
                                  Arena *arena, Error *error);
/* Visits the changes that the open transaction has made since capture_set_origin(). */
MUST_CHECK bool change_scan_own(const ChangeScan *scan, Error *error);
/* Whether the range has any change that is not this set's own. */
MUST_CHECK bool change_scan_any(const SourceTable *table, Range range, const SetKey *except, bool *any,
                                Error *error);
/*
 * A subquery of every value that a new column has had: `fill`, which is that of the older rows, and those in
 * the changes that are kept. It reads no row of the table itself.
 */
const char *change_scan_new_values(const SourceTable *table, const char *column, const char *fill,
                                   Arena *arena);

#endif
