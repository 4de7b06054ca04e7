#include "engine/schema/reshape.h"

#include "engine/load/blueprint.h"
#include "engine/load/limit_checks.h"
#include "engine/load/survey.h"
#include "engine/naming.h"
#include "engine/schema/loosening.h"
#include "engine/schema/widening.h"

#define PARKED_PREFIX "dpr_renaming_"

static bool describe_again(Drift *drift, const Ddl *ddl, Error *error)
{
    return ddl->only_asks || ddl->target->rehearsing || drift_describe_target(drift, error);
}

static bool rename_column(const Drift *drift, Ddl *ddl, const char *from, const char *to, Error *error)
{
    const Name *table = &drift->to->name;
    return ddl_run(
        ddl, table,
        session_format(ddl->target, drift->arena, "ALTER TABLE %T RENAME COLUMN %I TO %I", table, from, to),
        error);
}

static const Shift *find_holder(const Drift *drift, const char *name)
{
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (shift_is_renamed(shift) && naming_clash(drift->subscription->target, shift->old_name, name))
            return shift;
    }
    return NULL;
}

static bool is_in_ring(const Drift *drift, const Shift *shift)
{
    const Shift *next = shift_is_renamed(shift) ? find_holder(drift, shift->name) : NULL;
    for (size_t steps = 0; next && next != shift && steps < drift->shifts.count; steps++) {
        next = find_holder(drift, next->name);
        if (next == shift)
            return true;
    }
    return false;
}

bool reshape_break_ring(Drift *drift, Ddl *ddl, bool *broken, Error *error)
{
    *broken = false;
    for (size_t i = 0; !*broken && i < drift->rows.columns.count; i++) {
        MemberColumn *row = &drift->rows.columns.items[i];
        const Shift *shift = find_holder(drift, row->target_name);
        if (!shift || !is_in_ring(drift, shift))
            continue;
        const char *parked = arena_format(drift->arena, PARKED_PREFIX "%zu", i);
        const Column *old = drift_target_column(drift, drift->to, shift->old_name);
        if (old && !drift_target_column(drift, drift->to, parked) &&
            !rename_column(drift, ddl, old->name, parked, error))
            return false;
        row->target_name = parked;
        *broken = true;
    }
    return true;
}

/* One rename may make room for another. Where a new name stays taken, that column gets the values. */
static bool rename_columns(Drift *drift, Ddl *ddl, Error *error)
{
    bool any = false;
    for (size_t i = 0; i < drift->shifts.count;) {
        Shift *shift = &drift->shifts.items[i++];
        Column *old = shift->from ? drift_target_column(drift, drift->to, shift->old_name) : NULL;
        if (!shift->was || !shift->from || (old && drift_target_column(drift, drift->to, shift->name)))
            continue;
        shift->old_name = shift->name;
        if (!old)
            continue;
        if (!rename_column(drift, ddl, old->name, shift->name, error))
            return false;
        old->name = shift->name;
        any = true;
        i = 0;
    }
    return !any || describe_again(drift, ddl, error);
}

/* As the column would stand in a new table. `revised` gets what that table would need. */
static bool design(const Drift *drift, const Shift *shift, Table *revised, Column *column, Error *error)
{
    const Subscription *subscription = drift->subscription;
    const Table *table = drift->source.table;
    const Table bare = {.name = table->name, .kind = table->kind, .id = table->id, .columns = table->columns};
    Transfer transfer = {.mapping = mapping_make(subscription->source, &bare, subscription->target,
                                                 drift->to->name, drift->arena),
                         .creation = CREATION_FULL};
    Mapping *mapping = &transfer.mapping;
    Mapped *mapped = LIST_PUSH(drift->arena, mapping->columns);
    *mapped = (Mapped){.from = shift->from, .target_name = shift->name};
    if (shift->cast && !cast_parse_type(shift->cast, &mapped->cast))
        mapped->cast = (Type){.kind = TYPE_ANY};
    mapping->zero_dates = text_equal(drift->rows.member.zero_dates, YES);

    Job job = job_make(subscription->workspace, subscription->target, drift->arena);
    Type *types = survey_declared(mapping, drift->arena);
    bool widened = false;
    job.reader = subscription->source;
    job.kept_in_step = true;
    const bool ok = (!survey_may_help(mapping, false) ||
                     (session_begin(job.reader, ACCESS_READ, error) &&
                      session_end(job.reader, survey_run(&job, mapping, types, &widened, error), error))) &&
                    blueprint_draw(&job, &transfer, types, true, error);
    job_free(&job);
    if (!ok)
        return false;
    *column = transfer.blueprint->columns.items[0];
    revised->prerequisites = transfer.blueprint->prerequisites;
    return true;
}

/* A default fills the rows that the table has. That is right only where all of them are loaded again. */
static bool add_column(Drift *drift, const Shift *shift, Table *revised, Error *error)
{
    Column *column = LIST_PUSH(drift->arena, revised->columns);
    if (!design(drift, shift, revised, column, error))
        return false;
    column->identity = IDENTITY_NONE;
    column->follows_updates = false;
    if (column->default_kind != DEFAULT_LITERAL || shift->is_key || tags_find(&drift->rows.columns).column ||
        member_keeping(&drift->rows.member) != KEEP_CURRENT) {
        column->default_kind = DEFAULT_NONE;
        column->default_sql = NULL;
        column->not_null = false;
    }
    return true;
}

static bool untie_children(Drift *drift, Ddl *ddl, Table *revised, Error *error)
{
    const Table *table = drift->to;
    for (size_t i = 0; i < table->referenced_by.count; i++) {
        const ForeignKey *key = &table->referenced_by.items[i];
        if (!name_equal(&key->child, &table->name) && table_is_unique_on(table, &key->parent_columns) &&
            !table_is_unique_on(revised, &key->parent_columns) &&
            !ddl_untie(ddl, &key->child, &table->name, &key->parent_columns, error))
            return false;
    }
    for (size_t i = revised->foreign_keys.count; i-- > 0;)
        if (name_equal(&revised->foreign_keys.items[i].parent, &table->name) &&
            !table_is_unique_on(revised, &revised->foreign_keys.items[i].parent_columns))
            revision_drop_foreign_key(revised, i);
    return true;
}

static bool had_type(const Drift *drift, const Definition *type)
{
    const char *sql = type->sql;
    return lineage_has_rule(&drift->earlier, RULE_TYPE, &(TextList){&sql, 1});
}

/* Under a tag, other sources still use the types as they are. */
static void note_changed_types(const Drift *drift, Table *revised)
{
    const Table *table = drift->source.table;
    if (drift->earlier.count == 0 || tags_find(&drift->rows.columns).column)
        return;
    for (size_t i = 0; i < table->types.count; i++)
        if (!had_type(drift, &table->types.items[i]))
            texts_add(drift->arena, &revised->changed_types, table->types.items[i].name);
    for (size_t i = 0; i < table->type_marks.count; i++) {
        const Definition *mark = &table->type_marks.items[i];
        if (had_type(drift, mark) && texts_find(&revised->changed_types, mark->name) != NOT_FOUND)
            texts_add(drift->arena, &revised->renamed_types, mark->name);
    }
}

static Table *start_revision(const Drift *drift)
{
    Table *revised = revision_start(drift->to, drift->arena);
    const bool same_engine = drift->subscription->source->dialect == drift->subscription->target->dialect;
    if (same_engine) {
        revised->types = drift->source.table->types;
        note_changed_types(drift, revised);
    }
    for (size_t i = 0; !same_engine && i < revised->indexes.count; i++) {
        Index *index = &revised->indexes.items[i];
        index->any_length = true;
        index->is_key = index->primary || index_is_referred_to(revised, index);
    }
    return revised;
}

bool reshape_fit(Drift *drift, Ddl *ddl, Error *error)
{
    Table *revised = start_revision(drift);
    const size_t done = ddl->statements.count;
    loosening_draw(drift, revised);
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (shift->from && (!shift->was || shift_is_renamed(shift)) &&
            !drift_target_column(drift, drift->to, shift->name) && !add_column(drift, shift, revised, error))
            return false;
    }
    return untie_children(drift, ddl, revised, error) && ddl_revise(ddl, drift->to, revised, error) &&
           (ddl->statements.count == done || describe_again(drift, ddl, error));
}

/* A narrower column than the source's may be on purpose, so only a change at the source counts. */
static bool widen_column(Drift *drift, const Shift *shift, Table *revised, Column *column, Error *error)
{
    const Strand *was = shift->was ? lineage_find(&drift->earlier, shift->was) : NULL;
    const bool moves_in = !shift->was || !text_equal_fold(shift->old_name, shift->name);
    Column wanted;
    Type both;
    if (!moves_in && (shift->cast || !was || text_equal(was->declared, shift->from->declared)))
        return true;
    if (!design(drift, shift, revised, &wanted, error))
        return false;
    const bool mirrors = was && drift->source.session->dialect == drift->subscription->target->dialect &&
                         text_equal(was->declared, column->declared);
    const Widening widening = widening_judge(column, &wanted, &both);
    if (widening == WIDENING_NONE || (widening == WIDENING_EQUAL && !mirrors))
        return true;
    if (widening == WIDENING_BOTH)
        drift->subscription->target->dialect->schema->declare(drift->subscription->target, &wanted, &both,
                                                              drift->arena);
    if (wanted.type.kind != column->type.kind && column->default_kind != DEFAULT_NONE) {
        column->default_kind = DEFAULT_NONE;
        column->default_sql = NULL;
    }
    if (wanted.type.kind != TYPE_INTEGER)
        column->identity = IDENTITY_NONE;
    column->type = wanted.type;
    column->declared = wanted.declared;
    column->base_type = wanted.base_type;
    column->collation = wanted.collation;
    column->user_defined = shift->from->user_defined;
    drift_tell(drift, "%s is %s", column->name, *column->declared ? column->declared : "untyped");
    return true;
}

/* The position of the column's check among the table's; and whether the table has any such check. */
static size_t find_limit_check(const Drift *drift, const Table *table, const Column *column, bool *any)
{
    const TokenRules rules = drift->subscription->target->dialect->token_rules;
    for (size_t i = 0; i < table->checks.count; i++) {
        const Definition *check = &table->checks.items[i];
        *any = *any || limit_check_is_one(check);
        if (limit_check_is_one(check) && limit_check_is_on(check, table, column->name, rules))
            return i;
    }
    return NOT_FOUND;
}

/*
 * Drops the column's limit check where the source's type has changed, and adds the new one to `wanted`. A
 * column that has become narrower gets none, for changes that are older than that may still arrive.
 */
static bool follow_limits(Drift *drift, const Shift *shift, const Column *column, Table *revised,
                          DefinitionList *wanted, Error *error)
{
    const Session *target = drift->subscription->target;
    const Strand *was = shift->was ? lineage_find(&drift->earlier, shift->was) : NULL;
    bool any = false;
    const size_t present = find_limit_check(drift, revised, column, &any);
    const bool retyped = !was || !text_equal(was->declared, shift->from->declared);
    if (drift->source.session->dialect == target->dialect || shift->from->type.is_hint ||
        tags_find(&drift->rows.columns).column || member_keeping(&drift->rows.member) != KEEP_CURRENT ||
        !(retyped ? any || !shift->was : present != NOT_FOUND && shift->from->type.kind == TYPE_OTHER))
        return true;
    Column designed;
    Definition check;
    Type both;
    if (!design(drift, shift, revised, &designed, error))
        return false;
    const bool needed = limit_check_make(target, &designed, drift->arena, &check);
    if (present != NOT_FOUND && needed && limit_checks_agree(&revised->checks.items[present], &check))
        return true;
    if (present != NOT_FOUND) {
        revision_drop_check(revised, present);
        drift_tell(drift, "the check on %s follows its type at the source, %s", column->name,
                   shift->from->declared);
    }
    if (needed && widening_judge(column, &designed, &both) == WIDENING_EQUAL)
        *LIST_PUSH(drift->arena, *wanted) = check;
    return true;
}

/* Rows that the source no longer has may break a new check. The table then goes without. */
static bool revise_with_checks(Drift *drift, Ddl *ddl, const Table *revised, const DefinitionList *checks,
                               bool changed, Error *error)
{
    Table *checked = revision_start(revised, drift->arena);
    for (size_t i = 0; i < checks->count; i++)
        *LIST_PUSH(drift->arena, checked->checks) = checks->items[i];
    if (checks->count > 0) {
        if (ddl_revise(ddl, drift->to, checked, error))
            return true;
        if (error->id != MSG_TARGET_NOT_ALTERED || error->kind != ERROR_VALUE)
            return false;
        error_clear(error);
        drift_tell(drift,
                   "it has rows that the new types of the source do not take, and gets no check for those");
    }
    return !changed || ddl_revise(ddl, drift->to, revised, error);
}

bool reshape_widen(Drift *drift, Ddl *ddl, Error *error)
{
    Table *revised = start_revision(drift);
    DefinitionList checks = {0};
    const size_t told = drift->news.count;
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        Column *column = shift->from ? drift_target_column(drift, revised, shift->name) : NULL;
        if (column && !(widen_column(drift, shift, revised, column, error) &&
                        follow_limits(drift, shift, column, revised, &checks, error)))
            return false;
    }
    if (revise_with_checks(drift, ddl, revised, &checks, drift->news.count > told, error))
        return true;
    if (error->id != MSG_TARGET_NOT_ALTERED || error->kind == ERROR_BUSY)
        return false;
    log_error(ddl->target->log, SEVERITY_WARNING, error);
    error_clear(error);
    drift->news.count = told;
    return true;
}

bool reshape_all(Drift *drift, Ddl *ddl, Error *error)
{
    return !drift_may_alter(drift) || (rename_columns(drift, ddl, error) && reshape_fit(drift, ddl, error) &&
                                       reshape_widen(drift, ddl, error));
}
