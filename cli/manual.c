#include "cli/help.h"

#include <string.h>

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

/* As text that is no request, and whose dashes and apostrophes can be copied into a shell. */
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

/* In CL only the keywords, as its options are those of the other spelling. */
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

static void add_command(Buffer *page, const Command *command, bool in_cl, Arena *arena)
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
            add_command(page, command, false, arena);
    }
    buffer_add(page, ".SH CL COMMANDS\n");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++)
        if (command->cl)
            add_command(page, command, true, arena);
    buffer_add(page, ".SH EXIT STATUS\n");
    add_line(page, "", help_statuses);
    buffer_add(page, closing);
}
