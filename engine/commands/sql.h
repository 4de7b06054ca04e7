/*
 * dpr sql: runs a user's statements one by one, and takes IBM's spellings on every engine.
 *
 * A statement commits by itself unless BEGIN came before it. The first failure ends the run, and rolls back
 * the open transaction. Queries stream in bounded memory, and their values arrive exactly. The rows of other
 * statements, such as those of RETURNING, come as the driver spells them.
 */
#ifndef DPR_ENGINE_COMMANDS_SQL_H
#define DPR_ENGINE_COMMANDS_SQL_H

#include "dialects/cursor.h"
#include "engine/context.h"

typedef struct ConsoleUser {
    void *context;
    bool forgiving; /* someone is typing: a statement's failure is logged, and the run goes on */
    /* Whole lines, which last until the next call; NULL at the end. `continued`: a statement is unfinished.
     */
    bool (*read)(void *context, bool continued, const char **lines, Error *error);
    /* Before the rows of a statement that returns some. */
    void (*columns)(void *context, const TextList *names);
    RowVisitor *row;
    /* After every statement, also one that failed. `changed` is NO_NUMBER unless it has written rows. */
    void (*ended)(void *context, int64_t changed);
} ConsoleUser;

/* A missing file is created, unless the first statement reads or changes what would have to be in it. */
MUST_CHECK bool console_run(Context *ctx, const char *server, const ConsoleUser *user, Error *error);

/* Runs one statement of the console, and hands its rows to the user. */

/* `changed` is left alone unless the statement writes rows and returns none. */
MUST_CHECK bool console_execute(Session *session, const char *sql, BatchLimits limits,
                                const ConsoleUser *user, Arena *arena, int64_t *changed, Error *error);

#endif
