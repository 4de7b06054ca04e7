/* ODBC's connection and statement handles, and the calls on them that both ODBC transports make. */
#ifndef DPR_DRIVERS_ODBC_HANDLES_H
#define DPR_DRIVERS_ODBC_HANDLES_H

#include "drivers/odbc/driver.h"
#include "drivers/timed_call.h"
#include "drivers/transport.h"

#include <sql.h>
#include <sqlext.h>

enum {
    LONGEST_NAME = 1024
};

struct ConnectionHandle {
    SQLHENV environment;
    SQLHDBC connection;
    bool connected;
    const OdbcDriver *driver;

    Timeouts timeouts;
    int64_t call_started;
    bool uses_driver_timeouts; /* the driver is to enforce the answer time-out */
    bool timed_out;
    TimedCall *overdue; /* a call that is still inside the driver, so that no handle may be used; or NULL */

    /* Only the typed transport uses these. */
    DriverInfo info;
    DriverOptions options;
    bool in_transaction;
    bool written;          /* the transaction has uncommitted writes */
    uint64_t saved;        /* a bit for each level that has a savepoint */
    SQLUINTEGER isolation; /* the level to restore; 0 where it was not changed */
};

struct Result {
    ConnectionHandle *handle;
    SQLHSTMT statement;
    size_t width;
    int64_t changed;
    SQLLEN *lengths; /* of the parameters; a driver may read them until the statement is freed */
    Buffer value;
    Arena bound; /* copies of the parameters, for the same reason */
    Type *types; /* NULL to read every value as text */
};

/* Fills the error from the handle's diagnostics, and returns false. */
bool odbc_fail(SQLSMALLINT kind, SQLHANDLE handle, MessageId id, Error *error);
/* Likewise, for a statement. It also notes whether the driver gave up because of the answer time-out. */
bool odbc_fail_statement(const Result *result, Error *error);
/* Has the driver limit each later call, through SQL_ATTR_CONNECTION_TIMEOUT and SQL_ATTR_QUERY_TIMEOUT. */
void odbc_use_driver_timeouts(ConnectionHandle *handle);
bool odbc_timed_out(const ConnectionHandle *handle);

/* Allocates a statement handle, which odbc_finish() frees. */
MUST_CHECK bool odbc_allocate_statement(ConnectionHandle *handle, Result **started, Error *error);
void odbc_finish(Result *result);
void odbc_close(ConnectionHandle *handle);
size_t odbc_width(const Result *result);
int64_t odbc_changed(const Result *result);
/* Reads a column of the current row into result->value. */
MUST_CHECK bool odbc_read_pieces(Result *result, size_t column, SQLSMALLINT c_type, bool *is_null);
typedef bool ValueReader(Result *result, size_t column, Arena *arena, Value *value);
MUST_CHECK bool odbc_fetch_with(ValueReader *read, Result *result, Batch *batch, bool *done, Error *error);

#endif
