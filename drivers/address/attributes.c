#include "drivers/address/attributes.h"

#include "base/text.h"

#include <string.h>

/* Returns what follows the closing brace, or NULL where there is none. */
static const char *read_braced(const char *at, Buffer *value)
{
    for (at++; *at; at++) {
        if (*at == '}' && *++at != '}')
            return at;
        buffer_add_char(value, *at);
    }
    return NULL;
}

bool attributes_parse(const char *text, Arena *arena, Attributes *attributes, Error *error)
{
    *attributes = (Attributes){0};
    for (const char *at = text; *(at += strspn(at, "; \t"));) {
        const size_t key_size = strcspn(at, "=;");
        if (at[key_size] != '=')
            return FAIL(error, MSG_SERVER_NAME,
                        "part %zu of the connection string is not of the form KEY=value",
                        attributes->count + 1);
        const char *key = text_trim(arena, at, key_size);
        at += key_size + 1;
        at += strspn(at, " \t");

        if (*at != '{') {
            const size_t size = strcspn(at, ";");
            attributes_set(attributes, arena, key, text_trim(arena, at, size));
            at += size;
            continue;
        }
        Buffer value = {0};
        at = read_braced(at, &value);
        attributes_set(attributes, arena, key, buffer_finish(&value, arena))->braced = true;
        if (!at)
            return FAIL(error, MSG_SERVER_NAME,
                        "the value of %s in the connection string has no closing brace", key);
    }
    return true;
}

static Attribute *find(const Attributes *attributes, const char *key)
{
    for (size_t i = 0; i < attributes->count; i++)
        if (text_equal_fold(attributes->items[i].key, key))
            return &attributes->items[i];
    return NULL;
}

const char *attributes_get(const Attributes *attributes, const char *key)
{
    const Attribute *attribute = find(attributes, key);
    return attribute && *attribute->value ? attribute->value : NULL;
}

Attribute *attributes_set(Attributes *attributes, Arena *arena, const char *key, const char *value)
{
    Attribute *attribute = find(attributes, key);
    if (!attribute)
        attribute = LIST_PUSH(arena, *attributes);
    *attribute = (Attribute){key, value, *value == '{' || strchr(value, ';')};
    return attribute;
}

void attributes_set_all(Attributes *attributes, Arena *arena, const Attribute *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        attributes_set(attributes, arena, items[i].key, items[i].value);
}

void attributes_set_password(Attributes *attributes, Arena *arena, const char *password)
{
    attributes_set(attributes, arena, find(attributes, "Password") ? "Password" : "PWD", password)->braced =
        true;
}

const char *attributes_text(const Attributes *attributes, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; i < attributes->count; i++) {
        const Attribute *attribute = &attributes->items[i];
        buffer_separate(&text, ";");
        buffer_format(&text, "%s=%s", attribute->key, attribute->braced ? "{" : "");
        for (const char *c = attribute->value; *c; c++) {
            if (*c == '}' && attribute->braced)
                buffer_add_char(&text, '}');
            buffer_add_char(&text, *c);
        }
        if (attribute->braced)
            buffer_add_char(&text, '}');
    }
    return buffer_finish(&text, arena);
}
