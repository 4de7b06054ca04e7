#include "base/sql.h"

#include "base/number.h"

#include <string.h>

Sql sql_make(const SqlSyntax *syntax)
{
    return (Sql){.syntax = syntax};
}

static void add_quoted(Sql *sql, const char *text, char quote, bool double_backslashes)
{
    buffer_add_char(&sql->text, quote);
    for (const char *c = text; *c; c++) {
        if (*c == quote || (*c == '\\' && double_backslashes))
            buffer_add_char(&sql->text, *c);
        buffer_add_char(&sql->text, *c);
    }
    buffer_add_char(&sql->text, quote);
}

static void add_identifier(Sql *sql, const char *name)
{
    if (name)
        add_quoted(sql, name, sql->syntax->backticks ? '`' : '"', false);
    else
        sql->broken = true;
}

static void add_identifiers(Sql *sql, const TextList *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (i > 0)
            buffer_add(&sql->text, ", ");
        add_identifier(sql, names->items[i]);
    }
}

static void add_literal(Sql *sql, const char *text)
{
    if (!text) {
        buffer_add(&sql->text, "NULL");
        return;
    }
    const bool escaped = sql->syntax->escape_strings && strchr(text, '\\');
    if (escaped)
        buffer_add_char(&sql->text, 'E');
    else if (sql->syntax->national_literals && utf8_length(text, strlen(text)) < strlen(text))
        buffer_add_char(&sql->text, 'N');
    add_quoted(sql, *text || !sql->syntax->empty_is_null ? text : " ", '\'',
               escaped || sql->syntax->backslash_escapes);
}

static void add_table(Sql *sql, const Name *name)
{
    if (sql->syntax->has_schemas && name->schema) {
        add_identifier(sql, name->schema);
        buffer_add_char(&sql->text, '.');
    }
    add_identifier(sql, name->name);
}

static void add_control_table(Sql *sql, const char *name)
{
    if (sql->syntax->control_schema)
        buffer_format(&sql->text, "%s.", sql->syntax->control_schema);
    buffer_add(&sql->text, name);
}

static void add_plain(Sql *sql, const char *text)
{
    if (text)
        buffer_add(&sql->text, text);
    else
        sql->broken = true;
}

void sql_vadd(Sql *sql, const char *format, va_list arguments)
{
    for (const char *at = format; *at && !sql->broken;) {
        const size_t plain = strcspn(at, "%");
        buffer_append(&sql->text, at, plain);
        at += plain;
        if (!*at)
            break;
        switch (at[1]) {
        case 'I':
            add_identifier(sql, va_arg(arguments, const char *));
            break;
        case 'N':
            add_identifiers(sql, va_arg(arguments, const TextList *));
            break;
        case 'T':
            add_table(sql, va_arg(arguments, const Name *));
            break;
        case 'C':
            add_control_table(sql, va_arg(arguments, const char *));
            break;
        case 'L':
            add_literal(sql, va_arg(arguments, const char *));
            break;
        case 's':
            add_plain(sql, va_arg(arguments, const char *));
            break;
        case 'd':
            buffer_format(&sql->text, "%d", va_arg(arguments, int));
            break;
        case 'z':
            buffer_format(&sql->text, "%zu", va_arg(arguments, size_t));
            break;
        case 'q':
            integer_format(&sql->text, va_arg(arguments, int64_t));
            break;
        case '%':
            buffer_add_char(&sql->text, '%');
            break;
        default:
            sql->broken = true;
            return;
        }
        at += 2;
    }
}

void sql_add(Sql *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(sql, format, arguments);
    va_end(arguments);
}

void sql_add_item(Sql *sql, size_t index, const char *separator, const char *format, ...)
{
    if (index > 0)
        buffer_add(&sql->text, separator);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(sql, format, arguments);
    va_end(arguments);
}

const char *sql_text(const Sql *sql)
{
    return sql->broken ? ")) dpr built a faulty statement ((" : buffer_text(&sql->text);
}

const char *sql_finish(Sql *sql, Arena *arena)
{
    const char *text = sql_text(sql);
    const char *copy = arena_copy(arena, text, strlen(text));
    sql_free(sql);
    return copy;
}

const char *sql_format(Arena *arena, const SqlSyntax *syntax, const char *format, ...)
{
    Sql sql = sql_make(syntax);
    va_list arguments;
    va_start(arguments, format);
    sql_vadd(&sql, format, arguments);
    va_end(arguments);
    return sql_finish(&sql, arena);
}

void sql_free(Sql *sql)
{
    buffer_free(&sql->text);
    sql->broken = false;
}
