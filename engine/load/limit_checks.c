#include "engine/load/limit_checks.h"

#include "engine/expression.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* A name is the prefix, the column's name or its start, and a hash each of that name and of the limits. */
#define PREFIX "dpr_limit_"

enum {
    SUFFIX_SIZE = sizeof "_nnnnllllllll" - 1,
    LIMITS_HASH_DIGITS = 8
};

ValueLimits limits_of_source(const Column *from, const Column *to)
{
    const Type *type = &from->type;
    ValueLimits limits = from->limits;
    if (type->is_hint)
        return limits;
    limits.source_type = *type;
    if (type->kind == TYPE_TEXT && type->length > 0)
        limits.most_characters = type->length;
    if (type->kind == TYPE_BOOLEAN && (to->type.kind != TYPE_BOOLEAN || to->type.is_hint)) {
        limits.least = "0";
        limits.most = "1";
    } else if (type->kind == TYPE_INTEGER && !limits.least && type->bytes > 0 &&
               type->bytes != to->type.bytes) {
        limits.least = type->bytes > 2 ? "-2147483648" : "-32768";
        limits.most = type->bytes > 2 ? "2147483647" : "32767";
    }
    return limits;
}

static uint32_t hash_of(const char *text)
{
    return (uint32_t)XXH3_64bits(text, strlen(text));
}

bool limit_check_make(const Session *target, const Column *column, Arena *arena, Definition *check)
{
    const SchemaOps *schema = target->dialect->schema;
    const char *condition = schema->limit_condition ? schema->limit_condition(target, column, arena) : NULL;
    if (!condition)
        return false;
    Column nameless = *column;
    nameless.name = "c";
    const size_t room = target->dialect->longest_name - strlen(PREFIX) - SUFFIX_SIZE;
    *check = (Definition){.name = arena_format(arena, PREFIX "%.*s_%04" PRIx32 "%08" PRIx32,
                                               (int)utf8_prefix(column->name, room), column->name,
                                               hash_of(column->name) & UINT16_MAX,
                                               hash_of(schema->limit_condition(target, &nameless, arena))),
                          .sql = arena_format(arena, "CHECK (%s)", condition)};
    return true;
}

bool limit_check_is_one(const Definition *check)
{
    return check->name && text_starts(check->name, PREFIX) &&
           strlen(check->name) > strlen(PREFIX) + SUFFIX_SIZE;
}

static bool is_named_after(const Definition *check, const char *column)
{
    char hash[sizeof "_nnnn"];
    snprintf(hash, sizeof hash, "_%04" PRIx32, hash_of(column) & UINT16_MAX);
    return text_starts(check->name + strlen(check->name) - SUFFIX_SIZE, hash);
}

/* A word of the condition may be the name of another column, so only a renamed column goes by that alone. */
bool limit_check_is_on(const Definition *check, const Table *table, const char *column, TokenRules rules)
{
    bool renamed = true;
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *name = table->columns.items[i].name;
        renamed = renamed && !(is_named_after(check, name) && expression_mentions(check->sql, rules, name));
    }
    return (renamed || is_named_after(check, column)) && expression_mentions(check->sql, rules, column);
}

bool limit_checks_agree(const Definition *a, const Definition *b)
{
    return text_ends_fold(a->name, b->name + strlen(b->name) - LIMITS_HASH_DIGITS);
}
