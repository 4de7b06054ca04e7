#include "engine/admin/lists.h"

#include "engine/capture/options.h"
#include "engine/member/source.h"
#include "engine/member/types.h"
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

static const char *kind_of(const Registration *registration, const Extension *extension)
{
    const TargetType *type = target_type(registration->structure);
    if (type)
        return type->noun;
    if (registration->view_qualifier > 0)
        return "view";
    return extension && text_equal(extension->added_by, ADDED_BY_VIEW) ? "table of a view" : "table";
}

static const char *options_of(const Registration *registration, const Extension *extension, Arena *arena)
{
    const RegistrationOptions options = options_read(registration, extension, arena);
    const bool ccd = options.structure == STRUCTURE_CCD;
    const char *prefix = options.before_prefix;
    const struct {
        bool set;
        const char *words;
    } all[] = {
        {options.refresh_only, "CAPCOL(*NONE)"},
        {options.columns.count > 0,
         arena_format(arena, "CAPCOL(%s)", texts_join(arena, &options.columns, " "))},
        {options.record_numbers, "CAPRRN(*YES)"},
        {prefix != NULL, "IMAGE(*BOTH)"},
        {prefix && !text_equal(prefix, DEFAULT_PREFIX),
         arena_format(arena, "PREFIX(%s)", prefix ? prefix : "")},
        {options.update_as_pair, "UPDDELINS(*YES)"},
        {options.changes_only, "GENCDROW(*REGCOLCHG)"},
        {ccd && options.uncondensed, "CONDENSED(*NO)"},
        {ccd && options.incomplete, "COMPLETE(*NO)"},
    };
    TextList words = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].set)
            texts_add(arena, &words, all[i].words);
    return words.count > 0 ? texts_join(arena, &words, " ") : NULL;
}

bool admin_list_registrations(Workspace *workspace, const char *source, ListedRegistrations *listed,
                              Error *error)
{
    Arena *arena = &workspace->arena;
    Session *session = NULL;
    Registry registry = {0};
    *listed = (ListedRegistrations){0};
    if (!open_catalog(workspace, source, MSG_NO_REGISTER_TABLE, &session, error) ||
        (session && !registry_read(session, NULL, arena, &registry, error)))
        return false;
    for (size_t i = 0; i < registry.registrations.count; i++) {
        ListedRegistration *line = LIST_PUSH(arena, *listed);
        const Extension *extension =
            extensions_find(&registry.extensions, &registry.registrations.items[i].source);
        line->registration = &registry.registrations.items[i];
        line->kind = kind_of(line->registration, extension);
        line->options = options_of(line->registration, extension, arena);
        for (size_t n = 0; n < registry.interests.count; n++)
            line->members +=
                name_equal(&registry.interests.items[n].source, &registry.registrations.items[i].source);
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

static const char *type_of(const Member *member, Arena *arena)
{
    const TargetType *type = target_type(member->structure);
    if (member->structure != STRUCTURE_CCD)
        return type ? type->noun : "unknown";
    return arena_format(arena, "%s%s%s", text_equal(member->complete, YES) ? "" : "noncomplete ",
                        text_equal(member->condensed, YES) ? "" : "noncondensed ", type->noun);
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
                (ListedMember){&members->items[n], type_of(&members->items[n], arena),
                               key_of(&columns, &members->items[n], arena)};
    }
    return true;
}
