/*
 * Reads and checks text in any character set. The server substitutes '?' or U+FFFD for what it cannot
 * convert, and maps some different byte sequences to one character, with at most a warning. So a text counts
 * as converted only if converting it back gives the original. Any other is read as its stored bytes, which
 * only a column of the same character set accepts.
 */
#include "dialects/mariadb/mariadb.h"

#include "base/convert.h"

#include <limits.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "_utf8mb4 x'efbfbd'"

enum {
    BASIC_PLANE = 0x10000, /* no set but Unicode's own has a character beyond it */
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    REPLACEMENT = 0xFFFD,
    REPERTOIRE_BYTES = BASIC_PLANE / CHAR_BIT
};

static const char MISSING_CHARACTER[] = "has a character that the column's character set lacks";

static bool is_unicode(const char *charset)
{
    return text_starts(charset, "utf") || text_starts(charset, "ucs");
}

static const char *charset_of(const char *collation, Arena *arena)
{
    return arena_copy(arena, collation, strcspn(collation, "_"));
}

/* All of latin1 and UTF-16 converts exactly. Surrogates in UTF-8 stay as they are, and show in the result. */
const char *mariadb_encoding(const char *collation, Arena *arena)
{
    const bool exact = text_starts(collation, "utf8") || text_starts(collation, "utf16") ||
                       text_starts(collation, "latin1_");
    return exact ? NULL : charset_of(collation, arena);
}

/* ---- Reading ---- */

/*
 * The text in UTF-8, with U+FFFD where the server would put '?'. Its real question marks are escaped during
 * the conversion.
 */
static const char *nearest_text(const char *sql, Arena *arena)
{
    return arena_format(arena,
                        "replace(replace(replace(CONVERT(replace(replace((%s), 'Q', 'Qq'), '?', 'Qm')"
                        " USING utf8mb4), '?', " REPLACEMENT_CHARACTER "), 'Qm', '?'), 'Qq', 'Q')",
                        sql);
}

/*
 * Stored bytes are returned after the prefix x'ff00', which no UTF-8 text starts with. A function whose
 * result would exceed max_allowed_packet gives NULL; x'ff' alone reports that.
 */
const char *mariadb_select_encoded(const Field *field, Arena *arena)
{
    const char *charset = field->type.encoding;
    const char *stored = arena_format(arena, "CONVERT((%s) USING binary)", field->sql);
    if (field->cast.type.kind == TYPE_BYTES)
        return arena_format(arena, "IF(%s IS NULL, NULL, ifnull(concat(x'ff00', %s), x'ff'))", stored,
                            stored);

    /* UTF-16 is the one Unicode set that has no room for a surrogate. */
    const char *text = arena_format(arena, "CONVERT((%s) USING utf8mb4)", field->sql);
    const char *exact =
        is_unicode(charset)
            ? arena_format(arena, "CONVERT(CONVERT(CONVERT((%s) USING utf16) USING %s) USING binary) <=> %s",
                           field->sql, charset, stored)
            : arena_format(arena,
                           "CONVERT(CONVERT(%s USING %s) USING binary) <=> %s"
                           " AND ifnull(locate(x'efbfbd', CONVERT(%s USING binary)), 0) = 0",
                           text, charset, stored, text);
    const char *otherwise =
        field->cast.type.kind == TYPE_TEXT
            ? arena_format(arena, "CONVERT(%s USING binary)", nearest_text(field->sql, arena))
            : arena_format(arena, "concat(x'ff00', %s)", stored);
    return arena_format(arena, "IF(%s, CONVERT(%s USING binary), ifnull(%s, x'ff'))", exact, text, otherwise);
}

bool mariadb_decode_text(const Type *type, const Value *given, Value *value, Arena *arena)
{
    const size_t mark = type->encoding && given->size > 0 && *given->data == '\xff' ? 2 : 0;
    if (given->size < mark)
        return false;
    *value = value_text(arena_copy(arena, given->data + mark, given->size - mark), given->size - mark);
    if (mark > 0 || !utf8_is_valid(value->data, value->size))
        value->class = VALUE_BYTES;
    return true;
}

/* ---- Writing ---- */

static unsigned unit_at(const char *utf16, size_t at)
{
    return (unsigned)(unsigned char)utf16[at] << CHAR_BIT | (unsigned char)utf16[at + 1];
}

/*
 * Adds to the repertoire each of the characters, given in UTF-16, that survives a round trip through the
 * character set.
 */
static bool try_characters(Session *session, const char *charset, const char *characters, size_t size,
                           unsigned char *repertoire, Error *error)
{
    Arena arena = {0};
    Buffer hex = {0};
    Rows rows;
    hex_encode(&hex, characters, size);
    const bool ok =
        session_query(session, &arena, &rows, error,
                      "SELECT CONVERT(CONVERT(CONVERT(_utf16 x'%s' USING %s) USING utf16) USING binary)",
                      buffer_finish(&hex, &arena), charset) &&
        ((rows.count == 1 && rows.values->size == size) ||
         FAIL(error, MSG_UNREADABLE, "%s: the characters of %s cannot be read", session->address.label,
              charset));
    for (size_t at = 0; ok && at < size; at += 2) {
        const unsigned code = unit_at(characters, at);
        if (code != REPLACEMENT && code == unit_at(rows.values->data, at))
            repertoire[code / CHAR_BIT] |= (unsigned char)(1U << code % CHAR_BIT);
    }
    arena_free(&arena);
    return ok;
}

/*
 * The characters to test, in UTF-16: for a single-byte character set those of its 256 bytes, and else the
 * whole basic plane.
 */
static bool list_test_characters(Session *session, const char *charset, Buffer *characters, Error *error)
{
    Arena arena = {0};
    Buffer hex = {0};
    Rows rows;
    for (unsigned byte = 0; byte <= UCHAR_MAX; byte++)
        buffer_format(&hex, "%02x", byte);
    const bool ok = session_query(session, &arena, &rows, error,
                                  "SELECT CONVERT(CONVERT(CONVERT(x'%s' USING %s) USING utf16) USING binary)"
                                  " FROM information_schema.CHARACTER_SETS"
                                  " WHERE CHARACTER_SET_NAME = %L AND MAXLEN = 1",
                                  buffer_finish(&hex, &arena), charset, charset);
    if (ok && rows.count == 1)
        buffer_append(characters, rows.values->data, rows.values->size);
    for (unsigned code = 0; ok && rows.count == 0 && code < BASIC_PLANE; code++)
        if (code < FIRST_SURROGATE || code > LAST_SURROGATE)
            buffer_append(characters, (const char[]){(char)(code >> CHAR_BIT), (char)code}, 2);
    arena_free(&arena);
    return ok;
}

/* Each character set is tested once in a session. */
static bool find_repertoire(Session *session, const char *charset, const unsigned char **found, Error *error)
{
    SessionState *state = session->state;
    for (size_t i = 0; i < state->repertoires.count; i++) {
        *found = state->repertoires.items[i].bits;
        if (text_equal(state->repertoires.items[i].charset, charset))
            return true;
    }
    unsigned char *bits = ARENA_ARRAY(&session->arena, unsigned char, REPERTOIRE_BYTES);
    const size_t step = state->max_packet / 8 * 2;
    Buffer characters = {0};
    bool ok = list_test_characters(session, charset, &characters, error);
    for (size_t at = 0; ok && at < characters.size; at += step)
        ok = try_characters(session, charset, characters.data + at,
                            characters.size - at < step ? characters.size - at : step, bits, error);
    buffer_free(&characters);
    if (ok)
        *LIST_PUSH(&session->arena, state->repertoires) =
            (Repertoire){arena_text(&session->arena, charset), bits};
    *found = bits;
    return ok;
}

bool mariadb_read_repertoires(Session *session, Table *table, Arena *arena, Error *error)
{
    const unsigned char *last = NULL;
    const unsigned char *copy = NULL;
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        const unsigned char *found = NULL;
        if (!column->collation || is_unicode(column->collation) || text_equal(column->collation, "binary"))
            continue;
        if (!find_repertoire(session, charset_of(column->collation, arena), &found, error))
            return false;
        if (found != last)
            copy = memcpy(arena_bytes(arena, REPERTOIRE_BYTES), found, REPERTOIRE_BYTES);
        last = found;
        column->repertoire = copy;
    }
    return true;
}

/* The most bytes that a character takes, in a character set that is not Unicode. */
static size_t widest_character(const char *collation)
{
    static const struct {
        const char *prefix;
        size_t bytes;
    } sets[] = {{"big5_", 2}, {"cp932_", 2}, {"eucjpms_", 3}, {"euckr_", 2},
                {"gb", 2},    {"sjis_", 2},  {"ujis_", 3}};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (text_starts(collation, sets[i].prefix))
            return sets[i].bytes;
    return 1;
}

/*
 * The server refuses a text with too many bytes, unless cutting off trailing blanks makes it fit. So where
 * the size in bytes is uncertain, a text that ends in a blank is checked against its largest possible size.
 */
const char *mariadb_check_characters(const Column *column, const Value *value, size_t most_bytes)
{
    const char *collation = column->collation ? column->collation : MARIADB_EXACT_COLLATION;
    if (!utf8_is_valid(value->data, value->size))
        return "is not valid UTF-8";
    if (text_starts(collation, "utf8mb4") || text_equal(collation, "binary"))
        return value->size > most_bytes ? "is too long" : NULL;

    const bool all_planes = text_starts(collation, "utf16") || text_starts(collation, "utf32");
    const size_t unit = text_starts(collation, "utf32") ? 4 : is_unicode(collation) ? 2 : 1;
    const bool ends_in_blank = value->size > 0 && value->data[value->size - 1] == ' ';
    const size_t wide = unit == 1 && ends_in_blank ? widest_character(collation) : unit;
    size_t size = 0;
    for (size_t at = 0; at < value->size;) {
        uint32_t code = (unsigned char)value->data[at];
        at += code <= SCHAR_MAX ? 1 : utf8_decode(value->data + at, value->size - at, &code);
        if (code >= BASIC_PLANE
                ? !all_planes
                : column->repertoire && !(column->repertoire[code / CHAR_BIT] >> code % CHAR_BIT & 1))
            return MISSING_CHARACTER;
        size += code >= BASIC_PLANE ? 4 : code > SCHAR_MAX || code == '\\' ? wide : unit;
    }
    return (text_starts(collation, "utf8") ? value->size : size) > most_bytes ? "is too long" : NULL;
}

const char *mariadb_check_stored_bytes(const Column *column, const Type *from, const Value *value,
                                       size_t most_bytes)
{
    const char *collation = column->collation ? column->collation : MARIADB_EXACT_COLLATION;
    const bool is_text = column->type.kind == TYPE_TEXT || column->type.kind == TYPE_JSON;
    if (!is_text || !(from->encoding ? text_equal(from->encoding, column->type.encoding)
                                     : text_starts(collation, "utf8")))
        return UNCONVERTED_TEXT;
    if (value->size > most_bytes)
        return "is too long";
    /* The server checks the number of characters, but it would cut off trailing blanks silently. */
    const bool may_be_cut =
        column->type.padded || (column->type.length && value->size > (size_t)column->type.length);
    return may_be_cut && value->size > 0 && value->data[value->size - 1] == ' '
               ? "would lose its trailing blanks"
               : NULL;
}
