/* dpr conflicts: the rejected transactions and the skipped changes of a control server's sets. */
#ifndef DPR_ENGINE_COMMANDS_CONFLICTS_H
#define DPR_ENGINE_COMMANDS_CONFLICTS_H

#include "catalog/conflicts.h"
#include "catalog/progress.h"
#include "engine/setup/set.h"
#include "engine/subscription.h"

/* It lives in the context, and is one of two kinds. */
typedef struct KeptChange {
    Subscription *subscription;
    const Skipped *change;
    const Conflict *conflict;
} KeptChange;

typedef struct KeptChanges {
    KeptChange *items;
    size_t count;
    bool incomplete; /* a server could not be reached */
} KeptChanges;

/* Set by set, and oldest first. A server that cannot be reached is a warning. */
MUST_CHECK bool admin_list_kept(Context *ctx, const char *control, KeptChanges *list, Error *error);
MUST_CHECK bool admin_read_conflict(const KeptChange *kept, ConflictRowVisitor *visit, void *context,
                                    Error *error);

/* Writes them after all, or with `dismiss` forgets them. "all" stands for every id. */
MUST_CHECK bool admin_resolve_kept(Context *ctx, const char *control, const TextList *ids, bool dismiss,
                                   Error *error);

/* dpr set skip and dpr conflicts: passing over the change that a set has stopped at, and coming back to it.
 */

MUST_CHECK bool admin_skip(Context *ctx, const SetName *set, Error *error);
/* Writes the change to its target, which is open, or with `dismiss` forgets it. */
MUST_CHECK bool admin_resolve_skipped(Subscription *subscription, const Skipped *change, bool dismiss,
                                      Error *error);

#endif
