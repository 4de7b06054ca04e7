/*
 * The way up: a replica's own units go to the master in their order, each exactly once.
 *
 * Every transaction at the master moves the progress row there, and holds either the rows of some units or
 * the record of one that is rejected. The commit is thus what checks deferred constraints. Units that are
 * lost together are tried again in shorter runs, and those that have met a conflict each alone.
 */
#ifndef DPR_ENGINE_REPLICA_UP_H
#define DPR_ENGINE_REPLICA_UP_H

#include "engine/replica/exchange.h"

/* What the way up has done in one cycle. */
typedef struct Dispatch {
    Tally tally;
    int64_t units;
    int64_t overruling;
    Position position;
} Dispatch;

/* Up to the replica's head, or to a unit that could not be recorded, which becomes the exchange's gap. */
MUST_CHECK bool up_run(Exchange *exchange, Dispatch *dispatch, Error *error);

#endif
