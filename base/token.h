/* Splits SQL into tokens, far enough to tell words and punctuation from what is quoted or commented out. */
#ifndef DPR_BASE_TOKEN_H
#define DPR_BASE_TOKEN_H

#include "base/text.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD, /* also numbers */
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_SYMBOL /* one character */
} TokenKind;

typedef enum TokenRules {
    TOKENS_BRACKETS, /* [name] and `name` */
    TOKENS_DOLLARS,  /* $tag$text$tag$, E'text' and nested comments */
    TOKENS_BACKTICKS /* `name`, and comments after # or after -- and a blank */
} TokenRules;

typedef struct Token {
    TokenKind kind;
    const char *start;
    const char *end;
    TokenRules rules;
} Token;

/* Blanks and comments are skipped. A quote that is never closed runs to the end. */
Token token_first(const char *sql, TokenRules rules);
Token token_next(Token token);
/* As token_first(), but a lone CR also ends a line. Each one before the token is replaced by LF. */
Token token_first_in_file(char *sql, TokenRules rules);

/* Whether the token is this word, in any letter case, or this symbol. */
bool token_is(Token token, const char *text);
/* Whether the token is one of these words, which are separated by blanks. */
bool token_is_among(Token token, const char *words);
/* For "(", the matching ")" or the end. Any other token is returned unchanged. */
Token token_closing(Token token);
/* The deepest nesting of parentheses. */
size_t token_depth(const char *sql, TokenRules rules);
/* The token's text without its quotes. */
const char *token_value(Token token, Arena *arena);
/* The tokens from `first` up to, and without, `end`. Comments become blanks. */
const char *token_span(Token first, Token end, Arena *arena);

#endif
