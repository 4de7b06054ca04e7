/*
 * Download: one transaction at the replica, which writes the master's rows, does any loads, and moves the
 * progress row.
 *
 * It has one rule: every key that the master has changed, or that the replica has uploaded, gets the master's
 * current row, unless the replica has changed it again since. That replicates the master's changes, undoes
 * rejected transactions and repairs differences.
 */
#ifndef DPR_ENGINE_TWOWAY_DOWNLOAD_H
#define DPR_ENGINE_TWOWAY_DOWNLOAD_H

#include "engine/apply/block.h"
#include "engine/twoway/replica_sync.h"

/*
 * Writes a block after block_start(). With `locked`, the caller has uploaded all changes and keeps the
 * replica's application out with a transaction, which the caller commits. Otherwise this commits.
 */
MUST_CHECK bool download_changes(ReplicaSync *sync, Block *block, bool held, Error *error);

/* The keys of one download, and the master's rows for them. */

#endif
