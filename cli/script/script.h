/*
 * CL and ASNCLP scripts. The readers turn bytes into commands and hand those to a Performer. They touch no
 * file, server or environment themselves.
 */
#ifndef DPR_CLI_SCRIPT_SCRIPT_H
#define DPR_CLI_SCRIPT_SCRIPT_H

#include "base/log.h"
#include "cli/arguments.h"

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
    Place place;
    bool rehearsed; /* the script itself asks for a dry run */
    const Login *logins;
    size_t login_count;
} ScriptCommand;

typedef struct Performer Performer;
struct Performer {
    /* NULL to check each command instead, whichever way the script might take. */
    bool (*perform)(Performer *performer, const ScriptCommand *command, Error *error);
    void *context;
    const Log *log;
    bool ended;       /* set by `perform`: the script goes no further, and handles no failure */
    size_t commands;  /* that were handed over */
    size_t tolerated; /* failures under STOP ON SQL ERROR OFF */
};

/* From UTF-8, or from UTF-16 with a byte-order mark. Every failure is MSG_SCRIPT. */
MUST_CHECK bool script_text_decode(const char *name, const char *bytes, size_t size, Arena *arena,
                                   ScriptText *script, Error *error);
/* Every failure is MSG_SCRIPT. The log gets a notice for each clause that has no effect. */
MUST_CHECK bool script_text_check(const ScriptText *script, const Log *log, size_t *count, Error *error);
/* For a script that has passed the check. */
MUST_CHECK bool script_text_perform(const ScriptText *script, Performer *performer, Error *error);

/* ---- For the two languages ---- */

MUST_CHECK bool cl_perform(const ScriptText *script, Performer *performer, Error *error);
MUST_CHECK bool asnclp_perform(const ScriptText *script, Performer *performer, Error *error);
bool asnclp_starts_statement(const char *word);

/* A failure names the command's place, unless it has a more exact one. */
MUST_CHECK bool performer_take(Performer *performer, const ScriptCommand *command, Error *error);
void performer_note_ignored(const Performer *performer, Place place, const char *what, const char *why);

/* 0 where the text starts with no blank. What is pasted from a manual has no-break spaces too. */
size_t script_blank_size(const char *text);
/* Sets MSG_USAGE, with the place. */
void script_error(Error *error, Place place, const char *format, ...) PRINTF_LIKE(3, 4);
#define FAIL_AT(error, ...) (script_error((error), __VA_ARGS__), false)

#endif
