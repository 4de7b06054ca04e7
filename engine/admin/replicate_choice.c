#include "engine/admin/replicate_choice.h"

#include "engine/admin/teardown.h"
#include "engine/load/casts.h"
#include "engine/load/column_names.h"
#include "engine/schema/remit.h"

/* The tables that they are for need not exist yet. */
static bool check_casts(const Subscription *subscription, const Choice *choice, Error *error)
{
    if (!casts_assign(subscription->source, &choice->casts, &(RouteList){0}, &subscription->workspace->arena,
                      error) &&
        error->id == MSG_USAGE)
        return false;
    error_clear(error);
    return true;
}

static bool amend(const Subscription *subscription, const Mandate *mandate, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Remit remit;
    return set_lock(subscription->control, &subscription->set, error) &&
           remit_read(subscription, arena, &remit, error) &&
           (!remit_amend(&remit, mandate, arena) ||
            remit_store(subscription, remit.items, remit.count, error));
}

bool admin_choose(Workspace *workspace, const ReplicateRequest *request, Error *error)
{
    const Choice *choice = &request->choice;
    const UnreplicateRequest replication = {choice->source, choice->target, request->control,
                                            request->qualifier, false};
    const Mandate mandate = {.choice = *choice,
                             .structure = request->structure == STRUCTURE_REPLICA ? 0 : request->structure,
                             .history = request->history,
                             .data_only = request->data_only};
    Subscription subscription = {.workspace = workspace};
    if (!teardown_find(&subscription, &replication, NULL, error) ||
        !check_casts(&subscription, choice, error) ||
        !column_names_check(subscription.source, &choice->renames, NULL, &workspace->arena, error))
        return false;
    const char *label = subscription_label(&subscription, &workspace->arena);
    if (!text_equal(subscription.set.added_by, ADDED_BY_REPLICATE)) {
        error_set(error, MSG_NO_SET,
                  "the set %s takes no tables by itself, as 'dpr replicate' did not make it", label);
        return FAIL_ADVISING(error, "Add them with 'dpr member add'.");
    }
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, amend(&subscription, &mandate, error), error))
        return false;
    log_notice(workspace->log, MSG_SET_CHANGED, "Apply adds the tables of this choice to the set %s.", label);
    return true;
}
