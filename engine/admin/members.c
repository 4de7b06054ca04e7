#include "engine/admin/members.h"

#include "engine/admin/registrations.h"
#include "engine/admin/removal.h"
#include "engine/load/blueprint.h"
#include "engine/load/builder.h"
#include "engine/load/routes.h"
#include "engine/load/survey.h"
#include "engine/member.h"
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

static bool find_route(const Subscription *subscription, const MemberRequest *request, Route *route,
                       Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    const TypedName typed = naming_parse(request->target_table, arena);
    const Registration *registration = NULL;
    Table *from = NULL;
    NameList existing;
    Members members;
    if (!admin_find_registration(subscription->source, request->source_table, arena, &registration, error) ||
        !session_describe(subscription->source, &registration->source, arena, &from, error) ||
        !members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !naming_list(subscription->target, arena, &existing, error))
        return false;
    for (size_t i = 0; i < members.count; i++)
        if (names_find(&existing, &members.items[i].target) == NOT_FOUND)
            *LIST_PUSH(arena, existing) = members.items[i].target;
    *route = (Route){.from = from};
    if (!naming_place(subscription->target, &existing, &typed, arena, &route->target, error))
        return false;

    const char *label = session_show(subscription->target, &route->target, arena);
    if (same_database(subscription->source, subscription->target) &&
        name_equal(&from->name, &route->target)) {
        error_set(error, MSG_SAME_TABLE, "%s would be its own target", label);
        return FAIL_ADVISING(error, "Choose another target table.");
    }
    if (!members_find(&members, &route->target))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "the set %s has a member with the target table %s already",
              subscription_label(subscription, arena), label);
    return FAIL_ADVISING(error, "Choose another target table, or remove that member first.");
}

static bool find_key_columns(const Table *from, const TextList *typed, Arena *arena, TextList *key,
                             Error *error)
{
    TextList names = {0};
    for (size_t i = 0; i < from->columns.count; i++)
        texts_add(arena, &names, from->columns.items[i].name);
    for (size_t i = 0; i < typed->count; i++) {
        const TypedName name = naming_parse(typed->items[i], arena);
        size_t index = NOT_FOUND;
        if (!naming_match(&names, name.name_quoted ? name.name.name : name.text, &index, error))
            return false;
        if (index == NOT_FOUND) {
            error_set(error, MSG_NO_COLUMN, "the table %s has no column %s", from->name.name, name.text);
            return FAIL_ADVISING(error, "Its columns are %s.", texts_join(arena, &names, ", "));
        }
        if (texts_find(key, names.items[index]) != NOT_FOUND)
            return FAIL(error, MSG_DUPLICATE_COLUMN, "the key names the column %s twice", name.text);
        texts_add(arena, key, names.items[index]);
    }
    return true;
}

static bool choose_key(const MemberRequest *request, Mapping *mapping, Arena *arena, Error *error)
{
    TextList key = {0};
    if (request->key == KEY_NONE) {
        error_set(error, MSG_KEY_NONE, "a user copy cannot have KEYCOL(*NONE)");
        return FAIL_ADVISING(error, "Name its key columns, or match whole rows with KEYCOL(*ROW).");
    }
    if (request->key == KEY_OF_SOURCE) {
        if (mapping_key(mapping, arena).count > 0)
            return true;
        error_set(error, MSG_KEY_REQUIRED,
                  "%s has neither a primary key nor a unique index on NOT NULL columns",
                  mapping->from->name.name);
        return FAIL_ADVISING(error, "Name key columns with KEYCOL, or match whole rows with KEYCOL(*ROW).");
    }
    if (request->key == KEY_LISTED &&
        !find_key_columns(mapping->from, &request->key_columns, arena, &key, error))
        return false;
    mapping_set_key(mapping, &key);
    return !mapping->to || mapping_bind(mapping, mapping->to, arena, error);
}

/* The rows come later, so the source is looked at now for values that its declared types do not hold. */
static bool create_table(Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    Type *types = survey_declared(mapping, job->arena);
    bool widened = false;
    return blueprint_check_names(mapping, error) &&
           (!survey_may_help(mapping, false) || survey_run(job, mapping, types, &widened, error)) &&
           builder_create(job, transfer, types, error) && builder_finish(job, transfer, PHASE_INDEXES, error);
}

static bool prepare_target(const Subscription *subscription, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    Job job = job_make(subscription->workspace, subscription->target, &subscription->workspace->arena);
    job.reader = subscription->source;
    job.kept_in_step = true;
    *LIST_PUSH(job.arena, job.transfers) = transfer;

    const bool ok =
        (!mapping->to || mapping_check_own_columns(mapping, error)) &&
        (transfer->creation == CREATION_NONE || ((mapping->to || create_table(&job, transfer, error)) &&
                                                 builder_ensure_index(&job, transfer, error)));
    job_free(&job);
    return ok;
}

bool admin_write_member(Subscription *subscription, const MemberRequest *request, const char **target,
                        Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Route route;
    Transfer *transfer = NULL;
    if (!check_source_server(subscription, request->source, error) ||
        !find_route(subscription, request, &route, error) ||
        !route_plan(subscription->source, subscription->target, &route, false, false, arena, &transfer,
                    error) ||
        !choose_key(request, &transfer->mapping, arena, error))
        return false;
    transfer->creation = request->create_target ? CREATION_BARE : CREATION_NONE;
    if (!prepare_target(subscription, transfer, error))
        return false;

    Member member = member_from_transfer(&subscription->set, transfer);
    const MemberColumns columns = member_columns_from_mapping(&member, &transfer->mapping, arena);
    *target = transfer->mapping.label;
    return member_store(subscription->control, &member, &columns, error) &&
           subscription_announce(subscription, &(Members){&member, 1}, error);
}

void admin_announce_member(const Subscription *subscription, const char *target)
{
    log_notice(subscription->workspace->log, MSG_MEMBER_ADDED,
               "%s is a member of the set %s. Apply loads it in its next cycle.", target,
               subscription_label(subscription, &subscription->workspace->arena));
}

typedef struct Addition {
    const MemberRequest *request;
    const char *target;
} Addition;

static bool add_member(Subscription *subscription, void *context, Error *error)
{
    Addition *addition = context;
    return admin_write_member(subscription, addition->request, &addition->target, error);
}

bool admin_add_member(Workspace *workspace, const SetName *set, const MemberRequest *request, Error *error)
{
    Subscription subscription;
    Addition addition = {.request = request};
    if (!subscription_find(workspace, set, &subscription, error) ||
        !subscription_reach_source(&subscription, error) ||
        !subscription_reach_target(&subscription, error) ||
        !subscription_change(&subscription, add_member, &addition, error))
        return false;
    admin_announce_member(&subscription, addition.target);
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
        !removal_reach(&subscription, removal, error) ||
        !subscription_find_member(&subscription, &members, target_table, &found, error))
        return false;
    Member member = *found;
    if (!removal_run(&subscription, &(Members){&member, 1}, false, removal, error))
        return false;
    log_notice(workspace->log, MSG_REMOVED, "%s is no longer a member of the set %s.", member.target.name,
               subscription_label(&subscription, &workspace->arena));
    return true;
}
