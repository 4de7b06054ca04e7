#include "base/convert.h"

#include "base/datetime.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define TWO_TO_THE_63 9223372036854775808.0

static const char NOT_A_NUMBER[] = "is not a number in its plain spelling";

/* Text is taken for a number only where the number spells the same again: '007' and '1e3' are not 7 and 1000.
 */
static bool read_decimal(const Type *from, const Value *value, Decimal *decimal)
{
    if (value->class != VALUE_TEXT || !decimal_parse(value->data, value->size, decimal))
        return false;
    if (from->kind == TYPE_DECIMAL && !from->is_hint)
        return true;
    const char *digits = value->data + decimal->negative;
    return char_is_digit(digits[0]) && !(digits[0] == '0' && char_is_digit(digits[1])) &&
           char_is_digit(value->data[value->size - 1]) && !strpbrk(digits, "eE") &&
           !(decimal->negative && decimal->count == 0);
}

static bool is_negative_zero(const Value *value)
{
    return value->class == VALUE_REAL && value->real == 0 && signbit(value->real);
}

static const char *to_integer(const Type *from, const Type *to, Value *value)
{
    int64_t integer = value->integer;
    Decimal decimal;
    if (value->class == VALUE_REAL) {
        if (!(value->real >= -TWO_TO_THE_63 && value->real < TWO_TO_THE_63) ||
            value->real != floor(value->real) || is_negative_zero(value))
            return "is not an integer";
        integer = (int64_t)value->real;
    } else if (value->class != VALUE_INTEGER) {
        if (!read_decimal(from, value, &decimal))
            return NOT_A_NUMBER;
        if (!decimal_to_integer(&decimal, &integer))
            return "is not an integer of 64 bits";
    }
    if (to->kind == TYPE_BOOLEAN && integer != 0 && integer != 1)
        return "is neither 0 nor 1";
    const int64_t limit = to->bytes ? INT64_C(1) << (8 * to->bytes - 1) : 0;
    if (limit && (integer >= limit || integer < -limit))
        return "is out of range";
    *value = value_integer(integer);
    return NULL;
}

static const char *to_float(const Type *from, const Type *to, Value *value)
{
    double real = value->real;
    Decimal decimal;
    if (value->class == VALUE_INTEGER) {
        real = (double)value->integer;
        if (real >= TWO_TO_THE_63 || (int64_t)real != value->integer)
            return "has more digits than a float holds";
    } else if (value->class != VALUE_REAL &&
               !(value->class == VALUE_TEXT && special_number_parse(value->data, value->size, &real))) {
        if (!read_decimal(from, value, &decimal))
            return NOT_A_NUMBER;
        if (!decimal_to_real(&decimal, &real))
            return "has more digits than a float holds";
    }
    if (to->bytes && isfinite(real) && (fabs(real) > FLT_MAX || (double)(float)real != real))
        return "would be rounded to single precision";
    *value = value_real(real);
    return NULL;
}

static Value number_as_decimal(const Value *number, Arena *arena)
{
    Buffer text = {0};
    if (number->class == VALUE_INTEGER) {
        integer_format(&text, number->integer);
        return value_finish_text(&text, arena);
    }
    real_format(&text, number->real);
    Decimal decimal;
    if (strchr(text.data, 'e') && decimal_parse(text.data, text.size, &decimal)) {
        Buffer plain = {0};
        decimal_format(&plain, &decimal);
        buffer_free(&text);
        text = plain;
    }
    return value_finish_text(&text, arena);
}

static const char *to_decimal(const Type *from, const Type *to, Value *value, Arena *arena)
{
    if (is_negative_zero(value))
        return "would lose its sign";
    const Value text = value_has_data(value) ? *value : number_as_decimal(value, arena);
    Decimal decimal;
    double special = 0;
    if (text.class == VALUE_TEXT && special_number_parse(text.data, text.size, &special)) {
        if (to->precision && isinf(special))
            return "is out of range";
    } else if (!read_decimal(from, &text, &decimal)) {
        return NOT_A_NUMBER;
    } else if (to->precision && decimal.count > 0) {
        if (decimal_scale(&decimal) > to->scale)
            return "would be rounded";
        if (decimal.point > to->precision - to->scale)
            return "is out of range";
    }
    *value = text;
    return NULL;
}

/* A whole float keeps its ".0", which is all that distinguishes it from an integer once both are text. */
static Value number_as_text(const Value *number, Arena *arena)
{
    Buffer text = {0};
    value_show(&text, number);
    if (number->class == VALUE_REAL && isfinite(number->real) && !strpbrk(text.data, ".e"))
        buffer_add(&text, ".0");
    return value_finish_text(&text, arena);
}

static const char *to_text(const Type *to, Value *value, Arena *arena)
{
    if (value->class == VALUE_BYTES)
        return "is bytes, not text";
    const Value text = value->class == VALUE_TEXT ? *value : number_as_text(value, arena);
    const size_t limit = (size_t)to->length;
    if (limit && text.size > limit && utf8_length(text.data, text.size) > limit)
        return "is too long";
    *value = text;
    return NULL;
}

static const char *check_datetime(const Type *to, const DateTime *datetime)
{
    static const int64_t units[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
    if ((to->kind == TYPE_TIME) == datetime->has_date)
        return datetime->has_date ? "is more than a time of day" : "has no date";
    if (datetime->has_offset && to->kind != TYPE_INSTANT)
        return "would lose its time zone";
    if (to->kind == TYPE_DATE && datetime->microseconds != 0)
        return "would lose its time of day";
    return datetime->microseconds % units[to->dropped_digits] ? "would lose part of a second" : NULL;
}

static const char *to_datetime(const Type *to, Value *value, Arena *arena)
{
    DateTime datetime;
    if (value->class != VALUE_TEXT || !datetime_parse(value->data, value->size, &datetime))
        return "is not an ISO date or time, to the microsecond";
    const char *refusal = check_datetime(to, &datetime);
    if (refusal)
        return refusal;

    datetime.has_time = to->kind != TYPE_DATE;
    datetime.has_offset = to->kind == TYPE_INSTANT;
    Buffer text = {0};
    datetime_format(&text, &datetime);
    *value = value_finish_text(&text, arena);
    return NULL;
}

static const char *to_uuid(Value *value, Arena *arena)
{
    static const char shape[] = "........-....-....-....-............";
    bool fits = value->class == VALUE_TEXT && value->size == sizeof shape - 1;
    for (size_t i = 0; fits && i < value->size; i++)
        fits = shape[i] == '-' ? value->data[i] == '-'
                               : value->data[i] && strchr("0123456789abcdefABCDEF", value->data[i]);
    if (!fits)
        return "is not a UUID";
    value->data = text_lower(arena, value->data);
    return NULL;
}

static const char *to_json(const Type *from, const Type *to, Value *value, Arena *arena)
{
    Value text = *value;
    const char *refusal = to_text(to, &text, arena);
    if (!refusal && !(from->kind == TYPE_JSON && from->normalised))
        refusal = json_check(text.data, text.size, to->normalised);
    if (!refusal)
        *value = text;
    return refusal;
}

const char *convert_value(const Type *from, const Type *to, Value *value, Arena *arena)
{
    if (value->class == VALUE_NULL)
        return NULL;
    switch (to->kind) {
    case TYPE_ANY:
        break;
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return to_integer(from, to, value);
    case TYPE_DECIMAL:
        return to_decimal(from, to, value, arena);
    case TYPE_FLOAT:
        return to_float(from, to, value);
    case TYPE_TEXT:
    case TYPE_OTHER:
        return to_text(to, value, arena);
    case TYPE_BYTES:
        if (!value_has_data(value))
            *value = number_as_text(value, arena);
        value->class = VALUE_BYTES;
        break;
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return to_datetime(to, value, arena);
    case TYPE_UUID:
        return to_uuid(value, arena);
    case TYPE_JSON:
        return to_json(from, to, value, arena);
    }
    return NULL;
}

Type convert_common_type(const Type *source, const Type *target)
{
    if (source->is_hint && target->is_hint)
        return (Type){.kind = source->kind == target->kind ? TYPE_ANY : target->kind};
    const Type *enforced = target->is_hint ? source : target;
    return (Type){.kind = enforced->kind,
                  .padded = source->padded || target->padded,
                  .normalised = source->normalised || target->normalised};
}

void convert_to_canonical(const Type *from, const Type *common, Value *value, Arena *arena)
{
    const bool plain_json = common->kind == TYPE_JSON && !common->normalised;
    const Type text_type = {.kind = TYPE_TEXT};
    Buffer text = {0};
    /* The same bytes mean something else in another encoding. */
    if (from->encoding && common->kind != TYPE_ANY && value_is_unconverted(from, value)) {
        buffer_format(&text, "%s:", from->encoding);
        buffer_append(&text, value->data, value->size);
        *value = value_finish_text(&text, arena);
        value->class = VALUE_BYTES;
        return;
    }
    if (value->class == VALUE_NULL || convert_value(from, plain_json ? &text_type : common, value, arena))
        return;

    Decimal decimal;
    if (common->kind == TYPE_FLOAT && isnan(value->real)) {
        value->real = NAN;
    } else if (common->kind == TYPE_DECIMAL && decimal_parse(value->data, value->size, &decimal)) {
        decimal_format(&text, &decimal);
        *value = value_finish_text(&text, arena);
    } else if (common->kind == TYPE_TEXT && common->padded) {
        size_t size = value->size;
        while (size > 0 && value->data[size - 1] == ' ')
            size--;
        *value = value_text(arena_copy(arena, value->data, size), size);
    } else if (common->kind == TYPE_JSON && common->normalised &&
               json_canonical(&text, value->data, value->size)) {
        *value = value_finish_text(&text, arena);
    }
    buffer_free(&text);
}

/* Tags for packed values, numbered after those of ValueClass. */
enum {
    PACKED_DECIMAL = VALUE_BYTES + 1,
    PACKED_DATETIME
};

static bool is_canonical(const Type *common, const Value *value)
{
    return common->kind == TYPE_ANY || value->class == VALUE_NULL ||
           (common->kind == TYPE_INTEGER && value->class == VALUE_INTEGER) ||
           (common->kind == TYPE_FLOAT && value->class == VALUE_REAL && !isnan(value->real)) ||
           (common->kind == TYPE_TEXT && value->class == VALUE_TEXT && !common->padded);
}

/* Formats the number at the end of the buffer, and then compacts its digits in place. */
static bool pack_decimal(Buffer *out, const Type *from, const Value *value)
{
    const size_t start = out->size;
    const size_t head_size = 2 + 2 * sizeof(int64_t);
    Decimal decimal;
    if (value->class == VALUE_BYTES || is_negative_zero(value))
        return false;
    buffer_reserve(out, head_size);
    buffer_advance(out, head_size);
    if (value->class == VALUE_TEXT)
        buffer_append(out, value->data, value->size);
    else
        value_show(out, value);
    const Value text = value_text(out->data + start + head_size, out->size - start - head_size);
    if (!read_decimal(value->class == VALUE_TEXT ? from : &(Type){.kind = TYPE_DECIMAL}, &text, &decimal)) {
        buffer_truncate(out, start);
        return false;
    }

    char *at = out->data + start;
    const int64_t head[] = {decimal.point, (int64_t)decimal.count};
    *at++ = PACKED_DECIMAL;
    *at++ = (char)(decimal.negative && decimal.count > 0);
    at = (char *)memcpy(at, head, sizeof head) + sizeof head;
    const char *digit = decimal.digits;
    for (size_t i = 0; i < decimal.count; i++) {
        digit += *digit == '.';
        *at++ = *digit++;
    }
    buffer_truncate(out, start + head_size + decimal.count);
    return true;
}

static bool pack_datetime(Buffer *out, const Type *common, const Value *value)
{
    DateTime datetime;
    if (value->class != VALUE_TEXT || !datetime_parse(value->data, value->size, &datetime) ||
        check_datetime(common, &datetime))
        return false;
    const int64_t parts[] = {datetime.infinite, datetime.days, datetime.microseconds};
    buffer_add_char(out, PACKED_DATETIME);
    buffer_append(out, parts, sizeof parts);
    return true;
}

void convert_pack_canonical(Buffer *out, const Type *from, const Type *common, const Value *value,
                            Arena *arena)
{
    const TypeKind kind = common->kind;
    const bool is_datetime =
        kind == TYPE_DATE || kind == TYPE_TIME || kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT;
    if (is_canonical(common, value)) {
        value_pack(out, value);
    } else if (!(kind == TYPE_DECIMAL ? pack_decimal(out, from, value)
                                      : is_datetime && pack_datetime(out, common, value))) {
        Value canonical = *value;
        convert_to_canonical(from, common, &canonical, arena);
        value_pack(out, &canonical);
    }
}
