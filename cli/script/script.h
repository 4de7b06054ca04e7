/*
 * CL and ASNCLP scripts. The parsers turn bytes into commands and pass those to a ScriptExecutor. They touch
 * no file, server or environment themselves.
 */
#ifndef DPR_CLI_SCRIPT_SCRIPT_H
#define DPR_CLI_SCRIPT_SCRIPT_H

#include "base/log.h"
#include "cli/args/arguments.h"

enum {
    LARGEST_SCRIPT = 8 * 1024 * 1024, /* bytes */
    LONGEST_STATEMENT = 256 * 1024,   /* bytes, also with its variables' values put in */
    MOST_SCRIPT_STATEMENTS = 50000
};

typedef struct ScriptText {
    const char *name;
    const char *text; /* UTF-8, with a line feed alone at the end of a line */
    TextList arguments;
} ScriptText;

/* ASNCLP's ID and PASSWORD. Either may be NULL. */
typedef struct Login {
    const char *server;
    const char *user;
    const char *password;
} Login;

typedef struct ScriptCommand {
    const Arguments *arguments;
    Location location;
    bool dry_run; /* the script itself asks for a dry run */
    const Login *logins;
    size_t login_count;
} ScriptCommand;

typedef struct ScriptExecutor ScriptExecutor;
struct ScriptExecutor {
    /* NULL to only check the commands, on every path through the script. */
    bool (*execute)(ScriptExecutor *executor, const ScriptCommand *command, Error *error);
    Check *check; /* or NULL */
    void *context;
    const Log *log;
    bool ended;       /* set by `execute` to end the script, without running MONMSG */
    size_t commands;  /* checked or run so far */
    size_t tolerated; /* failures under STOP ON SQL ERROR OFF */
};

/* From UTF-8, or from UTF-16 with a byte-order mark. Every failure is MSG_SCRIPT. */
MUST_CHECK bool script_text_decode(const char *name, const char *bytes, size_t size, Arena *arena,
                                   ScriptText *script, Error *error);
/* Every failure is MSG_SCRIPT. The log gets a notice for each clause that has no effect. */
MUST_CHECK bool script_text_check(const ScriptText *script, Check *check, const Log *log, size_t *count,
                                  Error *error);
/* Runs a script that has passed script_text_check(). */
MUST_CHECK bool script_text_execute(const ScriptText *script, ScriptExecutor *executor, Error *error);

/* ---- For the two languages ---- */

MUST_CHECK bool cl_execute(const ScriptText *script, ScriptExecutor *executor, Error *error);
MUST_CHECK bool asnclp_execute(const ScriptText *script, ScriptExecutor *executor, Error *error);
bool asnclp_starts_statement(const char *word);

/* Checks the command and runs it. A failure names the command's location, unless it has a more exact one. */
MUST_CHECK bool executor_submit(ScriptExecutor *executor, const ScriptCommand *command, Error *error);
void executor_note_ignored(const ScriptExecutor *executor, Location location, const char *what,
                           const char *why);

/* The size of the blank that starts the text, or 0. Text pasted from a manual may have no-break spaces. */
size_t script_blank_size(const char *text);
/* Sets MSG_USAGE, prefixed with the location. */
void script_error(Error *error, Location location, const char *format, ...) PRINTF_LIKE(3, 4);
#define FAIL_AT(error, ...) (script_error((error), __VA_ARGS__), false)

#endif
