/*
 * The one error convention. A function that can fail returns false and fills an Error. Callers add what
 * they know (set, member, column, key) as it rises, and cli/ prints it once.
 */
#ifndef DPR_BASE_ERROR_H
#define DPR_BASE_ERROR_H

#include "base/buffer.h"
#include "base/messages.h"

/* What callers may react to. Dialects derive it from the server's codes. */
typedef enum ErrorKind {
    ERROR_OTHER,
    ERROR_BUSY,       /* a lock, deadlock or serialization failure: trying again may work */
    ERROR_CONNECTION, /* the connection is gone, or was never made */
    ERROR_PERMISSION,
    ERROR_NO_TABLE,
    ERROR_UNIQUE,
    ERROR_FOREIGN_KEY,
    ERROR_VALUE /* a value or row that the target cannot hold, whatever the other rows are */
} ErrorKind;

enum {
    SQLSTATE_SIZE = 6
};

/* A zeroed Error is clear. Its owner calls error_clear() when done with it. */
typedef struct Error {
    MessageId id;
    ErrorKind kind;
    char sqlstate[SQLSTATE_SIZE]; /* empty unless a server raised it */
    int native;                   /* the server's own code */
    Buffer text;
    Buffer advice; /* what to do next */
    Buffer row;    /* identifies the one row that is at fault, where there is one */
} Error;

void error_set(Error *error, MessageId id, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Does nothing if the error has advice already: the first is given closest to the cause. */
void error_advise(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Replaces `to`, and leaves `from` clear. */
void error_move(Error *to, Error *from);
void error_clear(Error *error);

/*
 * A read has ended early, so that the application need not wait for it. The error is of the kind ERROR_BUSY.
 * The read's transaction is lost, and the session can be used again once that has been rolled back.
 */
void error_set_gave_way(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_gave_way(const Error *error);

/* Whether a statement failed: the server refused it (MSG_SQL), or dpr found an equivalent fault itself. */
bool error_is_sql_failure(const Error *error);
/* Whether the rows caused the error, rather than the server or the connection. */
bool error_is_caused_by_rows(const Error *error);
/* Whether the statement itself was rejected, rather than failing for a lock, resources or the connection. */
bool error_is_bad_statement(const Error *error);
/*
 * Adds the text of a message with *** for each password. A login such as app/secret@host could be a table's
 * or a file's name, so it is accepted in any argument and may reach a message.
 */
void error_add_masked(Buffer *line, const char *text);
/* "ID text. Advice", as users see it. */
const char *error_describe(const Error *error, Arena *arena);

/* For `return FAIL(...)`. Macros, so that compilers and analysers see the false. */
#define FAIL(error, ...) (error_set((error), __VA_ARGS__), false)
#define FAIL_IN(error, ...) (error_prefix((error), __VA_ARGS__), false)
#define FAIL_ADVISING(error, ...) (error_advise((error), __VA_ARGS__), false)

#endif
