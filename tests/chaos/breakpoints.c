/* Makes a test build of dpr: one that counts its steps in the connection layer, and stops at its breakpoint.
 */
#include "drivers/connection.h"
#include "tests/chaos/shared_state.h"
#include "tests/chaos/wrap.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

WRAPPED(connection_execute);
WRAPPED(connection_fetch);
WRAPPED(connection_copy_out);
WRAPPED(connection_copy_in);
WRAPPED(connection_run_pipeline);
WRAPPED(connection_begin);
WRAPPED(connection_commit);

static Breakpoint *breakpoint;

__attribute__((constructor)) static void find_breakpoint(void)
{
    const char *path = getenv(SHARED_STATE_VARIABLE);
    const char *actor = getenv(BREAKPOINT_VARIABLE);
    if (path && actor)
        breakpoint = &shared_state_open(path)->breakpoints[strtoul(actor, NULL, 10) % ACTORS];
}

static void count(StepKind kind, const Connection *connection, const char *when, const char *what)
{
    breakpoint->passed[kind]++;
    if (breakpoint->kind != (int)kind || count_down(&breakpoint->countdown) != 1)
        return;
    snprintf(breakpoint->place, sizeof breakpoint->place, "on %s %s %s", connection->product, when, what);
    raise(SIGSTOP);
}

static void before(const Connection *connection, const char *what, bool commits)
{
    if (!breakpoint)
        return;
    count(STEP_ANY, connection, "before", what);
    if (connection->depth > 0)
        count(STEP_INSIDE, connection, "before", what);
    if (commits)
        count(STEP_COMMITTING, connection, "before", what);
}

static bool after(const Connection *connection, const char *what, bool commits, bool ok)
{
    if (breakpoint && commits && ok) {
        count(STEP_ANY, connection, "after", what);
        count(STEP_COMMITTED, connection, "after", what);
    }
    return ok;
}

static bool commits_itself(const Connection *connection, const char *sql)
{
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "REPLACE", "TRUNCATE", "CREATE",
                                        "ALTER",  "DROP",   "RENAME", "GRANT",   "REVOKE"};
    static const char options_end[] = " FOR ";
    if (connection->depth > 0)
        return false;
    if (strncmp(sql, "SET STATEMENT", strlen("SET STATEMENT")) == 0 && strstr(sql, options_end))
        sql = strstr(sql, options_end) + strlen(options_end);
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strncmp(sql, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

bool __wrap_connection_execute(Connection *connection, const Statement *statement, const Binding *binding,
                               Result **result, Error *error)
{
    const bool commits = commits_itself(connection, statement->sql);
    before(connection, statement->sql, commits);
    return after(connection, statement->sql, commits,
                 __real_connection_execute(connection, statement, binding, result, error));
}

/* The first batch comes with its statement, and needs no step of its own. */
bool __wrap_connection_fetch(Connection *connection, Result *result, Batch *batch, bool *done, Error *error)
{
    const bool ok = __real_connection_fetch(connection, result, batch, done, error);
    if (ok && !*done)
        before(connection, "more rows", false);
    return ok;
}

bool __wrap_connection_copy_out(Connection *connection, const char *sql, Result **result, Error *error)
{
    before(connection, sql, false);
    return __real_connection_copy_out(connection, sql, result, error);
}

bool __wrap_connection_copy_in(Connection *connection, const char *sql, CopyDataSource *feeder, void *context,
                               int64_t *changed, Error *error)
{
    before(connection, sql, false);
    return __real_connection_copy_in(connection, sql, feeder, context, changed, error);
}

bool __wrap_connection_run_pipeline(Connection *connection, StatementSource *supply, void *context,
                                    int64_t *changed, Error *error)
{
    before(connection, "a series of statements", false);
    return __real_connection_run_pipeline(connection, supply, context, changed, error);
}

bool __wrap_connection_begin(Connection *connection, const char *begin, Error *error)
{
    before(connection, connection->depth > 0 ? "SAVEPOINT" : begin, false);
    return __real_connection_begin(connection, begin, error);
}

bool __wrap_connection_commit(Connection *connection, Error *error)
{
    const bool commits = connection->depth == 1;
    before(connection, commits ? "COMMIT" : "RELEASE", commits);
    return after(connection, "COMMIT", commits, __real_connection_commit(connection, error));
}
