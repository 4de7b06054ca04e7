#include "drivers/libsqlite/file.h"

#include "drivers/libsqlite/extension.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    USUAL_MODE = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH, /* SQLite's own */
    GROUP_SHIFT = 3
};

bool sqlite_file_prepare(const char *file, OpenMode mode, const char **path, bool *exists, Error *error)
{
    struct stat status;
    *exists = stat(file, &status) == 0;
    if (!*exists && (mode == OPEN_EXISTING || errno != ENOENT)) {
        error_set(error, MSG_NO_FILE, "cannot open %s: %s", file, strerror(errno));
        return FAIL_ADVISING(error, "Check the path.");
    }
    if (*exists && !S_ISREG(status.st_mode)) {
        error_set(error, MSG_NO_FILE, "%s is not a file", file);
        return FAIL_ADVISING(error, "Name the SQLite database itself.");
    }
    *path = *exists || mode == OPEN_OR_CREATE ? file : ":memory:";
    return true;
}

/* Where the copy has another group, it gets only the permissions that both the source's group and others
 * have. */
static mode_t allowed_mode(const struct stat *copy, const char *source)
{
    struct stat original;
    if (stat(source, &original) != 0)
        return S_IRWXU;
    const mode_t for_all = original.st_mode & (original.st_mode >> GROUP_SHIFT) & S_IRWXO;
    return S_IRWXU | (copy->st_gid == original.st_gid ? original.st_mode : for_all << GROUP_SHIFT | for_all);
}

static bool fail_on_file(const char *verb, const char *file, Error *error)
{
    error_set(error, MSG_NO_FILE, "cannot %s %s: %s", verb, file, strerror(errno));
    return FAIL_ADVISING(error, "Check that you may use it and its folder.");
}

/*
 * The group and the mode that a new file gets are known only once it exists. If it is too open, it is removed
 * and created again, so that whoever has opened it meanwhile holds only an empty file.
 */
bool sqlite_file_create(const char *file, const TextList *sources, Error *error)
{
    mode_t mode = USUAL_MODE;
    for (;;) {
        struct stat status;
        const int descriptor = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor < 0)
            return errno == EEXIST || fail_on_file("create", file, error);
        const bool known = fstat(descriptor, &status) == 0;
        close(descriptor);
        const mode_t tried = mode;
        for (size_t i = 0; known && i < sources->count; i++)
            mode &= allowed_mode(&status, sources->items[i]);
        if (mode == tried || (status.st_mode & USUAL_MODE & ~mode) == 0)
            return true;
        unlink(file);
    }
}

bool sqlite_file_is_more_open(const char *file, const char *source)
{
    struct stat status;
    return stat(file, &status) == 0 &&
           (status.st_mode & (S_IRWXG | S_IRWXO) & ~allowed_mode(&status, source));
}

/* A WAL or journal file that SQLite creates later gets the database file's mode. */
bool sqlite_file_restrict(const char *file, const char *source, Error *error)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    Arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(suffixes); i++) {
        const char *path = arena_format(&arena, "%s%s", file, suffixes[i]);
        struct stat status;
        if (sqlite_file_is_more_open(path, source) && stat(path, &status) == 0)
            ok = chmod(path,
                       status.st_mode & allowed_mode(&status, source) & (S_IRWXU | S_IRWXG | S_IRWXO)) == 0 ||
                 errno == EPERM || fail_on_file("change the mode of", path, error);
    }
    arena_free(&arena);
    return ok;
}

void sqlite_file_explain_schema(Error *error)
{
    const char *version = sqlite_extension_library_version();
    if (!strstr(buffer_text(&error->text), "malformed database schema") &&
        !strstr(buffer_text(&error->text), "unsupported file format"))
        return;
    error_prefix(error, "dpr's library, SQLite %s, cannot read the file's schema",
                 version ? version : "as built into the ODBC driver");
    error_advise(error,
                 "A newer SQLite has probably written it. Give dpr a newer libsqlite3, or rewrite or drop "
                 "that object with the newer one.");
}
