/*
 * Long reads at the source, and the application's statements that queue behind them. A check at the target
 * holds dpr in the middle of its read, so a statement at the source can end only if dpr gives way.
 */
#include "tests/support/scenario.h"

#define WAITS_AT_THE_TARGET                                                                                  \
    "SELECT count(*) > 0 FROM pg_locks JOIN pg_database ON oid = database"                                   \
    " WHERE NOT granted AND datname = current_database()"

static const char *errors_so_far(const Process *process)
{
    return read_file(text("%s.err", process->files));
}

/* Each row that is written to the table waits until the gate is opened. */
static void close_gate(const char *table)
{
    sql(target, text("SELECT pg_advisory_lock(7);"
                     "CREATE OR REPLACE FUNCTION passes() RETURNS boolean LANGUAGE sql"
                     " AS 'SELECT pg_advisory_xact_lock_shared(7); SELECT true';"
                     "ALTER TABLE %s ADD CHECK (passes()) NOT VALID",
                     table));
}

static void open_gate(void)
{
    sql(target, "SELECT pg_advisory_unlock(7)");
}

static Process *held_at_the_target(Process *process)
{
    while_running(process, yields(target, "SELECT (" WAITS_AT_THE_TARGET ")::int", "1"));
    return process;
}

static void limit_lock_waits(Db *db, int seconds)
{
    sql(db, text(db->engine->id == POSTGRESQL ? "SET lock_timeout = '%ds'" : "SET lock_wait_timeout = %d",
                 seconds));
}

SCENARIO(a_copy_says_whom_it_blocks, SERVERS, POSTGRESQL)
{
    create_items(source, 10);
    create_items(target, 0);
    close_gate("item");
    Process *process = held_at_the_target(dpr_in_background("copy", source->name, target->name));
    Db *application = connect_as(source, NULL);
    const char *session = query(application, source->engine->id == POSTGRESQL ? "SELECT pg_backend_pid()"
                                                                              : "SELECT connection_id()");
    limit_lock_waits(application, 1);
    while_running(process,
                  try_sql(application, "TRUNCATE TABLE item") && mentions(errors_so_far(process), "DPR1402"));
    open_gate();
    assert_mentions(finish(process, DONE)->err, text("session %s of app (TRUNCATE TABLE item)", session));
    assert_same_tables(source, target);
}
