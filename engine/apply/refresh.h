/*
 * A full refresh: loads the members that need it from a snapshot at exactly one synchpoint, while writers
 * continue, and brings the other members to that synchpoint in the same transaction.
 *
 * Where it fails because it gave way, the cycle's next attempt reads in ranges (range_load.h).
 */
#ifndef DPR_ENGINE_APPLY_REFRESH_H
#define DPR_ENGINE_APPLY_REFRESH_H

#include "engine/apply/block.h"

MUST_CHECK bool refresh_run(Cycle *cycle, Error *error);

/*
 * The steps of refresh_run(). The first may rebuild the members' plans. The second commits at the target,
 * unless a transaction is already open there.
 */
MUST_CHECK bool refresh_prepare(Cycle *cycle, Error *error);
MUST_CHECK bool refresh_write(Cycle *cycle, Block *block, Error *error);

/*
 * As cycle_resume_after_giving_way(), for a block or a refresh that is to be tried again with the same start.
 * It fails with MSG_TABLE_ALTERED where the refresh has given way to DDL that must be followed first.
 */
MUST_CHECK bool refresh_resume(Cycle *cycle, Error *error);

#endif
