/*
 * Selects each value in a form that the product's driver leaves alone, and gives it the one spelling that dpr
 * has for its type. What cannot be read as its type stays text.
 */
#include "dialects/generic/generic.h"

#include "base/convert.h"
#include "base/number.h"
#include "dialects/cursor.h"
#include "dialects/mariadb/mariadb.h"

#include <stdlib.h>
#include <string.h>

/*
 * For SQLite: a letter for the storage class, and then the value. Text is in hexadecimal, and its letter
 * names the encoding.
 */
static const char *select_by_class(const char *sql, Arena *arena)
{
    const char *real =
        arena_format(arena, "CASE WHEN %s = 0 AND atan2(%s, -1) < 0 THEN '-0' ELSE printf('%%!.20e', %s) END",
                     sql, sql, sql);
    return arena_format(arena,
                        "CASE typeof(%s) WHEN 'integer' THEN 'i' || (%s) WHEN 'real' THEN 'r' || %s"
                        " WHEN 'blob' THEN 'x' || hex(%s) WHEN 'text' THEN"
                        " CASE hex('a') WHEN '61' THEN 't' WHEN '6100' THEN 'l' ELSE 'b' END || hex(%s) END",
                        sql, sql, real, sql, sql);
}

/* `read_as` is what the transport is to ask the driver for. */
static const char *select_field(ReadMethod method, const Field *field, Type *read_as, Arena *arena)
{
    const TypeKind kind = field->type.kind;
    *read_as = field->type;
    if (method == READ_AS_MYSQL) {
        *read_as = (Type){.kind = TYPE_BYTES};
        return arena_format(arena, "CONVERT(%s USING binary)", mariadb_select(field, arena));
    }
    if (method == READ_BY_STORAGE_CLASS) {
        *read_as = (Type){.kind = TYPE_TEXT};
        return select_by_class(field->sql, arena);
    }
    /* ODBC's timestamp has no zone, no infinity and no year beyond 9999. The server's own text has them. */
    if (kind == TYPE_INSTANT || (method == READ_WITH_CASTS && kind >= TYPE_DATE && kind <= TYPE_TIMESTAMP))
        return arena_format(arena, "CAST(%s AS VARCHAR(64))", field->sql);
    /* A money value would come with a currency symbol. */
    return method == READ_WITH_CASTS && kind == TYPE_DECIMAL
               ? arena_format(arena, "CAST(%s AS NUMERIC)", field->sql)
               : field->sql;
}

static bool check_floats(const Session *session, const Selection *selection, Error *error)
{
    const GenericDialect *generic = generic_of(session);
    for (size_t i = 0; i < selection->fields.count; i++) {
        const Field *field = &selection->fields.items[i];
        if (field->type.kind == TYPE_FLOAT && !cast_changes_type(&field->cast) &&
            (field->type.bytes ? generic->rounds_singles : generic->rounds_doubles)) {
            error_set(error, MSG_NO_DRIVER, "the driver of %s rounds floats, so %s cannot be read exactly",
                      session->address.label, field->sql);
            return FAIL_ADVISING(
                error, "Use another driver, or accept the rounding with --cast TABLE.COLUMN=double.");
        }
    }
    return true;
}

static bool open_cursor(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    const ReadMethod method = generic_of(cursor->session)->quirks->read_method;
    if (!check_floats(cursor->session, selection, error))
        return false;
    Arena arena = {0};
    Type *types = ARENA_ARRAY(&arena, Type, selection->fields.count);
    Sql sql = session_sql(cursor->session);
    sql_add(&sql, "SELECT ");
    for (size_t i = 0; i < selection->fields.count; i++)
        sql_add_item(&sql, i, ", ", "%s",
                     select_field(method, &selection->fields.items[i], &types[i], &arena));
    sql_add(&sql, " FROM %s", selection->from);
    const Statement statement = {sql_text(&sql), selection->parameters.items, selection->parameters.count};
    const Binding binding = {.columns = selection->parameters.columns, .runs = 1, .results = types};
    const bool ok = session_open_bound(cursor->session, &statement, &binding, &cursor->result, error);
    sql_free(&sql);
    arena_free(&arena);
    return ok;
}

static void decode_integer(Value *value)
{
    static const char *const truths[] = {"f", "t", "false", "true"};
    int64_t integer = 0;
    if (integer_parse(value->data, value->size, &integer)) {
        *value = value_integer(integer);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        if (text_equal_fold(value->data, truths[i])) {
            *value = value_integer((int64_t)(i % 2));
            return;
        }
    }
}

/* Normalises a decimal, which drivers may write as ".5", "1E+3" or "5.". */
static void decode_decimal(Value *value, Arena *arena)
{
    Decimal decimal;
    const char *digits = value->data + (*value->data == '-');
    if ((char_is_digit(*digits) && char_is_digit(value->data[value->size - 1]) && !strpbrk(digits, "eE")) ||
        !decimal_parse(value->data, value->size, &decimal))
        return;
    Buffer text = {0};
    decimal_format(&text, &decimal);
    *value = value_string(buffer_finish(&text, arena));
}

static void normalise_text(const Type *type, Value *value, Arena *arena)
{
    const Type widest = {.kind = type->kind};
    Value spelled = *value;
    const char *blank = strrchr(value->data, ' ');
    if (type->kind == TYPE_INSTANT && blank && (blank[1] == '+' || blank[1] == '-'))
        spelled =
            value_string(arena_format(arena, "%.*s%s", (int)(blank - value->data), value->data, blank + 1));
    if (!convert_value(&widest, &widest, &spelled, arena))
        *value = spelled;
}

static void decode(const Type *type, Value *value, Arena *arena)
{
    /* A driver may give a bit as the byte that holds it. */
    if (type->kind == TYPE_BOOLEAN && value->size == 1 && (unsigned char)*value->data <= 1)
        *value = value_integer(*value->data);
    else if (type->kind == TYPE_INTEGER || type->kind == TYPE_BOOLEAN)
        decode_integer(value);
    else if (type->kind == TYPE_DECIMAL)
        decode_decimal(value, arena);
    else if (type->kind >= TYPE_DATE && type->kind <= TYPE_UUID)
        normalise_text(type, value, arena);
}

static bool decode_by_class(Value *value, Arena *arena)
{
    const char class = *value->data;
    const char *rest = value->data + 1;
    if (value->size == 0)
        return false;
    const size_t size = value->size - 1;
    if (class == 'i' || class == 'r') {
        *value = class == 'i' ? value_integer(0) : value_real(strtod(rest, NULL));
        return class == 'r' || integer_parse(rest, size, &value->integer);
    }
    char *bytes = ARENA_ARRAY(arena, char, size / 2 + 1);
    if (!hex_decode(rest, size, bytes))
        return false;
    *value = class == 'x' ? value_bytes(bytes, size / 2) : value_text(bytes, size / 2);
    if (class == 'l' || class == 'b') {
        Buffer text = {0};
        utf8_from_utf16(&text, bytes, size / 2, class == 'b');
        *value = value_finish_text(&text, arena);
    }
    return true;
}

static bool decode_value(ReadMethod method, const Type *type, Value *value, Arena *arena)
{
    if (value->class == VALUE_NULL)
        return true;
    if (method == READ_AS_MYSQL) {
        const Value given = value_text(value->data, value->size);
        return mariadb_decode(type, &given, value, arena);
    }
    if (method == READ_BY_STORAGE_CLASS)
        return decode_by_class(value, arena);
    if (value->class == VALUE_TEXT)
        decode(type, value, arena);
    return true;
}

static bool fetch(Cursor *cursor, Batch *batch, Error *error)
{
    const ReadMethod method = generic_of(cursor->session)->quirks->read_method;
    if (!session_fetch(cursor->session, cursor->result, batch, &cursor->done, error))
        return false;
    for (size_t i = 0; i < batch->rows.count * batch->rows.width; i++) {
        const Field *field = &cursor->selection->fields.items[i % batch->rows.width];
        if (!decode_value(method, &field->type, &batch->rows.values[i], &batch->arena))
            return FAIL(error, MSG_UNREADABLE, "%s: a value of %s cannot be read as its type",
                        cursor->session->address.label, field->sql);
    }
    return true;
}

static void close_cursor(Cursor *cursor)
{
    session_finish(cursor->session, cursor->result);
}

const Codec generic_codec = {open_cursor, fetch, close_cursor};
