/* Notices new, renamed and dropped source tables, and changes the set to match. */
#include "engine/schema/follow_tables.h"

#include "catalog/progress.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration.h"
#include "engine/capture/registry.h"
#include "engine/mapping/member_plan.h"
#include "engine/mapping/target_types.h"
#include "engine/schema/ddl.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication.h"
#include "engine/setup/replication_plan.h"
#include "engine/setup/sources.h"

/* ---- Finding the differences ---- */

/*
 * Adds the table to `known` as the listing spells it, which may differ in letter case from the stored name.
 */
static bool find_table(const TableChanges *found, const Name *table, NameList *known, bool *exists,
                       Error *error)
{
    Session *source = found->subscription->source;
    const Name *alike = NULL;
    for (size_t i = 0; i < found->listing.count; i++) {
        const Name *listed = &found->listing.items[i].name;
        if (name_equal(listed, table)) {
            *LIST_PUSH(found->arena, *known) = *listed;
            *exists = true;
            return true;
        }
        if (text_equal(listed->schema, table->schema) && text_equal_fold(listed->name, table->name))
            alike = listed;
    }
    if (!source->dialect->schema->exists(source, table, exists, error))
        return false;
    if (*exists && alike)
        *LIST_PUSH(found->arena, *known) = *alike;
    return true;
}

/*
 * Adds the member to the missing tables if its source was renamed or dropped. A renamed table is found by
 * its triggers. If its new name is registered already, it has replaced that table, as in a rebuild, and
 * counts as dropped here.
 */
static bool check_member_source(TableChanges *found, const Member *member,
                                const PruneControls *prune_controls, NameList *known, Error *error)
{
    const PruneControl *prune_control = prune_controls_find(prune_controls, &member->target);
    MissingTable missing = {member, prune_control ? prune_control->source : member->source, {0}};
    const Registration *registration = registrations_find(&found->registrations, &missing.registered);
    Name renamed = {0};
    bool exists = false;
    if (!find_table(found, &missing.registered, known, &exists, error) ||
        (!exists && registration &&
         !capture_locate_table(found->subscription->source, registration, found->arena, &renamed, error)))
        return false;
    /* Without a registration or a note of a removal under way, the source was restored from an older backup.
     * That is no drop. */
    if (!registration && !table_rules_has_note(&found->table_rules, NOTE_OLD_NAME, &member->source))
        return true;
    if (exists)
        missing.now = missing.registered;
    else if (renamed.name && !registrations_find(&found->registrations, &renamed))
        missing.now = renamed;
    if (!name_equal(&missing.now, &member->source) && member->state != MEMBER_DISABLED)
        *LIST_PUSH(found->arena, found->missing_tables) = missing;
    return true;
}

static const TableRule *find_rule(const TableChanges *found, const Name *table)
{
    const bool elsewhere = found->listing.spans_databases &&
                           !text_equal(table->schema, found->subscription->source->default_schema);
    return table_rules_find(&found->table_rules, found->subscription, table, elsewhere, found->arena);
}

/*
 * Leaves out the new tables that another set replicates to the same server, because two sets must not share
 * a target.
 */
static bool exclude_other_sets(TableChanges *found, Error *error)
{
    const Subscription *subscription = found->subscription;
    NameList theirs = {0};
    Sets sets;
    if (!sets_read(subscription->control, NULL, NULL, found->arena, &sets, error))
        return false;
    for (size_t s = 0; s < sets.count; s++) {
        Members members = {0};
        const bool is_own = text_equal(sets.items[s].qualifier, subscription->key.qualifier) &&
                            text_equal(sets.items[s].name, subscription->set.name);
        if (!is_own && text_equal(sets.items[s].source_id, subscription->set.source_id) &&
            text_equal(sets.items[s].target_id, subscription->set.target_id) &&
            !members_read(subscription->control, &sets.items[s], found->arena, &members, error))
            return false;
        for (size_t i = 0; i < members.count; i++)
            *LIST_PUSH(found->arena, theirs) = members.items[i].source;
    }
    size_t kept = 0;
    for (size_t i = 0; i < found->new_tables.count; i++)
        if (names_find(&theirs, &found->new_tables.items[i]) == NOT_FOUND)
            found->new_tables.items[kept++] = found->new_tables.items[i];
    found->new_tables.count = kept;
    return true;
}

/*
 * A listed table is new if it is no member's source, a table rule matches it, and the user has not removed
 * its member.
 */
bool follow_tables_find(Subscription *subscription, Arena *arena, TableChanges *found, Error *error)
{
    Session *source = subscription->source;
    PruneControls prune_controls;
    NameList known = {0};
    *found = (TableChanges){.subscription = subscription, .arena = arena};
    if (!members_read(subscription->control, &subscription->set, arena, &found->members, error) ||
        (subscription->set.added_by == ADDED_BY_REPLICATE &&
         !table_rules_read(subscription, arena, &found->table_rules, error)) ||
        !source->dialect->schema->list(source, arena, &found->listing, error) ||
        !registrations_read(source, arena, &found->registrations, error) ||
        !prune_controls_read(source, &subscription->key, arena, &prune_controls, error))
        return false;
    for (size_t i = 0; i < found->members.count; i++) {
        if (!check_member_source(found, &found->members.items[i], &prune_controls, &known, error))
            return false;
        if (same_database(source, subscription->target))
            *LIST_PUSH(arena, known) = found->members.items[i].target;
    }
    for (size_t i = 0; found->missing_tables.count == 0 && i < found->listing.count; i++) {
        const Listed *listed = &found->listing.items[i];
        if ((listed->kind == TABLE_PLAIN || listed->kind == TABLE_PARTITIONED) &&
            names_find(&known, &listed->name) == NOT_FOUND &&
            !table_rules_has_note(&found->table_rules, NOTE_REMOVED_MEMBER, &listed->name) &&
            find_rule(found, &listed->name))
            *LIST_PUSH(arena, found->new_tables) = listed->name;
    }
    return found->new_tables.count == 0 || exclude_other_sets(found, error);
}

const char *follow_tables_signature(const TableChanges *found)
{
    const Session *source = found->subscription->source;
    Sql text = session_sql(source);
    for (size_t i = 0; i < found->missing_tables.count; i++)
        sql_add(&text, "%T %L;", &found->missing_tables.items[i].member->target,
                found->missing_tables.items[i].now.name);
    for (size_t i = 0; i < found->new_tables.count; i++)
        sql_add(&text, "%T;", &found->new_tables.items[i]);
    return sql_finish(&text, found->arena);
}

/* ---- New tables ---- */

static bool add_new_table(const TableChanges *found, const Name *table, Error *error)
{
    const Subscription *subscription = found->subscription;
    const TableRule *rule = find_rule(found, table);
    SelectedTables selected_tables;
    if (!table_rules_route(rule, subscription, table, found->arena, &selected_tables, error))
        return false;
    ReplicateRequest request = {.table_selection = rule->table_selection,
                                .selected_tables = &selected_tables,
                                .structure = rule->structure,
                                .history = rule->history,
                                .before_images = rule->before_images,
                                .data_only = rule->data_only};
    if (!replication_add_tables(subscription, &request, error))
        return false;
    log_notice(subscription->ctx->log, MSG_SCHEMA_FOLLOWED, "The new table %s is replicated, as %s.",
               session_show(subscription->source, table, found->arena),
               session_show(subscription->target, &selected_tables.items[0].target, found->arena));
    return true;
}

bool follow_tables_add_new(const TableChanges *found, size_t *added, Error *error)
{
    const Subscription *subscription = found->subscription;
    for (size_t i = 0; i < found->new_tables.count; i++) {
        const Name *table = &found->new_tables.items[i];
        if (add_new_table(found, table, error)) {
            ++*added;
            continue;
        }
        if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
            return false;
        error->id = MSG_TABLE_NOT_TAKEN;
        error_prefix(error, "'dpr replicate' cannot take the new table %s",
                     session_show(subscription->source, table, found->arena));
        log_error(subscription->ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

/* ---- Renamed and dropped tables ---- */

/* dpr changes a member by itself only if the member takes all columns. */
static bool is_followed(const Member *member)
{
    return member->all_columns;
}

static const char *show_source(const TableChanges *found, const Name *table)
{
    return session_show(found->subscription->source, table, found->arena);
}

/* Copies the member's pruning control row to a new key, and keeps the old row. */
static bool copy_prune_control(const TableChanges *found, Session *server, const Name *key,
                               const Name *new_key, Error *error)
{
    PruneControls prune_controls;
    if (!prune_controls_read(server, &found->subscription->key, found->arena, &prune_controls, error))
        return false;
    const PruneControl *old = prune_controls_find(&prune_controls, key);
    if (!old || name_equal(key, new_key))
        return true;
    PruneControl copy = *old;
    copy.target = *new_key;
    return session_begin(server, ACCESS_WRITE, error) &&
           session_end(server, store_replace(server, &prune_control_table, &copy, error), error);
}

static bool drop_prune_control(const TableChanges *found, Session *server, const Name *key, Error *error)
{
    return store_delete(server, &prune_control_table,
                        &(PruneControl){.set = found->subscription->key, .target = *key}, error);
}

static bool store_moved(const TableChanges *found, const MissingTable *missing, const Name *target,
                        Error *error)
{
    const Subscription *subscription = found->subscription;
    Session *control = subscription->control;
    Members members;
    MemberColumns all;
    if (!set_lock(control, &subscription->set, error) ||
        !members_read(control, &subscription->set, found->arena, &members, error) ||
        !member_columns_read(control, &subscription->set, found->arena, &all, error))
        return false;
    const Member *old = members_find(&members, &missing->member->target);
    if (!old || !name_equal(&old->source, &missing->member->source))
        return true;
    MemberRows rows = {*old, member_columns_of(&all, old)};
    rows.member.source = missing->now;
    rows.member.target = *target;
    for (size_t i = 0; i < rows.columns.count; i++)
        rows.columns.items[i].target = *target;
    return member_delete(control, old, error) && member_rows_store(control, &rows, error) &&
           (found->table_rules.count == 0 ||
            (table_rules_set_note(subscription, NOTE_OLD_NAME, &old->source, true, error) &&
             table_rules_set_note(subscription, NOTE_NEW_NAME, &missing->now, true, error)));
}

/*
 * Source and target keep the member's rows under both names until the control server has committed, so a
 * kill at any point is safe.
 */
static bool move_member(const TableChanges *found, const MissingTable *missing, const Name *target,
                        Error *error)
{
    const Subscription *subscription = found->subscription;
    const Member *member = missing->member;
    Session *control = subscription->control;
    const bool is_replica = member->structure == STRUCTURE_REPLICA;
    return copy_prune_control(found, subscription->source, &member->target, target, error) &&
           (!is_replica ||
            copy_prune_control(found, subscription->target, &member->source, &missing->now, error)) &&
           session_begin(control, ACCESS_WRITE, error) &&
           session_end(control, store_moved(found, missing, target, error), error) &&
           (name_equal(&member->target, target) ||
            drop_prune_control(found, subscription->source, &member->target, error)) &&
           (!is_replica || drop_prune_control(found, subscription->target, &member->source, error));
}

static bool move_registration(const TableChanges *found, const MissingTable *missing, Error *error)
{
    return name_equal(&missing->registered, &missing->now) ||
           registration_move(found->subscription->source, &missing->registered, &missing->now, error);
}

/* A target keeps its name if other sources or a replica's application use it, or if the user chose it. */
static bool keeps_name(const TableChanges *found, const Member *member, bool *keeps, Error *error)
{
    const Subscription *subscription = found->subscription;
    MemberColumns all;
    if (!member_columns_read(subscription->control, &subscription->set, found->arena, &all, error))
        return false;
    const MemberColumns columns = member_columns_of(&all, member);
    *keeps = member_tags_find(&columns).column || member->structure == STRUCTURE_REPLICA ||
             !text_equal_fold(member->target.name, member->source.name) ||
             member->create_target == CREATION_NONE || !subscription->target->dialect->alters_tables;
    return true;
}

static bool rename_target(const TableChanges *found, const MissingTable *missing, Name *name, Error *error)
{
    Session *target = found->subscription->target;
    const SchemaOps *schema = target->dialect->schema;
    const Member *member = missing->member;
    const Name wanted = {member->target.schema, member->lower_names
                                                    ? text_lower(found->arena, missing->now.name)
                                                    : missing->now.name};
    DdlRunner ddl = {.target = target, .arena = found->arena};
    bool keeps = false;
    bool has_old = false;
    bool has_new = false;
    *name = member->target;
    if (!keeps_name(found, member, &keeps, error) ||
        !schema->exists(target, &member->target, &has_old, error) ||
        !schema->exists(target, &wanted, &has_new, error))
        return false;
    if (members_find(&found->members, &wanted) ||
        value_string(wanted.name).size > target->dialect->longest_name ||
        (has_old ? keeps || has_new : keeps && !has_new))
        return true;
    *name = wanted;
    return (!has_old ||
            ddl_run(&ddl, &member->target,
                    schema->rename_table(target, &member->target, wanted.name, found->arena), error)) &&
           skipped_move(target, &found->subscription->key, &member->target, wanted.name, error);
}

static bool follow_rename(const TableChanges *found, const MissingTable *missing, Error *error)
{
    const Subscription *subscription = found->subscription;
    const Member *member = missing->member;
    Name target;
    if (!move_registration(found, missing, error) || !rename_target(found, missing, &target, error) ||
        !move_member(found, missing, &target, error))
        return false;
    log_notice(subscription->ctx->log, MSG_SCHEMA_FOLLOWED,
               "The source table %s is now called %s, and its copy %s %s.",
               show_source(found, &member->source), show_source(found, &missing->now),
               name_equal(&target, &member->target) ? "keeps the name" : "is now called",
               session_show(subscription->target, &target, found->arena));
    return true;
}

static bool is_still_replicated(const TableChanges *found, const Name *target)
{
    for (size_t i = 0; i < found->missing_tables.count; i++)
        if (name_equal(&found->missing_tables.items[i].member->target, target) &&
            !found->missing_tables.items[i].now.name)
            return false;
    return members_find(&found->members, target) != NULL;
}

/*
 * Drops the foreign keys between a target that is no longer replicated and those that still are. Its rows
 * would block their changes, or be deleted by a cascade.
 */
static bool drop_foreign_keys(const TableChanges *found, const Member *member, Error *error)
{
    Session *target = found->subscription->target;
    DdlRunner ddl = {.target = target, .arena = found->arena};
    Table *table = NULL;
    if (!target->dialect->alters_tables || member->create_target == CREATION_NONE)
        return true;
    if (!target->dialect->schema->describe(target, &member->target, found->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < table->foreign_keys.count; i++) {
        const Name *parent = &table->foreign_keys.items[i].parent;
        if (!name_equal(parent, &table->name) && is_still_replicated(found, parent) &&
            !ddl_drop_foreign_keys(&ddl, &table->name, parent, NULL, error))
            return false;
    }
    for (size_t i = 0; table && i < table->referenced_by.count; i++) {
        const Name *child = &table->referenced_by.items[i].child;
        if (!name_equal(child, &table->name) && is_still_replicated(found, child) &&
            !ddl_drop_foreign_keys(&ddl, child, &table->name, NULL, error))
            return false;
    }
    return true;
}

/* The member is deleted last, so that a run that was killed finds the same missing table again. */
static bool remove_member(const TableChanges *found, const MissingTable *missing, Error *error)
{
    Subscription *subscription = found->subscription;
    Member member = *missing->member;
    Name table = missing->now.name ? missing->now : missing->registered;
    if (!drop_foreign_keys(found, &member, error) ||
        !table_rules_set_note(subscription, NOTE_OLD_NAME, &member.source, true, error) ||
        !table_rules_set_note(subscription, NOTE_ORPHANED_TARGET, &member.target,
                              !member_has_history(&member), error) ||
        (missing->now.name && !move_registration(found, missing, error)) ||
        !drop_prune_control(found, subscription->source, &member.target, error) ||
        !sources_release(subscription->source, &(NameList){&table, 1}, error) ||
        !removal_run(subscription, &(Members){&member, 1}, false, &(RemovalOptions){0}, error))
        return false;
    log_warning(subscription->ctx->log, MSG_SOURCE_DROPPED,
                "The source table %s %s. %s stays as it is, and is no longer replicated.",
                show_source(found, &member.source),
                missing->now.name ? arena_format(found->arena, "is now called %s, which was not chosen",
                                                 show_source(found, &missing->now))
                                  : "was dropped",
                session_show(subscription->target, &member.target, found->arena));
    return true;
}

/*
 * A table that was listed by name stays replicated under its new name. One that matched a wildcard must
 * still match a rule.
 */
static bool stays_chosen(const TableChanges *found, const MissingTable *missing)
{
    const Name *was = &missing->member->source;
    const TableRule *rule = find_rule(found, was);
    return !rule ||
           table_rules_find_entry(found->subscription->source, &rule->table_selection.tables, was,
                                  found->arena) ||
           find_rule(found, &missing->now);
}

static bool refuse_drop(const TableChanges *found, const Member *member, const char *why, Error *error)
{
    error_set(error, MSG_MEMBER_OUTDATED, "the source table %s is gone%s",
              show_source(found, &member->source), why);
    return FAIL_ADVISING(error, "Bring it back, or run: %s",
                         subscription_member_command(found->subscription, "remove", member, found->arena));
}

/* Any 'dpr member alter' picks up the source's new name, so the advice is one that changes nothing else. */
static bool refuse_rename(const TableChanges *found, const MissingTable *missing, Error *error)
{
    const Member *member = missing->member;
    error_set(error, MSG_MEMBER_OUTDATED, "the source table %s is now called %s",
              show_source(found, &member->source), show_source(found, &missing->now));
    return FAIL_ADVISING(error, "Undo that, or run: %s %s",
                         subscription_member_command(found->subscription, "alter", member, found->arena),
                         member->key_change ? "--key-change" : "--no-key-change");
}

static bool follow_member(const TableChanges *found, const MissingTable *missing, Error *error)
{
    const Subscription *subscription = found->subscription;
    const Member *member = missing->member;
    const Registration *registration = registrations_find(&found->registrations, &missing->registered);
    ProgressRow progress;
    Registrations now;
    if (!is_followed(member))
        return missing->now.name ? refuse_rename(found, missing, error)
                                 : refuse_drop(found, member, "", error);
    if (missing->now.name && (member->structure == STRUCTURE_REPLICA || stays_chosen(found, missing)))
        return follow_rename(found, missing, error);
    if (member->structure == STRUCTURE_REPLICA)
        return refuse_drop(found, member, ", and its replica may have changes for it", error);
    if (!member_has_history(member) || !registration)
        return remove_member(found, missing, error);
    if (!capture_catch_up(subscription->source, NULL, error) ||
        !registrations_read(subscription->source, found->arena, &now, error) ||
        !progress_read(subscription->target, &subscription->key, found->arena, &progress, error))
        return false;
    registration = registrations_find(&now, &missing->registered);
    return registration && registration_changed_since(registration, progress.synchpoint)
               ? refuse_drop(found, member, ", and its history lacks its last changes", error)
               : remove_member(found, missing, error);
}

bool follow_tables_missing(const TableChanges *found, Error *error)
{
    /* Dropped tables come first, while `found` still has the current names of the targets that their foreign
     * keys refer to. */
    for (size_t i = 0; i < found->missing_tables.count; i++)
        if (!found->missing_tables.items[i].now.name &&
            !follow_member(found, &found->missing_tables.items[i], error))
            return false;
    for (size_t i = 0; i < found->missing_tables.count; i++)
        if (found->missing_tables.items[i].now.name &&
            !follow_member(found, &found->missing_tables.items[i], error))
            return false;
    return true;
}

bool follow_tables_rename_source(Subscription *subscription, const Name *target, Error *error)
{
    TableChanges found;
    if (!follow_tables_find(subscription, &subscription->ctx->arena, &found, error))
        return false;
    for (size_t i = 0; i < found.missing_tables.count; i++) {
        const MissingTable *missing = &found.missing_tables.items[i];
        if (missing->now.name && name_equal(&missing->member->target, target))
            return move_registration(&found, missing, error) && move_member(&found, missing, target, error);
    }
    return true;
}
