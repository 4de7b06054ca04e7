#include "base/number.h"

#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The exponent is beyond every engine's decimals, and small enough to write the number out in full. */
enum {
    LARGEST_EXPONENT = 200000,
    INTEGER_DIGITS = 19
};

/* Doubles hold these exactly. So does any number of DBL_DIG digits, and the quotient of the two is rounded
 * just once, as strtod() would round it. */
static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};

bool integer_parse(const char *text, size_t size, int64_t *integer)
{
    const bool negative = size > 0 && text[0] == '-';
    int64_t sum = 0;
    if (size == (size_t)negative)
        return false;
    /* Accumulated as a negative number, so that INT64_MIN fits. */
    for (size_t i = negative; i < size; i++)
        if (!char_is_digit(text[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_sub_overflow(sum, text[i] - '0', &sum))
            return false;
    if (!negative && sum == INT64_MIN)
        return false;
    *integer = negative ? sum : -sum;
    return true;
}

void integer_format(Buffer *out, int64_t integer)
{
    char text[INTEGER_DIGITS + 1];
    size_t start = sizeof text;
    uint64_t rest = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    do {
        text[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (integer < 0)
        text[--start] = '-';
    buffer_append(out, text + start, sizeof text - start);
}

bool real_format_short(Buffer *out, double real)
{
    const double size = fabs(real);
    if (FLT_EVAL_METHOD != 0 || !(size >= 1e-4 && size < POWERS_OF_TEN[DBL_DIG]))
        return false;
    size_t scale = COUNT_OF(POWERS_OF_TEN) - 1;
    while (size * POWERS_OF_TEN[scale] >= POWERS_OF_TEN[DBL_DIG])
        scale--;
    int64_t digits = llround(size * POWERS_OF_TEN[scale]);
    if ((double)digits / POWERS_OF_TEN[scale] != size)
        return false;
    for (; scale > 0 && digits % 10 == 0; scale--)
        digits /= 10;

    const int64_t unit = (int64_t)POWERS_OF_TEN[scale];
    buffer_add(out, real < 0 ? "-" : "");
    integer_format(out, digits / unit);
    if (scale > 0) {
        /* A leading 1 preserves the fraction's leading zeros, and is then overwritten by the point. */
        const size_t point = out->size;
        integer_format(out, unit + digits % unit);
        out->data[point] = '.';
    }
    return true;
}

/*
 * printf() works in numbers of any length. Between these bounds the mantissa times a power of ten fits into
 * 128 bits, and the product is cut to about 18 digits: an error far below the half unit that would change a
 * bit.
 */
void real_format_scientific(Buffer *out, double real)
{
#ifdef __SIZEOF_INT128__
    __extension__ typedef unsigned __int128 Wide;
    const double size = fabs(real);
    if (size >= 1e-4 && size < POWERS_OF_TEN[DBL_DIG]) {
        int exponent = 0;
        Wide product = (uint64_t)ldexp(frexp(size, &exponent), DBL_MANT_DIG);
        int64_t scale = 0;
        double scaled = size;
        while (scaled < 1e17) {
            scaled *= 10;
            product *= 10;
            scale++;
        }
        buffer_add(out, real < 0 ? "-" : "");
        integer_format(out, (int64_t)(product >> (DBL_MANT_DIG - exponent)));
        buffer_add(out, "e-");
        integer_format(out, scale);
        return;
    }
#endif
    buffer_format(out, "%.16e", real);
}

void real_format(Buffer *out, double real)
{
    if (!isfinite(real)) {
        buffer_add(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
        return;
    }
    if (real_format_short(out, real))
        return;
    const size_t start = out->size;
    /* %g drops trailing zeros, so 15 digits also finds every shorter form of a normal number. */
    for (int digits = fabs(real) < DBL_MIN ? 1 : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        buffer_truncate(out, start);
        buffer_format(out, "%.*g", digits, real);
        if (strtod(out->data + start, NULL) == real)
            return;
    }
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    if (at == end)
        return true;
    if ((*at++ | 0x20) != 'e')
        return false;
    if (end - at > 1 && *at == '+' && char_is_digit(at[1]))
        at++;
    return integer_parse(at, (size_t)(end - at), exponent) && *exponent <= LARGEST_EXPONENT &&
           *exponent >= -LARGEST_EXPONENT;
}

bool decimal_parse(const char *text, size_t size, Decimal *decimal)
{
    const char *at = text;
    const char *const end = text + size;
    bool after_point = false;
    bool any_digit = false;
    size_t seen = 0;

    *decimal = (Decimal){.negative = size > 0 && *at == '-'};
    if (size > 0 && (*at == '-' || *at == '+'))
        at++;
    for (; at < end && (char_is_digit(*at) || (*at == '.' && !after_point)); at++) {
        if (*at == '.') {
            after_point = true;
            continue;
        }
        any_digit = true;
        if (!decimal->digits && *at == '0') {
            decimal->point -= after_point;
            continue;
        }
        if (!decimal->digits)
            decimal->digits = at;
        decimal->point += !after_point;
        seen++;
        if (*at != '0')
            decimal->count = seen;
    }

    int64_t exponent = 0;
    if (!any_digit || !parse_exponent(at, end, &exponent))
        return false;
    decimal->point = decimal->count > 0 ? decimal->point + exponent : 0;
    return true;
}

void decimal_format(Buffer *out, const Decimal *decimal)
{
    if (decimal->count == 0) {
        buffer_add_char(out, '0');
        return;
    }
    if (decimal->negative)
        buffer_add_char(out, '-');
    if (decimal->point <= 0)
        buffer_add_char(out, '0');

    const char *digit = decimal->digits;
    const int64_t count = (int64_t)decimal->count;
    for (int64_t i = decimal->point < 0 ? decimal->point : 0; i < count || i < decimal->point; i++) {
        if (i == decimal->point)
            buffer_add_char(out, '.');
        if (i < 0 || i >= count) {
            buffer_add_char(out, '0');
            continue;
        }
        digit += *digit == '.';
        buffer_add_char(out, *digit++);
    }
}

int64_t decimal_scale(const Decimal *decimal)
{
    return (int64_t)decimal->count - decimal->point;
}

bool decimal_to_integer(const Decimal *decimal, int64_t *integer)
{
    if (decimal_scale(decimal) > 0 || decimal->point > INTEGER_DIGITS)
        return false;
    Buffer text = {0};
    decimal_format(&text, decimal);
    const bool fits = integer_parse(text.data, text.size, integer);
    buffer_free(&text);
    return fits;
}

static bool short_decimal_to_real(const Decimal *decimal, double *real)
{
    const int64_t scale = decimal_scale(decimal);
    if (FLT_EVAL_METHOD != 0 || decimal->count == 0 || decimal->count > DBL_DIG || scale < 0 ||
        scale >= (int64_t)COUNT_OF(POWERS_OF_TEN))
        return false;
    int64_t digits = 0;
    const char *digit = decimal->digits;
    for (size_t i = 0; i < decimal->count; i++) {
        digit += *digit == '.';
        digits = digits * 10 + (*digit++ - '0');
    }
    *real = (double)(decimal->negative ? -digits : digits) / POWERS_OF_TEN[scale];
    return true;
}

bool decimal_to_real(const Decimal *decimal, double *real)
{
    if (short_decimal_to_real(decimal, real))
        return true;
    if (decimal->count > DBL_DECIMAL_DIG)
        return false;
    Buffer text = {0};
    decimal_format(&text, decimal);
    *real = strtod(text.data, NULL);

    bool exact = decimal->count <= DBL_DIG && isnormal(*real);
    if (!exact) {
        Buffer shortest = {0};
        Buffer again = {0};
        Decimal printed;
        real_format(&shortest, *real);
        if (decimal_parse(shortest.data, shortest.size, &printed))
            decimal_format(&again, &printed);
        exact = text_equal(text.data, again.data);
        buffer_free(&shortest);
        buffer_free(&again);
    }
    buffer_free(&text);
    return exact;
}

bool special_number_parse(const char *text, size_t size, double *real)
{
    static const struct {
        const char *text;
        double real;
    } specials[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};

    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (size == strlen(specials[i].text) && memcmp(text, specials[i].text, size) == 0) {
            *real = specials[i].real;
            return true;
        }
    }
    return false;
}
