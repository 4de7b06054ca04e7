#include "engine/admin/two_way.h"

#include "catalog/conflicts.h"
#include "catalog/progress.h"
#include "engine/admin/backlog.h"
#include "engine/admin/registrations.h"
#include "engine/admin/removal.h"
#include "engine/replica/enrol.h"

#include <inttypes.h>

bool two_way_check_company(const Member *member, const Members *others, Error *error)
{
    const bool is_replica = member->structure == STRUCTURE_REPLICA;
    for (size_t i = 0; i < others->count; i++) {
        const Member *other = &others->items[i];
        if (name_equal(&other->target, &member->target))
            continue;
        if (is_replica != (other->structure == STRUCTURE_REPLICA))
            error_set(error, MSG_NOT_TWO_WAY,
                      "%s would share a set with %s, and only one of them is a replica", member->target.name,
                      other->target.name);
        else if (is_replica && name_equal(&other->source, &member->source))
            error_set(error, MSG_NOT_TWO_WAY, "the set has a replica of %s already, which is %s",
                      member->source.name, other->target.name);
        else
            continue;
        return FAIL_ADVISING(error, "Put this member into a set of its own.");
    }
    return true;
}

static bool refuse(const Mapping *mapping, const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_NOT_TWO_WAY, "%s cannot have a replica: %s", mapping->from->name.name, why);
    return FAIL_ADVISING(error, "%s", advice);
}

bool two_way_check_member(const Mapping *mapping, const Registration *registration,
                          const Extension *extension, Error *error)
{
    Arena arena = {0};
    TextList key = {0};
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].is_key)
            texts_add(&arena, &key, mapping->columns.items[i].from->name);
    const bool is_unique = key.count > 0 && table_is_unique_on(mapping->from, &key);
    arena_free(&arena);

    if (same_database(mapping->source, mapping->target))
        return refuse(mapping, "the target is the same database", "Choose another target server.", error);
    if (!mapping->target->dialect->capture || !mapping->target->dialect->capture->install)
        return refuse(mapping, "dpr cannot capture changes on the target's engine",
                      "Make a read-only copy there.", error);
    if (mapping->tag.column)
        return refuse(mapping, "the master has no column for a tag",
                      "Give each replica its slice with --where.", error);
    if (!is_unique)
        return refuse(mapping, "it has no unique key to tell which row a change is for",
                      "Give it a primary key, or leave it out.", error);
    if (registration && (!registration->changes.name || !extension || extension->columns))
        return refuse(mapping, "it is not registered with triggers on all its columns",
                      "Alter its registration to CAPCOL(*ALL).", error);
    return !mapping->to || mapping->to->kind != TABLE_VIEW ||
           refuse(mapping, "the target is a view", "Choose a table.", error);
}

/* A set of the same name may have been removed while its master was out of reach. */
static bool forget_predecessor(const Subscription *subscription, Error *error)
{
    ProgressRow down;
    return progress_read(subscription->target, &subscription->key, &subscription->workspace->arena, &down,
                         error) &&
           (down.settled != NO_NUMBER ||
            (progress_delete(subscription->source, &subscription->key, error) &&
             conflicts_delete(subscription->source, &subscription->key, error) &&
             subscriber_delete(subscription->target, &subscription->key, error)));
}

bool two_way_store(Subscription *subscription, const Member *member, bool has_table, Error *error)
{
    SetRow *set = &subscription->set;
    const bool is_replica = member->structure == STRUCTURE_REPLICA;
    if (is_replica != text_equal(set->type, TWO_WAY_SET)) {
        set->type = is_replica ? TWO_WAY_SET : READ_ONLY_SET;
        if (!set_write_type(subscription->control, set, error) ||
            (is_replica && !forget_predecessor(subscription, error)))
            return false;
    }
    return !is_replica || !has_table || enrol_member(subscription, member, false, error);
}

bool two_way_remove(Subscription *subscription, const Members *members, bool whole_set, Error *error)
{
    Session *master = subscription->source;
    NameList tables = {0};
    if (!text_equal(subscription->set.type, TWO_WAY_SET))
        return true;
    for (size_t i = 0; i < members->count; i++)
        *LIST_PUSH(&subscription->workspace->arena, tables) = members->items[i].target;
    return (!subscription->target || (enrol_withdraw(subscription, members, whole_set, error) &&
                                      removal_release_sources(subscription->target, &tables, error))) &&
           (!master || !whole_set ||
            (progress_delete(master, &subscription->key, error) &&
             conflicts_delete(master, &subscription->key, error)));
}

bool two_way_check_removal(const Subscription *subscription, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    int64_t kept = 0;
    if (subscription->source && text_equal(subscription->set.type, TWO_WAY_SET) &&
        !conflicts_count(subscription->source, &subscription->key, &kept, error))
        return false;
    if (kept == 0)
        return true;
    error_set(error, MSG_CONFLICTS_KEPT, "the set %s keeps %" PRId64 " conflict%s",
              subscription_label(subscription, arena), kept, text_plural(kept));
    return FAIL_ADVISING(error, "Retry or dismiss what this shows first: dpr conflicts %s",
                         text_shell_word(arena, subscription->control->address.label));
}

/* A set whose capture is broken must still be removable, so a count that fails stops nothing. */
bool two_way_check_unsent(const Subscription *subscription, const Name *table, bool drops, Error *error)
{
    Session *replica = subscription->target;
    Arena *arena = &subscription->workspace->arena;
    Backlog unsent = {0};
    if (replica && text_equal(subscription->set.type, TWO_WAY_SET) &&
        !backlog_measure_replica(replica, subscription->key.control_id, &subscription->set, table, &unsent,
                                 error))
        error_clear(error);
    if (!replica || unsent.changes == 0)
        return true;
    const char *fact = arena_format(arena, "%s has %" PRId64 " change%s that the master has not got",
                                    replica->address.label, unsent.changes, text_plural(unsent.changes));
    if (!drops) {
        log_warning(replica->log, MSG_CONFLICTS_KEPT, "%s, and now never will.", fact);
        return true;
    }
    error_set(error, MSG_CONFLICTS_KEPT, "%s", fact);
    return FAIL_ADVISING(error, "Keep the target, or send them first: %s --once",
                         command_to_apply(&subscription->set, subscription->control->address.label, arena));
}

bool two_way_check_units(const Session *session, UnitChoice units, Error *error)
{
    if (units == UNITS_AS_THEY_ARE || (session->dialect->capture && session->dialect->capture->unit_part))
        return true;
    error_set(error, MSG_UNITS, "%s does not let you choose its units of work", session->address.label);
    return FAIL_ADVISING(error, "Leave --units out.");
}

bool two_way_set_units(Session *session, UnitChoice units, Error *error)
{
    return units == UNITS_AS_THEY_ARE || units_make_rows(session, units == UNITS_ROWS, error);
}

static bool generates_keys(const Table *table)
{
    const Index *key = table_key(table);
    for (size_t i = 0; key && i < table->columns.count; i++)
        if (table->columns.items[i].identity != IDENTITY_NONE &&
            index_has_column(key, table->columns.items[i].name))
            return true;
    return false;
}

void two_way_announce(const Subscription *subscription, const Table *const *tables, size_t count)
{
    Arena *arena = &subscription->workspace->arena;
    Session *replica = subscription->target;
    TextList numbered = {0};
    Error ignored = {0};
    bool rows = false;
    admin_announce_triggers(replica, count);
    if (replica->dialect->capture->gather_unit)
        log_notice(replica->log, MSG_UNITS,
                   "All that is committed on %s between two cycles is one transaction to its master, and one "
                   "conflict rejects all of it. "
                   "'dpr capture' on that server makes smaller ones.",
                   replica->address.label);
    if (replica->dialect->capture->unit_part && units_are_rows(replica, &rows, &ignored) && !rows)
        log_notice(replica->log, MSG_UNITS,
                   "All that is written to %s between two cycles is one transaction to its master, and one "
                   "conflict rejects all of it. "
                   "To end each of its transactions, the application runs: UPDATE " COUNTER_TABLE
                   " SET UOWID = UOWID + 1. "
                   "With --units row, each changed row stands alone.",
                   replica->address.label);
    error_clear(&ignored);

    for (size_t i = 0; i < count; i++)
        if (generates_keys(tables[i]))
            texts_add(arena, &numbered, tables[i]->name.name);
    if (numbered.count > 0)
        log_warning(replica->log, MSG_KEYS_COLLIDE,
                    "New rows of %s get their keys from a counter, so the master and the replica will give "
                    "one key to different rows. "
                    "Give each site keys of its own: a range, a site number in the key, or UUIDs.",
                    texts_join(arena, &numbered, ", "));
}
