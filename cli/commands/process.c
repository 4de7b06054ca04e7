#include "cli/commands/process.h"

#include "base/messages.h"
#include "base/text.h"
#include "cli/commands/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 5
};

/* Global, because a signal handler has no context argument. */
static atomic_bool stop_requested;
static atomic_bool stop_expected;
static atomic_bool ends_in_json;

static void say(const char *text)
{
    const ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

static void end_now(int signal_number)
{
    (void)signal_number;
    const bool as_json = atomic_load(&ends_in_json);
    say(as_json ? "{\"time\":null,\"level\":\"warning\",\"id\":\"" : "");
    say(message_code(MSG_INTERRUPTED));
    say(as_json ? "\",\"message\":\"" : " ");
    say("interrupted; the servers roll back unfinished work.");
    say(as_json ? "\"}\n" : "\n");
    _exit(atomic_load(&stop_expected) ? EXIT_DONE : EXIT_FAILED);
}

static void request_stop(int signal_number)
{
    if (atomic_exchange(&stop_requested, true))
        end_now(signal_number);
    alarm(GRACE_SECONDS);
}

/* Without SA_RESTART, so that a sleep or a read from the keyboard ends at once. */
static void handle(int signal_number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};
    sigemptyset(&action.sa_mask);
    sigaction(signal_number, &action, NULL);
}

const atomic_bool *signals_install(void)
{
    handle(SIGALRM, end_now);
    handle(SIGINT, request_stop);
    handle(SIGTERM, request_stop);
    /* A closed pipe or socket then makes the write fail, and dpr can still clean up. */
    handle(SIGPIPE, SIG_IGN);
    return &stop_requested;
}

void signals_expect_stop(void)
{
    atomic_store(&stop_expected, true);
}

void signals_set_exit_format(bool as_json)
{
    atomic_store(&ends_in_json, as_json);
}

void signals_reset(void)
{
    atomic_store(&stop_expected, false);
    atomic_store(&ends_in_json, false);
}

/* The child sends either this word, or a message's number, text and advice with a NUL after each. */
#define STARTED "started"

enum {
    READ_SIZE = 4096
};

void background_notify_parent(Terminal *terminal, const Error *error)
{
    if (terminal->parent < 0)
        return;
    Buffer answer = {0};
    if (error)
        buffer_format(&answer, "%d%c%s%c%s", (int)error->id, '\0', buffer_text(&error->text), '\0',
                      buffer_text(&error->advice));
    else
        buffer_add(&answer, STARTED);
    const ssize_t written = write(terminal->parent, answer.data, answer.size + 1);
    (void)written;
    close(terminal->parent);
    terminal->parent = -1;
    buffer_free(&answer);
}

/* Closes the inherited streams, or a program that reads them would wait until this process ends. */
static bool detach(Terminal *terminal, Error *error)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    const bool ok = nothing >= 0 && setsid() >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
                    dup2(nothing, STDOUT_FILENO) >= 0 &&
                    dup2(terminal->log_file.descriptor, STDERR_FILENO) >= 0;
    if (!ok)
        error_set(error, MSG_SYSTEM, "cannot go into the background: %s", strerror(errno));
    if (nothing >= 0)
        close(nothing);
    close(terminal->log_file.descriptor);
    terminal->log_file.descriptor = STDERR_FILENO;
    terminal->out = terminal->err = (Stream){0};
    return ok;
}

/* A stop signal to the parent is forwarded to the child. */
static void read_answer(const Terminal *terminal, int line, pid_t child, Buffer *answer)
{
    for (bool told = false;;) {
        if (!told && log_stop_requested(&terminal->log))
            told = kill(child, SIGTERM) == 0;
        const ssize_t size = read(line, buffer_reserve(answer, READ_SIZE), READ_SIZE);
        if (size == 0 || (size < 0 && errno != EINTR))
            return;
        buffer_advance(answer, size > 0 ? (size_t)size : 0);
    }
}

static void adopt_failure(const Buffer *answer, Error *error)
{
    const char *id = buffer_text(answer);
    const char *end = id + answer->size;
    const char *text = answer->size > 0 ? id + strlen(id) + 1 : end;
    const char *advice = text < end ? text + strlen(text) + 1 : end;
    if (advice >= end) {
        error_set(error, MSG_SYSTEM, "the background process ended before it had started its work");
        error_advise(error, "Run the command with --no-background to see why.");
        return;
    }
    error_set(error, (MessageId)strtol(id, NULL, 10), "%s", text);
    if (*advice)
        error_advise(error, "%s", advice);
}

static bool await_start(const Terminal *terminal, int line, pid_t child, Error *error)
{
    Buffer answer = {0};
    read_answer(terminal, line, child, &answer);
    const bool started = text_equal(buffer_text(&answer), STARTED);
    if (!started) {
        adopt_failure(&answer, error);
        waitpid(child, NULL, 0);
    }
    buffer_free(&answer);
    return started && log_may_continue(&terminal->log, error);
}

bool background_start(Terminal *terminal, int64_t *child, Error *error)
{
    int line[2];
    terminal_flush(terminal);
    *child = -1;
    if (pipe(line) != 0)
        return FAIL(error, MSG_SYSTEM, "cannot start a background process: %s", strerror(errno));
    fcntl(line[1], F_SETFD, FD_CLOEXEC);
    *child = fork();
    if (*child == 0) {
        close(line[0]);
        terminal->parent = line[1];
        return detach(terminal, error);
    }
    if (*child < 0)
        error_set(error, MSG_SYSTEM, "cannot start a background process: %s", strerror(errno));
    close(line[1]);
    const bool ok = *child > 0 && await_start(terminal, line[0], (pid_t)*child, error);
    close(line[0]);
    return ok;
}

/* ---- The log of a long-running command ---- */

static void note_started(void *context)
{
    Terminal *terminal = context;
    terminal->started = true;
    background_notify_parent(terminal, NULL);
}

static void choose_format(const Invocation *call, bool follows)
{
    const Arguments *arguments = call->arguments;
    Terminal *terminal = call->terminal;
    if (argument_flag(arguments, P_JSON) || argument_is(arguments, P_LOG_FORMAT, "*JSON"))
        terminal->log_file.format = LOG_FORMAT_JSON;
    else if (arguments->given[P_LOG_FORMAT] || arguments->given[P_LOG] ||
             (follows && !terminal->err.is_terminal))
        terminal->log_file.format = LOG_FORMAT_TEXT;
    signals_set_exit_format(terminal->log_file.format == LOG_FORMAT_JSON);
}

void begin_logging(const Invocation *call, bool follows)
{
    choose_format(call, follows);
    if (!follows)
        return;
    call->terminal->following = true;
    call->terminal->log.started = note_started;
    signals_expect_stop();
    note_ignored(call);
}

bool start_logging(const Invocation *call, bool follows, Error *error)
{
    const char *path = argument_text(call->arguments, P_LOG);
    bool created = false;
    int descriptor = STDERR_FILENO;
    if (path && !log_file_open(path, &descriptor, &created, error))
        return false;
    call->terminal->log_file.descriptor = descriptor;
    begin_logging(call, follows);
    return true;
}

bool logs_cycles(const Invocation *call)
{
    const Terminal *terminal = call->terminal;
    return argument_flag(call->arguments, P_VERBOSE) ||
           (terminal->following &&
            (!terminal->err.is_terminal || terminal->log_file.descriptor != STDERR_FILENO));
}
