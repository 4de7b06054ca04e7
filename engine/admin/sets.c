#include "engine/admin/sets.h"

#include "catalog/server.h"
#include "engine/admin/registrations.h"
#include "engine/admin/removal.h"
#include "engine/admin/two_way.h"
#include "engine/capture/registration.h"
#include "engine/naming.h"

typedef struct Addition {
    const SetRequest *request;
    SetStatements statements;
    Draft first;
} Addition;

static bool add_set(Subscription *subscription, void *context, Error *error)
{
    Addition *addition = context;
    Arena *arena = &subscription->workspace->arena;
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
    return subscription_store(subscription, error) &&
           (addition->statements.count == 0 ||
            statements_write(subscription->control, &subscription->set, &addition->statements, error)) &&
           (!first || (admin_draft_member(subscription, first, &addition->first, error) &&
                       admin_store_member(subscription, &addition->first, error)));
}

bool admin_add_set(Workspace *workspace, const SetName *set, const SetRequest *request, Error *error)
{
    Subscription subscription = {.workspace = workspace};
    Addition addition = {.request = request};
    Timing timing = timing_default();
    if ((request->first_member && !member_request_check(request->first_member, error)) ||
        !timetable_settle(&request->timetable, &workspace->arena, &timing, error) ||
        !naming_qualifier("Apply qualifier", set->qualifier, &workspace->arena, &subscription.key.qualifier,
                          error) ||
        !naming_qualifier("set name", set->name, &workspace->arena, &subscription.key.name, error) ||
        !workspace_open(workspace, request->source, OPEN_EXISTING, &subscription.source, error) ||
        !workspace_open(workspace, request->target, OPEN_OR_CREATE, &subscription.target, error) ||
        !workspace_open(workspace, set->control, OPEN_OR_CREATE, &subscription.control, error) ||
        !timetable_define(&request->timetable, &subscription, &addition.statements, error) ||
        !subscription_draft(&subscription, ADDED_BY_ADMIN, error))
        return false;
    subscription.set.activate = request->activation;
    subscription.set.timing = timing;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if (!subscription_change(&subscription, add_set, &addition, error)) {
        if (error->id == MSG_SET_EXISTS && request->first_member)
            admin_start_waiting_members(subscription.source);
        return false;
    }

    log_notice(workspace->log, MSG_SET_CHANGED, "The set %s copies from %s to %s.",
               subscription_label(&subscription, &workspace->arena), subscription.source->address.label,
               subscription.target->address.label);
    if (request->first_member)
        admin_announce_member(&addition.first);
    subscription_warn_of_passwords(&subscription);
    return true;
}

bool admin_remove_set(Workspace *workspace, const SetName *set, const Removal *removal, Error *error)
{
    Subscription subscription;
    Members members;
    if (!subscription_find(workspace, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &workspace->arena, &members, error))
        return false;
    const char *label = subscription_label(&subscription, &workspace->arena);
    if (members.count > 0 && !removal->members) {
        error_set(error, MSG_SET_HAS_MEMBERS, "the set %s has %zu member%s", label, members.count,
                  text_plural((int64_t)members.count));
        return FAIL_ADVISING(error, "Add --members, or RMVMBRS(*YES), to remove the members with it.");
    }
    if (!removal_reach(&subscription, removal, error) || !two_way_check_removal(&subscription, error) ||
        !two_way_check_unsent(&subscription, NULL, removal->drop_targets, error) ||
        !removal_run(&subscription, &members, true, removal, error))
        return false;
    log_notice(workspace->log, MSG_REMOVED, "The set %s is removed.", label);
    return true;
}

static bool rename_server(Workspace *workspace, const char *typed, Session **session, const char **name,
                          Error *error)
{
    /* The session may be one that is open already, under another name. */
    Address address = {.name = *name};
    if (typed && !(workspace_open(workspace, typed, OPEN_EXISTING, session, error) &&
                   address_resolve(typed, &workspace->arena, &address, error)))
        return false;
    *name = address.name;
    return true;
}

static bool move_set(Subscription *subscription, const SetRequest *request, Error *error)
{
    Workspace *workspace = subscription->workspace;
    SetRow *row = &subscription->set;
    if (!rename_server(workspace, request->source, &subscription->source, &row->source_server, error) ||
        !rename_server(workspace, request->target, &subscription->target, &row->target_server, error))
        return false;
    if ((!request->source || subscription_reach_source(subscription, error)) &&
        (!request->target || subscription_reach_target(subscription, error)))
        return true;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(error,
                         "Only a server's name can be altered. For another database, add another set.");
}

static bool changes_timetable(const Timetable *timetable)
{
    return timetable->given || timetable->pace != PACE_IMPLIED;
}

static bool write_alteration(const Subscription *subscription, const SetRequest *request, bool activates,
                             const SetStatements *statements, Error *error)
{
    Session *control = subscription->control;
    const SetRow *row = &subscription->set;
    return (!(request->source || request->target) || set_write_servers(control, row, error)) &&
           (!changes_timetable(&request->timetable) || set_write_timing(control, row, error)) &&
           (!timetable_has_statements(&request->timetable) ||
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
    Arena *arena = &subscription->workspace->arena;
    TextList news = {0};
    if (request->source || request->target)
        texts_add(arena, &news,
                  arena_format(arena, "copies from %s to %s", subscription->set.source_server,
                               subscription->set.target_server));
    if (changes_timetable(&request->timetable) || request->resolve || request->target_triggers)
        texts_add(arena, &news, "runs as altered from its next cycle on");
    if (activates)
        texts_add(arena, &news, activations[request->activation]);
    log_notice(subscription->workspace->log, MSG_SET_CHANGED, "The set %s %s.",
               subscription_label(subscription, arena), texts_join(arena, &news, ", and "));
}

bool admin_alter_set(Workspace *workspace, const SetName *set, const SetRequest *request, bool activates,
                     Error *error)
{
    const Timetable *timetable = &request->timetable;
    Subscription subscription;
    SetStatements statements = {0};
    if (!subscription_find(workspace, set, &subscription, error) ||
        !timetable_settle(timetable, &workspace->arena, &subscription.set.timing, error) ||
        !move_set(&subscription, request, error) ||
        (timetable_has_statements(timetable) &&
         !(statements_read(subscription.control, &subscription.set, &workspace->arena, &statements, error) &&
           timetable_define(timetable, &subscription, &statements, error))))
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

/* Whichever databases now stand under the set's names become its source and its target. */
static bool adopt_servers(Subscription *subscription, Error *error)
{
    Workspace *workspace = subscription->workspace;
    SetRow *set = &subscription->set;
    const ServerRow *source = NULL;
    const ServerRow *target = NULL;
    if (!workspace_open(workspace, set->source_server, OPEN_EXISTING, &subscription->source, error) ||
        !workspace_open(workspace, set->target_server, OPEN_OR_CREATE, &subscription->target, error) ||
        !workspace_prepare(workspace, subscription->source, set->added_by, &source, error) ||
        !workspace_prepare(workspace, subscription->target, set->added_by, &target, error))
        return false;
    set->source_id = source->id;
    set->target_id = target->id;
    return true;
}

static bool register_missing(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    const RegistrationOptions options = {
        .added_by = subscription->set.added_by,
        .conflict = text_equal(subscription->set.type, TWO_WAY_SET) ? CONFLICT_STANDARD : CONFLICT_NONE};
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
        admin_announce_triggers(subscription->source, added.count);
    return true;
}

static bool order_all(Subscription *subscription, void *members, Error *error)
{
    return subscription_announce(subscription, members, error) &&
           set_write_servers(subscription->control, &subscription->set, error) &&
           set_order_refresh(subscription->control, &subscription->set, error);
}

static bool order_some(Subscription *subscription, void *context, Error *error)
{
    const Members *members = context;
    for (size_t i = 0; i < members->count; i++)
        if (!member_write_state(subscription->control, &members->items[i], MEMBER_NEW, error))
            return false;
    return true;
}

bool admin_refresh_set(Workspace *workspace, const SetName *set, const TextList *tables, Error *error)
{
    Subscription subscription;
    Members all;
    Members chosen = {0};
    if (!subscription_find(workspace, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &workspace->arena, &all, error))
        return false;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (!subscription_reach_target(&subscription, error) ||
            !subscription_find_member(&subscription, &all, tables->items[i], &member, error))
            return false;
        *LIST_PUSH(&workspace->arena, chosen) = *member;
    }

    if (chosen.count > 0
            ? !subscription_change(&subscription, order_some, &chosen, error)
            : !(adopt_servers(&subscription, error) && register_missing(&subscription, &all, error) &&
                subscription_change(&subscription, order_all, &all, error)))
        return false;
    const size_t count = chosen.count > 0 ? chosen.count : all.count;
    log_notice(workspace->log, MSG_SET_CHANGED, "The next cycle of the set %s loads %zu table%s again.",
               subscription_label(&subscription, &workspace->arena), count, text_plural((int64_t)count));
    return true;
}
