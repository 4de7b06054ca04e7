#include "engine/schema/loosening.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "engine/expression.h"
#include "engine/schema/ddl.h"

/* What a column of the target was filled from, and will be. Neither, for one of its own. */
typedef struct Feed {
    const char *was;
    const Column *from;
} Feed;

static Feed feed_of(const Drift *drift, const char *name)
{
    const Column *column = table_column(drift->to, name);
    Feed feed = {0};
    for (size_t i = 0; column && i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        if (shift->was && drift_target_column(drift, drift->to, shift->old_name) == column)
            feed.was = shift->was;
        if (shift->from && drift_target_column(drift, drift->to, shift->name) == column)
            feed.from = shift->from;
    }
    return feed;
}

static bool had(const Drift *drift, Rule rule, const char *subject)
{
    return lineage_has_rule(&drift->earlier, rule, &(TextList){&subject, 1});
}

static const char *plain(const Drift *drift, const char *sql)
{
    return lineage_plain_sql(drift->subscription->target, sql, drift->arena);
}

static void retire(Column *column)
{
    column->not_null = column->follows_updates = false;
    column->identity = IDENTITY_NONE;
    column->default_kind = DEFAULT_NONE;
    column->default_sql = NULL;
}

static void loosen_column(Drift *drift, Feed feed, Column *column)
{
    if (column->generated && had(drift, RULE_GENERATED, feed.was) &&
        !text_equal(plain(drift, column->generated), plain(drift, feed.from->generated))) {
        column->generated = NULL;
        drift_tell(drift, "%s is no longer generated", column->name);
    }
    if (column->not_null && !feed.from->not_null && had(drift, RULE_NOT_NULL, feed.was) &&
        column->identity == IDENTITY_NONE) {
        column->not_null = false;
        drift_tell(drift, "%s may be NULL", column->name);
    }
}

/* The source's names for these columns of the target, then and now. False where one is the target's own. */
static bool translate(const Drift *drift, const TextList *columns, TextList *was, TextList *now)
{
    const Tag tag = tags_find(&drift->rows.columns);
    for (size_t i = 0; i < columns->count; i++) {
        const Feed feed = feed_of(drift, columns->items[i]);
        if (tag.column && text_equal_fold(tag.column, columns->items[i]))
            continue;
        if (!feed.was || !feed.from)
            return false;
        texts_add(drift->arena, was, feed.was);
        texts_add(drift->arena, now, feed.from->name);
    }
    return true;
}

static bool names_any(const TextList *columns, const TextList *retired)
{
    for (size_t i = 0; i < retired->count; i++)
        if (texts_find(columns, retired->items[i]) != NOT_FOUND)
            return true;
    return false;
}

static bool mentions_any(const Drift *drift, const char *sql, const TextList *retired)
{
    for (size_t i = 0; sql && i < retired->count; i++)
        if (expression_mentions(sql, drift->subscription->target->dialect->token_rules, retired->items[i]))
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

/* A unique column by itself can take any number of NULLs. */
static bool is_outlived_index(const Drift *drift, const Index *index, const TextList *retired)
{
    const TextList columns = index_columns(index, drift->arena);
    TextList was = {0};
    TextList now = {0};
    if (!index->unique)
        return false;
    if (names_any(&columns, retired))
        return index->primary || index->nulls_equal || index->terms.count > 1;
    if (index_is_plain(index))
        return translate(drift, &columns, &was, &now) &&
               lineage_has_rule(&drift->earlier, RULE_UNIQUE, &was) &&
               !table_is_unique_on(drift->source.table, &now);
    bool outlived = mentions_any(drift, index->where, retired);
    for (size_t i = 0; i < index->terms.count; i++)
        outlived = outlived || mentions_any(drift, index->terms.items[i].expression, retired);
    return outlived || (index->name && had(drift, RULE_UNIQUE_INDEX, text_lower(drift->arena, index->name)) &&
                        !has_unique_index(drift->source.table, index->name));
}

static bool is_outlived_foreign_key(const Drift *drift, const ForeignKey *key, const TextList *retired)
{
    TextList was = {0};
    TextList now = {0};
    if (names_any(&key->columns, retired))
        return true;
    if (!translate(drift, &key->columns, &was, &now) ||
        !lineage_has_rule(&drift->earlier, RULE_FOREIGN_KEY, &was))
        return false;
    const ForeignKeyList *kept = &drift->source.table->foreign_keys;
    for (size_t i = 0; i < kept->count; i++)
        if (text_equal(texts_join(drift->arena, &kept->items[i].columns, "\n"),
                       texts_join(drift->arena, &now, "\n")))
            return false;
    return true;
}

static bool is_outlived_check(const Drift *drift, const Definition *check, const TextList *retired)
{
    if (mentions_any(drift, check->sql, retired))
        return true;
    if (!had(drift, RULE_CHECK, plain(drift, check->sql)))
        return false;
    for (size_t i = 0; i < drift->source.table->checks.count; i++)
        if (text_equal(plain(drift, drift->source.table->checks.items[i].sql), plain(drift, check->sql)))
            return false;
    return true;
}

static void drop_constraints(Drift *drift, const TextList *retired, Table *revised)
{
    for (size_t i = revised->indexes.count; i-- > 0;) {
        if (!is_outlived_index(drift, &revised->indexes.items[i], retired))
            continue;
        drift_tell(drift, "%s is dropped", definition_show_index(&revised->indexes.items[i], drift->arena));
        revision_drop_index(revised, i);
    }
    for (size_t i = revised->foreign_keys.count; i-- > 0;) {
        if (!is_outlived_foreign_key(drift, &revised->foreign_keys.items[i], retired))
            continue;
        drift_tell(drift, "%s is dropped",
                   definition_show_foreign_key(&revised->foreign_keys.items[i], drift->arena));
        revision_drop_foreign_key(revised, i);
    }
    for (size_t i = revised->checks.count; i-- > 0;) {
        if (!is_outlived_check(drift, &revised->checks.items[i], retired))
            continue;
        drift_tell(drift, "%s is dropped", revised->checks.items[i].sql);
        revision_drop_check(revised, i);
    }
}

/* Partitions that stayed as they were would have no place for the rows of the source's new ones. */
static void follow_properties(Drift *drift, Table *revised)
{
    revised->properties = (PropertyList){0};
    for (size_t i = 0; i < drift->to->properties.count; i++) {
        const Property *own = &drift->to->properties.items[i];
        const Property *now = own->undo && own->tail && had(drift, RULE_PROPERTY, plain(drift, own->tail))
                                  ? table_property(drift->source.table, own->label)
                                  : own;
        if (now && !text_equal(now->tail, own->tail))
            drift_tell(drift, "%s is changed, or dropped if the rows do not allow that", own->label);
        else if (!now)
            drift_tell(drift, "%s is dropped", own->label);
        if (now)
            *LIST_PUSH(drift->arena, revised->properties) = *now;
    }
}

/* A key cannot let its columns be NULL, so the constraints go first. */
void loosening_draw(Drift *drift, Table *revised)
{
    TextList retired = {0};
    for (size_t i = 0; i < drift->to->columns.count; i++) {
        const Feed feed = feed_of(drift, revised->columns.items[i].name);
        if (feed.was && !feed.from)
            texts_add(drift->arena, &retired, revised->columns.items[i].name);
    }
    drop_constraints(drift, &retired, revised);
    follow_properties(drift, revised);
    const Index *key = table_key(revised);
    for (size_t i = 0; i < drift->to->columns.count; i++) {
        Column *column = &revised->columns.items[i];
        const Feed feed = feed_of(drift, column->name);
        if (feed.was && !feed.from)
            retire(column);
        else if (feed.was && !(key && key->primary && index_has_column(key, column->name)))
            loosen_column(drift, feed, column);
    }
}

static bool is_filled_from(const Drift *drift, const char *target_column, const char *source_column)
{
    const Column *column = table_column(drift->to, target_column);
    for (size_t i = 0; i < drift->rows.columns.count; i++) {
        const MemberColumn *row = &drift->rows.columns.items[i];
        if (text_equal(row->type, COLUMN_AFTER) && text_equal(row->expression, source_column) &&
            drift_target_column(drift, drift->to, row->target_name) == column)
            return true;
    }
    return false;
}

/* Under a tag, the target's key starts with the tag's column. */
static bool is_copy_of(const Drift *drift, const ForeignKey *key, const ForeignKey *original)
{
    const size_t tags = tags_find(&drift->rows.columns).column != NULL;
    bool same = key->columns.count == tags + original->columns.count;
    for (size_t i = 0; same && i < original->columns.count; i++)
        same = is_filled_from(drift, key->columns.items[tags + i], original->columns.items[i]);
    return same;
}

static bool drop_broken_keys(Drift *drift, Table *revised, Error *error)
{
    Session *source = drift->subscription->source;
    Table *from = NULL;
    if (!session_describe(source, &drift->rows.member.source, drift->arena, &from, error))
        return false;
    for (size_t i = revised->foreign_keys.count; i-- > 0;) {
        const ForeignKey *key = &revised->foreign_keys.items[i];
        const char *why = NULL;
        for (size_t k = 0; !why && k < from->foreign_keys.count; k++)
            if (is_copy_of(drift, key, &from->foreign_keys.items[k]) &&
                !source->dialect->schema->check_foreign_key(source, &from->foreign_keys.items[k], &why,
                                                            error))
                return false;
        if (!why)
            continue;
        drift_tell(drift, "%s: %s", definition_show_foreign_key(key, drift->arena), why);
        revision_drop_foreign_key(revised, i);
    }
    return true;
}

bool loosening_drop_broken_keys(Drift *drift, bool *dropped, Error *error)
{
    Session *source = drift->subscription->source;
    Ddl ddl = {.target = drift->subscription->target, .arena = drift->arena};
    if (!source->dialect->schema->check_foreign_key || !drift_may_alter(drift) ||
        drift->to->foreign_keys.count == 0)
        return true;
    Table *revised = revision_start(drift->to, drift->arena);
    if (!session_begin(source, ACCESS_READ, error) ||
        !session_end(source, drop_broken_keys(drift, revised, error), error) ||
        (drift->news.count > 0 && !ddl_revise(&ddl, drift->to, revised, error)))
        return false;
    for (size_t i = 0; i < drift->news.count; i++)
        log_warning(ddl.target->log, MSG_SCHEMA_FOLLOWED, "%s no longer has %s.", drift->label,
                    drift->news.items[i]);
    *dropped = *dropped || drift->news.count > 0;
    return true;
}
