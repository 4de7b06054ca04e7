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

/* The load has written a row of `item`, and has not read `other` yet. */
static void create_gated_tables(void)
{
    create_items(source, 20);
    sql(source, "CREATE TABLE other (id integer PRIMARY KEY, label text); CREATE TABLE plain (id integer)");
    fill(source, "other", 20, "n, 'other ' || n");
    fill(source, "plain", 20, "n % 3");
    replicate();
    sql(target, "DELETE FROM item; DELETE FROM plain; UPDATE other SET label = 'stale' WHERE id < 5");
    sql(target, "INSERT INTO item VALUES (99, 'stray')");
    close_gate("item");
    request_refresh();
}

/* Apply's own triggers are renewed after each ALTER, so only a wait that would never end is a failure. */
SCENARIO(a_refresh_gives_way_to_a_migration, SERVERS, POSTGRESQL)
{
    create_gated_tables();
    Process *process = held_at_the_target(dpr_in_background("apply", "Q", "--control", target->name));
    limit_lock_waits(source, 30);
    sql(source, "ALTER TABLE item ADD COLUMN note varchar(10)");
    sql(source, "UPDATE item SET note = 'noted' WHERE id = 3");
    sql(source, "ALTER TABLE item ADD COLUMN stock integer NOT NULL DEFAULT 7");
    open_gate();
    await_in_step(process);
    assert_mentions(stop_with(process, SIGTERM, DONE)->err, "DPR1401", "ALTER TABLE item ADD COLUMN note");
}

SCENARIO(a_first_load_gives_way_and_goes_on, SERVERS, POSTGRESQL)
{
    create_items(source, 20);
    create_items(target, 0);
    const char *tables = "CREATE TABLE other (id integer PRIMARY KEY); CREATE TABLE plain (id integer)";
    sql(source, tables);
    sql(target, tables);
    fill(source, "other", 20, "n");
    fill(source, "plain", 20, "n % 3");
    close_gate("item");
    Process *process = held_at_the_target(
        dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q"));
    limit_lock_waits(source, 30);
    sql(source, "TRUNCATE TABLE other; INSERT INTO other VALUES (77); DELETE FROM item WHERE id = 2");
    assert_rows(target, "SELECT count(*) FROM item", "0");
    open_gate();
    assert_mentions(finish(process, DONE)->err, "DPR1401", "TRUNCATE TABLE other");
    assert_same_tables(source, target);
    assert_int_equal(refreshes(), 1);
    cycle();
}

static void lift_connection_limit(void *administrator)
{
    try_sql(administrator, "ALTER ROLE guarded CONNECTION LIMIT -1");
}

/* Its reads can then be neither watched nor ended, so they must be short. */
SCENARIO(a_load_without_a_third_connection_goes_on_in_ranges, POSTGRESQL, SQLITE)
{
    Db *administrator = connect_as(source, "postgres");
    sql(administrator, "ALTER ROLE guarded CONNECTION LIMIT 2");
    at_end(lift_connection_limit, administrator);
    set_env("PGPASSWORD", GUARDED_PASSWORD);
    create_items(source, 20);
    sql(source, "CREATE TABLE later (id integer PRIMARY KEY); INSERT INTO later VALUES (1); SELECT "
                "pg_advisory_lock(20)");
    Process *process = dpr_in_background(
        "replicate", text("postgresql://guarded@127.0.0.1:%s/%s", source->port, source->location),
        target->name, "--once", "--name", "Q", "--where", "pg_advisory_xact_lock_shared(id)::text = ''");
    while_running(process, yields(administrator,
                                  "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND "
                                  "now() - query_start > '2s'",
                                  "1"));
    sql(source, "SELECT pg_advisory_unlock(20)");
    assert_mentions(finish(process, DONE)->err, "DPR1403");
    assert_same_tables(source, target);
}

/* The DROP has locked `item`, waits for `other`, and is cancelled. */
SCENARIO(a_table_that_ddl_has_locked_is_not_taken_for_gone, MARIADB, SQLITE)
{
    create_items(source, 3);
    sql(source, "CREATE TABLE other (id integer)");
    replicate_with("item");
    Db *reader = connect_as(source, NULL);
    sql(reader, "BEGIN; SELECT * FROM other");
    Process *drop = dpr_in_background("sql", source->name, "DROP TABLE item, other");
    const char *waiting = "SELECT id FROM information_schema.processlist WHERE state = 'Waiting for table "
                          "metadata lock' AND info LIKE 'DROP%'";
    while_running(drop, *query(source, waiting));
    const char *looks = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = "
                        "'COM_SHOW_WARNINGS'";
    const long long before = number(source, looks);
    Process *process = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(process, number(source, looks) > before + 25);
    sql(source, text("KILL QUERY %s", query(source, waiting)));
    finish(drop, FAILED);
    sql(reader, "COMMIT; DROP TABLE other");
    assert_omits(finish(process, DONE)->err, "dropped", "DPR1001");
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle();
}
