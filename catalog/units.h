/* IBMSNAP_UOW: the units of work of a source, by their synchpoints. */
#ifndef DPR_CATALOG_UNITS_H
#define DPR_CATALOG_UNITS_H

#include "catalog/store.h"
#include "dialects/changes.h"

/* The end of the first block of a range: the unit with which it has `changes` changes, else the range's own
 * end. */
MUST_CHECK bool units_find_block_end(Session *source, Range range, int64_t changes, int64_t *end,
                                     Error *error);
MUST_CHECK bool units_read_time(Session *source, int64_t synchpoint, int64_t *time, Error *error);
/* The first unit whose last change was made at `time` or later; 0 where there is none. */
MUST_CHECK bool units_find_first_since(Session *source, int64_t time, int64_t *synchpoint, Error *error);
/* These give 0 where the range has no such unit. */
MUST_CHECK bool units_find_first_after(Session *source, Range range, int64_t time, int64_t *synchpoint,
                                       Error *error);
MUST_CHECK bool units_find_nth(Session *source, Range range, int64_t n, int64_t *synchpoint, Error *error);
/* A rejected unit stays until its code is taken away. */
MUST_CHECK bool units_delete_through(Session *source, int64_t synchpoint, Error *error);
MUST_CHECK bool unit_set_rejection(Session *source, int64_t synchpoint, Rejection code, Error *error);
MUST_CHECK bool units_clear_rejections(Session *source, Error *error);
/* Whether each change of the application's is a unit of its own. Only a dialect with `unit_part` can do that.
 */
MUST_CHECK bool units_are_rows(Session *source, bool *rows, Error *error);
MUST_CHECK bool units_make_rows(Session *source, bool rows, Error *error);
/*
 * Changes are found through their units, so one that is missing, doubled or garbled would lose or repeat
 * them. Units that were pruned are not missed.
 */
MUST_CHECK bool units_are_whole(Session *source, Range range, bool *whole, Error *error);

#endif
