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

static bool starts_with(const char *data, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(data, mark, strlen(mark)) == 0;
}

bool text_file_decode(const char *name, const char *data, size_t size, Buffer *out, MessageId id,
                      Error *error)
{
    const size_t start = out->size;
    const bool big_endian = starts_with(data, size, "\xFE\xFF");
    if (big_endian || starts_with(data, size, "\xFF\xFE")) {
        if (size % 2 != 0)
            return FAIL(error, id, "%s is in UTF-16, and ends in the middle of a character", name);
        utf8_from_utf16(out, data + 2, size - 2, big_endian);
    } else {
        const size_t mark = starts_with(data, size, "\xEF\xBB\xBF") ? 3 : 0;
        buffer_append(out, data + mark, size - mark);
    }

    size_t kept = start;
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] != '\r')
            out->data[kept++] = out->data[i];
        else if (out->data[i + 1] != '\n')
            out->data[kept++] = '\n';
    }
    /* DOS, and some transfers from IBM i, end a file with Ctrl-Z. */
    buffer_truncate(out, kept - (kept > start && out->data[kept - 1] == '\x1A'));
    return true;
}
