#include "cli/background.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The answer is this alone, or a message's number, text and advice with a NUL after each. */
#define STARTED "started"

enum {
    READ_SIZE = 4096
};

void background_answer(Terminal *terminal, const Error *error)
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

/* Whoever reads the old streams waits for their last writer to close them. */
static bool detach(Terminal *terminal, Error *error)
{
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    const bool ok = nothing >= 0 && setsid() >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
                    dup2(nothing, STDOUT_FILENO) >= 0 &&
                    dup2(terminal->journal.descriptor, STDERR_FILENO) >= 0;
    if (!ok)
        error_set(error, MSG_SYSTEM, "cannot go into the background: %s", strerror(errno));
    if (nothing >= 0)
        close(nothing);
    close(terminal->journal.descriptor);
    terminal->journal.descriptor = STDERR_FILENO;
    terminal->out = terminal->err = (Stream){0};
    return ok;
}

/* A signal to the parent is meant for the command as a whole. */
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
