#include "cli/help.h"

#include "cli/handlers.h"
#include "cli/words.h"

#include <string.h>

enum {
    PAGE_WIDTH = 100,
    TERM_WIDTH = 30
};

static const char introduction[] = "dpr copies databases and keeps the copies in step.\n"
                                   "\n"
                                   "Usage: dpr COMMAND [ARGUMENT...]\n";

const char help_servers[] =
    "A server is a DSN, an ODBC connection string, a URL such as postgresql://app@db1/shop, a SQLite\n"
    "file, or a [server NAME] of dpr.conf.";

const char help_statuses[] =
    "0 done, 1 failed, 2 malformed command or script, 3 found something, such as differences.";

/* A term, and beside it a description that is wrapped at its blanks. */
static void add_entry(Buffer *page, const char *term, const char *description)
{
    size_t column = 2 + strlen(term);
    buffer_format(page, "  %s", term);
    if (column + 2 > TERM_WIDTH)
        column = PAGE_WIDTH;
    for (const char *word = description; *word; word += strspn(word, " ")) {
        const size_t size = strcspn(word, " ");
        if (column + 1 + size > PAGE_WIDTH) {
            buffer_add_char(page, '\n');
            column = 0;
        }
        const size_t gap = column < TERM_WIDTH ? TERM_WIDTH - column : 1;
        buffer_format(page, "%*s%.*s", (int)gap, "", (int)size, word);
        column += gap + size;
        word += size;
    }
    buffer_add_char(page, '\n');
}

static void add_command(Buffer *page, const Command *command, Arena *arena)
{
    add_entry(page,
              command->cl ? arena_format(arena, "%-16s%s", command->words, command->cl) : command->words,
              command->summary);
}

static void add_overview(Buffer *page, Arena *arena)
{
    buffer_add(page, introduction);
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (commands[i].heading)
            buffer_format(page, "\n%s:\n", commands[i].heading);
        add_command(page, &commands[i], arena);
    }
    buffer_format(page,
                  "\n%s\n\nExit status: %s\n'dpr help COMMAND' shows a command's parameters, and 'dpr "
                  "--version' the version.\n",
                  help_servers, help_statuses);
}

static void add_family(Buffer *page, const char *noun, Arena *arena)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (text_starts_fold(commands[i].words, arena_format(arena, "%s ", noun)))
            add_command(page, &commands[i], arena);
    buffer_add(page, "\n'dpr help COMMAND' shows a command's parameters.\n");
}

static const char *keyword_term(const Parameter *parameter, Arena *arena)
{
    TextList forms = parameter_specials(parameter, true, arena);
    if (parameter->value) {
        char *value = parameter->kind == KIND_STATEMENT ? arena_text(arena, "(sql server (states))")
                                                        : text_lower(arena, parameter->value);
        if (parameter->kind == KIND_PAIR) {
            value[strcspn(value, "=")] = ' ';
            value = arena_format(arena, "(%s)", value);
        }
        texts_add(arena, &forms, arena_format(arena, "%s%s", value, parameter->most ? "..." : ""));
    }
    return arena_format(arena, "%s(%s)", parameter->keyword, texts_join(arena, &forms, "|"));
}

static const char *option_term(const Parameter *parameter, Arena *arena)
{
    const TextList choices = parameter_specials(parameter, false, arena);
    Buffer term = {0};
    if (parameter->letter)
        buffer_format(&term, "-%c, ", parameter->letter);
    if (parameter->kind == KIND_FLAG)
        buffer_format(&term, "--%s%s", parameter_is_on(parameter) ? "no-" : "", parameter->option);
    else
        buffer_format(&term, "--%s %s%s", parameter->option,
                      parameter->value ? parameter->value : texts_join(arena, &choices, "|"),
                      parameter->commas ? ",..." : "");
    return buffer_finish(&term, arena);
}

static const char *describe(const Command *command, const Parameter *parameter, bool in_cl, Arena *arena)
{
    const bool is_flag = parameter->kind == KIND_FLAG;
    const size_t position = command_position_of(command, parameter->id, in_cl);
    const bool altered = parameter_is_altered(command, parameter);
    TextList facts = {0};
    if (in_cl && parameter->other_keyword)
        texts_add(arena, &facts, arena_format(arena, "also spelled %s", parameter->other_keyword));
    if (altered && is_flag && parameter->keyword)
        texts_add(arena, &facts,
                  arena_format(arena, "--%s%s undoes it", parameter_is_on(parameter) ? "" : "no-",
                               parameter->option));
    if (in_cl && command_requires(command, parameter->id, true))
        texts_add(arena, &facts, "required");
    if (in_cl && position != NOT_FOUND)
        texts_add(arena, &facts, arena_format(arena, "position %zu", position + 1));
    if (parameter->fallback && !altered && !command_requires(command, parameter->id, in_cl) &&
        (in_cl || (!is_flag && !text_equal(parameter->fallback, "*NONE")))) {
        const Parameter only_fallback = {.kind = parameter->kind, .specials = parameter->fallback};
        const TextList fallback = parameter_specials(&only_fallback, in_cl, arena);
        texts_add(arena, &facts, arena_format(arena, "default %s", texts_join(arena, &fallback, "")));
    }
    if (parameter->most > 0 && !parameter->commas && position == NOT_FOUND && !in_cl)
        texts_add(arena, &facts, "may be repeated");
    if (parameter->most > 0 && parameter->most != UNLIMITED)
        texts_add(arena, &facts, arena_format(arena, "up to %zu", parameter->most));
    if (parameter->longest > 1)
        texts_add(arena, &facts, arena_format(arena, "up to %zu characters", parameter->longest));

    Buffer text = {0};
    if (parameter->ignored)
        buffer_add(&text, "has no effect: ");
    else if (in_cl && is_flag)
        buffer_format(&text, "%s: ", strrchr(parameter->specials, '*'));
    buffer_add(&text, parameter->help);
    if (facts.count > 0)
        buffer_format(&text, " (%s)", texts_join(arena, &facts, "; "));
    return buffer_finish(&text, arena);
}

const char *help_usage(const Command *command, bool in_cl, Arena *arena)
{
    if (in_cl)
        return arena_format(arena, "dpr %s 'KEYWORD(value)...' [OPTION...]", command->cl);
    Buffer usage = {0};
    buffer_format(&usage, "dpr %s", command->words);
    for (size_t i = 0; command->positions[i] != NO_PARAMETER; i++) {
        const Parameter *parameter = parameter_of(command, command->positions[i]);
        buffer_format(&usage, i < command->required ? " %s%s" : " [%s%s]", parameter->value,
                      parameter->commas ? ",..."
                      : parameter->most ? "..."
                                        : "");
    }
    buffer_add(&usage, " [OPTION...]");
    return buffer_finish(&usage, arena);
}

NamedTexts help_entries(const Command *command, bool in_cl, Arena *arena)
{
    NamedTexts entries = {0};
    for (const ParameterId *id = command_positions(command, in_cl); *id != NO_PARAMETER; id++) {
        const Parameter *parameter = parameter_of(command, *id);
        *LIST_PUSH(arena, entries) = (NamedText){in_cl ? keyword_term(parameter, arena) : parameter->value,
                                                 describe(command, parameter, in_cl, arena)};
    }
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        const bool as_keyword = in_cl && each->keyword;
        if (as_keyword ? command_position_of(command, each->id, true) == NOT_FOUND : each->option != NULL)
            *LIST_PUSH(arena, entries) =
                (NamedText){as_keyword ? keyword_term(each, arena) : option_term(each, arena),
                            describe(command, each, as_keyword, arena)};
    }
    return entries;
}

const char *help_example(const Command *command, bool in_cl, Arena *arena)
{
    return in_cl ? arena_format(arena, "dpr %s '%s'", command->cl, command->cl_example) : command->example;
}

static void add_details(Buffer *page, const Command *command, bool in_cl, Arena *arena)
{
    const NamedTexts entries = help_entries(command, in_cl, arena);
    buffer_format(page, "Usage: %s\n\n%s.\n\n", help_usage(command, in_cl, arena), command->summary);
    for (size_t i = 0; i < entries.count; i++)
        add_entry(page, entries.items[i].name, entries.items[i].text);
    buffer_format(page, "\nExample: %s\n", help_example(command, in_cl, arena));
    if (command->cl)
        buffer_format(page, "In %s: dpr help %s\n", in_cl ? "words" : "CL",
                      in_cl ? command->words : command->cl);
}

bool run_help(Invocation *call, Error *error)
{
    Arena *arena = call->arguments->arena;
    const TextList topic = argument_list(call->arguments, P_TOPIC);
    size_t used = 0;
    bool in_cl = false;
    const Command *command = command_find(&topic, &used, &in_cl);
    Buffer page = {0};
    if (argument_flag(call->arguments, P_AS_MANUAL))
        help_add_manual(&page, arena);
    else if (argument_flag(call->arguments, P_AS_COMPLETION))
        help_add_completion(&page, arena);
    else if (command)
        add_details(&page, command, in_cl, arena);
    else if (topic.count == 0)
        add_overview(&page, arena);
    else if (topic.count == 1 && command_verbs(topic.items[0], arena).count > 0)
        add_family(&page, topic.items[0], arena);
    else
        return words_refuse_command(&topic, arena, error);
    terminal_write(call->terminal, buffer_finish(&page, arena));
    return true;
}
