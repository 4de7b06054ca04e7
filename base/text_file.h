/* Reads the small text files that people write: scripts, dpr.conf and password files. */
#ifndef DPR_BASE_TEXT_FILE_H
#define DPR_BASE_TEXT_FILE_H

#include "base/error.h"

/* A NULL path is standard input. Stops soon after `limit` bytes. On failure errno says why. */
MUST_CHECK bool text_file_read(const char *path, size_t limit, Buffer *bytes);
/*
 * Adds a file's text to `out`: converted from UTF-16 if a byte-order mark says so, without the mark, and with
 * LF for CR and CRLF. An error has the message `id`, and calls the file `name`.
 */
MUST_CHECK bool text_file_decode(const char *name, const char *data, size_t size, Buffer *out, MessageId id,
                                 Error *error);

#endif
