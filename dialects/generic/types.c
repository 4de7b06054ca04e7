/*
 * Maps ODBC's type codes to dpr's types and back, and checks values. A value that no type of the server is
 * sure to hold exactly is stored as text.
 */
#include "dialects/generic/generic.h"

#include "base/convert.h"
#include "base/datetime.h"
#include "base/number.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    SECOND_DIGITS = 6,
    UNSIGNED_DIGITS = 20,
    INTEGER_DIGITS = 19,
    USUAL_DIGITS = 38, /* for a decimal that has no limit of its own */
    USUAL_SCALE = 10,
    MOMENT_LENGTH = 40,
    UUID_LENGTH = 36,
    YEAR_DIGITS = 4
};

static const Type by_kind[] = {
    [KIND_UNKNOWN] = {.kind = TYPE_OTHER},
    [KIND_BIT] = {.kind = TYPE_BOOLEAN},
    [KIND_TINYINT] = {.kind = TYPE_INTEGER, .bytes = 2}, /* signed or not, whatever the driver says */
    [KIND_SMALLINT] = {.kind = TYPE_INTEGER, .bytes = 2},
    [KIND_INTEGER] = {.kind = TYPE_INTEGER, .bytes = 4},
    [KIND_BIGINT] = {.kind = TYPE_INTEGER},
    [KIND_DECIMAL] = {.kind = TYPE_DECIMAL},
    [KIND_REAL] = {.kind = TYPE_FLOAT, .bytes = 4},
    [KIND_DOUBLE] = {.kind = TYPE_FLOAT},
    [KIND_CHAR] = {.kind = TYPE_TEXT, .padded = true},
    [KIND_VARCHAR] = {.kind = TYPE_TEXT},
    [KIND_LONG_TEXT] = {.kind = TYPE_TEXT},
    [KIND_BINARY] = {.kind = TYPE_BYTES},
    [KIND_VARBINARY] = {.kind = TYPE_BYTES},
    [KIND_LONG_BINARY] = {.kind = TYPE_BYTES},
    [KIND_DATE] = {.kind = TYPE_DATE},
    [KIND_TIME] = {.kind = TYPE_TIME},
    [KIND_TIMESTAMP] = {.kind = TYPE_TIMESTAMP},
    [KIND_INSTANT] = {.kind = TYPE_INSTANT},
    [KIND_GUID] = {.kind = TYPE_UUID},
};

static bool is_zoned(const char *name)
{
    return text_ends_fold(name, "tz") || text_contains_fold(name, "offset") ||
           (text_contains_fold(name, "time zone") && !text_contains_fold(name, "without"));
}

static bool is_decimal(const Quirks *quirks, const char *name)
{
    return text_starts_fold(name, "NUM") || text_starts_fold(name, "DEC") ||
           text_contains_fold(name, "money") || text_equal_fold(name, "currency") ||
           (quirks->decimal_floats && text_starts_fold(name, "FLOAT"));
}

/*
 * Corrects a type by its name. Drivers report some types as ODBC's nearest, which would lose digits or a time
 * zone.
 */
static Type correct_by_name(const Quirks *quirks, const DriverType *type, Type read)
{
    const bool is_datetime = read.kind == TYPE_TIME || read.kind == TYPE_TIMESTAMP;
    if (text_starts_fold(type->name, "bool"))
        return (Type){.kind = TYPE_BOOLEAN};
    if ((is_datetime && is_zoned(type->name)) || text_equal_fold(type->name, "datetimeoffset"))
        return (Type){.kind = read.kind == TYPE_TIME ? TYPE_OTHER : TYPE_INSTANT};
    if (read.kind == TYPE_FLOAT && is_decimal(quirks, type->name))
        return (Type){.kind = TYPE_DECIMAL};
    if (read.kind == TYPE_INTEGER && type->is_unsigned && driver_kind(type->code) != KIND_TINYINT)
        return read.bytes ? (Type){.kind = TYPE_INTEGER, .bytes = 2 * read.bytes % 8}
                          : (Type){.kind = TYPE_DECIMAL, .precision = UNSIGNED_DIGITS};
    return read;
}

static Type neutral_type(const Quirks *quirks, const DriverType *type)
{
    const DriverKind kind = driver_kind(type->code);
    Type read = correct_by_name(quirks, type, by_kind[kind]);
    const int size = type->size > 0 && type->size < INT_MAX / 2 ? (int)type->size : 0;
    if (read.kind == TYPE_TEXT && kind != KIND_LONG_TEXT)
        read.length = size;
    read.padded = read.padded && size > 0;
    if (kind == KIND_DECIMAL && type->digits >= 0 && type->digits <= size &&
        !text_starts_fold(type->name, "DECFLOAT")) {
        read.precision = size;
        read.scale = type->digits;
    }
    if (read.kind >= TYPE_TIME && read.kind <= TYPE_INSTANT && type->digits >= 0 &&
        type->digits < SECOND_DIGITS)
        read.dropped_digits = SECOND_DIGITS - type->digits;
    return read;
}

static unsigned traits_of(const Session *session, const DriverType *type)
{
    const Quirks *quirks = generic_of(session)->quirks;
    const DriverKind kind = driver_kind(type->code);
    const bool is_long = kind == KIND_LONG_TEXT || kind == KIND_LONG_BINARY || kind == KIND_UNKNOWN;
    unsigned traits = session->dialect->syntax.empty_is_null ? TRAIT_NO_EMPTY : 0;
    if (quirks->coarse_datetime && text_equal_fold(type->name, "datetime"))
        traits |= TRAIT_TICKS;
    if (quirks->coarse_datetime && text_equal_fold(type->name, "smalldatetime"))
        traits |= TRAIT_MINUTES;
    if (quirks->read_method == READ_BY_STORAGE_CLASS)
        traits |= TRAIT_FLOATING;
    return is_long ? traits | TRAIT_LONG : traits;
}

static const char *type_sql(const DriverType *type, const Type *wanted, int64_t length, Arena *arena)
{
    const char *numbers = NULL;
    if (type->parameters > 0 && wanted->kind == TYPE_DECIMAL && wanted->precision > 0)
        numbers = arena_format(arena, "(%d,%d)", wanted->precision, wanted->scale);
    else if (type->parameters > 0 && wanted->kind == TYPE_TIMESTAMP)
        numbers = arena_format(arena, "(%d)", SECOND_DIGITS - wanted->dropped_digits);
    else if (length > 0)
        numbers = arena_format(arena, "(%" PRId64 ")", length);
    /* As in "VARCHAR () FOR BIT DATA". */
    const char *gap = strstr(type->name, "()");
    if (!numbers || (!gap && strchr(type->name, '(')))
        return type->name;
    return gap ? arena_format(arena, "%.*s%s%s", (int)(gap - type->name), type->name, numbers, gap + 2)
               : arena_format(arena, "%s%s", type->name, numbers);
}

void generic_read_type(const Session *session, const DriverType *type, Column *column, Arena *arena)
{
    DriverType shown = *type;
    column->type = neutral_type(generic_of(session)->quirks, type);
    column->type.is_hint = generic_of(session)->quirks->read_method == READ_BY_STORAGE_CLASS;
    if (column->type.is_hint && !*type->name)
        column->type = (Type){.kind = TYPE_ANY, .is_hint = true};
    shown.parameters = driver_kind(type->code) == KIND_DECIMAL;
    column->declared = type_sql(&shown, &column->type, column->type.length, arena);
    column->base_type = type->name;
    column->driver_type = type->code;
    column->traits = traits_of(session, type);
}

static bool is_usable_as(const Quirks *quirks, const DriverType *type, DriverKind kind)
{
    const Type read = correct_by_name(quirks, type, by_kind[kind]);
    return driver_kind(type->code) == kind && !type->is_special && read.kind == by_kind[kind].kind &&
           (read.kind != TYPE_INTEGER || !type->is_unsigned) && !text_contains_fold(type->name, "identity") &&
           !text_contains_fold(type->name, "serial");
}

/*
 * The server's best type of a kind. Drivers list the closest match first, but a Unicode type is preferred,
 * and so are the finest timestamp and the widest float: ODBC's FLOAT is single precision on some servers.
 */
static const DriverType *find_type(const Session *session, DriverKind kind)
{
    const GenericDialect *generic = generic_of(session);
    const DriverType *best = NULL;
    for (size_t i = 0; i < generic->types.count; i++) {
        const DriverType *type = &generic->types.items[i];
        if (is_usable_as(generic->quirks, type, kind) &&
            (!best || (driver_is_national(type->code) && !driver_is_national(best->code)) ||
             (kind == KIND_TIMESTAMP && type->digits > best->digits) ||
             (kind == KIND_DOUBLE && type->size > best->size)))
            best = type;
    }
    return best;
}

static void set_type(const Session *session, Column *column, const DriverType *type, int64_t length,
                     Arena *arena)
{
    column->declared = type_sql(type, &column->type, length, arena);
    column->base_type = type->name;
    column->driver_type = type->code;
    column->traits = traits_of(session, type);
}

static bool set_first_type(const Session *session, Column *column, DriverKind first, DriverKind last,
                           Arena *arena)
{
    for (DriverKind kind = first; kind <= last; kind++) {
        const DriverType *type = find_type(session, kind);
        if (type) {
            set_type(session, column, type, 0, arena);
            return true;
        }
    }
    return false;
}

void generic_declare_short(const Session *session, Column *column, int64_t length, Arena *arena)
{
    const bool is_bytes = column->type.kind == TYPE_BYTES;
    const DriverType *type = find_type(session, is_bytes ? KIND_VARBINARY : KIND_VARCHAR);
    if (!type)
        return;
    length = type->size > 0 && type->size < length ? type->size : length;
    set_type(session, column, type, type->parameters > 0 ? length : 0, arena);
    column->type = is_bytes ? column->type : (Type){.kind = TYPE_TEXT, .length = (int)length};
}

static void declare_long(const Session *session, Column *column, Arena *arena)
{
    const Quirks *quirks = generic_of(session)->quirks;
    const bool is_bytes = column->type.kind == TYPE_BYTES;
    const DriverKind kind = is_bytes ? KIND_LONG_BINARY : KIND_LONG_TEXT;
    const char *name = is_bytes ? quirks->long_bytes : quirks->long_text;
    column->declared = column->base_type = is_bytes ? "BLOB" : "CLOB";
    if (!set_first_type(session, column, kind, kind, arena) && !name)
        generic_declare_short(session, column, INT_MAX, arena);
    if (name) {
        column->declared = column->base_type = name;
        column->traits |= TRAIT_LONG;
    }
}

static void declare_text(const Session *session, Column *column, int length, Arena *arena)
{
    const DriverType *type = find_type(session, KIND_VARCHAR);
    column->type = (Type){.kind = TYPE_TEXT};
    if (length > 0 && type && length <= type->size)
        generic_declare_short(session, column, length, arena);
    else
        declare_long(session, column, arena);
}

static bool declare_decimal(const Session *session, Column *column, Type wanted, Arena *arena)
{
    const DriverType *type = find_type(session, KIND_DECIMAL);
    if (type && wanted.precision == 0) {
        wanted.precision = type->size < USUAL_DIGITS ? (int)type->size : USUAL_DIGITS;
        wanted.scale = type->digits > 0 && type->digits < USUAL_SCALE ? type->digits : USUAL_SCALE;
    }
    if (!type || type->parameters < 2 || wanted.precision == 0 || wanted.precision > type->size ||
        wanted.scale < 0 || wanted.scale > wanted.precision ||
        (type->digits > 0 && wanted.scale > type->digits))
        return false;
    column->type = wanted;
    set_type(session, column, type, 0, arena);
    return true;
}

static bool declare_integer(const Session *session, Column *column, int bytes, Arena *arena)
{
    const DriverKind first = bytes == 0 || bytes > 4 ? KIND_BIGINT : bytes > 2 ? KIND_INTEGER : KIND_SMALLINT;
    return set_first_type(session, column, first, KIND_BIGINT, arena) ||
           declare_decimal(session, column, (Type){.kind = TYPE_DECIMAL, .precision = INTEGER_DIGITS}, arena);
}

static bool declare_timestamp(const Session *session, Column *column, Arena *arena)
{
    const DriverType *type = find_type(session, KIND_TIMESTAMP);
    const char *known = generic_of(session)->quirks->timestamp;
    if (known) {
        column->declared = column->base_type = known;
        return true;
    }
    return type && type->digits >= SECOND_DIGITS - column->type.dropped_digits &&
           set_first_type(session, column, KIND_TIMESTAMP, KIND_TIMESTAMP, arena);
}

static bool declare_natively(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    switch (wanted->kind) {
    case TYPE_BOOLEAN:
        return set_first_type(session, column, KIND_BIT, KIND_BIT, arena) ||
               declare_integer(session, column, 1, arena);
    case TYPE_INTEGER:
        return wanted->precision
                   ? declare_decimal(session, column,
                                     (Type){.kind = TYPE_DECIMAL, .precision = wanted->precision}, arena)
                   : declare_integer(session, column, wanted->bytes, arena);
    case TYPE_DECIMAL:
        return declare_decimal(session, column, column->type, arena);
    case TYPE_FLOAT:
        return set_first_type(session, column, KIND_DOUBLE, KIND_DOUBLE, arena);
    case TYPE_DATE:
        return set_first_type(session, column, KIND_DATE, KIND_DATE, arena);
    case TYPE_TIME:
        return wanted->dropped_digits == SECOND_DIGITS &&
               set_first_type(session, column, KIND_TIME, KIND_TIME, arena);
    case TYPE_TIMESTAMP:
        return declare_timestamp(session, column, arena);
    case TYPE_BYTES:
        declare_long(session, column, arena);
        return true;
    default:
        return false;
    }
}

void generic_declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    column->type = *wanted;
    column->type.is_hint = false;
    if (declare_natively(session, column, wanted, arena))
        return;
    const bool is_datetime = wanted->kind >= TYPE_DATE && wanted->kind <= TYPE_INSTANT;
    /* With room for a sign, a point and a leading zero. */
    const int digits = wanted->precision > 0 && wanted->scale >= 0 && wanted->scale <= wanted->precision
                           ? wanted->precision + 3
                           : 0;
    declare_text(session, column,
                 is_datetime                    ? MOMENT_LENGTH
                 : wanted->kind == TYPE_UUID    ? UUID_LENGTH
                 : wanted->kind == TYPE_DECIMAL ? digits
                                                : wanted->length,
                 arena);
}

static const char *check_datetime(const Column *column, const Value *value)
{
    enum {
        MINUTE_MICROSECONDS = 60000000
    };
    DateTime datetime;
    if (!datetime_parse(value->data, value->size, &datetime) || datetime.infinite ||
        (datetime.has_date && (value->data[YEAR_DIGITS] != '-' || text_ends_fold(value->data, "BC"))))
        return "is outside the years 1 to 9999 that ODBC has";
    const int64_t millisecond = datetime.microseconds / 1000 % 10;
    if (((column->traits & TRAIT_TICKS) && millisecond != 0 && millisecond != 3 && millisecond != 7) ||
        ((column->traits & TRAIT_MINUTES) && datetime.microseconds % MINUTE_MICROSECONDS != 0))
        return "would be rounded";
    return NULL;
}

static bool fits_a_double(const Value *value)
{
    Decimal decimal;
    int64_t integer = 0;
    double real = 0;
    return decimal_parse(value->data, value->size, &decimal) &&
           (integer_parse(value->data, value->size, &integer) || decimal_to_real(&decimal, &real));
}

/* Refuses on every server a value that some driver or server is known to change silently. */
static const char *check_fitted(const Column *column, const Value *value)
{
    const TypeKind kind = column->type.kind;
    if (value->class == VALUE_REAL)
        return !isfinite(value->real)                     ? "is no number that ODBC can carry"
               : value->real == 0 && signbit(value->real) ? "would lose its sign"
                                                          : NULL;
    if (value_has_data(value) && value->size == 0 && (column->traits & TRAIT_NO_EMPTY))
        return "would be stored as NULL";
    if (value->class != VALUE_TEXT)
        return NULL;
    if (memchr(value->data, '\0', value->size))
        return "holds a NUL";
    if (!utf8_is_valid(value->data, value->size))
        return "is not valid UTF-8";
    if (kind == TYPE_DECIMAL && !char_is_digit(value->data[value->size - 1]))
        return "is no number that ODBC can carry";
    if (kind == TYPE_DECIMAL && (column->traits & TRAIT_FLOATING) && !fits_a_double(value))
        return "has more digits than a float holds";
    return kind >= TYPE_DATE && kind <= TYPE_INSTANT ? check_datetime(column, value) : NULL;
}

const char *generic_fit(const Column *column, const Type *from, Value *value, Arena *arena)
{
    Value fitted = *value;
    /* A column without a type is given its parameters as text. */
    const Type type = column->type.kind == TYPE_ANY ? (Type){.kind = TYPE_TEXT} : column->type;
    const char *refusal = convert_value(from, &type, &fitted, arena);
    if (!refusal)
        refusal = check_fitted(column, &fitted);
    if (!refusal)
        *value = fitted;
    return refusal;
}
