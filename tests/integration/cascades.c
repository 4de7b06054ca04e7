/* Targets that are sources in their turn. */
#include "tests/support/test_set.h"

#define INTERNAL_CCD "TGTTYPE(*CCD) COMPLETE(*NO) INTERNAL(*YES)"
#define NARROWED "COLUMN(id qty) TGTCOL((qty amount)) CALCCOL((twice 'qty * 2')) ROWSLT('qty >= 30')"

static void register_stock(void)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, shelf text, qty integer);"
                "INSERT INTO stock VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 30), (4, 'b', 40)");
    register_source(source, "stock", "");
}

/* Rows enter and leave the filter, a key moves, and one comes and goes. There are more than a block's worth.
 */
static void change_stock(void)
{
    sql(source, "UPDATE stock SET qty = 35 WHERE id = 2; UPDATE stock SET qty = 3 WHERE id = 3");
    sql(source, "UPDATE stock SET id = 5 WHERE id = 4; DELETE FROM stock WHERE id = 1");
    sql(source, "INSERT INTO stock VALUES (6, 'c', 60); DELETE FROM stock WHERE id = 6");
    fill(source, "stock", 25, "10 + n, 'd', n * 2");
    sql(source, "UPDATE stock SET qty = 60 - qty WHERE shelf = 'd'");
}

static void add_copies(const TestSet *test_set, const char *table)
{
    test_set_add(test_set, table, "twin", "");
    test_set_add(test_set, table, "narrow", "TGTTYPE(*POINTINTIME) " NARROWED);
}

static void assert_copies_in_step(const TestSet *test_set)
{
    assert_same_rows(source, "SELECT * FROM stock", test_set->to, "SELECT * FROM twin");
    assert_same_rows(source, "SELECT id, qty, qty * 2 FROM stock WHERE qty >= 30", test_set->to,
                     "SELECT id, amount, twice FROM narrow");
}

static long long position_of(const TestSet *test_set)
{
    return number(test_set->to,
                  text("SELECT synchpoint FROM {asn}ibmsnap_subs_set WHERE set_name = '%s'", test_set->set));
}

static void assert_cycle_changes_nothing(const TestSet *test_set)
{
    const char *before = user_rows(test_set->to);
    test_set_cycle(test_set);
    assert_unchanged(before, user_rows(test_set->to));
}

static void cascade_through(const char *ccd)
{
    register_stock();
    const TestSet *upper = test_set_open("CCD", source, target);
    test_set_add(upper, "stock", "staged", text("TGTTYPE(*CCD) ADDREG(*YES) %s", ccd));
    const TestSet *lower = test_set_open("UC", target, new_database(source->engine, "branch"));
    add_copies(lower, "staged");
    assert_cycle_changes_nothing(lower);
    assert_string_equal(triggers_on(target, "staged"), "");
    assert_rows(target, "SELECT source_structure FROM {asn}ibmsnap_register WHERE source_table = 'staged'",
                "3");

    test_set_cycle_with_refresh(upper);
    test_set_cycle_with_refresh(lower);
    assert_copies_in_step(lower);

    change_stock();
    assert_cycle_changes_nothing(lower);
    test_set_cycle(upper);
    sql(source, "UPDATE stock SET qty = 31 WHERE id = 3; INSERT INTO stock VALUES (1, 'again', 70)");
    test_set_cycle(upper);
    test_set_cycle(lower);
    assert_copies_in_step(lower);
    assert_int_equal(position_of(lower), position_of(upper));
    assert_same_rows(target, "SELECT ibmsnap_logmarker FROM staged WHERE id = 3 ORDER BY 1 DESC LIMIT 1",
                     lower->to, "SELECT ibmsnap_logmarker FROM narrow WHERE id = 3");

    /* A load from the CCD passes over its deleted and outdated rows. */
    test_set_add(lower, "staged", "late", "");
    test_set_cycle_with_refresh(lower);
    assert_same_rows(source, "SELECT * FROM stock", lower->to, "SELECT * FROM late");

    drop_triggers_on(source, "stock");
    sql(source, "DELETE FROM stock WHERE id = 2; UPDATE stock SET qty = 99 WHERE id = 5");
    test_set_command(upper, DONE, "set", "refresh");
    test_set_cycle_with_refresh(upper);
    test_set_cycle_with_refresh(lower);
    assert_copies_in_step(lower);

    if (source->engine == &postgresql_engine)
        sql(source, "TRUNCATE stock");
    sql(source, "INSERT INTO stock VALUES (7, 'last', 77)");
    test_set_cycle(upper);
    test_set_cycle(lower);
    assert_copies_in_step(lower);
}

SCENARIO(three_servers_through_a_condensed_ccd, ANY, ANY)
{
    cascade_through("UNIQUE(*YES)");
}

SCENARIO(three_servers_through_a_history, ANY, ANY)
{
    cascade_through("UNIQUE(*NO)");
}

SCENARIO(continuous_replication_carries_changes_through_a_cascade, ANY, SQLITE)
{
    sql(target, "{readers beside writers}");
    register_stock();
    const TestSet *upper = test_set_open("A", source, target);
    test_set_add(upper, "stock", "staged", "TGTTYPE(*CCD) ADDREG(*YES)");
    const TestSet *lower = test_set_open("B", target, new_database(target->engine, "branch"));
    test_set_add(lower, "staged", "stock", "");
    Process *last = dpr_in_background("apply", lower->qualifier, "--control", lower->to->name);
    Process *first = dpr_in_background("apply", upper->qualifier, "--control", upper->to->name);
    while_running(last, !difference(source, lower->to));
    sql(source, "{begin}");
    change_stock();
    sql(source, "COMMIT");
    while_running(last, !difference(source, lower->to));
    stop_with(first, SIGTERM, DONE);
    stop_with(last, SIGTERM, DONE);
    assert_int_equal(test_set_refreshes(lower), 1);
}

SCENARIO(a_ccd_feeds_ccds_and_aggregates, ANY, SQLITE)
{
    const char *const story = "SELECT ibmsnap_commitseq, ibmsnap_operation, id, qty FROM";
    register_stock();
    const TestSet *upper = test_set_open("A", source, target);
    test_set_add(upper, "stock", "story", "TGTTYPE(*CCD) UNIQUE(*NO) ADDREG(*YES)");
    test_set_cycle_with_refresh(upper);
    const TestSet *middle = test_set_open("B", target, source);
    test_set_add(middle, "story", "retold", "TGTTYPE(*CCD) UNIQUE(*NO) COMPLETE(*NO)");
    test_set_add(middle, "story", "staged", "TGTTYPE(*CCD) ADDREG(*YES)");
    test_set_add(middle, "story", "flow", "TGTTYPE(*CHANGEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))");
    test_set_add(middle, "story", "level", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))");
    test_set_cycle_with_refresh(middle);
    const TestSet *lower = test_set_open("C", source, target);
    add_copies(lower, "staged");
    test_set_cycle_with_refresh(lower);

    change_stock();
    test_set_cycle(upper);
    test_set_cycle(middle);
    test_set_cycle(lower);
    assert_copies_in_step(lower);
    assert_same_rows(target, text("%s story WHERE id > 4", story), source,
                     text("%s retold WHERE id > 4", story));
    assert_same_rows(target, "SELECT count(*) - 4 FROM story", source, "SELECT n FROM flow");
    assert_rows(source, "SELECT n FROM level ORDER BY ibmsnap_hlogmarker", "4;28");
}

SCENARIO(point_in_time_and_aggregate_targets_are_captured_by_triggers, ANY, ANY)
{
    register_stock();
    const TestSet *upper = test_set_open("A", source, target);
    test_set_add(upper, "stock", "moment", "TGTTYPE(*POINTINTIME) ADDREG(*YES)");
    test_set_add(upper, "stock", "level",
                 "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((total 'sum(qty)')) GROUPBY(shelf) ADDREG(*YES)");
    test_set_cycle_with_refresh(upper);
    const TestSet *lower = test_set_open("B", target, new_database(source->engine, "branch"));
    add_copies(lower, "moment");
    test_set_add(lower, "level", "level", "KEYCOL(*ROW)");
    test_set_cycle_with_refresh(lower);

    change_stock();
    test_set_cycle(upper);
    test_set_cycle(upper);
    test_set_cycle(lower);
    assert_copies_in_step(lower);
    assert_same_rows(target, "SELECT shelf, total FROM level", lower->to, "SELECT shelf, total FROM level");
    assert_rows(lower->to, "SELECT count(*) FROM level", "8");
    assert_rows(target,
                "SELECT source_table, source_structure FROM {asn}ibmsnap_register"
                " WHERE global_record = 'N' ORDER BY 1",
                "level|5;moment|4");
}

static void read_an_internal_ccd(const char *ccd)
{
    register_stock();
    const TestSet *inner = test_set_open("IN", source, source);
    test_set_add(inner, "stock", "staged", text(INTERNAL_CCD " %s", ccd));
    test_set_apply(inner, DONE);
    assert_rows(source, "SELECT ccd_table FROM {asn}ibmsnap_register WHERE source_table = 'stock'", "staged");
    assert_rows(source, "SELECT count(*) FROM staged", "0");

    /* The load is ahead of the CCD, whose older rows must not undo it. */
    const TestSet *outer = test_set_open("OUT", source, target);
    add_copies(outer, "stock");
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1");
    test_set_cycle(inner);
    sql(source, "UPDATE stock SET qty = 12 WHERE id = 1");
    test_set_cycle_with_refresh(outer);
    assert_copies_in_step(outer);
    assert_cycle_changes_nothing(outer);

    change_stock();
    assert_cycle_changes_nothing(outer);
    test_set_cycle(inner);
    sql(source, "UPDATE stock SET qty = 31 WHERE id = 3");
    test_set_cycle(inner);
    assert_in_range(captured("stock"), 0, 1);
    test_set_cycle(outer);
    assert_copies_in_step(outer);

    /* Row 8 is loaded and never changed, so the CCD does not know it. */
    drop_triggers_on(source, "stock");
    sql(source, "INSERT INTO stock VALUES (8, 'unseen', 80)");
    assert_mentions(test_set_apply(inner, FAILED)->err, "ASN1051");
    test_set_command(inner, DONE, "set", "refresh");
    test_set_apply(inner, DONE);
    test_set_cycle_with_refresh(outer);
    assert_copies_in_step(outer);

    if (source->engine == &postgresql_engine)
        sql(source, "TRUNCATE stock");
    sql(source, "INSERT INTO stock VALUES (7, 'last', 77)");
    test_set_cycle(inner);
    test_set_apply(outer, DONE);
    assert_copies_in_step(outer);

    dpr(DONE, "member", "remove", "staged", inner->qualifier, inner->set, "--control", source->name);
    sql(source, "UPDATE stock SET qty = 78 WHERE id = 7");
    test_set_apply(outer, DONE);
    assert_copies_in_step(outer);
}

SCENARIO(later_members_read_a_condensed_internal_ccd, ANY, SQLITE)
{
    read_an_internal_ccd("UNIQUE(*YES)");
}

SCENARIO(later_members_read_an_internal_history, ANY, POSTGRESQL)
{
    read_an_internal_ccd("UNIQUE(*NO)");
}

SCENARIO(a_set_that_reads_an_internal_ccd_shows_one_moment, ANY, SQLITE)
{
    const char *const both = "SELECT (SELECT count(*) FROM twin), (SELECT count(*) FROM item)";
    register_stock();
    create_items(source, 4);
    register_source(source, "item", "");
    const TestSet *inner = test_set_open("IN", source, source);
    test_set_add(inner, "stock", "staged", INTERNAL_CCD);
    test_set_apply(inner, DONE);
    const TestSet *outer = test_set_open("OUT", source, target);
    test_set_add(outer, "stock", "twin", "");
    test_set_add(outer, "item", "item", "");
    test_set_cycle_with_refresh(outer);

    sql(source, "{begin}; DELETE FROM stock WHERE id = 1; DELETE FROM item WHERE id = 1; COMMIT");
    test_set_cycle(inner);
    sql(source, "{begin}; DELETE FROM stock WHERE id = 2; DELETE FROM item WHERE id = 2; COMMIT");
    test_set_cycle(outer);
    assert_rows(target, both, "3|3");

    /* A new member is loaded from its table, so the others cannot stay behind with the CCD. */
    test_set_add(outer, "item", "late", "");
    test_set_apply(outer, DONE);
    assert_rows(target, both, "2|2");
    assert_rows(target, "SELECT count(*) FROM late", "2");

    /* A base aggregate takes the set to the head at each cycle, so the change table must now wait for it. */
    test_set_add(outer, "item", "level", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))");
    test_set_apply(outer, DONE);
    sql(source, "{begin}; DELETE FROM stock WHERE id = 3; DELETE FROM item WHERE id = 3; COMMIT");
    test_set_cycle(inner);
    test_set_cycle(outer);
    assert_rows(target, both, "1|1");
}
