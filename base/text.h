/* Strings and bytes. Nothing here depends on a locale: letter case means ASCII letter case. */
#ifndef DPR_BASE_TEXT_H
#define DPR_BASE_TEXT_H

#include "base/unicode.h"

typedef struct TextList {
    const char **items;
    size_t count;
} TextList;

/* Two NULLs are equal. */
bool text_equal(const char *a, const char *b);
bool text_equal_fold(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_starts_fold(const char *text, const char *prefix);
bool text_ends_fold(const char *text, const char *suffix);
bool text_contains_fold(const char *text, const char *part);
/* The first `mark` outside double quotes, or the end. */
const char *text_find_unquoted(const char *text, char mark);
char *text_lower(Arena *arena, const char *text);
char *text_upper(Arena *arena, const char *text);
char *text_trim(Arena *arena, const char *text, size_t size);

static inline bool char_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool char_is_space(char c);
/* A letter, digit or underscore, or part of a character beyond ASCII. */
bool char_is_word(char c);

void texts_add(Arena *arena, TextList *list, const char *text);
size_t texts_find(const TextList *list, const char *text);
const char *texts_join(Arena *arena, const TextList *list, const char *separator);

void hex_encode(Buffer *out, const char *data, size_t size);
/* Writes size / 2 bytes. `out` may be `hex`. */
MUST_CHECK bool hex_decode(const char *hex, size_t size, char *out);

/* `size` random lower-case hexadecimal digits. */
char *text_random(Arena *arena, size_t size);
/* Quotes the text for a POSIX shell where necessary, for commands that dpr prints. */
const char *text_shell_word(Arena *arena, const char *text);
/* "s", unless the count is one. */
const char *text_plural(int64_t count);

#endif
