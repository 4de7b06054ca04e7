/*
 * SQLite enforces no declared type, so each new column gets a CHECK that keeps its values within its source
 * column's type.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/definitions.h"

enum {
    MICROSECOND_DIGITS = 6
};

#define DIGIT "[0-9]"
#define DATE_PATTERN DIGIT DIGIT DIGIT DIGIT "-" DIGIT DIGIT "-" DIGIT DIGIT

/* Terms that must all be true of a value that is not NULL. */
typedef struct LimitCheck {
    const Session *session;
    const Column *column;
    const ValueLimits *limits;
    const char *name; /* quoted */
    Arena *arena;
    TextList terms;
} LimitCheck;

static void add_term(LimitCheck *c, const char *format, ...)
{
    Sql sql = session_sql(c->session);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    texts_add(c->arena, &c->terms, sql_finish(&sql, c->arena));
}

static void limit_integer(LimitCheck *c)
{
    const ValueLimits *limits = c->limits;
    add_term(c, "typeof(%s) = 'integer'", c->name);
    if (limits->least && limits->most)
        add_term(c, limits->or_zero ? "(%s BETWEEN %s AND %s OR %s = 0)" : "%s BETWEEN %s AND %s", c->name,
                 limits->least, limits->most, c->name);
}

/* Excess decimal places are found in the value's text, for which SQLite prints a real with 15 digits. */
static void limit_number(LimitCheck *c)
{
    const ValueLimits *limits = c->limits;
    const Type *type = &limits->source_type;
    const bool sized = type->kind == TYPE_DECIMAL && (type->precision > 0 || limits->whole_digits > 0);
    const int whole = type->precision > 0 ? type->precision - type->scale : limits->whole_digits;
    const int fraction = type->precision > 0 ? type->scale : limits->fraction_digits;
    const char *name = c->name;
    add_term(c,
             limits->finite
                 ? "%s NOT GLOB '*[^-+.0-9e]*'"
                 : "(%s NOT GLOB '*[^-+.0-9e]*' OR %s IN ('NaN', 'Infinity', '-Infinity', 9e999, -9e999))",
             name, name);
    if (limits->least)
        add_term(c, "CAST(%s AS REAL) >= %s", name, limits->least);
    if (type->kind == TYPE_FLOAT && limits->whole_digits > 0)
        add_term(c, "%s", definition_float_digits_condition(c->session, c->column, c->arena));
    if (!sized)
        return;
    add_term(c, "abs(CAST(%s AS REAL)) %s 1e%d", name, whole + fraction > 15 ? "<=" : "<", whole);
    add_term(c, "(%s GLOB '*e*' OR instr(%s, '.') = 0 OR length(rtrim(%s, '0')) - instr(%s, '.') <= %d)",
             name, name, name, name, fraction > 0 ? fraction : 0);
}

/* Dates in the year 0 are MariaDB's zero dates. They are allowed, although they lie below any range. */
static void limit_datetime(LimitCheck *c)
{
    const ValueLimits *limits = c->limits;
    const Type *type = &limits->source_type;
    Buffer kept = {0};
    add_term(c, "typeof(%s) = 'text'", c->name);
    if (limits->least && limits->most)
        add_term(c, "%s GLOB '" DATE_PATTERN "%s' AND (%s BETWEEN %L AND %L OR %s GLOB '0000-*')", c->name,
                 type->kind == TYPE_DATE ? "" : "*", c->name, limits->least, limits->most, c->name);
    for (int i = type->dropped_digits; i < MICROSECOND_DIGITS; i++)
        buffer_add(&kept, DIGIT);
    if (type->kind != TYPE_DATE)
        add_term(c, "%s NOT GLOB '*.%s*[1-9]*'", c->name, buffer_text(&kept));
    buffer_free(&kept);
}

/* In a file of UTF-16 a text takes at most twice the bytes that it takes in UTF-8. */
static void limit_string(LimitCheck *c)
{
    const ValueLimits *limits = c->limits;
    const char *name = c->name;
    if (limits->most_characters > 0)
        add_term(c, "length(%s) <= %q", name, limits->most_characters);
    if (limits->most_bytes > 0 && c->column->type.kind == TYPE_BYTES)
        add_term(c, "length(%s) %s %q", name, limits->fixed_size ? "=" : "<=", limits->most_bytes);
    else if (limits->most_bytes > 0)
        add_term(c, "length(CAST(%s AS BLOB)) <= %q * length(CAST('a' AS BLOB))", name, limits->most_bytes);
    if (limits->no_trailing_blank)
        add_term(c, "%s NOT GLOB '* '", name);
    if (limits->no_nul)
        add_term(c, "instr(%s, char(0)) = 0", name);
    if (limits->highest_character > 0)
        add_term(c, "%s NOT GLOB '*[^' || char(1) || '-' || char(%d) || %L", name,
                 (int)limits->highest_character,
                 arena_format(c->arena, "%s]*", limits->other_characters ? limits->other_characters : ""));
}

/* The value of a SET column must equal the list of the labels that it contains, in their declared order. */
static void limit_set(LimitCheck *c)
{
    Sql sum = session_sql(c->session);
    for (size_t i = 0; i < c->limits->labels.count; i++) {
        const char *label = arena_format(c->arena, ",%s", c->limits->labels.items[i]);
        sql_add_item(&sum, i, " || ", "CASE WHEN instr(',' || %s || ',', %L) THEN %L ELSE '' END", c->name,
                     arena_format(c->arena, "%s,", label), label);
    }
    add_term(c, "%s = substr(%s, 2)", c->name, sql_finish(&sum, c->arena));
}

const char *sqlite_limit_condition(const Session *session, const Column *column, Arena *arena)
{
    LimitCheck c = {session, column, &column->limits, session_format(session, arena, "%I", column->name),
                    arena,   {0}};
    const TypeKind kind = column->limits.source_type.kind;
    if (column->limits.labels.count > 0 && !column->limits.many_labels)
        return definition_label_condition(session, column, arena);
    if (column->limits.many_labels)
        limit_set(&c);
    else if (kind == TYPE_INTEGER || kind == TYPE_BOOLEAN)
        limit_integer(&c);
    else if (kind == TYPE_DECIMAL || kind == TYPE_FLOAT)
        limit_number(&c);
    else if (kind >= TYPE_DATE && kind <= TYPE_INSTANT)
        limit_datetime(&c);
    else
        limit_string(&c);
    return c.terms.count > 0
               ? arena_format(arena, "%s IS NULL OR %s", c.name, texts_join(arena, &c.terms, " AND "))
               : NULL;
}
