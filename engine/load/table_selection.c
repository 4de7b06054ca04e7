#include "engine/load/table_selection.h"

#include "dialects/probe.h"
#include "engine/load/sequences.h"
#include "engine/load/table_design.h"
#include "engine/load/table_load.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Selector {
    Session *source;
    Session *target;
    const TableSelection *table_selection;
    Arena *arena;
    Tag tag;
    Listing listing;
    NameList names;    /* of the listing */
    NameList existing; /* at the target */
    SelectedTables selected_tables;
} Selector;

bool table_selection_glob_matches(const Session *source, const char *glob, const Name *name, Arena *arena)
{
    const TypedName typed = naming_parse(glob, arena);
    const char *table = text_lower(arena, name->name);
    if (text_equal_fold(glob, name->name) || fnmatch(text_lower(arena, glob), table, 0) == 0)
        return true;
    const bool schema_fits =
        !typed.name.schema || !source->dialect->syntax.has_schemas ||
        fnmatch(text_lower(arena, typed.name.schema), text_lower(arena, name->schema), 0) == 0;
    return schema_fits && fnmatch(text_lower(arena, typed.name.name), table, 0) == 0;
}

static bool names_column(const char *glob, const char *name, Arena *arena)
{
    const Token token = token_first(glob, TOKENS_DOLLARS);
    if (token.kind == TOKEN_QUOTED_NAME && !*token.end)
        return text_equal(token_value(token, arena), name);
    return text_equal_fold(glob, name) || fnmatch(text_lower(arena, glob), text_lower(arena, name), 0) == 0;
}

/* Matches TABLE.COLUMN. Names may hold dots too, so each dot is tried as the one before the column. */
static bool glob_matches_column(const Session *source, const char *glob, const Name *table,
                                const char *column, Arena *arena)
{
    for (const char *dot = strchr(glob, '.'); dot; dot = strchr(dot + 1, '.'))
        if (names_column(dot + 1, column, arena) &&
            table_selection_glob_matches(source, arena_copy(arena, glob, (size_t)(dot - glob)), table, arena))
            return true;
    return false;
}

static bool is_excluded(const Selector *c, const Name *name)
{
    for (size_t i = 0; i < c->table_selection->excluded.count; i++)
        if (table_selection_glob_matches(c->source, c->table_selection->excluded.items[i], name, c->arena))
            return true;
    return false;
}

/* A name that is taken from the source keeps its spelling, as if it had been typed in quotes. */
static bool choose_target_name(const Selector *c, const Name *from, const char *new_name, Name *target,
                               Error *error)
{
    const bool lower = c->table_selection->lower_names;
    TypedName typed = {.name = {NULL, lower ? text_lower(c->arena, from->name) : from->name},
                       .name_quoted = true};
    if (new_name)
        typed = naming_parse(new_name, c->arena);
    if (!typed.name.schema && c->table_selection->into) {
        const TypedName into = naming_parse(c->table_selection->into, c->arena);
        typed.name.schema = into.name.schema ? c->table_selection->into : into.name.name;
        typed.schema_quoted = into.name_quoted;
    } else if (!typed.name.schema && !text_equal(from->schema, c->source->default_schema)) {
        typed.name.schema = lower ? text_lower(c->arena, from->schema) : from->schema;
        typed.schema_quoted = true;
    }
    typed.text = NULL;
    return naming_place(c->target, &c->existing, &typed, c->arena, target, error);
}

static bool is_selected(const Selector *c, const Name *from, const Name *target)
{
    for (size_t i = 0; i < c->selected_tables.count; i++)
        if (name_equal(&c->selected_tables.items[i].from->name, from) &&
            (!target || name_equal(&c->selected_tables.items[i].target, target)))
            return true;
    return false;
}

/* The key of --key is trusted to be unique, and a new table gets it as a constraint. */
static bool apply_key_option(const Selector *c, const TextList *names, SelectedTable *selected, Error *error)
{
    const Table *from = selected->from;
    if (!naming_find_columns(from->name.name, selected->columns.count > 0 ? &selected->columns : names,
                             &c->table_selection->key, c->arena, &selected->key, error))
        return false;
    if (selected->key.count == 0 || table_is_unique_on(from, &selected->key))
        return true;
    Table *table = ARENA_NEW(c->arena, Table);
    *table = *from;
    table->indexes.items = NULL;
    table->indexes.count = 0;
    for (size_t i = 0; i < from->indexes.count; i++)
        *LIST_PUSH(c->arena, table->indexes) = from->indexes.items[i];
    Index *index = LIST_PUSH(c->arena, table->indexes);
    *index = index_on(&selected->key, c->arena);
    index->unique = index->is_constraint = true;
    index->primary = table_key(from) == NULL;
    selected->from = table;
    return true;
}

static bool apply_table_options(const Selector *c, SelectedTable *selected, Error *error)
{
    const Table *table = selected->from;
    TextList names = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        texts_add(c->arena, &names, table->columns.items[i].name);
    if (!naming_find_columns(table->name.name, &names, &c->table_selection->columns, c->arena,
                             &selected->columns, error) ||
        !apply_key_option(c, &names, selected, error))
        return false;
    selected->zero_dates = c->table_selection->zero_dates == OPTION_ON;
    selected->skips = c->table_selection->skips == OPTION_ON;

    const Probe probe = {.subquery =
                             session_format(c->source, c->arena, "(SELECT %N FROM %T)", &names, &table->name),
                         .alias = table->name.name,
                         .subquery_columns = table->columns.items,
                         .subquery_width = table->columns.count};
    selected->where = c->table_selection->where;
    return !selected->where || expression_check_predicate(c->source, probe, selected->where, error) ||
           FAIL_IN(error, "table %s", table->name.name);
}

static bool add_table(Selector *c, const Name *from, const char *new_name, bool named, Error *error)
{
    SelectedTable selected = {.tag = c->tag, .named = named};
    Table *table = NULL;
    if (is_excluded(c, from) || (!named && is_selected(c, from, NULL)))
        return true;
    if (!choose_target_name(c, from, new_name, &selected.target, error))
        return false;
    if (is_selected(c, from, &selected.target))
        return true;
    if (!session_describe(c->source, from, c->arena, &table, error))
        return false;
    selected.from = table;
    if (!tag_check_source(c->tag, table, error) || !apply_table_options(c, &selected, error))
        return false;
    *LIST_PUSH(c->arena, c->selected_tables) = selected;
    return true;
}

static bool is_glob(const Selector *c, const char *text)
{
    return strpbrk(text, "*?[") && *text != '"' &&
           names_find(&c->names, &(Name){c->source->default_schema, text}) == NOT_FOUND;
}

static bool add_named(Selector *c, const char *text, Error *error)
{
    const char *equals = NULL;
    for (const char *at = text_find_unquoted(text, '='); *at; at = text_find_unquoted(at + 1, '='))
        equals = at;
    if (equals && names_find(&c->names, &(Name){c->source->default_schema, text}) != NOT_FOUND)
        equals = NULL;
    const TypedName typed =
        naming_parse(equals ? arena_copy(c->arena, text, (size_t)(equals - text)) : text, c->arena);
    size_t index = NOT_FOUND;
    return naming_require(c->source, &c->names, &typed, &index, error) &&
           add_table(c, &c->names.items[index], equals ? equals + 1 : NULL, true, error);
}

/* In one database, the schema that tables go into holds earlier copies, not sources. */
static bool is_earlier_copy(const Selector *c, const Name *name)
{
    return c->table_selection->into && same_database(c->source, c->target) &&
           text_equal_fold(name->schema, c->table_selection->into);
}

/* Partitions are read through their parent. */
static bool add_matching(Selector *c, const char *glob, TextList *left_out, Error *error)
{
    const bool default_schema_only = c->listing.spans_databases && !naming_parse(glob, c->arena).name.schema;
    bool any = false;
    for (size_t i = 0; i < c->listing.count; i++) {
        const Listed *listed = &c->listing.items[i];
        if (default_schema_only && !text_equal(listed->name.schema, c->source->default_schema))
            continue;
        if (listed->kind == TABLE_PARTITION ||
            !table_selection_glob_matches(c->source, glob, &listed->name, c->arena) ||
            is_earlier_copy(c, &listed->name))
            continue;
        if (listed->kind == TABLE_VIEW || listed->kind == TABLE_EXTERNAL) {
            if (!is_excluded(c, &listed->name) && !is_selected(c, &listed->name, NULL))
                texts_add(c->arena, left_out, session_show(c->source, &listed->name, c->arena));
            continue;
        }
        any = true;
        if (!add_table(c, &listed->name, NULL, false, error))
            return false;
    }
    if (any)
        return true;
    error_set(error, MSG_NO_TABLE,
              text_equal(glob, "*") ? "%s has no tables" : "%s has no table that matches %s",
              c->source->address.label, glob);
    return FAIL_ADVISING(error, "Check the server's name and the tables' names.");
}

/* A parent holds only its own rows, so its children by inheritance go along. */
static bool add_children(Selector *c, Error *error)
{
    for (size_t i = 0; i < c->selected_tables.count; i++) {
        const NameList *children = &c->selected_tables.items[i].from->children;
        for (size_t n = 0; n < children->count; n++)
            if (!add_table(c, &children->items[n], NULL, false, error))
                return false;
    }
    return true;
}

static bool check_name_clash(const Selector *c, size_t index, Error *error)
{
    const SelectedTable *selected = &c->selected_tables.items[index];
    const char *from = session_show(c->source, &selected->from->name, c->arena);
    for (size_t i = 0; i < c->selected_tables.count; i++) {
        const SelectedTable *other = &c->selected_tables.items[i];
        if (same_database(c->source, c->target) && name_equal(&selected->target, &other->from->name)) {
            error_set(error, MSG_SAME_TABLE,
                      "%s would be both read and written, because source and target are one database",
                      session_show(c->target, &selected->target, c->arena));
            return FAIL_ADVISING(error, "Give the copy another name with TABLE=NEWNAME or --into SCHEMA.");
        }
        if (i < index && text_equal(selected->target.schema, other->target.schema) &&
            naming_clash(c->target, selected->target.name, other->target.name)) {
            error_set(error, MSG_NAME_CLASH, "%s and %s would both become %s",
                      session_show(c->source, &other->from->name, c->arena), from,
                      session_show(c->target, &selected->target, c->arena));
            return FAIL_ADVISING(error, "Rename one with TABLE=NEWNAME, or leave it out with --exclude.");
        }
    }
    return true;
}

/* Without the semicolons at its end. */
static const char *trim_query(const char *sql, TokenRules rules, Arena *arena)
{
    const char *end = sql;
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token))
        if (!token_is(token, ";"))
            end = token.end;
    return arena_copy(arena, sql, (size_t)(end - sql));
}

/* One driver takes a question mark or a semicolon in a comment for real. Other engines read hints there. */
static const char *spell_query(const char *sql, TokenRules rules, Arena *arena)
{
    return strpbrk(sql, "?;'\"")
               ? token_span(token_first(sql, rules), token_first(sql + strlen(sql), rules), arena)
               : sql;
}

/* Describes the result of a user's query as the source table of `selected`, whose target is set. Reads no
 * rows. */
static bool describe_query(Session *source, const char *sql, Arena *arena, SelectedTable *selected,
                           Error *error)
{
    const TokenRules rules = source->dialect->token_rules;
    const char *query = trim_query(sql, rules, arena);
    const char *problem = expression_find_problem(query, rules);
    Table *table = ARENA_NEW(arena, Table);
    /* No table has this schema. */
    *table = (Table){.name = {"", selected->target.name}, .kind = TABLE_VIEW};
    selected->from = table;
    selected->subquery = arena_format(arena, "(%s\n)", spell_query(query, rules, arena));
    if (problem)
        error_set(error, MSG_BAD_QUERY, "%s", problem);
    else if (session_begin(source, ACCESS_READ, error) &&
             session_end(source, probe_describe_query(source, &selected->subquery, arena, table, error),
                         error))
        return true;
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
        return false;
    error->id = MSG_BAD_QUERY;
    error_prefix(error, "the query is not valid");
    return FAIL_ADVISING(error, "Give one SELECT in the source server's SQL.");
}

static bool add_query(Selector *c, Error *error)
{
    SelectedTable *selected = LIST_PUSH(c->arena, c->selected_tables);
    *selected = (SelectedTable){.tag = c->tag, .named = true};
    return choose_target_name(c, &(Name){c->source->default_schema, ""}, c->table_selection->query_target,
                              &selected->target, error) &&
           describe_query(c->source, c->table_selection->query, c->arena, selected, error) &&
           tag_check_source(c->tag, selected->from, error) && apply_table_options(c, selected, error);
}

static bool add_all(Selector *c, TextList *left_out, Error *error)
{
    const TextList *tables = &c->table_selection->tables;
    if (c->table_selection->query)
        return add_query(c, error);
    /* Names first, so that a glob does not take a table that is being renamed. */
    for (size_t i = 0; i < tables->count; i++)
        if (!is_glob(c, tables->items[i]) && !add_named(c, tables->items[i], error))
            return false;
    for (size_t i = 0; i < tables->count; i++)
        if (is_glob(c, tables->items[i]) && !add_matching(c, tables->items[i], left_out, error))
            return false;
    return (tables->count > 0 || add_matching(c, "*", left_out, error)) && add_children(c, error);
}

static bool note_other_objects(const Selector *c, Summary *summary, Error *error)
{
    const SchemaOps *schema = c->source->dialect->schema;
    NameList tables = {0};
    TextList objects = {0};
    if (!schema->list_other_objects || c->table_selection->query)
        return true;
    for (size_t i = 0; i < c->selected_tables.count; i++)
        *LIST_PUSH(c->arena, tables) = c->selected_tables.items[i].from->name;
    if (!schema->list_other_objects(c->source, &tables, c->table_selection->tables.count == 0, c->arena,
                                    &objects, error))
        return false;
    if (objects.count > 0)
        summary_note(summary,
                     arena_format(c->arena, "%s These objects of the source are not carried: %s.",
                                  message_code(MSG_NOT_CARRIED), texts_join(c->arena, &objects, ", ")));
    return true;
}

bool table_selection_resolve(Session *source, Session *target, const TableSelection *table_selection,
                             Arena *arena, SelectedTables *selected_tables, Summary *summary, Error *error)
{
    Selector c = {.source = source, .target = target, .table_selection = table_selection, .arena = arena};
    TextList left_out = {0};
    if (!tag_parse(target, table_selection->tag, arena, &c.tag, error) ||
        !source->dialect->schema->list(source, arena, &c.listing, error) ||
        !naming_list(target, arena, &c.existing, error))
        return false;
    for (size_t i = 0; i < c.listing.count; i++)
        *LIST_PUSH(arena, c.names) = c.listing.items[i].name;
    if (!add_all(&c, &left_out, error))
        return false;
    if (c.selected_tables.count == 0)
        return FAIL(error, MSG_NO_TABLE, "--exclude leaves no table of %s", source->address.label);
    for (size_t i = 0; i < c.selected_tables.count; i++)
        if (!check_name_clash(&c, i, error))
            return false;

    if (!table_selection_assign_casts(source, &table_selection->casts, &c.selected_tables, arena, error) ||
        !table_selection_check_renames(source, &table_selection->renames, &c.selected_tables, arena, error))
        return false;
    table_selection_assign_renames(source, target, &table_selection->renames, &c.selected_tables, arena);
    if (summary && left_out.count > 0)
        summary_note(summary,
                     arena_format(arena, "%s Views, virtual tables and foreign tables are not carried: %s.",
                                  message_code(MSG_NOT_CARRIED), texts_join(arena, &left_out, ", ")));
    *selected_tables = c.selected_tables;
    return !summary || note_other_objects(&c, summary, error);
}

bool table_selection_carry_sequences(Session *source, Session *target, const TableSelection *table_selection,
                                     const SelectedTables *selected_tables, bool data_only, Arena *arena,
                                     TextList *notes, Error *error)
{
    TableMoves moves = {0};
    SequencePairs pairs = {0};
    if (table_selection->tables.count > 0 || table_selection->query || table_selection->tag)
        return true;
    for (size_t i = 0; i < selected_tables->count; i++)
        *LIST_PUSH(arena, moves) =
            (TableMove){selected_tables->items[i].from->name, selected_tables->items[i].target,
                        table_selection->lower_names};
    return sequences_of_no_table(source, target, &moves,
                                 data_only ? CREATE_NO_SEQUENCE : CREATE_ALL_SEQUENCES, arena, &pairs,
                                 error) &&
           sequences_carry(source, target, &pairs, false, arena, notes, error);
}

/* ---- Mappings and target tables ---- */

/* The source's names for the columns of the target's key; empty where not all of them are written. */
static TextList target_key(const Mapping *mapping, Arena *arena)
{
    const Index *index = mapping->to ? table_key(mapping->to) : NULL;
    TextList key = {0};
    for (size_t i = 0; index && i < mapping->columns.count; i++)
        if (index_has_column(index, mapping->columns.items[i].target_name))
            texts_add(arena, &key, mapping->columns.items[i].from->name);
    return index && key.count == index_columns(index, arena).count ? key : (TextList){0};
}

static void choose_key(Mapping *mapping, bool by_target_key, Arena *arena)
{
    const Index *index = table_key(mapping->from);
    TextList own = index ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < own.count; i++)
        if (mapping_find(mapping, own.items[i]) == NOT_FOUND)
            own.count = 0;
    const TextList other = target_key(mapping, arena);
    mapping_set_key(mapping, &own);
    const TextList at_target = mapping_key(mapping, arena);
    const bool enforced = !mapping->to || table_is_unique_on(mapping->to, &at_target);
    if (own.count == 0 || (by_target_key && !enforced))
        mapping_set_key(mapping, &other);
}

bool table_selection_make_mapping(Session *source, Session *target, const SelectedTable *selected,
                                  bool lower_names, bool by_target_key, Arena *arena, Mapping **planned,
                                  Error *error)
{
    Mapping *mapping = *planned = ARENA_NEW(arena, Mapping);
    Table *to = NULL;
    *mapping = mapping_make(source, selected->from, target, selected->target, arena);
    mapping->creation = CREATION_FULL;
    mapping->lower_names = lower_names;
    mapping->where = selected->where;
    mapping->subquery = selected->subquery;
    mapping->is_query = selected->subquery != NULL;
    mapping->zero_dates = selected->zero_dates;
    mapping->skips = selected->skips;
    mapping->key_is_asked = selected->key.count > 0;
    mapping_add_tag(mapping, selected->tag, arena);
    mapping_add_columns(mapping, &selected->columns, lower_names, arena);
    for (size_t i = selected->tag.column ? 1 : 0; selected->casts && i < mapping->columns.count; i++)
        mapping->columns.items[i].cast =
            selected->casts[table_column_index(selected->from, mapping->columns.items[i].from->name)];
    for (size_t i = selected->tag.column ? 1 : 0; selected->names && i < mapping->columns.count; i++) {
        MappedColumn *mapped = &mapping->columns.items[i];
        const char *name = selected->names[table_column_index(selected->from, mapped->from->name)];
        mapped->target_name = name ? name : mapped->target_name;
    }
    if (!target->dialect->schema->describe(target, &selected->target, arena, &to, error) ||
        (to && !mapping_bind(mapping, to, arena, error)))
        return false;
    if (selected->key.count > 0)
        mapping_set_key(mapping, &selected->key);
    else
        choose_key(mapping, by_target_key, arena);
    return !to || mapping_bind(mapping, to, arena, error);
}

bool table_selection_check_target(const Mapping *mapping, TargetRules rules, Error *error)
{
    if (!mapping->to && !rules.data_only)
        return table_design_check_names(mapping, error);
    if (!mapping->to) {
        error_set(error, MSG_NO_TABLE, "%s has no table %s, and dpr was told to create none",
                  mapping->target->address.label, mapping->label);
        return FAIL_ADVISING(error, "Create it, or leave it out with --exclude.");
    }
    return mapping_check_own_columns(mapping, error) && table_selection_check_rows(mapping, rules, error);
}

bool table_selection_check_rows(const Mapping *mapping, TargetRules rules, Error *error)
{
    bool empty = true;
    if (mapping->tag.column && !tag_check_target(&mapping->row_desc, mapping->label, error))
        return false;
    if (!rules.may_have_rows && !table_load_target_is_empty(mapping, &empty, error))
        return false;
    if (empty)
        return true;
    if (mapping->tag.column)
        error_set(error, MSG_OCCUPIED, "the table %s on %s has rows with %s=%s already", mapping->label,
                  mapping->target->address.label, mapping->tag.column, mapping->tag.value);
    else
        error_set(error, MSG_OCCUPIED, "the table %s on %s has rows already", mapping->label,
                  mapping->target->address.label);
    return FAIL_ADVISING(error, "%s", rules.options);
}

/* The rules of --cast follow. This word in the place of a type means that the column is not cast. */
static const char NO_CAST[] = "keep";

typedef struct CastRule {
    const char *pattern;
    Type type;
    bool used;
} CastRule;

static bool parse_cast_rule(const char *typed, Arena *arena, CastRule *rule, Error *error)
{
    const char *equals = strrchr(typed, '=');
    if (!equals || equals == typed) {
        error_set(error, MSG_USAGE, "--cast %s needs what to cast, an equals sign and a type", typed);
        return FAIL_ADVISING(error,
                             "Write it as in --cast orders.paid=boolean or --cast 'tinyint(1)=boolean'.");
    }
    const char *type = text_trim(arena, equals + 1, strlen(equals + 1));
    *rule = (CastRule){.pattern = text_trim(arena, typed, (size_t)(equals - typed))};
    if (text_equal_fold(type, NO_CAST) || cast_parse_type(type, &rule->type))
        return true;
    error_set(error, MSG_USAGE, "--cast %s: '%s' is no type that dpr can cast to", typed, type);
    return FAIL_ADVISING(error, "The types are %s. For any other, create the target table yourself.",
                         cast_type_names);
}

/* In lower case and without blanks; unless `sized`, also without what stands in parentheses. */
static const char *normalise_type(const char *type, bool sized, Arena *arena)
{
    Buffer text = {0};
    bool inside = false;
    for (const char *at = text_lower(arena, type); *at; at++) {
        inside = inside || *at == '(';
        if (!char_is_space(*at) && (sized || !inside))
            buffer_add_char(&text, *at);
        inside = inside && *at != ')';
    }
    return buffer_finish(&text, arena);
}

static bool is_for_type(const CastRule *rule, const Column *column, Arena *arena)
{
    const char *glob = normalise_type(rule->pattern, true, arena);
    const char *declared = normalise_type(column->declared, true, arena);
    return text_equal(glob, declared) || fnmatch(glob, declared, 0) == 0 ||
           text_equal(glob, normalise_type(column->declared, false, arena));
}

static Type choose_cast(const Session *source, CastRule *rules, size_t count, const Table *table,
                        const Column *column)
{
    Arena arena = {0};
    const CastRule *by_name = NULL;
    const CastRule *by_type = NULL;
    for (CastRule *rule = rules; rule < rules + count; rule++) {
        if (glob_matches_column(source, rule->pattern, &table->name, column->name, &arena))
            by_name = rule;
        else if (is_for_type(rule, column, &arena))
            by_type = rule;
        rule->used = rule->used || rule == by_name || rule == by_type;
    }
    arena_free(&arena);
    return by_name ? by_name->type : by_type ? by_type->type : (Type){.kind = TYPE_ANY};
}

static bool refuse_unused(const CastRule *rule, const SelectedTables *selected_tables, Arena *arena,
                          Error *error)
{
    TextList types = {0};
    for (size_t r = 0; r < selected_tables->count; r++) {
        const Table *table = selected_tables->items[r].from;
        for (size_t c = 0; c < table->columns.count; c++) {
            const char *declared = normalise_type(table->columns.items[c].declared, false, arena);
            bool known = !*declared;
            for (size_t i = 0; !known && i < types.count; i++)
                known = text_equal(normalise_type(types.items[i], false, arena), declared);
            if (!known)
                texts_add(arena, &types, table->columns.items[c].declared);
        }
    }
    error_set(error, MSG_NO_COLUMN, "--cast: %s is neither a column of the chosen tables nor the type of one",
              rule->pattern);
    if (strchr(rule->pattern, '.') || types.count == 0)
        return FAIL_ADVISING(error, "Write TABLE.COLUMN with the source's names.");
    return FAIL_ADVISING(error, "Write TABLE.COLUMN, or a type as the source spells it: %s.",
                         texts_join(arena, &types, ", "));
}

bool table_selection_assign_casts(const Session *source, const TextList *typed,
                                  const SelectedTables *selected_tables, Arena *arena, Error *error)
{
    CastRule *rules = ARENA_ARRAY(arena, CastRule, typed->count);
    for (size_t i = 0; i < typed->count; i++)
        if (!parse_cast_rule(typed->items[i], arena, &rules[i], error))
            return false;
    for (size_t r = 0; typed->count > 0 && r < selected_tables->count; r++) {
        SelectedTable *selected = &selected_tables->items[r];
        const Table *table = selected->from;
        Type *casts = ARENA_ARRAY(arena, Type, table->columns.count);
        for (size_t c = 0; c < table->columns.count; c++)
            if (selected->columns.count == 0 ||
                texts_find(&selected->columns, table->columns.items[c].name) != NOT_FOUND)
                casts[c] = choose_cast(source, rules, typed->count, table, &table->columns.items[c]);
        selected->casts = casts;
    }
    for (size_t i = 0; i < typed->count; i++)
        if (!rules[i].used)
            return refuse_unused(&rules[i], selected_tables, arena, error);
    return true;
}

/* ---- The rules of --rename ---- */

typedef struct RenameRule {
    const char *pattern; /* NULL where the rule is malformed */
    const char *name;
    bool quoted;
} RenameRule;

static RenameRule parse_rename_rule(const char *typed, Arena *arena)
{
    const char *equals = NULL;
    for (const char *at = text_find_unquoted(typed, '='); *at; at = text_find_unquoted(at + 1, '='))
        equals = at;
    if (!equals)
        return (RenameRule){0};
    RenameRule rule = {.pattern = text_trim(arena, typed, (size_t)(equals - typed)),
                       .name = text_trim(arena, equals + 1, strlen(equals + 1))};
    const Token token = token_first(rule.name, TOKENS_DOLLARS);
    rule.quoted = token.kind == TOKEN_QUOTED_NAME && !*token.end;
    if (rule.quoted)
        rule.name = token_value(token, arena);
    return *rule.name && strchr(rule.pattern, '.') ? rule : (RenameRule){0};
}

static bool is_used(const Session *source, const RenameRule *rule, const SelectedTables *selected_tables,
                    Arena *arena)
{
    for (size_t r = 0; r < selected_tables->count; r++) {
        const Table *table = selected_tables->items[r].from;
        for (size_t c = 0; c < table->columns.count; c++)
            if (glob_matches_column(source, rule->pattern, &table->name, table->columns.items[c].name, arena))
                return true;
    }
    return false;
}

bool table_selection_check_renames(const Session *source, const TextList *rules,
                                   const SelectedTables *selected_tables, Arena *arena, Error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        const RenameRule rule = parse_rename_rule(rules->items[i], arena);
        if (!rule.pattern) {
            error_set(error, MSG_USAGE,
                      "--rename %s needs a table, a dot, a column, an equals sign and a name",
                      rules->items[i]);
            return FAIL_ADVISING(error, "Write it as in --rename boxes.xmin=x_min.");
        }
        if (selected_tables && !is_used(source, &rule, selected_tables, arena)) {
            error_set(error, MSG_NO_COLUMN, "--rename: %s is no column of the chosen tables", rule.pattern);
            return FAIL_ADVISING(error, "Write TABLE.COLUMN with the source's names.");
        }
    }
    return true;
}

const char *table_selection_find_rename(const Session *source, const Session *target, const TextList *rules,
                                        const Name *table, const char *column, Arena *arena)
{
    for (size_t i = rules->count; i-- > 0;) {
        const RenameRule rule = parse_rename_rule(rules->items[i], arena);
        if (rule.pattern && glob_matches_column(source, rule.pattern, table, column, arena))
            return rule.quoted ? rule.name : session_fold(target, rule.name, arena);
    }
    return NULL;
}

void table_selection_assign_renames(const Session *source, const Session *target, const TextList *rules,
                                    const SelectedTables *selected_tables, Arena *arena)
{
    for (size_t r = 0; rules->count > 0 && r < selected_tables->count; r++) {
        SelectedTable *selected = &selected_tables->items[r];
        const Table *table = selected->from;
        selected->names = ARENA_ARRAY(arena, const char *, table->columns.count);
        for (size_t c = 0; c < table->columns.count; c++)
            selected->names[c] = table_selection_find_rename(source, target, rules, &table->name,
                                                             table->columns.items[c].name, arena);
    }
}
