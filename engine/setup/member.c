#include "engine/setup/member.h"

#include "catalog/schedule.h"
#include "engine/capture/capture.h"
#include "engine/setup/cascade.h"
#include "engine/setup/member_target.h"
#include "engine/setup/replica.h"
#include "engine/setup/sources.h"
#include "engine/sql/naming.h"

static bool check_source_server(const Subscription *subscription, const char *typed, Error *error)
{
    Session *named = subscription->source;
    if (typed && !context_open(subscription->ctx, typed, OPEN_EXISTING, &named, error))
        return false;
    if (same_database(named, subscription->source))
        return true;
    error_set(error, MSG_OTHER_SOURCE, "the set %s reads %s, and not %s",
              subscription_label(subscription, &subscription->ctx->arena),
              subscription->source->address.label, named->address.label);
    return FAIL_ADVISING(error, "Put this member into a set of its own.");
}

static bool resolve_target(const MemberDraft *draft, const Members *members, Name *target, Error *error)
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

bool member_draft_make(const Subscription *subscription, const MemberRequest *request, MemberDraft *draft,
                       Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Registration *registration = NULL;
    Members members;
    Name target;
    *draft = (MemberDraft){.subscription = subscription, .request = request, .arena = arena};
    return check_source_server(subscription, request->source, error) &&
           sources_find_registration(subscription->source, request->source_table, arena, &registration,
                                     error) &&
           registered_read(subscription->source, &registration->source, arena, &draft->origin, error) &&
           source_describe(subscription->source, draft->origin, arena, &draft->source, error) &&
           members_read(subscription->control, &subscription->set, arena, &members, error) &&
           resolve_target(draft, &members, &target, error) &&
           cascade_check(draft, &members, &target, error) && member_define(draft, &target, error) &&
           replica_check_other_members(&draft->rows.member, &members, error) &&
           cascade_choose_ccd(draft, &members, error);
}

bool member_draft_store(Subscription *subscription, void *context, Error *error)
{
    MemberDraft *draft = context;
    return member_rows_store(subscription->control, &draft->rows, error) &&
           subscription_store_at_source(subscription, &(Members){&draft->rows.member, 1}, error) &&
           member_target_prepare(draft, error) &&
           replica_store_member(subscription, &draft->rows.member, draft->plan.mapping.to != NULL, error) &&
           cascade_register(draft, &draft->registered, error);
}

void member_draft_warn(const MemberDraft *draft)
{
    for (size_t i = 0; i < draft->warnings.count; i++)
        log_warning(draft->subscription->ctx->log, MSG_SUBQUERY,
                    "%s holds a subquery. It is evaluated when a row of %s changes, and not when the "
                    "subquery's own tables do.",
                    draft->warnings.items[i], draft->source.table->name.name);
}

static void announce_replica(const MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    replica_announce(subscription, &draft->source.table, 1);
    if (draft->origin.registration->conflict_level == CONFLICT_NONE)
        log_warning(subscription->ctx->log, MSG_OVERRULED,
                    "%s is registered with CONFLICT(*NONE), so a replica's change replaces the master's row, "
                    "which 'dpr conflicts' then keeps. "
                    "'dpr register alter' takes --conflict standard.",
                    draft->source.table->name.name);
}

/*
 * A member that is never loaded takes changes from this catch-up on. If that fails, it starts at the next
 * one.
 */
void member_draft_announce(const MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    const Log *log = subscription->ctx->log;
    const char *target = draft->plan.mapping.label;
    const bool loads = draft->rows.member.state == MEMBER_NEW;
    Error error = {0};
    if (!loads && !capture_catch_up(subscription->source, NULL, &error))
        log_error(log, SEVERITY_WARNING, &error);
    error_clear(&error);

    log_notice(log, MSG_MEMBER_ADDED, "%s is a member of the set %s. %s", target,
               subscription_label(subscription, draft->arena),
               loads ? "Apply loads it in its next cycle."
                     : "It gets the changes that are made from now on.");
    if ((draft->rows.member.structure == STRUCTURE_BASE_AGGREGATE || draft->source.kind == SOURCE_STATIC) &&
        subscription->set.timing.type == TIMING_INTERVAL &&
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
                    draft->plan.mapping.to ? "it is a user copy" : "it does not exist");
    member_draft_warn(draft);
}

void member_start_waiting(Session *source)
{
    Error ignored = {0};
    if (!capture_start_waiting_members(source, &ignored))
        error_clear(&ignored);
}
