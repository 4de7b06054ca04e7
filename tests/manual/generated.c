/* Two pages are made from the program's tables. `make reference` runs these tests with DPR_WRITE_REFERENCE
 * set, which rewrites them. */
#include "tests/manual/pages.h"

#include "cli/commands/explain.h"
#include "cli/commands/help.h"

#include <stdio.h>
#include <stdlib.h>

#define NOTE "<!-- `make reference` writes this page from %s. -->\n"

static void keep_current(const char *name, Buffer *page)
{
    const char *expected = buffer_finish(page, unit_arena);
    if (getenv("DPR_WRITE_REFERENCE")) {
        FILE *file = fopen(project_path(name), "w");
        assert_non_null(file);
        fputs(expected, file);
        assert_int_equal(fclose(file), 0);
    }
    if (!text_equal(read_page(name), expected))
        fail_msg("%s is out of date: run 'make reference' in the build folder", name);
}

/* Code keeps its stars and brackets by itself, but a bar would end its cell. */
static void add_cell(Buffer *page, const char *text, bool as_code)
{
    buffer_add(page, as_code ? "| `" : "| ");
    for (const char *c = text; *c; c++) {
        if (strchr(as_code ? "|" : "|*<[\\~", *c))
            buffer_add_char(page, '\\');
        buffer_append(page, *c == '\n' ? " " : c, 1);
    }
    buffer_add(page, as_code ? "` " : " ");
}

static int by_code(const void *left, const void *right)
{
    return strcmp(message_code(*(const MessageId *)left), message_code(*(const MessageId *)right));
}

UNIT_TEST(the_reference_of_messages_is_current)
{
    MessageId ids[MESSAGE_COUNT];
    for (MessageId id = 0; id < MESSAGE_COUNT; id++)
        ids[id] = id;
    qsort(ids, MESSAGE_COUNT, sizeof *ids, by_code);

    Buffer page = {0};
    buffer_format(&page, "# Messages\n\n" NOTE, "base/messages.def and cli/advice.def");
    buffer_add(
        &page,
        "\nEach message starts with its id, which is IBM's where DataPropagator has one for the condition."
        "\n`dpr explain ID` also says what to do.\n\n| Id | Means | See |\n|---|---|---|\n");
    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        const Advice *advice = advice_for(ids[i]);
        add_cell(&page, message_code(ids[i]), false);
        add_cell(&page, message_meaning(ids[i]), false);
        if (advice)
            buffer_format(&page, "| [%.*s](%s) |\n", (int)strcspn(advice->page, "."), advice->page,
                          advice->page);
        else
            buffer_add(&page, "| |\n");
    }
    keep_current("docs/messages.md", &page);
}

static bool is_everywhere(const char *term)
{
    return text_ends_fold(term, "--quiet") || text_ends_fold(term, "--help");
}

/* Those that may be given by position come first, in their order. */
static void add_keywords(Buffer *page, const Command *command)
{
    const NamedTexts entries = help_entries(command, true, unit_arena);
    TextList keywords = {0};
    for (size_t i = 0; i < entries.count; i++) {
        const char *term = entries.items[i].name;
        if (*term != '-')
            texts_add(unit_arena, &keywords, arena_copy(unit_arena, term, strcspn(term, "(")));
    }
    buffer_format(page, "\nIn CL it is `%s`, with the keywords %s.\n", command->cl,
                  texts_join(unit_arena, &keywords, ", "));
}

static void add_command(Buffer *page, const Command *command)
{
    const NamedTexts entries = help_entries(command, false, unit_arena);
    buffer_format(page, "\n## %s\n\n`%s`\n\n| Parameter | Is |\n|---|---|\n", command->words,
                  help_usage(command, false, unit_arena));
    for (size_t i = 0; i < entries.count; i++) {
        if (is_everywhere(entries.items[i].name))
            continue;
        add_cell(page, text_trim(unit_arena, entries.items[i].name, strlen(entries.items[i].name)), true);
        add_cell(page, entries.items[i].text, false);
        buffer_add(page, "|\n");
    }
}

UNIT_TEST(the_reference_of_parameters_is_current)
{
    Buffer page = {0};
    buffer_format(&page, "# Parameters\n\n" NOTE, "cli/commands.def and cli/parameters.def");
    buffer_add(&page,
               "\n[Commands](commands.md) says what each command does. All take `--quiet` and `--help`."
               "\n`dpr help ADDDPRSUBM` and the like describe a CL command's keywords.\n");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (command->example)
            add_command(&page, command);
        if (command->cl)
            add_keywords(&page, command);
    }
    keep_current("docs/parameters.md", &page);
}
