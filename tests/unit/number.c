#include "tests/unit/unit.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const char *real_text(double real)
{
    Buffer text = {0};
    real_format(&text, real);
    return buffer_finish(&text, unit_arena);
}

static Decimal decimal_of(const char *text)
{
    Decimal decimal;
    assert_true(decimal_parse(text, strlen(text), &decimal));
    return decimal;
}

static const char *plain(const char *text)
{
    const Decimal decimal = decimal_of(text);
    Buffer out = {0};
    decimal_format(&out, &decimal);
    return buffer_finish(&out, unit_arena);
}

UNIT_TEST(integers_read_back_as_they_were_written)
{
    const int64_t edges[] = {INT64_MIN, INT64_MAX, 0, -1};
    for (size_t i = 0; i < 2000; i++) {
        const int64_t integer = i < COUNT_OF(edges) ? edges[i] : (int64_t)unit_random() >> (i % 64);
        Buffer out = {0};
        integer_format(&out, integer);
        const char *text = buffer_finish(&out, unit_arena);
        assert_string_equal(text, arena_format(unit_arena, "%" PRId64, integer));
        int64_t read = 0;
        assert_true(integer_parse(text, strlen(text), &read));
        assert_int_equal(read, integer);
    }
}

UNIT_TEST(an_integer_has_64_bits_and_nothing_around_it)
{
    const char *const bad[] = {
        "", "-", "+1", " 1", "1 ", "1.0", "9223372036854775808", "-9223372036854775809"};
    int64_t integer = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(integer_parse(bad[i], strlen(bad[i]), &integer));
}

UNIT_TEST(reals_get_the_fewest_digits)
{
    assert_string_equal(real_text(0.3), "0.3");
    assert_string_equal(real_text(0.30000000000000004), "0.30000000000000004");
    assert_string_equal(real_text(5e-324), "5e-324");
    assert_string_equal(real_text(-0.0), "-0");
    assert_string_equal(real_text(-INFINITY), "-Infinity");
    assert_string_equal(real_text(NAN), "NaN");
}

UNIT_TEST(every_bit_pattern_survives_as_a_decimal)
{
    for (size_t i = 0; i < 3000; i++) {
        const uint64_t bits = unit_random();
        double real = 0;
        memcpy(&real, &bits, sizeof real);
        if (!isfinite(real))
            continue;
        const Decimal decimal = decimal_of(real_text(real));
        double again = 0;
        assert_true(decimal_to_real(&decimal, &again));
        assert_memory_equal(&again, &real, sizeof real);
    }
}

UNIT_TEST(equal_decimals_get_equal_text)
{
    const char *const pairs[][2] = {
        {"001.500", "1.5"}, {"+.5", "0.5"},           {"5.", "5"},          {"-0.00", "0"}, {"12e3", "12000"},
        {"1E+2", "100"},    {"-1.25e-3", "-0.00125"}, {"10.01e1", "100.1"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_string_equal(plain(pairs[i][0]), pairs[i][1]);
}

UNIT_TEST(malformed_decimals_are_refused)
{
    const char *const bad[] = {"",      ".",  "-",   "1.2.3", "1e",         "1e+",
                               "1e+-2", "e5", "1,5", "0x10",  "1e999999999"};
    Decimal decimal;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(decimal_parse(bad[i], strlen(bad[i]), &decimal));
}

UNIT_TEST(a_decimal_becomes_another_number_only_where_nothing_is_lost)
{
    int64_t integer = 0;
    double real = 0;
    Decimal decimal = decimal_of("-9223372036854775808.00");
    assert_true(decimal_to_integer(&decimal, &integer));
    assert_int_equal(integer, INT64_MIN);

    const char *const neither[] = {"9223372036854775809", "0.10000000000000001", "1e400", "1e-400"};
    for (size_t i = 0; i < COUNT_OF(neither); i++) {
        decimal = decimal_of(neither[i]);
        assert_false(decimal_to_integer(&decimal, &integer));
        assert_false(decimal_to_real(&decimal, &real));
    }
}

UNIT_TEST(short_numbers_are_printed_and_read_as_the_c_library_would)
{
    size_t quick = 0;
    for (size_t i = 0; i < 20000; i++) {
        uint64_t limit = 10;
        for (size_t digits = unit_random_below(17); digits > 0; digits--)
            limit *= 10;
        const uint64_t digits = i % 7 ? unit_random() % limit + 1 : limit - i % 2;
        const char *text =
            arena_format(unit_arena, "%s%" PRIu64 "e-%zu", i % 3 ? "" : "-", digits, unit_random_below(24));
        const double real = strtod(text, NULL);
        const char *expected = arena_format(unit_arena, "%.15g", real);

        Buffer out = {0};
        const bool printed = real_format_short(&out, real);
        assert_string_equal(buffer_finish(&out, unit_arena), printed ? expected : "");
        assert_true(!printed || strtod(expected, NULL) == real);
        quick += printed;

        const Decimal decimal = decimal_of(text);
        double read = 0;
        assert_true(decimal_to_real(&decimal, &read) ? read == real : decimal.count > 15);
    }
    assert_in_range(quick, 5000, 19000);
}

UNIT_TEST(the_scientific_form_of_a_real_reads_back_as_its_bits)
{
    for (size_t i = 0; i < 50000; i++) {
        const double mantissa = 1 + ldexp((double)(unit_random() >> 12), -52);
        const double round = pow(10, (double)unit_random_below(23) - 6);
        const double edge = i % 2 ? nextafter(round, 0) : nextafter(round, INFINITY);
        const double size = i % 5 ? ldexp(mantissa, (int)unit_random_below(80) - 20) : i % 3 ? edge : round;
        const double real = i % 7 ? size : -size;
        Buffer out = {0};
        real_format_scientific(&out, real);
        assert_non_null(strchr(out.data, 'e'));
        assert_true(strtod(out.data, NULL) == real);
        buffer_free(&out);
    }
}
