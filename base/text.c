#include "base/text.h"

#include "base/clock.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <xxhash.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_equal_fold(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_fold(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_fold(const char *text, const char *suffix)
{
    const size_t size = strlen(text);
    const size_t suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal_fold(text + size - suffix_size, suffix);
}

bool text_contains_fold(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_starts_fold(text, part))
            return true;
    return false;
}

static char *shift_letters(Arena *arena, const char *text, char from, char to)
{
    char *copy = arena_copy(arena, text, strlen(text));
    for (char *c = copy; *c; c++)
        if (*c >= from && *c < from + 26)
            *c = (char)(*c - from + to);
    return copy;
}

const char *text_find_unquoted(const char *text, char mark)
{
    for (bool in_quotes = false; *text && (in_quotes || *text != mark); text++)
        in_quotes = in_quotes != (*text == '"');
    return text;
}

char *text_lower(Arena *arena, const char *text)
{
    return shift_letters(arena, text, 'A', 'a');
}

char *text_upper(Arena *arena, const char *text)
{
    return shift_letters(arena, text, 'a', 'A');
}

char *text_trim(Arena *arena, const char *text, size_t size)
{
    for (; size > 0 && char_is_space(*text); size--)
        text++;
    while (size > 0 && char_is_space(text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

bool char_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool char_is_word(char c)
{
    return char_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

void texts_add(Arena *arena, TextList *list, const char *text)
{
    *LIST_PUSH(arena, *list) = text;
}

size_t texts_find(const TextList *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i], text))
            return i;
    return NOT_FOUND;
}

const char *texts_join(Arena *arena, const TextList *list, const char *separator)
{
    Buffer joined = {0};
    for (size_t i = 0; i < list->count; i++)
        buffer_format(&joined, "%s%s", i ? separator : "", list->items[i]);
    return buffer_finish(&joined, arena);
}

void hex_encode(Buffer *out, const char *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = buffer_reserve(out, 2 * size);
    for (size_t i = 0; i < size; i++) {
        hex[2 * i] = digits[(unsigned char)data[i] >> 4];
        hex[2 * i + 1] = digits[data[i] & 0xF];
    }
    buffer_advance(out, 2 * size);
}

static int hex_digit(char c)
{
    if (char_is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

bool hex_decode(const char *hex, size_t size, char *out)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        const int high = hex_digit(hex[i]);
        const int low = hex_digit(hex[i + 1]);
        if (high < 0 || low < 0)
            return false;
        out[i / 2] = (char)(high << 4 | low);
    }
    return size % 2 == 0;
}

char *text_random(Arena *arena, size_t size)
{
    Buffer hex = {0};
    while (hex.size < size) {
        /* Tokens must differ, not be secret, so the clock stands in where the kernel has no entropy call. */
        uint64_t bits = 0;
        if (getentropy(&bits, sizeof bits) != 0) {
            const int64_t seed[] = {clock_now(), clock_ticks(), getpid(), (int64_t)hex.size};
            bits = XXH3_64bits(seed, sizeof seed);
        }
        hex_encode(&hex, (const char *)&bits, sizeof bits);
    }
    buffer_truncate(&hex, size);
    return buffer_finish(&hex, arena);
}

const char *text_shell_word(Arena *arena, const char *text)
{
    bool plain = *text != '\0';
    for (const char *c = text; *c; c++)
        plain = plain && (char_is_word(*c) || strchr("-./:@%+,=", *c));
    if (plain)
        return text;

    Buffer word = {0};
    buffer_add_char(&word, '\'');
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            buffer_add(&word, "'\\'");
        buffer_add_char(&word, *c);
    }
    buffer_add_char(&word, '\'');
    return buffer_finish(&word, arena);
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
