/* dpr diff, and what cutover, doctor, status and verify say of a target whose schema is not its source's. */
#include "tests/support/test_set.h"

static bool is(const Db *db, const Engine *engine)
{
    return db->engine == engine;
}

static void create_varied_tables(void)
{
    sql(source,
        "CREATE TABLE owner (id integer PRIMARY KEY, email text NOT NULL UNIQUE, note text DEFAULT 'it''s; "
        "\"x\"',"
        " born date DEFAULT '2020-02-03', seen timestamp DEFAULT CURRENT_TIMESTAMP, share real DEFAULT 0.1);"
        "CREATE TABLE pet (id bigint PRIMARY KEY, owner integer NOT NULL, name varchar(20) NOT NULL DEFAULT "
        "'',"
        " legs smallint DEFAULT -4, price decimal(8,2) DEFAULT 1.50, tame boolean DEFAULT true, story text,"
        " CONSTRAINT has_name CHECK (name IN ('', 'a', 'b')),"
        " CONSTRAINT of_owner FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE ON UPDATE "
        "RESTRICT);"
        "CREATE TABLE visit (pet bigint, day date, FOREIGN KEY (pet) REFERENCES pet (id) ON DELETE SET NULL);"
        "CREATE INDEX by_name ON pet (name DESC, legs); CREATE UNIQUE INDEX one_price ON pet (owner, price);"
        "INSERT INTO owner (id, email) VALUES (1, 'a@b'); INSERT INTO pet (id, owner) VALUES (1, 1)");
    if (is(source, &mariadb_engine))
        sql(source,
            "CREATE INDEX by_story ON pet (legs, story(9)); CREATE FULLTEXT INDEX words ON pet (story);"
            "CREATE TABLE own (id integer AUTO_INCREMENT PRIMARY KEY, size enum('s', 'm') DEFAULT 'm',"
            " n integer unsigned CHECK (n < 9), j json, twice integer AS (n * 2) STORED, b varbinary(4) "
            "DEFAULT x'00ff')");
    else
        sql(source, "CREATE INDEX by_story ON pet (legs, story); CREATE INDEX stories ON pet (story, legs);"
                    "CREATE INDEX by_lower ON owner (lower(email)); CREATE INDEX few ON pet (id) WHERE legs "
                    "IN (1, 2);"
                    "CREATE UNIQUE INDEX told ON pet (story) WHERE name = 'a'");
    if (is(source, &postgresql_engine))
        sql(source,
            "CREATE TYPE size AS ENUM ('s', 'm'); CREATE SEQUENCE ticket INCREMENT 5;"
            "CREATE TABLE own (id serial PRIMARY KEY, size size DEFAULT 'm', n bigint DEFAULT "
            "nextval('ticket'),"
            " j jsonb DEFAULT '{}', u uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now(),"
            " twice integer GENERATED ALWAYS AS (id * 2) STORED, UNIQUE (n) DEFERRABLE INITIALLY DEFERRED)");
    if (is(source, &sqlite_engine))
        sql(source,
            "CREATE TABLE own (id INTEGER PRIMARY KEY AUTOINCREMENT, anything, n integer, name TEXT COLLATE"
            " NOCASE UNIQUE, twice integer AS (id * 2) STORED, b blob DEFAULT x'00ff');"
            "INSERT INTO own (anything, n) VALUES (5, 'no number')");
}

#define diff_with(status, ...) dpr(status, "diff", source->name, target->name, __VA_ARGS__)

static void assert_no_difference(void)
{
    assert_string_equal(diff_with(DONE, NULL)->out, "");
}

static void run_in_own_client(const char *script)
{
    if (is(target, &sqlite_engine))
        sql(target, script);
    else
        finish(start_program(is(target, &postgresql_engine)
                                 ? WORDS(postgresql_program("psql"), "-Xq", "-vON_ERROR_STOP=1", target->name)
                                 : WORDS("/usr/bin/env", "mariadb", "--no-defaults", "--host=127.0.0.1",
                                         "--user=root", text("--port=%s", mariadb_port()), target->location),
                             script),
               DONE);
}

static const char *close_differences(void)
{
    const char *before = objects(target);
    const char *script = diff_with(FOUND, NULL)->out;
    assert_unchanged(before, objects(target));
    run_in_own_client(script);
    assert_no_difference();
    return script;
}

SCENARIO(a_new_copy_has_no_difference, ANY, ANY)
{
    create_varied_tables();
    copy_with(NULL);
    assert_no_difference();
    assert_string_equal(diff_with(DONE, "pet")->out, "");
    target = new_database(target->engine, "replicated");
    replicate_with(NULL);
    assert_no_difference();
    assert_string_equal(dpr(DONE, "diff", "--qual", "Q", "--control", target->name)->out, "");
}

SCENARIO(what_a_first_load_makes_in_another_form_is_no_difference, SERVERS, NONE)
{
    target = new_database(source->engine, "mirror");
    sql(source,
        is(source, &mariadb_engine)
            ? "CREATE TABLE t (ratio float DEFAULT 1.2345678, born TIMESTAMP(6) AS ROW START,"
              " died TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (born, died)) WITH SYSTEM VERSIONING"
            : "CREATE FUNCTION as_owner() RETURNS integer SECURITY DEFINER LANGUAGE sql AS 'SELECT 1';"
              "CREATE TABLE t (n integer DEFAULT as_owner() CHECK (n >= as_owner()))");
    copy_with(NULL);
    assert_no_difference();
}

SCENARIO(the_printed_sql_closes_every_difference, ANY, ANY)
{
    create_varied_tables();
    sql(target,
        "CREATE TABLE owner (id integer, email varchar(5), note text DEFAULT 'other', born date NOT NULL,"
        " spare integer, CONSTRAINT own_rule CHECK (spare > 0));"
        "CREATE TABLE pet (id integer PRIMARY KEY, owner integer DEFAULT 3, price decimal(5,1));"
        "CREATE UNIQUE INDEX by_name ON pet (price);"
        "INSERT INTO owner VALUES (1, 'a@b', 'x', '2020-01-01', 1); INSERT INTO pet VALUES (1, 1, 2)");
    assert_mentions(diff_with(FOUND, "owner", "--json")->out, "\"object\": \"default\"",
                    "\"kind\": \"extra\"");
    assert_mentions(close_differences(), "visit is missing", "pet lacks the column name", "pet has price as",
                    "owner differs in the default of note", "owner has the NOT NULL of born",
                    "the check own_rule", "owner lacks the primary key", "pet lacks the foreign key (owner)",
                    "has the column spare");
    assert_rows(target, "SELECT id, owner, legs FROM pet", "1|1|-4");
    assert_rejects(target, "INSERT INTO pet (id, owner) VALUES (2, 9)", "foreign key");
}

SCENARIO(sql_that_needs_values_first_is_a_comment, ANY, ANY)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL); INSERT INTO t VALUES (1, 5)");
    sql(target, "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)");
    const char *script = diff_with(FOUND, NULL)->out;
    assert_mentions(script, "lacks the NOT NULL of n. Once its rows have values");
    dpr_with_input(DONE, script, "sql", target->name);
    dpr(DONE, "verify", source->name, target->name, "--repair");
    close_differences();
}

SCENARIO(doctor_and_cutover_tell_of_differences_and_go_on, ANY, ANY)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, n integer); CREATE INDEX by_n ON t (n)");
    replicate();
    assert_omits(dpr(DONE, "doctor", target->name)->out, "DPR1701");
    sql(target, is(target, &mariadb_engine) ? "DROP INDEX by_n ON t" : "DROP INDEX by_n");
    assert_mentions(dpr(DONE, "doctor", target->name)->out, "DPR1701", "t lacks the index by_n",
                    "dpr diff --qual Q");
    assert_mentions(dpr(DONE, "cutover", source->name, target->name, "--rest", "0")->err, "DPR1701",
                    "t lacks the index by_n");
    close_differences();
}

/* Runs each command that follows "run: " in the output. */
static void run_advice(const char *output)
{
    for (const char *at = output; (at = strstr(at, "run: dpr "));) {
        at += strlen("run: dpr ");
        finish(start_program(
                   WORDS("/bin/sh", "-c", text("'%s' %.*s", dpr_program(), (int)strcspn(at, "\n"), at)), ""),
               DONE);
    }
}

SCENARIO(a_member_with_all_columns_says_which_it_lacks, ANY, ANY)
{
    create_items(source, 2);
    register_source(source, "item", "");
    const TestSet *set = test_set_open("A", source, target);
    sql(target, "CREATE TABLE mine (id bigint PRIMARY KEY, label text)");
    test_set_add(set, "item", "whole", "");
    test_set_add(set, "item", "mine", "CRTTGTTBL(*NO)");
    test_set_add(set, "item", "listed", "COLUMN(id label)");
    test_set_apply(set, DONE);

    sql(source, is(source, &mariadb_engine) ? "ALTER TABLE item ADD `Net Price` integer DEFAULT 3"
                                            : "ALTER TABLE item ADD \"Net Price\" integer DEFAULT 3");
    const char *outputs[] = {dpr(DONE, "status", target->name)->out, test_set_apply(set, DONE)->err,
                             dpr(DONE, "status", target->name, "--json")->out,
                             dpr(DONE, "doctor", target->name)->out,
                             dpr(DONE, "verify", "--qual", set->qualifier, "--control", target->name)->err};
    for (size_t i = 0; i < LENGTH(outputs); i++) {
        assert_mentions(outputs[i], "whole lacks its source's column Net Price", "mine lacks",
                        "dpr member alter");
        assert_omits(outputs[i], "listed lacks");
    }
    run_advice(outputs[0]);
    assert_omits(test_set_apply(set, DONE)->err, "DPR1703");
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT * FROM whole");
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT * FROM mine");

    sql(source, "ALTER TABLE item ADD later integer");
    dpr(DONE, "member", "alter", "mine", set->qualifier, set->set, "--control", target->name, "--columns",
        "id,label");
    const Process *cycle = test_set_apply(set, DONE);
    assert_mentions(cycle->err, "whole lacks its source's column later");
    assert_omits(cycle->err, "mine lacks");
}
