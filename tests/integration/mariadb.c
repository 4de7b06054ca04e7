/* MariaDB as a server: its cascades and partitions, definitions that commit, its databases and its client
 * library. */
#include "tests/support/test_set.h"

static void create_tree(void)
{
    sql(source, "CREATE TABLE shelf (id integer PRIMARY KEY);"
                "CREATE TABLE tray (id integer PRIMARY KEY, shelf integer,"
                "  FOREIGN KEY (shelf) REFERENCES shelf (id) ON DELETE CASCADE ON UPDATE CASCADE);"
                "CREATE TABLE peg (id integer PRIMARY KEY, tray integer, next integer,"
                "  FOREIGN KEY (tray) REFERENCES tray (id) ON DELETE CASCADE,"
                "  FOREIGN KEY (next) REFERENCES shelf (id) ON DELETE SET NULL ON UPDATE SET NULL)");
    fill(source, "shelf", 4, "n");
    fill(source, "tray", 8, "n, 1 + n % 4");
    fill(source, "peg", 16, "n, 1 + n % 8, 1 + n % 3");
}

SCENARIO(cascades_are_captured_through_every_level, MARIADB, ANY)
{
    create_tree();
    sql(source, "CREATE TABLE twig (id integer PRIMARY KEY, parent integer,"
                "  FOREIGN KEY (parent) REFERENCES twig (id) ON DELETE CASCADE)");
    fill(source, "twig", 9, "n, nullif(n / 2, 0)");
    replicate();
    sql(source, "DELETE FROM shelf WHERE id = 1; UPDATE shelf SET id = 9 WHERE id = 2;"
                "REPLACE INTO shelf VALUES (3); DELETE FROM twig WHERE id = 2");
    cycle();
    assert_rows(target, "SELECT id FROM twig ORDER BY id", "1;3;6;7");

    sql(source, "SET foreign_key_checks = 0; DELETE FROM twig WHERE id = 6; SET foreign_key_checks = 1");
    cycle();
}

SCENARIO(truncate_and_a_dropped_partition_are_noticed, MARIADB, ANY)
{
    create_items(source, 3);
    sql(source, "CREATE TABLE visit (id integer PRIMARY KEY) PARTITION BY RANGE (id)"
                " (PARTITION early VALUES LESS THAN (3), PARTITION late VALUES LESS THAN MAXVALUE)");
    fill(source, "visit", 5, "n");
    replicate();
    sql(source, "TRUNCATE item; INSERT INTO item VALUES (2, 'again')");
    cycle_with_refresh();
    sql(source, "ALTER TABLE visit DROP PARTITION early");
    cycle_with_refresh();
    sql(source, "INSERT INTO item VALUES (3, 'captured'); DELETE FROM visit WHERE id = 4");
    cycle();
}

SCENARIO(the_writer_notices_no_trigger, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE ticket (id {serial key}, v integer); INSERT INTO ticket VALUES (40, 0)");
    const char *said = replicate()->err;
    assert_mentions(said, "definer", "1419", "TRUNCATE");

    sql(connect_as(source, "root"), "GRANT SELECT, INSERT ON ticket TO visitor");
    Db *visitor = connect_as(source, "visitor");
    assert_rows(visitor, "INSERT INTO ticket (v) VALUES (1), (2); SELECT last_insert_id(), row_count()",
                "41|2");
    cycle();
}

/* Each attempt is killed a few statements later than the one before, until one gets through. */
SCENARIO(a_set_up_that_was_killed_can_be_run_again, MARIADB, MARIADB)
{
    const char *const definitions = "SELECT sum(variable_value) FROM information_schema.global_status"
                                    " WHERE variable_name IN ('COM_CREATE_TABLE', 'COM_CREATE_TRIGGER')";
    create_shop(source);
    int kills = 0;
    for (int reach = 1;; reach += 4, kills++) {
        const long long before = number(source, definitions);
        Process *run = dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q");
        while (!has_ended(run) && number(source, definitions) < before + reach)
            continue;
        if (!has_ended(run))
            kill(run->pid, SIGKILL);
        eventually(has_ended(run));
        if (run->status != KILLED)
            break;
        sql(source, text("UPDATE orders SET total = %d", reach));
    }
    assert_true(kills > 0);
    replicate();
    change_shop(source);
    cycle();
    assert_rejects(target, "DELETE FROM customers", "foreign key");
}

static void create_shifts(void)
{
    sql(source, "CREATE TABLE shift (id integer PRIMARY KEY, day date, span time);"
                "INSERT INTO shift VALUES (1, '0000-00-00', '-41:05:00'), (2, '2033-04-00', '200:00:00')");
}

SCENARIO(zero_dates_and_long_times_are_refused_elsewhere, MARIADB, POSTGRESQL)
{
    create_shifts();
    assert_mentions(refused("copy", source->name, target->name)->err, "shift", "day", "id=1", "--zero-dates");
    assert_mentions(refused("copy", source->name, target->name, "--zero-dates", "null")->err, "span", "id=1");
    sql(target, "CREATE TABLE shift (id integer PRIMARY KEY, day date, span interval)");
    copy_with("--zero-dates", "null");
    assert_rows(target, "SELECT * FROM shift ORDER BY id", "1|<null>|-41:05:00;2|<null>|200:00:00");
}

SCENARIO(character_sets_and_zones_do_not_matter, MARIADB, ANY)
{
    sql(source, "CREATE TABLE note (id integer PRIMARY KEY, old varchar(9) CHARACTER SET latin1,"
                " wide varchar(9) CHARACTER SET utf16, at TIMESTAMP(6) NULL);"
                "INSERT INTO note VALUES (1, 'Größe €', '馬🐎', '2031-10-26 00:30:00.5')");
    replicate();
    sql(source,
        "SET time_zone = '-08:00'; INSERT INTO note SELECT 2, old, wide, '2031-03-30 01:00:00' FROM note;"
        "SET time_zone = '+00:00'");
    cycle();
    assert_rows(target, "SELECT at FROM note WHERE id = 2", "2031-03-30 09:00:00+00:00");
}

SCENARIO(rows_that_refer_to_each_other_arrive_and_are_checked, POSTGRESQL, MARIADB)
{
    sql(source, "CREATE TABLE partner (id integer PRIMARY KEY, other integer REFERENCES partner DEFERRABLE);"
                "INSERT INTO partner VALUES (1, 2), (2, 1)");
    replicate();
    sql(source, "INSERT INTO partner VALUES (3, 4), (4, 3); DELETE FROM partner WHERE id < 3");
    cycle();
    sql(source, "INSERT INTO partner VALUES (5, 6), (6, 5), (7, 4)");
    sql(target, "SET STATEMENT foreign_key_checks = 0 FOR DELETE FROM partner WHERE id IN (3, 4)");
    cycle_stops();
}

SCENARIO(a_library_is_another_database, MARIADB, MARIADB)
{
    Db *attic = new_database(&mariadb_engine, "attic");
    create_items(attic, 2);
    replicate_with("attic.item", "--into", "cellar");
    sql(attic, "UPDATE item SET label = 'moved'");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM cellar.item ORDER BY id", "1|moved;2|moved");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(a_percent_sign_in_a_bad_query_stays_text, MARIADB, NONE)
{
    create_items(source, 1);
    assert_mentions(refused("sql", source->name, "SELECT 1 FROM item WHERE ) '%s%s%s%s%s%n'")->err, "%s%s%n");
    assert_mentions(refused("sql", source->name, "SELECT \"%s%s%s%s%s%n\" FROM item")->err, "%s%s%n");
    assert_string_equal(
        dpr(DONE, "sql", source->name, "SELECT id FROM item WHERE label LIKE 'i%' OR label = '\\''?'")->out,
        "1\n");
}

SCENARIO(sql_keeps_the_blocks_of_a_body_together, MARIADB, NONE)
{
    dpr_with_input(
        DONE,
        "CREATE TABLE t (id integer, begin SET('a'), end integer);\n"
        "CREATE TRIGGER twice BEFORE INSERT ON t FOR EACH ROW BEGIN\n"
        "  DECLARE n integer DEFAULT 0; DECLARE CONTINUE HANDLER FOR SQLWARNING BEGIN END;\n"
        "  IF new.id > 0 THEN BEGIN SET n = CASE WHEN new.id > 9 THEN 9 ELSE new.id END; END; END\n"
        "  IF; REPEAT SET n = 2 * n; UNTIL true END REPEAT; SET new.end = n;\n"
        "END;\n"
        "BEGIN NOT ATOMIC INSERT INTO t (id) VALUES (1); INSERT INTO t (id) VALUES (2); END;\n"
        "BEGIN; INSERT INTO t (id) VALUES (3); ROLLBACK; INSERT INTO t (id) VALUES (10)",
        "sql", source->name);
    assert_rows(source, "SELECT id, end FROM t ORDER BY id", "1|2;2|4;10|18");
}
