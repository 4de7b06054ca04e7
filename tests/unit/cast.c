#include "tests/unit/unit.h"

#include "base/cast.h"
#include "base/convert.h"

#include <inttypes.h>
#include <stdlib.h>

static const Type untyped = {.kind = TYPE_ANY, .is_hint = true};

static Value cast_to(const char *type, Value value)
{
    Cast cast = {0};
    assert_true(cast_parse_type(type, &cast.type));
    cast_value(&cast, &untyped, &value, unit_arena);
    return value;
}

static void assert_casts(const char *type, Value value, const char *expected)
{
    Buffer shown = {0};
    const Value result = cast_to(type, value);
    value_show(&shown, &result);
    assert_string_equal(buffer_finish(&shown, unit_arena), expected);
}

static void assert_left(const char *type, Value value)
{
    Type to;
    Value result = cast_to(type, value);
    assert_true(value_identical(&result, &value));
    assert_true(cast_parse_type(type, &to));
    assert_non_null(convert_value(&untyped, &to, &result, unit_arena));
}

UNIT_TEST(names_of_types_are_read_and_shown)
{
    static const char *const known[][2] = {{"BOOL", "boolean"},
                                           {" numeric ( 10 , 2 ) ", "decimal(10,2)"},
                                           {"decimal(5)", "decimal(5,0)"},
                                           {"varchar(3)", "varchar(3)"},
                                           {"Double  Precision", "double"},
                                           {"datetime(0)", "timestamp(0)"},
                                           {"jsonb", "jsonb"},
                                           {"timestamptz(6)", "timestamptz"}};
    static const char *const unknown[] = {
        "",        "money",   "decimal(2,3)", "varchar(0)", "date(1)",     "time(7)",     "varchar(3",
        "text) x", "int(11)", "text(1,1)",    "text; --",   "decimal(1,)", "varchar(3) x"};
    Type type;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        assert_true(cast_parse_type(known[i][0], &type));
        assert_string_equal(cast_show_type(&type, unit_arena), known[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_false(cast_parse_type(unknown[i], &type));
}

UNIT_TEST(a_cast_rounds_numbers_and_never_clips_them)
{
    assert_casts("decimal(5,2)", value_real(2.675), "'2.68'");
    assert_casts("decimal(5,2)", value_string("-99.995"), "'-100'");
    assert_casts("decimal(5,2)", value_string("0.005"), "'0.01'");
    assert_casts("decimal(5,2)", value_string("-0.0004"), "'0'");
    assert_casts("integer", value_string(" 007 "), "7");
    assert_casts("integer", value_string("1e3"), "1000");
    assert_casts("integer", value_real(-0.0), "0");
    assert_casts("integer", value_string(""), "NULL");
    assert_true(cast_to("real", value_real(0.1)).real == (double)0.1F);
    assert_true(cast_to("double", value_integer(INT64_MAX)).real == 0x1p63);
    assert_left("decimal(5,2)", value_string("999.995"));
    assert_left("smallint", value_integer(40000));
    assert_left("real", value_real(1e300));
    assert_left("double", value_string("1e999"));
    assert_left("integer", value_string("12x"));
}

UNIT_TEST(rounding_agrees_with_integer_arithmetic)
{
    for (int round = 0; round < 2000; round++) {
        const int64_t thousandths = (int64_t)unit_random_below(round % 2 ? 2000 : 20000000);
        const bool negative = unit_random_below(2);
        const char *text = arena_format(unit_arena, "%s%" PRId64 ".%03" PRId64, negative ? "-" : "",
                                        thousandths / 1000, thousandths % 1000);
        const int64_t whole = (thousandths + 500) / 1000;
        const int64_t tenths = (thousandths + 50) / 100;
        assert_true(cast_to("bigint", value_string(text)).integer == (negative ? -whole : whole));
        assert_true(strtod(cast_to("decimal(9,1)", value_string(text)).data, NULL) ==
                    (double)(negative ? -tenths : tenths) / 10);
    }
}

UNIT_TEST(a_cast_reads_truth_values_text_and_uuids)
{
    assert_casts("boolean", value_integer(-3), "1");
    assert_casts("boolean", value_string("No"), "0");
    assert_left("boolean", value_string("maybe"));
    assert_casts("varchar(3)", value_string("äöüß"), "'äöü'");
    assert_casts("text",
                 value_text("a\0b\xff"
                            "c",
                            5),
                 "'ab\xEF\xBF\xBD"
                 "c'");
    assert_casts("text", value_bytes("é", 2), "'é'");
    assert_casts("text", value_string(""), "''");
    assert_casts("uuid", value_bytes("0123456789:;<=>?", 16), "'30313233-3435-3637-3839-3a3b3c3d3e3f'");
    assert_casts("uuid", value_string("{303132333435363738393A3B3C3D3E3F}"),
                 "'30313233-3435-3637-3839-3a3b3c3d3e3f'");
    assert_left("json", value_string("{"));
}

UNIT_TEST(a_cast_cuts_times)
{
    assert_casts("timestamp", value_string("2030-01-02T03:04:05.123456789+02:00"),
                 "'2030-01-02 01:04:05.123456'");
    assert_casts("timestamp(0)", value_string("2030-12-31 23:59:59.9"), "'2030-12-31 23:59:59'");
    assert_casts("timestamptz", value_integer(1900000000), "'2030-03-17 17:46:40+00:00'");
    assert_casts("timestamp", value_real(-0.25), "'1969-12-31 23:59:59.75'");
    assert_casts("date", value_string("2030-01-02 23:00"), "'2030-01-02'");
    assert_casts("date", value_string("infinity"), "'infinity'");
    assert_casts("time", value_string("2030-01-02 23:00"), "'23:00:00'");
    assert_left("timestamp", value_integer(1900000000000));
    assert_left("time", value_string("2030-01-02"));
    assert_left("date", value_string("0000-00-00"));
}

UNIT_TEST(zero_dates_are_those_without_a_month_or_a_day)
{
    static const char *const zero[] = {"0000-00-00", "2020-00-00 00:00:00", "2031-07-00", "2031-00-07T01:02"};
    static const char *const other[] = {"", "2000-10-10", "0000-01-01", "00:00:00", "0000-00-001", "2000-00"};
    for (size_t i = 0; i < COUNT_OF(zero); i++) {
        Value value = value_string(zero[i]);
        cast_value(&(Cast){.zero_dates = true}, &untyped, &value, unit_arena);
        assert_int_equal(value.class, VALUE_NULL);
    }
    for (size_t i = 0; i < COUNT_OF(other); i++) {
        const Value value = value_string(other[i]);
        assert_false(value_is_zero_date(&value));
    }
}
