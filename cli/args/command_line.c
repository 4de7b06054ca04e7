#include "cli/args/command_line.h"

#include "base/token.h"
#include "cli/args/suggest.h"
#include "drivers/address/secrets.h"

#include <string.h>

/* SQL may start with a comment, and no option has a blank in its name. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !char_is_space(word[strcspn(word, "= \t\r\n")]);
}

#define PASSWORD_ADVICE "A password goes into the server's URL, dpr.conf or the engine's own password file."

/* The options with which other database clients take a password. */
static bool is_password_option(const char *word)
{
    return text_equal_fold(word, "-p") || text_equal(word, "-W") || text_equal(word, "-w") ||
           secrets_include_key(word + strspn(word, "-"));
}

static TextList words_from(const TextList *words, size_t first)
{
    return (TextList){words->items + first, words->count - first};
}

static bool wants_help(const TextList *words)
{
    for (size_t i = 0; i < words->count && !text_equal(words->items[i], "--"); i++)
        if (text_equal(words->items[i], "--help") || text_equal(words->items[i], "-h"))
            return true;
    return false;
}

static const char *end_of_value(const Parameter *parameter, const char *text)
{
    if (parameter->kind != KIND_SQL)
        return text_find_unquoted(text, ',');
    Token token = token_first(text, TOKENS_BRACKETS);
    while (token.kind != TOKEN_END && !token_is(token, ","))
        token = token_next(token_closing(token));
    return token.kind == TOKEN_END ? text + strlen(text) : token.start;
}

static bool add_value(Arguments *arguments, const Parameter *parameter, const char *text, Error *error)
{
    Arena *arena = arguments->arena;
    const char *equals = text_find_unquoted(text, '=');
    ClItem value = {0};
    if (parameter->kind == KIND_PAIR && *equals) {
        LIST_PUSH(arena, value.list)->text = text_trim(arena, text, (size_t)(equals - text));
        LIST_PUSH(arena, value.list)->text = text_trim(arena, equals + 1, strlen(equals + 1));
    } else {
        value.text = parameter_synonym(parameter, text, arena);
    }
    return arguments_add(arguments, parameter, &value, error);
}

static bool add_text(Arguments *arguments, const Parameter *parameter, const char *text, Error *error)
{
    arguments_note_password(arguments, parameter, text);
    if (!parameter->commas)
        return add_value(arguments, parameter, text, error);
    for (;;) {
        const char *end = end_of_value(parameter, text);
        if (!add_value(arguments, parameter, text_trim(arguments->arena, text, (size_t)(end - text)), error))
            return false;
        if (!*end)
            return true;
        text = end + 1;
    }
}

/* `name` includes its dashes. */
static const Parameter *find_option(const Command *command, const char *name, bool *negated)
{
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        *negated = each->kind == KIND_FLAG && text_starts(name, "--no-") &&
                   text_equal(name + strlen("--no-"), each->option);
        if (*negated || (name[1] == '-' && text_equal(name + 2, each->option)) ||
            (each->letter && name[1] == each->letter && !name[2]))
            return each;
    }
    return NULL;
}

/* Adds the option at `*at`, and advances to its value if that is a separate word. */
static bool add_option(Arguments *arguments, const TextList *words, size_t *at, Error *error)
{
    const char *word = words->items[*at];
    const char *equals = strchr(word, '=');
    const char *name = equals ? arena_copy(arguments->arena, word, (size_t)(equals - word)) : word;
    bool negated = false;
    const Parameter *parameter = find_option(arguments->command, name, &negated);
    if (!parameter) {
        const TextList known = command_options(arguments->command, arguments->arena);
        const bool lacks_dash = texts_find(&known, arena_format(arguments->arena, "-%s", name)) != NOT_FOUND;
        error_set(error, MSG_USAGE, "%s has no option %s", arguments_command_name(arguments),
                  lacks_dash ? name : argument_excerpt(name, arguments->arena));
        if (is_password_option(name))
            return FAIL_ADVISING(error, PASSWORD_ADVICE);
        return suggest_instead(name, &known, error);
    }
    if (parameter->kind == KIND_FLAG)
        return equals ? FAIL(error, MSG_USAGE, "%s takes no value", name)
                      : add_text(arguments, parameter, negated ? "*NO" : "*YES", error);
    if (equals)
        return add_text(arguments, parameter, equals + 1, error);
    if (*at + 1 == words->count ||
        (text_starts(words->items[*at + 1], "--") && is_option(words->items[*at + 1])))
        return FAIL(error, MSG_USAGE, "%s needs a value", name);
    return add_text(arguments, parameter, words->items[++*at], error);
}

static bool add_options(Arguments *arguments, const TextList *words, TextList *others, Error *error)
{
    bool ended = false;
    for (size_t i = 0; i < words->count; i++) {
        if (ended || !is_option(words->items[i]))
            texts_add(arguments->arena, others, words->items[i]);
        else if (text_equal(words->items[i], "--"))
            ended = true;
        else if (!add_option(arguments, words, &i, error))
            return false;
    }
    return true;
}

static bool add_positions(Arguments *arguments, const TextList *words, Error *error)
{
    const ParameterId *position = arguments->command->positions;
    for (size_t i = 0; i < words->count; i++) {
        if (*position == NO_PARAMETER)
            return FAIL(error, MSG_USAGE, "'%s' is one argument too many for %s",
                        argument_excerpt(words->items[i], arguments->arena),
                        arguments_command_name(arguments));
        const Parameter *parameter = parameter_of(arguments->command, *position);
        if (!add_text(arguments, parameter, words->items[i], error))
            return false;
        position += parameter->most == 0 || position[1] != NO_PARAMETER;
    }
    return true;
}

static bool add_cl(Arguments *arguments, const TextList *words, Error *error)
{
    ClList parameters;
    return cl_read(texts_join(arguments->arena, words, " "), (Location){.line = 1, .column = 1},
                   arguments->arena, &parameters, error) &&
           arguments_add_cl(arguments, &parameters, error);
}

/* Two words may also have been swapped, as in "add member". */
static void suggest_command(const TextList *words, Arena *arena, Error *error)
{
    TextList single = {0};
    TextList double_worded = {0};
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        texts_add(arena, &single, arena_copy(arena, command->words, strcspn(command->words, " ")));
        texts_add(arena, &single, command->cl);
        if (strchr(command->words, ' '))
            texts_add(arena, &double_worded, command->words);
    }
    texts_add(arena, &single, "--version");
    for (size_t first = 0; words->count > 1 && first < 2; first++)
        suggest_instead(arena_format(arena, "%s %s", words->items[first], words->items[1 - first]),
                        &double_worded, error);
    if (command_verbs(words->items[0], arena).count == 0)
        suggest_instead(words->items[0], &single, error);
}

bool command_line_refuse_command(const TextList *words, Arena *arena, Error *error)
{
    const char *first = words->count > 0 ? argument_excerpt(words->items[0], arena) : NULL;
    const TextList verbs = first ? command_verbs(first, arena) : (TextList){0};
    if (!first)
        error_set(error, MSG_USAGE, "no command was given");
    else if (verbs.count == 0)
        error_set(error, MSG_USAGE, "there is no command '%s'", first);
    else if (words->count > 1 && !is_option(words->items[1]))
        error_set(error, MSG_USAGE, "there is no command '%s %s'", first,
                  argument_excerpt(words->items[1], arena));
    else
        error_set(error, MSG_USAGE, "'%s' is only the first word of a command", first);
    if (first)
        suggest_command(words, arena, error);
    if (verbs.count > 0)
        error_advise(error, "Follow '%s' with one of: %s.", first, texts_join(arena, &verbs, ", "));
    return FAIL_ADVISING(error, "'dpr --help' lists the commands.");
}

static bool ask_for_help(const TextList *named, Arguments *arguments, Error *error)
{
    TextList topic = *named;
    arguments->command = &commands[COMMAND_HELP];
    arguments->in_cl = false;
    for (topic.count = 0; topic.count < named->count && !is_option(named->items[topic.count]);)
        topic.count++;
    return add_positions(arguments, &topic, error);
}

bool command_line_parse(const TextList *words, Arena *arena, Arguments *arguments, Error *error)
{
    size_t leading = 0;
    while (leading < words->count && is_option(words->items[leading]))
        leading++;
    const TextList flags = {words->items, leading};
    const TextList named = words_from(words, leading);

    size_t used = 0;
    *arguments = (Arguments){.arena = arena};
    if (wants_help(words))
        return ask_for_help(&named, arguments, error);
    arguments->command = command_find(&named, &used, &arguments->in_cl);
    /* The unknown command may be the value of a password option, so it must not be printed. */
    if (!arguments->command && leading > 0 && is_password_option(flags.items[leading - 1])) {
        error_set(error, MSG_USAGE, "dpr has no option %s",
                  argument_excerpt(flags.items[leading - 1], arena));
        return FAIL_ADVISING(error, PASSWORD_ADVICE);
    }
    if (!arguments->command)
        return command_line_refuse_command(named.count > 0 ? &named : words, arena, error);

    const TextList rest = words_from(&named, used);
    TextList others = {0};
    return (add_options(arguments, &flags, &others, error) && add_options(arguments, &rest, &others, error) &&
            (arguments->in_cl ? add_cl(arguments, &others, error)
                              : add_positions(arguments, &others, error)) &&
            arguments_complete(arguments, error)) ||
           arguments_refuse(arguments, error);
}
