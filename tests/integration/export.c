/* dpr export: what a script makes on fresh databases is what it was exported from. */
#include "tests/support/scenario.h"

/* In the order of the exported script's arguments: the control server, and then as the sets name them. */
typedef struct {
    Db *from;
    Db *to; /* also the control server */
    Db *further;
} Deployment;

static const char *const definitions[] = {
    "SELECT source_table, source_view_qual, source_structure, source_condensed, source_complete, cd_table,"
    " disable_refresh, ccd_table, ccd_condensed, description, before_img_prefix, conflict_level,"
    " chg_upd_to_del_ins, chgonly FROM {asn}ibmsnap_register",
    "SELECT source_table, added_by, capture, captured_columns, key_columns, capture_rrn, fed_by IS NULL FROM "
    "{asn}ibmsnap_reg_ext",
    "SELECT apply_qual, set_name, whos_on_first, set_type, activate, refresh_type, sleep_minutes, "
    "sleep_milliseconds,"
    " event_name, commit_count, max_synch_minutes, max_synch_milliseconds, aux_stmts, resolve, added_by"
    " FROM {asn}ibmsnap_subs_set",
    "SELECT apply_qual, set_name, whos_on_first, source_table, target_table, target_structure, "
    "target_condensed,"
    " target_complete, predicates, target_key_chg, create_target, reads_ccd, all_columns, lower_names, "
    "zero_dates,"
    " skip_bad_rows FROM {asn}ibmsnap_subs_membr",
    "SELECT apply_qual, set_name, whos_on_first, target_table, target_name, col_type, is_key, colno, "
    "expression,"
    " cast_type FROM {asn}ibmsnap_subs_cols",
    "SELECT * FROM {asn}ibmsnap_subs_stmts",
    "SELECT retention_limit FROM {asn}ibmsnap_capparms",
    "SELECT row_units FROM {asn}ibmsnap_counter",
};

static Deployment make_deployment(Db *from, Db *to, const char *label)
{
    create_shop(from);
    create_items(from, 3);
    sql(from, "CREATE TABLE \"Odd, 'name'\" (\"Key\" integer PRIMARY KEY, \"a \"\"b\"\" &c\" text);"
              "INSERT INTO \"Odd, 'name'\" VALUES (1, 'x');"
              "CREATE TABLE notes (body text); INSERT INTO notes VALUES ('a'), ('a');"
              "CREATE VIEW towns AS SELECT id, city FROM customers");
    return (Deployment){from, to, new_database(&sqlite_engine, label)};
}

static const char *without_servers(const char *script)
{
    const char *last = script;
    for (const char *at = script; (at = strstr(at + 1, "\nDCL "));)
        last = at;
    return strchr(last + 1, '\n');
}

static void run_on(const Deployment *deployment, const char *script)
{
    dpr_with_input(DONE, script, "run", "-", deployment->to->name, deployment->from->name,
                   deployment->further->name);
}

/* `work` brings the targets up to date, and `checks` are queries on them. Returns the script. */
static const char *assert_round_trip(const char *setup, const char *work, const char *const *checks)
{
    const char *header = "PGM (&TO &FROM &FURTHER)\nDCL &TO *CHAR\nDCL &FROM *CHAR\nDCL &FURTHER *CHAR\n";
    const Deployment a = make_deployment(source, target, "further");
    const Deployment b = make_deployment(new_database(source->engine, "source2"),
                                         new_database(target->engine, "target2"), "further2");
    run_on(&a, text("%s%s", header, setup));
    const char *before = text("%s%s%s", fingerprint(a.from), fingerprint(a.to), fingerprint(a.further));
    const char *script = dpr(DONE, "export", a.to->name)->out;
    assert_unchanged(before, text("%s%s%s", fingerprint(a.from), fingerprint(a.to), fingerprint(a.further)));
    run_on(&b, script);
    assert_string_equal(without_servers(dpr(DONE, "export", b.to->name)->out), without_servers(script));

    Db *const pairs[][2] = {{a.from, b.from}, {a.to, b.to}, {a.further, b.further}};
    for (size_t p = 0; p < LENGTH(pairs); p++)
        for (size_t i = 0; i < LENGTH(definitions); i++)
            assert_same_rows(pairs[p][0], definitions[i], pairs[p][1], definitions[i]);
    for (const Deployment *each = &a; each; each = each == &a ? &b : NULL) {
        run_on(each, text("%s%s", header, work));
        change_shop(each->from);
        run_on(each, text("%s%s", header, work));
    }
    /* MariaDB's triggers are named after their database, so the sources' objects differ. */
    assert_string_equal(user_tables(a.from), user_tables(b.from));
    assert_unchanged(objects(a.to), objects(b.to));
    assert_unchanged(objects(a.further), objects(b.further));
    for (; *checks; checks++) {
        assert_string_not_equal(query(a.to, *checks), "");
        assert_same_rows(a.to, *checks, b.to, *checks);
    }
    assert_same_tables(a.further, b.further);
    return script;
}

SCENARIO(what_was_defined_by_hand_is_made_again, ANY, SQLITE)
{
    assert_round_trip(
        "ADDDPRREG orders SRCSVR(&FROM) IMAGE(*BOTH) PREFIX(@) CDNAME(order_changes) TEXT('it''s /* +' || "
        "X'0D0A')\n"
        "ADDDPRREG lines SRCSVR(&FROM) CAPCOL(order_id place) GENCDROW(*REGCOLCHG) UPDDELINS(*YES)\n"
        "ADDDPRREG towns SRCSVR(&FROM)\n"
        "ADDDPRREG notes SRCSVR(&FROM) CAPCOL(*NONE)\n"
        "ADDDPRREG item SRCSVR(&FROM) CONFLICT(*ENHANCED)\n"
        "ADDDPRREG '\"Odd, ''name''\"' SRCSVR(&FROM)\n"
        "ADDDPRSUB Q B CTLSVR(&TO) SRCSVR(&FROM) TGTSVR(&TO) INTERVAL(90s) EVENT(NIGHT) CMTCNT(5) "
        "MAXSYNCH(1h) +\n"
        "  SQLAFTER(('DELETE FROM gone' *TGTSVR (42S02 23505)))\n"
        "DPR set alter Q B --control &TO --before-source 'UPDATE notes SET body = ''+'''\n"
        "ADDDPRSUBM orders sales Q B CTLSVR(&TO) COLUMN(total id '@total') TGTCOL((total \"Net\") ('@total' "
        "was)) +\n"
        "  CALCCOL((twice 'id * 2 -- doubled' || X'0A')) ROWSLT('total > 2 /* & */') TGTKEYCHG(*YES)\n"
        "ADDDPRSUBM lines places Q B CTLSVR(&TO) TGTTYPE(*POINTINTIME)\n"
        "ADDDPRSUBM orders history Q B CTLSVR(&TO) TGTTYPE(*CCD) UNIQUE(*NO) COMPLETE(*NO) KEYCOL(*NONE)\n"
        "ADDDPRSUBM orders tier Q B CTLSVR(&TO) TGTTYPE(*CCD) ADDREG(*YES) OMITCOL(placed)\n"
        "ADDDPRSUBM orders sums Q B CTLSVR(&TO) TGTTYPE(*BASEAGR) COLUMN(*NONE) GROUPBY(customer) CALCCOL((n "
        "'count(*)'))\n"
        "ADDDPRSUBM orders moves Q B CTLSVR(&TO) TGTTYPE(*CHANGEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)'))\n"
        "ADDDPRSUBM towns towns Q B CTLSVR(&TO) KEYCOL(id)\n"
        "ADDDPRSUBM notes notes Q B CTLSVR(&TO) KEYCOL(*ROW)\n"
        "ADDDPRSUBM '\"Odd, ''name''\"' '\"Odd -\"' Q B CTLSVR(&TO) COLUMN('\"a \"\"b\"\" &c\"' key)\n"
        "ADDDPRREG sales SRCSVR(&TO) CAPRRN(*YES)\n"
        "ADDDPRSUB R A tier below CTLSVR(&TO) SRCSVR(&TO) TGTSVR(&FURTHER) TIMING(*CONTINUOUS)\n"
        "ADDDPRSUB Q C item item CTLSVR(&TO) SRCSVR(&FROM) TGTSVR(&FURTHER) TGTTYPE(*REPLICA) "
        "RESOLVE(*MERGE)\n"
        "ADDDPRSUB Q Z orders inside CTLSVR(&TO) SRCSVR(&FROM) TGTSVR(&FROM) TGTTYPE(*CCD) INTERNAL(*YES)\n"
        "ADDDPRSUB R D orders later CTLSVR(&TO) SRCSVR(&FROM) TGTSVR(&TO)\n"
        "ADDDPRSUB A E CTLSVR(&TO) SRCSVR(&FROM) TGTSVR(&TO) ACTIVATE(*ONCE)\n"
        "DPR capture &FROM --once --retention 3d\n"
        "DPR init &FURTHER --units row",
        "DPR apply Q --control &TO --once\nDPR apply R --control &TO --once",
        WORDS("SELECT * FROM sales", "SELECT order_id, place FROM places",
              "SELECT id, ibmsnap_operation FROM history", "SELECT id, total, ibmsnap_operation FROM tier",
              "SELECT customer, n FROM sums", "SELECT n FROM moves", "SELECT * FROM towns",
              "SELECT * FROM notes", "SELECT * FROM \"Odd -\"", "SELECT * FROM later"));
}

SCENARIO(what_replicate_has_made_is_made_again, SQLITE, ANY)
{
    const char *script = assert_round_trip(
        "DPR replicate &FROM &TO customers orders '\"Odd, ''name''\"' --once --name Q --names "
        "lower +\n"
        "  --cast orders.total=integer --zero-dates null --skip-bad-rows\n"
        "DPR replicate &FROM &TO lines=details --once --name Q\n"
        "DPR replicate &FROM &TO item --once --name Q --columns id --where 'id > 1' --type history\n"
        "DPR register alter item --source &FROM --image both\n"
        "DPR member alter item Q MAIN --control &TO --add --calc 'big=upper(label)' --rename id=number\n"
        "ADDDPRSUBM orders extra Q MAIN CTLSVR(&TO)\n"
        "DPR set alter Q MAIN --control &TO --interval 5m --after 'SELECT 1'\n"
        "DPR replicate &FROM &TO notes --once --name T --tag 'site=north 1'\n"
        "DPR set deactivate T MAIN --control &TO\n"
        "DPR replicate &FROM &FURTHER customers --control &TO --once --name W --two-way --conflict enhanced "
        "--resolve replica",
        "DPR apply Q --control &TO --once\nDPR apply W --control &TO --once",
        WORDS("SELECT * FROM customers", "SELECT * FROM orders", "SELECT * FROM details",
              "SELECT * FROM notes", "SELECT number, big FROM item", "SELECT * FROM extra"));
    assert_mentions(script, "--tag 'site=north 1'");

    const char *part = dpr(DONE, "export", target->name, "--qual", "t")->out;
    assert_mentions(part, "notes");
    assert_omits(part, "customers", "item");
    refused("export", target->name, "--qual", "none");
}

SCENARIO(the_choice_of_tables_to_come_is_made_again, SQLITE, SQLITE)
{
    Db *from = new_database(&sqlite_engine, "source2");
    Db *to = new_database(&sqlite_engine, "target2");
    const char *tables = "CREATE TABLE a (id integer PRIMARY KEY); CREATE TABLE b (id integer PRIMARY KEY)";
    sql(source, tables);
    sql(from, tables);
    replicate_with("--exclude", "log*", "--names", "lower");
    dpr(DONE, "member", "remove", "b", "Q", "MAIN", "--control", target->name);
    const char *script = dpr(DONE, "export", target->name)->out;
    dpr_with_input(DONE, script, "run", "-", to->name, from->name);
    assert_string_equal(without_servers(dpr(DONE, "export", to->name)->out), without_servers(script));

    sql(from, "CREATE TABLE Fresh (id integer PRIMARY KEY); CREATE TABLE log2 (id integer PRIMARY KEY)");
    dpr(DONE, "apply", "Q", "--control", to->name, "--once");
    assert_rows(to, "SELECT target_table FROM ibmsnap_subs_membr ORDER BY 1", "a;fresh");
    malformed("replicate", from->name, to->name, "--choose-only", "--cast", "x=nothing");
    refused("replicate", source->name, to->name, "--choose-only");
}

SCENARIO(an_export_has_no_password_and_needs_its_servers, POSTGRESQL, SQLITE)
{
    const char *url = text("postgresql://guarded:" GUARDED_PASSWORD "@127.0.0.1:%s/%s", postgresql_port(),
                           source->location);
    create_items(source, 1);
    assert_mentions(refused("export", url)->err, "nothing to export");
    dpr(DONE, "replicate", url, target->name, "--once", "--name", "Q", "--control", url);
    const Process *export = dpr(DONE, "export", url);
    assert_mentions(export->out, "postgresql://guarded@", "replicate");
    assert_omits(all_output(export), GUARDED_PASSWORD);

    dpr(DONE, "set", "add", "Q", "S", "--source", url, "--target", target->name, "--control", target->name);
    const Process *failure = refused("export", target->name);
    assert_mentions(failure->err, "set Q/S");
    assert_string_equal(failure->out, "");
}
