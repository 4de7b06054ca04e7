/* Reads column defaults as SQLColumns reports them, and writes them in standard SQL. */
#include "dialects/generic/generic.h"

#include "base/number.h"

#include <string.h>

static const struct {
    const char *word;
    DefaultKind kind;
} clocks[] = {
    {"CURRENT_TIMESTAMP", DEFAULT_CURRENT_TIMESTAMP},
    {"CURRENT TIMESTAMP", DEFAULT_CURRENT_TIMESTAMP},
    {"CURRENT_TIMESTAMP()", DEFAULT_CURRENT_TIMESTAMP},
    {"now()", DEFAULT_CURRENT_TIMESTAMP},
    {"getdate()", DEFAULT_CURRENT_TIMESTAMP},
    {"SYSTIMESTAMP", DEFAULT_CURRENT_TIMESTAMP},
    {"CURRENT_DATE", DEFAULT_CURRENT_DATE},
    {"CURRENT DATE", DEFAULT_CURRENT_DATE},
};

static const char *without_parentheses(const char *sql, Arena *arena)
{
    const char *bare = text_trim(arena, sql, strlen(sql));
    while (*bare == '(' && token_closing(token_first(bare, TOKENS_BRACKETS)).end == bare + strlen(bare) &&
           text_ends_fold(bare, ")"))
        bare = text_trim(arena, bare + 1, strlen(bare) - 2);
    return bare;
}

static bool read_literal(const char *sql, Value *value, Arena *arena)
{
    const Token token = token_first(sql + text_starts(sql, "N'"), TOKENS_BRACKETS);
    Decimal decimal;
    int64_t integer = 0;
    if (integer_parse(sql, strlen(sql), &integer))
        *value = value_integer(integer);
    else if (decimal_parse(sql, strlen(sql), &decimal))
        *value = value_string(sql);
    else if (token.kind == TOKEN_STRING && token_next(token).kind == TOKEN_END && !strchr(sql, '\\'))
        *value = value_string(token_value(token, arena));
    else
        return false;
    return true;
}

void generic_read_default(const char *sql, Column *column, Arena *arena)
{
    const char *bare = without_parentheses(sql ? sql : "", arena);
    if (!*bare || text_equal_fold(bare, "NULL"))
        return;
    column->default_sql = bare;
    column->default_kind =
        read_literal(bare, &column->default_value, arena) ? DEFAULT_LITERAL : DEFAULT_EXPRESSION;
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (text_equal_fold(bare, clocks[i].word))
            column->default_kind = clocks[i].kind;
}

/*
 * Only numbers, text and the current timestamp are portable. Engines disagree on literals for dates, booleans
 * and bytes, and on defaults for long types.
 */
const char *generic_default_sql(const Session *session, const Column *column, Arena *arena)
{
    const Value *value = &column->default_value;
    const TypeKind kind = column->type.kind;
    const Quirks *quirks = generic_of(session)->quirks;
    if (column->default_kind == DEFAULT_CURRENT_TIMESTAMP && kind == TYPE_TIMESTAMP)
        return !quirks->mysql_defaults    ? "CURRENT_TIMESTAMP"
               : column->default_is_local ? "CURRENT_TIMESTAMP(6)"
                                          : "(UTC_TIMESTAMP(6))";
    if (column->default_kind != DEFAULT_LITERAL || value->class == VALUE_NULL || value->class == VALUE_BYTES)
        return NULL;
    if (kind == TYPE_TEXT && value->class == VALUE_TEXT)
        return !(column->traits & TRAIT_LONG) || quirks->long_text_compares
                   ? session_format(session, arena,
                                    quirks->mysql_defaults && column->type.length == 0 ? "(%L)" : "%L",
                                    value->data)
                   : NULL;
    if (kind < TYPE_INTEGER || kind > TYPE_FLOAT)
        return NULL;
    Buffer text = {0};
    if (value->class == VALUE_TEXT)
        buffer_add(&text, value->data);
    else
        value_show(&text, value);
    return buffer_finish(&text, arena);
}
