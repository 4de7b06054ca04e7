/* The progress row of a set, at its target. */
#ifndef DPR_CATALOG_PROGRESS_H
#define DPR_CATALOG_PROGRESS_H

#include "catalog/store.h"

/* Where the set has none yet, the row has version 0 and no synchpoint. */
MUST_CHECK bool progress_read(Session *target, const SetKey *set, Arena *arena, ProgressRow *row,
                              Error *error);

/*
 * Writes the row with the next version, if the stored one still has the version of `row`; else fails with
 * MSG_OVERTAKEN. The write locks the row, so a transaction that starts with it runs alone.
 */
MUST_CHECK bool progress_write(Session *target, const ProgressRow *row, Error *error);
/* Fails with MSG_OVERTAKEN where the stored row has moved on from `row`. */
MUST_CHECK bool progress_check(Session *target, const ProgressRow *row, Error *error);
MUST_CHECK bool progress_delete(Session *target, const SetKey *set, Error *error);

#endif
