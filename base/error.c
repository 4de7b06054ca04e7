#include "base/error.h"

#include "base/text.h"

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

void error_set_gave_way(Error *error, const char *format, ...)
{
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);

    error_clear(error);
    *error = (Error){.id = MSG_GAVE_WAY, .kind = ERROR_BUSY, .text = text};
}

bool error_gave_way(const Error *error)
{
    return error->id == MSG_GAVE_WAY || error->id == MSG_BLIND_READ;
}

bool error_is_sql_failure(const Error *error)
{
    switch (error->id) {
    case MSG_SQL:
    case MSG_TABLE_ALTERED:
    case MSG_CONCURRENT_WRITE:
    case MSG_UNREADABLE:
    case MSG_UNWRITABLE:
    case MSG_FOREIGN_KEY:
    case MSG_NO_PRIVILEGE:
    case MSG_TRANSACTION_FAILED:
    case MSG_CONNECTION_CLOSED:
    case MSG_UNSUPPORTED_SQL:
        return true;
    default:
        return false;
    }
}

bool error_is_caused_by_rows(const Error *error)
{
    return error->kind == ERROR_UNIQUE || error->kind == ERROR_FOREIGN_KEY || error->kind == ERROR_VALUE;
}

/*
 * If a password setting or a URL's login starts here, returns the size of the part before the password and
 * sets `size` to the password's. Otherwise returns 0.
 */
static size_t find_password(const char *at, size_t *size)
{
    static const char *const keys[] = {"password=", "pwd="};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_starts_fold(at, keys[i])) {
            *size = strcspn(at + strlen(keys[i]), ";& ");
            return *size > 0 ? strlen(keys[i]) : 0;
        }
    }
    if (!text_starts(at, "://"))
        return 0;
    const char *user = at + strlen("://");
    const char *colon = user + strcspn(user, ":/ ");
    const char *end = user + strcspn(user, "/ ");
    while (end > colon && *end != '@')
        end--;
    *size = end > colon ? (size_t)(end - colon) - 1 : 0;
    return *size > 0 ? (size_t)(colon - at) + 1 : 0;
}

/* As find_password(), for a word such as app/secret@host or app:secret@host. */
static size_t find_login_password(const char *word, size_t *size)
{
    size_t user = 0;
    while (char_is_word(word[user]) || word[user] == '-' || (user > 0 && word[user] == '.'))
        user++;
    size_t end = strcspn(word, " ");
    const char *scheme = strstr(word, "://");
    while (end > user && word[end] != '@')
        end--;
    if (user == 0 || end <= user + 1 || !strchr("/:;", word[user]) || (scheme && scheme < word + end))
        return 0;
    *size = end - user - 1;
    return user + 1;
}

void error_add_masked(Buffer *line, const char *text)
{
    for (const char *start = text; *text;) {
        size_t size = 0;
        size_t before = find_password(text, &size);
        if (before == 0 && (text == start || strchr(" '\"=", text[-1])))
            before = find_login_password(text, &size);
        /* Advice shows the form of a login with this word. */
        if (text_starts(text + before, "PASSWORD@"))
            before = 0;
        buffer_append(line, text, before > 0 ? before : 1);
        buffer_add(line, before > 0 ? "***" : "");
        text += before > 0 ? before + size : 1;
    }
}

bool error_is_bad_statement(const Error *error)
{
    return error_is_sql_failure(error) && error->kind != ERROR_BUSY && error->kind != ERROR_CONNECTION &&
           !text_starts(error->sqlstate, "53") && !text_starts(error->sqlstate, "57");
}

const char *error_describe(const Error *error, Arena *arena)
{
    Buffer line = {0};
    buffer_format(&line, "%s ", message_code(error->id));
    error_add_masked(&line, buffer_text(&error->text));
    if (strchr(".?", line.data[line.size - 1]))
        buffer_truncate(&line, line.size - 1);
    if (error->sqlstate[0])
        buffer_format(&line, " (SQLSTATE %s)", error->sqlstate);
    buffer_add_char(&line, '.');
    if (error->advice.size > 0) {
        buffer_add_char(&line, ' ');
        error_add_masked(&line, buffer_text(&error->advice));
    }
    return buffer_finish(&line, arena);
}
