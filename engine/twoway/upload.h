/*
 * The way up: a replica's own units go to the master in their order, each exactly once.
 *
 * Every transaction at the master moves the progress row there, and holds either the rows of some units or
 * the record of one that is rejected. The commit is thus what checks deferred constraints. Units that are
 * lost together are tried again in shorter runs, and those that have met a conflict each alone.
 */
#ifndef DPR_ENGINE_TWOWAY_UPLOAD_H
#define DPR_ENGINE_TWOWAY_UPLOAD_H

#include "engine/subscription.h"
#include "engine/twoway/conflict_log.h"
#include "engine/twoway/replica_sync.h"

/* What the way up has done in one cycle. */
typedef struct UploadResult {
    RowCounts row_counts;
    int64_t units;
    int64_t overruling;
    Position position;
} UploadResult;

/* Up to the replica's head, or to a unit that could not be recorded, which becomes the replica sync's gap. */
MUST_CHECK bool upload_changes(ReplicaSync *sync, UploadResult *uploaded, Error *error);

/* A run of a replica's units at the master: written if nothing speaks against it, else recorded. */

typedef struct UploadAttempt {
    ReplicaSync *sync;
    const UploadBatch *upload;
    Range run;
    bool several;        /* the run has more than one unit */
    const KeyMap *shown; /* for a retry; else NULL */
    Conflict conflict;   /* under which it is recorded, if it is */

    /* What came of it. */
    Arena arena;
    RowCounts *row_counts; /* for each pair */
    Rejection code;
    const char *cause; /* of the rejection, or of the overruling */
    KeyMap obstacles; /* for upload_batch_single_out(): rows for which several units were lost, as far as they
                         are known */
} UploadAttempt;

/*
 * These two need a transaction at the master. The first may leave constraints for the commit to check. It
 * takes several units only where each of them would have been taken alone, and just as it is.
 */
MUST_CHECK bool upload_attempt_write(UploadAttempt *attempt, Error *error);
/* After upload_attempt_was_lost(): keeps every row of the unit, with the master's. */
MUST_CHECK bool upload_attempt_record(UploadAttempt *attempt, Error *error);

/* Whether upload_attempt_write(), or the commit after it, has failed for the run's own sake. The error is
 * then taken over. */
bool upload_attempt_was_lost(UploadAttempt *attempt, Error *error);
void upload_attempt_free(UploadAttempt *attempt);

/* What an operator does with a kept conflict. */

/* Writes the replica's changes at the master, from where they reach every replica, and forgets the conflict.
 */
MUST_CHECK bool conflict_retry(Subscription *subscription, const Conflict *conflict, Error *error);
MUST_CHECK bool conflict_dismiss(Subscription *subscription, const Conflict *conflict, Error *error);

#endif
