#include "base/unicode.h"

#include <unistr.h>

enum {
    FIRST_NON_ASCII = 0x80,
    FIRST_SURROGATE = 0xD800,
    REPLACEMENT = 0xFFFD,
    LONGEST_UTF8 = 4,
    SURROGATE_SIZE = 3, /* in WTF-8 */
    /* libunistring refuses a surrogate, so it is converted as the character this much higher, whose UTF-8
     * differs only by one in the first byte. */
    SURROGATE_SHIFT = 0x1000,
    SURROGATE_LEAD = 0xED
};

/* Most values are ASCII, and this skips eight bytes at a time where u8_check() takes one. */
static size_t ascii_prefix(const char *data, size_t size)
{
    size_t length = 0;
    for (uint64_t word = 0; size - length >= sizeof word; length += sizeof word) {
        memcpy(&word, data + length, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (length < size && (unsigned char)data[length] < FIRST_NON_ASCII)
        length++;
    return length;
}

bool utf8_is_valid(const char *data, size_t size)
{
    const size_t ascii = ascii_prefix(data, size);
    return ascii == size || !u8_check((const uint8_t *)data + ascii, size - ascii);
}

static bool is_continuation(char c)
{
    return (c & 0xC0) == 0x80;
}

/* u8_mbsnlen() would count each byte of a raw character (see encoding.h), and so refuse a value that fits. */
size_t utf8_length(const char *data, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        length += !is_continuation(data[i]);
    return length;
}

size_t utf8_prefix(const char *text, size_t limit)
{
    size_t size = strnlen(text, limit);
    while (size > 0 && is_continuation(text[size]))
        size--;
    return size;
}

size_t utf8_decode(const char *data, size_t size, uint32_t *code)
{
    if (size > 0 && (unsigned char)*data < FIRST_NON_ASCII) {
        *code = (unsigned char)*data;
        return 1;
    }
    const int length = size > 0 ? u8_mbtoucr(code, (const uint8_t *)data, size) : 0;
    if (length > 0)
        return (size_t)length;
    *code = 0;
    return 0;
}

/* Writes up to LONGEST_UTF8 bytes, and returns how many. */
static size_t put_utf8(uint8_t *at, uint32_t code)
{
    const int size = u8_uctomb(at, code, LONGEST_UTF8);
    if (size > 0)
        return (size_t)size;
    u8_uctomb(at, code + SURROGATE_SHIFT, LONGEST_UTF8);
    *at = SURROGATE_LEAD;
    return SURROGATE_SIZE;
}

void utf8_add(Buffer *out, uint32_t code)
{
    buffer_advance(out, put_utf8((uint8_t *)buffer_reserve(out, LONGEST_UTF8), code));
}

static uint16_t get_unit(const char *at, bool big_endian)
{
    return (uint16_t)((unsigned char)at[!big_endian] << 8 | (unsigned char)at[big_endian]);
}

void utf8_from_utf16(Buffer *out, const char *data, size_t size, bool big_endian)
{
    uint8_t *utf8 = (uint8_t *)buffer_reserve(out, size / 2 * SURROGATE_SIZE + LONGEST_UTF8);
    size_t written = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        ucs4_t code = get_unit(data + i, big_endian);
        if (code < FIRST_NON_ASCII) {
            utf8[written++] = (uint8_t)code;
            continue;
        }
        if (code >= FIRST_SURROGATE && i + 3 < size) {
            const uint16_t pair[] = {(uint16_t)code, get_unit(data + i + 2, big_endian)};
            if (u16_mbtoucr(&code, pair, 2) == 2)
                i += 2;
            else
                code = pair[0];
        }
        written += put_utf8(utf8 + written, code);
    }
    buffer_advance(out, written);
}

/* As utf8_decode(), but reads a lone surrogate too, and takes one byte of anything else as U+FFFD. */
static size_t decode_wtf8(const char *data, size_t size, uint32_t *code)
{
    const size_t length = utf8_decode(data, size, code);
    if (length > 0)
        return length;
    if (size >= SURROGATE_SIZE && (unsigned char)*data == SURROGATE_LEAD) {
        const uint8_t shifted[] = {SURROGATE_LEAD + 1, (uint8_t)data[1], (uint8_t)data[2]};
        if (u8_mbtoucr(code, shifted, sizeof shifted) > 0) {
            *code -= SURROGATE_SHIFT;
            return SURROGATE_SIZE;
        }
    }
    *code = REPLACEMENT;
    return 1;
}

void utf16_from_utf8(Buffer *out, const char *data, size_t size, bool big_endian)
{
    char *utf16 = buffer_reserve(out, 2 * size);
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        uint32_t code = (unsigned char)data[at];
        at += code < FIRST_NON_ASCII ? 1 : decode_wtf8(data + at, size - at, &code);
        uint16_t units[2] = {(uint16_t)code};
        const int count = code > UINT16_MAX ? u16_uctomb(units, code, 2) : 1;
        for (int i = 0; i < count; i++, written += 2) {
            utf16[written + !big_endian] = (char)(units[i] >> 8);
            utf16[written + big_endian] = (char)(units[i] & 0xFF);
        }
    }
    buffer_advance(out, written);
}
