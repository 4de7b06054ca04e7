/* Where changes cannot be trusted to be complete, Apply refreshes or stops. */
#include "tests/support/test_set.h"

static void replicate_items(void)
{
    create_items(source, 5);
    replicate();
}

static void assert_capture_works_again(void)
{
    sql(source, "INSERT INTO item VALUES (90, 'captured'); UPDATE item SET label = 'captured' WHERE id = 5;"
                "DELETE FROM item WHERE id = 4");
    cycle();
}

SCENARIO(dropped_triggers, ANY, ANY)
{
    replicate_items();
    drop_triggers_on(source, "item");
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle_with_refresh();
    assert_capture_works_again();
}

SCENARIO(triggers_disabled_and_enabled_between_two_cycles, POSTGRESQL, ANY)
{
    replicate_items();
    sql(source, "ALTER TABLE item DISABLE TRIGGER USER; DELETE FROM item WHERE id = 1;"
                "ALTER TABLE item ENABLE TRIGGER USER");
    cycle_with_refresh();
    sql(source, "ALTER TABLE item DISABLE TRIGGER USER; DELETE FROM item WHERE id = 2");
    cycle_with_refresh();
    assert_capture_works_again();
}

SCENARIO(a_rebuilt_table, ANY, ANY)
{
    replicate_items();
    sql(source, "CREATE TABLE rebuilt (id integer PRIMARY KEY, label text);"
                "INSERT INTO rebuilt SELECT id, upper(label) FROM item; DROP TABLE item;"
                "ALTER TABLE rebuilt RENAME TO item");
    cycle_with_refresh();
    assert_capture_works_again();
}

SCENARIO(a_registration_removed_and_added_again, ANY, ANY)
{
    replicate_items();
    dpr(DONE, "register", "remove", "item", "--source", source->name);
    sql(source, "DELETE FROM item WHERE id = 1");
    assert_mentions(cycle_stops()->err, "item");
    dpr(DONE, "register", "add", "item", "--source", source->name);
    cycle_with_refresh();
}

SCENARIO(a_gap_that_one_set_fixed_is_still_a_gap_for_another, ANY, SQLITE)
{
    Db *second = new_database(target->engine, "second");
    replicate_items();
    dpr(DONE, "replicate", source->name, second->name, "--once", "--name", "R");
    drop_triggers_on(source, "item");
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle_with_refresh();
    dpr(DONE, "apply", "R", "--control", second->name, "--once");
    assert_same_tables(source, second);
}

static void assert_stops_until_a_refresh_is_ordered(void)
{
    assert_mentions(cycle_stops()->err, "set refresh");
    cycle_stops();
    request_refresh();
    cycle_with_refresh();
    assert_capture_works_again();
}

static Db *back_up_and_move_on(Db *db)
{
    replicate_items();
    Db *backup = back_up(db);
    sql(source, "INSERT INTO item VALUES (6, 'after the backup')");
    cycle();
    return backup;
}

SCENARIO(a_restored_source, ANY, ANY)
{
    restore(source, back_up_and_move_on(source));
    assert_stops_until_a_refresh_is_ordered();
}

SCENARIO(a_restored_source_whose_numbers_have_passed_the_old_ones, ANY, SQLITE)
{
    restore(source, back_up_and_move_on(source));
    for (int i = 0; i < 4; i++) {
        sql(source, text("INSERT INTO item VALUES (%d, 'another history')", 10 + i));
        dpr(DONE, "replicate", source->name, "other.db", "--once", "--name", "R");
    }
    assert_stops_until_a_refresh_is_ordered();
}

SCENARIO(a_source_reloaded_from_a_dump, POSTGRESQL, ANY)
{
    Db *empty = back_up(source);
    replicate_items();
    Process *dump = finish(start_program(WORDS(postgresql_program("pg_dump"), source->name), ""), DONE);
    restore(source, empty);
    finish(
        start_program(WORDS(postgresql_program("psql"), "-qv", "ON_ERROR_STOP=1", source->name), dump->out),
        DONE);
    sql(source, "DELETE FROM item WHERE id = 1");
    assert_stops_until_a_refresh_is_ordered();
}

SCENARIO(a_source_replaced_by_another_database, ANY, SQLITE)
{
    Db *empty = back_up(source);
    replicate_items();
    restore(source, empty);
    create_items(source, 7);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    assert_stops_until_a_refresh_is_ordered();
}

/* The changes since the backup are pruned: only the last pass is kept. */
SCENARIO(a_restored_target, ANY, ANY)
{
    Db *backup = back_up_and_move_on(target);
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle();
    restore(target, backup);
    cycle_with_refresh();
    assert_capture_works_again();
}

SCENARIO(a_restored_target_under_a_separate_control_server, ANY, ANY)
{
    create_items(source, 5);
    replicate_with("--control", "control.db");
    Db *backup = back_up(target);
    for (int id = 1; id <= 3; id++) {
        if (id == 3)
            restore(target, backup);
        sql(source, text("DELETE FROM item WHERE id = %d", id));
        dpr(DONE, "apply", "Q", "--control", "control.db", "--once");
        assert_same_tables(source, target);
    }
}

SCENARIO(a_gap_stops_the_set_where_refresh_is_disabled, ANY, ANY)
{
    replicate_items();
    sql(source, "UPDATE {asn}ibmsnap_register SET disable_refresh = 1 WHERE source_table = 'item'");
    drop_triggers_on(source, "item");
    sql(source, "DELETE FROM item WHERE id = 1");
    assert_mentions(cycle_stops()->err, "ASN1016", "item");
    assert_mentions(cycle_stops()->err, "ASN1016");
    sql(source, "UPDATE {asn}ibmsnap_register SET disable_refresh = 0");
    cycle_with_refresh();
}

SCENARIO(three_nulls_in_the_control_row_order_one_refresh, ANY, ANY)
{
    replicate_items();
    for (int i = 0; i < 2; i++) {
        sql(target,
            "UPDATE item SET label = 'drifted'; INSERT INTO item VALUES (77, 'stray');"
            "UPDATE {asn}ibmsnap_subs_set SET synchpoint = NULL, synchtime = NULL, lastsuccess = NULL");
        cycle_with_refresh();
    }
    assert_capture_works_again();
}

SCENARIO(a_refresh_of_one_table_leaves_the_others, ANY, ANY)
{
    create_shop(source);
    replicate_items();
    sql(target, "DELETE FROM item WHERE id = 1; UPDATE customers SET city = 'drifted' WHERE id = 6");
    change_shop(source);
    dpr(DONE, "set", "refresh", "Q", "MAIN", "--control", target->name, "--table", "item");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM customers WHERE city = 'drifted'", "6");
    sql(source, "UPDATE customers SET city = 'drifted' WHERE id = 6");
    assert_same_tables(source, target);
}

SCENARIO(a_refresh_does_not_apply_pending_changes_twice, ANY, ANY)
{
    sql(source, "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1)");
    replicate();
    sql(source, "INSERT INTO heap VALUES (1), (2)");
    request_refresh();
    cycle_with_refresh();
    cycle();
}
