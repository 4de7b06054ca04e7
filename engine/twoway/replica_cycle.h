/*
 * The cycle of a two-way set: upload, then download.
 *
 * The download normally runs beside the replica's application, and skips keys that the application has
 * changed again. It locks the application out instead, and first uploads what has arrived meanwhile, in three
 * cases: it has something to undo or to load, the conflict level requires it, or it has just failed without
 * the lock. So every cycle completes, and a rejected transaction is always undone whole.
 */
#ifndef DPR_ENGINE_TWOWAY_REPLICA_CYCLE_H
#define DPR_ENGINE_TWOWAY_REPLICA_CYCLE_H

#include "engine/apply/state.h"

extern const TwoWayOps two_way_ops;

#endif
