#include "engine/commands/export.h"

#include "engine/capture/capture.h"
#include "engine/capture/registry.h"
#include "engine/setup/replication_lookup.h"
#include "engine/sql/naming.h"

#include <string.h>

typedef struct ExportReader {
    Context *ctx;
    Arena *arena;
    ExportPlan *export;
} ExportReader;

/* ---- Reading the servers ---- */

static bool add_server(const ExportReader *reader, ExportedServer wanted, const ExportedServer **server,
                       Error *error)
{
    Address address;
    for (size_t i = 0; i < reader->export->servers.count; i++) {
        *server = reader->export->servers.items[i];
        if (text_equal((*server)->name, wanted.name))
            return true;
    }
    if (!context_resolve(reader->ctx, wanted.name, &address, error))
        return false;
    ExportedServer *added = ARENA_NEW(reader->arena, ExportedServer);
    *added = wanted;
    added->label = address.label;
    added->retention_minutes = NO_NUMBER;
    *server = *LIST_PUSH(reader->arena, reader->export->servers) = added;
    return true;
}

static bool read_members(const ExportReader *reader, Session *control, ExportedSet *set, Error *error)
{
    Members members;
    MemberColumns all;
    if (!members_read(control, &set->row, reader->arena, &members, error) ||
        !member_columns_read(control, &set->row, reader->arena, &all, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const MemberColumns columns = member_columns_of(&all, &members.items[i]);
        ExportedMember *member = ARENA_NEW(reader->arena, ExportedMember);
        *member = (ExportedMember){.rows = {members.items[i], member_tags_leave_out(&columns, reader->arena)},
                                   .tag = member_tags_find(&columns),
                                   .set = set};
        *LIST_PUSH(reader->arena, reader->export->members) = member;
        if (members.items[i].state == MEMBER_DISABLED)
            log_warning(reader->ctx->log, MSG_NOT_EXPORTED,
                        "The member %s of %s/%s is disabled, and the script adds it as an active one.",
                        members.items[i].target.name, set->row.qualifier, set->row.name);
    }
    return true;
}

/* Tells whether the rule also applies to tables or columns that do not exist yet. */
static bool matches_future_tables(const TableSelection *table_selection)
{
    bool result = table_selection->tables.count == 0;
    for (size_t i = 0; i < table_selection->tables.count; i++)
        result = result || (*table_selection->tables.items[i] != '"' &&
                            strpbrk(table_selection->tables.items[i], "*?["));
    for (size_t i = 0; i < table_selection->casts.count; i++)
        result = result || !strchr(table_selection->casts.items[i], '.') ||
                 strpbrk(table_selection->casts.items[i], "*?[");
    for (size_t i = 0; i < table_selection->renames.count; i++)
        result = result || strpbrk(table_selection->renames.items[i], "*?[");
    return result;
}

static bool read_table_rules(const Subscription *subscription, Arena *arena, TableRules *table_rules,
                             Error *error)
{
    if (!table_rules_read(subscription, arena, table_rules, error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < table_rules->count; i++)
        if (matches_future_tables(&table_rules->items[i].table_selection))
            table_rules->items[kept++] = table_rules->items[i];
    table_rules->count = kept;
    return true;
}

static bool read_set(const ExportReader *reader, const SetRow *row, Error *error)
{
    const ExportedServer *control = reader->export->servers.items[0];
    Subscription subscription = {.ctx = reader->ctx,
                                 .control = control->session,
                                 .key = {control->id, row->qualifier, row->name},
                                 .set = *row};
    ExportedSet *set = ARENA_NEW(reader->arena, ExportedSet);
    set->row = *row;
    *LIST_PUSH(reader->arena, reader->export->sets) = set;
    if (!subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error) ||
        !add_server(reader,
                    (ExportedServer){.name = row->source_server,
                                     .role = "SOURCE",
                                     .id = row->source_id,
                                     .session = subscription.source},
                    &set->source, error) ||
        !add_server(reader,
                    (ExportedServer){.name = row->target_server,
                                     .role = "TARGET",
                                     .id = row->target_id,
                                     .session = subscription.target},
                    &set->target, error) ||
        !read_table_rules(&subscription, reader->arena, &set->table_rules, error) ||
        !statements_read(control->session, row, reader->arena, &set->statements, error))
        return false;
    if (row->statements == 0 && set->statements.count > 0) {
        log_warning(reader->ctx->log, MSG_NOT_EXPORTED,
                    "The statements of %s/%s are left out, because its AUX_STMTS is 0.", row->qualifier,
                    row->name);
        set->statements.count = 0;
    }
    return read_members(reader, control->session, set, error);
}

static bool is_exported(const ExportPlan *export, const SetKey *key)
{
    for (size_t i = 0; i < export->sets.count; i++) {
        const SetRow *row = &export->sets.items[i]->row;
        if (set_key_equal(key, &(SetKey){export->servers.items[0]->id, row->qualifier, row->name}))
            return true;
    }
    return false;
}

static bool is_read_only_by_others(const ExportPlan *export, const PruneControls *prune_controls,
                                   const Name *table)
{
    bool is_read = false;
    for (size_t i = 0; i < prune_controls->count; i++) {
        if (!name_equal(&prune_controls->items[i].source, table))
            continue;
        if (is_exported(export, &prune_controls->items[i].set))
            return false;
        is_read = true;
    }
    return is_read;
}

/* Links the registration to the members that read or write its table. Returns whether there are any. */
static bool link_members(const ExportPlan *export, ExportedSource *source)
{
    const Name *table = &source->registration->source;
    bool is_linked = false;
    for (size_t i = 0; i < export->members.count; i++) {
        ExportedMember *member = export->members.items[i];
        if (name_equal(&member->rows.member.source, table) &&
            text_equal(member->set->source->id, source->server->id))
            member->source = source;
        if (name_equal(&member->rows.member.target, table) &&
            text_equal(member->set->target->id, source->server->id))
            member->registered = source;
        is_linked = is_linked || member->source == source || member->registered == source;
    }
    return is_linked;
}

static bool read_sources(const ExportReader *reader, const ExportedServer *server, Error *error)
{
    Arena *arena = reader->arena;
    Registry registry;
    if (!registry_read(server->session, NULL, arena, &registry, error))
        return false;
    for (size_t i = 0; i < registry.registrations.count; i++) {
        const Registration *row = &registry.registrations.items[i];
        ExportedSource *source = ARENA_NEW(arena, ExportedSource);
        *source = (ExportedSource){.server = server,
                                   .registration = row,
                                   .extension = extensions_find(&registry.extensions, &row->source)};
        source->options = options_read(row, source->extension, arena);
        source->options.changes = options_chosen_change_table(server->session, row, arena);
        source->is_implied = source->options.added_by == ADDED_BY_VIEW;
        if (link_members(reader->export, source) ||
            !is_read_only_by_others(reader->export, &registry.prune_controls, &row->source))
            *LIST_PUSH(arena, reader->export->sources) = source;
    }
    return true;
}

/* A server with several names is read only under the first. */
static bool read_server(const ExportReader *reader, size_t index, Error *error)
{
    ExportedServer *const *servers = reader->export->servers.items;
    ExportedServer *server = servers[index];

    int64_t minutes = 0;
    for (size_t i = 0; i < index; i++)
        if (text_equal(servers[i]->id, server->id))
            return true;
    if (!retention_read(server->session, &minutes, error) ||
        !capture_read_row_transactions(server->session, &server->has_row_units, error))
        return false;
    if (minutes != DEFAULT_RETENTION_MINUTES)
        server->retention_minutes = minutes;
    return read_sources(reader, server, error);
}

static bool open_control(const ExportReader *reader, const char *name, Error *error)
{
    Session *session = NULL;
    const ServerRow *row = NULL;
    const ExportedServer *server = NULL;
    if (!context_open(reader->ctx, name, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, reader->arena, &row, error))
        return false;
    if (!row) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no control tables, so there is nothing to export",
                  session->address.label);
        return FAIL_ADVISING(error, "Name the control server; after 'dpr replicate' that is the target.");
    }
    return add_server(
        reader,
        (ExportedServer){.name = session->address.name, .role = "CONTROL", .id = row->id, .session = session},
        &server, error);
}

/* ---- Inferring the commands ---- */

TextList export_member_columns(const ExportedMember *member, Arena *arena)
{
    const MemberColumns *columns = &member->rows.columns;
    TextList names = {0};
    for (size_t i = 0; !member->rows.member.all_columns && i < columns->count; i++)
        if (columns->items[i].type == COLUMN_AFTER)
            texts_add(arena, &names, columns->items[i].expression);
    return names;
}

static bool has_all_columns(const ExportedMember *member, const Table *table, Arena *arena)
{
    const ExportedSource *source = member->source;
    const MemberColumns *columns = &member->rows.columns;
    const CapturedColumns offered =
        registration_columns(source->server->session, table, source->registration, source->extension, arena);
    size_t count = 0;
    while (count < columns->count && columns->items[count].type == COLUMN_AFTER)
        count++;
    bool same = count == offered.count &&
                (count == columns->count || !(columns->items[count].type == COLUMN_BEFORE ||
                                              columns->items[count].type == COLUMN_RECORD_NUMBER));
    for (size_t i = 0; same && i < count; i++)
        same = text_equal(offered.items[i].column->name, columns->items[i].expression) &&
               !text_starts_fold(columns->items[i].expression, "IBMSNAP_");
    return same;
}

/* Tells whether the member has a setting that only 'dpr replicate' gives. */
static bool has_replicate_options(const ExportedMember *member)
{
    const Member *row = &member->rows.member;
    bool result = member->tag.column || row->create_target == CREATION_FULL || row->all_columns ||
                  row->lower_names || row->zero_dates || row->skips;
    for (size_t i = 0; i < member->rows.columns.count; i++)
        result = result || member->rows.columns.items[i].cast;
    return result && text_equal(member->set->row.name, REPLICATE_SET);
}

/*
 * Either command can make such a member. It counts as made by 'dpr replicate' if nothing else explains its
 * set or its source.
 */
static bool may_be_by_replicate(const ExportedMember *member)
{
    const Member *row = &member->rows.member;
    const ExportedSource *source = member->source;
    return member->set->row.added_by == ADDED_BY_REPLICATE && row->complete &&
           (row->structure == STRUCTURE_CCD || row->create_target == CREATION_NONE) &&
           !member->registers_target &&
           (!member->set->is_implied ||
            (source && !source->is_implied && source->options.added_by == ADDED_BY_REPLICATE));
}

static void mark_by_replicate(ExportedMember *member)
{
    member->by_replicate = true;
    member->set->is_implied = member->set->row.added_by == ADDED_BY_REPLICATE;
    if (member->source && member->source->options.added_by == ADDED_BY_REPLICATE)
        member->source->is_implied = true;
}

static bool is_altered(const ExportedMember *member, const Table *table, Arena *arena)
{
    const Member *row = &member->rows.member;
    const Index *index = table ? table_key(table) : NULL;
    const TextList chosen = export_member_columns(member, arena);
    TextList key = index ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (texts_find(&chosen, key.items[i]) == NOT_FOUND)
            key.count = 0;
    bool altered = row->key_change;
    for (size_t i = 0; !altered && i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        const char *name = column->expression;
        altered = column->type != COLUMN_AFTER ||
                  !text_equal(column->target_name, row->lower_names ? text_lower(arena, name) : name) ||
                  column->is_key != (texts_find(&key, name) != NOT_FOUND);
    }
    return altered && !row->all_columns;
}

static void infer_registrations(ExportedMember *member)
{
    const Member *row = &member->rows.member;
    ExportedSource *registered = member->registered;
    member->is_internal = member->source && text_equal(member->set->source->id, member->set->target->id) &&
                          name_equal(&member->source->registration->ccd, &row->target);
    member->registers_target = registered && registered->options.structure == STRUCTURE_CCD &&
                               registered->extension && registered->extension->fed_by;
    if (member->registers_target || (registered && row->structure == STRUCTURE_REPLICA &&
                                     registered->options.added_by == ADDED_BY_REPLICATE))
        registered->is_implied = true;
}

static bool compare_with_source(ExportedMember *member, Arena *arena, Error *error)
{
    const Member *row = &member->rows.member;
    const ExportedSource *source = member->source;
    Session *session = member->set->source->session;
    Table *table = NULL;
    if (!log_may_continue(session->log, error) ||
        !session->dialect->schema->describe(session, &row->source, arena, &table, error))
        return false;
    member->table = table;
    member->has_all_columns = table && source && source->extension && has_all_columns(member, table, arena);
    member->is_altered = member->by_replicate && is_altered(member, table, arena);
    if (!source || !table)
        log_warning(session->log, MSG_NOT_EXPORTED,
                    "The source %s of the set %s/%s is %s, so the script may stop at its member.",
                    row->source.name, row->qualifier, row->set_name, table ? "not registered" : "gone");
    return true;
}

/*
 * The control tables do not record which command made a member, a set or a registration, so this infers it
 * from their settings.
 */
static bool infer_commands(const ExportPlan *export, Arena *arena, Error *error)
{
    const ExportedMembers *members = &export->members;
    for (size_t i = 0; i < members->count; i++) {
        infer_registrations(members->items[i]);
        if (has_replicate_options(members->items[i]))
            mark_by_replicate(members->items[i]);
    }
    for (size_t i = 0; i < members->count; i++) {
        if (may_be_by_replicate(members->items[i]))
            mark_by_replicate(members->items[i]);
        if (!compare_with_source(members->items[i], arena, error))
            return false;
    }
    return true;
}

/* ---- Ordering the steps ---- */

enum {
    MAX_TABLES_PER_COMMAND = 2000 /* keeps a command far below the longest that a script may have */
};

typedef struct StepPlanner {
    ExportPlan *export;
    Arena *arena;
} StepPlanner;

static void add_step(const StepPlanner *planner, ExportStep step)
{
    *LIST_PUSH(planner->arena, planner->export->steps) = step;
}

static void add_source_step(const StepPlanner *planner, ExportedSource *source, bool implied)
{
    if (!source || source->is_done || source->is_implied != implied)
        return;
    source->is_done = true;
    add_step(planner, (ExportStep){.kind = STEP_SOURCE, .source = source});
}

static void add_set_step(const StepPlanner *planner, ExportedSet *set)
{
    if (!set->is_done && !set->is_implied)
        add_step(planner, (ExportStep){.kind = STEP_SET, .set = set});
    set->is_done = true;
}

/* Tells whether the source's table, or one that its view reads, is a target that no step has created yet. */
static bool awaits_table(const StepPlanner *planner, const ExportedSource *source)
{
    const NameList below =
        source->extension ? registration_base_tables(source->extension, planner->arena) : (NameList){0};
    for (size_t i = 0; i < planner->export->members.count; i++) {
        const ExportedMember *member = planner->export->members.items[i];
        if (!member->is_done &&
            (member->registered == source || (names_find(&below, &member->rows.member.target) != NOT_FOUND &&
                                              text_equal(member->set->target->id, source->server->id))))
            return true;
    }
    return false;
}

/*
 * A member reads an internal CCD only if it is added after it, and 'dpr replicate' registers only tables
 * that are not registered yet.
 */
static bool goes_before(const ExportedMember *first, const ExportedMember *second)
{
    if (second->is_internal)
        return !first->rows.member.reads_ccd;
    if (second->rows.member.reads_ccd)
        return first->is_internal;
    return first->by_replicate && !second->by_replicate && second->source->is_implied;
}

static bool is_ready(const StepPlanner *planner, const ExportedMember *member)
{
    if (member->is_done || (member->set->is_implied && !member->set->is_done && !member->by_replicate))
        return false;
    for (size_t i = 0; member->source && i < planner->export->members.count; i++) {
        const ExportedMember *other = planner->export->members.items[i];
        if (other != member && !other->is_done && other->source == member->source &&
            goes_before(other, member))
            return false;
    }
    return !member->source || !awaits_table(planner, member->source);
}

static const char *options_of(const ExportedMember *member, Arena *arena)
{
    const Member *row = &member->rows.member;
    const TextList columns = export_member_columns(member, arena);
    const bool has_level = member->source && row->structure == STRUCTURE_REPLICA;
    return arena_format(arena, "%d %d %d %d %d %d %d %d %s", (int)row->structure,
                        member_has_before_images(&member->rows.columns),
                        has_level ? (int)member->source->options.conflict : 0,
                        row->create_target == CREATION_NONE, (int)row->condensed, row->lower_names,
                        row->zero_dates, row->skips, texts_join(arena, &columns, "\n"));
}

/*
 * Tells whether one command can add the member with the group. A cast names its table in any letter case and
 * schema, so names must differ in more.
 */
static bool may_join(const ExportedMembers *group, const ExportedMember *member)
{
    Arena arena = {0};
    const ExportedMember *first = group->items[0];
    bool may = member->by_replicate && member->set == first->set && group->count < MAX_TABLES_PER_COMMAND &&
               text_equal(member->rows.member.predicates, first->rows.member.predicates) &&
               text_equal(options_of(member, &arena), options_of(first, &arena));
    for (size_t i = 0; may && i < group->count; i++)
        may = !text_equal_fold(group->items[i]->rows.member.source.name, member->rows.member.source.name);
    arena_free(&arena);
    return may;
}

static bool lacks_parent(const StepPlanner *planner, const ExportedMember *member)
{
    const ExportedMembers *all = &planner->export->members;
    for (size_t k = 0; member->by_replicate && member->table && k < member->table->foreign_keys.count; k++)
        for (size_t i = 0; i < all->count; i++)
            if (!all->items[i]->is_done && !all->items[i]->is_grouped && all->items[i]->by_replicate &&
                all->items[i]->set == member->set &&
                name_equal(&all->items[i]->rows.member.source, &member->table->foreign_keys.items[k].parent))
                return true;
    return false;
}

/*
 * A new table gets foreign keys only to tables that are loaded with it or before it, so a member whose
 * parent comes later is left out.
 */
static ExportedMembers make_group(const StepPlanner *planner, ExportedMember *first, bool forced)
{
    const ExportedMembers *all = &planner->export->members;
    ExportedMembers group = {0};
    *LIST_PUSH(planner->arena, group) = first;
    for (size_t i = 0; first->by_replicate && i < all->count; i++)
        if (!all->items[i]->is_done && may_join(&group, all->items[i]) && is_ready(planner, all->items[i]))
            *LIST_PUSH(planner->arena, group) = all->items[i];
    for (size_t i = 0; i < group.count; i++)
        group.items[i]->is_grouped = group.items[i]->is_tried = true;
    for (size_t before = 0; !forced && before != group.count;) {
        before = group.count;
        group.count = 0;
        for (size_t i = 0; i < before; i++) {
            group.items[i]->is_grouped = !lacks_parent(planner, group.items[i]);
            if (group.items[i]->is_grouped)
                group.items[group.count++] = group.items[i];
        }
    }
    return group;
}

static bool add_group(const StepPlanner *planner, ExportedMembers group)
{
    if (group.count == 0)
        return false;
    const ExportedMember *first = group.items[0];
    for (size_t i = 0; i < group.count; i++)
        add_source_step(planner, group.items[i]->source, false);
    add_set_step(planner, first->set);
    add_step(planner, (ExportStep){.kind = first->by_replicate ? STEP_REPLICATE : STEP_MEMBER,
                                   .set = first->set,
                                   .members = group});
    for (size_t i = 0; i < group.count; i++) {
        ExportedMember *member = group.items[i];
        member->is_done = true;
        if (member->by_replicate)
            add_source_step(planner, member->source, true);
        if (member->registers_target || member->rows.member.structure == STRUCTURE_REPLICA)
            add_source_step(planner, member->registered, true);
        if (member->is_altered)
            add_step(planner, (ExportStep){.kind = STEP_MEMBER, .members = {&group.items[i], 1}});
    }
    return true;
}

/*
 * If members feed each other in a circle, one of their tables existed before any of them, so one group is
 * forced.
 */
static bool add_ready_members(const StepPlanner *planner)
{
    const ExportedMembers *all = &planner->export->members;
    ExportedMember *waiting = NULL;
    bool added = false;
    for (size_t i = 0; i < all->count; i++)
        if (!all->items[i]->is_tried && is_ready(planner, all->items[i]))
            added = add_group(planner, make_group(planner, all->items[i], false)) || added;
    for (size_t i = 0; i < all->count; i++) {
        ExportedMember *member = all->items[i];
        if (!member->is_done && (!waiting || (member->by_replicate && !waiting->by_replicate)))
            waiting = member;
        member->is_tried = false;
    }
    return waiting && (added || add_group(planner, make_group(planner, waiting, true)));
}

/* Fills in the steps, each after those that it needs. */
static void order_steps(ExportPlan *export, Arena *arena)
{
    const StepPlanner planner = {export, arena};
    for (size_t i = 0; i < export->sources.count; i++)
        if (!awaits_table(&planner, export->sources.items[i]))
            add_source_step(&planner, export->sources.items[i], false);
    while (add_ready_members(&planner))
        continue;
    for (size_t i = 0; i < export->sources.count; i++)
        add_source_step(&planner, export->sources.items[i], false);
    for (size_t i = 0; i < export->sources.count; i++)
        add_source_step(&planner, export->sources.items[i], true);
    for (size_t i = 0; i < export->sets.count; i++) {
        ExportedSet *set = export->sets.items[i];
        add_set_step(&planner, set);
        if (set->is_implied)
            add_step(&planner, (ExportStep){.kind = STEP_SET, .set = set});
    }
}

bool export_read(Context *ctx, const char *control, const char *qualifier, ExportPlan *export, Error *error)
{
    const ExportReader reader = {ctx, &ctx->arena, export};
    Sets sets;
    *export = (ExportPlan){0};
    if ((qualifier && !naming_qualifier("Apply qualifier", qualifier, reader.arena, &qualifier, error)) ||
        !open_control(&reader, control, error) ||
        !sets_read(export->servers.items[0]->session, qualifier, NULL, reader.arena, &sets, error))
        return false;
    if (qualifier && sets.count == 0) {
        error_set(error, MSG_NO_SET, "%s has no set with the qualifier %s", export->servers.items[0]->label,
                  qualifier);
        return FAIL_ADVISING(error, "'dpr set list' shows its sets.");
    }
    for (size_t i = 0; i < sets.count; i++)
        if (!read_set(&reader, &sets.items[i], error))
            return FAIL_IN(error, "set %s/%s", sets.items[i].qualifier, sets.items[i].name);
    for (size_t i = 0; i < export->servers.count; i++)
        if (!read_server(&reader, i, error))
            return false;
    if (!infer_commands(export, reader.arena, error))
        return false;
    order_steps(export, reader.arena);
    return true;
}
