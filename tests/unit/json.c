#include "tests/unit/unit.h"

#include "base/json.h"

static const char *canonical(const char *text)
{
    Buffer out = {0};
    assert_true(json_canonical(&out, text, strlen(text)));
    return buffer_finish(&out, unit_arena);
}

UNIT_TEST(only_json_passes_for_json)
{
    const char *const good[] = {"null", "-0.5e+3", "\"a\\\"1\\\\\"", " {\"a\": [true, {}]} ",
                                "123456789012345678901234567890"};
    const char *const bad[] = {"",       "01",   "1.",     "-",     "-.5", "1 2",
                               "{1: 2}", "[1,]", "\"open", "\"a\\", "NaN", "'a'"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_null(json_check(good[i], strlen(good[i]), true));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_non_null(json_check(bad[i], strlen(bad[i]), false));
}

UNIT_TEST(a_repeated_key_is_text_but_no_document)
{
    const char *text = "{\"k\": 1, \"k\": 2}";
    assert_null(json_check(text, strlen(text), false));
    assert_string_equal(json_check(text, strlen(text), true), "repeats a JSON key");
}

UNIT_TEST(equal_documents_share_a_form)
{
    assert_string_equal(canonical("{\"b\": 1.50, \"a\": [1e2, \"\\u00e9\"]}"),
                        canonical("{\"a\":[100,\"é\"],\"b\":1.5}"));
}

UNIT_TEST(different_documents_do_not)
{
    const char *const documents[] = {"1",
                                     "\"1\"",
                                     "[1]",
                                     "[\"1\"]",
                                     "[1, 2]",
                                     "[2, 1]",
                                     "18446744073709551616",
                                     "18446744073709551617",
                                     "0.1",
                                     "0.10000000000000000001"};
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(canonical(documents[i]), canonical(documents[j]));
}
