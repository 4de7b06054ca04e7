/* A new column on another engine takes what its source's type takes: no less, and no more. */
#include "tests/support/scenario.h"

typedef struct {
    const char *type;
    const char *least; /* two values at the ends of its range */
    const char *most;
    const char *beyond; /* one that it does not take */
} Sample;

static const Sample of_mariadb[] = {
    {"tinyint", "-128", "127", "128"},
    {"tinyint unsigned", "0", "255", "-1"},
    {"smallint", "-32768", "32767", "32768"},
    {"smallint unsigned", "0", "65535", "65536"},
    {"mediumint", "-8388608", "8388607", "8388608"},
    {"int unsigned", "0", "4294967295", "4294967296"},
    {"bigint unsigned", "0", "9223372036854775807", "-1"},
    {"year", "0", "2155", "1900"},
    {"bit(3)", "0", "7", "8"},
    {"decimal(5,2) unsigned", "0", "999.99", "-0.01"},
    {"decimal(15,2)", "-9999999999999.99", "0.07", "10000000000000"},
    {"decimal(30,10)", "-99999999999999999999.9999999999", "0.0000000001", "'NaN'"},
    {"double", "-1e308", "1e-300", "'NaN'"},
    {"float(7,2)", "-99999.99", "0.01", "1.234"},
    {"double(15,3)", "-0.001", "999999999999.999", "0.0001"},
    {"date", "'0001-01-01'", "'9999-12-31'", "'10000-01-01'"},
    {"datetime", "'0001-01-01 00:00:00'", "'9999-12-31 23:59:59'", "'infinity'"},
    {"TIMESTAMP(2) NULL", "'1970-01-01 00:00:00.5'", "'2038-01-19 03:14:07.99'",
     "'1969-12-31 00:00:00+00:00'"},
    {"enum('a', 'it''s', '🦉')", "'it''s'", "'🦉'", "'A'"},
    {"set('a', 'b.', 'c')", "''", "'a,b.,c'", "'c,a'"},
    {"varchar(3)", "''", "'🦉🦉🦉'", "'abcd'"},
    {"char(3)", "''", "'abc'", "'a '"},
    {"tinytext", "''", "repeat('x', 255)", "replace('xxxxxxxxxxxxxxxx', 'x', 'éééééééé')"},
    {"varchar(3) CHARACTER SET utf8mb3", "'é'", "'漢'", "'🦉'"},
    {"varchar(3) CHARACTER SET latin1", "']^-'", "'é€ÿ'", "'Ł'"},
    {"varchar(3) CHARACTER SET ascii", "''", "'~'", "'é'"},
    {"binary(2)", "x'0000'", "x'ffff'", "{x}'00'"},
    {"varbinary(2)", "x''", "x'ffff'", "{x}'000000'"},
};

static const Sample of_postgresql[] = {
    {"boolean", "false", "true", "2"},
    {"smallint", "-32768", "32767", "32768"},
    {"integer", "-2147483648", "2147483647", "'many'"},
    {"numeric(4,1)", "-999.9", "999.9", "1000"},
    {"varchar(3)", "''", "'🦉🦉🦉'", "'abcd'"},
    {"mood", "'sad'", "'glad'", "'Glad'"},
};

static void check_samples(const Sample *samples, size_t count)
{
    Builder *columns = builder_open();
    Builder *least = builder_open();
    Builder *most = builder_open();
    for (size_t i = 0; i < count; i++) {
        fprintf(columns->out, ", c%zu %s", i, samples[i].type);
        fprintf(least->out, ", %s", samples[i].least);
        fprintf(most->out, ", %s", samples[i].most);
    }
    sql(source, text("CREATE TABLE t (id integer PRIMARY KEY%s); INSERT INTO t VALUES (1%s);"
                     "INSERT INTO t (id) VALUES (3)",
                     builder_close(columns), builder_close(least)));
    replicate_with("t");
    sql(source, text("INSERT INTO t VALUES (2%s)", builder_close(most)));
    apply_once(DONE);
    dpr(DONE, "verify", source->name, target->name);
    for (size_t i = 0; i < count; i++)
        if (!try_sql(target, text("UPDATE t SET c%zu = %s WHERE id = 3", i, samples[i].beyond)))
            give_up("the column for %s takes %s", samples[i].type, samples[i].beyond);
}

SCENARIO(a_column_takes_what_mariadb_takes, MARIADB, NOT_MARIADB)
{
    check_samples(of_mariadb, LENGTH(of_mariadb));
}

SCENARIO(a_column_takes_what_postgresql_takes, POSTGRESQL, SQLITE | MARIADB)
{
    sql(source, "CREATE TYPE mood AS ENUM ('sad', 'glad')");
    check_samples(of_postgresql, LENGTH(of_postgresql));
    sql(source, "ALTER TYPE mood ADD VALUE 'calm'");
    sql(source, "UPDATE t SET c5 = 'calm'");
    apply_once(DONE);
    assert_rows(target, "SELECT DISTINCT c5 FROM t", "calm");
    assert_rejects(target, "UPDATE t SET c5 = 'wild'",
                   target->engine == &mariadb_engine ? "CONSTRAINT `t.c5`" : "dpr_limit_c5");
}

SCENARIO(what_a_default_gives_can_go_back, SERVERS, ANY)
{
    const bool mariadb = source->engine->id == MARIADB;
    sql(source, text("CREATE TABLE t (id integer PRIMARY KEY, a %s DEFAULT CURRENT_TIMESTAMP,"
                     " b timestamp(3) DEFAULT CURRENT_TIMESTAMP, c time(0) DEFAULT %s)",
                     mariadb ? "TIMESTAMP NULL" : "timestamptz(0)", mariadb ? "curtime()" : "LOCALTIME"));
    replicate();
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target, "INSERT INTO t (id) VALUES (1)");
    /* A server rounds the fraction, and SQLite's check refuses it. */
    try_sql(target, "INSERT INTO t (id, b) VALUES (2, '2020-01-01 00:00:00.12345')");
    dpr(DONE, "replicate", target->name, source->name, "--once");
    assert_rows(source, "SELECT count(a), count(b), count(c) FROM t WHERE id = 1", "1|1|1");
    dpr(DONE, "verify", target->name, source->name);
}

SCENARIO(floats_with_fixed_places_go_there_and_back, MARIADB, ANY)
{
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, d double(8,3), f float(7,2), e double(16,4));"
                "CREATE TABLE keyless (d double(8,3), tiny double(30,20)); INSERT INTO keyless VALUES "
                "(1.118, -1e-16), (-2.881, 0.1);"
                "CREATE TABLE keyed (d double(8,3) PRIMARY KEY, n int); INSERT INTO keyed VALUES (1.118, 1), "
                "(-2.881, 2);"
                "INSERT INTO t SELECT seq, (seq - 3e3) / 1000, (seq - 3e3) / 100, rand(1) * 1e9 FROM "
                "seq_1_to_6000_step_7");
    replicate();
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target, "UPDATE t SET id = -id; INSERT INTO t (id, d) VALUES (1, 1.118), (2, -2.881);"
                "DELETE FROM keyless WHERE d > 0; UPDATE keyed SET n = 3");
    dpr(DONE, "replicate", target->name, source->name, "--once");
    assert_rows(source, "SELECT concat(d) FROM t WHERE id > 0 ORDER BY id", "1.118;-2.881");
    dpr(DONE, "verify", target->name, source->name);
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(the_checks_follow_the_types_of_the_source, MARIADB, NOT_MARIADB)
{
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, e enum('a', 'b'), n tinyint, w varchar(2), at datetime,"
                " k tinyint unsigned); INSERT INTO t VALUES (1, 'a', 1, 'w', NULL, 200)");
    replicate();
    sql(source, "SET STATEMENT sql_mode = '' FOR INSERT INTO t (id, e) VALUES (2, 'none of them')");
    cycle();
    sql(source, "ALTER TABLE t RENAME COLUMN e TO f");
    apply_once(DONE);
    sql(source, "ALTER TABLE t MODIFY f enum('a', 'b', 'c'), MODIFY w varchar(4), ADD g enum('x');"
                "INSERT INTO t (id, f, w, g) VALUES (3, 'c', 'wide', 'x')");
    apply_once(DONE);
    sql(source,
        "DELETE FROM t WHERE id = 2; ALTER TABLE t MODIFY n mediumint, MODIFY at datetime(3), MODIFY k TEXT;"
        "INSERT INTO t (id, n, at, k) VALUES (4, 70000, '2020-01-01 00:00:00.125', 'word')");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_rejects(target, "UPDATE t SET f = 'd'", "dpr_limit_f");
    assert_rejects(target, "UPDATE t SET g = 'y'", "dpr_limit_g");
    assert_rejects(target, "UPDATE t SET n = 8388608", "dpr_limit_n");
}

SCENARIO(a_copy_keeps_only_the_labels, MARIADB, NOT_MARIADB)
{
    sql(source, "CREATE TABLE t (e enum('a', 'b'), n tinyint); INSERT INTO t VALUES ('a', 1)");
    copy();
    sql(target, "UPDATE t SET e = 'b', n = 999");
    assert_rejects(target, "UPDATE t SET e = 'c'", "dpr_limit_e");
}

SCENARIO(no_check_costs_a_foreign_key, POSTGRESQL, MARIADB)
{
    sql(source,
        "CREATE TABLE p (id integer PRIMARY KEY, day date UNIQUE);"
        "CREATE TABLE c (id integer PRIMARY KEY, p smallint REFERENCES p ON UPDATE CASCADE,"
        " day date REFERENCES p (day) ON DELETE SET NULL, q smallint REFERENCES p ON DELETE CASCADE);"
        "INSERT INTO p VALUES (1, NULL), (2, '2020-01-01'); INSERT INTO c VALUES (1, 1, '2020-01-01', NULL)");
    assert_omits(replicate()->err, "foreign key");
    sql(target, "UPDATE p SET id = 70000 WHERE id = 1; DELETE FROM p WHERE id = 2");
    assert_rows(target, "SELECT p FROM c WHERE day IS NULL", "70000");
    assert_rejects(target, "UPDATE c SET q = 70000", "dpr_limit_q");
}
