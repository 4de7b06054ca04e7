/*
 * Tells the control server how far a set has got. The progress row is the authority, and this report may lag
 * behind it.
 */
#ifndef DPR_ENGINE_APPLY_REPORT_H
#define DPR_ENGINE_APPLY_REPORT_H

#include "engine/apply/state.h"

/*
 * Updates the set's row, its members' states and the trail. `write_set` is NULL for a cycle that wrote
 * nothing.
 */
MUST_CHECK bool report_success(Cycle *cycle, const WriteSet *write_set, Error *error);
/* Records a replica's upload in the trail and in the set's mirror row. */
MUST_CHECK bool report_upload(Cycle *cycle, const RowCounts *row_counts, Position position, Error *error);

/* Whether the control server already says all that report_success() would. */
bool report_is_current(const Cycle *cycle);
/* Records the failure, if the control server can be reached. */
void report_failure(Cycle *cycle, const Error *failure);

/* Deletes old trail rows, at most once a minute. */
MUST_CHECK bool report_prune_trail(Cycle *cycle, Error *error);

#endif
