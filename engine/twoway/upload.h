/*
 * Upload: applies a replica's units (see upload_batch.h) at the master, in order and each exactly once.
 *
 * Every transaction at the master moves the progress row there, and holds either the rows of a run of units
 * or the log entry of one rejected unit. Its commit therefore checks deferred constraints. A run that fails
 * is tried again in shorter runs, and a unit that has a conflict is tried alone.
 */
#ifndef DPR_ENGINE_TWOWAY_UPLOAD_H
#define DPR_ENGINE_TWOWAY_UPLOAD_H

#include "catalog/conflicts.h"
#include "engine/subscription.h"
#include "engine/twoway/replica_sync.h"

/* What the upload has done in one cycle. */
typedef struct UploadResult {
    RowCounts row_counts;
    int64_t units;
    int64_t overwriting;
    Position position;
} UploadResult;

/*
 * Uploads up to the replica's newest position. Stops before a unit that was not fully captured, and sets
 * `sync->gap`.
 */
MUST_CHECK bool upload_changes(ReplicaSync *sync, UploadResult *uploaded, Error *error);

/* One attempt to apply a run of units at the master. */

/* ---- What an operator does with a logged conflict ---- */

/*
 * Writes the replica's changes at the master, from where they reach every replica, and deletes the log entry.
 */
MUST_CHECK bool upload_retry_conflict(Subscription *subscription, const Conflict *conflict, Error *error);
/* Deletes the log entry, and leaves the rows as they are. */
MUST_CHECK bool upload_dismiss_conflict(Subscription *subscription, const Conflict *conflict, Error *error);

#endif
