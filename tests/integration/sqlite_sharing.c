/* dpr beside the application that owns a SQLite file: its locks, its journal modes, and replacing the file.
 */
#include "tests/support/scenario.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <unistd.h>

static void set_journal_mode(const char *mode)
{
    sql(source, text("PRAGMA journal_mode = %s", mode));
}

#define IN_BOTH_JOURNAL_MODES(name, targets)                                                                 \
    static void name(const char *mode);                                                                      \
    SCENARIO(name##_with_a_wal, SQLITE, targets)                                                             \
    {                                                                                                        \
        name("wal");                                                                                         \
    }                                                                                                        \
    SCENARIO(name##_with_a_rollback_journal, SQLITE, targets)                                                \
    {                                                                                                        \
        name("delete");                                                                                      \
    }                                                                                                        \
    static void name(const char *mode)

/* ---- Locks ---- */

/* Runs transactions that read and then write, with no pause between them. */
typedef struct {
    const char *file;
    pthread_t thread;
    atomic_bool ends;
    atomic_int commits;
    atomic_int failures;
} Application;

static void *run_application(void *context)
{
    Application *application = context;
    sqlite3 *handle = NULL;
    sqlite3_open(application->file, &handle);
    sqlite3_busy_timeout(handle, 30000);
    sqlite3_exec(handle, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    while (!atomic_load(&application->ends)) {
        int result = sqlite3_exec(handle, "BEGIN; SELECT count(*) FROM item", NULL, NULL, NULL);
        usleep(500);
        if (result == SQLITE_OK)
            result = sqlite3_exec(handle, "UPDATE item SET label = random() WHERE id = 1; COMMIT", NULL, NULL,
                                  NULL);
        if (result != SQLITE_OK)
            sqlite3_exec(handle, "ROLLBACK", NULL, NULL, NULL);
        atomic_fetch_add(result == SQLITE_OK ? &application->commits : &application->failures, 1);
    }
    sqlite3_close(handle);
    return NULL;
}

static void stop_application(void *context)
{
    Application *application = context;
    if (!atomic_exchange(&application->ends, true))
        pthread_join(application->thread, NULL);
}

IN_BOTH_JOURNAL_MODES(transactions_that_read_and_then_write_never_fail, NOT_MARIADB)
{
    set_journal_mode(mode);
    create_items(source, 50);
    create_shop(source);
    Application *application = allocate(sizeof *application);
    application->file = source->location;
    assert_int_equal(pthread_create(&application->thread, NULL, run_application, application), 0);
    at_end(stop_application, application);
    eventually(atomic_load(&application->commits) > 0);

    dpr(DONE, "replicate", source->name, target->name, "--name", "Q", "--dry-run");
    Process *follower = dpr_in_background("replicate", source->name, target->name, "--name", "Q");
    while_running(follower,
                  yields(target, "SELECT 1 WHERE (SELECT count(*) FROM {asn}ibmsnap_applytrail) > 20", "1"));
    for (int i = 0; i < 3; i++)
        dpr(DONE, "capture", source->name, "--once");
    stop_application(application);
    await_in_step(follower);
    stop_with(follower, SIGTERM, DONE);
    assert_int_equal(atomic_load(&application->failures), 0);
}

IN_BOTH_JOURNAL_MODES(changes_arrive_while_a_transaction_stays_open, ANY)
{
    set_journal_mode(mode);
    create_items(source, 3);
    replicate();
    sql(source, "UPDATE item SET label = 'changed'");
    Db *reader = connect_as(source, NULL);
    sql(reader, "BEGIN; SELECT count(*) FROM item");

    assert_mentions(apply_once(DONE)->err, "DPR1151", "pruning is postponed");
    assert_same_tables(source, target);
    assert_int_equal(captured("item"), 3);
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    assert_mentions(dpr(DONE, "status", "--control", target->name, "--json")->out, "\"backlog\": 0");

    sql(reader, "UPDATE item SET label = 'again' WHERE id = 2; COMMIT");
    cycle();
    assert_int_equal(captured("item"), 0);
}

IN_BOTH_JOURNAL_MODES(set_up_waits_for_an_open_transaction, SQLITE)
{
    set_journal_mode(mode);
    create_items(source, 3);
    Db *reader = connect_as(source, NULL);
    sql(reader, "BEGIN; SELECT count(*) FROM item");
    Process *set_up = dpr_in_background("replicate", source->name, target->name, "--name", "Q", "--once");
    while_running(set_up, yields(source, "SELECT count(*) FROM item", "3") &&
                              mentions(read_file(text("%s.err", set_up->files)), "DPR1151"));
    sql(reader, "UPDATE item SET label = 'changed'; COMMIT");
    finish(set_up, DONE);
    assert_same_tables(source, target);
}

static const char *select_triggers(int table)
{
    return text("SELECT replace(name || ' ' || tbl_name || rootpage || sql, '%d', '') FROM sqlite_schema"
                " WHERE type = 'trigger' AND name GLOB '*%d*'",
                table, table);
}

/* Past a certain size of the schema, triggers are created in another way, which must give the same ones. */
SCENARIO(a_large_schema_gets_the_same_triggers, SQLITE, SQLITE)
{
    sql(source, "BEGIN");
    for (int i = 100; i < 160; i++)
        sql(source, text("CREATE TABLE \"t'%d\" (id INTEGER PRIMARY KEY, \"on\" text UNIQUE)", i));
    sql(source, "COMMIT");
    replicate_with("--two-way");
    assert_true(number(source, "SELECT count(*) FROM sqlite_schema WHERE name GLOB '*159$*'") > 3);
    assert_same_rows(source, select_triggers(100), source, select_triggers(159));
    assert_rows(source, "PRAGMA integrity_check", "ok");
    sql(source, "INSERT INTO \"t'159\" VALUES (1, 'a'); REPLACE INTO \"t'159\" VALUES (2, 'a')");
    sql(target, "INSERT INTO \"t'158\" VALUES (1, 'b')");
    cycle();
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_rows(source, "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'IBMSNAP*'", "0");
}

SCENARIO(set_up_says_which_sets_must_write_to_the_source, SQLITE, ANY)
{
    create_items(source, 3);
    assert_omits(replicate()->err, "BEGIN IMMEDIATE");
    assert_mentions(dpr(DONE, "replicate", source->name, target->name, "item=item_history", "--type",
                        "history", "--name", "H", "--once")
                        ->err,
                    "where its transactions end", "BEGIN IMMEDIATE");
    assert_mentions(dpr(DONE, "set", "alter", "Q", "MAIN", "--control", target->name, "--event", "E")->err,
                    "BEGIN IMMEDIATE");
}

static bool is_being_read(Db *probe)
{
    const bool is_locked = try_sql(probe, "BEGIN EXCLUSIVE") != NULL;
    if (!is_locked)
        sql(probe, "ROLLBACK");
    return is_locked;
}

/* The load has its snapshot and waits for the target, which stands for any slow one. */
SCENARIO(a_load_keeps_no_writer_waiting_outside_wal_mode, SQLITE, SQLITE)
{
    create_items(source, 2000);
    sql(source, "CREATE TABLE log (line text); INSERT INTO log VALUES ('a'), ('a')");
    replicate_with("--control", "control.db");
    dpr(DONE, "set", "refresh", "Q", "MAIN", "--control", "control.db");
    const char *starts = "SELECT sum(SYNCHPOINT) FROM IBMSNAP_PRUNCNTL";
    const long long before = number(source, starts);
    Db *probe = connect_as(source, NULL);
    sql(probe, "PRAGMA busy_timeout = 0");
    sql(target, "BEGIN IMMEDIATE");

    Process *apply = dpr_in_background("apply", "Q", "--control", "control.db", "--once");
    while_running(apply, number(source, starts) > before);
    while_running(apply, is_being_read(probe));
    sql(source, "BEGIN; UPDATE item SET label = 'changed'; INSERT INTO log VALUES ('a'); COMMIT");
    assert_false(has_ended(apply));
    sql(target, "ROLLBACK");
    finish(apply, DONE);
    dpr(DONE, "apply", "Q", "--control", "control.db", "--once");
    assert_same_tables(source, target);
}

/* ---- Positions that the source has not stored ---- */

static void apply_without_acknowledging(void)
{
    Db *reader = connect_as(source, NULL);
    sql(reader, "BEGIN; SELECT count(*) FROM sqlite_schema");
    assert_mentions(apply_once(DONE)->err, "DPR1151");
    sql(reader, "COMMIT");
    assert_same_tables(source, target);
}

/* Without a key, a change that is applied twice or not at all stays visible. */
SCENARIO(a_set_goes_on_from_inside_a_unit, SQLITE, ANY)
{
    sql(source, "CREATE TABLE log (line text); CREATE TABLE other (n int)");
    replicate();
    for (int round = 0; round < 2; round++) {
        sql(source, "INSERT INTO log VALUES ('a'), ('a'); INSERT INTO other VALUES (1)");
        apply_without_acknowledging();
    }
    sql(source, "INSERT INTO log VALUES ('a'), ('b'); DELETE FROM log WHERE rowid = 1");
    dpr(DONE, "capture", source->name, "--once");
    assert_int_equal(number(source, "SELECT count(*) FROM IBMSNAP_UOW"), 1);
    sql(source, "INSERT INTO log VALUES ('c')");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    cycle();
}

SCENARIO(a_source_restored_to_between_two_passes_is_noticed, SQLITE, ANY)
{
    create_items(source, 3);
    replicate();
    Db *backup = back_up(source);
    sql(source, "UPDATE item SET label = 'lost' WHERE id = 1");
    apply_without_acknowledging();
    restore(source, backup);
    assert_mentions(cycle_stops()->err, "DPR0501");
    sql(source, "UPDATE item SET label = 'other' WHERE id > 1");
    assert_mentions(cycle_stops()->err, "DPR0501");
}

/* Each backup lacks the pass that the target has reached. Only the last one lacks a change too. */
SCENARIO(a_backup_that_lacks_only_a_pass_is_followed, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE log (line text)");
    replicate();
    for (int round = 0; round < 3; round++) {
        const bool is_older = round == 2;
        sql(source, "INSERT INTO log VALUES ('a'), ('a')");
        Db *backup = back_up(source);
        if (is_older)
            sql(source, "INSERT INTO log VALUES ('lost')");
        dpr(DONE, "capture", source->name, "--once");
        cycle();
        restore(source, backup);
        if (round > 0)
            sql(source, "INSERT INTO log VALUES ('b')");
        if (is_older) {
            assert_mentions(cycle_stops()->err, "DPR0501");
            dpr(DONE, "capture", source->name, "--once");
            assert_mentions(cycle_stops()->err, "DPR0501");
            break;
        }
        dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
        cycle();
        cycle();
    }
    assert_int_equal(refreshes(), 1);
}

SCENARIO(an_event_never_ends_inside_a_transaction, SQLITE, SQLITE)
{
    create_items(source, 4);
    replicate();
    const long long start = synchpoint();
    sql(source, "UPDATE item SET label = 'first' WHERE id = 1");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE item SET label = 'second' WHERE id > 1");
    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", target->name, "--event", "E");
    sql(target, text("INSERT INTO IBMSNAP_SUBS_EVENT (EVENT_NAME, EVENT_TIME, END_SYNCHPOINT)"
                     " VALUES ('E', {utc now}, %lld)",
                     start + 3));
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name);
    while_running(apply, yields(target, "SELECT count(*) FROM item WHERE label = 'first'", "1"));
    stop_with(apply, SIGTERM, DONE);
    assert_rows(target, "SELECT count(*) FROM item WHERE label = 'second'", "0");
}

/* ---- Replacing the file ---- */

static void close_connection(Db *db)
{
    db->engine->disconnect(db);
}

static void open_connection(Db *db)
{
    assert_null(db->engine->connect(db, NULL));
}

/* The load is visible before the command has become a follower, which alone outlasts a replaced file. */
static Process *follow_past_the_load(void)
{
    Process *follower = follow();
    while_running(follower, mentions(read_file(text("%s.err", follower->files)), "is following its sources"));
    return follower;
}

static void run_tool(const char *tool, const char *from, const char *to)
{
    finish(start_program(WORDS("/usr/bin/env", tool, from, to), ""), DONE);
}

IN_BOTH_JOURNAL_MODES(a_file_that_was_vacuumed_into_its_place_is_followed, NOT_MARIADB)
{
    set_journal_mode(mode);
    create_items(source, 500);
    Process *follower = follow_past_the_load();
    for (const char *const *tool = WORDS("cp", "mv"); *tool; tool++) {
        sql(source, "DELETE FROM item WHERE id IN (SELECT id FROM item LIMIT 100)");
        await_in_step(follower);
        unlink("compact.db");
        sql(source, "VACUUM INTO 'compact.db'");
        close_connection(source);
        run_tool(*tool, "compact.db", source->location);
        open_connection(source);
        assert_rows(source, "PRAGMA integrity_check", "ok");
        sql(source, text("UPDATE item SET label = '%s'", *tool));
        await_in_step(follower);
        set_journal_mode(mode);
    }
    assert_mentions(stop_with(follower, SIGTERM, DONE)->err, "DPR1150");
    assert_int_equal(refreshes(), 1);
}

static bool is_asleep(const Process *process)
{
    char state[32] = "";
    FILE *file = fopen(text("/proc/%d/stat", process->pid), "r");
    assert_non_null(file);
    const bool found = fscanf(file, "%*s %*s %31s", state) == 1;
    fclose(file);
    return found && strcmp(state, "S") == 0;
}

/* The copy has the source open and waits for the target, so the application's WAL outlasts the application.
 */
static void replace_beside_a_reader(const char *tool, const char *backups_mode)
{
    set_journal_mode("wal");
    create_items(source, 500);
    Db *backup = back_up(source);
    sql(backup, text("PRAGMA journal_mode = %s; PRAGMA user_version = 1", backups_mode));
    close_connection(backup);
    close_connection(source);
    sql(target, "CREATE TABLE other (n int); BEGIN IMMEDIATE");
    Process *copier = dpr_in_background("copy", source->name, target->name);
    while_running(copier, file_exists(text("%s-wal", source->location)) && is_asleep(copier));
    open_connection(source);
    sql(source, "UPDATE item SET label = hex(randomblob(8)); DELETE FROM item WHERE id > 100");
    close_connection(source);
    assert_true(file_exists(text("%s-wal", source->location)));

    /* File times are coarse, and must show which file was written later. */
    usleep(10000);
    run_tool(tool, backup->location, source->location);
    sql(target, "ROLLBACK");
    assert_mentions(finish(copier, FAILED)->err, "DPR1150");
    open_connection(source);
    assert_rows(source, "PRAGMA integrity_check", "ok");
    assert_rows(source, "SELECT count(*) FROM item", "500");
}

IN_BOTH_JOURNAL_MODES(the_wal_is_discarded_if_its_file_is_overwritten_by_one, SQLITE)
{
    replace_beside_a_reader("cp", mode);
}

SCENARIO(the_wal_of_a_renamed_file_never_reaches_the_new_one, SQLITE, SQLITE)
{
    replace_beside_a_reader("mv", "wal");
}

SCENARIO(a_target_that_was_replaced_is_opened_again, ANY, SQLITE)
{
    create_items(source, 50);
    Process *follower = follow_past_the_load();
    sql(target, "VACUUM INTO 'compact.db'");
    close_connection(target);
    run_tool("mv", "compact.db", target->location);
    open_connection(target);
    sql(source, "UPDATE item SET label = 'changed'");
    await_in_step(follower);
    assert_omits(stop_with(follower, SIGTERM, DONE)->err, "Grant that right");
    assert_rows(target, "PRAGMA integrity_check", "ok");
}
