#include "engine/load/column_names.h"

#include <string.h>

typedef struct Rule {
    const char *subject; /* NULL where the rule is malformed */
    const char *name;
    bool quoted;
} Rule;

static Rule parse_rule(const char *typed, Arena *arena)
{
    const char *equals = NULL;
    for (const char *at = text_find_unquoted(typed, '='); *at; at = text_find_unquoted(at + 1, '='))
        equals = at;
    if (!equals)
        return (Rule){0};
    Rule rule = {.subject = text_trim(arena, typed, (size_t)(equals - typed)),
                 .name = text_trim(arena, equals + 1, strlen(equals + 1))};
    const Token token = token_first(rule.name, TOKENS_DOLLARS);
    rule.quoted = token.kind == TOKEN_QUOTED_NAME && !*token.end;
    if (rule.quoted)
        rule.name = token_value(token, arena);
    return *rule.name && strchr(rule.subject, '.') ? rule : (Rule){0};
}

static bool is_used(const Session *source, const Rule *rule, const RouteList *routes, Arena *arena)
{
    for (size_t r = 0; r < routes->count; r++) {
        const Table *table = routes->items[r].from;
        for (size_t c = 0; c < table->columns.count; c++)
            if (routes_glob_matches_column(source, rule->subject, &table->name, table->columns.items[c].name,
                                           arena))
                return true;
    }
    return false;
}

bool column_names_check(const Session *source, const TextList *rules, const RouteList *routes, Arena *arena,
                        Error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        const Rule rule = parse_rule(rules->items[i], arena);
        if (!rule.subject) {
            error_set(error, MSG_USAGE,
                      "--rename %s needs a table, a dot, a column, an equals sign and a name",
                      rules->items[i]);
            return FAIL_ADVISING(error, "Write it as in --rename boxes.xmin=x_min.");
        }
        if (routes && !is_used(source, &rule, routes, arena)) {
            error_set(error, MSG_NO_COLUMN, "--rename: %s is no column of the chosen tables", rule.subject);
            return FAIL_ADVISING(error, "Write TABLE.COLUMN with the source's names.");
        }
    }
    return true;
}

const char *column_names_find(const Session *source, const Session *target, const TextList *rules,
                              const Name *table, const char *column, Arena *arena)
{
    for (size_t i = rules->count; i-- > 0;) {
        const Rule rule = parse_rule(rules->items[i], arena);
        if (rule.subject && routes_glob_matches_column(source, rule.subject, table, column, arena))
            return rule.quoted ? rule.name : session_fold(target, rule.name, arena);
    }
    return NULL;
}

void column_names_assign(const Session *source, const Session *target, const TextList *rules,
                         const RouteList *routes, Arena *arena)
{
    for (size_t r = 0; rules->count > 0 && r < routes->count; r++) {
        Route *route = &routes->items[r];
        const Table *table = route->from;
        route->names = ARENA_ARRAY(arena, const char *, table->columns.count);
        for (size_t c = 0; c < table->columns.count; c++)
            route->names[c] =
                column_names_find(source, target, rules, &table->name, table->columns.items[c].name, arena);
    }
}
