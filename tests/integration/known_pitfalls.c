/* Kinds of bug that other replication and copy tools have had, and changes that bypass a trigger. */
#include "tests/support/scenario.h"

SCENARIO(cascades_reach_a_child_that_is_replicated_alone, ANY, ANY)
{
    sql(source, "CREATE TABLE crate (id integer PRIMARY KEY);"
                "CREATE TABLE jar (id integer PRIMARY KEY, crate integer, spare integer,"
                "  FOREIGN KEY (crate) REFERENCES crate (id) ON DELETE CASCADE ON UPDATE CASCADE,"
                "  FOREIGN KEY (spare) REFERENCES crate (id) ON DELETE SET NULL);"
                "INSERT INTO crate VALUES (1), (2), (4); INSERT INTO jar VALUES (7, 1, NULL), (8, 2, 4)");
    replicate_with("jar");
    sql(source, "DELETE FROM crate WHERE id <> 2; UPDATE crate SET id = 5");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM jar", "8|5|<null>");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(one_command_brings_an_added_column, ANY, ANY)
{
    create_items(source, 2);
    replicate_with("--columns", "id,label");
    sql(source, "ALTER TABLE item ADD weight integer; UPDATE item SET weight = 9");
    apply_once(DONE);
    dpr(DONE, "member", "alter", "item", "Q", "MAIN", "--control", target->name, "--columns", "*ALL");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_renamed_table_stops_the_set_and_loses_nothing, ANY, SQLITE)
{
    create_items(source, 3);
    replicate_with("--columns", "id,label");
    sql(source,
        "ALTER TABLE item RENAME TO away; DELETE FROM away WHERE id = 1; INSERT INTO away VALUES (4, 'x')");
    assert_mentions(cycle_stops()->err, "item");
    sql(source, "ALTER TABLE away RENAME TO item; UPDATE item SET label = 'y' WHERE id = 2");
    apply_once(DONE);
    assert_same_tables(source, target);
}

/* The triggers go with the old table, which is still written to. */
SCENARIO(a_table_that_takes_the_name_of_another_is_captured_in_its_place, ANY, ANY)
{
    create_items(source, 3);
    replicate();
    sql(source, "ALTER TABLE item RENAME TO former; CREATE TABLE item (id integer PRIMARY KEY, label text);"
                "INSERT INTO item VALUES (2, 'new'); INSERT INTO former VALUES (9, 'old')");
    apply_once(DONE);
    sql(source, "INSERT INTO item VALUES (3, 'newer'); DELETE FROM former");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM item ORDER BY id", "2|new;3|newer");
    assert_int_equal(refreshes(), 2);
}

SCENARIO(a_dropped_change_table_is_made_again, ANY, ANY)
{
    create_items(source, 3);
    replicate();
    const char *changes =
        query(source, "SELECT cd_table FROM {asn}ibmsnap_register WHERE source_table = 'item'");
    sql(source, text("DELETE FROM item WHERE id = 1; DROP TABLE {asn}\"%s\"", changes));
    cycle_with_refresh();
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
}

SCENARIO(the_writers_conflict_clause_does_not_reach_the_triggers, SQLITE, ANY)
{
    create_items(source, 1);
    replicate();
    for (const char *const *clause = WORDS("IGNORE", "ABORT", "FAIL", "ROLLBACK", "REPLACE"); *clause;
         clause++)
        sql(source, text("INSERT OR %s INTO item (label) VALUES ('a'), ('b'); UPDATE OR %s item SET label = "
                         "label || id;"
                         "UPDATE OR %s item SET id = id + 100 WHERE id = (SELECT max(id) FROM item)",
                         *clause, *clause, *clause));
    cycle();
}

SCENARIO(copy_and_merge_are_captured, POSTGRESQL, ANY)
{
    create_items(source, 2);
    replicate();
    sql(connect_as(source, "postgres"), "COPY item FROM PROGRAM 'echo 3,copied' (FORMAT csv)");
    if (number(source, "SHOW server_version_num") >= 150000)
        sql(source,
            "MERGE INTO item USING (VALUES (1), (2), (4)) AS v (n) ON id = n WHEN MATCHED AND n = 1 THEN "
            "DELETE"
            " WHEN MATCHED THEN UPDATE SET label = 'merged' WHEN NOT MATCHED THEN INSERT VALUES (n, 'new')");
    cycle();
    assert_rows(target, "SELECT label FROM item WHERE id = 3", "copied");
}

SCENARIO(partitions_that_come_and_go_after_registration, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE trip (id integer, year integer, PRIMARY KEY (id, year)) PARTITION BY LIST (year);"
        "CREATE TABLE trip_a PARTITION OF trip FOR VALUES IN (2040)");
    replicate();
    sql(source, "CREATE TABLE trip_b PARTITION OF trip FOR VALUES IN (2041);"
                "INSERT INTO trip_a VALUES (1, 2040); UPDATE trip SET year = 2041; INSERT INTO trip VALUES "
                "(2, 2040)");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM trip ORDER BY id", "1|2041;2|2040");
    sql(source, "DROP TABLE trip_a");
    cycle_with_refresh();

    /* Between two cycles, so that the list of partitions is as it was. */
    sql(source,
        "CREATE TABLE trip_c PARTITION OF trip FOR VALUES IN (2042); INSERT INTO trip VALUES (3, 2042);"
        "DROP TABLE trip_c");
    apply_once(DONE);
    assert_same_tables(source, target);
    sql(source, "ALTER TABLE trip DETACH PARTITION trip_b; DELETE FROM trip_b;"
                "ALTER TABLE trip ATTACH PARTITION trip_b FOR VALUES IN (2041)");
    apply_once(DONE);
    assert_rows(target, "SELECT count(*) FROM trip", "0");
}

SCENARIO(triggers_that_no_longer_fire_always_are_renewed, POSTGRESQL, SQLITE)
{
    create_items(source, 3);
    replicate();
    sql(connect_as(source, "postgres"),
        "ALTER TABLE item ENABLE TRIGGER ALL; SET session_replication_role = replica;"
        "DELETE FROM item WHERE id = 1");
    cycle_with_refresh();
}

SCENARIO(values_that_do_not_match_their_declared_type_are_not_reinterpreted, SQLITE, ANY)
{
    sql(source, "CREATE TABLE odd (id integer PRIMARY KEY, fee NUMERIC(7,1), free NUMERIC, at DATETIME, n "
                "INTEGER, b BLOB);"
                "INSERT INTO odd VALUES (1, 2.55, 0.03125, 1800000000, 0.5, 'QUJD'), (2, 2.5, 4, 2461000.25, "
                "9007199254740995, x'ff')");
    copy_with(NULL);
    assert_rows(target, "SELECT fee, free, at, n FROM odd ORDER BY id",
                "2.55|0.03125|1800000000|0.5;2.5|4|2461000.25|9007199254740995");
    assert_rows(target, "SELECT b FROM odd WHERE id = 1",
                target->engine->id == SQLITE ? "QUJD" : "<x51554a44>");
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(verify_tells_special_values_from_null_and_from_each_other, POSTGRESQL, SQLITE | POSTGRESQL)
{
    sql(source, "CREATE TABLE rim (id integer PRIMARY KEY, f float8, n numeric, t timestamp, s text)");
    fill(source, "rim", 6, "n, 'NaN'::float8, 'NaN'::numeric, 'infinity'::timestamp, ''");
    copy();
    dpr(DONE, "verify", source->name, target->name);
    sql(target, "UPDATE rim SET f = NULL WHERE id = 1; UPDATE rim SET n = NULL WHERE id = 2;"
                "UPDATE rim SET t = NULL WHERE id = 3; UPDATE rim SET t = '-infinity' WHERE id = 4;"
                "UPDATE rim SET s = NULL WHERE id = 5");
    const char *found = dpr(FOUND, "verify", source->name, target->name)->out;
    assert_mentions(found, "id=1", "id=2", "id=3", "id=4", "id=5");
    assert_omits(found, "id=6");
}

SCENARIO(verify_sees_two_close_singles_exchanged, ANY, ANY)
{
    sql(source, "CREATE TABLE dial (id integer PRIMARY KEY, f float(24)); INSERT INTO dial VALUES (1, "
                "16777213), (2, 16777212)");
    copy_with(NULL);
    assert_rows(target, "SELECT id FROM dial WHERE f = 16777213", "1");
    dpr(DONE, "verify", source->name, target->name);
    sql(target, "UPDATE dial SET f = 16777211 + id");
    assert_mentions(dpr(FOUND, "verify", source->name, target->name)->out, "id=1", "id=2");
}

SCENARIO(a_killed_refresh_keeps_the_old_rows_of_a_file, ANY, SQLITE)
{
    create_items(source, 3);
    copy();
    sql(target, "PRAGMA journal_mode = DELETE");
    sql(source, "DELETE FROM item");
    fill(source, "item", 20000, "n, 'later'");
    set_env("DPR_BATCH_ROWS", "1");
    Process *refresh = dpr_in_background("copy", source->name, target->name, "--replace");
    while_running(refresh, file_exists(text("%s-journal", target->location)));
    stop_with(refresh, SIGKILL, KILLED);
    assert_rows(target, "SELECT label FROM item ORDER BY id", "item 1;item 2;item 3");
    set_env("DPR_BATCH_ROWS", NULL);
    copy_with("--replace");
    assert_same_tables(source, target);
}
