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

/* Gives the route the member's own casts and settings, for each option that the command does not give. */
static void inherit_conversions(const MemberRows *rows, const TableSelection *table_selection, Arena *arena,
                                SelectedTable *selected)
{
    if (table_selection->zero_dates == OPTION_NOT_GIVEN)
        selected->zero_dates = rows->member.zero_dates;
    if (table_selection->skips == OPTION_NOT_GIVEN)
        selected->skips = rows->member.skips;
    if (selected->casts)
        return;
    Type *casts = ARENA_ARRAY(arena, Type, selected->from->columns.count);
    for (size_t i = 0; i < selected->from->columns.count; i++) {
        const char *cast = cast_of(rows, selected->from->columns.items[i].name);
        if (cast && !cast_parse_type(cast, &casts[i]))
            casts[i] = (Type){.kind = TYPE_ANY};
    }
    selected->casts = casts;
}

/* Tells whether the route would give each of the member's columns the values that it gets now. */
static bool keeps_conversions(const MemberRows *rows, const SelectedTable *selected)
{
    Arena arena = {0};
    bool same = selected->zero_dates == rows->member.zero_dates;
    for (size_t i = 0; same && i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        const size_t index =
            column->type == COLUMN_AFTER ? table_column_index(selected->from, column->expression) : NOT_FOUND;
        same =
            index == NOT_FOUND || text_equal(column->cast, cast_show_type(&selected->casts[index], &arena));
    }
    arena_free(&arena);
    return same;
}

/* Returns the options as they are typed, each after a blank. */
static const char *show_conversions(const TableSelection *table_selection, Arena *arena)
{
    Buffer options = {0};
    for (size_t i = 0; i < table_selection->casts.count; i++)
        buffer_format(&options, " --cast %s", text_shell_word(arena, table_selection->casts.items[i]));
    buffer_add(&options, table_selection->zero_dates == OPTION_ON ? " --zero-dates null" : "");
    buffer_add(&options, table_selection->skips == OPTION_ON ? " --skip-bad-rows" : "");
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

static bool open_servers(ReplicationPlan *plan, Error *error)
{
    const ReplicateRequest *request = plan->request;
    Subscription *subscription = &plan->subscription;
    Context *ctx = subscription->ctx;
    const OpenMode mode = request->data_only || request->no_load ? OPEN_EXISTING : OPEN_OR_CREATE;
    if (!context_open_source(ctx, request->table_selection.source, &subscription->source, error) ||
        !context_check_pool(subscription->source, error) ||
        !context_open_target(ctx, request->table_selection.target, mode, &subscription->target, error))
        return false;
    subscription->control = subscription->target;
    return !request->control ||
           context_open(ctx, request->control, OPEN_OR_CREATE, &subscription->control, error);
}

static bool check_same_tag(const ReplicationPlan *plan, const MemberColumns *columns, const char *holder,
                           Error *error)
{
    const Tag stored = member_tags_find(columns);
    if (columns->count == 0 || tag_equal(stored, plan->tag))
        return true;
    error_set(error, MSG_OTHER_TAG, "%s was set up with %s, and this command has %s", holder,
              tag_show(stored, plan->arena), tag_show(plan->tag, plan->arena));
    return FAIL_ADVISING(error, "Run it as it was set up, or remove it first with 'dpr unreplicate'.");
}

static bool read_set(ReplicationPlan *plan, Error *error)
{
    Subscription *subscription = &plan->subscription;
    ProgressRow progress;
    if (!tag_parse(subscription->target, plan->request->table_selection.tag, plan->arena, &plan->tag,
                   error) ||
        !replication_lookup_set(subscription, subscription->source->address.name, plan->request->qualifier,
                                plan->tag, &plan->set_existed, error) ||
        !replication_lookup_tags(subscription, &plan->tags_in_use, error))
        return false;
    if (!plan->set_existed)
        return true;
    if (!subscription_open_source(subscription, error) || !subscription_open_target(subscription, error) ||
        !progress_read(subscription->target, &subscription->key, plan->arena, &progress, error))
        return false;
    plan->version = progress.version;
    return table_rules_read(subscription, plan->arena, &plan->table_rules, error) &&
           members_read(subscription->control, &subscription->set, plan->arena, &plan->members, error) &&
           member_columns_read(subscription->control, &subscription->set, plan->arena, &plan->columns,
                               error) &&
           check_same_tag(plan, &plan->columns,
                          arena_format(plan->arena, "the replication %s", subscription->key.qualifier),
                          error);
}

/*
 * Tells whether the member has the rows and columns that the route asks for. Without --columns, any columns
 * will do, because Apply keeps a member of all columns up to date.
 */
static bool is_as_asked(const Member *member, const MemberColumns *columns, const SelectedTable *selected)
{
    bool same = !selected->where || text_equal(selected->where, member->predicates);
    if (selected->columns.count == 0)
        return same;
    same = same && columns->count == selected->columns.count;
    for (size_t i = 0; same && i < columns->count; i++)
        same = texts_find(&selected->columns, columns->items[i].expression) != NOT_FOUND;
    return same;
}

static bool has_before_images(const ReplicationPlan *plan, const Member *member)
{
    const MemberColumns columns = member_columns_of(&plan->columns, member);
    return member->condensed == CONDENSED_NO && member_has_before_images(&columns);
}

static bool check_member(const ReplicationPlan *plan, const Member *member, const SelectedTable *selected,
                         Error *error)
{
    const ReplicateRequest *request = plan->request;
    if (!name_equal(&member->source, &selected->from->name)) {
        error_set(error, MSG_MEMBER_EXISTS, "%s is a copy of %s already", selected->target.name,
                  member->source.name);
        return FAIL_ADVISING(error, "Choose another name for the copy of %s, as in TABLE=NEWNAME.",
                             selected->from->name.name);
    }
    if (request->before_images && member->condensed == CONDENSED_NO && !has_before_images(plan, member)) {
        error_set(error, MSG_MEMBER_EXISTS, "%s is a history without before images", selected->target.name);
        return FAIL_ADVISING(error, "Start another beside it, as in TABLE=NEWNAME.");
    }
    if (!request->structure ||
        (request->structure == member->structure && request->history == (member->condensed == CONDENSED_NO)))
        return true;
    error_set(error, MSG_MEMBER_EXISTS, "%s is kept as another type of target already",
              selected->target.name);
    return FAIL_ADVISING(error, "Choose another name for this one, as in TABLE=NEWNAME.");
}

static bool check_replica(const ReplicationPlan *plan, const PlannedMember *planned, Error *error)
{
    const Mapping *mapping = planned->mapping;
    const ServerRow *server = NULL;
    Registrations registrations = {0};
    RegistrationExts extensions = {0};
    for (size_t i = 0; i < plan->added.count; i++)
        if (!replica_check_other_members(&planned->rows.member,
                                         &(Members){&plan->added.items[i].rows.member, 1}, error))
            return false;
    if (plan->request->table_selection.columns.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has all the columns of its master");
        return FAIL_ADVISING(error, "Leave --columns out.");
    }
    return catalog_find(mapping->source, plan->arena, &server, error) &&
           (!server || (registrations_read(mapping->source, plan->arena, &registrations, error) &&
                        extensions_read(mapping->source, plan->arena, &extensions, error))) &&
           replica_check_member(mapping, registrations_find(&registrations, &mapping->from->name),
                                extensions_find(&extensions, &mapping->from->name), error);
}

static bool set_target_type(const ReplicationPlan *plan, const Member *old, PlannedMember *planned,
                            Error *error)
{
    const ReplicateRequest *request = plan->request;
    const Mapping *mapping = planned->mapping;
    Member *member = &planned->rows.member;
    member->structure = old                  ? old->structure
                        : request->structure ? request->structure
                        : plan->two_way      ? STRUCTURE_REPLICA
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
    if (!replica_check_other_members(member, &plan->members, error))
        return false;
    if (member->structure == STRUCTURE_REPLICA)
        return check_replica(plan, planned, error);
    if (member->structure == STRUCTURE_USER_COPY || member->condensed == CONDENSED_NO ||
        mapping_key(mapping, plan->arena).count > 0)
        return true;
    error_set(error, MSG_KEY_REQUIRED,
              "%s has no key among the chosen columns, and this type of target needs one",
              mapping->from->name.name);
    return FAIL_ADVISING(error, "Leave it out with --exclude, or choose --type usercopy or history.");
}

/* Turning --skip-bad-rows on or off changes no row that the target has, so the member needs no load. */
static void switch_skipping(ReplicationPlan *plan, const Member *member, bool skips)
{
    Member *switched = LIST_PUSH(plan->arena, plan->switched);
    *switched = *member;
    switched->skips = skips;
}

/*
 * A source table that was dropped and created again starts with the columns of the target that it left
 * behind. Its first cycle then follows the differences.
 */
static bool choose_orphan_columns(const ReplicationPlan *plan, SelectedTable *selected, const Table **orphan,
                                  Error *error)
{
    Session *target = plan->subscription.target;
    Table *table = NULL;
    if (!target->dialect->schema->describe(target, &selected->target, plan->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < selected->from->columns.count; i++)
        if (overhead_find_column(table, selected->from->columns.items[i].name))
            texts_add(plan->arena, &selected->columns, selected->from->columns.items[i].name);
    *orphan = selected->columns.count > 0 ? table : NULL;
    return true;
}

/*
 * Gives the member the lineage of the target that was left behind, so that its first cycle finds the
 * differences.
 */
static bool adopt_orphan(const ReplicationPlan *plan, const Table *orphan, PlannedMember *planned,
                         Error *error)
{
    const Mapping *mapping = planned->mapping;
    Lineage lineage;
    if (!lineage_trace(mapping->target, &(Name){0}, orphan, NULL, plan->arena, &lineage, error))
        return false;
    planned->rows.member.all_columns = true;
    planned->rows.member.lineage = lineage_pack(&lineage, plan->arena);
    for (size_t i = 0; i < orphan->columns.count; i++) {
        const char *name = orphan->columns.items[i].name;
        if (orphan->columns.items[i].not_null && !overhead_find_column(mapping->from, name) &&
            !(mapping->tag.column && text_equal_fold(mapping->tag.column, name)) &&
            !target_type_reserves(target_type(planned->rows.member.structure), name))
            member_rows_add(&planned->rows, COLUMN_AFTER, name, name, plan->arena);
    }
    return true;
}

static bool check_target(const ReplicationPlan *plan, const Mapping *mapping, bool was_filled,
                         bool fits_later, Error *error)
{
    const ReplicateRequest *request = plan->request;
    const TargetRules rules = {
        was_filled || request->replace || request->no_load, request->data_only || request->no_load,
        "Add --replace to swap its rows for the source's, or --no-load if they are equal already."};
    const bool has_overhead =
        request->structure > 0 && request->structure != STRUCTURE_USER_COPY && !plan->two_way;
    return mapping->to && (has_overhead || fits_later) ? table_selection_check_rows(mapping, rules, error)
                                                       : table_selection_check_target(mapping, rules, error);
}

/* An altered member keeps its row selection and its columns unless the command gives new ones. */
static bool keep_unspecified(const ReplicationPlan *plan, const MemberRows *old, SelectedTable *selected,
                             Error *error)
{
    if (!selected->where)
        selected->where = old->member.predicates;
    if (selected->columns.count > 0 || old->member.all_columns)
        return true;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *column = &old->columns.items[i];
        if (!table_column(selected->from, column->expression) || column->type != COLUMN_AFTER) {
            error_set(error, MSG_MEMBER_EXISTS, "%s has columns that 'dpr replicate' did not choose",
                      selected->target.name);
            return FAIL_ADVISING(error, "Give --columns too, or use 'dpr member alter'.");
        }
        texts_add(plan->arena, &selected->columns, column->expression);
    }
    return true;
}

/* Plans a new member, or a replacement for `member`. */
static bool plan_member(ReplicationPlan *plan, const Member *member, SelectedTable *selected, Error *error)
{
    const ReplicateRequest *request = plan->request;
    const Subscription *subscription = &plan->subscription;
    const SetRow set = {.qualifier = subscription->key.qualifier,
                        .name = subscription->key.name,
                        .whos_on_first = SOURCE_FIRST};
    const bool is_recreated =
        !member && !request->history &&
        table_rules_has_note(&plan->table_rules, NOTE_ORPHANED_TARGET, &selected->target);
    const bool lower_names = member ? member->lower_names : request->table_selection.lower_names;
    const Table *orphan = NULL;
    PlannedMember planned = {0};
    if ((is_recreated && selected->columns.count == 0 &&
         !choose_orphan_columns(plan, selected, &orphan, error)) ||
        !table_selection_make_mapping(subscription->source, subscription->target, selected, lower_names,
                                      false, plan->arena, &planned.mapping, error) ||
        (!member && !member_tags_check_free(&plan->tags_in_use, planned.mapping, plan->arena, error)) ||
        !check_target(plan, planned.mapping, member || is_recreated, orphan != NULL, error))
        return false;

    planned.mapping->creation = request->data_only ? CREATION_NONE : CREATION_FULL;
    planned.rows = member_rows_of_mapping(&set, planned.mapping, plan->arena);
    planned.rows.member.all_columns = selected->columns.count == 0;
    planned.before_images = member ? has_before_images(plan, member) : request->before_images;
    planned.rows.member.constraints = member                                 ? member->constraints
                                      : planned.mapping->to && !is_recreated ? CONSTRAINTS_AS_FOUND
                                                                             : NULL;
    planned.skip_index = request->selected_tables && !planned.mapping->keyed;
    if (!set_target_type(plan, member, &planned, error) ||
        (orphan && !adopt_orphan(plan, orphan, &planned, error)))
        return false;
    PlannedMembers *list = member ? &plan->altered : &plan->added;
    *LIST_PUSH(plan->arena, *list) = planned;
    return true;
}

/* Keeps each column's target name unless the route renames it. Returns whether all names stay the same. */
static bool keep_names(const ReplicationPlan *plan, const MemberColumns *columns, SelectedTable *selected)
{
    const char **names = ARENA_ARRAY(plan->arena, const char *, selected->from->columns.count);
    bool same = true;
    for (size_t i = 0; selected->names && i < selected->from->columns.count; i++)
        names[i] = selected->names[i];
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *column = &columns->items[i];
        const size_t index = table_column_index(selected->from, column->expression);
        if (index == NOT_FOUND || column->type != COLUMN_AFTER)
            continue;
        same = same && (!names[index] || text_equal_fold(names[index], column->target_name));
        names[index] = names[index] ? names[index] : column->target_name;
    }
    selected->names = names;
    return same;
}

static bool plan_route(ReplicationPlan *plan, const SelectedTable *asked, Error *error)
{
    const Member *member = members_find(&plan->members, &asked->target);
    const MemberColumns stored = member ? member_columns_of(&plan->columns, member) : (MemberColumns){0};
    const bool has_images = member && has_before_images(plan, member);
    MemberRows old = {.member = member ? *member : (Member){0}};
    for (size_t i = 0; i < stored.count; i++)
        if (stored.items[i].type != COLUMN_TAG && !(has_images && stored.items[i].type == COLUMN_BEFORE))
            *LIST_PUSH(plan->arena, old.columns) = stored.items[i];
    SelectedTable selected = *asked;
    if (!registration_check(plan->subscription.source, selected.from, error) ||
        (member && !check_member(plan, member, &selected, error)) ||
        !check_same_tag(plan, &stored, selected.target.name, error))
        return false;
    inherit_conversions(&old, &plan->request->table_selection, plan->arena, &selected);
    if (!member)
        return plan_member(plan, NULL, &selected, error);
    if (!keep_names(plan, &old.columns, &selected) || !keeps_conversions(&old, &selected) ||
        !is_as_asked(member, &old.columns, &selected))
        return keep_unspecified(plan, &old, &selected, error) && plan_member(plan, member, &selected, error);
    if (selected.skips != member->skips)
        switch_skipping(plan, member, selected.skips);
    return true;
}

static bool check_two_way(ReplicationPlan *plan, Error *error)
{
    const ReplicateRequest *request = plan->request;
    plan->two_way = request->structure == STRUCTURE_REPLICA ||
                    (plan->set_existed && plan->subscription.set.type == TWO_WAY_SET);
    if (plan->two_way && *show_conversions(&request->table_selection, plan->arena)) {
        error_set(error, MSG_USAGE, "a replica sends its rows back, so it cannot have%s",
                  show_conversions(&request->table_selection, plan->arena));
        return FAIL_ADVISING(error, "Mend such values at the master, or replicate one way.");
    }
    if (plan->two_way && request->table_selection.renames.count > 0) {
        error_set(error, MSG_REPLICA_COLUMNS, "a replica has the column names of its master");
        return FAIL_ADVISING(error, "Rename the columns at the master, or replicate one way.");
    }
    if (plan->two_way)
        return replica_check_units(plan->subscription.target, request->units, error);
    if (!request->gives_level && !request->resolve && request->units == UNITS_AS_THEY_ARE)
        return true;
    error_set(error, MSG_USAGE, "--conflict, --resolve and --units are for replicas");
    return FAIL_ADVISING(error, "Add --two-way.");
}

bool replication_plan_read(ReplicationPlan *plan, Error *error)
{
    return (plan->subscription.control || open_servers(plan, error)) && read_set(plan, error);
}

/* Removes from the list the tables that were dropped or renamed since the same command was first run. */
static bool drop_old_names(const ReplicationPlan *plan, TextList *tables, Error *error)
{
    Session *source = plan->subscription.source;
    const NameList *old_names = &plan->table_rules.notes[NOTE_OLD_NAME];
    const TextList typed = *tables;
    *tables = (TextList){0};
    for (size_t i = 0; i < typed.count; i++) {
        bool exists = true;
        for (size_t f = 0; f < old_names->count; f++)
            if (table_rules_find_entry(source, &(TextList){&typed.items[i], 1}, &old_names->items[f],
                                       plan->arena) &&
                !source->dialect->schema->exists(source, &old_names->items[f], &exists, error))
                return false;
        if (exists)
            texts_add(plan->arena, tables, typed.items[i]);
    }
    return true;
}

/* If a renamed source table has kept its old target, the route gets that target. */
static void find_kept_target(const ReplicationPlan *plan, SelectedTable *selected)
{
    const Name *table = &selected->from->name;
    if (!table_rules_has_note(&plan->table_rules, NOTE_NEW_NAME, table) ||
        members_find(&plan->members, &selected->target) ||
        !text_equal_fold(selected->target.name, table->name))
        return;
    for (size_t i = 0; i < plan->members.count; i++)
        if (name_equal(&plan->members.items[i].source, table))
            selected->target = plan->members.items[i].target;
}

static bool choose_routes(ReplicationPlan *plan, Summary *summary, Error *error)
{
    const Subscription *subscription = &plan->subscription;
    TableSelection table_selection = plan->request->table_selection;
    if (plan->request->selected_tables) {
        plan->selected_tables = *plan->request->selected_tables;
        return true;
    }
    if (!drop_old_names(plan, &table_selection.tables, error))
        return false;
    if (table_selection.tables.count == 0 && plan->request->table_selection.tables.count > 0)
        return true;
    if (!table_selection_resolve(subscription->source, subscription->target, &table_selection, plan->arena,
                                 &plan->selected_tables, plan->set_existed ? NULL : summary, error))
        return false;
    for (size_t i = 0; i < plan->selected_tables.count; i++)
        find_kept_target(plan, &plan->selected_tables.items[i]);
    return true;
}

bool replication_plan_make(ReplicationPlan *plan, Summary *summary, Error *error)
{
    if (!check_two_way(plan, error) || !choose_routes(plan, summary, error))
        return false;
    for (size_t i = 0; i < plan->selected_tables.count; i++)
        if (!plan_route(plan, &plan->selected_tables.items[i], error))
            return false;
    return true;
}
