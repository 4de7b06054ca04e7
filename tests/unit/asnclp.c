#include "tests/unit/script_trace.h"

#define MEMBER "CREATE MEMBER IN SETNAME s APPLYQUAL q SOURCE a.b "
#define ADDED "member add a.b "

UNIT_TEST(asnclp_set_statements_last_until_they_are_changed)
{
    assert_trace("# ours\nasnclp session set to sql replication;\n"
                 "SET SERVER ALL TO DB one; SET SERVER TARGET TO DB \"./a \"\"b\"\";.db\";\n"
                 "  # more; of it\nSET CAPTURE SCHEMA SOURCE ASN;;\n"
                 "CREATE CONTROL TABLES FOR CAPTURE SERVER;\n"
                 "CREATE SUBSCRIPTION SET SETNAME s APPLYQUAL q;\n"
                 "SET SERVER CONTROL TO NULLS; SET RUN SCRIPT LATER; SET DROP TARGET ALWAYS;\n"
                 "DROP SUBSCRIPTION SET SETNAME s APPLYQUAL q;\n"
                 "SET RUN SCRIPT NOW STOP ON SQL ERROR ON; DROP CONTROL TABLES ON APPLY CONTROL SERVER;\n"
                 "QUIT; anything",
                 "init one; set add q s control=one source=one target=./a \"b\";.db activate=*NO; "
                 "set remove q s members=*YES drop-targets=*YES later; uninit *LOCAL");
    assert_trace(
        "SET LOG \"f\"; SET OUTPUT CAPTURE SCRIPT \"c\" TARGET SCRIPT \"t\"; SET TRACE OFF;"
        "SET PROFILE p FOR OBJECT CD TABLESPACE OPTIONS UW USING FILE \"f\" SIZE 9 PAGES;"
        "CREATE CONTROL TABLES FOR APPLY CONTROL SERVER IN UW OTHERS ts CREATE USING PROFILE p; quit",
        "DPR0607; DPR0607; DPR0607; DPR0607; init *LOCAL");
}

UNIT_TEST(asnclp_goes_on_after_a_failure_only_where_it_is_told_to)
{
    assert_trace("DROP REGISTRATION (fails, b);",
                 "register remove fails; ASN3254 f, line 1, column 1: as asked.");
    assert_trace("SET RUN SCRIPT NOW STOP ON SQL ERROR OFF; DROP REGISTRATION (fails, b);"
                 "CREATE MEMBER IN SETNAME s APPLYQUAL q ACTIVATE YES SOURCE fails;",
                 "register remove fails; ASN3254; register remove b; member add fails TGfails q s; ASN3254");
}

UNIT_TEST(asnclp_registers)
{
    assert_trace("CREATE REGISTRATION (a.b, \"C d\") FULL REFRESH ONLY;",
                 "register add a.b columns=*NONE; register add \"C d\" columns=*NONE");
    assert_trace("CREATE REGISTRATION (t) DIFFERENTIAL REFRESH STAGE o.\"Cd\" IN DB d ts REUSE "
                 "COLS (a IMAGE AFTER, b IMAGE BOTH) PREFIX \"@\" OPTIONS CONFLICT ENHANCED "
                 "UPDATE AS DELETE INSERT ON CAPTURE CHANGES FORWARDING OFF FULL REFRESH OFF;",
                 "DPR0607; DPR0607; register add t columns=a,b image=*BOTH prefix=@ delete-insert=*YES "
                 "changes-only=*REGCOLCHG conflict=*ENHANCED cd-schema=o cd-name=\"Cd\" refresh=*NO");
    assert_trace("ALTER REGISTRATION ROW t CAPTURE ALL; ALTER REGISTRATION ADD t COLS (c IMAGE AFTER);",
                 "register alter t changes-only=*ALLCHG; register alter t columns=c add=*YES");
    assert_script_refused("CREATE REGISTRATION (a, b) DIFFERENTIAL REFRESH STAGE c;", "here are several");
}

UNIT_TEST(asnclp_defines_sets_and_statements)
{
    assert_trace("CREATE SUBSCRIPTION SET SETNAME s APPLYQUAL q ACTIVATE ONCE SETTYPE U "
                 "TIMING BOTH EVENT e INTERVAL 2 COMMIT COUNT 5;"
                 "ALTER SUBSCRIPTION SET SETNAME s APPLYQUAL q TIMING CONTINUOUS COMMIT COUNT NULL;"
                 "OFFLINE LOAD BEFORE SETNAME s APPLYQUAL q;",
                 "set add q s activate=*ONCE timing=*BOTH interval=120000000 event=e commit-count=5; "
                 "set alter q s timing=*CONTINUOUS commit-count=*NULL; load begin q s");
    assert_trace("CREATE STMT IN SETNAME s APPLYQUAL q SQL \"DELETE\n# t;\" NUMBER 4 EXECUTE AT SOURCE "
                 "SQLSTATES \"0200042704\"; CREATE STMT IN SETNAME s APPLYQUAL q PROC \"p\";"
                 "DROP STMT FROM SETNAME s APPLYQUAL q NUMBER (1, 4);",
                 "statement add q s DELETE\n# t; when=*SOURCE number=4 accept=02000,42704; "
                 "statement add q s CALL p; statement remove q s 1,4");
    assert_script_refused("CREATE STMT IN SETNAME s APPLYQUAL q SQL \"x\" SQLSTATES \"123\";", "no SQLSTATE");
    assert_script_refused("CREATE SUBSCRIPTION SET SETNAME s APPLYQUAL q SETTYPE P;",
                          "column 55: dpr has no peer");
}

UNIT_TEST(asnclp_defines_members)
{
    assert_trace(
        MEMBER "TARGET NAME c DEFINITION TYPE PIT WHERE \"x > 'a;b'\" COLS INCLUDE (EXPRESSION \"x\", "
               "EXPRESSION \"y\" TARGET z, EXPRESSION \"y\" TARGET w, EXPRESSION \"1\" TARGET one) "
               "KEYS (x +, z-);",
        ADDED "c q s type=*POINTINTIME key=x,z columns=x,y rename=(y,z) calc=(w,y),(one,1) where=x > 'a;b'");
    assert_trace(MEMBER "TARGET NAMING PREFIX old_ DEFINITION TYPE CCD AS SOURCE COMPLETE OFF CONDENSED OFF;",
                 ADDED "a.old_b q s type=*CCD unique=*NO complete=*NO register=*YES");
    assert_trace(MEMBER
                 "TARGET NAME c DEFINITION TYPE BASEAGGREGATE COLS INCLUDE (EXPRESSION \"sum(x)\" TARGET n);",
                 ADDED "c q s type=*BASEAGR columns=*NONE calc=(n,sum(x))");
    assert_trace(
        "CREATE MEMBER IN SETNAME s APPLYQUAL q ACTIVATE ONCE SOURCE \"B\" COLS EXCLUDE (x);"
        "ALTER MEMBER ADD COLS IN SETNAME s APPLYQUAL q SOURCE b TARGET c COLS (EXPRESSION \"x\" TARGET x);"
        "DROP MEMBER FROM SETNAME s APPLYQUAL q SOURCE b TARGET c;",
        "member add \"B\" \"TGB\" q s omit=x; set activate once=*YES q s; "
        "member alter c q s columns=x add=*YES; member remove c q s drop-target=*NO");
    assert_script_refused(MEMBER "COLS INCLUDE (EXPRESSION \"x + 1\");", "needs a name");
    assert_script_refused(MEMBER "COLS INCLUDE (EXPRESSION \"x\") EXCLUDE (y);", "either lists");
    assert_script_refused(MEMBER "LOADX TYPE NO LOAD;", "OFFLINE LOAD");
    assert_script_refused(MEMBER "WHERE \"a\" WHERE \"b\";", "only one value");
}

UNIT_TEST(asnclp_mistakes_have_their_own_line_and_column)
{
    assert_script_refused("QUT;", "Did you mean QUIT?");
    assert_script_refused("SET LOG \"é\";\n\tCREATE REGISTRATON (a);",
                          "f, line 2, column 9: expected one of CONTROL, REGISTRATION,");
    assert_script_refused("CREATE REGISTRATON (a);", "Did you mean REGISTRATION?");
    assert_script_refused("DROP REGISTRATION (a)\nDROP REGISTRATION (b);",
                          "line 2, column 1: expected ';', and not 'DROP'. End each");
    assert_script_refused("SET PROFILE p\nDROP REGISTRATION (b);", "line 2, column 1: expected ';'");
    assert_script_refused(MEMBER, "the end of the file");
    assert_script_refused(MEMBER "WHERE \"x;", "column 57: this double quote is never closed");
    assert_script_refused("DROP REGISTRATION (a,);", "column 22: expected a table, and not ')'");
}

UNIT_TEST(asnclp_repeats_no_password)
{
    static const char *const scripts[] = {
        "SET SERVER ALL TO DB a ID u PASSWORD top secret;", "SET SERVER ALL TO DB a ID PASSWORD secret;",
        "SET SERVER ALL TO \"postgresql://u:secret@h/d\";", "SET SERVER ALL TO DB a; PASSWORD \"secret\";"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        assert_script_refused(scripts[i], "expected");
        assert_null(strstr(error_describe(unit_error, unit_arena), "secret"));
    }
}
