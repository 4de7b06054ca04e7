#include "tests/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

typedef struct Child {
    Process process;
    unsigned serial;
    struct Child *previous;
} Child;

static Child *latest;

const char *dpr_program(void)
{
    const char *program = getenv("DPR");
    return program ? program : DPR_PROGRAM;
}

const char *project_file(const char *name)
{
    return text("%s/../../%s", SUPPORT_DIR, name);
}

static void abandon(void *argument)
{
    Child *child = argument;
    if (child->process.pid) {
        kill(child->process.pid, SIGKILL);
        waitpid(child->process.pid, NULL, 0);
    }
    latest = child->previous;
}

static const char *file_of(const Process *process, const char *stream)
{
    return text("%s.%s", process->files, stream);
}

static Process *new_process(const char *const *words, const char *input)
{
    Child *child = allocate(sizeof *child);
    Process *process = &child->process;
    child->previous = latest;
    child->serial = latest ? latest->serial + 1 : 1;
    latest = child;
    at_end(abandon, child);

    process->command = words[0];
    while (*++words)
        process->command = text("%s '%s'", process->command, *words);
    process->files = scratch(text("../output/%u", child->serial));
    /* After fixture_release(), an earlier child may have had the same number. */
    for (const char *const *stream = WORDS("in", "out", "err"); *stream; stream++) {
        unlink(file_of(process, *stream));
        append_file(file_of(process, *stream), strcmp(*stream, "in") == 0 ? input : "");
    }
    return process;
}

static void spawn(Process *process, const char *const *words, const char *const *streams)
{
    pid_t pid = fork();
    if (pid < 0)
        give_up("cannot start %s", process->command);
    process->pid = pid;
    if (pid > 0)
        return;

#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    /* A shell makes its background jobs ignore SIGINT, and their children inherit that. */
    signal(SIGINT, SIG_DFL);
    for (int i = 0; i < 3; i++)
        dup2(open(streams[i], O_RDWR | O_NOCTTY | O_CLOEXEC), i);
    execv(words[0], (char *const *)words);
    _exit(127);
}

Process *start_program(const char *const *words, const char *input)
{
    Process *process = new_process(words, input);
    spawn(process, words, WORDS(file_of(process, "in"), file_of(process, "out"), file_of(process, "err")));
    return process;
}

static bool reports_a_fault(const char *output)
{
    return strstr(output, "Sanitizer") || strstr(output, "runtime error:");
}

bool has_ended(Process *process)
{
    int status = 0;
    struct rusage usage;
    if (!process->pid)
        return true;
    if (wait4(process->pid, &status, WNOHANG, &usage) != process->pid)
        return false;

    process->pid = 0;
    process->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    process->peak_kb = usage.ru_maxrss;
    process->out = read_file(file_of(process, "out"));
    process->err = read_file(file_of(process, "err"));
    if (reports_a_fault(process->err) || reports_a_fault(process->out))
        give_up("a sanitizer reported on %s", process->command);
    if (WIFSIGNALED(status) && process->status != KILLED)
        give_up("%s died of signal %d", process->command, WTERMSIG(status));
    return true;
}

Process *finish(Process *process, int status)
{
    eventually(has_ended(process));
    if (process->status != status)
        give_up("%s exited with %d, not %d", process->command, process->status, status);
    return process;
}

bool must_be_running(Process *process)
{
    if (has_ended(process))
        give_up("%s ended by itself, with %d", process->command, process->status);
    return true;
}

Process *stop_with(Process *process, int signal_number, int status)
{
    must_be_running(process);
    kill(process->pid, signal_number);
    return finish(process, status);
}

/* Without output processing, every carriage return that arrives is the program's own. */
static const char *prepare_terminal(int master)
{
    struct termios settings;
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    assert_int_equal(tcgetattr(master, &settings), 0);
    settings.c_oflag &= ~(tcflag_t)OPOST;
    assert_int_equal(tcsetattr(master, TCSANOW, &settings), 0);
    ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 40, .ws_col = 100});
    return text("%s", ptsname(master));
}

/* True once the child has closed its side. */
static bool drain(int master, const char *path)
{
    while (poll(&(struct pollfd){.fd = master, .events = POLLIN}, 1, 0) > 0) {
        char piece[4096] = {0};
        if (read(master, piece, sizeof piece - 1) <= 0)
            return true;
        append_file(path, piece);
    }
    return false;
}

Process *run_on_terminal(const char *const *words)
{
    Process *process = new_process(words, "");
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    const char *terminal = prepare_terminal(master);
    const char *screen = file_of(process, "out");
    spawn(process, words, WORDS(terminal, terminal, terminal));
    eventually(drain(master, screen));
    close(master);
    return finish(process, DONE);
}

static void print_from(const Child *child)
{
    if (!child)
        return;
    print_from(child->previous);
    fprintf(stderr, "$ %s\n%.3000s%s", child->process.command, read_file(file_of(&child->process, "out")),
            read_file_end(file_of(&child->process, "err"), 6000));
}

void print_transcript(void)
{
    print_from(latest);
}
