#include "tests/unit/unit.h"

#include "base/sql.h"
#include "base/token.h"

static const SqlSyntax flat = {0};
static const SqlSyntax with_schemas = {.control_schema = "asn", .escape_strings = true, .has_schemas = true};

UNIT_TEST(schemas_appear_where_the_engine_has_them)
{
    const Name name = {"My", "ta\"ble"};
    assert_string_equal(sql_format(unit_arena, &flat, "%T %C", &name, "UOW"), "\"ta\"\"ble\" UOW");
    assert_string_equal(sql_format(unit_arena, &with_schemas, "%T %C", &name, "UOW"),
                        "\"My\".\"ta\"\"ble\" asn.UOW");
}

UNIT_TEST(a_backslash_means_itself)
{
    assert_string_equal(sql_format(unit_arena, &flat, "%L", "it's \\"), "'it''s \\'");
    assert_string_equal(sql_format(unit_arena, &with_schemas, "%L", "it's \\"), "E'it''s \\\\'");
}

UNIT_TEST(lists_numbers_and_nulls_are_spelled)
{
    const TextList names = {(const char *[]){"a", "b"}, 2};
    assert_string_equal(sql_format(unit_arena, &flat, "%N %d %z %q %L 5%%", &names, -1, (size_t)2, INT64_MIN,
                                   (const char *)NULL),
                        "\"a\", \"b\" -1 2 -9223372036854775808 NULL 5%");
}

UNIT_TEST(no_name_or_text_breaks_out_of_its_quotes)
{
    static const char alphabet[] = "'\"\\%;-/* a";
    for (size_t round = 0; round < 2000; round++) {
        char text[9] = "";
        for (size_t i = unit_random_below(sizeof text); i-- > 0;)
            text[i] = alphabet[unit_random_below(sizeof alphabet - 1)];
        const bool escaping = round % 2;
        const Token name =
            token_first(sql_format(unit_arena, escaping ? &with_schemas : &flat, "%I %L;", text, text),
                        escaping ? TOKENS_DOLLARS : TOKENS_BRACKETS);
        const Token literal = token_next(name);
        assert_string_equal(token_value(name, unit_arena), text);
        if (!escaping)
            assert_string_equal(token_value(literal, unit_arena), text);
        assert_int_equal(literal.kind, TOKEN_STRING);
        assert_string_equal(literal.end, ";");
    }
}

UNIT_TEST(a_format_error_breaks_the_whole_statement)
{
    const char *const mistakes[] = {"%I", "%s", "%y", "%"};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        Sql sql = sql_make(&flat);
        sql_add(&sql, "DELETE FROM t");
        sql_add(&sql, mistakes[i], (const char *)NULL);
        sql_add(&sql, " WHERE id = 1");
        assert_null(strstr(sql_finish(&sql, unit_arena), "DELETE"));
    }
}
