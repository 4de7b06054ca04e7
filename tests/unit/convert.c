#include "tests/unit/unit.h"

#include "base/convert.h"

#include <math.h>

static const Type untyped = {.kind = TYPE_ANY, .is_hint = true};

static void assert_becomes(Type to, Value value, Value expected)
{
    assert_null(convert_value(&untyped, &to, &value, unit_arena));
    assert_true(value_identical(&value, &expected));
}

static void assert_refused(Type to, Value value, const char *cause)
{
    const Value given = value;
    const char *refusal = convert_value(&untyped, &to, &value, unit_arena);
    assert_true(refusal && strstr(refusal, cause));
    assert_true(value_identical(&value, &given));
}

static bool compare_equal(Type common, Value a, Value b)
{
    convert_to_canonical(&untyped, &common, &a, unit_arena);
    convert_to_canonical(&untyped, &common, &b, unit_arena);
    return value_identical(&a, &b);
}

UNIT_TEST(null_fits_every_type)
{
    for (int kind = TYPE_ANY; kind <= TYPE_OTHER; kind++)
        assert_becomes((Type){.kind = (TypeKind)kind}, (Value){0}, (Value){0});
}

UNIT_TEST(integers_are_neither_rounded_nor_clipped)
{
    const Type small = {.kind = TYPE_INTEGER, .bytes = 2};
    assert_becomes(small, value_real(-32768), value_integer(-32768));
    assert_becomes(small, value_string("12"), value_integer(12));
    assert_refused(small, value_integer(32768), "range");
    assert_refused(small, value_real(2.5), "integer");
    assert_refused(small, value_real(-0.0), "integer");
    assert_refused(small, value_real(NAN), "integer");
    assert_refused(small, value_string("007"), "spelling");
    assert_refused((Type){.kind = TYPE_INTEGER}, value_real(0x1p63), "integer");
    assert_refused((Type){.kind = TYPE_BOOLEAN}, value_integer(2), "neither");
}

UNIT_TEST(floats_take_only_what_they_hold)
{
    const Type wide = {.kind = TYPE_FLOAT};
    const Type single = {.kind = TYPE_FLOAT, .bytes = 4};
    assert_becomes(wide, value_string("0.1"), value_real(0.1));
    assert_becomes(single, value_string("-Infinity"), value_real(-INFINITY));
    assert_refused(wide, value_integer(9007199254740993), "digits");
    assert_refused(wide, value_integer(INT64_MAX), "digits");
    assert_refused(single, value_real(0.1), "single");
    assert_refused(single, value_real(1e300), "single");
}

UNIT_TEST(decimals_keep_to_their_precision_and_scale)
{
    const Type money = {.kind = TYPE_DECIMAL, .precision = 5, .scale = 2};
    assert_becomes(money, value_real(999.99), value_string("999.99"));
    assert_becomes(money, value_string("1.5000"), value_string("1.5000"));
    assert_becomes((Type){.kind = TYPE_DECIMAL}, value_real(1e-7), value_string("0.0000001"));
    assert_refused(money, value_integer(1000), "range");
    assert_refused(money, value_real(1.125), "rounded");
    assert_refused(money, value_real(INFINITY), "range");
}

UNIT_TEST(text_is_measured_in_characters)
{
    const Type three = {.kind = TYPE_TEXT, .length = 3};
    assert_becomes(three, value_string("äö🐎"), value_string("äö🐎"));
    assert_becomes(three, value_real(2), value_string("2.0"));
    assert_refused(three, value_string("abc "), "long");
    assert_refused(three, value_bytes("a", 1), "bytes");
}

UNIT_TEST(no_part_of_a_datetime_is_dropped)
{
    const Type date = {.kind = TYPE_DATE};
    const Type seconds = {.kind = TYPE_TIMESTAMP, .dropped_digits = 6};
    assert_becomes(date, value_string("2031-01-02 00:00:00"), value_string("2031-01-02"));
    assert_becomes(seconds, value_string("2031-01-02"), value_string("2031-01-02 00:00:00"));
    assert_refused(date, value_string("2031-01-02 00:00:01"), "time of day");
    assert_refused(date, value_string("08:00"), "no date");
    assert_refused(seconds, value_string("2031-01-02 03:04:05.5"), "second");
    assert_refused(seconds, value_string("2031-01-02 03:04:05Z"), "zone");
    assert_refused(seconds, value_integer(1950000000), "ISO");
}

UNIT_TEST(a_uuid_has_one_shape)
{
    const Type uuid = {.kind = TYPE_UUID};
    assert_becomes(uuid, value_string("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"),
                   value_string("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"));
    assert_refused(uuid, value_string("g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), "UUID");
    assert_refused(uuid, value_string("a0eebc999c0b4ef8bb6d6bb9bd380a11"), "UUID");
}

UNIT_TEST(the_common_type_decides_what_is_equal)
{
    assert_true(compare_equal((Type){.kind = TYPE_DECIMAL}, value_string("1.50"), value_real(1.5)));
    assert_true(compare_equal((Type){.kind = TYPE_FLOAT}, value_string("NaN"), value_real(-NAN)));
    assert_true(compare_equal((Type){.kind = TYPE_INSTANT}, value_string("2031-01-02T05:00+02"),
                              value_string("2031-01-02 03:00:00+00:00")));
    assert_true(
        compare_equal((Type){.kind = TYPE_TEXT, .padded = true}, value_string("a  "), value_string("a")));
    assert_false(compare_equal((Type){.kind = TYPE_TEXT}, value_string("a  "), value_string("a")));
    assert_false(compare_equal((Type){.kind = TYPE_ANY}, value_integer(1), value_real(1)));
    assert_false(compare_equal((Type){.kind = TYPE_JSON}, value_string("[1, 2]"), value_string("[1,2]")));
}

static Value packed_and_spelled(const Type *from, const Type *common, Value value, Value *spelled)
{
    Buffer packed = {0};
    convert_pack_canonical(&packed, from, common, &value, unit_arena);
    convert_to_canonical(from, common, &value, unit_arena);
    *spelled = value;
    const size_t size = packed.size;
    return value_bytes(buffer_finish(&packed, unit_arena), size);
}

UNIT_TEST(packed_values_are_equal_only_if_their_canonical_forms_are)
{
    static const char *const texts[] = {"1.5",
                                        "1.50",
                                        "-1.5",
                                        "15",
                                        "150",
                                        "0.15",
                                        "0.015",
                                        "0",
                                        "0.0",
                                        "-0",
                                        "007",
                                        "7",
                                        "1e3",
                                        "1000",
                                        "",
                                        "a",
                                        "a ",
                                        "NaN",
                                        "2031-01-02",
                                        "2031-01-02 00:00",
                                        "2031-01-02T00:00:00.000001",
                                        "2031-01-02 02:00+02",
                                        "2031-01-02 00:00Z",
                                        "00:00",
                                        "00:00:00",
                                        "1970-01-01",
                                        "infinity",
                                        "-infinity"};
    Value values[COUNT_OF(texts) + 11] = {{0},
                                          value_integer(0),
                                          value_integer(7),
                                          value_integer(1000),
                                          value_real(1.5),
                                          value_real(0.0),
                                          value_real(-0.0),
                                          value_real(1e300),
                                          value_real(NAN),
                                          value_real(-NAN),
                                          value_bytes("7", 1)};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        values[COUNT_OF(values) - 1 - i] = value_string(texts[i]);

    for (TypeKind kind = TYPE_ANY; kind <= TYPE_OTHER; kind++) {
        const Type common = {.kind = kind, .padded = kind == TYPE_TEXT};
        for (size_t a = 0; a < COUNT_OF(values); a++) {
            for (size_t b = 0; b < COUNT_OF(values); b++) {
                Value left;
                Value right;
                const Value one = packed_and_spelled(&untyped, &common, values[a], &left);
                const Value other = packed_and_spelled(&common, &common, values[b], &right);
                assert_int_equal(value_identical(&one, &other), value_identical(&left, &right));
            }
        }
    }
}
