#include "cli/script/cl_source.h"

#include <string.h>

#define BLANKS " \t\f\v"

/* A command whose continuation lines are being joined. */
typedef struct Joiner {
    ClSource *source;
    Arena *arena;
    Buffer text;
    SourceMap source_map;
    char quote; /* the quote that is open; or 0 */
} Joiner;

ClSource cl_source_start(const ScriptText *script)
{
    return (ClSource){script->text, {1, 1, script->name}};
}

static void advance(ClSource *source, size_t size)
{
    location_advance(&source->location, source->at, size);
    source->at += size;
}

static void skip_to(Joiner *joiner, const char *next)
{
    advance(joiner->source, (size_t)(next - joiner->source->at));
    SourceMap *source_map = &joiner->source_map;
    const bool repeats =
        source_map->count > 0 && source_map->items[source_map->count - 1].offset == joiner->text.size;
    SourceMapEntry *seam =
        repeats ? &source_map->items[source_map->count - 1] : LIST_PUSH(joiner->arena, *source_map);
    *seam = (SourceMapEntry){joiner->text.size, joiner->source->location};
}

/* As in args/cl.c: within a word, a comment opens only before a blank or a second star. */
static bool opens_comment(const Joiner *joiner)
{
    const char *at = joiner->source->at;
    const char *before = joiner->text.size > 0 ? &joiner->text.data[joiner->text.size - 1] : " ";
    return !joiner->quote && text_starts(at, "/*") &&
           (strchr(BLANKS "()'", *before) || char_is_space(at[2]) || at[2] == '*');
}

/* A comment may span lines. An unclosed one must not hide commands up to the end of the next comment. */
static bool skip_comment(Joiner *joiner, Error *error)
{
    bool is_later_line = false;
    for (const char *at = joiner->source->at + 2; *at && !(is_later_line && text_starts(at, "/*")); at++) {
        is_later_line = is_later_line || *at == '\n';
        if (text_starts(at, "*/")) {
            buffer_add_char(&joiner->text, ' ');
            skip_to(joiner, at + 2);
            return true;
        }
    }
    return FAIL_AT(error, joiner->source->location, "this comment is never closed");
}

/* Skips empty lines and, after a plus, the blanks that start the next line. */
static bool continue_line(Joiner *joiner, const char *line_end, Error *error)
{
    const char *next = line_end + strspn(line_end, BLANKS "\n");
    if (!*next)
        return FAIL_AT(error, joiner->source->location, "the command is continued, but the file ends");
    while (*joiner->source->at == '-' && next[-1] != '\n')
        next--;
    skip_to(joiner, next);
    return true;
}

static bool join_next(Joiner *joiner, Error *error)
{
    ClSource *source = joiner->source;
    const char c = *source->at;
    if (opens_comment(joiner))
        return skip_comment(joiner, error);
    if (!joiner->quote && script_blank_size(source->at) > 1) {
        buffer_add_char(&joiner->text, ' ');
        skip_to(joiner, source->at + script_blank_size(source->at));
        return true;
    }
    if (c == '+' || c == '-') {
        const char *after = source->at + 1 + strspn(source->at + 1, BLANKS);
        if (!*after || *after == '\n')
            return continue_line(joiner, after, error);
        if (!joiner->quote && text_starts(after, "/*"))
            return FAIL_AT(error, source->location,
                           "a continuation sign ends its line; put the comment before it");
    }
    if (joiner->quote == c)
        joiner->quote = '\0';
    else if (!joiner->quote && (c == '\'' || c == '"'))
        joiner->quote = c;
    buffer_add_char(&joiner->text, c);
    advance(source, 1);
    return true;
}

static bool read_line(ClSource *source, Arena *arena, ClList *items, Error *error)
{
    Joiner joiner = {.source = source, .arena = arena};
    skip_to(&joiner, source->at + strspn(source->at, BLANKS "\n"));
    const Location start = source->location;
    bool ok = true;
    while (ok && *source->at && *source->at != '\n')
        ok = join_next(&joiner, error) &&
             (joiner.text.size <= LONGEST_STATEMENT ||
              FAIL_AT(error, start, "this command is longer than %d KiB", LONGEST_STATEMENT / 1024));
    ok = ok && cl_read_command(buffer_text(&joiner.text), &joiner.source_map, arena, items, error);
    buffer_free(&joiner.text);
    return ok;
}

bool cl_command_make(ClList items, Arena *arena, ClCommand *command, Error *error)
{
    const ClItem *first = &items.items[0];
    *command = (ClCommand){.parameters = {items.items + 1, items.count - 1}, .location = first->location};
    if (!first->text || first->quoted) {
        script_error(error, first->location, "a command's name must come first");
        return FAIL_ADVISING(error, "To go on with a command, end the line before with a +.");
    }
    const char *slash = strchr(first->text, '/');
    const bool has_library = slash && slash[1] && strcspn(first->text, ":=") > (size_t)(slash - first->text);
    command->name = text_upper(arena, has_library ? slash + 1 : first->text);
    return true;
}

/* The command's name may follow a label's colon without a blank. */
static const char *take_label(ClList *items, Arena *arena)
{
    ClItem *first = &items->items[0];
    const char *colon = first->text && !first->quoted ? strchr(first->text, ':') : NULL;
    if (!colon || colon == first->text || colon[1] == '/')
        return NULL;
    const size_t size = (size_t)(colon - first->text);
    const char *label = text_upper(arena, arena_copy(arena, first->text, size));
    location_advance(&first->location, first->text, size + 1);
    first->text = colon + 1;
    if (!*first->text)
        *items = (ClList){items->items + 1, items->count - 1};
    return label;
}

bool cl_source_next(ClSource *source, Arena *arena, ClCommand *command, Error *error)
{
    ClList items = {0};
    *command = (ClCommand){0};
    while (items.count == 0) {
        /* Keeps memory bounded in a file that has only comments. */
        arena_reset(arena);
        if (!*source->at)
            return true;
        if (!read_line(source, arena, &items, error))
            return false;
    }
    command->location = items.items[0].location;
    const char *label = take_label(&items, arena);
    const bool ok = items.count == 0 || cl_command_make(items, arena, command, error);
    command->label = label;
    return ok;
}
