/* Keeps a replica's application from writing, with all that it has written so far sequenced and committed. */
#ifndef DPR_ENGINE_REPLICA_HOLD_H
#define DPR_ENGINE_REPLICA_HOLD_H

#include "engine/replica/exchange.h"

/* On success the replica is in a transaction, which the caller ends. Waits for the application only briefly.
 */
MUST_CHECK bool hold_begin(Exchange *exchange, Error *error);

#endif
