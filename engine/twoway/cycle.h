/*
 * A cycle of a two-way set: up, and then down.
 *
 * Download normally runs beside the replica's application, and passes over the keys that it has changed
 * again. It holds the application up instead, and first sends what has come in meanwhile, where it has
 * something to undo or to load, where the conflict level asks for that, and where it has just failed. So
 * every cycle gets through, and a rejected transaction is always undone whole.
 */
#ifndef DPR_ENGINE_TWOWAY_CYCLE_H
#define DPR_ENGINE_TWOWAY_CYCLE_H

#include "engine/apply/state.h"
#include "engine/twoway/replica_sync.h"

/* For a poll that has found nothing at the master: makes it count where the replica has something to send. */
MUST_CHECK bool twoway_poll(Cycle *cycle, Error *error);

/* In the place of advance_run(). Rejected transactions are no failure here: the cycle gets their number. */
MUST_CHECK bool twoway_run(Cycle *cycle, Error *error);

/* Keeps a replica's application from writing, with all that it has written so far sequenced and committed. */

/* On success the replica is in a transaction, which the caller ends. Waits for the application only briefly.
 */
MUST_CHECK bool lock_out_writers(ReplicaSync *sync, Error *error);

#endif
