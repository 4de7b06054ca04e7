/* A PostgreSQL target refuses no row that its source has accepted, and computes no other values for it. */
#include "tests/support/scenario.h"

static void assert_arrives_without(const char *change, const char *constraint)
{
    sql(connect_as(source, NULL), change);
    assert_mentions(all_output(apply_once(DONE)), constraint);
    assert_same_tables(source, target);
}

static void define_limit(int limit)
{
    sql(source, text("CREATE OR REPLACE FUNCTION is_small(n integer) RETURNS boolean IMMUTABLE LANGUAGE sql"
                     " AS 'SELECT n < %d'",
                     limit));
}

SCENARIO(a_check_that_depends_on_more_than_its_row_is_dropped_when_it_refuses, POSTGRESQL, POSTGRESQL)
{
    define_limit(10);
    sql(source,
        "CREATE DOMAIN small AS integer CHECK (is_small(VALUE));"
        "CREATE TABLE visit (id integer PRIMARY KEY CHECK (id > 0), a small, b integer CHECK (is_small(b)),"
        " at timestamptz CHECK (extract(hour FROM at) = 9), since timestamptz CHECK (since >= now()))");
    replicate();
    assert_arrives_without("INSERT INTO visit (id, since) VALUES (1, now())", "now()");
    assert_arrives_without(
        "SET TimeZone = 'Etc/GMT-9'; INSERT INTO visit (id, at) VALUES (2, '2026-01-01 09:00')", "hour");
    define_limit(100);
    assert_arrives_without("INSERT INTO visit (id, a, b) VALUES (3, 50, 50)", "the domain small");
    assert_rejects(target, "INSERT INTO visit (id) VALUES (0)", "visit_id_check");

    sql(target, "ALTER TABLE visit ADD CONSTRAINT own CHECK (id < 9)");
    sql(source, "INSERT INTO visit (id) VALUES (9)");
    assert_mentions(cycle_stops()->err, "own");
}

SCENARIO(a_refresh_brings_rows_that_are_older_than_their_constraints, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE old (id integer PRIMARY KEY, n integer, m integer); INSERT INTO old VALUES (1, "
                "-1, NULL);"
                "ALTER TABLE old ADD CHECK (n > 0) NOT VALID");
    if (postgresql_version() >= 18)
        sql(source, "ALTER TABLE old ADD NOT NULL m NOT VALID");
    replicate();
    sql(target, "DELETE FROM old");
    request_refresh();
    assert_mentions(all_output(apply_once(DONE)), "n > 0");
    assert_same_tables(source, target);
}

SCENARIO(rows_arrive_that_were_written_past_a_foreign_key, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE parent (id integer PRIMARY KEY);"
                "CREATE TABLE child (id integer PRIMARY KEY, parent integer REFERENCES parent)");
    replicate();
    sql(connect_as(source, "postgres"),
        "SET session_replication_role = replica; INSERT INTO child VALUES (1, 404)");
    assert_mentions(all_output(apply_once(DONE)), "rows of the source break it");
    assert_same_tables(source, target);
}

SCENARIO(a_copy_lists_the_foreign_keys_that_rows_break, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE parent (code varchar(9) COLLATE \"C\" PRIMARY KEY, "
        "id bigint, mood mood, UNIQUE (id, mood));"
        "CREATE TABLE broken (code varchar(9) COLLATE \"POSIX\" REFERENCES parent);"
        "CREATE TABLE sound (id integer, mood mood, FOREIGN KEY (id, mood) REFERENCES parent (id, mood));"
        "CREATE TABLE heir () INHERITS (sound); INSERT INTO heir VALUES (404, 'sad');"
        "INSERT INTO parent VALUES ('a', 1, 'sad'); INSERT INTO sound VALUES (1, 'sad'), (2, NULL)");
    sql(connect_as(source, "postgres"),
        "SET session_replication_role = replica; INSERT INTO broken VALUES ('b')");
    const char *report = all_output(copy_with("--exclude", "heir"));
    assert_mentions(report, "broken: the foreign key");
    assert_omits(report, "sound: the foreign key");
    assert_rows(target, "SELECT * FROM broken", "b");
}

SCENARIO_SINCE(a_key_that_the_source_weakens_refuses_no_row, POSTGRESQL, POSTGRESQL, 15)
{
    sql(source, "CREATE TABLE parent (a integer, b integer, PRIMARY KEY (a, b));"
                "CREATE TABLE child (id integer PRIMARY KEY, a integer, b integer, code text,"
                " CONSTRAINT one UNIQUE NULLS NOT DISTINCT (code), CONSTRAINT tie FOREIGN KEY (a, b) "
                "REFERENCES parent MATCH FULL);"
                "INSERT INTO child (id) VALUES (1)");
    replicate();
    assert_arrives_without("ALTER TABLE child DROP CONSTRAINT one, ADD CONSTRAINT one UNIQUE (code);"
                           "INSERT INTO child (id) VALUES (2)",
                           "one");
    assert_arrives_without(
        "ALTER TABLE child DROP CONSTRAINT tie, ADD CONSTRAINT tie FOREIGN KEY (a, b) REFERENCES parent;"
        "INSERT INTO child (id, a) VALUES (3, 1)",
        "foreign key");
}

SCENARIO_SINCE(a_foreign_key_may_stop_being_enforced, POSTGRESQL, ANY, 18)
{
    sql(source,
        "CREATE TABLE parent (id integer PRIMARY KEY);"
        "CREATE TABLE child (id integer PRIMARY KEY, parent integer CONSTRAINT tie REFERENCES parent)");
    replicate();
    assert_arrives_without(
        "ALTER TABLE child ALTER CONSTRAINT tie NOT ENFORCED; INSERT INTO child VALUES (1, 404)",
        "foreign key");
}

SCENARIO(children_by_inheritance_follow_their_parent, POSTGRESQL, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE c (id integer PRIMARY KEY, n integer NOT NULL CHECK (n > 0));"
        "CREATE TABLE b () INHERITS (c); CREATE TABLE a () INHERITS (b); INSERT INTO a VALUES (1, 1)");
    replicate();
    sql(source, "ALTER TABLE c DROP CONSTRAINT c_n_check, ALTER n DROP NOT NULL, ADD x integer;"
                "INSERT INTO a VALUES (2, -1, 2), (3, NULL, 3)");
    apply_once(DONE);
    sql(source,
        "ALTER TABLE c RENAME x TO y; ALTER TABLE c ALTER n TYPE bigint; INSERT INTO a VALUES (4, 1e10, 4)");
    apply_once(DONE);
    assert_same_rows(source, "SELECT id, n, y FROM c", target, "SELECT id, n, y FROM c");
}

SCENARIO(a_generated_column_keeps_the_sources_values_when_its_function_is_replaced, POSTGRESQL, POSTGRESQL)
{
    define_limit(10);
    sql(source,
        "CREATE TABLE size (id integer PRIMARY KEY, small boolean GENERATED ALWAYS AS (is_small(id)) STORED);"
        "INSERT INTO size VALUES (20)");
    replicate();
    assert_rejects(target, "UPDATE size SET small = true", "generated");
    define_limit(100);
    assert_arrives_without("INSERT INTO size VALUES (30)", "small is no longer generated");
    assert_rows(target, "SELECT * FROM size ORDER BY id", "20|0;30|1");

    Db *third = new_database(&postgresql_engine, "third");
    assert_mentions(all_output(dpr(DONE, "copy", source->name, third->name)), "is_small(id)");
    assert_rows(third, "SELECT * FROM size ORDER BY id", "20|0;30|1");
}

SCENARIO_SINCE(a_stored_column_follows_its_new_expression, POSTGRESQL, POSTGRESQL, 17)
{
    sql(source, "CREATE TABLE n (id integer PRIMARY KEY, more integer GENERATED ALWAYS AS (id * 2) STORED);"
                "INSERT INTO n VALUES (5)");
    replicate();
    assert_arrives_without("ALTER TABLE n ALTER more SET EXPRESSION AS (id * 3); INSERT INTO n VALUES (6)",
                           "more is no longer generated");
}

SCENARIO(a_generated_column_keeps_its_values_under_another_locale, POSTGRESQL, POSTGRESQL)
{
    Db *admin = connect_as(source, "postgres");
    sql(admin, "CREATE DATABASE cased OWNER app TEMPLATE template0 LC_CTYPE 'C.UTF-8'");
    const char *cased = text("postgresql://app@127.0.0.1:%s/cased", source->port);
    sql(source, "CREATE TABLE word (body text, loud text GENERATED ALWAYS AS (upper(body)) STORED,"
                " size integer GENERATED ALWAYS AS (length(body)) STORED); INSERT INTO word VALUES ('café')");
    const char *report = all_output(dpr(DONE, "copy", source->name, cased));
    assert_mentions(report, "upper(body)", "locale");
    assert_omits(report, "length(body)");
    assert_mentions(dpr(DONE, "sql", cased, "SELECT loud FROM word")->out, "CAFé");
    dpr(DONE, "verify", source->name, cased);
    sql(admin, "DROP DATABASE cased WITH (FORCE)");
}

SCENARIO(a_generated_column_is_plain_unless_its_functions_are_self_contained, POSTGRESQL, POSTGRESQL)
{
    define_limit(10);
    sql(source,
        "CREATE FUNCTION wrapped(n integer) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT is_small(n)';"
        "CREATE OPERATOR @@@ (RIGHTARG = integer, FUNCTION = is_small);"
        "CREATE FUNCTION operated(n integer) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT @@@ n';"
        "CREATE FUNCTION day_of(t timestamptz) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT $1::text';"
        "CREATE FUNCTION own(n integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT n + 1';"
        "CREATE FUNCTION pure(n integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql"
        " AS 'BEGIN RETURN abs(n) * $1 * 2; END';"
        "CREATE TABLE size (id integer PRIMARY KEY, at timestamptz DEFAULT now(),"
        " a boolean GENERATED ALWAYS AS (wrapped(id)) STORED,"
        " b boolean GENERATED ALWAYS AS (operated(id)) STORED,"
        " c text GENERATED ALWAYS AS (day_of(at)) STORED, d integer GENERATED ALWAYS AS (own(id)) STORED,"
        " e integer GENERATED ALWAYS AS (pure(id)) STORED)");
    sql(target, "CREATE FUNCTION own(n integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT n + 2'");
    const char *report = all_output(replicate());
    assert_mentions(report, "wrapped(id)", "operated(id)", "day_of(at)", "own(id)");
    assert_omits(report, "pure(id)");
    assert_arrives_without("ALTER TABLE size ADD f boolean GENERATED ALWAYS AS (wrapped(id + 1)) STORED",
                           "f is new");

    define_limit(100);
    sql(connect_as(source, NULL), "SET TimeZone = 'Etc/GMT-9'; INSERT INTO size (id) VALUES (30)");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_rows(target, "SELECT a, b, d, e, f FROM size", "1|1|31|1800|1");
}

static void create_domains_that_forbid_null(void)
{
    sql(source,
        "CREATE DOMAIN score AS integer NOT NULL CHECK (VALUE > 0); CREATE DOMAIN top AS score;"
        "CREATE DOMAIN code AS text CHECK (VALUE IS NOT NULL); CREATE DOMAIN kept AS integer NOT NULL;"
        "CREATE TABLE game (id integer PRIMARY KEY, score top, code code, kept kept);"
        "CREATE TABLE later (id integer PRIMARY KEY, code code); INSERT INTO later VALUES (1, 'a')");
}

/* The server does not check a NULL that has the domain's type already. */
static const char insert_unchecked_nulls[] =
    "INSERT INTO game VALUES (1, (SELECT score FROM game), (SELECT code FROM game), 1)";

SCENARIO(a_copy_brings_nulls_that_their_domains_forbid, POSTGRESQL, POSTGRESQL)
{
    create_domains_that_forbid_null();
    sql(source, insert_unchecked_nulls);
    sql(source, "CREATE DOMAIN inner_one AS integer NOT NULL; CREATE TYPE pair AS (n inner_one, k kept);"
                "CREATE TABLE nest (pairs pair[]); INSERT INTO nest VALUES ('{NULL}'),"
                " (ARRAY[ROW((SELECT 1::inner_one WHERE false), 1)::pair])");
    const char *report = all_output(copy());
    assert_mentions(report, "NOT NULL of the domain score", "of the domain code", "of the domain inner_one");
    assert_omits(report, "domain kept");
    assert_same_tables(source, target);
    assert_rejects(target, "INSERT INTO game VALUES (2, 0, 'a', 1)", "score_check");
    assert_rejects(target, "INSERT INTO game VALUES (2, 1, 'a', NULL)", "kept");
}

SCENARIO(a_change_brings_nulls_that_their_domains_forbid, POSTGRESQL, POSTGRESQL)
{
    create_domains_that_forbid_null();
    replicate();
    assert_arrives_without(insert_unchecked_nulls, "NOT NULL of the domain score");
    assert_rejects(target, "INSERT INTO game VALUES (2, 1, 'a', NULL)", "kept");
}

SCENARIO_SINCE(another_database_collation_is_listed, POSTGRESQL, POSTGRESQL, 15)
{
    Db *admin = connect_as(source, "postgres");
    sql(admin, "CREATE DATABASE sorted OWNER app TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv'");
    const char *sorted = text("postgresql://app@127.0.0.1:%s/sorted", source->port);
    sql(source, "CREATE TABLE word (body text, code text COLLATE \"C\"); CREATE TABLE tally (n integer)");
    const char *there = all_output(dpr(DONE, "copy", source->name, sorted));
    const char *back = all_output(dpr(DONE, "copy", sorted, target->name));
    const char *away = all_output(dpr(DONE, "copy", sorted, new_database(&sqlite_engine, "third")->name));
    sql(admin, "DROP DATABASE sorted WITH (FORCE)");
    assert_mentions(there, "word: the database collation C of body (the target sorts text by sv (ICU))");
    assert_omits(there, "tally: the database collation");
    assert_mentions(back, "the database collation sv (ICU) of body (the target sorts text by C)");
    assert_mentions(away, "the database collation sv (ICU) of body (the target sorts text by code point)");
}

SCENARIO_SINCE(a_function_with_a_standard_body_may_be_self_contained, POSTGRESQL, POSTGRESQL, 14)
{
    sql(source, "CREATE FUNCTION pure(n integer) RETURNS integer IMMUTABLE RETURN abs(n) * 2;"
                "CREATE FUNCTION wrapped(n integer) RETURNS integer IMMUTABLE RETURN pure(n);"
                "CREATE TABLE size (id integer, a integer GENERATED ALWAYS AS (pure(id)) STORED,"
                " b integer GENERATED ALWAYS AS (wrapped(id)) STORED); INSERT INTO size VALUES (1)");
    const char *report = all_output(copy());
    assert_mentions(report, "wrapped(id)");
    assert_omits(report, "pure(id)");
}
