#include "tests/unit/unit.h"

#include "cli/output/display.h"

static const char *escaped(const char *data, size_t size, Escaping escaping)
{
    Buffer out = {0};
    display_escape(&out, data, size, escaping);
    return buffer_finish(&out, unit_arena);
}

UNIT_TEST(control_characters_are_escaped)
{
    static const char text[] = "é\\\t\n\033[m\0\xc2\x9b\xff\xe2\x82";
    assert_string_equal(escaped(text, sizeof text - 1, ESCAPE_LINE),
                        "é\\\\t\\n\\x1b[m\\x00\\xc2\\x9b\\xff\\xe2\\x82");
    assert_string_equal(escaped("\\\t\n\r", 4, ESCAPE_PARAGRAPH), "\\\t\n\\r");
    assert_string_equal(escaped("\\\t", 2, ESCAPE_FIELD), "\\\\\\t");
}

UNIT_TEST(width_counts_columns)
{
    assert_int_equal(display_width("e\xcc\x81日本"), 5);
    assert_int_equal(display_width("กี่⌚"), 3);
    assert_int_equal(display_prefix("a日本", 4), strlen("a日"));
}
