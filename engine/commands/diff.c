#include "engine/commands/diff.h"

#include "engine/schema/outdated_member.h"
#include "engine/setup/set.h"

/* A target that lacks columns cannot be bound, and that is one of the things to report. */
static bool make_mapping(Context *ctx, Session *source, Session *target, const SelectedTable *selected,
                         bool lower_names, Mapping **mapping, Error *error)
{
    if (table_selection_make_mapping(source, target, selected, lower_names, false, &ctx->arena, mapping,
                                     error))
        return true;
    if (error->id != MSG_TARGET_COLUMNS)
        return false;
    error_clear(error);
    const Index *key = table_key(selected->from);
    const TextList columns =
        key && selected->key.count == 0 ? index_columns(key, &ctx->arena) : selected->key;
    mapping_set_key(*mapping, &columns);
    return true;
}

bool diff_command_tables(Context *ctx, const TableSelection *table_selection, SchemaDifferences *differences,
                         Error *error)
{
    Session *source = NULL;
    Session *target = NULL;
    SelectedTables selected;
    Mappings mappings = {0};
    if (!context_open(ctx, table_selection->source, OPEN_EXISTING, &source, error) ||
        !context_open(ctx, table_selection->target, OPEN_EXISTING, &target, error) ||
        !table_selection_resolve(source, target, table_selection, &ctx->arena, &selected, NULL, error))
        return false;
    for (size_t i = 0; i < selected.count; i++) {
        Mapping *mapping = NULL;
        if (!make_mapping(ctx, source, target, &selected.items[i], table_selection->lower_names, &mapping,
                          error))
            return false;
        if (selected.items[i].key.count > 0)
            mapping->creation = CREATION_BARE;
        *LIST_PUSH(&ctx->arena, mappings) = mapping;
    }
    return schema_differences_find(ctx, mappings, false, differences, error);
}

/* Marks in `named` which of the choice's tables the set has. */
static bool compare_set(Context *ctx, const SetChoice *choice, const char *set, bool *named,
                        SchemaDifferences *differences, Error *error)
{
    Subscription subscription;
    Members members;
    NameList chosen = {0};
    if (!set_find_by_name(ctx, &(SetName){choice->control, choice->qualifier, set}, &subscription, error) ||
        !subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error))
        return false;
    for (size_t i = 0; i < choice->tables.count; i++) {
        const Member *member = NULL;
        if (!set_find_member(&subscription, &members, choice->tables.items[i], &member, error) &&
            error->id != MSG_NO_MEMBER)
            return false;
        error_clear(error);
        named[i] = named[i] || member;
        if (member)
            *LIST_PUSH(&ctx->arena, chosen) = member->target;
    }
    return outdated_members_warn(&subscription, error) &&
           schema_differences_of_set(&subscription, choice->tables.count > 0 ? &chosen : NULL, differences,
                                     error);
}

bool diff_command_sets(Context *ctx, const SetChoice *choice, SchemaDifferences *differences, Error *error)
{
    bool *named = ARENA_ARRAY(&ctx->arena, bool, choice->tables.count);
    TextList sets = {0};
    bool ok = set_choice_list(ctx, choice, &sets, error);
    for (size_t i = 0; ok && i < sets.count; i++)
        ok = compare_set(ctx, choice, sets.items[i], named, differences, error);
    return ok && set_choice_check_named(choice, named, error);
}
