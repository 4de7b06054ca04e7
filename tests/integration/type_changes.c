/* Changes inside the type of a PostgreSQL column, and columns that the server computes as they are read. */
#include "tests/support/scenario.h"

static bool is_postgresql(const Db *db)
{
    return db->engine->id == POSTGRESQL;
}

static void alter_and_go_on(const char *alteration, const char *write)
{
    sql(source, alteration);
    cycle_with_refresh();
    sql(source, write);
    cycle();
}

SCENARIO(a_composite_type_is_followed, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TYPE addr AS (street text, zip numeric(5,0), city text); CREATE TYPE \"Kind\" AS ENUM "
        "('flat');"
        "CREATE TABLE person (id integer PRIMARY KEY, home addr); CREATE TABLE keyless (home addr);"
        "INSERT INTO person VALUES (1, '(Elm,123,Ulm)'); INSERT INTO keyless VALUES ('(Oak,4,Bath)')");
    replicate();
    alter_and_go_on("INSERT INTO person VALUES (2, '(Ash,5,Rome)'); ALTER TYPE addr DROP ATTRIBUTE zip",
                    "INSERT INTO person VALUES (3, '(Yew,Oslo)')");
    alter_and_go_on(
        "ALTER TYPE addr ADD ATTRIBUTE \"a, b\" \"Kind\"; UPDATE person SET home.\"a, b\" = 'flat'",
        "DELETE FROM keyless");
    alter_and_go_on(
        "ALTER TYPE addr RENAME ATTRIBUTE street TO x; ALTER TYPE addr RENAME ATTRIBUTE city TO street;"
        "ALTER TYPE addr RENAME ATTRIBUTE x TO city",
        "UPDATE person SET home.street = 'Fir' WHERE id = 1");
    if (is_postgresql(target))
        assert_rows(target, "SELECT (home).street, (home).city FROM person WHERE id = 1", "Fir|Elm");
    alter_and_go_on("ALTER TYPE addr DROP ATTRIBUTE \"a, b\", ADD ATTRIBUTE \"a, b\" \"Kind\"",
                    "DELETE FROM person WHERE id = 1");
    alter_and_go_on("ALTER TYPE addr DROP ATTRIBUTE city, ADD ATTRIBUTE city integer",
                    "UPDATE person SET home.city = 7");
    alter_and_go_on("ALTER TYPE addr ADD ATTRIBUTE brief text; UPDATE person SET home.brief = 'b';"
                    "ALTER TYPE addr DROP ATTRIBUTE brief",
                    "DELETE FROM person WHERE id = 2");
}

SCENARIO(a_change_at_any_depth_of_a_type_is_followed, POSTGRESQL, ANY)
{
    sql(source, "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE inner_one AS (mood mood, n integer);"
                "CREATE DOMAIN inners AS inner_one[]; CREATE DOMAIN again AS inners; CREATE TYPE outer_one "
                "AS (list again);"
                "CREATE TABLE deep (id integer PRIMARY KEY, nest outer_one[]); CREATE TABLE plain (mood mood "
                "PRIMARY KEY);"
                "INSERT INTO deep VALUES (1, ARRAY[ROW(ARRAY['(sad,1)'::inner_one])::outer_one]);"
                "INSERT INTO plain VALUES ('sad')");
    replicate();
    alter_and_go_on("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
                    "INSERT INTO deep SELECT 2, nest FROM deep");
    if (is_postgresql(target))
        assert_rows(target, "SELECT enum_range(NULL::mood)", "{blue,glad}");
    alter_and_go_on("ALTER TYPE inner_one DROP ATTRIBUTE n", "DELETE FROM deep WHERE id = 1");
    sql(source, "ALTER TYPE mood ADD VALUE 'calm'");
    sql(source, "INSERT INTO deep VALUES (3, ARRAY[ROW(ARRAY['(calm)'::inner_one])::outer_one])");
    cycle();
    alter_and_go_on("ALTER TYPE mood RENAME VALUE 'glad' TO 'brief'; INSERT INTO plain VALUES ('brief');"
                    "ALTER TYPE mood RENAME VALUE 'brief' TO 'glad'",
                    "DELETE FROM plain WHERE mood = 'blue'");

    sql(source, "INSERT INTO plain VALUES ('calm'); ALTER TYPE mood RENAME TO humour; DELETE FROM plain "
                "WHERE mood = 'glad'");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_renamed_label_inside_a_range_is_followed, POSTGRESQL, SQLITE)
{
    sql(source,
        text("CREATE TYPE size AS ENUM ('s', 'm', 'l'); CREATE TYPE size_range AS RANGE (subtype = size);"
             "CREATE TABLE rack (id integer PRIMARY KEY, fits %s); INSERT INTO rack VALUES (1, '%s')",
             postgresql_version() >= 14 ? "size_multirange" : "size_range",
             postgresql_version() >= 14 ? "{[s,l)}" : "[s,l)"));
    replicate();
    alter_and_go_on("ALTER TYPE size RENAME VALUE 's' TO 'small'",
                    "INSERT INTO rack SELECT 2, fits FROM rack");
}

SCENARIO(a_domain_loses_the_constraints_that_the_source_drops, POSTGRESQL, ANY)
{
    sql(source, "CREATE DOMAIN score AS integer NOT NULL CONSTRAINT low CHECK (VALUE < 10) CONSTRAINT high "
                "CHECK (VALUE > 0);"
                "CREATE TABLE game (id integer PRIMARY KEY, score score); INSERT INTO game VALUES (1, 5)");
    replicate();
    sql(source, "ALTER DOMAIN score DROP CONSTRAINT low; INSERT INTO game VALUES (2, 50)");
    cycle();
    sql(source, "ALTER DOMAIN score DROP NOT NULL; INSERT INTO game VALUES (3, NULL)");
    cycle();
    if (is_postgresql(target))
        assert_rejects(target, "INSERT INTO game VALUES (4, 0)", "high");
}

/* The second ALTER fits the target only after its refresh. */
SCENARIO(a_collation_is_followed, POSTGRESQL, POSTGRESQL)
{
    /* Not every build of PostgreSQL has ICU. */
    if (try_sql(source,
                "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"))
        sql(source, "CREATE COLLATION blind FROM \"C\"");
    sql(source, "CREATE TABLE person (id integer PRIMARY KEY, name text COLLATE blind UNIQUE);"
                "INSERT INTO person VALUES (1, 'ann')");
    replicate();
    sql(source, "ALTER TABLE person ALTER name TYPE text; INSERT INTO person VALUES (2, 'ANN')");
    cycle_with_refresh();
    sql(source, "DELETE FROM person WHERE id = 2; ALTER TABLE person ALTER name TYPE text COLLATE blind");
    apply_once(DONE);
    assert_rows(target, "SELECT id, collation for (name) FROM person", "1|blind");
}

SCENARIO(names_that_differ_only_in_case_are_told_apart, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, userid integer, s text, \"V\" text, v text);"
                "INSERT INTO t VALUES (1, 1, 'a', 'old', 'new'), (2, 2, 'b', 'old', 'new')");
    replicate();
    sql(source, "ALTER TABLE t RENAME userid TO \"userId\"; ALTER TABLE t ADD \"S\" integer DEFAULT 7;"
                "ALTER TABLE t DROP \"V\"; UPDATE t SET \"S\" = 8 WHERE id = 1");
    apply_once(DONE);
    sql(source, "ALTER TABLE t RENAME v TO \"V\"");
    apply_once(DONE);
    assert_rows(target, "SELECT \"userId\", s, \"S\", \"V\" FROM t ORDER BY id", "1|a|8|new;2|b|7|new");
}

SCENARIO(a_tables_row_type_is_followed, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE item (id integer PRIMARY KEY, label text); INSERT INTO item VALUES (1, 'ink');"
        "CREATE TABLE was (id integer PRIMARY KEY, item item); INSERT INTO was SELECT 1, item FROM item");
    replicate();
    alter_and_go_on("ALTER TABLE item ADD price integer", "UPDATE was SET item.price = 3");
    sql(source, "ALTER TABLE item DROP label");
    if (is_postgresql(target)) {
        assert_mentions(cycle_stops()->err, "ALTER TABLE item DROP COLUMN \"label\"");
        sql(target, "ALTER TABLE item DROP COLUMN label");
    }
    apply_once(DONE);
    assert_rows(target, "SELECT item FROM was", "(1,3)");
}

SCENARIO(a_schema_hash_that_release_1_stored_lacks_only_the_types, POSTGRESQL, SQLITE)
{
    sql(source,
        "CREATE TYPE pair AS (a integer, b integer); CREATE TABLE dot (id integer PRIMARY KEY, at pair)");
    replicate();
    sql(source, "UPDATE asn.ibmsnap_reg_ext SET shape = left(shape, 9 * 17 - 1); INSERT INTO dot VALUES (1, "
                "'(1,2)')");
    cycle();
    alter_and_go_on("ALTER TYPE pair DROP ATTRIBUTE a", "DELETE FROM dot");
}

/* ---- Virtual generated columns ---- */

#define COMPUTED                                                                                             \
    "p integer, found text COLLATE \"C\", dbl integer GENERATED ALWAYS AS (p * 2),"                          \
    " third numeric(6,2) GENERATED ALWAYS AS (p / 3.0), tagged text GENERATED ALWAYS AS (found || E'\\\\')"

SCENARIO_SINCE(virtual_columns_are_captured, POSTGRESQL, ANY, 18)
{
    sql(source, "CREATE TABLE v (id integer PRIMARY KEY, " COMPUTED
                "); CREATE TABLE keyless (id integer, " COMPUTED ");"
                "CREATE TABLE split (id integer PRIMARY KEY, " COMPUTED ") PARTITION BY HASH (id);"
                "CREATE TABLE part PARTITION OF split FOR VALUES WITH (MODULUS 1, REMAINDER 0)");
    replicate();
    Db *writer = connect_as(source, NULL);
    sql(writer, "SET standard_conforming_strings = off");
    for (const char *const *table = WORDS("v", "keyless", "split"); *table; table++)
        sql(writer, text("INSERT INTO %s VALUES (1, 10, 'a'), (2, 20, NULL), (3, 30, 'c')", *table));
    cycle();
    for (const char *const *table = WORDS("v", "keyless", "split"); *table; table++)
        sql(writer, text("UPDATE %s SET p = 11 WHERE id = 1; DELETE FROM %s WHERE id = 2", *table, *table));
    cycle();
    assert_rows(target, "SELECT dbl, third FROM keyless ORDER BY id", "22|3.67;60|10");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
}

SCENARIO_SINCE(virtual_columns_serve_filters_and_histories, POSTGRESQL, ANY, 18)
{
    sql(source, "CREATE TABLE v (id integer PRIMARY KEY, " COMPUTED ")");
    replicate_with("--type", "history");
    dpr(DONE, "member", "add", "v", "large", "Q", "MAIN", "--control", target->name, "--where", "dbl > 30");
    apply_once(DONE);
    sql(source, "INSERT INTO v VALUES (1, 10), (2, 20); UPDATE v SET p = 30 - p");
    apply_once(DONE);
    assert_rows(target, "SELECT id, dbl FROM large", "1|40");
    assert_rows(target, "SELECT id, dbl FROM v ORDER BY id, dbl", "1|20;1|40;2|20;2|40");
}

SCENARIO_SINCE(virtual_columns_cause_no_conflict_at_a_replica, POSTGRESQL, NOT_MARIADB, 18)
{
    sql(source,
        "CREATE TABLE v (id integer PRIMARY KEY, " COMPUTED "); INSERT INTO v VALUES (1, 10), (2, 20)");
    replicate_with("--two-way");
    sql(source, "UPDATE v SET p = 11 WHERE id = 1");
    sql(target, "UPDATE v SET found = NULL, id = 3 WHERE id = 2");
    cycle();
    assert_rows(target, "SELECT id, dbl FROM v ORDER BY id", "1|22;3|40");
}

SCENARIO_SINCE(a_virtual_column_breaks_no_writer_and_may_change, POSTGRESQL, ANY, 18)
{
    sql(source,
        "CREATE TABLE v (id integer PRIMARY KEY, p integer, share integer GENERATED ALWAYS AS (100 / p));"
        "INSERT INTO v VALUES (1, 5)");
    replicate();
    sql(source, "SET exit_on_error = on");
    alter_and_go_on("INSERT INTO v VALUES (2, 0); UPDATE v SET p = 4 WHERE id = 2", "UPDATE v SET p = p * 2");
    alter_and_go_on("ALTER TABLE v ALTER share SET EXPRESSION AS (p + 1); INSERT INTO v VALUES (3, 0)",
                    "DELETE FROM v WHERE id = 1");
}
