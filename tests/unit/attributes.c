#include "tests/unit/unit.h"

#include "dialects/products.h"

static Attributes parsed(const char *text)
{
    Attributes attributes;
    assert_true(attributes_parse(text, unit_arena, &attributes, unit_error));
    return attributes;
}

UNIT_TEST(keys_match_in_any_case_and_the_last_one_wins)
{
    const Attributes attributes = parsed(" Driver = A B ;;PORT=1;Pwd={a;b}}c};Empty=;port=2");
    assert_string_equal(attributes_get(&attributes, "DRIVER"), "A B");
    assert_string_equal(attributes_get(&attributes, "pwd"), "a;b}c");
    assert_null(attributes_get(&attributes, "Empty"));
    assert_string_equal(attributes_text(&attributes, unit_arena), "Driver=A B;port=2;Pwd={a;b}}c};Empty=");
}

UNIT_TEST(any_password_survives_a_connection_string)
{
    static const char alphabet[] = "{};= a";
    for (size_t round = 0; round < 2000; round++) {
        char password[8] = "";
        for (size_t i = 1 + unit_random_below(sizeof password - 1); i-- > 0;)
            password[i] = alphabet[unit_random_below(sizeof alphabet - 1)];
        Attributes attributes = {0};
        attributes_set_password(&attributes, unit_arena, password);
        attributes_set(&attributes, unit_arena, "Port", "1");
        attributes = parsed(attributes_text(&attributes, unit_arena));
        assert_int_equal(attributes.count, 2);
        assert_string_equal(attributes_get(&attributes, "PWD"), password);
    }
}

UNIT_TEST(public_attributes_hold_no_password)
{
    const Attributes attributes =
        parsed("DSN=x;pwd=secret;Password=secret;TlsKeyPwd=secret;Auth_AccessToken=secret;TokenUrl=t;"
               "pqopt={sslpassword = 'se\\' cret' sslmode=require};UID=app");
    Attributes shown;
    bool dropped = false;
    assert_true(
        address_remove_secrets(&known_products, &attributes, unit_arena, &shown, &dropped, unit_error) &&
        dropped);
    assert_string_equal(attributes_text(&shown, unit_arena),
                        "DSN=x;TokenUrl=t;pqopt={sslmode='require'};UID=app");
}

UNIT_TEST(a_malformed_connection_string_is_refused_without_its_password)
{
    const char *const bad[] = {"DSN=x;PWD=top;secret", "DSN=x;PWD={secret"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        Attributes attributes;
        assert_false(attributes_parse(bad[i], unit_arena, &attributes, unit_error));
        assert_null(strstr(error_describe(unit_error, unit_arena), "secret"));
    }
}

UNIT_TEST(a_value_that_starts_with_a_brace_is_read_back)
{
    Attributes attributes = {0};
    attributes_set(&attributes, unit_arena, "UID", "{me");
    assert_true(
        attributes_parse(attributes_text(&attributes, unit_arena), unit_arena, &attributes, unit_error));
    assert_string_equal(attributes_get(&attributes, "UID"), "{me");
}
