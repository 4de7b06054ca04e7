/*
 * Loads the members that need it as they stand at exactly one synchpoint, while writers go on, and brings the
 * others to that synchpoint in the same transaction.
 */
#ifndef DPR_ENGINE_APPLY_REFRESH_H
#define DPR_ENGINE_APPLY_REFRESH_H

#include "engine/apply/block.h"

MUST_CHECK bool refresh_run(Cycle *cycle, Error *error);

/* Its steps. The first may draw the members' plans anew. The second commits at the target, unless a
 * transaction is open there. */
MUST_CHECK bool refresh_prepare(Cycle *cycle, Error *error);
MUST_CHECK bool refresh_write(Cycle *cycle, Block *block, Error *error);

#endif
