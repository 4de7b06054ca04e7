#include "engine/load/skip_file.h"

#include "engine/write/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_DIGITS = 6
};

static bool fail_to_keep(const char *path, int cause, Error *error)
{
    error_set(error, MSG_SYSTEM, "cannot keep skipped rows in %s: %s", path, strerror(cause));
    return FAIL_ADVISING(error, "Name a new file with --skipped.");
}

bool skip_file_check_name(const char *path, Error *error)
{
    if (!path)
        return true;
    Arena arena = {0};
    const int cause = access(path, F_OK) == 0                                       ? EEXIST
                      : access(dirname(arena_text(&arena, path)), W_OK | X_OK) != 0 ? errno
                                                                                    : 0;
    arena_free(&arena);
    return cause == 0 || fail_to_keep(path, cause, error);
}

/* Names and messages need not be UTF-8, and JSON must be. */
static const char *quote(const char *text, Arena *arena)
{
    const Cast to_text = {.type = {.kind = TYPE_TEXT}};
    Value value = value_string(text);
    cast_value(&to_text, &to_text.type, &value, arena);
    json_t *json = json_string(value.data);
    char *dumped = json_dumps(json, JSON_ENCODE_ANY);
    const char *quoted = arena_text(arena, dumped);
    free(dumped);
    json_decref(json);
    return quoted;
}

static bool write_reject(void *context, const Mapping *mapping, const Reject *reject, Error *error)
{
    (void)error;
    Arena arena = {0};
    const char *line = arena_format(
        &arena, "{\"table\": %s, \"key\": %s, \"error\": %s, \"row\": %s}\n", quote(mapping->label, &arena),
        quote(mapping_show_key(mapping, reject->row, &arena), &arena), quote(reject->reason, &arena),
        row_image_write(mapping, reject->row, &arena));
    for (int64_t copy = 0; copy < reject->copies; copy++)
        fputs(line, context);
    arena_free(&arena);
    return true;
}

static bool write_all(const WriteSet *write_set, FILE *file, const char *path, Error *error)
{
    for (size_t i = 0; i < write_set->writes.count; i++)
        if (!rejects_each(write_set->writes.items[i]->rejects, write_set->writes.items[i]->mapping,
                          write_reject, file, error))
            return false;
    return (fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0) ||
           fail_to_keep(path, errno, error);
}

bool skip_file_write(const WriteSet *write_set, const char *path, const char **written, Error *error)
{
    int64_t count = 0;
    for (size_t i = 0; i < write_set->writes.count; i++)
        count += rejects_count(write_set->writes.items[i]->rejects);
    if (count == 0)
        return true;
    if (!path)
        path = arena_format(write_set->arena, "dpr-skipped-%s.jsonl",
                            text_random(write_set->arena, NAME_DIGITS));

    /* It holds the database's rows, which others may have no right to read. */
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return fail_to_keep(path, errno, error);
    *written = path;
    FILE *file = fdopen(descriptor, "w");
    const bool ok = file ? write_all(write_set, file, path, error) : fail_to_keep(path, errno, error);
    if (file)
        fclose(file);
    else
        close(descriptor);
    return ok;
}

static bool read_line(const char *line, SkippedVisitor *visit, void *context)
{
    json_t *object = json_loads(line, 0, NULL);
    const char *table = json_string_value(json_object_get(object, "table"));
    char *image =
        json_is_object(json_object_get(object, "row")) ? json_dumps(json_object_get(object, "row"), 0) : NULL;
    const bool ok = table && image;
    if (ok)
        visit(context, table, image);
    free(image);
    json_decref(object);
    return ok;
}

bool skip_file_read(const char *path, SkippedVisitor *visit, void *context, Error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, MSG_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t room = 0;
    bool ok = true;
    for (size_t number = 1; ok && getline(&line, &room, file) >= 0; number++)
        ok = read_line(line, visit, context) ||
             FAIL(error, MSG_SYSTEM, "line %zu of %s is no row that 'dpr copy' has skipped", number, path);
    ok = ok && (!ferror(file) || FAIL(error, MSG_SYSTEM, "cannot read %s: %s", path, strerror(errno)));
    free(line);
    fclose(file);
    return ok;
}
