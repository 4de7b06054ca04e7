/* dpr conflicts: the rejected transactions and the skipped changes of a control server's sets. */
#ifndef DPR_ENGINE_ADMIN_CONFLICTS_H
#define DPR_ENGINE_ADMIN_CONFLICTS_H

#include "catalog/conflicts.h"
#include "engine/subscription.h"

/* It lives in the workspace, and is one of two kinds. */
typedef struct Kept {
    Subscription *subscription;
    const Skipped *change;
    const Conflict *conflict;
} Kept;

typedef struct KeptList {
    Kept *items;
    size_t count;
    bool incomplete; /* a server could not be reached */
} KeptList;

/* Set by set, and oldest first. A server that cannot be reached is a warning. */
MUST_CHECK bool admin_list_kept(Workspace *workspace, const char *control, KeptList *list, Error *error);
MUST_CHECK bool admin_read_conflict(const Kept *kept, ConflictRowVisitor *visit, void *context, Error *error);

/* Writes them after all, or with `dismiss` forgets them. "all" stands for every id. */
MUST_CHECK bool admin_resolve_kept(Workspace *workspace, const char *control, const TextList *ids,
                                   bool dismiss, Error *error);

#endif
