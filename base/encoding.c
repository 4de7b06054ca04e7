#include "base/encoding.h"

#include "base/text.h"

#include <stdlib.h>
#include <unistr.h>

enum {
    HIGH_BIT = 0x80,
    RAW_MARKER = 0xF8, /* plus the number of stored bytes */
    RAW_HEAD = 2,
    LONGEST_CHARACTER = 4,
    REPLACEMENT = 0xFFFD,
    HIGH_SURROGATE = 0xD800,
    ESCAPE_SIZE = 6
};

/* One character of a converted text: a Unicode character or pair, a raw character, or an invalid byte. */
typedef struct Piece {
    size_t size;
    uint64_t stored; /* 0 where the encoding lacks it */
    uint32_t code;   /* of its first character; 0 where it is raw or invalid */
} Piece;

static bool is_high(char byte)
{
    return (unsigned char)byte >= HIGH_BIT;
}

static size_t ascii_span(const char *data, size_t size)
{
    size_t span = 0;
    while (span < size && !is_high(data[span]))
        span++;
    return span;
}

static uint64_t number_of(const char *data, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)data[i];
    return number;
}

static size_t size_of(uint64_t number)
{
    size_t size = 0;
    for (; number > 0; number >>= 8)
        size++;
    return size;
}

static void add_bytes(Buffer *out, uint64_t number)
{
    for (size_t i = size_of(number); i-- > 0;)
        buffer_add_char(out, (char)(number >> 8 * i & 0xFF));
}

static int compare_stored(const void *a, const void *b)
{
    const Character *first = a;
    const Character *second = b;
    return (first->stored > second->stored) - (first->stored < second->stored);
}

static int compare_unicode(const void *a, const void *b)
{
    const Character *first = a;
    const Character *second = b;
    return (first->unicode > second->unicode) - (first->unicode < second->unicode);
}

static const Character *find(const CharacterList *list, Character wanted,
                             int (*compare)(const void *, const void *))
{
    return list->count > 0 ? bsearch(&wanted, list->items, list->count, sizeof wanted, compare) : NULL;
}

static const Character *find_stored(const ServerEncoding *encoding, uint64_t stored)
{
    return find(&encoding->by_stored, (Character){.stored = stored}, compare_stored);
}

static const Character *find_unicode(const ServerEncoding *encoding, uint64_t unicode)
{
    return find(&encoding->by_unicode, (Character){.unicode = unicode}, compare_unicode);
}

void encoding_index(ServerEncoding *encoding, Arena *arena)
{
    const CharacterList *all = &encoding->by_stored;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].exact)
            *LIST_PUSH(arena, encoding->by_unicode) = all->items[i];
    if (encoding->by_unicode.count == 0)
        return;
    qsort(all->items, all->count, sizeof(Character), compare_stored);
    qsort(encoding->by_unicode.items, encoding->by_unicode.count, sizeof(Character), compare_unicode);
}

bool encoding_equal(const ServerEncoding *a, const ServerEncoding *b)
{
    return a == b || (a && b && text_equal(a->name, b->name));
}

bool encoding_converts(const ServerEncoding *encoding)
{
    return encoding && !encoding->is_bytes;
}

/* Some encodings have one character for two of Unicode's, such as a letter and its accent. */
static Piece read_piece(const ServerEncoding *encoding, const char *data, size_t left)
{
    uint32_t code = 0;
    const size_t size = utf8_decode(data, left, &code);
    if (size == 0) {
        const size_t raw = (unsigned char)*data > RAW_MARKER ? (size_t)(unsigned char)*data - RAW_MARKER : 0;
        if (raw == 0 || raw > LONGEST_CHARACTER || RAW_HEAD + raw > left)
            return (Piece){.size = 1};
        const bool own = (unsigned char)data[1] == HIGH_BIT + encoding->number;
        for (size_t i = 1; i < RAW_HEAD + raw; i++)
            if (!is_high(data[i]))
                return (Piece){.size = 1};
        return (Piece){RAW_HEAD + raw, own ? number_of(data + RAW_HEAD, raw) : 0, 0};
    }
    uint32_t second = 0;
    const size_t next =
        size < left && is_high(data[size]) ? utf8_decode(data + size, left - size, &second) : 0;
    const Character *pair = next > 0 ? find_unicode(encoding, number_of(data, size + next)) : NULL;
    const Character *found = pair ? pair : find_unicode(encoding, number_of(data, size));
    return (Piece){pair ? size + next : size, found ? found->stored : 0, code};
}

/* Two characters must not become the Unicode of a third. */
static bool would_merge(const ServerEncoding *encoding, const Character *first, const Character *second)
{
    const size_t size = size_of(second->unicode);
    return first && size_of(first->unicode) + size <= sizeof first->unicode &&
           find_unicode(encoding, first->unicode << 8 * size | second->unicode);
}

Value encoding_decode(const ServerEncoding *encoding, Value stored, Arena *arena)
{
    if (!encoding_converts(encoding) || ascii_span(stored.data, stored.size) == stored.size)
        return stored;
    Buffer text = {0};
    const Character *previous = NULL;
    for (size_t at = 0, size = 0; at < stored.size; at += size) {
        const char *data = stored.data + at;
        size = ascii_span(data, stored.size - at);
        if (size > 0) {
            buffer_append(&text, data, size);
            previous = NULL;
            continue;
        }
        const size_t wanted = encoding->sizes[(unsigned char)*data - HIGH_BIT];
        for (size = 1; size < wanted && at + size < stored.size && is_high(data[size]);)
            size++;
        const Character *found = find_stored(encoding, number_of(data, size));
        previous = found && found->exact && !would_merge(encoding, previous, found) ? found : NULL;
        if (previous) {
            add_bytes(&text, previous->unicode);
        } else {
            buffer_add_char(&text, (char)(RAW_MARKER + size));
            buffer_add_char(&text, (char)(HIGH_BIT + encoding->number));
            buffer_append(&text, data, size);
        }
    }
    return value_finish_text(&text, arena);
}

/* Appends the output for one non-ASCII piece. Returns false to stop there. */
typedef bool Rewriter(const ServerEncoding *encoding, const char *data, Piece piece, Buffer *out);

/* Returns the piece at which the rewriter stopped, or a piece of size 0 if it did not. */
static Piece rewrite(const ServerEncoding *encoding, Rewriter *rewriter, Value *text, Arena *arena)
{
    if (!encoding_converts(encoding) || ascii_span(text->data, text->size) == text->size)
        return (Piece){0};
    Buffer out = {0};
    for (size_t at = 0; at < text->size;) {
        const size_t plain = ascii_span(text->data + at, text->size - at);
        buffer_append(&out, text->data + at, plain);
        at += plain;
        if (at == text->size)
            break;
        const Piece piece = read_piece(encoding, text->data + at, text->size - at);
        if (!rewriter(encoding, text->data + at, piece, &out)) {
            buffer_free(&out);
            return piece;
        }
        at += piece.size;
    }
    *text = value_finish_text(&out, arena);
    return (Piece){0};
}

static bool add_stored(const ServerEncoding *encoding, const char *data, Piece piece, Buffer *out)
{
    (void)encoding;
    (void)data;
    add_bytes(out, piece.stored);
    return piece.stored != 0;
}

const char *encoding_encode(const ServerEncoding *encoding, Value *text, Arena *arena)
{
    const Piece lacking = rewrite(encoding, add_stored, text, arena);
    if (lacking.size == 0)
        return NULL;
    return lacking.code ? arena_format(arena, "has the character U+%04X, which %s cannot hold", lacking.code,
                                       encoding->name)
                        : arena_format(arena, "has bytes that are no character of %s", encoding->name);
}

static bool read_escape(const char *at, char *unit)
{
    return text_starts(at, "\\u") && strnlen(at, ESCAPE_SIZE) == ESCAPE_SIZE && hex_decode(at + 2, 4, unit);
}

/* A server that keeps JSON as a document stores the characters that its escapes stand for. */
static Value unescape_json(const Value *text, Arena *arena)
{
    Buffer out = {0};
    for (size_t at = 0; at < text->size;) {
        char units[4];
        size_t size = 0;
        if (read_escape(text->data + at, units))
            size = ((unsigned char)units[0] & 0xFC) == HIGH_SURROGATE >> 8 &&
                           read_escape(text->data + at + ESCAPE_SIZE, units + 2)
                       ? 4
                       : 2;
        if (size > 0) {
            utf8_from_utf16(&out, units, size, true);
            at += size / 2 * ESCAPE_SIZE;
            continue;
        }
        size = text->data[at] == '\\' && at + 1 < text->size ? 2 : 1;
        buffer_append(&out, text->data + at, size);
        at += size;
    }
    return value_finish_text(&out, arena);
}

static bool has_too_many_bytes(const Type *column, const Value *text)
{
    size_t size = text->size;
    while (column->padded && size > 0 && text->data[size - 1] == ' ')
        size--;
    return column->kind == TYPE_TEXT && column->length > 0 && size > (size_t)column->length;
}

const char *encoding_check(const ServerEncoding *from, const ServerEncoding *to, const Type *column,
                           const Value *text, Arena *arena)
{
    const bool same = encoding_equal(from, to);
    if (from && !same && !utf8_is_valid(text->data, text->size))
        return from->is_bytes
                   ? arena_format(arena, "is not valid UTF-8, and the source's encoding is %s", from->name)
                   : arena_format(arena, "has a character of %s that does not convert exactly to Unicode",
                                  from->name);
    if (!encoding_converts(to))
        return to && has_too_many_bytes(column, text)
                   ? arena_format(arena, "is too long where %s counts bytes", to->name)
                   : NULL;
    Value stored = column->normalised ? unescape_json(text, arena) : *text;
    /* The message leaves the character out, so that reports can group all such values under one cause. */
    return rewrite(to, add_stored, &stored, arena).size > 0
               ? arena_format(arena, "has a character that %s cannot hold", to->name)
               : NULL;
}

Value encoding_show(const ServerEncoding *encoding, Value text, Arena *arena)
{
    if (encoding && text.class == VALUE_TEXT && !utf8_is_valid(text.data, text.size))
        rewrite(encoding, add_stored, &text, arena);
    return text;
}

static bool add_approximate(const ServerEncoding *encoding, const char *data, Piece piece, Buffer *out)
{
    const Character *near = piece.code ? NULL : find_stored(encoding, piece.stored);
    if (piece.code)
        buffer_append(out, data, piece.size);
    else if (near)
        add_bytes(out, near->unicode);
    else
        utf8_add(out, REPLACEMENT);
    return true;
}

Value encoding_approximate(const ServerEncoding *encoding, Value text, Arena *arena)
{
    rewrite(encoding, add_approximate, &text, arena);
    return text;
}

static bool add_substitute(const ServerEncoding *encoding, const char *data, Piece piece, Buffer *out)
{
    (void)encoding;
    buffer_append(out, piece.stored ? data : "?", piece.stored ? piece.size : 1);
    return true;
}

Value encoding_substitute(const ServerEncoding *encoding, Value text, Arena *arena)
{
    rewrite(encoding, add_substitute, &text, arena);
    return text;
}

static bool add_escape(const ServerEncoding *encoding, const char *data, Piece piece, Buffer *out)
{
    (void)encoding;
    const uint32_t code = piece.code ? piece.code : REPLACEMENT;
    uint16_t units[2];
    if (piece.stored)
        buffer_append(out, data, piece.size);
    else
        for (int i = 0, count = u16_uctomb(units, code, 2); i < count; i++)
            buffer_format(out, "\\u%04X", units[i]);
    return true;
}

const char *encoding_escape(const ServerEncoding *encoding, const char *text, Arena *arena)
{
    if (!text)
        return NULL;
    Value escaped = value_string(text);
    rewrite(encoding, add_escape, &escaped, arena);
    return escaped.data;
}
