/*
 * Loads in ranges. A row selection that is always true holds dpr inside its statement when that comes to a
 * row whose gate is closed. So the scenarios decide what happens between two ranges, and see that no range is
 * read twice.
 */
#include "tests/support/test_set.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static Db *keeper; /* holds the gates */

static bool is_postgresql(void)
{
    return source->engine->id == POSTGRESQL;
}

static const char *gate_condition(const char *column)
{
    return is_postgresql() ? text("pg_advisory_xact_lock_shared(%s)::text = ''", column)
                           : text("get_lock(concat('gate', %s), 600) + release_lock(concat('gate', %s)) > 0",
                                  column, column);
}

static void forget_keeper(void *unused)
{
    (void)unused;
    keeper = NULL;
}

static void close_gate(int id)
{
    if (!keeper) {
        keeper = connect_as(source, NULL);
        at_end(forget_keeper, NULL);
    }
    query(keeper,
          text(is_postgresql() ? "SELECT pg_advisory_lock(%d)" : "SELECT get_lock('gate%d', 600)", id));
}

static void open_gate(int id)
{
    query(keeper,
          text(is_postgresql() ? "SELECT pg_advisory_unlock(%d)" : "SELECT release_lock('gate%d')", id));
}

/* The session of dpr's that waits at a gate, once that is another than `earlier`. */
static const char *await_gate(Process *process, const char *earlier)
{
    const char *waiting = is_postgresql()
                              ? "SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname "
                                "= current_database()"
                              : "SELECT id FROM information_schema.processlist WHERE state = 'User lock'";
    const char *session = "";
    while_running(process, *(session = query(source, waiting)) && strcmp(session, earlier) != 0);
    return session;
}

/* It ends only if dpr gives way. */
static void run_ddl(const char *statements)
{
    sql(source, is_postgresql() ? "SET lock_timeout = '30s'" : "SET lock_wait_timeout = 30");
    sql(source, statements);
}

static const char *lock_statements(const char *table)
{
    return text(is_postgresql() ? "BEGIN; LOCK TABLE %s; COMMIT" : "LOCK TABLES %s WRITE; UNLOCK TABLES",
                table);
}

/* Maintenance of a whole database locks the change tables too, and the application's writes then wait. */
static const char *lock_changes(const char *table)
{
    const char *name =
        query(source, text("SELECT cd_table FROM {asn}ibmsnap_register WHERE source_table = '%s'", table));
    return lock_statements(text("{asn}\"%s\"", name));
}

static Process *start_load(void)
{
    return dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q", "--where",
                             gate_condition("id"));
}

/* A load of 40 items, which has given way once, has read its first 20 in ranges, and waits at item 25. */
static Process *load_half(void)
{
    set_env("DPR_RANGE_ROWS", "10");
    create_items(source, 40);
    close_gate(25);
    Process *process = start_load();
    await_gate(process, "");
    close_gate(5);
    return process;
}

static Process *finish_load(Process *process)
{
    open_gate(25);
    finish(process, DONE);
    assert_same_tables(source, target);
    assert_int_equal(refreshes(), 1);
    cycle();
    return process;
}

SCENARIO(rows_change_on_both_sides_of_a_bound, SERVERS, ANY)
{
    sql(source, "CREATE TABLE early (id integer PRIMARY KEY, code integer NOT NULL UNIQUE);"
                "INSERT INTO early VALUES (1, 1), (2, 2); CREATE TABLE plain (id integer, label text);"
                "INSERT INTO plain VALUES (1, 'a'), (1, 'a'), (2, NULL)");
    Process *process = load_half();
    sql(source,
        "UPDATE item SET label = 'changed' WHERE id IN (2, 20, 21, 38);"
        "DELETE FROM item WHERE id IN (3, 39);"
        "UPDATE item SET id = 50 WHERE id = 4; UPDATE item SET id = 3 WHERE id = 37;"
        "UPDATE item SET id = 0 WHERE id = 36; INSERT INTO item VALUES (-1, 'first'), (60, 'last');"
        "UPDATE item SET label = 'for a while' WHERE id = 35; INSERT INTO item VALUES (45, 'for a while');"
        "UPDATE early SET code = 3 WHERE id = 1; UPDATE early SET code = 1 WHERE id = 2");
    close_gate(38);
    open_gate(25);
    close_gate(25);
    await_gate(process, "");
    sql(source, "UPDATE item SET label = 'item 35' WHERE id = 35; DELETE FROM item WHERE id = 45");
    assert_string_equal(user_tables(target), "");
    open_gate(38);
    finish_load(process);
}

SCENARIO(ranges_outlast_ddl_that_comes_again_and_again, SERVERS, SQLITE)
{
    sql(source, "CREATE TABLE early (id integer PRIMARY KEY); INSERT INTO early VALUES (1), (2)");
    Process *process = load_half();
    const char *session = await_gate(process, "");
    for (int round = 0; round < 2; round++) {
        run_ddl(text("TRUNCATE TABLE early; INSERT INTO early VALUES (%d); %s", 10 + round,
                     lock_statements("item")));
        session = await_gate(process, session);
    }
    assert_mentions(finish_load(process)->err, "DPR1401");
}

SCENARIO(ranges_follow_the_columns_of_their_table, SERVERS, SQLITE)
{
    const char *const *migration =
        WORDS("ALTER TABLE item ADD stock integer DEFAULT 7; UPDATE item SET stock = 8 WHERE id IN (1, 30)",
              "ALTER TABLE item ADD note text; UPDATE item SET note = 'noted' WHERE id IN (2, 31)",
              "ALTER TABLE item RENAME COLUMN label TO title", "ALTER TABLE item DROP COLUMN stock",
              "ALTER TABLE item ADD stock integer DEFAULT 9");
    Process *process = load_half();
    for (const char *session = await_gate(process, ""); *migration; session = await_gate(process, session))
        run_ddl(*migration++);
    open_gate(25);
    finish(process, DONE);
    assert_same_rows(source, "SELECT id, title, note, stock FROM item", target,
                     "SELECT id, title, note, stock FROM item");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(ranges_are_read_again_after_ddl_has_changed_their_values, SERVERS, SQLITE)
{
    Process *process = load_half();
    open_gate(5);
    run_ddl(is_postgresql() ? "ALTER TABLE item ALTER label TYPE text USING upper(label)"
                            : "ALTER TABLE item DROP COLUMN label, ADD COLUMN label text DEFAULT 'new'");
    finish_load(process);
}

SCENARIO(a_truncation_empties_the_ranges_before_it, SERVERS, SQLITE)
{
    Process *process = load_half();
    run_ddl("TRUNCATE TABLE item; INSERT INTO item VALUES (1, 'new'), (30, 'new')");
    finish_load(process);
}

SCENARIO(a_table_without_a_key_starts_again_alone, SERVERS, SQLITE)
{
    sql(source,
        "CREATE TABLE early (id integer, label text); INSERT INTO early VALUES (1, 'a'), (1, 'a'), (2, NULL);"
        "CREATE TABLE plain (id integer)");
    fill(source, "plain", 30, "n");
    close_gate(25);
    Process *process = start_load();
    const char *session = await_gate(process, "");
    for (int round = 0; round < 2; round++) {
        run_ddl(lock_statements("plain"));
        session = await_gate(process, session);
    }
    run_ddl(lock_statements("early"));
    assert_string_equal(await_gate(process, ""), session);
    sql(source, "DELETE FROM early WHERE id = 2; INSERT INTO early VALUES (1, 'a'), (3, 'c'); UPDATE plain "
                "SET id = 2 WHERE id = 1");
    finish_load(process);
}

SCENARIO(a_load_that_is_killed_between_ranges_leaves_nothing, SERVERS, SQLITE)
{
    stop_with(load_half(), SIGKILL, KILLED);
    assert_string_equal(user_tables(target), "");
    assert_omits(list_files(), "tmp/");
    sql(source, "DELETE FROM item WHERE id = 1");
    open_gate(5);
    finish_load(start_load());
}

/* The load holds no lock on the tables that it does not read, so it need not give way for those. */
SCENARIO(a_new_member_joins_the_others_at_one_synchpoint, SERVERS, ANY)
{
    sql(source, "CREATE TABLE early (id integer PRIMARY KEY); INSERT INTO early VALUES (1)");
    finish(start_load(), DONE);
    create_items(source, 40);
    close_gate(25);
    Process *process = start_load();
    const char *session = await_gate(process, "");
    run_ddl(text("%s; %s", lock_statements("early"), lock_changes("early")));
    assert_string_equal(await_gate(process, ""), session);
    sql(source, "{begin}; INSERT INTO early VALUES (2); DELETE FROM item WHERE id = 2; COMMIT");
    run_ddl(lock_statements("item"));
    assert_rows(target, "SELECT id FROM early", "1");
    open_gate(25);
    finish(process, DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_backlog_gives_way, SERVERS, SQLITE)
{
    create_items(source, 40);
    finish(start_load(), DONE);
    sql(source, "UPDATE item SET label = 'changed'");
    close_gate(25);
    Process *process = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    const char *session = await_gate(process, "");
    run_ddl(lock_changes("item"));
    await_gate(process, session);
    assert_mentions(finish_load(process)->err, "DPR1401");
}

SCENARIO(views_and_aggregates_give_way, SERVERS, SQLITE)
{
    create_items(source, 40);
    sql(source, text("CREATE VIEW gated AS SELECT id, label FROM item WHERE %s", gate_condition("id")));
    register_source(source, "item", "");
    register_source(source, "gated", "");
    const TestSet *set = test_set_open("A", source, target);
    test_set_add(set, "gated", "gated", "KEYCOL(id)");
    test_set_add(set, "item", "total", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((items 'count(*)'))");
    test_set_apply(set, DONE);
    sql(source, "DELETE FROM item WHERE id = 1");
    close_gate(25);
    Process *process = dpr_in_background("apply", set->qualifier, "--control", target->name, "--once");
    const char *session = await_gate(process, "");
    run_ddl(text("%s; DELETE FROM item WHERE id = 2", lock_statements("item")));
    session = await_gate(process, session);
    run_ddl(text("DELETE FROM item WHERE id = 3; %s", lock_statements("item")));
    await_gate(process, session);
    open_gate(25);
    finish(process, DONE);
    assert_same_rows(source, "SELECT id, label FROM item", target, "SELECT id, label FROM gated");
    assert_rows(target, "SELECT items FROM total ORDER BY 1", "37;40");
}

SCENARIO(tables_that_load_side_by_side_give_way_together, POSTGRESQL, POSTGRESQL)
{
    set_env("DPR_PARALLEL_BYTES", "1");
    create_items(source, 40);
    sql(source, "CREATE TABLE other (id integer PRIMARY KEY REFERENCES item)");
    fill(source, "other", 30, "n");
    close_gate(25);
    Process *process = start_load();
    while_running(process, yields(source, "SELECT count(*) FROM pg_locks WHERE NOT granted", "2"));
    run_ddl("TRUNCATE TABLE other; INSERT INTO other VALUES (3)");
    assert_mentions(finish_load(process)->err, "DPR1401");
    assert_rows(target, "SELECT count(*) FROM pg_namespace WHERE nspname ~ '^ibmsnap_load_'", "0");
}

SCENARIO(a_replica_is_loaded_in_ranges, SERVERS, SQLITE)
{
    create_items(source, 40);
    close_gate(25);
    Process *process = dpr_in_background("replicate", source->name, target->name, "--once", "--name", "Q",
                                         "--two-way", "--where", gate_condition("id"));
    await_gate(process, "");
    run_ddl(text("%s; DELETE FROM item WHERE id = 2", lock_statements("item")));
    open_gate(25);
    assert_mentions(finish(process, DONE)->err, "DPR1401");
    assert_same_tables(source, target);
    sql(target, "UPDATE item SET label = 'from the replica' WHERE id = 1");
    cycle();
}

static const char *doubled_quotes(const char *sql)
{
    Builder *doubled = builder_open();
    for (; *sql; sql++)
        fprintf(doubled->out, *sql == '\'' ? "%c'" : "%c", *sql);
    return builder_close(doubled);
}

/* Each changed row is loaded as any other, and the key of the source need not be the target's. */
SCENARIO(targets_of_every_type_get_the_rows_of_one_snapshot, SERVERS, SQLITE)
{
    set_env("DPR_RANGE_ROWS", "10");
    create_items(source, 40);
    register_source(source, "item", "IMAGE(*BOTH)");
    const TestSet *set = test_set_open("A", source, target);
    test_set_add(set, "item", "history", "TGTTYPE(*CCD) UNIQUE(*NO) COLUMN(id label xlabel)");
    test_set_add(set, "item", "labels", "COLUMN(label) KEYCOL(*ROW) CALCCOL((twice '2 * id'))");
    test_set_add(set, "item", "stamped", "TGTTYPE(*POINTINTIME)");
    test_set_add(set, "item", "waits", text("ROWSLT('%s')", doubled_quotes(gate_condition("id"))));
    close_gate(25);
    Process *process = dpr_in_background("apply", set->qualifier, "--control", target->name, "--once");
    await_gate(process, "");
    sql(source, "UPDATE item SET label = 'changed' WHERE id < 3; DELETE FROM item WHERE id = 3");
    open_gate(25);
    finish(process, DONE);
    assert_same_rows(source, "SELECT id, label FROM item", target, "SELECT id, label FROM history");
    assert_rows(
        target,
        "SELECT DISTINCT ibmsnap_operation, xlabel, ibmsnap_commitseq = synchpoint, ibmsnap_intentseq,"
        " ibmsnap_logmarker IS NOT NULL FROM history, ibmsnap_progress",
        "I|<null>|1|1|1");
    assert_same_rows(source, "SELECT label, 2 * id FROM item", target, "SELECT label, twice FROM labels");
    assert_same_rows(source, "SELECT id, label, NULL FROM item", target,
                     "SELECT id, label, ibmsnap_logmarker FROM stamped");
}

/* ---- Keys of every kind ---- */

typedef struct {
    unsigned engines;
    const char *definition;
    const char *rows;
} KeyedTable;

static const KeyedTable keyed_tables[] = {
    {ANY, "a integer NOT NULL, b varchar(9) NOT NULL, c integer NOT NULL, PRIMARY KEY (b, a, c)",
     "(1, 'x', 1), (1, 'x', 2), (1, 'x', 3), (2, 'x', 1), (2, 'x', 2), (1, 'y', 9), (0, 'y''s', 0), (0, '', "
     "0), (3, '?', 0)"},
    {ANY, "a double precision PRIMARY KEY", "(0.1), (0.30000000000000004), (0.3), (-1e300), (1e-300), (7)"},
    {ANY, "a integer NOT NULL UNIQUE, b integer", "(5, 1), (4, 1), (3, NULL), (2, 1), (1, 1)"},
    {POSTGRESQL, "a text COLLATE words PRIMARY KEY",
     "('a'), ('A'), ('ä'), ('b'), ('B'), ('_'), ('a\\'), (' a'), ('{fn x}')"},
    {POSTGRESQL, "a text COLLATE loose PRIMARY KEY", "('a'), ('B'), ('c'), ('D'), ('é'), ('F')"},
    {POSTGRESQL, "a char(3), b timestamptz, c bytea, PRIMARY KEY (a, b, c)",
     "('a', 'infinity', ''), ('a', '2026-01-01 00:00:00.000001+03', '\\x00'), ('a', '2026-01-01+03', "
     "'\\xff'), ('b ', '0044-03-15 BC', '\\x27'), ('', 'epoch', '')"},
    {POSTGRESQL, "a mood, b integer[], PRIMARY KEY (a, b)",
     "('sad', '{1}'), ('calm', '{1,2}'), ('glad', '{}'), ('sad', '{0}'), ('calm', '{NULL}')"},
    {POSTGRESQL, "a pair PRIMARY KEY", "('(1,a)'), ('(1,b)'), ('(2,)'), ('(0,z)'), ('(3,c)')"},
    {MARIADB, "a varchar(9) COLLATE utf8mb4_czech_ci PRIMARY KEY",
     "('c'), ('ch'), ('h'), ('i'), ('CZ'), ('d'), ('č'), ('a\\t'), ('a')"},
    {MARIADB, "a varchar(9) CHARACTER SET latin1 COLLATE latin1_swedish_ci PRIMARY KEY",
     "('z'), ('å'), ('Ä'), ('ö'), ('A'), ('ü'), ('x')"},
    {MARIADB, "a char(3) COLLATE utf8mb4_nopad_bin PRIMARY KEY", "('a'), ('a\\t'), ('a\\n'), ('b'), ('')"},
    {MARIADB, "a enum('z', 'm', 'a'), b bit(9), c varbinary(3), PRIMARY KEY (a, b, c)",
     "('z', 1, ''), ('z', 1, x'00'), ('z', 256, x'ff'), ('m', 2, 'a'), ('a', 0, 'a'), ('a', 0, 'A')"},
    {MARIADB, "a float, b bigint unsigned, c datetime(6), PRIMARY KEY (a, b, c)",
     "(0.1, 18446744073709551615, '2026-01-01'), (0.1, 18446744073709551614, '2026-01-01 0:0:0.000001'), "
     "(0.1, 18446744073709551614, '2026-01-01'), (0.2, 1, '2026-01-01'), (0.7, 1, '2026-01-01')"},
    {MARIADB, "a text, PRIMARY KEY (a(2))", "('abc'), ('b'), ('ca'), ('cb1'), ('d')"},
    {SQLITE, "a TEXT COLLATE NOCASE, PRIMARY KEY (a COLLATE BINARY)",
     "('a'), ('A'), ('b'), ('B'), ('c'), ('C'), ('_')"},
    {SQLITE, "a PRIMARY KEY",
     "(1), (1.5), ('1'), ('a' || char(0) || 'b'), ('a'), (x'00'), (x''), (9e999), (-9e999), ('Inf'), "
     "(9223372036854775807)"},
    {SQLITE, "a, b, PRIMARY KEY (a, b)", "(1, 1), (2, NULL), (2, NULL), (2, 1), (2, 2), (3, 1), (4, 4)"},
    {SQLITE, "a TEXT PRIMARY KEY", "(NULL), ('a'), ('b'), ('c'), (NULL), ('d')"},
};

static void load_keys_of_every_kind(void)
{
    /* Not every build of PostgreSQL has ICU. */
    if (is_postgresql() &&
        try_sql(source,
                "CREATE COLLATION words (provider = icu, locale = 'en');"
                "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"))
        sql(source, "CREATE COLLATION words FROM \"C\"; CREATE COLLATION loose FROM \"C\"");
    if (is_postgresql())
        sql(source,
            "CREATE TYPE mood AS ENUM ('sad', 'glad', 'calm'); CREATE TYPE pair AS (n integer, t text)");
    for (size_t i = 0; i < LENGTH(keyed_tables); i++)
        if (keyed_tables[i].engines & source->engine->id)
            sql(source, text("CREATE TABLE t%zu (%s); INSERT INTO t%zu VALUES %s", i,
                             keyed_tables[i].definition, i, keyed_tables[i].rows));
    set_env("DPR_RANGE_ROWS", "2");
    const char *unsplit = strstr(replicate()->err, "DPR1404");
    if (is_postgresql()) {
        assert_non_null(unsplit);
        assert_mentions(unsplit, "t7 is not read in ranges");
        unsplit = strstr(unsplit + 1, "DPR1404");
    }
    assert_null(unsplit);
    set_env("DPR_RANGE_ROWS", "1");
    request_refresh();
    cycle_with_refresh();
}

SCENARIO(each_key_is_in_one_range_on_postgresql, POSTGRESQL, POSTGRESQL)
{
    load_keys_of_every_kind();
}

SCENARIO(each_key_is_in_one_range_on_mariadb, MARIADB, MARIADB)
{
    load_keys_of_every_kind();
}

SCENARIO(each_key_is_in_one_range_on_sqlite, SQLITE, SQLITE)
{
    load_keys_of_every_kind();
}

/* ---- Beside a writer that never stops ---- */

enum {
    SEATS = 60
};

typedef struct {
    Db *db;
    Random rng;
    pthread_t thread;
    bool running;
    atomic_bool stop;
    char error[512];
} Mover;

/* Each transaction moves a guest to a free seat, under a new key or as a new row, and pays a coin into
 * `till`. */
static const char *move_guest(Mover *mover)
{
    const int guest = 1 + random_below(&mover->rng, SEATS);
    const char *seat =
        text("'%c', %d", "aBcDe"[random_below(&mover->rng, 5)], guest + SEATS * random_below(&mover->rng, 9));
    const char *move =
        random_below(&mover->rng, 2)
            ? text("UPDATE seat SET block = '%c', place = %d WHERE guest = %d", seat[1],
                   guest + SEATS * random_below(&mover->rng, 9), guest)
            : text("DELETE FROM seat WHERE guest = %d; INSERT INTO seat VALUES (%s, %d)", guest, seat, guest);
    const char *pay = mover->db->engine->id != POSTGRESQL && random_below(&mover->rng, 2)
                          ? "REPLACE INTO purse SELECT guest, coins - 1 FROM purse"
                          : "UPDATE purse SET coins = coins - 1";
    return try_sql(mover->db, text("{begin}; %s; %s WHERE guest = %d;"
                                   "INSERT INTO till VALUES (1); COMMIT",
                                   move, pay, guest));
}

static void *move_until_stopped(void *argument)
{
    Mover *mover = argument;
    while (!atomic_load(&mover->stop) && !*mover->error) {
        const char *error = move_guest(mover);
        snprintf(mover->error, sizeof mover->error, "%s", error ? error : "");
        fixture_end();
        /* SQLite's lock is not fair: a writer that never pauses would starve Apply. */
        nanosleep(&(struct timespec){.tv_nsec = 1000000L * (1 + random_below(&mover->rng, 8))}, NULL);
    }
    return NULL;
}

static void stop_mover(void *argument)
{
    Mover *mover = argument;
    atomic_store(&mover->stop, true);
    if (mover->running)
        pthread_join(mover->thread, NULL);
    mover->running = false;
}

static void assert_one_state(void)
{
    assert_rows(target, "SELECT count(*), count(DISTINCT guest) FROM seat", "60|60");
    assert_int_equal(
        number(target, "SELECT sum(coins) FROM purse") + number(target, "SELECT count(*) FROM till"), 0);
}

SCENARIO(ranges_end_at_one_state_beside_a_writer, ANY, ANY)
{
    set_env("DPR_RANGE_ROWS", "3");
    set_env("DPR_SORT_BYTES", "4096");
    sql(source,
        "CREATE TABLE seat (block varchar(1) NOT NULL, place integer NOT NULL, guest integer NOT NULL "
        "UNIQUE, PRIMARY KEY (block, place));"
        "CREATE TABLE purse (guest integer PRIMARY KEY, coins integer); CREATE TABLE till (coin integer)");
    fill(source, "seat", SEATS, "'a', n, n");
    fill(source, "purse", SEATS, "n, 0");
    Mover *mover = allocate(sizeof *mover);
    mover->db = connect_as(source, NULL);
    mover->rng = random_seeded(1);
    assert_int_equal(pthread_create(&mover->thread, NULL, move_until_stopped, mover), 0);
    mover->running = true;
    at_end(stop_mover, mover);

    replicate_with(NULL);
    assert_one_state();
    request_refresh();
    apply_once(DONE);
    assert_one_state();
    stop_mover(mover);
    assert_string_equal(mover->error, "");
    cycle();
}
