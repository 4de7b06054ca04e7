/* dpr set skip and dpr conflicts: passing over the change that a set has stopped at, and coming back to it.
 */
#ifndef DPR_ENGINE_ADMIN_SKIPS_H
#define DPR_ENGINE_ADMIN_SKIPS_H

#include "catalog/progress.h"
#include "engine/admin/subscription.h"

MUST_CHECK bool admin_skip(Workspace *workspace, const SetName *set, Error *error);
/* Writes the change to its target, which is open, or with `dismiss` forgets it. */
MUST_CHECK bool admin_resolve_skipped(Subscription *subscription, const Skipped *change, bool dismiss,
                                      Error *error);

#endif
