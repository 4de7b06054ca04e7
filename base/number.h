/* Numbers as text, exactly. dpr never leaves the C locale, so the decimal point is a point. */
#ifndef DPR_BASE_NUMBER_H
#define DPR_BASE_NUMBER_H

#include "base/buffer.h"

/* An optional minus and digits, within 64 bits, and nothing else. */
MUST_CHECK bool integer_parse(const char *text, size_t size, int64_t *integer);
void integer_format(Buffer *out, int64_t integer);

/* The fewest digits that read back as the same bits; NaN, Infinity or -Infinity otherwise. */
void real_format(Buffer *out, double real);
/*
 * A fast path of real_format() for most numbers of up to 15 digits. Otherwise adds nothing and returns false.
 */
MUST_CHECK bool real_format_short(Buffer *out, double real);
/* A finite number in at least 17 digits and with an exponent, which reads back as the same bits. */
void real_format_scientific(Buffer *out, double real);

/* A decimal of any length, as 0.DIGITS times ten to the power of `point`. It points into the parsed text. */
typedef struct Decimal {
    bool negative;
    const char *digits; /* the first that is not zero; the text's decimal point may be among them */
    size_t count;       /* up to the last that is not zero; 0 for zero */
    int64_t point;
} Decimal;

/* [sign] digits [. digits] [e [sign] digits] */
MUST_CHECK bool decimal_parse(const char *text, size_t size, Decimal *decimal);
/* Without an exponent, and without needless zeros: equal numbers get equal text. */
void decimal_format(Buffer *out, const Decimal *decimal);
/* How many digits it needs after the point. Negative where it ends in zeros before the point. */
int64_t decimal_scale(const Decimal *decimal);
MUST_CHECK bool decimal_to_integer(const Decimal *decimal, int64_t *integer);
/* Succeeds where the double prints as the same number again. */
MUST_CHECK bool decimal_to_real(const Decimal *decimal, double *real);

/* NaN, Infinity and -Infinity, in exactly these spellings. */
MUST_CHECK bool special_number_parse(const char *text, size_t size, double *real);

#endif
