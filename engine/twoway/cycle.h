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

extern const TwoWayOps two_way_ops;

#endif
