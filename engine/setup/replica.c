#include "engine/setup/replica.h"

#include "catalog/conflicts.h"
#include "catalog/progress.h"
#include "engine/capture/backlog.h"
#include "engine/capture/capture.h"
#include "engine/capture/plain_capture.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/capture/source.h"
#include "engine/setup/sources.h"

#include <inttypes.h>

bool replica_check_other_members(const Member *member, const Members *others, Error *error)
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

bool replica_check_member(const Mapping *mapping, const Registration *registration,
                          const RegistrationExt *extension, Error *error)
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
    if (!capture_is_supported(mapping->target))
        return refuse(mapping, "dpr cannot capture changes on the target's engine",
                      "Make a read-only copy there.", error);
    if (mapping->tag.column)
        return refuse(mapping, "the master has no column for a tag",
                      "Give each replica its slice with --where.", error);
    if (!is_unique)
        return refuse(mapping, "it has no unique key to tell which row a change is for",
                      "Give it a primary key, or leave it out.", error);
    if (registration && (!registration_has_triggers(registration) || !extension || extension->columns))
        return refuse(mapping, "it is not registered with triggers on all its columns",
                      "Alter its registration to CAPCOL(*ALL).", error);
    return !mapping->to || mapping->to->kind != TABLE_VIEW ||
           refuse(mapping, "the target is a view", "Choose a table.", error);
}

/*
 * Deletes what an earlier set of the same name has left, if it was removed while its master was unreachable.
 */
static bool delete_stale_rows(const Subscription *subscription, Error *error)
{
    ProgressRow progress;
    return progress_read(subscription->target, &subscription->key, &subscription->ctx->arena, &progress,
                         error) &&
           (progress.settled != NO_NUMBER ||
            (progress_delete(subscription->source, &subscription->key, error) &&
             conflicts_delete(subscription->source, &subscription->key, error) &&
             subscriber_delete(subscription->target, &subscription->key, error)));
}

bool replica_store_member(Subscription *subscription, const Member *member, bool has_table, Error *error)
{
    SetRow *set = &subscription->set;
    const bool is_replica = member->structure == STRUCTURE_REPLICA;
    if (is_replica != (set->type == TWO_WAY_SET)) {
        set->type = is_replica ? TWO_WAY_SET : READ_ONLY_SET;
        if (!set_write_type(subscription->control, set, error) ||
            (is_replica && !delete_stale_rows(subscription, error)))
            return false;
    }
    return !is_replica || !has_table || replica_register_table(subscription, member, false, error);
}

static bool replica_unsubscribe(const Subscription *subscription, const Members *members, bool whole_set,
                                Error *error)
{
    bool ok = !whole_set || subscriber_delete(subscription->target, &subscription->key, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = store_delete(subscription->target, &prune_control_table,
                          &(PruneControl){.set = subscription->key, .target = members->items[i].source},
                          error);
    return ok;
}

bool replica_remove_members(Subscription *subscription, const Members *members, bool whole_set, Error *error)
{
    Session *master = subscription->source;
    NameList tables = {0};
    if (subscription->set.type != TWO_WAY_SET)
        return true;
    for (size_t i = 0; i < members->count; i++)
        *LIST_PUSH(&subscription->ctx->arena, tables) = members->items[i].target;
    return (!subscription->target || (replica_unsubscribe(subscription, members, whole_set, error) &&
                                      sources_release(subscription->target, &tables, error))) &&
           (!master || !whole_set ||
            (progress_delete(master, &subscription->key, error) &&
             conflicts_delete(master, &subscription->key, error)));
}

bool replica_check_no_conflicts(const Subscription *subscription, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    int64_t kept = 0;
    if (subscription->source && subscription->set.type == TWO_WAY_SET &&
        !conflicts_count(subscription->source, &subscription->key, &kept, error))
        return false;
    if (kept == 0)
        return true;
    error_set(error, MSG_CONFLICTS_KEPT, "the set %s keeps %" PRId64 " conflict%s",
              subscription_label(subscription, arena), kept, text_plural(kept));
    return FAIL_ADVISING(error, "Retry or dismiss what this shows first: dpr conflicts %s",
                         text_shell_word(arena, subscription->control->address.label));
}

/* A set whose capture is broken must still be removable, so a failure to count is ignored. */
bool replica_check_unsent(const Subscription *subscription, const Name *table, bool drops, Error *error)
{
    Session *replica = subscription->target;
    Arena *arena = &subscription->ctx->arena;
    Backlog unsent = {0};
    if (replica && subscription->set.type == TWO_WAY_SET &&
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

bool replica_check_units(const Session *session, UnitChoice units, Error *error)
{
    if (units == UNITS_AS_THEY_ARE || capture_has_marked_transactions(session))
        return true;
    error_set(error, MSG_UNITS, "%s does not let you choose its units of work", session->address.label);
    return FAIL_ADVISING(error, "Leave --units out.");
}

bool replica_set_units(Session *session, UnitChoice units, Error *error)
{
    return units == UNITS_AS_THEY_ARE || capture_set_row_transactions(session, units == UNITS_ROWS, error);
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

void replica_announce(const Subscription *subscription, const Table *const *tables, size_t count)
{
    Arena *arena = &subscription->ctx->arena;
    Session *replica = subscription->target;
    TextList numbered = {0};
    Error ignored = {0};
    bool rows = false;
    sources_announce_triggers(replica, count);
    if (!capture_knows_transactions(replica))
        log_notice(replica->log, MSG_UNITS,
                   "All that is committed on %s between two cycles is one transaction to its master, and one "
                   "conflict rejects all of it. "
                   "'dpr capture' on that server makes smaller ones.",
                   replica->address.label);
    if (capture_has_marked_transactions(replica) && capture_read_row_transactions(replica, &rows, &ignored) &&
        !rows)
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

static bool capture_table(Session *replica, const Name *table, Arena *arena, int64_t *start, Error *error)
{
    Registrations registrations;
    RegistrationExts extensions;
    if (!registrations_read(replica, arena, &registrations, error) ||
        !extensions_read(replica, arena, &extensions, error))
        return false;
    const Registration *present = registrations_find(&registrations, table);
    if (!present)
        return registration_add(
            replica, table,
            &(RegistrationOptions){.structure = STRUCTURE_REPLICA, .added_by = ADDED_BY_REPLICATE}, start,
            error);

    const RegistrationOptions options = options_read(present, extensions_find(&extensions, table), arena);
    if (!registration_has_triggers(present) || options.columns.count > 0) {
        error_set(error, MSG_NOT_TWO_WAY, "%s is registered on %s, but not with triggers on all its columns",
                  table->name, replica->address.label);
        return FAIL_ADVISING(error, "Alter that registration to CAPCOL(*ALL), or remove it.");
    }
    return capture_lock(replica, error) &&
           session_end(replica, capture_catch_up_locked(replica, start, error), error);
}

static bool subscribe_master(const Subscription *subscription, const Member *member, bool restart,
                             Arena *arena, Error *error)
{
    Session *replica = subscription->target;
    const Subscriber subscriber = {.set = subscription->key,
                                   .control_server = subscription->control->address.name,
                                   .target_server = subscription->set.source_server,
                                   .synchtime = NO_NUMBER};
    PruneControl prune_control = {.set = subscription->key,
                                  .target = member->source,
                                  .source = member->target,
                                  .control_server = subscriber.control_server,
                                  .target_server = subscriber.target_server,
                                  .target_structure = STRUCTURE_USER_TABLE,
                                  .synchtime = clock_now(),
                                  .joined = true,
                                  .reads_ccd = false};
    PruneControls prune_controls;
    Subscribers subscribers;
    if (!prune_controls_read(replica, &subscription->key, arena, &prune_controls, error) ||
        !subscribers_read(replica, &subscription->key, arena, &subscribers, error))
        return false;
    const PruneControl *present = prune_controls_find(&prune_controls, &member->source);
    if (!restart && present && name_equal(&present->source, &member->target))
        return true;
    const PlainNeed need = {member->target, member->source, false};
    bool changed = false;
    return capture_renew(replica, &(NameList){(Name[]){member->target}, 1}, error) &&
           plain_capture_fit(replica, &subscription->key, &need, 1, &changed, error) &&
           capture_table(replica, &member->target, arena, &prune_control.synchpoint, error) &&
           capture_take_checksum(replica, &member->target, error) &&
           store_replace(replica, &prune_control_table, &prune_control, error) &&
           (subscribers.count > 0 || store_insert(replica, &subscriber_table, &subscriber, 1, error));
}

bool replica_register_table(const Subscription *subscription, const Member *member, bool restart,
                            Error *error)
{
    Arena arena = {0};
    const bool ok = subscribe_master(subscription, member, restart, &arena, error);
    arena_free(&arena);
    return ok;
}

bool replica_prune(const Subscription *subscription, int64_t position, Error *error)
{
    Arena arena = {0};
    Subscribers own;
    const bool ok =
        subscribers_read(subscription->target, &subscription->key, &arena, &own, error) &&
        (own.count == 0 || position == NO_NUMBER || own.items[0].synchpoint == position ||
         subscriber_advance(subscription->target, &subscription->key, position, clock_now(), error)) &&
        capture_prune(subscription->target, error);
    arena_free(&arena);
    return ok;
}
