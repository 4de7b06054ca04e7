/* What `dpr doctor` checks of a SQLite database. */
/* SQLite has no privileges, only file permissions. A write also creates a journal in the file's folder. */
#include "dialects/checkup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void check_writable(const char *path, Diagnostics *diagnostics)
{
    if (access(path, W_OK) != 0 && errno != ENOENT)
        diagnostics_problem(diagnostics, MSG_READ_ONLY,
                            "Run dpr as a user who may write to the file and to its folder.",
                            "this user cannot write to %s: %s", path, strerror(errno));
}

static bool check_server(Session *session, unsigned duties, Diagnostics *diagnostics, Error *error)
{
    const char *file = session->address.file;
    (void)duties;
    (void)error;
    check_writable(file, diagnostics);
    check_writable(arena_copy(diagnostics->arena, file, (size_t)(strrchr(file, '/') - file) + 1),
                   diagnostics);
    return true;
}

const CheckupOps sqlite_checkup = {.identify = "SELECT sqlite_version(), ''", .check_server = check_server};
