/* The options that let a value change or a row be left out: --cast, --zero-dates and --skip-bad-rows. */
#include "tests/support/scenario.h"

#define copy_refused(...) refused("copy", source->name, target->name, __VA_ARGS__)
#define verify_with(status, ...) dpr(status, "verify", source->name, target->name, __VA_ARGS__)

#define CASTS                                                                                                \
    "--cast", "smallint=boolean", "--cast", "t.pri*=decimal(6,1)", "--cast", "*.word=varchar(3)", "--cast",  \
        "t.rank=keep"

static void create_castable(void)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, flag smallint NOT NULL DEFAULT 5, rank smallint,"
                " price decimal(8,3), word varchar(20), CHECK (flag < 100));"
                "INSERT INTO t VALUES (1, 7, 7, 2.25, 'abcdef'), (2, 0, 0, NULL, '')");
}

static void assert_cast_rows(const char *expected)
{
    assert_rows(
        target,
        "SELECT id, CASE WHEN flag = true THEN 'y' ELSE 'n' END, \"rank\", price, word FROM t ORDER BY id",
        expected);
}

SCENARIO(a_copy_casts_by_column_glob_and_type, ANY, ANY)
{
    create_castable();
    assert_mentions(copy_refused("--cast", "t.nowhere=text")->err, "t.nowhere");
    assert_mentions(copy_refused("--cast", "tinyint(1)=boolean")->err, "tinyint(1)", "smallint");
    assert_mentions(malformed("copy", source->name, target->name, "--cast", "t.id=text); DROP")->err,
                    "timestamptz");
    malformed("copy", source->name, target->name, "--cast", "text");
    assert_mentions(copy_refused("--cast", "t.word=integer")->err, "word", "id=1", "abcdef",
                    "--skip-bad-rows");

    assert_mentions(copy_with(CASTS)->err, "CHECK");
    assert_cast_rows("1|y|7|2.3|abc;2|n|0|<null>|");
    verify_with(DONE, CASTS);
    verify_with(FOUND, "t");
    assert_mentions(copy_with(CASTS, "--replace")->out, "\t0\t0\t0");
    sql(target, "INSERT INTO t (id) VALUES (3); UPDATE t SET price = 2.2 WHERE id = 1");
    assert_rows(target, "SELECT id FROM t WHERE flag = true ORDER BY id", "1;3");
    assert_mentions(verify_with(FOUND, CASTS)->out, "id=1", "id=3");
}

SCENARIO(a_cast_may_not_make_one_key_of_two, ANY, ANY)
{
    sql(source, "CREATE TABLE t (k varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('ab1'), ('ab2')");
    assert_mentions(copy_refused("--cast", "t.k=varchar(2)")->err, "table t");
}

SCENARIO(a_refusal_names_the_option_that_lets_the_value_through, SQLITE, POSTGRESQL)
{
    static const char *const cases[][4] = {
        {"boolean", "2", "t.v=boolean", "true"},
        {"numeric(4,1)", "1.25", "t.v=decimal(4,1)", "1.3"},
        {"real", "0.1", "t.v=real", "0.1"},
        {"text", "CAST(x'6100ff' AS text)", "t.v=text", "a\xEF\xBF\xBD"},
        {"timestamp(0)", "1900000000.5", "t.v=timestamp(0)", "2030-03-17 17:46:40"},
        {"date", "''", "t.v=date", "<null>"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        sql(source,
            text("DROP TABLE IF EXISTS t; CREATE TABLE t (v); INSERT INTO t VALUES (%s)", cases[i][1]));
        sql(target, text("DROP TABLE IF EXISTS t; CREATE TABLE t (v %s)", cases[i][0]));
        assert_mentions(copy_refused("t")->err, "--cast", cases[i][2], "--skip-bad-rows");
        copy_with("--cast", cases[i][2]);
        assert_rows(target, "SELECT v::text FROM t", cases[i][3]);
        verify_with(DONE, "--cast", cases[i][2]);
    }
}

static void create_zero_dates(void)
{
    sql(source,
        "CREATE TABLE t (id integer PRIMARY KEY, d date NOT NULL DEFAULT '0000-00-00', at datetime, s text);"
        "INSERT INTO t VALUES (1, '0000-00-00', '2020-00-00 00:00:00', '0000-00-00'),"
        " (2, '2030-10-10', '2030-10-10 00:00:00', NULL)");
}

SCENARIO(zero_dates_become_null, SQLITE, ANY)
{
    create_zero_dates();
    assert_mentions(copy_with("--zero-dates", "null")->err, "d may be NULL");
    verify_with(DONE, "--zero-dates", "null");
    verify_with(FOUND, "t");
    sql(target, "INSERT INTO t (id) VALUES (3)");
    assert_rows(target, "SELECT id, d, s FROM t WHERE at IS NULL ORDER BY id",
                "1|<null>|0000-00-00;3|<null>|<null>");
}

SCENARIO(zero_dates_go_by_the_target_column_too, SQLITE, POSTGRESQL)
{
    create_zero_dates();
    sql(target, "CREATE TABLE t (id integer PRIMARY KEY, d date, at timestamp, s date NOT NULL)");
    assert_mentions(copy_refused("t")->err, "0000-00-00", "--zero-dates null");
    assert_mentions(copy_refused("--zero-dates", "null")->err, "column s", "NOT NULL", "zero date");
    sql(target, "ALTER TABLE t ALTER s DROP NOT NULL");
    copy_with("--zero-dates", "null");
    assert_rows(target, "SELECT * FROM t WHERE id = 1", "1|<null>|<null>|<null>");
}

/* The target refuses a NULL, a number below zero and a repeated code, and the children of those rows. */
static void create_constrained_target(void)
{
    sql(source, "CREATE TABLE box (id integer PRIMARY KEY, n integer, code varchar(9));"
                "CREATE TABLE bolt (id integer PRIMARY KEY, box integer); CREATE TABLE log (n integer);"
                "INSERT INTO box VALUES (1, 1, 'a'), (2, NULL, 'b'), (3, -3, 'c'), (4, 4, 'd');"
                "INSERT INTO bolt VALUES (10, 1), (20, 2), (30, NULL); INSERT INTO log VALUES (1), (NULL), "
                "(NULL), (-1)");
    sql(target,
        "CREATE TABLE box (id integer PRIMARY KEY, n integer NOT NULL CHECK (n > 0), code varchar(9) UNIQUE);"
        "CREATE TABLE bolt (id integer PRIMARY KEY, box integer, FOREIGN KEY (box) REFERENCES box (id));"
        "CREATE TABLE log (n integer NOT NULL CHECK (n > 0))");
}

static int count_lines(const char *content)
{
    int lines = 0;
    for (; *content; content++)
        lines += *content == '\n';
    return lines;
}

SCENARIO(a_copy_skips_bad_rows_and_keeps_them, ANY, ANY)
{
    set_env("DPR_BATCH_ROWS", "3");
    create_constrained_target();
    assert_mentions(copy_refused("box")->err, "--skip-bad-rows");
    malformed("copy", source->name, target->name, "--skipped", "bad.jsonl");
    assert_mentions(copy_refused("--skip-bad-rows", "--skipped", "nowhere/bad.jsonl")->err, "nowhere");

    const Process *copied = copy_with("--skip-bad-rows", "--skipped", "bad.jsonl");
    assert_mentions(copied->err, "box: 2 rows were skipped", "bolt: 1 row was", "log: 3 rows", "bad.jsonl");
    assert_mentions(copied->out, "box\tloaded\t2\t", "log\tloaded\t1\t");
    assert_rows(target, "SELECT id FROM box UNION ALL SELECT id FROM bolt ORDER BY 1", "1;4;10;30");
    assert_int_equal(count_lines(read_file("bad.jsonl")), 6);
    assert_mentions(read_file("bad.jsonl"), "\"row\": {\"id\": 2, \"n\": null, \"code\": \"b\"}", "NOT NULL",
                    "\"n\": -3", "\"key\": \"id=20\"", "refers to a row");
    assert_omits(objects(target), "ibmsnap");
    verify_with(FOUND, "box");
    verify_with(DONE, "--skip-bad-rows", "--skipped", "bad.jsonl");
    assert_mentions(copy_refused("--replace", "--skip-bad-rows", "--skipped", "bad.jsonl")->err, "exists");

    /* A row that has gone bad stays at the target as it was. */
    sql(source, "UPDATE box SET n = NULL WHERE id = 1; UPDATE box SET n = -4 WHERE id = 4; UPDATE box SET n "
                "= 2 WHERE id = 2;"
                "INSERT INTO box VALUES (5, 5, 'a')");
    assert_mentions(verify_with(FOUND, "--skip-bad-rows", "--skipped", "bad.jsonl")->out, "id=2", "id=4");
    const Process *again = copy_with("box", "bolt", "--replace", "--skip-bad-rows");
    assert_mentions(again->err, "box: 4 rows", "dpr-skipped-");
    assert_mentions(again->out, "box\tloaded\t1\t0\t0", "bolt\tloaded\t1\t0\t0");
    assert_rows(target, "SELECT id, n FROM box ORDER BY id", "1|1;2|2;4|4");
}

SCENARIO(skipping_takes_only_the_rows_that_no_type_holds, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE box (id integer PRIMARY KEY, n integer, s text);"
                "CREATE TABLE bolt (id integer PRIMARY KEY, box integer REFERENCES box (id));"
                "INSERT INTO box VALUES (1, 'n/a', 'a'), (2, 2, CAST(x'00' AS text)); INSERT INTO bolt "
                "VALUES (10, 1), (20, 2)");
    const char *files = list_files();
    copy_with("box=clean", "--where", "id = 1", "--skip-bad-rows");
    assert_string_equal(list_files(), files);
    copy_with("--skip-bad-rows");
    assert_rows(target, "SELECT n, bolt.id FROM box FULL JOIN bolt ON box = box.id", "n/a|10");
    assert_rejects(target, "DELETE FROM box", "foreign key");
}

static const char kept[] = "SELECT count(*) FROM {asn}ibmsnap_skipped";

SCENARIO(a_replication_keeps_its_casts, ANY, ANY)
{
    create_castable();
    assert_mentions(replicate_with(CASTS)->err, "dpr verify --qual Q --control");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    sql(source,
        "UPDATE t SET flag = 3, price = 0.05 WHERE id = 2; INSERT INTO t VALUES (3, 0, 3, 9.99, 'wxyz')");
    replicate_with("t");
    assert_cast_rows("1|y|7|2.3|abc;2|y|0|0.1|;3|n|3|10|wxy");
    assert_int_equal(refreshes(), 1);

    /* An alteration loads it again. */
    dpr(DONE, "member", "alter", "t", "Q", "MAIN", "--control", target->name, "--where", "id < 3");
    apply_once(DONE);
    verify_with(DONE, CASTS, "--where", "id < 3");
    replicate_with(CASTS);
    assert_int_equal(refreshes(), 2);
    replicate_with(CASTS, "--cast", "t.word=varchar(1)");
    assert_cast_rows("1|y|7|2.3|a;2|y|0|0.1|");
    assert_mentions(malformed("replicate", source->name, "new.db", "--two-way", "--once", CASTS)->err,
                    "replica");
}

SCENARIO(changes_find_their_rows_by_a_key_that_is_cast, ANY, ANY)
{
    sql(source,
        "CREATE TABLE t (k varchar(9) PRIMARY KEY, n integer); INSERT INTO t VALUES ('007', 1), ('08', 2);"
        "CREATE TABLE bag (k varchar(9)); INSERT INTO bag VALUES ('01'), ('1.2')");
    replicate_with("--cast", "*.k=integer");
    sql(source, "UPDATE t SET k = '7', n = 5 WHERE n = 1; DELETE FROM t WHERE n = 2; DELETE FROM bag WHERE k "
                "= '1.2'");
    apply_once(DONE);
    assert_rows(target, "SELECT k + 1, n FROM t UNION ALL SELECT k + 1, 0 FROM bag ORDER BY 1", "2|0;8|5");
    sql(source, "INSERT INTO t VALUES ('7.2', 6)");
    assert_mentions(apply_once(FAILED)->err, "two rows", "k=7");
    assert_rows(target, "SELECT n FROM t", "5");
}

SCENARIO(the_option_that_a_stopped_set_names_frees_it, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, d date, n integer); INSERT INTO t VALUES (1, "
                "'2030-01-01', 1)");
    replicate();
    sql(source, "UPDATE t SET d = '2030-01-00'");
    assert_mentions(cycle_stops()->err, "'dpr replicate' with --zero-dates null");
    replicate_with("--zero-dates", "null");
    sql(source, "INSERT INTO t VALUES (2, '0000-00-00', 2), (3, NULL, 'n/a')");
    assert_mentions(cycle_stops()->err, "--skip-bad-rows");
    const long long loads = refreshes();
    replicate_with("--skip-bad-rows");
    assert_int_equal(refreshes(), loads);
    assert_rows(target, "SELECT * FROM t ORDER BY id", "1|<null>|1;2|<null>|2");
    assert_mentions(verify_with(DONE, "--zero-dates", "null", "--skip-bad-rows")->out,
                    "equal\t3\t0\t0\t0\t1");

    replicate_with("--no-skip-bad-rows");
    sql(source, "INSERT INTO t VALUES (4, NULL, 'n/a')");
    cycle_stops();
}

SCENARIO(a_replication_skips_bad_rows_and_keeps_them, ANY, ANY)
{
    create_constrained_target();
    assert_mentions(replicate_with("--skip-bad-rows")->err, "box: 2 rows were skipped", "dpr conflicts");
    assert_mentions(dpr(DONE, "status", target->name)->out, "keeps 6 skipped rows");
    assert_mentions(dpr(DONE, "status", target->name, "--json")->out, "\"skipped\": 6");
    assert_mentions(dpr(FOUND, "conflicts", target->name)->out, "id=2", "NOT NULL", "id=3", "id=20",
                    "refers to a row");
    verify_with(DONE, "--skip-bad-rows");

    /* A later change of a skipped row replaces it, whether the row is fixed, deleted or bad again. */
    sql(source, "UPDATE box SET n = 2 WHERE id = 2; UPDATE box SET n = -33 WHERE id = 3; UPDATE box SET n = "
                "NULL WHERE id = 4;"
                "INSERT INTO box VALUES (5, 5, 'a'), (6, 6, 'f'); INSERT INTO bolt VALUES (50, 5), (60, 6);"
                "DELETE FROM log WHERE n < 0 OR n IS NULL; INSERT INTO log VALUES (NULL), (2)");
    apply_once(DONE);
    assert_rows(target, "SELECT id, n FROM box ORDER BY id", "1|1;2|2;4|4;6|6");
    assert_rows(target, "SELECT row_key FROM {asn}ibmsnap_skipped ORDER BY 1",
                "id=20;id=3;id=4;id=5;id=50;n=NULL");
    verify_with(DONE, "--skip-bad-rows");
    assert_int_equal(refreshes(), 1);

    sql(target, "UPDATE box SET code = 'z' WHERE id = 1");
    assert_mentions(dpr(FAILED, "conflicts", target->name, "--retry", "all")->err, "id=20, is applied",
                    "id=50, is applied");
    assert_rows(target, kept, "3");
    sql(source, "UPDATE box SET code = 'z' WHERE id = 1");
    request_refresh();
    apply_once(DONE);
    assert_rows(target, "SELECT row_key FROM {asn}ibmsnap_skipped ORDER BY 1", "id=3;id=4;n=NULL");
    assert_rows(target, "SELECT id, n FROM box ORDER BY id", "1|1;2|2;4|4;5|5;6|6");
}

/* Whatever happens at the source, each of its rows is at the target or is kept, and nothing else is. */
SCENARIO(no_row_is_lost_among_random_bad_ones, SQLITE, ANY)
{
    static const char *const tables[] = {"keyed", "bag"};
    static const char *const values[] = {"1", "2", "3", "-1", "-2", "NULL"};
    Random rng = random_seeded(1);
    sql(source,
        "CREATE TABLE keyed (id integer PRIMARY KEY, n integer); CREATE TABLE bag (id integer, n integer)");
    sql(target, "CREATE TABLE keyed (id integer PRIMARY KEY, n integer NOT NULL CHECK (n > 0));"
                "CREATE TABLE bag (id varchar(9), n integer NOT NULL CHECK (n > 0))");
    replicate_with("--skip-bad-rows");
    for (int round = 0; round < 6; round++) {
        for (int step = 0; step < 20; step++) {
            const char *table = tables[random_below(&rng, LENGTH(tables))];
            const char *value = values[random_below(&rng, LENGTH(values))];
            const int id = random_below(&rng, 5);
            const int kind = random_below(&rng, 4);
            const char *one = text("rowid = (SELECT min(rowid) FROM %s WHERE id = %d)", table, id);
            sql(source, kind < 2    ? text("INSERT OR IGNORE INTO %s VALUES (%d, %s)", table, id, value)
                        : kind == 2 ? text("UPDATE %s SET n = %s WHERE %s", table, value, one)
                                    : text("DELETE FROM %s WHERE %s", table, one));
        }
        apply_once(DONE);
        verify_with(DONE, "--skip-bad-rows");
        assert_same_rows(source, "SELECT CAST(id AS varchar(9)), n FROM bag WHERE n > 0", target,
                         "SELECT id, n FROM bag");
        for (size_t i = 0; i < LENGTH(tables); i++)
            assert_int_equal(
                number(source, text("SELECT count(*) FROM %s WHERE n < 0 OR n IS NULL", tables[i])),
                number(target, text("SELECT coalesce(sum(copies), 0) FROM {asn}ibmsnap_skipped"
                                    " WHERE target_table = '%s'",
                                    tables[i])));
    }
    assert_int_equal(refreshes(), 1);
}
