/* A running Apply among others: its own sets side by side, servers that fail, and a standby. */
#include "tests/support/scenario.h"

static const char someone_waits[] = "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted";

static Process *start_apply(void)
{
    return dpr_in_background("apply", "Q", "--control", target->name);
}

static int times_said(const Process *process, const char *words)
{
    int count = 0;
    for (const char *at = read_file(text("%s.err", process->files)); (at = strstr(at, words)); at++)
        count++;
    return count;
}

static void await_items(Process *apply, const char *table, int count)
{
    while_running(apply, yields(target, text("SELECT count(*) FROM %s", table), text("%d", count)));
}

static void add_item(int id)
{
    sql(source, text("INSERT INTO item VALUES (%d, 'item %d')", id, id));
}

SCENARIO(a_failing_or_locked_set_holds_up_no_other, ANY, POSTGRESQL)
{
    static const char failures[] = "SELECT set_name FROM asn.ibmsnap_applytrail WHERE status = -1";
    static const char last_try[] = "SELECT lastrun FROM asn.ibmsnap_subs_set WHERE set_name = 'FAILING'";
    create_items(source, 1);
    Process *apply = follow();
    for (const char *const *set = WORDS("failing", "locked"); *set; set++) {
        dpr(DONE, "set", "add", "Q", *set, "item", *set, "--control", target->name, "--source", source->name,
            "--target", target->name);
        await_items(apply, *set, 1);
    }
    sql(target, "ALTER TABLE failing ADD CONSTRAINT small CHECK (id < 2)");
    Db *blocker = connect_as(target, NULL);
    sql(blocker, "BEGIN; LOCK TABLE locked IN SHARE MODE");
    add_item(2);
    while_running(apply, yields(target, someone_waits, "1") && yields(target, failures, "FAILING"));
    add_item(3);
    await_items(apply, "item", 3);
    for (int i = 0; i < 2; i++) {
        const char *tried = query(target, last_try);
        while_running(apply, !yields(target, last_try, tried));
    }

    sql(blocker, "ROLLBACK");
    sql(target, "ALTER TABLE failing DROP CONSTRAINT small");
    await_items(apply, "locked", 3);
    await_items(apply, "failing", 3);
    while_running(apply,
                  yields(target, "SELECT DISTINCT status, last_error FROM asn.ibmsnap_subs_set", "0|<null>"));
    stop_with(apply, SIGTERM, DONE);
    assert_rows(target, failures, "FAILING");
    assert_int_equal(times_said(apply, "\"small\""), 1);
}

static void end_sessions_of_apply(Db *db)
{
    sql(db, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'dpr'");
}

static void start_a_history(void)
{
    create_items(source, 1);
    replicate_with("--type", "history");
}

SCENARIO(apply_outlasts_lost_connections_and_deadlocks, POSTGRESQL, POSTGRESQL)
{
    start_a_history();
    Process *apply = start_apply();
    add_item(2);
    await_items(apply, "item", 2);

    Db *blocker = connect_as(target, NULL);
    sql(blocker, "BEGIN; LOCK TABLE item IN SHARE MODE");
    add_item(3);
    while_running(apply, yields(target, someone_waits, "1"));
    end_sessions_of_apply(target);
    sql(blocker, "ROLLBACK");
    await_items(apply, "item", 3);

    /* Each database in turn refuses connections, as a server does while it restarts. */
    Db *databases[] = {source, target};
    for (int i = 0; i < 2; i++) {
        const int refusals = times_said(apply, "not currently accepting");
        sql(databases[1 - i], text("ALTER DATABASE %s ALLOW_CONNECTIONS false", databases[i]->location));
        end_sessions_of_apply(target);
        add_item(4 + i);
        while_running(apply, times_said(apply, "not currently accepting") > refusals);
        sql(databases[1 - i], text("ALTER DATABASE %s ALLOW_CONNECTIONS true", databases[i]->location));
        await_items(apply, "item", 4 + i);
    }

    /* Only Apply's session checks for a deadlock, and it checks once, so the deadlock must be complete when
     * it starts to wait. A lock therefore holds it until the other side waits for it. */
    Db *patient = connect_as(target, "postgres");
    sql(target, "CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN"
                " PERFORM pg_advisory_xact_lock(1);"
                " WHILE pg_try_advisory_xact_lock_shared(3) IS FALSE"
                "  AND NOT EXISTS (SELECT FROM pg_locks WHERE objid = 1 AND NOT granted) LOOP"
                "  PERFORM pg_sleep(0.01); END LOOP;"
                " PERFORM pg_advisory_xact_lock(3); RETURN NULL; END$$;"
                "CREATE TRIGGER gate BEFORE INSERT ON item EXECUTE FUNCTION gate()");
    sql(patient, "SET deadlock_timeout = '1h'; BEGIN; SELECT pg_advisory_xact_lock(3)");
    add_item(6);
    while_running(
        apply,
        yields(target, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1", "1"));
    sql(patient, "SELECT pg_advisory_xact_lock(1); COMMIT");
    await_items(apply, "item", 6);
    assert_mentions(stop_with(apply, SIGTERM, DONE)->err, "deadlock");
    assert_rows(target, "SELECT id FROM item ORDER BY 1", "1;2;3;4;5;6");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(apply_outlasts_a_busy_file, SQLITE, SQLITE)
{
    const char *impatient = text("%s;Timeout=50", target->attributes);
    create_items(source, 1);
    dpr(DONE, "replicate", source->name, impatient, "--once", "--name", "Q");
    Process *apply = dpr_in_background("apply", "Q", "--control", impatient);
    add_item(2);
    await_items(apply, "item", 2);

    sql(target, "BEGIN EXCLUSIVE");
    const int complaints = times_said(apply, "locked");
    add_item(3);
    while_running(apply, times_said(apply, "locked") > complaints);
    sql(target, "ROLLBACK");
    await_in_step(apply);
    stop_with(apply, SIGTERM, DONE);
}

static void await_holder(Process *apply)
{
    while_running(apply,
                  yields(target, "SELECT process_id FROM {asn}ibmsnap_appenq", text("%d", (int)apply->pid)));
}

static Process *start_standby(void)
{
    Process *standby = start_apply();
    while_running(standby, times_said(standby, "standby") > 0);
    return standby;
}

SCENARIO(a_standby_takes_over_from_a_killed_apply, SQLITE, SQLITE)
{
    start_a_history();
    Process *first = start_apply();
    await_holder(first);
    Process *second = start_standby();
    add_item(2);
    await_items(first, "item", 2);

    sql(target, "UPDATE ibmsnap_appenq SET heartbeat = NULL");
    while_running(first, yields(target, "SELECT count(heartbeat) FROM ibmsnap_appenq", "1"));
    add_item(3);
    stop_with(first, SIGKILL, KILLED);
    add_item(4);
    await_holder(second);
    await_items(second, "item", 4);
    dpr(DONE, "stop", "Q", "--control", target->name);
    finish(second, DONE);
    assert_rows(target, "SELECT id FROM item ORDER BY 1", "1;2;3;4");
}

SCENARIO(an_apply_frozen_in_its_transaction_loses_its_lease, POSTGRESQL, POSTGRESQL)
{
    start_a_history();
    Process *first = start_apply();
    await_holder(first);
    Db *blocker = connect_as(target, NULL);
    sql(blocker, "BEGIN; LOCK TABLE item IN SHARE MODE");
    add_item(2);
    while_running(first, yields(target, someone_waits, "1"));
    kill(first->pid, SIGSTOP);
    sql(blocker, "ROLLBACK");

    Process *second = start_standby();
    add_item(3);
    await_items(second, "item", 3);
    kill(first->pid, SIGCONT);
    while_running(first, times_said(first, "waits as a standby") > 0);
    add_item(4);
    await_items(second, "item", 4);

    dpr(DONE, "stop", "Q", "--control", target->name);
    finish(first, DONE);
    finish(second, DONE);
    assert_rows(target, "SELECT id FROM item ORDER BY 1", "1;2;3;4");
    assert_rows(target, "SELECT DISTINCT status FROM asn.ibmsnap_applytrail", "0");
}
