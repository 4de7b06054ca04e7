/* What each type of target holds, after its load and after changes. */
#include "tests/support/test_set.h"

#define HISTORY "TGTTYPE(*CCD) UNIQUE(*NO)"
#define IN_ORDER " ORDER BY ibmsnap_commitseq, ibmsnap_intentseq"

enum {
    KILLS = 12,
    WRITES_PER_KILL = 30
};

static const TestSet *open_stock(const char *registration)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, shelf text, qty integer);"
                "INSERT INTO stock VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 30), (4, 'b', 40)");
    register_source(source, "stock", registration);
    return test_set_open("A", source, target);
}

/* Of what comes after the first `skipped` rows. Loaded rows share one place, and each change has its own. */
static void assert_history(const char *table, int skipped, const char *expected)
{
    const char *rows = text("(SELECT * FROM %s" IN_ORDER " LIMIT 1000 OFFSET %d) AS later", table, skipped);
    assert_rows(target, text("SELECT ibmsnap_operation, id, qty FROM %s" IN_ORDER, rows), expected);
    assert_rows(
        target,
        text("SELECT count(*) FROM %s GROUP BY ibmsnap_commitseq, ibmsnap_intentseq HAVING count(*) > 1",
             rows),
        "");
}

static void assert_condensed(const char *table, const char *expected)
{
    assert_rows(target, text("SELECT ibmsnap_operation, id, qty FROM %s ORDER BY id", table), expected);
}

/* Times are compared as the text that the engines have in common. */
static const char *time_at(Db *db, const char *select)
{
    return text("%.19s", query(db, select));
}

static const char *source_time(void)
{
    return time_at(source, "SELECT {utc now}");
}

static void assert_markers_since(const char *since, const char *column, const char *rows)
{
    const char *earliest = time_at(target, text("SELECT min(%s) FROM %s", column, rows));
    const char *latest = time_at(target, text("SELECT max(%s) FROM %s", column, rows));
    if (strcmp(since, earliest) > 0 || strcmp(latest, source_time()) > 0)
        give_up("%s of %s runs from %s to %s, not from %s to now", column, rows, earliest, latest, since);
}

/* Sequences what has been written, and then gives it a time that nothing else has. */
static void date_pending_changes(const char *day)
{
    dpr(DONE, "capture", source->name, "--once");
    sql(source, text("UPDATE {asn}ibmsnap_uow SET ibmsnap_logmarker = '%s 12:00:00'"
                     " WHERE ibmsnap_logmarker > '2020-01-01'",
                     day));
}

SCENARIO(condensed_targets_keep_the_last_change_of_each_key, ANY, ANY)
{
    const char *const images = "COLUMN(id qty xqty)";
    const char *const marked = "SELECT id, qty, xqty, ibmsnap_logmarker IS NOT NULL FROM moment ORDER BY id";
    const TestSet *test_set = open_stock("IMAGE(*BOTH)");
    sql(source, "UPDATE stock SET qty = 41 WHERE id = 4");
    test_set_add(test_set, "stock", "moment", text("TGTTYPE(*POINTINTIME) %s", images));
    test_set_add(test_set, "stock", "twin", images);
    test_set_add(test_set, "stock", "whole", text("TGTTYPE(*CCD) %s", images));
    test_set_add(test_set, "stock", "part", "TGTTYPE(*CCD) COMPLETE(*NO)");
    sql(source, "UPDATE stock SET qty = 31 WHERE id = 3");
    test_set_cycle_with_refresh(test_set);
    assert_rows(target, marked, "1|10|<null>|0;2|20|<null>|0;3|31|<null>|0;4|41|<null>|0");
    assert_condensed("whole", "I|1|10;I|2|20;I|3|31;I|4|41");
    assert_condensed("part", "U|3|31");

    const char *since = source_time();
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1");
    sql(source, "UPDATE stock SET qty = 12 WHERE id = 1; DELETE FROM stock WHERE id = 2");
    sql(source, "INSERT INTO stock VALUES (5, 'c', 50), (6, 'c', 60); DELETE FROM stock WHERE id = 6");
    test_set_cycle(test_set);
    assert_rows(target, marked, "1|12|11|1;3|31|<null>|0;4|41|<null>|0;5|50|<null>|1");
    assert_same_rows(target, "SELECT id, qty, xqty FROM moment", target, "SELECT * FROM twin");
    assert_rows(target, "SELECT id, xqty FROM whole WHERE xqty IS NOT NULL AND ibmsnap_operation <> 'D'",
                "1|11");
    assert_condensed("whole", "U|1|12;D|2|20;I|3|31;I|4|41;I|5|50;D|6|60");
    assert_condensed("part", "U|1|12;D|2|20;U|3|31;I|5|50;D|6|60");
    assert_rows(target, "SELECT id FROM part" IN_ORDER, "3;1;2;5;6");
    assert_markers_since(since, "ibmsnap_logmarker", "moment");
    assert_markers_since(since, "ibmsnap_logmarker", "part WHERE id <> 3");

    sql(source, "UPDATE stock SET id = 2 WHERE id = 5; UPDATE stock SET qty = qty WHERE id = 4");
    date_pending_changes("2001-02-03");
    test_set_cycle(test_set);
    assert_condensed("whole", "U|1|12;I|2|50;I|3|31;U|4|41;D|5|50;D|6|60");
    assert_rows(target, "SELECT id FROM moment WHERE ibmsnap_logmarker < '2002-01-01' ORDER BY id", "2;4");

    drop_triggers_on(source, "stock");
    sql(source, "DELETE FROM stock WHERE id = 1; INSERT INTO stock VALUES (6, 'c', 61)");
    assert_mentions(test_set_apply(test_set, FAILED)->err, "ASN1051", "part", "set refresh");
    test_set_command(test_set, DONE, "set", "refresh");
    test_set_cycle_with_refresh(test_set);
    assert_rows(target, marked, "2|50|<null>|0;3|31|<null>|0;4|41|<null>|0;6|61|<null>|0");
    assert_rows(target, "SELECT id FROM whole WHERE ibmsnap_operation = 'D' ORDER BY id", "1;5");
    assert_same_rows(source, "SELECT id, qty FROM stock", target,
                     "SELECT id, qty FROM whole WHERE ibmsnap_operation <> 'D'");
    assert_rows(target, "SELECT count(*) FROM part", "6");
}

SCENARIO(a_history_holds_the_load_and_then_each_change, ANY, ANY)
{
    const TestSet *test_set = open_stock("IMAGE(*BOTH)");
    test_set_add(test_set, "stock", "story", HISTORY);
    test_set_add(test_set, "stock", "audit", HISTORY " COMPLETE(*NO) COLUMN(id xid qty xqty)");
    test_set_add(test_set, "stock", "staged", HISTORY " COMPLETE(*NO) COLUMN(id xid qty) ADDREG(*YES)");
    test_set_add(test_set, "stock", "large", HISTORY " COMPLETE(*NO) ROWSLT('qty >= 30')");
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1");
    test_set_cycle_with_refresh(test_set);
    assert_condensed("story", "I|1|11;I|2|20;I|3|30;I|4|40");
    assert_history("audit", 0, "U|1|11");

    sql(source, "{begin}; UPDATE stock SET qty = 35 WHERE id = 2; UPDATE stock SET qty = 3 WHERE id = 3;"
                "UPDATE stock SET qty = 20 WHERE id = 2; COMMIT");
    sql(source, "{begin}; DELETE FROM stock; ROLLBACK");
    sql(source, "UPDATE stock SET id = 5 WHERE id = 4");
    sql(source, "INSERT INTO stock VALUES (6, 'c', 60); DELETE FROM stock WHERE id = 6");
    test_set_cycle(test_set);
    assert_history("story", 4, "U|2|35;U|3|3;U|2|20;D|4|40;I|5|40;I|6|60;D|6|60");
    assert_history("staged", 1, "U|2|35;U|3|3;U|2|20;D|4|40;I|5|40;I|6|60;D|6|60");
    assert_history("large", 0, "I|2|35;D|3|30;D|2|35;D|4|40;I|5|40;I|6|60;D|6|60");
    assert_rows(target, "SELECT xid, id, xqty, qty FROM audit WHERE ibmsnap_operation = 'U'" IN_ORDER,
                "1|1|10|11;2|2|20|35;3|3|30|3;2|2|35|20;4|5|40|40");

    /* With no gap, a refresh has nothing to make up for. */
    sql(source, "UPDATE stock SET qty = 12 WHERE id = 1");
    test_set_command(test_set, DONE, "set", "refresh");
    test_set_apply(test_set, DONE);
    test_set_cycle(test_set);
    assert_history("story", 11, "U|1|12");
    assert_history("audit", 7, "U|1|12");

    drop_triggers_on(source, "stock");
    sql(source, "DELETE FROM stock WHERE id <> 5");
    const char *before = user_rows(target);
    for (int i = 0; i < 2; i++)
        assert_mentions(test_set_apply(test_set, FAILED)->err, "ASN1051", "set refresh");
    assert_unchanged(before, user_rows(target));
    test_set_command(test_set, DONE, "set", "refresh");
    test_set_cycle_with_refresh(test_set);
    sql(source, "UPDATE stock SET qty = 41");
    test_set_cycle(test_set);
    assert_history("story", 11, "U|1|12;T|<null>|<null>;I|5|40;U|5|41");
    assert_history("audit", 7, "U|1|12;U|5|41");
}

SCENARIO(truncate_is_one_row_of_a_history_and_a_delete_of_each_condensed_row, POSTGRESQL, ANY)
{
    const TestSet *test_set = open_stock("");
    test_set_add(test_set, "stock", "story", HISTORY " ROWSLT('qty > 10')");
    test_set_add(test_set, "stock", "whole", "TGTTYPE(*CCD)");
    test_set_add(test_set, "stock", "moment", "TGTTYPE(*POINTINTIME)");
    test_set_cycle_with_refresh(test_set);
    sql(source,
        "UPDATE stock SET qty = 21 WHERE id = 2; TRUNCATE stock; INSERT INTO stock VALUES (3, 'c', 33)");
    test_set_cycle(test_set);
    assert_history("story", 3, "U|2|21;T|<null>|<null>;I|3|33");
    assert_rows(target, "SELECT ibmsnap_operation, id FROM whole ORDER BY id", "D|1;D|2;I|3;D|4");
    assert_rows(target, "SELECT id, qty FROM moment WHERE ibmsnap_logmarker IS NOT NULL", "3|33");
    assert_rows(target, "SELECT count(*) FROM moment", "1");
}

SCENARIO(a_history_is_in_the_order_of_commits, POSTGRESQL, SQLITE)
{
    const TestSet *test_set = open_stock("");
    Db *slow = connect_as(source, NULL);
    test_set_add(test_set, "stock", "audit", HISTORY " COMPLETE(*NO)");
    test_set_apply(test_set, DONE);
    sql(slow, "BEGIN; UPDATE stock SET qty = 11 WHERE id = 1");
    sql(source, "UPDATE stock SET qty = 21 WHERE id = 2");
    test_set_cycle(test_set);
    sql(source, "UPDATE stock SET qty = 31 WHERE id = 3");
    sql(slow, "UPDATE stock SET qty = 32 WHERE id = 3; COMMIT");
    test_set_cycle(test_set);
    assert_history("audit", 0, "U|2|21;U|3|31;U|1|11;U|3|32");
}

/* SQLite fires the newest trigger first, and PostgreSQL the first by name. */
static void round_quantities_before_capture(void)
{
    const char *const rounding = "UPDATE stock SET qty = qty - 1 WHERE id = NEW.id AND qty % 2 = 1";
    if (source->engine == &sqlite_engine)
        sql(source, text("CREATE TRIGGER after_insert AFTER INSERT ON stock BEGIN %s; END;"
                         "CREATE TRIGGER after_update AFTER UPDATE ON stock BEGIN %s; END",
                         rounding, rounding));
    else
        sql(source, text("CREATE FUNCTION rounding() RETURNS trigger LANGUAGE plpgsql"
                         " AS $$ BEGIN %s; RETURN NULL; END $$;"
                         "CREATE TRIGGER \"A\" AFTER INSERT OR UPDATE ON stock FOR EACH ROW"
                         " EXECUTE FUNCTION rounding()",
                         rounding));
}

/* A trigger of MariaDB's cannot write its own table. */
SCENARIO(a_trigger_that_updates_the_row_again_comes_second, NOT_MARIADB, SQLITE)
{
    const TestSet *test_set = open_stock("IMAGE(*BOTH)");
    test_set_add(test_set, "stock", "audit", HISTORY " COMPLETE(*NO)");
    test_set_add(test_set, "stock", "narrow", HISTORY " COMPLETE(*NO) ROWSLT('qty % 2 = 0')");
    test_set_add(test_set, "stock", "whole", "TGTTYPE(*CCD)");
    test_set_add(test_set, "stock", "moment", "TGTTYPE(*POINTINTIME) COLUMN(id qty xqty)");
    round_quantities_before_capture();
    test_set_cycle_with_refresh(test_set);

    /* The second update restores the first value, so the images form a cycle. */
    sql(source,
        "{begin}; UPDATE stock SET qty = 15 WHERE id = 1; UPDATE stock SET qty = 21 WHERE id = 2;"
        "INSERT INTO stock VALUES (5, 'c', 51); UPDATE stock SET id = 6, qty = 33 WHERE id = 3; COMMIT");
    test_set_cycle(test_set);
    assert_condensed("whole", "U|1|14;U|2|20;D|3|30;I|4|40;U|5|50;U|6|32");
    assert_rows(target, "SELECT id, qty, xqty FROM moment ORDER BY id",
                "1|14|15;2|20|21;4|40|<null>;5|50|51;6|32|33");
    assert_rows(target, "SELECT ibmsnap_operation, id, qty FROM audit ORDER BY id, ibmsnap_intentseq",
                "U|1|15;U|1|14;U|2|21;U|2|20;D|3|30;I|5|51;U|5|50;I|6|33;U|6|32");
    assert_rows(target, "SELECT ibmsnap_operation, id, qty FROM narrow ORDER BY id, ibmsnap_intentseq",
                "D|1|10;I|1|14;D|2|20;I|2|20;D|3|30;I|5|50;I|6|32");

    /* The row has changed again by the time the first block is read, so the row alone cannot tell which image
     * came first. */
    sql(source, "UPDATE stock SET qty = 41 WHERE id = 4");
    dpr(DONE, "capture", source->name, "--once");
    fill(source, "stock", 25, "10 + n, 'd', 2");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE stock SET qty = 44 WHERE id = 4");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT qty FROM audit WHERE id = 4" IN_ORDER, "41;40;44");
}

SCENARIO(a_row_leaves_its_key_before_another_takes_it, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY DEFERRABLE, qty integer);"
                "INSERT INTO stock VALUES (1, 10), (2, 20)");
    register_source(source, "stock", "");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "stock", "story", HISTORY);
    test_set_add(test_set, "stock", "whole", "TGTTYPE(*CCD)");
    test_set_cycle_with_refresh(test_set);
    sql(source, "UPDATE stock SET id = id + 1");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT ibmsnap_operation, qty FROM story WHERE id = 2" IN_ORDER, "I|20;D|20;I|10");
    assert_condensed("whole", "D|1|10;I|2|10;I|3|20");
}

SCENARIO(appended_rows_arrive_once_though_apply_is_killed, ANY, ANY)
{
    Random rng = random_seeded(0);
    sql(source, "{readers beside writers}");
    const TestSet *test_set = open_stock("");
    test_set_add(test_set, "stock", "story", HISTORY " ROWSLT('id = 1')");
    test_set_add(test_set, "stock", "audit", HISTORY " COMPLETE(*NO)");
    test_set_add(test_set, "stock", "flow",
                 "TGTTYPE(*CHANGEAGR) COLUMN(*NONE) CALCCOL((changes 'count(*)'))");

    /* The kills are spread over the time that the last whole run took. */
    double span = 0.1;
    for (int round = 0; round < KILLS; round++) {
        for (int i = 0; i < WRITES_PER_KILL; i++)
            sql(source, "UPDATE stock SET qty = qty + 1 WHERE id = 1");
        double started = seconds_now();
        double moment = started + span * (30 + random_below(&rng, 70)) / 100;
        Process *apply = dpr_in_background("apply", test_set->qualifier, "--control", target->name, "--once");
        if (round % 4 == 3) {
            finish(apply, DONE);
            span = seconds_now() - started;
        }
        eventually(has_ended(apply) || seconds_now() > moment);
        if (apply->pid)
            kill(apply->pid, SIGKILL);
        eventually(has_ended(apply));
        assert_true(apply->status == DONE || apply->status == KILLED);
    }

    const int writes = KILLS * WRITES_PER_KILL;
    const char *const steps = "SELECT count(*), min(qty - place), max(qty - place), max(qty) FROM"
                              " (SELECT qty, row_number() OVER (" IN_ORDER ") AS place FROM ";
    const long long loaded = number(target, "SELECT qty FROM story WHERE ibmsnap_operation = 'I'");
    assert_rows(target, text("%saudit) AS numbered", steps), text("%d|10|10|%d", writes, 10 + writes));
    assert_rows(target, text("%sstory) AS numbered", steps),
                text("%lld|%lld|%lld|%d", 11 + writes - loaded, loaded - 1, loaded - 1, 10 + writes));
    assert_int_equal(number(target, "SELECT sum(changes) FROM flow"), writes);
}

SCENARIO(the_retention_limit_spares_what_no_refresh_brings_back, ANY, SQLITE)
{
    const TestSet *history = open_stock("");
    const TestSet *sums = test_set_open("B", source, target);
    const TestSet *busy = test_set_open("C", source, target);
    test_set_add(history, "stock", "story", HISTORY);
    test_set_add(sums, "stock", "flow", "TGTTYPE(*CHANGEAGR) COLUMN(*NONE) CALCCOL((changes 'count(*)'))");
    test_set_add(busy, "stock", "twin", "");
    test_set_cycle_with_refresh(history);
    test_set_apply(sums, DONE);
    test_set_cycle_with_refresh(busy);

    /* Each of the two is in turn the only one to hold the changes back. */
    for (int i = 0; i < 6; i++) {
        sql(source, text("UPDATE stock SET qty = %d WHERE id = 1", i));
        date_pending_changes("2001-02-03");
        test_set_cycle(busy);
        test_set_cycle(i < 3 ? history : sums);
    }
    test_set_cycle(history);
    assert_history("story", 4, "U|1|0;U|1|1;U|1|2;U|1|3;U|1|4;U|1|5");
    assert_rows(target, "SELECT sum(changes) FROM flow", "6");
    assert_in_range(captured("stock"), 0, 1);
}

SCENARIO(aggregates_append_at_each_cycle, ANY, ANY)
{
    const char *const sums = "COLUMN(*NONE) CALCCOL((n 'count(*)') (total 'sum(qty)'))";
    const char *const flow = "SELECT shelf, n, total FROM flow ORDER BY ibmsnap_hlogmarker, shelf";
    const char *since = source_time();
    const TestSet *test_set = open_stock("");
    test_set_add(test_set, "stock", "level", text("TGTTYPE(*BASEAGR) %s GROUPBY(shelf)", sums));
    test_set_add(
        test_set, "stock", "mean",
        "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((qty 'avg(qty)')) ROWSLT('qty > 10 GROUP BY shelf')");
    test_set_add(test_set, "stock", "flow", text("TGTTYPE(*CHANGEAGR) %s GROUPBY(shelf)", sums));
    test_set_add(test_set, "stock", "gone",
                 text("TGTTYPE(*CHANGEAGR) %s ROWSLT('IBMSNAP_OPERATION = ''D''')", sums));
    test_set_apply(test_set, DONE);
    assert_rows(target, "SELECT shelf, n, total FROM level ORDER BY shelf", "a|2|30;b|2|70");
    assert_rows(target, "SELECT qty + 0 FROM mean ORDER BY 1", "20;35");
    assert_rejects(target, "SELECT shelf FROM mean", "shelf");
    assert_rows(target, flow, "");

    sql(source, "INSERT INTO stock VALUES (5, 'c', 50); UPDATE stock SET qty = 11 WHERE id = 1");
    date_pending_changes("2001-02-03");
    sql(source, "DELETE FROM stock WHERE id = 2");
    date_pending_changes("2002-02-03");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT shelf, n, total FROM flow ORDER BY shelf", "a|2|31;c|1|50");
    assert_string_equal(time_at(target, "SELECT ibmsnap_llogmarker FROM flow WHERE shelf = 'a'"),
                        "2001-02-03 12:00:00");
    assert_string_equal(time_at(target, "SELECT ibmsnap_hlogmarker FROM flow WHERE shelf = 'a'"),
                        "2002-02-03 12:00:00");

    test_set_cycle(test_set);
    sql(target, "DELETE FROM flow WHERE shelf = 'c'");
    fill(source, "stock", 25, "10 + n, 'd', 1");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE stock SET qty = 2 WHERE shelf = 'd'");
    test_set_cycle(test_set);
    assert_rows(target, flow, "a|2|31;d|50|75");
    assert_rows(target, "SELECT n, total FROM gone", "1|20");
    assert_rows(target, "SELECT shelf, total FROM level ORDER BY ibmsnap_hlogmarker, shelf",
                "a|30;b|70;a|11;b|70;c|50;a|11;b|70;c|50;a|11;b|70;c|50;d|50");
    assert_rows(target, "SELECT count(*) FROM level WHERE ibmsnap_llogmarker = ibmsnap_hlogmarker", "12");
    assert_markers_since(since, "ibmsnap_hlogmarker", "level");
}

static const char *rows_written(void)
{
    return query(target, "SELECT set_inserted, set_updated, set_deleted FROM {asn}ibmsnap_applytrail"
                         " ORDER BY endtime DESC LIMIT 1");
}

static void assert_sales_in_step(void)
{
    const char *const sales = "SELECT id, name, total FROM sales";
    assert_same_rows(source, sales, target, sales);
    assert_same_rows(source, sales, target,
                     "SELECT id, name, total FROM whole WHERE ibmsnap_operation <> 'D'");
    assert_same_rows(source, "SELECT id, name FROM sales WHERE total > 5", target,
                     "SELECT id, name FROM moment");
    assert_same_rows(source, "SELECT * FROM orders", target, "SELECT * FROM orders");
}

SCENARIO(a_join_is_computed_again_and_only_differences_are_written, ANY, ANY)
{
    create_shop(source);
    sql(source, "CREATE VIEW sales AS SELECT o.id, c.name, o.total"
                " FROM orders o JOIN customers c ON c.id = o.customer");
    register_source(source, "orders", "");
    register_source(source, "sales", "");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "orders", "orders", "");
    test_set_add(test_set, "sales", "sales", "KEYCOL(id)");
    test_set_add(test_set, "sales", "whole", "KEYCOL(id) TGTTYPE(*CCD)");
    test_set_add(test_set, "sales", "moment",
                 "KEYCOL(id) TGTTYPE(*POINTINTIME) COLUMN(id name) ROWSLT('total > 5')");
    test_set_cycle_with_refresh(test_set);
    assert_sales_in_step();

    sql(source, "UPDATE customers SET name = 'renamed' WHERE id = 3");
    test_set_cycle(test_set);
    assert_sales_in_step();
    assert_string_equal(rows_written(), "0|5|0");
    assert_rows(target, "SELECT id FROM moment WHERE ibmsnap_logmarker IS NOT NULL", "7");
    assert_rows(target, "SELECT id FROM whole WHERE ibmsnap_operation = 'U' ORDER BY id", "2;7");

    /* A row that has drifted shows whether the view was computed. */
    sql(target, "UPDATE sales SET name = 'drifted' WHERE id = 1");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT name FROM sales WHERE id = 1", "drifted");

    test_set_add(test_set, "sales", "level", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))");
    test_set_apply(test_set, DONE);
    change_shop(source);
    test_set_cycle(test_set);
    assert_sales_in_step();
    assert_rows(target, "SELECT id FROM whole WHERE ibmsnap_operation = 'D' ORDER BY id", "5;10");
    assert_rows(target, "SELECT n FROM level ORDER BY ibmsnap_hlogmarker", "11;10");

    drop_triggers_on(source, "customers");
    sql(source, "UPDATE customers SET name = 'unseen' WHERE id = 3");
    test_set_apply(test_set, DONE);
    assert_sales_in_step();
}

SCENARIO(a_source_without_capture_is_refreshed_at_each_cycle, ANY, ANY)
{
    const TestSet *test_set = open_stock("CAPCOL(*NONE)");
    test_set_add(test_set, "stock", "stock", "");
    test_set_add(test_set, "stock", "level", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((total 'sum(qty)'))");
    test_set_cycle_with_refresh(test_set);
    sql(source, "DELETE FROM stock WHERE id = 1; UPDATE stock SET qty = 0 WHERE id = 2");
    test_set_cycle_with_refresh(test_set);
    assert_same_tables(source, target);
    assert_rows(target, "SELECT total FROM level ORDER BY ibmsnap_hlogmarker", "100;70");
    assert_string_equal(triggers_on(source, "stock"), "");
}
