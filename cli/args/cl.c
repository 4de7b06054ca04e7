#include "cli/args/cl.h"

#include "base/text.h"

#include <string.h>

enum {
    DEEPEST_LIST = 3
};

typedef struct Reader {
    const char *at;
    Location location;
    Arena *arena;
    Error *error;
    const char *text;
    SourceMap source_map; /* the entries that have not been reached yet */
    bool takes_exec;      /* EXEC(...) may hold a command */
} Reader;

bool cl_is_special(const ClItem *item)
{
    return item->text && !item->quoted && item->text[0] == '*';
}

const char *cl_quote(const char *text, char quote, Arena *arena)
{
    Buffer quoted = {0};
    buffer_add_char(&quoted, quote);
    for (const char *c = text; *c; c++) {
        buffer_add_char(&quoted, *c);
        if (*c == quote)
            buffer_add_char(&quoted, quote);
    }
    buffer_add_char(&quoted, quote);
    return buffer_finish(&quoted, arena);
}

void location_advance(Location *location, const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at++) {
        location->line += *at == '\n';
        location->column = *at == '\n' ? 1 : location->column + utf8_length(at, 1);
    }
}

const char *location_show(Location location, Arena *arena)
{
    return arena_format(arena, "%s, line %zu, column %zu", location.file, location.line, location.column);
}

bool cl_fail_at(Location location, Error *error)
{
    Arena arena = {0};
    if (location.file) {
        if (!text_starts(buffer_text(&error->text), arena_format(&arena, "%s, line ", location.file)))
            error_prefix(error, "%s", location_show(location, &arena));
    } else if (location.line > 1) {
        error_prefix(error, "line %zu, column %zu", location.line, location.column);
    } else if (location.line == 1) {
        error_prefix(error, "column %zu", location.column);
    }
    arena_free(&arena);
    return false;
}

static bool refuse(const Reader *reader, Location location, const char *why)
{
    error_set(reader->error, MSG_USAGE, "%s", why);
    return cl_fail_at(location, reader->error);
}

static void advance_to(Reader *reader, const char *end)
{
    SourceMap *source_map = &reader->source_map;
    for (; source_map->count > 0 && reader->text + source_map->items->offset <= end;
         source_map->items++, source_map->count--) {
        reader->at = reader->text + source_map->items->offset;
        reader->location = source_map->items->location;
    }
    location_advance(&reader->location, reader->at, (size_t)(end - reader->at));
    reader->at = end;
}

static bool skip_blanks(Reader *reader)
{
    while (char_is_space(*reader->at) || text_starts(reader->at, "/*")) {
        const char *end = reader->at + 1;
        if (*reader->at == '/') {
            end = strstr(reader->at + 2, "*/");
            if (!end)
                return refuse(reader, reader->location, "this comment is never closed");
            end += 2;
        }
        advance_to(reader, end);
    }
    return true;
}

/*
 * Within a word, a slash and a star open a comment only before a blank or a second star, so that a generic
 * name such as library, slash, *ALL is still a name.
 */
static bool ends_word(const char *at)
{
    return !*at || char_is_space(*at) || *at == '(' || *at == ')' ||
           (text_starts(at, "/*") && (char_is_space(at[2]) || at[2] == '*'));
}

/* The quote that closes the one at `at`, or NULL. A doubled quote is an escaped one. */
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
        return refuse(reader, item->location, "this apostrophe is never closed");
    Buffer text = {0};
    for (const char *c = reader->at + 1; c < end; c += *c == '\'' ? 2 : 1)
        buffer_add_char(&text, *c);
    item->text = buffer_finish(&text, reader->arena);
    item->quoted = true;
    advance_to(reader, end + 1);
    return ends_word(reader->at) ||
           refuse(reader, reader->location,
                  "text follows a closing apostrophe; within a string, write '' for one");
}

/* X'0A' */
static bool read_hexadecimal(Reader *reader, ClItem *item)
{
    advance_to(reader, reader->at + 1);
    if (!read_string(reader, item))
        return false;
    const size_t size = strlen(item->text);
    char *bytes = arena_array(reader->arena, size / 2 + 1, 1);
    if (size % 2 != 0 || !hex_decode(item->text, size, bytes) || strlen(bytes) != size / 2)
        return refuse(reader, item->location, "X'...' takes pairs of hexadecimal digits, other than 00");
    item->text = bytes;
    return true;
}

static bool read_word(Reader *reader, ClItem *item)
{
    const char *start = reader->at;
    while (!ends_word(reader->at)) {
        const char *last = *reader->at == '"' ? closing_quote(reader->at) : reader->at;
        if (!last)
            return refuse(reader, reader->location, "this double quote is never closed");
        if (*last == ',')
            return refuse(reader, reader->location, "blanks separate the values of a list, not commas");
        if (*last == '\'')
            return refuse(reader, reader->location, "an apostrophe stands in the middle of a value");
        advance_to(reader, last + 1);
    }
    item->text = arena_copy(reader->arena, start, (size_t)(reader->at - start));
    return true;
}

static bool read_items(Reader *reader, size_t depth, ClList *list);

/* `depth` is the nesting depth of the list's items. */
static bool read_list(Reader *reader, size_t depth, ClList *list)
{
    const Location opened = reader->location;
    if (depth > DEEPEST_LIST)
        return refuse(reader, opened, "lists are nested more than three deep");
    advance_to(reader, reader->at + 1);
    if (!read_items(reader, depth, list))
        return false;
    if (*reader->at != ')')
        return refuse(reader, opened, "this parenthesis is never closed");
    advance_to(reader, reader->at + 1);
    return true;
}

static bool read_item(Reader *reader, size_t depth, ClItem *item)
{
    item->location = reader->location;
    if (*reader->at == '\'')
        return read_string(reader, item);
    if (text_starts_fold(reader->at, "X'"))
        return read_hexadecimal(reader, item);
    if (*reader->at == '(')
        return read_list(reader, depth + 1, &item->list);
    if (!read_word(reader, item))
        return false;
    if (*reader->at != '(')
        return true;
    if (depth > 0)
        return refuse(reader, item->location,
                      "a keyword stands inside parentheses; close them, or put the value in apostrophes");
    item->keyword = text_upper(reader->arena, item->text);
    item->text = NULL;
    const bool holds_command = reader->takes_exec && text_equal(item->keyword, "EXEC");
    reader->takes_exec = reader->takes_exec && !holds_command;
    return read_list(reader, holds_command ? 0 : 1, &item->list);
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

static bool read_all(Reader *reader, ClList *items)
{
    *items = (ClList){0};
    advance_to(reader, reader->at);
    return read_items(reader, 0, items) &&
           (!*reader->at || refuse(reader, reader->location, "this parenthesis closes nothing"));
}

bool cl_read(const char *text, Location start, Arena *arena, ClList *parameters, Error *error)
{
    return read_all(&(Reader){.at = text, .location = start, .arena = arena, .error = error}, parameters);
}

bool cl_read_command(const char *text, const SourceMap *source_map, Arena *arena, ClList *items, Error *error)
{
    Reader reader = {.at = text,
                     .arena = arena,
                     .error = error,
                     .text = text,
                     .source_map = *source_map,
                     .takes_exec = true};
    return read_all(&reader, items);
}
