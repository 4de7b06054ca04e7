/*
 * Converts a value to what a SQLite column will store, or refuses it if it would change.
 *
 * A column's affinity converts between text and numbers. In a UTF-16 file, SQLite also puts U+FFFD in the
 * place of U+FFFE, U+FFFF, a lone surrogate and any byte that is not UTF-8. So text with one of the first
 * three is bound as a blob in the file's encoding, and invalid UTF-8 is refused. Inside dpr a lone surrogate
 * is three bytes in UTF-8's pattern.
 */
#include "base/convert.h"
#include "base/number.h"
#include "dialects/sqlite/sqlite.h"

#include <math.h>
#include <string.h>

/* ---- UTF-16 ---- */

unsigned sqlite_encoding_traits(const Session *session)
{
    return session->codec == &sqlite_utf16le_codec   ? TRAIT_UTF16LE
           : session->codec == &sqlite_utf16be_codec ? TRAIT_UTF16BE
                                                     : 0;
}

bool sqlite_utf16_needs_bytes(const Column *column, const Value *value)
{
    if (!(column->traits & (TRAIT_UTF16LE | TRAIT_UTF16BE)) || value->class != VALUE_TEXT)
        return false;
    for (size_t i = 0; i + 2 < value->size; i++)
        if (memcmp(value->data + i, "\xEF\xBF", 2) == 0 && (unsigned char)value->data[i + 2] >= 0xBE)
            return true;
    return !utf8_is_valid(value->data, value->size);
}

bool sqlite_utf16_can_encode(const Value *text)
{
    Buffer wide = {0};
    Buffer back = {0};
    utf16_from_utf8(&wide, text->data, text->size, false);
    utf8_from_utf16(&back, buffer_text(&wide), wide.size, false);
    const bool same = back.size == text->size && memcmp(buffer_text(&back), text->data, back.size) == 0;
    buffer_free(&wide);
    buffer_free(&back);
    return same;
}

Value sqlite_utf16_bytes(const Column *column, const Value *text, Arena *arena)
{
    Buffer wide = {0};
    utf16_from_utf8(&wide, text->data, text->size, column->traits & TRAIT_UTF16BE);
    const size_t size = wide.size;
    return value_bytes(buffer_finish(&wide, arena), size);
}

/* ---- Affinity ---- */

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

/*
 * A numeric affinity turns numeric text into a number, and whole reals into integers. This does the same
 * beforehand, and refuses a conversion that is not exact.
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
    /* SQLite would store NULL for a NaN. */
    if (value->class == VALUE_REAL && isnan(value->real))
        *value = value_string("NaN");

    if (value->class == VALUE_NULL)
        return NULL;
    if (sqlite_utf16_needs_bytes(column, value) && !sqlite_utf16_can_encode(value))
        return "is not valid UTF-8, and the file is in UTF-16";
    if (sqlite_has_affinity(column, AFFINITY_NONE)) {
        Value number = *value;
        if (column->type.kind == TYPE_DECIMAL && from->kind == TYPE_DECIMAL && !from->is_hint &&
            !fit_number(from, false, &number, arena))
            *value = number;
        return NULL;
    }
    if (sqlite_has_affinity(column, AFFINITY_TEXT))
        return value_has_data(value) ? NULL : convert_value(from, &text, value, arena);
    const bool as_real = sqlite_has_affinity(column, AFFINITY_REAL);
    if (from->kind == TYPE_JSON && value->class == VALUE_TEXT)
        return fit_json_number(from, as_real, value, arena);
    return fit_number(from, as_real, value, arena);
}
