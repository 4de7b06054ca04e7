#include "drivers/server_error.h"

#include "base/text.h"

#include <string.h>

/* Drops the "[unixODBC][driver]" prefixes and the drivers' stock endings, and makes one line of the rest. */
static void add_without_noise(Buffer *out, const char *message)
{
    static const char *const noise[] = {"ERROR: ", "FATAL: ", "DETAIL: ", "HINT: "};
    while (*message == '[' && strchr(message, ']'))
        message = strchr(message, ']') + 1;
    const char *ending = strstr(message, ";\n");
    const char *end = ending ? ending : message + strlen(message);

    for (const char *line = message; line < end; line += strcspn(line, "\n"), line += *line == '\n') {
        for (size_t i = 0; i < COUNT_OF(noise); i++)
            if (text_starts(line, noise[i]))
                line += strlen(noise[i]);
        line += strspn(line, " \t");
        size_t size = strcspn(line, "\n");
        if (line + size > end)
            size = line < end ? (size_t)(end - line) : 0;
        if (size > 0) {
            buffer_separate(out, out->size > 0 && out->data[out->size - 1] == '.' ? " " : "; ");
            buffer_append(out, line, size);
        }
    }
}

bool server_error_set(Error *error, MessageId id, const char *message, const char *sqlstate, int native)
{
    Buffer text = {0};
    add_without_noise(&text, message);
    error_set(error, id, "%s", text.size > 0 ? buffer_text(&text) : "the driver failed and gave no reason");
    buffer_free(&text);

    memcpy(error->sqlstate, sqlstate, strnlen(sqlstate, SQLSTATE_SIZE - 1));
    error->native = native;
    if (id == MSG_CONNECT || text_starts(error->sqlstate, "08"))
        error->kind = ERROR_CONNECTION;
    return false;
}
