/* Users' text as it may be shown: on one line, and with nothing in it that a terminal would obey. */
#ifndef DPR_CLI_DISPLAY_H
#define DPR_CLI_DISPLAY_H

#include "base/text.h"

typedef enum Escaping {
    ESCAPE_LINE,      /* control characters and bytes that are no UTF-8 become \t, \n, \r or \xHH */
    ESCAPE_PARAGRAPH, /* the same, but tabs and line feeds stay */
    ESCAPE_FIELD      /* as a line, and a backslash is doubled, so that a program can undo it all */
} Escaping;

void display_escape(Buffer *out, const char *data, size_t size, Escaping escaping);

/* Of escaped text, in a terminal's columns. */
size_t display_width(const char *text);
/* The size of the longest start of it that fits so many columns. */
size_t display_prefix(const char *text, size_t columns);

#endif
