/* Sees, before the way down commits, that the replica holds what it was to get, and that nothing else has
 * changed. */
#ifndef DPR_ENGINE_REPLICA_AUDIT_H
#define DPR_ENGINE_REPLICA_AUDIT_H

#include "engine/apply/block.h"
#include "engine/replica/settle.h"

/* Fails as ERROR_BUSY where the application has meanwhile changed a row that was written. */
MUST_CHECK bool audit_races(Settlement *settlement, Block *block, Error *error);
/* Fails with MSG_REPLICA_TRIGGER. Call it while the origin is still set. */
MUST_CHECK bool audit_triggers(Settlement *settlement, Block *block, Error *error);
/* As pair_check_key(), for the tables that were loaded. */
MUST_CHECK bool audit_loaded_keys(Block *block, Error *error);

#endif
