#include "engine/schema/constraints.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "engine/load/column_types.h"
#include "engine/schema/ddl.h"
#include "engine/sql/expression.h"

/*
 * The source column that filled a target column before, and the one that fills it now. Both are NULL for a
 * column that only the target has.
 */
typedef struct ColumnSource {
    const char *was;
    const Column *from;
} ColumnSource;

static ColumnSource source_of(const SchemaDiff *diff, const char *name)
{
    const Column *column = table_column(diff->to, name);
    ColumnSource origin = {0};
    for (size_t i = 0; column && i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change->was && text_equal_fold(change->old_name, name) &&
            schema_diff_target_column(diff, diff->to, change->old_name) == column)
            origin.was = change->was;
        if (change->from && text_equal_fold(change->name, name) &&
            schema_diff_target_column(diff, diff->to, change->name) == column)
            origin.from = change->from;
    }
    return origin;
}

static bool source_had(const SchemaDiff *diff, Rule rule, const char *text)
{
    return lineage_has_rule(&diff->earlier, rule, &(TextList){&text, 1});
}

static const char *plain_sql(const SchemaDiff *diff, const char *sql)
{
    return lineage_plain_sql(diff->subscription->target, sql, diff->arena);
}

static void relax_unused_column(const SchemaDiff *diff, Column *column)
{
    if (diff->source.session->dialect != diff->subscription->target->dialect)
        column->generated = NULL;
    column->not_null = column->follows_updates = false;
    column->identity = IDENTITY_NONE;
    column->default_kind = DEFAULT_NONE;
    column->default_sql = NULL;
}

/* Another engine's expression holds for as long as the source's, and the columns that it reads, are as they
 * were. */
static bool generates_alike(const SchemaDiff *diff, const Column *from, const Column *column)
{
    const Table *table = diff->source.table;
    TextList earlier_names = {0};
    if (diff->source.session->dialect == diff->subscription->target->dialect)
        return text_equal(plain_sql(diff, column->generated), plain_sql(diff, from->generated)) &&
               text_equal(column->functions, from->functions);
    for (size_t i = 0; i < table->columns.count; i++) {
        const LineageColumn *now = lineage_find(&diff->now, table->columns.items[i].name);
        const LineageColumn *was = now ? lineage_find_id(&diff->earlier, now->id) : NULL;
        texts_add(diff->arena, &earlier_names, was ? was->name : "");
    }
    return from->generated && source_had(diff, RULE_EXPRESSION,
                                         lineage_spell_generation(diff->source.session, table, from,
                                                                  &earlier_names, diff->arena));
}

static void relax_column(SchemaDiff *diff, ColumnSource origin, Column *column)
{
    if (column->generated && source_had(diff, RULE_GENERATED, origin.was) &&
        !generates_alike(diff, origin.from, column)) {
        column->generated = NULL;
        schema_diff_add_notice(diff, "%s is no longer generated", column->name);
    }
    if (column->not_null && !origin.from->not_null && source_had(diff, RULE_NOT_NULL, origin.was) &&
        column->identity == IDENTITY_NONE) {
        column->not_null = false;
        schema_diff_add_notice(diff, "%s may be NULL", column->name);
    }
}

/*
 * Gives the source's old and new names for these target columns. Returns false if one of them has no source.
 */
static bool to_source_names(const SchemaDiff *diff, const TextList *columns, TextList *was, TextList *now)
{
    const Tag tag = member_tags_find(&diff->rows.columns);
    for (size_t i = 0; i < columns->count; i++) {
        const ColumnSource origin = source_of(diff, columns->items[i]);
        if (tag.column && text_equal_fold(tag.column, columns->items[i]))
            continue;
        if (!origin.was || !origin.from)
            return false;
        texts_add(diff->arena, was, origin.was);
        texts_add(diff->arena, now, origin.from->name);
    }
    return true;
}

static bool names_any(const TextList *columns, const TextList *unused)
{
    for (size_t i = 0; i < unused->count; i++)
        if (texts_find(columns, unused->items[i]) != NOT_FOUND)
            return true;
    return false;
}

static bool mentions_any(const SchemaDiff *diff, const char *sql, const TextList *unused)
{
    for (size_t i = 0; sql && i < unused->count; i++)
        if (expression_mentions(sql, diff->subscription->target->dialect->token_rules, unused->items[i]))
            return true;
    return false;
}

static bool has_unique_index(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].unique && table->indexes.items[i].name &&
            text_equal_fold(table->indexes.items[i].name, name))
            return true;
    return false;
}

/* A unique index on a single unused column can stay, because it accepts any number of NULLs. */
static bool is_obsolete_index(const SchemaDiff *diff, const Index *index, const TextList *unused)
{
    const TextList columns = index_columns(index, diff->arena);
    TextList was = {0};
    TextList now = {0};
    if (!index->unique)
        return false;
    if (names_any(&columns, unused))
        return index->primary || index->nulls_equal || index->terms.count > 1;
    if (index_is_plain(index))
        return to_source_names(diff, &columns, &was, &now) &&
               lineage_has_rule(&diff->earlier, RULE_UNIQUE, &was) &&
               !table_is_unique_on(diff->source.table, &now);
    bool obsolete = mentions_any(diff, index->where, unused);
    for (size_t i = 0; i < index->terms.count; i++)
        obsolete = obsolete || mentions_any(diff, index->terms.items[i].expression, unused);
    return obsolete ||
           (index->name && source_had(diff, RULE_UNIQUE_INDEX, text_lower(diff->arena, index->name)) &&
            !has_unique_index(diff->source.table, index->name));
}

static bool is_obsolete_foreign_key(const SchemaDiff *diff, const ForeignKey *key, const TextList *unused)
{
    TextList was = {0};
    TextList now = {0};
    if (names_any(&key->columns, unused))
        return true;
    if (!to_source_names(diff, &key->columns, &was, &now) ||
        !lineage_has_rule(&diff->earlier, RULE_FOREIGN_KEY, &was))
        return false;
    const ForeignKeyList *kept = &diff->source.table->foreign_keys;
    for (size_t i = 0; i < kept->count; i++)
        if (text_equal(texts_join(diff->arena, &kept->items[i].columns, "\n"),
                       texts_join(diff->arena, &now, "\n")))
            return false;
    return true;
}

static bool is_obsolete_check(const SchemaDiff *diff, const Definition *check, const TextList *unused)
{
    if (mentions_any(diff, check->sql, unused))
        return true;
    if (!source_had(diff, RULE_CHECK, plain_sql(diff, check->sql)))
        return false;
    for (size_t i = 0; i < diff->source.table->checks.count; i++) {
        const char *kept = diff->source.table->checks.items[i].sql;
        if (text_equal(plain_sql(diff, kept), plain_sql(diff, check->sql)) ||
            text_equal(arena_format(diff->arena, "%s" NOT_VALID_SUFFIX, kept), check->sql))
            return false;
    }
    return true;
}

static void drop_constraints(SchemaDiff *diff, const TextList *unused, Table *revised)
{
    for (size_t i = revised->indexes.count; i-- > 0;) {
        if (!is_obsolete_index(diff, &revised->indexes.items[i], unused))
            continue;
        schema_diff_add_notice(diff, "%s is dropped",
                               definition_show_index(&revised->indexes.items[i], diff->arena));
        revision_drop_index(revised, i);
    }
    for (size_t i = revised->foreign_keys.count; i-- > 0;) {
        if (!is_obsolete_foreign_key(diff, &revised->foreign_keys.items[i], unused))
            continue;
        schema_diff_add_notice(diff, "%s is dropped",
                               definition_show_foreign_key(&revised->foreign_keys.items[i], diff->arena));
        revision_drop_foreign_key(revised, i);
    }
    for (size_t i = revised->checks.count; i-- > 0;) {
        if (!is_obsolete_check(diff, &revised->checks.items[i], unused))
            continue;
        schema_diff_add_notice(diff, "%s is dropped", revised->checks.items[i].sql);
        revision_drop_check(revised, i);
    }
}

/*
 * Follows properties such as partitioning. Old partitions would have no place for the rows of the source's
 * new ones.
 */
static void follow_properties(SchemaDiff *diff, Table *revised)
{
    revised->properties = (PropertyList){0};
    for (size_t i = 0; i < diff->to->properties.count; i++) {
        const Property *own = &diff->to->properties.items[i];
        const Property *now =
            own->undo && own->tail && source_had(diff, RULE_PROPERTY, plain_sql(diff, own->tail))
                ? table_property(diff->source.table, own->label)
                : own;
        if (now && !text_equal(now->tail, own->tail))
            schema_diff_add_notice(diff, "%s is changed, or dropped if the rows do not allow that",
                                   own->label);
        else if (!now)
            schema_diff_add_notice(diff, "%s is dropped", own->label);
        if (now)
            *LIST_PUSH(diff->arena, revised->properties) = *now;
    }
}

/* A primary key's columns cannot be made nullable, so the constraints are dropped first. */
void constraints_relax(SchemaDiff *diff, Table *revised)
{
    TextList unused = {0};
    for (size_t i = 0; i < diff->to->columns.count; i++) {
        const ColumnSource origin = source_of(diff, revised->columns.items[i].name);
        if (origin.was && !origin.from)
            texts_add(diff->arena, &unused, revised->columns.items[i].name);
    }
    drop_constraints(diff, &unused, revised);
    follow_properties(diff, revised);
    const Index *key = table_key(revised);
    for (size_t i = 0; i < diff->to->columns.count; i++) {
        Column *column = &revised->columns.items[i];
        const ColumnSource origin = source_of(diff, column->name);
        if (origin.was && !origin.from)
            relax_unused_column(diff, column);
        else if (origin.was && !(key && key->primary && index_has_column(key, column->name)))
            relax_column(diff, origin, column);
    }
}

void constraints_drop_expressions_on(SchemaDiff *diff, const char *column, Table *revised)
{
    const TextList changed = {&column, 1};
    for (size_t i = revised->indexes.count; i-- > 0;) {
        const Index *index = &revised->indexes.items[i];
        bool reads = mentions_any(diff, index->where, &changed);
        for (size_t t = 0; t < index->terms.count; t++)
            reads = reads || (!index->terms.items[t].column &&
                              mentions_any(diff, index->terms.items[t].expression, &changed));
        if (!reads || text_starts_fold(index->name, "IBMSNAP_"))
            continue;
        schema_diff_add_notice(diff, "%s is dropped", definition_show_index(index, diff->arena));
        revision_drop_index(revised, i);
    }
    for (size_t i = revised->checks.count; i-- > 0;) {
        const Definition *check = &revised->checks.items[i];
        if (limit_check_is_one(check) || !mentions_any(diff, check->sql, &changed))
            continue;
        schema_diff_add_notice(diff, "%s is dropped", check->sql);
        revision_drop_check(revised, i);
    }
}

static bool is_filled_from(const SchemaDiff *diff, const char *target_column, const char *source_column)
{
    const Column *column = table_column(diff->to, target_column);
    for (size_t i = 0; i < diff->rows.columns.count; i++) {
        const MemberColumn *row = &diff->rows.columns.items[i];
        if (row->type == COLUMN_AFTER && text_equal(row->expression, source_column) &&
            schema_diff_target_column(diff, diff->to, row->target_name) == column)
            return true;
    }
    return false;
}

/* Under a tag, the target's key starts with the tag's column. */
static bool is_copy_of(const SchemaDiff *diff, const ForeignKey *key, const ForeignKey *original)
{
    const size_t tags = member_tags_find(&diff->rows.columns).column != NULL;
    bool same = key->columns.count == tags + original->columns.count;
    for (size_t i = 0; same && i < original->columns.count; i++)
        same = is_filled_from(diff, key->columns.items[tags + i], original->columns.items[i]);
    return same;
}

static bool drop_broken_keys(SchemaDiff *diff, Table *revised, Error *error)
{
    Session *source = diff->subscription->source;
    Table *from = NULL;
    if (!session_describe(source, &diff->rows.member.source, diff->arena, &from, error))
        return false;
    for (size_t i = 0; i < from->foreign_keys.count; i++)
        from->foreign_keys.items[i].suspect = true;
    for (size_t i = revised->foreign_keys.count; i-- > 0;) {
        const ForeignKey *key = &revised->foreign_keys.items[i];
        const char *why = NULL;
        for (size_t k = 0; !why && k < from->foreign_keys.count; k++)
            if (is_copy_of(diff, key, &from->foreign_keys.items[k]) &&
                !source->dialect->schema->check_foreign_key(source, &from->foreign_keys.items[k], &why,
                                                            error))
                return false;
        if (!why)
            continue;
        schema_diff_add_notice(diff, "%s: %s", definition_show_foreign_key(key, diff->arena), why);
        revision_drop_foreign_key(revised, i);
    }
    return true;
}

bool constraints_drop_broken_keys(SchemaDiff *diff, bool *dropped, Error *error)
{
    Session *source = diff->subscription->source;
    DdlRunner ddl = {.target = diff->subscription->target, .arena = diff->arena};
    if (!source->dialect->schema->check_foreign_key || !schema_diff_may_alter(diff) ||
        diff->to->foreign_keys.count == 0)
        return true;
    Table *revised = revision_start(diff->to, diff->arena);
    if (!session_begin(source, ACCESS_READ, error) ||
        !session_end(source, drop_broken_keys(diff, revised, error), error) ||
        (diff->notices.count > 0 && !ddl_revise(&ddl, diff->to, revised, error)))
        return false;
    for (size_t i = 0; i < diff->notices.count; i++)
        log_warning(ddl.target->log, MSG_SCHEMA_FOLLOWED, "%s no longer has %s.", diff->label,
                    diff->notices.items[i]);
    *dropped = *dropped || diff->notices.count > 0;
    return true;
}

bool constraints_drop_stricter(SchemaDiff *diff, const Error *refusal, bool *dropped, Error *error)
{
    Session *source = diff->subscription->source;
    DdlRunner ddl = {.target = diff->subscription->target, .arena = diff->arena};
    const SchemaOps *schema = ddl.target->dialect->schema;
    Table *from = NULL;
    Definition drop = {0};
    if (source->dialect != ddl.target->dialect || !schema->find_stricter_constraint ||
        !schema_diff_may_alter(diff) || !diff->rows.member.all_columns)
        return true;
    if (!session_describe(source, &diff->rows.member.source, diff->arena, &from, error) ||
        !schema->find_stricter_constraint(ddl.target, diff->to, from, refusal, diff->arena, &drop, error) ||
        (drop.sql && !ddl_run(&ddl, &diff->to->name, drop.sql, error)))
        return false;
    if (drop.sql)
        log_warning(ddl.target->log, MSG_SCHEMA_FOLLOWED,
                    "%s no longer has %s, which refused a row that the source has accepted.", diff->label,
                    drop.name);
    *dropped = *dropped || drop.sql;
    return true;
}
