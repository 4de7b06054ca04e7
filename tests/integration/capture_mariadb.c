/* The changes for which MariaDB fires no trigger, and what its triggers must never do to an application. */
#include "tests/support/test_set.h"

static void create_boxes(void)
{
    sql(source, "CREATE TABLE box (id int PRIMARY KEY);"
                "CREATE TABLE bolt (id int PRIMARY KEY, box int,"
                "  FOREIGN KEY (box) REFERENCES box (id) ON DELETE CASCADE ON UPDATE CASCADE);"
                "INSERT INTO box VALUES (1), (2), (4); INSERT INTO bolt VALUES (10, 1), (20, 2), (40, 4)");
}

SCENARIO(a_cascade_is_captured_though_its_parent_is_not, MARIADB, ANY)
{
    create_boxes();
    replicate_with("bolt");
    sql(source,
        "DELETE FROM box WHERE id = 1; UPDATE box SET id = 3 WHERE id = 2; REPLACE INTO box VALUES (4)");
    sql(source, "INSERT INTO box VALUES (5); INSERT INTO bolt VALUES (50, 5);"
                "SET foreign_key_checks = 0; DELETE FROM box WHERE id = 5; SET foreign_key_checks = 1");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM bolt ORDER BY id", "20|3;50|5");
    assert_int_equal(refreshes(), 1);

    dpr(DONE, "unreplicate", source->name, target->name);
    assert_omits(objects(source), "ibmsnap");
}

static const char *const random_writes[] = {
    "INSERT INTO site VALUES (#, 'k#')",
    "INSERT INTO hall VALUES (#, #, 'k#')",
    "INSERT INTO hall VALUES (#, #, NULL)",
    "INSERT INTO node VALUES (#, NULL, NULL, #)",
    "INSERT INTO node SELECT #, id, #, NULL FROM node ORDER BY id DESC LIMIT 1",
    "INSERT INTO node SELECT (id + 1) % 6, id, NULL, NULL FROM node WHERE id = #",
    "INSERT INTO mark SELECT site, id, # FROM hall WHERE id = #",
    "INSERT INTO mark SELECT site, id, NULL FROM hall",
    "UPDATE site SET id = # WHERE id = #",
    "UPDATE site SET code = upper(code) WHERE id = #",
    "UPDATE site SET id = #, code = 'k#' WHERE id = #",
    "UPDATE hall SET id = # WHERE id = #",
    "UPDATE node SET up = #, boss = # WHERE id = #",
    "INSERT INTO site VALUES (#, 'k#') ON DUPLICATE KEY UPDATE id = #",
    "REPLACE INTO site VALUES (#, 'k#')",
    "DELETE FROM site WHERE id = #",
    "DELETE FROM hall WHERE id = #",
    "DELETE FROM node WHERE id IN (#, #)",
};

/* Two levels, two ways to one row, a key that moves, a tree, and a table without a key. The target has no
 * foreign keys, which would do the work for dpr. */
SCENARIO(random_cascades_need_no_refresh, MARIADB, SQLITE)
{
    Random rng = random_seeded(0);
    sql(source, "CREATE TABLE site (id int PRIMARY KEY, code varchar(9) COLLATE utf8mb4_general_ci UNIQUE);"
                "CREATE TABLE hall (site int, id int, owner varchar(9) COLLATE utf8mb4_general_ci, PRIMARY "
                "KEY (site, id),"
                "  FOREIGN KEY (site) REFERENCES site (id) ON DELETE CASCADE ON UPDATE CASCADE,"
                "  FOREIGN KEY (owner) REFERENCES site (code) ON DELETE SET NULL ON UPDATE CASCADE);"
                "CREATE TABLE node (id int PRIMARY KEY, up int, boss int, site int,"
                "  FOREIGN KEY (up) REFERENCES node (id) ON DELETE CASCADE, FOREIGN KEY (boss) REFERENCES "
                "node (id) ON DELETE SET NULL,"
                "  FOREIGN KEY (site) REFERENCES site (id) ON DELETE CASCADE ON UPDATE SET NULL);"
                "CREATE TABLE mark (site int, hall int, node int,"
                "  FOREIGN KEY (site, hall) REFERENCES hall (site, id) ON DELETE CASCADE ON UPDATE CASCADE,"
                "  FOREIGN KEY (node) REFERENCES node (id) ON DELETE SET NULL)");
    sql(target,
        "CREATE TABLE site (id int PRIMARY KEY, code text); CREATE TABLE mark (site int, hall int, node int);"
        "CREATE TABLE hall (site int, id int, owner text, PRIMARY KEY (site, id));"
        "CREATE TABLE node (id int PRIMARY KEY, up int, boss int, site int)");
    replicate();
    int kept = 0;
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 120; i++) {
            char *write = text(
                "%s",
                random_writes[random_below(&rng, random_below(&rng, 2) ? 8 : (int)LENGTH(random_writes))]);
            for (char *c = write; (c = strchr(c, '#'));)
                *c = (char)('0' + random_below(&rng, 6));
            const char *error = try_sql(source, write);
            if (error && !mentions(error, "constraint"))
                give_up("%s: %s", write, error);
            kept += !error;
        }
        cycle();
    }
    assert_true(kept > 300);
}

SCENARIO(a_cascade_that_cannot_be_followed_is_a_gap, MARIADB, SQLITE)
{
    create_boxes();
    sql(source, "CREATE TABLE seal (box int REFERENCES box (id)); INSERT INTO seal VALUES (1)");
    replicate();
    sql(source, "DELETE IGNORE FROM box WHERE id < 3");
    cycle_with_refresh();

    /* The new foreign key is noticed, and completes a cycle of foreign keys. */
    sql(source, "CREATE TABLE lid (id int PRIMARY KEY); INSERT INTO lid VALUES (10), (40); SET "
                "foreign_key_checks = 0;"
                "ALTER TABLE bolt ADD FOREIGN KEY (id) REFERENCES lid (id) ON DELETE CASCADE;"
                "ALTER TABLE box ADD FOREIGN KEY (id) REFERENCES bolt (id) ON DELETE CASCADE;"
                "SET foreign_key_checks = 1");
    sql(target, "CREATE TABLE lid (id int)");
    apply_once(DONE);
    assert_int_equal(refreshes(), 3);
    sql(source, "DELETE FROM box WHERE id = 4");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM bolt", "10");
    assert_int_equal(refreshes(), 4);
}

SCENARIO(a_late_commit_is_not_lost_and_holds_nobody_up, MARIADB, ANY)
{
    create_items(source, 2);
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "BEGIN; INSERT INTO item SELECT seq, 'late' FROM seq_10_to_12");
    sql(source, "SET innodb_lock_wait_timeout = 0; INSERT INTO item SELECT seq, 'early' FROM seq_20_to_22");
    cycle();
    request_refresh();
    cycle_with_refresh();
    sql(slow, "COMMIT");
    cycle();
    assert_rows(target, "SELECT count(*) FROM item", "8");
}

SCENARIO(only_innodb_is_captured_or_written, MARIADB, MARIADB)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE old (id int PRIMARY KEY) ENGINE = MyISAM; INSERT INTO old VALUES (1)");
    sql(target, "CREATE TABLE item (id int PRIMARY KEY, label text) ENGINE = Aria");
    assert_mentions(refused("replicate", source->name, target->name, "old", "--once")->err, "old", "MyISAM",
                    "InnoDB");
    assert_mentions(refused("copy", source->name, target->name, "item")->err, "item", "Aria", "InnoDB");
    assert_mentions(copy_with("old")->err, "snapshot");
    assert_rows(
        target,
        "SELECT engine FROM information_schema.tables WHERE table_schema = 'mirror' AND table_name = 'old'",
        "InnoDB");
}

static void trust_creators_again(void *root)
{
    sql(root, "SET GLOBAL log_bin_trust_function_creators = 1");
}

SCENARIO(a_missing_right_is_named_and_leaves_nothing, MARIADB, SQLITE)
{
    create_items(source, 2);
    Db *root = connect_as(source, "root");
    sql(root, "CREATE OR REPLACE USER owner; GRANT ALL ON origin.* TO owner");
    const char *url = text("mariadb://owner@127.0.0.1:%s/origin", mariadb_port());
    assert_mentions(refused("replicate", url, target->name, "--once")->err, "PROCESS", "TRUNCATE");

    at_end(trust_creators_again, root);
    sql(root, "GRANT PROCESS ON *.* TO owner; SET GLOBAL log_bin_trust_function_creators = 0");
    assert_mentions(refused("replicate", url, target->name, "--once")->err, "1419",
                    "log_bin_trust_function_creators");
    trust_creators_again(root);
    dpr(DONE, "replicate", url, target->name, "--once");
    assert_same_tables(source, target);
    assert_mentions(refused("grant", "owner", "apply", "--server", source->name)->err, "GRANT");
}

SCENARIO(a_copy_of_the_database_never_logs_into_the_original, MARIADB, SQLITE)
{
    create_boxes();
    replicate();
    sql(back_up(source), "DELETE FROM box; INSERT INTO box VALUES (9)");
    assert_int_equal(captured("box") + captured("bolt"), 0);
}

/* A duplicate undoes its own statement, and the open transaction keeps no other writer out. */
static void import_with_a_duplicate(int id)
{
    Db *import = connect_as(source, NULL);
    /* Waits until InnoDB has purged the pruned rows. */
    sql(connect_as(source, "root"), "SET GLOBAL innodb_max_purge_lag_wait = 0");
    sql(import,
        text("SET unique_checks = 0, foreign_key_checks = 0; BEGIN; INSERT INTO item VALUES (%d, 'a')", id));
    sql(source,
        text("SET STATEMENT innodb_lock_wait_timeout = 0 FOR INSERT INTO item VALUES (%d, 'b')", id + 1));
    assert_rejects(import, "INSERT INTO item VALUES (1, 'twice')", "Duplicate");
    sql(import, text("INSERT INTO item VALUES (%d, 'c'); COMMIT", id + 2));
    assert_rows(source, text("SELECT label FROM item WHERE id >= %d ORDER BY id", id), "a;b;c");
}

SCENARIO(an_import_without_checks_loses_only_its_duplicate, MARIADB, SQLITE)
{
    create_items(source, 1);
    replicate();
    import_with_a_duplicate(10);
    cycle();
    assert_int_equal(captured("item"), 0);
    import_with_a_duplicate(20);
    cycle();
    sql(source, "ALTER TABLE item FORCE");
    cycle_with_refresh();
    import_with_a_duplicate(30);
    cycle();
}

static void turn_checks_on(void *root)
{
    sql(root, "SET GLOBAL unique_checks = 1, GLOBAL foreign_key_checks = 1");
}

SCENARIO(checks_that_are_off_for_the_server_are_on_for_dpr, MARIADB, MARIADB)
{
    Db *root = connect_as(source, "root");
    at_end(turn_checks_on, root);
    sql(root, "SET GLOBAL unique_checks = 0, GLOBAL foreign_key_checks = 0");
    create_shop(source);
    replicate();
    change_shop(source);
    cycle();
    assert_mentions(dpr(DONE, "sql", source->name,
                        "SELECT concat('checks ', @@unique_checks + 0, @@foreign_key_checks + 0)")
                        ->out,
                    "checks 11");
}

/* Each series follows the cycle before it at once, and so often falls into the second of the last ALTER. */
SCENARIO(alters_that_leave_the_same_columns_are_compared, MARIADB, SQLITE)
{
    static const char *const series[] = {
        "ALTER TABLE t DROP w; ALTER TABLE t ADD w int; CREATE INDEX i ON t (v)",
        "ALTER TABLE t CHANGE w v int AFTER id, CHANGE v w int, DROP INDEX i",
        ("ALTER TABLE t RENAME COLUMN v TO w, RENAME COLUMN w TO v; UPDATE t SET v = 5, w = 6;"
         "ALTER TABLE t RENAME COLUMN v TO w, RENAME COLUMN w TO v, ADD INDEX j (id, v)"),
        "ALTER TABLE t MODIFY d decimal(5,0); ALTER TABLE t MODIFY d decimal(5,2)",
        "ALTER IGNORE TABLE t ADD UNIQUE u (v); ALTER TABLE t DROP INDEX u",
    };
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, d decimal(5,2), v int, w int); ALTER TABLE t MODIFY d "
                "decimal(5,2) FIRST;"
                "INSERT INTO t VALUES (1.25, 1, 10, 11), (2.75, 2, 20, 21)");
    replicate();
    for (size_t i = 0; i < LENGTH(series); i++) {
        const char *before = query(source, "SELECT * FROM t");
        sql(source, series[i]);
        assert_string_not_equal(before, query(source, "SELECT * FROM t"));
        cycle_with_refresh();
    }
    assert_rows(target, "SELECT id, v, w FROM t", "1|6|5");
}

SCENARIO(partitions_that_lose_or_trade_rows_are_compared, MARIADB, SQLITE)
{
    static const char *const series[] = {
        "ALTER TABLE t DROP v, ADD v int", "ALTER TABLE t TRUNCATE PARTITION low",
        "CREATE TABLE spare (id int PRIMARY KEY, v int); INSERT INTO spare VALUES (2, 2); ALTER TABLE t "
        "FORCE;"
        "ALTER TABLE t EXCHANGE PARTITION low WITH TABLE spare; DROP TABLE spare",
        "CREATE TABLE spare (id int PRIMARY KEY, v int); ALTER TABLE t EXCHANGE PARTITION low WITH TABLE "
        "spare; UPDATE spare SET v = 3;"
        "ALTER TABLE t EXCHANGE PARTITION low WITH TABLE spare; DROP TABLE spare",
        "ALTER TABLE t DROP PARTITION high; ALTER TABLE t ADD PARTITION (PARTITION high VALUES LESS THAN "
        "(20))"};
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id) (PARTITION low VALUES "
                "LESS THAN (10), PARTITION high VALUES LESS THAN (20));"
                "INSERT INTO t VALUES (1, 1), (11, 11)");
    replicate();
    for (size_t i = 0; i < LENGTH(series); i++) {
        sql(source, series[i]);
        cycle_with_refresh();
    }
    assert_rows(target, "SELECT * FROM t", "2|3");
}

SCENARIO(a_new_index_or_comment_needs_no_refresh, MARIADB, ANY)
{
    create_shop(source);
    create_items(source, 2);
    replicate();
    sql(source, "CREATE INDEX i ON item (id); ALTER TABLE item COMMENT 'x'; DELETE FROM item WHERE id = 1");
    cycle();
    sql(source,
        "CREATE TABLE scratch (id int PRIMARY KEY); ALTER TABLE scratch ADD v int; DROP TABLE scratch");
    cycle();
}

SCENARIO(a_dropped_sequence_is_a_gap_and_fails_no_write, MARIADB, SQLITE)
{
    create_items(source, 2);
    replicate();
    sql(source, "DROP SEQUENCE IBMSNAP_SEQUENCE; DELETE FROM item WHERE id = 1");
    cycle_with_refresh();
    sql(source, "DELETE FROM item");
    cycle();
}

SCENARIO(numbering_leaves_the_writers_own_numbers_alone, MARIADB, SQLITE)
{
    sql(source,
        "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n bigint); CREATE SEQUENCE mine START WITH 70");
    replicate_with("t");
    sql(source, "INSERT INTO t (n) VALUES (nextval(mine))");
    assert_rows(source, "SELECT last_insert_id(), lastval(mine)", "1|70");
}

SCENARIO(the_writers_settings_change_no_captured_value, MARIADB, SQLITE)
{
    static const char *const settings[] = {
        "sql_mode = 'EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH'",
        "sql_mode = 'ORACLE'",
        "sql_mode = 'TRADITIONAL,TIME_ROUND_FRACTIONAL', time_zone = '-09:30'",
        "NAMES latin1",
        "sql_select_limit = 0, sql_safe_updates = 1, max_join_size = 1000",
        "div_precision_increment = 0, TIMESTAMP = 1"};
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, empty varchar(3) DEFAULT '', pad char(4) DEFAULT 'a', "
                "wide varchar(3) DEFAULT 'ж',"
                " at TIMESTAMP(6) NULL DEFAULT '2021-10-31 00:30:00.999999', day date DEFAULT '2020-02-29', "
                "f double DEFAULT 0.1, n int)");
    replicate();
    for (size_t i = 0; i < LENGTH(settings); i++)
        sql(connect_as(source, NULL), text("SET %s; INSERT INTO t (id) VALUES (%zu), (9); UPDATE t SET n = 1 "
                                           "WHERE id = %zu; DELETE FROM t WHERE id = 9",
                                           settings[i], i, i));
    cycle();
    assert_rows(target, "SELECT DISTINCT empty, pad, wide, n FROM t", "|a|ж|1");
}

SCENARIO(a_system_versioned_table_is_captured_without_its_history, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, v int) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1, "
                "1), (2, 2); UPDATE t SET v = 0;"
                "CREATE TABLE dated (id int PRIMARY KEY, since TIMESTAMP(6) AS ROW START, till TIMESTAMP(6) "
                "AS ROW END, PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING");
    assert_mentions(refused("replicate", source->name, target->name, "dated", "--once")->err, "dated",
                    "system-versioned", "till");
    replicate_with("t");
    sql(source, "DELETE FROM t WHERE id = 1; REPLACE INTO t VALUES (2, 7), (3, 3); UPDATE t SET v = v + 1; "
                "DELETE HISTORY FROM t;"
                "SET system_versioning_insert_history = 1; INSERT INTO t (id, v, row_start, row_end) VALUES "
                "(9, 9, '2020-01-01', '2021-01-01')");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM t ORDER BY id", "2|8;3|4");
    assert_int_equal(refreshes(), 1);
}

/* The server shows the trigger a new time even where it leaves the row alone. */
SCENARIO(an_update_that_changes_nothing_keeps_its_on_update_timestamp, MARIADB, ANY)
{
    const char *columns = "n integer, changed datetime(6) NOT NULL ON UPDATE CURRENT_TIMESTAMP(6)";
    sql(source, text("CREATE TABLE keyed (id integer PRIMARY KEY, %s); CREATE TABLE keyless (id integer, %s)",
                     columns, columns));
    sql(source, "INSERT INTO keyed VALUES (1, 1, '2001-01-01'), (2, 2, '2001-01-01'), (3, 3, '2001-01-01'), "
                "(4, 4, '2001-01-01');"
                "INSERT INTO keyless SELECT * FROM keyed");
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "BEGIN; SELECT * FROM keyed");
    sql(source, "UPDATE keyed SET changed = '2002-02-02' WHERE id = 4");
    sql(slow, "UPDATE keyed SET n = 4 WHERE id = 4; COMMIT");
    sql(source, "UPDATE keyed SET n = 1 WHERE id < 3; UPDATE keyed SET changed = now(6) WHERE id = 3;"
                "INSERT INTO keyed VALUES (1, 1, now()) ON DUPLICATE KEY UPDATE n = 1");
    cycle();
    assert_rows(target, "SELECT id FROM keyed WHERE changed < '2003-01-01' ORDER BY id", "1;4");
    sql(source, "UPDATE keyless SET n = 1");
    cycle_with_refresh();
    assert_rows(target, "SELECT id FROM keyless WHERE changed < '2003-01-01'", "1");
}
