#include "base/text_file.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool text_file_read(const char *path, size_t limit, Buffer *bytes)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    if (!file)
        return false;
    while (bytes->size <= limit && !feof(file) && !ferror(file))
        buffer_advance(bytes, fread(buffer_reserve(bytes, BUFSIZ), 1, BUFSIZ, file));
    const bool ok = !ferror(file);
    const int cause = errno;
    if (path)
        fclose(file);
    errno = cause;
    return ok;
}

bool text_file_is_wide(const char *data, size_t size)
{
    return size >= 2 && (memcmp(data, "\xFF\xFE", 2) == 0 || memcmp(data, "\xFE\xFF", 2) == 0);
}

void text_file_decode(Buffer *out, const char *data, size_t size)
{
    const size_t mark = size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    size_t kept = out->size;
    const size_t start = kept;
    if (text_file_is_wide(data, size))
        utf8_from_utf16(out, data + 2, size - 2, *data == '\xFE');
    else
        buffer_append(out, data + mark, size - mark);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] != '\r')
            out->data[kept++] = out->data[i];
        else if (out->data[i + 1] != '\n')
            out->data[kept++] = '\n';
    }
    /* DOS, and some transfers from IBM i, end a file with Ctrl-Z. */
    buffer_truncate(out, kept - (kept > start && out->data[kept - 1] == '\x1A'));
}
