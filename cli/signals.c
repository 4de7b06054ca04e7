#include "cli/signals.h"

#include "cli/program.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 5
};

/* A signal handler can be given no context. */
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
    /* A reader or a server that has gone is an error of the write, after which dpr can still tidy up. */
    handle(SIGPIPE, SIG_IGN);
    return &stop_requested;
}

void signals_expect_stop(void)
{
    atomic_store(&stop_expected, true);
}

void signals_choose_last_words(bool as_json)
{
    atomic_store(&ends_in_json, as_json);
}

void signals_reset(void)
{
    atomic_store(&stop_expected, false);
    atomic_store(&ends_in_json, false);
}
