#include "tests/unit/script_trace.h"

#include "cli/script/cl_writer.h"

UNIT_TEST(cl_lines_are_continued_also_within_words_and_strings)
{
    assert_trace("ADDDPRREG SRC+\n   TBL(a) TEXT('x +  \n\n   y-\n  z')", "register add a text=x y  z");
    assert_trace("ADDDPRREG a TEXT('it'+\n's')", "register add a text=it's");
    assert_trace("ADDDPRREG a TEXT('1 + 2')\nCRTDPRTBL", "register add a text=1 + 2; init");
    assert_script_refused("CRTDPRTBL +\n", "line 1, column 11: the command is continued");
    assert_script_refused("ADDDPRREG a + /* why */\n TEXT(b)",
                          "column 13: a continuation sign ends its line");
    assert_script_refused("ADDDPRREG a\n  TEXT(b)", "line 2, column 3: a command's name must come first");
}

UNIT_TEST(cl_comments_stand_wherever_a_blank_may)
{
    assert_trace("/* it's\n long */ ADDDPRREG/* x */ a /*y*/ TEXT('/* z */') /* w */ +\n CDNAME(b/*ALL)",
                 "register add a cd-name=b/*ALL text=/* z */");
    assert_script_refused("/* open\nCRTDPRTBL\n/* shut */", "line 1, column 1: this comment is never closed");
    assert_trace("#!/usr/bin/env -S dpr run\n/* nothing; */", "");
}

UNIT_TEST(cl_mistakes_have_their_own_line_and_column)
{
    assert_script_refused("CRTDPRTBL\n\n/* é */ ADDDPRREG a +\n\tIMAGE(*BOTH) /* c */ CAPCLO(x)",
                          "f, line 4, column 23: ADDDPRREG has no keyword CAPCLO. Did you mean CAPCOL?");
    assert_script_refused("x: ADDDPRREG a IMAGE(*BOHT)", "line 1, column 22: IMAGE takes");
    assert_script_refused("ADDDPRREG a IMAGE(*BOHT)", "Did you mean *BOTH?");
    assert_script_refused("\n  ADDDPRSUBN a",
                          "line 2, column 3: dpr has no CL command ADDDPRSUBN. Did you mean");
    assert_script_refused("\nADDDPRSUBM a b", "line 2, column 1: ADDDPRSUBM needs APYQUAL and SETNAME");
    assert_script_refused("ADDDPRREG a TEXT('b\nc')", "line 1, column 18: this apostrophe is never closed");
    assert_script_refused("IF COND(&A) THEN(RETURN)", "does not run IF");
    assert_script_refused("DPR", "DPR needs a command");
    assert_script_refused("status x", "Put DPR before");
}

UNIT_TEST(the_check_finds_what_needs_no_server)
{
    assert_script_refused("ADDDPRSUBM a b Q S UNIQUE(*NO)", "(ASN3232)");
    assert_script_refused("ADDDPRSUB Q S TIMING(*EVENT)", "needs an event");
    assert_script_refused("ADDDPRSUB Q S SQLAFTER(('x' *TGTSVR (123)))", "no SQLSTATE");
    assert_script_refused("ADDDPRSUB Q 'a b'", "column 13: the set name");
    assert_script_refused("ADDDPRREG a PREFIX(B)", "IMAGE(*BOTH)");
    assert_script_refused("DPR copy a b --append --upsert", "exclude each other");
    assert_script_refused("DPR replicate a b --replace --no-load", "only one of them");
    assert_script_refused("DPR run other", "cannot run another");
    assert_script_refused("RETURN\nDPR status --jsno", "line 2, column 1: 'dpr status' has no option --jsno");
}

UNIT_TEST(cl_variables_are_values_and_never_syntax)
{
    static const char script[] =
        "pgm (&lib &Text &KEY)\n"
        "dcl &LIB *char 10\nDCL VAR(&TEXT) TYPE(*CHAR)\nDCL &KEY *CHAR VALUE('*ROW')\n"
        "DCL &N *DEC (5 0) 7\nDCL &T *CHAR\n"
        "CHGVAR &T ('a ' *TCAT b |> &N || X'0A')\n"
        "QDP4/ADDDPRREG &LIB/t TEXT(&TEXT) CDNAME('&T')\n"
        "*LIBL/ADDDPRSUBM &lib.t u Q S KEYCOL(&KEY) ROWSLT(&T)\n"
        "DPR sql &LIB (&TEXT *CAT '!')\nENDPGM";
    assert_string_equal(trace_script(script, strlen(script), (const char *[]){"shop", "') X(&N", NULL}),
                        "register add shop/t cd-name=&T text=') X(&N; "
                        "member add shop.t u Q S key=*ROW where=ab 7\n; sql shop ') X(&N!");
    assert_non_null(strstr(trace_script(script, strlen(script), (const char *[]){"a", NULL}),
                           "line 1, column 11: &TEXT has got no argument"));
    assert_non_null(strstr(trace_script(script, strlen(script), (const char *[]){"12345678901", "", NULL}),
                           "&LIB holds 10 characters, and this value has 11"));
    assert_non_null(strstr(trace_script(script, strlen(script), (const char *[]){"a", "b", "c", "d", NULL}),
                           "takes 3 arguments"));
    assert_script_refused("DCL &NAME *CHAR\nADDDPRREG &NAEM",
                          "column 11: the variable &NAEM is not declared. Did you mean &NAME?");
    assert_script_refused("DCL &A *INT\nCHGVAR &A x", "takes a whole number");
    assert_script_refused("DCL &A *INT\nCHGVAR &A (&A + 1)", "no expressions but");
    assert_script_refused("DCL &A *CHAR\nDCL &a *CHAR", "declared twice");
    assert_script_refused("CRTDPRTBL\nDCL &A *CHAR", "line 2, column 1: DCL cannot stand here");
    assert_script_refused("ADDDPRREG a TEXT(b *CAT)", "on each side");
    assert_script_refused("ADDDPRREG a TEXT(X'00')", "other than 00");
    assert_script_refused("ENDPGM\nCRTDPRTBL", "nothing can follow ENDPGM");
}

UNIT_TEST(monmsg_handles_the_ids_that_it_names)
{
    static const char *const catching[] = {"ASN3254", "asn3200", "ASN0000",
                                           "CPF0000", "CPF9999", "(DPR0000 ASN3254)"};
    static const char *const missing[] = {"ASN3253", "ASN3300", "DPR0000", "CPF2105"};
    for (size_t i = 0; i < COUNT_OF(catching); i++)
        assert_trace(arena_format(unit_arena, "ADDDPRREG fails\nMONMSG %s\nCRTDPRTBL", catching[i]),
                     "register add fails; ASN3254; init");
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        assert_trace(
            arena_format(unit_arena, "ADDDPRREG fails\nMONMSG %s\nCRTDPRTBL\nMONMSG CPF0000", missing[i]),
            "register add fails; ASN3254 f, line 1, column 1: as asked.");
    assert_script_refused("CRTDPRTBL\nMONMSG ASN32", "ids such as");
    assert_script_refused("CRTDPRTBL\nMONMSG CPF0000 EXEC(ADDDPRREG a IMAGE(x))", "line 2, column 39");
    assert_script_refused("CRTDPRTBL\nMONMSG CPF0000 EXEC(DO)", "does not run DO");
}

UNIT_TEST(goto_leads_forward_to_a_handler)
{
    assert_trace(
        "PGM\nDCL &T *CHAR VALUE(a)\nMONMSG CPF0000 EXEC(GOTO CMDLBL(undo))\n"
        "ADDDPRREG fails\nMONMSG ASN3253 EXEC(RETURN)\nMONMSG ASN3254 EXEC(CHGVAR VAR(&T) VALUE(b))\n"
        "RMVDPRREG fails\nCHGVAR &T c\nRETURN\n"
        "UNDO:\nRMVDPRREG &T\nSNDPGMMSG 'undone'\nSNDPGMMSG MSG('no' *BCAT &T) MSGTYPE(*ESCAPE)\nENDPGM",
        "register add fails; ASN3254; register remove fails; ASN3254; register remove b; DPR1205; "
        "DPR1203 f, line 13, column 1: no b.");
    assert_trace("GOTO END\nCRTDPRTBL\nEND:ENDPGM", "");
    assert_trace(
        "MONMSG CPF0000 EXEC(GOTO A)\nA: ADDDPRREG fails",
        "register add fails; ASN3254; DPR0001 f, line 1, column 26: GOTO leads only forward, and this "
        "label lies behind.");
    assert_script_refused("A: CRTDPRTBL\nGOTO A", "only forward");
    assert_script_refused("GOTO EROR\nERROR:", "Did you mean ERROR?");
    assert_script_refused("A:\na:", "used twice");
}

UNIT_TEST(scripts_are_read_as_people_save_them)
{
    static const char *const expected = "register add é text=😀 x; init";
    static const char little[] = "\xFF\xFE"
                                 "A\0D\0D\0D\0P\0R\0R\0E\0G\0 \0\xE9\0\r\0\n\0";
    static const char big[] = "\xFE\xFF\0D\0P\0R\0 \0i\0n\0i\0t\0 \xD8\x3D\xDE\x00";
    assert_trace("\xEF\xBB\xBF"
                 "adddprreg\té +\r\n\ttext('😀 +\r\n x')\r\n\r\ncrtdprtbl\r\n\x1A",
                 expected);
    assert_trace("ADDDPRREG é TEXT('😀 x')\rCRTDPRTBL", expected);
    assert_trace("\u00A0ADDDPRREG\u00A0a\u00A0TEXT('\u00A0')", "register add a text=\u00A0");
    assert_trace("\u00A0# x\nDROP\u00A0REGISTRATION (\"\u00A0\")\u00A0;", "register remove \"\u00A0\"");
    assert_string_equal(trace_script(little, sizeof little - 1, NULL), "register add é");
    assert_string_equal(trace_script(big, sizeof big - 1, NULL), "init 😀");
    assert_non_null(strstr(trace_script(little, sizeof little - 2, NULL), "middle of a character"));
    assert_non_null(strstr(trace_script(little + 2, sizeof little - 3, NULL), "column 2: the byte 0x00"));
    assert_script_refused("CRTDPRTBL\r\nADDDPRREG caf\xE9",
                          "line 2, column 14: the byte 0xE9 is not text in UTF-8");
}

UNIT_TEST(an_exported_value_keeps_its_no_break_space)
{
    assert_trace(arena_format(unit_arena, "ADDDPRREG a TEXT(%s)", cl_spell("x\u00A0y", unit_arena)),
                 "register add a text=x\u00A0y");
}

UNIT_TEST(cl_scripts_have_limits)
{
    assert_script_refused(repeated("a +\n", LONGEST_STATEMENT), "longer than 256 KiB");
    assert_script_refused(repeated("(", 1000), "more than three deep");
    assert_script_refused(repeated("MONMSG EXEC(", 1000), "a keyword stands inside");
    assert_script_refused(
        arena_format(unit_arena, "DCL &A *CHAR VALUE(x)\n%s", repeated("CHGVAR &A (&A || &A)\n", 64)),
        "line 16, column 12: &A holds 32767 characters");
    assert_script_refused(arena_format(unit_arena, "DCL &A *CHAR VALUE(%s)\nDPR copy %s",
                                       repeated("x", 30000), repeated("&A ", 9)),
                          "with its variables' values");
}
