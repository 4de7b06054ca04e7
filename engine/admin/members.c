#include "engine/admin/members.h"

#include "catalog/schedule.h"
#include "engine/admin/cascade.h"
#include "engine/admin/registrations.h"
#include "engine/admin/removal.h"
#include "engine/admin/target_table.h"
#include "engine/admin/two_way.h"
#include "engine/capture/sequencer.h"
#include "engine/naming.h"

static bool check_source_server(const Subscription *subscription, const char *typed, Error *error)
{
    Session *named = subscription->source;
    if (typed && !workspace_open(subscription->workspace, typed, OPEN_EXISTING, &named, error))
        return false;
    if (same_database(named, subscription->source))
        return true;
    error_set(error, MSG_OTHER_SOURCE, "the set %s reads %s, and not %s",
              subscription_label(subscription, &subscription->workspace->arena),
              subscription->source->address.label, named->address.label);
    return FAIL_ADVISING(error, "Put this member into a set of its own.");
}

static bool place_target(const Draft *draft, const Members *members, Name *target, Error *error)
{
    const Subscription *subscription = draft->subscription;
    const TypedName typed = naming_parse(draft->request->target_table, draft->arena);
    NameList existing;
    if (!naming_list(subscription->target, draft->arena, &existing, error))
        return false;
    for (size_t i = 0; i < members->count; i++)
        if (names_find(&existing, &members->items[i].target) == NOT_FOUND)
            *LIST_PUSH(draft->arena, existing) = members->items[i].target;
    if (!naming_place(subscription->target, &existing, &typed, draft->arena, target, error))
        return false;

    const char *label = session_show(subscription->target, target, draft->arena);
    if (same_database(subscription->source, subscription->target) &&
        name_equal(&draft->source.table->name, target)) {
        error_set(error, MSG_SAME_TABLE, "%s would be its own target", label);
        return FAIL_ADVISING(error, "Choose another target table.");
    }
    if (!members_find(members, target))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "the set %s has a member with the target table %s already",
              subscription_label(subscription, draft->arena), label);
    return FAIL_ADVISING(error,
                         "Choose another target table, or change that member with 'dpr member alter'.");
}

bool admin_draft_member(const Subscription *subscription, const MemberRequest *request, Draft *draft,
                        Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    const Registration *registration = NULL;
    Members members;
    Name target;
    *draft = (Draft){.subscription = subscription, .request = request, .arena = arena};
    return check_source_server(subscription, request->source, error) &&
           admin_find_registration(subscription->source, request->source_table, arena, &registration,
                                   error) &&
           origin_read(subscription->source, &registration->source, arena, &draft->origin, error) &&
           source_describe(subscription->source, draft->origin, arena, &draft->source, error) &&
           members_read(subscription->control, &subscription->set, arena, &members, error) &&
           place_target(draft, &members, &target, error) && cascade_check(draft, &members, &target, error) &&
           definition_draw(draft, &target, error) &&
           two_way_check_company(&draft->rows.member, &members, error) &&
           cascade_settle(draft, &members, error);
}

bool admin_store_member(Subscription *subscription, void *context, Error *error)
{
    Draft *draft = context;
    return member_rows_store(subscription->control, &draft->rows, error) &&
           subscription_announce(subscription, &(Members){&draft->rows.member, 1}, error) &&
           target_table_prepare(draft, error) &&
           two_way_store(subscription, &draft->rows.member, draft->plan.transfer.mapping.to != NULL, error) &&
           cascade_register(draft, &draft->registered, error);
}

void admin_warn_of_member(const Draft *draft)
{
    for (size_t i = 0; i < draft->warnings.count; i++)
        log_warning(draft->subscription->workspace->log, MSG_SUBQUERY,
                    "%s holds a subquery. It is evaluated when a row of %s changes, and not when the "
                    "subquery's own tables do.",
                    draft->warnings.items[i], draft->source.table->name.name);
}

static void announce_replica(const Draft *draft)
{
    const Subscription *subscription = draft->subscription;
    two_way_announce(subscription, &draft->source.table, 1);
    if (registration_level(draft->origin.registration) == CONFLICT_NONE)
        log_warning(
            subscription->workspace->log, MSG_OVERRULED,
            "%s is registered with CONFLICT(*NONE), so a replica's change replaces the master's row unseen. "
            "'dpr register alter' takes --conflict standard.",
            draft->source.table->name.name);
}

/* A member that is never loaded takes the changes from this pass on. If it fails, the next one serves. */
void admin_announce_member(const Draft *draft)
{
    const Subscription *subscription = draft->subscription;
    const Log *log = subscription->workspace->log;
    const char *target = draft->plan.transfer.mapping.label;
    const bool loads = text_equal(draft->rows.member.state, MEMBER_NEW);
    const Pass *head = NULL;
    Error error = {0};
    if (!loads && !sequencer_pass(subscription->source, draft->arena, &head, &error))
        log_error(log, SEVERITY_WARNING, &error);
    error_clear(&error);

    log_notice(log, MSG_MEMBER_ADDED, "%s is a member of the set %s. %s", target,
               subscription_label(subscription, draft->arena),
               loads ? "Apply loads it in its next cycle."
                     : "It gets the changes that are made from now on.");
    if ((draft->rows.member.structure == STRUCTURE_BASE_AGGREGATE || draft->source.kind == SOURCE_STATIC) &&
        text_equal(subscription->set.timing.type, TIMING_INTERVAL) &&
        span_length(subscription->set.timing.interval) == NO_NUMBER)
        log_notice(log, MSG_SET_CHANGED,
                   "%s is read whole at each cycle, so a running Apply now runs its set, with all members, "
                   "once a day. For another interval, run: %s --interval 1h",
                   target, subscription_command(subscription, "set alter", draft->arena));
    if (draft->rows.member.structure == STRUCTURE_REPLICA)
        announce_replica(draft);
    else if (draft->registered)
        log_notice(log, MSG_REGISTERED, "%s is registered on %s.", target,
                   subscription->target->address.label);
    else if (draft->request->add_registration)
        log_warning(log, MSG_TARGET_NOT_REGISTERED,
                    "%s is not registered, because %s. 'dpr register add' registers any table.", target,
                    draft->plan.transfer.mapping.to ? "it is a user copy" : "it does not exist");
    admin_warn_of_member(draft);
}

void admin_start_waiting_members(Session *source)
{
    Arena arena = {0};
    Error ignored = {0};
    const Pass *head = NULL;
    int64_t waiting = 0;
    if (!interests_count_waiting(source, &waiting, &ignored) ||
        (waiting > 0 && !sequencer_pass(source, &arena, &head, &ignored)))
        error_clear(&ignored);
    arena_free(&arena);
}

bool admin_add_member(Workspace *workspace, const SetName *set, const MemberRequest *request, Error *error)
{
    Subscription subscription;
    Draft draft;
    if (!member_request_check(request, error) || !subscription_find(workspace, set, &subscription, error) ||
        !subscription_reach_source(&subscription, error) || !subscription_reach_target(&subscription, error))
        return false;
    if (!admin_draft_member(&subscription, request, &draft, error)) {
        if (error->id == MSG_MEMBER_EXISTS)
            admin_start_waiting_members(subscription.source);
        return false;
    }
    if (!subscription_change(&subscription, admin_store_member, &draft, error))
        return false;
    admin_announce_member(&draft);
    return true;
}

bool admin_remove_member(Workspace *workspace, const SetName *set, const char *target_table,
                         const Removal *removal, Error *error)
{
    Subscription subscription;
    Members members;
    const Member *found = NULL;
    if (!subscription_find(workspace, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &workspace->arena, &members, error) ||
        !removal_reach(&subscription, removal, error) || !two_way_check_removal(&subscription, error) ||
        !subscription_find_member(&subscription, &members, target_table, &found, error) ||
        !two_way_check_unsent(&subscription, &found->target, removal->drop_targets, error))
        return false;
    Member member = *found;
    Removal for_good = *removal;
    for_good.withholds = true;
    if (!removal_run(&subscription, &(Members){&member, 1}, false, &for_good, error))
        return false;
    log_notice(workspace->log, MSG_REMOVED, "%s is no longer a member of the set %s.", member.target.name,
               subscription_label(&subscription, &workspace->arena));
    return true;
}
