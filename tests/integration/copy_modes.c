/* Copy jobs: --query, --append, --upsert and --check, and two jobs on one table. */
#include "tests/support/scenario.h"

#define copy_refused(...) refused("copy", source->name, target->name, __VA_ARGS__)
#define verify_with(status, ...) dpr(status, "verify", source->name, target->name, __VA_ARGS__)

/* The check must change nothing, whatever it finds. */
#define check_with(status, ...) run_check(status, DPR_WORDS("copy", source->name, target->name, __VA_ARGS__))

static const char *run_check(int status, const char *const *words)
{
    const char *before = everything();
    const Process *process = finish(start_program(words, ""), status);
    assert_unchanged(before, everything());
    return all_output(process);
}

SCENARIO(a_query_becomes_a_table, ANY, ANY)
{
    static const char totals[] =
        "SELECT day, count(*) AS n, max(note) AS \"last; note?\" FROM sale -- why? it's so;\n"
        "WHERE note <> '?;' GROUP BY day;";
    sql(source,
        "CREATE TABLE sale (id integer PRIMARY KEY, day date, note text);"
        "INSERT INTO sale VALUES (1, '2030-01-01', 'a'), (2, '2030-01-01', 'b'), (3, '2030-01-02', 'c')");
    const char *before = fingerprint(source);
    copy_with("--query", totals, "--as", "totals", "--key", "day");
    assert_unchanged(before, fingerprint(source));
    assert_rows(target, "SELECT day, n + 1, \"last; note?\" FROM totals ORDER BY day",
                "2030-01-01|3|b;2030-01-02|2|c");
    assert_non_null(try_sql(target, "INSERT INTO totals (day) VALUES ('2030-01-01')"));

    sql(source, "DELETE FROM sale WHERE id = 3; INSERT INTO sale VALUES (4, '2030-01-01', 'd'), (5, "
                "'2030-01-03', 'e')");
    assert_mentions(copy_refused("--query", totals, "--as", "totals")->err, "--append", "--upsert");
    copy_with("--query", totals, "--as", "totals", "--upsert");
    assert_rows(target, "SELECT day, n FROM totals ORDER BY day", "2030-01-01|3;2030-01-02|1;2030-01-03|1");
    assert_mentions(verify_with(FOUND, "--query", totals, "--as", "totals")->out, "extra", "2030-01-02");
    copy_with("--query", totals, "--as", "totals", "--replace");
    verify_with(DONE, "--query", totals, "--as", "totals");
}

SCENARIO(a_bad_query_is_refused_and_writes_nothing, ANY, NONE)
{
    static const char *const bad[][2] = {
        {"SELECT nowhere FROM item", "nowhere"},          {"SELECT id, label AS id FROM item", "id"},
        {"SELECT 1 AS a; DELETE FROM item", "semicolon"}, {"SELECT 1 AS a) AS x, (SELECT 2", "parenthesis"},
        {"DELETE FROM item RETURNING id", "query"},       {";", "empty"}};
    create_items(source, 3);
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_mentions(refused("copy", source->name, "new.db", "--query", bad[i][0], "--as", "t")->err,
                        "DPR0230", bad[i][1]);
    malformed("copy", source->name, "new.db", "--query", "SELECT 1");
    malformed("copy", source->name, "new.db", "--as", "t");
    malformed("copy", source->name, "new.db", "item", "--query", "SELECT 1", "--as", "t");
    malformed("copy", source->name, "new.db", "--append", "--upsert");

    dpr(DONE, "copy", source->name, source->name, "--query", "SELECT id + 3 AS id, label FROM item", "--as",
        "item", "--append");
    assert_rows(source, "SELECT count(*), max(id) FROM item", "6|6");
}

SCENARIO(a_query_is_evaluated_once_for_each_value, SQLITE, SQLITE)
{
    create_items(source, 200);
    copy_with("--query", "SELECT CASE WHEN random() < 0 THEN 1 ELSE 'a' END AS v FROM item", "--as", "t");
    assert_rows(target, "SELECT DISTINCT quote(v) FROM t ORDER BY 1", "'a';1");
}

SCENARIO(a_query_brings_text_where_the_target_lacks_its_type, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TYPE mood AS ENUM ('glad')");
    copy_with("--query", "SELECT 'glad'::mood AS m, ARRAY[1] AS a, 1.50 AS d, NULL AS n", "--as", "t");
    assert_rows(target, "SELECT m, pg_typeof(m), a[1], d::text, n FROM t", "glad|text|1|1.50|<null>");
}

SCENARIO(append_adds_rows_and_overwrites_none, ANY, ANY)
{
    sql(source, "CREATE TABLE log (x integer); INSERT INTO log VALUES (1), (1);"
                "CREATE TABLE item (id integer PRIMARY KEY, label text); INSERT INTO item VALUES (1, 'a');"
                "CREATE TABLE node (id integer PRIMARY KEY, up integer REFERENCES node (id));"
                "INSERT INTO node VALUES (1, NULL)");
    copy_with("--append");
    assert_mentions(copy_refused("log", "item", "--append")->err, "item", "id=1", "--upsert");
    assert_mentions(copy_refused("log", "node", "--append")->err, "node", "id=1", "--upsert");
    assert_mentions(check_with(FOUND, "--append", "--check"), "item", "node", "id=1", "--upsert");

    sql(source, "UPDATE item SET id = 2; UPDATE node SET id = 3; INSERT INTO node VALUES (2, 3)");
    copy_with("--append");
    assert_rows(target, "SELECT count(*) FROM log", "4");
    assert_rows(target, "SELECT * FROM item ORDER BY id", "1|a;2|a");
    assert_rows(target, "SELECT * FROM node ORDER BY id", "1|<null>;2|3;3|<null>");
}

SCENARIO(upsert_updates_and_adds_and_deletes_nothing, ANY, ANY)
{
    set_env("DPR_BATCH_ROWS", "2");
    sql(source,
        "CREATE TABLE seat (id integer PRIMARY KEY, code varchar(9));"
        "INSERT INTO seat VALUES (1, 'b'), (2, 'a'), (3, 'c'), (5, 'e'); CREATE TABLE log (x integer)");
    sql(target, "CREATE TABLE seat (id integer PRIMARY KEY, code varchar(9) UNIQUE, own integer);"
                "INSERT INTO seat VALUES (1, 'a', 10), (2, 'b', 20), (3, 'c', 30), (4, 'd', 40)");
    assert_mentions(copy_refused("--upsert")->err, "log", "--key");
    assert_mentions(copy_with("seat", "--upsert")->out, "\t1\t2\t0");
    assert_rows(target, "SELECT * FROM seat ORDER BY id", "1|b|10;2|a|20;3|c|30;4|d|40;5|e|<null>");

    copy_with("--query", "SELECT 'd' AS code, 41 AS own, 4 AS id", "--as", "seat", "--upsert", "--key",
              "code");
    assert_rows(target, "SELECT own FROM seat WHERE id = 4", "41");
    assert_mentions(
        copy_refused("--query", "SELECT 1 AS id, 2 AS own", "--as", "seat", "--upsert", "--key", "own")->err,
        "unique index");
    /* One of the two is what the target has already. */
    static const char twice[] = "SELECT 3 AS id, 'c' AS code UNION ALL SELECT 3, 'z'";
    assert_mentions(copy_refused("--query", twice, "--as", "seat", "--upsert")->err, "two rows", "id=3");
    assert_mentions(check_with(FOUND, "--query", twice, "--as", "seat", "--upsert", "--check"), "another row",
                    "id=3");
}

SCENARIO(upsert_does_not_take_one_key_for_another, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE who (name text PRIMARY KEY, n integer); INSERT INTO who VALUES ('bob', 2)");
    sql(target, "CREATE TABLE who (name text COLLATE NOCASE PRIMARY KEY, n integer); INSERT INTO who VALUES "
                "('Bob', 1)");
    assert_mentions(copy_refused("--upsert")->err, "name='bob'", "one");
}

/* Each run of the same job must find the table as the one before has left it. */
static int count_winners(const char *const *words)
{
    Process *jobs[3];
    int winners = 0;
    for (size_t i = 0; i < LENGTH(jobs); i++)
        jobs[i] = start_program(words, "");
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        eventually(has_ended(jobs[i]));
        if (jobs[i]->status != DONE)
            assert_mentions(jobs[i]->err, "DPR0204");
        winners += jobs[i]->status == DONE;
    }
    return winners;
}

#define race(...) count_winners(DPR_WORDS("copy", source->name, target->name, __VA_ARGS__))

SCENARIO(jobs_on_one_table_take_turns, SQLITE, ANY)
{
    sql(source, "CREATE TABLE log (x integer); CREATE TABLE other (x integer)");
    fill(source, "log", 4000, "n");
    sql(target, "CREATE TABLE there (x integer)");
    assert_int_equal(race("log=made"), 1);
    assert_int_equal(race("log=added", "--append"), 3);
    assert_rows(target, "SELECT (SELECT count(*) FROM made), (SELECT count(*) FROM added)", "4000|12000");

    copy_with("other=shared", "--tag", "shop=0");
    assert_int_equal(race("log=shared", "--tag", "shop=1"), 1);
    assert_int_equal(race("log=shared", "--tag", "shop=2", "--replace"), 3);
    assert_rows(target, "SELECT shop, count(*) FROM shared GROUP BY shop ORDER BY shop", "1|4000;2|4000");
}

SCENARIO(only_jobs_on_the_same_rows_wait, SQLITE, POSTGRESQL)
{
    create_items(source, 2);
    sql(target, "CREATE TABLE item (shop integer, id integer, label text, PRIMARY KEY (shop, id))");
    Db *holder = connect_as(target, NULL);
    sql(holder, "BEGIN; INSERT INTO item VALUES (1, 2, 'in the way')");
    Process *first = dpr_in_background("copy", source->name, target->name, "--tag", "shop=1");
    while_running(first, yields(target, "SELECT count(*) FROM pg_locks WHERE NOT granted", "1"));

    copy_with("--tag", "shop=2");
    Process *second = dpr_in_background("copy", source->name, target->name, "--tag", "shop=1", "--replace");
    while_running(second, yields(target,
                                 "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%advisory%' AND "
                                 "application_name = 'dpr'",
                                 "1"));
    assert_mentions(stop_with(second, SIGINT, FAILED)->err, "DPR0004");
    sql(holder, "ROLLBACK");
    finish(first, DONE);
    assert_rows(target, "SELECT count(*) FROM item", "4");
}

SCENARIO(check_passes_what_a_copy_takes, ANY, ANY)
{
    create_shop(source);
    assert_mentions(check_with(DONE, "--check"), "0 findings", "3 tables");
    dpr(DONE, "copy", source->name, "new.db", "--check");
    assert_false(file_exists("new.db"));
    copy();
    assert_mentions(check_with(FOUND, "--check"), "3 findings", "rows already", "--replace");
    check_with(DONE, "--check", "--replace");
    check_with(DONE, "--check", "--upsert");
}

SCENARIO(check_lists_all_that_would_not_fit, ANY, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE t (id integer PRIMARY KEY, word text, n integer, feeling text);"
        "INSERT INTO t VALUES (1, 'ok', 1, 'glad'), (2, 'too long', NULL, 'glad'), (3, 'ok', 70000, 'glad'),"
        " (4, 'ok', -1, 'glad'), (5, 'ok', 1, 'bored');"
        "CREATE TABLE wide (a integer, lacking integer); CREATE TABLE many (word text)");
    fill(source, "many", 30, "'word ' || n");
    sql(target, "CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE wide (a integer); CREATE TABLE many (word "
                "varchar(3));"
                "CREATE TABLE t (id integer PRIMARY KEY, word varchar(3), n smallint NOT NULL CHECK (n > 0), "
                "feeling mood)");
    const char *found = check_with(FOUND, "--check");
    assert_mentions(found, "7 findings", "lacking", "word\tid=2\t'too long'", "--cast 't.word=varchar(3)'",
                    "n\tid=2\tNULL", "n\tid=3\t70000", "out of range", "id=4", "CHECK", "id=5", "bored",
                    "many\tword\t30\t", "word 20");
    assert_omits(found, "id=1", "word 21");
    assert_mentions(check_with(FOUND, "--check", "--cast", "*.word=varchar(3)"), "5 findings");
}

SCENARIO(check_knows_the_table_that_would_be_created, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, n integer, s text);"
                "INSERT INTO t VALUES (1, 'n/a', 'a'), (2, 2, CAST(x'610062' AS text));"
                "CREATE TABLE k (at timestamp PRIMARY KEY); INSERT INTO k VALUES ('2030-01-01 10:00'), "
                "('2030-01-01T10:00')");
    assert_mentions(check_with(FOUND, "--check"), "2 findings", "DPR0209", "NUL", "id=2", "t.s=text",
                    "another row");
    check_with(DONE, "--check", "--cast", "t.s=bytes", "--cast", "k.at=text");
    copy_with("--cast", "t.s=bytes", "--cast", "k.at=text");
    assert_rows(target, "SELECT n, s FROM t ORDER BY id", "n/a|<x61>;2|<x610062>");
}
