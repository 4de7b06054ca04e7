/*
 * Carries out a ReplicationPlan: registers the source tables, and then stores the set and its members. If it
 * is killed, a second run continues from there. The tables are loaded by the set's next cycle.
 */
#ifndef DPR_ENGINE_SETUP_REPLICATION_H
#define DPR_ENGINE_SETUP_REPLICATION_H

#include "engine/setup/replication_plan.h"

MUST_CHECK bool replication_set_up(ReplicationPlan *plan, Error *error);
/* Undoes replication_set_up() after a failure, unless a load has committed since. It always returns false. */
bool replication_fail(ReplicationPlan *plan);
/* Plans and sets up the request's routes in a set that 'dpr replicate' has made. */
MUST_CHECK bool replication_add_tables(const Subscription *subscription, const ReplicateRequest *request,
                                       Error *error);

#endif
