/*
 * The manual's examples do what it says. A page's blocks run in order, in one shell and an empty folder.
 *
 *   console  Each command after a "$ " must print on a terminal what follows it, and exit with 0 or with what
 *            its comment "# exits with N" says. Standard error is left out.
 *   sh       Its commands must succeed. A text block after it is their output, without dpr's own reports.
 *
 * Outputs are compared word by word. Times, ages and random ids need only be of the same kind, and the pages
 * call the folder /srv.
 */
#include "tests/support/scenario.h"

#include <glob.h>
#include <limits.h>
#include <regex.h>
#include <stdlib.h>
#include <unistd.h>

#define END_OF_OUTPUT "\f"
#define EXITS_WITH "# exits with "

enum {
    MOST_EXAMPLES = 64
};

typedef struct {
    const char *commands;
    const char *output; /* NULL where the page shows none */
    bool on_terminal;
} Example;

typedef struct {
    Example items[MOST_EXAMPLES];
    size_t count;
} Examples;

static bool starts(const char *content, const char *prefix)
{
    return strncmp(content, prefix, strlen(prefix)) == 0;
}

static void add_example(Examples *examples, Example example)
{
    assert_true(examples->count < MOST_EXAMPLES);
    examples->items[examples->count++] = example;
}

/* Up to the first line feed that is not quoted, as a shell reads it. */
static size_t command_size(const char *command)
{
    const char *c = command;
    for (char quote = 0; *c && (*c != '\n' || quote); c++) {
        if (*c == '\\' && quote != '\'' && c[1])
            c++;
        else if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '\'' || *c == '"'))
            quote = *c;
    }
    return (size_t)(c - command);
}

static void read_session(const char *session, Examples *examples)
{
    while (*session) {
        if (!starts(session, "$ "))
            give_up("a console block should start with a command: %s", session);
        const char *command = session + strlen("$ ");
        const char *output = command + command_size(command);
        const char *next = strstr(output, "\n$ ");
        session = next ? next + 1 : output + strlen(output);
        add_example(examples, (Example){text("%.*s\n", (int)(output - command), command),
                                        text("%.*s", (int)(session - output), output), true});
    }
}

static void read_examples(const char *page, Examples *examples)
{
    for (const char *fence = read_file(page); (fence = strstr(fence, "\n```"));) {
        const char *body = strchr(fence + 1, '\n');
        const char *end = body ? strstr(body, "\n```\n") : NULL;
        if (!end)
            give_up("%s has a block that does not end", page);
        const char *content = text("%.*s", (int)(end - body), body + 1);
        Example *last = examples->count > 0 ? &examples->items[examples->count - 1] : NULL;
        if (starts(fence, "\n```console\n"))
            read_session(content, examples);
        else if (starts(fence, "\n```sh\n"))
            add_example(examples, (Example){content, NULL, false});
        else if (starts(fence, "\n```text\n") && last && !last->output)
            last->output = content;
        else
            give_up("%s has a block that cannot be checked: %s", page, content);
        fence = end + strlen("\n```");
    }
}

/* The script ends quietly at the first command that goes wrong, and so prints too few outputs. */
static const char *write_script(const Examples *examples)
{
    Builder *script = builder_open();
    fputs("exec </dev/null 2>../output/errors; trap 'exit 0' EXIT\n", script->out);
    for (const Example *example = examples->items; example < examples->items + examples->count; example++) {
        const char *status = strstr(example->commands, EXITS_WITH);
        if (example->on_terminal)
            fprintf(script->out, "status=0; { %s} || status=$?; [ $status = %ld ]\n", example->commands,
                    status ? strtol(status + strlen(EXITS_WITH), NULL, 10) : 0);
        else
            fprintf(script->out,
                    "dpr() { command dpr \"$@\" >&2; }; { %s} >../output/block; unset -f dpr\n"
                    "cat ../output/block\n",
                    example->commands);
        fputs("printf '" END_OF_OUTPUT "'\n", script->out);
    }
    return builder_close(script);
}

static const char *replace(const char *content, const char *pattern, const char *replacement)
{
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED), 0);
    Builder *result = builder_open();
    for (regmatch_t match; regexec(&regex, content, 1, &match, 0) == 0; content += match.rm_eo)
        fprintf(result->out, "%.*s%s", (int)match.rm_so, content, replacement);
    fputs(content, result->out);
    regfree(&regex);
    return builder_close(result);
}

static const char *comparable(const char *output)
{
    output = replace(text(" %s ", output), "20[0-9]{2}-[0-9]{2}-[0-9]{2} [0-9:.]{8,}(\\+00:00)?", "<time>");
    output = replace(output, "[[:space:]]([0-9]+m ?)?[0-9]+s[[:space:]]", " <age> ");
    output = replace(output, "[[:space:]]([0-9a-f]{8}|[0-9a-f]{12})[[:space:]]", " <id> ");
    return replace(output, "[[:space:]]+", " ");
}

static const char *with_folder_as_shown(const char *output)
{
    const char *folder = realpath(".", allocate(PATH_MAX));
    assert_non_null(folder);
    for (const char *at; (at = strstr(output, folder));)
        output = text("%.*s/srv%s", (int)(at - output), output, at + strlen(folder));
    return output;
}

static void drop_created_databases(void *admin)
{
    char *names = text("%s", query(admin, "SELECT datname FROM pg_database WHERE oid >= 16384"
                                          " AND datname <> current_database()"));
    for (const char *name; (name = strsep(&names, ";")) && *name;)
        sql(admin, text("DROP DATABASE %s WITH (FORCE)", name));
}

/* What a page's URLs leave out leads to the throwaway server, or else to a socket that does not exist. */
static void prepare_environment(void)
{
    const char *path = text("%s:%s", getenv("HOME"), getenv("PATH"));
    assert_int_equal(symlink(dpr_program(), scratch("../home/dpr")), 0);
    for (const char *const *size = WORDS("DPR_BATCH_ROWS", "DPR_BLOCK_CHANGES", "DPR_SORT_BYTES"); *size;
         size++)
        set_env(*size, NULL);
    set_env("TERM", "dumb");
    set_env("PGHOST", getenv("HOME"));
    set_env("MYSQL_UNIX_PORT", scratch("../home/no-socket"));
    set_env("PATH", path);
    if (source->engine != &postgresql_engine)
        return;

    Db *admin = connect_as(source, "postgres");
    sql(admin, "ALTER ROLE app CREATEDB");
    at_end(drop_created_databases, admin);
    set_env("PGHOST", "127.0.0.1");
    set_env("PGPORT", postgresql_port());
    set_env("PGUSER", "app");
    set_env("PATH", text("%s:%s", postgresql_program(""), path));
}

static void run_page(const char *page)
{
    Examples examples = {0};
    read_examples(project_file(page), &examples);
    assert_true(examples.count > 0);
    prepare_environment();
    append_file(scratch("../output/script"), write_script(&examples));
    const Process *shell = run_on_terminal(WORDS("/bin/sh", "-e", "../output/script"));

    size_t wrong = 0;
    char *outputs = text("%s", with_folder_as_shown(shell->out));
    for (const Example *example = examples.items; example < examples.items + examples.count; example++) {
        const char *output = strsep(&outputs, END_OF_OUTPUT);
        if (!outputs)
            give_up("%s: another exit status was expected of\n%s%s%s", page, example->commands, output,
                    read_file(scratch("../output/errors")));
        if (example->output && strcmp(comparable(output), comparable(example->output)) != 0 && ++wrong)
            fprintf(stderr, "-- %s has\n%s-- which printed\n%s-- and not\n%s", page, example->commands,
                    output, example->output);
    }
    assert_int_equal(wrong, 0);
}

/* Each page that has examples, with the engine that they need beside SQLite. */
#define PAGES                                                                                                \
    PAGE(the_readme, "README.md", POSTGRESQL)                                                                \
    PAGE(the_page_on_getting_started, "docs/getting-started.md", POSTGRESQL)                                 \
    PAGE(the_page_on_migration, "docs/migration.md", POSTGRESQL)                                             \
    PAGE(the_page_on_reporting, "docs/reporting.md", POSTGRESQL)                                             \
    PAGE(the_page_on_auditing, "docs/audit.md", POSTGRESQL)                                                  \
    PAGE(the_page_on_working_offline, "docs/offline.md", POSTGRESQL)                                         \
    PAGE(the_page_on_types, "docs/types.md", POSTGRESQL)                                                     \
    PAGE(the_page_on_translation, "docs/translation.md", POSTGRESQL)                                         \
    PAGE(the_page_on_copy_jobs, "docs/copy.md", POSTGRESQL)                                                  \
    PAGE(the_page_on_comparing_schemas, "docs/diff.md", SQLITE)                                              \
    PAGE(the_page_on_recovery, "docs/recovery.md", SQLITE)                                                   \
    PAGE(the_page_on_commands, "docs/commands.md", SQLITE)                                                   \
    PAGE(the_page_on_control_tables, "docs/control-tables.md", SQLITE)                                       \
    PAGE(the_page_on_members, "docs/members.md", SQLITE)                                                     \
    PAGE(the_page_on_registrations, "docs/registrations.md", SQLITE)                                         \
    PAGE(the_page_on_schema_changes, "docs/schema-changes.md", SQLITE)                                       \
    PAGE(the_page_on_scripts, "docs/scripts.md", SQLITE)                                                     \
    PAGE(the_page_on_the_service, "docs/service.md", SQLITE)                                                 \
    PAGE(the_page_on_target_types, "docs/targets.md", SQLITE)                                                \
    PAGE(the_page_on_verifying, "docs/verify.md", SQLITE)

#define PAGE(name, page, engine)                                                                             \
    SCENARIO(name, engine, NONE)                                                                             \
    {                                                                                                        \
        run_page(page);                                                                                      \
    }
PAGES
#undef PAGE

SCENARIO(no_other_page_has_examples, SQLITE, NONE)
{
#define PAGE(name, page, engine) page " "
    static const char listed[] = PAGES;
#undef PAGE
    glob_t *pages = allocate(sizeof *pages);
    assert_int_equal(glob(project_file("docs/*.md"), 0, NULL, pages), 0);
    const char *unlisted = NULL;
    for (size_t i = 0; i < pages->gl_pathc; i++) {
        const char *page = text("docs%s", strrchr(pages->gl_pathv[i], '/'));
        if (!strstr(listed, page) && strstr(read_file(pages->gl_pathv[i]), "\n```"))
            unlisted = page;
    }
    globfree(pages);
    if (unlisted)
        give_up("%s has examples, and needs a line in PAGES", unlisted);
}
