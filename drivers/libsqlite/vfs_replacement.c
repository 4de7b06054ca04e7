/* How dpr's VFS (vfs.h) notices that an open file was moved or overwritten, and what becomes of its WAL. */
#include "drivers/libsqlite/vfs.h"

#ifdef HAVE_LIBSQLITE3

#include "base/memory.h"
#include "drivers/libsqlite/vfs_file.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* In the header of a database file. */
enum {
    JOURNAL_MODE_OFFSET = 18,
    ROLLBACK_JOURNAL = 1,
    WRITE_AHEAD_LOG = 2
};

enum {
    COMPARED_BYTES = 4096
};

static CheckpointState read_checkpoint_state(const File *file)
{
    volatile const uint32_t *index = file->wal_index;
    if (!index)
        return (CheckpointState){0};
    atomic_thread_fence(memory_order_seq_cst);
    const CheckpointState state = {{index[SALT_OFFSET], index[SALT_OFFSET + 1]},
                                   index[BACKFILLED_OFFSET],
                                   index[BACKFILL_ATTEMPTED_OFFSET]};
    atomic_thread_fence(memory_order_seq_cst);
    return state;
}

static bool same_checkpoint(const CheckpointState *a, const CheckpointState *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

Fingerprint vfs_take_fingerprint(const File *file)
{
    char bytes[COMPARED_BYTES];
    sqlite3_int64 size = 0;
    const CheckpointState before = read_checkpoint_state(file);
    const int result = REAL(file, xRead, bytes, sizeof bytes, 0);
    if ((result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) ||
        REAL(file, xFileSize, &size) != SQLITE_OK)
        return (Fingerprint){.journal_mode = file->fingerprint.journal_mode,
                             .content = file->fingerprint.content};
    const CheckpointState after = read_checkpoint_state(file);
    const bool is_settled = file->wal_index
                                ? after.backfilled == after.attempted && same_checkpoint(&before, &after)
                                : bytes[JOURNAL_MODE_OFFSET] == ROLLBACK_JOURNAL;
    return (Fingerprint){is_settled, after, bytes[JOURNAL_MODE_OFFSET],
                         XXH3_64bits_withSeed(bytes, sizeof bytes, (uint64_t)size)};
}

/* Whether the file has changed since the last write to a WAL of which no checkpoint has copied anything. */
static bool is_newer_than_wal(const File *file, const CheckpointState *checkpoint)
{
    struct stat database;
    struct stat wal;
    if (!file->wal_index || checkpoint->attempted != 0 || file->wal_index[FRAMES_OFFSET] == 0 ||
        stat(file->path, &database) != 0 || stat(sqlite3_filename_wal(file->path), &wal) != 0)
        return false;
    const CheckpointState after = read_checkpoint_state(file);
    return same_checkpoint(checkpoint, &after) &&
           (database.st_mtim.tv_sec != wal.st_mtim.tv_sec ? database.st_mtim.tv_sec > wal.st_mtim.tv_sec
                                                          : database.st_mtim.tv_nsec > wal.st_mtim.tv_nsec);
}

/*
 * Under a SHARED lock, nothing but a checkpoint writes to the database file, and that never takes it out of
 * WAL mode. So if its bytes change in another way, another file has been copied over it.
 */
void vfs_detect_overwriting(File *file)
{
    const Fingerprint *then = &file->fingerprint;
    if (file->level != SQLITE_LOCK_SHARED || !vfs_holds_file(file) ||
        (file->is_overwritten && !then->is_valid))
        return;
    const Fingerprint now = vfs_take_fingerprint(file);
    const bool has_left_wal_mode =
        file->wal_index && then->journal_mode == WRITE_AHEAD_LOG && now.journal_mode != WRITE_AHEAD_LOG;
    file->is_overwritten =
        has_left_wal_mode ||
        (then->is_valid && now.content != then->content &&
         (same_checkpoint(&then->checkpoint, &now.checkpoint) || is_newer_than_wal(file, &now.checkpoint)));
    if (!file->is_overwritten)
        file->fingerprint = now;
}

/* Looks once more before the first write under an EXCLUSIVE lock. Those writes would damage the new file. */
bool vfs_is_overwritten_before_write(File *file)
{
    if (file->level > SQLITE_LOCK_SHARED && file->fingerprint.is_valid) {
        file->is_overwritten = vfs_take_fingerprint(file).content != file->fingerprint.content;
        file->fingerprint.is_valid = false;
    }
    return file->is_overwritten;
}

bool vfs_is_replaced(const File *file)
{
    return file->is_overwritten || file->has_moved;
}

bool vfs_detect_replacement(File *file)
{
    int moved = 0;
    vfs_detect_overwriting(file);
    file->has_moved = REAL(file, xFileControl, SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK && moved;
    return vfs_is_replaced(file);
}

void vfs_close_successor(File *file)
{
    if (file->successor && file->successor->pMethods)
        file->successor->pMethods->xClose(file->successor);
    free(file->successor);
    file->successor = NULL;
}

static bool lock_successor(File *file)
{
    sqlite3_file *successor = file->successor = memory_zeroed(1, (size_t)file->system->szOsFile);
    const bool locked = file->system->xOpen(file->system, file->path, successor,
                                            SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                        successor->pMethods->xLock(successor, SQLITE_LOCK_SHARED) == SQLITE_OK &&
                        successor->pMethods->xLock(successor, SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK;
    if (!locked)
        vfs_close_successor(file);
    return locked;
}

/*
 * Keeps the application from opening the new file while the WAL of the replaced one is there. Returns whether
 * that WAL may be removed: it still has its name, and nobody has opened the new file.
 */
bool vfs_isolate_wal(File *file)
{
    struct stat wal;
    if (!file->wal_index || stat(sqlite3_filename_wal(file->path), &wal) != 0 ||
        wal.st_ino != file->wal.st_ino || wal.st_dev != file->wal.st_dev)
        return false;
    if (!file->has_moved)
        return REAL(file, xLock, SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK;
    return file->successor || access(file->path, F_OK) != 0 || lock_successor(file);
}

/*
 * The last connection writes the WAL to the database file and removes it, unless that file has moved. Here it
 * is the other way round: a moved file gets its WAL, and an overwritten one must not.
 */
bool vfs_skips_last_checkpoint(File *file)
{
    return vfs_detect_replacement(file) && (file->is_overwritten || !vfs_isolate_wal(file));
}

#endif
