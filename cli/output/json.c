#include "cli/output/json.h"

#include "base/datetime.h"
#include "catalog/rows.h"
#include "cli/output/display.h"

#include <stdlib.h>
#include <string.h>

/* JSON holds only UTF-8, and a file's name or a server's message may be anything. */
json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    if (utf8_is_valid(text, strlen(text)))
        return json_string(text);
    Buffer escaped = {0};
    display_escape(&escaped, text, strlen(text), ESCAPE_PARAGRAPH);
    json_t *string = json_string(buffer_text(&escaped));
    buffer_free(&escaped);
    return string;
}

json_t *number_json(int64_t number)
{
    return number == NO_NUMBER ? json_null() : json_integer(number);
}

json_t *time_json(int64_t time, Arena *arena)
{
    return text_json(time == NO_NUMBER ? NULL : instant_text(arena, time));
}

json_t *object_json(const JsonField *fields, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}
