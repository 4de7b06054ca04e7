/*
 * Checks and runs a set's run-time statements: the user's SQL that runs before or after each cycle's changes.
 */
#ifndef DPR_ENGINE_SQL_SET_STATEMENTS_H
#define DPR_ENGINE_SQL_SET_STATEMENTS_H

#include "catalog/schedule.h"

/* Fills in `how` and `sql` from the text, for the server that will run it. Fails with MSG_BAD_STATEMENT. */
MUST_CHECK bool set_statement_define(const Session *server, const char *text, Arena *arena,
                                     SetStatement *statement, Error *error);

bool set_statements_include(const SetStatements *statements, StatementPlace when);
/* Runs the statements for this place, in the session's open transaction. One that fails with a SQLSTATE that
 * it accepts is rolled back by itself. */
MUST_CHECK bool set_statements_run(Session *server, const SetStatements *statements, StatementPlace when,
                                   Error *error);

#endif
