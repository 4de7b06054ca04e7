#include "cli/output/display.h"

#include <string.h>
#include <uniwidth.h>

typedef struct CodeRange {
    uint32_t first;
    uint32_t last;
} CodeRange;

/* Control characters, line separators and bidirectional overrides. */
static const CodeRange controls[] = {{0, 0x1F}, {0x7F, 0x9F}, {0x2028, 0x202E}, {0x2066, 0x2069}};

static bool is_among(uint32_t code, const CodeRange *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return false;
}

/* Returns the character's size. A byte that is not UTF-8 reads as NUL, so that it is escaped. */
static size_t decode(const char *data, size_t left, uint32_t *code)
{
    *code = (unsigned char)*data;
    const size_t size = *code <= '~' ? 1 : utf8_decode(data, left, code);
    return size > 0 ? size : 1;
}

static bool needs_escape(uint32_t code, Escaping escaping)
{
    if (code == '\\')
        return escaping == ESCAPE_FIELD;
    if (code == '\n' || code == '\t')
        return escaping != ESCAPE_PARAGRAPH;
    return (code < ' ' || code > '~') && is_among(code, controls, COUNT_OF(controls));
}

static void add_escaped(Buffer *out, char byte)
{
    static const char plain[] = "\\\t\n\r";
    static const char letters[] = "\\tnr";
    const char *known = byte ? strchr(plain, byte) : NULL;
    if (known)
        buffer_format(out, "\\%c", letters[known - plain]);
    else
        buffer_format(out, "\\x%02x", (unsigned char)byte);
}

void display_escape(Buffer *out, const char *data, size_t size, Escaping escaping)
{
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        const size_t end = at + decode(data + at, size - at, &code);
        if (needs_escape(code, escaping)) {
            buffer_append(out, data + copied, at - copied);
            for (copied = at; copied < end; copied++)
                add_escaped(out, data[copied]);
        }
        at = end;
    }
    buffer_append(out, data + copied, size - copied);
}

static size_t measure(const char *text, size_t most, size_t *columns)
{
    const size_t size = strlen(text);
    size_t at = 0;
    for (*columns = 0; at < size;) {
        uint32_t code = 0;
        const size_t bytes = decode(text + at, size - at, &code);
        const int known = code <= '~' ? 1 : uc_width(code, "UTF-8");
        const size_t width = known < 0 ? 1 : (size_t)known;
        if (*columns + width > most)
            break;
        *columns += width;
        at += bytes;
    }
    return at;
}

size_t display_width(const char *text)
{
    size_t columns = 0;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t display_prefix(const char *text, size_t columns)
{
    size_t used = 0;
    return measure(text, columns, &used);
}
