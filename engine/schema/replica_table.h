/*
 * A replica's table has changes of its own, which the old triggers have recorded with the old columns. So it
 * is altered only for an ordered refresh, which sends those and renews the triggers. New columns join the
 * member in the cycle after that.
 */
#ifndef DPR_ENGINE_SCHEMA_REPLICA_TABLE_H
#define DPR_ENGINE_SCHEMA_REPLICA_TABLE_H

#include "engine/schema/drift.h"

/* Fails with MSG_REPLICA_OUTDATED where the drift needs DDL. */
MUST_CHECK bool replica_table_check(const Drift *drift, Error *error);
/* Takes the new columns that `captured`, the replica's own registration, does not record yet out of the
 * drift. */
MUST_CHECK bool replica_table_hold_back(Drift *drift, const Extension *captured, bool *held, Error *error);

#endif
