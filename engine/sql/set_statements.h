/* A set's run-time statements: what may be one, and running them. */
#ifndef DPR_ENGINE_SQL_SET_STATEMENTS_H
#define DPR_ENGINE_SQL_SET_STATEMENTS_H

#include "catalog/schedule.h"

/* Fills in `how` and `sql` from the text, for the server that will run it. Fails with MSG_BAD_STATEMENT. */
MUST_CHECK bool set_statement_define(const Session *server, const char *text, Arena *arena,
                                     SetStatement *statement, Error *error);

bool set_statements_include(const SetStatements *statements, StatementPlace when);
/* Those for this place, in the session's open transaction. One that fails with a state that it accepts is
 * undone alone. */
MUST_CHECK bool set_statements_run(Session *server, const SetStatements *statements, StatementPlace when,
                                   Error *error);

#endif
