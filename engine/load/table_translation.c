#include "engine/load/table_translation.h"

#include "base/cast.h"
#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "engine/load/column_types.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

static const char REFUSED[] = "the target refused the table with its expressions";
static const char SHARED[] = "other sources write this table too, and may not have it";

/* What an expression is for, which decides the columns that it may read. */
typedef struct Scope {
    const TableTranslator *table;
    Usage usage;
    const Column *generated;
} Scope;

static const ExpressionRules *source_rules(const TableTranslator *table)
{
    return table->mapping->source->dialect->expressions;
}

static const ExpressionRules *target_rules(const TableTranslator *table)
{
    return table->mapping->target->dialect->expressions;
}

const char *table_translation_why_unrestricted(const Mapping *mapping)
{
    return mapping->tag.column   ? SHARED
           : mapping->is_replica ? "a replica would keep it after its master has dropped it"
                                 : NULL;
}

/* ---- Operands ---- */

static const Column *find_source_column(const TableTranslator *table, const char *name)
{
    const Column *found = table_column(table->from, name);
    for (size_t i = 0; !found && i < table->from->columns.count; i++)
        if (text_equal_fold(table->from->columns.items[i].name, name))
            found = &table->from->columns.items[i];
    return found;
}

/* Returns NULL, or why the target's column may not have the source's values. */
static const char *find_pair(const TableTranslator *table, const char *name, Operand *operand)
{
    const Mapping *mapping = table->mapping;
    Arena *arena = table->write_set->arena;
    const Column *from = find_source_column(table, name);
    const size_t index = from ? mapping_find(mapping, from->name) : NOT_FOUND;
    if (index == NOT_FOUND)
        return arena_format(arena, "%s is no column of the target", name);
    const MappedColumn *mapped = &mapping->columns.items[index];
    if (mapped_is_cast(mapped) || mapped->sql || mapped->fill != FILL_VALUE ||
        (mapping->zero_dates && type_has_date(&from->type)))
        return arena_format(arena, "%s may have other values at the target", from->name);
    *operand = (Operand){.from = from,
                         .to = &table->design->columns.items[index],
                         .sql = session_format(mapping->target, arena, "%I", mapped->target_name)};
    return NULL;
}

static const char *find_operand(const void *context, const Node *name, Operand *operand)
{
    const Scope *scope = context;
    const TableTranslator *table = scope->table;
    Arena *arena = table->write_set->arena;
    if (scope->usage == USE_DEFAULT)
        return "it reads another column";
    const char *why = find_pair(table, name->text, operand);
    const Column *from = operand->from;
    if (why || !from)
        return why;
    /* A NOT NULL may be dropped later, and the translation must hold then too. */
    operand->may_be_missing = true;
    if (from->identity != IDENTITY_NONE && !target_rules(table)->checks_identities)
        return arena_format(arena, "the target allows no expression on %s, which numbers the rows",
                            from->name);
    if (!limit_check_is_allowed(table->mapping->target, table->from, from->name))
        return arena_format(arena, "the target allows no expression on %s, which a foreign key sets",
                            from->name);
    if (scope->generated && from->generated)
        return arena_format(arena, "it reads %s, which is generated too", from->name);
    if (scope->generated && source_rules(table)->clips_values && from->type.kind == TYPE_TEXT &&
        scope->generated->type.kind == TYPE_TEXT && !text_equal(from->collation, scope->generated->collation))
        return arena_format(arena, "the source may convert the characters of %s", from->name);
    return NULL;
}

static Translator translator_for(const Scope *scope)
{
    const Mapping *mapping = scope->table->mapping;
    return (Translator){mapping->source, mapping->target, find_operand, scope,
                        scope->table->write_set->arena};
}

static Translation translate_in(const Scope *scope, const char *sql, const Operand *result)
{
    const Translator translator = translator_for(scope);
    return translate_sql(&translator, sql, scope->usage, result);
}

/* ---- Rows that break an expression ---- */

/*
 * Each condition is in the source's SQL, or NULL. Where a row meets one, the translation at its position is
 * taken back. One scan serves for all.
 */
static bool withdraw_broken(const TableTranslator *table, const TextList *conditions, const char *reason,
                            Translation *translations, Error *error)
{
    Session *source = table->write_set->reader;
    Arena *arena = table->write_set->arena;
    TextList tests = {0};
    Rows broken;
    for (size_t i = 0; i < conditions->count; i++)
        if (conditions->items[i])
            texts_add(arena, &tests,
                      arena_format(arena, "max(CASE WHEN %s THEN 1 ELSE 0 END)", conditions->items[i]));
    if (tests.count == 0 || table->from->trusts_rows)
        return true;
    if (!session_query(source, arena, &broken, error, "SELECT %s FROM %T", texts_join(arena, &tests, ", "),
                       &table->from->name))
        return false;
    for (size_t i = 0, test = 0; i < conditions->count; i++)
        if (conditions->items[i] && rows_flag(&broken, 0, test++))
            translations[i] = (Translation){.reason = reason};
    return true;
}

/* ---- Columns ---- */

Translation table_translate_default(const TableTranslator *table, const Column *from, const Column *to)
{
    Translation translation = table->plain
                                  ? (Translation){.reason = REFUSED}
                                  : translate_in(&(Scope){table, USE_DEFAULT, NULL}, from->default_sql,
                                                 &(Operand){.from = from, .to = to, .sql = ""});
    if (translation.sql)
        translation.sql = arena_format(table->write_set->arena, "(%s)", translation.sql);
    return translation;
}

static bool is_in_key(const TableTranslator *table, const MappedColumn *mapped)
{
    const Table *from = table->from;
    const char *name = mapped->from->name;
    bool found = mapped->is_key || (table_key(from) && index_has_column(table_key(from), name));
    for (size_t i = 0; i < from->foreign_keys.count; i++)
        found = found || texts_find(&from->foreign_keys.items[i].columns, name) != NOT_FOUND;
    for (size_t i = 0; i < from->referenced_by.count; i++)
        found = found || texts_find(&from->referenced_by.items[i].parent_columns, name) != NOT_FOUND;
    return found;
}

static Translation translate_generated(const TableTranslator *table, const MappedColumn *mapped,
                                       const Column *from)
{
    Operand result = {0};
    const char *why = table->plain                 ? REFUSED
                      : table->mapping->tag.column ? SHARED
                      : is_in_key(table, mapped)   ? "it is part of a key"
                                                   : find_pair(table, from->name, &result);
    return why ? (Translation){.reason = why}
               : translate_in(&(Scope){table, USE_GENERATED, from}, from->generated, &result);
}

static const char *clipped_condition(const TableTranslator *table, const Column *from)
{
    return session_format(table->mapping->source, table->write_set->arena,
                          from->type.kind == TYPE_DECIMAL && from->type.precision > 0 ? "%I <> round(%s, %d)"
                                                                                      : "%I <> (%s)",
                          from->name, from->generated, from->type.scale);
}

bool table_translate_generated(const TableTranslator *table, Translation **columns, Error *error)
{
    const Mapping *mapping = table->mapping;
    Arena *arena = table->write_set->arena;
    TextList clipped = {0};
    *columns = ARENA_ARRAY(arena, Translation, mapping->columns.count);
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        const Column *from =
            mapped->fill == FILL_VALUE && !mapped->sql ? table_column(table->from, mapped->from->name) : NULL;
        Translation *translation = &(*columns)[i];
        if (from && from->generated)
            *translation = translate_generated(table, mapped, from);
        texts_add(arena, &clipped,
                  from && translation->sql && translation->may_not_fit && source_rules(table)->clips_values
                      ? clipped_condition(table, from)
                      : NULL);
    }
    return withdraw_broken(table, &clipped, "the source has cut some of its values to fit", *columns, error);
}

/* ---- Checks ---- */

bool table_translate_checks(const TableTranslator *table, Translation **checks, Error *error)
{
    const DefinitionList *all = &table->from->checks;
    Arena *arena = table->write_set->arena;
    TextList broken = {0};
    *checks = ARENA_ARRAY(arena, Translation, all->count);
    for (size_t i = 0; i < all->count; i++) {
        const char *sql = all->items[i].sql;
        const char *why = table->plain ? REFUSED
                          : text_ends_fold(sql, NOT_VALID_SUFFIX)
                              ? "it is NOT VALID"
                              : table_translation_why_unrestricted(table->mapping);
        Translation *check = &(*checks)[i];
        *check =
            why ? (Translation){.reason = why} : translate_in(&(Scope){table, USE_CHECK, NULL}, sql, NULL);
        if (check->sql)
            check->sql = arena_format(arena, "CHECK (%s)", check->sql);
        texts_add(arena, &broken,
                  check->sql && source_rules(table)->checks_are_optional
                      ? arena_format(arena, "NOT %s", sql + strlen("CHECK"))
                      : NULL);
    }
    return withdraw_broken(table, &broken, "rows of the source break it", *checks, error);
}

/* A check is recognised by its name when the source drops it, so each gets one. */
const char *table_translate_check_name(const TableTranslator *table, size_t position)
{
    const DefinitionList *all = &table->from->checks;
    const Definition *check = &all->items[position];
    const size_t longest = table->mapping->target->dialect->longest_name;
    Arena *arena = table->write_set->arena;
    bool is_usable = check->name && strlen(check->name) <= longest && !limit_check_is_one(check);
    uint32_t hash = (uint32_t)XXH3_64bits(check->sql, strlen(check->sql));
    for (size_t i = 0; i < position; i++) {
        is_usable = is_usable && !text_equal_fold(all->items[i].name, check->name);
        hash += text_equal(all->items[i].sql, check->sql);
    }
    const char *stem = table->design->name.name;
    const char *name =
        is_usable ? check->name
                  : arena_format(arena, "%.*s_check_%08" PRIx32,
                                 (int)utf8_prefix(stem, longest - strlen("_check_12345678")), stem, hash);
    return table->mapping->lower_names ? text_lower(arena, name) : name;
}

/* ---- Indexes ---- */

/* Where no query can use them, a partial index becomes a full one, and one on expressions is left out. */
Translation table_translate_index(const TableTranslator *table, const Index *from, Index *index)
{
    const bool is_useless = !from->unique && !target_rules(table)->searches_expressions;
    Translation all = {0};
    if (is_useless && index_has_column(from, NULL))
        return (Translation){.reason = "the target cannot search by an expression"};
    for (size_t i = 0; !all.reason && i < from->terms.count; i++) {
        if (from->terms.items[i].column)
            continue;
        const Translation term =
            translate_in(&(Scope){table, from->unique ? USE_UNIQUE_TERM : USE_INDEX_TERM, NULL},
                         from->terms.items[i].expression, NULL);
        index->terms.items[i].expression = term.sql;
        all.reason = term.reason;
        all.folds_less = all.folds_less || term.folds_less;
    }
    index->where = NULL;
    if (all.reason || !from->where || is_useless)
        return all;
    const Translation where = translate_in(
        &(Scope){table, from->unique ? USE_CONDITION : USE_INDEX_CONDITION, NULL}, from->where, NULL);
    index->where = where.sql;
    all.reason = from->unique ? where.reason : NULL;
    return all;
}

Translation table_translate_case_blind(const TableTranslator *table, const Index *from, Index *index)
{
    const ExpressionRules *rules = source_rules(table);
    const Scope scope = {table, USE_UNIQUE_TERM, NULL};
    const Translator translator = translator_for(&scope);
    Translation all = {0};
    if (!from->unique || from->deferrable || (rules->compares_otherwise && rules->compares_otherwise(from)))
        return all;
    for (size_t i = 0; i < from->terms.count; i++) {
        const IndexTerm *term = &from->terms.items[i];
        Operand operand = {0};
        if (!term->column || find_operand(&scope, &(Node){.text = term->column}, &operand) || !operand.from)
            continue;
        Column compared = *operand.from;
        compared.collation = term->collation ? term->collation : compared.collation;
        const Translation key =
            translate_equality(&translator, &operand, rules->compares(table->mapping->source, &compared));
        if (!key.sql)
            continue;
        index->terms.items[i] = (IndexTerm){.expression = key.sql};
        all.sql = key.sql;
        all.folds_less = all.folds_less || key.folds_less;
    }
    return all;
}
