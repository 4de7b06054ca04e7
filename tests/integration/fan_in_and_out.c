/* Many sources into one table, each under its tag; and one source into many targets. */
#include "tests/support/scenario.h"

#include <sys/stat.h>

#define tagged(status, command, shop, tag, ...)                                                              \
    dpr(status, command, (shop)->name, target->name, "--tag", tag, __VA_ARGS__)

static const char *const shop_tables[] = {"id, name, city FROM customers",
                                          "id, customer, total, placed FROM orders",
                                          "order_id, place, article FROM lines", "what FROM visits", NULL};

static void stock(Db *shop)
{
    create_shop(shop);
    sql(shop, "CREATE TABLE visits (what text); INSERT INTO visits VALUES ('in'), ('in'), ('out')");
}

static void assert_slice(Db *shop, int tag)
{
    for (const char *const *table = shop_tables; *table; table++)
        assert_same_rows(shop, text("SELECT %s", *table), target,
                         text("SELECT %s WHERE shop = %d", *table, tag));
}

static void apply(const char *qualifier)
{
    dpr(DONE, "apply", qualifier, "--control", target->name, "--once");
}

static void empty(Db *db, const char *table)
{
    sql(db, text(db->engine->id == POSTGRESQL ? "TRUNCATE %s" : "DELETE FROM %s", table));
}

/* Both shops start with the same rows, so a write that ignores the tag changes a row of the other shop. */
SCENARIO(each_source_keeps_to_its_slice, ANY, ANY)
{
    Db *other = new_database(source->engine, "other");
    stock(source);
    stock(other);
    tagged(DONE, "replicate", source, "shop=1", "--once", "--name", "Q");
    tagged(DONE, "replicate", other, "shop=2", "--once", "--name", "R");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    assert_rejects(target, "INSERT INTO visits (what) VALUES ('untagged')", "null");
    assert_rejects(target, "INSERT INTO customers VALUES (2, 99, 'customer 1', NULL)", "unique");
    assert_rejects(target, "INSERT INTO orders (shop, id, customer) VALUES (3, 1, 1)", "foreign key");

    change_shop(source);
    sql(source, "DELETE FROM visits WHERE what = 'in'");
    empty(source, "lines");
    apply("Q");
    assert_int_equal(refreshes(), 2);
    assert_slice(source, 1);
    assert_slice(other, 2);

    sql(target, "UPDATE customers SET city = 'spoilt' WHERE shop = 1; INSERT INTO visits VALUES (1, 'in')");
    tagged(FOUND, "verify", source, "shop=1", NULL);
    tagged(DONE, "verify", other, "shop=2", NULL);
    request_refresh();
    tagged(DONE, "replicate", source, "shop=1", "--once");
    dpr(DONE, "member", "alter", "orders", "Q", "MAIN", "--control", target->name, "--where", "id > 0");
    apply("Q");
    assert_slice(source, 1);
    assert_slice(other, 2);

    assert_mentions(
        refused("member", "remove", "lines", "Q", "MAIN", "--control", target->name, "--drop-target")->err,
        "DPR0752");
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_mentions(objects(target), "ibmsnap_slices_visits");
    change_shop(other);
    dpr(DONE, "unreplicate", other->name, target->name);
    assert_omits(objects(target), "ibmsnap");
    assert_slice(source, 1);
    assert_slice(other, 2);
}

SCENARIO(a_copy_replaces_only_its_slice_and_a_tag_is_never_sql, ANY, ANY)
{
    const char *hostile = "shop=o'x\\'); DROP TABLE part; -- ?";
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, code text, spare integer REFERENCES part (id) ON "
                "DELETE SET NULL);"
                "INSERT INTO part VALUES (1, 'a', NULL), (2, 'b', 1), (3, 'c', 2)");
    sql(source, source->engine == &mariadb_engine
                    ? "ALTER TABLE part MODIFY code varchar(9) COLLATE utf8mb4_general_ci UNIQUE"
                    : "CREATE UNIQUE INDEX part_code ON part (lower(code)) WHERE code <> ''");
    tagged(DONE, "copy", source, "shop=007", NULL);
    tagged(DONE, "copy", source, hostile, NULL);
    assert_mentions(refused("copy", source->name, target->name, "--tag", hostile)->err, "has rows",
                    "--replace");
    sql(source, "UPDATE part SET spare = NULL WHERE id = 2; DELETE FROM part WHERE id = 1");
    tagged(DONE, "copy", source, hostile, "--replace");
    tagged(DONE, "verify", source, hostile, NULL);
    tagged(DONE, "copy", source, "shop=7", "--where", "id = 2", "--columns", "id,code");
    assert_rows(target, "SELECT count(*), count(spare), min(length(shop)) FROM part GROUP BY shop ORDER BY 1",
                "1|0|1;2|1|29;3|2|3");
    if (source->engine == target->engine)
        assert_rejects(target, "INSERT INTO part VALUES ('7', 9, 'B', NULL)", "unique");
}

SCENARIO(every_type_of_target_takes_a_tag, POSTGRESQL, ANY)
{
    Db *const shops[] = {source, new_database(&sqlite_engine, "other")};
    const char *const *types = WORDS("pointintime", "ccd", "history");
    for (size_t s = 0; s < LENGTH(shops); s++) {
        create_items(shops[s], 3);
        for (const char *const *type = types; *type; type++)
            tagged(DONE, "replicate", shops[s], text("shop=%zu", s), "--once", "--name", text("Q%zu", s),
                   "--type", *type, "--where", "id <> 2", "--columns", "id", text("item=%s", *type));
    }
    sql(source, "TRUNCATE item; INSERT INTO item VALUES (4, 'new')");
    apply("Q0");
    assert_rows(target, "SELECT shop, id FROM pointintime ORDER BY 1, 2", "0|4;1|1;1|3");
    assert_rows(target, "SELECT shop, id, ibmsnap_operation FROM ccd ORDER BY 1, 2",
                "0|1|D;0|3|D;0|4|I;1|1|I;1|3|I");
    sql(shops[1], "DROP TABLE item");
    create_items(shops[1], 1);
    dpr(DONE, "set", "refresh", "Q1", "MAIN", "--control", target->name);
    apply("Q1");
    assert_rows(target, "SELECT shop FROM history WHERE ibmsnap_operation = 'T' ORDER BY 1", "0;1");
}

SCENARIO(a_tag_that_could_mix_sources_up_is_refused, SQLITE, ANY)
{
    Db *other = new_database(source->engine, "other");
    const char *const to = target->name;
    create_items(source, 2);
    create_items(other, 0);
    sql(target, "CREATE TABLE narrow (shop integer, id integer, label text UNIQUE, PRIMARY KEY (shop, id))");
    malformed("copy", source->name, to, "--tag", "shop");
    malformed("replicate", source->name, to, "--tag", "=1");
    malformed("verify", source->name, to, "--tag", "shop=");
    assert_mentions(refused("copy", source->name, to, "--tag", "LABEL=1")->err, "DPR0750", "label");
    assert_mentions(refused("replicate", source->name, to, "--tag", "shop=1", "item=narrow")->err, "DPR0750",
                    "lacks");

    tagged(DONE, "replicate", other, "shop=1", "--once");
    assert_mentions(refused("replicate", source->name, to, "--tag", "shop=1", "--replace")->err, "DPR0751");
    assert_mentions(refused("replicate", source->name, to, "--replace")->err, "DPR0751");
    assert_mentions(refused("replicate", other->name, to, "--tag", "shop=2")->err, "DPR0752", "shop=1");
    assert_mentions(refused("replicate", other->name, to)->err, "DPR0752", "no tag");
    refused("replicate", source->name, to, "--tag", "shop=001");
    if (target->engine->id == POSTGRESQL)
        assert_mentions(refused("replicate", source->name, to, "--tag", "shop=north")->err, "DPR0750",
                        "bigint");
}

enum {
    SHOPS = 6
};

static Db *open_shop(int place)
{
    assert_int_equal(mkdir(scratch(text("%d", place)), 0700), 0);
    const char *file = scratch(text("%d/shop.db", place));
    append_file(file, "");
    Db *shop = connect_as(&(Db){.engine = &sqlite_engine, .location = file, .name = file}, NULL);
    stock(shop);
    return shop;
}

/* The last two claim one tag. */
SCENARIO(shops_with_one_file_name_start_at_once, SQLITE, ANY)
{
    Db *shops[SHOPS + 1];
    Process *setups[SHOPS + 1];
    for (int i = 0; i <= SHOPS; i++)
        shops[i] = open_shop(i);
    for (int i = 0; i <= SHOPS; i++)
        setups[i] = dpr_in_background("replicate", shops[i]->name, target->name, "--once", "--tag",
                                      text("shop=%d", i - (i == SHOPS)));
    for (int i = 0; i < SHOPS - 1; i++)
        finish(setups[i], DONE);
    eventually(has_ended(setups[SHOPS - 1]) && has_ended(setups[SHOPS]));
    const int winner = setups[SHOPS]->status == DONE ? SHOPS : SHOPS - 1;
    const int loser = 2 * SHOPS - 1 - winner;
    finish(setups[winner], DONE);
    assert_mentions(finish(setups[loser], FAILED)->err, "DPR0751");
    assert_omits(objects(shops[loser]), "ibmsnap");
    shops[SHOPS - 1] = shops[winner];
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE status < 0", "0");

    for (int i = 0; i < SHOPS; i++) {
        sql(shops[i], text("UPDATE customers SET city = 'town %d'", i));
        setups[i] = dpr_in_background("apply", text("SHOP_%d", i), "--control", target->name, "--once");
    }
    for (int i = 0; i < SHOPS; i++) {
        finish(setups[i], DONE);
        assert_slice(shops[i], i);
    }

    sql(target,
        "UPDATE {asn}ibmsnap_subs_set SET source_server = 'sqlite://elsewhere/' || apply_qual || '/shop.db'");
    assert_mentions(dpr(DONE, "status", target->name)->out, "SHOP_0", "SHOP_5");
}

SCENARIO(a_load_locks_no_other_source_out, SQLITE, POSTGRESQL)
{
    Db *other = new_database(source->engine, "other");
    Db *blocker = connect_as(target, NULL);
    create_items(source, 2);
    create_items(other, 2);
    sql(target, "CREATE TABLE item (own serial PRIMARY KEY, shop integer NOT NULL, id integer, label text)");
    replicate_with("--tag", "shop=1");

    sql(blocker, "BEGIN; INSERT INTO item (shop, id) VALUES (2, 2)");
    Process *load = dpr_in_background("replicate", other->name, target->name, "--once", "--tag", "shop=2");
    while_running(load, yields(target,
                               "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
                               " AND wait_event = 'transactionid'",
                               "1"));
    sql(source, "DELETE FROM item WHERE id = 1");
    apply("Q");
    sql(blocker, "ROLLBACK");
    finish(load, DONE);
    assert_rows(target, "SELECT shop, id FROM item ORDER BY 1, 2", "1|2;2|1;2|2");
}

SCENARIO(one_source_feeds_many_targets_and_waits_for_the_slowest, ANY, SQLITE)
{
    Db *const targets[] = {target, new_database(&postgresql_engine, "second"),
                           new_database(&sqlite_engine, "slow")};
    Db *slow = targets[2];
    Process *followers[LENGTH(targets)];
    create_shop(source);
    for (size_t i = 0; i < LENGTH(targets); i++) {
        dpr(DONE, "replicate", source->name, targets[i]->name, "--once", "--name", "Q", "--wal");
        followers[i] = dpr_in_background("apply", "Q", "--control", targets[i]->name);
    }
    change_shop(source);
    for (size_t i = 0; i < LENGTH(targets); i++)
        while_running(followers[i], !difference(source, targets[i]));

    stop_with(followers[2], SIGTERM, DONE);
    fill(source, "customers", 40, "100 + n, 'late ' || n, NULL");
    for (size_t i = 0; targets[i] != slow; i++) {
        while_running(followers[i], !difference(source, targets[i]));
        stop_with(followers[i], SIGTERM, DONE);
    }
    sql(source, "UPDATE customers SET city = 'Oslo' WHERE id = 2");
    for (size_t i = 0; targets[i] != slow; i++)
        dpr(DONE, "apply", "Q", "--control", targets[i]->name, "--once");
    assert_true(captured("customers") > 40);

    dpr(DONE, "apply", "Q", "--control", slow->name, "--once");
    assert_same_tables(source, slow);
    assert_rows(slow, "SELECT count(*) FROM ibmsnap_applytrail WHERE full_refresh = 'Y'", "1");
    assert_in_range(captured("customers"), 0, 1);
}
