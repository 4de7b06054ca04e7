/*
 * Everything is checked before anything is written. Then come the registrations, the control rows and the
 * first cycle, in an order in which a second run picks up wherever the first was killed.
 */
#include "engine/admin/replicate.h"

#include "catalog/progress.h"
#include "catalog/server.h"
#include "engine/admin/pairing.h"
#include "engine/admin/registrations.h"
#include "engine/admin/removal.h"
#include "engine/apply/cycle.h"
#include "engine/capture/registration.h"
#include "engine/expression.h"
#include "engine/load/builder.h"
#include "engine/member/leniency.h"

typedef struct Entry {
    MemberRows rows;
    Transfer *transfer;
    bool spares_index;
} Entry;

typedef struct Entries {
    Entry *items;
    size_t count;
} Entries;

typedef struct Setup {
    const ReplicateRequest *request;
    Subscription subscription;
    Arena *arena;
    Tag tag;
    MemberColumns taken; /* the tags of all sets that write to the target */
    bool set_existed;
    bool two_way;
    RouteList routes;
    Members members; /* as found */
    MemberColumns columns;
    Entries added;       /* the members to add */
    Entries altered;     /* those that are to have other columns or rows now */
    Members switched;    /* those that only start or cease to skip bad rows */
    NameList registered; /* by this run */
    bool stored;
    int64_t version; /* of the progress row, before the cycle */
} Setup;

static bool open_servers(Setup *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    Subscription *subscription = &setup->subscription;
    Workspace *workspace = subscription->workspace;
    const OpenMode mode = request->data_only || request->no_load ? OPEN_EXISTING : OPEN_OR_CREATE;
    if (!workspace_open(workspace, request->choice.source, OPEN_EXISTING, &subscription->source, error) ||
        !workspace_open(workspace, request->choice.target, mode, &subscription->target, error))
        return false;
    subscription->control = subscription->target;
    return !request->control ||
           workspace_open(workspace, request->control, OPEN_OR_CREATE, &subscription->control, error);
}

static bool check_same_tag(const Setup *setup, const MemberColumns *columns, const char *holder, Error *error)
{
    const Tag stored = tags_find(columns);
    if (columns->count == 0 || tag_equal(stored, setup->tag))
        return true;
    error_set(error, MSG_OTHER_TAG, "%s was set up with %s, and this command has %s", holder,
              tag_show(stored, setup->arena), tag_show(setup->tag, setup->arena));
    return FAIL_ADVISING(error, "Run it as it was set up, or remove it first with 'dpr unreplicate'.");
}

static bool read_set(Setup *setup, Error *error)
{
    Subscription *subscription = &setup->subscription;
    ProgressRow progress;
    if (!tag_parse(subscription->target, setup->request->choice.tag, setup->arena, &setup->tag, error) ||
        !pairing_find(subscription, subscription->source->address.name, setup->request->qualifier, setup->tag,
                      &setup->set_existed, error) ||
        !pairing_read_tags(subscription, &setup->taken, error))
        return false;
    if (!setup->set_existed)
        return true;
    if (!subscription_reach_source(subscription, error) || !subscription_reach_target(subscription, error) ||
        !progress_read(subscription->target, &subscription->key, setup->arena, &progress, error))
        return false;
    setup->version = progress.version;
    return members_read(subscription->control, &subscription->set, setup->arena, &setup->members, error) &&
           member_columns_read(subscription->control, &subscription->set, setup->arena, &setup->columns,
                               error) &&
           check_same_tag(setup, &setup->columns,
                          arena_format(setup->arena, "the replication %s", subscription->key.qualifier),
                          error);
}

/* A member that was given some of the columns keeps to those. */
static bool is_as_asked(const Member *member, const MemberColumns *columns, const Route *route)
{
    const bool takes_all = route->columns.count == 0;
    bool same = !route->where || text_equal(route->where, member->predicates);
    if (takes_all && !text_equal(member->all_columns, YES))
        return same;
    same = same && columns->count == (takes_all ? route->from->columns.count : route->columns.count);
    for (size_t i = 0; same && i < columns->count; i++)
        same = takes_all ? table_column(route->from, columns->items[i].expression) != NULL
                         : texts_find(&route->columns, columns->items[i].expression) != NOT_FOUND;
    return same;
}

static bool check_member(const Setup *setup, const Member *member, const Route *route, Error *error)
{
    const ReplicateRequest *request = setup->request;
    if (!name_equal(&member->source, &route->from->name)) {
        error_set(error, MSG_MEMBER_EXISTS, "%s is a copy of %s already", route->target.name,
                  member->source.name);
        return FAIL_ADVISING(error, "Choose another name for the copy of %s, as in TABLE=NEWNAME.",
                             route->from->name.name);
    }
    if (!request->structure ||
        (request->structure == member->structure && request->history == text_equal(member->condensed, NO)))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "%s is kept as another type of target already", route->target.name);
    return FAIL_ADVISING(error, "Choose another name for this one, as in TABLE=NEWNAME.");
}

static bool check_replica(const Setup *setup, const Entry *entry, Error *error)
{
    const Mapping *mapping = &entry->transfer->mapping;
    const ServerRow *server = NULL;
    Registrations registrations = {0};
    Extensions extensions = {0};
    for (size_t i = 0; i < setup->added.count; i++)
        if (!two_way_check_company(&entry->rows.member, &(Members){&setup->added.items[i].rows.member, 1},
                                   error))
            return false;
    if (setup->request->choice.columns.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has all the columns of its master");
        return FAIL_ADVISING(error, "Leave --columns out.");
    }
    return catalog_find(mapping->source, setup->arena, &server, error) &&
           (!server || (registrations_read(mapping->source, setup->arena, &registrations, error) &&
                        extensions_read(mapping->source, setup->arena, &extensions, error))) &&
           two_way_check_member(mapping, registrations_find(&registrations, &mapping->from->name),
                                extensions_find(&extensions, &mapping->from->name), error);
}

static bool give_type(const Setup *setup, const Member *old, Entry *entry, Error *error)
{
    const ReplicateRequest *request = setup->request;
    const Mapping *mapping = &entry->transfer->mapping;
    Member *member = &entry->rows.member;
    member->structure = old                  ? old->structure
                        : request->structure ? request->structure
                        : setup->two_way     ? STRUCTURE_REPLICA
                                             : STRUCTURE_USER_COPY;
    member->condensed = old ? old->condensed : request->history ? NO : YES;
    member->state = !old && request->no_load         ? MEMBER_LOADED
                    : old && member_has_history(old) ? old->state
                                                     : MEMBER_NEW;
    member->ticket = old && member_has_history(old) ? old->ticket : NULL;
    if (member->structure == STRUCTURE_CCD && !request->data_only)
        member->create_target = CREATE_BARE;

    const TargetType *type = target_type(member->structure);
    for (size_t i = 0; i < mapping->columns.count; i++) {
        if (!target_type_reserves(type, mapping->columns.items[i].target_name))
            continue;
        error_set(error, MSG_RESERVED_COLUMN, "%s has a column %s, and a %s keeps that name for dpr",
                  mapping->from->name.name, mapping->columns.items[i].from->name, type->noun);
        return FAIL_ADVISING(error, "Leave it out with --columns.");
    }
    if (!two_way_check_company(member, &setup->members, error))
        return false;
    if (member->structure == STRUCTURE_REPLICA)
        return check_replica(setup, entry, error);
    if (member->structure == STRUCTURE_USER_COPY || text_equal(member->condensed, NO) ||
        mapping_key(mapping, setup->arena).count > 0)
        return true;
    error_set(error, MSG_KEY_REQUIRED,
              "%s has no key among the chosen columns, and this type of target needs one",
              mapping->from->name.name);
    return FAIL_ADVISING(error, "Leave it out with --exclude, or choose --type usercopy or history.");
}

/* Where the source has only gained columns that the target lacks, the member can go on as it is. Apply warns
 * of them. */
static bool may_stay(const Member *member, const MemberColumns *columns, const Route *asked,
                     const Error *error)
{
    bool may = member && error->id == MSG_TARGET_COLUMNS && asked->columns.count == 0 &&
               (!asked->where || text_equal(asked->where, member->predicates));
    for (size_t i = 0; may && i < columns->count; i++)
        may = table_column(asked->from, columns->items[i].expression) != NULL;
    return may;
}

/* The rows that the target has are right either way, so the member needs no load. */
static bool switch_skipping(Setup *setup, const Member *member, bool skips)
{
    Member *switched = LIST_PUSH(setup->arena, setup->switched);
    *switched = *member;
    switched->skips = skips ? YES : NO;
    return true;
}

static bool plan_route(Setup *setup, const Route *asked, Error *error)
{
    const ReplicateRequest *request = setup->request;
    const Subscription *subscription = &setup->subscription;
    const Member *member = members_find(&setup->members, &asked->target);
    const MemberColumns stored = member ? member_columns_of(&setup->columns, member) : (MemberColumns){0};
    const MemberColumns columns = tags_leave_out(&stored, setup->arena);
    Route route = *asked;
    if (!registration_check(subscription->source, route.from, error) ||
        (member && !check_member(setup, member, &route, error)) ||
        !check_same_tag(setup, &stored, route.target.name, error))
        return false;
    const MemberRows old = {member ? *member : (Member){0}, columns};
    leniency_inherit(&old, &request->choice, setup->arena, &route);
    const bool same_values = member && leniency_keeps_values(&old, &route);
    const bool same_skips = route.skips == text_equal(old.member.skips, YES);
    if (same_values && is_as_asked(member, &columns, &route))
        return same_skips || switch_skipping(setup, member, route.skips);
    if (member && !route.where)
        route.where = member->predicates;
    for (size_t i = 0;
         member && asked->columns.count == 0 && !text_equal(member->all_columns, YES) && i < columns.count;
         i++) {
        if (!table_column(route.from, columns.items[i].expression) ||
            !text_equal(columns.items[i].type, COLUMN_AFTER)) {
            error_set(error, MSG_MEMBER_EXISTS, "%s has columns that 'dpr replicate' did not choose",
                      route.target.name);
            return FAIL_ADVISING(error, "Give --columns too, or use 'dpr member alter'.");
        }
        texts_add(setup->arena, &route.columns, columns.items[i].expression);
    }

    const TargetRules rules = {
        member || request->replace || request->no_load, request->data_only || request->no_load,
        "Add --replace to swap its rows for the source's, or --no-load if they are equal already."};
    const bool lower_names = member ? text_equal(member->lower_names, YES) : request->choice.lower_names;
    Entries *list = member ? &setup->altered : &setup->added;
    Entry entry = {0};
    if (!route_plan(subscription->source, subscription->target, &route, lower_names, false, setup->arena,
                    &entry.transfer, error)) {
        if (!same_values || !may_stay(member, &columns, asked, error))
            return false;
        error_clear(error);
        return same_skips || switch_skipping(setup, member, route.skips);
    }
    if ((!member && !tags_check_free(&setup->taken, &entry.transfer->mapping, setup->arena, error)) ||
        (entry.transfer->mapping.to && request->structure > 0 && request->structure != STRUCTURE_USER_COPY &&
                 !setup->two_way
             ? !route_check_rows(&entry.transfer->mapping, rules, error)
             : !route_check_target(&entry.transfer->mapping, rules, error)))
        return false;
    entry.transfer->creation = request->data_only ? CREATION_NONE : CREATION_FULL;
    entry.rows = member_rows_of_transfer(&(SetRow){.qualifier = subscription->key.qualifier,
                                                   .name = subscription->key.name,
                                                   .whos_on_first = SOURCE_FIRST},
                                         entry.transfer, setup->arena);
    entry.rows.member.all_columns = route.columns.count == 0 ? YES : NO;
    if (!give_type(setup, member, &entry, error))
        return false;
    entry.spares_index = request->routes && !entry.transfer->mapping.keyed;
    *LIST_PUSH(setup->arena, *list) = entry;
    return true;
}

static bool check_two_way(Setup *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    setup->two_way = request->structure == STRUCTURE_REPLICA ||
                     (setup->set_existed && text_equal(setup->subscription.set.type, TWO_WAY_SET));
    if (setup->two_way && *leniency_show(&request->choice, setup->arena)) {
        error_set(error, MSG_USAGE, "a replica sends its rows back, so it cannot have%s",
                  leniency_show(&request->choice, setup->arena));
        return FAIL_ADVISING(error, "Mend such values at the master, or replicate one way.");
    }
    if (setup->two_way)
        return two_way_check_units(setup->subscription.target, request->units, error);
    if (!request->gives_level && !request->resolve && request->units == UNITS_AS_THEY_ARE)
        return true;
    error_set(error, MSG_USAGE, "--conflict, --resolve and --units are for replicas");
    return FAIL_ADVISING(error, "Add --two-way.");
}

static bool plan(Setup *setup, Summary *summary, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    if (!open_servers(setup, error) || !read_set(setup, error) || !check_two_way(setup, error) ||
        (!setup->request->routes &&
         !routes_choose(subscription->source, subscription->target, &setup->request->choice, setup->arena,
                        &setup->routes, setup->set_existed ? NULL : summary, error)))
        return false;
    if (setup->request->routes)
        setup->routes = *setup->request->routes;
    for (size_t i = 0; i < setup->routes.count; i++)
        if (!plan_route(setup, &setup->routes.items[i], error))
            return false;
    return true;
}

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
static bool store_member(Subscription *subscription, const Entry *entry, Members *members, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    const Member *member = &entry->rows.member;
    const bool needs_index = text_equal(member->state, MEMBER_LOADED) && member_keeping(member) != KEEP_ALL &&
                             !entry->spares_index;
    Job job = job_make(subscription->workspace, subscription->target, arena);
    *LIST_PUSH(arena, *members) = *member;
    const bool ok = member_rows_store(subscription->control, &entry->rows, error) &&
                    (!needs_index || (entry->transfer->mapping.slice
                                          ? builder_ensure_shared_index(&job, entry->transfer, error)
                                          : builder_ensure_index(&job, entry->transfer, error))) &&
                    two_way_store(subscription, member, entry->transfer->mapping.to != NULL, error);
    job_free(&job);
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
        if (!tags_check_free(&setup->taken, &setup->added.items[i].transfer->mapping, setup->arena, error))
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

static bool has_replica(const Interests *interests, const Name *table)
{
    for (size_t i = 0; i < interests->count; i++)
        if (interests->items[i].target_structure == STRUCTURE_REPLICA &&
            name_equal(&interests->items[i].source, table))
            return true;
    return false;
}

/* The level belongs to the master's table, so only its first replica brings the default. */
static bool store_policy(Setup *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    Subscription *subscription = &setup->subscription;
    Registrations registrations;
    Interests interests;
    if (!registrations_read(subscription->source, setup->arena, &registrations, error) ||
        !interests_read(subscription->source, NULL, setup->arena, &interests, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++) {
        const Name *table = &setup->routes.items[i].from->name;
        const Registration *registration = registrations_find(&registrations, table);
        const bool lacks_level = registration && registration_level(registration) == CONFLICT_NONE &&
                                 !has_replica(&interests, table);
        if ((request->gives_level || lacks_level) &&
            !registration_set_level(subscription->source, table,
                                    request->gives_level ? request->level : CONFLICT_STANDARD, error))
            return false;
    }
    subscription->set.resolve = request->resolve ? request->resolve : subscription->set.resolve;
    return set_write_resolution(subscription->control, &subscription->set, error) &&
           two_way_set_units(subscription->target, request->units, error);
}

static bool store_rows(Subscription *subscription, void *context, Error *error)
{
    Setup *setup = context;
    const Entries *const lists[] = {&setup->added, &setup->altered};
    Members members = {0};
    if (setup->tag.column && !claim_slices(setup, error))
        return false;
    if (!(setup->set_existed ? set_write_servers(subscription->control, &subscription->set, error)
                             : subscription_store(subscription, error)) ||
        (setup->two_way && !store_policy(setup, error)))
        return false;
    for (size_t i = 0; i < setup->switched.count; i++)
        if (!member_write_skipping(subscription->control, &setup->switched.items[i], error))
            return false;
    for (size_t l = 0; l < COUNT_OF(lists); l++)
        for (size_t i = 0; i < lists[l]->count; i++)
            if (!store_member(subscription, &lists[l]->items[i], &members, error))
                return false;
    return subscription_announce(subscription, &members, error) &&
           subscription_announce(subscription, &setup->members, error);
}

static bool set_up(Setup *setup, Error *error)
{
    Subscription *subscription = &setup->subscription;
    Session *source = subscription->source;
    SetRow *set = &subscription->set;
    const bool converts = setup->request->wal && source->readers_block && source->dialect->unblock_readers &&
                          !subscription->workspace->rehearsal;
    Session *replica = setup->two_way ? subscription->target : NULL;
    const bool converts_replica =
        setup->request->wal && replica && replica->readers_block && !subscription->workspace->rehearsal;
    if ((converts && !source->dialect->unblock_readers(source, error)) ||
        (converts_replica && !replica->dialect->unblock_readers(replica, error)) ||
        (!setup->set_existed && !subscription_draft(subscription, ADDED_BY_REPLICATE, error)) ||
        !register_sources(setup, error))
        return false;

    const bool renamed = !text_equal(set->source_server, source->address.name) ||
                         !text_equal(set->target_server, subscription->target->address.name);
    set->source_server = source->address.name;
    set->target_server = subscription->target->address.name;
    const bool has_policy =
        setup->request->gives_level || setup->request->resolve || setup->request->units != UNITS_AS_THEY_ARE;
    if (setup->set_existed && !renamed && !has_policy &&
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
        if (!removal_run(subscription, &added, !setup->set_existed, &(Removal){0}, error))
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
    Buffer choice = {0};
    for (size_t i = 0; i < request->choice.tables.count; i++)
        buffer_format(&choice, " %s", text_shell_word(arena, request->choice.tables.items[i]));
    for (size_t i = 0; i < request->choice.excluded.count; i++)
        buffer_format(&choice, " --exclude %s", text_shell_word(arena, request->choice.excluded.items[i]));
    for (size_t i = 0; i < request->choice.columns.count; i++)
        buffer_format(&choice, " --columns %s", text_shell_word(arena, request->choice.columns.items[i]));
    if (request->choice.where)
        buffer_format(&choice, " --where %s", text_shell_word(arena, request->choice.where));
    if (request->choice.into)
        buffer_format(&choice, " --into %s", text_shell_word(arena, request->choice.into));
    if (request->choice.tag)
        buffer_format(&choice, " --tag %s", text_shell_word(arena, request->choice.tag));
    buffer_add(&choice, request->choice.lower_names ? " --names lower" : "");
    buffer_add(&choice, leniency_show(&request->choice, arena));

    if (setup->registered.count > 0)
        admin_announce_triggers(subscription->source, setup->registered.count);
    const Table **tables = ARENA_ARRAY(arena, const Table *, setup->added.count);
    for (size_t i = 0; i < setup->added.count; i++)
        tables[i] = setup->added.items[i].transfer->mapping.from;
    if (setup->two_way && setup->added.count > 0)
        two_way_announce(subscription, tables, setup->added.count);
    log_notice(subscription->workspace->log, MSG_REPLICATING,
               "The Apply qualifier is %s.\n  status:  dpr status %s\n  verify:  dpr verify %s%s\n  removal: "
               "dpr unreplicate %s%s%s",
               subscription->key.qualifier, control, both, buffer_finish(&choice, arena), both,
               request->control ? " --control " : "", request->control ? control : "");
    if (request->choice.where &&
        expression_has_subquery(request->choice.where, subscription->source->dialect->token_rules))
        log_warning(subscription->workspace->log, MSG_SUBQUERY,
                    "--where holds a subquery. It is evaluated when the filtered row changes, and not when "
                    "the subquery's own tables do.");
    subscription_warn_of_passwords(subscription);
}

static bool run_first_cycle(const Setup *setup, Summary *summary, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    if (subscription->set.activate == ACTIVATE_OFF) {
        log_warning(subscription->workspace->log, MSG_INACTIVE, "The set is inactive. To go on, run: %s",
                    subscription_command(subscription, "set activate", setup->arena));
        return true;
    }
    /* Where nothing is new, a follower runs the cycle itself, and outlasts a failure. */
    return (!setup->request->once && setup->added.count == 0) ||
           cycle_run_once(subscription, NULL, setup->added.count > 0, summary, error);
}

bool admin_check_replicate(Workspace *workspace, const ReplicateRequest *request, Error *error)
{
    return plan(
        &(Setup){.request = request, .subscription = {.workspace = workspace}, .arena = &workspace->arena},
        NULL, error);
}

bool admin_replicate(Workspace *workspace, const ReplicateRequest *request, Summary *summary,
                     ApplyRequest *follow, Error *error)
{
    Setup setup = {.request = request, .subscription = {.workspace = workspace}, .arena = &workspace->arena};
    if (!plan(&setup, summary, error))
        return false;
    if (!set_up(&setup, error) || !run_first_cycle(&setup, summary, error)) {
        Error stuck = {0};
        if (!workspace->rehearsal && !take_back(&setup, &stuck))
            log_warning(workspace->log, MSG_LEFT_BEHIND,
                        "The set-up could not be taken back: %s. 'dpr unreplicate --discard' removes it.",
                        buffer_text(&stuck.text));
        error_clear(&stuck);
        return false;
    }

    workspace_keep(workspace);
    for (size_t i = 0; i < setup.altered.count; i++)
        log_notice(workspace->log, MSG_MEMBER_CHANGED, "%s has other columns, rows or values from now on.",
                   setup.altered.items[i].transfer->mapping.label);
    for (size_t i = 0; i < setup.switched.count; i++)
        log_notice(workspace->log, MSG_MEMBER_CHANGED, "%s %s from now on.",
                   setup.switched.items[i].target.name,
                   text_equal(setup.switched.items[i].skips, YES) ? "skips bad rows" : "stops at a bad row");
    if (setup.added.count > 0 || setup.registered.count > 0)
        announce(&setup);
    *follow = (ApplyRequest){.control = arena_text(setup.arena, setup.subscription.control->address.name),
                             .qualifier = setup.subscription.key.qualifier};
    return true;
}
