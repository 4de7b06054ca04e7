/*
 * A full disk, simulated: no real one is ever filled.
 *
 * full_disk.c takes the place of the C library's functions that write. It is linked into the test builds and
 * the writers, and preloaded into the servers. While the flag file exists, they fail with ENOSPC beneath one
 * folder. The file's first line is a DiskFullMode and that folder. Each write that is refused adds a byte to
 * it.
 */
#ifndef TESTS_CHAOS_DISK_H
#define TESTS_CHAOS_DISK_H

/* The environment variable that names the flag file. */
#define DISK_VARIABLE "DPR_CHAOS_DISK"

typedef enum {
    NO_GROWTH = 'g',
    NO_WRITES = 'w' /* as on a file system that copies on write */
} DiskFullMode;

#endif
