#include "cli/output/log_file.h"

#include "base/clock.h"
#include "cli/output/display.h"
#include "cli/output/json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *const levels[] = {
    [SEVERITY_NOTICE] = "info", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};

/* RFC 3339, always of one width. */
static const char *time_text(Arena *arena)
{
    const int64_t now = clock_now();
    const time_t seconds = (time_t)(now / SECOND);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    return arena_format(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900, parts.tm_mon + 1,
                        parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                        (int)(now % SECOND / MILLISECOND));
}

/*
 * Joins a notice's indented continuation lines. Line feeds in an error come from users' text, and are kept.
 */
static const char *joined(Severity severity, const char *message, Arena *arena)
{
    Buffer text = {0};
    for (const char *end; severity != SEVERITY_ERROR && (end = strstr(message, "\n "));) {
        buffer_append(&text, message, (size_t)(end - message));
        buffer_add(&text, end > message && strchr(".:", end[-1]) ? " " : "; ");
        message = end + 1 + strspn(end + 1, " ");
    }
    buffer_add(&text, message);
    return buffer_finish(&text, arena);
}

static void add_json(Buffer *line, Severity severity, const char *message, Arena *arena)
{
    const size_t id = strcspn(message, " ");
    const JsonField fields[] = {{"time", text_json(time_text(arena))},
                                {"level", text_json(levels[severity])},
                                {"id", text_json(arena_copy(arena, message, id))},
                                {"message", text_json(message + id + (message[id] == ' '))}};
    json_t *event = object_json(fields, COUNT_OF(fields));
    char *text = json_dumps(event, JSON_COMPACT | JSON_ENSURE_ASCII);
    buffer_add(line, text ? text : "{}");
    free(text);
    json_decref(event);
}

/* In one write, so that processes which share a file never mix their lines. */
void log_file_write(const LogFile *log_file, Severity severity, const char *message)
{
    Arena arena = {0};
    Buffer line = {0};
    const char *text = joined(severity, message, &arena);
    if (log_file->format == LOG_FORMAT_JSON) {
        add_json(&line, severity, text, &arena);
    } else {
        buffer_format(&line, "%s %s ", time_text(&arena), text_upper(&arena, levels[severity]));
        display_escape(&line, text, strlen(text), ESCAPE_LINE);
    }
    buffer_add_char(&line, '\n');
    for (size_t done = 0; done < line.size;) {
        const ssize_t written = write(log_file->descriptor, line.data + done, line.size - done);
        if (written <= 0 && errno != EINTR)
            break;
        done += written > 0 ? (size_t)written : 0;
    }
    buffer_free(&line);
    arena_free(&arena);
}

bool log_file_open(const char *path, int *descriptor, bool *created, Error *error)
{
    /* Messages quote keys and values of the user's rows. */
    const mode_t mode = S_IRUSR | S_IWUSR | S_IRGRP;
    *created = access(path, F_OK) != 0;
    *descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, mode);
    if (*descriptor >= 0)
        return true;
    error_set(error, MSG_SYSTEM, "cannot open the log file %s: %s", path, strerror(errno));
    return FAIL_ADVISING(error, "Name another with --log.");
}

bool log_file_default_path(const char *name, Arena *arena, const char **path, Error *error)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (!(state && *state == '/') && !(home && *home)) {
        error_set(error, MSG_SYSTEM, "neither XDG_STATE_HOME nor HOME says where the log belongs");
        return FAIL_ADVISING(error, "Name a file with --log.");
    }
    char *file = state && *state == '/' ? arena_format(arena, "%s/dpr/%s.log", state, name)
                                        : arena_format(arena, "%s/.local/state/dpr/%s.log", home, name);
    /* If a folder cannot be created, opening the file reports it. */
    for (char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(file, S_IRWXU);
        *slash = '/';
    }
    *path = file;
    return true;
}
