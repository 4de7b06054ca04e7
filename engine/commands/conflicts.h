/*
 * dpr conflicts and dpr set skip: list, retry and dismiss the transactions that a master has rejected and
 * the changes that a target has skipped, and skip the change that a set has stopped at.
 */
#ifndef DPR_ENGINE_COMMANDS_CONFLICTS_H
#define DPR_ENGINE_COMMANDS_CONFLICTS_H

#include "catalog/conflicts.h"
#include "engine/setup/set.h"

/* A skipped change or a rejected transaction: one of `change` and `conflict` is NULL. */
typedef struct ConflictEntry {
    Subscription *subscription;
    const Skipped *change;
    const Conflict *conflict;
} ConflictEntry;

typedef struct ConflictEntries {
    ConflictEntry *items;
    size_t count;
    bool incomplete; /* a server could not be reached */
} ConflictEntries;

/* Lists them by set, oldest first, in the context's arena. A server that cannot be reached is a warning. */
MUST_CHECK bool conflicts_command_list(Context *ctx, const char *name, ConflictEntries *list, Error *error);
/* Visits the rows of a rejected transaction. */
MUST_CHECK bool conflicts_command_read(const ConflictEntry *kept, ConflictRowVisitor *visit, void *context,
                                       Error *error);
/* Retries the changes with these ids, or with `dismiss` deletes them. The id "all" means every one. */
MUST_CHECK bool conflicts_command_resolve(Context *ctx, const char *control, const TextList *ids,
                                          bool dismiss, Error *error);
/* Has the set's next cycle skip the change that it has stopped at. */
MUST_CHECK bool conflicts_command_skip(Context *ctx, const SetName *set, Error *error);

#endif
