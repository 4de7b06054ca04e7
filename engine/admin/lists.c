#include "engine/admin/lists.h"

#include "engine/naming.h"

/* `session` becomes NULL where the server has no control tables. */
static bool open_catalog(Workspace *workspace, const char *name, MessageId if_none, Session **session,
                         Error *error)
{
    const ServerRow *server = NULL;
    if (!workspace_open(workspace, name, OPEN_EXISTING, session, error) ||
        !catalog_find(*session, &workspace->arena, &server, error))
        return false;
    if (!server) {
        log_notice(workspace->log, if_none, "%s has no control tables, so there is nothing to list.",
                   (*session)->address.label);
        *session = NULL;
    }
    return true;
}

bool admin_list_registrations(Workspace *workspace, const char *source, ListedRegistrations *listed,
                              Error *error)
{
    Arena *arena = &workspace->arena;
    Session *session = NULL;
    Registrations all = {0};
    Interests interests = {0};
    *listed = (ListedRegistrations){0};
    if (!open_catalog(workspace, source, MSG_NO_REGISTER_TABLE, &session, error) ||
        (session && (!registrations_read(session, arena, &all, error) ||
                     !interests_read(session, NULL, arena, &interests, error))))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        ListedRegistration *line = LIST_PUSH(arena, *listed);
        line->registration = &all.items[i];
        for (size_t n = 0; n < interests.count; n++)
            line->members += name_equal(&interests.items[n].source, &all.items[i].source);
    }
    return true;
}

static bool read_sets(Workspace *workspace, const SetName *pattern, Session **control, ListedSets *listed,
                      Error *error)
{
    Arena *arena = &workspace->arena;
    const char *qualifier = NULL;
    const char *name = NULL;
    Sets sets = {0};
    *listed = (ListedSets){0};
    if ((pattern->qualifier &&
         !naming_qualifier("Apply qualifier", pattern->qualifier, arena, &qualifier, error)) ||
        (pattern->name && !naming_qualifier("set name", pattern->name, arena, &name, error)) ||
        !open_catalog(workspace, pattern->control, MSG_NO_SET_TABLE, control, error) ||
        (*control && !sets_read(*control, qualifier, name, arena, &sets, error)))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        ListedSet *line = LIST_PUSH(arena, *listed);
        line->set = &sets.items[i];
        if (!members_read(*control, line->set, arena, &line->members, error))
            return false;
    }
    return true;
}

bool admin_list_sets(Workspace *workspace, const SetName *pattern, ListedSets *listed, Error *error)
{
    Session *control = NULL;
    return read_sets(workspace, pattern, &control, listed, error);
}

static TextList key_of(const MemberColumns *all, const Member *member, Arena *arena)
{
    const MemberColumns own = member_columns_of(all, member);
    TextList key = {0};
    for (size_t i = 0; i < own.count; i++)
        if (text_equal(own.items[i].is_key, YES))
            texts_add(arena, &key, own.items[i].target_name);
    return key;
}

bool admin_list_members(Workspace *workspace, const SetName *pattern, ListedMembers *listed, Error *error)
{
    Arena *arena = &workspace->arena;
    Session *control = NULL;
    ListedSets sets;
    *listed = (ListedMembers){0};
    if (!read_sets(workspace, pattern, &control, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        const Members *members = &sets.items[i].members;
        MemberColumns columns;
        if (!member_columns_read(control, sets.items[i].set, arena, &columns, error))
            return false;
        for (size_t n = 0; n < members->count; n++)
            *LIST_PUSH(arena, *listed) =
                (ListedMember){&members->items[n], key_of(&columns, &members->items[n], arena)};
    }
    return true;
}
