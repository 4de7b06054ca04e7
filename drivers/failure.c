#include "drivers/failure.h"

#include "base/text.h"
#include "drivers/libsqlite/file.h"

#include <string.h>

/* Drops the "[unixODBC][driver]" prefixes and the drivers' stock endings, and makes one line of the rest. */
static void add_tidied(Buffer *out, const char *message)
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

bool failure_set(Error *error, MessageId id, const char *message, const char *sqlstate, int native)
{
    Buffer text = {0};
    add_tidied(&text, message);
    error_set(error, id, "%s", text.size > 0 ? buffer_text(&text) : "the driver failed and gave no reason");
    buffer_free(&text);

    memcpy(error->sqlstate, sqlstate, strnlen(sqlstate, SQLSTATE_SIZE - 1));
    error->native = native;
    if (id == MSG_CONNECT || text_starts(error->sqlstate, "08"))
        error->kind = ERROR_CONNECTION;
    return false;
}

bool failure_to_connect(const Address *address, Error *error)
{
    const char *text = buffer_text(&error->text);
    if (address->file && strstr(text, "not a database")) {
        error_set(error, MSG_NO_FILE, "%s is not a SQLite database", address->file);
        error_advise(error, "Check the path.");
    } else if (address->file) {
        sqlite_file_explain_schema(error);
        error_advise(error, "Check that %s is a SQLite database, and that you may use it and its folder.",
                     address->file);
    } else if (text_contains_fold(text, "password")) {
        error_advise(error, "Check the user and the password, which come from odbc.ini, the URL, dpr.conf, "
                            "~/.pgpass, ~/.my.cnf, PGPASSWORD or MYSQL_PWD.");
    } else {
        error_advise(error, "Check the host, port, database and user, and that the server is running.");
    }
    return false;
}
