/* Small files that people write, as their editors save them. */
#ifndef DPR_BASE_TEXT_FILE_H
#define DPR_BASE_TEXT_FILE_H

#include "base/buffer.h"

/* NULL is standard input. Stops soon after `limit` bytes. On failure errno says why. */
MUST_CHECK bool text_file_read(const char *path, size_t limit, Buffer *bytes);
/* Whether a file starts with a byte-order mark of UTF-16. */
bool text_file_is_wide(const char *data, size_t size);
/* A file's text without a byte-order mark, with a line feed alone at each line's end, and not in UTF-16. */
void text_file_decode(Buffer *out, const char *data, size_t size);

#endif
