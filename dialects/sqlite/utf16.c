/*
 * Text for a file in UTF-16. SQLite's own conversion puts U+FFFD in the place of U+FFFE, U+FFFF, a lone
 * surrogate and any byte that is no UTF-8. So text that has one of the first three is bound as a blob in the
 * file's encoding, and the last is refused. Within dpr a lone surrogate is its three bytes in UTF-8's
 * pattern.
 */
#include "dialects/sqlite/sqlite.h"

#include <string.h>

unsigned sqlite_encoding_traits(const Session *session)
{
    return session->codec == &sqlite_utf16le_codec   ? TRAIT_UTF16LE
           : session->codec == &sqlite_utf16be_codec ? TRAIT_UTF16BE
                                                     : 0;
}

bool sqlite_utf16_needs_bytes(const Column *column, const Value *value)
{
    if (!(column->traits & (TRAIT_UTF16LE | TRAIT_UTF16BE)) || value->class != VALUE_TEXT)
        return false;
    for (size_t i = 0; i + 2 < value->size; i++)
        if (memcmp(value->data + i, "\xEF\xBF", 2) == 0 && (unsigned char)value->data[i + 2] >= 0xBE)
            return true;
    return !utf8_is_valid(value->data, value->size);
}

bool sqlite_utf16_holds(const Value *text)
{
    Buffer wide = {0};
    Buffer back = {0};
    utf16_from_utf8(&wide, text->data, text->size, false);
    utf8_from_utf16(&back, buffer_text(&wide), wide.size, false);
    const bool same = back.size == text->size && memcmp(buffer_text(&back), text->data, back.size) == 0;
    buffer_free(&wide);
    buffer_free(&back);
    return same;
}

Value sqlite_utf16_bytes(const Column *column, const Value *text, Arena *arena)
{
    Buffer wide = {0};
    utf16_from_utf8(&wide, text->data, text->size, column->traits & TRAIT_UTF16BE);
    const size_t size = wide.size;
    return value_bytes(buffer_finish(&wide, arena), size);
}
