#include "base/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* /var/tmp comes before /tmp, which is often in memory. These files exist to save memory. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    if (folder && *folder)
        return folder;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool fail_on_file(const char *action, Error *error)
{
    error_set(error, MSG_SYSTEM, "cannot %s a temporary file in %s: %s", action, temporary_folder(),
              strerror(errno));
    return FAIL_ADVISING(error, "Set TMPDIR to a folder with room.");
}

bool temp_file_open(int *file, Error *error)
{
    Buffer path = {0};
    buffer_format(&path, "%s/dpr-XXXXXX", temporary_folder());
    *file = mkstemp(path.data);
    const bool ok = (*file >= 0 && unlink(path.data) == 0 && fcntl(*file, F_SETFD, FD_CLOEXEC) == 0) ||
                    fail_on_file("create", error);
    buffer_free(&path);
    return ok;
}

bool temp_file_write(int file, uint64_t offset, const void *data, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return fail_on_file("write", error);
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

bool temp_file_read(int file, uint64_t offset, void *data, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return fail_on_file("read", error);
        if (got == 0) {
            memset((char *)data + done, 0, size - done);
            break;
        }
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}
