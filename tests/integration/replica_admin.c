/* Two-way replication: setting it up, refreshes, gaps, triggers and removal. */
#include "tests/support/test_set.h"
#include "tests/support/two_way.h"

static const char accounts[] = "SELECT id, balance FROM account ORDER BY id";

static void assert_stops_at_a_gap(const char *cause)
{
    const char *rows = user_rows(target);
    assert_mentions(apply_once(FAILED)->err, "DPR0803", cause, "set refresh");
    assert_unchanged(rows, user_rows(target));
}

SCENARIO(a_replica_is_added_and_removed_as_a_member, ANY, ANY)
{
    create_accounts(2);
    create_items(source, 1);
    register_source(source, "account", "CONFLICT(*STANDARD)");
    register_source(source, "item", "");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "account", "till", "TGTTYPE(*REPLICA) ROWSLT('id < 9')");
    assert_mentions(refused("member", "add", "item", "item", test_set->qualifier, test_set->set, "--control",
                            target->name)
                        ->err,
                    "DPR0805");
    assert_mentions(test_set_add(test_set, "item", "item", "TGTTYPE(*REPLICA)")->err, "CONFLICT(*NONE)");
    assert_rows(
        target,
        "SELECT source_table, target_table FROM {asn}ibmsnap_subs_membr WHERE whos_on_first = 'F' ORDER BY 1",
        "item|item;till|account");

    /* It is registered from the start, so not even what comes before its first load is lost. */
    transact(target, "INSERT INTO till VALUES (3, 3, NULL)");
    test_set_cycle_with_refresh(test_set);
    assert_rows(source, accounts, "1|100;2|100;3|3");
    assert_mentions(test_set_command(test_set, FAILED, "load", "begin")->err, "DPR0805");

    transact(target, "UPDATE till SET balance = 1 WHERE id = 1");
    dpr(DONE, "member", "alter", "till", test_set->qualifier, test_set->set, "--control", target->name,
        "--where", "id > 1");
    test_set_cycle_with_refresh(test_set);
    assert_rows(source, accounts, "1|1;2|100;3|3");
    assert_rows(target, "SELECT id FROM till ORDER BY id", "2;3");

    dpr(DONE, "member", "remove", "till", test_set->qualifier, test_set->set, "--control", target->name);
    assert_string_equal(triggers_on(target, "till"), "");
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_membr", "2");
    transact(target, "UPDATE item SET label = 'still sent'");
    test_set_cycle(test_set);
    assert_rows(source, "SELECT label FROM item", "still sent");
}

SCENARIO(what_cannot_be_a_replica_is_refused, ANY, ANY)
{
    create_accounts(1);
    sql(source, "CREATE TABLE heap (a integer)");
    assert_mentions(refused("replicate", source->name, target->name, "--two-way", "--once")->err, "DPR0805",
                    "heap", "key");
    assert_mentions(
        refused("replicate", source->name, source->name, "account=copy", "--two-way", "--once")->err,
        "same database");
    assert_mentions(
        refused("replicate", source->name, target->name, "account", "--two-way", "--tag", "shop=1")->err,
        "--where");
    assert_mentions(
        refused("replicate", source->name, target->name, "account", "--two-way", "--columns", "id")->err,
        "ASN3233");
    assert_mentions(malformed("replicate", source->name, target->name, "account", "--resolve", "merge")->err,
                    "--two-way");
    const char *before = everything();
    dpr(DONE, "replicate", source->name, target->name, "account", "--two-way", "--dry-run");
    assert_unchanged(before, everything());
}

SCENARIO(unreplicate_sends_what_is_pending_and_leaves_nothing, ANY, ANY)
{
    sql(source, "CREATE TABLE ticket (id {serial key}, label varchar(9)); INSERT INTO ticket (label) VALUES "
                "('first')");
    copy();
    const char *at_master = objects(source);
    const char *at_replica = objects(target);
    assert_mentions(make_replica(target, "--no-load")->err, "DPR0806", "ticket");
    transact(target, "INSERT INTO ticket (label) VALUES ('second')");
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_rows(source, "SELECT * FROM ticket ORDER BY id", "1|first;2|second");
    assert_unchanged(at_master, objects(source));
    assert_unchanged(at_replica, objects(target));
}

SCENARIO(a_replica_outlasts_the_retention_limit, ANY, ANY)
{
    create_accounts(3);
    make_replica(target, NULL);
    transact(source, "UPDATE account SET balance = 1 WHERE id = 1");
    transact(target, "UPDATE account SET balance = 2 WHERE id = 1");
    transact(target, "UPDATE account SET balance = 3 WHERE id = 3");
    Db *const sites[] = {source, target};
    for (size_t i = 0; i < LENGTH(sites); i++) {
        dpr(DONE, "capture", sites[i]->name, "--once");
        sql(sites[i], "UPDATE {asn}ibmsnap_uow SET ibmsnap_logmarker = '2020-01-01 00:00:00'");
        dpr(DONE, "capture", sites[i]->name, "--once");
    }
    assert_int_equal(captured("account"), 0);
    exchange(target, FOUND);
    assert_int_equal(refreshes(), 2);
    assert_rows(source, accounts, "1|1;2|100;3|3");
    assert_string_equal(rejection_codes(target), "1");
}

SCENARIO(a_refresh_after_a_gap_keeps_what_was_not_recorded, ANY, ANY)
{
    create_accounts(4);
    make_replica(target, NULL);
    transact(target, "UPDATE account SET balance = 1 WHERE id = 1");
    drop_triggers_on(target, "account");
    sql(target, "UPDATE account SET balance = 2 WHERE id = 2; DELETE FROM account WHERE id = 3");
    transact(source, "UPDATE account SET balance = 4 WHERE id = 4; INSERT INTO account VALUES (5, 5, NULL)");
    assert_stops_at_a_gap("triggers");
    request_refresh();
    exchange(target, FOUND);
    assert_rows(target, accounts, "1|1;2|100;3|100;4|4;5|5");
    assert_rows(source, "SELECT row_key FROM {asn}ibmsnap_conflict_rows ORDER BY 1", "id=2;id=3");
    resolve_conflicts(target, DONE, "--retry");
    transact(target, "UPDATE account SET balance = 6 WHERE id = 5");
    exchange(target, DONE);
    assert_rows(source, accounts, "1|1;2|2;4|4;5|6");
}

SCENARIO(an_altered_or_dropped_replica_table_loses_no_change, ANY, ANY)
{
    create_accounts(2);
    make_replica(target, NULL);
    transact(target, "UPDATE account SET balance = 1 WHERE id = 1");
    sql(target, "ALTER TABLE account ADD COLUMN own integer");
    sql(target, "UPDATE account SET balance = 2 WHERE id = 2");
    assert_stops_at_a_gap("altered");
    request_refresh();
    apply_once(DONE);
    assert_rows(source, accounts, "1|1;2|2");

    sql(target, "DROP TABLE account");
    assert_mentions(apply_once(FAILED)->err, "DPR0803", "missing");
    request_refresh();
    exchange(target, DONE);
    transact(target, "DELETE FROM account WHERE id = 1");
    exchange(target, DONE);
    assert_rows(source, accounts, "2|2");
}

SCENARIO(a_replica_table_that_is_rebuilt_in_another_case_is_a_gap, ANY, SQLITE)
{
    create_accounts(2);
    make_replica(target, NULL);
    sql(target, "CREATE TABLE rebuilt AS SELECT * FROM account; DROP TABLE account; ALTER TABLE rebuilt "
                "RENAME TO Account");
    assert_mentions(exchange(target, FAILED)->err, "may be incomplete", "set refresh");
}

SCENARIO(a_truncation_reaches_the_replica_and_never_the_master, POSTGRESQL, POSTGRESQL)
{
    create_accounts(2);
    make_replica(target, NULL);
    transact(target, "UPDATE account SET balance = 1 WHERE id = 1");
    transact(target, "TRUNCATE account");
    assert_stops_at_a_gap("truncated");
    assert_rows(source, accounts, "1|1;2|100");
    request_refresh();
    exchange(target, FOUND);

    transact(source, "TRUNCATE account");
    transact(target, "INSERT INTO account VALUES (3, 3, NULL)");
    exchange(target, DONE);
    assert_rows(target, accounts, "3|3");
}

SCENARIO(a_restored_replica_sends_nothing_twice, ANY, ANY)
{
    create_accounts(2);
    make_replica(target, "--conflict", "none");
    transact(target, "UPDATE account SET balance = 1 WHERE id = 1");
    Db *old_replica = back_up(target);
    transact(target, "UPDATE account SET balance = 2 WHERE id = 1");
    exchange(target, DONE);
    restore(target, old_replica);
    assert_stops_at_a_gap("restored");
    request_refresh();
    exchange(target, FOUND);
    assert_rows(source, accounts, "1|2;2|100");
}

SCENARIO(what_a_restored_master_has_lost_is_kept, ANY, ANY)
{
    create_accounts(2);
    make_replica(target, NULL);
    Db *old_master = back_up(source);
    transact(target, "UPDATE account SET balance = 77 WHERE id = 2");
    exchange(target, DONE);
    restore(source, old_master);
    assert_mentions(apply_once(FAILED)->err, "DPR0501");
    request_refresh();
    exchange(target, FOUND);
    assert_mentions(list_conflicts(target)->out, "\"balance\": 77");
    transact(target, "UPDATE account SET balance = 3 WHERE id = 1");
    exchange(target, DONE);
    assert_rows(source, accounts, "1|3;2|100");
}

static void add_trigger(Db *db, const char *guard, const char *statement)
{
    sql(db, db->engine == &sqlite_engine ? text("DROP TRIGGER IF EXISTS meddle; CREATE TRIGGER meddle AFTER "
                                                "UPDATE OF balance ON account WHEN %s BEGIN %s; END",
                                                guard, statement)
                                         : text("CREATE OR REPLACE FUNCTION meddle() RETURNS trigger "
                                                "LANGUAGE plpgsql AS $$BEGIN %s; RETURN NULL; END$$;"
                                                "DROP TRIGGER IF EXISTS meddle ON account; CREATE TRIGGER "
                                                "meddle AFTER UPDATE OF balance ON "
                                                "account FOR EACH ROW WHEN (%s) EXECUTE FUNCTION meddle()",
                                                statement, guard));
}

SCENARIO(a_replica_trigger_that_alters_the_masters_rows_is_named, ANY, SQLITE | POSTGRESQL)
{
    const char *const by_application = target->engine == &sqlite_engine
                                           ? "(SELECT ORIGIN FROM IBMSNAP_COUNTER) IS NULL"
                                           : "coalesce(current_setting('dpr.origin', true), '') = ''";
    create_accounts(2);
    make_replica(target, NULL);
    transact(source, "UPDATE account SET balance = 1 WHERE id = 1");
    for (int id = 1; id <= 2; id++) {
        add_trigger(target, "true", text("UPDATE account SET note = 'meddled' WHERE id = %d", id));
        assert_mentions(cycle_stops()->err, "DPR0804", "meddle", text("id=%d", id));
    }
    add_trigger(target, by_application, "UPDATE account SET note = 'own' WHERE id = new.id");
    transact(target, "UPDATE account SET balance = 2 WHERE id = 2");
    exchange(target, DONE);
    assert_rows(source, "SELECT note FROM account ORDER BY id", "<null>;own");
}

SCENARIO(continuous_replication_carries_changes_of_either_side, ANY, ANY)
{
    Db *further = new_database(source->engine, "further");
    create_accounts(2);
    sql(source, "{readers beside writers}");
    make_replica(target, "--wal");
    dpr(DONE, "replicate", target->name, further->name, "--two-way", "--once", "--name", "Q");
    Process *upper = dpr_in_background("replicate", source->name, target->name, "--name", "Q");
    Process *lower = dpr_in_background("apply", "Q", "--control", further->name);
    transact(further, "UPDATE account SET balance = 1 WHERE id = 1");
    while_running(upper, yields(source, accounts, "1|1;2|100"));
    transact(source, "UPDATE account SET balance = 2 WHERE id = 2");
    while_running(lower, yields(further, accounts, "1|1;2|2"));
    transact(target, "UPDATE account SET balance = 3");
    while_running(upper, yields(source, accounts, "1|3;2|3") && yields(further, accounts, "1|3;2|3"));
    stop_with(upper, SIGTERM, DONE);
    stop_with(lower, SIGTERM, DONE);
}

SCENARIO(a_replica_is_not_dropped_with_changes_that_it_has_not_sent, SQLITE | POSTGRESQL, SQLITE | POSTGRESQL)
{
    create_accounts(2);
    create_items(source, 1);
    make_replica(target, NULL);
    transact(target, "UPDATE account SET balance = 1");
    assert_mentions(
        refused("member", "remove", "account", "Q", "MAIN", "--control", target->name, "--drop-target")->err,
        "DPR0808", "2 changes");
    assert_mentions(
        refused("set", "remove", "Q", "MAIN", "--control", target->name, "--members", "--drop-targets")->err,
        "DPR0808");
    dpr(DONE, "member", "remove", "item", "Q", "MAIN", "--control", target->name, "--drop-target");
    assert_mentions(dpr(DONE, "set", "remove", "Q", "MAIN", "--control", target->name, "--members")->err,
                    "DPR0808", "2 changes");
    assert_rows(target, "SELECT sum(balance) FROM account", "2");
}
