/* Standard output, for results, and standard error, for progress and messages: on a terminal or in a pipe. */
#ifndef DPR_CLI_OUTPUT_TERMINAL_H
#define DPR_CLI_OUTPUT_TERMINAL_H

#include "cli/output/json.h"
#include "cli/output/log_file.h"
#include "cli/output/progress_bar.h"

typedef struct Stream {
    bool is_terminal;
    bool has_colour;
} Stream;

typedef struct Terminal {
    Log log; /* prints through this terminal */
    Stream out;
    Stream err;
    bool quiet;     /* no progress and no notices */
    bool following; /* the command runs until it is stopped */
    bool started;   /* such a command has connected to its servers */
    int parent;     /* the pipe on which a parent process waits for that; or -1 */
    LogFile log_file;
    int failure; /* errno of the first write to standard output that failed */
    ProgressBar bar;
    Buffer server; /* the server of a dry run's last statement */
} Terminal;

#define STYLE_BOLD "\033[1m"
#define STYLE_PLAIN "\033[0m"

/* The terminal must not move afterwards: its log points to it. */
void terminal_open(Terminal *terminal, const atomic_bool *stop);
void terminal_close(Terminal *terminal);

/* Writes without escaping: only for dpr's own text, or text that has been escaped. */
void terminal_write(Terminal *terminal, const char *text);
/* Prints one line, with control characters escaped. */
void terminal_line(Terminal *terminal, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints a comment that says where the next statements run, unless the last ones ran there too. */
void terminal_name_server(Terminal *terminal, const char *server);
/* Prints an object with one member. Takes ownership of the value. */
MUST_CHECK bool terminal_json_member(Terminal *terminal, const char *key, json_t *value, Error *error);
/* Prints a document, on one line if it is part of a `stream`. Takes ownership of it. */
MUST_CHECK bool terminal_json(Terminal *terminal, json_t *document, bool stream, Error *error);
/* To standard error, without a line feed. */
void terminal_prompt(Terminal *terminal, const char *prompt);
void terminal_flush(Terminal *terminal);
/* Fails once something could not be written to standard output. */
MUST_CHECK bool terminal_check(const Terminal *terminal, Error *error);

#endif
