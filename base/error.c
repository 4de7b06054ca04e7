#include "base/error.h"

#include <string.h>

void error_set(Error *error, MessageId id, const char *format, ...)
{
    /* The arguments may point into the error that is being replaced. */
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);

    error_clear(error);
    error->id = id;
    error->text = text;
}

void error_prefix(Error *error, const char *format, ...)
{
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);

    buffer_format(&text, ": %s", buffer_text(&error->text));
    buffer_free(&error->text);
    error->text = text;
}

void error_advise(Error *error, const char *format, ...)
{
    if (error->advice.size > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&error->advice, format, arguments);
    va_end(arguments);
}

void error_move(Error *to, Error *from)
{
    error_clear(to);
    *to = *from;
    *from = (Error){0};
}

void error_clear(Error *error)
{
    buffer_free(&error->text);
    buffer_free(&error->advice);
    buffer_free(&error->row);
    *error = (Error){0};
}

bool error_blames_rows(const Error *error)
{
    return error->kind == ERROR_UNIQUE || error->kind == ERROR_FOREIGN_KEY || error->kind == ERROR_VALUE;
}

const char *error_describe(const Error *error, Arena *arena)
{
    Buffer line = {0};
    buffer_format(&line, "%s %s", message_code(error->id), buffer_text(&error->text));
    if (strchr(".?", line.data[line.size - 1]))
        buffer_truncate(&line, line.size - 1);
    if (error->sqlstate[0])
        buffer_format(&line, " (SQLSTATE %s)", error->sqlstate);
    buffer_add_char(&line, '.');
    if (error->advice.size > 0)
        buffer_format(&line, " %s", buffer_text(&error->advice));
    return buffer_finish(&line, arena);
}
