/* Gives each value the one spelling that dpr has for its type. What cannot be read as its type stays text. */
#include "dialects/generic/generic.h"

#include "base/convert.h"
#include "base/number.h"
#include "dialects/cursor.h"

#include <string.h>

static bool open_cursor(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    Arena arena = {0};
    Type *types = ARENA_ARRAY(&arena, Type, selection->fields.count);
    Sql sql = session_sql(cursor->session);
    sql_add(&sql, "SELECT ");
    for (size_t i = 0; i < selection->fields.count; i++) {
        const Field *field = &selection->fields.items[i];
        types[i] = field->type;
        /* ODBC's timestamp has no zone, and drivers drop it. The server's own text keeps it. */
        sql_add_item(&sql, i, ", ", field->type.kind == TYPE_INSTANT ? "CAST(%s AS VARCHAR(64))" : "%s",
                     field->sql);
    }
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

/* Drivers write .5, 1E+3 and 5. */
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

static void respell(const Type *type, Value *value, Arena *arena)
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
        respell(type, value, arena);
}

static bool fetch(Cursor *cursor, Batch *batch, Error *error)
{
    if (!session_fetch(cursor->session, cursor->result, batch, &cursor->done, error))
        return false;
    for (size_t i = 0; i < batch->rows.count * batch->rows.width; i++)
        if (batch->rows.values[i].class == VALUE_TEXT)
            decode(&cursor->selection->fields.items[i % batch->rows.width].type, &batch->rows.values[i],
                   &batch->arena);
    return true;
}

static void close_cursor(Cursor *cursor)
{
    session_finish(cursor->session, cursor->result);
}

const Codec generic_codec = {open_cursor, fetch, close_cursor};
