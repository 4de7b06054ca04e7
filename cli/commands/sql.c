/* dpr sql: runs statements from the argument or from standard input, and prints their rows. */
#include "engine/commands/sql.h"
#include "cli/commands/handlers.h"
#include "cli/output/result_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct SqlInput {
    Terminal *terminal;
    const char *argument; /* NULL once it has been read */
    bool interactive;
    char *line;
    size_t capacity;
    ResultTable out;
} SqlInput;

static bool read_argument(void *context, bool continued, const char **lines, Error *error)
{
    (void)continued;
    (void)error;
    SqlInput *input = context;
    *lines = input->argument;
    input->argument = NULL;
    return true;
}

static bool read_input(void *context, bool continued, const char **lines, Error *error)
{
    SqlInput *input = context;
    if (input->interactive)
        terminal_prompt(input->terminal, continued ? "  -> " : "sql> ");
    const ssize_t size = getline(&input->line, &input->capacity, stdin);
    const int cause = errno;
    *lines = size < 0 ? NULL : input->line;
    if (size < 0 && input->interactive)
        terminal_prompt(input->terminal, "\n");
    if (ferror(stdin))
        return log_may_continue(&input->terminal->log, error) &&
               FAIL(error, MSG_SYSTEM, "cannot read standard input: %s", strerror(cause));
    if (size < 0 || strlen(input->line) == (size_t)size)
        return true;
    error_set(error, MSG_USAGE, "standard input holds a NUL byte, so it is not SQL in UTF-8");
    return FAIL_ADVISING(error, "Convert it, for example with iconv.");
}

static void start_rows(void *context, const TextList *columns)
{
    SqlInput *input = context;
    input->out = result_table_make(input->terminal, columns->items, columns->count, TITLES_ON_TERMINAL);
}

static bool print_row(void *context, Value *row, Error *error)
{
    SqlInput *input = context;
    for (size_t i = 0; i < input->out.width; i++)
        result_table_value(&input->out, &row[i]);
    return terminal_check(input->terminal, error);
}

static void end_statement(void *context, int64_t changed)
{
    SqlInput *input = context;
    Terminal *terminal = input->terminal;
    result_table_finish(&input->out);
    if (changed != NO_NUMBER && terminal->out.is_terminal && !terminal->quiet)
        terminal_line(terminal, "%" PRId64 " row%s changed", changed, text_plural(changed));
    terminal_flush(terminal);
}

bool run_sql(Invocation *call, Error *error)
{
    const char *statement = argument_text(call->arguments, P_STATEMENT);
    SqlInput input = {
        .terminal = call->terminal, .argument = statement, .interactive = !statement && isatty(STDIN_FILENO)};
    const ConsoleUser user = {.context = &input,
                              .forgiving = input.interactive,
                              .read = statement ? read_argument : read_input,
                              .columns = start_rows,
                              .row = print_row,
                              .ended = end_statement};
    const bool ok = sql_command_run(call->ctx, argument_text(call->arguments, P_SERVER), &user, error);
    free(input.line);
    return ok;
}
