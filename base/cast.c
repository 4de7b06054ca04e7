#include "base/cast.h"

#include "base/clock.h"
#include "base/convert.h"
#include "base/datetime.h"
#include "base/number.h"
#include "base/text.h"
#include "base/token.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRACTION_DIGITS = 6,
    MOST_DIGITS = 1000,
    LONGEST_TEXT = 10485760,
    UUID_BYTES = 16
};

/* The range of the years 1 to 9999, in seconds since 1970. */
#define FIRST_SECOND INT64_C(-62135596800)
#define LAST_SECOND INT64_C(253402300799)

const char cast_type_names[] =
    "boolean, smallint, integer, bigint, decimal, decimal(p,s), real, double, text, "
    "varchar(n), bytes, date, time, timestamp, timestamptz, uuid, json and jsonb";

/* The first name of a type is the one that is shown. */
static const struct {
    const char *name;
    Type type;
} names[] = {
    {"boolean", {.kind = TYPE_BOOLEAN}},
    {"bool", {.kind = TYPE_BOOLEAN}},
    {"smallint", {.kind = TYPE_INTEGER, .bytes = 2}},
    {"integer", {.kind = TYPE_INTEGER, .bytes = 4}},
    {"int", {.kind = TYPE_INTEGER, .bytes = 4}},
    {"bigint", {.kind = TYPE_INTEGER}},
    {"decimal", {.kind = TYPE_DECIMAL}},
    {"numeric", {.kind = TYPE_DECIMAL}},
    {"real", {.kind = TYPE_FLOAT, .bytes = 4}},
    {"double", {.kind = TYPE_FLOAT}},
    {"double precision", {.kind = TYPE_FLOAT}},
    {"float", {.kind = TYPE_FLOAT}},
    {"text", {.kind = TYPE_TEXT}},
    {"varchar", {.kind = TYPE_TEXT}},
    {"bytes", {.kind = TYPE_BYTES}},
    {"bytea", {.kind = TYPE_BYTES}},
    {"blob", {.kind = TYPE_BYTES}},
    {"date", {.kind = TYPE_DATE}},
    {"time", {.kind = TYPE_TIME}},
    {"timestamp", {.kind = TYPE_TIMESTAMP}},
    {"datetime", {.kind = TYPE_TIMESTAMP}},
    {"timestamptz", {.kind = TYPE_INSTANT}},
    {"timestamp with time zone", {.kind = TYPE_INSTANT}},
    {"uuid", {.kind = TYPE_UUID}},
    {"json", {.kind = TYPE_JSON}},
    {"jsonb", {.kind = TYPE_JSON, .normalised = true}},
};

static bool has_time(const Type *type)
{
    return type->kind >= TYPE_TIME && type->kind <= TYPE_INSTANT;
}

static bool read_size(Token token, int lowest, int highest, int *size)
{
    int64_t number = 0;
    if (!integer_parse(token.start, (size_t)(token.end - token.start), &number) || number < lowest ||
        number > highest)
        return false;
    *size = (int)number;
    return true;
}

static bool read_sizes(Token opening, Type *type)
{
    const Token first = token_next(opening);
    Token after = token_next(first);
    int kept = FRACTION_DIGITS;
    bool ok = type->kind == TYPE_TEXT      ? read_size(first, 1, LONGEST_TEXT, &type->length)
              : type->kind == TYPE_DECIMAL ? read_size(first, 1, MOST_DIGITS, &type->precision)
                                           : has_time(type) && read_size(first, 0, FRACTION_DIGITS, &kept);
    type->dropped_digits = FRACTION_DIGITS - kept;
    if (ok && type->kind == TYPE_DECIMAL && token_is(after, ",")) {
        ok = read_size(token_next(after), 0, type->precision, &type->scale);
        after = token_next(token_next(after));
    }
    return ok && token_is(after, ")") && token_next(after).kind == TOKEN_END;
}

bool cast_parse_type(const char *text, Type *type)
{
    Arena arena = {0};
    const Token first = token_first(text, TOKENS_BRACKETS);
    Token end = first;
    while (end.kind == TOKEN_WORD)
        end = token_next(end);
    const char *name = token_span(first, end, &arena);
    *type = (Type){.kind = TYPE_ANY};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal_fold(names[i].name, name))
            *type = names[i].type;
    arena_free(&arena);
    return type->kind != TYPE_ANY && (end.kind == TOKEN_END || (token_is(end, "(") && read_sizes(end, type)));
}

const char *cast_show_type(const Type *type, Arena *arena)
{
    if (type->kind == TYPE_TEXT && type->length > 0)
        return arena_format(arena, "varchar(%d)", type->length);
    if (type->kind == TYPE_DECIMAL && type->precision > 0)
        return type->scale < 0 || type->scale > type->precision
                   ? NULL
                   : arena_format(arena, "decimal(%d,%d)", type->precision, type->scale);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Type *known = &names[i].type;
        if (known->kind == type->kind && known->bytes == type->bytes && known->normalised == type->normalised)
            return type->dropped_digits > 0
                       ? arena_format(arena, "%s(%d)", names[i].name, FRACTION_DIGITS - type->dropped_digits)
                       : names[i].name;
    }
    return NULL;
}

bool cast_changes_type(const Cast *cast)
{
    return cast->type.kind != TYPE_ANY;
}

bool type_has_date(const Type *type)
{
    return type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_INSTANT;
}

bool value_is_zero_date(const Value *value)
{
    static const char shape[] = "9999-99-99";
    const size_t size = sizeof shape - 1;
    bool is_date = value->class == VALUE_TEXT && value->size >= size &&
                   (value->size == size || value->data[size] == ' ' || value->data[size] == 'T');
    for (size_t i = 0; is_date && i < size; i++)
        is_date = shape[i] == '-' ? value->data[i] == '-' : char_is_digit(value->data[i]);
    return is_date && (text_starts(value->data + 5, "00") || text_starts(value->data + 8, "00"));
}

static Value trimmed(Value text, Arena *arena)
{
    if (text.size == 0 || !(char_is_space(text.data[0]) || char_is_space(text.data[text.size - 1])))
        return text;
    while (text.size > 0 && char_is_space(text.data[0]))
        text = value_text(text.data + 1, text.size - 1);
    while (text.size > 0 && char_is_space(text.data[text.size - 1]))
        text.size--;
    return value_text(arena_copy(arena, text.data, text.size), text.size);
}

/* A float counts as the shortest decimal that reads back as it, so 2.675 rounds as it is printed. */
static bool read_number(Value value, Arena *arena, Decimal *decimal)
{
    Buffer text = {0};
    if (value.class == VALUE_INTEGER)
        integer_format(&text, value.integer);
    else if (value.class == VALUE_REAL)
        real_format(&text, value.real);
    if (text.size > 0)
        value = value_finish_text(&text, arena);
    return value.class == VALUE_TEXT && decimal_parse(value.data, value.size, decimal);
}

/* Rounds to `scale` digits after the point, halves away from zero. */
static void round_decimal(Decimal *decimal, int64_t scale, Arena *arena)
{
    if (decimal_scale(decimal) <= scale)
        return;
    if (decimal->point + scale < 0) {
        *decimal = (Decimal){0};
        return;
    }
    const size_t kept = (size_t)(decimal->point + scale);
    /* A leading zero for the carry, the digits that are kept, and the digit that decides the rounding. */
    char *digits = arena_bytes(arena, kept + 2);
    const char *at = decimal->digits;
    digits[0] = '0';
    for (size_t i = 1; i <= kept + 1; i++) {
        at += *at == '.';
        digits[i] = *at++;
    }
    size_t last = kept;
    if (digits[kept + 1] >= '5') {
        while (digits[last] == '9')
            last--;
        digits[last]++;
    }
    while (last > 0 && digits[last] == '0')
        last--;
    const size_t carried = digits[0] != '0';
    decimal->digits = digits + 1 - carried;
    decimal->count = last + carried;
    decimal->point = decimal->count > 0 ? decimal->point + (int64_t)carried : 0;
}

static Value decimal_as_text(const Decimal *decimal, Arena *arena)
{
    Buffer text = {0};
    decimal_format(&text, decimal);
    return value_finish_text(&text, arena);
}

static Value near_boolean(Value value, Arena *arena)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "off", "on"};
    Decimal decimal;
    if (read_number(value, arena, &decimal))
        return value_integer(decimal.count > 0);
    for (size_t i = 0; value.class == VALUE_TEXT && i < COUNT_OF(words); i++)
        if (value.size == strlen(words[i]) && text_equal_fold(value.data, words[i]))
            return value_integer((int64_t)(i % 2));
    return value;
}

static Value near_decimal(const Type *to, Value value, Arena *arena)
{
    Decimal decimal;
    if (!read_number(value, arena, &decimal))
        return value;
    if (to->kind == TYPE_INTEGER || to->precision > 0)
        round_decimal(&decimal, to->scale, arena);
    return decimal_as_text(&decimal, arena);
}

static Value near_float(const Type *to, Value value, Arena *arena)
{
    Decimal decimal;
    double real = value.real;
    if (value.class != VALUE_REAL) {
        if (!read_number(value, arena, &decimal))
            return value;
        real = strtod(decimal_as_text(&decimal, arena).data, NULL);
    }
    if (!isfinite(real) || (to->bytes && fabs(real) > FLT_MAX))
        return value;
    return value_real(to->bytes ? (double)(float)real : real);
}

static Value near_text(const Type *from, const Type *to, Value value, Arena *arena)
{
    static const Type any_text = {.kind = TYPE_TEXT};
    if (from->kind == TYPE_BOOLEAN && value.class == VALUE_INTEGER && (value.integer & ~INT64_C(1)) == 0)
        value = value_string(value.integer ? "true" : "false");
    if (!value_has_data(&value) && convert_value(from, &any_text, &value, arena))
        return value;

    Buffer text = {0};
    const size_t limit = to->length > 0 ? (size_t)to->length : SIZE_MAX;
    for (size_t at = 0, length = 0; at < value.size && length < limit;) {
        uint32_t code = 0;
        const size_t size = utf8_decode(value.data + at, value.size - at, &code);
        if (size == 0)
            buffer_add(&text, "\xEF\xBF\xBD");
        else if (value.data[at])
            buffer_append(&text, value.data + at, size);
        length += value.data[at] != '\0';
        at += size > 0 ? size : 1;
    }
    return value_finish_text(&text, arena);
}

static bool read_seconds(Value value, Arena *arena, DateTime *datetime)
{
    Decimal decimal;
    int64_t instant = 0;
    if (value.class == VALUE_TEXT || !read_number(value, arena, &decimal))
        return false;
    round_decimal(&decimal, FRACTION_DIGITS, arena);
    decimal.point += decimal.count > 0 ? FRACTION_DIGITS : 0;
    if (!decimal_to_integer(&decimal, &instant) || instant < FIRST_SECOND * SECOND ||
        instant / SECOND > LAST_SECOND)
        return false;
    const char *text = instant_text(arena, instant);
    return datetime_parse(text, strlen(text), datetime);
}

static bool read_datetime(Value value, Arena *arena, DateTime *datetime)
{
    if (value.class != VALUE_TEXT)
        return false;
    char *text = arena_copy(arena, value.data, value.size);
    char *point = strchr(text, '.');
    const size_t digits = point ? strspn(point + 1, "0123456789") : 0;
    if (digits > FRACTION_DIGITS)
        memset(point + 1 + FRACTION_DIGITS, '0', digits - FRACTION_DIGITS);
    return datetime_parse(text, value.size, datetime);
}

/* Digits are cut rather than rounded, so that no time moves on to the next day. */
static Value near_datetime(const Type *to, Value value, Arena *arena)
{
    DateTime datetime;
    if (!(type_has_date(to) && read_seconds(value, arena, &datetime)) &&
        !read_datetime(value, arena, &datetime))
        return value;
    if (datetime.infinite || (to->kind == TYPE_TIME ? !datetime.has_time : !datetime.has_date))
        return value;
    int64_t unit = to->kind == TYPE_DATE ? DAY : 1;
    for (int i = 0; i < to->dropped_digits; i++)
        unit *= 10;
    datetime.microseconds -= datetime.microseconds % unit;
    datetime.has_date = to->kind != TYPE_TIME;
    datetime.has_offset = false;
    Buffer text = {0};
    datetime_format(&text, &datetime);
    return value_finish_text(&text, arena);
}

static Value near_uuid(Value value, Arena *arena)
{
    Buffer hex = {0};
    if (value.class == VALUE_BYTES && value.size == UUID_BYTES)
        hex_encode(&hex, value.data, value.size);
    for (size_t i = 0; value.class == VALUE_TEXT && i < value.size; i++)
        if (!value.data[i] || !strchr("-{}", value.data[i]))
            buffer_add_char(&hex, value.data[i]);
    if (hex.size == (size_t)2 * UUID_BYTES)
        value = value_string(arena_format(arena, "%.8s-%.4s-%.4s-%.4s-%.12s", hex.data, hex.data + 8,
                                          hex.data + 12, hex.data + 16, hex.data + 20));
    buffer_free(&hex);
    return value;
}

static Value nearest(const Type *from, const Type *to, Value value, Arena *arena)
{
    if (to->kind == TYPE_TEXT)
        return near_text(from, to, value, arena);
    if (to->kind == TYPE_BYTES || value_is_unconverted(from, &value))
        return value;
    if (value.class == VALUE_TEXT) {
        const Value bare = trimmed(value, arena);
        if (bare.size == 0)
            return (Value){0};
        value = to->kind == TYPE_JSON ? value : bare;
    }
    switch (to->kind) {
    case TYPE_BOOLEAN:
        return near_boolean(value, arena);
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return near_decimal(to, value, arena);
    case TYPE_FLOAT:
        return near_float(to, value, arena);
    case TYPE_UUID:
        return near_uuid(value, arena);
    case TYPE_JSON:
        return value.class == VALUE_BYTES ? value_text(value.data, value.size) : value;
    default:
        return near_datetime(to, value, arena);
    }
}

void cast_value(const Cast *cast, const Type *from, Value *value, Arena *arena)
{
    if (cast->zero_dates && value_is_zero_date(value))
        *value = (Value){0};
    if (!cast_changes_type(cast) || value->class == VALUE_NULL)
        return;
    Value near = nearest(from, &cast->type, *value, arena);
    if (!convert_value(from, &cast->type, &near, arena))
        *value = near;
}

void cast_between(const Cast *cast, const Type *from, const ServerEncoding *source,
                  const ServerEncoding *target, Value *value, Arena *arena)
{
    const bool to_text = cast->type.kind == TYPE_TEXT;
    if (value->class == VALUE_TEXT && to_text)
        *value = encoding_approximate(source, *value, arena);
    else if (cast->type.kind == TYPE_BYTES)
        *value = encoding_show(source, *value, arena);
    cast_value(cast, from, value, arena);
    if (value->class == VALUE_TEXT && to_text)
        *value = encoding_substitute(target, *value, arena);
}
