#include "cli/cl.h"

#include "base/text.h"

#include <string.h>

enum {
    DEEPEST_LIST = 3
};

typedef struct Reader {
    const char *at;
    Place place;
    Arena *arena;
    Error *error;
} Reader;

bool cl_is_special(const ClItem *item)
{
    return item->text && !item->quoted && item->text[0] == '*';
}

bool cl_fail_at(Place place, Error *error)
{
    if (place.line > 1)
        error_prefix(error, "line %zu, column %zu", place.line, place.column);
    else if (place.line == 1)
        error_prefix(error, "column %zu", place.column);
    return false;
}

static bool refuse(const Reader *reader, Place place, const char *why)
{
    error_set(reader->error, MSG_USAGE, "%s", why);
    return cl_fail_at(place, reader->error);
}

static void advance_to(Reader *reader, const char *end)
{
    for (; reader->at < end; reader->at++) {
        if (*reader->at == '\n')
            reader->place = (Place){reader->place.line + 1, 1};
        else
            reader->place.column += utf8_length(reader->at, 1);
    }
}

static bool skip_blanks(Reader *reader)
{
    while (char_is_space(*reader->at) || text_starts(reader->at, "/*")) {
        const char *end = reader->at + 1;
        if (*reader->at == '/') {
            end = strstr(reader->at + 2, "*/");
            if (!end)
                return refuse(reader, reader->place, "this comment is never closed");
            end += 2;
        }
        advance_to(reader, end);
    }
    return true;
}

/* Within a word, a slash and a star are a comment only before a blank or a second star: LIB, slash, *ALL is a
 * name. */
static bool ends_word(const char *at)
{
    return !*at || char_is_space(*at) || *at == '(' || *at == ')' ||
           (text_starts(at, "/*") && (char_is_space(at[2]) || at[2] == '*'));
}

/* The quote that closes the one at `at`, or NULL. Two in a row stand for one. */
static const char *closing_quote(const char *at)
{
    const char *end = strchr(at + 1, *at);
    while (end && end[1] == *at)
        end = strchr(end + 2, *at);
    return end;
}

static bool read_string(Reader *reader, ClItem *item)
{
    const char *end = closing_quote(reader->at);
    if (!end)
        return refuse(reader, item->place, "this apostrophe is never closed");
    Buffer text = {0};
    for (const char *c = reader->at + 1; c < end; c += *c == '\'' ? 2 : 1)
        buffer_add_char(&text, *c);
    item->text = buffer_finish(&text, reader->arena);
    item->quoted = true;
    advance_to(reader, end + 1);
    return ends_word(reader->at) ||
           refuse(reader, reader->place,
                  "text follows a closing apostrophe; within a string, write '' for one");
}

static bool read_word(Reader *reader, ClItem *item)
{
    const char *start = reader->at;
    while (!ends_word(reader->at)) {
        const char *last = *reader->at == '"' ? closing_quote(reader->at) : reader->at;
        if (!last)
            return refuse(reader, reader->place, "this double quote is never closed");
        if (*last == ',')
            return refuse(reader, reader->place, "blanks separate the values of a list, not commas");
        if (*last == '\'')
            return refuse(reader, reader->place, "an apostrophe stands in the middle of a value");
        advance_to(reader, last + 1);
    }
    item->text = arena_copy(reader->arena, start, (size_t)(reader->at - start));
    return true;
}

static bool read_items(Reader *reader, size_t depth, ClList *list);

static bool read_list(Reader *reader, size_t depth, ClList *list)
{
    const Place opened = reader->place;
    if (depth == DEEPEST_LIST)
        return refuse(reader, opened, "lists are nested more than three deep");
    advance_to(reader, reader->at + 1);
    if (!read_items(reader, depth + 1, list))
        return false;
    if (*reader->at != ')')
        return refuse(reader, opened, "this parenthesis is never closed");
    advance_to(reader, reader->at + 1);
    return true;
}

static bool read_item(Reader *reader, size_t depth, ClItem *item)
{
    item->place = reader->place;
    if (*reader->at == '\'')
        return read_string(reader, item);
    if (*reader->at == '(')
        return read_list(reader, depth, &item->list);
    if (!read_word(reader, item))
        return false;
    if (*reader->at != '(')
        return true;
    if (depth > 0)
        return refuse(reader, item->place,
                      "a keyword stands inside parentheses; close them, or put the value in apostrophes");
    item->keyword = text_upper(reader->arena, item->text);
    item->text = NULL;
    return read_list(reader, depth, &item->list);
}

static bool read_items(Reader *reader, size_t depth, ClList *list)
{
    while (skip_blanks(reader)) {
        if (!*reader->at || *reader->at == ')')
            return true;
        if (!read_item(reader, depth, LIST_PUSH(reader->arena, *list)))
            return false;
    }
    return false;
}

bool cl_read(const char *text, Place start, Arena *arena, ClList *parameters, Error *error)
{
    Reader reader = {text, start, arena, error};
    *parameters = (ClList){0};
    return read_items(&reader, 0, parameters) &&
           (!*reader.at || refuse(&reader, reader.place, "this parenthesis closes nothing"));
}
