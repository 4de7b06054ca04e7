#include "engine/capture/lineage.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    ID_DIGITS = 8
};

/* The packed form: id 'name' 'type' 'mark' [?] for each column, then a semicolon and the rules. */
static const SqlSyntax packing = {0};

const char *lineage_pack(const Lineage *lineage, Arena *arena)
{
    Sql text = sql_make(&packing);
    for (size_t i = 0; i < lineage->count; i++) {
        const LineageColumn *column = &lineage->items[i];
        sql_add(&text, "%s %L %L %L%s, ", column->id, column->name, column->declared, column->mark,
                column->doubtful ? "?" : "");
    }
    sql_add(&text, "; %s", texts_join(arena, &lineage->rules, " "));
    return sql_finish(&text, arena);
}

Lineage lineage_unpack(const char *packed, Arena *arena)
{
    Lineage lineage = {0};
    Token token = token_first(packed ? packed : "", TOKENS_BRACKETS);
    for (; token.kind == TOKEN_WORD; token = token_next(token)) {
        LineageColumn *column = LIST_PUSH(arena, lineage);
        const char **const fields[] = {&column->id, &column->name, &column->declared, &column->mark};
        for (size_t i = 0; i < COUNT_OF(fields); i++, token = token_next(token)) {
            if (i > 0 && token.kind != TOKEN_STRING)
                return (Lineage){0};
            *fields[i] = token_value(token, arena);
        }
        column->doubtful = token_is(token, "?");
        token = column->doubtful ? token_next(token) : token;
    }
    for (token = token_next(token); token.kind == TOKEN_WORD; token = token_next(token))
        texts_add(arena, &lineage.rules, token_value(token, arena));
    return lineage;
}

const LineageColumn *lineage_find(const Lineage *lineage, const char *name)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (text_equal(lineage->items[i].name, name))
            return &lineage->items[i];
    return NULL;
}

static const LineageColumn *find_id(const Lineage *lineage, const char *id)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (text_equal(lineage->items[i].id, id))
            return &lineage->items[i];
    return NULL;
}

/* A new column of the same name takes the place of one that is gone. */
const LineageColumn *lineage_follow(const Lineage *earlier, const Lineage *now, const char *name)
{
    const LineageColumn *was = lineage_find(earlier, name);
    const LineageColumn *same = was ? find_id(now, was->id) : NULL;
    const LineageColumn *same_name = lineage_find(now, name);
    return same ? same : same_name && !(was && find_id(earlier, same_name->id)) ? same_name : NULL;
}

static const char *hash_rule(Rule rule, const TextList *identity, Arena *arena)
{
    const Value text = value_string(texts_join(arena, identity, "\n"));
    return arena_format(arena, "%c%08" PRIx32, (char)rule, (uint32_t)XXH3_64bits(text.data, text.size));
}

bool lineage_has_rule(const Lineage *lineage, Rule rule, const TextList *identity)
{
    Arena arena = {0};
    const bool found = texts_find(&lineage->rules, hash_rule(rule, identity, &arena)) != NOT_FOUND;
    arena_free(&arena);
    return found;
}

static void add_rule(TextList *rules, Rule rule, const char *identity, Arena *arena)
{
    texts_add(arena, rules, hash_rule(rule, &(TextList){&identity, 1}, arena));
}

const char *lineage_plain_sql(const Session *session, const char *sql, Arena *arena)
{
    Buffer text = {0};
    for (Token token = token_first(sql ? sql : "", session->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token))
        buffer_format(&text, token.kind == TOKEN_STRING ? "'%s' " : "%s ", token_value(token, arena));
    return buffer_finish(&text, arena);
}

static TextList list_rules(const Session *source, const Table *table, Arena *arena)
{
    TextList rules = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (column->not_null)
            add_rule(&rules, RULE_NOT_NULL, column->name, arena);
        if (!column->generated)
            continue;
        add_rule(&rules, RULE_GENERATED, column->name, arena);
        add_rule(&rules, RULE_EXPRESSION,
                 arena_format(arena, "%s%s", lineage_plain_sql(source, column->generated, arena),
                              column->functions ? column->functions : ""),
                 arena);
    }
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        const TextList columns = index_columns(index, arena);
        if (index->unique && index_is_plain(index))
            texts_add(arena, &rules, hash_rule(RULE_UNIQUE, &columns, arena));
        else if (index->unique && index->name)
            add_rule(&rules, RULE_UNIQUE_INDEX, text_lower(arena, index->name), arena);
    }
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        texts_add(arena, &rules, hash_rule(RULE_FOREIGN_KEY, &table->foreign_keys.items[i].columns, arena));
    for (size_t i = 0; i < table->checks.count; i++)
        add_rule(&rules, RULE_CHECK, lineage_plain_sql(source, table->checks.items[i].sql, arena), arena);
    for (size_t i = 0; i < table->properties.count; i++)
        if (table->properties.items[i].undo && table->properties.items[i].restricts)
            add_rule(&rules, RULE_PROPERTY, lineage_plain_sql(source, table->properties.items[i].tail, arena),
                     arena);
    for (size_t i = 0; i < table->types.count; i++)
        add_rule(&rules, RULE_TYPE, table->types.items[i].sql, arena);
    for (size_t i = 0; i < table->type_fingerprints.count; i++)
        add_rule(&rules, RULE_TYPE, table->type_fingerprints.items[i].sql, arena);
    return rules;
}

bool lineage_locate(Session *source, const Name *changes, Arena *arena, TriggerLocation *location,
                    Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    *location = (TriggerLocation){0};
    return !changes->name || !capture || !capture->locate ||
           capture->locate(source, changes, arena, location, error);
}

bool lineage_mark(Session *source, const Name *changes, const Table *table, Arena *arena, Lineage *lineage,
                  Error *error)
{
    TriggerLocation location;
    if (!lineage_locate(source, changes, arena, &location, error))
        return false;
    for (size_t i = 0; i < lineage->count; i++) {
        const size_t at = texts_find(&location.columns, lineage->items[i].name);
        lineage->items[i].mark = at < location.marks.count && name_equal(&location.table, &table->name)
                                     ? location.marks.items[at]
                                     : "";
    }
    return true;
}

static void inherit(LineageColumn *column, const LineageColumn *was)
{
    column->id = was->id;
    column->doubtful = was->doubtful;
}

/* Returns whether any mark matched. */
static bool match_marks(const Lineage *earlier, Lineage *lineage)
{
    bool any = false;
    for (size_t i = 0; i < lineage->count; i++) {
        for (size_t e = 0; *lineage->items[i].mark && e < earlier->count; e++) {
            if (!text_equal(earlier->items[e].mark, lineage->items[i].mark))
                continue;
            inherit(&lineage->items[i], &earlier->items[e]);
            any = true;
        }
    }
    return any;
}

bool lineage_trace(Session *source, const Name *changes, const Table *table, const char *packed, Arena *arena,
                   Lineage *lineage, Error *error)
{
    const Lineage earlier = lineage_unpack(packed, arena);
    *lineage = (Lineage){.rules = list_rules(source, table, arena)};
    for (size_t i = 0; i < table->columns.count; i++)
        *LIST_PUSH(arena, *lineage) = (LineageColumn){.name = table->columns.items[i].name,
                                                      .declared = table->columns.items[i].declared};
    if (!lineage_mark(source, changes, table, arena, lineage, error))
        return false;
    const bool marks_match = match_marks(&earlier, lineage);
    for (size_t i = 0; i < lineage->count; i++) {
        LineageColumn *column = &lineage->items[i];
        const LineageColumn *same_name = lineage_find(&earlier, column->name);
        if (column->id)
            continue;
        if (same_name && !find_id(lineage, same_name->id)) {
            inherit(column, same_name);
        } else {
            column->id = text_random(arena, ID_DIGITS);
            column->doubtful = !marks_match;
        }
    }
    return true;
}
