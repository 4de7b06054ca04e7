/* The built dpr, run as a child. A crash or a sanitizer's report in it fails the scenario. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "tests/support/fixture.h"

#include <signal.h>
#include <sys/types.h>

enum {
    DONE = 0,
    FAILED = 1,
    MALFORMED = 2,
    FOUND = 3,
    KILLED = 128 + SIGKILL
};

typedef struct {
    const char *command;
    const char *files; /* what its input and output files are named after */
    pid_t pid;         /* 0 once it has ended; the fields below are then set */
    int status;
    const char *out;
    const char *err;
    long peak_kb;
} Process;

#define DPR_WORDS(...) WORDS(dpr_program(), __VA_ARGS__)

/* Runs dpr to its end, and expects the exit status. */
#define dpr(status, ...) finish(start_program(DPR_WORDS(__VA_ARGS__), ""), status)
#define dpr_with_input(status, input, ...) finish(start_program(DPR_WORDS(__VA_ARGS__), input), status)
#define dpr_in_background(...) start_program(DPR_WORDS(__VA_ARGS__), "")
/* Expects success; `out` is all that the terminal received. */
#define dpr_on_terminal(...) run_on_terminal(DPR_WORDS(__VA_ARGS__))

const char *dpr_program(void);
/* The absolute name of a file of the project, given relative to its top. */
const char *project_file(const char *name);
Process *start_program(const char *const *words, const char *input);
Process *run_on_terminal(const char *const *words);

bool has_ended(Process *process);
/* True, or the scenario fails. */
bool must_be_running(Process *process);
/* Polls for something that the process should bring about, and gives up as soon as it has ended. */
#define while_running(process, condition) eventually(must_be_running(process) && (condition))
Process *finish(Process *process, int status);
/* Signals a process that must still be running, and expects the exit status. */
Process *stop_with(Process *process, int signal_number, int status);

/* Each command of the scenario so far, with what it printed. */
void print_transcript(void);

#endif
