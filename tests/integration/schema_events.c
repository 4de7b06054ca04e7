/* DDL that rewrites no value passes through as part of the stream: no table is read, and no event is lost. */
#include "tests/support/scenario.h"

/* The source engines that keep their changes through DDL. */
#define KEEPING (POSTGRESQL | SQLITE | MARIADB)
/* Those whose catalog tells a rename from a drop and an add. MariaDB needs more rows for that than these
 * have. */
#define KNOWING_RENAMES (KEEPING & ~MARIADB)

static void retype(const char *column, const char *type)
{
    sql(source, text(source->engine == &mariadb_engine ? "ALTER TABLE part MODIFY %s %s"
                                                       : "ALTER TABLE part ALTER %s TYPE %s",
                     column, type));
}

static void create_parts(void)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, code varchar(5), weight integer NOT NULL);"
                "INSERT INTO part VALUES (1, 'a', 5), (2, 'b', 6), (3, 'c', 7)");
}

/* Any comparison of the table would remove this row, which only the target has. */
static void plant_sentinel(const char *values)
{
    sql(target, text("INSERT INTO %s", values));
}

static void assert_same_but_sentinel(const char *columns, const char *table)
{
    const char *select = text("SELECT %s FROM %s WHERE id <> 99", columns, table);
    assert_same_rows(source, select, target, select);
    assert_rows(target, text("SELECT count(*) FROM %s WHERE id = 99", table), "1");
    assert_int_equal(refreshes(), 1);
}

static const char *type_at_target(const char *table, const char *column)
{
    return query(target, text(target->engine == &sqlite_engine
                                  ? "SELECT type FROM pragma_table_info('%s') WHERE name = '%s'"
                                  : "SELECT data_type FROM information_schema.columns WHERE table_name = "
                                    "'%s' AND column_name = '%s'",
                              table, column));
}

static void assert_events(const char *table, const char *columns, const char *expected)
{
    assert_rows(target,
                text("SELECT ibmsnap_operation, %s FROM %s ORDER BY ibmsnap_commitseq, ibmsnap_intentseq, id",
                     columns, table),
                expected);
}

SCENARIO(several_alters_with_writes_between_them_read_no_table, KNOWING_RENAMES, ANY)
{
    create_parts();
    sql(source,
        "CREATE TABLE tally (id integer, hits integer); INSERT INTO tally VALUES (1, 1), (1, 1), (2, 2)");
    replicate();
    plant_sentinel("part (id, weight) VALUES (99, 0)");
    plant_sentinel("tally VALUES (99, 0)");

    sql(source, "UPDATE part SET weight = 8 WHERE id = 1; UPDATE tally SET hits = 3 WHERE id = 2");
    sql(source, "ALTER TABLE part ADD COLUMN state varchar(9) NOT NULL DEFAULT 'it''s new'");
    sql(source, "UPDATE part SET state = 'sold' WHERE id = 1; INSERT INTO part VALUES (4, 'd', 1, 'odd')");
    sql(source, "ALTER TABLE part RENAME COLUMN code TO mark");
    sql(source, "ALTER TABLE part ADD COLUMN note varchar(9)");
    sql(source,
        "UPDATE part SET mark = 'z', note = '(\"a\", b)' WHERE id = 4; DELETE FROM part WHERE id = 2");
    apply_once(DONE);
    assert_same_but_sentinel("id, mark, weight, state, note", "part");

    sql(source, "UPDATE part SET weight = 9 WHERE id = 4; UPDATE tally SET hits = 4 WHERE id = 2");
    sql(source, "ALTER TABLE part DROP COLUMN weight");
    sql(source, "UPDATE part SET note = '' WHERE id = 4; INSERT INTO part (id) VALUES (5), (6)");
    apply_once(DONE);
    sql(source, "UPDATE part SET state = 'last' WHERE id = 3");
    assert_omits(apply_once(DONE)->err, "DPR");
    assert_same_but_sentinel("id, mark, state, note", "part");
    assert_same_but_sentinel("id, hits", "tally");
}

SCENARIO(a_set_that_lags_follows_ddl_that_another_has_noticed, KEEPING, ANY)
{
    create_parts();
    replicate();
    plant_sentinel("part (id, weight) VALUES (99, 0)");
    const char *const steps[] = {
        "ALTER TABLE part ADD COLUMN size integer DEFAULT 4", "ALTER TABLE part RENAME COLUMN size TO width",
        "ALTER TABLE part ADD COLUMN size integer DEFAULT 2", "ALTER TABLE part DROP COLUMN code"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        sql(source, "UPDATE part SET weight = weight + 1 WHERE id = 1");
        sql(source, steps[i]);
        sql(source, text("INSERT INTO part (id, weight) VALUES (%zu, 1)", 10 + i));
        dpr(DONE, "capture", source->name, "--once");
    }
    apply_once(DONE);
    assert_same_but_sentinel("id, weight, width, size", "part");
}

/* A kill after the target's DDL leaves the same as a user who was first. */
SCENARIO(a_column_that_the_target_has_already_is_loaded_only_if_its_values_differ, KEEPING, ANY)
{
    create_parts();
    replicate();
    plant_sentinel("part (id, weight) VALUES (99, 0)");
    sql(source, "ALTER TABLE part ADD COLUMN size integer DEFAULT 4");
    sql(target, "ALTER TABLE part ADD COLUMN size integer DEFAULT 4");
    apply_once(DONE);
    assert_same_but_sentinel("*", "part");
    sql(source, "ALTER TABLE part ADD COLUMN width integer DEFAULT 4");
    sql(target,
        "ALTER TABLE part ADD COLUMN width integer DEFAULT 4; UPDATE part SET width = 5 WHERE id = 3");
    cycle_with_refresh();
}

SCENARIO(a_column_that_takes_another_ones_name_gets_its_own_values, KEEPING, ANY)
{
    create_parts();
    replicate();
    sql(source, "ALTER TABLE part DROP COLUMN code");
    sql(source, "ALTER TABLE part ADD COLUMN code varchar(5) DEFAULT 'x'");
    apply_once(DONE);
    assert_rows(target, "SELECT code FROM part", "x;x;x");
    sql(source, "ALTER TABLE part ADD COLUMN newer varchar(5)");
    sql(source, "UPDATE part SET newer = 'n' WHERE id = 1");
    sql(source, "ALTER TABLE part DROP COLUMN code");
    apply_once(DONE);
    sql(source, "ALTER TABLE part RENAME COLUMN newer TO code");
    apply_once(DONE);
    assert_rows(target, "SELECT code FROM part ORDER BY id", "n;<null>;<null>");
}

SCENARIO(the_name_of_a_dropped_column_may_pass_to_another_type_or_to_the_key, KEEPING, ANY)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, a varchar(5), b varchar(5), n integer);"
        "CREATE UNIQUE INDEX once ON part (a); INSERT INTO part VALUES (1, 'p', 'x', 1), (2, 'q', 'x', 2)");
    replicate();
    sql(source, source->engine == &mariadb_engine ? "DROP INDEX once ON part" : "DROP INDEX once");
    sql(source, "ALTER TABLE part DROP COLUMN a; ALTER TABLE part DROP COLUMN b");
    apply_once(DONE);
    sql(source, "ALTER TABLE part ADD COLUMN a integer DEFAULT 3");
    apply_once(DONE);
    sql(source, "ALTER TABLE part RENAME COLUMN id TO b");
    apply_once(DONE);
    sql(source, "UPDATE part SET a = 4 WHERE b = 2");
    apply_once(DONE);
    assert_rows(target, "SELECT b, a, n FROM part ORDER BY b", "1|3|1;2|4|2");
    assert_mentions(type_at_target("part", "a"), "int");
}

SCENARIO(a_history_with_before_images_goes_on_and_loses_no_event, KNOWING_RENAMES, ANY)
{
    create_parts();
    assert_mentions(malformed("replicate", source->name, target->name, "--before-images")->err,
                    "--type history");
    replicate_with("--type", "history", "--before-images");
    sql(source, "UPDATE part SET code = 'p', weight = 1 WHERE id = 1");
    sql(source, "ALTER TABLE part RENAME COLUMN code TO mark");
    sql(source, "ALTER TABLE part ADD COLUMN size integer DEFAULT 4");
    sql(source, "DELETE FROM part WHERE id = 2");
    sql(source, "ALTER TABLE part DROP COLUMN weight");
    apply_once(DONE);
    sql(source, "UPDATE part SET size = 5, mark = 'q' WHERE id = 1; INSERT INTO part VALUES (4, 'd', 6)");
    apply_once(DONE);
    assert_events(
        "part", "id, mark, xmark, weight, xweight, size, xsize",
        "I|1|a|<null>|5|<null>|4|<null>;I|2|b|<null>|6|<null>|4|<null>;I|3|c|<null>|7|<null>|4|<null>;"
        "U|1|p|a|1|5|4|4;D|2|b|<null>|6|<null>|4|<null>;U|1|q|p|<null>|<null>|5|4;"
        "I|4|d|<null>|<null>|<null>|6|<null>");
    assert_int_equal(refreshes(), 1);

    sql(source, "CREATE TABLE span (id integer PRIMARY KEY, min integer, xid integer); INSERT INTO span "
                "VALUES (1, 2, 3)");
    assert_mentions(replicate_with("--type", "history", "--before-images")->out, "span");
    sql(source, "UPDATE span SET min = 4, xid = 5");
    apply_once(DONE);
    assert_events("span", target->engine == &postgresql_engine ? "xxid, xxmin, xxxid" : "xxid, xmin, xxxid",
                  "I|<null>|<null>|<null>;U|1|2|3");
    assert_mentions(dpr(DONE, "export", "--control", target->name)->out, "BEFORE");
}

SCENARIO(a_history_keeps_the_last_values_of_a_column_whose_name_is_taken, KEEPING, ANY)
{
    create_parts();
    replicate_with("--type", "history");
    sql(source, "UPDATE part SET code = 'p' WHERE id = 1");
    sql(source, "ALTER TABLE part DROP COLUMN code");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "ALTER TABLE part ADD COLUMN code integer");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE part SET code = 2 WHERE id = 2");
    const char *moved = strstr(apply_once(DONE)->err, "code_dropped_");
    assert_non_null(moved);
    assert_events("part", text("%.*s, code", (int)strcspn(moved, ";."), moved),
                  "I|a|<null>;I|b|<null>;I|c|<null>;U|p|<null>;U|<null>|2");
}

SCENARIO(a_history_gets_the_values_of_a_column_that_comes_back, KEEPING, ANY)
{
    create_parts();
    replicate_with("--type", "history");
    sql(source, "ALTER TABLE part DROP COLUMN weight");
    apply_once(DONE);
    sql(source, "ALTER TABLE part ADD COLUMN weight integer DEFAULT 6");
    assert_mentions(apply_once(DONE)->err, "DPR1601", "2 more rows");
    assert_omits(apply_once(DONE)->err, "DPR1601");
    assert_events("part", "id, weight", "I|1|5;I|2|6;I|3|7;U|1|6;U|3|6");
}

SCENARIO(ccds_and_aggregates_with_chosen_columns_follow_by_themselves, KNOWING_RENAMES, ANY)
{
    create_parts();
    dpr(DONE, "register", "add", "part", "--source", source->name, "--image", "both");
    replicate();
    dpr(DONE, "member", "add", "part", "latest", "Q", "MAIN", "--control", target->name, "--type", "ccd");
    dpr(DONE, "member", "add", "part", "events", "Q", "MAIN", "--control", target->name, "--type", "ccd",
        "--no-unique");
    dpr(DONE, "member", "add", "part", "growth", "Q", "MAIN", "--control", target->name, "--type",
        "change-aggregate", "--columns", "*NONE", "--calc", "gain=sum(weight - xweight)");
    apply_once(DONE);
    const long long loads = refreshes();

    sql(source, "UPDATE part SET weight = 15, code = 'p' WHERE id = 1");
    sql(source, "ALTER TABLE part RENAME COLUMN weight TO mass");
    sql(source, "ALTER TABLE part ADD COLUMN size integer");
    sql(source, "ALTER TABLE part DROP COLUMN code");
    sql(source, "UPDATE part SET mass = 7 WHERE id = 2");
    apply_once(DONE);
    sql(source, "UPDATE part SET mass = 107 WHERE id = 3");
    const char *later = apply_once(DONE)->err;
    assert_omits(later, "DPR0", "DPR10", "DPR16");
    assert_mentions(later, "events lacks its source's column size");
    assert_rows(target, "SELECT id, weight FROM latest ORDER BY id", "1|15;2|7;3|107");
    assert_events("events", "id, code, weight",
                  "I|1|a|5;I|2|b|6;I|3|c|7;U|1|p|15;U|2|<null>|7;U|3|<null>|107");
    assert_rows(target, "SELECT sum(gain) FROM growth", "111");
    assert_int_equal(refreshes(), loads);

    sql(source, "ALTER TABLE part DROP COLUMN mass");
    assert_mentions(apply_once(FAILED)->err, "DPR1004", "mass is gone");
}

SCENARIO(a_wider_column_takes_its_values_without_a_load, KEEPING & ~SQLITE, ANY)
{
    create_parts();
    replicate();
    plant_sentinel("part (id, weight) VALUES (99, 0)");
    sql(source, "UPDATE part SET code = 'p' WHERE id = 1");
    const char *storage =
        target->engine == &postgresql_engine ? "SELECT pg_relation_filenode('part')" : "SELECT 0";
    const char *before = query(target, storage);
    retype("code", "varchar(20)");
    sql(source, "UPDATE part SET code = 'more than five' WHERE id = 2");
    apply_once(DONE);
    assert_same_but_sentinel("*", "part");
    assert_rows(target, storage, before);
}

/* ---- PostgreSQL ---- */

SCENARIO(rows_written_after_an_alter_arrive_exactly_whatever_the_writers_settings, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (a integer, b text);"
                "CREATE TABLE thing (id integer PRIMARY KEY, gone integer, f double precision, t "
                "timestamptz, i interval,"
                " b bytea, j json, a integer[], c char(3), m mood, p pair, dpr_inserted varchar(5), "
                "\"o\"\"d\" bit(3));"
                "CREATE TABLE tally (id integer, gone integer, f real); INSERT INTO tally VALUES (1, 1, "
                "0.1), (1, 2, 0.1);"
                "INSERT INTO thing (id) VALUES (1), (2)");
    replicate();
    plant_sentinel("thing (id) VALUES (99)");
    plant_sentinel("tally (id) VALUES (99)");
    Db *writer = connect_as(source, NULL);
    sql(writer, "SET extra_float_digits = -10; SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard;"
                "SET bytea_output = escape; SET quote_all_identifiers = on; UPDATE thing SET gone = 1;"
                "INSERT INTO thing (id) VALUES (3)");
    sql(writer, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    sql(source, "ALTER TYPE mood ADD VALUE 'glad'");
    sql(source,
        "ALTER TABLE thing DROP gone, ADD added timestamptz DEFAULT now(), ADD list text[] DEFAULT '{a,\"b "
        "c\"}',"
        " ADD tone mood DEFAULT 'glad', ALTER dpr_inserted TYPE text;"
        "ALTER TABLE thing ALTER added DROP DEFAULT; ALTER TABLE thing SET (fillfactor = 70);"
        "COMMENT ON TABLE thing IS 'things'; ALTER TABLE tally DROP gone, ADD n numeric(5,2) DEFAULT 1");
    sql(writer,
        "INSERT INTO thing VALUES (4, 0.1::float8 + 0.2, '2020-03-04 05:06:07.123456+01', '-1 day +2 hours', "
        "'\\x005c22',"
        " '{ \"a\":1, \"a\":2 }', '[2:3]={1,NULL}', 'a', 'glad', ROW(NULL, NULL), E'a\\\\\"', '101'), "
        " (5, '-0', 'infinity', NULL, '', 'null', '{}', '', NULL, NULL, '', NULL);"
        "UPDATE thing SET id = 6, list = NULL WHERE id = 1; DELETE FROM thing WHERE id = 3;"
        "UPDATE tally SET n = 2.5 WHERE ctid = (SELECT min(ctid) FROM tally); COMMIT");
    apply_once(DONE);
    sql(writer, "UPDATE thing SET tone = 'calm' WHERE id = 4; DELETE FROM tally WHERE n = 1");
    apply_once(DONE);
    assert_same_but_sentinel("id, f, t, i, b, j, a, c, m, p, dpr_inserted, \"o\"\"d\", added, list, tone",
                             "thing");
    assert_same_but_sentinel("id, f, n", "tally");
    assert_rows(target, "SELECT column_default FROM information_schema.columns WHERE column_name = 'added'",
                "<null>");
    assert_rows(target, "SELECT count(*) FROM pg_indexes WHERE tablename = 'tally'", "1");
}

SCENARIO(ddl_that_was_undone_and_names_that_were_swapped_lose_nothing, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, a integer, b integer); INSERT INTO part VALUES "
                "(1, 2, 3), (2, 4, 5)");
    replicate();
    replicate_with("part=events", "--type", "history", "--before-images");
    sql(target, "UPDATE {asn}ibmsnap_applytrail SET full_refresh = 'N' WHERE refresh_reason LIKE '%events%'");
    plant_sentinel("part (id) VALUES (99)");
    sql(source,
        "ALTER TABLE part ADD c integer; UPDATE part SET a = 6, c = 1 WHERE id = 1; ALTER TABLE part DROP c");
    apply_once(DONE);
    assert_same_but_sentinel("id, a, b", "part");
    sql(source,
        "UPDATE part SET a = 7 WHERE id = 1; ALTER TABLE part RENAME a TO c; ALTER TABLE part RENAME b TO a;"
        "ALTER TABLE part RENAME c TO b; UPDATE part SET a = 8 WHERE id = 1; UPDATE part SET a = 8 WHERE id "
        "= 2");
    apply_once(DONE);
    assert_events(
        "events", "id, a, xa, b, xb",
        "I|1|3|<null>|2|<null>;I|2|5|<null>|4|<null>;U|1|3|3|6|2;U|1|3|3|7|6;U|1|8|3|7|7;U|2|8|5|4|4");
    assert_same_but_sentinel("id, a, b", "part");
}

SCENARIO(only_a_partition_that_came_with_rows_causes_a_load, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, code varchar(5)) PARTITION BY RANGE (id);"
                "CREATE TABLE p0 PARTITION OF part FOR VALUES FROM (0) TO (100); INSERT INTO part VALUES (1, "
                "'a'), (2, 'b')");
    replicate_with("part");
    plant_sentinel("part VALUES (99, 's')");
    sql(source, "CREATE TABLE p1 PARTITION OF part FOR VALUES FROM (100) TO (200);"
                "CREATE TABLE p2 (code varchar(5), id integer NOT NULL);"
                "ALTER TABLE part ATTACH PARTITION p2 FOR VALUES FROM (200) TO (300);"
                "INSERT INTO part VALUES (100, 'c'), (200, 'd'); ALTER TABLE part ADD size integer DEFAULT 3;"
                "UPDATE part SET id = 201, size = 4 WHERE id = 1; UPDATE p2 SET code = 'e'; DELETE FROM part "
                "WHERE id = 100");
    apply_once(DONE);
    sql(source, "INSERT INTO part VALUES (101, 'f', 5)");
    apply_once(DONE);
    assert_same_but_sentinel("id, code, size", "part");

    const char *const gaps[] = {"TRUNCATE p1",
                                "CREATE TABLE p3 (LIKE part); INSERT INTO p3 VALUES (300, 'g', 1);"
                                "ALTER TABLE part ATTACH PARTITION p3 FOR VALUES FROM (300) TO (400); INSERT "
                                "INTO part VALUES (301, 'h', 1)",
                                "CREATE TABLE p4 PARTITION OF part FOR VALUES FROM (400) TO (500); INSERT "
                                "INTO part VALUES (400, 'i', 1);"
                                "DROP TABLE p4; ALTER TABLE part RENAME code TO mark"};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        const long long before = refreshes();
        sql(source, gaps[i]);
        apply_once(DONE);
        assert_same_rows(source, "SELECT * FROM part", target, "SELECT * FROM part");
        assert_int_equal(refreshes(), before + 1);
    }
}

SCENARIO(a_rewrite_compares_only_its_table_and_updates_its_history, POSTGRESQL, ANY)
{
    create_parts();
    create_items(source, 2);
    replicate();
    replicate_with("part=events", "--type", "history", "--before-images");
    plant_sentinel("item VALUES (99, 'sentinel')");

    sql(source, "UPDATE part SET weight = 8 WHERE id = 1; ALTER TABLE part ALTER weight TYPE bigint;"
                "UPDATE part SET weight = 5000000000 WHERE id = 2");
    assert_mentions(apply_once(DONE)->err, "DPR1601", "0 more rows");
    sql(source,
        "ALTER TABLE part ALTER weight TYPE bigint USING CASE WHEN id = 1 THEN weight ELSE weight * 2 END;"
        "UPDATE part SET code = 'p' WHERE id = 2");
    apply_once(DONE);
    assert_events("events", "id, weight, xweight",
                  "I|1|5|<null>;I|2|6|<null>;I|3|7|<null>;U|1|8|5;U|2|5000000000|6;U|2|10000000000|"
                  "10000000000;U|3|14|7");

    sql(source, "ALTER TABLE part ADD luck integer DEFAULT (random() * 1000000)::integer + 1");
    assert_mentions(apply_once(DONE)->err, "3 more rows");
    assert_omits(apply_once(DONE)->err, "DPR1601");
    assert_same_rows(source, "SELECT id, luck FROM part", target,
                     "SELECT id, luck FROM events WHERE luck IS NOT NULL");
    assert_same_rows(source, "SELECT * FROM part", target, "SELECT * FROM part");
    assert_rows(target, "SELECT label FROM item WHERE id = 99", "sentinel");
}

SCENARIO(a_copy_takes_the_new_type_whatever_its_old_values_were, POSTGRESQL, ANY)
{
    create_parts();
    replicate();
    replicate_with("part=few", "--columns", "id,code");
    sql(source, "ALTER TABLE part ALTER code TYPE integer USING ascii(code), ALTER weight TYPE date USING "
                "date '2020-01-01' + weight");
    assert_omits(apply_once(DONE)->err, "DPR1006");
    assert_mentions(type_at_target("part", "code"), "int");
    assert_mentions(type_at_target("few", "code"), "int");
    assert_mentions(type_at_target("part", "weight"), "date");
    sql(source, "UPDATE part SET code = 1 WHERE id = 1");
    cycle();
    assert_rows(target, "SELECT sum(code) FROM few", "198");
}

SCENARIO(verify_repairs_nothing_before_apply_has_followed, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, a integer, b integer); INSERT INTO part VALUES "
                "(1, 2, 3)");
    replicate();
    sql(source,
        "ALTER TABLE part RENAME a TO c; ALTER TABLE part RENAME b TO a; ALTER TABLE part RENAME c TO b");
    const char *before = fingerprint(source);
    assert_omits(replicate_with("--dry-run")->err, "ASN1051");
    assert_unchanged(before, fingerprint(source));
    dpr(DONE, "capture", source->name, "--once");
    assert_mentions(all_output(dpr(FOUND, "verify", "--qual", "Q", "--control", target->name, "--repair")),
                    "yet to follow");
    cycle();
}

SCENARIO(range_checks_follow_without_a_rebuild_of_the_target, POSTGRESQL, SQLITE | MARIADB)
{
    const char *storage =
        target->engine == &sqlite_engine
            ? "SELECT rootpage FROM sqlite_master WHERE name = 'part'"
            : "SELECT table_id FROM information_schema.innodb_sys_tables WHERE name = 'mirror/part'";
    create_parts();
    sql(source, "CREATE TYPE mood AS ENUM ('calm'); ALTER TABLE part ADD UNIQUE (code)");
    replicate();
    const char *before = query(target, storage);
    sql(source, "ALTER TABLE part ADD size smallint DEFAULT 3, ADD tone mood, ALTER code TYPE varchar(8)");
    cycle();
    sql(source, "ALTER TABLE part RENAME tone TO mood; ALTER TYPE mood ADD VALUE 'glad'");
    sql(source, "UPDATE part SET mood = 'glad', code = 'eight ch' WHERE id = 1");
    cycle();
    assert_rows(target, storage, before);
    assert_non_null(try_sql(target, "UPDATE part SET size = 40000"));
    assert_non_null(try_sql(target, "UPDATE part SET mood = 'sad'"));
    assert_non_null(try_sql(target, "UPDATE part SET code = 'b'"));

    sql(source, "ALTER TABLE part ALTER size TYPE bigint; UPDATE part SET size = 5000000000");
    cycle_with_refresh();
    if (target->engine == &sqlite_engine)
        assert_rows(target, "PRAGMA integrity_check", "ok");
}

/* The lock on the table's writers must not last for anything that grows with the backlog. */
SCENARIO(writers_go_on_while_the_backlog_is_converted_and_a_kill_there_loses_nothing, POSTGRESQL, SQLITE)
{
    const char *file = "SELECT pg_relation_filenode('asn.ibmsnap_cd_part')";
    create_parts();
    replicate_with("--type", "history");
    sql(source, "UPDATE part SET weight = 8 WHERE id = 1; ALTER TABLE part ALTER weight TYPE bigint, ADD "
                "size integer;"
                "UPDATE part SET size = 1 WHERE id = 2");
    const char *before = query(source, file);
    sql(source, "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS"
                " 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';"
                "CREATE TRIGGER pause BEFORE UPDATE ON asn.ibmsnap_cd_part EXECUTE FUNCTION pause(); SELECT "
                "pg_advisory_lock(7)");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply,
                  yields(source, "SELECT count(*) FROM pg_locks WHERE objid = 7 AND NOT granted", "1"));
    sql(source, "SET lock_timeout = '20s'; UPDATE part SET size = 2 WHERE id = 3; ALTER TABLE part RENAME "
                "size TO width;"
                "UPDATE part SET width = 3 WHERE id = 1");
    stop_with(apply, SIGKILL, KILLED);
    sql(source, "SELECT pg_advisory_unlock(7)");
    apply_once(DONE);
    assert_events("part", "id, weight, width",
                  "I|1|5|<null>;I|2|6|<null>;I|3|7|<null>;U|1|8|<null>;U|2|6|1;U|3|7|2;U|1|8|3");
    assert_rows(source, file, before);
}

SCENARIO(a_column_that_is_not_captured_stays_out_of_the_change_table, POSTGRESQL, SQLITE)
{
    create_parts();
    dpr(DONE, "register", "add", "part", "--source", source->name, "--columns", "id,weight",
        "--changes-only");
    replicate_with("part", "--columns", "id,weight", "--type", "history");
    sql(source, "ALTER TABLE part RENAME weight TO mass; UPDATE part SET code = 'hush'; UPDATE part SET mass "
                "= 1 WHERE id = 1");
    assert_omits(query(source, "SELECT * FROM asn.ibmsnap_cd_part"), "hush");
    apply_once(DONE);
    assert_events("part", "id, weight", "I|1|5;I|2|6;I|3|7;U|1|1");
}
