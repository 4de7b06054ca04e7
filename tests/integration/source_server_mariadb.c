/* What happens to a MariaDB source's whole server: it restarts, becomes a replica, or has a log replayed into
 * it. Each scenario starts a server of its own, which dpr.conf calls hq. */
#include "tests/support/server_script.h"
#include "tests/support/test_set.h"

#include <stdlib.h>

#define HISTORY "TGTTYPE(*CCD) UNIQUE(*NO)"

static ServerScript *server;
static Db *root;

static void stop_server(void *server_script)
{
    server_script_stop(server_script);
}

static Db *connect_to_server(const char *database, const char *user)
{
    return connect_as(
        &(Db){
            .engine = &mariadb_engine, .location = database, .name = "hq", .port = text("%s", server->port)},
        user);
}

static void reach_source(void)
{
    root = connect_to_server("origin", "root");
    source = connect_to_server("origin", NULL);
    remove(getenv("DPR_CONF"));
    append_file(getenv("DPR_CONF"),
                text("[server hq]\nurl = mariadb://app@127.0.0.1:%s/origin\n", server->port));
}

/* The user app may not see SHOW SLAVE STATUS. */
static void start_source(const char *option)
{
    server = allocate(sizeof *server);
    at_end(stop_server, server);
    assert_true(server_script_start(server, WORDS(project_file("tests/support/mariadb.sh"), "--server-id=2",
                                                  "--innodb-flush-log-at-trx-commit=1",
                                                  "--log-bin-trust-function-creators", option)));
    sql(connect_to_server(NULL, "root"), "CREATE DATABASE origin COLLATE utf8mb4_nopad_bin; CREATE USER app; "
                                         "GRANT ALL ON origin.* TO app; GRANT PROCESS ON *.* TO app");
    reach_source();
}

static void restart(const char *order)
{
    assert_true(server_script_command(server, "KILL") && server_script_command(server, order));
    reach_source();
}

static const char *const *client_of(const char *program, const Db *db, const char *a, const char *b,
                                    const char *c)
{
    const char *const *words = WORDS(text("%s/%s", server->programs, program), "--no-defaults",
                                     "--host=127.0.0.1", "--user=root", text("--port=%s", db->port), a, b, c);
    return memcpy(allocate(9 * sizeof *words), words, 9 * sizeof *words);
}

/* Runs the statements, and returns them as mariadb-binlog prints their row events. */
static const char *log_of(Db *db, const char *statements)
{
    Db *writer = connect_as(db, "root");
    sql(writer, "FLUSH BINARY LOGS; SET binlog_format = ROW");
    char *file = text("%s", query(writer, "SHOW MASTER STATUS"));
    *strchr(file, '|') = '\0';
    sql(writer, statements);
    return finish(start_program(client_of("mariadb-binlog", db, "--read-from-remote-server", file, NULL), ""),
                  DONE)
        ->out;
}

static void replay(const char *log)
{
    finish(start_program(client_of("mariadb", source, NULL, NULL, NULL), log), DONE);
}

SCENARIO(a_restart_with_an_earlier_clock_keeps_the_order, SQLITE, SQLITE)
{
    start_source(NULL);
    create_items(source, 1);
    dpr(DONE, "init", source->name);
    dpr(DONE, "init", target->name);
    register_source(source, "item", "");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "item", "moment", "TGTTYPE(*POINTINTIME)");
    test_set_add(test_set, "item", "history", HISTORY);
    test_set_apply(test_set, DONE);

    sql(source, "INSERT INTO item VALUES (2, 'first')");
    restart("start-earlier");
    assert_true(number(source, "SELECT unix_timestamp()") < number(target, "SELECT unixepoch()") - 30);
    sql(source, "UPDATE item SET label = 'second' WHERE id = 2");
    restart("start-earlier");
    sql(source, "DELETE FROM item WHERE id = 2");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT id FROM moment", "1");
    assert_rows(target,
                "SELECT ibmsnap_operation, label FROM history WHERE id = 2 ORDER BY ibmsnap_commitseq, "
                "ibmsnap_intentseq",
                "I|first;U|second;D|second");
}

static void follow_primary(const Db *primary, const char *connection)
{
    sql(root, text("SET GLOBAL gtid_slave_pos = '%s'; CHANGE MASTER '%s' TO master_host = '127.0.0.1', "
                   "master_port = %s, master_user = 'root', master_use_gtid = slave_pos; START SLAVE '%s'",
                   query(connect_as(primary, "root"), "SELECT @@gtid_binlog_pos"), connection, primary->port,
                   connection));
}

SCENARIO(a_replica_gets_no_triggers, MARIADB, SQLITE)
{
    Db *primary = source;
    start_source(NULL);
    create_items(primary, 1);
    create_items(source, 1);
    follow_primary(primary, "east");
    const char *before = objects(source);
    assert_mentions(dpr(FAILED, "replicate", "hq", target->name, "--once")->err, "item", "replica",
                    "primary");
    assert_mentions(all_output(dpr(FOUND, "doctor", "--source", "hq")), "is a replica");

    sql(root, "STOP ALL SLAVES");
    const char *as_root = text("mariadb://root@127.0.0.1:%s/origin", server->port);
    assert_mentions(dpr(FAILED, "replicate", as_root, target->name, "--once")->err, "RESET SLAVE ALL");
    assert_unchanged(before, objects(source));
    sql(root, "RESET SLAVE 'east' ALL");
    replicate();
}

SCENARIO(a_source_that_becomes_a_replica_stops_its_set, MARIADB, SQLITE)
{
    Db *primary = source;
    start_source(NULL);
    create_items(primary, 1);
    create_items(source, 1);
    replicate();
    follow_primary(primary, "");
    sql(connect_as(primary, "root"),
        "SET binlog_format = ROW; INSERT INTO item VALUES (2, 'from the primary')");
    eventually(yields(source, "SELECT count(*) FROM item", "2"));
    assert_mentions(cycle_stops()->err, "item", "is a replica");
    assert_mentions(all_output(dpr(FOUND, "doctor", "hq")), "is a replica");
    sql(root, "STOP SLAVE; RESET SLAVE ALL");
    cycle_with_refresh();

    /* All of it between two cycles. */
    follow_primary(primary, "east");
    sql(connect_as(primary, "root"), "SET binlog_format = ROW; DELETE FROM item WHERE id = 1");
    eventually(yields(source, "SELECT count(*) FROM item", "1"));
    sql(root, "STOP ALL SLAVES; RESET SLAVE 'east' ALL");
    restart("start");
    cycle_with_refresh();
    cycle();
}

SCENARIO(a_replayed_log_is_a_gap, MARIADB, SQLITE)
{
    Db *other = source;
    start_source("--log-bin");
    create_items(other, 1);
    create_items(source, 1);
    replicate();
    replay(log_of(other, "INSERT INTO item VALUES (2, 'replayed')"));
    sql(source, "INSERT INTO item VALUES (3, 'captured')");
    assert_mentions(all_output(dpr(FOUND, "doctor", "hq")), "item", "binary log was replayed");
    cycle_with_refresh();

    sql(root, "FLUSH STATUS; FLUSH TABLES; FLUSH BINARY LOGS");
    cycle();
    restart("start");
    cycle();
    replay(log_of(other, "UPDATE item SET label = 'again' WHERE id = 2"));
    restart("start");
    cycle_with_refresh();
    sql(root, "RESET MASTER");
    cycle();
}

/* The log holds the change rows too, and the state of the sequence, which the replay sets back. */
SCENARIO(a_replay_of_the_servers_own_log_is_a_gap, SQLITE, SQLITE)
{
    start_source("--log-bin");
    create_items(source, 1);
    replicate();
    const char *log = log_of(source, "INSERT INTO item VALUES (2, 'twice')");
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
    replay(log);
    sql(source, "INSERT INTO item VALUES (3, 'after')");
    cycle_with_refresh();
    assert_rows(target, "SELECT id FROM item ORDER BY id", "1;2;3");
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
}

SCENARIO(a_server_that_demands_innodb_and_keys_is_captured, SQLITE, SQLITE)
{
    start_source("--enforce-storage-engine=InnoDB");
    sql(source, "CREATE TABLE loose (n int); INSERT INTO loose VALUES (1), (1)");
    sql(root, "SET GLOBAL innodb_force_primary_key = 1");
    create_items(source, 2);
    replicate();
    sql(source, "UPDATE loose SET n = 2 LIMIT 1; DELETE FROM item WHERE id = 1");
    cycle();
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_omits(objects(source), "ibmsnap");
}
