/*
 * dpr sql: runs a user's statements one by one, and accepts IBM's spellings on every engine.
 *
 * A statement commits by itself unless BEGIN came before it. The first failure ends the run, and rolls back
 * the open transaction. Queries stream in bounded memory, and their values arrive exactly. The rows of other
 * statements, such as those of RETURNING, come as the driver formats them.
 */
#ifndef DPR_ENGINE_COMMANDS_SQL_H
#define DPR_ENGINE_COMMANDS_SQL_H

#include "dialects/cursor.h"
#include "engine/context.h"

/* The callbacks through which statements come in and results go out. */
typedef struct ConsoleUser {
    void *context;
    bool forgiving; /* interactive: a failed statement is logged, and the run goes on */
    /* Returns whole lines, valid until the next call, or NULL at the end. `continued` says that a statement
     * is unfinished. */
    bool (*read)(void *context, bool continued, const char **lines, Error *error);
    /* Called before the rows of a statement that returns some. */
    void (*columns)(void *context, const TextList *names);
    RowVisitor *row;
    /* Called after every statement, also a failed one. `changed` is NO_NUMBER unless it has written rows. */
    void (*ended)(void *context, int64_t changed);
} ConsoleUser;

/* Creates a missing database file, unless the first statement needs an existing table. */
MUST_CHECK bool sql_command_run(Context *ctx, const char *server, const ConsoleUser *user, Error *error);

#endif
