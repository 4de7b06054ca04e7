#include "tests/unit/unit.h"

#include "base/token.h"

static const char *split(const char *sql, TokenRules rules)
{
    Buffer out = {0};
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token)) {
        buffer_separate(&out, "|");
        buffer_append(&out, token.start, (size_t)(token.end - token.start));
    }
    return buffer_finish(&out, unit_arena);
}

UNIT_TEST(quotes_and_comments_hide_punctuation)
{
    assert_string_equal(split("a.b -- c;\n'd;''e' /* f; */ \"g;\"\"\";", TOKENS_BRACKETS),
                        "a|.|b|'d;''e'|\"g;\"\"\"|;");
}

UNIT_TEST(each_engine_has_its_own_quotes)
{
    assert_string_equal(split("[a b] `c d` /* /* */ e", TOKENS_BRACKETS), "[a b]|`c d`|e");
    assert_string_equal(split("[a] $1 $q$ $$; $q$ E'\\';' /* /* */ e */", TOKENS_DOLLARS),
                        "[|a|]|$|1|$q$ $$; $q$|E'\\';'");
}

UNIT_TEST(parentheses_are_matched)
{
    const Token open = token_first("(a, (b /* ) */ + ')')) rest", TOKENS_BRACKETS);
    const Token close = token_closing(open);
    assert_true(token_is(token_next(close), "REST"));
    assert_string_equal(token_span(token_next(open), close, unit_arena), "a, (b + ')')");
    assert_int_equal(token_closing(token_first("((a)", TOKENS_BRACKETS)).kind, TOKEN_END);
}

UNIT_TEST(any_text_is_split_within_its_bounds)
{
    static const char alphabet[] = "'\"`[]$e\\/*- \n(1";
    for (size_t round = 0; round < 4000; round++) {
        const size_t size = unit_random_below(12);
        char *sql = ARENA_ARRAY(unit_arena, char, size + 1);
        for (size_t i = 0; i < size; i++)
            sql[i] = alphabet[unit_random_below(sizeof alphabet - 1)];
        Token token = token_first(sql, round % 2 ? TOKENS_DOLLARS : TOKENS_BRACKETS);
        for (; token.kind != TOKEN_END; token = token_next(token))
            assert_true(token.start < token.end && token.end <= sql + size);
        assert_ptr_equal(token.end, sql + size);
    }
}
