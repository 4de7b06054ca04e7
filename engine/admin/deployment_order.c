/* The order in which a deployment can be made again. */
#include "engine/admin/deployment.h"

#include "engine/capture/offer.h"

enum {
    MOST_TOGETHER =
        2000 /* tables of one command, which keeps that far below the longest that a script may have */
};

typedef struct Planner {
    Deployment *deployment;
    Arena *arena;
} Planner;

TextList deployed_columns(const DeployedMember *member, Arena *arena)
{
    const MemberColumns *columns = &member->rows.columns;
    TextList names = {0};
    for (size_t i = 0; !text_equal(member->rows.member.all_columns, YES) && i < columns->count; i++)
        if (text_equal(columns->items[i].type, COLUMN_AFTER))
            texts_add(arena, &names, columns->items[i].expression);
    return names;
}

static void add_step(const Planner *planner, DeploymentStep step)
{
    *LIST_PUSH(planner->arena, planner->deployment->steps) = step;
}

static void settle_source(const Planner *planner, DeployedSource *source, bool implied)
{
    if (!source || source->is_done || source->is_implied != implied)
        return;
    source->is_done = true;
    add_step(planner, (DeploymentStep){.kind = STEP_SOURCE, .source = source});
}

static void settle_set(const Planner *planner, DeployedSet *set)
{
    if (!set->is_done && !set->is_implied)
        add_step(planner, (DeploymentStep){.kind = STEP_SET, .set = set});
    set->is_done = true;
}

/* Whether its table, or one that its view reads, is a target that is yet to be made. */
static bool awaits_table(const Planner *planner, const DeployedSource *source)
{
    const NameList below =
        source->extension ? offer_base_tables(source->extension, planner->arena) : (NameList){0};
    for (size_t i = 0; i < planner->deployment->members.count; i++) {
        const DeployedMember *member = planner->deployment->members.items[i];
        if (!member->is_done &&
            (member->registered == source || (names_find(&below, &member->rows.member.target) != NOT_FOUND &&
                                              text_equal(member->set->target->id, source->server->id))))
            return true;
    }
    return false;
}

/* Members read an internal CCD if they are added after it, and 'dpr replicate' registers only what is not
 * yet. */
static bool goes_before(const DeployedMember *first, const DeployedMember *second)
{
    if (second->is_internal)
        return !text_equal(first->rows.member.reads_ccd, YES);
    if (text_equal(second->rows.member.reads_ccd, YES))
        return first->is_internal;
    return first->by_replicate && !second->by_replicate && second->source->is_implied;
}

static bool is_ready(const Planner *planner, const DeployedMember *member)
{
    if (member->is_done || (member->set->is_implied && !member->set->is_done && !member->by_replicate))
        return false;
    for (size_t i = 0; member->source && i < planner->deployment->members.count; i++) {
        const DeployedMember *other = planner->deployment->members.items[i];
        if (other != member && !other->is_done && other->source == member->source &&
            goes_before(other, member))
            return false;
    }
    return !member->source || !awaits_table(planner, member->source);
}

static const char *options_of(const DeployedMember *member, Arena *arena)
{
    const Member *row = &member->rows.member;
    const TextList columns = deployed_columns(member, arena);
    const bool has_level = member->source && row->structure == STRUCTURE_REPLICA;
    return arena_format(arena, "%d %d %d %s %s %s %s %s", (int)row->structure,
                        has_level ? (int)member->source->options.conflict : 0,
                        text_equal(row->create_target, CREATE_NEVER), row->condensed, row->lower_names,
                        row->zero_dates, row->skips, texts_join(arena, &columns, "\n"));
}

/* A cast names its table in any letter case, and in any schema. */
static bool may_join(const DeployedMembers *group, const DeployedMember *member)
{
    Arena arena = {0};
    const DeployedMember *first = group->items[0];
    bool may = member->by_replicate && member->set == first->set && group->count < MOST_TOGETHER &&
               text_equal(member->rows.member.predicates, first->rows.member.predicates) &&
               text_equal(options_of(member, &arena), options_of(first, &arena));
    for (size_t i = 0; may && i < group->count; i++)
        may = !text_equal_fold(group->items[i]->rows.member.source.name, member->rows.member.source.name);
    arena_free(&arena);
    return may;
}

static bool lacks_parent(const Planner *planner, const DeployedMember *member)
{
    const DeployedMembers *all = &planner->deployment->members;
    for (size_t k = 0; member->by_replicate && member->table && k < member->table->foreign_keys.count; k++)
        for (size_t i = 0; i < all->count; i++)
            if (!all->items[i]->is_done && !all->items[i]->is_gathered && all->items[i]->by_replicate &&
                all->items[i]->set == member->set &&
                name_equal(&all->items[i]->rows.member.source, &member->table->foreign_keys.items[k].parent))
                return true;
    return false;
}

/* A new table gets its foreign keys only to those that are loaded with it or before it, so the others wait.
 */
static DeployedMembers gather(const Planner *planner, DeployedMember *first, bool forced)
{
    const DeployedMembers *all = &planner->deployment->members;
    DeployedMembers group = {0};
    *LIST_PUSH(planner->arena, group) = first;
    for (size_t i = 0; first->by_replicate && i < all->count; i++)
        if (!all->items[i]->is_done && may_join(&group, all->items[i]) && is_ready(planner, all->items[i]))
            *LIST_PUSH(planner->arena, group) = all->items[i];
    for (size_t i = 0; i < group.count; i++)
        group.items[i]->is_gathered = group.items[i]->is_tried = true;
    for (size_t before = 0; !forced && before != group.count;) {
        before = group.count;
        group.count = 0;
        for (size_t i = 0; i < before; i++) {
            group.items[i]->is_gathered = !lacks_parent(planner, group.items[i]);
            if (group.items[i]->is_gathered)
                group.items[group.count++] = group.items[i];
        }
    }
    return group;
}

static bool add_group(const Planner *planner, DeployedMembers group)
{
    if (group.count == 0)
        return false;
    const DeployedMember *first = group.items[0];
    for (size_t i = 0; i < group.count; i++)
        settle_source(planner, group.items[i]->source, false);
    settle_set(planner, first->set);
    add_step(planner, (DeploymentStep){.kind = first->by_replicate ? STEP_REPLICATE : STEP_MEMBER,
                                       .set = first->set,
                                       .members = group});
    for (size_t i = 0; i < group.count; i++) {
        DeployedMember *member = group.items[i];
        member->is_done = true;
        if (member->by_replicate)
            settle_source(planner, member->source, true);
        if (member->registers_target || member->rows.member.structure == STRUCTURE_REPLICA)
            settle_source(planner, member->registered, true);
        if (member->is_reshaped)
            add_step(planner, (DeploymentStep){.kind = STEP_MEMBER, .members = {&group.items[i], 1}});
    }
    return true;
}

/* Where members feed each other in a circle, one of their tables was there before any of them. */
static bool add_ready_members(const Planner *planner)
{
    const DeployedMembers *all = &planner->deployment->members;
    DeployedMember *waiting = NULL;
    bool added = false;
    for (size_t i = 0; i < all->count; i++)
        if (!all->items[i]->is_tried && is_ready(planner, all->items[i]))
            added = add_group(planner, gather(planner, all->items[i], false)) || added;
    for (size_t i = 0; i < all->count; i++) {
        DeployedMember *member = all->items[i];
        if (!member->is_done && (!waiting || (member->by_replicate && !waiting->by_replicate)))
            waiting = member;
        member->is_tried = false;
    }
    return waiting && (added || add_group(planner, gather(planner, waiting, true)));
}

void deployment_order(Deployment *deployment, Arena *arena)
{
    const Planner planner = {deployment, arena};
    for (size_t i = 0; i < deployment->sources.count; i++)
        if (!awaits_table(&planner, deployment->sources.items[i]))
            settle_source(&planner, deployment->sources.items[i], false);
    while (add_ready_members(&planner))
        continue;
    for (size_t i = 0; i < deployment->sources.count; i++)
        settle_source(&planner, deployment->sources.items[i], false);
    for (size_t i = 0; i < deployment->sources.count; i++)
        settle_source(&planner, deployment->sources.items[i], true);
    for (size_t i = 0; i < deployment->sets.count; i++) {
        DeployedSet *set = deployment->sets.items[i];
        settle_set(&planner, set);
        if (set->is_implied)
            add_step(&planner, (DeploymentStep){.kind = STEP_SET, .set = set});
    }
}
