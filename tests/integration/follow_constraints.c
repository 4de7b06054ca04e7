/* Under dpr replicate, the target follows the source's indexes, keys, checks, defaults and NOT NULL. */
#include "tests/support/scenario.h"

static bool is(const Db *db, const Engine *engine)
{
    return db->engine == engine;
}

static const char *indexes_query(const Db *db, const char *name)
{
    return text(is(db, &sqlite_engine) ? "SELECT count(*) FROM sqlite_master WHERE name = '%s'"
                : is(db, &postgresql_engine)
                    ? "SELECT count(*) FROM pg_indexes WHERE indexname = '%s'"
                    : "SELECT count(DISTINCT index_name) FROM information_schema.statistics"
                      " WHERE table_schema = database() AND index_name = '%s'",
                name);
}

static bool has_index(Db *db, const char *name)
{
    return number(db, indexes_query(db, name)) > 0;
}

static void drop_index(Db *db, const char *table, const char *name)
{
    sql(db, is(db, &mariadb_engine) ? text("DROP INDEX %s ON %s", name, table) : text("DROP INDEX %s", name));
}

/* SQLite's way to alter a table. Its indexes are lost. */
static void rebuild_part(const char *definition)
{
    sql(source,
        text("BEGIN; CREATE TABLE new_part (%s); INSERT INTO new_part SELECT * FROM part; DROP TABLE part;"
             "ALTER TABLE new_part RENAME TO part; COMMIT",
             definition));
}

static void assert_no_difference(void)
{
    assert_string_equal(dpr(DONE, "diff", source->name, target->name)->out, "");
}

#define LOOSE_PART "id integer PRIMARY KEY, code varchar(9), qty integer, item integer"

static void create_parts(void)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE part (" LOOSE_PART ")");
    sql(source, "INSERT INTO part VALUES (1, 'a', 5, 1), (2, 'a', NULL, 9), (3, 'c', -1, 2)");
}

static void tighten_source(void)
{
    sql(source,
        "UPDATE part SET code = 'b', qty = 1, item = 1 WHERE id = 2; UPDATE part SET qty = 0 WHERE id = 3");
    if (is(source, &sqlite_engine))
        rebuild_part("id integer PRIMARY KEY, code varchar(9), qty integer NOT NULL DEFAULT 7,"
                     " item integer CONSTRAINT of_item REFERENCES item (id) ON DELETE CASCADE,"
                     " CONSTRAINT in_stock CHECK (qty >= 0)");
    else
        sql(source,
            text("ALTER TABLE part %s, ADD CONSTRAINT in_stock CHECK (qty >= 0), ADD CONSTRAINT of_item"
                 " FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE",
                 is(source, &mariadb_engine) ? "MODIFY qty integer NOT NULL DEFAULT 7"
                                             : "ALTER qty SET NOT NULL, ALTER qty SET DEFAULT 7"));
    sql(source, "CREATE UNIQUE INDEX one_code ON part (code); CREATE INDEX by_qty ON part (qty, id)");
}

static void loosen_source(void)
{
    drop_index(source, "part", "one_code");
    drop_index(source, "part", "by_qty");
    if (is(source, &sqlite_engine))
        rebuild_part(LOOSE_PART);
    else
        sql(source, text("ALTER TABLE part %s, DROP CONSTRAINT in_stock, DROP CONSTRAINT of_item",
                         is(source, &mariadb_engine) ? "MODIFY qty integer"
                                                     : "ALTER qty DROP NOT NULL, ALTER qty DROP DEFAULT"));
    sql(source, "INSERT INTO part VALUES (4, 'a', NULL, 9), (5, 'a', -5, 1)");
}

static long long default_qty(void)
{
    sql(target, "INSERT INTO part (id) VALUES (99)");
    const long long qty = number(target, "SELECT coalesce(qty, 0) FROM part WHERE id = 99");
    sql(target, "DELETE FROM part WHERE id = 99");
    return qty;
}

SCENARIO(constraints_come_after_their_rows_and_go_before_them, ANY, ANY)
{
    create_parts();
    replicate();
    sql(target, "CREATE INDEX own ON part (qty)");

    tighten_source();
    const Process *added = apply_once(DONE);
    assert_mentions(added->err, "DPR1001", "one_code", "by_qty", "the foreign key (item)",
                    "the NOT NULL of qty");
    assert_same_tables(source, target);
    assert_true(has_index(target, "by_qty"));
    assert_non_null(try_sql(target, "INSERT INTO part VALUES (99, 'a', 1, 1)"));
    assert_non_null(try_sql(target, "INSERT INTO part VALUES (99, 'z', NULL, 1)"));
    assert_rejects(target, "INSERT INTO part VALUES (99, 'z', 1, 9)", "foreign key");
    assert_rejects(target, "INSERT INTO part VALUES (99, 'z', -1, 1)", "in_stock");
    assert_int_equal(default_qty(), 7);
    assert_omits(apply_once(DONE)->err, "DPR1001", "DPR0208");

    loosen_source();
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_false(has_index(target, "by_qty"));
    assert_int_equal(default_qty(), 0);
    drop_index(target, "part", "own");
    assert_no_difference();
}

SCENARIO(what_the_operator_has_done_at_the_target_stays, SERVERS, ANY)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, a integer DEFAULT 1, b integer DEFAULT 1, c integer);"
        "CREATE INDEX unwanted ON part (b); CREATE INDEX changing ON part (c); CREATE INDEX old ON part (a, "
        "b)");
    replicate();
    drop_index(target, "part", "unwanted");
    sql(target, "CREATE INDEX own ON part (a)");
    if (!is(target, &sqlite_engine))
        sql(target, "ALTER TABLE part ALTER b SET DEFAULT 5");

    sql(source,
        "CREATE INDEX like_own ON part (a); ALTER TABLE part ALTER a SET DEFAULT 2, ALTER b SET DEFAULT 2");
    drop_index(source, "part", "changing");
    sql(source, "CREATE UNIQUE INDEX changing ON part (c, a)");
    apply_once(DONE);
    drop_index(source, "part", "like_own");
    drop_index(source, "part", "old");
    sql(source, "ALTER TABLE part RENAME COLUMN a TO first_one");
    apply_once(DONE);

    assert_true(has_index(target, "own") && has_index(target, "changing"));
    assert_false(has_index(target, "unwanted") || has_index(target, "like_own") || has_index(target, "old"));
    sql(target, "INSERT INTO part (id, c) VALUES (1, 1)");
    assert_rows(target, "SELECT first_one, b FROM part", is(target, &sqlite_engine) ? "2|2" : "2|5");
    assert_non_null(try_sql(target, "INSERT INTO part (id, c) VALUES (2, 1)"));
}

SCENARIO(defaults_follow_new_and_retyped_columns, SERVERS, ANY)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, n integer DEFAULT 1); INSERT INTO part VALUES (1, 5)");
    replicate();
    sql(source, "ALTER TABLE part ADD a integer NOT NULL DEFAULT 3, ADD b integer DEFAULT 3");
    sql(source, "ALTER TABLE part ALTER a DROP DEFAULT, ALTER b SET DEFAULT 4");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_no_difference();
    sql(source, is(source, &mariadb_engine) ? "ALTER TABLE part MODIFY n varchar(9) DEFAULT '1'"
                                            : "ALTER TABLE part ALTER n TYPE text");
    apply_once(DONE);
    sql(target, "INSERT INTO part (id, a) VALUES (2, 0)");
    assert_rows(target, "SELECT n, b FROM part WHERE id = 2", "1|4");
}

SCENARIO(a_dropped_column_leaves_no_key_for_its_successor, SQLITE, ANY)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, a integer UNIQUE); INSERT INTO part VALUES (1, "
                "1), (2, 2)");
    replicate();
    sql(source,
        "BEGIN; CREATE TABLE new_part (id integer PRIMARY KEY); INSERT INTO new_part SELECT id FROM part;"
        "DROP TABLE part; ALTER TABLE new_part RENAME TO part; COMMIT");
    apply_once(DONE);
    sql(source, "ALTER TABLE part ADD a integer DEFAULT 3");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(what_is_not_valid_yet_waits_for_its_validation, POSTGRESQL, ANY)
{
    create_parts();
    replicate();
    sql(source, "ALTER TABLE part ADD CONSTRAINT of_item FOREIGN KEY (item) REFERENCES item NOT VALID,"
                " ADD CONSTRAINT in_stock CHECK (qty >= 0) NOT VALID");
    assert_rejects(source, "CREATE UNIQUE INDEX CONCURRENTLY one_code ON part (code)", "one_code");
    apply_once(DONE);
    assert_false(has_index(target, "one_code"));
    if (is(target, &postgresql_engine))
        assert_rows(target,
                    "SELECT convalidated::int FROM pg_constraint WHERE conname IN ('of_item', 'in_stock')",
                    "0;0");
    assert_no_difference();

    sql(source, "UPDATE part SET code = 'b', item = 1 WHERE id = 2; UPDATE part SET qty = 0;"
                "ALTER TABLE part VALIDATE CONSTRAINT of_item, VALIDATE CONSTRAINT in_stock");
    sql(source, "REINDEX INDEX CONCURRENTLY one_code");
    cycle();
    assert_true(has_index(target, "one_code"));
    assert_rejects(target, "UPDATE part SET item = 9", "foreign key");
    if (is(target, &postgresql_engine))
        assert_rows(target,
                    "SELECT convalidated::int FROM pg_constraint WHERE conname IN ('of_item', 'in_stock')",
                    "1;1");
    assert_no_difference();
}

SCENARIO(a_running_apply_follows_a_new_primary_key, SERVERS, ANY)
{
    sql(source, "CREATE TABLE part (id integer NOT NULL, code varchar(9) NOT NULL); INSERT INTO part VALUES "
                "(1, 'a')");
    Process *replicator = follow();
    sql(source, "ALTER TABLE part ADD PRIMARY KEY (id); CREATE INDEX by_code ON part (code)");
    while_running(replicator, yields(target, indexes_query(target, "by_code"), "1"));
    sql(source, is(source, &mariadb_engine)
                    ? "ALTER TABLE part DROP PRIMARY KEY, ADD PRIMARY KEY (id, code)"
                    : "ALTER TABLE part DROP CONSTRAINT part_pkey, ADD PRIMARY KEY (id, code)");
    sql(source, "INSERT INTO part VALUES (1, 'b')");
    await_in_step(replicator);
    stop_with(replicator, SIGTERM, DONE);
    cycle();
    assert_no_difference();
}

SCENARIO(a_new_foreign_key_gets_columns_that_can_be_joined, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE kind (id integer PRIMARY KEY, code text NOT NULL); INSERT INTO kind VALUES (1, 'a');"
        "CREATE TABLE part (id integer PRIMARY KEY, kind bigint, code text); INSERT INTO part VALUES (1, 1, "
        "'a')");
    replicate();
    sql(source, "ALTER TABLE kind ADD UNIQUE (code); ALTER TABLE part ADD FOREIGN KEY (kind) REFERENCES kind"
                " ON UPDATE CASCADE, ADD FOREIGN KEY (code) REFERENCES kind (code)");
    assert_omits(apply_once(DONE)->err, "DPR0208");
    assert_rejects(target, "UPDATE part SET kind = 2", "foreign key");
    assert_rejects(target, "UPDATE part SET code = 'b'", "foreign key");
    assert_no_difference();
}

SCENARIO(a_composite_value_with_a_null_in_it_is_not_null, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TYPE pair AS (a integer, b integer); CREATE TABLE t (id integer PRIMARY KEY, p pair);"
                "INSERT INTO t VALUES (1, (1, NULL))");
    replicate();
    sql(source, "ALTER TABLE t ALTER p SET NOT NULL");
    cycle();
    assert_rejects(target, "UPDATE t SET p = NULL", "not-null");
}

/* The function makes each index build and each validation at the target wait for an advisory lock. */
static Db *hold_up_builds(void)
{
    sql(source, "CREATE FUNCTION slow(n integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT n'");
    sql(target, "CREATE FUNCTION slow(n integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql"
                " SET lock_timeout = 0 AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN n; END'");
    return connect_as(target, NULL);
}

static void read_and_kill_during_build(Db *holder)
{
    static const char waiting[] = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
    sql(holder, "SELECT pg_advisory_lock(7)");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply, yields(target, waiting, "1"));
    sql(target, "SET lock_timeout = '10s'");
    assert_rows(target, "SELECT count(*) FROM item", "3");
    stop_with(apply, SIGKILL, KILLED);
    sql(holder, "SELECT pg_advisory_unlock(7)");
}

SCENARIO(a_build_lets_readers_in_and_survives_a_kill, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 3);
    replicate();
    Db *holder = hold_up_builds();
    sql(source, "CREATE UNIQUE INDEX by_slow ON item (slow(id))");
    read_and_kill_during_build(holder);
    cycle();
    assert_true(has_index(target, "by_slow"));

    sql(source, "ALTER TABLE item ADD CONSTRAINT small CHECK (slow(id) < 9)");
    read_and_kill_during_build(holder);
    sql(source, "ALTER TABLE item DROP CONSTRAINT small; INSERT INTO item VALUES (10, 'x')");
    cycle();
    assert_no_difference();
}

SCENARIO(a_long_reader_delays_a_constraint_and_not_the_rows, POSTGRESQL, SERVERS)
{
    create_items(source, 2);
    replicate();
    Db *reader = connect_as(target, NULL);
    sql(reader, "BEGIN; SELECT * FROM item");
    sql(source, "ALTER TABLE item ALTER label SET DEFAULT 'none'; INSERT INTO item VALUES (3)");
    assert_mentions(apply_once(DONE)->err, "DPR1006", "later cycle");
    assert_same_tables(source, target);
    sql(reader, "COMMIT");
    assert_mentions(apply_once(DONE)->err, "the default of label");
    assert_no_difference();
}

SCENARIO(a_shared_table_gets_no_constraint_of_one_source, ANY, ANY)
{
    create_items(source, 2);
    replicate_with("--tag", "shop=1");
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, qty integer)");
    apply_once(DONE);
    sql(source, "CREATE UNIQUE INDEX one_qty ON part (qty); CREATE INDEX by_qty ON part (qty, id)");
    assert_mentions(apply_once(DONE)->err, "DPR0208", "one_qty is not carried: other sources");
    assert_true(has_index(target, "by_qty"));
    assert_false(has_index(target, "one_qty"));
}
