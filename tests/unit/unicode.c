#include "tests/unit/unit.h"

#include "base/unicode.h"

UNIT_TEST(invalid_utf8_is_refused_at_any_offset)
{
    static const char *const invalid[] = {"\x80",         "\xC0\x80",         "\xE0\x9F\xBF", "\xE2\x82",
                                          "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        uint32_t code = 1;
        assert_int_equal(utf8_decode(invalid[i], strlen(invalid[i]), &code), 0);
        assert_int_equal(code, 0);
        for (int offset = 0; offset < 18; offset++) {
            const char *text = arena_format(unit_arena, "%*s%s", offset, "", invalid[i]);
            assert_true(utf8_is_valid(text, (size_t)offset));
            assert_false(utf8_is_valid(text, strlen(text)));
        }
    }
}

static void assert_converts(const char *utf16, size_t size, bool big_endian, const char *utf8)
{
    Buffer narrow = {0};
    Buffer wide = {0};
    utf8_from_utf16(&narrow, utf16, size, big_endian);
    utf16_from_utf8(&wide, narrow.data, narrow.size, big_endian);
    if (utf8)
        assert_string_equal(narrow.data, utf8);
    assert_int_equal(wide.size, size);
    assert_memory_equal(wide.data, utf16, size);
    buffer_free(&narrow);
    buffer_free(&wide);
}

UNIT_TEST(any_utf16_converts_to_utf8_and_back)
{
    assert_converts("\0a\0\xE9\xD8\x3D\xDE\0\xFF\xFF", 10, true, "aé😀\xEF\xBF\xBF");
    assert_converts("\0\xDE\x3D\xD8z\0\x3D\xD8", 8, false, "\xED\xB8\x80\xED\xA0\xBDz\xED\xA0\xBD");
    for (unsigned unit = 0; unit <= UINT16_MAX; unit++)
        assert_converts((const char[]){(char)(unit >> 8), (char)unit, '\xDF', '\xFF'}, 4, true, NULL);
}
