/*
 * Maps PostgreSQL's types to dpr's engine-neutral types and back, and converts values to and from their text.
 */
#include "dialects/postgresql/postgresql.h"

#include "base/convert.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A length or a precision is stored with the size of a varlena header added. */
enum {
    MODIFIER_OFFSET = 4,
    MICROSECOND_DIGITS = 6
};

/* For each kind and size, dpr declares new columns with the first type listed. */
static const struct {
    const char *name;
    const char *declared;
    Type type;
} types[] = {
    {"bool", "boolean", {.kind = TYPE_BOOLEAN}},
    {"int8", "bigint", {.kind = TYPE_INTEGER}},
    {"int4", "integer", {.kind = TYPE_INTEGER, .bytes = 4}},
    {"int2", "smallint", {.kind = TYPE_INTEGER, .bytes = 2}},
    {"numeric", "numeric", {.kind = TYPE_DECIMAL}},
    {"float8", "double precision", {.kind = TYPE_FLOAT}},
    {"float4", "real", {.kind = TYPE_FLOAT, .bytes = 4}},
    {"text", "text", {.kind = TYPE_TEXT}},
    {"varchar", "varchar", {.kind = TYPE_TEXT}},
    {"citext", "citext", {.kind = TYPE_TEXT}},
    {"bpchar", "char", {.kind = TYPE_TEXT, .padded = true}},
    {"bytea", "bytea", {.kind = TYPE_BYTES}},
    {"date", "date", {.kind = TYPE_DATE}},
    {"time", "time", {.kind = TYPE_TIME}},
    {"timestamp", "timestamp", {.kind = TYPE_TIMESTAMP}},
    {"timestamptz", "timestamptz", {.kind = TYPE_INSTANT}},
    {"uuid", "uuid", {.kind = TYPE_UUID}},
    {"json", "json", {.kind = TYPE_JSON}},
    {"jsonb", "jsonb", {.kind = TYPE_JSON, .normalised = true}},
};

static void apply_modifier(Type *type, int modifier)
{
    const int given = modifier - MODIFIER_OFFSET;
    if (type->kind == TYPE_TEXT) {
        type->length = given;
    } else if (type->kind == TYPE_DECIMAL) {
        type->precision = given >> 16;
        type->scale = ((given & 0x7FF) ^ 0x400) - 0x400; /* eleven bits, with a sign */
    } else if (type->kind >= TYPE_TIME && type->kind <= TYPE_INSTANT && modifier < MICROSECOND_DIGITS) {
        type->dropped_digits = MICROSECOND_DIGITS - modifier;
    }
}

Type postgresql_type(const char *name, int64_t modifier)
{
    Type type = {.kind = TYPE_OTHER};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_equal(types[i].name, name))
            type = types[i].type;
    if (modifier >= 0)
        apply_modifier(&type, (int)modifier);
    return type;
}

void postgresql_declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    (void)session;
    const Type unsigned_integer = {.kind = TYPE_DECIMAL, .precision = wanted->precision};
    if (wanted->kind == TYPE_INTEGER && wanted->precision > 0)
        wanted = &unsigned_integer;
    column->type = (Type){.kind = TYPE_TEXT};
    column->base_type = "text";
    for (size_t i = COUNT_OF(types); i-- > 0;) {
        const Type *type = &types[i].type;
        if (type->kind == wanted->kind && type->bytes == wanted->bytes &&
            type->normalised == wanted->normalised) {
            column->type = *type;
            column->base_type = types[i].declared;
        }
    }
    column->declared = column->base_type;
    if (wanted->kind == TYPE_TEXT && wanted->length > 0) {
        column->type.length = wanted->length;
        column->declared = arena_format(arena, "varchar(%d)", wanted->length);
    } else if (wanted->kind == TYPE_DECIMAL && wanted->precision > 0) {
        column->type = *wanted;
        column->declared = arena_format(arena, "numeric(%d,%d)", wanted->precision, wanted->scale);
    } else if (wanted->kind >= TYPE_TIME && wanted->kind <= TYPE_INSTANT && wanted->dropped_digits > 0) {
        column->type.dropped_digits = wanted->dropped_digits;
        column->declared =
            arena_format(arena, "%s(%d)", column->base_type, MICROSECOND_DIGITS - wanted->dropped_digits);
    }
}

const char *postgresql_fit(const Column *column, const Type *from, Value *value, Arena *arena)
{
    Value converted = *value;
    const char *refusal = convert_value(from, &column->type, &converted, arena);
    if (refusal)
        return refusal;
    if (converted.class == VALUE_TEXT && memchr(converted.data, '\0', converted.size))
        return "holds a NUL character";
    if (converted.class == VALUE_TEXT && !utf8_is_valid(converted.data, converted.size))
        return "is not valid UTF-8";
    *value = converted;
    return NULL;
}

/* The session is in UTC, where PostgreSQL writes +00 and ISO 8601 has +00:00. */
static Value decode_instant(const char *text, size_t size, Arena *arena)
{
    const char *offset = strstr(text, "+00");
    if (!offset)
        return value_text(text, size);
    const size_t head = (size_t)(offset - text) + 3;
    char *spelled = arena_bytes(arena, size + 4);
    memcpy(spelled, text, head);
    memcpy(spelled + head, ":00", 4);
    memcpy(spelled + head + 3, text + head, size - head + 1);
    return value_text(spelled, size + 3);
}

bool postgresql_decode(const Type *type, char *text, size_t size, Value *value, Arena *arena)
{
    char *end = NULL;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        *value = value_integer(text[0] == 't');
        return text[0] == 't' || text[0] == 'f';
    case TYPE_INTEGER:
        *value = value_integer(0);
        return integer_parse(text, size, &value->integer);
    case TYPE_FLOAT:
        *value = value_real(type->bytes ? (double)strtof(text, &end) : strtod(text, &end));
        return size > 0 && end == text + size;
    case TYPE_BYTES:
        if (!text_starts(text, "\\x") || !hex_decode(text + 2, size - 2, text))
            return false;
        text[size / 2 - 1] = '\0';
        *value = value_bytes(text, size / 2 - 1);
        return true;
    case TYPE_INSTANT:
        *value = decode_instant(text, size, arena);
        return true;
    default:
        *value = value_text(text, size);
        return true;
    }
}

void postgresql_encode(Buffer *out, const Value *value)
{
    if (value->class == VALUE_INTEGER) {
        integer_format(out, value->integer);
    } else if (value->class == VALUE_REAL && isfinite(value->real)) {
        if (!real_format_short(out, value->real))
            real_format_scientific(out, value->real);
    } else if (value->class == VALUE_REAL) {
        real_format(out, value->real);
    } else if (value->class == VALUE_BYTES) {
        buffer_add(out, "\\x");
        hex_encode(out, value->data, value->size);
    } else {
        buffer_append(out, value->data, value->size);
    }
}
