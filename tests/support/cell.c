#include "tests/support/engine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void write_null(FILE *rows)
{
    fputs("<null>", rows);
}

void write_text(FILE *rows, const char *value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)value[i];
        if (c < ' ' || strchr("<|;", c))
            fprintf(rows, "<%02x>", c);
        else
            putc(c, rows);
    }
}

void write_bytes(FILE *rows, const unsigned char *value, size_t size)
{
    fputs("<x", rows);
    for (size_t i = 0; i < size; i++)
        fprintf(rows, "%02x", value[i]);
    putc('>', rows);
}

/* The fewest digits that name this double alone, so that it also equals the decimal that it was made from. */
void write_double(FILE *rows, double value)
{
    char digits[32] = "NaN";
    for (int precision = 15; precision <= 17 && !isnan(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    fputs(digits, rows);
}
