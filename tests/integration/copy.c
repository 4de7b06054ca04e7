/* dpr copy: which tables go where, and what happens to a target that exists. */
#include "tests/support/scenario.h"

SCENARIO(all_tables_are_copied_and_the_source_is_not_written, ANY, ANY)
{
    create_shop(source);
    create_items(source, 0);
    const char *before = fingerprint(source);
    assert_mentions(all_output(copy()), "customers", "orders", "lines", "item", "22");
    assert_unchanged(before, fingerprint(source));
    assert_omits(objects(target), "ibmsnap");
}

SCENARIO(control_tables_are_never_copied, ANY, ANY)
{
    create_items(source, 3);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    copy();
    assert_omits(objects(target), "ibmsnap");
    assert_string_equal(user_tables(target), "item");
}

SCENARIO(tables_are_chosen_by_name_glob_and_exclusion, ANY, ANY)
{
    create_shop(source);
    sql(source,
        "CREATE TABLE log_a (x integer); CREATE TABLE log_b (x integer); CREATE TABLE logxc (x integer)");
    copy_with("CUSTOMERS", "log_*", "--exclude", "*_b");
    assert_string_equal(user_tables(target), "customers;log_a");
    assert_rows(target, "SELECT count(*) FROM customers", "7");
}

SCENARIO(a_foreign_key_that_leaves_the_job_is_listed, ANY, ANY)
{
    create_shop(source);
    assert_mentions(all_output(copy_with("--exclude", "customers")), "customers");
    assert_string_equal(user_tables(target), "lines;orders");
    sql(target, "INSERT INTO orders (id, customer) VALUES (50, 404)");
}

SCENARIO(a_renamed_table_keeps_its_foreign_keys, ANY, ANY)
{
    create_shop(source);
    copy_with("customers=clients", "orders");
    assert_string_equal(user_tables(target), "clients;orders");
    assert_same_rows(source, "SELECT * FROM customers", target, "SELECT * FROM clients");
    assert_rejects(target, "DELETE FROM clients", "foreign key");
}

SCENARIO(into_creates_a_schema, ANY, POSTGRESQL)
{
    create_items(source, 4);
    copy_with("--into", "Stage");
    assert_string_equal(user_tables(target), "stage.item");
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT * FROM stage.item");
}

SCENARIO(schemas_are_kept, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 4);
    sql(source, "CREATE SCHEMA attic; CREATE TABLE attic.item AS SELECT * FROM item WHERE id = 1");
    copy();
}

SCENARIO(names_keep_their_spelling_or_are_lowered, ANY, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE \"PlayList\" (\"ListId\" integer PRIMARY KEY); INSERT INTO \"PlayList\" VALUES (1)");
    copy();
    assert_rows(target, "SELECT \"ListId\" FROM \"PlayList\"", "1");
    sql(target, "DROP TABLE \"PlayList\"");
    copy_with("--names", "lower");
    assert_rows(target, "SELECT listid FROM playlist", "1");
}

SCENARIO(a_typed_name_prefers_its_exact_spelling, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE \"Pair\" AS SELECT 1 AS x; CREATE TABLE \"PAIR\" AS SELECT 2 AS x");
    const char *message = refused("copy", source->name, target->name, "pair")->err;
    assert_true(strstr(message, "Pair") && strstr(message, "PAIR"));
    copy_with("PAIR");
    assert_rows(target, "SELECT x FROM pair", "2");
}

SCENARIO(two_tables_for_one_name_are_refused, ANY, ANY)
{
    create_shop(source);
    assert_mentions(refused("copy", source->name, target->name, "customers=both", "orders=both")->err,
                    "customers", "orders");
}

SCENARIO(names_that_the_target_cannot_tell_apart_are_refused, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE SCHEMA attic; CREATE TABLE attic.trunk (x integer); CREATE TABLE trunk (x integer)");
    assert_mentions(refused("copy", source->name, target->name)->err, "attic", "trunk");
    sql(source, "DROP TABLE attic.trunk; CREATE TABLE \"Trunk\" (x integer)");
    assert_mentions(refused("copy", source->name, target->name)->err, "trunk");
    sql(source, "DROP TABLE \"Trunk\"; ALTER TABLE trunk ADD lid integer, ADD \"Lid\" integer");
    assert_mentions(refused("copy", source->name, target->name)->err, "trunk", "lid");
}

SCENARIO(names_too_long_for_the_target_are_refused, SQLITE, POSTGRESQL)
{
    const char *name = text("width_%058d", 0);
    create_items(source, 2);
    sql(source, text("CREATE TABLE %s (x integer)", name));
    assert_mentions(refused("copy", source->name, target->name)->err, name);
    sql(source, text("DROP TABLE %s; ALTER TABLE item ADD %s integer", name, name));
    assert_mentions(refused("replicate", source->name, target->name, "--once")->err, name);
}

SCENARIO(an_empty_target_is_filled_by_column_name, ANY, ANY)
{
    create_items(source, 4);
    sql(target, "CREATE TABLE item (extra text DEFAULT 'mine', label varchar(20), id bigint PRIMARY KEY)");
    const char *before = objects(target);
    copy_with(NULL);
    assert_unchanged(before, objects(target));
    assert_same_rows(source, "SELECT 'mine', label, id FROM item", target, "SELECT * FROM item");
}

SCENARIO(replace_swaps_the_rows, ANY, ANY)
{
    create_shop(source);
    sql(source, "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1), (1), (2)");
    copy();
    change_shop(source);
    sql(source, "DELETE FROM heap WHERE a = 2");
    copy_with("--replace");
    assert_same_tables(source, target);
}

SCENARIO(replace_never_changes_a_table_outside_the_job, ANY, ANY)
{
    create_items(source, 4);
    copy();
    sql(target, text("CREATE TABLE review (item %s REFERENCES item (id) ON DELETE CASCADE);"
                     "INSERT INTO review VALUES (2)",
                     source->engine == &sqlite_engine ? "bigint" : "integer"));
    sql(source, "UPDATE item SET label = 'new'; DELETE FROM item WHERE id = 1");
    copy_with("--replace");
    assert_same_tables(source, target);
    assert_rows(target, "SELECT item FROM review", "2");

    sql(source, "DELETE FROM item WHERE id = 2");
    assert_mentions(refused("copy", source->name, target->name, "--replace")->err, "review");
}

SCENARIO(a_failed_replace_keeps_the_old_rows, ANY, ANY)
{
    create_items(source, 20);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text CHECK (label <> 'item 17'));"
                "INSERT INTO item VALUES (1, 'old'), (100, 'old')");
    assert_mentions(refused("copy", source->name, target->name, "--replace")->err, "item");
}

SCENARIO(data_only_creates_nothing, ANY, ANY)
{
    create_shop(source);
    create_shop(target);
    sql(target, "DELETE FROM lines; DELETE FROM orders; DELETE FROM customers");
    sql(source, "CREATE INDEX by_city ON customers (city)");
    const char *before = objects(target);
    create_items(source, 1);
    assert_mentions(refused("copy", source->name, target->name, "--data-only")->err, "item");

    sql(source, "DROP TABLE item");
    copy_with("--data-only");
    assert_same_tables(source, target);
    assert_unchanged(before, objects(target));
}

SCENARIO(reading_in_pages_misses_no_row, ANY, ANY)
{
    sql(source, "CREATE TABLE pairs (a text, b integer, PRIMARY KEY (b, a)); CREATE TABLE heap (a integer);"
                "CREATE TABLE shadow (rowid integer, oid integer, x integer)");
    fill(source, "pairs", 31, "'k' || n, n % 3 - 1");
    fill(source, "heap", 30, "nullif(n % 2, 0)");
    fill(source, "shadow", 10, "1, NULL, n");
    copy();
}

SCENARIO(sqlites_odd_keys_are_read_whole, SQLITE, ANY)
{
    sql(source,
        "CREATE TABLE clustered (k text COLLATE NOCASE, n integer, PRIMARY KEY (k, n DESC)) WITHOUT ROWID;"
        "CREATE TABLE wide (id INTEGER PRIMARY KEY);"
        "INSERT INTO wide VALUES (-9223372036854775808), (-1), (0), (1), (9223372036854775807)");
    fill(source, "clustered", 20, "CASE n % 3 WHEN 0 THEN 'a' WHEN 1 THEN 'A' ELSE 'b' END, n");
    copy();
}

/* Two rows trade a value that is unique and cannot be NULL, so neither can be written first. */
static void assert_traded(const char *type, const char *first, const char *second)
{
    sql(source,
        text("CREATE TABLE seat (guest text NOT NULL, place %s NOT NULL UNIQUE, id integer PRIMARY KEY);"
             "INSERT INTO seat VALUES ('a', %s, 1), ('b', %s, 2)",
             type, first, second));
    copy();
    sql(source, text("DELETE FROM seat; INSERT INTO seat VALUES ('a', %s, 1), ('c', %s, 2)", second, first));
    copy_with("--replace");
    assert_same_tables(source, target);
    sql(source, "DROP TABLE seat");
    sql(target, "DROP TABLE seat");
}

SCENARIO(replace_lets_rows_trade_unique_values, ANY, ANY)
{
    assert_traded("smallint", "1", "2");
    assert_traded("bigint", "1152921504606846977", "1152921504606846978");
    assert_traded("numeric(4,2)", "1.25", "2.75");
    assert_traded("double precision", "0.5", "1.5");
    assert_traded("varchar(1)", "'x'", "'y'");
    assert_traded("text", "'x'", "'y'");
    assert_traded("{bytes}", "{x}'01'", "{x}'02'");
    assert_traded("date", "'2031-01-01'", "'2031-01-02'");
    assert_traded("time(0)", "'08:00:00'", "'09:00:00'");
    assert_traded("timestamp", "'2031-01-01 08:00:00'", "'2031-01-01 09:00:00'");
}

SCENARIO(replace_lets_rows_trade_values_of_postgresqls_own_types, POSTGRESQL, POSTGRESQL)
{
    assert_traded("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'");
    assert_traded("jsonb", "'[1]'", "'[2]'");
    assert_traded("timestamptz", "'2031-01-01 08:00:00+00'", "'2031-01-01 09:00:00+00'");
}
