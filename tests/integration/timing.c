/* When a set runs, how far, in how many blocks, and what is kept for how long. */
#include "tests/support/scenario.h"

static void edit_set(const char *assignments)
{
    sql(target, text("UPDATE {asn}ibmsnap_subs_set SET %s WHERE set_name = 'MAIN'", assignments));
}

static Process *start_apply(void)
{
    return dpr_in_background("apply", "Q", "--control", target->name);
}

static long long cycles_of(const char *set)
{
    return number(target, text("SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE set_name = '%s'", set));
}

static void add_set(const char *set, const char *from, const char *to)
{
    dpr(DONE, "set", "add", "Q", set, from, to, "--control", target->name, "--source", source->name,
        "--target", target->name);
}

/* Commits one item as a unit of work of its own, on any engine. Returns its synchpoint. */
static long long commit_item(int id)
{
    sql(source, text("INSERT INTO item VALUES (%d, 'new')", id));
    dpr(DONE, "capture", source->name, "--once");
    return number(source, "SELECT max(ibmsnap_commitseq) FROM {asn}ibmsnap_uow");
}

static void date_unit(long long unit, const char *time)
{
    sql(source, text("UPDATE {asn}ibmsnap_uow SET ibmsnap_logmarker = '%s' WHERE ibmsnap_commitseq = %lld",
                     time, unit));
}

/* Two cycles of a set that runs every 1.2 s span a time in which any other set has read its row. */
static void await_the_witness(Process *apply)
{
    const long long before = cycles_of("WITNESS");
    while_running(apply, cycles_of("WITNESS") >= before + 2);
}

SCENARIO(a_running_apply_obeys_intervals_and_activation, SQLITE, POSTGRESQL)
{
    create_items(source, 1);
    replicate();
    edit_set("sleep_minutes = 60");
    sql(source, "INSERT INTO item VALUES (2, 'waits for an hour')");
    Process *apply = start_apply();
    add_set("WITNESS", "item", "witness");
    sql(target, "UPDATE asn.ibmsnap_subs_set SET sleep_minutes = 0, sleep_milliseconds = 1200"
                " WHERE set_name = 'WITNESS'");
    await_the_witness(apply);
    sql(target, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE application_name = 'dpr' AND datname = current_database()");
    await_the_witness(apply);
    assert_int_equal(cycles_of("MAIN"), 1);
    assert_rows(target,
                "SELECT max(lastrun) - min(lastrun) > interval '1.1 s' FROM (SELECT lastrun"
                " FROM asn.ibmsnap_applytrail WHERE set_name = 'WITNESS' ORDER BY 1 DESC LIMIT 2) AS latest",
                "1");

    dpr(DONE, "member", "add", "item", "twin", "Q", "MAIN", "--control", target->name);
    while_running(apply, yields(target, "SELECT count(*) FROM twin", "2"));
    assert_same_tables(source, target);

    sql(source, "INSERT INTO item VALUES (3, 'for a single run')");
    edit_set("activate = 2");
    while_running(apply,
                  yields(target, "SELECT activate FROM asn.ibmsnap_subs_set WHERE set_name = 'MAIN'", "0"));
    assert_same_tables(source, target);
    assert_int_equal(cycles_of("MAIN"), 3);

    edit_set("activate = 1, sleep_minutes = 0");
    sql(source, "INSERT INTO item VALUES (4, 'continuous')");
    await_in_step(apply);
    edit_set("activate = 0");
    sql(source, "INSERT INTO item VALUES (5, 'inactive')");
    await_the_witness(apply);
    assert_rows(target, "SELECT max(id) FROM item", "4");
    stop_with(apply, SIGTERM, DONE);
}

SCENARIO(a_set_that_reads_whole_tables_is_daily_unless_told_otherwise, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    sql(source, "CREATE TABLE rates (id integer PRIMARY KEY); INSERT INTO rates VALUES (1)");
    dpr(DONE, "register", "add", "rates", "--source", source->name, "--columns", "*NONE");
    add_set("RATES", "rates", "rates");
    add_set("WITNESS", "item", "witness");
    sql(target, "UPDATE ibmsnap_subs_set SET sleep_milliseconds = 1200 WHERE set_name = 'WITNESS'");
    dpr(DONE, "member", "add", "item", "totals", "Q", "MAIN", "--control", target->name, "--type",
        "base-aggregate", "--columns", "*NONE", "--calc", "items=count(*)");
    Process *apply = start_apply();
    while_running(apply, cycles_of("RATES") == 1 && cycles_of("MAIN") == 2);
    sql(source, "INSERT INTO rates VALUES (2); INSERT INTO item VALUES (2, 'tomorrow')");
    await_the_witness(apply);
    stop_with(apply, SIGTERM, DONE);
    assert_rows(target, "SELECT items, (SELECT count(*) FROM rates) FROM totals", "1|1");

    sql(target,
        "UPDATE ibmsnap_subs_set SET lastrun = datetime('now', '-25 hours') WHERE set_name = 'RATES'");
    apply = start_apply();
    while_running(apply, yields(target, "SELECT count(*) FROM rates", "2"));
    await_the_witness(apply);
    stop_with(apply, SIGTERM, DONE);
    assert_int_equal(cycles_of("RATES"), 2);
    assert_int_equal(cycles_of("MAIN"), 2);
}

static void run_once_for_each_event(void)
{
    static const char cycles[] =
        "SELECT set_inserted FROM {asn}ibmsnap_applytrail WHERE event_name = 'CLOSE' ORDER BY endtime";
    create_items(source, 0);
    replicate();
    edit_set("refresh_type = 'E', event_name = 'CLOSE'");
    const long long first = commit_item(1);
    date_unit(commit_item(2), "2090-01-01 10:00:00");
    date_unit(commit_item(3), "2090-01-01 11:00:00");
    date_unit(commit_item(4), "2090-01-01 13:00:00");
    sql(target,
        text("INSERT INTO {asn}ibmsnap_subs_event VALUES"
             " ('CLOSE', '2020-01-01 00:00:01', %lld, '2099-01-01 00:00:00'),"
             " ('CLOSE', '2020-01-01 00:00:02', NULL, '2090-01-01 12:00:00'),"
             " ('CLOSE', '2020-01-01 00:00:03', %lld, NULL),"
             " ('CLOSE', '2099-01-01 00:00:00', NULL, NULL), ('OTHER', '2020-01-01 00:00:04', NULL, NULL)",
             first, first));
    Process *apply = start_apply();
    while_running(apply, yields(target, cycles, "1;2;0"));
    stop_with(apply, SIGKILL, KILLED);

    /* As after a crash between the commit at the target and the report. */
    edit_set("last_event_time = '2020-01-01 00:00:02', refresh_type = 'B', sleep_minutes = 60");
    sql(target, "INSERT INTO {asn}ibmsnap_subs_event VALUES ('CLOSE', '2020-01-01 00:00:05', NULL, NULL)");
    apply = start_apply();
    while_running(apply, yields(target, cycles, "1;2;0;1"));

    sql(source, "INSERT INTO item VALUES (5, 'by the interval')");
    edit_set("sleep_minutes = 0, sleep_milliseconds = 50");
    await_in_step(apply);
    stop_with(apply, SIGTERM, DONE);
    assert_rows(target, cycles, "1;2;0;1");
}

SCENARIO(each_event_is_one_cycle_up_to_its_end, SQLITE, SERVERS)
{
    run_once_for_each_event();
}

SCENARIO(events_work_with_the_engines_swapped, SERVERS, SQLITE)
{
    run_once_for_each_event();
}

static void assert_blocks(const char *expected)
{
    sql(target, "DELETE FROM {asn}ibmsnap_applytrail");
    cycle();
    assert_rows(target, "SELECT set_inserted, status FROM {asn}ibmsnap_applytrail ORDER BY synchpoint",
                expected);
}

SCENARIO(a_backlog_is_cut_by_count_and_by_time, ANY, SQLITE)
{
    create_items(source, 0);
    replicate();
    for (int id = 1; id <= 5; id++)
        commit_item(id);
    edit_set("commit_count = 2");
    assert_blocks("2|2;2|2;1|0");

    const char *const *times = WORDS("10:00", "10:03", "10:04", "10:06", "12:00", "12:01");
    for (int i = 0; times[i]; i++)
        date_unit(commit_item(10 + i), text("2090-01-01 %s:00", times[i]));
    edit_set("commit_count = NULL, max_synch_minutes = 5");
    assert_blocks("3|2;1|2;2|0");
}

SCENARIO(the_retention_limit_keeps_what_a_history_has_not_read, ANY, SQLITE)
{
    Db *archive = new_database(target->engine, "archive");
    create_items(source, 0);
    replicate();
    dpr(DONE, "replicate", source->name, archive->name, "--once", "--name", "Q", "--type", "history");
    for (int id = 1; id <= 4; id++)
        date_unit(commit_item(id), "2001-01-01 00:00:00");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_int_equal(captured("item"), 4);
    dpr(DONE, "apply", "Q", "--control", archive->name, "--once");
    assert_rows(archive, "SELECT id FROM item ORDER BY 1", "1;2;3;4");
    assert_in_range(captured("item"), 0, 1);
}

SCENARIO(the_trail_is_pruned_by_age_and_by_length, SQLITE, ANY)
{
    create_items(source, 1);
    replicate();
    sql(target, "INSERT INTO {asn}ibmsnap_applytrail (apply_qual, set_name, whos_on_first, full_refresh,"
                " set_inserted, set_deleted, set_updated, set_reworked, set_rejected_trxs, status, lastrun, "
                "source_server,"
                " target_server, endtime)"
                " WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 10100)"
                " SELECT apply_qual, set_name, whos_on_first, 'N', n, 0, 0, 0, 0, 0, lastrun,"
                " source_server, target_server, endtime FROM c, {asn}ibmsnap_applytrail");
    cycle();
    assert_in_range(cycles_of("MAIN"), 2, 10001);
    assert_int_equal(refreshes(), 1);

    sql(target, "UPDATE {asn}ibmsnap_applytrail SET endtime = '2001-01-01 00:00:00'");
    apply_once(DONE);
    assert_int_equal(cycles_of("MAIN"), 1);
}
