/* SQLite's declared types are hints. What it does to a value depends on the column's affinity alone. */
#include "dialects/sqlite/sqlite.h"

#include "base/convert.h"
#include "base/number.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *const affinity_names[] = {
    [AFFINITY_NONE] = "BLOB",       [AFFINITY_TEXT] = "TEXT", [AFFINITY_NUMERIC] = "NUMERIC",
    [AFFINITY_INTEGER] = "INTEGER", [AFFINITY_REAL] = "REAL",
};

/* SQLite's own rules, in its order. */
static const struct {
    const char *part;
    Affinity affinity;
    TypeKind kind;
} affinity_rules[] = {
    {"INT", AFFINITY_INTEGER, TYPE_INTEGER}, {"CHAR", AFFINITY_TEXT, TYPE_TEXT},
    {"CLOB", AFFINITY_TEXT, TYPE_TEXT},      {"TEXT", AFFINITY_TEXT, TYPE_TEXT},
    {"BLOB", AFFINITY_NONE, TYPE_BYTES},     {"REAL", AFFINITY_REAL, TYPE_FLOAT},
    {"FLOA", AFFINITY_REAL, TYPE_FLOAT},     {"DOUB", AFFINITY_REAL, TYPE_FLOAT},
};

/* What people mean by names that SQLite does not know. The first prefix that fits wins. */
static const struct {
    const char *prefix;
    TypeKind kind;
} meanings[] = {
    {"BOOL", TYPE_BOOLEAN},        {"DEC", TYPE_DECIMAL},         {"NUM", TYPE_DECIMAL},
    {"MONEY", TYPE_DECIMAL},       {"TIMESTAMPTZ", TYPE_INSTANT}, {"TIMESTAMP WITH TIME", TYPE_INSTANT},
    {"TIMESTAMP", TYPE_TIMESTAMP}, {"DATETIME", TYPE_TIMESTAMP},  {"DATE", TYPE_DATE},
    {"TIME", TYPE_TIME},           {"UUID", TYPE_UUID},           {"JSON", TYPE_JSON},
    {"BYTEA", TYPE_BYTES},         {"BINARY", TYPE_BYTES},        {"VARBINARY", TYPE_BYTES},
};

void sqlite_read_type(Column *column, bool strict)
{
    const char *declared = column->declared;
    Affinity affinity =
        !*declared || (strict && text_equal_fold(declared, "ANY")) ? AFFINITY_NONE : AFFINITY_NUMERIC;
    column->type = (Type){.kind = TYPE_ANY, .is_hint = true};

    for (size_t i = COUNT_OF(affinity_rules); i-- > 0;) {
        if (text_contains_fold(declared, affinity_rules[i].part)) {
            affinity = affinity_rules[i].affinity;
            column->type.kind = affinity_rules[i].kind;
        }
    }
    for (size_t i = COUNT_OF(meanings); i-- > 0;)
        if (text_starts_fold(declared, meanings[i].prefix))
            column->type.kind = meanings[i].kind;
    column->base_type = affinity_names[affinity];
    /* With no affinity 1 and 1.0 are both kept, and are equal. */
    column->loose = affinity == AFFINITY_NONE && column->type.kind != TYPE_BYTES;
}

static const char *declare_decimal(const Type *wanted, Arena *arena)
{
    /* Most values of a decimal without a limit are short. With no affinity they can be numbers, and the rest
     * text. */
    if (wanted->precision == 0)
        return "DECIMAL_BLOB";
    /* A name with TEXT in it gives the affinity that keeps every digit, and still tells what the column
     * means. */
    const bool fits_a_double = wanted->precision <= DBL_DIG && wanted->scale >= 0 && wanted->scale <= DBL_DIG;
    return arena_format(arena, "%s(%d,%d)", fits_a_double ? "NUMERIC" : "DECIMAL_TEXT", wanted->precision,
                        wanted->scale);
}

void sqlite_declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    static const char *const names[TYPE_OTHER + 1] = {
        [TYPE_ANY] = "",       [TYPE_BOOLEAN] = "BOOLEAN",     [TYPE_INTEGER] = "INTEGER",
        [TYPE_FLOAT] = "REAL", [TYPE_BYTES] = "BLOB",          [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",  [TYPE_TIMESTAMP] = "TIMESTAMP", [TYPE_INSTANT] = "TIMESTAMPTZ",
    };
    if (wanted->kind == TYPE_DECIMAL)
        column->declared = declare_decimal(wanted, arena);
    else if (wanted->kind == TYPE_TEXT && wanted->length > 0)
        column->declared = arena_format(arena, "%s(%d)", wanted->padded ? "CHAR" : "VARCHAR", wanted->length);
    else
        column->declared = names[wanted->kind] ? names[wanted->kind] : "TEXT";
    sqlite_read_type(column, false);
    column->traits = sqlite_encoding_traits(session);
}

static bool looks_numeric(const Value *value)
{
    const char *start = value->data;
    const char *end = start + strlen(start);
    while (start < end && char_is_space(*start))
        start++;
    while (start < end && char_is_space(end[-1]))
        end--;
    /* Without the exponent, which may be longer than decimal_parse() accepts. */
    const char *exponent = end;
    while (exponent > start && char_is_digit(exponent[-1]))
        exponent--;
    exponent -= exponent > start && strchr("+-", exponent[-1]);
    if (exponent > start && exponent < end && (exponent[-1] | 0x20) == 'e')
        end = exponent - 1;
    Decimal decimal;
    return decimal_parse(start, (size_t)(end - start), &decimal);
}

/* A numeric affinity turns such text into a number, and whole reals into integers. Do it here, and exactly.
 */
static const char *fit_number(const Type *from, bool as_real, Value *value, Arena *arena)
{
    static const Type integer = {.kind = TYPE_INTEGER};
    static const Type real = {.kind = TYPE_FLOAT};
    if (value->class == VALUE_BYTES || (value->class == VALUE_TEXT && !looks_numeric(value)))
        return NULL;
    if (value->class == VALUE_REAL && value->real == 0 && signbit(value->real))
        return "would lose its sign";

    Value whole = *value;
    if (!as_real && !convert_value(from, &integer, &whole, arena) &&
        !(value->class == VALUE_REAL && whole.integer == INT64_MIN)) {
        *value = whole;
        return NULL;
    }
    return convert_value(from, &real, value, arena);
}

/* A column that is declared JSON has numeric affinity, which would make 1 of the document 1.0. */
static const char *fit_json_number(const Type *from, bool as_real, Value *value, Arena *arena)
{
    static const Type text = {.kind = TYPE_TEXT};
    Value number = *value;
    const char *refusal = fit_number(from, as_real, &number, arena);
    Value spelled = number;
    if (refusal || number.class == value->class)
        return refusal;
    if (convert_value(from, &text, &spelled, arena) || spelled.size != value->size ||
        memcmp(spelled.data, value->data, value->size) != 0)
        return "would be stored as a number in another spelling";
    *value = number;
    return NULL;
}

const char *sqlite_fit(const Column *column, const Type *from, Value *value, Arena *arena)
{
    static const Type text = {.kind = TYPE_TEXT};
    /* SQLite would store NULL for it. */
    if (value->class == VALUE_REAL && isnan(value->real))
        *value = value_string("NaN");

    if (value->class == VALUE_NULL)
        return NULL;
    if (sqlite_utf16_needs_bytes(column, value) && !sqlite_utf16_holds(value))
        return "is not valid UTF-8, and the file is in UTF-16";
    if (text_equal(column->base_type, affinity_names[AFFINITY_NONE])) {
        Value number = *value;
        if (column->type.kind == TYPE_DECIMAL && from->kind == TYPE_DECIMAL && !from->is_hint &&
            !fit_number(from, false, &number, arena))
            *value = number;
        return NULL;
    }
    if (text_equal(column->base_type, affinity_names[AFFINITY_TEXT]))
        return value_has_data(value) ? NULL : convert_value(from, &text, value, arena);
    const bool as_real = text_equal(column->base_type, affinity_names[AFFINITY_REAL]);
    if (from->kind == TYPE_JSON && value->class == VALUE_TEXT)
        return fit_json_number(from, as_real, value, arena);
    return fit_number(from, as_real, value, arena);
}
