/* A PostgreSQL target takes all that its source does, and a new table takes no more. */
#include "tests/support/scenario.h"

/* Text that does not compress. */
static const char *noise(int size)
{
    Dice dice = dice_seeded((unsigned)size);
    char *letters = allocate((size_t)size + 1);
    for (int i = 0; i < size; i++)
        letters[i] = (char)('a' + roll(&dice, 26));
    return letters;
}

SCENARIO(indexes_take_long_values, SQLITE | MARIADB, POSTGRESQL)
{
    const char *prefix = source->engine == &mariadb_engine ? "(100)" : "";
    sql(source, "CREATE TABLE page (id integer PRIMARY KEY, n integer, url text, body blob, slug text)");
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
