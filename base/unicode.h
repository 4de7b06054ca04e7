/*
 * UTF-8 and UTF-16, on top of libunistring.
 *
 * A database in UTF-16 can store half of a surrogate pair, which is not Unicode text. The conversions keep it
 * as three bytes in the pattern of UTF-8 (known as WTF-8), so that it converts back unchanged. Such a string
 * is not valid UTF-8, and a target that needs valid text refuses it.
 */
#ifndef DPR_BASE_UNICODE_H
#define DPR_BASE_UNICODE_H

#include "base/buffer.h"

bool utf8_is_valid(const char *data, size_t size);
/* The number of characters. In invalid text, the number of bytes that are not continuation bytes. */
size_t utf8_length(const char *data, size_t size);
/* The size of the longest start of `text` that has at most `limit` bytes and splits no character. */
size_t utf8_prefix(const char *text, size_t limit);
/* Returns the size of the first character. Returns 0, with `*code` 0, if `data` starts with no valid one. */
size_t utf8_decode(const char *data, size_t size, uint32_t *code);
void utf8_add(Buffer *out, uint32_t code);

/* An odd last byte is ignored. */
void utf8_from_utf16(Buffer *out, const char *data, size_t size, bool big_endian);
/* A byte that is not UTF-8 becomes U+FFFD, so check a value before converting it. */
void utf16_from_utf8(Buffer *out, const char *data, size_t size, bool big_endian);

#endif
