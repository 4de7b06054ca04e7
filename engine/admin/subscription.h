/* What the administration commands share: finding a set by its typed name, and changing its servers together.
 */
#ifndef DPR_ENGINE_ADMIN_SUBSCRIPTION_H
#define DPR_ENGINE_ADMIN_SUBSCRIPTION_H

#include "engine/subscription.h"

/* As the user typed it. */
typedef struct SetName {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *name;
} SetName;

typedef struct Removal {
    bool members;            /* a set goes together with its members */
    bool drop_targets;       /* DLTTGTTBL */
    bool unregister_targets; /* RMVREG */
    bool withholds;          /* Apply is not to take their sources for new tables */
} Removal;

/* Opens the control server, and fails with MSG_NO_SET where it has no such set. */
MUST_CHECK bool subscription_find(Workspace *workspace, const SetName *name, Subscription *subscription,
                                  Error *error);
/* By its target table as the user typed it. */
MUST_CHECK bool subscription_find_member(Subscription *subscription, const Members *members,
                                         const char *typed, const Member **member, Error *error);

/*
 * Gives the three open servers their control tables, and fills in the key and the row of a set that has never
 * run. The row's names must be set.
 */
MUST_CHECK bool subscription_draft(Subscription *subscription, const char *added_by, Error *error);
/* Writes a drafted set to its servers, in the place of whatever a killed command has left of it there. */
MUST_CHECK bool subscription_store(const Subscription *subscription, Error *error);
/* Warns where Apply will not find a password that this command was given. */
void subscription_warn_of_passwords(const Subscription *subscription);

typedef bool SubscriptionWork(Subscription *subscription, void *context, Error *error);
/*
 * Runs the work in a transaction on each open server. The control server commits last: the others' rows mean
 * nothing without its own, so a command that was killed in between can be run again.
 */
MUST_CHECK bool subscription_change(Subscription *subscription, SubscriptionWork *work, void *context,
                                    Error *error);

#endif
