#include "engine/setup/replication.h"

#include "catalog/progress.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/load/create_table.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_lookup.h"
#include "engine/setup/set.h"
#include "engine/setup/sources.h"

static bool register_sources(ReplicationPlan *setup, Error *error)
{
    Session *source = setup->subscription.source;
    const RegistrationOptions options = {.added_by = ADDED_BY_REPLICATE};
    Registrations all;
    int64_t start = 0;
    if (!registrations_read(source, setup->arena, &all, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++) {
        const Name *table = &setup->routes.items[i].from->name;
        if (registrations_find(&all, table) || names_find(&setup->registered, table) != NOT_FOUND)
            continue;
        if (!log_may_continue(source->log, error))
            return false;
        if (registration_add(source, table, &options, &start, error))
            *LIST_PUSH(setup->arena, setup->registered) = *table;
        else if (error->id != MSG_ALREADY_REGISTERED)
            return false;
        error_clear(error);
    }
    return true;
}

/* A table that is not loaded still needs the index by which changes find their rows. */
static bool store_member(Subscription *subscription, const PlannedMember *entry, Members *members,
                         Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Member *member = &entry->rows.member;
    const bool needs_index =
        member->state == MEMBER_LOADED && member_retention(member) != KEEP_ALL && !entry->spares_index;
    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, arena);
    TableWrite *table_write = write_set_add(&write_set, entry->mapping);
    *LIST_PUSH(arena, *members) = *member;
    const bool ok = member_rows_store(subscription->control, &entry->rows, error) &&
                    (!needs_index ||
                     (entry->mapping->slice ? target_table_ensure_shared_index(&write_set, table_write, error)
                                            : target_table_ensure_index(&write_set, table_write, error))) &&
                    replica_store_member(subscription, member, entry->mapping->to != NULL, error);
    write_set_free(&write_set);
    return ok;
}

static void move_to_qualifier(ReplicationPlan *setup, const char *qualifier)
{
    setup->subscription.key.qualifier = setup->subscription.set.qualifier = qualifier;
    for (size_t i = 0; i < setup->added.count; i++) {
        MemberRows *rows = &setup->added.items[i].rows;
        rows->member.qualifier = qualifier;
        for (size_t c = 0; c < rows->columns.count; c++)
            rows->columns.items[c].qualifier = qualifier;
    }
}

/* Many sources may be set up at once. They take turns here, and look again at what the others have taken. */
static bool claim_slices(ReplicationPlan *setup, Error *error)
{
    Subscription now = setup->subscription;
    const Table lock = {.name = session_control_name(now.control, LOCK_TABLE, setup->arena)};
    bool found = false;
    if (!session_lock(now.control, &lock, LOCK_TO_SEQUENCE, error) ||
        !replication_lookup_tags(&now, &setup->taken, error))
        return false;
    for (size_t i = 0; i < setup->added.count; i++)
        if (!tags_check_free(&setup->taken, setup->added.items[i].mapping, setup->arena, error))
            return false;
    if (setup->set_existed)
        return true;
    if (!replication_lookup_set(&now, now.source->address.name, setup->request->qualifier, setup->tag, &found,
                                error))
        return false;
    if (found) {
        error_set(error, MSG_SET_EXISTS, "another command has just joined these two databases as %s",
                  now.key.qualifier);
        return FAIL_ADVISING(error, "Run the command again.");
    }
    move_to_qualifier(setup, now.key.qualifier);
    return true;
}

static bool has_replica(const PruneControls *prune_controls, const Name *table)
{
    for (size_t i = 0; i < prune_controls->count; i++)
        if (prune_controls->items[i].target_structure == STRUCTURE_REPLICA &&
            name_equal(&prune_controls->items[i].source, table))
            return true;
    return false;
}

/* The level belongs to the master's table, so only its first replica brings the default. */
static bool store_policy(ReplicationPlan *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    Subscription *subscription = &setup->subscription;
    Registrations registrations;
    PruneControls prune_controls;
    if (!registrations_read(subscription->source, setup->arena, &registrations, error) ||
        !prune_controls_read(subscription->source, NULL, setup->arena, &prune_controls, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++) {
        const Name *table = &setup->routes.items[i].from->name;
        const Registration *registration = registrations_find(&registrations, table);
        const bool lacks_level = registration && registration->conflict_level == CONFLICT_NONE &&
                                 !has_replica(&prune_controls, table);
        if ((request->gives_level || lacks_level) &&
            !registration_set_level(subscription->source, table,
                                    request->gives_level ? request->level : CONFLICT_STANDARD, error))
            return false;
    }
    subscription->set.resolve = request->resolve ? request->resolve : subscription->set.resolve;
    return set_write_resolution(subscription->control, &subscription->set, error) &&
           replica_set_units(subscription->target, request->units, error);
}

/* Returns whether this command changes what the set is to take from now on. */
static bool amend_table_rules(const ReplicationPlan *setup, TableRules *table_rules)
{
    const ReplicateRequest *request = setup->request;
    const TableRule table_rule = {request->choice, setup->two_way ? 0 : request->structure, request->history,
                                  request->data_only};
    *table_rules = setup->table_rules;
    return !request->routes && setup->subscription.set.added_by == ADDED_BY_REPLICATE &&
           table_rules_put(table_rules, &table_rule, setup->arena);
}

static bool store_table_rules(ReplicationPlan *setup, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    TableRules table_rules;
    for (size_t i = 0; i < setup->added.count; i++) {
        const Name *table = &setup->added.items[i].rows.member.source;
        if (table_rules_has_note(&setup->table_rules, NOTE_REMOVED_MEMBER, table) &&
            !table_rules_set_note(subscription, NOTE_REMOVED_MEMBER, table, false, error))
            return false;
    }
    setup->amended = amend_table_rules(setup, &table_rules);
    return !setup->amended || table_rules_store(subscription, table_rules.items, table_rules.count, error);
}

static bool store_rows(Subscription *subscription, void *context, Error *error)
{
    ReplicationPlan *setup = context;
    const PlannedMembers *const lists[] = {&setup->added, &setup->altered};
    Members members = {0};
    if (setup->tag.column && !claim_slices(setup, error))
        return false;
    if (!(setup->set_existed ? set_write_servers(subscription->control, &subscription->set, error)
                             : set_store_draft(subscription, error)) ||
        (setup->request->choice.target_triggers &&
         !set_write_target_triggers(subscription->control, &subscription->set, error)) ||
        (setup->two_way && !store_policy(setup, error)) || !store_table_rules(setup, error))
        return false;
    for (size_t i = 0; i < setup->switched.count; i++)
        if (!member_write_skipping(subscription->control, &setup->switched.items[i], error))
            return false;
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0; i < lists[l]->count; i++)
            if (!store_member(subscription, &lists[l]->items[i], &members, error))
                return false;
    return subscription_store_at_source(subscription, &members, error) &&
           subscription_store_at_source(subscription, &setup->members, error);
}

bool replication_set_up(ReplicationPlan *setup, Error *error)
{
    Subscription *subscription = &setup->subscription;
    Session *source = subscription->source;
    SetRow *set = &subscription->set;
    const bool converts = setup->request->wal && source->readers_block && source->dialect->unblock_readers &&
                          !subscription->ctx->dry_run;
    Session *replica = subscription->target;
    const bool converts_replica =
        setup->request->wal && setup->two_way && replica->readers_block && !subscription->ctx->dry_run;
    if ((converts && !source->dialect->unblock_readers(source, error)) ||
        (converts_replica && !replica->dialect->unblock_readers(replica, error)) ||
        (!setup->set_existed && !set_draft(subscription, ADDED_BY_REPLICATE, error)) ||
        !register_sources(setup, error))
        return false;

    const bool renamed = !text_equal(set->source_server, source->address.name) ||
                         !text_equal(set->target_server, subscription->target->address.name);
    set->source_server = source->address.name;
    set->target_server = subscription->target->address.name;
    const TriggerMode triggers = setup->request->choice.target_triggers;
    const bool switches_triggers = triggers && triggers != set->target_triggers;
    set->target_triggers = triggers ? triggers : set->target_triggers;
    const bool has_policy = switches_triggers || setup->request->gives_level || setup->request->resolve ||
                            setup->request->units != UNITS_AS_THEY_ARE;
    TableRules table_rules;
    if (setup->set_existed && !renamed && !has_policy && !amend_table_rules(setup, &table_rules) &&
        setup->added.count + setup->altered.count + setup->switched.count + setup->registered.count == 0)
        return true;
    setup->stored = set_run_in_transactions(subscription, store_rows, setup, error);
    return setup->stored;
}

/* Once the load has committed, the replication stands, whatever has failed since. */
static bool take_back(ReplicationPlan *setup, Error *error)
{
    Subscription *subscription = &setup->subscription;
    ProgressRow progress;
    Members added = {0};
    for (size_t i = 0; i < setup->added.count; i++)
        *LIST_PUSH(setup->arena, added) = setup->added.items[i].rows.member;
    if (setup->stored) {
        if (!progress_read(subscription->target, &subscription->key, setup->arena, &progress, error))
            return false;
        if (progress.version != setup->version)
            return true;
        if ((setup->amended &&
             !table_rules_store(subscription, setup->table_rules.items, setup->table_rules.count, error)) ||
            !removal_run(subscription, &added, !setup->set_existed, &(Removal){0}, error))
            return false;
    }
    return setup->registered.count == 0 || sources_release(subscription->source, &setup->registered, error);
}

bool replication_fail(ReplicationPlan *setup)
{
    const Context *ctx = setup->subscription.ctx;
    Error stuck = {0};
    if (!ctx->dry_run && !take_back(setup, &stuck))
        log_warning(ctx->log, MSG_LEFT_BEHIND,
                    "The set-up could not be taken back: %s. 'dpr unreplicate --discard' removes it.",
                    buffer_text(&stuck.text));
    error_clear(&stuck);
    return false;
}

bool replication_add_tables(const Subscription *subscription, const ReplicateRequest *request, Error *error)
{
    ReplicateRequest own = *request;
    ReplicationPlan setup = {
        .request = &own, .subscription = *subscription, .arena = &subscription->ctx->arena};
    own.qualifier = subscription->key.qualifier;
    if (!replication_plan_read(&setup, error) || !replication_plan_make(&setup, NULL, error))
        return false;
    return (setup.set_existed || FAIL(error, MSG_NO_SET, "the set has been removed")) &&
           (replication_set_up(&setup, error) || replication_fail(&setup));
}
