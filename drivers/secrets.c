#include "drivers/secrets.h"

#include "base/text.h"
#include "drivers/pqopt.h"
#include "drivers/url.h"

#include <string.h>

bool secrets_include_key(const char *key)
{
    static const char *const parts[] = {"password", "passwd", "passphrase", "pwd"};
    static const char *const endings[] = {"secret", "secretkey", "secret_key", "token", "apikey", "api_key"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (text_contains_fold(key, parts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_fold(key, endings[i]))
            return true;
    return text_equal_fold(key, "pass");
}

bool secrets_appear_in(const char *text)
{
    static const char *const words[] = {"password", "pwd"};
    for (const char *at = text; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const char *rest = text_starts_fold(at, words[i]) ? at + strlen(words[i]) : "";
            if (rest[strspn(rest, " \t")] == '=')
                return true;
        }
    }
    return false;
}

static Attributes without_secrets(const Attributes *attributes, Arena *arena, bool *dropped)
{
    Attributes kept = {0};
    for (size_t i = 0; i < attributes->count; i++)
        if (!secrets_include_key(attributes->items[i].key))
            *LIST_PUSH(arena, kept) = attributes->items[i];
    *dropped = *dropped || kept.count < attributes->count;
    return kept;
}

/* The rest of pqopt stays, as it may be what asks for TLS. */
bool secrets_remove(const Attributes *attributes, Arena *arena, Attributes *shown, bool *dropped,
                    Error *error)
{
    const char *typed = attributes_get(attributes, PQOPT);
    Attributes options = {0};
    bool has_secret_option = false;
    if (typed && !pqopt_parse(typed, arena, &options, error))
        return false;
    options = without_secrets(&options, arena, &has_secret_option);
    *dropped = has_secret_option;
    *shown = without_secrets(attributes, arena, dropped);
    if (has_secret_option)
        pqopt_put(shown, &options, arena);
    return true;
}

static const char *without_secrets_in_name(const char *name, Arena *arena, Error *error)
{
    Url url;
    Attributes typed;
    Attributes shown;
    bool dropped = false;
    const size_t key_size = strcspn(name, "=/");
    if (name[key_size] == '=') {
        if (!attributes_parse(name, arena, &typed, error) ||
            !secrets_remove(&typed, arena, &shown, &dropped, error))
            return NULL;
        return dropped ? attributes_text(&shown, arena) : name;
    }
    if (!strstr(name, "://") || text_contains_fold(arena_copy(arena, name, key_size), "sqlite:"))
        return name;
    return !url_parse(name, arena, &url, error) ? NULL : url.has_secret ? url.shown : name;
}

const char *secrets_hide(const char *name, Arena *arena)
{
    Error malformed = {0};
    const char *shown = without_secrets_in_name(name, arena, &malformed);
    error_clear(&malformed);
    return shown && !secrets_appear_in(shown) ? shown : "(a malformed name)";
}
