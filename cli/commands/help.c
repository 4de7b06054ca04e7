#include "cli/commands/help.h"

#include "cli/args/command_line.h"
#include "cli/commands/handlers.h"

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

/* Adds a term, with its description beside it, word-wrapped. */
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
    if (parameter->default_value && !altered && !command_requires(command, parameter->id, in_cl) &&
        (in_cl || (!is_flag && !text_equal(parameter->default_value, "*NONE")))) {
        const Parameter only_default = {.kind = parameter->kind, .specials = parameter->default_value};
        const TextList default_value = parameter_specials(&only_default, in_cl, arena);
        texts_add(arena, &facts, arena_format(arena, "default %s", texts_join(arena, &default_value, "")));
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
        return command_line_refuse_command(&topic, arena, error);
    terminal_write(call->terminal, buffer_finish(&page, arena));
    return true;
}

/* ---- The man page ---- */

static const char opening[] =
    ".TH DPR 1 \"\" \"dpr " PACKAGE_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\ndpr \\- copy databases and keep the copies in step\n"
    ".SH SYNOPSIS\n"
    ".B dpr\n.I command\n.RI [ argument ...]\n.br\n"
    ".B dpr help\n.RI [ command ]\n"
    ".SH DESCRIPTION\n"
    "dpr copies tables within one database engine or between two, and then applies each committed change.\n"
    "Commands that IBM DataPropagator has can also be spelled in its control language, CL.\n"
    ".PP\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B DPR_CONF\nthe path of dpr.conf, in the place of ~/.config/dpr/dpr.conf or /etc/dpr.conf\n"
    ".TP\n.B DPR_LOCAL\nthe server that *LOCAL stands for\n"
    ".TP\n.B NO_COLOR\nturns colour off\n"
    ".SH SEE ALSO\n.BR odbc.ini (5),\n.BR odbcinst.ini (5),\n"
    "and the manual, which has the other variables too. It starts at share/doc/dpr/README.md, below the"
    " prefix that dpr is installed under.\n";

/*
 * Escapes a line for roff, so that it is not read as a request and its dashes and apostrophes can be pasted
 * into a shell.
 */
static void add_line(Buffer *page, const char *font, const char *text)
{
    buffer_format(page, "\\&%s", font);
    for (const char *c = text; *c; c++) {
        const char *escape = *c == '\\'   ? "\\e"
                             : *c == '-'  ? "\\-"
                             : *c == '\'' ? "\\(aq"
                             : *c == '~'  ? "\\(ti"
                                          : NULL;
        if (escape)
            buffer_add(page, escape);
        else
            buffer_append(page, *c == '\n' ? " " : c, 1);
        if (*c == '|')
            buffer_add(page, "\\:");
    }
    buffer_add(page, *font ? "\\fR\n" : "\n");
}

static bool is_common(const char *term)
{
    return text_ends_fold(term, "--quiet") || text_ends_fold(term, "--help");
}

/* For CL, lists only the keywords, because the options are the same as in words. */
static void add_entries(Buffer *page, const Command *command, bool in_cl, bool common, Arena *arena)
{
    const NamedTexts entries = help_entries(command, in_cl, arena);
    for (size_t i = 0; i < entries.count; i++) {
        if (is_common(entries.items[i].name) != common || (in_cl && *entries.items[i].name == '-'))
            continue;
        buffer_add(page, ".TP\n");
        add_line(page, "\\fB", entries.items[i].name);
        add_line(page, "", entries.items[i].text);
    }
}

static void add_man_section(Buffer *page, const Command *command, bool in_cl, Arena *arena)
{
    buffer_format(page, ".SS \"%s\"\n", in_cl ? command->cl : command->words);
    add_line(page, "\\fB", help_usage(command, in_cl, arena));
    buffer_add(page, ".PP\n");
    add_line(page, "", arena_format(arena, "%s.", command->summary));
    if (command->cl && command->example)
        buffer_format(page, "Also spelled \\fB%s\\fR.\n", in_cl ? command->words : command->cl);
    add_entries(page, command, in_cl, false, arena);
    buffer_add(page, ".PP\nExample:\n.RS\n");
    add_line(page, "", help_example(command, in_cl, arena));
    buffer_add(page, ".RE\n");
}

void help_add_manual(Buffer *page, Arena *arena)
{
    buffer_add(page, opening);
    add_line(page, "", help_servers);
    buffer_add(page, ".SH OPTIONS\nEvery command takes these.\n");
    add_entries(page, &commands[COMMAND_HELP], false, true, arena);
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (command->heading)
            buffer_format(page, ".SH %s\n", text_upper(arena, command->heading));
        if (command->example)
            add_man_section(page, command, false, arena);
    }
    buffer_add(page, ".SH CL COMMANDS\n");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++)
        if (command->cl)
            add_man_section(page, command, true, arena);
    buffer_add(page, ".SH EXIT STATUS\n");
    add_line(page, "", help_statuses);
    buffer_add(page, closing);
}

/* ---- Bash completion. The script does not need the bash-completion package, and never runs dpr. ---- */

static const char function[] =
    "_dpr() {\n"
    "    local typed=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} at=1 command word\n"
    "    COMPREPLY=()\n"
    "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $typed == = ]] && typed=\n"
    "    while ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == -* ]]; do at=$((at + 1)); done\n"
    "    ((at < COMP_CWORD)) && [[ ${COMP_WORDS[at]} == help && $typed != -* ]] && at=$((at + 1))\n"
    "    command=${COMP_WORDS[at],,}\n"
    "    local offered=()\n"
    "    if ((at == COMP_CWORD)); then\n"
    "        _dpr_offer\n"
    "    elif _dpr_offer \"$command verbs\" && ((at + 1 == COMP_CWORD)); then\n"
    "        :\n"
    "    else\n"
    "        ((${#offered[@]} > 0)) && command+=\" ${COMP_WORDS[at + 1],,}\"\n"
    "        if [[ $typed == -* ]]; then\n"
    "            _dpr_offer \"$command options\"\n"
    "        elif ! { [[ $option == --* ]] && _dpr_offer \"$command $option\"; }; then\n"
    "            _dpr_offer \"$command keywords\" && compopt -o nospace 2>/dev/null\n"
    "        fi\n"
    "    fi\n"
    "    for word in \"${offered[@]}\"; do\n"
    "        [[ ${word,,} == \"${typed,,}\"* ]] && COMPREPLY+=(\"$word\")\n"
    "    done\n"
    "    return 0\n"
    "}\n"
    "\n"
    "complete -o default -F _dpr dpr\n";

/* With no words, the shell offers files. */
static void add_case(Buffer *script, const char *subject, const TextList *words, Arena *arena)
{
    buffer_format(script, "    '%s') offered=(", subject);
    for (size_t i = 0; i < words->count; i++)
        buffer_format(script, "%s%s", i > 0 ? " " : "", text_shell_word(arena, words->items[i]));
    buffer_add(script, ") ;;\n");
}

static void add_command_cases(Buffer *script, const Command *command, bool in_cl, Arena *arena)
{
    const char *name = in_cl ? text_lower(arena, command->cl) : command->words;
    const TextList options = command_options(command, arena);
    TextList keywords = {0};
    add_case(script, arena_format(arena, "%s options", name), &options, arena);
    for (const Parameter *each = parameter_next(command, NULL); each; each = parameter_next(command, each)) {
        const TextList choices =
            each->kind == KIND_CHOICE ? parameter_spellings(each, false, arena) : (TextList){0};
        if (each->option && each->kind != KIND_FLAG && (in_cl || choices.count > 0))
            add_case(script, arena_format(arena, "%s --%s", name, each->option), &choices, arena);
        if (in_cl && each->keyword && !each->ignored)
            texts_add(arena, &keywords, arena_format(arena, "%s\\(", each->keyword));
    }
    if (in_cl)
        add_case(script, arena_format(arena, "%s keywords", name), &keywords, arena);
}

void help_add_completion(Buffer *script, Arena *arena)
{
    TextList firsts = {0};
    buffer_add(script, "# shellcheck shell=bash\n# Completion for dpr, written by 'dpr help --bash'.\n\n"
                       "_dpr_offer() {\n    case ${1-} in\n");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        const char *first = arena_copy(arena, command->words, strcspn(command->words, " "));
        const TextList verbs = command_verbs(first, arena);
        if (texts_find(&firsts, first) == NOT_FOUND) {
            texts_add(arena, &firsts, first);
            if (verbs.count > 0)
                add_case(script, arena_format(arena, "%s verbs", first), &verbs, arena);
        }
        if (command->example)
            add_command_cases(script, command, false, arena);
        if (command->cl) {
            texts_add(arena, &firsts, command->cl);
            add_command_cases(script, command, true, arena);
        }
    }
    texts_add(arena, &firsts, "--help");
    texts_add(arena, &firsts, "--version");
    add_case(script, "", &firsts, arena);
    buffer_format(script, "    *) offered=() && return 1 ;;\n    esac\n}\n\n%s", function);
}
