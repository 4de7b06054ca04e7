/*
 * Checks, writes and decodes MariaDB's values. Even in strict mode the server rounds fractions, cuts trailing
 * blanks, and reads 69 as the year 2069 and '2' as an enum's second label, all without an error. So every
 * value is checked here first.
 */
#include "dialects/mariadb/mariadb.h"

#include "base/convert.h"
#include "base/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_YEAR = 1901,
    LAST_YEAR = 2155,
    MICROSECOND_DIGITS = 6,
    DATE_SIZE = 10,
    DATETIME_SIZE = 19
};

static const char UTC_OFFSET[] = "+00:00";
static const char OUT_OF_RANGE[] = "is out of range";

/* The number in the type's parentheses at this position; -1 where there is none. */
static long size_of(const Column *column, int position)
{
    const char *at = strchr(column->declared, '(');
    if (at && position > 0)
        at = strchr(at, ',');
    return at ? strtol(at + 1, NULL, 10) : -1;
}

static bool is_unsigned(const Column *column)
{
    return strstr(column->declared, " unsigned") != NULL;
}

static bool is_above_signed(const Value *value)
{
    if (value->class != VALUE_TEXT || value->data[0] == '0' ||
        strspn(value->data, "0123456789") != value->size)
        return false;
    errno = 0;
    return strtoull(value->data, NULL, 10) > INT64_MAX && errno == 0;
}

static const char *fit_integer(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const bool is_bit = mariadb_is_type(column, "bit");
    const bool no_sign = is_bit || is_unsigned(column);
    const long bits = is_bit                                 ? size_of(column, 0)
                      : mariadb_is_type(column, "tinyint")   ? 8
                      : mariadb_is_type(column, "smallint")  ? 16
                      : mariadb_is_type(column, "mediumint") ? 24
                      : mariadb_is_type(column, "int")       ? 32
                                                             : 64;
    if (no_sign && bits == 64 && is_above_signed(value))
        return NULL;
    const char *refusal = convert_value(from, &(Type){.kind = TYPE_INTEGER}, value, arena);
    if (refusal)
        return refusal;
    const int64_t n = value->integer;
    if (mariadb_is_type(column, "year"))
        return n == 0 || (n >= FIRST_YEAR && n <= LAST_YEAR) ? NULL : OUT_OF_RANGE;
    const uint64_t magnitude = n < 0 ? ~(uint64_t)n : (uint64_t)n;
    const long room = no_sign ? bits : bits - 1;
    return (no_sign && n < 0) || (room < 64 && magnitude >> room) ? OUT_OF_RANGE : NULL;
}

static const char *fit_decimal(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const Type type = {
        .kind = TYPE_DECIMAL, .precision = (int)size_of(column, 0), .scale = (int)size_of(column, 1)};
    const char *refusal = convert_value(from, &type, value, arena);
    Decimal decimal;
    if (refusal)
        return refusal;
    if (!decimal_parse(value->data, value->size, &decimal))
        return "is not a finite number";
    return decimal.negative && decimal.count > 0 && is_unsigned(column) ? OUT_OF_RANGE : NULL;
}

/*
 * What a float(M,D) or double(M,D) stores for a number. The server rounds the fraction apart from the whole
 * part, so 1.118 becomes 1.1179999999999999, though clients are shown 1.118.
 */
static double as_stored(const Type *type, int places, double number)
{
    const double scale = pow(10, places);
    const double whole = floor(number);
    const double rounded = whole + rint((number - whole) * scale) / scale;
    return type->bytes ? (float)rounded : rounded;
}

/* The number that clients are shown for a stored one, if storing that gives the same bits again. */
static double as_shown(const Type *type, int places, double stored, Arena *arena)
{
    const double nearest = strtod(arena_format(arena, "%.*f", places, stored), NULL);
    const double shown = type->bytes ? (float)nearest : nearest;
    return as_stored(type, places, shown) == stored ? shown : stored;
}

static const char *fit_float(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const char *refusal = convert_value(from, &column->type, value, arena);
    if (refusal)
        return refusal;
    if (!isfinite(value->real))
        return "is not a finite number";
    if (signbit(value->real) && (value->real == 0 || is_unsigned(column)))
        return "would lose its sign";
    const long places = size_of(column, 1);
    if (places < 0)
        return NULL;
    const double stored = as_stored(&column->type, (int)places, value->real);
    return stored == value->real || as_shown(&column->type, (int)places, stored, arena) == value->real
               ? NULL
               : "would be rounded";
}

/* A set's members must come in the order of the type, which is how they are read back. */
static bool matches_labels(const Column *column, const Value *value, Arena *arena)
{
    const bool many = mariadb_is_type(column, "set");
    const char *rest = value->data;
    if (strlen(rest) != value->size)
        return false;
    for (Token token = token_first(column->declared, TOKENS_BACKTICKS);
         token.kind != TOKEN_END && !token_is(token, ")"); token = token_next(token)) {
        const char *member = token.kind == TOKEN_STRING ? token_value(token, arena) : NULL;
        if (member && text_equal(rest, member))
            return true;
        if (member && many && text_starts(rest, member) && rest[strlen(member)] == ',')
            rest += strlen(member) + 1;
    }
    return false;
}

bool mariadb_is_error_value(const Column *column, const Value *value)
{
    if (value->class != VALUE_TEXT || value->size > 0 || !mariadb_is_type(column, "enum"))
        return false;
    Arena arena = {0};
    const bool is_label = matches_labels(column, value, &arena);
    arena_free(&arena);
    return !is_label;
}

static size_t most_bytes(const Column *column)
{
    if (mariadb_is_type(column, "varbinary") || mariadb_is_type(column, "binary"))
        return (size_t)size_of(column, 0);
    if (mariadb_is_type(column, "text") || mariadb_is_type(column, "blob"))
        return UINT16_MAX;
    if (text_starts(column->declared, "medium"))
        return ((size_t)1 << 24) - 1;
    return text_starts(column->declared, "tiny") ? UINT8_MAX : SIZE_MAX;
}

/* An empty text is the empty set, and an enum's error value. */
static const char *fit_text(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const char *refusal = convert_value(from, &column->type, value, arena);
    if (refusal)
        return refusal;
    if (mariadb_is_type(column, "enum") || mariadb_is_type(column, "set"))
        return value->size == 0 || matches_labels(column, value, arena)
                   ? NULL
                   : "is not among the type's members, as they are spelled there";
    if (column->type.padded && !from->padded && value->size > 0 && value->data[value->size - 1] == ' ')
        return "would lose its trailing blanks";
    return mariadb_check_characters(column, value, most_bytes(column));
}

static const char *fit_bytes(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const char *refusal = convert_value(from, &column->type, value, arena);
    if (refusal || value->size > most_bytes(column))
        return refusal ? refusal : "is too long";
    return mariadb_is_type(column, "binary") && value->size < most_bytes(column)
               ? "would be filled with zeros"
               : NULL;
}

/* Returns the text after the pattern, in which 9 stands for any digit; NULL if it does not match. */
static const char *match(const char *text, const char *pattern)
{
    for (; text && *pattern; text++, pattern++)
        if (*pattern == '9' ? !char_is_digit(*text) : *text != *pattern)
            return NULL;
    return text;
}

static bool has_month_and_day(const char *date)
{
    return match(date, "9999-99-99") && strncmp(date + 5, "12", 2) <= 0 && strncmp(date + 8, "31", 2) <= 0;
}

/*
 * The forms that only MariaDB has: dates with a zero month or day, or with a day that their month lacks, and
 * times beyond a day or below zero.
 */
static bool is_native_datetime(const Type *type, const Value *value)
{
    if (value->class != VALUE_TEXT)
        return false;
    const char *end = NULL;
    if (type->kind == TYPE_TIME) {
        const char *hours = value->data + (*value->data == '-');
        end = match(hours + (match(hours, "999") != NULL), "99:99:99");
    } else if (has_month_and_day(value->data)) {
        end = type->kind == TYPE_DATE ? value->data + DATE_SIZE : match(value->data + DATE_SIZE, " 99:99:99");
    }
    if (end && *end == '.' && type->kind != TYPE_DATE) {
        const size_t digits = strspn(end + 1, "0123456789");
        end = digits <= (size_t)(MICROSECOND_DIGITS - type->dropped_digits) ? end + 1 + digits : NULL;
    }
    return end == value->data + value->size;
}

static const char *fit_datetime(const Column *column, const Type *from, Value *value, Arena *arena)
{
    const char *refusal = convert_value(from, &column->type, value, arena);
    if (refusal)
        return is_native_datetime(&column->type, value) ? NULL : refusal;
    return column->type.kind == TYPE_TIME || (match(value->data, "9999-") && !strstr(value->data, "BC"))
               ? NULL
               : OUT_OF_RANGE;
}

static const char *fit_any(const Column *column, const Type *from, Value *value, Arena *arena)
{
    if (value_is_unconverted(from, value))
        return mariadb_check_stored_bytes(column, from, value, most_bytes(column));
    switch (column->type.kind) {
    case TYPE_INTEGER:
        return fit_integer(column, from, value, arena);
    case TYPE_DECIMAL:
        return fit_decimal(column, from, value, arena);
    case TYPE_FLOAT:
        return fit_float(column, from, value, arena);
    case TYPE_BYTES:
        return fit_bytes(column, from, value, arena);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return fit_datetime(column, from, value, arena);
    default:
        return fit_text(column, from, value, arena);
    }
}

const char *mariadb_fit(const Column *column, const Type *from, Value *value, Arena *arena)
{
    Value fitted = *value;
    const char *refusal = value->class == VALUE_NULL ? NULL : fit_any(column, from, &fitted, arena);
    if (!refusal)
        *value = fitted;
    return refusal;
}

static void add_string(Sql *sql, const char *data, size_t size, bool as_bytes)
{
    const bool plain = !as_bytes && !memchr(data, '\0', size) && !memchr(data, '\\', size);
    buffer_add(&sql->text, plain ? "'" : as_bytes ? "x'" : "_utf8mb4 x'");
    if (!plain)
        hex_encode(&sql->text, data, size);
    for (const char *end = data + size; plain && data < end;) {
        const char *quote = memchr(data, '\'', (size_t)(end - data));
        const char *stop = quote ? quote + 1 : end;
        buffer_append(&sql->text, data, (size_t)(stop - data));
        if (quote)
            buffer_add_char(&sql->text, '\'');
        data = stop;
    }
    buffer_add_char(&sql->text, '\'');
}

/* A number without quotes is compared exactly, and one with an exponent is a double. */
void mariadb_add_literal(Sql *sql, const Type *type, const Value *value)
{
    Decimal decimal;
    const bool is_number = type->kind == TYPE_DECIMAL || type->kind == TYPE_INTEGER;
    if (value->class == VALUE_NULL) {
        buffer_add(&sql->text, "NULL");
    } else if (value->class == VALUE_INTEGER) {
        integer_format(&sql->text, value->integer);
    } else if (value->class == VALUE_REAL) {
        real_format_scientific(&sql->text, type->kind == TYPE_FLOAT && type->scale > 0
                                               ? as_stored(type, type->scale, value->real)
                                               : value->real);
    } else if (is_number && decimal_parse(value->data, value->size, &decimal)) {
        decimal_format(&sql->text, &decimal);
    } else {
        const bool has_offset = type->kind == TYPE_INSTANT && text_ends_fold(value->data, UTC_OFFSET);
        if (value_is_unconverted(type, value))
            sql_add(sql, "_%s ", type->encoding ? type->encoding : "utf8mb4");
        add_string(sql, value->data, value->size - (has_offset ? strlen(UTC_OFFSET) : 0),
                   value->class == VALUE_BYTES);
    }
}

/* Adding 0 makes a number of a BIT and drops ZEROFILL. A FLOAT would be printed with six digits. */
const char *mariadb_select(const Field *field, Arena *arena)
{
    switch (field->type.kind) {
    case TYPE_ANY:
    case TYPE_BYTES:
        return arena_format(arena, "(%s)", field->sql);
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return arena_format(arena, "((%s) + 0)", field->sql);
    case TYPE_FLOAT:
        return arena_format(arena, "CAST(CAST((%s) AS DOUBLE) AS CHAR(400))", field->sql);
    default:
        return field->type.encoding ? mariadb_select_encoded(field, arena)
                                    : arena_format(arena, "CONVERT((%s) USING utf8mb4)", field->sql);
    }
}

static size_t without_zeros(const Value *text)
{
    size_t size = text->size;
    if (!memchr(text->data, '.', size))
        return size;
    while (text->data[size - 1] == '0')
        size--;
    return size - (text->data[size - 1] == '.');
}

/* A zero date is no instant, and gets no offset. The times of the control tables have theirs already. */
static Value decode_instant(const Value *given, Arena *arena)
{
    const bool complete = text_ends_fold(given->data, UTC_OFFSET);
    const bool zero = match(given->data, "9999-00") || match(given->data, "9999-99-00");
    const char *text =
        arena_format(arena, "%.*s%s", (int)(complete ? given->size : without_zeros(given)), given->data,
                     complete || zero || given->size < DATETIME_SIZE ? "" : UTC_OFFSET);
    return value_string(text);
}

bool mariadb_decode(const Type *type, const Value *given, Value *value, Arena *arena)
{
    char *end = NULL;
    size_t size = given->size;
    *value = (Value){0};
    if (given->class == VALUE_NULL)
        return true;
    switch (type->kind) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        *value = value_integer(0);
        if (integer_parse(given->data, size, &value->integer))
            return true;
        if (!is_above_signed(given))
            return false;
        break;
    case TYPE_FLOAT:
        *value = value_real(strtod(given->data, &end));
        if (type->scale > 0)
            value->real = as_shown(type, type->scale, value->real, arena);
        return size > 0 && end == given->data + size;
    case TYPE_TEXT:
    case TYPE_JSON:
        return mariadb_decode_text(type, given, value, arena);
    case TYPE_INSTANT:
        *value = decode_instant(given, arena);
        return true;
    case TYPE_DECIMAL:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        size = type->precision ? size : without_zeros(given);
        break;
    default:
        break;
    }
    *value = value_text(arena_copy(arena, given->data, size), size);
    if (type->kind == TYPE_BYTES || (type->kind == TYPE_ANY && !utf8_is_valid(given->data, size)))
        value->class = VALUE_BYTES;
    return true;
}
