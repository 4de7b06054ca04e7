/*
 * Nested transactions through the driver, which is the one way that all engines know.
 *
 * A level gets a savepoint only where the levels around it have written. Otherwise a rollback of everything
 * undoes just as much. That also serves engines without savepoints for as long as it can, engines whose
 * savepoint does not begin a transaction, and those on which a definition commits and forgets all savepoints.
 */
#ifndef DPR_DRIVERS_ODBC_TRANSACTIONS_H
#define DPR_DRIVERS_ODBC_TRANSACTIONS_H

#include "drivers/transport.h"

extern const TransactionOps odbc_transactions;

/* To be called around each statement. They commit around DDL where the server would, and note any write. */
MUST_CHECK bool odbc_before_statement(ConnectionHandle *handle, const char *sql, Error *error);
MUST_CHECK bool odbc_after_statement(ConnectionHandle *handle, const char *sql, bool ran, Error *error);

#endif
