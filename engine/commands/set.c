#include "engine/commands/set.h"

#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/setup/member.h"
#include "engine/setup/member_definition.h"
#include "engine/setup/replica.h"
#include "engine/setup/sources.h"
#include "engine/sql/naming.h"

typedef struct SetAddition {
    const SetRequest *request;
    SetStatements statements;
    MemberDraft first;
} SetAddition;

static bool add_set(Subscription *subscription, void *context, Error *error)
{
    SetAddition *addition = context;
    Arena *arena = &subscription->ctx->arena;
    const MemberRequest *first = addition->request->first_member;
    Sets sets;
    if (!sets_read(subscription->control, subscription->key.qualifier, subscription->key.name, arena, &sets,
                   error))
        return false;
    if (sets.count > 0) {
        error_set(error, MSG_SET_EXISTS, "%s has the set %s already", subscription->control->address.label,
                  subscription_label(subscription, arena));
        return FAIL_ADVISING(error, "Add members to it with 'dpr member add', or choose another name.");
    }
    return set_store_draft(subscription, error) &&
           (addition->statements.count == 0 ||
            statements_write(subscription->control, &subscription->set, &addition->statements, error)) &&
           (!first || (member_draft_make(subscription, first, &addition->first, error) &&
                       member_draft_store(subscription, &addition->first, error)));
}

bool set_command_add(Context *ctx, const SetName *set, const SetRequest *request, Error *error)
{
    Subscription subscription = {.ctx = ctx};
    SetAddition addition = {.request = request};
    Timing timing = timing_default();
    if ((request->first_member && !member_request_check(request->first_member, error)) ||
        !schedule_to_timing(&request->schedule, &ctx->arena, &timing, error) ||
        !naming_qualifier("Apply qualifier", set->qualifier, &ctx->arena, &subscription.key.qualifier,
                          error) ||
        !naming_qualifier("set name", set->name, &ctx->arena, &subscription.key.name, error) ||
        !context_open(ctx, request->source, OPEN_EXISTING, &subscription.source, error) ||
        !context_open(ctx, request->target, OPEN_OR_CREATE, &subscription.target, error) ||
        !context_open(ctx, set->control, OPEN_OR_CREATE, &subscription.control, error) ||
        !schedule_to_statements(&request->schedule, &subscription, &addition.statements, error) ||
        !set_draft(&subscription, ADDED_BY_ADMIN, error))
        return false;
    subscription.set.activate = request->activation;
    subscription.set.timing = timing;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if (!set_run_in_transactions(&subscription, add_set, &addition, error)) {
        if (error->id == MSG_SET_EXISTS && request->first_member)
            member_start_waiting(subscription.source);
        return false;
    }

    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s copies from %s to %s.",
               subscription_label(&subscription, &ctx->arena), subscription.source->address.label,
               subscription.target->address.label);
    if (request->first_member)
        member_draft_announce(&addition.first);
    set_warn_of_passwords(&subscription);
    return true;
}

bool set_command_remove(Context *ctx, const SetName *set, const RemovalOptions *removal, Error *error)
{
    Subscription subscription;
    Members members;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error))
        return false;
    const char *label = subscription_label(&subscription, &ctx->arena);
    if (members.count > 0 && !removal->members) {
        error_set(error, MSG_SET_HAS_MEMBERS, "the set %s has %zu member%s", label, members.count,
                  text_plural((int64_t)members.count));
        return FAIL_ADVISING(error, "Add --members, or RMVMBRS(*YES), to remove the members with it.");
    }
    if (!removal_open_servers(&subscription, removal, error) ||
        !replica_check_no_conflicts(&subscription, error) ||
        !replica_check_unsent(&subscription, NULL, removal->drop_targets, error) ||
        !removal_run(&subscription, &members, true, removal, error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "The set %s is removed.", label);
    return true;
}

static bool rename_server(Context *ctx, const char *typed, Session **session, const char **name, Error *error)
{
    /* The session may be one that is open already, under another name. */
    Address address = {.name = *name};
    if (typed && !(context_open(ctx, typed, OPEN_EXISTING, session, error) &&
                   products_resolve_address(typed, &ctx->arena, &address, error)))
        return false;
    *name = address.name;
    return true;
}

static bool move_set(Subscription *subscription, const SetRequest *request, Error *error)
{
    Context *ctx = subscription->ctx;
    SetRow *row = &subscription->set;
    if (!rename_server(ctx, request->source, &subscription->source, &row->source_server, error) ||
        !rename_server(ctx, request->target, &subscription->target, &row->target_server, error))
        return false;
    if ((!request->source || subscription_open_source(subscription, error)) &&
        (!request->target || subscription_open_target(subscription, error)))
        return true;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(error,
                         "Only a server's name can be altered. For another database, add another set.");
}

static bool changes_schedule(const Schedule *schedule)
{
    return schedule->given || schedule->timing_kind != TIMING_KIND_IMPLIED;
}

static bool write_alteration(const Subscription *subscription, const SetRequest *request, bool activates,
                             const SetStatements *statements, Error *error)
{
    Session *control = subscription->control;
    const SetRow *row = &subscription->set;
    return (!(request->source || request->target) || set_write_servers(control, row, error)) &&
           (!changes_schedule(&request->schedule) || set_write_timing(control, row, error)) &&
           (!schedule_has_statements(&request->schedule) ||
            statements_write(control, row, statements, error)) &&
           (!request->resolve || set_write_resolution(control, row, error)) &&
           (!request->target_triggers || set_write_target_triggers(control, row, error)) &&
           (!activates || set_write_activation(control, row, request->activation, error));
}

static void announce_alteration(const Subscription *subscription, const SetRequest *request, bool activates)
{
    static const char *const activations[] = {[ACTIVATE_OFF] = "is inactive",
                                              [ACTIVATE_ON] = "is active",
                                              [ACTIVATE_ONCE] = "runs one cycle, and is then inactive"};
    Arena *arena = &subscription->ctx->arena;
    TextList notices = {0};
    if (request->source || request->target)
        texts_add(arena, &notices,
                  arena_format(arena, "copies from %s to %s", subscription->set.source_server,
                               subscription->set.target_server));
    if (changes_schedule(&request->schedule) || request->resolve || request->target_triggers)
        texts_add(arena, &notices, "runs as altered from its next cycle on");
    if (activates)
        texts_add(arena, &notices, activations[request->activation]);
    log_notice(subscription->ctx->log, MSG_SET_CHANGED, "The set %s %s.",
               subscription_label(subscription, arena), texts_join(arena, &notices, ", and "));
}

bool set_command_alter(Context *ctx, const SetName *set, const SetRequest *request, bool activates,
                       Error *error)
{
    const Schedule *schedule = &request->schedule;
    Subscription subscription;
    SetStatements statements = {0};
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !schedule_to_timing(schedule, &ctx->arena, &subscription.set.timing, error) ||
        !move_set(&subscription, request, error) ||
        (schedule_has_statements(schedule) &&
         !(statements_read(subscription.control, &subscription.set, &ctx->arena, &statements, error) &&
           schedule_to_statements(schedule, &subscription, &statements, error))))
        return false;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if ((request->target_triggers && !catalog_upgrade(subscription.control, error)) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control,
                     write_alteration(&subscription, request, activates, &statements, error), error))
        return false;
    announce_alteration(&subscription, request, activates);
    return true;
}

/*
 * Makes the databases that now have the set's server names its source and its target, even if their ids have
 * changed.
 */
static bool adopt_servers(Subscription *subscription, Error *error)
{
    Context *ctx = subscription->ctx;
    SetRow *set = &subscription->set;
    const ServerRow *source = NULL;
    const ServerRow *target = NULL;
    if (!context_open(ctx, set->source_server, OPEN_EXISTING, &subscription->source, error) ||
        !context_open(ctx, set->target_server, OPEN_OR_CREATE, &subscription->target, error) ||
        !context_prepare(ctx, subscription->source, set->added_by, &source, error) ||
        !context_prepare(ctx, subscription->target, set->added_by, &target, error))
        return false;
    set->source_id = source->id;
    set->target_id = target->id;
    return true;
}

static bool register_missing(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const RegistrationOptions options = {.added_by = subscription->set.added_by,
                                         .conflict = subscription->set.type == TWO_WAY_SET ? CONFLICT_STANDARD
                                                                                           : CONFLICT_NONE};
    Registrations all;
    NameList added = {0};
    int64_t start = 0;
    if (!registrations_read(subscription->source, arena, &all, error))
        return false;
    for (size_t i = 0; i < members->count; i++) {
        const Name *table = &members->items[i].source;
        if (registrations_find(&all, table) || names_find(&added, table) != NOT_FOUND)
            continue;
        if (!registration_add(subscription->source, table, &options, &start, error))
            return false;
        *LIST_PUSH(arena, added) = *table;
    }
    if (added.count > 0)
        sources_announce_triggers(subscription->source, added.count);
    return true;
}

static bool request_full_refresh(Subscription *subscription, void *members, Error *error)
{
    return subscription_store_at_source(subscription, members, error) &&
           set_write_servers(subscription->control, &subscription->set, error) &&
           set_order_refresh(subscription->control, &subscription->set, error);
}

static bool request_member_refresh(Subscription *subscription, void *context, Error *error)
{
    const Members *members = context;
    for (size_t i = 0; i < members->count; i++)
        if (!member_write_state(subscription->control, &members->items[i], MEMBER_NEW, error))
            return false;
    return true;
}

bool set_command_refresh(Context *ctx, const SetName *set, const TextList *tables, Error *error)
{
    Subscription subscription;
    Members all;
    Members chosen = {0};
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &all, error))
        return false;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (!subscription_open_target(&subscription, error) ||
            !set_find_member(&subscription, &all, tables->items[i], &member, error))
            return false;
        *LIST_PUSH(&ctx->arena, chosen) = *member;
    }

    if (chosen.count > 0
            ? !set_run_in_transactions(&subscription, request_member_refresh, &chosen, error)
            : !(adopt_servers(&subscription, error) && register_missing(&subscription, &all, error) &&
                set_run_in_transactions(&subscription, request_full_refresh, &all, error)))
        return false;
    const size_t count = chosen.count > 0 ? chosen.count : all.count;
    log_notice(ctx->log, MSG_SET_CHANGED, "The next cycle of the set %s loads %zu table%s again.",
               subscription_label(&subscription, &ctx->arena), count, text_plural((int64_t)count));
    return true;
}
