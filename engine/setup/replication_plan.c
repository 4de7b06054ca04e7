#include "engine/setup/replication_plan.h"

#include "catalog/progress.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/setup/replication_lookup.h"

static const char *cast_of(const MemberRows *rows, const char *source_column)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        if (column->type == COLUMN_AFTER && text_equal(column->expression, source_column))
            return column->cast;
    }
    return NULL;
}

static void inherit_conversions(const MemberRows *rows, const Choice *choice, Arena *arena, Route *route)
{
    if (choice->zero_dates == SETTING_UNSAID)
        route->zero_dates = rows->member.zero_dates;
    if (choice->skips == SETTING_UNSAID)
        route->skips = rows->member.skips;
    if (route->casts)
        return;
    Type *casts = ARENA_ARRAY(arena, Type, route->from->columns.count);
    for (size_t i = 0; i < route->from->columns.count; i++) {
        const char *cast = cast_of(rows, route->from->columns.items[i].name);
        if (cast && !cast_parse_type(cast, &casts[i]))
            casts[i] = (Type){.kind = TYPE_ANY};
    }
    route->casts = casts;
}

static bool keeps_conversions(const MemberRows *rows, const Route *route)
{
    Arena arena = {0};
    bool same = route->zero_dates == rows->member.zero_dates;
    for (size_t i = 0; same && i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        const size_t index =
            column->type == COLUMN_AFTER ? table_column_index(route->from, column->expression) : NOT_FOUND;
        same = index == NOT_FOUND || text_equal(column->cast, cast_show_type(&route->casts[index], &arena));
    }
    arena_free(&arena);
    return same;
}

static const char *show_conversions(const Choice *choice, Arena *arena)
{
    Buffer options = {0};
    for (size_t i = 0; i < choice->casts.count; i++)
        buffer_format(&options, " --cast %s", text_shell_word(arena, choice->casts.items[i]));
    buffer_add(&options, choice->zero_dates == SETTING_ON ? " --zero-dates null" : "");
    buffer_add(&options, choice->skips == SETTING_ON ? " --skip-bad-rows" : "");
    return buffer_finish(&options, arena);
}

void replication_plan_copy_conversions(const MemberRows *old, MemberRows *rows)
{
    rows->member.zero_dates = old->member.zero_dates;
    rows->member.skips = old->member.skips;
    for (size_t i = 0; i < rows->columns.count; i++)
        if (rows->columns.items[i].type == COLUMN_AFTER)
            rows->columns.items[i].cast = cast_of(old, rows->columns.items[i].expression);
}

static bool open_servers(ReplicationPlan *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    Subscription *subscription = &setup->subscription;
    Context *ctx = subscription->ctx;
    const OpenMode mode = request->data_only || request->no_load ? OPEN_EXISTING : OPEN_OR_CREATE;
    if (!context_open(ctx, request->choice.source, OPEN_EXISTING, &subscription->source, error) ||
        !context_open(ctx, request->choice.target, mode, &subscription->target, error))
        return false;
    subscription->control = subscription->target;
    return !request->control ||
           context_open(ctx, request->control, OPEN_OR_CREATE, &subscription->control, error);
}

static bool check_same_tag(const ReplicationPlan *setup, const MemberColumns *columns, const char *holder,
                           Error *error)
{
    const Tag stored = tags_find(columns);
    if (columns->count == 0 || tag_equal(stored, setup->tag))
        return true;
    error_set(error, MSG_OTHER_TAG, "%s was set up with %s, and this command has %s", holder,
              tag_show(stored, setup->arena), tag_show(setup->tag, setup->arena));
    return FAIL_ADVISING(error, "Run it as it was set up, or remove it first with 'dpr unreplicate'.");
}

static bool read_set(ReplicationPlan *setup, Error *error)
{
    Subscription *subscription = &setup->subscription;
    ProgressRow progress;
    if (!tag_parse(subscription->target, setup->request->choice.tag, setup->arena, &setup->tag, error) ||
        !replication_lookup_set(subscription, subscription->source->address.name, setup->request->qualifier,
                                setup->tag, &setup->set_existed, error) ||
        !replication_lookup_tags(subscription, &setup->taken, error))
        return false;
    if (!setup->set_existed)
        return true;
    if (!subscription_open_source(subscription, error) || !subscription_open_target(subscription, error) ||
        !progress_read(subscription->target, &subscription->key, setup->arena, &progress, error))
        return false;
    setup->version = progress.version;
    return table_rules_read(subscription, setup->arena, &setup->table_rules, error) &&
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

static bool check_member(const ReplicationPlan *setup, const Member *member, const Route *route, Error *error)
{
    const ReplicateRequest *request = setup->request;
    if (!name_equal(&member->source, &route->from->name)) {
        error_set(error, MSG_MEMBER_EXISTS, "%s is a copy of %s already", route->target.name,
                  member->source.name);
        return FAIL_ADVISING(error, "Choose another name for the copy of %s, as in TABLE=NEWNAME.",
                             route->from->name.name);
    }
    if (!request->structure ||
        (request->structure == member->structure && request->history == (member->condensed == CONDENSED_NO)))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "%s is kept as another type of target already", route->target.name);
    return FAIL_ADVISING(error, "Choose another name for this one, as in TABLE=NEWNAME.");
}

static bool check_replica(const ReplicationPlan *setup, const PlannedMember *entry, Error *error)
{
    const Mapping *mapping = entry->mapping;
    const ServerRow *server = NULL;
    Registrations registrations = {0};
    RegistrationExts extensions = {0};
    for (size_t i = 0; i < setup->added.count; i++)
        if (!replica_check_other_members(&entry->rows.member,
                                         &(Members){&setup->added.items[i].rows.member, 1}, error))
            return false;
    if (setup->request->choice.columns.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has all the columns of its master");
        return FAIL_ADVISING(error, "Leave --columns out.");
    }
    return catalog_find(mapping->source, setup->arena, &server, error) &&
           (!server || (registrations_read(mapping->source, setup->arena, &registrations, error) &&
                        extensions_read(mapping->source, setup->arena, &extensions, error))) &&
           replica_check_member(mapping, registrations_find(&registrations, &mapping->from->name),
                                extensions_find(&extensions, &mapping->from->name), error);
}

static bool give_type(const ReplicationPlan *setup, const Member *old, PlannedMember *entry, Error *error)
{
    const ReplicateRequest *request = setup->request;
    const Mapping *mapping = entry->mapping;
    Member *member = &entry->rows.member;
    member->structure = old                  ? old->structure
                        : request->structure ? request->structure
                        : setup->two_way     ? STRUCTURE_REPLICA
                                             : STRUCTURE_USER_COPY;
    member->condensed = old ? old->condensed : request->history ? CONDENSED_NO : CONDENSED_YES;
    member->state = !old && request->no_load         ? MEMBER_LOADED
                    : old && member_has_history(old) ? old->state
                                                     : MEMBER_NEW;
    member->ticket = old && member_has_history(old) ? old->ticket : NULL;
    if (member->structure == STRUCTURE_CCD && !request->data_only)
        member->create_target = CREATION_BARE;

    const TargetType *type = target_type(member->structure);
    for (size_t i = 0; i < mapping->columns.count; i++) {
        if (!target_type_reserves(type, mapping->columns.items[i].target_name))
            continue;
        error_set(error, MSG_RESERVED_COLUMN, "%s has a column %s, and a %s keeps that name for dpr",
                  mapping->from->name.name, mapping->columns.items[i].from->name, type->noun);
        return FAIL_ADVISING(error, "Leave it out with --columns.");
    }
    if (!replica_check_other_members(member, &setup->members, error))
        return false;
    if (member->structure == STRUCTURE_REPLICA)
        return check_replica(setup, entry, error);
    if (member->structure == STRUCTURE_USER_COPY || member->condensed == CONDENSED_NO ||
        mapping_key(mapping, setup->arena).count > 0)
        return true;
    error_set(error, MSG_KEY_REQUIRED,
              "%s has no key among the chosen columns, and this type of target needs one",
              mapping->from->name.name);
    return FAIL_ADVISING(error, "Leave it out with --exclude, or choose --type usercopy or history.");
}

/* The rows that the target has are right either way, so the member needs no load. */
static void switch_skipping(ReplicationPlan *setup, const Member *member, bool skips)
{
    Member *switched = LIST_PUSH(setup->arena, setup->switched);
    *switched = *member;
    switched->skips = skips;
}

/* A table that comes back starts with the columns that its copy has. Its first cycle finds how it has
 * changed. */
static bool choose_left_columns(const ReplicationPlan *setup, Route *route, const Table **left, Error *error)
{
    Session *target = setup->subscription.target;
    Table *table = NULL;
    if (!target->dialect->schema->describe(target, &route->target, setup->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < route->from->columns.count; i++)
        if (overhead_find_column(table, route->from->columns.items[i].name))
            texts_add(setup->arena, &route->columns, route->from->columns.items[i].name);
    *left = route->columns.count > 0 ? table : NULL;
    return true;
}

static bool recall_left_table(const ReplicationPlan *setup, const Table *left, PlannedMember *entry,
                              Error *error)
{
    const Mapping *mapping = entry->mapping;
    Lineage lineage;
    if (!lineage_trace(mapping->target, &(Name){0}, left, NULL, setup->arena, &lineage, error))
        return false;
    entry->rows.member.all_columns = true;
    entry->rows.member.lineage = lineage_pack(&lineage, setup->arena);
    for (size_t i = 0; i < left->columns.count; i++) {
        const char *name = left->columns.items[i].name;
        if (left->columns.items[i].not_null && !overhead_find_column(mapping->from, name) &&
            !(mapping->tag.column && text_equal_fold(mapping->tag.column, name)) &&
            !target_type_reserves(target_type(entry->rows.member.structure), name))
            member_rows_add(&entry->rows, COLUMN_AFTER, name, name, setup->arena);
    }
    return true;
}

static bool check_target(const ReplicationPlan *setup, const Mapping *mapping, bool was_filled,
                         bool fits_later, Error *error)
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
static bool keep_unsaid(const ReplicationPlan *setup, const MemberRows *old, Route *route, Error *error)
{
    if (!route->where)
        route->where = old->member.predicates;
    if (route->columns.count > 0 || old->member.all_columns)
        return true;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *column = &old->columns.items[i];
        if (!table_column(route->from, column->expression) || column->type != COLUMN_AFTER) {
            error_set(error, MSG_MEMBER_EXISTS, "%s has columns that 'dpr replicate' did not choose",
                      route->target.name);
            return FAIL_ADVISING(error, "Give --columns too, or use 'dpr member alter'.");
        }
        texts_add(setup->arena, &route->columns, column->expression);
    }
    return true;
}

/* For a new member, or in the place of `member`. */
static bool add_entry(ReplicationPlan *setup, const Member *member, Route *route, Error *error)
{
    const ReplicateRequest *request = setup->request;
    const Subscription *subscription = &setup->subscription;
    const SetRow set = {.qualifier = subscription->key.qualifier,
                        .name = subscription->key.name,
                        .whos_on_first = SOURCE_FIRST};
    const bool returns = !member && !request->history &&
                         table_rules_has_note(&setup->table_rules, NOTE_ORPHANED_TARGET, &route->target);
    const bool lower_names = member ? member->lower_names : request->choice.lower_names;
    const Table *left = NULL;
    PlannedMember entry = {0};
    if ((returns && route->columns.count == 0 && !choose_left_columns(setup, route, &left, error)) ||
        !route_plan(subscription->source, subscription->target, route, lower_names, false, setup->arena,
                    &entry.mapping, error) ||
        (!member && !tags_check_free(&setup->taken, entry.mapping, setup->arena, error)) ||
        !check_target(setup, entry.mapping, member || returns, left != NULL, error))
        return false;

    entry.mapping->creation = request->data_only ? CREATION_NONE : CREATION_FULL;
    entry.rows = member_rows_of_mapping(&set, entry.mapping, setup->arena);
    entry.rows.member.all_columns = route->columns.count == 0;
    entry.spares_index = request->routes && !entry.mapping->keyed;
    if (!give_type(setup, member, &entry, error) || (left && !recall_left_table(setup, left, &entry, error)))
        return false;
    PlannedMembers *list = member ? &setup->altered : &setup->added;
    *LIST_PUSH(setup->arena, *list) = entry;
    return true;
}

/* A column keeps the name that it has at the target, unless it is given another. Returns whether none is. */
static bool keep_names(const ReplicationPlan *setup, const MemberColumns *columns, Route *route)
{
    const char **names = ARENA_ARRAY(setup->arena, const char *, route->from->columns.count);
    bool same = true;
    for (size_t i = 0; route->names && i < route->from->columns.count; i++)
        names[i] = route->names[i];
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *column = &columns->items[i];
        const size_t index = table_column_index(route->from, column->expression);
        if (index == NOT_FOUND || column->type != COLUMN_AFTER)
            continue;
        same = same && (!names[index] || text_equal_fold(names[index], column->target_name));
        names[index] = names[index] ? names[index] : column->target_name;
    }
    route->names = names;
    return same;
}

static bool plan_route(ReplicationPlan *setup, const Route *asked, Error *error)
{
    const Member *member = members_find(&setup->members, &asked->target);
    const MemberColumns stored = member ? member_columns_of(&setup->columns, member) : (MemberColumns){0};
    const MemberRows old = {member ? *member : (Member){0}, tags_leave_out(&stored, setup->arena)};
    Route route = *asked;
    if (!registration_check(setup->subscription.source, route.from, error) ||
        (member && !check_member(setup, member, &route, error)) ||
        !check_same_tag(setup, &stored, route.target.name, error))
        return false;
    inherit_conversions(&old, &setup->request->choice, setup->arena, &route);
    if (!member)
        return add_entry(setup, NULL, &route, error);
    if (!keep_names(setup, &old.columns, &route) || !keeps_conversions(&old, &route) ||
        !is_as_asked(member, &old.columns, &route))
        return keep_unsaid(setup, &old, &route, error) && add_entry(setup, member, &route, error);
    if (route.skips != member->skips)
        switch_skipping(setup, member, route.skips);
    return true;
}

static bool check_two_way(ReplicationPlan *setup, Error *error)
{
    const ReplicateRequest *request = setup->request;
    setup->two_way = request->structure == STRUCTURE_REPLICA ||
                     (setup->set_existed && setup->subscription.set.type == TWO_WAY_SET);
    if (setup->two_way && *show_conversions(&request->choice, setup->arena)) {
        error_set(error, MSG_USAGE, "a replica sends its rows back, so it cannot have%s",
                  show_conversions(&request->choice, setup->arena));
        return FAIL_ADVISING(error, "Mend such values at the master, or replicate one way.");
    }
    if (setup->two_way && request->choice.renames.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has the column names of its master");
        return FAIL_ADVISING(error, "Rename the columns at the master, or replicate one way.");
    }
    if (setup->two_way)
        return replica_check_units(setup->subscription.target, request->units, error);
    if (!request->gives_level && !request->resolve && request->units == UNITS_AS_THEY_ARE)
        return true;
    error_set(error, MSG_USAGE, "--conflict, --resolve and --units are for replicas");
    return FAIL_ADVISING(error, "Add --two-way.");
}

bool replication_plan_read(ReplicationPlan *setup, Error *error)
{
    return (setup->subscription.control || open_servers(setup, error)) && read_set(setup, error);
}

/* The command may still name a table that has since been dropped or renamed. */
static bool leave_out_former(const ReplicationPlan *setup, TextList *tables, Error *error)
{
    Session *source = setup->subscription.source;
    const NameList *former = &setup->table_rules.notes[NOTE_OLD_NAME];
    const TextList typed = *tables;
    *tables = (TextList){0};
    for (size_t i = 0; i < typed.count; i++) {
        bool exists = true;
        for (size_t f = 0; f < former->count; f++)
            if (table_rules_find_entry(source, &(TextList){&typed.items[i], 1}, &former->items[f],
                                       setup->arena) &&
                !source->dialect->schema->exists(source, &former->items[f], &exists, error))
                return false;
        if (exists)
            texts_add(setup->arena, tables, typed.items[i]);
    }
    return true;
}

/* A renamed table may have kept its target. */
static void find_kept_target(const ReplicationPlan *setup, Route *route)
{
    const Name *table = &route->from->name;
    if (!table_rules_has_note(&setup->table_rules, NOTE_NEW_NAME, table) ||
        members_find(&setup->members, &route->target) || !text_equal_fold(route->target.name, table->name))
        return;
    for (size_t i = 0; i < setup->members.count; i++)
        if (name_equal(&setup->members.items[i].source, table))
            route->target = setup->members.items[i].target;
}

static bool choose_routes(ReplicationPlan *setup, Summary *summary, Error *error)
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

bool replication_plan_make(ReplicationPlan *setup, Summary *summary, Error *error)
{
    if (!check_two_way(setup, error) || !choose_routes(setup, summary, error))
        return false;
    for (size_t i = 0; i < setup->routes.count; i++)
        if (!plan_route(setup, &setup->routes.items[i], error))
            return false;
    return true;
}
