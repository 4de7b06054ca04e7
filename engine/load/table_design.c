#include "engine/load/table_design.h"

#include "base/convert.h"
#include "dialects/definitions.h"
#include "engine/load/column_types.h"
#include "engine/load/sequences.h"
#include "engine/load/table_translation.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

#include <string.h>

typedef struct TableDesigner {
    const WriteSet *write_set;
    TableWrite *table_write;
    const Mapping *mapping;
    const Table *from;
    Table *table;
    Arena *arena;
    const char *tag; /* the tag's column, or NULL */
    bool same_engine;
    bool plain;
    TextList index_names; /* the source's, for each of the new table's indexes */
    bool expressions;     /* the source's own expressions mean the same at the target */
    bool translates;      /* they are translated for another engine */
    TableTranslator translator;
} TableDesigner;

#define NOT_CARRIED(d, ...) table_write_note((d)->write_set, (d)->table_write, MSG_NOT_CARRIED, __VA_ARGS__)

bool table_design_check_names(const Mapping *mapping, Error *error)
{
    if (mapping->columns.count == 0) {
        error_set(error, MSG_NO_COLUMN, "the table %s has no columns", mapping->from->name.name);
        return FAIL_ADVISING(error, "Leave it out with --exclude.");
    }
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *column = &mapping->columns.items[i];
        if (!naming_check_length(mapping->target, "column", column->target_name, error))
            return FAIL_IN(error, "table %s", mapping->label);
        if (!naming_check_column(mapping->target, &mapping->from->name, column->from->name,
                                 column->target_name, error))
            return false;
        for (size_t j = 0; j < i; j++) {
            if (!naming_clash(mapping->target, column->target_name, mapping->columns.items[j].target_name))
                continue;
            error_set(error, MSG_NAME_CLASH, "table %s: the columns %s and %s would get one name on %s",
                      mapping->label, mapping->columns.items[j].from->name, column->from->name,
                      mapping->target->address.label);
            return FAIL_ADVISING(error, "Give one another name with --rename TABLE.COLUMN=NAME, or leave the "
                                        "table out with --exclude.");
        }
    }
    return true;
}

/* ---- Columns ---- */

static const char *spell(const TableDesigner *d, const char *name)
{
    return name && d->table_write->mapping->lower_names ? text_lower(d->arena, name) : name;
}

/* False where one of them is not written to the target. */
static bool translate(const Mapping *mapping, const TextList *source_columns, Arena *arena,
                      TextList *target_columns)
{
    *target_columns = (TextList){0};
    for (size_t i = 0; i < source_columns->count; i++) {
        const size_t index = mapping_find(mapping, source_columns->items[i]);
        if (index == NOT_FOUND)
            return false;
        texts_add(arena, target_columns, mapping->columns.items[index].target_name);
    }
    return true;
}

static bool accepts_time_default(const Type *type, DefaultKind kind)
{
    if (type->kind == TYPE_TEXT || type->kind == TYPE_ANY)
        return true;
    return kind == DEFAULT_CURRENT_TIME
               ? type->kind == TYPE_TIME
               : type->kind >= TYPE_DATE && type->kind <= TYPE_INSTANT && type->kind != TYPE_TIME;
}

static Cast cast_of(const TableDesigner *d, const MappedColumn *mapped)
{
    const Type type = mapped_type(mapped);
    return (Cast){mapped->cast,
                  d->mapping->zero_dates && mapped->fill <= FILL_BEFORE_IMAGE && type_has_date(&type)};
}

/* Whether the source's expression would see other values at the target. */
static bool reads_cast(const TableDesigner *d, const char *sql)
{
    for (size_t i = 0; i < d->mapping->columns.count; i++) {
        const MappedColumn *mapped = &d->mapping->columns.items[i];
        if (mapped_is_cast(mapped) &&
            expression_mentions(sql, d->mapping->source->dialect->token_rules, mapped->from->name))
            return true;
    }
    return false;
}

/* A query's result does not bring the user's types along, so the target may lack them. */
static bool keeps_own_type(const TableDesigner *d, const MappedColumn *mapped)
{
    return d->same_engine && !mapped_is_cast(mapped) &&
           !(d->plain && d->mapping->is_query && mapped->from->user_defined);
}

static void translate_default(const TableDesigner *d, const Column *from, Column *column)
{
    const Translation translation = table_translate_default(&d->translator, from, column);
    Value value = value_string(translation.constant);
    if (translation.constant &&
        !d->write_set->target->dialect->rows->fit(column, &from->type, &value, d->arena)) {
        column->default_kind = DEFAULT_LITERAL;
        column->default_value = value;
    } else if (translation.sql) {
        column->default_kind = DEFAULT_EXPRESSION;
        column->default_sql = translation.sql;
    } else {
        NOT_CARRIED(d, "the default %s of %s is not carried: %s", from->default_sql, column->name,
                    translation.reason);
    }
}

static void carry_default(const TableDesigner *d, const MappedColumn *mapped, Column *column)
{
    const Column *from = mapped->from;
    const Cast cast = cast_of(d, mapped);
    const Type type = mapped_type(mapped);
    const bool own = keeps_own_type(d, mapped);
    Value value = from->default_value;
    cast_value(&cast, &from->type, &value, d->arena);
    if (value.class == VALUE_NULL && from->default_value.class != VALUE_NULL)
        return;
    if (d->translates && from->default_kind == DEFAULT_EXPRESSION && !mapped_is_cast(mapped)) {
        translate_default(d, from, column);
        return;
    }
    bool carried = own || from->default_kind == DEFAULT_NONE;
    if (!carried && from->default_kind == DEFAULT_LITERAL)
        carried = !convert_value(&type, &cast.type, &value, d->arena) &&
                  !d->write_set->target->dialect->rows->fit(column, &type, &value, d->arena);
    else if (!carried && from->default_kind != DEFAULT_EXPRESSION)
        carried = accepts_time_default(&column->type, from->default_kind);

    if (!carried) {
        NOT_CARRIED(d, "the default %s of %s is not carried", from->default_sql, column->name);
        return;
    }
    column->default_kind = from->default_kind;
    column->default_value = value;
    column->default_is_local = from->default_is_local;
    column->default_dropped_digits = from->default_dropped_digits;
    column->default_sql = own ? from->default_sql : NULL;
}

/* False where the column draws from no sequence that the target gets. */
static bool carry_sequence_default(const TableDesigner *d, const MappedColumn *mapped, Column *column)
{
    Session *target = d->write_set->target;
    const SequencePairs *pairs = d->table_write->sequences;
    const char *sql = target->dialect->sequences && !mapped_is_cast(mapped)
                          ? sequences_translate_default(pairs, mapped->from, d->same_engine, d->arena)
                          : NULL;
    if (!sql)
        return false;
    if (d->write_set->only_designs) {
        column->default_kind = DEFAULT_EXPRESSION;
        column->default_sql = column->sequence = sql;
    }
    *LIST_PUSH(d->arena, d->table->properties) = (Property){
        .label = arena_format(d->arena, "the default of %s", column->name),
        .head = target->dialect->formats->alter_table,
        .tail = session_format(target, d->arena, target->dialect->formats->set_default, column->name, sql)};
    return true;
}

static void design_sequence_owners(const TableDesigner *d)
{
    const SequenceOps *ops = d->write_set->target->dialect->sequences;
    const bool is_shared = same_database(d->mapping->source, d->write_set->target);
    for (size_t i = 0; ops && ops->ownership && !is_shared && i < d->table_write->sequences->count; i++) {
        const SequencePair *pair = &d->table_write->sequences->items[i];
        const size_t owner = pair->from.owner ? mapping_find(d->mapping, pair->from.owner) : NOT_FOUND;
        if (owner != NOT_FOUND)
            *LIST_PUSH(d->arena, d->table->properties) = ops->ownership(
                d->write_set->target, &pair->to, d->mapping->columns.items[owner].target_name, d->arena);
    }
}

static void carry_behaviour(const TableDesigner *d, const MappedColumn *mapped, Column *column)
{
    const Column *from = mapped->from;
    if (mapped_is_cast(mapped) && mapped->cast.kind != TYPE_INTEGER && from->identity != IDENTITY_NONE) {
        NOT_CARRIED(d, "%s does not number new rows, because it is no integer here", column->name);
        return;
    }
    if (d->tag && from->identity != IDENTITY_NONE) {
        NOT_CARRIED(d, "%s does not number new rows, because each source has numbers of its own",
                    column->name);
        return;
    }
    if (carry_sequence_default(d, mapped, column))
        return;
    carry_default(d, mapped, column);
    column->identity = from->identity == IDENTITY_ALWAYS && d->write_set->is_replicated
                           ? IDENTITY_NEVER_REUSED
                           : from->identity;
    if (column->identity != from->identity && d->same_engine)
        NOT_CARRIED(d, "%s is an identity BY DEFAULT, not ALWAYS, so that a changed key can be written",
                    column->name);
    column->follows_updates = from->follows_updates && keeps_own_type(d, mapped);
    if (from->follows_updates && !column->follows_updates)
        NOT_CARRIED(d, "the ON UPDATE CURRENT_TIMESTAMP of %s is not carried", column->name);
    if (from->odd_sequence)
        NOT_CARRIED(d, "%s has a counter of its own that counts by one, in the place of the sequence %s",
                    column->name, from->sequence);

    if (from->generated && d->expressions && !mapped_is_cast(mapped) && !reads_cast(d, from->generated)) {
        column->generated = from->generated;
        column->stored = from->stored;
    } else if (from->generated && !d->translates) {
        NOT_CARRIED(d, "%s has the source's values, but is no longer generated from %s", column->name,
                    from->generated);
    }
    if (!keeps_own_type(d, mapped) && from->loose && from->type.kind == TYPE_TEXT)
        NOT_CARRIED(d, "%s is compared byte by byte, and no longer as %s", column->name,
                    from->collation ? from->collation : from->declared);
}

static void carry_attributes(const TableDesigner *d, const MappedColumn *mapped, Column *column)
{
    const char *attributes = mapped->from->attributes;
    column->check = d->same_engine ? mapped->from->check : NULL;
    if (keeps_own_type(d, mapped) && !d->plain)
        column->attributes = attributes;
    else if (attributes)
        NOT_CARRIED(d, "%s does not have %s", column->name, attributes);
}

/* Labels and the range of an unsigned number are part of a column's meaning. */
static ValueLimits meaningful_limits(const Column *from, const Column *column)
{
    return text_equal(from->limits.least, "0")
               ? column_types_source_limits(from, column)
               : (ValueLimits){.labels = from->limits.labels, .many_labels = from->limits.many_labels};
}

/* The other limits matter only where values may be written back. A table that several sources share has none,
 * for theirs may differ. */
static void carry_limits(const TableDesigner *d, const MappedColumn *mapped, const Type *type, Column *column)
{
    const Column *from = mapped->from;
    Definition check;
    if (keeps_own_type(d, mapped))
        return;
    if (!mapped_is_cast(mapped) && type->kind == from->type.kind && !d->tag)
        column->limits = d->write_set->is_replicated ? column_types_source_limits(from, column)
                                                     : meaningful_limits(from, column);
    if (!d->plain && limit_check_is_allowed(d->write_set->target, d->from, from->name) &&
        limit_check_make(d->write_set->target, column, d->arena, &check))
        *LIST_PUSH(d->arena, d->table->checks) = check;
    else if (from->limits.labels.count > 0)
        NOT_CARRIED(d, "%s takes any text, and not only the labels of %s", column->name, from->declared);
    /* With or without a check, this decides which kind of index can hold the values. */
    column->limits.most_bytes = from->limits.most_bytes;
}

static void design_column(const TableDesigner *d, const MappedColumn *mapped, const Type *type)
{
    const Column *from = mapped->from;
    Column *column = LIST_PUSH(d->arena, d->table->columns);
    const bool always_filled =
        d->mapping->keeps == KEEP_CURRENT || mapped->is_key || text_equal(mapped->target_name, d->tag);
    *column = (Column){.name = mapped->target_name, .not_null = from->not_null && always_filled};
    if (d->same_engine && d->table_write->mapping->creation == CREATION_FULL)
        column->not_null_sql = from->not_null_sql;
    const Column *declared = table_column(d->mapping->from, from->name);
    const char *unrestricted = table_translation_why_unrestricted(d->mapping);
    if (column->not_null && declared && !declared->not_null && !mapped->is_key && !d->same_engine &&
        unrestricted) {
        column->not_null = false;
        NOT_CARRIED(d, "the NOT NULL that %s has from its type is not carried: %s", column->name,
                    unrestricted);
    }
    if (column->not_null && cast_of(d, mapped).zero_dates && !mapped->is_key) {
        column->not_null = false;
        NOT_CARRIED(d, "%s may be NULL, which its zero dates become", column->name);
    }
    if (keeps_own_type(d, mapped)) {
        column->type = from->type;
        column->declared = from->declared;
        column->base_type = from->base_type;
        column->collation = from->collation;
    } else {
        const SchemaOps *schema = d->write_set->target->dialect->schema;
        const Type wanted = schema->joins_equal_types_only &&
                                    d->table_write->mapping->creation == CREATION_FULL &&
                                    !mapped_is_cast(mapped)
                                ? column_types_widen_for_keys(d->write_set, d->mapping, from->name, *type)
                                : *type;
        schema->declare(d->write_set->target, column, &wanted, d->arena);
    }
    if (type->kind != from->type.kind && !mapped_is_cast(mapped) &&
        !(d->mapping->is_query && !*from->declared))
        table_write_note(d->write_set, d->table_write, MSG_TYPE_CHOSEN,
                         "%s is %s%s at the source, and %s%s here, which holds all its values", column->name,
                         *from->declared ? "declared " : "untyped", from->declared,
                         *column->declared ? "" : "untyped", column->declared);
    if (d->table_write->mapping->creation == CREATION_FULL && mapped->fill == FILL_VALUE && !mapped->sql) {
        carry_behaviour(d, mapped, column);
        carry_attributes(d, mapped, column);
        carry_limits(d, mapped, type, column);
    }
}

/* They are stored, so that they keep their values if they have to become plain columns. */
static bool translate_generated_columns(const TableDesigner *d, Error *error)
{
    Translation *translations = NULL;
    if (!table_translate_generated(&d->translator, &translations, error))
        return false;
    for (size_t i = 0; i < d->table->columns.count; i++) {
        Column *column = &d->table->columns.items[i];
        column->generated = translations[i].sql;
        column->stored = column->generated != NULL;
        if (translations[i].reason)
            NOT_CARRIED(d, "%s has the source's values, but is no longer generated from %s: %s", column->name,
                        d->mapping->columns.items[i].from->generated, translations[i].reason);
    }
    return true;
}

/* ---- Indexes ---- */

/* The names that this write set is about to take in the namespace of tables and indexes. */
static NameList reserved_names(const TableDesigner *d)
{
    NameList names = {0};
    for (size_t i = 0; i < d->write_set->writes.count; i++) {
        const TableWrite *other = d->write_set->writes.items[i];
        const Table *table = other == d->table_write ? d->table : other->table_design;
        *LIST_PUSH(d->arena, names) = other->mapping->target_name;
        for (size_t n = 0; table && n < table->indexes.count; n++)
            if (table->indexes.items[n].name)
                *LIST_PUSH(d->arena, names) = (Name){table->name.schema, table->indexes.items[n].name};
    }
    return names;
}

bool table_design_name_index(Session *target, const Name *table, const char *wanted, const NameList *reserved,
                             Arena *arena, const char **name, Error *error)
{
    return naming_invent(target, table->schema, wanted, 0, reserved, arena, name, error) &&
           (text_starts(wanted, *name) ||
            naming_invent(target, table->schema, arena_format(arena, "%s_%s", table->name, wanted), 0,
                          reserved, arena, name, error));
}

static bool name_index(const TableDesigner *d, const char *wanted, const char **name, Error *error)
{
    *name = wanted;
    if (d->write_set->only_designs)
        return true;
    Arena scratch = {0};
    TableDesigner temporary = *d;
    temporary.arena = &scratch;
    const NameList reserved = reserved_names(&temporary);
    const bool ok = table_design_name_index(d->write_set->target, &d->table->name, wanted, &reserved,
                                            d->arena, name, error);
    arena_free(&scratch);
    return ok;
}

/* False where a column of the index is not written to the target. */
static bool translate_index(const TableDesigner *d, const Index *from, Index *index)
{
    *index = *from;
    index->terms.items = ARENA_ARRAY(d->arena, IndexTerm, from->terms.count);
    if (!d->same_engine || (!d->expressions && index_is_plain(from)))
        index->definition = NULL;
    for (size_t i = 0; i < from->terms.count; i++) {
        IndexTerm *term = &index->terms.items[i];
        *term = from->terms.items[i];
        term->collation = d->same_engine ? term->collation : NULL;
        const size_t position = term->column ? mapping_find(d->mapping, term->column) : NOT_FOUND;
        if (term->column && position == NOT_FOUND)
            return false;
        if (term->column)
            term->column = d->mapping->columns.items[position].target_name;
    }
    return true;
}

/* False where the index is left out. */
static bool translate_index_expressions(const TableDesigner *d, const Index *from, Index *index)
{
    const char *shown = definition_show_index(from, d->arena);
    const Translation translation = table_translate_index(&d->translator, from, index);
    if (translation.reason)
        NOT_CARRIED(d, "%s is not carried: %s", shown, translation.reason);
    else if (translation.folds_less)
        NOT_CARRIED(d, "%s ignores at most the case of the letters A to Z", shown);
    else if (from->where && !index->where)
        NOT_CARRIED(d, "%s is on all rows, and not only WHERE %s", shown, from->where);
    return !translation.reason;
}

/* In a definition, the first parenthesis is the one that opens the terms. */
static void tag_index(const TableDesigner *d, Index *index)
{
    const Index plain = *index;
    const char *terms = plain.definition ? strchr(plain.definition, '(') : NULL;
    index->terms.items = NULL;
    index->terms.count = 0;
    LIST_PUSH(d->arena, index->terms)->column = d->tag;
    for (size_t i = 0; i < plain.terms.count; i++)
        *LIST_PUSH(d->arena, index->terms) = plain.terms.items[i];
    if (terms)
        index->definition = session_format(
            d->write_set->target, d->arena, "%s(%I, %s",
            arena_copy(d->arena, plain.definition, (size_t)(terms - plain.definition)), d->tag, terms + 1);
}

static bool add_related_index(TableDesigner *d, Index index, const char *name, Error *error)
{
    index.primary = index.is_constraint = index.is_key = false;
    if (!name_index(d, spell(d, name), &index.name, error))
        return false;
    *LIST_PUSH(d->arena, d->table->indexes) = index;
    texts_add(d->arena, &d->index_names, NULL);
    return true;
}

/* A query does not spell an expression as a unique index has to, and so needs an index of its own. */
static bool add_search_index(TableDesigner *d, const Index *from, Index *unique, Error *error)
{
    Index searched = *from;
    Index index;
    searched.unique = false;
    if (!d->translates || !from->unique || d->tag || !from->name || !index_has_column(from, NULL) ||
        !translate_index(d, &searched, &index) ||
        table_translate_index(&d->translator, &searched, &index).reason ||
        text_equal(index.terms.items[0].expression, unique->terms.items[0].expression))
        return true;
    unique->only_restricts = index.any_length = true;
    index.attributes = NULL;
    return add_related_index(d, index, arena_format(d->arena, "%s_search", from->name), error);
}

/* The ordinary index stays beside it, for searches, ON CONFLICT and REFERENCES. */
static bool add_case_blind_index(TableDesigner *d, const Index *from, Index index, Error *error)
{
    const char *shown = definition_show_index(from, d->arena);
    const IndexTerm *terms = index.terms.items;
    index.terms.items = ARENA_ARRAY(d->arena, IndexTerm, index.terms.count);
    memcpy(index.terms.items, terms, index.terms.count * sizeof *terms);
    const Translation translation = d->translates && !table_translation_why_unrestricted(d->mapping)
                                        ? table_translate_case_blind(&d->translator, from, &index)
                                        : (Translation){0};
    for (size_t i = 0; !translation.sql && !d->same_engine && from->unique && i < from->terms.count; i++)
        if (from->terms.items[i].collation)
            NOT_CARRIED(d, "%s compares byte by byte, and no longer as %s", shown,
                        from->terms.items[i].collation);
    if (!translation.sql)
        return true;
    if (translation.folds_less)
        NOT_CARRIED(d,
                    "%s ignores the case of the letters A to Z, but not accents or the case of other letters",
                    shown);
    const TextList columns = index_columns(from, d->arena);
    const char *stem = from->name ? from->name
                                  : arena_format(d->arena, "%s_%s", d->table->name.name,
                                                 texts_join(d->arena, &columns, "_"));
    index.only_restricts = true;
    return add_related_index(d, index, arena_format(d->arena, "%s_ci", stem), error);
}

static bool design_index(TableDesigner *d, const Index *from, Error *error)
{
    Index index;
    if (from->name && text_starts_fold(from->name, "IBMSNAP_"))
        return true;
    const bool spans_slices = d->tag && from->is_constraint && !from->unique;
    if ((from->special && !d->same_engine) || spans_slices || !translate_index(d, from, &index)) {
        NOT_CARRIED(d, "%s is not carried", definition_show_index(from, d->arena));
        return true;
    }
    if (d->translates && !index_is_plain(from) && !translate_index_expressions(d, from, &index))
        return true;
    if (d->tag && from->unique)
        tag_index(d, &index);
    if (from->nulls_equal && !d->same_engine)
        NOT_CARRIED(d, "%s allows any number of NULLs", definition_show_index(from, d->arena));
    if (from->attributes && (!d->same_engine || d->plain)) {
        NOT_CARRIED(d, "%s does not have %s", definition_show_index(from, d->arena), from->attributes);
        index.attributes = NULL;
    }
    const bool keeps_name = d->same_engine && d->write_set->target->dialect->schema->names_indexes_per_table;
    if (from->name && !keeps_name && !name_index(d, spell(d, from->name), &index.name, error))
        return false;
    index.any_length = !d->same_engine;
    index.is_key = from->primary || (from->unique && index_is_plain(from));
    *LIST_PUSH(d->arena, d->table->indexes) = index;
    texts_add(d->arena, &d->index_names, from->name);
    return add_search_index(d, from, &d->table->indexes.items[d->table->indexes.count - 1], error) &&
           add_case_blind_index(d, from, index, error);
}

/* ---- Foreign keys ---- */

static bool translate_reference(const TableDesigner *d, const Mapping *mapping,
                                const TextList *source_columns, TextList *target_columns)
{
    TextList columns = {0};
    if (mapping->tag.column)
        texts_add(d->arena, &columns, mapping->tag.column);
    for (size_t i = 0; i < source_columns->count; i++)
        texts_add(d->arena, &columns, source_columns->items[i]);
    return translate(mapping, &columns, d->arena, target_columns);
}

/* SET NULL and SET DEFAULT would overwrite the tag too, so they are dropped. What they do at the source
 * arrives as ordinary changes. */
static void drop_actions_on_tag(const TableDesigner *d, const ForeignKey *from, ForeignKey *key)
{
    Action *const actions[] = {&key->on_delete, &key->on_update};
    bool dropped = false;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (*actions[i] != ACTION_SET_NULL && *actions[i] != ACTION_SET_DEFAULT)
            continue;
        *actions[i] = ACTION_NONE;
        key->set_columns = (TextList){0};
        key->deferrable = dropped = true;
    }
    if (dropped)
        NOT_CARRIED(d, "%s sets no NULL or default, which would overwrite the tag",
                    definition_show_foreign_key(from, d->arena));
}

/* Drops the clauses that only the source's engine has. What such an action does at the source arrives as
 * ordinary changes. */
static void drop_own_clauses(const TableDesigner *d, const ForeignKey *from, ForeignKey *key)
{
    const char *shown = definition_show_foreign_key(from, d->arena);
    if (from->match_full && from->columns.count > 1)
        NOT_CARRIED(d, "the MATCH FULL of %s is not carried", shown);
    if (from->set_columns.count > 0) {
        NOT_CARRIED(d, "the ON DELETE SET %s (%s) of %s is not carried",
                    from->on_delete == ACTION_SET_NULL ? "NULL" : "DEFAULT",
                    texts_join(d->arena, &from->set_columns, ", "), shown);
        key->on_delete = ACTION_NONE;
        key->deferrable = true;
    }
    /* Such an action always fails at the source, which is what no action does too. */
    for (size_t i = 0; d->write_set->target->dialect->schema->sets_only_nullable && i < key->columns.count;
         i++) {
        if (!table_column(d->table, key->columns.items[i])->not_null)
            continue;
        key->on_delete = key->on_delete == ACTION_SET_NULL ? ACTION_NONE : key->on_delete;
        key->on_update = key->on_update == ACTION_SET_NULL ? ACTION_NONE : key->on_update;
    }
    key->match_full = key->not_valid = false;
    key->set_columns = (TextList){0};
}

/* A foreign key that old rows may break can be carried within one engine. A replicated table then needs a
 * key, or an update of such a row would arrive as a delete and an insert, and fail. */
static bool may_stay_broken(const TableDesigner *d, const ForeignKey *key)
{
    return d->same_engine && (key->not_enforced || (key->not_valid && (!d->write_set->is_replicated ||
                                                                       table_key(d->from) != NULL)));
}

/*
 * Staged rows have no snapshot any more, so the check reads the source as it is now. If that has to give way,
 * the target's own check decides.
 */
static bool check_foreign_key(const TableDesigner *d, const ForeignKey *key, const char **why, Error *error)
{
    Session *reader = d->write_set->reader;
    const SchemaOps *source = reader->dialect->schema;
    LockWatch *watch = NULL;
    if (!d->mapping->staged)
        return source->check_foreign_key(reader, key, why, error);
    if (!lock_watch_begin(d->write_set->ctx, reader, WATCH_GIVE_WAY, &watch, error))
        return false;
    lock_watch_add_table(reader, &key->child);
    lock_watch_add_table(reader, &key->parent);
    if (lock_watch_end(watch, source->check_foreign_key(reader, key, why, error), error))
        return true;
    if (!error_gave_way(error))
        return false;
    error_clear(error);
    return true;
}

static bool design_foreign_key(const TableDesigner *d, const ForeignKey *from, Error *error)
{
    const SchemaOps *source = d->write_set->reader->dialect->schema;
    const TableWrite *parent = write_set_find_source(d->write_set, &from->parent);
    ForeignKey key = *from;
    ForeignKey original = *from;
    original.suspect = !d->same_engine;
    const char *mismatch =
        parent ? column_types_key_mismatch(d->mapping, parent->mapping, from, d->arena) : NULL;
    const char *why = NULL;
    if (!parent)
        why = "that table is not part of this job";
    else if (!translate_reference(d, d->mapping, &from->columns, &key.columns) ||
             !translate(d->mapping, &from->set_columns, d->arena, &key.set_columns) ||
             !translate_reference(d, parent->mapping, &from->parent_columns, &key.parent_columns))
        why = "not all of its columns are";
    else if (!tag_equal(d->mapping->tag, parent->mapping->tag))
        why = "that table has another tag";
    else if (parent->mapping->where)
        why = "only some rows of that table are";
    else if (parent->mapping->keeps != KEEP_CURRENT)
        why = "that table is no plain copy";
    else if ((from->not_enforced || from->temporal) && !d->same_engine)
        why = from->temporal ? "it is on a PERIOD" : "it is NOT ENFORCED";
    else if (!from->temporal && (!table_is_unique_on(parent->mapping->from, &from->parent_columns) ||
                                 (parent->mapping->to && !parent->table_design &&
                                  !table_is_unique_on(parent->mapping->to, &key.parent_columns))))
        why = "the columns that it refers to are not unique";
    else if (mismatch)
        why = mismatch;
    else if (source->check_foreign_key && !d->write_set->only_designs && !may_stay_broken(d, from) &&
             !check_foreign_key(d, &original, &why, error))
        return false;

    if (why || !parent) {
        NOT_CARRIED(d, "%s is not carried: %s", definition_show_foreign_key(from, d->arena), why);
        return true;
    }
    if (!d->same_engine || d->tag)
        drop_own_clauses(d, from, &key);
    if (d->tag)
        drop_actions_on_tag(d, from, &key);
    key.name = spell(d, from->name);
    key.child = d->table->name;
    key.parent = parent->mapping->target_name;
    *LIST_PUSH(d->arena, d->table->foreign_keys) = key;
    return true;
}

/* ---- The table as a whole ---- */

static void design_inheritance(const TableDesigner *d)
{
    for (size_t i = 0; i < d->from->parents.count; i++) {
        const TableWrite *parent = write_set_find_source(d->write_set, &d->from->parents.items[i]);
        if (parent && d->same_engine)
            *LIST_PUSH(d->arena, d->table->parents) = parent->mapping->target_name;
        else
            NOT_CARRIED(d, "it is a table of its own, and its rows do not show in %s",
                        d->from->parents.items[i].name);
    }
    if (d->from->kind == TABLE_PARTITIONED)
        NOT_CARRIED(d, "it is one plain table, with the rows of all partitions");
}

/* Whether each column that the SQL names is at the target, with its name and its values. */
static bool finds_its_columns(const TableDesigner *d, const char *sql)
{
    for (size_t i = 0; i < d->from->columns.count; i++) {
        const char *name = d->from->columns.items[i].name;
        const size_t index = mapping_find(d->mapping, name);
        if ((index == NOT_FOUND ||
             !naming_clash(d->write_set->target, d->mapping->columns.items[index].target_name, name)) &&
            expression_mentions(sql, d->mapping->source->dialect->token_rules, name))
            return false;
    }
    return !reads_cast(d, sql);
}

static bool can_carry(const TableDesigner *d, const Property *property)
{
    if (!property->head || !d->same_engine || (property->restricts && d->tag) ||
        (property->index && texts_find(&d->index_names, property->index) == NOT_FOUND))
        return false;
    return property->reads ? finds_its_columns(d, property->reads)
                           : d->expressions && !reads_cast(d, property->tail);
}

static bool is_lost(const TableDesigner *d, const Property *property)
{
    if (property->implied)
        return !d->expressions;
    const size_t index = property->type_of ? mapping_find(d->mapping, property->type_of) : NOT_FOUND;
    return !property->type_of ||
           (index != NOT_FOUND && !keeps_own_type(d, &d->mapping->columns.items[index]));
}

/* False where the target's engine has no comments. */
static bool translate_comment(const TableDesigner *d, const Property *property)
{
    const Session *target = d->write_set->target;
    const size_t index = property->comment_on ? mapping_find(d->mapping, property->comment_on) : 0;
    if (!property->comment || !d->translates || !target->dialect->expressions->add_comment)
        return false;
    const char *why = index == NOT_FOUND ? NULL
                                         : target->dialect->expressions->add_comment(
                                               target, d->table,
                                               property->comment_on ? &d->table->columns.items[index] : NULL,
                                               property->comment, d->arena);
    if (why)
        NOT_CARRIED(d, "%s is not carried: %s", property->label, why);
    return true;
}

static void design_properties(const TableDesigner *d)
{
    const PropertyList *all = &d->from->properties;
    TextList lost = {0};
    bool whole = true;
    for (size_t i = 0; i < all->count; i++)
        whole = whole && (!all->items[i].all_or_none || can_carry(d, &all->items[i]));
    for (size_t i = 0; i < all->count; i++) {
        Property property = all->items[i];
        if (can_carry(d, &property) && (whole || !property.all_or_none)) {
            if (property.index)
                property.index = d->table->indexes.items[texts_find(&d->index_names, property.index)].name;
            *LIST_PUSH(d->arena, d->table->properties) = property;
        } else if (!translate_comment(d, &property) && is_lost(d, &property)) {
            texts_add(d->arena, &lost, property.label);
        }
    }
    if (lost.count > 0)
        NOT_CARRIED(d, lost.count == 1 ? "%s is not carried" : "these are not carried: %s",
                    texts_join(d->arena, &lost, "; "));
}

static bool design_checks(const TableDesigner *d, Error *error)
{
    Translation *translations = NULL;
    if (d->translates && !table_translate_checks(&d->translator, &translations, error))
        return false;
    for (size_t i = 0; i < d->from->checks.count; i++) {
        const Definition *check = &d->from->checks.items[i];
        if (translations && translations[i].sql)
            *LIST_PUSH(d->arena, d->table->checks) =
                (Definition){table_translate_check_name(&d->translator, i), translations[i].sql};
        else if (translations)
            NOT_CARRIED(d, "%s is not carried: %s", check->sql, translations[i].reason);
        else if (d->expressions && !reads_cast(d, check->sql))
            *LIST_PUSH(d->arena, d->table->checks) = *check;
        else
            NOT_CARRIED(d, "%s is not carried", check->sql);
    }
    return true;
}

static bool design_constraints(TableDesigner *d, Error *error)
{
    const Table *from = d->from;
    for (size_t i = 0; i < from->indexes.count; i++)
        if (!design_index(d, &from->indexes.items[i], error))
            return false;
    for (size_t i = 0; i < from->foreign_keys.count; i++)
        if (!design_foreign_key(d, &from->foreign_keys.items[i], error))
            return false;
    design_inheritance(d);
    design_properties(d);
    design_sequence_owners(d);

    if (!design_checks(d, error) || (d->translates && !translate_generated_columns(d, error)))
        return false;
    if (from->triggers.count > 0)
        NOT_CARRIED(d, "the source's triggers are not carried: %s",
                    texts_join(d->arena, &from->triggers, ", "));
    if (from->resolves_conflicts)
        NOT_CARRIED(d, "its ON CONFLICT clauses are not carried");
    d->table->referenced_by = from->referenced_by;
    /* An option may need the key, and the source's own types. */
    if (d->same_engine && (table_key(d->table) || !table_key(from)) &&
        !(d->plain && mapping_has_casts(d->mapping)))
        d->table->options = from->options;
    else if (d->same_engine && from->options)
        NOT_CARRIED(d, "the option %s is not carried", from->options);
    return true;
}

/* A key that may hold NULL becomes a unique constraint, because a primary key would refuse those rows. */
static void design_key(const TableDesigner *d)
{
    const TextList key = mapping_key(d->mapping, d->arena);
    const Index *own = table_key(d->from);
    if (key.count == 0)
        return;
    Index *index = LIST_PUSH(d->arena, d->table->indexes);
    *index = index_on(&key, d->arena);
    index->primary = index->unique = index->is_constraint = true;
    for (size_t i = 0; !mapping_has_metadata(d->mapping) && i < d->mapping->columns.count; i++) {
        const MappedColumn *mapped = &d->mapping->columns.items[i];
        if (mapped->is_key && !mapped->from->not_null && !(own && index_has_column(own, mapped->from->name)))
            index->primary = false;
    }
}

/* One engine lets a primary key hold NULLs. Elsewhere such a row is refused by name, rather than when the key
 * is built. */
static void forbid_null_keys(const TableDesigner *d)
{
    const Index *key = table_key(d->table);
    for (size_t i = 0; key && (!d->same_engine || d->mapping->is_query) && i < d->table->columns.count; i++)
        if (index_has_column(key, d->table->columns.items[i].name))
            d->table->columns.items[i].not_null = true;
}

static bool keeps_all_columns(const Mapping *mapping)
{
    bool same = mapping->columns.count == mapping->from->columns.count + (mapping->tag.column != NULL);
    for (size_t i = 0; same && i < mapping->columns.count; i++)
        same = naming_clash(mapping->target, mapping->columns.items[i].target_name,
                            mapping->columns.items[i].from->name);
    return same;
}

/* From here on, `from` is the source as it can be copied to this target. */
static bool describe_for_copy(TableDesigner *d, Error *error)
{
    Session *source = d->write_set->reader;
    if (!source->dialect->schema->describe_for_copy)
        return true;
    Table *table = ARENA_NEW(d->arena, Table);
    *table = *d->from;
    table->trusts_rows = d->write_set->trusts_rows;
    d->from = table;
    return source->dialect->schema->describe_for_copy(source, d->write_set->target, table, d->arena, error);
}

static MappedColumn as_described(const TableDesigner *d, MappedColumn mapped)
{
    const size_t index = table_column_index(d->mapping->from, mapped.from->name);
    if (index != NOT_FOUND && mapped.from == &d->mapping->from->columns.items[index])
        mapped.from = &d->from->columns.items[index];
    return mapped;
}

bool table_design_make(const WriteSet *write_set, TableWrite *table_write, const Type *types, bool plain,
                       Error *error)
{
    const Mapping *mapping = table_write->mapping;
    TableDesigner d = {.write_set = write_set,
                       .table_write = table_write,
                       .mapping = mapping,
                       .from = mapping->from,
                       .table = ARENA_NEW(write_set->arena, Table),
                       .arena = write_set->arena,
                       .tag = mapping->tag.column,
                       .plain = plain,
                       .same_engine = mapping->source->dialect == mapping->target->dialect};
    d.expressions = d.same_engine && !plain && keeps_all_columns(mapping);
    d.table->name = mapping->target_name;
    table_write->notes = (TextList){0};
    table_write->sequences = ARENA_NEW(write_set->arena, SequencePairs);
    if (!describe_for_copy(&d, error) ||
        (table_write->mapping->creation == CREATION_FULL && !plain &&
         !sequences_of_table(mapping, table_write->mapping->lower_names, CREATE_ALL_SEQUENCES, d.arena,
                             table_write->sequences, error)))
        return false;
    d.translates = translation_is_possible(mapping->source, mapping->target);
    d.translator = (TableTranslator){write_set, mapping, d.from, d.table, plain};
    if (d.same_engine) {
        d.table->types = d.from->types;
        d.table->prerequisites = d.from->prerequisites;
    }

    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn mapped = as_described(&d, mapping->columns.items[i]);
        design_column(&d, &mapped, &types[i]);
    }
    if (table_write->mapping->creation != CREATION_FULL)
        design_key(&d);
    else if (!design_constraints(&d, error))
        return false;
    forbid_null_keys(&d);
    table_write->table_design = d.table;
    return true;
}
