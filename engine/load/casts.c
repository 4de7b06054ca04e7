#include "engine/load/casts.h"

#include <fnmatch.h>
#include <string.h>

/* In the place of a type: the column is not cast. */
static const char NO_CAST[] = "keep";

typedef struct Rule {
    const char *subject;
    Type type;
    bool used;
} Rule;

static bool parse_rule(const char *typed, Arena *arena, Rule *rule, Error *error)
{
    const char *equals = strrchr(typed, '=');
    if (!equals || equals == typed) {
        error_set(error, MSG_USAGE, "--cast %s needs what to cast, an equals sign and a type", typed);
        return FAIL_ADVISING(error,
                             "Write it as in --cast orders.paid=boolean or --cast 'tinyint(1)=boolean'.");
    }
    const char *type = text_trim(arena, equals + 1, strlen(equals + 1));
    *rule = (Rule){.subject = text_trim(arena, typed, (size_t)(equals - typed))};
    if (text_equal_fold(type, NO_CAST) || cast_parse_type(type, &rule->type))
        return true;
    error_set(error, MSG_USAGE, "--cast %s: '%s' is no type that dpr can cast to", typed, type);
    return FAIL_ADVISING(error, "The types are %s. For any other, create the target table yourself.",
                         cast_type_names);
}

/* In lower case and without blanks; unless `sized`, also without what stands in parentheses. */
static const char *squeeze(const char *type, bool sized, Arena *arena)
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

static bool is_for_type(const Rule *rule, const Column *column, Arena *arena)
{
    const char *glob = squeeze(rule->subject, true, arena);
    const char *declared = squeeze(column->declared, true, arena);
    return text_equal(glob, declared) || fnmatch(glob, declared, 0) == 0 ||
           text_equal(glob, squeeze(column->declared, false, arena));
}

static Type choose(const Session *source, Rule *rules, size_t count, const Table *table, const Column *column)
{
    Arena arena = {0};
    const Rule *by_name = NULL;
    const Rule *by_type = NULL;
    for (Rule *rule = rules; rule < rules + count; rule++) {
        if (routes_glob_matches_column(source, rule->subject, &table->name, column->name, &arena))
            by_name = rule;
        else if (is_for_type(rule, column, &arena))
            by_type = rule;
        rule->used = rule->used || rule == by_name || rule == by_type;
    }
    arena_free(&arena);
    return by_name ? by_name->type : by_type ? by_type->type : (Type){.kind = TYPE_ANY};
}

static bool refuse_unused(const Rule *rule, const RouteList *routes, Arena *arena, Error *error)
{
    TextList types = {0};
    for (size_t r = 0; r < routes->count; r++) {
        const Table *table = routes->items[r].from;
        for (size_t c = 0; c < table->columns.count; c++) {
            const char *declared = squeeze(table->columns.items[c].declared, false, arena);
            bool known = !*declared;
            for (size_t i = 0; !known && i < types.count; i++)
                known = text_equal(squeeze(types.items[i], false, arena), declared);
            if (!known)
                texts_add(arena, &types, table->columns.items[c].declared);
        }
    }
    error_set(error, MSG_NO_COLUMN, "--cast: %s is neither a column of the chosen tables nor the type of one",
              rule->subject);
    if (strchr(rule->subject, '.') || types.count == 0)
        return FAIL_ADVISING(error, "Write TABLE.COLUMN with the source's names.");
    return FAIL_ADVISING(error, "Write TABLE.COLUMN, or a type as the source spells it: %s.",
                         texts_join(arena, &types, ", "));
}

bool casts_assign(const Session *source, const TextList *typed, const RouteList *routes, Arena *arena,
                  Error *error)
{
    Rule *rules = ARENA_ARRAY(arena, Rule, typed->count);
    for (size_t i = 0; i < typed->count; i++)
        if (!parse_rule(typed->items[i], arena, &rules[i], error))
            return false;
    for (size_t r = 0; typed->count > 0 && r < routes->count; r++) {
        Route *route = &routes->items[r];
        const Table *table = route->from;
        Type *casts = ARENA_ARRAY(arena, Type, table->columns.count);
        for (size_t c = 0; c < table->columns.count; c++)
            if (route->columns.count == 0 ||
                texts_find(&route->columns, table->columns.items[c].name) != NOT_FOUND)
                casts[c] = choose(source, rules, typed->count, table, &table->columns.items[c]);
        route->casts = casts;
    }
    for (size_t i = 0; i < typed->count; i++)
        if (!rules[i].used)
            return refuse_unused(&rules[i], routes, arena, error);
    return true;
}
