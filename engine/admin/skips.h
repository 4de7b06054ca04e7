/* dpr set skip and dpr conflicts: passing over the change that a set has stopped at, and coming back to it.
 */
#ifndef DPR_ENGINE_ADMIN_SKIPS_H
#define DPR_ENGINE_ADMIN_SKIPS_H

#include "catalog/progress.h"
#include "engine/admin/subscription.h"

MUST_CHECK bool admin_skip(Workspace *workspace, const SetName *set, Error *error);
/* Of all sets of a control server, oldest first. A target that cannot be reached is a warning. */
MUST_CHECK bool admin_list_skipped(Workspace *workspace, const char *control, SkipList *list, Error *error);
/* Writes those changes to their targets, or with `dismiss` forgets them. "all" stands for every id. */
MUST_CHECK bool admin_resolve_skipped(Workspace *workspace, const char *control, const TextList *ids,
                                      bool dismiss, Error *error);

#endif
