#include "drivers/address/secrets.h"

#include "base/text.h"

#include <string.h>

bool secrets_include_key(const char *key)
{
    /* With the usual misspellings: a driver ignores such a key, and the name would be shown with it. */
    static const char *const parts[] = {"passw", "passphrase", "pwd",      "pasw",   "pssw",   "pswd",
                                        "psasw", "passord",    "passowrd", "passsw", "assword"};
    static const char *const endings[] = {"secret", "secretkey", "secret_key", "token", "apikey", "api_key"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_contains_fold(key, parts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_fold(key, endings[i]))
            return true;
    return text_equal_fold(key, "pass") || text_equal_fold(key, "pw") || text_equal_fold(key, "psw");
}

bool secrets_appear_in(const char *text)
{
    static const char *const words[] = {"password", "passwd", "pwd"};
    for (const char *at = text; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const char *rest = text_starts_fold(at, words[i]) ? at + strlen(words[i]) : "";
            if (rest[strspn(rest, " \t")] == '=')
                return true;
        }
    }
    return false;
}

/* SCHEME://USER:PASSWORD@, where the marks after the scheme may be mistyped and the password may hold
 * anything. */
static bool has_url_login(const char *text, const char *end_of_word)
{
    for (const char *at = text; at < end_of_word; at++) {
        if (at == text || !(text_starts(at, ":/") || (text_starts(at, "//") && char_is_word(at[-1]))))
            continue;
        const char *colon = strchr(at + 1, ':');
        return colon && colon < end_of_word && strchr(colon, '@');
    }
    return false;
}

/* USER:PASSWORD@ with a password that a list or a pair would be split at, so that no message could mask it.
 */
static bool has_divided_login(const char *text, const char *end_of_word)
{
    const char *at = strrchr(text, '@');
    const char *mark = text + strcspn(text, ":;/");
    return at && mark > text && mark < at && at < end_of_word && mark + strcspn(mark, "=,") < at;
}

static bool has_secret_setting(const char *text)
{
    const bool blanks_separate = text_starts(text, "host=") || text_starts(text, "dbname=") ||
                                 text_starts_fold(text, "DSN=") || text_starts_fold(text, "Driver=");
    const char *separators = blanks_separate ? ";?&, " : ";?&";
    const char *end = text + strcspn(text, "'\"");
    Arena arena = {0};
    bool found = false;
    for (const char *at = text; !found && at < end; at += strcspn(at, separators), at += at < end) {
        const size_t size = strcspn(at, "=;?&");
        found = at[size] == '=' && (at > text || strchr(at, ';')) &&
                secrets_include_key(text_trim(&arena, at, size));
    }
    arena_free(&arena);
    return found;
}

static bool starts_server_name(const char *text)
{
    const char *end_of_word = text + strcspn(text, " \t\n'\"(");
    return text + strcspn(text, "=:/?;") < end_of_word &&
           (has_url_login(text, end_of_word) || has_divided_login(text, end_of_word) ||
            has_secret_setting(text));
}

/* It may be the second half of a pair, as in TABLE=NEWNAME. */
bool secrets_in_server_name(const char *text)
{
    const size_t first = strcspn(text, "= '\"");
    return starts_server_name(text) || (text[first] == '=' && starts_server_name(text + first + 1));
}

/* In SQL, :: is a cast, and an @ that starts a variable or an operator follows another operator. */
bool secrets_given_as_sql(const char *text)
{
    const char *mark = text;
    while (char_is_word(*mark) || *mark == '.' || *mark == '-')
        mark++;
    const char *at = strrchr(text, '@');
    return mark > text && *mark && strchr(":;/", *mark) && mark[1] != ':' && at && at > mark + 1 &&
           at < text + strcspn(text, " \t\n'\"(") && !strchr("<>=+-*/", at[-1]) && char_is_word(at[1]);
}

static size_t harmless_size(const char *typed)
{
    static const char *const options[] = {"--password", "--passwd", "--pass", "--pwd"};
    const size_t first = strcspn(typed, ":=");
    const char *at = strchr(typed, '@');
    const char *option = strstr(typed, " -");
    size_t size = first + (typed[first] != '\0');
    if (typed[0] == '-' && typed[1] && typed[1] != '-' && !char_is_digit(typed[1]))
        return strlen("-p");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (text_starts_fold(typed, options[i]))
            return strlen(options[i]);
    if (option && (size_t)(option - typed) < size)
        size = (size_t)(option - typed);
    if (!at)
        return size;
    /* Without a mark that ends the user's name, any part of what precedes the @ may be the password. */
    const size_t user = strcspn(typed, "/:=;,%\\| @");
    return typed + user < at ? user + 1 : 0;
}

const char *secrets_excerpt(const char *typed, size_t longest, Arena *arena)
{
    const size_t harmless = harmless_size(typed);
    const size_t size = utf8_prefix(typed, harmless < longest ? harmless : longest);
    return arena_format(arena, "%.*s%s", (int)size, typed, typed[size] ? "..." : "");
}

Attributes secrets_remove(const Attributes *attributes, Arena *arena, bool *removed)
{
    Attributes kept = {0};
    for (size_t i = 0; i < attributes->count; i++)
        if (!secrets_include_key(attributes->items[i].key))
            *LIST_PUSH(arena, kept) = attributes->items[i];
    *removed = *removed || kept.count < attributes->count;
    return kept;
}
