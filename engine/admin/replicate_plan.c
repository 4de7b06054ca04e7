#include "engine/admin/replicate_plan.h"

#include "catalog/progress.h"
#include "engine/admin/pairing.h"
#include "engine/capture/lineage.h"
#include "engine/capture/offer.h"
#include "engine/capture/registration.h"
#include "engine/member/leniency.h"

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
    return remit_read(subscription, setup->arena, &setup->remit, error) &&
           members_read(subscription->control, &subscription->set, setup->arena, &setup->members, error) &&
           member_columns_read(subscription->control, &subscription->set, setup->arena, &setup->columns,
                               error) &&
           check_same_tag(setup, &setup->columns,
                          arena_format(setup->arena, "the replication %s", subscription->key.qualifier),
                          error);
}

/* A member that was given some of the columns keeps to those. One that has all of them is kept so by its
 * cycles. */
static bool is_as_asked(const Member *member, const MemberColumns *columns, const Route *route)
{
    bool same = !route->where || text_equal(route->where, member->predicates);
    if (route->columns.count == 0)
        return same;
    same = same && columns->count == route->columns.count;
    for (size_t i = 0; same && i < columns->count; i++)
        same = texts_find(&route->columns, columns->items[i].expression) != NOT_FOUND;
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

/* The rows that the target has are right either way, so the member needs no load. */
static void switch_skipping(Setup *setup, const Member *member, bool skips)
{
    Member *switched = LIST_PUSH(setup->arena, setup->switched);
    *switched = *member;
    switched->skips = skips ? YES : NO;
}

/* A table that comes back starts with the columns that its copy has. Its first cycle finds how it has
 * changed. */
static bool choose_left_columns(const Setup *setup, Route *route, const Table **left, Error *error)
{
    Session *target = setup->subscription.target;
    Table *table = NULL;
    if (!target->dialect->schema->describe(target, &route->target, setup->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < route->from->columns.count; i++)
        if (offer_find_overhead(table, route->from->columns.items[i].name))
            texts_add(setup->arena, &route->columns, route->from->columns.items[i].name);
    *left = route->columns.count > 0 ? table : NULL;
    return true;
}

static bool recall_left_table(const Setup *setup, const Table *left, Entry *entry, Error *error)
{
    const Mapping *mapping = &entry->transfer->mapping;
    Lineage lineage;
    if (!lineage_trace(mapping->target, &(Name){0}, left, NULL, setup->arena, &lineage, error))
        return false;
    entry->rows.member.all_columns = YES;
    entry->rows.member.lineage = lineage_pack(&lineage, setup->arena);
    for (size_t i = 0; i < left->columns.count; i++) {
        const char *name = left->columns.items[i].name;
        if (left->columns.items[i].not_null && !offer_find_overhead(mapping->from, name) &&
            !(mapping->tag.column && text_equal_fold(mapping->tag.column, name)) &&
            !target_type_reserves(target_type(entry->rows.member.structure), name))
            member_rows_add(&entry->rows, COLUMN_AFTER, name, name, setup->arena);
    }
    return true;
}

static bool check_target(const Setup *setup, const Mapping *mapping, bool was_filled, bool fits_later,
                         Error *error)
{
    const ReplicateRequest *request = setup->request;
    const TargetRules rules = {
        was_filled || request->replace || request->no_load, request->data_only || request->no_load,
        "Add --replace to swap its rows for the source's, or --no-load if they are equal already."};
    const bool has_overhead =
        request->structure > 0 && request->structure != STRUCTURE_USER_COPY && !setup->two_way;
    return mapping->to && (has_overhead || fits_later) ? route_check_rows(mapping, rules, error)
                                                       : route_check_target(mapping, rules, error);
}

/* What the command does not say of a member that it alters stays as it is. */
static bool keep_unsaid(const Setup *setup, const MemberRows *old, Route *route, Error *error)
{
    if (!route->where)
        route->where = old->member.predicates;
    if (route->columns.count > 0 || text_equal(old->member.all_columns, YES))
        return true;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *column = &old->columns.items[i];
        if (!table_column(route->from, column->expression) || !text_equal(column->type, COLUMN_AFTER)) {
            error_set(error, MSG_MEMBER_EXISTS, "%s has columns that 'dpr replicate' did not choose",
                      route->target.name);
            return FAIL_ADVISING(error, "Give --columns too, or use 'dpr member alter'.");
        }
        texts_add(setup->arena, &route->columns, column->expression);
    }
    return true;
}

/* For a new member, or in the place of `member`. */
static bool add_entry(Setup *setup, const Member *member, Route *route, Error *error)
{
    const ReplicateRequest *request = setup->request;
    const Subscription *subscription = &setup->subscription;
    const SetRow set = {.qualifier = subscription->key.qualifier,
                        .name = subscription->key.name,
                        .whos_on_first = SOURCE_FIRST};
    const bool returns =
        !member && !request->history && remit_has_note(&setup->remit, NOTE_LEFT, &route->target);
    const bool lower_names = member ? text_equal(member->lower_names, YES) : request->choice.lower_names;
    const Table *left = NULL;
    Entry entry = {0};
    if ((returns && route->columns.count == 0 && !choose_left_columns(setup, route, &left, error)) ||
        !route_plan(subscription->source, subscription->target, route, lower_names, false, setup->arena,
                    &entry.transfer, error) ||
        (!member && !tags_check_free(&setup->taken, &entry.transfer->mapping, setup->arena, error)) ||
        !check_target(setup, &entry.transfer->mapping, member || returns, left != NULL, error))
        return false;

    entry.transfer->creation = request->data_only ? CREATION_NONE : CREATION_FULL;
    entry.rows = member_rows_of_transfer(&set, entry.transfer, setup->arena);
    entry.rows.member.all_columns = route->columns.count == 0 ? YES : NO;
    entry.spares_index = request->routes && !entry.transfer->mapping.keyed;
    if (!give_type(setup, member, &entry, error) || (left && !recall_left_table(setup, left, &entry, error)))
        return false;
    Entries *list = member ? &setup->altered : &setup->added;
    *LIST_PUSH(setup->arena, *list) = entry;
    return true;
}

/* A column keeps the name that it has at the target, unless it is given another. Returns whether none is. */
static bool keep_names(const Setup *setup, const MemberColumns *columns, Route *route)
{
    const char **names = ARENA_ARRAY(setup->arena, const char *, route->from->columns.count);
    bool same = true;
    for (size_t i = 0; route->names && i < route->from->columns.count; i++)
        names[i] = route->names[i];
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *column = &columns->items[i];
        const size_t index = table_column_index(route->from, column->expression);
        if (index == NOT_FOUND || !text_equal(column->type, COLUMN_AFTER))
            continue;
        same = same && (!names[index] || text_equal_fold(names[index], column->target_name));
        names[index] = names[index] ? names[index] : column->target_name;
    }
    route->names = names;
    return same;
}

static bool plan_route(Setup *setup, const Route *asked, Error *error)
{
    const Member *member = members_find(&setup->members, &asked->target);
    const MemberColumns stored = member ? member_columns_of(&setup->columns, member) : (MemberColumns){0};
    const MemberRows old = {member ? *member : (Member){0}, tags_leave_out(&stored, setup->arena)};
    Route route = *asked;
    if (!registration_check(setup->subscription.source, route.from, error) ||
        (member && !check_member(setup, member, &route, error)) ||
        !check_same_tag(setup, &stored, route.target.name, error))
        return false;
    leniency_inherit(&old, &setup->request->choice, setup->arena, &route);
    if (!member)
        return add_entry(setup, NULL, &route, error);
    if (!keep_names(setup, &old.columns, &route) || !leniency_keeps_values(&old, &route) ||
        !is_as_asked(member, &old.columns, &route))
        return keep_unsaid(setup, &old, &route, error) && add_entry(setup, member, &route, error);
    if (route.skips != text_equal(member->skips, YES))
        switch_skipping(setup, member, route.skips);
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
    if (setup->two_way && request->choice.renames.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has the column names of its master");
        return FAIL_ADVISING(error, "Rename the columns at the master, or replicate one way.");
    }
    if (setup->two_way)
        return two_way_check_units(setup->subscription.target, request->units, error);
    if (!request->gives_level && !request->resolve && request->units == UNITS_AS_THEY_ARE)
        return true;
    error_set(error, MSG_USAGE, "--conflict, --resolve and --units are for replicas");
    return FAIL_ADVISING(error, "Add --two-way.");
}

bool replicate_read(Setup *setup, Error *error)
{
    return (setup->subscription.control || open_servers(setup, error)) && read_set(setup, error);
}

/* The command may still name a table that has since been dropped or renamed. */
static bool leave_out_former(const Setup *setup, TextList *tables, Error *error)
{
    Session *source = setup->subscription.source;
    const NameList *former = &setup->remit.notes[NOTE_FORMER];
    const TextList typed = *tables;
    *tables = (TextList){0};
    for (size_t i = 0; i < typed.count; i++) {
        bool exists = true;
        for (size_t f = 0; f < former->count; f++)
            if (remit_find_entry(source, &(TextList){&typed.items[i], 1}, &former->items[f], setup->arena) &&
                !source->dialect->schema->exists(source, &former->items[f], &exists, error))
                return false;
        if (exists)
            texts_add(setup->arena, tables, typed.items[i]);
    }
    return true;
}

/* A renamed table may have kept its target. */
static void find_kept_target(const Setup *setup, Route *route)
{
    const Name *table = &route->from->name;
    if (!remit_has_note(&setup->remit, NOTE_MOVED, table) || members_find(&setup->members, &route->target) ||
        !text_equal_fold(route->target.name, table->name))
        return;
    for (size_t i = 0; i < setup->members.count; i++)
        if (name_equal(&setup->members.items[i].source, table))
            route->target = setup->members.items[i].target;
}

static bool choose_routes(Setup *setup, Summary *summary, Error *error)
{
    const Subscription *subscription = &setup->subscription;
    Choice choice = setup->request->choice;
    if (setup->request->routes) {
        setup->routes = *setup->request->routes;
        return true;
    }
    if (!leave_out_former(setup, &choice.tables, error))
        return false;
    if (choice.tables.count == 0 && setup->request->choice.tables.count > 0)
        return true;
    if (!routes_choose(subscription->source, subscription->target, &choice, setup->arena, &setup->routes,
                       setup->set_existed ? NULL : summary, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++)
        find_kept_target(setup, &setup->routes.items[i]);
    return true;
}

bool replicate_plan(Setup *setup, Summary *summary, Error *error)
{
    if (!check_two_way(setup, error) || !choose_routes(setup, summary, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++)
        if (!plan_route(setup, &setup->routes.items[i], error))
            return false;
    return true;
}
