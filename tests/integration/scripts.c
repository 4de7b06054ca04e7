/* dpr run, with CL and with ASNCLP. */
#include "tests/support/scenario.h"

static const char *script(const char *name, const char *content)
{
    append_file(name, content);
    return name;
}

static const char *with_servers(const char *statements)
{
    return text("SET SERVER ALL TO DB \"%s\";\nSET SERVER CAPTURE TO DB \"%s\";\n%s", target->name,
                source->name, statements);
}

static const char shop_program[] = "PGM PARM(&FROM &TO)\n"
                                   "DCL &FROM *CHAR\n"
                                   "DCL &TO *CHAR\n"
                                   "QDP4/ADDDPRREG customers SRCSVR(&FROM) RECAP(*YES)\n"
                                   "ADDDPRREG customers SRCSVR(&FROM) /* again */\n"
                                   "MONMSG ASN3254\n"
                                   "ADDDPRSUB Q MAIN CTLSVR(&TO) SRCSVR(&FROM) +\n"
                                   "          TGTSVR(&TO)\n"
                                   "ADDDPRSUBM customers customers Q MAIN CTLSVR(&TO)\n"
                                   "STRDPRAPY APYQUAL(Q) CTLSVR(&TO) COPYONCE(*YES)\n"
                                   "DPR verify &FROM &TO customers\n"
                                   "ENDPGM";

SCENARIO(a_cl_program_is_checked_dry_run_and_run, SQLITE, SQLITE | POSTGRESQL)
{
    create_shop(source);
    const char *file = script("shop.clp", shop_program);
    const char *before = text("%s%s", objects(source), objects(target));
    assert_mentions(dpr(DONE, "run", file, source->name, target->name, "--check")->err, "DPR1204",
                    "6 commands");
    Process *rehearsal = dpr(DONE, "run", file, source->name, target->name, "--dry-run");
    assert_mentions(rehearsal->out, "CREATE TRIGGER", "ibmsnap_subs_membr");
    assert_mentions(rehearsal->err, "line 10, column 1: STRDPRAPY has no dry run");
    assert_unchanged(before, text("%s%s", objects(source), objects(target)));

    assert_mentions(dpr(DONE, "run", file, source->name, target->name)->err, "ASN3254 shop.clp, line 5",
                    "RECAP has no effect");
    assert_same_rows(source, "SELECT * FROM customers", target, "SELECT * FROM customers");
    assert_mentions(refused("run", file, source->name, target->name)->err,
                    "ASN3254 shop.clp, line 4, column 1");
}

SCENARIO(nothing_runs_of_a_script_with_a_mistake_at_its_end, SQLITE, NONE)
{
    create_items(source, 1);
    const char *start = text("ADDDPRREG item SRCSVR('%s')\n", source->name);
    assert_mentions(malformed("run", script("late.clp", text("%sADDDPRSUB Q S ACTIVATE(*YSE)", start)))->err,
                    "DPR1201 late.clp, line 2, column 24", "Did you mean *YES?");
    assert_mentions(refused("run", "missing.clp")->err, "DPR1202", "missing.clp");
    assert_mentions(refused("run", ".")->err, "DPR1202", "directory");
    assert_mentions(malformed("run", "/dev/zero")->err, "larger than");

    /* Only a server or a handler finds this, and by then something has run. */
    assert_mentions(dpr_with_input(FAILED, text("%sDPR stop", start), "run", "-")->err,
                    "DPR1203 standard input, line 2");
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_reg_ext", "1");
}

SCENARIO(an_apply_in_the_background_does_not_run_the_rest_of_the_script, SQLITE, SQLITE)
{
    create_items(source, 2);
    replicate();
    sql(source, "CREATE TABLE runs (n integer)");
    dpr(DONE, "run",
        script("start.clp", text("STRDPRAPY APYQUAL(Q) CTLSVR('%s')\nENDDPRAPY APYQUAL(Q) CTLSVR('%s')\n"
                                 "DPR apply Q --control '%s' --no-idle --log 'apply.log'\n"
                                 "DPR sql '%s' 'INSERT INTO runs VALUES (1)'\nSNDPGMMSG 'the end'",
                                 target->name, target->name, target->name, source->name)));
    assert_rows(source, "SELECT count(*) FROM runs", "1");
    assert_omits(read_file("apply.log"), "the end");
}

SCENARIO(ibms_example_of_a_key_change_runs_as_printed, SQLITE | POSTGRESQL, NONE)
{
    const char *owner = source->engine->id == POSTGRESQL ? "admf001." : "";
    if (*owner)
        sql(source, "CREATE SCHEMA admf001");
    sql(source, text("CREATE TABLE %sdec_table2 (part_value integer PRIMARY KEY, note text);"
                     "INSERT INTO %sdec_table2 VALUES (1, 'one')",
                     owner, owner));
    set_env("DPR_LOCAL", source->name);
    dpr_with_input(
        DONE,
        "CREATE REGISTRATION (ADMF001.DEC_TABLE2) DIFFERENTIAL REFRESH COLS ALL IMAGE BOTH PREFIX X;"
        "CREATE SUBSCRIPTION SET SETNAME XSET APPLYQUAL AQCOPY2;",
        "run", "-");
    assert_mentions(
        dpr_with_input(
            DONE,
            "CREATE MEMBER IN SETNAME XSET APPLYQUAL AQCOPY2 ACTIVATE YES SOURCE ADMF001.DEC_TABLE2\n"
            "TARGET NAME ADMF001.TG_DEC_TABLE2X DEFINITION IN DB JTRGDB TST2D2 TGT KEY CHANGE ON\n"
            "EXCLUDE(XPART_VALUE);",
            "run", "-")
            ->err,
        "line 2, column 47: IN DB JTRGDB TST2D2 has no effect");
    assert_rows(source, "SELECT lower(target_name) FROM {asn}ibmsnap_subs_cols WHERE col_type = 'P'",
                "xpart_value");
    dpr(DONE, "apply", "AQCOPY2", "--once");
    sql(source, text("UPDATE %sdec_table2 SET part_value = 2", owner));
    dpr(DONE, "apply", "AQCOPY2", "--once");
    assert_rows(source, text("SELECT * FROM %stg_dec_table2x", owner), "2|one");
}

SCENARIO(asnclp_sets_up_amends_and_takes_down, SQLITE, SQLITE | POSTGRESQL)
{
    sql(source, "CREATE TABLE part (id integer PRIMARY KEY, a text, b text, secret text);"
                "INSERT INTO part VALUES (1, 'a', 'b', 's')");
    sql(target, "CREATE TABLE diary (n integer)");
    const char *before = text("%s%s", objects(source), objects(target));
    const char *setup =
        "CREATE CONTROL TABLES FOR APPLY CONTROL SERVER;\n"
        "CREATE REGISTRATION (part) DIFFERENTIAL REFRESH COLS (id, a, secret);\n"
        "CREATE SUBSCRIPTION SET SETNAME MAIN APPLYQUAL Q ACTIVATE YES;\n"
        "CREATE MEMBER IN SETNAME MAIN APPLYQUAL Q SOURCE part TARGET NAME copied EXCLUDE (secret);\n"
        "CREATE STMT IN SETNAME MAIN APPLYQUAL Q SQL \"INSERT INTO diary VALUES (7)\" NUMBER 7;\n"
        "CREATE STMT IN SETNAME MAIN APPLYQUAL Q SQL \"UPDATE diary SET n = n + 1\";\n"
        "CREATE STMT IN SETNAME MAIN APPLYQUAL Q SQL \"DELETE FROM diary\";\n"
        "DROP STMT FROM SETNAME MAIN APPLYQUAL Q NUMBER (9);\n";
    assert_mentions(
        dpr_with_input(DONE, with_servers(text("SET RUN SCRIPT LATER;%s", setup)), "run", "-")->out,
        "CREATE TRIGGER", "copied");
    assert_unchanged(before, text("%s%s", objects(source), objects(target)));

    dpr_with_input(DONE, with_servers(setup), "run", "-");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM copied, diary", "1|a|8");
    assert_mentions(dpr(DONE, "statement", "list", "Q", "MAIN", "--control", target->name)->out,
                    "8\tafter\t-\tUPDATE diary");
    assert_mentions(
        refused("statement", "add", "Q", "MAIN", "SELECT 1", "--number", "8", "--control", target->name)->err,
        "DPR1207");
    refused("statement", "remove", "Q", "MAIN", "7", "9", "--control", target->name);
    assert_mentions(dpr(FAILED, "uninit", source->name)->err, "DPR1208");

    dpr_with_input(
        DONE,
        with_servers("ALTER REGISTRATION ADD part COLS (b IMAGE AFTER);\n"
                     "ALTER MEMBER ADD COLS IN SETNAME MAIN APPLYQUAL Q SOURCE part TARGET copied\n"
                     "  COLS (EXPRESSION \"b\" TARGET bee, EXPRESSION \"upper(a)\" TARGET big);"),
        "run", "-");
    apply_once(DONE);
    assert_rows(target, "SELECT id, a, bee, big FROM copied", "1|a|b|A");

    dpr_with_input(
        FOUND,
        with_servers("SET RUN SCRIPT NOW STOP ON SQL ERROR OFF; SET DROP TARGET ALWAYS;\n"
                     "DROP SUBSCRIPTION SET SETNAME MAIN APPLYQUAL Q; DROP REGISTRATION (diary, part);\n"
                     "DROP CONTROL TABLES ON CAPTURE SERVER; DROP CONTROL TABLES ON APPLY CONTROL SERVER;"),
        "run", "-");
    assert_unchanged(before, text("%s%s", objects(source), objects(target)));
}

SCENARIO(asnclp_logs_in_and_keeps_no_password, POSTGRESQL, SQLITE)
{
    create_items(source, 2);
    const char *url = text("postgresql://127.0.0.1:%s/%s", postgresql_port(), source->location);
    const char *servers[] = {url, add_dsn(source, "SALES", "")};
    for (size_t i = 0; i < LENGTH(servers); i++) {
        const char *start =
            text("SET SERVER ALL TO DB \"%s\"; SET SERVER CAPTURE TO DB \"%s\" ID guarded PASSWORD",
                 target->name, servers[i]);
        const char *rest = text("CREATE SUBSCRIPTION SET SETNAME S%zu APPLYQUAL Q;", i);
        assert_mentions(dpr_with_input(FAILED, text("%s wrong; %s", start, rest), "run", "-")->err,
                        "ASN1003");
        Process *run = dpr_with_input(DONE, text("%s \"" GUARDED_PASSWORD "\"; %s", start, rest), "run", "-");
        assert_mentions(run->err, "DPR0106");
        assert_omits(all_output(run), GUARDED_PASSWORD);
    }
    assert_omits(fingerprint(target), GUARDED_PASSWORD);
}

SCENARIO(bash_completes_commands_options_and_choices, SQLITE, NONE)
{
    static const char *const cases[][2] = {
        {"repl", "replicate"},
        {"rmvdprs", "RMVDPRSUB RMVDPRSUBM"},
        {"load ''", "begin end"},
        {"help member re", "remove"},
        {"-q member add a --no-c", "--no-create-target --no-check-format --no-complete"},
        {"register add t --image ''", "after both"},
        {"copy a b --names = l", "lower"},
        {"ADDDPRREG capc", "CAPCOL\\( CAPCTLLIB\\("},
        {"ADDDPRREG --source ''", ""},
        {"copy ''", ""},
        {"'*' '$(x)'", ""}};
    append_file("dpr.bash", dpr(DONE, "help", "--bash")->out);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char *probe =
            text(". ./dpr.bash; COMP_WORDS=(dpr %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _dpr; "
                 "printf %%s \"${COMPREPLY[*]}\"",
                 cases[i][0]);
        assert_string_equal(all_output(finish(start_program(WORDS("/bin/bash", "-c", probe), ""), DONE)),
                            cases[i][1]);
    }
}
