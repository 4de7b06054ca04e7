/* Standard output, for results, and standard error, for progress and messages: on a terminal or in a pipe. */
#ifndef DPR_CLI_TERMINAL_H
#define DPR_CLI_TERMINAL_H

#include "cli/bar.h"
#include "cli/journal.h"

typedef struct Stream {
    bool is_terminal;
    bool has_colour;
} Stream;

typedef struct Terminal {
    Log log; /* prints here */
    Stream out;
    Stream err;
    bool quiet;     /* no progress and no notices */
    bool following; /* the command runs until it is stopped */
    bool started;   /* such a command has found its servers */
    int parent;     /* where the process that started this one waits for that; or -1 */
    Journal journal;
    int failure; /* errno of the first write to standard output that failed */
    Bar bar;
    Buffer server; /* of a dry run's last statement */
} Terminal;

#define STYLE_BOLD "\033[1m"
#define STYLE_PLAIN "\033[0m"

/* The terminal must not move afterwards: its log points to it. */
void terminal_open(Terminal *terminal, const atomic_bool *stop);
void terminal_close(Terminal *terminal);

/* dpr's own text, or text that has been escaped. */
void terminal_write(Terminal *terminal, const char *text);
/* One line, escaped. */
void terminal_line(Terminal *terminal, const char *format, ...) PRINTF_LIKE(2, 3);
/* To standard error, without a line feed. */
void terminal_prompt(Terminal *terminal, const char *prompt);
void terminal_flush(Terminal *terminal);
/* Fails once something could not be written to standard output. */
MUST_CHECK bool terminal_check(const Terminal *terminal, Error *error);

#endif
