/* dpr sql: feeds the console from the argument or standard input, and prints its rows. */
#include "engine/commands/sql.h"
#include "cli/grid.h"
#include "cli/handlers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Dialogue {
    Terminal *terminal;
    const char *argument; /* until it has been read */
    bool interactive;
    char *line;
    size_t capacity;
    Grid grid;
} Dialogue;

static bool read_argument(void *context, bool continued, const char **lines, Error *error)
{
    (void)continued;
    (void)error;
    Dialogue *dialogue = context;
    *lines = dialogue->argument;
    dialogue->argument = NULL;
    return true;
}

static bool read_input(void *context, bool continued, const char **lines, Error *error)
{
    Dialogue *dialogue = context;
    if (dialogue->interactive)
        terminal_prompt(dialogue->terminal, continued ? "  -> " : "sql> ");
    const ssize_t size = getline(&dialogue->line, &dialogue->capacity, stdin);
    const int cause = errno;
    *lines = size < 0 ? NULL : dialogue->line;
    if (size < 0 && dialogue->interactive)
        terminal_prompt(dialogue->terminal, "\n");
    if (ferror(stdin))
        return log_may_continue(&dialogue->terminal->log, error) &&
               FAIL(error, MSG_SYSTEM, "cannot read standard input: %s", strerror(cause));
    if (size < 0 || strlen(dialogue->line) == (size_t)size)
        return true;
    error_set(error, MSG_USAGE, "standard input holds a NUL byte, so it is not SQL in UTF-8");
    return FAIL_ADVISING(error, "Convert it, for example with iconv.");
}

static void start_rows(void *context, const TextList *columns)
{
    Dialogue *dialogue = context;
    dialogue->grid = grid_make(dialogue->terminal, columns->items, columns->count, TITLES_ON_TERMINAL);
}

static bool print_row(void *context, Value *row, Error *error)
{
    Dialogue *dialogue = context;
    for (size_t i = 0; i < dialogue->grid.width; i++)
        grid_value(&dialogue->grid, &row[i]);
    return terminal_check(dialogue->terminal, error);
}

static void end_statement(void *context, int64_t changed)
{
    Dialogue *dialogue = context;
    Terminal *terminal = dialogue->terminal;
    grid_finish(&dialogue->grid);
    if (changed != NO_NUMBER && terminal->out.is_terminal && !terminal->quiet)
        terminal_line(terminal, "%" PRId64 " row%s changed", changed, text_plural(changed));
    terminal_flush(terminal);
}

bool run_sql(Invocation *call, Error *error)
{
    const char *statement = argument_text(call->arguments, P_STATEMENT);
    Dialogue dialogue = {
        .terminal = call->terminal, .argument = statement, .interactive = !statement && isatty(STDIN_FILENO)};
    const ConsoleUser user = {.context = &dialogue,
                              .forgiving = dialogue.interactive,
                              .read = statement ? read_argument : read_input,
                              .columns = start_rows,
                              .row = print_row,
                              .ended = end_statement};
    const bool ok = console_run(call->ctx, argument_text(call->arguments, P_SERVER), &user, error);
    free(dialogue.line);
    return ok;
}
