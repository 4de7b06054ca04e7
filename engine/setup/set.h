/*
 * What the administration commands share: finding a set by its typed name, storing a new set, and changing a
 * set's three servers together.
 */
#ifndef DPR_ENGINE_SETUP_SET_H
#define DPR_ENGINE_SETUP_SET_H

#include "engine/subscription.h"

/* A set's name as the user typed it. */
typedef struct SetName {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *name;
} SetName;

/* Opens the control server and reads the set. Fails with MSG_NO_SET if there is no such set. */
MUST_CHECK bool set_find_by_name(Context *ctx, const SetName *name, Subscription *subscription, Error *error);
/* Finds a member by the typed name of its target table. */
MUST_CHECK bool set_find_member(Subscription *subscription, const Members *members, const char *typed,
                                const Member **member, Error *error);

/*
 * Creates the control tables on the three open servers, and fills in the key and the row of a new set. The
 * key must have its qualifier and its name.
 */
MUST_CHECK bool set_draft(Subscription *subscription, AddedBy added_by, Error *error);
/* Writes a drafted set to its servers, and replaces whatever a killed command has left of it. */
MUST_CHECK bool set_store_draft(const Subscription *subscription, Error *error);
/* Warns if Apply will not find a password that was typed in this command. */
void set_warn_of_passwords(const Subscription *subscription);

typedef bool SetWork(Subscription *subscription, void *context, Error *error);
/*
 * Runs the work in a transaction on each open server. The control server commits last. The other servers'
 * rows have no effect without its rows, so a command that was killed between the commits can be run again.
 */
MUST_CHECK bool set_run_in_transactions(Subscription *subscription, SetWork *work, void *context,
                                        Error *error);

#endif
