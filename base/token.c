#include "base/token.h"

#include <string.h>

static const char *skip_block_comment(const char *at, bool nested)
{
    size_t depth = 1;
    for (at += 2; *at && depth > 0; at++) {
        if (text_starts(at, "*/")) {
            depth--;
            at++;
        } else if (nested && text_starts(at, "/*")) {
            depth++;
            at++;
        }
    }
    return at;
}

static bool starts_line_comment(const char *at, TokenRules rules)
{
    const bool dashes = at[0] == '-' && at[1] == '-';
    return rules == TOKENS_BACKTICKS ? *at == '#' || (dashes && (!at[2] || char_is_space(at[2]))) : dashes;
}

static const char *skip_blanks(const char *at, TokenRules rules, const char *line_ends)
{
    for (;;) {
        if (char_is_space(*at))
            at++;
        else if (starts_line_comment(at, rules))
            at += strcspn(at, line_ends);
        else if (text_starts(at, "/*"))
            at = skip_block_comment(at, rules == TOKENS_DOLLARS);
        else
            return at;
    }
}

static const char *skip_quoted(const char *at, char closing, bool backslashes)
{
    for (at++; *at; at++) {
        const bool doubled = *at == closing && closing != ']' && at[1] == closing;
        if (doubled || (backslashes && *at == '\\' && at[1]))
            at++;
        else if (*at == closing)
            return at + 1;
    }
    return at;
}

/* Returns NULL where the dollar sign opens no string. */
static const char *skip_dollar_string(const char *at)
{
    size_t tag = 1;
    while (char_is_word(at[tag]))
        tag++;
    if (at[tag++] != '$' || char_is_digit(at[1]))
        return NULL;
    const char *end = at + tag;
    while (*end && strncmp(end, at, tag) != 0)
        end++;
    return *end ? end + tag : end;
}

Token token_first(const char *sql, TokenRules rules)
{
    const char *at = skip_blanks(sql, rules, rules == TOKENS_DOLLARS ? "\r\n" : "\n");
    const bool dollars = rules == TOKENS_DOLLARS;
    const char *dollar_end = dollars && *at == '$' ? skip_dollar_string(at) : NULL;

    if (!*at)
        return (Token){TOKEN_END, at, at, rules};
    if (dollar_end)
        return (Token){TOKEN_STRING, at, dollar_end, rules};
    if (*at == '\'')
        return (Token){TOKEN_STRING, at, skip_quoted(at, '\'', false), rules};
    if (dollars && text_starts_fold(at, "e'"))
        return (Token){TOKEN_STRING, at, skip_quoted(at + 1, '\'', true), rules};
    if (*at == '"' || (!dollars && *at == '`'))
        return (Token){TOKEN_QUOTED_NAME, at, skip_quoted(at, *at, false), rules};
    if (rules == TOKENS_BRACKETS && *at == '[')
        return (Token){TOKEN_QUOTED_NAME, at, skip_quoted(at, ']', false), rules};
    if (!char_is_word(*at))
        return (Token){TOKEN_SYMBOL, at, at + 1, rules};

    const char *end = at;
    while (char_is_word(*end) || *end == '$')
        end++;
    return (Token){TOKEN_WORD, at, end, rules};
}

Token token_first_in_file(char *sql, TokenRules rules)
{
    const char *end = skip_blanks(sql, rules, "\r\n");
    for (char *at = sql; at < end; at++)
        if (at[0] == '\r' && at[1] != '\n')
            *at = '\n';
    return token_first(end, rules);
}

Token token_next(Token token)
{
    return token_first(token.end, token.rules);
}

bool token_is(Token token, const char *text)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           (size_t)(token.end - token.start) == strlen(text) && text_starts_fold(token.start, text);
}

Token token_closing(Token token)
{
    for (size_t depth = token_is(token, "("); depth > 0 && token.kind != TOKEN_END;) {
        token = token_next(token);
        depth += token_is(token, "(");
        depth -= token_is(token, ")");
    }
    return token;
}

size_t token_depth(const char *sql, TokenRules rules)
{
    size_t deepest = 0;
    size_t depth = 0;
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token)) {
        depth += token_is(token, "(");
        depth -= depth > 0 && token_is(token, ")");
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

const char *token_value(Token token, Arena *arena)
{
    const char quote = *token.start;
    if (token.end - token.start < 2 || !strchr("'\"`[", quote))
        return arena_copy(arena, token.start, (size_t)(token.end - token.start));

    Buffer value = {0};
    for (const char *c = token.start + 1; c < token.end - 1; c++) {
        buffer_add_char(&value, *c);
        c += *c == quote && quote != '[';
    }
    return buffer_finish(&value, arena);
}

const char *token_span(Token first, Token end, Arena *arena)
{
    Buffer span = {0};
    const char *last_end = first.start;
    for (Token token = first; token.kind != TOKEN_END && token.start < end.start; token = token_next(token)) {
        if (token.start > last_end)
            buffer_add_char(&span, ' ');
        buffer_append(&span, token.start, (size_t)(token.end - token.start));
        last_end = token.end;
    }
    return buffer_finish(&span, arena);
}

bool token_is_among(Token token, const char *words)
{
    const size_t size = (size_t)(token.end - token.start);
    for (const char *word = words; token.kind != TOKEN_END && *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (length == size && strncasecmp(word, token.start, size) == 0)
            return true;
        word += length;
    }
    return false;
}
