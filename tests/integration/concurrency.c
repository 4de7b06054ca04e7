/* Targets are consistent and get each change exactly once, under live writers, kills and competing processes.
 */
#include "tests/support/scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum {
    ACCOUNTS = 30,
    WRITERS = 2,
    KILLS = 12
};

typedef struct {
    Db *db;
    Random rng;
    pthread_t thread;
    bool running;
    atomic_bool stop;
    char error[512];
} Teller;

/* Money leaves an account and enters the ledger, which has no key and so shows every lost or doubled row. */
static const char total_query[] =
    "SELECT (SELECT sum(balance) FROM account) + coalesce(sum(fee), 0) FROM ledger";
static const char total[] = "30000";

static const char *transfer(Teller *teller)
{
    /* The lower id first, so that tellers cannot deadlock. */
    int from = 1 + random_below(&teller->rng, ACCOUNTS - 1);
    int to = from + 1 + random_below(&teller->rng, ACCOUNTS - from);
    int amount = random_below(&teller->rng, 99) - 49;
    const char *debit = text("{begin}; UPDATE account SET balance = balance - (%d) - 1 WHERE id = %d;"
                             "INSERT INTO ledger VALUES (%d, 1)",
                             amount, from, from);
    const char *credit =
        text("UPDATE account SET balance = balance + (%d) WHERE id = %d; COMMIT", amount, to);
    const char *error = try_sql(teller->db, debit);
    return error ? error : try_sql(teller->db, credit);
}

static void *transfer_until_stopped(void *argument)
{
    Teller *teller = argument;
    while (!atomic_load(&teller->stop) && !*teller->error) {
        const char *error = transfer(teller);
        snprintf(teller->error, sizeof teller->error, "%s", error ? error : "");
        fixture_end();
        /* SQLite's lock is not fair: writers that never pause would starve Apply. */
        nanosleep(&(struct timespec){.tv_nsec = 1000000L * (2 + random_below(&teller->rng, 12))}, NULL);
    }
    return NULL;
}

static void dismiss(void *argument)
{
    Teller *teller = argument;
    atomic_store(&teller->stop, true);
    if (teller->running)
        pthread_join(teller->thread, NULL);
    teller->running = false;
}

static Teller *open_bank(void)
{
    sql(source, "CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL);"
                "CREATE TABLE ledger (account integer, fee integer)");
    fill(source, "account", ACCOUNTS, "n, 1000");
    Teller *tellers = allocate(WRITERS * sizeof *tellers);
    for (unsigned i = 0; i < WRITERS; i++) {
        tellers[i].db = connect_as(source, NULL);
        tellers[i].rng = random_seeded(i + 1);
        assert_int_equal(pthread_create(&tellers[i].thread, NULL, transfer_until_stopped, &tellers[i]), 0);
        tellers[i].running = true;
        at_end(dismiss, &tellers[i]);
    }
    eventually(number(source, "SELECT count(*) FROM ledger") >= 5);
    return tellers;
}

static void close_bank(Teller *tellers)
{
    for (size_t i = 0; i < WRITERS; i++) {
        dismiss(&tellers[i]);
        if (*tellers[i].error)
            give_up("a writer failed: %s", tellers[i].error);
    }
}

/* Checks the total, and returns how many transfers the target has; -1 before the first load. */
static long long audit(void)
{
    if (!yields(target, "SELECT count(*) > 0 FROM account", "1"))
        return -1;
    assert_rows(target, total_query, total);
    return number(target, "SELECT count(*) FROM ledger");
}

static void audit_until_the_target_moves(Process *apply)
{
    long long seen = audit();
    while_running(apply, audit() > seen);
}

static Process *start_replicating(void)
{
    return dpr_in_background("replicate", source->name, target->name, "--name", "Q");
}

static void allow_readers_beside_writers(void)
{
    sql(source, "{readers beside writers}");
    sql(target, "{readers beside writers}");
}

static void assert_books_agree(Teller *tellers)
{
    close_bank(tellers);
    cycle();
    assert_rows(target, total_query, total);
    assert_rows(target, "SELECT sum(set_reworked) FROM {asn}ibmsnap_applytrail", "0");
}

SCENARIO(the_total_holds_while_apply_is_killed_at_random, ANY, ANY)
{
    Random rng = random_seeded(0);
    allow_readers_beside_writers();
    Teller *tellers = open_bank();
    for (int round = 0; round < KILLS; round++) {
        Process *apply = start_replicating();
        /* The first kills fall in set-up and the load. Later, every other one comes after real progress. */
        if (round >= 4 && round % 2 == 0)
            audit_until_the_target_moves(apply);
        double moment = seconds_now() + random_below(&rng, 250) / 1000.0;
        eventually((audit(), seconds_now() > moment));
        stop_with(apply, SIGKILL, KILLED);
        audit();
    }
    assert_books_agree(tellers);

    /* A kill may fall between the load's commit and its row in the trail. */
    assert_in_range(refreshes(), 0, 1);
}

SCENARIO(the_total_holds_through_refreshes_under_writers, ANY, ANY)
{
    sql(target, "{readers beside writers}");
    Teller *tellers = open_bank();
    Process *apply = start_replicating();
    audit_until_the_target_moves(apply);
    for (int expected = 2; expected <= 3; expected++) {
        audit_until_the_target_moves(apply);
        request_refresh();
        while_running(apply, audit() >= 0 && refreshes() == expected);
    }
    audit_until_the_target_moves(apply);
    stop_with(apply, SIGTERM, DONE);
    assert_books_agree(tellers);
}

SCENARIO(two_applies_at_once_never_double, ANY, ANY)
{
    allow_readers_beside_writers();
    Teller *tellers = open_bank();
    replicate_with(NULL);
    long long loaded = audit();
    assert_true(loaded > 0);
    for (int round = 0; round < 6; round++) {
        eventually(number(source, "SELECT count(*) FROM ledger") > audit() + 5);
        Process *rivals[2];
        for (size_t i = 0; i < LENGTH(rivals); i++)
            rivals[i] = dpr_in_background("apply", "Q", "--control", target->name, "--once");
        for (size_t i = 0; i < LENGTH(rivals); i++) {
            eventually((audit(), has_ended(rivals[i])));
            assert_in_range(rivals[i]->status, DONE, FAILED);
        }
    }
    assert_true(audit() > loaded);
    assert_books_agree(tellers);
    assert_int_equal(refreshes(), 1);
}

SCENARIO(a_transaction_held_open_across_cycles_arrives_whole, SERVERS, ANY)
{
    create_items(source, 1);
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "BEGIN");
    for (int i = 1; i <= 3; i++) {
        sql(slow, text("SAVEPOINT s; INSERT INTO item VALUES (%d, 'slow'); RELEASE s", 100 + i));
        sql(source, text("INSERT INTO item VALUES (%d, 'quick')", 200 + i));
        cycle();
    }
    sql(slow, "UPDATE item SET label = 'overtaken' WHERE id = 201; COMMIT");
    cycle();
    assert_rows(target, "SELECT id FROM item WHERE label <> 'quick' ORDER BY 1", "1;101;102;103;201");
}

SCENARIO(a_transaction_held_open_across_a_refresh_arrives_once, SERVERS, ANY)
{
    sql(source, "CREATE TABLE heap (a integer)");
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "BEGIN; INSERT INTO heap VALUES (1)");
    sql(source, "INSERT INTO heap VALUES (2)");
    request_refresh();
    cycle_with_refresh();
    sql(slow, "COMMIT");
    cycle();
    assert_rows(target, "SELECT a FROM heap ORDER BY 1", "1;2");
}

/* SQLite has one writer, so Apply waits for it; the running replicate must survive that wait. */
SCENARIO(continuous_replication_outlasts_a_held_write_lock, SQLITE, POSTGRESQL)
{
    allow_readers_beside_writers();
    create_items(source, 1);
    replicate();
    Db *slow = connect_as(source, NULL);
    sql(slow, "INSERT INTO item VALUES (2, 'committed'); {begin}; INSERT INTO item VALUES (3, 'held')");
    Process *replicator = dpr_in_background("apply", "Q", "--control", target->name);
    while_running(
        replicator,
        number(target, "SELECT count(*) FROM pg_stat_activity WHERE datname = 'mirror' AND query <> ''") > 1);
    assert_rows(target, "SELECT count(*) FROM item WHERE id = 3", "0");
    sql(slow, "COMMIT");
    await_in_step(replicator);
    stop_with(replicator, SIGTERM, DONE);
}

SCENARIO(a_copy_under_writers_is_one_snapshot, ANY, ANY)
{
    allow_readers_beside_writers();
    Teller *tellers = open_bank();
    for (int round = 0; round < 3; round++) {
        copy_with("--replace");
        assert_rows(target, total_query, total);
    }
    close_bank(tellers);
}
