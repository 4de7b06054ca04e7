/* Change tables shrink to what some subscriber has not read, and an idle set writes nothing. */
#include "tests/support/scenario.h"

static void insert_and_cycle(int count, int first_id)
{
    fill(source, "item", count, text("%d + n, 'pending'", first_id - 1));
    cycle();
}

SCENARIO(applied_changes_are_pruned_up_to_the_last_pass, ANY, ANY)
{
    create_items(source, 0);
    replicate();
    insert_and_cycle(30, 1);
    insert_and_cycle(1, 31);
    assert_in_range(captured("item"), 0, 1);
    assert_in_range(number(source, "SELECT count(*) FROM {asn}ibmsnap_uow"), 0, 2);

    /* Sequence numbers must not start again in a change table that pruning has emptied. */
    cycle();
    insert_and_cycle(2, 32);
}

/* The second target uses the same qualifier and set name, which must not make the two one subscriber. */
static Db *leave_a_second_subscriber_behind(void)
{
    Db *second = new_database(target->engine, "second");
    create_items(source, 0);
    replicate();
    dpr(DONE, "replicate", source->name, second->name, "--once", "--name", "Q");
    insert_and_cycle(10, 1);
    insert_and_cycle(1, 11);
    cycle();
    assert_int_equal(captured("item"), 11);
    return second;
}

SCENARIO(pruning_waits_for_the_slowest_subscriber, ANY, ANY)
{
    Db *second = leave_a_second_subscriber_behind();
    dpr(DONE, "apply", "Q", "--control", second->name, "--once");
    assert_same_tables(source, second);
    assert_rows(second, "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'Y'", "1");
    assert_in_range(captured("item"), 0, 1);
}

SCENARIO(a_removed_subscriber_holds_nothing_back, ANY, SQLITE)
{
    Db *second = leave_a_second_subscriber_behind();
    dpr(DONE, "unreplicate", source->name, second->name, "--discard");
    insert_and_cycle(1, 12);
    assert_in_range(captured("item"), 0, 1);
}

SCENARIO(the_retention_limit_gives_a_dead_subscriber_a_gap, ANY, SQLITE)
{
    Db *second = leave_a_second_subscriber_behind();
    sql(source, "UPDATE {asn}ibmsnap_uow SET ibmsnap_logmarker = '2001-01-01 00:00:00'");
    insert_and_cycle(1, 12);
    assert_in_range(captured("item"), 0, 2);
    dpr(DONE, "apply", "Q", "--control", second->name, "--once");
    assert_same_tables(source, second);
    assert_rows(second, "SELECT count(*) FROM ibmsnap_applytrail WHERE full_refresh = 'Y'", "2");
}

SCENARIO(an_idle_cycle_does_not_write_to_the_source, ANY, ANY)
{
    create_items(source, 0);
    replicate();
    insert_and_cycle(3, 1);
    cycle();
    long long position = synchpoint();
    const char *before = fingerprint(source);
    cycle();
    assert_unchanged(before, fingerprint(source));
    assert_int_equal(synchpoint(), position);
}

/* Statements that begin well after now belong to a later poll than the one that may be running. */
static void await_a_later_poll(Db *db)
{
    const char *later =
        text("SELECT bool_or(query_start > timestamptz '%s' + interval '0.3 s') FROM pg_stat_activity"
             " WHERE datname = current_database() AND pid <> pg_backend_pid()",
             query(db, "SELECT clock_timestamp()"));
    eventually(yields(db, later, "1"));
}

static void assert_polls_write_nothing(Process *replicator, Db *watched)
{
    await_a_later_poll(watched);
    const char *before = text("%s%s", fingerprint(source), fingerprint(watched));
    await_a_later_poll(watched);
    await_a_later_poll(watched);
    assert_unchanged(before, text("%s%s", fingerprint(source), fingerprint(watched)));
    stop_with(replicator, SIGTERM, DONE);
}

SCENARIO(idle_continuous_replication_writes_nothing, ANY, POSTGRESQL)
{
    create_items(source, 3);
    assert_polls_write_nothing(follow(), target);
}

SCENARIO(idle_continuous_replication_within_one_database_writes_nothing, POSTGRESQL, NONE)
{
    create_items(source, 3);
    Process *replicator = dpr_in_background("replicate", source->name, source->name, "item=twin");
    while_running(replicator, yields(source, "SELECT count(*) FROM twin", "3"));
    sql(source, "DELETE FROM item WHERE id = 1");
    while_running(replicator, yields(source, "SELECT count(*) FROM twin", "2"));
    assert_polls_write_nothing(replicator, source);
}

/* Its number lies between those of two that are pruned, and it commits while they are being applied. */
SCENARIO(a_transaction_that_commits_late_is_not_pruned_with_its_neighbours, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 1);
    replicate();
    Db *late = connect_as(source, NULL);
    Db *gate = connect_as(target, NULL);
    for (int sequenced = 0; sequenced < 2; sequenced++) {
        const int id = 10 * (sequenced + 1);
        sql(source, text("INSERT INTO item VALUES (%d, 'before')", id));
        sql(late, text("BEGIN; INSERT INTO item VALUES (%d, 'late')", id + 1));
        sql(source, text("INSERT INTO item VALUES (%d, 'after')", id + 2));
        sql(gate, "BEGIN; LOCK item IN SHARE MODE");
        Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
        while_running(apply, yields(target, "SELECT count(*) FROM pg_locks WHERE NOT granted", "1"));
        sql(late, "COMMIT");
        if (sequenced)
            dpr(DONE, "capture", source->name, "--once");
        sql(gate, "COMMIT");
        finish(apply, DONE);
        assert_rows(source, "SELECT label FROM asn.ibmsnap_cd_item", "late");
        cycle();
    }
}
