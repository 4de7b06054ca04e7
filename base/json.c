#include "base/json.h"

#include "base/number.h"
#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static size_t string_size(const char *at, const char *end)
{
    const char *c = at + 1;
    for (; c < end && *c != '"'; c++)
        c += *c == '\\' && c + 1 < end;
    return (size_t)(c - at) + (c < end);
}

static size_t number_size(const char *at, const char *end)
{
    const char *c = at;
    while (c < end && *c && strchr("0123456789+-.eE", *c))
        c++;
    return (size_t)(c - at);
}

static bool is_json_number(const char *at, size_t size, Decimal *decimal)
{
    const char *digits = at + (*at == '-');
    const char *point = memchr(at, '.', size);
    return decimal_parse(at, size, decimal) && char_is_digit(digits[0]) &&
           !(digits[0] == '0' && char_is_digit(digits[1])) && (!point || char_is_digit(point[1]));
}

/*
 * jansson holds numbers as 64-bit integers and doubles, which would refuse or blur long ones. So it is given
 * each number as a one-string array, and each real string with a leading mark that no such string has.
 */
static json_t *parse(const char *text, size_t size, size_t flags, json_error_t *problem)
{
    Buffer masked = {0};
    const char *const end = text + size;
    for (const char *at = text; at < end;) {
        Decimal decimal;
        size_t span = *at == '-' || char_is_digit(*at) ? number_size(at, end) : 1;
        if (*at == '"') {
            span = string_size(at, end);
            buffer_add(&masked, "\"s");
            buffer_append(&masked, at + 1, span - 1);
        } else if ((*at == '-' || char_is_digit(*at)) && is_json_number(at, span, &decimal)) {
            buffer_add(&masked, "[\"");
            decimal_format(&masked, &decimal);
            buffer_add(&masked, "\"]");
        } else {
            buffer_append(&masked, at, span);
        }
        at += span;
    }
    json_t *document =
        json_loadb(buffer_text(&masked), masked.size, flags | JSON_DECODE_ANY | JSON_ALLOW_NUL, problem);
    buffer_free(&masked);
    return document;
}

const char *json_check(const char *text, size_t size, bool as_document)
{
    json_error_t problem;
    json_t *document = parse(text, size, as_document ? JSON_REJECT_DUPLICATES : 0, &problem);
    if (!document)
        return json_error_code(&problem) == json_error_duplicate_key ? "repeats a JSON key" : "is not JSON";
    json_decref(document);
    return NULL;
}

bool json_canonical(Buffer *out, const char *text, size_t size)
{
    json_error_t problem;
    json_t *document = parse(text, size, JSON_REJECT_DUPLICATES, &problem);
    char *sorted = document ? json_dumps(document, JSON_SORT_KEYS | JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    const bool parsed = sorted != NULL;
    if (parsed)
        buffer_add(out, sorted);
    free(sorted);
    json_decref(document);
    return parsed;
}
