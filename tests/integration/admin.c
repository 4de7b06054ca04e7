/* The administration commands, in both spellings. */
#include "tests/support/scenario.h"

static void register_and_add_set(void)
{
    create_items(source, 5);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    dpr(DONE, "set", "add", "Q", "MAIN", "--control", target->name, "--source", source->name, "--target",
        target->name);
}

static void add_member(const char *table)
{
    assert_mentions(
        all_output(dpr(DONE, "member", "add", table, table, "Q", "MAIN", "--control", target->name)),
        "ASN3268");
}

static void deploy(void)
{
    register_and_add_set();
    add_member("item");
    cycle_with_refresh();
}

static void deploy_in_cl(const Db *control)
{
    add_dsn(source, "SALES", "");
    add_dsn(target, "DW", "");
    add_dsn(control, "CTL", "");
    create_items(source, 5);
    dpr(DONE, "ADDDPRREG", "SRCTBL(ITEM) SRCSVR(SALES)");
    dpr(DONE, "ADDDPRSUB", "APYQUAL(AQ) SETNAME(S1) SRCTBL(*NONE) TGTTBL(*NONE)",
        "CTLSVR(CTL) SRCSVR(SALES) TGTSVR(DW)");
    dpr(DONE, "adddprsubm", "item", "item aq s1 ctlsvr(CTL)");
}

static void run_three_servers(const Engine *control_engine)
{
    Db *control = new_database(control_engine, "control");
    deploy_in_cl(control);
    dpr(DONE, "apply", "AQ", "--control", "CTL", "--once");
    sql(source, "DELETE FROM item WHERE id = 2; INSERT INTO item VALUES (6, 'new')");
    dpr(DONE, "apply", "aq", "--control", "CTL", "--once");

    assert_same_tables(source, target);
    assert_rows(control, "SELECT full_refresh FROM {asn}ibmsnap_applytrail ORDER BY 1", "N;Y");
    assert_rows(control, "SELECT apply_qual, set_name, status FROM {asn}ibmsnap_subs_set", "AQ|S1|0");
    assert_same_rows(control, "SELECT synchpoint FROM {asn}ibmsnap_subs_set", target,
                     "SELECT synchpoint FROM {asn}ibmsnap_progress");
    assert_string_equal(user_tables(control), "");
}

SCENARIO(three_dsns_with_control_on_sqlite, ANY, ANY)
{
    run_three_servers(&sqlite_engine);
}

SCENARIO(three_dsns_with_control_on_postgresql, ANY, ANY)
{
    run_three_servers(&postgresql_engine);
}

SCENARIO(all_in_one_database, ANY, NONE)
{
    const char *server = source->name;
    create_items(source, 10);
    dpr(DONE, "register", "add", "item", "--source", server);
    dpr(DONE, "set", "add", "Q", "S", "--control", server, "--source", server, "--target", server);
    dpr(DONE, "member", "add", "item", "twin", "Q", "S", "--control", server);
    dpr(DONE, "apply", "Q", "--control", server, "--once");
    sql(source, "UPDATE item SET label = 'changed' WHERE id > 2; DELETE FROM item WHERE id = 1");
    dpr(DONE, "apply", "Q", "--control", server, "--once");
    assert_same_rows(source, "SELECT * FROM item", source, "SELECT * FROM twin");
    assert_rows(source, "SELECT full_refresh FROM {asn}ibmsnap_applytrail ORDER BY 1", "N;Y");
}

SCENARIO(subcommands_build_list_and_remove_a_deployment, ANY, ANY)
{
    deploy();
    assert_mentions(dpr(DONE, "register", "list", "--source", source->name)->out, "item");
    assert_mentions(dpr(DONE, "set", "list", "--control", target->name)->out, "MAIN");
    assert_mentions(dpr(DONE, "member", "list", "--control", target->name)->out, "MAIN", "item");

    dpr(DONE, "member", "remove", "item", "Q", "MAIN", "--control", target->name);
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_pruncntl", "0");
    dpr(DONE, "set", "remove", "Q", "MAIN", "--control", target->name);
    dpr(DONE, "register", "remove", "item", "--source", source->name);

    assert_same_tables(source, target);
    assert_omits(dpr(DONE, "register", "list", "--source", source->name)->out, "item");
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_prune_set", "0");
    for (const char *const *table = WORDS("subs_set", "subs_membr", "subs_cols", "progress"); *table; table++)
        assert_rows(target, text("SELECT count(*) FROM {asn}ibmsnap_%s", *table), "0");
}

SCENARIO(cl_removes_a_deployment, ANY, ANY)
{
    deploy_in_cl(target);
    assert_string_equal(user_tables(target), "item");
    dpr(DONE, "RMVDPRSUBM", "APYQUAL(AQ) SETNAME(S1) TGTTBL(ITEM) CTLSVR(CTL) DLTTGTTBL(*YES)");
    assert_string_equal(user_tables(target), "");
    dpr(DONE, "RMVDPRSUB", "APYQUAL(AQ) SETNAME(S1) CTLSVR(CTL)");
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_set", "0");
    dpr(DONE, "RMVDPRREG", text("ITEM SRCSVR('%s')", source->name));
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_register WHERE source_table = 'item'", "0");
}

SCENARIO(both_spellings_record_the_same, ANY, SQLITE)
{
    const char *const *records = WORDS("SELECT * FROM ibmsnap_subs_membr", "SELECT * FROM ibmsnap_subs_cols");
    register_and_add_set();
    add_member("item");
    const char *members = query(target, records[0]);
    const char *columns = query(target, records[1]);
    assert_mentions(columns, "label");

    dpr(DONE, "member", "remove", "item", "Q", "MAIN", "--control", target->name, "--drop-target");
    dpr(DONE, "ADDDPRSUBM",
        text("SRCTBL(\"item\") TGTTBL(\"item\") APYQUAL(Q) SETNAME(MAIN) CTLSVR('%s') "
             "TGTTYPE(*USERCOPY)",
             target->name));
    assert_rows(target, records[0], members);
    assert_rows(target, records[1], columns);
}

SCENARIO(a_library_is_a_schema, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE SCHEMA shop; CREATE TABLE shop.orders (id integer PRIMARY KEY);"
                "INSERT INTO shop.orders VALUES (1), (2)");
    add_dsn(source, "SALES", "");
    add_dsn(target, "DW", "");
    dpr(DONE, "ADDDPRREG", "SRCTBL(SHOP/ORDERS) SRCSVR(SALES)");
    dpr(DONE, "ADDDPRSUB", "APYQUAL(Q) SETNAME(S1) SRCTBL(SHOP.ORDERS) TGTTBL(DW/ORDERS) CTLSVR(DW)",
        "SRCSVR(SALES) TGTSVR(DW)");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM dw.orders ORDER BY 1", "1;2");
    assert_rows(target, "SELECT source_owner, source_table, target_owner FROM asn.ibmsnap_subs_membr",
                "shop|orders|dw");
}

SCENARIO(init_is_repeatable_and_gives_each_server_an_identity, ANY, ANY)
{
    const char *identity = "SELECT server_id FROM {asn}ibmsnap_server";
    dpr(DONE, "init", source->name);
    dpr(DONE, "CRTDPRTBL", text("SERVER('%s')", target->name));
    assert_string_not_equal(query(source, identity), query(target, identity));

    const char *before = everything();
    dpr(DONE, "init", target->name);
    assert_unchanged(before, everything());
}

SCENARIO(a_newer_format_is_refused, ANY, ANY)
{
    deploy();
    sql(target, "UPDATE {asn}ibmsnap_server SET format_version = 9999");
    assert_mentions(refused("apply", "Q", "--control", target->name, "--once")->err, "9999");
    assert_mentions(refused("init", target->name)->err, "9999");
    sql(source, "UPDATE {asn}ibmsnap_server SET format_version = 9998");
    assert_mentions(refused("register", "remove", "item", "--source", source->name)->err, "9998");
}

static void assert_dry_run(const char *const *words, const char *statement)
{
    const char *before = everything();
    assert_mentions(finish(start_program(words, ""), DONE)->out, statement);
    assert_unchanged(before, everything());
}

SCENARIO(a_dry_run_prints_sql_and_changes_nothing, ANY, ANY)
{
    const char *control = target->name;
    sql(source, "CREATE TABLE spare (id integer PRIMARY KEY)");
    assert_dry_run(DPR_WORDS("init", control, "--dry-run"), "IBMSNAP_SUBS_SET");
    assert_dry_run(DPR_WORDS("init", "new.db", "--dry-run"), "IBMSNAP_SUBS_SET");
    assert_dry_run(DPR_WORDS("register", "add", "spare", "--source", source->name, "--dry-run"), "TRIGGER");
    assert_dry_run(DPR_WORDS("set", "add", "Q", "S", "--control", control, "--source", source->name,
                             "--target", control, "--dry-run"),
                   "INSERT INTO");

    deploy_in_cl(target);
    assert_dry_run(DPR_WORDS("ADDDPRSUBM", "ITEM SECOND AQ S1 CTLSVR(CTL)", "--dry-run"), "CREATE TABLE");
    assert_dry_run(DPR_WORDS("set", "remove", "AQ", "S1", "--control", "CTL", "--members", "--drop-targets",
                             "--dry-run"),
                   "DROP TABLE");
}

SCENARIO(mistakes_get_ibms_messages, ANY, ANY)
{
    const char *control = target->name;
    deploy();
    sql(source, "CREATE TABLE spare (id integer PRIMARY KEY)");
    assert_mentions(refused("register", "add", "item", "--source", source->name)->err, "ASN3254", "item");
    assert_mentions(refused("register", "remove", "spare", "--source", source->name)->err, "ASN3253",
                    "spare");
    assert_mentions(refused("member", "add", "spare", "spare", "Q", "MAIN", "--control", control)->err,
                    "ASN3253");
    assert_mentions(refused("member", "add", "item", "other", "Q", "ABSENT", "--control", control)->err,
                    "ASN3266", "ABSENT");
    assert_mentions(refused("member", "add", "item", "item", "Q", "MAIN", "--control", control)->err,
                    "ASN3269");
    assert_mentions(
        refused("member", "add", "item", "other", "Q", "MAIN", "--control", control, "--key", "colour")->err,
        "ASN3036", "colour");
    assert_mentions(refused("set", "add", "Q", "MAIN", "--control", control, "--source", source->name,
                            "--target", control)
                        ->err,
                    "MAIN");
}

SCENARIO(a_set_with_members_is_removed_only_when_told, ANY, ANY)
{
    deploy();
    assert_mentions(refused("set", "remove", "Q", "MAIN", "--control", target->name)->err, "MAIN");
    dpr(DONE, "set", "remove", "Q", "MAIN", "--control", target->name, "--members", "--drop-targets");
    assert_string_equal(user_tables(target), "");
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_membr", "0");
}

SCENARIO(a_member_with_no_key_must_say_so, ANY, ANY)
{
    deploy();
    sql(source, "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1), (1)");
    dpr(DONE, "register", "add", "heap", "--source", source->name);
    assert_mentions(refused("member", "add", "heap", "heap", "Q", "MAIN", "--control", target->name)->err,
                    "heap", "*ROW");
    dpr(DONE, "member", "add", "heap", "heap", "Q", "MAIN", "--control", target->name, "--key", "*ROW");
    cycle_with_refresh();
}

SCENARIO(a_new_member_is_loaded_while_the_others_move_on, ANY, ANY)
{
    deploy();
    sql(source, "CREATE TABLE late (id integer PRIMARY KEY); INSERT INTO late VALUES (1)");
    dpr(DONE, "register", "add", "late", "--source", source->name);
    sql(source, "INSERT INTO late VALUES (2); DELETE FROM item WHERE id = 3");
    add_member("late");

    /* A refresh of item would remove this row. */
    sql(target, "INSERT INTO item VALUES (99, 'witness')");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM item ORDER BY 1", "1;2;4;5;99");
    assert_rows(target, "SELECT id FROM late ORDER BY 1", "1;2");
}
