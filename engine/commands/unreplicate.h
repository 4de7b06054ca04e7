/* The steps by which a replication that 'dpr replicate' made comes to its end. Each can be taken again after
 * a kill. */
#ifndef DPR_ENGINE_COMMANDS_UNREPLICATE_H
#define DPR_ENGINE_COMMANDS_UNREPLICATE_H

#include "engine/commands/replicate.h"

/* Opens the servers. Without `found` it fails where they have no such set. */
MUST_CHECK bool teardown_find(Subscription *subscription, const UnreplicateRequest *request, bool *found,
                              Error *error);
/* False once teardown_leave_source() has committed. */
MUST_CHECK bool teardown_is_attached(Subscription *subscription, bool *attached, Error *error);
NameList teardown_targets(const Members *members, Arena *arena);
/* Moves the target's identities and sequences past all that either side has used. The source may be gone. At
 * a cutover it also creates missing sequences, and fails for one that it cannot set. */
MUST_CHECK bool teardown_set_counters(const Subscription *subscription, const Members *members,
                                      bool is_cutover, Summary *summary, Error *error);
/* The source goes first, while the control server still says which tables are concerned. */
MUST_CHECK bool teardown_leave_source(const Subscription *subscription, const Members *members, Error *error);
/* Removes the set, and the control tables that nothing else uses. */
MUST_CHECK bool teardown_finish(Subscription *subscription, const Members *members, Error *error);

/* Whether an Apply runs the qualifier, and would have no set left. */
MUST_CHECK bool teardown_has_worker(const Subscription *subscription, bool *has, Error *error);
/* Waits for that to end. It would otherwise take the removal for a fault. */
MUST_CHECK bool teardown_stop_worker(const Subscription *subscription, Error *error);

#endif
