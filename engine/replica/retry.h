/* What an operator does with a kept conflict. */
#ifndef DPR_ENGINE_REPLICA_RETRY_H
#define DPR_ENGINE_REPLICA_RETRY_H

#include "engine/subscription.h"

/* Writes the replica's changes at the master, from where they reach every replica, and forgets the conflict.
 */
MUST_CHECK bool conflict_retry(Subscription *subscription, const Conflict *conflict, Error *error);
MUST_CHECK bool conflict_dismiss(Subscription *subscription, const Conflict *conflict, Error *error);

#endif
