/*
 * OptionState up and removing the members of a two-way set. The master is the set's source and the replica is
 * its target. The replica's tables are registered too, so that their changes can be sent to the master;
 * engine/twoway/ does the sending.
 */
#ifndef DPR_ENGINE_SETUP_REPLICA_H
#define DPR_ENGINE_SETUP_REPLICA_H

#include "engine/mapping/mapping.h"
#include "engine/subscription.h"

/* The values of --units: what counts as one transaction on an engine whose triggers cannot tell. */
typedef enum UnitChoice {
    UNITS_AS_THEY_ARE,
    UNITS_MARKED, /* all changes between two marks by the application, or two cycles */
    UNITS_ROWS
} UnitChoice;

/*
 * Checks a new member of any type against the others: a set has only replicas or none, and one replica of
 * each table.
 */
MUST_CHECK bool replica_check_other_members(const Member *member, const Members *others, Error *error);
/* Checks that the table can have a replica. `registration` is NULL if the table is not registered yet. */
MUST_CHECK bool replica_check_member(const Mapping *mapping, const Registration *registration,
                                     const RegistrationExt *extension, Error *error);
/* Fails if --units was given for an engine that does not offer that choice. It sends no query. */
MUST_CHECK bool replica_check_units(const Session *session, UnitChoice units, Error *error);
MUST_CHECK bool replica_set_units(Session *session, UnitChoice units, Error *error);

/*
 * Makes the set two-way or read-only to match a member of any type that has just been stored, and registers
 * a replica's table if it exists (`has_table`). Call it within set_run_in_transactions().
 */
MUST_CHECK bool replica_store_member(Subscription *subscription, const Member *member, bool has_table,
                                     Error *error);
/*
 * Registers the replica's table, and subscribes the master to it, in the caller's transaction at the
 * replica. Changes made after that commit are sent. An existing subscription keeps its position, unless
 * `restart` is set.
 */
MUST_CHECK bool replica_register_table(const Subscription *subscription, const Member *member, bool restart,
                                       Error *error);
/* Tells the user what the applications on both sides must know about these tables of the master. */
void replica_announce(const Subscription *subscription, const Table *const *tables, size_t count);
/* Records that the replica's changes up to this position are no longer needed, and prunes them. */
MUST_CHECK bool replica_prune(const Subscription *subscription, int64_t position, Error *error);

/*
 * Fails with MSG_CONFLICTS_KEPT if the master keeps conflicts of the set. Passes if the master is not open.
 */
MUST_CHECK bool replica_check_no_conflicts(const Subscription *subscription, Error *error);
/*
 * Warns if a removal would leave changes at the replica that the master has not received, and fails if it
 * also `drops` their table. `table` is the replica's table, or NULL for all.
 */
MUST_CHECK bool replica_check_unsent(const Subscription *subscription, const Name *table, bool drops,
                                     Error *error);
/*
 * Removes what replica_store_member() has added. Call it within set_run_in_transactions(), before the
 * members are deleted.
 */
MUST_CHECK bool replica_remove_members(Subscription *subscription, const Members *members, bool whole_set,
                                       Error *error);

#endif
