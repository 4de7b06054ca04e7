/* Tables that are loaded side by side. A check constraint holds the loads of `north` and `south` at a gate.
 */
#include "tests/support/scenario.h"

#define STAND_INS "SELECT count(*) FROM pg_namespace WHERE nspname ~ '^ibmsnap_load_'"
#define AT_THE_GATE                                                                                          \
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"

static void create_tables(void)
{
    set_env("DPR_PARALLEL_BYTES", "1");
    set_env("DPR_BATCH_ROWS", "500");
    sql(source,
        "CREATE FUNCTION passes() RETURNS boolean LANGUAGE sql AS 'SELECT true';"
        "CREATE TYPE mood AS ENUM ('calm');"
        "CREATE TABLE north (id serial PRIMARY KEY, label text UNIQUE, CHECK (passes()));"
        "CREATE TABLE south (id integer PRIMARY KEY REFERENCES north, label text, CHECK (passes()));"
        "CREATE INDEX ON south (lower(label));"
        "CREATE TABLE west (id integer REFERENCES south, twice integer GENERATED ALWAYS AS (2 * id) STORED);"
        "CREATE TABLE east (id integer PRIMARY KEY REFERENCES north, how mood)");
    fill(source, "north", 900, "n, 'north ' || n");
    fill(source, "south", 800, "n, 'south ' || n");
    fill(source, "west", 5, "n");
    fill(source, "east", 5, "n, 'calm'");
}

static void build_gate(Db *db, bool open)
{
    sql(db, "CREATE SCHEMA gate; CREATE SEQUENCE gate.state;"
            "CREATE FUNCTION passes() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN"
            " WHILE NOT (SELECT is_called FROM gate.state) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN "
            "true; END'");
    if (open)
        sql(db, "SELECT nextval('gate.state')");
}

static void open_gate(void)
{
    sql(target, "SELECT nextval('gate.state')");
}

static Process *copy_up_to_the_gate(void)
{
    create_tables();
    build_gate(target, false);
    Process *process = dpr_in_background("copy", source->name, target->name);
    while_running(process, yields(target, AT_THE_GATE, "2") && yields(target, STAND_INS, "1"));
    return process;
}

SCENARIO(tables_load_from_one_snapshot_and_appear_at_once, POSTGRESQL, POSTGRESQL)
{
    set_env("DPR_LOAD_CONNECTIONS", "2");
    create_tables();
    build_gate(target, false);
    Process *process = dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q");
    while_running(process, yields(target, AT_THE_GATE, "2"));
    assert_string_equal(user_tables(target), "");
    sql(source, "INSERT INTO south VALUES (850, 'late'); INSERT INTO west VALUES (850)");
    open_gate();
    finish(process, DONE);
    assert_rows(target, "SELECT count(*) FROM west UNION ALL SELECT count(*) FROM south", "5;800");
    assert_rows(target, STAND_INS, "0");
    cycle();
}

SCENARIO(tables_that_load_side_by_side_are_as_any_others, POSTGRESQL, POSTGRESQL)
{
    Process *process = copy_up_to_the_gate();
    open_gate();
    finish(process, DONE);
    assert_same_tables(source, target);
    assert_rows(target, "SELECT nextval(pg_get_serial_sequence('north', 'id'))", "901");

    Db *serial = new_database(target->engine, "serial");
    build_gate(serial, true);
    set_env("DPR_LOAD_CONNECTIONS", "1");
    assert_string_equal(dpr(DONE, "copy", source->name, serial->name)->out, process->out);
    assert_unchanged(objects(serial), objects(target));
}

SCENARIO(what_a_killed_load_leaves_goes_with_the_next, POSTGRESQL, POSTGRESQL)
{
    stop_with(copy_up_to_the_gate(), SIGKILL, KILLED);
    open_gate();
    eventually(yields(target, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'", "0"));
    assert_rows(target, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", "0");
    assert_rows(target, STAND_INS, "1");
    copy();
    assert_rows(target, STAND_INS, "0");
}

SCENARIO(a_load_spares_the_tables_of_one_that_still_runs, POSTGRESQL, POSTGRESQL)
{
    Process *process = copy_up_to_the_gate();
    Db *other = new_database(&sqlite_engine, "other");
    create_items(other, 2);
    dpr(DONE, "copy", other->name, target->name);
    assert_rows(target, STAND_INS, "1");
    open_gate();
    finish(process, DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_table_whose_connection_is_lost_is_loaded_by_the_job, POSTGRESQL, POSTGRESQL)
{
    Process *process = copy_up_to_the_gate();
    assert_rows(
        target,
        "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = current_database()"
        " AND query ~ 'ibmsnap_load_.*CHECK' AND pid <> pg_backend_pid()",
        "2");
    open_gate();
    finish(process, DONE);
    assert_same_tables(source, target);
    assert_rows(target, STAND_INS, "0");
}

SCENARIO(a_failed_load_leaves_no_table_behind, POSTGRESQL, POSTGRESQL)
{
    create_tables();
    build_gate(target, true);
    const char *before = objects(target);
    assert_mentions(dpr(FAILED, "copy", source->name, target->name, "--cast", "south.label=integer")->err,
                    "south", "row id=1:");
    assert_unchanged(before, objects(target));
    assert_rows(target, STAND_INS, "0");
}

SCENARIO(taken_names_and_default_rights_are_respected, POSTGRESQL, POSTGRESQL)
{
    create_tables();
    build_gate(target, true);
    sql(target, "CREATE SEQUENCE north_id_seq");
    copy();
    assert_rows(target, STAND_INS, "0");
    sql(target, "DROP TABLE west, east, south, north;"
                "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO visitor");
    copy();
    assert_rows(connect_as(target, "visitor"), "SELECT count(*) FROM south", "800");
}
