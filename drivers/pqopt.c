#include "drivers/pqopt.h"

#include "base/text.h"

#include <string.h>

#define BLANKS " \t\n\r\f\v"

/* Returns what follows it, or NULL where its quote is never closed. */
static const char *read_value(const char *at, Buffer *value)
{
    const bool is_quoted = *at == '\'';
    for (at += is_quoted; *at && !strchr(is_quoted ? "'" : BLANKS, *at); at++) {
        at += *at == '\\' && at[1];
        buffer_add_char(value, *at);
    }
    return !is_quoted ? at : *at ? at + 1 : NULL;
}

bool pqopt_parse(const char *text, Arena *arena, Attributes *options, Error *error)
{
    *options = (Attributes){0};
    for (const char *at = text; *(at += strspn(at, BLANKS));) {
        const size_t key_size = strcspn(at, "=" BLANKS);
        const char *key = arena_copy(arena, at, key_size);
        Buffer value = {0};
        at += key_size + strspn(at + key_size, BLANKS);
        at = *at == '=' ? read_value(at + 1 + strspn(at + 1, BLANKS), &value) : NULL;
        attributes_set(options, arena, key, buffer_finish(&value, arena));
        if (!at) {
            error_set(error, MSG_SERVER_NAME, "part %zu of pqopt is not of the form key=value",
                      options->count);
            return FAIL_ADVISING(error, "Put a value that has blanks between apostrophes.");
        }
    }
    return true;
}

void pqopt_put(Attributes *attributes, const Attributes *options, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; i < options->count; i++) {
        const Attribute *option = &options->items[i];
        if (!*option->value)
            continue;
        buffer_separate(&text, " ");
        buffer_format(&text, "%s='", option->key);
        for (const char *c = option->value; *c; c++)
            buffer_format(&text, *c == '\'' || *c == '\\' ? "\\%c" : "%c", *c);
        buffer_add_char(&text, '\'');
    }
    const bool is_empty = text.size == 0;
    attributes_set(attributes, arena, PQOPT, buffer_finish(&text, arena))->braced = !is_empty;
}
