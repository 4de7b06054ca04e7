/*
 * Removes members, or a whole set, from the control server, the source and the target. A set can be removed
 * even if its source or its target is gone.
 */
#ifndef DPR_ENGINE_SETUP_REMOVAL_H
#define DPR_ENGINE_SETUP_REMOVAL_H

#include "engine/subscription.h"

typedef struct RemovalOptions {
    bool members;            /* a set is removed together with its members */
    bool drop_targets;       /* DLTTGTTBL */
    bool unregister_targets; /* RMVREG */
    bool stays_removed;      /* Apply must not add their sources again as new tables */
} RemovalOptions;

/*
 * Opens the source and the target. A server that cannot be reached stays NULL, with a warning, unless the
 * removal needs it.
 */
MUST_CHECK bool removal_open_servers(Subscription *subscription, const RemovalOptions *removal, Error *error);
MUST_CHECK bool removal_run(Subscription *subscription, const Members *members, bool whole_set,
                            const RemovalOptions *removal, Error *error);
/*
 * Restores the definitions of the user's triggers on the members' targets, where Apply had altered them.
 * removal_run() does this too.
 */
MUST_CHECK bool removal_restore_triggers(const Subscription *subscription, const Members *members,
                                         Error *error);

#endif
