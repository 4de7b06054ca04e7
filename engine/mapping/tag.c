#include "engine/mapping/tag.h"

#include "base/number.h"
#include "dialects/definitions.h"
#include "engine/sql/naming.h"

#include <string.h>

bool tag_parse(const Session *target, const char *typed, Arena *arena, Tag *tag, Error *error)
{
    *tag = (Tag){0};
    if (!typed)
        return true;
    const char *equals = text_find_unquoted(typed, '=');
    if (*equals)
        *tag = (Tag){naming_column(target, text_trim(arena, typed, (size_t)(equals - typed)), arena),
                     equals + 1};
    if (*equals && *tag->column && *tag->value && utf8_is_valid(typed, strlen(typed)))
        return true;
    error_set(error, MSG_USAGE, "--tag needs a column and a value in UTF-8");
    return FAIL_ADVISING(error, "Write it as in --tag shop_id=17.");
}

bool tag_equal(Tag a, Tag b)
{
    return text_equal(a.value, b.value) && (!a.column || text_equal_fold(a.column, b.column));
}

const char *tag_show(Tag tag, Arena *arena)
{
    return tag.column ? arena_format(arena, "the tag %s=%s", tag.column, tag.value) : "no tag";
}

Value tag_value(Tag tag)
{
    const char *digits = tag.value + (*tag.value == '-');
    int64_t integer = 0;
    return (*digits != '0' || text_equal(tag.value, "0")) &&
                   integer_parse(tag.value, strlen(tag.value), &integer)
               ? value_integer(integer)
               : value_string(tag.value);
}

static Type type_of(Tag tag)
{
    return (Type){.kind = tag_value(tag).class == VALUE_INTEGER ? TYPE_INTEGER : TYPE_TEXT};
}

const Column *tag_column(const Session *source, Tag tag, Arena *arena)
{
    const Type type = type_of(tag);
    Column *column = ARENA_NEW(arena, Column);
    *column = (Column){.name = tag.column, .not_null = true};
    source->dialect->schema->declare(source, column, &type, arena);
    return column;
}

const char *tag_select(const Session *source, Tag tag, Arena *arena)
{
    return session_format(source, arena, "CAST(%L AS %s)", tag.value,
                          tag_column(source, tag, arena)->declared);
}

const char *tag_fit(const Session *target, const Column *column, Tag tag, Arena *arena, Value *value)
{
    const Type type = type_of(tag);
    *value = tag_value(tag);
    const char *why = target->dialect->rows->fit(column, &type, value, arena);
    const bool plain =
        value->class == VALUE_TEXT || (value->class == VALUE_INTEGER && column->type.kind != TYPE_BOOLEAN);
    return why                 ? why
           : column->generated ? "cannot be written to a generated column"
           : plain             ? NULL
                               : "needs a column for integers or text";
}

bool tag_check_source(Tag tag, const Table *from, Error *error)
{
    for (size_t i = 0; tag.column && i < from->columns.count; i++) {
        if (!text_equal_fold(from->columns.items[i].name, tag.column))
            continue;
        error_set(error, MSG_BAD_TAG, "the source table %s has a column %s of its own", from->name.name,
                  from->columns.items[i].name);
        return FAIL_ADVISING(error, "Give the tag another name.");
    }
    return true;
}

/* An index on a column that only the target fills, such as a generated key, is not checked. */
static bool is_on_written_columns(const RowDesc *row_desc, const Index *index)
{
    for (size_t t = 0; t < index->terms.count; t++) {
        bool written = !index->terms.items[t].column;
        for (size_t i = 0; i < row_desc->width; i++)
            written = written || text_equal(row_desc->columns[i].column->name, index->terms.items[t].column);
        if (!written)
            return false;
    }
    return true;
}

bool tag_check_target(const RowDesc *row_desc, const char *label, Error *error)
{
    const char *column = row_desc->columns[0].column->name;
    for (size_t i = 0; i < row_desc->table->indexes.count; i++) {
        const Index *index = &row_desc->table->indexes.items[i];
        if (!index->unique || index_has_column(index, column) || !is_on_written_columns(row_desc, index))
            continue;
        Arena arena = {0};
        error_set(error, MSG_BAD_TAG,
                  "table %s: %s lacks the column %s, so rows of two sources could collide", label,
                  definition_show_index(index, &arena), column);
        arena_free(&arena);
        return FAIL_ADVISING(error, "Add the column to it, or let dpr create the table.");
    }
    return true;
}
