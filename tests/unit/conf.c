#include "tests/unit/unit.h"

#include "base/unicode.h"
#include "drivers/address/conf.h"

#include <stdlib.h>
#include <unistd.h>

static const char *temporary_file(const char *content)
{
    const char *folder = getenv("TMPDIR");
    char *path = arena_format(unit_arena, "%s/dpr-unit.XXXXXX", folder ? folder : "/tmp");
    const int file = mkstemp(path);
    assert_true(file >= 0);
    assert_int_equal(write(file, content, strlen(content)), strlen(content));
    close(file);
    return path;
}

static bool load(const char *content, Conf *conf)
{
    const char *path = temporary_file(content);
    setenv("DPR_CONF", path, 1);
    const bool ok = conf_load(unit_arena, conf, unit_error);
    unsetenv("DPR_CONF");
    unlink(path);
    return ok;
}

UNIT_TEST(conf_names_servers_in_any_case)
{
    Conf conf;
    assert_true(load("# ours\nlocal = hq\n[server HQ]\nurl = DSN=x;Port=1\npassword = a#b\n", &conf));
    assert_string_equal(conf.local, "hq");
    assert_null(conf_server(&conf, "branch"));
    const ConfServer *server = conf_server(&conf, "hq");
    assert_string_equal(server->url, "DSN=x;Port=1");
    assert_string_equal(server->password, "a#b");
}

UNIT_TEST(long_server_names_are_kept_apart)
{
    const char *stem = arena_format(unit_arena, "%0300d", 7);
    Conf conf;
    assert_true(
        load(arena_format(unit_arena, "[server %sa] ; first\nurl = x\n[server %sb]\nurl = y\n", stem, stem),
             &conf));
    assert_string_equal(conf_server(&conf, arena_format(unit_arena, "%sa", stem))->url, "x");
    assert_string_equal(conf_server(&conf, arena_format(unit_arena, "%sb", stem))->url, "y");
    assert_null(conf_server(&conf, stem + 258));
}

UNIT_TEST(a_mistake_in_conf_is_located)
{
    const char *const cases[][2] = {
        {"[server a]\nurl = x\nuser = y\n", "line 3"},
        {"\n[sever a]\nurl = x\n", "line 3"},
        {"local\n", "line 1"},
        {"[server a]\nurl = x\n[server A]\nurl = y\n", "line 4: the setting is given twice"},
        {"[server a]b]\nurl = x\n", "line 1: nothing but a comment"},
        {"\nlocal =\n", "line 2: the setting has no value"},
        {"[server a]\npassword = x\n", "[server a] has no url"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Conf conf;
        assert_false(load(cases[i][0], &conf));
        assert_non_null(strstr(error_describe(unit_error, unit_arena), cases[i][1]));
    }
}

UNIT_TEST(conf_is_read_as_people_save_it)
{
    static const char *const files[] = {
        "\xEF\xBB\xBF[dpr]\r\nlocal = hq\r\n\r\n[server hq]\r\nurl = a b\r\npassword = \"p\"\r\n",
        "# old\r[DPR]\r\tLOCAL\t=\thq\t\r[Server hq]\r  URL=a b\r  Password=\"p\"",
        "local = 'hq'\n[server hq]\nurl = \"a b\"\npassword = \"p\""};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Conf conf;
        assert_true(load(files[i], &conf));
        assert_string_equal(conf.local, "hq");
        assert_string_equal(conf_server(&conf, "hq")->url, "a b");
        assert_string_equal(conf_server(&conf, "hq")->password, "\"p\"");
    }
}

static void assert_conf_refused(const char *bytes, size_t size, const char *part)
{
    Conf conf;
    assert_false(conf_parse("f", bytes, size, unit_arena, &conf, unit_error));
    assert_non_null(strstr(error_describe(unit_error, unit_arena), part));
}

UNIT_TEST(conf_with_a_nul_or_beyond_a_limit_is_refused)
{
    const size_t size = 1024 * 1024 + 1;
    char *bytes = memset(arena_bytes(unit_arena, size), '#', size);
    Conf conf;
    assert_conf_refused("\xFF\xFE#", 3, "f is in UTF-16, and ends in the middle of a character");
    assert_conf_refused("#\0\n\0", 4, "NUL byte");
    assert_conf_refused(bytes, size, "larger than 1 MiB");
    assert_conf_refused(bytes, 8001, "line 1: a line has at most 8000 bytes");
    const char *longest = arena_format(unit_arena, "local=%.7994s\n", bytes);
    assert_true(conf_parse("f", longest, strlen(longest), unit_arena, &conf, unit_error));
    assert_int_equal(strlen(conf.local), 7994);
    assert_true(conf_parse("f", memset(bytes, '\n', size), size - 1, unit_arena, &conf, unit_error));
}

UNIT_TEST(a_password_file_gives_its_first_line)
{
    const ConfServer server = {.name = "hq",
                               .password_file = temporary_file("\xEF\xBB\xBF top secret\r\nmore\n")};
    const char *password = NULL;
    const bool read = conf_password(&server, unit_arena, &password, unit_error);
    unlink(server.password_file);
    assert_true(read);
    assert_string_equal(password, " top secret");

    assert_false(conf_password(&server, unit_arena, &password, unit_error));
    assert_int_equal(unit_error->id, MSG_CONF);
}

UNIT_TEST(conf_is_read_in_each_encoding_and_line_end)
{
    static const char text[] = "\xEF\xBB\xBF# comment\rlocal = é😀.db\r\n\x1A";
    Conf conf;
    assert_true(conf_parse("f", text, strlen(text), unit_arena, &conf, unit_error));
    assert_string_equal(conf.local, "é😀.db");
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        Buffer wide = {0};
        utf16_from_utf8(&wide, text, strlen(text), big_endian);
        const size_t size = wide.size;
        assert_true(conf_parse("f", buffer_finish(&wide, unit_arena), size, unit_arena, &conf, unit_error));
        assert_string_equal(conf.local, "é😀.db");
    }
    assert_true(conf_parse("f", "# caf\xE9\nlocal = a", 16, unit_arena, &conf, unit_error));
}
