#include "engine/commands/list.h"

#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/capture/source.h"
#include "engine/mapping/target_types.h"
#include "engine/sql/naming.h"

/* Sets `session` to NULL if the server has no control tables. */
static bool open_catalog(Context *ctx, const char *name, MessageId if_none, Session **session, Error *error)
{
    const ServerRow *server = NULL;
    if (!context_open(ctx, name, OPEN_EXISTING, session, error) ||
        !catalog_find(*session, &ctx->arena, &server, error))
        return false;
    if (!server) {
        log_notice(ctx->log, if_none, "%s has no control tables, so there is nothing to list.",
                   (*session)->address.label);
        *session = NULL;
    }
    return true;
}

static const char *kind_of(const Registration *registration, const RegistrationExt *extension)
{
    const TargetType *type = target_type(registration->structure);
    if (type)
        return type->noun;
    if (registration->view_qualifier > 0)
        return "view";
    return extension && extension->added_by == ADDED_BY_VIEW ? "table of a view" : "table";
}

static const char *options_of(const Registration *registration, const RegistrationExt *extension,
                              Arena *arena)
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

bool list_command_registrations(Context *ctx, const char *source, ListedRegistrations *listed, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *session = NULL;
    Registry registry = {0};
    *listed = (ListedRegistrations){0};
    if (!open_catalog(ctx, source, MSG_NO_REGISTER_TABLE, &session, error) ||
        (session && !registry_read(session, NULL, arena, &registry, error)))
        return false;
    for (size_t i = 0; i < registry.registrations.count; i++) {
        ListedRegistration *line = LIST_PUSH(arena, *listed);
        const RegistrationExt *extension =
            extensions_find(&registry.extensions, &registry.registrations.items[i].source);
        line->registration = &registry.registrations.items[i];
        line->kind = kind_of(line->registration, extension);
        line->options = options_of(line->registration, extension, arena);
        for (size_t n = 0; n < registry.prune_controls.count; n++)
            line->members +=
                name_equal(&registry.prune_controls.items[n].source, &registry.registrations.items[i].source);
    }
    return true;
}

static bool read_sets(Context *ctx, const SetName *pattern, Session **control, ListedSets *listed,
                      Error *error)
{
    Arena *arena = &ctx->arena;
    const char *qualifier = NULL;
    const char *name = NULL;
    Sets sets = {0};
    *listed = (ListedSets){0};
    if ((pattern->qualifier &&
         !naming_qualifier("Apply qualifier", pattern->qualifier, arena, &qualifier, error)) ||
        (pattern->name && !naming_qualifier("set name", pattern->name, arena, &name, error)) ||
        !open_catalog(ctx, pattern->control, MSG_NO_SET_TABLE, control, error) ||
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

bool list_command_sets(Context *ctx, const SetName *pattern, ListedSets *listed, Error *error)
{
    Session *control = NULL;
    return read_sets(ctx, pattern, &control, listed, error);
}

static TextList key_of(const MemberColumns *all, const Member *member, Arena *arena)
{
    const MemberColumns own = member_columns_of(all, member);
    TextList key = {0};
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].is_key)
            texts_add(arena, &key, own.items[i].target_name);
    return key;
}

static const char *type_of(const Member *member, Arena *arena)
{
    const TargetType *type = target_type(member->structure);
    if (member->structure != STRUCTURE_CCD)
        return type ? type->noun : "unknown";
    return arena_format(arena, "%s%s%s", member->complete ? "" : "noncomplete ",
                        member->condensed == CONDENSED_YES ? "" : "noncondensed ", type->noun);
}

bool list_command_members(Context *ctx, const SetName *pattern, ListedMembers *listed, Error *error)
{
    Arena *arena = &ctx->arena;
    Session *control = NULL;
    ListedSets sets;
    *listed = (ListedMembers){0};
    if (!read_sets(ctx, pattern, &control, &sets, error))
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
