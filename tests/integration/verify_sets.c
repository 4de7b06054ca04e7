/* dpr verify --qual: no false alarm beside writers and Apply, and a repair that Apply can go on from. */
#include "tests/support/two_way.h"

#define VERIFY "verify", "--qual", "Q", "--control", target->name
#define verify_with(status, ...) dpr(status, VERIFY, __VA_ARGS__)
#define add_member(from, to, ...)                                                                            \
    dpr(DONE, "member", "add", from, to, "Q", "MAIN", "--control", target->name, __VA_ARGS__)

static void create_heap(void)
{
    sql(source,
        "CREATE TABLE heap (a integer, b text); INSERT INTO heap VALUES (1, 'x'), (1, 'x'), (2, NULL)");
}

static void start_set(const char *table, const char *image)
{
    dpr(DONE, "register", "add", table, "--source", source->name, "--image", image);
    dpr(DONE, "set", "add", "Q", "MAIN", "--source", source->name, "--target", target->name, "--control",
        target->name);
}

SCENARIO(a_backlog_is_no_difference_and_hides_none, ANY, ANY)
{
    create_shop(source);
    create_heap();
    replicate();
    change_shop(source);
    sql(source, "INSERT INTO heap VALUES (1, 'x'), (3, 'y')");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE orders SET total = 7 WHERE id = 2; UPDATE heap SET b = 'z' WHERE a > 1");
    const char *before = everything();
    assert_mentions(verify_with(DONE, NULL)->out, "Q/MAIN\theap\tequal\t3\t0\t0\t0\t4", "orders\tequal\t11");
    assert_unchanged(before, everything());
    assert_mentions(refused("verify", source->name, target->name, "--repair")->err, "--qual Q");

    /* Each of these rows has a change pending, and the new row of heap is one that Apply is yet to add. */
    sql(target,
        "UPDATE orders SET total = 7 WHERE id = 2; DELETE FROM lines WHERE order_id = 5;"
        "DELETE FROM orders WHERE id = 5; INSERT INTO heap VALUES (1, 'x'); DELETE FROM heap WHERE a = 2");
    assert_mentions(verify_with(FOUND, NULL)->out, "orders\tdifferent\t1\tid=2\ttotal=", "2.5",
                    "orders\tmissing\t1\tid=5", "heap\textra\t1\ta=1", "heap\tmissing\t1\ta=2, b=NULL",
                    "lines\tdiffers\t22\t2\t0\t0", "customers\tequal");
    assert_omits(verify_with(DONE, "--table", "customers", "--set", "main")->out, "orders");

    const long long position = synchpoint();
    assert_mentions(verify_with(DONE, "--repair")->err, "6 rows were repaired");
    assert_int_equal(synchpoint(), position);
    verify_with(DONE, NULL);
    cycle();
    assert_rows(target, "SELECT max(set_reworked) FROM {asn}ibmsnap_applytrail", "0");
}

SCENARIO(a_transaction_that_commits_late_is_no_difference, POSTGRESQL, SQLITE)
{
    Db *slow = connect_as(source, NULL);
    create_heap();
    replicate();
    sql(slow, "BEGIN; INSERT INTO heap VALUES (5, 'late')");
    sql(source, "INSERT INTO heap VALUES (6, 'early')");
    apply_once(DONE);
    assert_mentions(verify_with(DONE, NULL)->out, "equal\t4\t0\t0\t0\t0");
    sql(slow, "COMMIT");
    assert_mentions(verify_with(DONE, NULL)->out, "equal\t4\t0\t0\t0\t1");
}

/* Writes every row of both tables, again and again, until the command has ended. */
static Process *beside_a_writer(Process *process, Random *rng, int status)
{
    while (!has_ended(process)) {
        sql(source,
            text("{begin}; UPDATE item SET label = 'round %d'; UPDATE heap SET b = 'round %d' WHERE a < 3;"
                 "DELETE FROM heap WHERE a = %d; INSERT INTO heap VALUES (%d, 'new'); COMMIT",
                 random_below(rng, 1000), random_below(rng, 3), 3 + random_below(rng, 4),
                 3 + random_below(rng, 4)));
        keep_waiting(seconds_now(), "the next write");
    }
    return finish(process, status);
}

SCENARIO(busy_tables_are_verified_and_repaired_beside_apply, ANY, ANY)
{
    Random rng = random_seeded(1);
    set_env("DPR_BATCH_ROWS", NULL);
    set_env("DPR_BLOCK_CHANGES", NULL);
    sql(source, "{readers beside writers}");
    create_items(source, 5);
    create_heap();
    sql(source, "INSERT INTO heap VALUES (9, 'calm')");
    Process *replicator = follow();
    const long long start = synchpoint();
    for (int round = 0; round < 3; round++) {
        beside_a_writer(dpr_in_background(VERIFY), &rng, DONE);
        sql(target, "{begin}; DELETE FROM heap WHERE a = 9; INSERT INTO heap VALUES (1, 'stray');"
                    "INSERT INTO item VALUES (99, 'stray'); COMMIT");
        assert_mentions(beside_a_writer(dpr_in_background(VERIFY, "--repair"), &rng, DONE)->err,
                        "3 rows were repaired");
    }
    await_in_step(replicator);
    assert_true(synchpoint() > start);
    assert_int_equal(refreshes(), 1);
    stop_with(replicator, SIGTERM, DONE);
}

static bool waits_in(Db *db, const char *statement)
{
    return yields(db,
                  text("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
                       " AND datname = current_database() AND query ILIKE '%%%s%%'",
                       statement),
                  "1");
}

SCENARIO(a_block_that_was_fetched_during_a_repair_follows_it, SQLITE, POSTGRESQL)
{
    Db *blocker = connect_as(target, NULL);
    sql(source, "{readers beside writers}");
    create_heap();
    replicate();
    sql(source, "INSERT INTO heap VALUES (1, 'x'); DELETE FROM heap WHERE a = 2");
    sql(target, "DELETE FROM heap");
    sql(blocker, "BEGIN; LOCK heap IN SHARE MODE");
    Process *repair = dpr_in_background(VERIFY, "--repair");
    while_running(repair, waits_in(target, "heap"));
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply, waits_in(target, "ibmsnap_progress"));
    sql(blocker, "COMMIT");
    assert_mentions(finish(repair, DONE)->out, "repaired\t3\t3\t0\t0\t2");
    finish(apply, DONE);
    assert_rows(target, "SELECT * FROM heap", "1|x;1|x;1|x");
}

SCENARIO(a_repair_yields_to_a_replicas_application, SQLITE, POSTGRESQL)
{
    Db *application = connect_as(target, NULL);
    create_items(source, 2);
    make_replica(target, NULL);
    sql(target, "UPDATE item SET label = 'lost'; DELETE FROM asn.ibmsnap_cd_item");
    sql(application, "BEGIN; UPDATE item SET label = 'mine' WHERE id = 1");
    Process *repair = dpr_in_background(VERIFY, "--repair");
    while_running(repair, waits_in(target, "item"));
    sql(application, "COMMIT");
    assert_mentions(finish(repair, DONE)->out, "repaired\t2\t0\t0\t1\t1");
    assert_rows(target, "SELECT label FROM item ORDER BY id", "mine;item 2");
}

SCENARIO(each_type_of_target_is_compared_or_said_not_to_be, ANY, ANY)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, qty integer, note text)");
    fill(source, "stock", 5, "n, 10 * n, 'note'");
    start_set("stock", "both");
    add_member("stock", "low", "--columns", "id,qty", "--rename", "qty=units", "--calc", "short=45 - qty",
               "--calc", "copied=CURRENT_TIMESTAMP", "--where", "qty < 45");
    add_member("stock", "moment", "--type", "point-in-time", "--columns", "id,qty,xqty");
    add_member("stock", "latest", "--type", "ccd");
    add_member("stock", "history", "--type", "ccd", "--no-unique");
    add_member("stock", "recent", "--type", "ccd", "--no-complete");
    add_member("stock", "sums", "--type", "base-aggregate", "--columns", "*NONE", "--calc", "total=sum(qty)");
    assert_mentions(verify_with(FOUND, "--repair")->err, "low is not in step", "dpr apply Q");
    apply_once(DONE);
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1; DELETE FROM stock WHERE id = 4");
    apply_once(DONE);
    sql(source, "UPDATE stock SET qty = 99 WHERE id = 2; UPDATE stock SET qty = 5 WHERE id = 5");
    sql(target, "UPDATE low SET copied = '2001-01-01 00:00:00'");
    assert_mentions(verify_with(DONE, NULL)->out, "low\tequal\t3", "moment\tequal\t4", "latest\tequal\t4",
                    "history\tnot comparable", "recent\tnot comparable", "sums\tnot comparable");

    sql(target,
        "UPDATE low SET short = 0 WHERE id = 2; DELETE FROM moment WHERE id = 2;"
        "UPDATE latest SET ibmsnap_operation = 'D' WHERE id = 2; UPDATE latest SET qty = 0 WHERE id = 3;"
        "UPDATE latest SET ibmsnap_operation = 'U' WHERE id = 4; DELETE FROM latest WHERE id = 5");
    assert_mentions(verify_with(DONE, "--repair")->out, "id=2\tshort=0 (source 25)\n",
                    "moment\tmissing\t1\tid=2", "latest\trepaired\t4\t2\t1\t1");
    assert_rows(target, "SELECT * FROM moment WHERE id = 2", "2|20|<null>|<null>");
    assert_rows(target, "SELECT id, qty, ibmsnap_operation FROM latest ORDER BY id",
                "1|11|U;2|20|I;3|30|U;4|40|D;5|50|I");
    apply_once(DONE);
    assert_rows(target, "SELECT id, units, short FROM low ORDER BY id", "1|11|34;3|30|15;5|5|40");
    verify_with(DONE, NULL);
}

SCENARIO(a_computed_value_is_compared_as_the_target_stores_it, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, price numeric(6,2), any); INSERT INTO stock "
                "VALUES (1, 0.5, 1)");
    start_set("stock", "after");
    add_member("stock", "report", "--calc", "twice=price * 2");
    apply_once(DONE);
    sql(source, "UPDATE stock SET price = 1.5");
    verify_with(DONE, NULL);
    sql(target, "UPDATE report SET any = 1.0");
    assert_mentions(verify_with(FOUND, NULL)->out, "id=1\tany=1.0 (source 1)\n");
}

SCENARIO(tags_casts_and_skipped_rows_are_allowed_for, SQLITE, ANY)
{
    sql(source, "CREATE TABLE price (id integer PRIMARY KEY, amount real); INSERT INTO price VALUES (1, "
                "1.26), (2, 2);"
                "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1)");
    sql(target, "CREATE TABLE heap (shop integer, a integer CHECK (a <> 13))");
    replicate_with("--tag", "shop=1", "--cast", "price.amount=numeric(4,1)", "--skip-bad-rows");
    sql(source, "INSERT INTO heap VALUES (13), (13); INSERT INTO price VALUES (3, 'dear')");
    apply_once(DONE);
    sql(source, "UPDATE price SET amount = 4.44");
    sql(target,
        "INSERT INTO price VALUES (2, 1, 0); DELETE FROM price WHERE shop = 1 AND id = 1; DELETE FROM heap");
    assert_mentions(verify_with(DONE, "--repair")->out, "SKIPPED", "heap\trepaired\t3\t1\t0\t0\t2",
                    "price\trepaired\t3\t1\t0\t0\t1");
    assert_rows(target, "SELECT shop, id FROM price WHERE amount IN (0, 1.3) ORDER BY shop", "1|1;2|1");
    assert_rows(target, "SELECT a FROM heap", "1");
}

SCENARIO(a_skipped_change_is_left_for_its_retry, SQLITE, POSTGRESQL)
{
    create_items(source, 2);
    replicate();
    sql(target, "ALTER TABLE item ADD CONSTRAINT strict CHECK (label <> 'bad')");
    sql(source, "UPDATE item SET label = 'bad' WHERE id = 1");
    cycle_stops();
    dpr(DONE, "set", "skip", "Q", "MAIN", "--control", target->name);
    apply_once(DONE);
    sql(target, "DELETE FROM item WHERE id = 2");
    assert_mentions(verify_with(DONE, "--repair")->out, "repaired\t2\t1\t0\t0\t1");
    dpr(DONE, "conflicts", target->name, "--dismiss", "all");
    const char *rows = user_rows(target);
    const Process *repair = verify_with(FAILED, "--repair");
    assert_mentions(all_output(repair), "differs\t2\t0\t0\t1", "strict", "id=1");
    assert_unchanged(rows, user_rows(target));
}

SCENARIO(a_gap_is_a_finding_and_is_not_repaired, POSTGRESQL, SQLITE)
{
    create_items(source, 3);
    create_heap();
    replicate();
    sql(source, "TRUNCATE heap");
    assert_mentions(verify_with(DONE, NULL)->out, "heap\tpending", "item\tequal");
    cycle();

    Db *backup = back_up(target);
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle();
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
    restore(target, backup);
    assert_mentions(verify_with(FOUND, "--repair")->out, "item\tnot in step");
    assert_rows(target, "SELECT count(*) FROM item", "3");
    apply_once(DONE);

    sql(source, "ALTER TABLE item DISABLE TRIGGER USER; DELETE FROM item");
    const Process *repair = verify_with(FOUND, "--repair");
    assert_mentions(all_output(repair), "item\tnot in step", "triggers", "heap\tequal");
    assert_rows(target, "SELECT count(*) FROM item", "1");
}

SCENARIO(a_restored_source_never_repairs_its_target, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    Db *backup = back_up(source);
    sql(source, "INSERT INTO item VALUES (2, 'the last copy')");
    cycle();
    restore(source, backup);
    assert_mentions(verify_with(FOUND, "--repair")->err, "restored", "set refresh");
    assert_rows(target, "SELECT count(*) FROM item", "2");
}

SCENARIO(a_view_is_compared_while_its_tables_rest, ANY, SQLITE)
{
    create_items(source, 3);
    sql(source, "CREATE VIEW few AS SELECT id, label FROM item WHERE id < 3");
    start_set("few", "after");
    add_member("few", "few", "--key", "id");
    apply_once(DONE);
    sql(target, "DELETE FROM few WHERE id = 1");
    assert_mentions(verify_with(DONE, "--repair")->out, "few\trepaired\t2\t1");
    sql(source, "UPDATE item SET label = 'new'");
    assert_mentions(verify_with(DONE, NULL)->out, "few\tpending");
    dpr(DONE, "capture", source->name, "--once");
    assert_mentions(verify_with(DONE, NULL)->out, "few\tpending");
}

/* OUTER reads a CCD as its source, and MAIN reads the same one as the internal CCD of its table. */
SCENARIO(the_readers_of_a_ccd_are_compared_but_for_its_newer_keys, ANY, SQLITE)
{
    create_items(source, 3);
    start_set("item", "after");
    dpr(DONE, "set", "add", "FEED", "MAIN", "--source", source->name, "--target", source->name, "--control",
        target->name);
    dpr(DONE, "member", "add", "item", "inside", "FEED", "MAIN", "--control", target->name, "--type", "ccd",
        "--no-complete", "--internal");
    dpr(DONE, "member", "add", "item", "staged", "FEED", "MAIN", "--control", target->name, "--type", "ccd",
        "--register");
    dpr(DONE, "apply", "FEED", "--control", target->name, "--once");
    add_member("item", "near", NULL);
    dpr(DONE, "set", "add", "Q", "OUTER", "--source", source->name, "--target", target->name, "--control",
        target->name);
    dpr(DONE, "member", "add", "staged", "far", "Q", "OUTER", "--control", target->name);
    apply_once(DONE);

    sql(source, "UPDATE item SET label = 'staged' WHERE id = 1");
    dpr(DONE, "apply", "FEED", "--control", target->name, "--once");
    assert_int_equal(captured("item"), 0);
    sql(source, "UPDATE item SET label = 'captured' WHERE id = 2");
    sql(target, "DELETE FROM near WHERE id = 2; DELETE FROM far WHERE id = 2");
    assert_mentions(verify_with(DONE, "--repair")->out, "UNSETTLED",
                    "Q/MAIN\tnear\trepaired\t3\t1\t0\t0\t1\t2", "Q/OUTER\tfar\trepaired\t3\t1\t0\t0\t1\t1");
    assert_rows(target, "SELECT label FROM near UNION SELECT label FROM far ORDER BY 1",
                "item 1;item 2;item 3");
    sql(source, "DELETE FROM staged WHERE id = 3");
    assert_mentions(dpr(DONE, "verify", "--qual", "FEED", "--control", target->name, "--repair")->out,
                    "staged\trepaired\t3\t1");
}

SCENARIO(a_replica_keeps_its_own_changes_and_echoes_no_repair, ANY, ANY)
{
    const char *const labels = "SELECT label FROM item ORDER BY id";
    create_items(source, 4);
    make_replica(target, NULL);
    const char *changes =
        query(target, "SELECT cd_table FROM {asn}ibmsnap_register WHERE source_table = 'item'");
    sql(target, text("UPDATE item SET label = 'lost' WHERE id = 1; DELETE FROM item WHERE id = 2;"
                     "DELETE FROM {asn}\"%s\"; UPDATE item SET label = 'mine' WHERE id = 3",
                     changes));
    sql(source, "UPDATE item SET label = 'theirs' WHERE id = 4");
    assert_mentions(verify_with(FOUND, NULL)->out, "differs\t4\t1\t0\t1\t1\t1");
    assert_mentions(refused("verify", source->name, target->name, "--repair")->err, "DPR0904");
    verify_with(DONE, "--repair");
    assert_rows(target, labels, "item 1;item 2;mine;item 4");

    exchange(target, DONE);
    assert_rows(source, labels, "item 1;item 2;mine;theirs");
    assert_rows(
        target,
        "SELECT sum(set_inserted + set_updated) FROM {asn}ibmsnap_applytrail WHERE whos_on_first = 'F'", "1");
    assert_mentions(verify_with(DONE, NULL)->out, "equal");
    assert_mentions(refused("verify", target->name, source->name, "--repair")->err, "DPR0904");
}

SCENARIO(a_generic_target_is_repaired, SQLITE, POSTGRESQL)
{
    create_shop(source);
    create_heap();
    target->name = text("generic:%s", target->name);
    replicate();
    change_shop(source);
    sql(target, "DELETE FROM lines; DELETE FROM orders; INSERT INTO heap VALUES (1, 'x')");
    assert_mentions(verify_with(DONE, "--repair")->err, "34 rows were repaired");
    replicate();
}
