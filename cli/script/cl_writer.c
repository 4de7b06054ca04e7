#include "cli/script/cl_writer.h"

#include "cli/script/script.h"

#include <string.h>

enum {
    LINE_WIDTH = 100,
    NAME_WIDTH = 10
};

/* A word such as shop."Orders" needs no apostrophes. */
static bool is_plain(const char *text)
{
    bool in_quotes = false;
    for (const char *c = text; *c; c++) {
        if (script_blank_size(c) > 0 || (!char_is_word(*c) && !strchr("\"./=", *c)))
            return false;
        in_quotes = in_quotes != (*c == '"');
    }
    return *text && !in_quotes && utf8_is_valid(text, strlen(text));
}

static bool needs_digits(char c, bool is_utf8)
{
    return (unsigned char)c < ' ' || c == '\x7F' || (!is_utf8 && c & 0x80);
}

const char *cl_spell(const char *text, Arena *arena)
{
    if (is_plain(text))
        return text;
    const bool is_utf8 = utf8_is_valid(text, strlen(text));
    TextList parts = {0};
    for (const char *at = text; *at || parts.count == 0;) {
        const bool in_digits = *at && needs_digits(*at, is_utf8);
        size_t size = 0;
        while (at[size] && needs_digits(at[size], is_utf8) == in_digits)
            size++;
        Buffer digits = {0};
        hex_encode(&digits, at, in_digits ? size : 0);
        const char *hex = text_upper(arena, buffer_finish(&digits, arena));
        texts_add(arena, &parts,
                  in_digits ? arena_format(arena, "X'%s'", hex)
                            : cl_quote(arena_copy(arena, at, size), '\'', arena));
        at += size;
    }
    return texts_join(arena, &parts, " *CAT ");
}

void cl_end(ClWriter *writer)
{
    if (writer->empty_size > 0 && writer->empty_size == writer->text.size)
        buffer_truncate(&writer->text, writer->start);
    else if (writer->column > 0)
        buffer_add_char(&writer->text, '\n');
    writer->column = writer->empty_size = 0;
    writer->start = writer->text.size;
}

void cl_expect_more(ClWriter *writer)
{
    writer->empty_size = writer->text.size;
}

void cl_begin_named(ClWriter *writer, const char *name)
{
    cl_end(writer);
    buffer_add(&writer->text, name);
    writer->column = strlen(name);
}

void cl_put_word(ClWriter *writer, const char *word)
{
    const size_t size = utf8_length(word, strlen(word));
    if (writer->column > NAME_WIDTH && writer->column + size + strlen("  +") > LINE_WIDTH) {
        buffer_add(&writer->text, " +\n");
        writer->column = 0;
    }
    const size_t gap = 1 + (writer->column < NAME_WIDTH ? NAME_WIDTH - writer->column : 0);
    buffer_format(&writer->text, "%*s%s", (int)gap, "", word);
    writer->column += gap + size;
}

/* These two commands are written in words, because CL lacks keywords for options that an export needs. */
void cl_begin(ClWriter *writer, CommandId id)
{
    writer->command = &commands[id];
    writer->is_in_cl = writer->command->cl && id != COMMAND_CAPTURE && id != COMMAND_INIT;
    cl_begin_named(writer, writer->is_in_cl ? writer->command->cl : "DPR");
    if (!writer->is_in_cl)
        cl_put_word(writer, writer->command->words);
}

static void put_all(ClWriter *writer, const Parameter *parameter, const TextList *spelled)
{
    const bool by_keyword = writer->is_in_cl;
    for (size_t i = 0; i < spelled->count; i++) {
        const char *start = by_keyword
                                ? (i == 0 ? arena_format(writer->arena, "%s(", parameter->keyword) : "")
                            : parameter->option ? arena_format(writer->arena, "--%s ", parameter->option)
                                                : "";
        cl_put_word(writer, arena_format(writer->arena, "%s%s%s", start, spelled->items[i],
                                         by_keyword && i + 1 == spelled->count ? ")" : ""));
    }
}

void cl_put_spelled(ClWriter *writer, ParameterId id, const char *spelled)
{
    put_all(writer, parameter_of(writer->command, id), &(TextList){&spelled, 1});
}

void cl_put(ClWriter *writer, ParameterId id, const char *text)
{
    if (text)
        cl_put_spelled(writer, id, cl_spell(text, writer->arena));
}

void cl_put_list(ClWriter *writer, ParameterId id, const TextList *texts)
{
    const Parameter *parameter = parameter_of(writer->command, id);
    TextList spelled = {0};
    if (!writer->is_in_cl && parameter->commas && texts->count > 0) {
        cl_put(writer, id, texts_join(writer->arena, texts, ","));
        return;
    }
    for (size_t i = 0; i < texts->count; i++)
        texts_add(writer->arena, &spelled, cl_spell(texts->items[i], writer->arena));
    put_all(writer, parameter, &spelled);
}

void cl_put_pairs(ClWriter *writer, ParameterId id, const NamedTexts *pairs)
{
    Arena *arena = writer->arena;
    TextList spelled = {0};
    for (const NamedText *pair = pairs->items; spelled.count < pairs->count; pair++)
        texts_add(arena, &spelled,
                  writer->is_in_cl ? arena_format(arena, "(%s %s)", cl_spell(pair->name, arena),
                                                  cl_spell(pair->text, arena))
                                   : cl_spell(arena_format(arena, "%s=%s", pair->name, pair->text), arena));
    put_all(writer, parameter_of(writer->command, id), &spelled);
}

void cl_put_special(ClWriter *writer, ParameterId id, const char *special)
{
    const Parameter *parameter = parameter_of(writer->command, id);
    if (!special || text_equal(special, parameter->default_value))
        return;
    if (!writer->is_in_cl && parameter->kind == KIND_FLAG)
        cl_put_word(writer,
                    argument_name(&(Arguments){.arena = writer->arena, .command = writer->command}, id));
    else if (!writer->is_in_cl && parameter->kind == KIND_CHOICE)
        cl_put_spelled(writer, id, text_lower(writer->arena, special + 1));
    else
        cl_put_spelled(writer, id, special);
}

void cl_put_flag(ClWriter *writer, ParameterId id, bool on)
{
    cl_put_special(writer, id, on ? "*YES" : "*NO");
}
