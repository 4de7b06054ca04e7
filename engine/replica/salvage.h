/*
 * After a gap, nobody knows which of a replica's rows its users have written. So before a refresh replaces
 * them, all that differ from the master's are kept as one conflict, but for those that are merely out of
 * date.
 */
#ifndef DPR_ENGINE_REPLICA_SALVAGE_H
#define DPR_ENGINE_REPLICA_SALVAGE_H

#include "engine/replica/exchange.h"

/* The replica is locked, and `reader` is in the refresh's snapshot. The way up then stands at the replica's
 * head. */
MUST_CHECK bool salvage_run(Exchange *exchange, Session *reader, Error *error);

#endif
