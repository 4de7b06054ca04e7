#include "engine/schema/widening.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_BYTES = 8,
    MAX_INTEGER_DIGITS = 20
};

/*
 * Includes a declared size that the engine does not enforce, because it may still decide how values are
 * stored.
 */
static Type declared_type(const Column *column)
{
    Type type = column->type;
    const char *sizes = type.is_hint ? strchr(column->declared, '(') : NULL;
    char *end = NULL;
    const int first = sizes ? (int)strtol(sizes + 1, &end, 10) : 0;
    if (sizes && type.kind == TYPE_TEXT)
        type.length = first;
    if (sizes && type.kind == TYPE_DECIMAL) {
        type.precision = first;
        type.scale = *end == ',' ? (int)strtol(end + 1, NULL, 10) : 0;
    }
    return type;
}

static int bytes_of(const Type *type)
{
    return type->bytes > 0 ? type->bytes : DEFAULT_BYTES;
}

static Type as_decimal(const Type *type)
{
    if (type->kind == TYPE_DECIMAL)
        return *type;
    return (Type){.kind = TYPE_DECIMAL,
                  .precision =
                      type->precision > 0 ? MAX_INTEGER_DIGITS : bytes_of(type) * 5 / 2 - !type->bytes};
}

static bool holds_decimal(const Type *a, Type b)
{
    return a->precision == 0 ||
           (b.precision > 0 && a->scale >= b.scale && a->precision - a->scale >= b.precision - b.scale);
}

static bool holds_own_kind(const Type *a, const Type *b)
{
    switch (a->kind) {
    case TYPE_INTEGER:
        return bytes_of(a) >= bytes_of(b) && (a->precision > 0) == (b->precision > 0);
    case TYPE_FLOAT:
        return bytes_of(a) >= bytes_of(b);
    case TYPE_DECIMAL:
        return holds_decimal(a, *b);
    case TYPE_TEXT:
        return (a->length == 0 || (b->length > 0 && a->length >= b->length)) && (b->padded || !a->padded);
    case TYPE_JSON:
        return b->normalised || !a->normalised;
    default:
        return a->dropped_digits <= b->dropped_digits;
    }
}

/* Tells whether type `a` can hold every value of type `b`. */
static bool holds(const Type *a, const Type *b)
{
    if (a->kind == b->kind)
        return holds_own_kind(a, b);
    switch (a->kind) {
    case TYPE_ANY:
        return true;
    case TYPE_TEXT:
        return a->length == 0 && b->kind != TYPE_BYTES && b->kind != TYPE_ANY;
    case TYPE_INTEGER:
        return b->kind == TYPE_BOOLEAN;
    case TYPE_DECIMAL:
        return b->kind == TYPE_INTEGER && holds_decimal(a, as_decimal(b));
    case TYPE_FLOAT:
        return b->kind == TYPE_INTEGER && bytes_of(b) < bytes_of(a);
    case TYPE_TIMESTAMP:
        return b->kind == TYPE_DATE;
    default:
        return false;
    }
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static bool is_exact_number(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_DECIMAL;
}

static Type common_decimal(Type a, Type b)
{
    const int scale = larger(a.scale, b.scale);
    return (Type){.kind = TYPE_DECIMAL,
                  .precision = larger(a.precision - a.scale, b.precision - b.scale) + scale,
                  .scale = scale};
}

Widening widening_needed(const Column *present, const Column *wanted, Type *both)
{
    const Type a = declared_type(present);
    const Type b = declared_type(wanted);
    if (holds(&a, &b))
        return holds(&b, &a) ? WIDENING_EQUAL : WIDENING_NONE;
    if (holds(&b, &a) || a.kind != TYPE_DECIMAL || !is_exact_number(&b))
        return WIDENING_WANTED;
    *both = common_decimal(a, as_decimal(&b));
    return WIDENING_BOTH;
}

Widening widening_keeping_values(const Column *present, const Column *wanted, Type *both)
{
    const Type a = declared_type(present);
    const Type b = declared_type(wanted);
    const Type text = {.kind = TYPE_TEXT};
    const Widening widening = widening_needed(present, wanted, both);
    /* Of two types that only the server knows, such as two kinds of array, dpr cannot tell which is wider. */
    if (widening == WIDENING_EQUAL && a.kind == TYPE_OTHER &&
        !text_equal(present->declared, wanted->declared))
        return WIDENING_IMPOSSIBLE;
    if (widening != WIDENING_WANTED || holds(&b, &a))
        return widening;
    if (is_exact_number(&a) && is_exact_number(&b))
        *both = common_decimal(as_decimal(&a), as_decimal(&b));
    else if ((a.kind == TYPE_TEXT || b.kind == TYPE_TEXT) && holds(&text, &a) && holds(&text, &b))
        *both = text;
    else
        return WIDENING_IMPOSSIBLE;
    return WIDENING_BOTH;
}
