/* A PostgreSQL target takes all that its source does, and a new table takes no more. */
#include "tests/support/scenario.h"

/* Text that does not compress. */
static const char *noise(int size)
{
    Random rng = random_seeded((unsigned)size);
    char *letters = allocate((size_t)size + 1);
    for (int i = 0; i < size; i++)
        letters[i] = (char)('a' + random_below(&rng, 26));
    return letters;
}

SCENARIO(indexes_take_long_values, SQLITE | MARIADB, POSTGRESQL)
{
    const char *prefix = source->engine == &mariadb_engine ? "(100)" : "";
    sql(source, "CREATE TABLE page (id integer PRIMARY KEY, n integer, url TEXT, body BLOB, slug TEXT)");
    sql(source, text("CREATE INDEX by_url ON page (url%s); CREATE INDEX by_both ON page (n, url%s);"
                     "CREATE INDEX by_body ON page (body%s); CREATE UNIQUE INDEX one_slug ON page (slug%s)",
                     prefix, prefix, prefix, prefix));
    sql(source, "INSERT INTO page VALUES (1, 1, 'a', x'00', 'a')");
    replicate();
    const char *value = noise(10000);
    sql(source, text("INSERT INTO page VALUES (2, 1, '%s', CAST('%s' AS %s), '%s')", value, value,
                     *prefix ? "BINARY" : "BLOB", value));
    cycle();
    assert_mentions(query(target, "{index names}"), "by_url", "by_both", "by_body", "one_slug");
    assert_rejects(target, "INSERT INTO page (id, slug) SELECT 3, slug FROM page WHERE id = 2", "one_slug");
    sql(target, "SET enable_seqscan = off");
    assert_mentions(query(target, "EXPLAIN SELECT * FROM page WHERE url = 'a'"), "by_url");
    assert_mentions(query(target, "EXPLAIN SELECT * FROM page WHERE slug = 'a'"), "page_slug_idx");

    sql(source, *prefix ? "DROP INDEX one_slug ON page" : "DROP INDEX one_slug");
    sql(source, "UPDATE page SET slug = 'same'");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_key_on_the_start_of_long_text_takes_it_whole, MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE page (url TEXT, n integer, PRIMARY KEY (url(100))); INSERT INTO page "
                "VALUES ('a', 1)");
    replicate();
    sql(source, text("INSERT INTO page VALUES ('%s', 2)", noise(10000)));
    cycle();
    sql(source, "UPDATE page SET n = n + 1");
    cycle();
}

SCENARIO(a_key_stays_ordinary_until_a_value_is_too_long_for_it, SQLITE, POSTGRESQL)
{
    const char *keys = "SELECT count(*) FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND "
                       "contype IN ('p', 'f')";
    sql(source, text("CREATE TABLE page (url text PRIMARY KEY, n integer); CREATE TABLE link (url text "
                     "REFERENCES page);"
                     "CREATE TABLE old (url text PRIMARY KEY); INSERT INTO old VALUES ('%s');"
                     "INSERT INTO page VALUES ('a', 1); INSERT INTO link VALUES ('a')",
                     noise(9000)));
    assert_mentions(all_output(replicate()), "old: the primary key");
    assert_rows(target, keys, "2");
    assert_rejects(target, "INSERT INTO old SELECT * FROM old", "unique");
    sql(source, text("INSERT INTO page VALUES ('%s', 2), ('%s', 3); INSERT INTO link SELECT url FROM page",
                     noise(10000), noise(3000)));
    assert_mentions(all_output(apply_once(DONE)), "page_pkey", "foreign keys");
    assert_same_tables(source, target);
    sql(source, "UPDATE page SET n = n + 1");
    cycle();
    assert_rejects(target, "INSERT INTO page VALUES ('a', 0)", "unique");
}

SCENARIO(an_index_follows_a_column_that_grows_long, MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE page (id integer PRIMARY KEY, url varchar(99), KEY by_url (url(50)))");
    replicate();
    sql(source, text("ALTER TABLE page MODIFY url TEXT; INSERT INTO page VALUES (1, '%s')", noise(10000)));
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(clock_defaults_keep_their_zone_and_digits, SQLITE | MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE visit (id integer PRIMARY KEY, at datetime DEFAULT CURRENT_TIMESTAMP)");
    copy();
    sql(target, "SET TimeZone = 'Etc/GMT-2'; INSERT INTO visit (id) VALUES (1)");
    assert_rows(target,
                "SELECT round(extract(epoch FROM at - (now() AT TIME ZONE 'UTC')) / 3600)::int,"
                " at = date_trunc('second', at), at <= LOCALTIMESTAMP FROM visit",
                source->engine == &mariadb_engine ? "2|1|1" : "0|1|1");
}

SCENARIO(new_columns_take_what_the_source_does_and_no_more, MARIADB, POSTGRESQL)
{
    static const char *const beyond[] = {"t = 128",
                                         "u = -1",
                                         "u = 256",
                                         "big = -1",
                                         "y = 1900",
                                         "e = 'c'",
                                         "s = 'b,a'",
                                         "f = 'NaN'",
                                         "d = 'NaN'",
                                         "day = 'infinity'",
                                         "day = '10000-01-01'",
                                         "ts = '1969-01-01'",
                                         "tiny = repeat('x', 256)",
                                         "bin = 'abc'",
                                         "narrow = U&'\\+01F989'",
                                         "latin = U&'\\0416'",
                                         "fixed = 'a '"};
    sql(source,
        "CREATE TABLE edge (id integer PRIMARY KEY, t tinyint, u tinyint unsigned, big bigint unsigned, y "
        "year,"
        " e enum('a', 'it''s'), s set('a', 'b'), f double, d decimal(4,1), day date, ts TIMESTAMP(3) NULL,"
        " tiny tinytext, bin varbinary(2), narrow varchar(3) CHARACTER SET utf8mb3,"
        " latin varchar(3) CHARACTER SET latin1, fixed char(3))");
    assert_omits(all_output(replicate()), "range of the source");
    sql(source, "INSERT INTO edge VALUES (1, -128, 0, 0, 0, 'a', '', -1e308, -999.9, '0001-01-01', "
                "'1970-01-02', '', '', '', '', ''),"
                " (2, 127, 255, 18446744073709551615, 2155, 'it''s', 'a,b', 1e308, 999.9, '9999-12-31',"
                " '2038-01-18 00:00:00.999', repeat('x', 255), 'ab', '€Ж', '€é', ' a')");
    apply_once(DONE);
    dpr(DONE, "verify", source->name, target->name);
    for (size_t i = 0; i < LENGTH(beyond); i++)
        assert_rejects(target, text("UPDATE edge SET %s", beyond[i]), "check");
    assert_rows(target, "SELECT datetime_precision FROM information_schema.columns WHERE column_name = 'ts'",
                "3");
}

SCENARIO(foreign_keys_on_partitions_order_a_load, POSTGRESQL, POSTGRESQL)
{
    const char *schema = "CREATE TABLE a_sale (id integer PRIMARY KEY, shop integer) PARTITION BY RANGE (id);"
                         "CREATE TABLE a_sale_1 PARTITION OF a_sale FOR VALUES FROM (0) TO (9);"
                         "CREATE TABLE shop (id integer PRIMARY KEY, zone integer);"
                         "CREATE TABLE zone (id integer PRIMARY KEY) PARTITION BY RANGE (id);"
                         "CREATE TABLE zone_1 PARTITION OF zone FOR VALUES FROM (0) TO (9);"
                         "ALTER TABLE a_sale_1 ADD FOREIGN KEY (shop) REFERENCES shop; ALTER TABLE shop ADD "
                         "FOREIGN KEY (zone) REFERENCES zone_1";
    sql(source, schema);
    sql(target, schema);
    sql(source,
        "INSERT INTO zone VALUES (1); INSERT INTO shop VALUES (1, 1); INSERT INTO a_sale VALUES (1, 1)");
    replicate_with("--data-only");
    assert_same_tables(source, target);
    sql(source, "BEGIN; INSERT INTO zone VALUES (2); INSERT INTO shop VALUES (2, 2); INSERT INTO a_sale "
                "VALUES (2, 2);"
                "DELETE FROM a_sale WHERE id = 1; DELETE FROM shop WHERE id = 1; DELETE FROM zone WHERE id = "
                "1; COMMIT");
    cycle();
}

SCENARIO(a_system_columns_name_is_refused_and_can_be_replaced, SQLITE | MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE box (id integer PRIMARY KEY, xmin integer, xmax integer); CREATE INDEX by_x ON "
                "box (xmin);"
                "INSERT INTO box VALUES (1, 2, 3)");
    assert_mentions(refused("copy", source->name, target->name)->err, "box", "xmin",
                    "--rename TABLE.COLUMN=NAME");
    assert_mentions(refused("copy", source->name, target->name, "--rename", "box.ymin=y")->err, "box.ymin");
    dpr(MALFORMED, "copy", source->name, target->name, "--rename", "xmin=low");
    assert_mentions(refused("copy", source->name, target->name, "--rename", "box.xm*=x")->err, "one name");
    copy_with("--rename", "box.xmin=low", "--rename", "*.xmax=\"High\"");
    assert_rows(target, "SELECT low, \"High\" FROM box", "2|3");
    assert_mentions(query(target, "{index names}"), "by_x");
    dpr(DONE, "verify", source->name, target->name, "--rename", "box.xmin=low", "--rename",
        "box.xmax=\"High\"");
}

SCENARIO(renamed_columns_are_replicated_and_come_back, SQLITE | MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE box (id integer PRIMARY KEY, xmin integer); INSERT INTO box VALUES (1, 2)");
    replicate_with("--rename", "*.xmin=low");
    sql(source, "ALTER TABLE box ADD note integer; INSERT INTO box VALUES (2, 3, 4);"
                "CREATE TABLE later (xmin integer PRIMARY KEY); INSERT INTO later VALUES (5)");
    apply_once(DONE);
    assert_rows(target, "SELECT low, note FROM box ORDER BY id", "2|<null>;3|4");
    assert_rows(target, "SELECT low FROM later", "5");

    sql(source, "ALTER TABLE box ADD cmax integer; UPDATE box SET cmax = 7");
    assert_mentions(apply_once(FAILED)->err, "--rename box.cmax=");
    replicate_with("--rename", "box.cmax=top");
    assert_rows(target, "SELECT low, top FROM box ORDER BY id", "2|7;3|7");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    assert_mentions(dpr(DONE, "export", target->name)->out, "box.xmin=low", "box.cmax=top");

    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target, "UPDATE box SET low = 8, top = 9 WHERE id = 1");
    dpr(DONE, "replicate", target->name, source->name, "--once");
    assert_rows(source, "SELECT xmin, cmax FROM box WHERE id = 1", "8|9");
}
