#include "engine/setup/removal.h"

#include "catalog/progress.h"
#include "catalog/source.h"
#include "engine/capture/registration.h"
#include "engine/load/target_table.h"
#include "engine/mapping/member_plan.h"
#include "engine/setup/replica.h"
#include "engine/setup/set.h"
#include "engine/setup/table_rules.h"
#include "engine/write/target_triggers.h"

static bool continue_without(const Subscription *subscription, Session **session, bool needed, Error *error)
{
    *session = NULL;
    if (needed || error->id == MSG_NEWER_FORMAT || error->id == MSG_INTERRUPTED)
        return false;
    log_warning(subscription->ctx->log, MSG_LEFT_BEHIND,
                "Whatever the set has on that server stays there: %s.", buffer_text(&error->text));
    error_clear(error);
    return true;
}

bool removal_open_servers(Subscription *subscription, const RemovalOptions *removal, Error *error)
{
    const bool needs_target = removal->drop_targets || removal->unregister_targets;
    return (subscription_open_target(subscription, error) ||
            continue_without(subscription, &subscription->target, needs_target, error)) &&
           (subscription_open_source(subscription, error) ||
            continue_without(subscription, &subscription->source, false, error));
}

typedef struct RemovalWork {
    const Members *members;
    bool whole_set;
    const RemovalOptions *removal;
} RemovalWork;

static bool is_referred_to(const Table *table, Table *const *tables, size_t count)
{
    for (size_t k = 0; k < table->referenced_by.count; k++)
        for (size_t i = 0; i < count; i++)
            if (tables[i] && tables[i] != table &&
                name_equal(&table->referenced_by.items[k].child, &tables[i]->name))
                return true;
    return false;
}

/*
 * Drops children before their parents. Tables that remain refer to each other, and are dropped in one
 * statement if the engine can.
 */
static bool drop_tables(Session *target, Table **tables, size_t count, Error *error)
{
    const char *defer = target->dialect->rows->defer_constraints;
    if (defer && !session_execute(target, error, "%s", defer))
        return false;
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (size_t i = 0; i < count; i++) {
            if (!tables[i] || is_referred_to(tables[i], tables, count))
                continue;
            if (!session_execute(target, error,
                                 tables[i]->kind == TABLE_VIEW ? "DROP VIEW %T" : "DROP TABLE %T",
                                 &tables[i]->name))
                return false;
            tables[i] = NULL;
            dropped = true;
        }
    }

    Sql sql = session_sql(target);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (tables[i] && target->dialect->drops_tables_together)
            sql_add(&sql, sql.text.size ? ", %T" : "DROP TABLE %T", &tables[i]->name);
        else if (tables[i])
            ok = session_execute(target, error, "DROP TABLE %T", &tables[i]->name);
    }
    return ok && (sql.text.size == 0 || session_execute_sql(target, &sql, NULL, error));
}

static bool unregister_target(Session *target, const Registrations *registered, const Name *table,
                              const RemovalOptions *removal, Error *error)
{
    if (!registrations_find(registered, table) || !(removal->unregister_targets || removal->drop_targets))
        return true;
    return registration_remove(target, table, error);
}

static bool clean_up_target(const Subscription *subscription, const RemovalWork *work, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Session *target = subscription->target;
    Table **tables = ARENA_ARRAY(arena, Table *, work->members->count);
    Registrations registered;
    if (!registrations_read(target, arena, &registered, error))
        return false;
    for (size_t i = 0; i < work->members->count; i++) {
        const Name *name = &work->members->items[i].target;
        if ((registrations_find_ccd(&registered, name) && !registration_detach_ccd(target, name, error)) ||
            !unregister_target(target, &registered, name, work->removal, error) ||
            !target->dialect->schema->describe(target, name, arena, &tables[i], error) ||
            (tables[i] && !target_table_drop_row_index(target, tables[i], error)))
            return false;
    }
    return (!work->removal->drop_targets || drop_tables(target, tables, work->members->count, error)) &&
           (!work->whole_set || progress_delete(target, &subscription->key, error));
}

static bool check_not_shared(const Subscription *subscription, const Members *members, Error *error)
{
    MemberColumns all;
    if (!member_columns_read(subscription->control, &subscription->set, &subscription->ctx->arena, &all,
                             error))
        return false;
    for (size_t i = 0; i < members->count; i++) {
        const MemberColumns columns = member_columns_of(&all, &members->items[i]);
        if (!member_tags_find(&columns).column)
            continue;
        error_set(error, MSG_OTHER_TAG,
                  "%s is shared under --tag, so dropping it would take other sources' rows along",
                  members->items[i].target.name);
        return FAIL_ADVISING(error, "Remove the member without dropping its target.");
    }
    return true;
}

static bool remove_rows(Subscription *subscription, void *context, Error *error)
{
    const RemovalWork *work = context;
    Session *source = subscription->source;
    if (work->removal->drop_targets && !check_not_shared(subscription, work->members, error))
        return false;
    if (!replica_remove_members(subscription, work->members, work->whole_set, error) ||
        (subscription->target && !clean_up_target(subscription, work, error)))
        return false;
    if (work->whole_set)
        return set_delete(subscription->control, &subscription->set, error) &&
               (!source || subscriber_delete(source, &subscription->key, error));

    for (size_t i = 0; i < work->members->count; i++) {
        const Member *member = &work->members->items[i];
        if ((source &&
             !store_delete(source, &prune_control_table,
                           &(PruneControl){.set = subscription->key, .target = member->target}, error)) ||
            (work->removal->stays_removed && !table_rules_note_removed(subscription, member, error)) ||
            !member_delete(subscription->control, member, error))
            return false;
    }
    return true;
}

bool removal_restore_triggers(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    NameList targets = {0};
    NameList masters = {0};
    for (size_t i = 0; i < members->count; i++) {
        *LIST_PUSH(arena, targets) = members->items[i].target;
        if (members->items[i].structure == STRUCTURE_REPLICA)
            *LIST_PUSH(arena, masters) = members->items[i].source;
    }
    return (!subscription->target || target_triggers_restore(subscription->target, &targets, error)) &&
           (!subscription->source || target_triggers_restore(subscription->source, &masters, error));
}

bool removal_run(Subscription *subscription, const Members *members, bool whole_set,
                 const RemovalOptions *removal, Error *error)
{
    /* The triggers are restored first, so that a killed command still finds the set when it is run again. */
    return removal_restore_triggers(subscription, members, error) &&
           set_run_in_transactions(subscription, remove_rows, &(RemovalWork){members, whole_set, removal},
                                   error);
}
