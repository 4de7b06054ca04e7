#include "tests/unit/unit.h"

#include "cli/args/command_line.h"
#include "cli/commands/handlers.h"
#include "cli/commands/help.h"

/* As a shell would, for a line that has no quotes but apostrophes. */
static TextList split(const char *line)
{
    TextList words = {0};
    Buffer word = {0};
    bool in_quotes = false;
    for (const char *c = line;; c++) {
        if (*c == '\'')
            in_quotes = !in_quotes;
        else if (*c && (*c != ' ' || in_quotes))
            buffer_add_char(&word, *c);
        else
            texts_add(unit_arena, &words, buffer_finish(&word, unit_arena));
        if (!*c)
            return (TextList){words.items + 1, words.count - 1};
    }
}

static void assert_example_is_accepted(const Command *command, bool in_cl)
{
    const char *example = help_example(command, in_cl, unit_arena);
    assert_non_null(example);
    const TextList words = split(example);
    Arguments arguments;
    if (!command_line_parse(&words, unit_arena, &arguments, unit_error) ||
        !command_check(&arguments, unit_error))
        fail_msg("%s: %s", example, buffer_text(&unit_error->text));
    assert_ptr_equal(arguments.command, command);
}

UNIT_TEST(every_command_has_an_example_that_it_accepts)
{
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (command != &commands[COMMAND_STOP_CAPTURE])
            assert_example_is_accepted(command, false);
        if (command->cl)
            assert_example_is_accepted(command, true);
    }
}

UNIT_TEST(the_man_page_has_every_command_and_parameter)
{
    Buffer buffer = {0};
    help_add_manual(&buffer, unit_arena);
    const char *page = buffer_finish(&buffer, unit_arena);
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        assert_non_null(strstr(page, arena_format(unit_arena, ".SS \"%s\"\n", command->words)));
        for (const Parameter *each = parameter_next(command, NULL); command->cl && each;
             each = parameter_next(command, each))
            assert_true(!each->keyword ||
                        strstr(strstr(page, arena_format(unit_arena, ".SS \"%s\"", command->cl)),
                               arena_format(unit_arena, "\\fB%s(", each->keyword)));
    }
    assert_non_null(strstr(page, "\\-\\-exclude \\(aqlog_*\\(aq"));
    assert_null(strstr(page, "(null)"));
}

UNIT_TEST(a_mistyped_word_gets_a_suggestion)
{
    static const char *const cases[][2] = {
        {"dpr replciate a b", "Did you mean replicate?"},
        {"dpr repl a b", "Did you mean replicate?"},
        {"dpr member ad a b", "Did you mean 'member add'?"},
        {"dpr memebr list", "Did you mean 'member list'?"},
        {"dpr add member", "Did you mean 'member add'?"},
        {"dpr ADDDPRSBUM x", "Did you mean ADDDPRSUBM?"},
        {"dpr version", "Did you mean --version?"},
        {"dpr copy a b --dryrun", "Did you mean --dry-run?"},
        {"dpr copy a b -replace", "Did you mean --replace?"},
        {"dpr replicate a b --noload", "Did you mean --no-load?"},
        {"dpr copy a b --names lowre", "Did you mean lower?"},
        {"dpr member add a b Q S --type point-in-tme", "Did you mean point-in-time?"},
        {"dpr ADDDPRREG SRCTLB(a)", "Did you mean SRCTBL?"},
        {"dpr ADDDPRSUBM a b Q S KEYCOL(*ROWS)", "Did you mean *ROW?"},
        {"dpr elephant", "'dpr --help' lists the commands."},
        {"dpr copy a b --elephant", "See 'dpr help copy'."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const TextList words = split(cases[i][0]);
        Arguments arguments;
        assert_false(command_line_parse(&words, unit_arena, &arguments, unit_error));
        assert_string_equal(buffer_text(&unit_error->advice), cases[i][1]);
    }
}
