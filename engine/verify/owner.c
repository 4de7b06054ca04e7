#include "engine/verify/owner.h"

#include "catalog/progress.h"
#include "engine/member/tags.h"

static bool refuse(const Mapping *mapping, const SetKey *set, const char *control, Arena *arena, Error *error)
{
    error_set(error, MSG_REPLICATED,
              "%s is written by the set %s/%s, and a repair must keep in step with that", mapping->label,
              set->qualifier, set->name);
    return FAIL_ADVISING(error, "Run: dpr verify --qual %s --control %s --repair",
                         text_shell_word(arena, set->qualifier), text_shell_word(arena, control));
}

/* The source knows its sets wherever their control server is, and a progress row shows that one leads here.
 */
static bool check_subscribers(Session *source, Session *target, const TransferList *transfers, Arena *arena,
                              Error *error)
{
    Interests interests;
    if (!interests_read(source, NULL, arena, &interests, error))
        return false;
    for (size_t t = 0; t < transfers->count; t++) {
        const Mapping *mapping = &transfers->items[t]->mapping;
        for (size_t i = 0; i < interests.count; i++) {
            const Interest *interest = &interests.items[i];
            ProgressRow progress = {0};
            if (name_equal(&interest->target, &mapping->target_name) &&
                !progress_read(target, &interest->set, arena, &progress, error))
                return false;
            if (progress.version > 0)
                return refuse(mapping, &interest->set, interest->control_server, arena, error);
        }
    }
    return true;
}

/* A set from another source may share the table, under another tag. */
static bool check_members(Session *target, const SetRow *set, const TransferList *transfers, Arena *arena,
                          Error *error)
{
    Members members;
    MemberColumns columns;
    if (!members_read(target, set, arena, &members, error) ||
        !member_columns_read(target, set, arena, &columns, error))
        return false;
    for (size_t i = 0; i < transfers->count; i++) {
        const Mapping *mapping = &transfers->items[i]->mapping;
        const Member *member = members_find(&members, &mapping->target_name);
        if (!member)
            continue;
        const MemberColumns own = member_columns_of(&columns, member);
        const Tag tag = tags_find(&own);
        if (!tag.column || !mapping->tag.column || text_equal(tag.value, mapping->tag.value))
            return refuse(mapping, &(SetKey){NULL, set->qualifier, set->name}, target->address.label, arena,
                          error);
    }
    return true;
}

bool owner_check_none(Session *source, Session *target, const TransferList *transfers, Arena *arena,
                      Error *error)
{
    const ServerRow *here = NULL;
    const ServerRow *there = NULL;
    Sets sets;
    if (!catalog_find(target, arena, &here, error))
        return false;
    if (!here)
        return true;
    if (!sets_read(target, NULL, NULL, arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++)
        if (text_equal(sets.items[i].target_id, here->id) &&
            !check_members(target, &sets.items[i], transfers, arena, error))
            return false;
    return catalog_find(source, arena, &there, error) &&
           (!there || check_subscribers(source, target, transfers, arena, error));
}
