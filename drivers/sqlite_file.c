#include "drivers/sqlite_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

/*
 * SQLite counts its allocations under one lock for the whole process, and a reading and a writing thread then
 * spend more time waiting for it than working. The ODBC driver has no option for this, so the library is told
 * before anything starts it, and stays loaded. With a driver that has another copy, this does nothing.
 */
static void stop_counting_sqlite_memory(void)
{
    enum {
        CONFIG_MEMSTATUS = 9
    };
    void *library = dlopen("libsqlite3.so.0", RTLD_LAZY);
    void *symbol = library ? dlsym(library, "sqlite3_config") : NULL;
    int (*configure)(int option, ...) = NULL;
    memcpy(&configure, &symbol, sizeof configure);
    if (configure)
        configure(CONFIG_MEMSTATUS, 0);
}

bool sqlite_file_prepare(const char *file, OpenMode mode, const char **path, bool *exists, Error *error)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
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
    pthread_once(&configured, stop_counting_sqlite_memory);
    *path = *exists || mode == OPEN_OR_CREATE ? file : ":memory:";
    return true;
}
