#include "engine/schema/alter_target.h"

#include "dialects/revision.h"
#include "engine/capture/change_scan.h"
#include "engine/load/column_types.h"
#include "engine/load/table_design.h"
#include "engine/load/table_load.h"
#include "engine/lock_watch.h"
#include "engine/schema/column_fill.h"
#include "engine/schema/constraints.h"
#include "engine/schema/schema_diff.h"
#include "engine/sql/naming.h"
#include "engine/write/write_set.h"

#include <string.h>

#define TEMPORARY_PREFIX "dpr_renaming_"

static bool describe_again(SchemaDiff *diff, const DdlRunner *ddl, Error *error)
{
    return ddl->collect_only || ddl->target->dry_run || schema_diff_describe_target(diff, error);
}

static bool rename_column(const SchemaDiff *diff, DdlRunner *ddl, const char *from, const char *to,
                          Error *error)
{
    const Name *table = &diff->to->name;
    return ddl_run(ddl, table,
                   session_format(ddl->target, diff->arena, ddl->target->dialect->formats->rename_column,
                                  table, from, to),
                   error);
}

static const ColumnChange *find_rename_from(const SchemaDiff *diff, const char *name)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (schema_diff_is_rename(change) && naming_clash(diff->subscription->target, change->old_name, name))
            return change;
    }
    return NULL;
}

static bool is_in_rename_cycle(const SchemaDiff *diff, const ColumnChange *change)
{
    const ColumnChange *next = schema_diff_is_rename(change) ? find_rename_from(diff, change->name) : NULL;
    for (size_t steps = 0; next && next != change && steps < diff->changes.count; steps++) {
        next = find_rename_from(diff, next->name);
        if (next == change)
            return true;
    }
    return false;
}

bool alter_target_break_rename_cycle(SchemaDiff *diff, DdlRunner *ddl, bool *broken, Error *error)
{
    *broken = false;
    for (size_t i = 0; !*broken && i < diff->rows.columns.count; i++) {
        MemberColumn *row = &diff->rows.columns.items[i];
        const ColumnChange *change = find_rename_from(diff, row->target_name);
        if (!change || !is_in_rename_cycle(diff, change))
            continue;
        const char *temporary = arena_format(diff->arena, TEMPORARY_PREFIX "%zu", i);
        const Column *old = schema_diff_target_column(diff, diff->to, change->old_name);
        if (old && !schema_diff_target_column(diff, diff->to, temporary) &&
            !rename_column(diff, ddl, old->name, temporary, error))
            return false;
        row->target_name = temporary;
        *broken = true;
    }
    return true;
}

static bool is_kept_name(const SchemaDiff *diff, const char *name)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].kept && text_equal(diff->changes.items[i].old_name, name))
            return true;
    return false;
}

/*
 * A key cannot move into a column that the target has kept from an earlier drop, whose values are no keys. So
 * that column gives its name up.
 */
static bool free_names_for_keys(SchemaDiff *diff, DdlRunner *ddl, Error *error)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        const Column *old = change->is_key && schema_diff_is_rename(change)
                                ? schema_diff_target_column(diff, diff->to, change->old_name)
                                : NULL;
        Column *holder = old && !find_rename_from(diff, change->name) && !is_kept_name(diff, change->name)
                             ? schema_diff_target_column(diff, diff->to, change->name)
                             : NULL;
        if (!holder || holder == old)
            continue;
        const char *suffix =
            arena_format(diff->arena, "_dropped_%s", lineage_find(&diff->now, change->from->name)->id);
        const size_t room = ddl->target->dialect->longest_name - strlen(suffix);
        const char *aside =
            arena_format(diff->arena, "%.*s%s", (int)utf8_prefix(holder->name, room), holder->name, suffix);
        if (!rename_column(diff, ddl, holder->name, aside, error))
            return false;
        schema_diff_add_notice(diff, "the dropped %s is now called %s", holder->name, aside);
        for (size_t c = 0; c < diff->changes.count; c++)
            if (!diff->changes.items[c].from && text_equal(diff->changes.items[c].old_name, holder->name))
                diff->changes.items[c].old_name = diff->changes.items[c].name = aside;
        holder->name = aside;
        /* After a kill, that may have been the key's own column, with a new one under its old name. */
        change->stale = true;
    }
    return true;
}

/*
 * One rename may free the name for another, so the loop restarts after each. If a new name stays taken, the
 * column that has it gets the values.
 */
static bool rename_columns(SchemaDiff *diff, DdlRunner *ddl, Error *error)
{
    bool any = false;
    if (!free_names_for_keys(diff, ddl, error))
        return false;
    for (size_t i = 0; i < diff->changes.count;) {
        ColumnChange *change = &diff->changes.items[i++];
        Column *old = schema_diff_target_column(diff, diff->to, change->old_name);
        if (!change->was || !(change->from || change->kept) ||
            (old && schema_diff_target_column(diff, diff->to, change->name)))
            continue;
        change->old_name = change->name;
        if (!old)
            continue;
        if (!rename_column(diff, ddl, old->name, change->name, error))
            return false;
        old->name = change->name;
        any = true;
        i = 0;
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (schema_diff_is_rename(change) && schema_diff_target_column(diff, diff->to, change->old_name) !=
                                                 schema_diff_target_column(diff, diff->to, change->name))
            change->stale = true;
    }
    return !any || describe_again(diff, ddl, error);
}

/*
 * Where the declared type does not tell which values the column has, they are read. The values of a column
 * with a fill are all in the changes. A strict type that has only been widened needs no look at the table.
 */
static bool choose_type(const SchemaDiff *diff, const ColumnChange *change, const WriteSet *write_set,
                        const Mapping *mapping, Type *types, Error *error)
{
    const Type *type = &change->from->type;
    const bool is_loose = type->is_hint || type->kind == TYPE_ANY;
    const bool reads_table = diff->reloads || (change->was ? is_loose : !change->fill && !change->before);
    Mapping *read = mapping_copy(mapping, diff->arena);
    const LineageColumn *traced = lineage_find(&diff->now, change->from->name);
    LockWatch *watch = NULL;
    bool widened = false;
    if (!column_types_need_scan(mapping, false) ||
        (!reads_table && !is_loose && type->kind != TYPE_DECIMAL) || (!reads_table && change->was))
        return true;
    if (!reads_table && traced && traced->fill)
        read->subquery = change_scan_new_values(&diff->source, change->from->name, traced->fill, diff->arena);
    return lock_watch_begin(write_set->ctx, write_set->reader, WATCH_GIVE_WAY, &watch, error) &&
           lock_watch_end(watch,
                          table_load_lock(watch, write_set->reader, mapping, error) &&
                              column_types_scan(write_set, read, types, &widened, error),
                          error);
}

/*
 * Defines the column as a new target table would have it. `revised` gets the types and other objects that it
 * needs.
 */
static bool design_column(const SchemaDiff *diff, const ColumnChange *change, Table *revised, Column *column,
                          Error *error)
{
    const Subscription *subscription = diff->subscription;
    const Table *table = diff->source.table;
    const Table bare = {.name = table->name, .kind = table->kind, .id = table->id, .columns = table->columns};
    Mapping *mapping = ARENA_NEW(diff->arena, Mapping);
    *mapping = mapping_make(subscription->source, &bare, subscription->target, diff->to->name, diff->arena);
    mapping->creation = CREATION_FULL;
    MappedColumn *mapped = LIST_PUSH(diff->arena, mapping->columns);
    *mapped = (MappedColumn){.from = change->from, .target_name = change->name};
    if (change->cast && !cast_parse_type(change->cast, &mapped->cast))
        mapped->cast = (Type){.kind = TYPE_ANY};
    mapping->zero_dates = diff->rows.member.zero_dates;

    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, diff->arena);
    TableWrite *table_write = write_set_add(&write_set, mapping);
    Type *types = column_types_declared(mapping, diff->arena);
    write_set.reader = subscription->source;
    write_set.is_replicated = true;
    const bool ok = choose_type(diff, change, &write_set, mapping, types, error) &&
                    table_design_make(&write_set, table_write, types, true, error);
    write_set_free(&write_set);
    if (!ok)
        return false;
    *column = table_write->table_design->columns.items[0];
    revised->prerequisites = table_write->table_design->prerequisites;
    return true;
}

static void clear_default(Column *column)
{
    column->default_kind = DEFAULT_NONE;
    column->default_sql = NULL;
}

/* Whether the target's column takes on the source's literal default and NOT NULL. */
static bool takes_default(const SchemaDiff *diff, const ColumnChange *change)
{
    return change->from->default_kind == DEFAULT_LITERAL && !change->is_key &&
           !member_tags_find(&diff->rows.columns).column &&
           member_retention(&diff->rows.member) == KEEP_CURRENT;
}

/* For a column that gets another kind of type. Its old default may not be a value of that type. */
static void convert_default(const SchemaDiff *diff, const Column *wanted, Column *column)
{
    const bool keeps =
        column->default_kind != DEFAULT_NONE && diff->rows.member.create_target == CREATION_FULL;
    clear_default(column);
    if (keeps && wanted->default_kind != DEFAULT_EXPRESSION)
        revision_copy_default(wanted, column);
}

/*
 * A default fills the rows that are there. So a column whose value in those rows is known gets that value as
 * its default. Any other keeps its own default only if all rows are loaded again.
 */
static bool add_column(SchemaDiff *diff, ColumnChange *change, Table *revised, const Value *fill,
                       Error *error)
{
    Column *column = LIST_PUSH(diff->arena, revised->columns);
    Column *from = ARENA_NEW(diff->arena, Column);
    ColumnChange designed = *change;
    *from = *change->from;
    designed.from = from;
    change->stale = change->added = true;
    if (change->fill && fill->class != VALUE_NULL && member_tags_find(&diff->rows.columns).column)
        change->fill = NULL;
    if (change->fill) {
        from->default_kind = fill->class == VALUE_NULL ? DEFAULT_NONE : DEFAULT_LITERAL;
        from->default_sql = fill->class == VALUE_NULL ? NULL : change->fill;
        from->default_value = *fill;
    }
    if (change->before || member_retention(&diff->rows.member) != KEEP_CURRENT)
        from->generated = NULL;
    if (!design_column(diff, &designed, revised, column, error))
        return false;
    column->identity = IDENTITY_NONE;
    column->follows_updates = false;
    if (column->default_kind != DEFAULT_LITERAL || !(change->fill || takes_default(diff, change)))
        clear_default(column);
    column->not_null = column->not_null && column->default_kind == DEFAULT_LITERAL && !change->is_key &&
                       member_retention(&diff->rows.member) == KEEP_CURRENT;
    return true;
}

/*
 * Checks that the rows have got their values, and drops a default that served only for that. An engine that
 * would rebuild the table to drop it keeps it.
 */
static bool finish_filled(SchemaDiff *diff, DdlRunner *ddl, const Value *fills, Error *error)
{
    Table *revised = revision_start(diff->to, diff->arena);
    bool any = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        Column *column = change->fill ? schema_diff_target_column(diff, revised, change->name) : NULL;
        bool filled = false;
        if (!column)
            continue;
        if (!column_fill_check(diff, change, fills[i], &filled, error))
            return false;
        change->stale = !filled;
        if ((!filled && !change->added) || column->default_kind == DEFAULT_NONE ||
            ddl->target->dialect->single_writer ||
            (takes_default(diff, change) && value_identical(&fills[i], &change->from->default_value)))
            continue;
        clear_default(column);
        any = true;
    }
    return !any || (ddl_revise(ddl, diff->to, revised, error) && describe_again(diff, ddl, error));
}

/* Drops the foreign keys that refer to a unique key that `revised` no longer has. */
static bool drop_dependent_foreign_keys(SchemaDiff *diff, DdlRunner *ddl, Table *revised, Error *error)
{
    const Table *table = diff->to;
    for (size_t i = 0; i < table->referenced_by.count; i++) {
        const ForeignKey *key = &table->referenced_by.items[i];
        if (!name_equal(&key->child, &table->name) && table_is_unique_on(table, &key->parent_columns) &&
            !table_is_unique_on(revised, &key->parent_columns) &&
            !ddl_drop_foreign_keys(ddl, &key->child, &table->name, &key->parent_columns, error))
            return false;
    }
    for (size_t i = revised->foreign_keys.count; i-- > 0;)
        if (name_equal(&revised->foreign_keys.items[i].parent, &table->name) &&
            !table_is_unique_on(revised, &revised->foreign_keys.items[i].parent_columns))
            revision_drop_foreign_key(revised, i);
    return true;
}

static bool had_type(const SchemaDiff *diff, const Definition *type)
{
    const char *sql = type->sql;
    return lineage_has_rule(&diff->earlier, RULE_TYPE, &(TextList){&sql, 1});
}

/*
 * Lists the user-defined types that the source has changed. A tagged target keeps its types, because other
 * sources use them.
 */
static void note_changed_types(const SchemaDiff *diff, Table *revised)
{
    const Table *table = diff->source.table;
    if (diff->earlier.count == 0 || member_tags_find(&diff->rows.columns).column)
        return;
    for (size_t i = 0; i < table->types.count; i++)
        if (!had_type(diff, &table->types.items[i]))
            texts_add(diff->arena, &revised->changed_types, table->types.items[i].name);
    for (size_t i = 0; i < table->type_fingerprints.count; i++) {
        const Definition *mark = &table->type_fingerprints.items[i];
        if (had_type(diff, mark) && texts_find(&revised->changed_types, mark->name) != NOT_FOUND)
            texts_add(diff->arena, &revised->renamed_types, mark->name);
    }
}

static Table *start_revision(const SchemaDiff *diff)
{
    Table *revised = revision_start(diff->to, diff->arena);
    const bool same_engine = diff->subscription->source->dialect == diff->subscription->target->dialect;
    if (same_engine) {
        revised->types = diff->source.table->types;
        note_changed_types(diff, revised);
    }
    for (size_t i = 0; !same_engine && i < revised->indexes.count; i++) {
        Index *index = &revised->indexes.items[i];
        index->any_length = true;
        index->is_key = index->primary || (index->unique && index_is_plain(index));
    }
    return revised;
}

bool alter_target_add_columns(SchemaDiff *diff, DdlRunner *ddl, Error *error)
{
    Table *revised = start_revision(diff);
    const size_t done = ddl->statements.count;
    Value *fills = ARENA_ARRAY(diff->arena, Value, diff->changes.count);
    constraints_relax(diff, revised);
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (change->fill && !column_fill_read(diff, change, &fills[i], error))
            return false;
        if (change->from && (!change->was || schema_diff_is_rename(change)) &&
            !schema_diff_target_column(diff, diff->to, change->name) &&
            !add_column(diff, change, revised, &fills[i], error))
            return false;
    }
    return drop_dependent_foreign_keys(diff, ddl, revised, error) &&
           ddl_revise(ddl, diff->to, revised, error) &&
           (ddl->statements.count == done || describe_again(diff, ddl, error)) &&
           (ddl->collect_only || ddl->target->dry_run || finish_filled(diff, ddl, fills, error));
}

static bool is_number(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_DECIMAL || type->kind == TYPE_FLOAT;
}

/* Whether the target has values that no refresh writes again: past changes, deleted rows, or the rows of
 * other sources. */
static bool has_rows_of_its_own(const SchemaDiff *diff)
{
    const Member *member = &diff->rows.member;
    return member_has_history(member) || member_retention(member) != KEEP_CURRENT ||
           member_tags_find(&diff->rows.columns).column;
}

/*
 * Whether the column is to get exactly the new type, even a narrower one. That needs a load, which replaces
 * the old values. A type that the user has chosen stays, unless the column `is_foreign`: it was another
 * column's, of another kind of type.
 */
static bool takes_exact_type(const SchemaDiff *diff, const LineageColumn *was, const Column *column,
                             bool is_foreign)
{
    const bool same_engine = diff->source.session->dialect == diff->subscription->target->dialect;
    if (has_rows_of_its_own(diff) || diff->rows.member.structure == STRUCTURE_REPLICA)
        return false;
    return is_foreign ||
           (was && (text_equal(was->declared, TYPE_PENDING) ||
                    (diff->reloads && (!same_engine || text_equal(was->declared, column->declared)))));
}

/* Chooses a type for the time of the load, which holds the old values and the new. */
static Widening hold_both(const Column *column, const Column *wanted, Type *both)
{
    const Widening widening = widening_keeping_values(column, wanted, both);
    if (widening != WIDENING_IMPOSSIBLE)
        return widening == WIDENING_EQUAL ? WIDENING_NONE : widening;
    *both = (Type){.kind = TYPE_TEXT};
    return WIDENING_BOTH;
}

/*
 * The user may have made the column narrower than the source's on purpose, so only a change at the source
 * widens it. Unless it `converts`, the type is one that holds the target's present values as well.
 */
static bool widen_column(SchemaDiff *diff, ColumnChange *change, bool converts, Table *revised,
                         Column *column, Error *error)
{
    const LineageColumn *was = change->was ? lineage_find(&diff->earlier, change->was) : NULL;
    const bool is_reused = !change->was || !text_equal_fold(change->old_name, change->name);
    Column wanted;
    Type both;
    if ((change->added && !change->stale) ||
        (!is_reused && (change->cast || !was || text_equal(was->declared, change->from->declared))))
        return true;
    const bool is_pending = was && text_equal(was->declared, TYPE_PENDING);
    change->retypes_later = is_pending && (diff->reloads || diff->rows.member.state == MEMBER_NEW);
    if (!design_column(diff, change, revised, &wanted, error))
        return false;
    const bool had_same_type = was && diff->source.session->dialect == diff->subscription->target->dialect &&
                               text_equal(was->declared, column->declared);
    Widening widening = has_rows_of_its_own(diff) ? widening_keeping_values(column, &wanted, &both)
                                                  : widening_needed(column, &wanted, &both);
    const bool is_exact = !change->cast && takes_exact_type(diff, was, column,
                                                            is_reused && !change->added &&
                                                                column->type.kind != wanted.type.kind);
    if (is_exact && (change->retypes_later || !converts)) {
        widening = hold_both(column, &wanted, &both);
        change->retypes_later = change->retypes_later || (!is_pending && widening != WIDENING_WANTED);
    } else if (is_exact && (widening != WIDENING_EQUAL || is_pending)) {
        widening = text_equal(column->declared, wanted.declared) ? WIDENING_NONE : WIDENING_WANTED;
    }
    if (widening == WIDENING_IMPOSSIBLE) {
        schema_diff_add_notice(diff, "%s stays %s, because %s could change the values that it holds",
                               column->name, column->declared, wanted.declared);
        return true;
    }
    if (widening == WIDENING_NONE || (widening == WIDENING_EQUAL && !had_same_type))
        return true;
    if (widening == WIDENING_BOTH && both.kind != wanted.type.kind)
        wanted.collation = NULL;
    if (widening == WIDENING_BOTH)
        diff->subscription->target->dialect->schema->declare(diff->subscription->target, &wanted, &both,
                                                             diff->arena);
    /* The target's own conversion to another kind of type may not give the values that dpr would write. */
    if (wanted.type.kind != column->type.kind) {
        convert_default(diff, &wanted, column);
        change->stale = true;
    }
    if (wanted.type.kind != column->type.kind && !(is_number(&wanted.type) && is_number(&column->type)) &&
        diff->source.session->dialect != diff->subscription->target->dialect)
        constraints_drop_expressions_on(diff, column->name, revised);
    if (wanted.type.kind != TYPE_INTEGER)
        column->identity = IDENTITY_NONE;
    column->type = wanted.type;
    column->declared = wanted.declared;
    column->base_type = wanted.base_type;
    column->collation = wanted.collation;
    column->user_defined = widening != WIDENING_BOTH && change->from->user_defined;
    schema_diff_add_notice(diff, "%s is %s", column->name, *column->declared ? column->declared : "untyped");
    return true;
}

/*
 * The collation decides which keys are equal, and may imply a character set. Unless it `converts`, the old
 * rows do not fit the new one, and the column gets it after the load. A table with a tag keeps its
 * collation, which its other sources may need.
 */
static bool follow_collation(SchemaDiff *diff, ColumnChange *change, bool converts, Table *revised,
                             Column *column, Error *error)
{
    const LineageColumn *was = change->was ? lineage_find(&diff->earlier, change->was) : NULL;
    const char *collation = change->from->collation;
    Column wanted;
    if (!was || change->cast || change->retypes_later ||
        diff->source.session->dialect != diff->subscription->target->dialect ||
        column->type.kind != change->from->type.kind || text_equal(column->collation, collation))
        return true;
    if (!text_equal(was->declared, TYPE_PENDING) &&
        (text_equal(was->collation, collation) ||
         !(diff->reloads || text_equal(was->collation, column->collation))))
        return true;
    if (!design_column(diff, change, revised, &wanted, error))
        return false;
    if (text_equal(column->collation, wanted.collation) ||
        !text_equal(wanted.declared, change->from->declared))
        return true;
    if (!converts || member_tags_find(&diff->rows.columns).column) {
        change->retypes_later = diff->reloads && takes_exact_type(diff, was, column, true) &&
                                !text_equal(was->declared, TYPE_PENDING);
        if (!change->retypes_later)
            schema_diff_add_notice(diff, "%s keeps its collation, because its rows may not fit the new one",
                                   column->name);
        return true;
    }
    column->collation = wanted.collation;
    column->type.encoding = wanted.type.encoding;
    schema_diff_add_notice(diff, "%s has the collation %s", column->name,
                           column->collation ? column->collation : "of its type");
    return true;
}

/* A column that gets a new type gets its collation with that. */
static bool follow_type(SchemaDiff *diff, ColumnChange *change, bool converts, Table *revised, Column *column,
                        Error *error)
{
    const Column old = *column;
    return widen_column(diff, change, converts, revised, column, error) &&
           (revision_retypes(&old, column) ||
            follow_collation(diff, change, converts, revised, column, error));
}

/*
 * Returns the index of the column's limit check, or NOT_FOUND. Sets `any` if it sees a limit check on any
 * column.
 */
static size_t find_limit_check(const SchemaDiff *diff, const Table *table, const Column *column, bool *any)
{
    const TokenRules rules = diff->subscription->target->dialect->token_rules;
    for (size_t i = 0; i < table->checks.count; i++) {
        const Definition *check = &table->checks.items[i];
        *any = *any || limit_check_is_one(check);
        if (limit_check_is_one(check) && limit_check_is_on(check, table, column->name, rules))
            return i;
    }
    return NOT_FOUND;
}

/*
 * Drops the column's limit check if the source's type has changed, and adds the new check to `wanted`. A
 * column that has become narrower gets none, because older changes with wider values may still arrive.
 */
static bool follow_limits(SchemaDiff *diff, const ColumnChange *change, const Column *column, Table *revised,
                          DefinitionList *wanted, Error *error)
{
    const Session *target = diff->subscription->target;
    const LineageColumn *was = change->was ? lineage_find(&diff->earlier, change->was) : NULL;
    bool any = false;
    const size_t present = find_limit_check(diff, revised, column, &any);
    const bool retyped = !was || !text_equal(was->declared, change->from->declared) ||
                         (was->collation && !text_equal(was->collation, change->from->collation));
    if (diff->source.session->dialect == target->dialect || change->from->type.is_hint ||
        member_tags_find(&diff->rows.columns).column ||
        member_retention(&diff->rows.member) != KEEP_CURRENT ||
        !(retyped ? any || !change->was : present != NOT_FOUND && change->from->type.kind == TYPE_OTHER))
        return true;
    Column designed;
    Definition check;
    Type both;
    if (!design_column(diff, change, revised, &designed, error))
        return false;
    const bool needed = limit_check_make(target, &designed, diff->arena, &check);
    if (present != NOT_FOUND && needed && limit_checks_agree(&revised->checks.items[present], &check))
        return true;
    if (present != NOT_FOUND) {
        revision_drop_check(revised, present);
        schema_diff_add_notice(diff, "the check on %s follows its type at the source, %s", column->name,
                               change->from->declared);
    }
    if (needed && widening_needed(column, &designed, &both) == WIDENING_EQUAL)
        *LIST_PUSH(diff->arena, *wanted) = check;
    return true;
}

/*
 * Old rows that the source no longer has may violate a new check. The table is then altered without the new
 * checks.
 */
static bool revise_with_checks(SchemaDiff *diff, DdlRunner *ddl, const Table *revised,
                               const DefinitionList *checks, bool changed, Error *error)
{
    Table *checked = revision_start(revised, diff->arena);
    for (size_t i = 0; i < checks->count; i++)
        *LIST_PUSH(diff->arena, checked->checks) = checks->items[i];
    if (checks->count > 0) {
        if (ddl_revise(ddl, diff->to, checked, error))
            return true;
        if (error->id != MSG_TARGET_NOT_ALTERED || error->kind != ERROR_VALUE)
            return false;
        error_clear(error);
        schema_diff_add_notice(
            diff, "it has rows that the new types of the source do not take, and gets no check for those");
    }
    return !changed || ddl_revise(ddl, diff->to, revised, error);
}

static bool change_types(SchemaDiff *diff, DdlRunner *ddl, bool converts, Error *error)
{
    Table *revised = start_revision(diff);
    DefinitionList checks = {0};
    const size_t notices_before = diff->notices.count;
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        Column *column = change->from ? schema_diff_target_column(diff, revised, change->name) : NULL;
        if (column && !(follow_type(diff, change, converts, revised, column, error) &&
                        follow_limits(diff, change, column, revised, &checks, error)))
            return false;
    }
    if (revise_with_checks(diff, ddl, revised, &checks, diff->notices.count > notices_before, error))
        return true;
    diff->notices.count = notices_before;
    return false;
}

/* The SQLSTATEs are those of a bad value, of a truncated one, and of a cast that does not exist. */
static bool is_failed_conversion(const Error *error)
{
    return error->id == MSG_TARGET_NOT_ALTERED &&
           (error->kind == ERROR_VALUE || error->kind == ERROR_UNIQUE || text_starts(error->sqlstate, "22") ||
            text_starts(error->sqlstate, "01") || text_starts(error->sqlstate, "428"));
}

bool alter_target_widen(SchemaDiff *diff, DdlRunner *ddl, Error *error)
{
    if (change_types(diff, ddl, true, error))
        return true;
    if (is_failed_conversion(error)) {
        error_clear(error);
        if (change_types(diff, ddl, false, error))
            return true;
    }
    if (error->id != MSG_TARGET_NOT_ALTERED || error->kind == ERROR_BUSY)
        return false;
    log_error(ddl->target->log, SEVERITY_WARNING, error);
    error_clear(error);
    return true;
}

bool alter_target_all(SchemaDiff *diff, DdlRunner *ddl, Error *error)
{
    return !schema_diff_may_alter(diff) ||
           (rename_columns(diff, ddl, error) && alter_target_add_columns(diff, ddl, error) &&
            alter_target_widen(diff, ddl, error));
}
