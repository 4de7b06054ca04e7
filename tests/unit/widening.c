/*
 * Which type a target's column gets when its source's type changes. The model knows nothing of the rule: it
 * only says whether a type holds a value, and a set of values at the edges of all types tells them apart.
 */
#include "tests/unit/unit.h"

#include "engine/schema/schema_diff.h"

#include <math.h>

enum {
    MOST_DIGITS = 45
};

/* A number, a text of `size` characters, or a timestamp. `size` is the number's part before the point. */
typedef struct {
    long double size;
    int fraction; /* digits after the point; -1 for a timestamp at midnight */
} EdgeValue;

typedef struct {
    Type *items;
    size_t count;
} Types;

static bool model_holds(const Type *type, EdgeValue value)
{
    switch (type->kind) {
    case TYPE_INTEGER:
        return value.fraction <= 0 && value.size < ldexpl(1, 8 * (type->bytes ? type->bytes : 8) - 1);
    case TYPE_DECIMAL:
        return type->precision == 0 ||
               (value.fraction <= type->scale && value.size < powl(10, type->precision - type->scale));
    case TYPE_TEXT:
        return type->length == 0 || value.size <= type->length;
    case TYPE_DATE:
        return value.fraction < 0;
    default:
        return value.fraction <= 6 - type->dropped_digits;
    }
}

static bool holds_all_of(const Type *wide, const Type *narrow)
{
    for (int fraction = -1; fraction <= 10; fraction++) {
        for (int n = 0; n <= MOST_DIGITS; n++) {
            const EdgeValue values[] = {{n, fraction},
                                        {powl(10, n), fraction},
                                        {ldexpl(1, n + 14), fraction},
                                        {ldexpl(1, n + 18), fraction}};
            for (size_t i = 0; i < COUNT_OF(values); i++)
                if (model_holds(narrow, values[i]) && !model_holds(wide, values[i]))
                    return false;
        }
    }
    return true;
}

static Widening widen(Type present, Type wanted, Type *result)
{
    const Widening widening = widening_needed(&(Column){.type = present}, &(Column){.type = wanted}, result);
    if (widening != WIDENING_BOTH)
        *result = widening == WIDENING_WANTED ? wanted : present;
    return widening;
}

/* The column must hold every new value, keep every old one, and be altered only where it has to be. */
static void assert_widens(const Types *present, const Types *wanted)
{
    for (size_t n = 0; n < present->count * wanted->count; n++) {
        const Type *old = &present->items[n / wanted->count];
        const Type *new = &wanted->items[n % wanted->count];
        Type result;
        const Widening widening = widen(*old, *new, &result);
        assert_true(holds_all_of(&result, new));
        assert_true(holds_all_of(&result, old));
        assert_int_equal(widening == WIDENING_NONE || widening == WIDENING_EQUAL, holds_all_of(old, new));
        assert_int_equal(widening == WIDENING_EQUAL, holds_all_of(old, new) && holds_all_of(new, old));
    }
}

static Types integer_types(void)
{
    static Type types[] = {
        {.kind = TYPE_INTEGER, .bytes = 2}, {.kind = TYPE_INTEGER, .bytes = 4}, {.kind = TYPE_INTEGER}};
    return (Types){types, COUNT_OF(types)};
}

/* With as many digits before the point as each integer type has, and one fewer. */
static Types decimal_types(void)
{
    const int digits[] = {4, 5, 9, 10, 18, 19};
    Types types = {0};
    *LIST_PUSH(unit_arena, types) = (Type){.kind = TYPE_DECIMAL};
    for (size_t i = 0; i < 2 * COUNT_OF(digits); i++) {
        const int scale = (int)unit_random_below(4);
        const int before = i < COUNT_OF(digits) ? digits[i] : 1 + (int)unit_random_below(25);
        *LIST_PUSH(unit_arena, types) =
            (Type){.kind = TYPE_DECIMAL, .precision = before + scale, .scale = scale};
    }
    return types;
}

UNIT_TEST(a_number_column_is_widened_and_never_narrowed)
{
    const Types integers = integer_types();
    const Types decimals = decimal_types();
    assert_widens(&integers, &integers);
    assert_widens(&decimals, &decimals);
    assert_widens(&decimals, &integers);
}

UNIT_TEST(an_integer_column_holds_every_value_of_a_new_decimal_type)
{
    const Types integers = integer_types();
    const Types decimals = decimal_types();
    for (size_t n = 0; n < integers.count * decimals.count; n++) {
        const Type *wanted = &decimals.items[n % decimals.count];
        Type result;
        widen(integers.items[n / decimals.count], *wanted, &result);
        assert_true(holds_all_of(&result, wanted));
    }
}

UNIT_TEST(a_history_keeps_every_number_that_it_has)
{
    Types types = decimal_types();
    for (size_t i = 0; i < integer_types().count; i++)
        *LIST_PUSH(unit_arena, types) = integer_types().items[i];
    for (size_t n = 0; n < types.count * types.count; n++) {
        const Column present = {.type = types.items[n / types.count]};
        const Column wanted = {.type = types.items[n % types.count]};
        Type result;
        const Widening widening = widening_keeping_values(&present, &wanted, &result);
        assert_int_not_equal(widening, WIDENING_IMPOSSIBLE);
        if (widening != WIDENING_BOTH)
            result = widening == WIDENING_WANTED ? wanted.type : present.type;
        assert_true(holds_all_of(&result, &present.type));
        assert_true(holds_all_of(&result, &wanted.type));
    }
}

UNIT_TEST(a_history_is_not_converted_to_a_type_that_could_change_its_values)
{
    const Column pairs[][2] = {
        {{.type = {.kind = TYPE_INTEGER}}, {.type = {.kind = TYPE_FLOAT, .bytes = 4}}},
        {{.type = {.kind = TYPE_FLOAT}}, {.type = {.kind = TYPE_INTEGER}}},
        {{.type = {.kind = TYPE_FLOAT}}, {.type = {.kind = TYPE_DECIMAL, .precision = 5, .scale = 2}}},
        {{.type = {.kind = TYPE_TIMESTAMP}}, {.type = {.kind = TYPE_INSTANT}}},
        {{.type = {.kind = TYPE_OTHER}, .declared = "bigint[]"},
         {.type = {.kind = TYPE_OTHER}, .declared = "real[]"}}};
    Type both;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(widening_keeping_values(&pairs[i][0], &pairs[i][1], &both), WIDENING_IMPOSSIBLE);
}

UNIT_TEST(a_text_column_is_widened_and_never_narrowed)
{
    Types types = {0};
    for (int length = 0; length < 6; length++)
        *LIST_PUSH(unit_arena, types) = (Type){.kind = TYPE_TEXT, .length = length};
    assert_widens(&types, &types);
}

UNIT_TEST(a_timestamp_column_is_widened_and_never_narrowed)
{
    Types types = {0};
    *LIST_PUSH(unit_arena, types) = (Type){.kind = TYPE_DATE};
    for (int dropped_digits = 0; dropped_digits <= 6; dropped_digits++)
        *LIST_PUSH(unit_arena, types) = (Type){.kind = TYPE_TIMESTAMP, .dropped_digits = dropped_digits};
    assert_widens(&types, &types);
}

UNIT_TEST(a_size_that_sqlite_does_not_enforce_is_widened_too)
{
    const Type hint = {.kind = TYPE_DECIMAL, .is_hint = true};
    Type both;
    assert_int_equal(widening_needed(&(Column){.type = hint, .declared = "NUMERIC(10,2)"},
                                     &(Column){.type = hint, .declared = "NUMERIC(8,4)"}, &both),
                     WIDENING_BOTH);
    assert_int_equal(both.precision, 12);
    assert_int_equal(both.scale, 4);
}
