/* How changes are written where the target's constraints, or its own contents, stand in the way. */
#include "tests/support/scenario.h"

static void create_on_both(const char *definition)
{
    sql(source, definition);
    sql(target, definition);
}

static void assert_trail_totals(const char *columns, const char *expected)
{
    assert_rows(target, text("SELECT %s FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'N'", columns),
                expected);
}

SCENARIO(the_trail_counts_net_changes, ANY, ANY)
{
    create_items(source, 9);
    replicate();
    sql(source, "INSERT INTO item VALUES (10, 'a'); UPDATE item SET label = 'b' WHERE id IN (1, 2, 10);"
                "UPDATE item SET label = 'c' WHERE id = 1; DELETE FROM item WHERE id IN (7, 8, 9)");
    cycle();
    assert_trail_totals("set_inserted, set_updated, set_deleted, set_reworked, status, write_method",
                        "1|2|3|0|0|NET");
    assert_int_equal(number(target, "SELECT synchpoint FROM {asn}ibmsnap_subs_set"), synchpoint());
}

SCENARIO(a_backlog_is_cut_into_blocks_between_transactions, POSTGRESQL, ANY)
{
    create_items(source, 0);
    replicate();
    for (int i = 0; i < 8; i++)
        fill(source, "item", 7, text("%d + n, 'seven at a time'", 7 * i));
    cycle();
    assert_trail_totals("count(*) > 1, max(set_inserted % 7), sum(set_inserted), min(status), max(status)",
                        "1|0|56|0|2");
}

SCENARIO(a_transaction_larger_than_memory_is_netted_whole, ANY, ANY)
{
    create_items(source, 200);
    replicate();
    sql(source,
        "{begin}; UPDATE item SET label = label || '!'; UPDATE item SET id = id + 1000 WHERE id % 2 = 0;"
        "DELETE FROM item WHERE id % 3 = 0; UPDATE item SET id = id - 1000 WHERE id > 1100; COMMIT");
    cycle();
    assert_trail_totals("count(*), min(write_method)", "1|NET");
}

SCENARIO(unique_values_are_swapped_by_replay, ANY, ANY)
{
    sql(source, "CREATE TABLE locker (id integer PRIMARY KEY, code varchar(9) NOT NULL UNIQUE);"
                "INSERT INTO locker VALUES (1, 'red'), (2, 'blue')");
    replicate();
    sql(source, "UPDATE locker SET code = 'spare' WHERE id = 1; UPDATE locker SET code = 'red' WHERE id = 2;"
                "UPDATE locker SET code = 'blue' WHERE id = 1");
    cycle();
    assert_method("REPLAY");
}

SCENARIO(a_swap_with_no_valid_order_is_parked, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE locker (id integer PRIMARY KEY, place integer UNIQUE DEFERRABLE,"
                "  code text NOT NULL UNIQUE DEFERRABLE)");
    sql(target,
        "CREATE TABLE locker (id integer PRIMARY KEY, place integer UNIQUE, code text NOT NULL UNIQUE,"
        "  mine text)");
    fill(source, "locker", 5, "n, n, 'c' || n");
    replicate_with(NULL);
    sql(target, "UPDATE locker SET mine = 'kept'");
    sql(source, "UPDATE locker SET place = 1 + place % 5, code = 'c' || (6 - id)");
    apply_once(DONE);
    assert_same_rows(source, "SELECT *, 'kept' FROM locker", target, "SELECT * FROM locker");
    assert_method("PARK");
}

SCENARIO(parked_text_fits_the_length_that_the_target_checks, SERVERS, SQLITE)
{
    sql(source, "CREATE TABLE locker (id integer PRIMARY KEY, code varchar(20) NOT NULL UNIQUE,"
                "  sign varchar(2) NOT NULL UNIQUE)");
    fill(source, "locker", 4, "n, 'c' || n, 's' || n");
    replicate();
    sql(source, "UPDATE locker SET code = 'x' || id, sign = 'x' || id;"
                "UPDATE locker SET code = 'c' || (5 - id), sign = 's' || (5 - id)");
    request_refresh();
    cycle_with_refresh();
}

SCENARIO(a_unique_value_passes_from_a_deleted_row_to_a_new_one, ANY, ANY)
{
    create_shop(source);
    replicate();
    sql(source,
        "INSERT INTO customers VALUES (20, 'heir', NULL); UPDATE orders SET customer = 20 WHERE customer = 2;"
        "DELETE FROM customers WHERE id = 2; UPDATE customers SET name = 'customer 2' WHERE id = 20");
    cycle();
}

/* Neither foreign key can be deferred. */
static void create_cycle(Db *db)
{
    bool forward = db->engine == &sqlite_engine;
    sql(db, text("CREATE TABLE team (id integer PRIMARY KEY, captain integer %s);"
                 "CREATE TABLE player (id integer PRIMARY KEY, team integer NOT NULL REFERENCES team (id))",
                 forward ? "REFERENCES player (id)" : ""));
    if (!forward)
        sql(db, "ALTER TABLE team ADD FOREIGN KEY (captain) REFERENCES player (id)");
}

static void found_team(int id)
{
    sql(source, text("INSERT INTO team VALUES (%d, NULL); INSERT INTO player VALUES (%d1, %d), (%d2, %d);"
                     "UPDATE team SET captain = %d1 WHERE id = %d",
                     id, id, id, id, id, id, id));
}

static void change_teams(void)
{
    found_team(2);
    cycle();
    sql(source, "UPDATE team SET captain = NULL WHERE id = 1; DELETE FROM player WHERE team = 1;"
                "DELETE FROM team WHERE id = 1");
    found_team(3);
    cycle();
    found_team(4);
    request_refresh();
    cycle_with_refresh();
}

SCENARIO(a_cycle_of_foreign_keys, ANY, ANY)
{
    create_cycle(source);
    found_team(1);
    replicate();
    change_teams();
    assert_rejects(target, "UPDATE team SET captain = 404", "foreign key");
    assert_rejects(target, "UPDATE player SET team = 404", "foreign key");
}

SCENARIO(a_cycle_of_foreign_keys_in_the_applications_own_schema, ANY, ANY)
{
    create_cycle(source);
    create_cycle(target);
    found_team(1);
    replicate();
    change_teams();
}

SCENARIO(a_table_that_refers_to_itself, ANY, ANY)
{
    create_on_both("CREATE TABLE node (id integer PRIMARY KEY, parent integer REFERENCES node (id))");
    if (source->engine == &mariadb_engine)
        sql(source, "SET foreign_key_checks = 0");
    fill(source, "node", 10, "n, nullif(n + 1, 11)");
    replicate();
    fill(source, "node", 10, "20 + n, CASE WHEN n < 10 THEN 21 + n ELSE 10 END");
    cycle();
    sql(source, "DELETE FROM node WHERE id < 10");
    cycle();
}

static void replicate_cascades(void)
{
    sql(source, "CREATE TABLE crate (id integer PRIMARY KEY, code text UNIQUE);"
                "CREATE TABLE bottle (id integer PRIMARY KEY,"
                "  crate integer REFERENCES crate (id) ON DELETE CASCADE ON UPDATE CASCADE);"
                "CREATE TABLE cork (bottle integer REFERENCES bottle (id) ON DELETE SET NULL, size integer)");
    fill(source, "crate", 4, "n, 'c' || n");
    fill(source, "bottle", 8, "n, (n + 1) / 2");
    fill(source, "cork", 8, "n, 1");
    replicate();
}

SCENARIO(cascades_at_the_source_happen_once_at_the_target, ANY, ANY)
{
    replicate_cascades();
    sql(source, "DELETE FROM crate WHERE id = 1");
    cycle();
    sql(source, "UPDATE crate SET id = 9 WHERE id = 2");
    cycle();
    sql(source, "UPDATE bottle SET crate = 4 WHERE id = 5; DELETE FROM crate WHERE id = 3;"
                "INSERT INTO crate VALUES (3, 'again')");
    cycle();
    assert_rows(target, "SELECT * FROM bottle ORDER BY id", "3|9;4|9;5|4;7|4;8|4");
}

SCENARIO(a_foreign_key_that_the_source_does_not_enforce_is_dropped, SQLITE, ANY)
{
    replicate_cascades();
    sql(source, "PRAGMA foreign_keys = OFF; DELETE FROM crate WHERE id = 1");
    assert_mentions(apply_once(DONE)->err, "bottle no longer has the foreign key (crate) to crate");
    assert_same_tables(source, target);
    assert_rejects(target, "INSERT INTO cork VALUES (77, 1)", "foreign key");
    sql(source, "INSERT INTO cork VALUES (77, 1)");
    cycle();
}

SCENARIO(a_cascade_that_the_source_did_not_have_stops_a_target_of_the_users, SQLITE, ANY)
{
    for (Db *const *db = (Db *const[]){source, target, NULL}; *db; db++)
        sql(*db, "CREATE TABLE crate (id integer PRIMARY KEY); CREATE TABLE bottle (id integer PRIMARY KEY,"
                 " crate integer, FOREIGN KEY (crate) REFERENCES crate (id) ON DELETE CASCADE)");
    sql(source, "INSERT INTO crate VALUES (1); INSERT INTO bottle VALUES (1, 1)");
    replicate_with("--data-only");
    sql(source, "PRAGMA foreign_keys = OFF; DELETE FROM crate");
    assert_mentions(cycle_stops()->err, "bottle");
}

SCENARIO(a_target_that_drifted_is_reworked, ANY, ANY)
{
    create_items(source, 5);
    replicate();
    sql(target, "DELETE FROM item WHERE id IN (1, 2); INSERT INTO item VALUES (6, 'squatter')");
    sql(source, "UPDATE item SET label = 'back' WHERE id = 1; DELETE FROM item WHERE id = 2;"
                "INSERT INTO item VALUES (6, 'rightful')");
    cycle();
    assert_method("REWORK");
    assert_in_range(number(target, "SELECT sum(set_reworked) FROM {asn}ibmsnap_applytrail"), 2, 3);
}

SCENARIO(columns_that_only_the_target_has_keep_their_values, ANY, ANY)
{
    const char *notes = "SELECT id, label, note FROM item ORDER BY id";
    create_items(source, 2);
    sql(target, "CREATE TABLE item (note text DEFAULT 'fresh', id integer PRIMARY KEY, label text)");
    replicate_with(NULL);
    sql(target, "UPDATE item SET note = 'mine'");
    sql(source, "UPDATE item SET label = 'a' WHERE id = 1; DELETE FROM item WHERE id = 2;"
                "INSERT INTO item VALUES (2, 'b'), (3, 'c')");
    apply_once(DONE);
    assert_rows(target, notes, "1|a|mine;2|b|mine;3|c|fresh");

    sql(target, "UPDATE item SET label = 'drifted'");
    request_refresh();
    apply_once(DONE);
    assert_rows(target, notes, "1|a|mine;2|b|mine;3|c|fresh");
}

static void replicate_to_case_insensitive_keys(void)
{
    sql(source,
        "CREATE TABLE login (name text PRIMARY KEY, visits integer); INSERT INTO login VALUES ('eve', 1)");
    sql(target, "CREATE TABLE login (name text COLLATE NOCASE PRIMARY KEY, visits integer)");
    replicate();
}

SCENARIO(a_key_that_changes_only_its_case_is_not_lost, ANY, SQLITE)
{
    replicate_to_case_insensitive_keys();
    sql(source, "UPDATE login SET name = 'Eve'");
    cycle();
    sql(source, "UPDATE login SET name = 'eve', visits = 2");
    cycle();
}

SCENARIO(a_key_that_changes_only_its_scale_is_not_lost, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE size (k numeric PRIMARY KEY); INSERT INTO size VALUES (2.0)");
    replicate();
    sql(source, "UPDATE size SET k = 2.00");
    cycle();
}

SCENARIO(two_source_rows_under_one_target_key_stop_the_set, ANY, SQLITE)
{
    replicate_to_case_insensitive_keys();
    sql(source, "INSERT INTO login VALUES ('mallory', 1), ('MALLORY', 2)");
    assert_mentions(cycle_stops()->err, "login", "mallory");
}

SCENARIO(a_refused_row_holds_back_its_whole_transaction, ANY, ANY)
{
    create_shop(source);
    create_items(source, 3);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text CHECK (label <> 'forbidden'))");
    replicate();
    sql(source, "{begin}; UPDATE orders SET total = 0; INSERT INTO item VALUES (4711, 'forbidden'); COMMIT");
    assert_mentions(cycle_stops()->err, "item", "4711");
    cycle_stops();
    sql(source, "UPDATE item SET label = 'allowed' WHERE id = 4711");
    cycle();
}

SCENARIO(a_constraint_that_fails_at_commit_is_a_failure, ANY, NOT_MARIADB)
{
    create_items(source, 2);
    replicate();
    sql(target, "CREATE TABLE pin (item integer REFERENCES item (id) DEFERRABLE INITIALLY DEFERRED);"
                "INSERT INTO pin VALUES (1)");
    sql(source, "DELETE FROM item");
    cycle_stops();
    sql(target, "DELETE FROM pin");
    cycle();
}

SCENARIO(triggers_at_the_target_fire, ANY, SQLITE)
{
    create_items(source, 2);
    replicate();
    sql(target, "CREATE TABLE seen (id integer);"
                "CREATE TRIGGER watch AFTER UPDATE ON item BEGIN INSERT INTO seen VALUES (NEW.id); END");
    sql(source, "UPDATE item SET label = 'changed' WHERE id = 2");
    cycle();
    assert_rows(target, "SELECT id FROM seen", "2");
}
