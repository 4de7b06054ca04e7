/* Two-way replication: which changes reach the master, which are rejected, and what becomes of those. */
#include "tests/support/two_way.h"

#include <sys/stat.h>

static const char accounts[] = "SELECT id, balance FROM account ORDER BY id";
static const char notes[] = "SELECT balance, note FROM account ORDER BY id";

static const char *transfer(int from, int to, int amount)
{
    return text("UPDATE account SET balance = balance - %d WHERE id = %d; UPDATE account SET balance = "
                "balance + %d WHERE id = %d",
                amount, from, amount, to);
}

SCENARIO(changes_go_both_ways_and_on_to_other_replicas, ANY, ANY)
{
    Db *other = new_database(source->engine, "other");
    create_shop(source);
    make_replica(target, NULL);
    make_replica(other, NULL);
    assert_rows(target, "SELECT whos_on_first, set_type FROM {asn}ibmsnap_subs_set ORDER BY 1", "F|U;S|U");
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_membr WHERE whos_on_first = 'F'", "3");
    assert_rows(target,
                "SELECT DISTINCT source_structure FROM {asn}ibmsnap_register WHERE global_record = 'N'", "7");
    assert_rows(source, "SELECT DISTINCT conflict_level FROM {asn}ibmsnap_register WHERE global_record = 'N'",
                "1");

    change_shop(target);
    const char *changed = user_rows(target);
    assert_mentions(dpr(DONE, "status", target->name)->out, "behind", "to send");
    exchange(target, DONE);
    assert_unchanged(changed, user_rows(target));
    exchange(other, DONE);

    /* No change is sent back to where it came from: the databases become idle, with nothing left in the
     * master's change tables. */
    exchange(other, DONE);
    exchange(target, DONE);
    const char *const positions = "SELECT synchpoint FROM {asn}ibmsnap_register WHERE global_record = 'Y'";
    const char *head = query(source, positions);
    exchange(other, DONE);
    assert_rows(source, positions, head);
    assert_rows(other, "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE whos_on_first = 'F'", "0");
    assert_rows(other, "SELECT count(*) FROM {asn}ibmsnap_uow", "0");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(a_conflict_is_rejected_whole_with_what_depends_on_it, ANY, ANY)
{
    create_accounts(6);
    make_replica(target, NULL);
    transact(source, transfer(1, 6, 7));
    transact(target, transfer(1, 2, 10));
    transact(target, transfer(4, 5, 1));
    transact(target, transfer(2, 3, 20));

    const char *exit = scratch("done");
    append_file(exit, "#!/bin/sh\necho \"$6 $DPR_REJECTED\" >heard\n");
    assert_int_equal(chmod(exit, 0700), 0);
    assert_mentions(dpr(FOUND, "apply", "Q", "--control", target->name, "--once", "--done-exit", exit)->err,
                    "DPR0801", "2 transactions");
    assert_string_equal(read_file("heard"), "-1 2\n");
    assert_rows(target, accounts, "1|93;2|100;3|100;4|99;5|101;6|107");
    assert_string_equal(rejection_codes(target), "1;2");
    assert_rows(
        target,
        "SELECT whos_on_first, set_rejected_trxs FROM {asn}ibmsnap_applytrail WHERE status = -1 ORDER BY 1",
        "F|2;S|0");
    assert_rows(target, "SELECT status FROM {asn}ibmsnap_subs_set WHERE whos_on_first = 'F'", "-1");
    assert_mentions(list_conflicts(target)->out, "code 1", "code 2", "before   {\"id\": 1, \"balance\": 100",
                    "replica  {\"id\": 1, \"balance\": 90", "master   {\"id\": 1, \"balance\": 93");
    assert_mentions(dpr(DONE, "status", target->name)->out, "current", "keeps 2 conflicts");

    /* The rejected rows have been undone, so a new transaction on them does not depend on the rejected one.
     */
    transact(target, transfer(2, 4, 5));
    exchange(target, DONE);
    assert_string_equal(rejection_codes(target), "1;2");
    assert_mentions(dpr(FAILED, "unreplicate", source->name, target->name)->err, "DPR0808");

    /* A retry replaces only what has been shown. */
    assert_mentions(resolve_conflicts(target, FAILED, "--retry")->err, "DPR0809", "id=2");
    assert_rows(source, accounts, "1|93;2|95;3|100;4|104;5|101;6|107");
    assert_mentions(dpr(FOUND, "conflicts", target->name, "--json")->out, "\"rejected\"", "\"balance\": 95");
    resolve_conflicts(target, DONE, "--retry");
    exchange(target, DONE);
    assert_rows(target, accounts, "1|90;2|90;3|120;4|104;5|101;6|107");
    assert_string_equal(rejection_codes(target), "");
    dpr(DONE, "conflicts", target->name);
}

SCENARIO(what_the_master_refuses_is_rejected_with_its_own_codes, ANY, ANY)
{
    sql(source, "CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL CHECK (balance >= "
                "0), note varchar(9) UNIQUE);"
                "CREATE TABLE card (id integer PRIMARY KEY, account integer, FOREIGN KEY (account) "
                "REFERENCES account (id) ON DELETE CASCADE)");
    sql(target,
        "CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL, note varchar(9) UNIQUE);"
        "CREATE TABLE card (id integer PRIMARY KEY, account integer, FOREIGN KEY (account) REFERENCES "
        "account (id) ON DELETE CASCADE)");
    fill(source, "account", 7, "n, 100, NULL");
    make_replica(target, NULL);
    transact(source,
             "DELETE FROM account WHERE id = 3; INSERT INTO card VALUES (1, 4);"
             "UPDATE account SET note = 'taken' WHERE id = 5; INSERT INTO account VALUES (8, 0, 'theirs')");
    transact(target, transfer(1, 2, 101));
    transact(target, "UPDATE account SET note = 'later' WHERE id = 2");
    transact(target, "INSERT INTO card VALUES (2, 3)");
    transact(target, "DELETE FROM account WHERE id = 4");
    transact(target, "UPDATE account SET note = 'taken' WHERE id = 6");
    transact(target, "INSERT INTO account VALUES (8, 0, 'ours')");
    transact(target, "INSERT INTO card VALUES (3, 8)");
    transact(target, "INSERT INTO card VALUES (4, 7)");
    exchange(target, FOUND);
    assert_string_equal(rejection_codes(target), "3;4;3;3;3;1;2");
    assert_rows(source, "SELECT * FROM card ORDER BY id", "1|4;4|7");
    resolve_conflicts(target, FAILED, "--retry");
    resolve_conflicts(target, DONE, "--dismiss");
    exchange(target, DONE);
}

SCENARIO(a_deferred_constraint_rejects_only_its_own_unit, POSTGRESQL, POSTGRESQL | SQLITE)
{
    sql(source, "CREATE TABLE node (id integer PRIMARY KEY, parent integer REFERENCES node DEFERRABLE "
                "INITIALLY DEFERRED, size smallint);"
                "INSERT INTO node VALUES (1, NULL, 0), (2, NULL, 0)");
    sql(target, "CREATE TABLE node (id integer PRIMARY KEY, parent integer, size bigint)");
    make_replica(target, NULL);
    transact(target, "INSERT INTO node VALUES (3, 4, 0), (4, 3, 0)");
    transact(target, "INSERT INTO node VALUES (5, 99, 0)");
    transact(target, "INSERT INTO node VALUES (6, 1, 70000)");
    transact(target, "UPDATE node SET id = 7 WHERE id = 2");
    exchange(target, FOUND);
    assert_string_equal(rejection_codes(target), "3;3");
    assert_rows(source, "SELECT id FROM node ORDER BY id", "1;3;4;7");
    assert_mentions(list_conflicts(target)->out, "70000", "out of range");
}

SCENARIO(each_level_and_policy_decides_as_it_says, ANY, ANY)
{
    create_accounts(2);
    make_replica(target, "--conflict", "none");
    transact(source, "UPDATE account SET note = 'master'; DELETE FROM account WHERE id = 2");
    transact(target, "UPDATE account SET balance = 1");
    exchange(target, DONE);
    assert_rows(source, notes, "1|<null>;1|<null>");

    const char *const there_and_back =
        "UPDATE account SET balance = balance + 1; UPDATE account SET balance = balance - 1";
    make_replica(target, "--conflict", "standard");
    transact(source, there_and_back);
    transact(target, "UPDATE account SET balance = 2");
    exchange(target, DONE);

    dpr(DONE, "register", "alter", "account", "--source", source->name, "--conflict", "enhanced");
    transact(target, "UPDATE account SET balance = 3");
    exchange(target, DONE);
    transact(source, there_and_back);
    transact(target, "UPDATE account SET balance = 4");
    exchange(target, FOUND);
    assert_mentions(list_conflicts(target)->out, "changed it back");

    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", target->name, "--resolve", "merge");
    transact(source, "UPDATE account SET balance = 5");
    transact(target, "UPDATE account SET note = 'merged' WHERE id = 1");
    transact(target, "UPDATE account SET note = 'lost', balance = 5 WHERE id = 2");
    exchange(target, FOUND);
    assert_rows(source, notes, "5|merged;5|<null>");
    resolve_conflicts(target, DONE, "--dismiss");

    make_replica(target, "--resolve", "replica");
    transact(source, "UPDATE account SET note = 'overruled' WHERE id = 2");
    transact(target, "UPDATE account SET balance = 6");
    assert_mentions(exchange(target, DONE)->err, "DPR0802");
    assert_rows(source, notes, "6|merged;6|<null>");
    assert_mentions(list_conflicts(target)->out, "\"note\": \"overruled\"");
}

SCENARIO(a_replica_keeps_to_its_slice, ANY, ANY)
{
    create_accounts(3);
    sql(source, "UPDATE account SET note = 'north' WHERE id < 3");
    make_replica(target, "--where", "note = 'north'");
    transact(source, "INSERT INTO account VALUES (4, 4, 'north'), (5, 5, 'south')");
    transact(target, "UPDATE account SET note = 'south' WHERE id = 1");
    transact(target, "INSERT INTO account VALUES (3, 0, 'north')");
    dpr(FOUND, "apply", "Q", "--control", target->name, "--once");
    assert_rows(target, accounts, "2|100;4|4");
    assert_rows(source, notes, "100|south;100|north;100|<null>;4|north;5|south");
}

SCENARIO(values_that_merely_crossed_engines_are_no_conflict, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE sample (code char(5), day timestamptz, n integer, price numeric(10,2), wide "
                "numeric, ratio float8, single real,"
                " padded char(6), flag boolean, doc jsonb, id uuid, raw bytea, span interval, twice integer "
                "GENERATED ALWAYS AS (n * 2) STORED, PRIMARY KEY (code, day));"
                "INSERT INTO sample VALUES ('a', '2026-03-29 03:30:00.25+02', 0, 0.1, "
                "1.234567890123456789010, 0.1::float8 + 0.2, 0.1, 'ab', true,"
                " '{\"b\":1.0,  \"a\":[]}', gen_random_uuid(), '\\x00ff', '1 day'),"
                " ('b', 'infinity', 0, 'NaN', 'NaN', 'NaN', '-Infinity', '', false, 'null', NULL, '', NULL)");
    make_replica(target, "--conflict", "enhanced");
    const char *const untouched =
        "SELECT wide, ratio, single, padded, doc, id, raw, span FROM sample WHERE code < 'c' ORDER BY code";
    const char *before = query(source, untouched);
    for (int cycles = 0; cycles < 2; cycles++) {
        for (int i = 0; i < 3; i++)
            transact(
                target,
                "UPDATE sample SET n = n + 1; UPDATE sample SET price = price + 0.2 WHERE code LIKE 'a%'");
        dpr(DONE, "apply", "Q", "--control", target->name, "--once");
    }
    assert_rows(source, untouched, before);
    assert_rows(target, "SELECT price, twice FROM sample WHERE code LIKE 'a%'", "1.3|12");

    /* The master's spelling of a key comes back, and the row stays one row. */
    transact(target, "INSERT INTO sample (code, day, n, padded, doc) VALUES ('c', "
                     "'2026-01-01T12:00:00+01:00', 0, 'x', '{ \"k\" : 1 }')");
    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", target->name, "--commit-count", "1");
    transact(target, "UPDATE sample SET n = 1 WHERE code = 'c'");
    dpr(DONE, "apply", "Q", "--control", target->name, "--once");
    assert_rows(target, "SELECT day, n FROM sample WHERE code LIKE 'c%'", "2026-01-01 11:00:00+00:00|1");
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(a_key_that_does_not_survive_a_round_trip_is_refused, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE visit (at TIMESTAMP PRIMARY KEY, price NUMERIC(8,2), seen TIMESTAMP); INSERT "
                "INTO visit VALUES ('2026-01-01T10:00', 0.1 + 0.2, '2026-01-02T10:00')");
    assert_mentions(dpr(FAILED, "replicate", source->name, target->name, "--two-way", "--once")->err,
                    "DPR0805", "2026-01-01T10:00");
    sql(source, "UPDATE visit SET at = '2026-01-01 10:00:00'");
    make_replica(target, NULL);
    transact(target, "UPDATE visit SET price = 2");
    dpr(DONE, "apply", "Q", "--control", target->name, "--once");
    assert_rows(source, "SELECT price, seen FROM visit", "2|2026-01-02T10:00");
}

SCENARIO(a_unit_is_a_pass_a_mark_or_a_row, ANY, SQLITE)
{
    const char *const unmarked = "UPDATE account SET balance = balance + 1 WHERE id = 1; UPDATE account SET "
                                 "balance = balance + 1 WHERE id > 1";
    create_accounts(3);
    assert_mentions(make_replica(target, NULL)->err, "DPR0807", "UOWID = UOWID + 1");
    sql(source, "UPDATE account SET balance = 0 WHERE id = 2");
    sql(target, unmarked);
    exchange(target, FOUND);
    assert_rows(source, accounts, "1|100;2|0;3|100");

    dpr(DONE, "init", target->name, "--units", "row");
    sql(source, "UPDATE account SET balance = 50 WHERE id = 2");
    sql(target, unmarked);
    exchange(target, FOUND);
    assert_rows(source, accounts, "1|101;2|50;3|101");
    assert_string_equal(rejection_codes(target), "1;1");
}

SCENARIO(the_enhanced_level_waits_for_a_transaction_in_flight, ANY, POSTGRESQL)
{
    create_accounts(2);
    make_replica(target, "--conflict", "enhanced");
    Db *slow = connect_as(target, NULL);
    sql(slow, "BEGIN; UPDATE account SET balance = 1 WHERE id = 1");
    transact(source, "UPDATE account SET balance = 2 WHERE id = 2");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply, number(target, "SELECT count(*) FROM pg_locks WHERE NOT granted") > 0);
    sql(slow, "COMMIT");
    finish(apply, DONE);
    assert_rows(source, accounts, "1|1;2|2");
}

/* The lock stops Apply after the upload to the master and before the download to the replica. */
SCENARIO(a_row_that_changes_during_the_cycle_is_left_for_the_next, ANY, POSTGRESQL)
{
    create_accounts(2);
    make_replica(target, NULL);
    Db *slow = connect_as(target, NULL);
    sql(slow, "BEGIN; LOCK asn.ibmsnap_progress IN SHARE MODE");
    transact(source, "UPDATE account SET balance = 5");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply, number(target, "SELECT count(*) FROM pg_locks WHERE NOT granted") > 0);
    sql(slow, "UPDATE account SET note = 'late' WHERE id = 1; COMMIT");
    finish(apply, DONE);
    assert_rows(target, notes, "100|late;5|<null>");
    exchange(target, FOUND);
}

SCENARIO(a_backlog_and_a_unit_may_be_of_any_size, ANY, ANY)
{
    create_accounts(600);
    make_replica(target, NULL);
    set_env("DPR_BATCH_ROWS", "70");
    set_env("DPR_SORT_BYTES", "8000");
    transact(source, "UPDATE account SET balance = 1 WHERE id IN (40, 600)");
    for (int id = 1; id <= 100; id++)
        transact(target, text("UPDATE account SET balance = 2 WHERE id = %d", id));
    transact(target, "UPDATE account SET balance = 3 WHERE id > 300");
    transact(target, "UPDATE account SET balance = 4 WHERE id BETWEEN 101 AND 300");
    transact(target, "UPDATE account SET balance = 5 WHERE id = 301");
    exchange(target, FOUND);
    assert_string_equal(rejection_codes(target), "1;1;2");
    assert_rows(source, "SELECT balance, count(*) FROM account GROUP BY 1 ORDER BY 1",
                "1|2;2|99;4|200;100|299");
    resolve_conflicts(target, DONE, "--retry");
    exchange(target, DONE);
    assert_rows(source, "SELECT balance, count(*) FROM account GROUP BY 1 ORDER BY 1",
                "2|100;3|299;4|200;5|1");
}

SCENARIO(conflicts_in_a_backlog_cost_a_few_transactions_each, SQLITE, SQLITE)
{
    create_accounts(120);
    make_replica(target, NULL);
    transact(source, "UPDATE account SET note = 'master' WHERE id % 30 = 0");
    Builder *backlog = builder_open();
    for (int id = 1; id <= 120; id++)
        fprintf(backlog->out,
                "UPDATE account SET balance = 1 WHERE id = %d; UPDATE ibmsnap_counter SET uowid = uowid + 1;",
                id);
    transact(target, text("%s UPDATE account SET balance = 2 WHERE id = 30", builder_close(backlog)));
    exchange(target, FOUND);
    assert_string_equal(rejection_codes(target), "1;1;1;1;2");
    assert_rows(source, "SELECT count(*) FROM account WHERE balance = 1", "116");
    /* One commit for each of the four runs that go through, and one for each rejection. */
    assert_rows(source, "SELECT version FROM ibmsnap_progress", "9");
}

SCENARIO(a_replica_that_wins_leaves_the_masters_row, ANY, SQLITE)
{
    create_items(source, 2);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    dpr(DONE, "set", "add", "Q", "MAIN", "--source", source->name, "--target", target->name, "--control",
        target->name);
    dpr(DONE, "member", "add", "item", "item", "Q", "MAIN", "--control", target->name, "--type", "replica");
    apply_once(DONE);
    sql(target, "UPDATE item SET label = 'alone'");
    apply_once(DONE);
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_conflicts", "0");

    sql(source, "INSERT INTO item VALUES (3, 'first'); UPDATE item SET label = 'second' WHERE id = 1;"
                "UPDATE item SET label = 'third' WHERE id = 2");
    sql(target, "INSERT INTO item VALUES (3, 'replica'); UPDATE item SET label = 'replica' WHERE id = 1;"
                "DELETE FROM item WHERE id = 2");
    assert_mentions(apply_once(DONE)->err, "DPR0802");
    assert_rows(source, "SELECT id, label FROM item ORDER BY id", "1|replica;3|replica");
    assert_same_tables(source, target);
    assert_mentions(all_output(dpr(FOUND, "conflicts", target->name, "--json")), "first", "second", "third");
}

SCENARIO(a_replicas_delete_takes_no_unreplicated_row_along, ANY, SQLITE)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE note (item integer, FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE);"
                "INSERT INTO note VALUES (1)");
    replicate_with("--two-way", "--conflict", "none", "item");
    transact(target, "DELETE FROM item WHERE id = 1");
    transact(target, "DELETE FROM item WHERE id = 2");
    apply_once(FOUND);
    assert_rows(source, "SELECT id FROM item", "1");
    assert_rows(source, "SELECT item FROM note", "1");
    assert_mentions(all_output(dpr(FOUND, "conflicts", target->name)), "note");
}
