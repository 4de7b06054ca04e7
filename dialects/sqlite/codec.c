/*
 * Reads exact values from SQLite. libsqlite3 returns each value as it is stored. The SQLite ODBC driver
 * rounds reals to 15 digits, cuts text at a NUL and cannot tell text from a blob, so over ODBC the query
 * turns each value into text that starts with its storage class:
 *
 *   digits or -  an integer      r  a real, in the one format that survives every bit pattern
 *   t            text            h  text with a NUL, as hexadecimal in the database's encoding
 *   b            a blob, as hexadecimal
 *   f            a real of ordinary size, more cheaply: its whole part, and its fraction times 2^62
 *
 * Text in UTF-16 always comes as hexadecimal, also natively: SQLite's conversion joins a lone surrogate to
 * the character that follows it.
 *
 * The driver streams a SELECT only where it has no parameters. Large selections have none.
 */
#include "dialects/sqlite/sqlite.h"

#include "base/number.h"
#include "dialects/cursor.h"

#include <stdlib.h>

typedef enum FileEncoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG
} FileEncoding;

static bool open_cursor(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    const int is_utf16 = sqlite_encoding_traits(cursor->session) != 0;
    Sql sql = session_sql(cursor->session);
    sql_add(&sql, "SELECT ");
    for (size_t i = 0; i < selection->fields.count; i++) {
        const char *c = selection->fields.items[i].sql;
        sql_add_item(&sql, i, ", ",
                     "CASE typeof(%s) WHEN 'integer' THEN %s WHEN 'text' THEN CASE WHEN %d"
                     " OR instr(%s, char(0)) THEN 'h' || hex(%s) ELSE 't' || %s END WHEN 'real' THEN CASE"
                     " WHEN abs(%s) BETWEEN 0.001 AND 1e18 THEN 'f' || CAST(%s AS INTEGER) || ' ' || CAST((%s"
                     " - CAST(%s AS INTEGER)) * (1 << 62) AS INTEGER) WHEN %s = 0 AND atan2(%s, -1) < 0"
                     " THEN 'r-0' ELSE printf('r%%!.20e', %s) END WHEN 'blob' THEN 'b' || hex(%s) END",
                     c, c, is_utf16, c, c, c, c, c, c, c, c, c, c, c);
    }
    sql_add(&sql, " FROM %s", selection->from);
    const Statement statement = {sql_text(&sql), selection->parameters.items, selection->parameters.count};
    const bool ok = session_open_result(cursor->session, &statement, &cursor->result, error);
    sql_free(&sql);
    return ok;
}

/* The batch owns the text, so it is decoded in place. */
static bool decode_hex(Value *value, ValueClass class)
{
    char *bytes = (char *)value->data;
    const size_t size = (value->size - 1) / 2;
    if (!hex_decode(bytes + 1, value->size - 1, bytes))
        return false;
    bytes[size] = '\0';
    *value = (Value){.class = class, .size = size, .data = bytes};
    return true;
}

/*
 * Decodes the form 'f'. In a double of at least 2^-10 the last bit is worth at least 2^-62, so both parts and
 * their sum are exact.
 */
static bool decode_parts(Value *value)
{
    const char *space = memchr(value->data, ' ', value->size);
    int64_t whole = 0;
    int64_t fraction = 0;
    if (!space || !integer_parse(value->data + 1, (size_t)(space - value->data - 1), &whole) ||
        !integer_parse(space + 1, (size_t)(value->data + value->size - space - 1), &fraction))
        return false;
    *value = value_real((double)whole + (double)fraction * 0x1p-62);
    return true;
}

static bool decode(Value *value, FileEncoding encoding, Arena *arena)
{
    int64_t integer = 0;
    switch (value->data[0]) {
    case 't':
        *value = value_text(value->data + 1, value->size - 1);
        return true;
    case 'f':
        return decode_parts(value);
    case 'r':
        *value = value_real(strtod(value->data + 1, NULL));
        return true;
    case 'b':
        return decode_hex(value, VALUE_BYTES);
    case 'h':
        if (!decode_hex(value, VALUE_TEXT))
            return false;
        if (encoding != UTF8) {
            Buffer text = {0};
            utf8_from_utf16(&text, value->data, value->size, encoding == UTF16_BIG);
            value->size = text.size;
            value->data = buffer_finish(&text, arena);
        }
        return true;
    default:
        if (!integer_parse(value->data, value->size, &integer))
            return false;
        *value = value_integer(integer);
        return true;
    }
}

static bool fetch(Cursor *cursor, Batch *batch, FileEncoding encoding, Error *error)
{
    if (!session_fetch(cursor->session, cursor->result, batch, &cursor->done, error))
        return false;
    for (size_t i = 0; i < batch->rows.count * batch->rows.width; i++) {
        Value *value = &batch->rows.values[i];
        if (value->class != VALUE_NULL && !decode(value, encoding, &batch->arena))
            return FAIL(error, MSG_INTERNAL, "the SQLite driver garbled a value");
    }
    return true;
}

static bool fetch_utf8(Cursor *cursor, Batch *batch, Error *error)
{
    return fetch(cursor, batch, UTF8, error);
}

static bool fetch_utf16le(Cursor *cursor, Batch *batch, Error *error)
{
    return fetch(cursor, batch, UTF16_LITTLE, error);
}

static bool fetch_utf16be(Cursor *cursor, Batch *batch, Error *error)
{
    return fetch(cursor, batch, UTF16_BIG, error);
}

static void close_cursor(Cursor *cursor)
{
    session_finish(cursor->session, cursor->result);
}

static bool open_native(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    Sql sql = session_sql(cursor->session);
    sql_add(&sql, "SELECT ");
    selection_add_fields(&sql, selection);
    sql_add(&sql, " FROM %s", selection->from);
    const Statement statement = {sql_text(&sql), selection->parameters.items, selection->parameters.count};
    const bool ok = session_open_bound(cursor->session, &statement, &(Binding){.keeps_storage_class = true},
                                       &cursor->result, error);
    sql_free(&sql);
    return ok;
}

static bool fetch_native(Cursor *cursor, Batch *batch, Error *error)
{
    return session_fetch(cursor->session, cursor->result, batch, &cursor->done, error);
}

const Codec sqlite_native_codec = {open_native, fetch_native, close_cursor};
const Codec sqlite_utf8_codec = {open_cursor, fetch_utf8, close_cursor};
const Codec sqlite_utf16le_codec = {open_cursor, fetch_utf16le, close_cursor};
const Codec sqlite_utf16be_codec = {open_cursor, fetch_utf16be, close_cursor};
