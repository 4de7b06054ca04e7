/* An indented block shows commands that no test can run, as they name the reader's servers or never end. dpr
 * must at least accept them. */
#include "tests/manual/pages.h"

#include "cli/args/command_line.h"
#include "cli/commands/handlers.h"

/* As a shell would, up to a comment, a pipe or a redirection. */
static TextList split_words(const char *line)
{
    TextList words = {0};
    for (const char *c = line; *(c += strspn(c, " ")) && !strchr("\n#|<>&", *c) && !text_starts(c, "2>");) {
        Buffer word = {0};
        if (text_starts(c, "\\\n")) {
            c += strlen("\\\n");
            continue;
        }
        for (char quote = 0; *c && (quote || !char_is_space(*c)); c++) {
            if (*c == quote)
                quote = 0;
            else if (!quote && (*c == '\'' || *c == '"'))
                quote = *c;
            else
                buffer_add_char(&word, *c);
        }
        texts_add(unit_arena, &words, buffer_finish(&word, unit_arena));
    }
    return words;
}

static void check_form(const char *page, const char *line)
{
    const TextList words = split_words(line);
    Arguments arguments;
    if (!command_line_parse(&words, unit_arena, &arguments, unit_error) ||
        !command_check(&arguments, unit_error))
        complain("%s: dpr %s: %s", page, texts_join(unit_arena, &words, " "), buffer_text(&unit_error->text));
    error_clear(unit_error);
}

UNIT_TEST(dpr_accepts_each_command_that_the_manual_does_not_run)
{
    const TextList pages = list_pages();
    size_t forms = 0;
    for (size_t i = 0; i < pages.count; i++) {
        const char *page = read_page(pages.items[i]);
        for (const char *at = page; (at = strstr(at, "\n    dpr ")); forms++)
            check_form(pages.items[i], at += strlen("\n    dpr "));
        if (strstr(page, "\n    $ "))
            complain("%s shows a session outside a console block, where no test runs it", pages.items[i]);
    }
    assert_true(forms > 0);
    assert_no_complaint();
}
