/*
 * A comparison, and the application's statements that queue behind it. The rows are read through a filter
 * that waits at certain keys, so a statement at the source can end only if dpr gives way.
 */
#include "tests/support/scenario.h"

#define FILTER "passes(id) = 1"
#define VERIFY_SET "verify", "--qual", "Q", "--control", target->name

enum {
    ITEMS = 40
};

/* It holds the gates, because the server would see a deadlock if the application did. */
static Db *keeper;

static bool is_postgresql(void)
{
    return source->engine == &postgresql_engine;
}

/* A row of `item` passes the filter unless a gate has been closed for its id. */
static void create_gated_items(void)
{
    create_items(source, ITEMS);
    keeper = connect_as(source, NULL);
    if (is_postgresql()) {
        sql(source, "CREATE FUNCTION passes(id integer) RETURNS integer LANGUAGE plpgsql AS $$BEGIN"
                    " PERFORM pg_advisory_lock_shared(id), pg_advisory_unlock_shared(id); RETURN 1; END$$;"
                    "SET lock_timeout = '20s'");
        return;
    }
    sql(connect_as(source, "root"),
        "CREATE FUNCTION passes(id integer) RETURNS integer NO SQL SQL SECURITY INVOKER"
        " RETURN get_lock(concat(id), 600) + 0 * release_lock(concat(id))");
    sql(source, "SET lock_wait_timeout = 20");
}

static void close_gate(int id)
{
    sql(keeper, text(is_postgresql() ? "SELECT pg_advisory_lock(%d)" : "SELECT get_lock('%d', 60)", id));
}

static void open_gate(int id)
{
    sql(keeper, text(is_postgresql() ? "SELECT pg_advisory_unlock(%d)" : "SELECT release_lock('%d')", id));
}

static Process *held_at_a_gate(Process *process)
{
    while_running(
        process, yields(source,
                        is_postgresql()
                            ? "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
                            : "SELECT count(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'",
                        "1"));
    return process;
}

/* Returns when dpr has looked for waiting statements twice more, and has found none. */
static void let_it_look(Process *process)
{
    const char *looks =
        is_postgresql()
            ? "SELECT max(query_start) FROM pg_stat_activity WHERE application_name ~ '^dpr' AND query ~ "
              "'pg_blocking_pids'"
            : "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'COM_DO'";
    for (int i = 0; i < 2; i++) {
        const char *before = query(source, looks);
        while_running(process, !yields(source, looks, before));
    }
}

static void lock_items(void)
{
    sql(source, is_postgresql() ? "BEGIN; LOCK TABLE item; COMMIT" : "LOCK TABLES item WRITE; UNLOCK TABLES");
}

static Process *follow_filtered(void)
{
    create_gated_items();
    Process *follower =
        dpr_in_background("replicate", source->name, target->name, "--name", "Q", "--where", FILTER);
    while_running(follower, yields(target, "SELECT count(*) FROM item", text("%d", ITEMS)));
    return follower;
}

static void damage_target(void)
{
    sql(target, "UPDATE item SET label = 'damaged' WHERE id = 5; DELETE FROM item WHERE id = 35");
}

/* Rows move between the ranges that have been read and those that have not. */
static void change_items(void)
{
    sql(source, "UPDATE item SET id = 100 WHERE id = 3; UPDATE item SET id = 0 WHERE id = 38;"
                "DELETE FROM item WHERE id IN (12, 32); UPDATE item SET label = 'last' WHERE id IN (7, 39)");
}

static void assert_finds_the_damage(const Process *verify)
{
    assert_mentions(verify->out, "id=5", "id=35", text("\t%d\t1\t0\t1", ITEMS));
}

SCENARIO(a_comparison_goes_on_where_it_was_while_apply_moves_on, SERVERS, ANY)
{
    Process *follower = follow_filtered();
    damage_target();
    set_env("DPR_RANGE_ROWS", "10");
    close_gate(25);
    Process *verify = held_at_a_gate(dpr_in_background(VERIFY_SET));
    close_gate(1);
    lock_items();
    change_items();
    while_running(follower, yields(target, "SELECT count(*) FROM item WHERE label = 'last'", "2"));
    stop_with(follower, SIGTERM, DONE);
    sql(source, "UPDATE item SET label = 'later' WHERE id = 33");
    apply_once(DONE);
    dpr(DONE, "capture", source->name, "--once");
    held_at_a_gate(verify);
    lock_items();
    open_gate(25);
    assert_finds_the_damage(finish(verify, FOUND));

    dpr(DONE, "capture", source->name, "--once");
    assert_int_equal(captured("item"), 0);
}

SCENARIO(the_ranges_read_before_a_new_column_are_kept, POSTGRESQL, ANY)
{
    Process *follower = follow_filtered();
    damage_target();
    set_env("DPR_RANGE_ROWS", "10");
    close_gate(25);
    Process *verify = held_at_a_gate(dpr_in_background(VERIFY_SET));
    close_gate(1);
    sql(source, "ALTER TABLE item ADD note varchar(9)");
    change_items();
    open_gate(25);
    assert_finds_the_damage(finish(verify, FOUND));
    stop_with(follower, SIGTERM, DONE);
}

SCENARIO(a_comparison_gives_way_to_a_migration, SERVERS, ANY)
{
    Process *follower = follow_filtered();
    close_gate(25);
    Process *verify = held_at_a_gate(dpr_in_background(VERIFY_SET));
    sql(source, "ALTER TABLE item ADD note varchar(9)");
    held_at_a_gate(verify);
    sql(source, "ALTER TABLE item RENAME COLUMN note TO remark");
    change_items();
    open_gate(25);
    assert_mentions(finish(verify, DONE)->out, "equal");
    stop_with(follower, SIGTERM, DONE);
}

SCENARIO(a_repair_gives_way, SERVERS, ANY)
{
    stop_with(follow_filtered(), SIGTERM, DONE);
    damage_target();
    change_items();
    close_gate(25);
    Process *repair = held_at_a_gate(dpr_in_background(VERIFY_SET, "--repair"));
    let_it_look(repair);
    lock_items();
    open_gate(25);
    assert_finds_the_damage(finish(repair, DONE));
    cycle();
}

/* The first table would no longer be equal if it were compared again. */
SCENARIO(tables_that_are_done_are_not_compared_again, SERVERS, ANY)
{
    create_gated_items();
    sql(source, "CREATE TABLE first (id integer); INSERT INTO first VALUES (0)");
    copy();
    damage_target();
    close_gate(25);
    Process *verify =
        held_at_a_gate(dpr_in_background("verify", source->name, target->name, "--where", FILTER));
    sql(source, "TRUNCATE TABLE first");
    held_at_a_gate(verify);
    sql(source, "ALTER TABLE item ADD note varchar(9)");
    open_gate(25);
    assert_finds_the_damage(finish(verify, FOUND));
    assert_mentions(verify->err, "DPR1401", "in ranges");
    assert_mentions(verify->out, "first\tequal\t1");
}

SCENARIO(a_repair_outside_a_set_starts_again_after_a_truncate, SERVERS, ANY)
{
    create_gated_items();
    copy();
    set_env("DPR_RANGE_ROWS", "10");
    close_gate(25);
    Process *repair = held_at_a_gate(
        dpr_in_background("verify", source->name, target->name, "--where", FILTER, "--repair"));
    sql(source, "TRUNCATE TABLE item");
    finish(repair, DONE);
    assert_rows(target, "SELECT count(*) FROM item", "0");
}

SCENARIO(a_comparison_gives_way_through_a_pooler, POSTGRESQL, SQLITE)
{
    create_gated_items();
    copy();
    Db *application = connect_as(postgresql_add_pooler(source, "transaction", 3), NULL);
    close_gate(25);
    Process *verify =
        held_at_a_gate(dpr_in_background("verify", source->name, target->name, "--where", FILTER));
    sql(application, "BEGIN; SET LOCAL lock_timeout = '20s'; ALTER TABLE item ADD note varchar(9); COMMIT");
    open_gate(25);
    finish(verify, DONE);
}

SCENARIO(a_comparison_writes_nothing_to_its_source, SQLITE, ANY)
{
    create_items(source, ITEMS);
    replicate();
    damage_target();
    change_items();
    const char *before = fingerprint(source);
    assert_finds_the_damage(dpr(FOUND, VERIFY_SET));
    set_env("DPR_RANGE_ROWS", "10");
    assert_finds_the_damage(dpr(DONE, VERIFY_SET, "--repair"));
    assert_unchanged(before, fingerprint(source));
}
