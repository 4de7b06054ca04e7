/* See disk.h. Both widths of each function are defined here, so the headers must not rename one to the other.
 */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE

#include "tests/chaos/disk.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static char flag_path[PATH_MAX];
static __typeof__(&write) next_write;
static __typeof__(&pwrite64) next_pwrite;
static __typeof__(&pwritev64) next_pwritev;
static __typeof__(&posix_fallocate64) next_fallocate;

/* A server may overwrite its environment with its title. Another library's constructor may write before this.
 */
__attribute__((constructor)) static void prepare(void)
{
    if (next_write)
        return;
    const char *path = getenv(DISK_VARIABLE);
    snprintf(flag_path, sizeof flag_path, "%s", path ? path : "");
    next_pwrite = NEXT(pwrite64);
    next_pwritev = NEXT(pwritev64);
    next_fallocate = NEXT(posix_fallocate64);
    next_write = NEXT(write);
}

/* A server's own log is spared: that tells why it has stopped. */
static bool is_beneath(int file, const char *folder, size_t size)
{
    char link[64];
    char path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strncmp(path, folder, size) == 0 &&
           path[size] == '/' && strcmp(strrchr(path, '/'), "/log") != 0;
}

static bool would_grow(int file, off64_t offset, size_t size)
{
    struct stat64 status;
    if (offset < 0 && (fcntl(file, F_GETFL) & O_APPEND))
        return true;
    return fstat64(file, &status) == 0 &&
           (offset < 0 ? lseek64(file, 0, SEEK_CUR) : offset) + (off64_t)size > status.st_size;
}

/* An offset below 0 is the file's own position. */
static bool refuses(int file, off64_t offset, size_t size)
{
    const int former = errno;
    bool refused = false;
    prepare();
    const int flag = *flag_path ? open(flag_path, O_RDWR | O_APPEND | O_CLOEXEC) : -1;
    if (flag >= 0) {
        char rule[PATH_MAX] = {0};
        refused = read(flag, rule, sizeof rule - 1) > 2 &&
                  is_beneath(file, rule + 1, strcspn(rule + 1, "\n")) &&
                  (*rule == NO_WRITES || would_grow(file, offset, size)) && next_write(flag, ".", 1) == 1;
        close(flag);
    }
    errno = refused ? ENOSPC : former;
    return refused;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t write(int file, const void *data, size_t size)
{
    return refuses(file, -1, size) ? -1 : next_write(file, data, size);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset)
{
    return refuses(file, offset, size) ? -1 : next_pwrite(file, data, size, offset);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    return pwrite64(file, data, size, offset);
}

ssize_t pwritev64(int file, const struct iovec *parts, int count, off64_t offset)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    return refuses(file, offset, size) ? -1 : next_pwritev(file, parts, count, offset);
}

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
    return pwritev64(file, parts, count, offset);
}

int posix_fallocate64(int file, off64_t offset, off64_t size)
{
    return refuses(file, offset, (size_t)size) ? ENOSPC : next_fallocate(file, offset, size);
}

int posix_fallocate(int file, off_t offset, off_t size)
{
    return posix_fallocate64(file, offset, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
