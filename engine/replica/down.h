/* The way down: one transaction at the replica, which settles keys, loads what needs a load, and moves its
 * progress row. */
#ifndef DPR_ENGINE_REPLICA_DOWN_H
#define DPR_ENGINE_REPLICA_DOWN_H

#include "engine/apply/block.h"
#include "engine/replica/exchange.h"

/*
 * Writes a block that has been started. With `held`, the caller has the replica in a transaction that keeps
 * its application out, and has sent all its changes. Without, this commits.
 */
MUST_CHECK bool down_write(Exchange *exchange, Block *block, bool held, Error *error);

#endif
