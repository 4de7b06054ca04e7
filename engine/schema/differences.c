#include "engine/schema/differences.h"

#include "dialects/revision.h"
#include "engine/load/column_types.h"
#include "engine/load/sequences.h"
#include "engine/lock_watch.h"
#include "engine/schema/ddl.h"
#include "engine/schema/elements.h"
#include "engine/schema/schema_diff.h"

#define UNDEFINED_FUNCTION "42883"

/* Each table's `present` is changed along with the SQL, so that later statements fit the earlier ones. */
typedef struct Differ {
    Arena *arena;
    Session *source;
    Session *target;
    SchemaDifferences *found;
    struct {
        TableMatch *items;
        size_t count;
    } matches;
    TextList prepared; /* the statements that create schemas, types and sequences; each is printed once */
    NameList taken;    /* the names of new indexes */
    NameList freed;    /* and of dropped ones */
    TextList unfilled; /* the current table's new columns, which are NULL in its rows */
} Differ;

static const char *const objects[] = {[ELEMENT_DEFAULT] = "default",
                                      [ELEMENT_NOT_NULL] = "not null",
                                      [ELEMENT_INDEX] = "index",
                                      [ELEMENT_CHECK] = "check",
                                      [ELEMENT_FOREIGN_KEY] = "foreign key"};

static SchemaDifference *add_difference(const Differ *d, const TableMatch *match, const char *object,
                                        SchemaState state, const char *text, TextList sql)
{
    SchemaDifference *difference = LIST_PUSH(d->arena, *d->found);
    *difference = (SchemaDifference){d->target, match->mapping->label, object, state, text, sql, false};
    return difference;
}

static void add_note(const Differ *d, const TableMatch *match, const char *text)
{
    texts_add(
        d->arena, &d->found->notes,
        arena_format(d->arena, "%s %s: %s.", message_code(MSG_NOT_CARRIED), match->mapping->label, text));
}

static bool can_alter(const Differ *d, const TableMatch *match)
{
    return d->target->dialect->alters_tables && match->present && match->present->kind != TABLE_VIEW;
}

static bool compares_all(const Differ *d, const TableMatch *match)
{
    return can_alter(d, match) && match->mapping->creation == CREATION_FULL &&
           match->mapping->from->kind != TABLE_VIEW;
}

static bool write_sql(Differ *d, const TableMatch *match, const Table *revised, TextList *sql, Error *error)
{
    DdlRunner ddl = {.target = d->target, .arena = d->arena, .collect_only = true, .prepared = &d->prepared};
    if (!ddl_revise(&ddl, match->present, revised, error))
        return false;
    for (size_t i = 0; i < ddl.statements.count; i++)
        texts_add(d->arena, sql, ddl.statements.items[i]);
    return true;
}

static void adopt(TableMatch *match, Table *revised)
{
    revised->prerequisites = (PrerequisiteList){0};
    revised->changed_types = (TextList){0};
    revised->types = match->present->types;
    table_match_set_present(match, revised);
}

static const TableMatch *find_match(const Differ *d, const Name *table)
{
    for (size_t i = 0; i < d->matches.count; i++)
        if (name_equal(&d->matches.items[i].mapping->target_name, table))
            return &d->matches.items[i];
    return NULL;
}

/* ---- What only the target has ---- */

static const MappedColumn *find_mapped(const TableMatch *match, const char *target_name)
{
    for (size_t i = 0; i < match->mapping->columns.count; i++)
        if (text_equal(match->mapping->columns.items[i].target_name, target_name))
            return &match->mapping->columns.items[i];
    return NULL;
}

static bool is_carried(const TableMatch *match, const Element *own)
{
    for (size_t i = 0; i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        if (wanted->kind == own->kind &&
            (own->kind == ELEMENT_INDEX ? text_equal_fold(wanted->name, own->name)
                                        : text_equal(wanted->operands, own->operands)))
            return true;
    }
    return false;
}

/* Whether someone has given the target its own version of something that dpr does not carry. */
static bool replaces_uncarried(const TableMatch *match, const Element *present)
{
    if (present->kind == ELEMENT_DEFAULT) {
        const char *name = match->present->columns.items[present->position].name;
        const Column *from = find_mapped(match, name)->from;
        return table_column(match->wanted, name)->default_kind == DEFAULT_NONE &&
               (from->default_kind != DEFAULT_NONE || from->identity != IDENTITY_NONE || from->generated);
    }
    const Elements all = table_match_source_elements(match->mapping, match->arena);
    for (size_t i = 0; present->kind != ELEMENT_NOT_NULL && i < all.count; i++) {
        const Element *own = &all.items[i];
        if (own->kind == present->kind && !is_carried(match, own) &&
            ((own->name && present->name && element_names_agree(match, own->name, present->name)) ||
             (own->operands && text_equal(own->operands, present->operands))))
            return true;
    }
    return false;
}

/* The index that dpr adds for matching rows, if the table has no other on its key. */
static bool is_key_index(const TableMatch *match, const Element *present)
{
    return present->kind == ELEMENT_INDEX && present->restricts && present->name &&
           element_names_agree(match, arena_format(match->arena, "%s_key", match->present->name.name),
                               present->name) &&
           mapping_key(match->mapping, match->arena).count ==
               match->present->indexes.items[present->position].terms.count;
}

static bool is_extra(const Differ *d, const TableMatch *match, const Element *present)
{
    if (present->kind == ELEMENT_FOREIGN_KEY &&
        !find_match(d, &match->present->foreign_keys.items[present->position].parent))
        return false;
    if (present->kind == ELEMENT_DEFAULT || present->kind == ELEMENT_NOT_NULL) {
        const Column *wanted =
            table_column(match->wanted, match->present->columns.items[present->position].name);
        if (!wanted || (present->kind == ELEMENT_DEFAULT && wanted->default_kind != DEFAULT_NONE))
            return false;
    }
    return !element_is_wanted(match, present) && !replaces_uncarried(match, present) &&
           !is_key_index(match, present);
}

/* Such a foreign key is dropped first, and added again later. */
static bool needs_extra_key(const Differ *d, const ForeignKey *key)
{
    const TableMatch *parent = find_match(d, &key->parent);
    for (size_t i = 0; parent && compares_all(d, parent) && i < parent->present_elements.count; i++) {
        const Element *element = &parent->present_elements.items[i];
        if (element->kind == ELEMENT_INDEX && is_extra(d, parent, element) &&
            index_is_referred_to(&(Table){.referenced_by = {(ForeignKey[]){*key}, 1}},
                                 &parent->present->indexes.items[element->position]))
            return true;
    }
    return false;
}

static bool drop_extras(Differ *d, TableMatch *match, bool foreign_keys, Error *error)
{
    for (size_t i = compares_all(d, match) ? match->present_elements.count : 0; i-- > 0;) {
        const Element present = match->present_elements.items[i];
        if ((present.kind == ELEMENT_FOREIGN_KEY) != foreign_keys)
            continue;
        const bool is_own = is_extra(d, match, &present);
        if (!is_own &&
            !(foreign_keys && needs_extra_key(d, &match->present->foreign_keys.items[present.position])))
            continue;
        Table *revised = revision_start(match->present, d->arena);
        TextList sql = {0};
        element_drop(&present, revised);
        if (!write_sql(d, match, revised, &sql, error))
            return false;
        add_difference(
            d, match, objects[present.kind], is_own ? SCHEMA_EXTRA : SCHEMA_DIFFERENT,
            arena_format(d->arena,
                         is_own ? "has %s, which the source lacks" : "has %s, whose key differs there",
                         present.label),
            sql);
        if (present.kind == ELEMENT_INDEX && present.name)
            *LIST_PUSH(d->arena, d->freed) = (Name){revised->name.schema, present.name};
        adopt(match, revised);
    }
    return true;
}

static bool is_left_out(const TableMatch *match, const char *name)
{
    for (size_t i = 0; i < match->mapping->from->columns.count; i++)
        if (text_equal_fold(match->mapping->from->columns.items[i].name, name))
            return mapping_find(match->mapping, match->mapping->from->columns.items[i].name) == NOT_FOUND;
    return false;
}

static void drop_extra_columns(const Differ *d, const TableMatch *match)
{
    for (size_t i = 0; compares_all(d, match) && i < match->present->columns.count; i++) {
        const char *name = match->present->columns.items[i].name;
        TextList sql = {0};
        if (find_mapped(match, name) || is_left_out(match, name))
            continue;
        texts_add(d->arena, &sql,
                  session_format(d->target, d->arena, d->target->dialect->formats->drop_column,
                                 &match->present->name, name));
        add_difference(d, match, "column", SCHEMA_EXTRA,
                       arena_format(d->arena,
                                    "has the column %s, which the source lacks. Dropping it loses its values",
                                    name),
                       sql);
    }
}

/* ---- Columns ---- */

static bool is_in_foreign_key(const Table *table, const char *column)
{
    bool found = false;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        found = found || texts_find(&table->foreign_keys.items[i].columns, column) != NOT_FOUND;
    for (size_t i = 0; i < table->referenced_by.count; i++)
        found = found || texts_find(&table->referenced_by.items[i].parent_columns, column) != NOT_FOUND;
    return found;
}

/* One engine widens a column to the type at the other end of its foreign key, whose table may be left out. */
static bool has_type(const Differ *d, const TableMatch *match, size_t index, const Column *present)
{
    const MappedColumn *mapped = &match->mapping->columns.items[index];
    const Column *wanted = &match->stored->columns.items[index];
    Type both;
    if (d->source->dialect == d->target->dialect && !mapped_is_cast(mapped) && !mapped->sql &&
        !match->mapping->is_query && text_equal(wanted->declared, mapped->from->declared))
        return text_equal_fold(present->declared, wanted->declared) &&
               (match->mapping->creation != CREATION_FULL ||
                text_equal_fold(present->collation, wanted->collation));
    if (text_equal_fold(present->declared, wanted->declared) || mapped_type(mapped).kind == TYPE_ANY)
        return true;
    const Widening widening = widening_needed(present, wanted, &both);
    return present->type.kind == wanted->type.kind && !table_match_is_too_long(match, present) &&
           (widening == WIDENING_EQUAL ||
            (widening == WIDENING_NONE && d->target->dialect->schema->joins_equal_types_only &&
             is_in_foreign_key(match->present, present->name)));
}

static const char *show_type(const Column *column, bool with_collation, Arena *arena)
{
    const char *type = *column->declared ? column->declared : "untyped";
    return with_collation && column->collation ? arena_format(arena, "%s COLLATE %s", type, column->collation)
                                               : type;
}

static Table *start_with_types(const Differ *d, const TableMatch *match)
{
    Table *revised = revision_start(match->present, d->arena);
    revised->types = match->wanted->types;
    revised->prerequisites = match->wanted->prerequisites;
    return revised;
}

static bool retype_column(Differ *d, TableMatch *match, const Column *present, const Column *wanted,
                          Error *error)
{
    const bool same_type = text_equal_fold(present->declared, wanted->declared);
    Table *revised = start_with_types(d, match);
    TextList sql = {0};
    table_match_retype(match, wanted, revised);
    if (!write_sql(d, match, revised, &sql, error))
        return false;
    add_difference(d, match, "type", SCHEMA_DIFFERENT,
                   arena_format(d->arena, "has %s as %s, and not as %s", wanted->name,
                                show_type(present, same_type, d->arena),
                                show_type(wanted, same_type, d->arena)),
                   sql);
    adopt(match, revised);
    return true;
}

/* Any other default, and its NOT NULL, follow as differences of their own. */
static bool add_column(Differ *d, TableMatch *match, const Column *wanted, Error *error)
{
    Table *revised = start_with_types(d, match);
    Column *column = LIST_PUSH(d->arena, revised->columns);
    TextList sql = {0};
    *column = *wanted;
    column->identity = IDENTITY_NONE;
    column->check = NULL;
    if (column->default_kind != DEFAULT_LITERAL) {
        column->default_kind = DEFAULT_NONE;
        column->default_sql = NULL;
        column->not_null = column->follows_updates = false;
    }
    if (column->default_kind == DEFAULT_NONE && !column->generated)
        texts_add(d->arena, &d->unfilled, column->name);
    if (can_alter(d, match) && !write_sql(d, match, revised, &sql, error))
        return false;
    if (!can_alter(d, match) && match->present->kind != TABLE_VIEW)
        texts_add(d->arena, &sql,
                  session_format(d->target, d->arena, d->target->dialect->formats->add_column, &revised->name,
                                 column->name, column->declared));
    add_difference(d, match, "column", SCHEMA_MISSING,
                   arena_format(d->arena, "lacks the column %s", column->name), sql);
    adopt(match, revised);
    return true;
}

/* A type of the user's, such as an enum. Not every difference in one can be closed. */
static bool compare_user_types(Differ *d, TableMatch *match, Error *error)
{
    const DefinitionList present = match->present->types;
    for (size_t i = 0; i < match->wanted->types.count; i++) {
        const Definition *type = &match->wanted->types.items[i];
        const char *seen = arena_format(d->arena, "type %s", type->name);
        for (size_t p = 0; p < present.count; p++) {
            if (!text_equal(present.items[p].name, type->name) ||
                text_equal(present.items[p].sql, type->sql) || texts_find(&d->prepared, seen) != NOT_FOUND)
                continue;
            Table *revised = start_with_types(d, match);
            TextList sql = {0};
            texts_add(d->arena, &d->prepared, seen);
            texts_add(d->arena, &revised->changed_types, type->name);
            if (!write_sql(d, match, revised, &sql, error))
                return false;
            const char *text = arena_format(d->arena, "has another definition of the type %s", type->name);
            if (sql.count > 0)
                add_difference(d, match, "type", SCHEMA_DIFFERENT, text, sql);
            else
                add_note(d, match, arena_format(d->arena, "it %s, which takes the source's values", text));
        }
    }
    return true;
}

/* Whether the values could have made a first load choose another type than the declared one. */
static bool may_depend_on_values(const TableMatch *match, size_t index, const Column *present)
{
    const MappedColumn *mapped = &match->mapping->columns.items[index];
    return column_types_need_scan(match->mapping, false) && !mapped_is_cast(mapped) &&
           (mapped->from->type.is_hint || !present || present->type.kind == TYPE_ANY);
}

/* A long read of the source gives way to the application's DDL, and the comparison then fails. */
static bool begin_reading(const Differ *d, const TableMatch *match, LockWatch **watch, Error *error)
{
    if (!lock_watch_begin(match->job->ctx, d->source, WATCH_GIVE_WAY, watch, error))
        return false;
    lock_watch_add_table(d->source, &match->mapping->from->name);
    return true;
}

static bool design_by_values(const Differ *d, TableMatch *match, Error *error)
{
    const WriteSet *job = match->job;
    Type *types = column_types_declared(match->mapping, d->arena);
    bool widened = false;
    size_t index = 0;
    while (job->writes.items[index]->mapping != match->mapping)
        index++;
    LockWatch *watch = NULL;
    if (!begin_reading(d, match, &watch, error) ||
        !lock_watch_end(watch, column_types_scan(job, match->mapping, types, &widened, error), error))
        return false;
    for (size_t i = 0; match->present && i < match->mapping->columns.count; i++) {
        const Column *present = table_column(match->present, match->mapping->columns.items[i].target_name);
        if (present && has_type(d, match, i, present) &&
            mapped_type(&match->mapping->columns.items[i]).kind != TYPE_ANY)
            types[i] = column_types_declared(match->mapping, d->arena)[i];
    }
    Table *present = match->present;
    if (widened && !table_match_design(job, index, types, NULL, match, error))
        return false;
    table_match_set_present(match, present);
    return true;
}

/* The source is read only if the declared types do not explain the target's. */
static bool settle_types(const Differ *d, TableMatch *match, Error *error)
{
    for (size_t i = 0; d->found->reads_rows && i < match->mapping->columns.count; i++) {
        const Column *present =
            match->present ? table_column(match->present, match->mapping->columns.items[i].target_name)
                           : NULL;
        if (may_depend_on_values(match, i, present) &&
            (!present || !has_type(d, match, i, present) ||
             mapped_type(&match->mapping->columns.items[i]).kind == TYPE_ANY))
            return design_by_values(d, match, error);
    }
    return true;
}

static bool compare_columns(Differ *d, TableMatch *match, Error *error)
{
    if (compares_all(d, match) && !compare_user_types(d, match, error))
        return false;
    for (size_t i = 0; i < match->stored->columns.count; i++) {
        const Column *wanted = &match->stored->columns.items[i];
        const Column *present = table_column(match->present, wanted->name);
        if (!present && !add_column(d, match, wanted, error))
            return false;
        if (!present || !can_alter(d, match) || match->mapping->columns.items[i].fill > FILL_BEFORE_IMAGE)
            continue;
        if (compares_all(d, match) && wanted->identity != IDENTITY_NONE &&
            present->identity == IDENTITY_NONE && present->default_kind == DEFAULT_NONE)
            add_note(d, match, arena_format(d->arena, "%s does not number new rows by itself", wanted->name));
        if (compares_all(d, match) && wanted->generated && !present->generated)
            add_note(d, match,
                     arena_format(d->arena, "%s is not generated from %s", wanted->name, wanted->generated));
        if (!has_type(d, match, i, present) &&
            (d->found->reads_rows || !may_depend_on_values(match, i, present)) &&
            !retype_column(d, match, present, wanted, error))
            return false;
    }
    return true;
}

/* ---- What only the source has ---- */

/* The expressions of an index, a check or a default. */
static TextList list_expressions(const Differ *d, const TableMatch *match, const Element *wanted)
{
    const Table *table = match->wanted;
    TextList expressions = {0};
    if (wanted->kind == ELEMENT_INDEX) {
        const Index *index = &table->indexes.items[wanted->position];
        for (size_t i = 0; i < index->terms.count; i++)
            if (!index->terms.items[i].column)
                texts_add(d->arena, &expressions, index->terms.items[i].expression);
        if (index->where)
            texts_add(d->arena, &expressions,
                      arena_format(d->arena, "CASE WHEN %s THEN 1 END", index->where));
    } else if (wanted->kind == ELEMENT_CHECK) {
        const Token opening = token_next(
            token_first(table->checks.items[wanted->position].sql, d->target->dialect->token_rules));
        texts_add(d->arena, &expressions, token_span(token_next(opening), token_closing(opening), d->arena));
    } else if (wanted->kind == ELEMENT_DEFAULT && wanted->detail) {
        texts_add(d->arena, &expressions, table->columns.items[wanted->position].default_sql);
    }
    return expressions;
}

static bool lacks_prerequisite(const Differ *d, const TableMatch *match, bool *lacks, Error *error)
{
    TextList needed = {0};
    for (size_t i = 0; i < match->wanted->prerequisites.count; i++) {
        const Prerequisite *each = &match->wanted->prerequisites.items[i];
        if (each->unless && !ddl_list_step(d->target, &(Step){.sql = each->sql, .unless = each->unless},
                                           d->arena, &(TextList){0}, &needed, error))
            return false;
    }
    *lacks = needed.count > 0;
    return true;
}

/*
 * A first load tries each expression as it is, and a query shows whether the target can read it. Within one
 * engine, only a function that dpr does not carry can be in the way.
 */
static bool try_expressions(const Differ *d, const TableMatch *match, const Element *wanted, const char **why,
                            Error *error)
{
    const TextList expressions = list_expressions(d, match, wanted);
    const bool same_engine = d->source->dialect == d->target->dialect;
    bool is_prepared_later = false;
    if (expressions.count > 0 && !lacks_prerequisite(d, match, &is_prepared_later, error))
        return false;
    if (expressions.count == 0 || is_prepared_later)
        return true;
    Sql sql = session_sql(d->target);
    Rows rows;
    sql_add(&sql, "SELECT (%s) FROM (SELECT ", texts_join(d->arena, &expressions, "), ("));
    for (size_t i = 0; i < match->wanted->columns.count; i++) {
        const Column *column = &match->wanted->columns.items[i];
        if (column->type.is_hint)
            sql_add_item(&sql, i, ", ", "NULL AS %I", column->name);
        else
            sql_add_item(&sql, i, ", ", "CAST(NULL AS %s) AS %I", column->declared, column->name);
    }
    if (session_query(d->target, d->arena, &rows, error, "%s) AS t WHERE 1 = 0", sql_finish(&sql, d->arena)))
        return true;
    if (error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
        return false;
    if (!same_engine || text_equal(error->sqlstate, UNDEFINED_FUNCTION))
        *why = "the target cannot have its expression";
    error_clear(error);
    return true;
}

static bool joins_other_kinds(const TableMatch *child, const TableMatch *parent, const ForeignKey *key)
{
    for (size_t i = 0; i < key->columns.count; i++) {
        const Type *a = &table_column(child->wanted, key->columns.items[i])->type;
        const Type *b = &table_column(parent->wanted, key->parent_columns.items[i])->type;
        if (!a->is_hint && a->kind != b->kind)
            return true;
    }
    return false;
}

static bool try_foreign_key(const Differ *d, const TableMatch *match, const Element *wanted, const char **why,
                            Error *error)
{
    const ForeignKey *key = &match->wanted->foreign_keys.items[wanted->position];
    const SchemaOps *schema = d->source->dialect->schema;
    const bool same_engine = d->source->dialect == d->target->dialect;
    const Elements all = table_match_source_elements(match->mapping, d->arena);
    if (!same_engine && joins_other_kinds(match, find_match(d, &key->parent), key))
        *why = "its columns have other types than those that it refers to";
    if (key->not_valid && (table_key(match->wanted) || !match->job->is_replicated))
        return true;
    for (size_t i = 0; schema->check_foreign_key && !*why && i < all.count; i++) {
        if (all.items[i].kind != ELEMENT_FOREIGN_KEY || !text_equal(all.items[i].operands, wanted->operands))
            continue;
        ForeignKey own = match->mapping->from->foreign_keys.items[all.items[i].position];
        own.suspect = !same_engine;
        LockWatch *watch = NULL;
        if (!begin_reading(d, match, &watch, error))
            return false;
        lock_watch_add_table(d->source, &own.parent);
        if (!lock_watch_end(watch, schema->check_foreign_key(d->source, &own, why, error), error))
            return false;
    }
    return true;
}

/* Sets `why` if a first load would leave the element out, for a reason that its design does not show. */
static bool find_obstacle(const Differ *d, const TableMatch *match, const Element *wanted, const char **why,
                          Error *error)
{
    *why = NULL;
    if (wanted->kind == ELEMENT_FOREIGN_KEY)
        return try_foreign_key(d, match, wanted, why, error);
    return try_expressions(d, match, wanted, why, error);
}

static void note_obstacle(const Differ *d, const TableMatch *match, const Element *wanted, const char *why)
{
    add_note(d, match, arena_format(d->arena, "%s is not carried: %s", wanted->label, why));
}

static bool lacks_values(const Differ *d, const TableMatch *match, const Element *wanted, bool *lacks,
                         Error *error)
{
    const Index *index =
        wanted->kind == ELEMENT_INDEX ? &match->wanted->indexes.items[wanted->position] : NULL;
    int64_t any = 0;
    for (size_t i = 0; !any && d->found->reads_rows && i < match->wanted->columns.count; i++) {
        const char *name = match->wanted->columns.items[i].name;
        if (index ? !index->primary || !index_has_column(index, name)
                  : wanted->kind != ELEMENT_NOT_NULL || wanted->position != i)
            continue;
        const char *condition = texts_find(&d->unfilled, name) != NOT_FOUND
                                    ? ""
                                    : session_format(d->target, d->arena, " WHERE %I IS NULL", name);
        if (table_column(match->present, name)->not_null)
            continue;
        if (!session_query_first(d->target, &any, error, "SELECT 1 FROM %T%s", &match->present->name,
                                 condition))
            return false;
    }
    *lacks = any != 0;
    return true;
}

/* Creates the missing sequences that the table's defaults use. Each starts where the source's stands. */
static bool write_sequences(Differ *d, const TableMatch *match, TextList *sql, Error *error)
{
    const SequenceOps *ops = d->target->dialect->sequences;
    for (size_t i = 0; ops && i < match->sequences->count; i++) {
        const Sequence *from = &match->sequences->items[i].from;
        Sequence to = match->sequences->items[i].to;
        Sequence *present = NULL;
        if (!ops->find(d->target, &to.name, d->arena, &present, error))
            return false;
        if (present || texts_find(&d->prepared, to.reference) != NOT_FOUND)
            continue;
        const bool is_at_end = from->increment > 0 ? from->value > from->maximum - from->increment
                                                   : from->value < from->minimum - from->increment;
        if (from->readable)
            to.start = from->value + (from->is_called && !is_at_end ? from->increment : 0);
        texts_add(d->arena, &d->prepared, to.reference);
        texts_add(d->arena, sql, ops->define(d->target, &to, d->arena));
    }
    return true;
}

static void reserve_name(Differ *d, const Table *revised)
{
    const Name name = {revised->name.schema, revised->indexes.items[revised->indexes.count - 1].name};
    const size_t freed = names_find(&d->freed, &name);
    if (freed != NOT_FOUND)
        d->freed.items[freed].name = NULL;
    if (name.name)
        *LIST_PUSH(d->arena, d->taken) = name;
}

static bool add_element(Differ *d, TableMatch *match, const Element *wanted, Error *error)
{
    const bool is_unvalidated = element_find_present(match, wanted) != NULL;
    const bool has_other = element_find_other_default(match, wanted) != NULL;
    Table *revised = revision_start(match->present, d->arena);
    TextList sql = {0};
    const char *why = NULL;
    bool waits = false;
    if (!find_obstacle(d, match, wanted, &why, error))
        return false;
    if (!why &&
        (!element_add(match, wanted, &d->taken, &d->freed, revised, error) ||
         (wanted->kind == ELEMENT_DEFAULT && match->wanted->columns.items[wanted->position].sequence &&
          !write_sequences(d, match, &sql, error)) ||
         !write_sql(d, match, revised, &sql, error) || !lacks_values(d, match, wanted, &waits, error)))
        return false;
    if (why || sql.count == 0) {
        note_obstacle(d, match, wanted, why ? why : "the target's engine has no such thing");
        return true;
    }
    const char *text = is_unvalidated ? arena_format(d->arena, "has not validated %s", wanted->label)
                       : has_other    ? arena_format(d->arena, "differs in %s", wanted->label)
                                      : arena_format(d->arena, "lacks %s", wanted->label);
    add_difference(d, match, objects[wanted->kind],
                   is_unvalidated || has_other ? SCHEMA_DIFFERENT : SCHEMA_MISSING, text, sql)
        ->needs_rows = waits;
    if (wanted->kind == ELEMENT_INDEX)
        reserve_name(d, revised);
    if (!waits)
        adopt(match, revised);
    return true;
}

static bool add_missing(Differ *d, TableMatch *match, bool foreign_keys, Error *error)
{
    for (size_t i = 0; compares_all(d, match) && i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        if ((wanted->kind == ELEMENT_FOREIGN_KEY) == foreign_keys && element_is_missing(match, wanted) &&
            !add_element(d, match, wanted, error))
            return false;
    }
    return true;
}

/* ---- Tables ---- */

/* Leaves the table without what a first load would leave out, and with free names for its indexes. */
static bool choose_elements(Differ *d, const TableMatch *match, Table *table, Error *error)
{
    table->indexes.count = table->foreign_keys.count = 0;
    for (size_t i = 0; i < match->wanted_elements.count; i++) {
        const Element *wanted = &match->wanted_elements.items[i];
        const char *why = NULL;
        if ((wanted->kind != ELEMENT_INDEX && wanted->kind != ELEMENT_FOREIGN_KEY) || wanted->optional)
            continue;
        if (!find_obstacle(d, match, wanted, &why, error) ||
            (!why && !element_add(match, wanted, &d->taken, &d->freed, table, error)))
            return false;
        if (wanted->kind == ELEMENT_INDEX && why)
            note_obstacle(d, match, wanted, why);
        else if (wanted->kind == ELEMENT_INDEX)
            reserve_name(d, table);
    }
    return true;
}

static StepList list_creation(const Differ *d, const Table *table)
{
    StepList steps = {0};
    d->target->dialect->schema->create(d->target, table, d->arena, &steps);
    return steps;
}

/* Foreign keys that are not part of the CREATE TABLE follow as differences of their own, once all tables
 * exist. */
static bool add_table(Differ *d, TableMatch *match, Error *error)
{
    Table *table = revision_start(match->wanted, d->arena);
    TextList sql = {0};
    table->types = match->wanted->types;
    table->properties = (PropertyList){0};
    table->parents = (NameList){0};
    if (!choose_elements(d, match, table, error))
        return false;
    StepList steps = list_creation(d, table);
    for (size_t i = 0; i < steps.count; i++)
        if (steps.items[i].phase == PHASE_REFERENCES)
            table->foreign_keys.count = 0;
    steps = list_creation(d, table);
    for (Phase phase = PHASE_TABLE; phase <= PHASE_REFERENCES; phase++) {
        for (size_t i = 0; i < steps.count; i++) {
            const Step *step = &steps.items[i];
            /* A later step with a condition stands in for one that has failed on the rows. */
            if (step->phase == phase && (phase == PHASE_TABLE || !step->unless) &&
                !((step->unless || write_sequences(d, match, &sql, error)) &&
                  ddl_list_step(d->target, step, d->arena, &d->prepared, &sql, error)))
                return false;
        }
    }
    add_difference(d, match, "table", SCHEMA_MISSING, "is missing", sql);
    table->prerequisites = (PrerequisiteList){0};
    table_match_set_present(match, table);
    return true;
}

static bool compare_table(Differ *d, TableMatch *match, Error *error)
{
    d->unfilled = (TextList){0};
    if (!match->present)
        return add_table(d, match, error);
    return drop_extras(d, match, false, error) && compare_columns(d, match, error) &&
           add_missing(d, match, false, error);
}

static bool design_all(Differ *d, const WriteSet *job, Mappings mappings, Error *error)
{
    for (size_t i = 0; i < mappings.count; i++) {
        TableMatch *match = LIST_PUSH(d->arena, d->matches);
        log_progress(job->ctx->log, (Progress){0});
        if (!log_may_continue(job->ctx->log, error) || !table_match_design(job, i, NULL, NULL, match, error))
            return false;
        if (mappings.items[i]->to) {
            table_match_set_present(match, revision_start(mappings.items[i]->to, d->arena));
            match->present->types = mappings.items[i]->to->types;
        }
        if (!settle_types(d, match, error))
            return false;
        for (size_t n = 0; n < match->notes.count; n++)
            if (text_starts(match->notes.items[n], message_code(MSG_NOT_CARRIED)))
                texts_add(d->arena, &d->found->notes, match->notes.items[n]);
    }
    return true;
}

bool schema_differences_find(Context *ctx, Mappings mappings, bool is_replicated,
                             SchemaDifferences *differences, Error *error)
{
    WriteSet *job = table_match_job(ctx, mappings, &ctx->arena);
    Differ d = {.arena = &ctx->arena, .source = job->reader, .target = job->target, .found = differences};
    job->is_replicated = is_replicated;
    job->trusts_rows = !differences->reads_rows;
    differences->tables += mappings.count;
    bool ok = design_all(&d, job, mappings, error);
    for (size_t i = 0; ok && i < mappings.count; i++)
        ok = drop_extras(&d, &d.matches.items[i], true, error);
    for (size_t i = 0; ok && i < mappings.count; i++)
        ok = compare_table(&d, &d.matches.items[i], error);
    for (size_t i = 0; ok && i < mappings.count; i++)
        ok = add_missing(&d, &d.matches.items[i], true, error);
    for (size_t i = 0; ok && i < mappings.count; i++)
        drop_extra_columns(&d, &d.matches.items[i]);
    return ok;
}

/* ---- Sets ---- */

/* A plain copy of 'dpr replicate' is compared in full, whoever has created its table. */
static bool add_member(const Subscription *subscription, const MemberRows *rows, Mappings *mappings,
                       SchemaDifferences *differences, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const Member *member = &rows->member;
    MemberPlan *plan = ARENA_NEW(arena, MemberPlan);
    if (!member_plan_stored(subscription, rows, arena, plan, error) && error->id != MSG_TARGET_COLUMNS) {
        if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
            return false;
        texts_add(arena, &differences->notes,
                  arena_format(arena, "%s %s was not compared: %s.", message_code(MSG_NOT_COMPARED),
                               member->target.name, buffer_text(&error->text)));
        error_clear(error);
        return true;
    }
    error_clear(error);
    if (member->create_target == CREATION_NONE && member->structure == STRUCTURE_USER_COPY &&
        subscription->set.added_by == ADDED_BY_REPLICATE)
        plan->mapping.creation = CREATION_FULL;
    *LIST_PUSH(arena, *mappings) = &plan->mapping;
    return true;
}

bool schema_differences_of_set(const Subscription *subscription, const NameList *chosen,
                               SchemaDifferences *differences, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Members members;
    MemberColumns columns;
    Mappings mappings = {0};
    if (!members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &columns, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const Member *member = &members.items[i];
        log_progress(subscription->ctx->log, (Progress){0});
        if ((chosen ? names_find(chosen, &member->target) != NOT_FOUND : member->state != MEMBER_DISABLED) &&
            !add_member(subscription, &(MemberRows){*member, member_columns_of(&columns, member)}, &mappings,
                        differences, error))
            return false;
    }
    return schema_differences_find(subscription->ctx, mappings, true, differences, error);
}

const char *schema_differences_command(const Subscription *subscription, Arena *arena)
{
    return arena_format(arena, "dpr diff --qual %s --set %s --control %s",
                        text_shell_word(arena, subscription->key.qualifier),
                        text_shell_word(arena, subscription->key.name),
                        text_shell_word(arena, subscription->control->address.label));
}
