/* What a created target carries besides the rows. */
#include "tests/support/scenario.h"

SCENARIO(keys_and_constraints_hold_at_the_target, ANY, ANY)
{
    create_shop(source);
    copy();
    assert_rejects(target, "INSERT INTO lines VALUES (1, 1, 'twice')", "unique");
    assert_rejects(target, "INSERT INTO customers VALUES (50, 'customer 1', NULL)", "unique");
    assert_rejects(target, "INSERT INTO customers VALUES (50, NULL, NULL)", "null");
    assert_rejects(target, "INSERT INTO lines VALUES (404, 1, 'orphan')", "foreign key");
}

SCENARIO(foreign_key_actions_are_carried, ANY, ANY)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE gone (item integer REFERENCES item (id) ON DELETE CASCADE);"
                "CREATE TABLE freed (item integer REFERENCES item (id) ON DELETE SET NULL);"
                "INSERT INTO gone VALUES (1), (2); INSERT INTO freed VALUES (1)");
    copy();
    sql(target, "DELETE FROM item WHERE id = 1");
    assert_rows(target, "SELECT * FROM gone, freed", "2|<null>");
}

SCENARIO(a_foreign_key_that_the_rows_break_is_listed, SQLITE, ANY)
{
    create_items(source, 2);
    sql(source, "PRAGMA foreign_keys = OFF; CREATE TABLE stray (owner integer REFERENCES item (id));"
                "INSERT INTO stray VALUES (404)");
    assert_mentions(all_output(copy()), "stray", "foreign key");
    sql(target, "INSERT INTO stray VALUES (405)");
}

SCENARIO(indexes_are_carried, ANY, ANY)
{
    create_shop(source);
    if (source->engine == &mariadb_engine)
        sql(source, "ALTER TABLE customers MODIFY city varchar(40)");
    sql(source, "CREATE INDEX by_city ON customers (city DESC, name);"
                "CREATE UNIQUE INDEX one_total ON orders (total)");
    copy();
    assert_mentions(query(target, "{index names}"), "by_city", "one_total");
    assert_rejects(target, "UPDATE orders SET total = 1", "unique");
}

/* On MariaDB each table has index names of its own. */
SCENARIO(a_clashing_index_name_gets_its_tables_prefix, ANY, NOT_MARIADB)
{
    create_items(source, 2);
    sql(source, "CREATE INDEX lookup ON item (label)");
    sql(target, "CREATE TABLE other (x integer); CREATE INDEX lookup ON other (x)");
    copy();
    assert_mentions(query(target, "{index names}"), "item_lookup");
}

SCENARIO(a_partial_index_never_becomes_total, NOT_MARIADB, ANY)
{
    sql(source,
        "CREATE TABLE badge (id integer PRIMARY KEY, code integer, valid integer);"
        "CREATE UNIQUE INDEX one_valid ON badge (code) WHERE valid = 1; INSERT INTO badge VALUES (1, 7, 1)");
    const char *report = all_output(copy());
    sql(target, "INSERT INTO badge VALUES (2, 7, 0)");
    if (source->engine == target->engine || !mentions(report, "one_valid"))
        assert_rejects(target, "INSERT INTO badge VALUES (3, 7, 1)", "unique");
}

SCENARIO(literal_and_current_time_defaults_are_carried, ANY, ANY)
{
    sql(source,
        "CREATE TABLE form (id integer PRIMARY KEY, n integer DEFAULT -3, s varchar(9) DEFAULT 'it''s',"
        "  d numeric(4,2) DEFAULT 1.5, b boolean DEFAULT TRUE, at timestamp DEFAULT CURRENT_TIMESTAMP)");
    copy();
    sql(target, "INSERT INTO form (id) VALUES (1)");
    assert_rows(target, "SELECT n, s, d, b, at > '2020-01-01' FROM form", "-3|it's|1.5|1|1");
}

SCENARIO(a_default_that_the_target_cannot_read_is_listed, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE ticket (id integer PRIMARY KEY, voucher text DEFAULT (hex(randomblob(4))))");
    assert_mentions(all_output(copy()), "voucher");
    sql(target, "INSERT INTO ticket (id) VALUES (1)");
    assert_rows(target, "SELECT voucher FROM ticket", "<null>");
}

SCENARIO(identity_counters_end_above_all_that_was_used, ANY, ANY)
{
    sql(source,
        "CREATE TABLE unused (id {serial key}, v integer); CREATE TABLE worn (id {serial key}, v integer);"
        "INSERT INTO worn VALUES (0, 0)");
    fill(source, "worn (v)", 5, "n");
    for (int n = (int)number(source, "INSERT INTO worn (v) VALUES (6) RETURNING id"); n < 40; n++)
        sql(source, "INSERT INTO worn (v) VALUES (7)");
    sql(source, "DELETE FROM worn WHERE id > 5");
    copy();
    assert_rows(target, "INSERT INTO unused (v) VALUES (1) RETURNING id", "1");
    assert_rows(target, "INSERT INTO worn (v) VALUES (1) RETURNING id", "41");
}

SCENARIO(serial_and_always_identity_columns_take_the_sources_values, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE lagging (id serial PRIMARY KEY, v integer); INSERT INTO lagging VALUES (70, 1);"
                "CREATE TABLE fixed (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v integer);"
                "INSERT INTO fixed (v) VALUES (1), (2); DELETE FROM fixed WHERE id = 1");
    replicate();
    sql(source, "INSERT INTO fixed (v) VALUES (3); UPDATE fixed SET v = 0 WHERE id = 2");
    cycle();
    assert_rows(target, "INSERT INTO lagging (v) VALUES (2) RETURNING id", "71");
}

SCENARIO(generated_columns_arrive_with_their_values, ANY, ANY)
{
    sql(source,
        "CREATE TABLE cube (id integer PRIMARY KEY, volume integer GENERATED ALWAYS AS (edge * edge * edge)"
        "  STORED, edge integer); INSERT INTO cube (id, edge) VALUES (1, 2), (2, 3)");
    replicate();
    sql(source, "UPDATE cube SET edge = 4 WHERE id = 1; INSERT INTO cube (id, edge) VALUES (3, 5)");
    cycle();
    assert_rows(target, "SELECT volume FROM cube ORDER BY id", "64;27;125");
}

SCENARIO(views_and_triggers_are_listed_not_carried, SQLITE, ANY)
{
    create_items(source, 2);
    sql(source, "CREATE VIEW shop_window AS SELECT label FROM item;"
                "CREATE TRIGGER doorbell AFTER INSERT ON item BEGIN SELECT 1; END;"
                "CREATE TABLE member (nickname text COLLATE NOCASE)");
    const char *report = all_output(copy());
    assert_mentions(report, "shop_window", "doorbell");
    assert_omits(objects(target), "shop_window", "doorbell");
    if (target->engine != source->engine)
        assert_mentions(report, "nickname");
}

SCENARIO(types_stay_as_they_are_with_their_enums_and_domains, POSTGRESQL, POSTGRESQL)
{
    const char *types = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
                        " WHERE attrelid = 'typed'::regclass AND attnum > 0";
    sql(source,
        "CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad'); CREATE DOMAIN grade AS integer CHECK (VALUE < 7);"
        "CREATE TABLE typed (id smallint PRIMARY KEY, m mood, ms mood[], g grade NOT NULL, c char(4),"
        "  v varchar(9), n numeric(7,3), t timestamp(2), b bit(3));"
        "INSERT INTO typed VALUES (1, 'calm', '{glad,sad}', 6, 'ab', 'cd', 1.5, '2031-01-01', '101')");
    replicate();
    assert_same_rows(source, types, target, types);
    assert_rows(target, "SELECT enum_range(NULL::mood)", "{sad,calm,glad}");
    assert_rejects(target, "UPDATE typed SET g = 7", "grade");
    sql(source, "UPDATE typed SET m = 'glad', g = 1, b = '011'");
    cycle();
}

SCENARIO(question_mark_operators_are_carried, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE DOMAIN card AS jsonb CHECK (VALUE ? 'name');"
                "CREATE TABLE deck (c card, tags jsonb CHECK (tags ?| '{it''s,b}'),"
                "  wild boolean GENERATED ALWAYS AS (tags ? 'b') STORED);"
                "CREATE UNIQUE INDEX one_wild ON deck (wild) WHERE tags ? 'b';"
                "INSERT INTO deck VALUES ('[\"name\"]', '[\"b\"]')");
    assert_omits(all_output(copy()), "not carried", "no longer");
    assert_rejects(target, "UPDATE deck SET c = '[]'", "card");
    assert_rejects(target, "UPDATE deck SET tags = '[]'", "check");
    assert_rejects(target, "INSERT INTO deck SELECT c, tags FROM deck", "one_wild");
}

SCENARIO(awkward_names_survive_copy_and_capture, ANY, ANY)
{
    const char *table = "\"My \"\"odd\"\" table?\"";
    const char *stem = text("measurement_%049d", 0);
    sql(source,
        text("CREATE TABLE %s (\"select\" integer PRIMARY KEY, \"it's {fn} 100%%\" text, \"größe$$\" integer,"
             " \"a.b\" integer, \"new\" integer); INSERT INTO %s VALUES (1, 'a', 2, 3, 4)",
             table, table));
    for (int i = 1; i <= 2; i++)
        sql(source, text("CREATE TABLE %s_%d (%s_1 integer PRIMARY KEY, %s_2 integer)", stem, i, stem, stem));
    replicate();
    sql(source, text("UPDATE %s SET \"select\" = 2, \"größe$$\" = 9;"
                     "INSERT INTO %s_1 VALUES (1, 2); INSERT INTO %s_2 VALUES (3, 4)",
                     table, stem, stem));
    cycle();
}
