#include "engine/setup/replication.h"

#include "catalog/progress.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/load/target_table.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_lookup.h"
#include "engine/setup/set.h"
#include "engine/setup/sources.h"

static bool register_sources(ReplicationPlan *plan, Error *error)
{
    Session *source = plan->subscription.source;
    const RegistrationOptions options = {
        .added_by = ADDED_BY_REPLICATE,
        .for_histories =
            plan->two_way || (plan->request->structure && plan->request->structure != STRUCTURE_USER_COPY)};
    Registrations all;
    NameList missing = {0};
    if (!registrations_read(source, plan->arena, &all, error))
        return false;
    for (size_t i = 0; i < plan->selected_tables.count; i++) {
        const Name *table = &plan->selected_tables.items[i].from->name;
        if (!registrations_find(&all, table) && names_find(&missing, table) == NOT_FOUND)
            *LIST_PUSH(plan->arena, missing) = *table;
    }
    return registration_add_all(source, &missing, &options, plan->arena, &plan->registered, error);
}

/* The triggers record before images in any case, so a registration needs only a prefix to offer them. */
static bool add_before_images(ReplicationPlan *plan, PlannedMember *planned, Error *error)
{
    Session *source = plan->subscription.source;
    MemberRows *rows = &planned->rows;
    const size_t count = rows->columns.count;
    Registered origin;
    SourceTable table;
    TextList taken = {0};
    if (!registration_offer_before_images(source, &rows->member.source, error) ||
        !registered_read(source, &rows->member.source, plan->arena, &origin, error) ||
        !source_describe(source, origin, plan->arena, &table, error))
        return false;
    for (size_t i = 0; i < count; i++)
        texts_add(plan->arena, &taken, rows->columns.items[i].target_name);
    for (size_t i = 0; i < count; i++) {
        const MemberColumn row = rows->columns.items[i];
        const CapturedColumn *captured =
            row.type == COLUMN_AFTER ? source_table_column(&table, row.expression, false) : NULL;
        if (!captured || !table.before_images)
            continue;
        const char *name =
            member_before_name(plan->subscription.target, row.target_name, &taken, plan->arena);
        texts_add(plan->arena, &taken, name);
        member_rows_add(rows, COLUMN_BEFORE, captured->before, name, plan->arena)->cast = row.cast;
    }
    return true;
}

static bool add_all_before_images(ReplicationPlan *plan, Error *error)
{
    const PlannedMembers *const lists[] = {&plan->added, &plan->altered};
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0; i < lists[l]->count; i++)
            if (lists[l]->items[i].before_images && !add_before_images(plan, &lists[l]->items[i], error))
                return false;
    return true;
}

/* A table that is not loaded still needs the index by which changes find their rows. */
static bool store_member(Subscription *subscription, const PlannedMember *entry, Members *members,
                         Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Member *member = &entry->rows.member;
    const bool needs_index =
        member->state == MEMBER_LOADED && member_retention(member) != KEEP_ALL && !entry->skip_index;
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

static void move_to_qualifier(ReplicationPlan *plan, const char *qualifier)
{
    plan->subscription.key.qualifier = plan->subscription.set.qualifier = qualifier;
    for (size_t i = 0; i < plan->added.count; i++) {
        MemberRows *rows = &plan->added.items[i].rows;
        rows->member.qualifier = qualifier;
        for (size_t c = 0; c < rows->columns.count; c++)
            rows->columns.items[c].qualifier = qualifier;
    }
}

/*
 * Several sources may be set up into one target at once. The lock serializes them, and each then checks
 * again that its tag and its qualifier are free.
 */
static bool reserve_tag(ReplicationPlan *plan, Error *error)
{
    Subscription now = plan->subscription;
    const Table lock = {.name = session_control_name(now.control, LOCK_TABLE, plan->arena)};
    bool found = false;
    if (!session_lock(now.control, &lock, LOCK_TO_SEQUENCE, error) ||
        !replication_lookup_tags(&now, &plan->tags_in_use, error))
        return false;
    for (size_t i = 0; i < plan->added.count; i++)
        if (!member_tags_check_free(&plan->tags_in_use, plan->added.items[i].mapping, plan->arena, error))
            return false;
    if (plan->set_existed)
        return true;
    if (!replication_lookup_set(&now, now.source->address.name, plan->request->qualifier, plan->tag, &found,
                                error))
        return false;
    if (found) {
        error_set(error, MSG_SET_EXISTS, "another command has just joined these two databases as %s",
                  now.key.qualifier);
        return FAIL_ADVISING(error, "Run the command again.");
    }
    move_to_qualifier(plan, now.key.qualifier);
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

/* The conflict level belongs to the master's table, so only its first replica sets the default. */
static bool store_conflict_policy(ReplicationPlan *plan, Error *error)
{
    const ReplicateRequest *request = plan->request;
    Subscription *subscription = &plan->subscription;
    Registrations registrations;
    PruneControls prune_controls;
    if (!registrations_read(subscription->source, plan->arena, &registrations, error) ||
        !prune_controls_read(subscription->source, NULL, plan->arena, &prune_controls, error))
        return false;
    for (size_t i = 0; i < plan->selected_tables.count; i++) {
        const Name *table = &plan->selected_tables.items[i].from->name;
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

/*
 * Fills `table_rules` with the set's rules and this command's. Returns whether they differ from the stored
 * ones.
 */
static bool put_table_rule(const ReplicationPlan *plan, TableRules *table_rules)
{
    const ReplicateRequest *request = plan->request;
    const TableRule rule = {request->table_selection, plan->two_way ? 0 : request->structure,
                            request->history, request->data_only, request->before_images};
    *table_rules = plan->table_rules;
    return !request->selected_tables && plan->subscription.set.added_by == ADDED_BY_REPLICATE &&
           table_rules_put(table_rules, &rule, plan->arena);
}

static bool store_table_rules(ReplicationPlan *plan, Error *error)
{
    const Subscription *subscription = &plan->subscription;
    TableRules table_rules;
    for (size_t i = 0; i < plan->added.count; i++) {
        const Name *table = &plan->added.items[i].rows.member.source;
        if (table_rules_has_note(&plan->table_rules, NOTE_REMOVED_MEMBER, table) &&
            !table_rules_set_note(subscription, NOTE_REMOVED_MEMBER, table, false, error))
            return false;
    }
    plan->rules_changed = put_table_rule(plan, &table_rules);
    return !plan->rules_changed ||
           table_rules_store(subscription, table_rules.items, table_rules.count, error);
}

static bool store_rows(Subscription *subscription, void *context, Error *error)
{
    ReplicationPlan *plan = context;
    const PlannedMembers *const lists[] = {&plan->added, &plan->altered};
    Members members = {0};
    if (plan->tag.column && !reserve_tag(plan, error))
        return false;
    if (!(plan->set_existed ? set_write_servers(subscription->control, &subscription->set, error)
                            : set_store_draft(subscription, error)) ||
        (plan->request->table_selection.target_triggers &&
         !set_write_target_triggers(subscription->control, &subscription->set, error)) ||
        (plan->two_way && !store_conflict_policy(plan, error)) || !store_table_rules(plan, error))
        return false;
    for (size_t i = 0; i < plan->switched.count; i++)
        if (!member_write_skipping(subscription->control, &plan->switched.items[i], error))
            return false;
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0; i < lists[l]->count; i++)
            if (!store_member(subscription, &lists[l]->items[i], &members, error))
                return false;
    return (plan->set_existed || set_store_draft_at_source(subscription, error)) &&
           subscription_store_at_source(subscription, &members, error) &&
           subscription_store_at_source(subscription, &plan->members, error);
}

bool replication_set_up(ReplicationPlan *plan, Error *error)
{
    Subscription *subscription = &plan->subscription;
    Session *source = subscription->source;
    SetRow *set = &subscription->set;
    const bool converts = plan->request->wal && source->readers_block && source->dialect->unblock_readers &&
                          !subscription->ctx->dry_run;
    Session *replica = subscription->target;
    const bool converts_replica =
        plan->request->wal && plan->two_way && replica->readers_block && !subscription->ctx->dry_run;
    if ((converts && !source->dialect->unblock_readers(source, error)) ||
        (converts_replica && !replica->dialect->unblock_readers(replica, error)) ||
        (!plan->set_existed && !set_draft(subscription, ADDED_BY_REPLICATE, error)) ||
        !register_sources(plan, error) || !add_all_before_images(plan, error))
        return false;

    const bool renamed = !text_equal(set->source_server, source->address.name) ||
                         !text_equal(set->target_server, subscription->target->address.name);
    set->source_server = source->address.name;
    set->target_server = subscription->target->address.name;
    const TriggerMode triggers = plan->request->table_selection.target_triggers;
    const bool switches_triggers = triggers && triggers != set->target_triggers;
    set->target_triggers = triggers ? triggers : set->target_triggers;
    const bool has_policy = switches_triggers || plan->request->gives_level || plan->request->resolve ||
                            plan->request->units != UNITS_AS_THEY_ARE;
    TableRules table_rules;
    if (plan->set_existed && !renamed && !has_policy && !put_table_rule(plan, &table_rules) &&
        plan->added.count + plan->altered.count + plan->switched.count + plan->registered.count == 0)
        return true;
    plan->stored = set_run_in_transactions(subscription, store_rows, plan, error);
    return plan->stored;
}

/* Once the load has committed, the replication stays, whatever has failed since. */
static bool undo(ReplicationPlan *plan, Error *error)
{
    Subscription *subscription = &plan->subscription;
    ProgressRow progress;
    Members added = {0};
    for (size_t i = 0; i < plan->added.count; i++)
        *LIST_PUSH(plan->arena, added) = plan->added.items[i].rows.member;
    if (plan->stored) {
        if (!progress_read(subscription->target, &subscription->key, plan->arena, &progress, error))
            return false;
        if (progress.version != plan->version)
            return true;
        if ((plan->rules_changed &&
             !table_rules_store(subscription, plan->table_rules.items, plan->table_rules.count, error)) ||
            !removal_run(subscription, &added, !plan->set_existed, &(RemovalOptions){0}, error))
            return false;
    }
    return plan->registered.count == 0 || sources_release(subscription->source, &plan->registered, error);
}

bool replication_fail(ReplicationPlan *plan)
{
    const Context *ctx = plan->subscription.ctx;
    Error failure = {0};
    if (!ctx->dry_run && !undo(plan, &failure))
        log_warning(ctx->log, MSG_LEFT_BEHIND,
                    "The set-up could not be taken back: %s. 'dpr unreplicate --discard' removes it.",
                    buffer_text(&failure.text));
    error_clear(&failure);
    return false;
}

bool replication_add_tables(const Subscription *subscription, const ReplicateRequest *request, Error *error)
{
    ReplicateRequest own = *request;
    ReplicationPlan plan = {
        .request = &own, .subscription = *subscription, .arena = &subscription->ctx->arena};
    own.qualifier = subscription->key.qualifier;
    if (!replication_plan_read(&plan, error) || !replication_plan_make(&plan, NULL, error))
        return false;
    return (plan.set_existed || FAIL(error, MSG_NO_SET, "the set has been removed")) &&
           (replication_set_up(&plan, error) || replication_fail(&plan));
}
