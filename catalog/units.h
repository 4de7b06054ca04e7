/*
 * What the sequencer stores at a source. A unit of work (IBMSNAP_UOW) is a transaction with its synchpoint. A
 * pass (IBMSNAP_PASS) is one run of the sequencer, which numbers the units that have committed since the
 * last. Only engine/capture/ includes this.
 */
#ifndef DPR_CATALOG_UNITS_H
#define DPR_CATALOG_UNITS_H

#include "catalog/store.h"
#include "dialects/changes.h"

/*
 * The end of the first block of a range: the unit at which it reaches `changes` changes, else the range's
 * end.
 */
MUST_CHECK bool units_find_block_end(Session *source, Range range, int64_t changes, int64_t *end,
                                     Error *error);
MUST_CHECK bool units_read_time(Session *source, int64_t synchpoint, int64_t *time, Error *error);
/* The first unit whose last change was made at `time` or later; 0 where there is none. */
MUST_CHECK bool units_find_first_since(Session *source, int64_t time, int64_t *synchpoint, Error *error);
/*
 * The last synchpoint of the range that splits no unit, and before which no unit of it is later than `time`.
 * That may be NO_NUMBER, for no limit.
 */
MUST_CHECK bool units_find_end_before(Session *source, Range range, int64_t time, int64_t *end, Error *error);
/* 0 where the range has no such unit. */
MUST_CHECK bool units_find_nth(Session *source, Range range, int64_t n, int64_t *synchpoint, Error *error);
/* A rejected unit is kept until its rejection code is cleared. */
MUST_CHECK bool units_delete_through(Session *source, int64_t synchpoint, Error *error);
MUST_CHECK bool unit_set_rejection(Session *source, int64_t synchpoint, Rejection code, Error *error);
MUST_CHECK bool units_clear_rejections(Session *source, Error *error);
/* Whether each change of the application's is a unit of its own. Only an engine with marked transactions can
 * do that.
 */
MUST_CHECK bool units_are_rows(Session *source, bool *rows, Error *error);
MUST_CHECK bool units_make_rows(Session *source, bool rows, Error *error);
/*
 * Checks that no unit of the range is missing, duplicated or invalid, apart from pruned ones. Changes are
 * found through their units, so such damage would lose or repeat them.
 */
MUST_CHECK bool units_are_intact(Session *source, Range range, bool *whole, Error *error);

/* ---- Passes. `pass` becomes NULL where there is no such pass. ---- */

MUST_CHECK bool pass_read_head(Session *source, Arena *arena, const Pass **pass, Error *error);
MUST_CHECK bool pass_read_containing(Session *source, int64_t synchpoint, Arena *arena, const Pass **pass,
                                     Error *error);
/* Stores the new head, and sets CD_NEW_SYNCHPOINT for the change tables in `changed`. */
MUST_CHECK bool pass_add(Session *source, const Pass *pass, const NameList *changed, Error *error);
MUST_CHECK bool passes_delete_before(Session *source, int64_t synchpoint, Error *error);
/* Like passes_delete_before(), but keeps the pass at each subscriber's position. */
MUST_CHECK bool passes_thin_before(Session *source, int64_t synchpoint, Error *error);
/* Gives the members that wait for a start the position of this pass. */
MUST_CHECK bool prune_controls_start_waiting(Session *source, const Pass *head, Error *error);
MUST_CHECK bool prune_controls_count_waiting(Session *source, int64_t *count, Error *error);

/* ---- Changes ---- */

/* A text that changes with each captured commit. With `staged` it also changes whenever a CCD is filled. */
MUST_CHECK bool units_read_change_marker(Session *source, bool staged, Arena *arena, const char **marker,
                                         Error *error);
/* An SQL condition for the rows of a change table, aliased c, that the set did not write itself. */
const char *set_key_other_origin(const Session *session, const SetKey *set, Arena *arena);

#endif
