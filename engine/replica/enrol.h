/* Makes a replica's table a source for its master, and takes that back. */
#ifndef DPR_ENGINE_REPLICA_ENROL_H
#define DPR_ENGINE_REPLICA_ENROL_H

#include "catalog/control.h"
#include "engine/subscription.h"

/*
 * In a transaction at the replica, from whose commit on the table's changes are sent. A table that is
 * enrolled already stays as it is, unless `anew`.
 */
MUST_CHECK bool enrol_member(const Subscription *subscription, const Member *member, bool anew, Error *error);

/* Leaves the registrations. */
MUST_CHECK bool enrol_withdraw(const Subscription *subscription, const Members *members, bool whole_set,
                               Error *error);

/* Lets the replica prune its changes up to where they are settled, and prunes. */
MUST_CHECK bool enrol_prune(const Subscription *subscription, int64_t settled, Error *error);

#endif
