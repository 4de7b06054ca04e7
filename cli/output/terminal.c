#include "cli/output/terminal.h"

#include "cli/output/display.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note_failure(Terminal *terminal, bool failed)
{
    if (failed && !terminal->failure)
        terminal->failure = errno ? errno : EIO;
}

void terminal_write(Terminal *terminal, const char *text)
{
    progress_bar_erase(&terminal->bar);
    note_failure(terminal, fputs(text, stdout) == EOF);
}

void terminal_flush(Terminal *terminal)
{
    progress_bar_erase(&terminal->bar);
    note_failure(terminal, fflush(stdout) == EOF);
}

bool terminal_check(const Terminal *terminal, Error *error)
{
    return !terminal->failure ||
           FAIL(error, MSG_SYSTEM, "cannot write to standard output: %s", strerror(terminal->failure));
}

void terminal_line(Terminal *terminal, const char *format, ...)
{
    Buffer raw = {0};
    Buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    display_escape(&line, buffer_text(&raw), raw.size, ESCAPE_LINE);
    buffer_add_char(&line, '\n');
    terminal_write(terminal, buffer_text(&line));
    buffer_free(&line);
    buffer_free(&raw);
}

bool terminal_json_member(Terminal *terminal, const char *key, json_t *value, Error *error)
{
    return terminal_json(terminal, object_json(&(JsonField){key, value}, 1), false, error);
}

bool terminal_json(Terminal *terminal, json_t *document, bool stream, Error *error)
{
    const size_t layout = stream ? JSON_COMPACT : JSON_INDENT(2);
    char *text = json_dumps(document, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(document);
    if (!text)
        return FAIL(error, MSG_SYSTEM, "there is no memory for the JSON document");
    terminal_write(terminal, text);
    terminal_write(terminal, "\n");
    free(text);
    return true;
}

/* Standard output goes first, so that the two keep their order where they share a file. */
void terminal_prompt(Terminal *terminal, const char *prompt)
{
    terminal_flush(terminal);
    fputs(prompt, stderr);
}

static void show_message(Terminal *terminal, Severity severity, const char *message)
{
    static const char *const styles[] = {
        [SEVERITY_NOTICE] = "\033[2m", [SEVERITY_WARNING] = "\033[33m", [SEVERITY_ERROR] = "\033[1;31m"};
    if (terminal->quiet && severity == SEVERITY_NOTICE)
        return;
    if (terminal->log_file.format != LOG_FORMAT_NONE) {
        terminal_flush(terminal);
        log_file_write(&terminal->log_file, severity, message);
        return;
    }

    Buffer text = {0};
    const size_t id = strcspn(message, " ");
    buffer_add(&text, terminal->err.has_colour ? styles[severity] : "");
    display_escape(&text, message, id, ESCAPE_LINE);
    buffer_add(&text, terminal->err.has_colour ? STYLE_PLAIN : "");
    /* A message may go on in indented lines, which cannot be taken for messages themselves. */
    for (const char *part = message + id; part;) {
        const char *end = severity == SEVERITY_ERROR ? NULL : strstr(part, "\n ");
        display_escape(&text, part, end ? (size_t)(end - part) : strlen(part), ESCAPE_LINE);
        buffer_add_char(&text, '\n');
        part = end ? end + 1 : NULL;
    }
    terminal_prompt(terminal, buffer_text(&text));
    buffer_free(&text);
}

/* The thread that watches a long read gives messages while another draws the progress bar. */
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void print_message(void *context, Severity severity, const char *message)
{
    pthread_mutex_lock(&log_lock);
    show_message(context, severity, message);
    pthread_mutex_unlock(&log_lock);
}

static void print_progress(void *context, const Progress *progress)
{
    Terminal *terminal = context;
    if (terminal->quiet || !terminal->err.is_terminal || terminal->log_file.format == LOG_FORMAT_JSON)
        return;
    pthread_mutex_lock(&log_lock);
    /* A long-running command may print nothing more for days, and a full bar would look stuck. */
    if (terminal->following && progress->done == progress->expected)
        progress_bar_erase(&terminal->bar);
    else
        progress_bar_show(&terminal->bar, progress);
    pthread_mutex_unlock(&log_lock);
}

void terminal_name_server(Terminal *terminal, const char *server)
{
    if (!text_equal(buffer_text(&terminal->server), server)) {
        terminal_write(terminal, terminal->server.size > 0 ? "\n" : "");
        terminal_line(terminal, "-- On %s", server);
        buffer_truncate(&terminal->server, 0);
        buffer_add(&terminal->server, server);
    }
}

static void print_statement(void *context, const char *server, const char *sql)
{
    Terminal *terminal = context;
    terminal_name_server(terminal, server);
    Buffer text = {0};
    if (terminal->out.is_terminal)
        display_escape(&text, sql, strlen(sql), ESCAPE_PARAGRAPH);
    else
        buffer_add(&text, sql);
    buffer_add(&text, ";\n");
    terminal_write(terminal, buffer_text(&text));
    buffer_free(&text);
}

static Stream describe_stream(int descriptor)
{
    const char *no_colour = getenv("NO_COLOR");
    const bool is_terminal = isatty(descriptor);
    return (Stream){is_terminal,
                    is_terminal && !(no_colour && *no_colour) && !text_equal(getenv("TERM"), "dumb")};
}

/*
 * Otherwise a connection to a server could get the descriptor of a closed stream, and receive dpr's output.
 */
static void occupy_closed_streams(void)
{
    int descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO)
        descriptor = open("/dev/null", O_RDONLY);
    if (descriptor >= 0)
        close(descriptor);
}

void terminal_open(Terminal *terminal, const atomic_bool *stop)
{
    occupy_closed_streams();
    *terminal = (Terminal){.log = {.context = terminal,
                                   .message = print_message,
                                   .progress = print_progress,
                                   .statement = print_statement,
                                   .stop = stop},
                           .parent = -1,
                           .log_file.descriptor = STDERR_FILENO,
                           .out = describe_stream(STDOUT_FILENO),
                           .err = describe_stream(STDERR_FILENO)};
}

void terminal_close(Terminal *terminal)
{
    terminal_flush(terminal);
    if (terminal->log_file.descriptor != STDERR_FILENO)
        close(terminal->log_file.descriptor);
    buffer_free(&terminal->server);
}
