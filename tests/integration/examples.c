/* The manual's examples do what it says. A page's sh blocks run in order in one shell, and a text block is
 * the standard output of the sh block before it, without dpr's own reports. */
#include "tests/support/scenario.h"

#define END_OF_BLOCK "\f"

enum {
    MOST_BLOCKS = 64
};

typedef struct {
    const char *commands;
    const char *output; /* NULL where the page shows none */
} Example;

static size_t read_examples(const char *page, Example *examples)
{
    size_t count = 0;
    for (const char *fence = read_file(page); (fence = strstr(fence, "\n```"));) {
        const char *body = strchr(fence + 1, '\n');
        const char *end = body ? strstr(body, "\n```\n") : NULL;
        if (!end)
            give_up("%s has a block that does not end", page);
        const char *content = text("%.*s", (int)(end - body), body + 1);
        if (strncmp(fence, "\n```sh\n", strlen("\n```sh\n")) == 0 && count < MOST_BLOCKS)
            examples[count++] = (Example){content, NULL};
        else if (strncmp(fence, "\n```text\n", strlen("\n```text\n")) == 0 && count > 0)
            examples[count - 1].output = content;
        else
            give_up("%s has a block that cannot be checked: %s", page, content);
        fence = end + strlen("\n```");
    }
    return count;
}

static void run_page(const char *page)
{
    Example examples[MOST_BLOCKS];
    const size_t count = read_examples(page, examples);
    assert_true(count > 0);

    Builder *script = builder_open();
    fprintf(script->out, "dpr() { '%s' \"$@\" >&2; }\n", dpr_program());
    for (size_t i = 0; i < count; i++)
        fprintf(script->out, "%sprintf '" END_OF_BLOCK "'\n", examples[i].commands);
    char *outputs =
        text("%s", finish(start_program(WORDS("/bin/sh", "-ec", builder_close(script)), ""), DONE)->out);

    for (size_t i = 0; i < count; i++) {
        const char *output = strsep(&outputs, END_OF_BLOCK);
        if (examples[i].output && strcmp(output, examples[i].output) != 0)
            give_up("%s  the page shows:\n%s  but the output is:\n%s", examples[i].commands,
                    examples[i].output, output);
    }
}

SCENARIO(the_page_on_target_types, SQLITE, NONE)
{
    run_page(project_file("docs/targets.md"));
}

SCENARIO(the_page_on_replicas, SQLITE, NONE)
{
    run_page(project_file("docs/replicas.md"));
}

SCENARIO(the_page_on_schema_changes, SQLITE, NONE)
{
    run_page(project_file("docs/schema-changes.md"));
}

SCENARIO(the_page_on_migration, SQLITE, NONE)
{
    run_page(project_file("docs/migration.md"));
}

SCENARIO(the_page_on_scripts, SQLITE, NONE)
{
    run_page(project_file("docs/scripts.md"));
}
