#include "engine/schema/tables.h"

#include "engine/capture/lineage.h"

/* An engine may find a table under another spelling than it lists. */
static bool find_table(const Census *census, const Name *table, NameList *spoken_for, bool *exists,
                       Error *error)
{
    Session *source = census->subscription->source;
    const Name *alike = NULL;
    for (size_t i = 0; i < census->listing.count; i++) {
        const Name *listed = &census->listing.items[i].name;
        if (name_equal(listed, table)) {
            *LIST_PUSH(census->arena, *spoken_for) = *listed;
            *exists = true;
            return true;
        }
        if (text_equal(listed->schema, table->schema) && text_equal_fold(listed->name, table->name))
            alike = listed;
    }
    if (!source->dialect->schema->exists(source, table, exists, error))
        return false;
    if (*exists && alike)
        *LIST_PUSH(census->arena, *spoken_for) = *alike;
    return true;
}

/*
 * The triggers go with a renamed table. Where its new name is registered already, it has taken another's
 * place, as in a rebuild, and goes on as that one.
 */
static bool look_for(Census *census, const Member *member, const Interests *interests, NameList *spoken_for,
                     Error *error)
{
    const Interest *interest = interests_find(interests, &member->target);
    Departure departure = {member, interest ? interest->source : member->source, {0}};
    const Registration *registration = registrations_find(&census->registrations, &departure.registered);
    Bearer bearer = {0};
    bool exists = false;
    if (!find_table(census, &departure.registered, spoken_for, &exists, error) ||
        (!exists && registration &&
         !lineage_locate(census->subscription->source, &registration->changes, census->arena, &bearer,
                         error)))
        return false;
    /* Either dpr has begun to leave it, or the source was restored to before it came, which is no drop. */
    if (!registration && !remit_has_note(&census->remit, NOTE_FORMER, &member->source))
        return true;
    if (exists)
        departure.now = departure.registered;
    else if (bearer.table.name && !registrations_find(&census->registrations, &bearer.table))
        departure.now = bearer.table;
    if (!name_equal(&departure.now, &member->source) && !text_equal(member->state, MEMBER_DISABLED))
        *LIST_PUSH(census->arena, census->departures) = departure;
    return true;
}

const Mandate *census_find_mandate(const Census *census, const Name *table)
{
    const bool elsewhere = census->listing.spans_databases &&
                           !text_equal(table->schema, census->subscription->source->default_schema);
    return remit_find(&census->remit, census->subscription, table, elsewhere, census->arena);
}

/* A table that another set brings to the same server has been seen to, and two sets must not share a target.
 */
static bool leave_to_other_sets(Census *census, Error *error)
{
    const Subscription *subscription = census->subscription;
    NameList theirs = {0};
    Sets sets;
    if (!sets_read(subscription->control, NULL, NULL, census->arena, &sets, error))
        return false;
    for (size_t s = 0; s < sets.count; s++) {
        Members members = {0};
        const bool is_own = text_equal(sets.items[s].qualifier, subscription->key.qualifier) &&
                            text_equal(sets.items[s].name, subscription->set.name);
        if (!is_own && text_equal(sets.items[s].source_id, subscription->set.source_id) &&
            text_equal(sets.items[s].target_id, subscription->set.target_id) &&
            !members_read(subscription->control, &sets.items[s], census->arena, &members, error))
            return false;
        for (size_t i = 0; i < members.count; i++)
            *LIST_PUSH(census->arena, theirs) = members.items[i].source;
    }
    size_t kept = 0;
    for (size_t i = 0; i < census->arrivals.count; i++)
        if (names_find(&theirs, &census->arrivals.items[i]) == NOT_FOUND)
            census->arrivals.items[kept++] = census->arrivals.items[i];
    census->arrivals.count = kept;
    return true;
}

bool census_take(Subscription *subscription, Arena *arena, Census *census, Error *error)
{
    Session *source = subscription->source;
    Interests interests;
    NameList spoken_for = {0};
    *census = (Census){.subscription = subscription, .arena = arena};
    if (!members_read(subscription->control, &subscription->set, arena, &census->members, error) ||
        (text_equal(subscription->set.added_by, ADDED_BY_REPLICATE) &&
         !remit_read(subscription, arena, &census->remit, error)) ||
        !source->dialect->schema->list(source, arena, &census->listing, error) ||
        !registrations_read(source, arena, &census->registrations, error) ||
        !interests_read(source, &subscription->key, arena, &interests, error))
        return false;
    for (size_t i = 0; i < census->members.count; i++) {
        if (!look_for(census, &census->members.items[i], &interests, &spoken_for, error))
            return false;
        if (same_database(source, subscription->target))
            *LIST_PUSH(arena, spoken_for) = census->members.items[i].target;
    }
    for (size_t i = 0; census->departures.count == 0 && i < census->listing.count; i++) {
        const Listed *listed = &census->listing.items[i];
        if ((listed->kind == TABLE_PLAIN || listed->kind == TABLE_PARTITIONED) &&
            names_find(&spoken_for, &listed->name) == NOT_FOUND &&
            !remit_has_note(&census->remit, NOTE_WITHHELD, &listed->name) &&
            census_find_mandate(census, &listed->name))
            *LIST_PUSH(arena, census->arrivals) = listed->name;
    }
    return census->arrivals.count == 0 || leave_to_other_sets(census, error);
}

const char *census_sign(const Census *census)
{
    const Session *source = census->subscription->source;
    Sql text = session_sql(source);
    for (size_t i = 0; i < census->departures.count; i++)
        sql_add(&text, "%T %L;", &census->departures.items[i].member->target,
                census->departures.items[i].now.name);
    for (size_t i = 0; i < census->arrivals.count; i++)
        sql_add(&text, "%T;", &census->arrivals.items[i]);
    return sql_finish(&text, census->arena);
}
