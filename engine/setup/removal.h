/* Takes members, or a whole set, off its three servers. A set can be removed although its source or target is
 * gone. */
#ifndef DPR_ENGINE_SETUP_REMOVAL_H
#define DPR_ENGINE_SETUP_REMOVAL_H

#include "engine/setup/set.h"

/* Opens source and target. One that cannot be reached stays NULL, with a warning, unless the removal needs
 * it. */
MUST_CHECK bool removal_reach(Subscription *subscription, const Removal *removal, Error *error);
MUST_CHECK bool removal_run(Subscription *subscription, const Members *members, bool whole_set,
                            const Removal *removal, Error *error);

/* Removes those of these registrations that 'dpr replicate' added, and that no member reads. */
MUST_CHECK bool removal_release_sources(Session *source, const NameList *tables, Error *error);

/* Gives the user's triggers on the members' targets their own definitions back, where Apply has had to alter
 * them. removal_run() does this too. */
MUST_CHECK bool removal_restore_triggers(const Subscription *subscription, const Members *members,
                                         Error *error);

#endif
