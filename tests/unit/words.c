#include "tests/unit/unit.h"

#include "cli/words.h"

#define LINE(...)                                                                                            \
    (&(TextList){(const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

static const Arguments *parse(const TextList *words)
{
    Arguments *arguments = ARENA_NEW(unit_arena, Arguments);
    if (!words_parse(words, unit_arena, arguments, unit_error))
        fail_msg("%s", buffer_text(&unit_error->text));
    return arguments;
}

static void assert_malformed(const TextList *words, const char *part)
{
    Arguments arguments;
    assert_false(words_parse(words, unit_arena, &arguments, unit_error));
    assert_int_equal(unit_error->id, MSG_USAGE);
    if (!strstr(buffer_text(&unit_error->text), part))
        fail_msg("'%s' is not in: %s", part, buffer_text(&unit_error->text));
}

static const char *joined(const Arguments *arguments, ParameterId id)
{
    const TextList values = argument_list(arguments, id);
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

UNIT_TEST(what_is_left_out_has_its_fallback)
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

UNIT_TEST(limits_are_checked)
{
    Buffer key = {0};
    for (int i = 0; i <= 120; i++)
        buffer_format(&key, "%sc%d", i > 0 ? "," : "", i);
    assert_malformed(LINE("member", "add", "a", "b", "Q", "S", "--key", buffer_finish(&key, unit_arena)),
                     "at most 120");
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

UNIT_TEST(the_grammar_is_whole)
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
            assert_true(!each->fallback || texts_find(&specials, each->fallback) != NOT_FOUND);
        }
        if (command->cl)
            assert_ptr_equal(parse(LINE(command->cl, command->cl_example))->command, command);
    }
}
