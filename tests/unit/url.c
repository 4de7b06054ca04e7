#include "tests/unit/unit.h"

#include "drivers/libpq/settings.h"

static Url parsed(const char *text)
{
    Url url;
    assert_true(url_parse(text, unit_arena, &url, unit_error));
    return url;
}

UNIT_TEST(a_url_is_split_and_decoded)
{
    const Url url = parsed("postgresql://a%40pp:p@ss%2F:w@[::1]:5433/my%20shop?sslmode=require");
    assert_string_equal(url.user, "a@pp");
    assert_string_equal(url.password, "p@ss/:w");
    assert_string_equal(url.host, "::1");
    assert_string_equal(url.port, "5433");
    assert_string_equal(url.path, "my shop");
    assert_string_equal(attributes_get(&url.parameters, "sslmode"), "require");
    assert_string_equal(url.shown, "postgresql://a%40pp@[::1]:5433/my%20shop?sslmode=require");
}

UNIT_TEST(absent_parts_of_a_url_are_null)
{
    const Url url = parsed("postgresql:///shop");
    assert_true(!url.user && !url.password && !url.host && !url.port);
    assert_string_equal(url.path, "shop");
    assert_string_equal(url.shown, "postgresql:///shop");
}

UNIT_TEST(passwords_among_the_parameters_are_not_shown)
{
    const Url url = parsed("postgresql://db/shop?password=secret&user=app&sslpassword=secret");
    assert_string_equal(url.password, "secret");
    assert_string_equal(url.shown, "postgresql://db/shop?user=app");
}

UNIT_TEST(a_malformed_url_is_refused_without_its_password)
{
    const char *const bad[] = {"postgresql://app:secret%@db",        "postgresql://app:secret%00@db",
                               "postgresql://app:secret/x@db",       "postgresql://app:12?secret@db",
                               "postgresql://app/secret@db/shop",    "postgresql://app/secret@db",
                               "postgresql://app;secret@db/shop",    "postgresql://db:1,app:secret/shop",
                               "postgresql://app:12/secret@db/shop", "postgresql://app:?secret@db/shop"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        Url url;
        assert_false(url_parse(bad[i], unit_arena, &url, unit_error));
        assert_null(strstr(error_describe(unit_error, unit_arena), "secret"));
    }
}

UNIT_TEST(an_at_sign_may_follow_the_host)
{
    assert_string_equal(parsed("postgresql://app@db:5432/shop@home").path, "shop@home");
    const Url url = parsed("postgresql://db:5432/shop?user=app@corp");
    assert_string_equal(attributes_get(&url.parameters, "user"), "app@corp");
}

UNIT_TEST(a_url_with_a_password_and_no_user_is_stored_so_that_it_can_be_read)
{
    Url url;
    assert_true(url_parse("postgresql://:secret@host:5432/a@b", unit_arena, &url, unit_error));
    assert_string_equal(url.shown, "postgresql://@host:5432/a@b");
    assert_true(url_parse(url.shown, unit_arena, &url, unit_error));
    assert_string_equal(url.path, "a@b");
}

UNIT_TEST(a_password_that_would_pass_for_parameters_is_refused)
{
    Url url;
    assert_false(url_parse("postgresql://me:12?a=b&c@host/db", unit_arena, &url, unit_error));
    assert_true(url_parse("postgresql://host:12/db?user=me@home", unit_arena, &url, unit_error));
}

UNIT_TEST(a_password_may_hold_a_question_mark)
{
    const Url url = parsed("postgresql://app:secret?x@db/shop?sslmode=require");
    assert_string_equal(url.password, "secret?x");
    assert_string_equal(url.shown, "postgresql://app@db/shop?sslmode=require");
}

UNIT_TEST(a_url_gives_the_settings_that_libpq_finds_in_it)
{
    const Url url = parsed("postgresql://app:secret@a:1,[::1],%2Frun:3/shop?ssl=true&options=-c%20x=y"
                           "&dbname=other&answer_timeout=5&sslpassword=hush");
    static const char *const expected[][2] = {
        {"host", "a,::1,/run"}, {"port", "1,,3"},      {"user", "app"},         {"dbname", "other"},
        {"sslmode", "require"}, {"options", "-c x=y"}, {"answer_timeout", "5"}, {"sslpassword", "hush"}};
    Attributes settings;
    assert_true(libpq_settings_from_url(&url, unit_arena, &settings, unit_error));
    assert_int_equal(settings.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(attributes_get(&settings, expected[i][0]), expected[i][1]);
    assert_string_equal(url.password, "secret");
}
