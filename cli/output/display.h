/* Escapes users' text so that it cannot control a terminal, and measures its width. */
#ifndef DPR_CLI_OUTPUT_DISPLAY_H
#define DPR_CLI_OUTPUT_DISPLAY_H

#include "base/text.h"

typedef enum Escaping {
    ESCAPE_LINE,      /* control characters and bytes that are not UTF-8 become \t, \n, \r or \xHH */
    ESCAPE_PARAGRAPH, /* the same, but tabs and line feeds stay */
    ESCAPE_FIELD      /* as a line, and a backslash is doubled, so that a program can undo it all */
} Escaping;

void display_escape(Buffer *out, const char *data, size_t size, Escaping escaping);

/* The width of escaped text, in terminal columns. */
size_t display_width(const char *text);
/* The size in bytes of the longest prefix that fits in `columns`. */
size_t display_prefix(const char *text, size_t columns);

#endif
