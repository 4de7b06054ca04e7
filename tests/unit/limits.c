/* The limits of docs/limits.md for scripts, at each and one past it. */
#include "tests/unit/script_trace.h"

#include "base/token.h"

typedef struct Limit {
    const char *before;
    const char *item; /* each # in it becomes its number */
    const char *after;
    size_t most;
    const char *refusal;
} Limit;

static const Limit limits[] = {
    {"", "RETURN\n", "", MOST_SCRIPT_STATEMENTS, "at most 50000 commands"},
    {"", ";", "", MOST_SCRIPT_STATEMENTS, "at most 50000 statements"},
    {"SNDPGMMSG ", "x", "", LONGEST_STATEMENT - sizeof "SNDPGMMSG", "longer than 256 KiB"},
    {"SET LOG ", "x", ";", LONGEST_STATEMENT - sizeof "SET LOG ", "longer than 256 KiB"},
    {"", "DCL &V# *LGL\n", "", 1000, "at most 1000 variables"},
    {"DCL &V *CHAR VALUE(", "x", ")", 32767, "holds 32767 characters"},
    {"", "L#:\n", "", 1000, "at most 1000 labels"},
    {"", "MONMSG CPF0000\n", "", 100, "at most 100 MONMSG"},
    {"MONMSG (", "CPF0000 ", ")", 50, "at most 50 ids"},
    {"DROP REGISTRATION (t", ", t#", ");", 999, "at most 1000 tables"},
    {"ADDDPRREG t CAPCOL(", "c# ", ")", 300, "at most 300 values"},
};

static const char *script_of(const Limit *limit, size_t count)
{
    Buffer text = {0};
    buffer_add(&text, limit->before);
    for (size_t i = 0; i < count; i++) {
        for (const char *c = limit->item; *c; c++) {
            if (*c == '#')
                buffer_format(&text, "%zu", i);
            else
                buffer_add_char(&text, *c);
        }
    }
    buffer_add(&text, limit->after);
    return buffer_finish(&text, unit_arena);
}

static void assert_accepted(const char *text)
{
    ScriptText script;
    size_t count = 0;
    if (!script_text_decode("f", text, strlen(text), unit_arena, &script, unit_error) ||
        !script_text_check(&script, command_check, &(Log){0}, &count, unit_error))
        fail_msg("%s", error_describe(unit_error, unit_arena));
}

UNIT_TEST(a_script_may_reach_each_limit_and_go_no_further)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_accepted(script_of(&limits[i], limits[i].most));
        assert_script_refused(script_of(&limits[i], limits[i].most + 1), limits[i].refusal);
    }
    for (size_t depth = 200; depth <= 201; depth++) {
        const char *sql = arena_format(unit_arena, "%s1%s", repeated("(", depth), repeated(")", depth));
        const char *script = arena_format(unit_arena, "ADDDPRSUBM a b Q S CALCCOL((c '%s'))", sql);
        if (depth == 200)
            assert_accepted(script);
        else
            assert_script_refused(script, "more than 200 deep");
    }
    assert_accepted("SNDPGMMSG MSG((('x')))");
    assert_script_refused("SNDPGMMSG MSG(((('x'))))", "more than three deep");
}

UNIT_TEST(a_script_may_have_eight_mebibytes)
{
    ScriptText script;
    const char *bytes = memset(arena_bytes(unit_arena, LARGEST_SCRIPT + 1), '\n', LARGEST_SCRIPT + 1);
    assert_true(script_text_decode("f", bytes, LARGEST_SCRIPT, unit_arena, &script, unit_error));
    assert_false(script_text_decode("f", bytes, LARGEST_SCRIPT + 1, unit_arena, &script, unit_error));
}

UNIT_TEST(the_depth_of_sql_leaves_out_what_is_quoted)
{
    assert_int_equal(token_depth("f(a, (b)) + (c) || '((((' /* (((( */", TOKENS_BRACKETS), 2);
    assert_int_equal(token_depth(")) (a", TOKENS_BRACKETS), 1);
}
