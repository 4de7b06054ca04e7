/* What an application, its administrator and its dumps do at a MariaDB source, which dpr must not make fail.
 */
#include "tests/support/test_set.h"

#define ROLE "dpr_capture_origin"

static void create_boxes(void)
{
    sql(source, "CREATE TABLE box (id int PRIMARY KEY);"
                "CREATE TABLE bolt (id int PRIMARY KEY, box int, size int,"
                "  FOREIGN KEY (box) REFERENCES box (id) ON DELETE CASCADE ON UPDATE CASCADE);"
                "CREATE TABLE nut (id int PRIMARY KEY, bolt int,"
                "  FOREIGN KEY (bolt) REFERENCES bolt (id) ON DELETE SET NULL);"
                "INSERT INTO box SELECT seq FROM seq_1_to_6; INSERT INTO bolt SELECT id, id, 0 FROM box;"
                "INSERT INTO nut SELECT id, id FROM box");
}

#define client(program, input, ...)                                                                          \
    finish(start_program(WORDS("/usr/bin/env", program, "--no-defaults", "--host=127.0.0.1", "--user=root",  \
                               text("--port=%s", mariadb_port()), __VA_ARGS__),                              \
                         input),                                                                             \
           DONE)
#define dump(...) client("mariadb-dump", "", __VA_ARGS__)->out

static void load_dump(const char *database, const char *file)
{
    client("mariadb", file, database);
}

/* The dump leaves the change tables and the sequence in the state that gave error 1442. */
SCENARIO(writes_under_lock_tables_are_captured, MARIADB, SQLITE)
{
    static const char *const series[] = {
        "box WRITE; INSERT INTO box VALUES (7); UPDATE box SET id = 8 LIMIT 1; DELETE FROM box LIMIT 1",
        "nut WRITE, bolt WRITE, box READ; INSERT INTO bolt VALUES (9, 3, 0); INSERT INTO nut VALUES (9, 9)",
        "bolt AS a WRITE, bolt AS b WRITE; UPDATE bolt AS a SET size = 1; UPDATE bolt AS b SET size = 2",
        "box WRITE, bolt READ, nut READ; DELETE FROM box WHERE id = 3; REPLACE INTO box VALUES (4)",
        "nut WRITE, IBMSNAP_CD_bolt READ; DELETE FROM nut WHERE id = 5"};
    create_boxes();
    replicate();
    for (size_t i = 0; i < LENGTH(series); i++) {
        assert_mentions(dump("origin"), "IBMSNAP_SEQUENCE");
        sql(source, text("SET autocommit = %zu; LOCK TABLES %s; UNLOCK TABLES; SET autocommit = 1", i % 2,
                         series[i]));
        cycle();
    }
}

/* The handles that dpr's triggers have on bolt are not those of the statement that the application's trigger
 * runs. */
SCENARIO(the_applications_trigger_writes_a_captured_table_under_lock_tables, MARIADB, SQLITE)
{
    create_boxes();
    sql(source, "DROP TABLE nut; CREATE TRIGGER fill AFTER INSERT ON box FOR EACH ROW INSERT INTO bolt "
                "VALUES (NEW.id, NEW.id, 0)");
    replicate();
    sql(source, "SELECT count(*) FROM bolt a, bolt b, bolt c, bolt d, bolt e, bolt f;"
                "LOCK TABLES box WRITE, bolt WRITE; INSERT INTO box VALUES (7); UNLOCK TABLES");
    cycle();
}

/* The server fires the update trigger for a row that IGNORE has skipped. */
SCENARIO(rows_that_update_ignore_skips_stay_as_they_are, MARIADB, SQLITE)
{
    create_boxes();
    sql(source, "CREATE TABLE tag (box int REFERENCES box (id), n int); INSERT INTO tag VALUES (6, 1);"
                "CREATE TABLE code (name char(1) UNIQUE); INSERT INTO code VALUES ('a'), ('b'), (NULL)");
    replicate();
    sql(source,
        "UPDATE IGNORE code SET name = 'b' WHERE name = 'a'; UPDATE code SET name = 'c' WHERE name = 'b'");
    sql(source, "UPDATE bolt SET size = id; CREATE UNIQUE INDEX sizes ON bolt (size);"
                "UPDATE IGNORE bolt SET size = 2 * size WHERE id IN (1, 5); UPDATE IGNORE bolt SET box = 55;"
                "UPDATE IGNORE nut SET id = id + 1; UPDATE IGNORE tag SET box = 55; UPDATE tag SET box = 5");
    cycle();
    sql(source, "UPDATE IGNORE box SET id = 2 WHERE id = 1");
    cycle_with_refresh();

    sql(source, "RENAME TABLE nut TO washer; RENAME TABLE tag TO label; UPDATE label SET n = 2");
    apply_once(DONE);
    sql(source, "LOCK TABLES washer WRITE; UPDATE IGNORE washer SET id = 2 WHERE id = 1; UNLOCK TABLES");
    cycle();
}

SCENARIO(a_replace_without_checks_keeps_its_rows_in_an_empty_table, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, v int)");
    replicate();
    sql(connect_as(source, NULL),
        "SET unique_checks = 0, foreign_key_checks = 0; REPLACE INTO t VALUES (1, 1), (1, 2), (2, 2)");
    cycle();
    assert_rows(target, "SELECT * FROM t ORDER BY id", "1|2;2|2");
}

SCENARIO(a_cascade_locks_no_row_that_it_does_not_reach, MARIADB, SQLITE)
{
    create_boxes();
    sql(source, "INSERT INTO bolt SELECT seq, 1, 0 FROM seq_10_to_99; INSERT INTO nut SELECT seq, seq FROM "
                "seq_10_to_99");
    replicate();
    Db *other = connect_as(source, NULL);
    sql(other, "BEGIN; UPDATE bolt SET size = 5 WHERE id = 4; DELETE FROM nut WHERE id = 5");
    sql(source, "SET innodb_lock_wait_timeout = 0; DELETE FROM box WHERE id = 1");
    sql(other, "COMMIT");
    cycle();

    /* The server drops the foreign key's own index, which the triggers name. */
    sql(source, "CREATE INDEX wider ON bolt (box, size)");
    cycle();
    sql(source, "DELETE FROM box WHERE id = 2");
    cycle();
}

static long long lock_attempts(void)
{
    return number(source, "SELECT variable_value FROM information_schema.global_status"
                          " WHERE variable_name = 'COM_LOCK_TABLES'");
}

/* A request that waited for the table would be in a deadlock with the update. */
SCENARIO(set_up_rolls_back_no_transaction_that_reads_and_then_writes, MARIADB, SQLITE)
{
    create_items(source, 2);
    Db *application = connect_as(source, NULL);
    sql(application, "BEGIN; SELECT * FROM item");
    const long long before = lock_attempts();
    Process *set_up = dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q");
    eventually(lock_attempts() >= before + 2);
    sql(application, "UPDATE item SET label = 'kept'; COMMIT");
    finish(set_up, DONE);
    assert_rows(target, "SELECT DISTINCT label FROM item", "kept");
}

/* The server goes on with the list of tables that the statement had before the triggers. */
SCENARIO(a_running_stored_program_writes_nothing_that_dpr_misses, MARIADB, SQLITE)
{
    create_boxes();
    Process *program =
        start_program(WORDS("/usr/bin/env", "mariadb", "--no-defaults", "--host=127.0.0.1", "--user=root",
                            text("--port=%s", mariadb_port()), "--delimiter=//", "origin"),
                      "BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR 1146 BEGIN END; FOR i IN 7..8 DO"
                      " INSERT INTO box VALUES (i); WHILE EXISTS (SELECT 1 FROM nut WHERE id = 6) DO DO "
                      "sleep(0.01); END WHILE;"
                      " END FOR; END//");
    while_running(program, yields(source, "SELECT max(id) FROM box", "7"));
    replicate();
    sql(source, "DELETE FROM nut WHERE id = 6");
    finish(program, DONE);
    cycle();
}

static void drop_logins(void *root)
{
    sql(root, "DROP USER IF EXISTS installer, '" ROLE "'@'%'; DROP ROLE IF EXISTS " ROLE);
}

static const char *create_installer(Db *root, const char *grants)
{
    at_end(drop_logins, root);
    sql(root, text("CREATE USER installer; GRANT PROCESS ON *.* TO installer; %s", grants));
    return text("mariadb://installer@127.0.0.1:%s/origin", mariadb_port());
}

static const char definers[] = "SELECT DISTINCT trim(TRAILING '@' FROM definer) FROM "
                               "information_schema.triggers WHERE trigger_schema = 'origin'";

SCENARIO(writes_outlive_the_login_that_set_dpr_up, MARIADB, SQLITE)
{
    Db *root = connect_as(source, "root");
    create_boxes();
    const char *url = create_installer(root, "GRANT ALL ON *.* TO installer WITH GRANT OPTION");
    assert_mentions(dpr(DONE, "replicate", url, target->name, "--once", "--name", "Q")->err, ROLE);
    assert_rows(root, definers, ROLE);
    sql(root, "DROP USER installer");
    sql(source, "INSERT INTO box VALUES (7); DELETE FROM box WHERE id = 1");

    /* The triggers come along into another database, and do nothing there. */
    Db *other = new_database(&mariadb_engine, "other");
    const long long changes = captured("box");
    load_dump("other", dump("origin"));
    sql(other, "LOCK TABLES box WRITE; INSERT INTO box VALUES (8); DELETE FROM box; UNLOCK TABLES");
    assert_int_equal(captured("box"), changes);
    Db *partial = new_database(&mariadb_engine, "partial");
    load_dump("partial", dump("origin", "box"));
    sql(partial, "DELETE FROM box; LOCK TABLES box WRITE; INSERT INTO box VALUES (8); UNLOCK TABLES");

    sql(root, "CREATE USER installer; GRANT ALL ON origin.* TO installer; GRANT PROCESS ON *.* TO installer");
    cycle();
    assert_rows(root, definers, ROLE);

    /* This is how pt-online-schema-change spells the definer of a trigger that it makes again. */
    sql(root, "CREATE DEFINER = `" ROLE "`@`` TRIGGER again AFTER INSERT ON box FOR EACH ROW DO NEW.id");
    sql(source, "INSERT INTO box VALUES (9)");
}

SCENARIO(a_login_with_few_privileges_gets_better_triggers_with_more, MARIADB, SQLITE)
{
    Db *root = connect_as(source, "root");
    create_boxes();
    const char *url = create_installer(
        root, "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX, LOCK TABLES,"
              " CREATE TEMPORARY TABLES, TRIGGER ON origin.* TO installer");
    assert_mentions(dpr(DONE, "replicate", url, target->name, "--once", "--name", "Q")->err,
                    "CREATE ROLE `" ROLE "`", "CREATE ROUTINE");
    sql(source, "INSERT INTO box VALUES (7); DELETE FROM box WHERE id = 1");

    /* A role that lacks a privilege would make writes fail. */
    sql(root,
        "CREATE ROLE " ROLE "; GRANT SELECT, TRIGGER ON origin.* TO " ROLE "; GRANT " ROLE " TO installer");
    cycle();
    assert_rows(root, definers, "installer@%");

    sql(source, "DELETE FROM box WHERE id = 2");
    sql(root, "GRANT INSERT, DELETE, EXECUTE ON origin.* TO " ROLE ";"
              "GRANT CREATE ROUTINE, ALTER ROUTINE, EXECUTE ON origin.* TO installer");
    cycle();
    assert_rows(root, definers, ROLE);
    sql(source, "LOCK TABLES box WRITE; DELETE FROM box WHERE id = 3; UNLOCK TABLES");
    cycle();

    dpr(DONE, "unreplicate", url, target->name);
    assert_rows(root, "SELECT count(*) FROM information_schema.routines WHERE routine_schema = 'origin'",
                "0");
}

SCENARIO(a_dropped_routine_is_a_gap_and_fails_no_write, MARIADB, SQLITE)
{
    create_items(source, 3);
    replicate();
    static const char *const kinds[] = {"PROCEDURE", "FUNCTION"};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        const char *name = query(source, text("SELECT routine_name FROM information_schema.routines"
                                              " WHERE routine_schema = 'origin' AND routine_type = '%s'",
                                              kinds[i]));
        sql(source, text("DROP %s %s; DELETE FROM item LIMIT 1", kinds[i], name));
        cycle_with_refresh();
    }
    sql(source, "DROP TABLE IBMSNAP_CD_item; INSERT INTO item VALUES (7, 'plain')");
    cycle_with_refresh();
    sql(source, "DELETE FROM item");
    cycle();
}

SCENARIO(a_table_is_restored_beside_a_follower, MARIADB, ANY)
{
    create_boxes();
    Process *follower = follow();
    const char *file = dump("origin", "bolt");
    sql(source, "UPDATE bolt SET size = 9");
    await_in_step(follower);
    load_dump("origin", file);
    await_in_step(follower);
    assert_rows(target, "SELECT DISTINCT size FROM bolt", "0");
    assert_rejects(target, "INSERT INTO bolt VALUES (1, 1, 0)", "unique");

    /* A restore that is slower than dpr's patience finds the triggers there already. */
    load_dump("origin", dump("--no-data", "--no-create-info", "origin", "bolt"));
    sql(source, "DELETE FROM box WHERE id = 1");
    await_in_step(follower);
}

SCENARIO(a_restore_that_holds_its_lock_is_waited_for, MARIADB, SQLITE)
{
    create_items(source, 2);
    replicate();
    Db *client = connect_as(source, NULL);
    sql(client,
        "CREATE OR REPLACE TABLE item (id int PRIMARY KEY, label varchar(40)); LOCK TABLES item WRITE");
    Process *apply = dpr_in_background("apply", "Q", "--once", "--control", target->name);
    while_running(apply, mentions(read_file(text("%s.err", apply->files)), "restoring a dump"));
    sql(client, "INSERT INTO item VALUES (5, 'restored'); UNLOCK TABLES");
    finish(apply, DONE);
    assert_rows(target, "SELECT * FROM item", "5|restored");
}
