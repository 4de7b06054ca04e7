#include "tests/unit/unit.h"

#include "cli/args/command_line.h"

#define LINE(...)                                                                                            \
    (&(TextList){(const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

static const Arguments *parse(const TextList *words)
{
    Arguments *arguments = ARENA_NEW(unit_arena, Arguments);
    if (!command_line_parse(words, unit_arena, arguments, unit_error))
        fail_msg("%s", buffer_text(&unit_error->text));
    return arguments;
}

static void assert_malformed(const TextList *words, const char *part)
{
    Arguments arguments;
    assert_false(command_line_parse(words, unit_arena, &arguments, unit_error));
    assert_int_equal(unit_error->id, MSG_USAGE);
    if (!strstr(buffer_text(&unit_error->text), part))
        fail_msg("'%s' is not in: %s", part, buffer_text(&unit_error->text));
}

static const char *joined(const Arguments *arguments, ParameterId id)
{
    const NamedTexts pairs = argument_pairs(arguments, id);
    TextList values = pairs.count > 0 ? (TextList){0} : argument_list(arguments, id);
    for (size_t i = 0; i < pairs.count; i++)
        texts_add(unit_arena, &values,
                  arena_format(unit_arena, "%s<%s>", pairs.items[i].name, pairs.items[i].text));
    return texts_join(unit_arena, &values, "|");
}

static void assert_alike(const Arguments *a, const Arguments *b)
{
    assert_ptr_equal(a->command, b->command);
    for (int id = 0; id < PARAMETER_COUNT; id++) {
        assert_true(text_equal(argument_text(a, (ParameterId)id), argument_text(b, (ParameterId)id)));
        assert_string_equal(joined(a, (ParameterId)id), joined(b, (ParameterId)id));
    }
}

UNIT_TEST(both_spellings_give_the_same_arguments)
{
    assert_alike(parse(LINE("member", "add", "a", "b", "Q", "S", "--key", "x, \"y,z\"", "--key=w",
                            "--no-create-target", "--type", "UserCopy", "--control", "./c.db")),
                 parse(LINE("adddprsubm", "a *N Q S tgttbl(b) KEYCOL(x \"y,z\" w)",
                            "CRTTGTTBL(*no) CTLSVR('./c.db')")));
    assert_alike(parse(LINE("member", "remove", "t", "Q", "S", "--drop-target", "--dry-run")),
                 parse(LINE("--dry-run", "RMVDPRSUBM", "Q S t DLTTGTTBL(*YES)")));
}

UNIT_TEST(every_parameter_of_a_member_has_both_spellings)
{
    assert_alike(parse(LINE("set", "add", "Q", "S", "a", "b", "--type", "Point-In-Time", "--key", "*rrn",
                            "--no-check-format", "--columns", "x,y", "--no-unique", "--no-complete",
                            "--rename", "x=u, y = v", "--calc", "c=f(x, 'y=1')", "--calc", "d=1", "--where",
                            "x IN (1, 2)", "--group-by", "x,f(x, y)", "--key-change", "--register",
                            "--internal", "--commit-count", "-1")),
                 parse(LINE("ADDDPRSUB", "Q S a b TGTTYPE(*POINTINTIME) KEYCOL(*RRN) CHKFMT(*NO) COLUMN(x y)",
                            "UNIQUE(*NO) COMPLETE(*NO) TGTCOL((x u)(y v)) CALCCOL((c 'f(x, ''y=1'')') (d 1))",
                            "ROWSLT('x IN (1, 2)') GROUPBY(x 'f(x, y)') TGTKEYCHG(*YES) ADDREG(*YES)",
                            "INTERNAL(*YES) CMTCNT(-1)")));
    assert_alike(parse(LINE("member", "add", "a", "b", "Q", "S")),
                 parse(LINE("ADDDPRSUBM", "a b Q S CTLSVR(*LOCAL) TGTTYPE(*USERCOPY) KEYCOL(*SRCTBL)",
                            "CRTTGTTBL(*YES) CHKFMT(*YES) COLUMN(*ALL) UNIQUE(*YES) TGTCOL(*COLUMN)",
                            "CALCCOL(*NONE) ROWSLT(*ALL) TGTKEYCHG(*NO) ADDREG(*NO)")));
}

UNIT_TEST(every_parameter_of_a_registration_has_both_spellings)
{
    assert_alike(
        parse(LINE("register", "add", "t", "--columns", "a,b", "--image", "both", "--prefix", "@", "--rrn",
                   "--delete-insert", "--changes-only", "--no-refresh", "--type", "base-aggregate",
                   "--condensed", "aggregate", "--no-complete", "--cd-schema", "s", "--cd-name", "n")),
        parse(LINE("ADDDPRREG", "t CAPCOL(a b) IMAGE(*BOTH) PREFIX(@) CAPRRN(*YES) USEDELINS(*YES)",
                   "GENCDROW(*REGCOLCHG) REFRESH(*NO) SRCTYPE(*BASEAGR) CONDENSED(*AGGREGATE)",
                   "COMPLETE(*NO) CDLIB(s) CDNAME(n)")));
    assert_malformed(LINE("ADDDPRREG", "t UPDDELINS(*YES) USEDELINS(*NO)"), "given twice");
}

UNIT_TEST(a_comma_or_an_equals_sign_within_sql_splits_nothing)
{
    const Arguments *arguments = parse(LINE("member", "add", "a", "b", "Q", "S", "--group-by",
                                            "f(a, (b, c)), 'd,(' , \"e,'\"", "--calc", "\"a=b\"=c = ','"));
    assert_string_equal(joined(arguments, P_GROUPBY), "f(a, (b, c))|'d,('|\"e,'\"");
    assert_string_equal(joined(arguments, P_CALCCOL), "\"a=b\"<c = ','>");
    assert_malformed(LINE("member", "add", "a", "b", "Q", "S", "--group-by", "a,"), "is empty");
}

UNIT_TEST(a_pair_has_two_parts)
{
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S TGTCOL(x y)"), "takes pairs");
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S TGTCOL((x y z))"), "takes pairs");
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S CALCCOL((x *N))"), "takes pairs");
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S CALCCOL(*NONE (x y))"), "only by itself");
    assert_malformed(LINE("member", "add", "a", "b", "Q", "S", "--rename", "x"), "--rename takes OLD=NEW");
    assert_malformed(LINE("member", "add", "a", "b", "Q", "S", "--calc", "x="), "NAME=EXPRESSION");
}

UNIT_TEST(an_alter_takes_only_what_is_given_and_needs_something)
{
    static const unsigned bits[PARAMETER_COUNT] = {[P_ROWSLT] = 1, [P_TGTKEYCHG] = 2, [P_COLUMN] = 4};
    const Arguments *arguments =
        parse(LINE("member", "alter", "t", "Q", "S", "--where", "*all", "--no-key-change"));
    assert_int_equal(arguments_given(arguments, bits), 3);
    assert_null(argument_plain(arguments, P_ROWSLT));
    assert_malformed(LINE("member", "alter", "t", "Q", "S", "--control", "c"), "nothing to alter");
    assert_malformed(LINE("set", "alter", "Q", "S"), "--source, --target, --no-activate");
    assert_malformed(LINE("register", "alter", "t", "--source", "s"), "nothing to alter");
}

UNIT_TEST(an_omitted_parameter_has_its_default)
{
    const Arguments *arguments = parse(LINE("set", "add", "Q", "S"));
    assert_null(argument_text(arguments, P_SRCTBL));
    assert_string_equal(argument_text(arguments, P_CTLSVR), "*LOCAL");
    assert_true(argument_flag(arguments, P_ACTIVATE));
    assert_true(argument_is(arguments, P_KEYCOL, "*SRCTBL"));
    assert_false(argument_flag(arguments, P_DRY_RUN));
    assert_null(argument_text(parse(LINE("member", "add", "a", "b", "Q", "S")), P_SRCSVR));
}

UNIT_TEST(a_star_is_special_only_where_it_can_be)
{
    assert_string_equal(joined(parse(LINE("copy", "a", "b", "*", "--exclude", "*_b", "c")), P_TABLES), "*|c");
    assert_true(argument_is(parse(LINE("ADDDPRSUBM", "a b Q S KEYCOL(*row)")), P_KEYCOL, "*ROW"));
    assert_string_equal(joined(parse(LINE("ADDDPRSUBM", "a b Q S KEYCOL('*ROW')")), P_KEYCOL), "*ROW");
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S KEYCOL(*ROW c)"), "only by itself");
    assert_malformed(LINE("ADDDPRSUBM", "*NONE b Q S"), "SRCTBL has no special value *NONE");
}

UNIT_TEST(dashes_do_not_always_start_an_option)
{
    assert_string_equal(argument_text(parse(LINE("sql", "a", "-- note\nSELECT 1")), P_STATEMENT),
                        "-- note\nSELECT 1");
    assert_string_equal(joined(parse(LINE("copy", "a", "b", "--", "--help")), P_TABLES), "--help");
    assert_string_equal(joined(parse(LINE("member", "add", "-h")), P_TOPIC), "member|add");
}

static void assert_limit(const char *keyword, const char *value, size_t most)
{
    Buffer list = {0};
    for (size_t i = 0; i < most; i++)
        buffer_format(&list, "%s ", value);
    const char *values = buffer_finish(&list, unit_arena);
    const char *start = arena_format(unit_arena, "a b Q S %s(", keyword);
    parse(LINE("ADDDPRSUBM", start, values, ")"));
    assert_malformed(LINE("ADDDPRSUBM", start, values, value, ")"),
                     arena_format(unit_arena, "at most %zu", most));
}

UNIT_TEST(limits_are_checked)
{
    assert_limit("KEYCOL", "c", 120);
    assert_limit("COLUMN", "c", 300);
    assert_limit("TGTCOL", "(c d)", 300);
    assert_limit("CALCCOL", "(c '1')", 100);
    assert_malformed(LINE("ADDDPRSUB", "Q S CMTCNT(32768)"), "up to 32767");
    assert_malformed(LINE("ADDDPRSUB", "Q S CMTCNT(1x)"), "whole number");
    assert_malformed(LINE("verify", "a", "b", "--limit", "-3"), "from 0 up to");
    assert_malformed(LINE("statement", "add", "Q", "S", "SELECT 1", "--number=-1"), "from 0 up to");
    assert_malformed(LINE("ADDDPRREG", "t PREFIX(ab)"), "longer than 1 character");
    assert_malformed(LINE("apply", "Q234567890123456789"), "18 characters");
    assert_malformed(LINE("CRTDPRTBL", "CAPCTLLIB(OTHER)"), "takes ASN");
}

UNIT_TEST(mistakes_are_named_in_the_users_spelling)
{
    assert_malformed(LINE("set", "fly"), "'set fly'");
    assert_malformed(LINE("copy", "a"), "needs TGT");
    assert_malformed(LINE("copy", "a", ""), "TGT is empty");
    assert_malformed(LINE("copy", "a", "b", "--into", "--replace"), "--into needs a value");
    assert_malformed(LINE("copy", "a", "b", "--replace=no"), "takes no value");
    assert_malformed(LINE("status", "a", "--control", "b"), "only one value");
    assert_malformed(LINE("status", "--dry-run"), "no option --dry-run");
    assert_malformed(LINE("ADDDPRREG", "SRCSVR(a) b"), "column 11: 'b' follows a keyword");
    assert_malformed(LINE("ADDDPRREG", "a b"), "no position for 'b'");
    assert_malformed(LINE("ADDDPRREG", "a SRCTBL(b)"), "SRCTBL is given twice");
    assert_malformed(LINE("ADDDPRREG", "SRCTBL()"), "nothing in its parentheses");
    assert_malformed(LINE("ADDDPRSUBM", "a b Q S KEYCOL((c))"), "no list within");
}

UNIT_TEST(a_misplaced_password_is_not_repeated)
{
    assert_malformed(LINE("status", "a", "postgresql://me:secret@host/db"), "'postgresql:...'");
    assert_malformed(LINE("status", "a", "DSN=x;PWD=secret"), "'DSN=...'");
}

UNIT_TEST(the_grammar_is_consistent)
{
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        for (const ParameterId *id = command->positions; *id != NO_PARAMETER; id++) {
            const Parameter *parameter = parameter_of(command, *id);
            assert_true(parameter && parameter->value && (!command->cl || parameter->keyword));
        }
        for (const Parameter *each = parameter_next(command, NULL); each;
             each = parameter_next(command, each)) {
            const TextList specials = parameter_specials(each, true, unit_arena);
            assert_ptr_equal(parameter_of(command, each->id), each);
            assert_non_null(each->help);
            assert_true(!each->default_value || texts_find(&specials, each->default_value) != NOT_FOUND);
        }
        if (command->cl)
            assert_ptr_equal(parse(LINE(command->cl, command->cl_example))->command, command);
    }
}
