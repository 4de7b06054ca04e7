/* The progress row of a set at its target, and the changes that the set has skipped. */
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
/*
 * Increments only the version, so that a block in progress fails. For work on the set's tables that no block
 * may overlap.
 */
MUST_CHECK bool progress_bump_version(Session *target, const SetKey *set, Error *error);
/* Makes blocks wait until the transaction ends. A block that is already fetched can continue then. */
MUST_CHECK bool progress_lock(Session *target, const SetKey *set, Error *error);
/* Also deletes the set's skipped changes. */
MUST_CHECK bool progress_delete(Session *target, const SetKey *set, Error *error);

typedef struct SkipList {
    Skipped *items;
    size_t count;
} SkipList;

MUST_CHECK bool skipped_read(Session *target, const SetKey *set, Arena *arena, SkipList *list, Error *error);

/* The skipped changes with this id; there is rarely more than one. */
MUST_CHECK bool skipped_find(Session *target, const SetKey *set, const char *id, Arena *arena, SkipList *list,
                             Error *error);
/* Does not count skip requests that Apply has not carried out yet. */
MUST_CHECK bool skipped_count(Session *target, const SetKey *set, int64_t *count, Error *error);

/* Updates the skipped changes after a target table was renamed within its schema. */
MUST_CHECK bool skipped_move(Session *target, const SetKey *set, const Name *table, const char *name,
                             Error *error);

#endif
