/* Capture sees every change, on any engine, and does not disturb the source. */
#include "tests/support/scenario.h"

SCENARIO(a_mix_of_changes_arrives_without_a_refresh, ANY, ANY)
{
    create_shop(source);
    replicate();
    change_shop(source);
    cycle();
    assert_method("NET");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(a_rolled_back_change_never_arrives, ANY, ANY)
{
    create_items(source, 3);
    replicate();
    sql(source, "{begin}; DELETE FROM item; ROLLBACK");
    sql(source, "{begin}; INSERT INTO item VALUES (4, 'kept'); SAVEPOINT s; DELETE FROM item WHERE id < 3;"
                "ROLLBACK TO s; SAVEPOINT t; UPDATE item SET label = 'kept' WHERE id = 3; RELEASE t; COMMIT");
    cycle();
    assert_rows(target, "SELECT count(*) FROM item", "4");
}

SCENARIO(equal_rows_without_a_key_change_one_at_a_time, ANY, ANY)
{
    const char *first = source->engine == &mariadb_engine
                            ? "a = 5 LIMIT 1"
                            : "{row id} = (SELECT {row id} FROM mark WHERE a = 5 LIMIT 1)";
    sql(source, "CREATE TABLE mark (a integer, b text)");
    fill(source, "mark", 4, "5, NULL");
    replicate();
    sql(source, text("DELETE FROM mark WHERE %s; UPDATE mark SET a = 6 WHERE %s", first, first));
    sql(source, "INSERT INTO mark VALUES (NULL, NULL), (NULL, NULL), (6, NULL)");
    cycle();
    sql(source, "DELETE FROM mark WHERE a IS NULL OR a = 6");
    cycle();
    assert_rows(target, "SELECT * FROM mark", "5|<null>;5|<null>");
}

SCENARIO(a_nullable_unique_column_is_no_key, ANY, ANY)
{
    sql(source, "CREATE TABLE tag (code integer UNIQUE, note text);"
                "INSERT INTO tag VALUES (NULL, 'a'), (NULL, 'b'), (1, 'c')");
    replicate();
    sql(source, "DELETE FROM tag WHERE note = 'a'; UPDATE tag SET code = NULL WHERE code = 1");
    cycle();
}

SCENARIO(a_changed_key_leaves_no_old_row, ANY, ANY)
{
    create_items(source, 10);
    replicate();
    sql(source, "UPDATE item SET id = 50 WHERE id = 1; UPDATE item SET id = 51 WHERE id = 50;"
                "INSERT INTO item VALUES (1, 'the key again')");
    cycle();
    sql(source, "UPDATE item SET id = -id; UPDATE item SET id = 1 - id");
    cycle();
}

SCENARIO(changes_that_cancel_out_write_nothing, ANY, ANY)
{
    create_items(source, 3);
    replicate();
    sql(source, "INSERT INTO item VALUES (4, 'brief'); UPDATE item SET label = 'x' WHERE id = 4;"
                "DELETE FROM item WHERE id IN (1, 4); INSERT INTO item VALUES (1, 'item 1')");
    cycle();
    assert_rows(target,
                "SELECT sum(set_inserted + set_updated + set_deleted) FROM {asn}ibmsnap_applytrail"
                " WHERE full_refresh = 'N'",
                "0");
}

SCENARIO(upserts_and_ignored_inserts, ANY, ANY)
{
    create_items(source, 3);
    replicate();
    sql(source, source->engine == &mariadb_engine
                    ? "INSERT IGNORE INTO item VALUES (1, 'ignored'), (4, 'new');"
                      "INSERT INTO item VALUES (2, 'upserted'), (5, 'new') ON DUPLICATE KEY UPDATE label = "
                      "VALUES(label)"
                    : "INSERT INTO item VALUES (1, 'ignored'), (4, 'new') ON CONFLICT DO NOTHING;"
                      "INSERT INTO item VALUES (2, 'upserted'), (5, 'new') ON CONFLICT (id) DO UPDATE"
                      "  SET label = excluded.label");
    cycle();
    assert_rows(target, "SELECT label FROM item ORDER BY id", "item 1;upserted;item 3;new;new");
}

SCENARIO(removing_a_registration_leaves_nothing_behind, ANY, NONE)
{
    create_items(source, 3);
    dpr(DONE, "init", source->name);
    const char *before = objects(source);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    sql(source, "DELETE FROM item WHERE id = 1");
    assert_int_equal(captured("item"), 1);

    dpr(DONE, "register", "remove", "item", "--source", source->name);
    assert_unchanged(before, objects(source));
    sql(source, "DELETE FROM item");
}

SCENARIO(a_dropped_table_can_still_be_unregistered, ANY, NONE)
{
    dpr(DONE, "init", source->name);
    const char *before = objects(source);
    create_items(source, 3);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    sql(source, "DROP TABLE item");
    assert_string_not_equal(before, objects(source));
    dpr(DONE, "register", "remove", "item", "--source", source->name);
    assert_unchanged(before, objects(source));
}

static void assert_writers_work_and_the_set_stops(const char *alteration)
{
    create_items(source, 3);
    replicate_with("--columns", "id,label");
    sql(source, "INSERT INTO item VALUES (4, 'warms the cached plans'); UPDATE item SET id = 5 WHERE id = 4");
    sql(source, alteration);
    sql(source, "INSERT INTO item (id) VALUES (6); UPDATE item SET id = 7 WHERE id = 6; DELETE FROM item "
                "WHERE id = 1");
    assert_mentions(cycle_stops()->err, "item", "label");
}

SCENARIO(a_renamed_column_stops_the_set_not_the_writers, ANY, SQLITE)
{
    assert_writers_work_and_the_set_stops("ALTER TABLE item RENAME COLUMN label TO caption");
}

SCENARIO(a_dropped_column_stops_the_set_not_the_writers, SERVERS, SQLITE)
{
    assert_writers_work_and_the_set_stops("ALTER TABLE item DROP COLUMN label");
}

SCENARIO(dpr_sql_drops_a_column_that_triggers_name, SQLITE, SQLITE)
{
    create_items(source, 3);
    replicate();
    sql(source, "ALTER TABLE item RENAME TO goods");
    dpr(DONE, "sql", source->name, "ALTER TABLE goods DROP COLUMN label");
    sql(source, "INSERT INTO goods (id) VALUES (4)");
    assert_int_equal(captured("goods"), 1);
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM goods WHERE id > 2", "3|item 3;4|<null>");
}
