#include "engine/admin/conflicts.h"

#include "catalog/progress.h"
#include "catalog/server.h"
#include "catalog/tables.h"
#include "engine/admin/skips.h"
#include "engine/replica/retry.h"

#include <stdlib.h>

#define EVERY_ID "all"

static int older_first(const void *left, const void *right)
{
    const int64_t a = ((const Skipped *)left)->time;
    const int64_t b = ((const Skipped *)right)->time;
    return (a > b) - (a < b);
}

static bool add_skipped(Subscription *subscription, KeptList *list, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    SkipList own;
    if (!subscription_reach_target(subscription, error) ||
        !skipped_read(subscription->target, &subscription->key, arena, &own, error))
        return false;
    if (own.count > 1)
        qsort(own.items, own.count, sizeof(Skipped), older_first);
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].image)
            *LIST_PUSH(arena, *list) = (Kept){subscription, &own.items[i], NULL};
    return true;
}

typedef struct Collector {
    Subscription *subscription;
    KeptList *list;
} Collector;

static bool add_conflict(void *context, const Conflict *conflict, Error *error)
{
    (void)error;
    const Collector *collector = context;
    Arena *arena = &collector->subscription->workspace->arena;
    Conflict *copy = ARENA_NEW(arena, Conflict);
    *copy = *conflict;
    copy->set = collector->subscription->key;
    copy->id = arena_text(arena, conflict->id);
    copy->message = arena_text(arena, conflict->message);
    *LIST_PUSH(arena, *collector->list) = (Kept){collector->subscription, NULL, copy};
    return true;
}

static bool add_conflicts(Subscription *subscription, KeptList *list, Error *error)
{
    return subscription_reach_source(subscription, error) &&
           conflicts_each(subscription->source, &subscription->key, NO_NUMBER, add_conflict,
                          &(Collector){subscription, list}, error);
}

bool admin_list_kept(Workspace *workspace, const char *name, KeptList *list, Error *error)
{
    Session *control = NULL;
    const ServerRow *server = NULL;
    Sets sets;
    *list = (KeptList){0};
    if (!workspace_open(workspace, name, OPEN_EXISTING, &control, error) ||
        !catalog_find(control, &workspace->arena, &server, error))
        return false;
    if (!server) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no table %s, and so no sets", control->address.label,
                  SET_TABLE);
        return FAIL_ADVISING(error, "Check the control server's name.");
    }
    if (!sets_read(control, NULL, NULL, &workspace->arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        const SetRow *set = &sets.items[i];
        Subscription *subscription = ARENA_NEW(&workspace->arena, Subscription);
        *subscription = (Subscription){.workspace = workspace,
                                       .control = control,
                                       .key = {server->id, set->qualifier, set->name},
                                       .set = *set};
        if ((text_equal(set->type, TWO_WAY_SET) ? add_conflicts : add_skipped)(subscription, list, error))
            continue;
        list->incomplete = true;
        error_prefix(error, "set %s", subscription_label(subscription, &workspace->arena));
        log_error(workspace->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

bool admin_read_conflict(const Kept *kept, ConflictRowVisitor *visit, void *context, Error *error)
{
    return conflict_rows_each(kept->subscription->source, kept->conflict->id, visit, context, error);
}

static const char *id_of(const Kept *kept)
{
    return kept->change ? kept->change->id : kept->conflict->id;
}

static bool is_chosen(const TextList *ids, const char *id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (text_equal_fold(ids->items[i], id))
            return true;
    return false;
}

static bool resolve_conflict(const Kept *kept, bool dismiss, Error *error)
{
    const Conflict *conflict = kept->conflict;
    if (!dismiss && conflict->code == REJECTION_NONE) {
        error_set(error, MSG_OVERRULED,
                  "the transaction %s was applied, and only the master's former rows are kept", conflict->id);
        return FAIL_ADVISING(error, "Write those back by hand if you want them, and dismiss it.");
    }
    if (!(dismiss ? conflict_dismiss : conflict_retry)(kept->subscription, conflict, error))
        return FAIL_IN(error, "the transaction %s", conflict->id);
    log_notice(kept->subscription->workspace->log, MSG_CONFLICT_RESOLVED, "The transaction %s is %s.",
               conflict->id,
               dismiss ? "dismissed" : "applied at the master, and reaches each replica with its next cycle");
    return true;
}

static bool check_ids(const KeptList *kept, const TextList *ids, Error *error)
{
    for (size_t i = 0; i < ids->count; i++) {
        bool known = text_equal_fold(ids->items[i], EVERY_ID);
        for (size_t k = 0; !known && k < kept->count; k++)
            known = text_equal_fold(ids->items[i], id_of(&kept->items[k]));
        if (known)
            continue;
        error_set(error, MSG_NO_CONFLICT, "no rejected transaction or skipped change has the id %s",
                  ids->items[i]);
        return FAIL_ADVISING(error, "'dpr conflicts' lists those that are kept. A skipped change is replaced "
                                    "by a later one of its row.");
    }
    return true;
}

bool admin_resolve_kept(Workspace *workspace, const char *control, const TextList *ids, bool dismiss,
                        Error *error)
{
    KeptList list;
    if (!admin_list_kept(workspace, control, &list, error) || !check_ids(&list, ids, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < list.count; i++) {
        const Kept *kept = &list.items[i];
        const bool is_among_all = dismiss || kept->change || kept->conflict->code != REJECTION_NONE;
        Error failure = {0};
        if (!((is_among_all && is_chosen(ids, EVERY_ID)) || is_chosen(ids, id_of(kept))) ||
            (kept->change ? admin_resolve_skipped(kept->subscription, kept->change, dismiss, &failure)
                          : resolve_conflict(kept, dismiss, &failure)))
            continue;
        if (!ok)
            log_error(workspace->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok &&
           (!list.incomplete || !is_chosen(ids, EVERY_ID) ||
            FAIL(error, MSG_NO_CONFLICT, "what the sets above keep is left, as they could not be reached"));
}
