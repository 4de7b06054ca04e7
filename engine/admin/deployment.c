#include "engine/admin/deployment.h"

#include "engine/capture/options.h"
#include "engine/naming.h"

#include <string.h>

typedef struct Survey {
    Workspace *workspace;
    Arena *arena;
    Deployment *deployment;
} Survey;

static bool add_server(const Survey *survey, DeployedServer wanted, const DeployedServer **server,
                       Error *error)
{
    Address address;
    for (size_t i = 0; i < survey->deployment->servers.count; i++) {
        *server = survey->deployment->servers.items[i];
        if (text_equal((*server)->name, wanted.name))
            return true;
    }
    if (!workspace_resolve(survey->workspace, wanted.name, &address, error))
        return false;
    DeployedServer *added = ARENA_NEW(survey->arena, DeployedServer);
    *added = wanted;
    added->label = address.label;
    added->retention_minutes = NO_NUMBER;
    *server = *LIST_PUSH(survey->arena, survey->deployment->servers) = added;
    return true;
}

static bool read_members(const Survey *survey, Session *control, DeployedSet *set, Error *error)
{
    Members members;
    MemberColumns all;
    if (!members_read(control, &set->row, survey->arena, &members, error) ||
        !member_columns_read(control, &set->row, survey->arena, &all, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const MemberColumns columns = member_columns_of(&all, &members.items[i]);
        DeployedMember *member = ARENA_NEW(survey->arena, DeployedMember);
        *member = (DeployedMember){.rows = {members.items[i], tags_leave_out(&columns, survey->arena)},
                                   .tag = tags_find(&columns),
                                   .set = set};
        *LIST_PUSH(survey->arena, survey->deployment->members) = member;
        if (text_equal(members.items[i].state, MEMBER_DISABLED))
            log_warning(survey->workspace->log, MSG_NOT_EXPORTED,
                        "The member %s of %s/%s is disabled, and the script adds it as an active one.",
                        members.items[i].target.name, set->row.qualifier, set->row.name);
    }
    return true;
}

/* Whether it is also for tables or columns that are yet to come. */
static bool looks_ahead(const Choice *choice)
{
    bool does = choice->tables.count == 0;
    for (size_t i = 0; i < choice->tables.count; i++)
        does = does || (*choice->tables.items[i] != '"' && strpbrk(choice->tables.items[i], "*?["));
    for (size_t i = 0; i < choice->casts.count; i++)
        does = does || !strchr(choice->casts.items[i], '.') || strpbrk(choice->casts.items[i], "*?[");
    for (size_t i = 0; i < choice->renames.count; i++)
        does = does || strpbrk(choice->renames.items[i], "*?[");
    return does;
}

static bool read_remit(const Subscription *subscription, Arena *arena, Remit *remit, Error *error)
{
    if (!remit_read(subscription, arena, remit, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < remit->count; i++)
        if (looks_ahead(&remit->items[i].choice))
            remit->items[kept++] = remit->items[i];
    remit->count = kept;
    return true;
}

static bool read_set(const Survey *survey, const SetRow *row, Error *error)
{
    const DeployedServer *control = survey->deployment->servers.items[0];
    Subscription subscription = {.workspace = survey->workspace,
                                 .control = control->session,
                                 .key = {control->id, row->qualifier, row->name},
                                 .set = *row};
    DeployedSet *set = ARENA_NEW(survey->arena, DeployedSet);
    set->row = *row;
    *LIST_PUSH(survey->arena, survey->deployment->sets) = set;
    if (!subscription_reach_source(&subscription, error) ||
        !subscription_reach_target(&subscription, error) ||
        !add_server(survey,
                    (DeployedServer){.name = row->source_server,
                                     .role = "SOURCE",
                                     .id = row->source_id,
                                     .session = subscription.source},
                    &set->source, error) ||
        !add_server(survey,
                    (DeployedServer){.name = row->target_server,
                                     .role = "TARGET",
                                     .id = row->target_id,
                                     .session = subscription.target},
                    &set->target, error) ||
        !read_remit(&subscription, survey->arena, &set->remit, error) ||
        !statements_read(control->session, row, survey->arena, &set->statements, error))
        return false;
    if (row->statements == 0 && set->statements.count > 0) {
        log_warning(survey->workspace->log, MSG_NOT_EXPORTED,
                    "The statements of %s/%s are left out, because its AUX_STMTS is 0.", row->qualifier,
                    row->name);
        set->statements.count = 0;
    }
    return read_members(survey, control->session, set, error);
}

static bool is_exported(const Deployment *deployment, const SetKey *key)
{
    for (size_t i = 0; i < deployment->sets.count; i++) {
        const SetRow *row = &deployment->sets.items[i]->row;
        if (set_key_equal(key, &(SetKey){deployment->servers.items[0]->id, row->qualifier, row->name}))
            return true;
    }
    return false;
}

static bool is_read_only_by_others(const Deployment *deployment, const Interests *interests,
                                   const Name *table)
{
    bool is_read = false;
    for (size_t i = 0; i < interests->count; i++) {
        if (!name_equal(&interests->items[i].source, table))
            continue;
        if (is_exported(deployment, &interests->items[i].set))
            return false;
        is_read = true;
    }
    return is_read;
}

static Name chosen_change_table(Session *session, const Name *changes, Arena *arena)
{
    if (!changes->name)
        return (Name){0};
    const Name usual = session_control_name(session, changes->name, arena);
    return (Name){text_equal(usual.schema, changes->schema) ? NULL : changes->schema,
                  text_starts_fold(changes->name, "IBMSNAP_CD_") ? NULL : changes->name};
}

/* Returns whether any member reads it or writes to it. */
static bool link_members(const Deployment *deployment, DeployedSource *source)
{
    const Name *table = &source->registration->source;
    bool is_linked = false;
    for (size_t i = 0; i < deployment->members.count; i++) {
        DeployedMember *member = deployment->members.items[i];
        if (name_equal(&member->rows.member.source, table) &&
            text_equal(member->set->source->id, source->server->id))
            member->source = source;
        if (name_equal(&member->rows.member.target, table) &&
            text_equal(member->set->target->id, source->server->id))
            member->registered = source;
        is_linked = is_linked || member->source == source || member->registered == source;
    }
    return is_linked;
}

static bool read_sources(const Survey *survey, const DeployedServer *server, Error *error)
{
    Arena *arena = survey->arena;
    Registry registry;
    if (!registry_read(server->session, NULL, arena, &registry, error))
        return false;
    for (size_t i = 0; i < registry.registrations.count; i++) {
        const Registration *row = &registry.registrations.items[i];
        DeployedSource *source = ARENA_NEW(arena, DeployedSource);
        *source = (DeployedSource){.server = server,
                                   .registration = row,
                                   .extension = extensions_find(&registry.extensions, &row->source)};
        source->options = options_read(row, source->extension, arena);
        source->options.changes = chosen_change_table(server->session, &row->changes, arena);
        source->is_implied = text_equal(source->options.added_by, ADDED_BY_VIEW);
        if (link_members(survey->deployment, source) ||
            !is_read_only_by_others(survey->deployment, &registry.interests, &row->source))
            *LIST_PUSH(arena, survey->deployment->sources) = source;
    }
    return true;
}

/* Only under its first name. */
static bool read_server(const Survey *survey, size_t index, Error *error)
{
    DeployedServer *const *servers = survey->deployment->servers.items;
    DeployedServer *server = servers[index];
    const CaptureOps *capture = server->session->dialect->capture;
    int64_t minutes = 0;
    for (size_t i = 0; i < index; i++)
        if (text_equal(servers[i]->id, server->id))
            return true;
    if (!retention_read(server->session, &minutes, error) ||
        (capture && capture->unit_part && !units_are_rows(server->session, &server->has_row_units, error)))
        return false;
    if (minutes != DEFAULT_RETENTION_MINUTES)
        server->retention_minutes = minutes;
    return read_sources(survey, server, error);
}

static bool open_control(const Survey *survey, const char *name, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    const DeployedServer *server = NULL;
    if (!workspace_open(survey->workspace, name, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, survey->arena, &row, error))
        return false;
    if (!row) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no control tables, so there is nothing to export",
                  session->address.label);
        return FAIL_ADVISING(error, "Name the control server; after 'dpr replicate' that is the target.");
    }
    return add_server(
        survey,
        (DeployedServer){.name = session->address.name, .role = "CONTROL", .id = row->id, .session = session},
        &server, error);
}

bool deployment_read(Workspace *workspace, const char *control, const char *qualifier, Deployment *deployment,
                     Error *error)
{
    const Survey survey = {workspace, &workspace->arena, deployment};
    Sets sets;
    *deployment = (Deployment){0};
    if ((qualifier && !naming_qualifier("Apply qualifier", qualifier, survey.arena, &qualifier, error)) ||
        !open_control(&survey, control, error) ||
        !sets_read(deployment->servers.items[0]->session, qualifier, NULL, survey.arena, &sets, error))
        return false;
    if (qualifier && sets.count == 0) {
        error_set(error, MSG_NO_SET, "%s has no set with the qualifier %s",
                  deployment->servers.items[0]->label, qualifier);
        return FAIL_ADVISING(error, "'dpr set list' shows its sets.");
    }
    for (size_t i = 0; i < sets.count; i++)
        if (!read_set(&survey, &sets.items[i], error))
            return FAIL_IN(error, "set %s/%s", sets.items[i].qualifier, sets.items[i].name);
    for (size_t i = 0; i < deployment->servers.count; i++)
        if (!read_server(&survey, i, error))
            return false;
    if (!deployment_trace(deployment, survey.arena, error))
        return false;
    deployment_order(deployment, survey.arena);
    return true;
}
