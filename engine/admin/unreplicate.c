#include "engine/admin/fence.h"
#include "engine/admin/removal.h"
#include "engine/admin/teardown.h"
#include "engine/admin/two_way.h"
#include "engine/apply/cycle.h"

static bool apply_pending(Subscription *subscription, Summary *summary, Error *error)
{
    bool attached = false;
    if (teardown_is_attached(subscription, &attached, error) &&
        (!attached || cycle_run_once(subscription, NULL, false, summary, error)))
        return true;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(
        error, "Mend that, or add --discard to remove the replication and leave the target as it is.");
}

bool admin_unreplicate(Workspace *workspace, const UnreplicateRequest *request, Summary *summary,
                       Error *error)
{
    Subscription subscription = {.workspace = workspace};
    const Removal removal = {.members = true};
    Arena *arena = &workspace->arena;
    Members members;
    bool followed = false;
    if (!teardown_find(&subscription, request, NULL, error) ||
        (!request->discard && !apply_pending(&subscription, summary, error)) ||
        !members_read(subscription.control, &subscription.set, arena, &members, error) ||
        !removal_reach(&subscription, &removal, error) ||
        (!request->discard && !two_way_check_removal(&subscription, error)) ||
        !teardown_has_follower(&subscription, &followed, error) ||
        (followed && !teardown_stop_follower(&subscription, error)))
        return false;
    /* Both sides of a two-way set have been numbering their own rows all along. */
    const bool sets_counters = subscription.target && !text_equal(subscription.set.type, TWO_WAY_SET);
    const NameList targets = teardown_targets(&members, arena);
    NameList fenced = {0};
    if ((sets_counters && !teardown_set_counters(&subscription, &members, false, summary, error)) ||
        (subscription.source && !teardown_leave_source(&subscription, &members, error)) ||
        !teardown_finish(&subscription, &members, error) ||
        (subscription.target && !fence_find(subscription.target, &targets, arena, &fenced, error)))
        return false;
    if (fenced.count > 0)
        log_notice(workspace->log, MSG_FENCED,
                   "The target still refuses writes, since its cutover. To use it again, run: dpr unfence %s",
                   text_shell_word(arena, subscription.target->address.label));
    log_notice(workspace->log, MSG_REMOVED, "The replication %s is removed. The target keeps its tables.",
               subscription.key.qualifier);
    return true;
}
