#include "engine/schema/elements.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "dialects/translation.h"
#include "engine/load/column_types.h"
#include "engine/load/table_design.h"
#include "engine/sql/naming.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    NUMBER_ROOM = 4 /* a name that was shortened is within this many bytes of the limit */
};

/* ---- The texts that are compared ---- */

typedef struct Lister {
    const Mapping *mapping;
    const Lineage *lineage;
    const Table *table;
    bool of_source;
    Arena *arena;
    Elements elements;
} Lister;

typedef enum Precision {
    IN_FULL,
    AS_OUTLINE,
    ONLY_OPERANDS
} Precision;

static bool is_same_engine(const Mapping *mapping)
{
    return mapping->source->dialect == mapping->target->dialect;
}

static const char *column_key(const Lister *lister, const char *name)
{
    const Mapping *mapping = lister->mapping;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        if (!text_equal(lister->of_source ? mapped->from->name : mapped->target_name, name))
            continue;
        const LineageColumn *known = lineage_find(lister->lineage, mapped->from->name);
        return arena_format(lister->arena, "[%s]", known ? known->id : mapped->from->name);
    }
    return arena_format(lister->arena, "<%s>", name);
}

static const char *column_keys(const Lister *lister, const TextList *names)
{
    TextList keys = {0};
    for (size_t i = 0; i < names->count; i++)
        texts_add(lister->arena, &keys, column_key(lister, names->items[i]));
    return texts_join(lister->arena, &keys, "");
}

static const Column *find_column(const Table *table, const char *name)
{
    const Column *found = table_column(table, name);
    for (size_t i = 0; !found && i < table->columns.count; i++)
        if (text_equal_fold(table->columns.items[i].name, name))
            found = &table->columns.items[i];
    return found;
}

static bool continues_type(Token token)
{
    static const char *const words[] = {"varying", "precision", "with", "without", "time",
                                        "zone",    "(",         "[",    "]"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (token_is(token, words[i]))
            return true;
    return false;
}

/* Returns the last token of a cast such as ::character varying(9)[]. */
static Token skip_cast(Token colon)
{
    Token last = token_next(token_next(colon));
    if (token_is(token_next(last), "."))
        last = token_next(token_next(last));
    while (continues_type(token_next(last)))
        last = token_closing(token_next(last));
    return last;
}

static const char *spell_token(const Lister *lister, Token token, Precision precision)
{
    const char *text = token_value(token, lister->arena);
    const bool is_name = token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
    const Column *column = is_name ? find_column(lister->table, text) : NULL;
    if (column)
        return column_key(lister, column->name);
    if (token.kind == TOKEN_STRING && precision == ONLY_OPERANDS)
        return text + (*text == '-');
    if (token.kind == TOKEN_STRING)
        return arena_format(lister->arena, "'%s'", text);
    if ((precision == ONLY_OPERANDS && !char_is_digit(*text)) ||
        (precision == AS_OUTLINE && (token_is(token, "(") || token_is(token, ")"))))
        return NULL;
    return text_lower(lister->arena, text);
}

static const char *spell_node(const void *context, const Node *node)
{
    const Lister *lister = context;
    const Column *column = node->kind == NODE_NAME ? find_column(lister->table, node->text) : NULL;
    return column ? column_key(lister, column->name)
                  : expression_rules_usual_name(lister->mapping->target->dialect->expressions, node->text);
}

/* A server prints a translated expression back in its own way. */
static const char *spell_sql(const Lister *lister, const char *sql, Precision precision)
{
    const Session *session = lister->of_source ? lister->mapping->source : lister->mapping->target;
    const Node *tree = sql && precision == AS_OUTLINE && !lister->of_source &&
                               translation_is_possible(lister->mapping->source, session)
                           ? expression_tree_parse(sql, session->dialect->token_rules, lister->arena)
                           : NULL;
    if (tree)
        return expression_tree_outline(tree, spell_node, lister, lister->arena);
    TextList words = {0};
    for (Token token = token_first(sql ? sql : "", session->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        const bool is_cast = precision != IN_FULL && token_is(token, ":") && token_is(token_next(token), ":");
        const char *word = is_cast ? NULL : spell_token(lister, token, precision);
        token = is_cast ? skip_cast(token) : token;
        if (word)
            texts_add(lister->arena, &words, word);
    }
    return texts_join(lister->arena, &words, " ");
}

/* A number is spelled alike whatever its type and scale are. */
static const char *spell_literal(const Lister *lister, const Column *column)
{
    const Session *session = lister->of_source ? lister->mapping->source : lister->mapping->target;
    Value value = column->default_value;
    if (session->dialect->rows->fit(column, &column->type, &value, lister->arena))
        value = column->default_value;
    if (value.class == VALUE_INTEGER)
        return arena_format(lister->arena, "%" PRId64, value.integer);
    if (value.class == VALUE_REAL)
        return arena_format(lister->arena, column->type.bytes > 0 ? "%.7g" : "%.15g", value.real);
    if (value.class == VALUE_NULL)
        return "";
    Buffer text = {0};
    if (value.class == VALUE_BYTES) {
        hex_encode(&text, value.data, value.size);
        return buffer_finish(&text, lister->arena);
    }
    size_t size = value.size;
    if (column->type.kind == TYPE_DECIMAL && strchr(value.data, '.')) {
        while (value.data[size - 1] == '0')
            size--;
        size -= value.data[size - 1] == '.';
    }
    while (column->type.padded && size > 0 && value.data[size - 1] == ' ')
        size--;
    return arena_copy(lister->arena, value.data, size);
}

/* A sequence may have another name at the target, and a server spells that in its own way. */
static bool uses_sequence(const Column *column)
{
    return column->default_kind == DEFAULT_EXPRESSION && text_contains_fold(column->default_sql, "nextval(");
}

static const char *spell_default(const Lister *lister, const Column *column)
{
    if (column->default_kind == DEFAULT_LITERAL)
        return arena_format(lister->arena, "= %s", spell_literal(lister, column));
    if (column->default_kind == DEFAULT_EXPRESSION)
        return uses_sequence(column) ? "sequence" : spell_sql(lister, column->default_sql, AS_OUTLINE);
    if (column->default_kind == DEFAULT_CURRENT_DATE || column->type.kind == TYPE_DATE)
        return "today";
    return column->default_kind == DEFAULT_CURRENT_TIME || column->type.kind == TYPE_TIME ? "time" : "now";
}

/* A constraint has no direction on some engines. */
static const char *spell_index(const Lister *lister, const Index *index, Precision precision)
{
    const bool same_engine = is_same_engine(lister->mapping);
    Buffer text = {0};
    buffer_add(&text, index->primary ? "primary" : index->unique ? "unique" : "index");
    for (size_t i = 0; i < index->terms.count; i++) {
        const IndexTerm *term = &index->terms.items[i];
        buffer_format(&text, " %s",
                      term->column ? column_key(lister, term->column)
                                   : spell_sql(lister, term->expression, precision));
        if (term->descending && (same_engine || !index->unique))
            buffer_add(&text, " desc");
        if (same_engine && term->collation)
            buffer_format(&text, " %s", text_lower(lister->arena, term->collation));
    }
    if (index->where)
        buffer_format(&text, " where %s", spell_sql(lister, index->where, precision));
    if (same_engine)
        buffer_format(&text, " %d%d%d", index->special, index->deferrable, index->nulls_equal);
    return buffer_finish(&text, lister->arena);
}

/* RESTRICT refuses the same rows as NO ACTION, and one engine does not tell them apart. */
static int spell_action(const Lister *lister, Action action)
{
    return action == ACTION_RESTRICT && !is_same_engine(lister->mapping) ? ACTION_NONE : (int)action;
}

static const char *spell_foreign_key(const Lister *lister, const ForeignKey *key)
{
    Arena *arena = lister->arena;
    const char *parent =
        arena_format(arena, "%s(%s)", session_show(lister->mapping->target, &key->parent, arena),
                     texts_join(arena, &key->parent_columns, ","));
    return arena_format(arena, "%s %s %d%d %d%d%d%d %s", column_keys(lister, &key->columns),
                        text_lower(arena, parent), spell_action(lister, key->on_delete),
                        spell_action(lister, key->on_update), key->deferrable, key->deferred, key->match_full,
                        key->temporal, column_keys(lister, &key->set_columns));
}

/* ---- Listing a table's elements ---- */

static Element *add(Lister *lister, ElementKind kind, size_t position, const char *outline)
{
    Element *element = LIST_PUSH(lister->arena, lister->elements);
    *element = (Element){.kind = kind,
                         .position = position,
                         .restricts = kind != ELEMENT_DEFAULT,
                         .outline = outline,
                         .stored_outline = outline};
    return element;
}

static void list_defaults(Lister *lister)
{
    for (size_t i = 0; i < lister->table->columns.count; i++) {
        const Column *column = &lister->table->columns.items[i];
        if (column->default_kind == DEFAULT_NONE || column->generated || column->identity != IDENTITY_NONE)
            continue;
        Element *element = add(lister, ELEMENT_DEFAULT, i,
                               arena_format(lister->arena, "%s %s", column_key(lister, column->name),
                                            spell_default(lister, column)));
        element->label = arena_format(lister->arena, "the default of %s", column->name);
        if (column->default_sql && column->default_kind != DEFAULT_LITERAL) {
            element->detail =
                uses_sequence(column) ? NULL : spell_sql(lister, column->default_sql, AS_OUTLINE);
            element->native = spell_sql(lister, column->default_sql, IN_FULL);
        }
    }
}

static void list_not_nulls(Lister *lister)
{
    for (size_t i = 0; i < lister->table->columns.count; i++) {
        const Column *column = &lister->table->columns.items[i];
        if (column->not_null)
            add(lister, ELEMENT_NOT_NULL, i, column_key(lister, column->name))->label =
                arena_format(lister->arena, "the NOT NULL of %s", column->name);
    }
}

static void list_indexes(Lister *lister, const Table *stored)
{
    for (size_t i = 0; i < stored->indexes.count; i++) {
        const bool is_implied = i >= lister->table->indexes.count;
        const Index *index = is_implied ? &stored->indexes.items[i] : &lister->table->indexes.items[i];
        if (index->name && text_starts_fold(index->name, "IBMSNAP_"))
            continue;
        Element *element = add(lister, ELEMENT_INDEX, i, spell_index(lister, index, AS_OUTLINE));
        element->name = index->name;
        element->label = definition_show_index(index, lister->arena);
        element->restricts = index->unique;
        element->optional = is_implied;
        element->stored_outline = spell_index(lister, &stored->indexes.items[i], AS_OUTLINE);
        if (index->where || index_has_column(index, NULL)) {
            element->operands = spell_index(lister, index, ONLY_OPERANDS);
            element->native = spell_index(lister, index, IN_FULL);
        }
        if (index->definition) {
            element->detail = spell_sql(lister, index->definition, AS_OUTLINE);
            element->native = spell_sql(lister, index->definition, IN_FULL);
        }
    }
}

static void list_checks(Lister *lister)
{
    for (size_t i = 0; i < lister->table->checks.count; i++) {
        const Definition *check = &lister->table->checks.items[i];
        const bool not_valid = text_ends_fold(check->sql, NOT_VALID_SUFFIX);
        const char *sql = arena_copy(lister->arena, check->sql,
                                     strlen(check->sql) - (not_valid ? strlen(NOT_VALID_SUFFIX) : 0));
        if (limit_check_is_one(check))
            continue;
        Element *element = add(lister, ELEMENT_CHECK, i, spell_sql(lister, sql, AS_OUTLINE));
        element->name = check->name;
        element->label = check->name ? arena_format(lister->arena, "the check %s", check->name) : sql;
        element->not_valid = not_valid;
        element->operands = spell_sql(lister, sql, ONLY_OPERANDS);
        element->native = spell_sql(lister, sql, IN_FULL);
    }
}

static void list_foreign_keys(Lister *lister, const Table *stored)
{
    for (size_t i = 0; i < lister->table->foreign_keys.count; i++) {
        const ForeignKey *key = &lister->table->foreign_keys.items[i];
        Element *element =
            add(lister, ELEMENT_FOREIGN_KEY, i, spell_foreign_key(lister, &stored->foreign_keys.items[i]));
        element->name = key->name;
        element->label = definition_show_foreign_key(key, lister->arena);
        element->not_valid = key->not_valid;
        element->optional = key->not_enforced;
        element->operands = column_keys(lister, &key->columns);
    }
}

static Elements list_elements(Lister lister, const Table *stored)
{
    list_defaults(&lister);
    list_not_nulls(&lister);
    list_indexes(&lister, stored);
    list_checks(&lister);
    list_foreign_keys(&lister, stored);
    return lister.elements;
}

Elements table_match_source_elements(const Mapping *mapping, Arena *arena)
{
    return list_elements((Lister){mapping, &(Lineage){0}, mapping->from, true, arena, {0}}, mapping->from);
}

const char *table_match_column_key(const TableMatch *match, const char *name)
{
    return column_key(&(Lister){.mapping = match->mapping, .lineage = &match->lineage, .arena = match->arena},
                      name);
}

/* ---- The two tables ---- */

WriteSet *table_match_job(const Context *ctx, Mappings mappings, Arena *arena)
{
    WriteSet *job = ARENA_NEW(arena, WriteSet);
    *job = (WriteSet){
        .ctx = ctx, .arena = arena, .is_replicated = true, .only_designs = true, .trusts_rows = true};
    for (size_t i = 0; i < mappings.count; i++) {
        Mapping *unbound = mapping_copy(mappings.items[i], arena);
        unbound->to = NULL;
        job->reader = unbound->source;
        job->target = unbound->target;
        write_set_add(job, unbound);
    }
    return job;
}

bool table_match_design(const WriteSet *job, size_t index, const Type *types, const char *lineage,
                        TableMatch *match, Error *error)
{
    TableWrite *table_write = job->writes.items[index];
    const Mapping *mapping = table_write->mapping;
    const SchemaOps *schema = job->target->dialect->schema;
    Arena *arena = job->arena;
    if (!session_begin(job->reader, ACCESS_READ, error) ||
        !session_end(job->reader,
                     table_design_make(job, table_write,
                                       types ? types : column_types_declared(mapping, arena), false, error),
                     error))
        return false;
    *match = (TableMatch){.job = job,
                          .mapping = mapping,
                          .arena = arena,
                          .lineage = lineage_unpack(lineage, arena),
                          .wanted = table_write->table_design,
                          .stored = revision_start(table_write->table_design, arena),
                          .notes = table_write->notes,
                          .sequences = table_write->sequences};
    if (schema->predict)
        schema->predict(job->target, match->stored, arena);
    match->wanted_elements =
        list_elements((Lister){mapping, &match->lineage, match->wanted, false, arena, {0}}, match->stored);
    return true;
}

void table_match_set_present(TableMatch *match, Table *present)
{
    match->present = present;
    match->present_elements =
        present ? list_elements((Lister){match->mapping, &match->lineage, present, false, match->arena, {0}},
                                present)
                : (Elements){0};
}

bool table_match_describe(TableMatch *match, Error *error)
{
    Session *target = match->job->target;
    Table *present = NULL;
    if (!target->dialect->schema->describe(target, &match->mapping->target_name, match->arena, &present,
                                           error))
        return false;
    table_match_set_present(match, present);
    return true;
}

/* ---- Matching ---- */

static bool is_numbered_copy(const char *wanted, const char *present, bool is_shortened)
{
    size_t size = strlen(present);
    while (size > 0 && char_is_digit(present[size - 1]))
        size--;
    size = size > 0 && present[size - 1] == '_' && present[size] ? size - 1 : strlen(present);
    return text_equal_fold(wanted, present) ||
           ((size == strlen(wanted) || (is_shortened && size < strlen(wanted))) &&
            strncasecmp(wanted, present, size) == 0);
}

bool element_names_agree(const TableMatch *match, const char *wanted, const char *present)
{
    const bool is_shortened = strlen(present) + NUMBER_ROOM >= match->job->target->dialect->longest_name;
    return is_numbered_copy(wanted, present, is_shortened) ||
           is_numbered_copy(arena_format(match->arena, "%s_%s", match->mapping->target_name.name, wanted),
                            present, is_shortened);
}

/* Another engine may spell an index's expression anew, as by turning IN into = ANY. */
bool element_matches(const TableMatch *match, const Element *wanted, const Element *present)
{
    if (wanted->kind != present->kind)
        return false;
    if (text_equal(wanted->outline, present->outline) || text_equal(wanted->stored_outline, present->outline))
        return !wanted->detail || text_equal(wanted->detail, present->detail);
    return wanted->kind == ELEMENT_INDEX && !is_same_engine(match->mapping) && wanted->operands &&
           wanted->name && present->name && element_names_agree(match, wanted->name, present->name) &&
           text_equal(wanted->operands, present->operands);
}

const Element *element_find_present(const TableMatch *match, const Element *wanted)
{
    const Element *found = NULL;
    for (size_t i = 0; i < match->present_elements.count; i++)
        if ((!found || found->not_valid) && element_matches(match, wanted, &match->present_elements.items[i]))
            found = &match->present_elements.items[i];
    return found;
}

static const Column *present_column_of(const TableMatch *match, const Element *wanted)
{
    return table_column(match->present, match->wanted->columns.items[wanted->position].name);
}

/* A column that numbers its rows has no default besides, and a generated one need not be declared NOT NULL.
 */
bool element_is_missing(const TableMatch *match, const Element *wanted)
{
    if (wanted->kind == ELEMENT_DEFAULT || wanted->kind == ELEMENT_NOT_NULL) {
        const Column *column = present_column_of(match, wanted);
        if (!column || column->generated ||
            (wanted->kind == ELEMENT_DEFAULT && column->identity != IDENTITY_NONE))
            return false;
    }
    const Element *present = element_find_present(match, wanted);
    return !wanted->optional && (!present || (present->not_valid && !wanted->not_valid));
}

static bool is_in_primary_key(const Table *table, const char *column)
{
    const Index *key = table_key(table);
    return key && key->primary && index_has_column(key, column);
}

/* Most engines make the columns of a primary key NOT NULL by themselves. */
bool element_is_wanted(const TableMatch *match, const Element *present)
{
    if (present->kind == ELEMENT_NOT_NULL) {
        const Column *column = &match->present->columns.items[present->position];
        if (column->identity != IDENTITY_NONE || is_in_primary_key(match->present, column->name))
            return true;
    }
    for (size_t i = 0; i < match->wanted_elements.count; i++)
        if (element_matches(match, &match->wanted_elements.items[i], present))
            return true;
    return false;
}

const Element *element_find_other_default(const TableMatch *match, const Element *wanted)
{
    const Column *column = wanted->kind == ELEMENT_DEFAULT ? present_column_of(match, wanted) : NULL;
    for (size_t i = 0; column && i < match->present_elements.count; i++) {
        const Element *present = &match->present_elements.items[i];
        if (present->kind == ELEMENT_DEFAULT && &match->present->columns.items[present->position] == column)
            return present;
    }
    return NULL;
}

/* ---- Revising the present table ---- */

void element_drop(const Element *present, Table *revised)
{
    switch (present->kind) {
    case ELEMENT_DEFAULT:
        revised->columns.items[present->position].default_kind = DEFAULT_NONE;
        revised->columns.items[present->position].default_sql = NULL;
        break;
    case ELEMENT_NOT_NULL:
        revised->columns.items[present->position].not_null = false;
        break;
    case ELEMENT_INDEX:
        revision_drop_index(revised, present->position);
        break;
    case ELEMENT_CHECK:
        revision_drop_check(revised, present->position);
        break;
    case ELEMENT_FOREIGN_KEY:
        revision_drop_foreign_key(revised, present->position);
        break;
    }
}

static void drop_range_check(const TableMatch *match, const char *column, Table *revised)
{
    for (size_t i = revised->checks.count; i-- > 0;)
        if (limit_check_is_one(&revised->checks.items[i]) &&
            limit_check_is_on(&revised->checks.items[i], revised, column,
                              match->job->target->dialect->token_rules))
            revision_drop_check(revised, i);
}

bool table_match_is_too_long(const TableMatch *match, const Column *present)
{
    const char *unlimited = table_column(match->wanted, present->name)->declared;
    const char *limited = table_column(match->stored, present->name)->declared;
    return text_starts_fold(unlimited, present->declared) && !text_starts_fold(limited, present->declared);
}

void table_match_retype(const TableMatch *match, const Column *wanted, Table *revised)
{
    Column *column = &revised->columns.items[table_column_index(revised, wanted->name)];
    if (column->type.kind != wanted->type.kind && column->default_kind != DEFAULT_NONE)
        revision_copy_default(wanted, column);
    column->type = wanted->type;
    column->declared = wanted->declared;
    column->base_type = wanted->base_type;
    column->collation = wanted->collation;
    if (wanted->type.kind != TYPE_INTEGER)
        column->identity = IDENTITY_NONE;
    drop_range_check(match, column->name, revised);
}

static void add_to_column(const Element *wanted, const Column *from, Table *revised)
{
    Column *column = &revised->columns.items[table_column_index(revised, from->name)];
    if (wanted->kind == ELEMENT_NOT_NULL) {
        column->not_null = true;
        column->not_null_sql = from->not_null_sql;
    } else {
        revision_copy_default(from, column);
    }
}

static bool has_index_named(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (text_equal_fold(table->indexes.items[i].name, name))
            return true;
    return false;
}

static bool name_index(const TableMatch *match, const NameList *reserved, const NameList *freed,
                       const Table *revised, Index *index, Error *error)
{
    Session *target = match->job->target;
    Arena *arena = match->arena;
    const char *table = revised->name.name;
    if (!index->name && !is_same_engine(match->mapping))
        index->name = index->primary ? arena_format(arena, "%s_pkey", table)
                                     : arena_format(arena, "%s_%s_key", table, index->terms.items[0].column);
    if (!index->name || names_find(freed, &(Name){revised->name.schema, index->name}) != NOT_FOUND)
        return true;
    NameList taken = {0};
    for (size_t i = 0; i < revised->indexes.count; i++)
        if (revised->indexes.items[i].name)
            *LIST_PUSH(arena, taken) = (Name){revised->name.schema, revised->indexes.items[i].name};
    if (!target->dialect->schema->names_indexes_per_table)
        for (size_t i = 0; i < reserved->count; i++)
            *LIST_PUSH(arena, taken) = reserved->items[i];
    else if (!has_index_named(revised, index->name) && strlen(index->name) <= target->dialect->longest_name)
        return true;
    return table_design_name_index(target, &revised->name, index->name, &taken, arena, &index->name, error);
}

/* The limits of the source's types decide which kind of index can hold the values. */
static bool add_index(const TableMatch *match, Index index, const NameList *reserved, const NameList *freed,
                      Table *revised, Error *error)
{
    for (size_t i = 0; i < revised->columns.count; i++) {
        const Column *from = table_column(match->wanted, revised->columns.items[i].name);
        if (from)
            revised->columns.items[i].limits = from->limits;
    }
    if (!name_index(match, reserved, freed, revised, &index, error))
        return false;
    *LIST_PUSH(match->arena, revised->indexes) = index;
    return true;
}

/* Without a key, an update of a row that breaks a foreign key would arrive as an insert, and fail. */
static void add_foreign_key(const TableMatch *match, ForeignKey key, Table *revised)
{
    key.not_valid = key.not_valid && table_key(match->wanted);
    *LIST_PUSH(match->arena, revised->foreign_keys) = key;
    for (size_t i = 0; i < key.columns.count; i++)
        if (!limit_check_is_allowed(match->job->target, revised, key.columns.items[i]))
            drop_range_check(match, key.columns.items[i], revised);
}

bool element_add(const TableMatch *match, const Element *wanted, const NameList *reserved,
                 const NameList *freed, Table *revised, Error *error)
{
    const Table *from = match->wanted;
    const Element *not_valid = element_find_present(match, wanted);
    if (not_valid)
        element_drop(not_valid, revised);
    if (wanted->native)
        revised->prerequisites = from->prerequisites;
    if (wanted->kind == ELEMENT_INDEX)
        return add_index(match, from->indexes.items[wanted->position], reserved, freed, revised, error);
    if (wanted->kind == ELEMENT_CHECK)
        *LIST_PUSH(match->arena, revised->checks) = from->checks.items[wanted->position];
    else if (wanted->kind == ELEMENT_FOREIGN_KEY)
        add_foreign_key(match, from->foreign_keys.items[wanted->position], revised);
    else
        add_to_column(wanted, &from->columns.items[wanted->position], revised);
    return true;
}
