/* The progress row of a set at its target, and the changes that it has passed over. */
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
/* Moves the version on and nothing else, for work on the set's tables that a block must not overlap. */
MUST_CHECK bool progress_claim(Session *target, const SetKey *set, Error *error);
/* Keeps every block waiting until the transaction ends, and lets one that is fetched already go on then. */
MUST_CHECK bool progress_lock(Session *target, const SetKey *set, Error *error);
/* With the set's skipped changes. */
MUST_CHECK bool progress_delete(Session *target, const SetKey *set, Error *error);

typedef struct SkipList {
    Skipped *items;
    size_t count;
} SkipList;

MUST_CHECK bool skipped_read(Session *target, const SetKey *set, Arena *arena, SkipList *list, Error *error);

/* Those with this id, of which there is hardly ever more than one. */
MUST_CHECK bool skipped_find(Session *target, const SetKey *set, const char *id, Arena *arena, SkipList *list,
                             Error *error);
/* Without the orders that Apply has yet to obey. */
MUST_CHECK bool skipped_count(Session *target, const SetKey *set, int64_t *count, Error *error);

/* After a target table has got another name in its schema. */
MUST_CHECK bool skipped_move(Session *target, const SetKey *set, const Name *table, const char *name,
                             Error *error);

#endif
