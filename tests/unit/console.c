#include "tests/unit/unit.h"

#include "dialects/products.h"
#include "engine/sql/script.h"

static void take_all(Script *script, bool ended, Buffer *out)
{
    for (ScriptStatement statement; script_next(script, ended, unit_arena, &statement);)
        buffer_format(out, "%zu<%s>", statement.line, statement.sql);
}

static const char *split_in_pieces(const char *text, TokenRules rules, bool by_line)
{
    Script script = {.rules = rules};
    Buffer out = {0};
    while (*text) {
        const char *feed = by_line ? strchr(text, '\n') : NULL;
        const size_t size = feed ? (size_t)(feed - text) + 1 : strlen(text);
        script_add(&script, arena_copy(unit_arena, text, size));
        take_all(&script, false, &out);
        text += size;
    }
    take_all(&script, true, &out);
    script_free(&script);
    return buffer_finish(&out, unit_arena);
}

static const char *split(const char *text, TokenRules rules)
{
    const char *whole = split_in_pieces(text, rules, false);
    assert_string_equal(split_in_pieces(text, rules, true), whole);
    return whole;
}

UNIT_TEST(statements_end_at_semicolons_outside_quotes_and_comments)
{
    assert_string_equal(
        split("\xEF\xBB\xBF;a 'b;\n;c'; -- d;\n/* e;\n; */ f [g;];;\n\nh -- i", TOKENS_BRACKETS),
        "1<a 'b;\n;c'>4<f [g;]>6<h>");
    assert_string_equal(split("DO $x$ a;\n$$; $x$; b", TOKENS_DOLLARS), "1<DO $x$ a;\n$$; $x$>2<b>");
}

UNIT_TEST(a_lone_cr_ends_a_line_but_stays_within_quotes)
{
    for (TokenRules rules = TOKENS_BRACKETS; rules <= TOKENS_BACKTICKS; rules++)
        assert_string_equal(split("-- it's\ra -- b;\r'c\r--d';\r/* e\r*/ f;\r\ng --\r\nh\r", rules),
                            "2<a -- b;\n'c\r--d'>5<f>6<g --\r\nh>");
    assert_string_equal(split("# a\rb;\rc", TOKENS_BACKTICKS), "2<b>3<c>");
}

UNIT_TEST(a_body_is_part_of_its_statement)
{
    const char *trigger = "CREATE TRIGGER t AFTER UPDATE OF begin ON a BEGIN\n"
                          "SELECT CASE WHEN 1 THEN NEW.end END;\nUPDATE b SET end = 1;\nEND";
    assert_string_equal(split(arena_format(unit_arena, "BEGIN; %s; END;", trigger), TOKENS_BRACKETS),
                        arena_format(unit_arena, "1<BEGIN>1<%s>4<END>", trigger));
    assert_string_equal(
        split("CREATE FUNCTION f() BEGIN ATOMIC a; END; CREATE RULE r DO (b; c); d", TOKENS_DOLLARS),
        "1<CREATE FUNCTION f() BEGIN ATOMIC a; END>1<CREATE RULE r DO (b; c)>1<d>");
}

UNIT_TEST(any_script_splits_alike_whole_and_by_lines)
{
    static const char *const pieces[] = {
        "'", ";", "\n", "--", "/*", "*/", "$$", " ", "a", "(", ")", " CREATE ", " BEGIN SELECT ", " END "};
    for (size_t round = 0; round < 4000; round++) {
        Buffer text = {0};
        for (size_t i = unit_random_below(14); i > 0; i--)
            buffer_add(&text, pieces[unit_random_below(COUNT_OF(pieces))]);
        split(buffer_finish(&text, unit_arena), round % 2 ? TOKENS_DOLLARS : TOKENS_BRACKETS);
    }
}

static const char *translate(const Dialect *dialect, const char *statement)
{
    const char *sql = NULL;
    return script_translate_ibm_syntax(dialect, statement, unit_arena, &sql, unit_error) ? sql : NULL;
}

UNIT_TEST(ibms_spellings_are_translated)
{
    const char *update = "UPDATE asn.IBMSNAP_PRUNCNTL SET SYNCHPOINT = x'0000000000000000000ff', "
                         "SYNCHTIME = current  timestamp";
    assert_string_equal(translate(&sqlite_dialect, update),
                        "UPDATE IBMSNAP_PRUNCNTL SET SYNCHPOINT = 255, SYNCHTIME = CURRENT_TIMESTAMP");
    assert_string_equal(translate(&postgresql_dialect, update),
                        "UPDATE asn.IBMSNAP_PRUNCNTL SET SYNCHPOINT = 255, SYNCHTIME = CURRENT_TIMESTAMP");
    assert_string_equal(translate(&sqlite_dialect, "INSERT INTO ASN.IBMSNAP_PASS VALUES (X'10')"),
                        "INSERT INTO IBMSNAP_PASS VALUES (16)");
    assert_null(translate(&sqlite_dialect, "UPDATE IBMSNAP_PASS SET SYNCHPOINT = x'8000000000000000'"));
}

UNIT_TEST(the_users_own_sql_is_left_alone)
{
    static const char *const statements[] = {
        "SELECT asn.number, 'ASN.IBMSNAP_UOW CURRENT TIMESTAMP' FROM asn /* ASN.IBMSNAP_UOW */",
        "UPDATE photo SET synchpoint = x'00ff'",
        "INSERT INTO photo SELECT x'00' FROM IBMSNAP_UOW",
        "SELECT 1 FROM IBMSNAP_UOW, IBMSNAP_CD_photo WHERE image = x'00'",
        "CREATE TABLE log (current TIMESTAMP)",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        assert_string_equal(translate(&sqlite_dialect, statements[i]), statements[i]);
}
