#include "engine/commands/replicate.h"

#include "catalog/progress.h"
#include "engine/capture/registration.h"
#include "engine/commands/register.h"
#include "engine/commands/unreplicate.h"
#include "engine/load/create_table.h"
#include "engine/load/table_selection.h"
#include "engine/schema/follow_tables.h"
#include "engine/service/launcher.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_plan.h"
#include "engine/setup/table_rules.h"
#include "engine/sql/expression.h"

/*
 * Everything is checked before anything is written. Then come the registrations, the control rows and the
 * first cycle, in an order in which a second run picks up wherever the first was killed.
 */

static bool register_sources(Setup *setup, Error *error)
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
                    two_way_store(subscription, member, entry->mapping->to != NULL, error);
    write_set_free(&write_set);
    return ok;
}

static void move_to_qualifier(Setup *setup, const char *qualifier)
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
static bool claim_slices(Setup *setup, Error *error)
{
    Subscription now = setup->subscription;
    const Table lock = {.name = session_control_name(now.control, LOCK_TABLE, setup->arena)};
    bool found = false;
    if (!session_lock(now.control, &lock, LOCK_TO_SEQUENCE, error) ||
        !pairing_read_tags(&now, &setup->taken, error))
        return false;
    for (size_t i = 0; i < setup->added.count; i++)
        if (!tags_check_free(&setup->taken, setup->added.items[i].mapping, setup->arena, error))
            return false;
    if (setup->set_existed)
        return true;
    if (!pairing_find(&now, now.source->address.name, setup->request->qualifier, setup->tag, &found, error))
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
static bool store_policy(Setup *setup, Error *error)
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
           two_way_set_units(subscription->target, request->units, error);
}

/* Returns whether this command changes what the set is to take from now on. */
static bool amend_table_rules(const Setup *setup, TableRules *table_rules)
{
    const ReplicateRequest *request = setup->request;
    const TableRule table_rule = {request->choice, setup->two_way ? 0 : request->structure, request->history,
                                  request->data_only};
    *table_rules = setup->table_rules;
    return !request->routes && setup->subscription.set.added_by == ADDED_BY_REPLICATE &&
           table_rules_amend(table_rules, &table_rule, setup->arena);
}

static bool store_table_rules(Setup *setup, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    TableRules table_rules;
    for (size_t i = 0; i < setup->added.count; i++) {
        const Name *table = &setup->added.items[i].rows.member.source;
        if (table_rules_has_note(&setup->table_rules, NOTE_WITHHELD, table) &&
            !table_rules_note(subscription, NOTE_WITHHELD, table, false, error))
            return false;
    }
    setup->amended = amend_table_rules(setup, &table_rules);
    return !setup->amended || table_rules_store(subscription, table_rules.items, table_rules.count, error);
}

static bool store_rows(Subscription *subscription, void *context, Error *error)
{
    Setup *setup = context;
    const PlannedMembers *const lists[] = {&setup->added, &setup->altered};
    Members members = {0};
    if (setup->tag.column && !claim_slices(setup, error))
        return false;
    if (!(setup->set_existed ? set_write_servers(subscription->control, &subscription->set, error)
                             : subscription_store(subscription, error)) ||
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

static bool set_up(Setup *setup, Error *error)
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
        (!setup->set_existed && !subscription_draft(subscription, ADDED_BY_REPLICATE, error)) ||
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
    setup->stored = subscription_change(subscription, store_rows, setup, error);
    return setup->stored;
}

/* Once the load has committed, the replication stands, whatever has failed since. */
static bool take_back(Setup *setup, Error *error)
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
    return setup->registered.count == 0 ||
           removal_release_sources(subscription->source, &setup->registered, error);
}

static void announce(const Setup *setup)
{
    const ReplicateRequest *request = setup->request;
    const Subscription *subscription = &setup->subscription;
    Arena *arena = setup->arena;
    const char *control = text_shell_word(arena, subscription->control->address.label);
    const char *both =
        arena_format(arena, "%s %s", text_shell_word(arena, subscription->source->address.label),
                     text_shell_word(arena, subscription->target->address.label));

    if (setup->registered.count > 0)
        admin_announce_triggers(subscription->source, setup->registered.count);
    const Table **tables = ARENA_ARRAY(arena, const Table *, setup->added.count);
    for (size_t i = 0; i < setup->added.count; i++)
        tables[i] = setup->added.items[i].mapping->from;
    if (setup->two_way && setup->added.count > 0)
        two_way_announce(subscription, tables, setup->added.count);
    log_notice(subscription->ctx->log, MSG_REPLICATING,
               "The Apply qualifier is %s.\n  status:  dpr status %s\n  verify:  dpr verify --qual %s "
               "--control %s\n  removal: "
               "dpr unreplicate %s%s%s",
               subscription->key.qualifier, control, text_shell_word(arena, subscription->key.qualifier),
               control, both, request->control ? " --control " : "", request->control ? control : "");
    if (request->choice.where &&
        expression_has_subquery(request->choice.where, subscription->source->dialect->token_rules))
        log_warning(subscription->ctx->log, MSG_SUBQUERY,
                    "--where holds a subquery. It is evaluated when the filtered row changes, and not when "
                    "the subquery's own tables do.");
    subscription_warn_of_passwords(subscription);
}

static bool run_first_cycle(const Setup *setup, Summary *summary, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    if (subscription->set.activate == ACTIVATE_OFF) {
        log_warning(subscription->ctx->log, MSG_INACTIVE, "The set is inactive. To go on, run: %s",
                    subscription_command(subscription, "set activate", setup->arena));
        return true;
    }
    /* Where nothing is new, a worker runs the cycle itself, and outlasts a failure. */
    return (!setup->request->once && setup->added.count == 0) ||
           cycle_run_once(subscription, NULL, setup->added.count > 0, summary, error);
}

static bool give_up(Setup *setup)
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

bool admin_check_replicate(Context *ctx, const ReplicateRequest *request, Error *error)
{
    Setup setup = {.request = request, .subscription = {.ctx = ctx}, .arena = &ctx->arena};
    return replicate_read(&setup, error) && replicate_plan(&setup, NULL, error);
}

bool admin_extend(const Subscription *subscription, const ReplicateRequest *request, Error *error)
{
    ReplicateRequest own = *request;
    Setup setup = {.request = &own, .subscription = *subscription, .arena = &subscription->ctx->arena};
    own.qualifier = subscription->key.qualifier;
    if (!replicate_read(&setup, error) || !replicate_plan(&setup, NULL, error))
        return false;
    return (setup.set_existed || FAIL(error, MSG_NO_SET, "the set has been removed")) &&
           (set_up(&setup, error) || give_up(&setup));
}

/* A table that was renamed would be taken for a new one. A dry run has moved nothing, and has to end here. */
static bool follow_missing_tables(Setup *setup, bool *ends, Error *error)
{
    TableChanges found;
    if (!setup->set_existed || setup->request->routes)
        return true;
    if (!table_changes_find(&setup->subscription, setup->arena, &found, error) ||
        !missing_tables_follow(&found, error))
        return false;
    *ends = found.missing_tables.count > 0 && setup->subscription.ctx->dry_run;
    return found.missing_tables.count == 0 || replicate_read(setup, error);
}

/* A table's own sequences come with its load. A cutover brings all of them up to date. */
static bool carry_sequences(const Setup *setup, Summary *summary, Error *error)
{
    const ReplicateRequest *request = setup->request;
    TextList notes = {0};
    if (setup->added.count == 0 || request->routes || setup->two_way)
        return true;
    const bool ok =
        routes_carry_sequences(setup->subscription.source, setup->subscription.target, &request->choice,
                               &setup->routes, request->data_only, setup->arena, &notes, error);
    summary_note_all(summary, &notes);
    return ok;
}

bool admin_replicate(Context *ctx, const ReplicateRequest *request, Summary *summary, ApplyRequest *follow,
                     Error *error)
{
    Setup setup = {.request = request, .subscription = {.ctx = ctx}, .arena = &ctx->arena};
    bool ends = false;
    if (!replicate_read(&setup, error) || !follow_missing_tables(&setup, &ends, error))
        return false;
    if (ends)
        return true;
    Session *source = setup.subscription.source;
    Session *target = setup.subscription.target;
    if (!replicate_plan(&setup, summary, error) ||
        (!setup.set_existed && !database_settings_prepare(source, target, summary, error)))
        return false;
    if (!set_up(&setup, error) || !run_first_cycle(&setup, summary, error))
        return give_up(&setup);

    context_keep(ctx);
    if (!carry_sequences(&setup, summary, error) ||
        !database_settings_copy_version(source, target, setup.set_existed ? NULL : summary, error))
        return false;
    for (size_t i = 0; i < setup.altered.count; i++)
        log_notice(ctx->log, MSG_MEMBER_CHANGED, "%s has other columns, rows or values from now on.",
                   setup.altered.items[i].mapping->label);
    for (size_t i = 0; i < setup.switched.count; i++)
        log_notice(ctx->log, MSG_MEMBER_CHANGED, "%s %s from now on.", setup.switched.items[i].target.name,
                   setup.switched.items[i].skips ? "skips bad rows" : "stops at a bad row");
    if (setup.added.count > 0 || setup.registered.count > 0)
        announce(&setup);
    *follow = (ApplyRequest){.control = arena_text(setup.arena, setup.subscription.control->address.name),
                             .qualifier = setup.subscription.key.qualifier};
    return true;
}

/* The tables that they are for need not exist yet. */
static bool check_casts(const Subscription *subscription, const Choice *choice, Error *error)
{
    if (!casts_assign(subscription->source, &choice->casts, &(RouteList){0}, &subscription->ctx->arena,
                      error) &&
        error->id == MSG_USAGE)
        return false;
    error_clear(error);
    return true;
}

static bool amend(const Subscription *subscription, const TableRule *table_rule, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    TableRules table_rules;
    return set_lock(subscription->control, &subscription->set, error) &&
           table_rules_read(subscription, arena, &table_rules, error) &&
           (!table_rules_amend(&table_rules, table_rule, arena) ||
            table_rules_store(subscription, table_rules.items, table_rules.count, error));
}

bool admin_choose(Context *ctx, const ReplicateRequest *request, Error *error)
{
    const Choice *choice = &request->choice;
    const UnreplicateRequest replication = {choice->source, choice->target, request->control,
                                            request->qualifier, false};
    const TableRule table_rule = {.choice = *choice,
                                  .structure =
                                      request->structure == STRUCTURE_REPLICA ? 0 : request->structure,
                                  .history = request->history,
                                  .data_only = request->data_only};
    Subscription subscription = {.ctx = ctx};
    if (!teardown_find(&subscription, &replication, NULL, error) ||
        !check_casts(&subscription, choice, error) ||
        !column_names_check(subscription.source, &choice->renames, NULL, &ctx->arena, error))
        return false;
    const char *label = subscription_label(&subscription, &ctx->arena);
    if (subscription.set.added_by != ADDED_BY_REPLICATE) {
        error_set(error, MSG_NO_SET,
                  "the set %s takes no tables by itself, as 'dpr replicate' did not make it", label);
        return FAIL_ADVISING(error, "Add them with 'dpr member add'.");
    }
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, amend(&subscription, &table_rule, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "Apply adds the tables of this choice to the set %s.", label);
    return true;
}
