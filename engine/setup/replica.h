/* What the administration commands do beside the usual for a member that is a replica. */
#ifndef DPR_ENGINE_SETUP_REPLICA_H
#define DPR_ENGINE_SETUP_REPLICA_H

#include "catalog/control.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/subscription.h"

/* For a new member of any type, beside the set's others. Writes nothing. */
MUST_CHECK bool two_way_check_company(const Member *member, const Members *others, Error *error);
/* For a replica. The registration may be NULL where it is yet to be made. */
MUST_CHECK bool two_way_check_member(const Mapping *mapping, const Registration *registration,
                                     const RegistrationExt *extension, Error *error);

/* Within subscription_change(), for any member that has just been stored. `has_table` says that its target
 * exists. */
MUST_CHECK bool two_way_store(Subscription *subscription, const Member *member, bool has_table, Error *error);
/* Likewise, before these members are removed. */
MUST_CHECK bool two_way_remove(Subscription *subscription, const Members *members, bool whole_set,
                               Error *error);
/* Fails with MSG_CONFLICTS_KEPT. A master that was not reached passes. */
MUST_CHECK bool two_way_check_removal(const Subscription *subscription, Error *error);

/* Warns of a replica's changes that the master would never get, and fails where they would be dropped too.
 * `table` is the replica's; NULL for all. */
MUST_CHECK bool two_way_check_unsent(const Subscription *subscription, const Name *table, bool drops,
                                     Error *error);

typedef enum UnitChoice {
    UNITS_AS_THEY_ARE,
    UNITS_MARKED, /* all between two marks, or passes */
    UNITS_ROWS
} UnitChoice;

/* For a database's own changes. The first fails where its units are its transactions, and asks no server. */
MUST_CHECK bool two_way_check_units(const Session *session, UnitChoice units, Error *error);
MUST_CHECK bool two_way_set_units(Session *session, UnitChoice units, Error *error);

/* Says what the applications on both sides should know about these tables of the master. */
void two_way_announce(const Subscription *subscription, const Table *const *tables, size_t count);

/* Makes a replica's table a source for its master, and takes that back. */

/*
 * In a transaction at the replica, from whose commit on the table's changes are sent. A table that is
 * enrolled already stays as it is, unless `anew`.
 */
MUST_CHECK bool replica_register_table(const Subscription *subscription, const Member *member, bool anew,
                                       Error *error);

/* Leaves the registrations. */
MUST_CHECK bool replica_unsubscribe(const Subscription *subscription, const Members *members, bool whole_set,
                                    Error *error);

/* Lets the replica prune its changes up to where they are settled, and prunes. */
MUST_CHECK bool replica_prune(const Subscription *subscription, int64_t settled, Error *error);

#endif
