#include "engine/load/routes.h"

#include "engine/expression.h"
#include "engine/load/blueprint.h"
#include "engine/load/casts.h"
#include "engine/load/column_names.h"
#include "engine/load/load.h"
#include "engine/load/query.h"
#include "engine/naming.h"

#include <fnmatch.h>
#include <string.h>

typedef struct Chooser {
    Session *source;
    Session *target;
    const Choice *choice;
    Arena *arena;
    Tag tag;
    Listing listing;
    NameList names;    /* of the listing */
    NameList existing; /* at the target */
    RouteList routes;
} Chooser;

bool routes_glob_matches(const Session *source, const char *glob, const Name *name, Arena *arena)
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

/* Names may hold dots too, so each one is tried as the one before the column. */
bool routes_glob_matches_column(const Session *source, const char *glob, const Name *table,
                                const char *column, Arena *arena)
{
    for (const char *dot = strchr(glob, '.'); dot; dot = strchr(dot + 1, '.'))
        if (names_column(dot + 1, column, arena) &&
            routes_glob_matches(source, arena_copy(arena, glob, (size_t)(dot - glob)), table, arena))
            return true;
    return false;
}

static bool is_excluded(const Chooser *c, const Name *name)
{
    for (size_t i = 0; i < c->choice->excluded.count; i++)
        if (routes_glob_matches(c->source, c->choice->excluded.items[i], name, c->arena))
            return true;
    return false;
}

/* A name that is taken from the source keeps its spelling, as if it had been typed in quotes. */
static bool place(const Chooser *c, const Name *from, const char *new_name, Name *target, Error *error)
{
    const bool lower = c->choice->lower_names;
    TypedName typed = {.name = {NULL, lower ? text_lower(c->arena, from->name) : from->name},
                       .name_quoted = true};
    if (new_name)
        typed = naming_parse(new_name, c->arena);
    if (!typed.name.schema && c->choice->into) {
        const TypedName into = naming_parse(c->choice->into, c->arena);
        typed.name.schema = into.name.schema ? c->choice->into : into.name.name;
        typed.schema_quoted = into.name_quoted;
    } else if (!typed.name.schema && !text_equal(from->schema, c->source->default_schema)) {
        typed.name.schema = lower ? text_lower(c->arena, from->schema) : from->schema;
        typed.schema_quoted = true;
    }
    typed.text = NULL;
    return naming_place(c->target, &c->existing, &typed, c->arena, target, error);
}

static bool has_route(const Chooser *c, const Name *from, const Name *target)
{
    for (size_t i = 0; i < c->routes.count; i++)
        if (name_equal(&c->routes.items[i].from->name, from) &&
            (!target || name_equal(&c->routes.items[i].target, target)))
            return true;
    return false;
}

/* The user vouches for the key, and a new table gets it as a constraint. */
static bool give_key(const Chooser *c, const TextList *names, Route *route, Error *error)
{
    const Table *from = route->from;
    if (!naming_find_columns(from->name.name, route->columns.count > 0 ? &route->columns : names,
                             &c->choice->key, c->arena, &route->key, error))
        return false;
    if (route->key.count == 0 || table_is_unique_on(from, &route->key))
        return true;
    Table *table = ARENA_NEW(c->arena, Table);
    *table = *from;
    table->indexes.items = NULL;
    table->indexes.count = 0;
    for (size_t i = 0; i < from->indexes.count; i++)
        *LIST_PUSH(c->arena, table->indexes) = from->indexes.items[i];
    Index *index = LIST_PUSH(c->arena, table->indexes);
    *index = index_on(&route->key, c->arena);
    index->unique = index->is_constraint = true;
    index->primary = table_key(from) == NULL;
    route->from = table;
    return true;
}

static bool choose_part(const Chooser *c, Route *route, Error *error)
{
    const Table *table = route->from;
    TextList names = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        texts_add(c->arena, &names, table->columns.items[i].name);
    if (!naming_find_columns(table->name.name, &names, &c->choice->columns, c->arena, &route->columns,
                             error) ||
        !give_key(c, &names, route, error))
        return false;
    route->zero_dates = c->choice->zero_dates == SETTING_ON;
    route->skips = c->choice->skips == SETTING_ON;

    const Probe probe = {.frame =
                             session_format(c->source, c->arena, "(SELECT %N FROM %T)", &names, &table->name),
                         .alias = table->name.name,
                         .frame_columns = table->columns.items,
                         .frame_width = table->columns.count};
    route->where = c->choice->where;
    return !route->where || expression_check_predicate(c->source, probe, route->where, error) ||
           FAIL_IN(error, "table %s", table->name.name);
}

static bool add_route(Chooser *c, const Name *from, const char *new_name, bool named, Error *error)
{
    Route route = {.tag = c->tag, .named = named};
    Table *table = NULL;
    if (is_excluded(c, from) || (!named && has_route(c, from, NULL)))
        return true;
    if (!place(c, from, new_name, &route.target, error))
        return false;
    if (has_route(c, from, &route.target))
        return true;
    if (!session_describe(c->source, from, c->arena, &table, error))
        return false;
    route.from = table;
    if (!tag_check_source(c->tag, table, error) || !choose_part(c, &route, error))
        return false;
    *LIST_PUSH(c->arena, c->routes) = route;
    return true;
}

static bool is_glob(const Chooser *c, const char *text)
{
    return strpbrk(text, "*?[") && *text != '"' &&
           names_find(&c->names, &(Name){c->source->default_schema, text}) == NOT_FOUND;
}

static bool add_named(Chooser *c, const char *text, Error *error)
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
           add_route(c, &c->names.items[index], equals ? equals + 1 : NULL, true, error);
}

/* In one database, the schema that tables go into holds earlier copies, not sources. */
static bool is_earlier_copy(const Chooser *c, const Name *name)
{
    return c->choice->into && same_database(c->source, c->target) &&
           text_equal_fold(name->schema, c->choice->into);
}

/* Partitions are read through their parent. */
static bool add_matching(Chooser *c, const char *glob, TextList *left_out, Error *error)
{
    const bool stays_home = c->listing.spans_databases && !naming_parse(glob, c->arena).name.schema;
    bool any = false;
    for (size_t i = 0; i < c->listing.count; i++) {
        const Listed *listed = &c->listing.items[i];
        if (stays_home && !text_equal(listed->name.schema, c->source->default_schema))
            continue;
        if (listed->kind == TABLE_PARTITION ||
            !routes_glob_matches(c->source, glob, &listed->name, c->arena) ||
            is_earlier_copy(c, &listed->name))
            continue;
        if (listed->kind == TABLE_VIEW || listed->kind == TABLE_EXTERNAL) {
            if (!is_excluded(c, &listed->name) && !has_route(c, &listed->name, NULL))
                texts_add(c->arena, left_out, session_show(c->source, &listed->name, c->arena));
            continue;
        }
        any = true;
        if (!add_route(c, &listed->name, NULL, false, error))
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
static bool add_children(Chooser *c, Error *error)
{
    for (size_t i = 0; i < c->routes.count; i++) {
        const NameList *children = &c->routes.items[i].from->children;
        for (size_t n = 0; n < children->count; n++)
            if (!add_route(c, &children->items[n], NULL, false, error))
                return false;
    }
    return true;
}

static bool check_route(const Chooser *c, size_t index, Error *error)
{
    const Route *route = &c->routes.items[index];
    const char *from = session_show(c->source, &route->from->name, c->arena);
    for (size_t i = 0; i < c->routes.count; i++) {
        const Route *other = &c->routes.items[i];
        if (same_database(c->source, c->target) && name_equal(&route->target, &other->from->name)) {
            error_set(error, MSG_SAME_TABLE,
                      "%s would be both read and written, because source and target are one database",
                      session_show(c->target, &route->target, c->arena));
            return FAIL_ADVISING(error, "Give the copy another name with TABLE=NEWNAME or --into SCHEMA.");
        }
        if (i < index && text_equal(route->target.schema, other->target.schema) &&
            naming_clash(c->target, route->target.name, other->target.name)) {
            error_set(error, MSG_NAME_CLASH, "%s and %s would both become %s",
                      session_show(c->source, &other->from->name, c->arena), from,
                      session_show(c->target, &route->target, c->arena));
            return FAIL_ADVISING(error, "Rename one with TABLE=NEWNAME, or leave it out with --exclude.");
        }
    }
    return true;
}

static bool add_query(Chooser *c, Error *error)
{
    Route *route = LIST_PUSH(c->arena, c->routes);
    *route = (Route){.tag = c->tag, .named = true};
    return place(c, &(Name){c->source->default_schema, ""}, c->choice->query_target, &route->target, error) &&
           query_describe(c->source, c->choice->query, c->arena, route, error) &&
           tag_check_source(c->tag, route->from, error) && choose_part(c, route, error);
}

static bool add_all(Chooser *c, TextList *left_out, Error *error)
{
    const TextList *tables = &c->choice->tables;
    if (c->choice->query)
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

static bool note_other_objects(const Chooser *c, Summary *summary, Error *error)
{
    const SchemaOps *schema = c->source->dialect->schema;
    NameList tables = {0};
    TextList objects = {0};
    if (!schema->list_other_objects || c->choice->query)
        return true;
    for (size_t i = 0; i < c->routes.count; i++)
        *LIST_PUSH(c->arena, tables) = c->routes.items[i].from->name;
    if (!schema->list_other_objects(c->source, &tables, c->choice->tables.count == 0, c->arena, &objects,
                                    error))
        return false;
    if (objects.count > 0)
        summary_note(summary,
                     arena_format(c->arena, "%s These objects of the source are not carried: %s.",
                                  message_code(MSG_NOT_CARRIED), texts_join(c->arena, &objects, ", ")));
    return true;
}

bool routes_choose(Session *source, Session *target, const Choice *choice, Arena *arena, RouteList *routes,
                   Summary *summary, Error *error)
{
    Chooser c = {.source = source, .target = target, .choice = choice, .arena = arena};
    TextList left_out = {0};
    if (!tag_parse(target, choice->tag, arena, &c.tag, error) ||
        !source->dialect->schema->list(source, arena, &c.listing, error) ||
        !naming_list(target, arena, &c.existing, error))
        return false;
    for (size_t i = 0; i < c.listing.count; i++)
        *LIST_PUSH(arena, c.names) = c.listing.items[i].name;
    if (!add_all(&c, &left_out, error))
        return false;
    if (c.routes.count == 0)
        return FAIL(error, MSG_NO_TABLE, "--exclude leaves no table of %s", source->address.label);
    for (size_t i = 0; i < c.routes.count; i++)
        if (!check_route(&c, i, error))
            return false;

    if (!casts_assign(source, &choice->casts, &c.routes, arena, error) ||
        !column_names_check(source, &choice->renames, &c.routes, arena, error))
        return false;
    column_names_assign(source, target, &choice->renames, &c.routes, arena);
    if (summary && left_out.count > 0)
        summary_note(summary,
                     arena_format(arena, "%s Views, virtual tables and foreign tables are not carried: %s.",
                                  message_code(MSG_NOT_CARRIED), texts_join(arena, &left_out, ", ")));
    *routes = c.routes;
    return !summary || note_other_objects(&c, summary, error);
}

bool routes_carry_sequences(Session *source, Session *target, const Choice *choice, const RouteList *routes,
                            bool data_only, Arena *arena, TextList *notes, Error *error)
{
    TableMoves moves = {0};
    SequencePairs pairs = {0};
    if (choice->tables.count > 0 || choice->query || choice->tag)
        return true;
    for (size_t i = 0; i < routes->count; i++)
        *LIST_PUSH(arena, moves) =
            (TableMove){routes->items[i].from->name, routes->items[i].target, choice->lower_names};
    return sequences_of_no_table(source, target, &moves,
                                 data_only ? CREATE_NO_SEQUENCE : CREATE_ALL_SEQUENCES, arena, &pairs,
                                 error) &&
           sequences_carry(source, target, &pairs, false, arena, notes, error);
}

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

bool route_plan(Session *source, Session *target, const Route *route, bool lower_names, bool by_target_key,
                Arena *arena, Transfer **planned, Error *error)
{
    Transfer *transfer = ARENA_NEW(arena, Transfer);
    Mapping *mapping = &transfer->mapping;
    Table *to = NULL;
    *planned = transfer;
    *transfer = (Transfer){.mapping = mapping_make(source, route->from, target, route->target, arena),
                           .creation = CREATION_FULL,
                           .lower_names = lower_names,
                           .load = true};
    mapping->where = route->where;
    mapping->frame = route->frame;
    mapping->is_query = route->frame != NULL;
    mapping->zero_dates = route->zero_dates;
    mapping->skips = route->skips;
    mapping->key_is_asked = route->key.count > 0;
    mapping_add_tag(mapping, route->tag, arena);
    mapping_add_columns(mapping, &route->columns, lower_names, arena);
    for (size_t i = route->tag.column ? 1 : 0; route->casts && i < mapping->columns.count; i++)
        mapping->columns.items[i].cast =
            route->casts[table_column_index(route->from, mapping->columns.items[i].from->name)];
    for (size_t i = route->tag.column ? 1 : 0; route->names && i < mapping->columns.count; i++) {
        Mapped *mapped = &mapping->columns.items[i];
        const char *name = route->names[table_column_index(route->from, mapped->from->name)];
        mapped->target_name = name ? name : mapped->target_name;
    }
    if (!target->dialect->schema->describe(target, &route->target, arena, &to, error) ||
        (to && !mapping_bind(mapping, to, arena, error)))
        return false;
    if (route->key.count > 0)
        mapping_set_key(mapping, &route->key);
    else
        choose_key(mapping, by_target_key, arena);
    return !to || mapping_bind(mapping, to, arena, error);
}

bool route_check_target(const Mapping *mapping, TargetRules rules, Error *error)
{
    if (!mapping->to && !rules.data_only)
        return blueprint_check_names(mapping, error);
    if (!mapping->to) {
        error_set(error, MSG_NO_TABLE, "%s has no table %s, and dpr was told to create none",
                  mapping->target->address.label, mapping->label);
        return FAIL_ADVISING(error, "Create it, or leave it out with --exclude.");
    }
    return mapping_check_own_columns(mapping, error) && route_check_rows(mapping, rules, error);
}

bool route_check_rows(const Mapping *mapping, TargetRules rules, Error *error)
{
    bool empty = true;
    if (mapping->tag.column && !tag_check_target(&mapping->layout, mapping->label, error))
        return false;
    if (!rules.may_have_rows && !load_is_empty(mapping, &empty, error))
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
