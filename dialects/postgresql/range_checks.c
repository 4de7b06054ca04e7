/*
 * Builds the CHECK conditions that limit a new column to the values which its source column, on another
 * engine, can hold. Reverse replication can then write back whatever the column accepts.
 */
#include "base/number.h"
#include "dialects/definitions.h"
#include "dialects/postgresql/table_copy.h"

#include <limits.h>
#include <string.h>

enum {
    LONGEST_VALUE = 1 << 30,
    LONGEST_CHARACTER = 4,
    HIGHEST_CHARACTER = 0x10FFFF
};

/*
 * The limits on size and code points assume UTF-8. In another encoding they could reject a value of the
 * source.
 */
#define UNLESS_OTHER_ENCODING " OR getdatabaseencoding() <> 'UTF8')"

typedef struct RangeCheck {
    const Session *session;
    const Column *column;
    const ValueLimits *limits;
    Arena *arena;
    TextList conditions;
} RangeCheck;

static void require(RangeCheck *check, const char *format, ...)
{
    Sql sql = session_sql(check->session);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    texts_add(check->arena, &check->conditions, sql_finish(&sql, check->arena));
}

/* Whether the bound is a valid value of the type, and excludes some of the type's values. */
static bool narrows(const Type *type, const char *bound)
{
    int64_t number = 0;
    if (!bound)
        return false;
    if (type->kind == TYPE_INTEGER) {
        const int64_t most = type->bytes ? (INT64_C(1) << (type->bytes * CHAR_BIT - 1)) - 1 : INT64_MAX;
        return integer_parse(bound, strlen(bound), &number) && number < most && number > -most - 1;
    }
    if (type->kind == TYPE_TIME)
        return strlen(bound) > 2 && bound[2] == ':' && *bound != '-' && strcmp(bound, "24") < 0;
    return type->kind == TYPE_DECIMAL || type->kind == TYPE_FLOAT ||
           (type->kind >= TYPE_DATE && type->kind <= TYPE_INSTANT && !text_starts(bound, "0000"));
}

static void limit_range(RangeCheck *check)
{
    const ValueLimits *limits = check->limits;
    const Type *type = &check->column->type;
    const char *name = check->column->name;
    const bool has_date = type->kind >= TYPE_DATE && type->kind <= TYPE_INSTANT && type->kind != TYPE_TIME;
    const char *least =
        has_date && limits->least && text_starts(limits->least, "0000") ? "0001-01-01" : limits->least;
    const bool from_below = narrows(type, least);
    const bool from_above = narrows(type, limits->most);
    if (from_below && limits->or_zero && !has_date)
        require(check, "(%I >= %L OR %I = 0)", name, least, name);
    else if (from_below)
        require(check, "%I >= %L", name, least);
    if (from_above)
        require(check, "%I <= %L", name, limits->most);

    /* NaN sorts above every other number. */
    if (type->kind == TYPE_DECIMAL && limits->whole_digits > 0)
        require(check, "abs(%I) < 1e%d AND %I = round(%I, %d)", name, limits->whole_digits, name, name,
                limits->fraction_digits);
    else if (type->kind == TYPE_FLOAT && limits->whole_digits > 0)
        require(check, "%s", definition_float_digits_condition(check->session, check->column, check->arena));
    else if (!limits->finite || (from_below && from_above))
        return;
    else if (type->kind == TYPE_FLOAT)
        require(check, "abs(%I) < 'Infinity'", name);
    else if (type->kind == TYPE_DECIMAL)
        require(check, type->precision > 0 ? "%I <> 'NaN'" : "%I * 0 = 0", name);
    else if (has_date)
        require(check, "isfinite(%I)", name);
}

/*
 * Returns a regular expression for any character outside the limits. It is in ASCII, which every encoding
 * has.
 */
static const char *forbidden_characters(const ValueLimits *limits, Arena *arena)
{
    Buffer pattern = {0};
    buffer_format(&pattern, "[^\\u0001-\\U%08X", (unsigned)limits->highest_character);
    const char *at = limits->other_characters ? limits->other_characters : "";
    uint32_t code = 0;
    for (size_t size = 0; (size = utf8_decode(at, strlen(at), &code)) > 0; at += size)
        buffer_format(&pattern, code > 0xFFFF ? "\\U%08X" : "\\u%04X", code);
    buffer_add_char(&pattern, ']');
    return buffer_finish(&pattern, arena);
}

static void limit_size(RangeCheck *check)
{
    const ValueLimits *limits = check->limits;
    const Type *type = &check->column->type;
    const char *name = check->column->name;
    const bool by_bytes = limits->most_bytes > 0 && limits->most_bytes < LONGEST_VALUE;
    if (type->kind == TYPE_BYTES && by_bytes)
        require(check, "octet_length(%I) %s %q", name, limits->fixed_size ? "=" : "<=", limits->most_bytes);
    if (type->kind != TYPE_TEXT)
        return;
    if (by_bytes && (type->length == 0 || (int64_t)type->length * LONGEST_CHARACTER > limits->most_bytes))
        require(check, "(octet_length(%I) <= %q" UNLESS_OTHER_ENCODING, name, limits->most_bytes);
    if (limits->most_characters > 0 && limits->most_characters < LONGEST_VALUE &&
        (type->length == 0 || type->length > limits->most_characters))
        require(check, "char_length(%I) <= %q", name, limits->most_characters);
    if (limits->highest_character > 0 && limits->highest_character < HIGHEST_CHARACTER)
        require(check, "(octet_length(%I) = char_length(%I) OR %I !~ %L" UNLESS_OTHER_ENCODING, name, name,
                name, forbidden_characters(limits, check->arena));
    if (limits->no_trailing_blank)
        require(check, "%I NOT LIKE '%% '", name);
}

/* A value of a MariaDB SET must equal its labels joined in their declared order. */
static void limit_to_labels(RangeCheck *check)
{
    const TextList *labels = &check->limits->labels;
    const char *name = check->column->name;
    Sql list = session_sql(check->session);
    for (size_t i = 0; i < labels->count; i++) {
        if (check->limits->many_labels)
            sql_add_item(&list, i, ", ", "CASE WHEN %L = ANY (string_to_array(%I, ',')) THEN %L END",
                         labels->items[i], name, labels->items[i]);
        else
            sql_add_item(&list, i, ", ", "%L", labels->items[i]);
    }
    require(check, check->limits->many_labels ? "%I = concat_ws(',', %s)" : "%I IN (%s)", name,
            sql_finish(&list, check->arena));
}

const char *postgresql_limit_condition(const Session *session, const Column *column, Arena *arena)
{
    RangeCheck check = {.session = session, .column = column, .limits = &column->limits, .arena = arena};
    if (column->limits.labels.count > 0 && column->type.kind == TYPE_TEXT) {
        limit_to_labels(&check);
    } else {
        limit_range(&check);
        limit_size(&check);
    }
    return check.conditions.count > 0 ? texts_join(arena, &check.conditions, " AND ") : NULL;
}
