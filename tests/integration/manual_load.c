/* Targets that the operator loads: by IBM's eleven steps in SQL, and by `dpr load begin` and `dpr load end`.
 */
#include "tests/support/test_set.h"

static void register_stock(void)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, qty integer)");
    fill(source, "stock", 9, "n, n * 10");
    register_source(source, "stock", "");
}

static void write_before_the_unload(void)
{
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1; UPDATE stock SET id = 20 WHERE id = 2;"
                "INSERT INTO stock VALUES (30, 300); DELETE FROM stock WHERE id = 3;"
                "UPDATE stock SET qty = 41 WHERE id = 4; DELETE FROM stock WHERE id = 5");
}

/* The first four take back what the unloaded rows show, so that the changes to those keys add up to nothing.
 */
static void write_after_the_unload(void)
{
    sql(source, "UPDATE stock SET qty = 10 WHERE id = 1; UPDATE stock SET id = 2 WHERE id = 20;"
                "DELETE FROM stock WHERE id = 30; INSERT INTO stock VALUES (3, 30);"
                "UPDATE stock SET qty = 61 WHERE id = 6; DELETE FROM stock WHERE id = 7");
}

/* `more` is the rest of each row, after the source's columns. */
static void load_by_hand(const char *select, Db *db, const char *table, const char *more)
{
    char *rows = text("%s", query(source, select));
    sql(db, text("{begin}; DELETE FROM %s", table));
    while (rows) {
        char *row = strsep(&rows, ";");
        for (char *c = row; (c = strchr(c, '|'));)
            *c = ',';
        sql(db, text("INSERT INTO %s VALUES (%s%s)", table, row, more));
    }
    sql(db, "COMMIT");
}

static void load_ccd_by_hand(const char *synchpoint)
{
    sql(target, "CREATE TABLE unloaded (id integer, qty integer)");
    load_by_hand("SELECT * FROM stock", target, "unloaded", "");
    sql(target, text("DELETE FROM source_ccd; INSERT INTO source_ccd (id, qty, ibmsnap_commitseq,"
                     " ibmsnap_intentseq, ibmsnap_operation, ibmsnap_logmarker)"
                     " SELECT id, qty, %s, id, 'I', CURRENT_TIMESTAMP FROM unloaded; DROP TABLE unloaded",
                     synchpoint));
}

static char *console(const Db *db, const char *statement)
{
    return text("%s", dpr(DONE, "sql", db->name, statement)->out);
}

typedef struct {
    const TestSet *upper;
    const TestSet *lower;
} Cascade;

static Cascade open_cascade(void)
{
    register_stock();
    const TestSet *upper = test_set_open("CCD", source, target);
    test_set_add(upper, "stock", "source_ccd", "TGTTYPE(*CCD) ADDREG(*YES)");
    const TestSet *lower = test_set_open("UC", target, new_database(source->engine, "branch"));
    test_set_add(lower, "source_ccd", "source_user_copy", "");
    return (Cascade){upper, lower};
}

static void assert_follows_without_a_refresh(Cascade cascade)
{
    for (int i = 0; i < 2; i++) {
        sql(source, "UPDATE stock SET qty = qty + 1 WHERE id = 8");
        test_set_cycle(cascade.upper);
        test_set_cycle(cascade.lower);
        assert_same_rows(source, "SELECT * FROM stock", target,
                         "SELECT id, qty FROM source_ccd WHERE ibmsnap_operation <> 'D'");
        assert_same_rows(source, "SELECT * FROM stock", cascade.lower->to, "SELECT * FROM source_user_copy");
    }
}

static void take_the_eleven_steps(Cascade cascade)
{
    const char *const ccd_set = "WHERE SET_NAME = 'CCDSUB' AND APPLY_QUAL = 'CCDQUAL'";
    const char *const copy_set = "WHERE SET_NAME = 'UCSUB' AND APPLY_QUAL = 'UCQUAL'";
    Db *branch = cascade.lower->to;

    console(source, "UPDATE ASN.IBMSNAP_REGISTER SET DISABLE_REFRESH=1 WHERE SOURCE_TABLE = 'stock'");
    console(target, "UPDATE ASN.IBMSNAP_REGISTER SET DISABLE_REFRESH=1 WHERE SOURCE_TABLE = 'source_ccd'");
    console(target, text("UPDATE ASN.IBMSNAP_SUBS_SET SET ACTIVATE = 0 %s", ccd_set));
    console(branch, text("UPDATE ASN.IBMSNAP_SUBS_SET SET ACTIVATE = 0 %s", copy_set));
    sql(source, "UPDATE stock SET qty = qty + 1 WHERE id = 9");

    dpr(DONE, "capture", source->name, "--once");
    console(source, text("UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = x'00000000000000000000',"
                         " SYNCHTIME = CURRENT TIMESTAMP %s",
                         ccd_set));
    dpr(DONE, "capture", source->name, "--once");
    char *noted =
        console(source, text("SELECT MIN(SYNCHPOINT), MIN(SYNCHTIME) FROM ASN.IBMSNAP_PRUNCNTL %s", ccd_set));
    const char *point = strsep(&noted, "\t");
    const char *time = strsep(&noted, "\n");
    assert_string_not_equal(point, "0");

    write_before_the_unload();
    load_ccd_by_hand(point);
    load_by_hand("SELECT * FROM stock", branch, "source_user_copy", "");
    write_after_the_unload();
    dpr(DONE, "capture", source->name, "--once");

    console(target, text("UPDATE ASN.IBMSNAP_REGISTER SET CCD_OLD_SYNCHPOINT = %s, SYNCHPOINT = %s,"
                         " SYNCHTIME = '%s' WHERE SOURCE_TABLE = 'source_ccd'",
                         point, point, time));
    console(target,
            text("UPDATE ASN.IBMSNAP_SUBS_SET SET LASTRUN = CURRENT TIMESTAMP,"
                 " LASTSUCCESS = CURRENT TIMESTAMP, SYNCHTIME = CURRENT TIMESTAMP, SYNCHPOINT = NULL %s",
                 ccd_set));
    console(target, text("UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = %s, SYNCHTIME = '%s' %s", point, time,
                         copy_set));
    console(branch,
            text("UPDATE ASN.IBMSNAP_SUBS_SET SET LASTRUN = '%s', LASTSUCCESS = '%s', SYNCHTIME = '%s' %s",
                 time, time, time, copy_set));
    console(target, text("UPDATE ASN.IBMSNAP_SUBS_SET SET ACTIVATE = 1 %s", ccd_set));
    console(branch, text("UPDATE ASN.IBMSNAP_SUBS_SET SET ACTIVATE = 1 %s", copy_set));
}

/* Only a load can bring the row that is written meanwhile. */
static void run_and_lose_a_change(Cascade cascade)
{
    test_set_cycle_with_refresh(cascade.upper);
    test_set_cycle_with_refresh(cascade.lower);
    sql(source, "UPDATE stock SET qty = 0 WHERE id = 8");
    test_set_cycle(cascade.upper);
    test_set_cycle(cascade.lower);
    drop_triggers_on(source, "stock");
    sql(source, "INSERT INTO stock VALUES (10, 100)");
}

SCENARIO(eleven_steps_in_the_place_of_the_first_load, ANY, ANY)
{
    Cascade cascade = open_cascade();
    take_the_eleven_steps(cascade);
    assert_follows_without_a_refresh(cascade);
}

SCENARIO(eleven_steps_after_a_gap, ANY, SQLITE)
{
    Cascade cascade = open_cascade();
    run_and_lose_a_change(cascade);
    take_the_eleven_steps(cascade);
    assert_follows_without_a_refresh(cascade);
}

static void load_between_two_commands(Cascade cascade)
{
    test_set_command(cascade.upper, DONE, "load", "begin");
    test_set_command(cascade.lower, DONE, "load", "begin");
    write_before_the_unload();
    load_ccd_by_hand("0");
    load_by_hand("SELECT * FROM stock", cascade.lower->to, "source_user_copy", "");
    write_after_the_unload();
    test_set_command(cascade.upper, DONE, "load", "end");
    test_set_command(cascade.lower, DONE, "load", "end");
}

SCENARIO(two_commands_load_a_new_cascade, ANY, SQLITE)
{
    Cascade cascade = open_cascade();
    load_between_two_commands(cascade);

    /* The order in which the two sets start must not matter. */
    test_set_cycle(cascade.lower);
    assert_follows_without_a_refresh(cascade);
}

SCENARIO(two_commands_load_a_cascade_after_a_gap, ANY, POSTGRESQL)
{
    Cascade cascade = open_cascade();
    run_and_lose_a_change(cascade);
    load_between_two_commands(cascade);
    assert_follows_without_a_refresh(cascade);
}

SCENARIO(a_reader_that_was_not_loaded_with_its_ccd_is_refreshed, ANY, SQLITE)
{
    Cascade cascade = open_cascade();
    run_and_lose_a_change(cascade);
    test_set_command(cascade.upper, DONE, "load", "begin");
    load_ccd_by_hand("0");
    test_set_command(cascade.upper, DONE, "load", "end");
    test_set_cycle(cascade.upper);
    test_set_cycle_with_refresh(cascade.lower);
    assert_follows_without_a_refresh(cascade);
}

SCENARIO(a_load_by_hand_takes_nothing_from_a_history, ANY, SQLITE)
{
    register_stock();
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "stock", "story", "TGTTYPE(*CCD) UNIQUE(*NO) ROWSLT('id = 1')");
    test_set_add(test_set, "stock", "flow", "TGTTYPE(*CHANGEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))");
    test_set_cycle_with_refresh(test_set);
    sql(source, "UPDATE stock SET qty = 11 WHERE id = 1");
    test_set_cycle(test_set);
    sql(source, "UPDATE stock SET qty = 12 WHERE id = 1");
    test_set_command(test_set, DONE, "load", "begin");
    sql(source, "UPDATE stock SET qty = 13 WHERE id = 1");
    test_set_command(test_set, DONE, "load", "end");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT qty FROM story ORDER BY ibmsnap_commitseq", "10;11;12;13");
    assert_rows(target, "SELECT sum(n) FROM flow", "3");

    drop_triggers_on(source, "stock");
    assert_mentions(test_set_command(test_set, DONE, "load", "begin")->err, "ASN1051", "story", "flow");
    test_set_command(test_set, DONE, "load", "end");
    sql(source, "UPDATE stock SET qty = 14 WHERE id = 1");
    test_set_cycle(test_set);
    assert_rows(target, "SELECT sum(n) FROM flow", "4");
}

SCENARIO(two_commands_load_a_plain_set, ANY, ANY)
{
    const char *const odd = "SELECT id, qty, qty * 2 FROM stock WHERE qty % 2 = 1";
    register_stock();
    const TestSet *test_set = test_set_open("A", source, target);
    const TestSet *other = test_set_open("B", source, target);
    test_set_add(test_set, "stock", "stock", "");
    test_set_add(test_set, "stock", "odd", "CALCCOL((twice 'qty * 2')) ROWSLT('qty % 2 = 1')");
    test_set_add(test_set, "stock", "audit", "TGTTYPE(*CCD) UNIQUE(*NO) COMPLETE(*NO)");
    test_set_add(other, "stock", "twin", "");
    test_set_cycle_with_refresh(other);
    sql(source, "UPDATE {asn}ibmsnap_register SET disable_refresh = 1");
    refused("load", "end", test_set->qualifier, test_set->set, "--control", target->name);

    test_set_command(test_set, DONE, "load", "begin");
    assert_rows(target, "SELECT activate FROM {asn}ibmsnap_subs_set WHERE set_name = 'ASUB'", "0");
    write_before_the_unload();
    load_by_hand("SELECT * FROM stock", target, "stock", "");
    load_by_hand(odd, target, "odd", "");

    /* The other set prunes, and must leave what this one has yet to read. */
    test_set_cycle(other);
    write_after_the_unload();
    test_set_cycle(other);
    fill(source, "stock", 25, "100 + n, n");
    test_set_cycle(other);
    test_set_command(test_set, DONE, "load", "end");

    for (int i = 0; i < 2; i++) {
        sql(source, "UPDATE stock SET qty = qty + 1 WHERE id = 8");
        test_set_cycle(test_set);
        assert_same_tables(source, target);
        assert_same_rows(source, odd, target, "SELECT * FROM odd");
    }
    assert_rows(target, "SELECT count(*) FROM audit", "41");
}

SCENARIO(a_member_without_a_key_is_loaded_by_hand_only_while_nobody_writes, ANY, SQLITE)
{
    sql(source, "CREATE TABLE heap (n integer); INSERT INTO heap VALUES (1), (1)");
    register_source(source, "heap", "REFRESH(*NO)");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "heap", "heap", "KEYCOL(*ROW)");
    test_set_command(test_set, DONE, "load", "begin");
    load_by_hand("SELECT * FROM heap", target, "heap", "");
    test_set_command(test_set, DONE, "load", "end");
    test_set_cycle(test_set);
    sql(source, "INSERT INTO heap VALUES (2)");
    test_set_cycle(test_set);
    assert_same_tables(source, target);

    test_set_command(test_set, DONE, "load", "begin");
    sql(source, "INSERT INTO heap VALUES (1)");
    load_by_hand("SELECT * FROM heap", target, "heap", "");
    test_set_command(test_set, DONE, "load", "end");
    assert_mentions(test_set_apply(test_set, FAILED)->err, "ASN1016", "heap");
    sql(source, "UPDATE {asn}ibmsnap_register SET disable_refresh = 0");
    test_set_cycle_with_refresh(test_set);
    assert_same_tables(source, target);
}
