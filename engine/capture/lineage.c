#include "engine/capture/lineage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* It reads as one more rule, of no kind. */
#define NOTE " uncompared"
#define DROPPED_PREFIX "IBMSNAP_DROPPED_"

enum {
    ID_DIGITS = 8
};

/*
 * The packed form: id 'name' 'type' 'mark' [?] [* 'collation'] [= 'fill'] [- 'dropped'] for each column, then
 * a semicolon and the rules.
 */
static const SqlSyntax packing = {0};

const char *lineage_pack(const Lineage *lineage, Arena *arena)
{
    Sql text = sql_make(&packing);
    for (size_t i = 0; i < lineage->count + lineage->dropped.count; i++) {
        const bool dropped = i >= lineage->count;
        const LineageColumn *column =
            dropped ? &lineage->dropped.items[i - lineage->count] : &lineage->items[i];
        sql_add(&text, "%s %L %L %L%s", column->id, column->name, column->declared, column->mark,
                column->doubtful ? "?" : "");
        if (column->collation)
            sql_add(&text, " * %L", column->collation);
        if (column->fill)
            sql_add(&text, " = %L", column->fill);
        sql_add(&text, dropped ? " - '%q', " : ", ", column->dropped);
    }
    sql_add(&text, "; %s", texts_join(arena, &lineage->rules, " "));
    return sql_finish(&text, arena);
}

/* Takes the symbol and the string after it, if they are there. */
static const char *take_field(Token *token, const char *symbol, Arena *arena)
{
    const Token value = token_next(*token);
    if (!token_is(*token, symbol) || value.kind != TOKEN_STRING)
        return NULL;
    *token = token_next(value);
    return token_value(value, arena);
}

Lineage lineage_unpack(const char *packed, Arena *arena)
{
    Lineage lineage = {0};
    Token token = token_first(packed ? packed : "", TOKENS_BRACKETS);
    for (; token.kind == TOKEN_WORD; token = token_next(token)) {
        LineageColumn parsed = {0};
        LineageColumn *column = &parsed;
        const char **const fields[] = {&column->id, &column->name, &column->declared, &column->mark};
        for (size_t i = 0; i < COUNT_OF(fields); i++, token = token_next(token)) {
            if (i > 0 && token.kind != TOKEN_STRING)
                return (Lineage){0};
            *fields[i] = token_value(token, arena);
        }
        column->doubtful = token_is(token, "?");
        token = column->doubtful ? token_next(token) : token;
        column->collation = take_field(&token, "*", arena);
        column->fill = take_field(&token, "=", arena);
        const char *dropped = take_field(&token, "-", arena);
        column->dropped = dropped ? strtoll(dropped, NULL, 10) : 0;
        *(dropped ? LIST_PUSH(arena, lineage.dropped) : LIST_PUSH(arena, lineage)) = parsed;
    }
    for (token = token_next(token); token.kind == TOKEN_WORD; token = token_next(token))
        texts_add(arena, &lineage.rules, token_value(token, arena));
    return lineage;
}

const char *lineage_add_note(const char *packed, Arena *arena)
{
    return arena_format(arena, "%s" NOTE, packed);
}

bool lineage_has_note(const char *packed)
{
    return packed && text_ends_fold(packed, NOTE);
}

bool lineage_is_current(const char *member, const char *source)
{
    return text_equal(member, source) ||
           (member && source && text_starts(member, source) && text_equal(member + strlen(source), NOTE));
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

const LineageColumn *lineage_find_id(const Lineage *lineage, const char *id)
{
    const LineageColumn *live = find_id(lineage, id);
    return live ? live
                : find_id(&(Lineage){.items = lineage->dropped.items, .count = lineage->dropped.count}, id);
}

const char *lineage_dropped_name(const Session *source, const LineageColumn *column, bool before,
                                 Arena *arena)
{
    return session_fold(source, arena_format(arena, DROPPED_PREFIX "%s%s", before ? "X" : "", column->id),
                        arena);
}

bool lineage_is_dropped_name(const char *name)
{
    return text_starts_fold(name, DROPPED_PREFIX);
}

const Table *lineage_as_table(const Lineage *lineage, const Table *table, Arena *arena)
{
    Table *earlier = ARENA_NEW(arena, Table);
    *earlier = *table;
    earlier->columns.items = ARENA_ARRAY(arena, Column, lineage->count);
    earlier->columns.count = lineage->count;
    for (size_t i = 0; i < lineage->count; i++)
        earlier->columns.items[i] =
            (Column){.name = lineage->items[i].name, .declared = lineage->items[i].declared};
    return earlier;
}

bool lineage_differ(const Lineage *earlier, const char *was, const Lineage *now, const char *name)
{
    const LineageColumn *first = lineage_find(earlier, was);
    const LineageColumn *second = lineage_find(now, name);
    return first && second && !text_equal(first->id, second->id);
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

static void spell_column(const Table *table, size_t index, const TextList *names, Buffer *text)
{
    const Column *column = &table->columns.items[index];
    buffer_format(text, "[%s %s %s] ", names ? names->items[index] : column->name, column->declared,
                  column->collation ? column->collation : "");
}

const char *lineage_spell_generation(const Session *source, const Table *table, const Column *column,
                                     const TextList *names, Arena *arena)
{
    Buffer text = {0};
    spell_column(table, table_column_index(table, column->name), names, &text);
    for (Token token = token_first(column->generated, source->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        const char *value = token_value(token, arena);
        size_t index = token.kind == TOKEN_STRING ? table->columns.count : table_column_index(table, value);
        for (size_t i = 0; index == NOT_FOUND && i < table->columns.count; i++)
            index = text_equal_fold(table->columns.items[i].name, value) ? i : index;
        if (index < table->columns.count)
            spell_column(table, index, names, &text);
        else
            buffer_format(&text, token.kind == TOKEN_STRING ? "'%s' " : "%s ", value);
    }
    buffer_add(&text, column->functions ? column->functions : "");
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
        add_rule(&rules, RULE_EXPRESSION, lineage_spell_generation(source, table, column, NULL, arena),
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
    column->fill = was->fill;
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
    *lineage = (Lineage){.rules = list_rules(source, table, arena), .dropped = earlier.dropped};
    for (size_t i = 0; i < table->columns.count; i++)
        *LIST_PUSH(arena, *lineage) = (LineageColumn){.name = table->columns.items[i].name,
                                                      .declared = table->columns.items[i].declared,
                                                      .collation = table->columns.items[i].collation};
    if (!lineage_mark(source, changes, table, arena, lineage, error))
        return false;
    const bool marks_match = match_marks(&earlier, lineage);
    for (size_t i = 0; i < lineage->count; i++) {
        LineageColumn *column = &lineage->items[i];
        const LineageColumn *same_name = lineage_find(&earlier, column->name);
        if (column->id)
            continue;
        /* Where the engine's marks hold, a column with another mark is another column. */
        if (same_name && !find_id(lineage, same_name->id) &&
            !(marks_match && *column->mark && *same_name->mark)) {
            inherit(column, same_name);
        } else {
            column->id = text_random(arena, ID_DIGITS);
            column->doubtful = !marks_match;
        }
    }
    return true;
}
