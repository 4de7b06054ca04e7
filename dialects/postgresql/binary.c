/*
 * Encodes values in the binary format of COPY and of arrays. That saves printing numbers here and parsing
 * them at the server. A value that has no exact binary form is refused, and the caller sends text.
 */
#include "dialects/postgresql/postgresql.h"

#include "base/datetime.h"
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    LENGTH_BYTES = 4,
    DAYS_FROM_1970_TO_2000 = 10957,
    UUID_BYTES = 16,
    JSONB_VERSION = 1,
    GROUP_DIGITS = 4, /* a numeric is in base 10000 */
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_MAX_DIGITS = 1000 /* a longer numeric is sent as text */
};

void postgresql_add_integer(Buffer *out, int64_t integer, size_t bytes)
{
    char *to = buffer_reserve(out, bytes);
    uint64_t bits = (uint64_t)integer;
    for (size_t i = bytes; i-- > 0; bits >>= 8)
        to[i] = (char)(bits & 0xFF);
    buffer_advance(out, bytes);
}

static bool add_fixed(Buffer *out, int64_t integer, size_t bytes)
{
    postgresql_add_integer(out, (int64_t)bytes, LENGTH_BYTES);
    postgresql_add_integer(out, integer, bytes);
    return true;
}

static bool add_integer_field(Buffer *out, const Type *type, int64_t integer)
{
    if (type->kind == TYPE_BOOLEAN)
        return (integer == 0 || integer == 1) && add_fixed(out, integer, 1);
    const int64_t limit = type->bytes ? INT64_C(1) << (8 * type->bytes - 1) : 0;
    return (!limit || (integer >= -limit && integer < limit)) &&
           add_fixed(out, integer, type->bytes ? (size_t)type->bytes : sizeof integer);
}

static bool add_real(Buffer *out, const Type *type, double real)
{
    /* Text has only one NaN, so every NaN is stored with the same bits here too. */
    real = isnan(real) ? NAN : real;
    if (!type->bytes) {
        int64_t bits = 0;
        memcpy(&bits, &real, sizeof bits);
        return add_fixed(out, bits, sizeof bits);
    }
    if (isfinite(real) && (fabs(real) > FLT_MAX || (double)(float)real != real))
        return false;
    const float single = (float)real;
    int32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return add_fixed(out, bits, sizeof bits);
}

static bool add_data(Buffer *out, const Value *value, bool is_jsonb)
{
    if (value->size >= INT32_MAX)
        return false;
    postgresql_add_integer(out, (int64_t)value->size + is_jsonb, LENGTH_BYTES);
    if (is_jsonb)
        buffer_add_char(out, JSONB_VERSION);
    buffer_append(out, value->data, value->size);
    return true;
}

/*
 * The groups of four digits are counted outwards from the decimal point. The server drops groups of zeros at
 * either end.
 */
static bool add_numeric(Buffer *out, const Value *value)
{
    static const char DIGITS[] = "0123456789";
    const bool negative = value->data[0] == '-';
    const char *whole = value->data + negative;
    const size_t before = strspn(whole, DIGITS);
    const char *fraction = whole + before + (whole[before] == '.');
    const size_t after = strspn(fraction, DIGITS);
    if (before == 0 || fraction + after != value->data + value->size || value->size > NUMERIC_MAX_DIGITS)
        return false;

    const size_t whole_groups = (before + GROUP_DIGITS - 1) / GROUP_DIGITS;
    const size_t groups = whole_groups + (after + GROUP_DIGITS - 1) / GROUP_DIGITS;
    const int64_t header[] = {(int64_t)groups, (int64_t)whole_groups - 1, negative ? NUMERIC_NEGATIVE : 0,
                              (int64_t)after};
    postgresql_add_integer(out, (int64_t)(2 * (COUNT_OF(header) + groups)), LENGTH_BYTES);
    for (size_t i = 0; i < COUNT_OF(header); i++)
        postgresql_add_integer(out, header[i], 2);

    const size_t point = whole_groups * GROUP_DIGITS;
    int64_t group = 0;
    for (size_t i = point - before; i < groups * GROUP_DIGITS; i++) {
        const int digit = i < point           ? whole[i + before - point]
                          : i - point < after ? fraction[i - point]
                                              : '0';
        group = group * 10 + (digit - '0');
        if (i % GROUP_DIGITS == GROUP_DIGITS - 1) {
            postgresql_add_integer(out, group, 2);
            group = 0;
        }
    }
    return true;
}

/* Dates more than about 5,000 years from 1970 are sent as text, so that the server checks their range. */
static bool is_in_safe_range(const DateTime *datetime)
{
    static const int64_t MAX_DAYS = 2000000;
    return !datetime->infinite && datetime->days > -MAX_DAYS && datetime->days < MAX_DAYS;
}

static bool add_datetime(Buffer *out, TypeKind kind, const Value *value)
{
    DateTime datetime;
    if (!datetime_parse(value->data, value->size, &datetime) || !is_in_safe_range(&datetime) ||
        datetime.has_date == (kind == TYPE_TIME) || datetime.has_time == (kind == TYPE_DATE) ||
        datetime.has_offset != (kind == TYPE_INSTANT))
        return false;
    const int64_t days = datetime.has_date ? datetime.days - DAYS_FROM_1970_TO_2000 : 0;
    return kind == TYPE_DATE ? add_fixed(out, days, sizeof(int32_t))
                             : add_fixed(out, days * DAY + datetime.microseconds, sizeof(int64_t));
}

static bool add_uuid(Buffer *out, const Value *value)
{
    char digits[2 * UUID_BYTES];
    size_t count = 0;
    for (size_t i = 0; i < value->size && count < sizeof digits; i++)
        if (value->data[i] != '-')
            digits[count++] = value->data[i];
    return value->size == sizeof digits + 4 && count == sizeof digits && hex_decode(digits, count, digits) &&
           add_data(out, &(Value){.size = UUID_BYTES, .data = digits}, false);
}

bool postgresql_has_binary(const Column *column)
{
    return !column->user_defined && column->type.kind != TYPE_ANY && column->type.kind != TYPE_OTHER;
}

bool postgresql_add_binary(Buffer *out, const Type *type, const Value *value)
{
    const bool is_text = value->class == VALUE_TEXT;
    if (value->class == VALUE_NULL) {
        postgresql_add_integer(out, -1, LENGTH_BYTES);
        return true;
    }
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        return value->class == VALUE_INTEGER && add_integer_field(out, type, value->integer);
    case TYPE_FLOAT:
        return value->class == VALUE_REAL && add_real(out, type, value->real);
    case TYPE_DECIMAL:
        return is_text && add_numeric(out, value);
    case TYPE_TEXT:
    case TYPE_JSON:
        return is_text && add_data(out, value, type->kind == TYPE_JSON && type->normalised);
    case TYPE_BYTES:
        return value->class == VALUE_BYTES && add_data(out, value, false);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return is_text && add_datetime(out, type->kind, value);
    case TYPE_UUID:
        return is_text && add_uuid(out, value);
    case TYPE_ANY:
    case TYPE_OTHER:
        break;
    }
    return false;
}

typedef struct ElementType {
    const char *name;
    int64_t oid;
    Type type;
} ElementType;

static const ElementType element_types[] = {
    {"bool", 16, {.kind = TYPE_BOOLEAN}},
    {"int8", 20, {.kind = TYPE_INTEGER}},
    {"int4", 23, {.kind = TYPE_INTEGER, .bytes = 4}},
    {"int2", 21, {.kind = TYPE_INTEGER, .bytes = 2}},
    {"numeric", 1700, {.kind = TYPE_DECIMAL}},
    {"float8", 701, {.kind = TYPE_FLOAT}},
    {"float4", 700, {.kind = TYPE_FLOAT, .bytes = 4}},
    {"text", 25, {.kind = TYPE_TEXT}},
    {"bytea", 17, {.kind = TYPE_BYTES}},
    {"date", 1082, {.kind = TYPE_DATE}},
    {"time", 1083, {.kind = TYPE_TIME}},
    {"timestamp", 1114, {.kind = TYPE_TIMESTAMP}},
    {"timestamptz", 1184, {.kind = TYPE_INSTANT}},
    {"uuid", 2950, {.kind = TYPE_UUID}},
    {"json", 114, {.kind = TYPE_JSON}},
    {"jsonb", 3802, {.kind = TYPE_JSON, .normalised = true}},
};

static const ElementType *find_element_type(const Column *column)
{
    for (size_t i = 0; postgresql_has_binary(column) && i < COUNT_OF(element_types); i++) {
        const Type *type = &element_types[i].type;
        if (type->kind == column->type.kind && type->bytes == column->type.bytes &&
            type->normalised == column->type.normalised)
            return &element_types[i];
    }
    return NULL;
}

const char *postgresql_add_binary_array(Buffer *out, const Column *column, const Rows *rows, size_t index)
{
    const ElementType *element = find_element_type(column);
    if (!element)
        return NULL;
    /* The header says: one dimension, NULLs allowed, the element type, the length, and a lower bound of 1. */
    const int64_t header[] = {1, 1, element->oid, (int64_t)rows->count, 1};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        postgresql_add_integer(out, header[i], LENGTH_BYTES);
    for (size_t r = 0; r < rows->count; r++)
        if (!postgresql_add_binary(out, &element->type, &rows_at(rows, r)[index]))
            return NULL;
    return out->size < INT32_MAX ? element->name : NULL;
}
