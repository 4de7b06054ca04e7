/* Parses the command line, runs the command, prints its error, and chooses the exit status. */
#include "cli/args/command_line.h"
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"

#include <errno.h>
#include <unistd.h>

static bool run_command(const Arguments *arguments, Terminal *terminal, bool *found, Error *error)
{
    Context ctx;
    Invocation call = {arguments, terminal, &ctx, false};
    const bool dry_run = argument_flag(arguments, P_DRY_RUN);
    terminal->quiet = argument_flag(arguments, P_QUIET);
    const bool ok = context_start(&ctx, &terminal->log, dry_run, error) && command_run(&call, error);
    context_finish(&ctx, ok);
    if (ok && !terminal->following)
        note_ignored(&call);
    if (ok && dry_run)
        log_notice(&terminal->log, MSG_DRY_RUN, "That was a dry run: every server is as it was.");
    *found = call.found;
    return ok;
}

static bool run_words(const TextList *words, Terminal *terminal, bool *found, Error *error)
{
    if (words->count == 1 && text_equal(words->items[0], "--version")) {
        terminal_line(terminal, "dpr %s", PACKAGE_VERSION);
        return true;
    }
    Arena arena = {0};
    Arguments arguments;
    const bool ok = command_line_parse(words, &arena, &arguments, error) &&
                    run_command(&arguments, terminal, found, error);
    arena_free(&arena);
    return ok;
}

/*
 * A failure also goes to standard error when the log is a file. One that happens before the command has
 * started is printed as a plain message, unless the log is JSON.
 */
static void print_failure(Terminal *terminal, const Error *error)
{
    const bool has_file = terminal->log_file.descriptor != STDERR_FILENO;
    const bool is_event = has_file || terminal->started || terminal->parent >= 0 ||
                          terminal->log_file.format == LOG_FORMAT_JSON;
    if (is_event)
        log_error(&terminal->log, SEVERITY_ERROR, error);
    terminal->log_file.format = LOG_FORMAT_NONE;
    if (has_file || !is_event)
        log_error(&terminal->log, SEVERITY_ERROR, error);
}

static ExitStatus report(Terminal *terminal, const Error *error)
{
    if (terminal->following && error->id == MSG_INTERRUPTED) {
        log_error(&terminal->log, SEVERITY_WARNING, error);
        return EXIT_DONE;
    }
    /* A reader such as head(1) has left on purpose, and needs no message. */
    if (terminal->failure != EPIPE || error->id != MSG_SYSTEM)
        print_failure(terminal, error);
    return error->id == MSG_USAGE || error->id == MSG_SCRIPT ? EXIT_MALFORMED : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    const TextList words = {(const char **)argv + 1, argc > 1 ? (size_t)argc - 1 : 0};
    Terminal terminal;
    Error error = {0};
    bool found = false;
    terminal_open(&terminal, signals_install());
    const bool ran = run_words(&words, &terminal, &found, &error);
    terminal_flush(&terminal);

    ExitStatus status = found ? EXIT_FOUND : EXIT_DONE;
    if (!ran || !terminal_check(&terminal, &error))
        status = report(&terminal, &error);
    background_notify_parent(&terminal, ran ? NULL : &error);
    terminal_close(&terminal);
    error_clear(&error);
    return (int)status;
}
