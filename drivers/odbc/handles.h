/* What the files of the two ODBC transports share. */
#ifndef DPR_DRIVERS_ODBC_HANDLES_H
#define DPR_DRIVERS_ODBC_HANDLES_H

#include "drivers/odbc/driver.h"

#include <sql.h>
#include <sqlext.h>

enum {
    LONGEST_NAME = 1024
};

struct Link {
    SQLHENV environment;
    SQLHDBC connection;
    bool connected;

    /* Of the typed transport. */
    DriverFacts facts;
    DriverUse use;
    bool in_transaction;
    bool written;          /* since the transaction began, or a definition committed it */
    uint64_t saved;        /* a bit for each level that has a savepoint */
    SQLUINTEGER isolation; /* to go back to; 0 where it was not changed */
};

struct Result {
    Link *link;
    SQLHSTMT statement;
    size_t width;
    int64_t changed;
    SQLLEN *lengths; /* of the parameters; a driver may read them until the statement is freed */
    Buffer value;
    Arena bound; /* the typed transport's parameters, likewise */
    Type *types; /* NULL to read every value as text */
};

/* odbc.c */
/* Fills the error from the handle's diagnostics, and returns false. */
bool odbc_fail(SQLSMALLINT kind, SQLHANDLE handle, MessageId id, Error *error);
MUST_CHECK bool odbc_start(Link *link, Result **started, Error *error);
void odbc_finish(Result *result);
void odbc_close(Link *link);
size_t odbc_width(const Result *result);
int64_t odbc_changed(const Result *result);
/* Into result->value. */
MUST_CHECK bool odbc_read_pieces(Result *result, size_t column, SQLSMALLINT c_type, bool *is_null);
typedef bool ValueReader(Result *result, size_t column, Arena *arena, Value *value);
MUST_CHECK bool odbc_fetch_with(ValueReader *read, Result *result, Batch *batch, bool *done, Error *error);

/* odbc_typed.c */
extern const Transport odbc_typed_transport;
/* Whether the text must go through the driver's wide functions. */
bool odbc_needs_wide(const Link *link, const char *text);

/* odbc_parameters.c */
/* Followed by a zero. `bytes` may be NULL. */
SQLWCHAR *odbc_widen(const char *text, size_t size, Arena *arena, size_t *bytes);
/* Binds the parameters of as many runs as there are rows. */
MUST_CHECK bool odbc_bind_rows(Result *result, const Column *const *columns, const Rows *rows);

/* odbc_levels.c */
extern const Levels odbc_levels;
/* Around each statement, so that the levels know what is left to undo. */
MUST_CHECK bool odbc_levels_before(Link *link, const char *sql, Error *error);
MUST_CHECK bool odbc_levels_after(Link *link, const char *sql, bool ran, Error *error);

#endif
