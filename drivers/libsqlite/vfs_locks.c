/* The locks by which dpr's VFS (vfs.h) keeps the application from failing, or from waiting long. */
#include "drivers/libsqlite/vfs.h"

#ifdef HAVE_LIBSQLITE3

#include "base/memory.h"
#include "base/temp_file.h"
#include "drivers/libsqlite/vfs_file.h"

#include <stdlib.h>
#include <unistd.h>

/* Together, these two are how long a writer may wait for a read. */
#define LONG_READ (200 * MILLISECOND)
#define LONGEST_COPY (500 * MILLISECOND)

enum {
    COPY_CHUNK = 64 * 1024 /* the most that SQLite itself reads at once */
};

static bool has_writer(const File *file)
{
    int reserved = 0;
    return REAL(file, xCheckReservedLock, &reserved) == SQLITE_OK && reserved;
}

bool vfs_holds_file(const File *file)
{
    return file->reads == READS_FILE || file->reads == READS_FILE_ONLY;
}

/* ---- Long reads outside WAL mode ---- */

/* Gives up as soon as its speed shows that it would take too long. */
static bool copy_file(File *file)
{
    const int64_t started = clock_ticks();
    char *chunk = memory_zeroed(1, COPY_CHUNK);
    Error error = {0};
    bool ok = REAL(file, xFileSize, &file->copy_size) == SQLITE_OK;
    for (sqlite3_int64 done = 0; ok && done < file->copy_size; done += COPY_CHUNK) {
        const int size = (int)(file->copy_size - done < COPY_CHUNK ? file->copy_size - done : COPY_CHUNK);
        const int64_t spent = clock_ticks() - started;
        const bool is_too_slow = spent > LONGEST_COPY / 2 && (double)spent * (double)file->copy_size >
                                                                 (double)LONGEST_COPY * (double)done;
        ok = !is_too_slow && REAL(file, xRead, chunk, size, done) == SQLITE_OK &&
             temp_file_write(file->copy, (uint64_t)done, chunk, (size_t)size, &error);
    }
    error_clear(&error);
    free(chunk);
    return ok;
}

static ReadState switch_to_copy(File *file)
{
    Error error = {0};
    const bool opened = temp_file_open(&file->copy, &error);
    error_clear(&error);
    if (opened && copy_file(file) && !vfs_detect_replacement(file))
        return READS_COPY;
    if (opened)
        close(file->copy);
    return READS_FILE_ONLY;
}

int vfs_read_copy(const File *file, void *data, int size, sqlite3_int64 offset)
{
    Error error = {0};
    const bool ok = temp_file_read(file->copy, (uint64_t)offset, data, (size_t)size, &error);
    error_clear(&error);
    return !ok ? SQLITE_IOERR_READ : offset + size > file->copy_size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

void vfs_let_writer_in(File *file)
{
    if (file->wal_index || file->level != SQLITE_LOCK_SHARED || file->idle_lock != IDLE_NOT_HELD ||
        !vfs_holds_file(file) || clock_ticks() - file->locked_at < LONG_READ || !has_writer(file))
        return;
    if (file->reads == READS_FILE) {
        file->writer_seen_at = clock_ticks();
        file->reads = switch_to_copy(file);
    }
    if (file->reads == READS_FILE_ONLY && file->may_give_way &&
        clock_ticks() - file->writer_seen_at > LONGEST_COPY)
        file->reads = READ_GAVE_WAY;
    if (!vfs_holds_file(file))
        REAL(file, xUnlock, SQLITE_LOCK_NONE);
}

/* ---- The idle lock ---- */

static bool lock_slot(const File *file, int slot, int flags)
{
    return REAL(file, xShmLock, slot, 1, flags) == SQLITE_OK;
}

static void unlock_slots(const File *file, unsigned slots)
{
    for (int slot = 0; slot < SQLITE_SHM_NLOCK; slot++)
        if (slots & 1U << slot)
            lock_slot(file, slot, SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE);
}

/*
 * Every transaction holds a read lock, so the write lock is taken last: it can then fail none. Nothing is
 * held between two tries unless `drains`, which makes new transactions wait.
 */
static bool try_idle_lock_on_wal(const File *file, bool drains, unsigned *held)
{
    for (int slot = SQLITE_SHM_NLOCK; slot-- > FIRST_READ_LOCK_SLOT;)
        if (!(*held & 1U << slot) && lock_slot(file, slot, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE))
            *held |= 1U << slot;
    if (*held == READ_SLOTS && lock_slot(file, WRITE_LOCK_SLOT, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE))
        return true;
    if (*held == READ_SLOTS || !drains) {
        unlock_slots(file, *held);
        *held = 0;
    }
    return false;
}

/*
 * RESERVED is skipped, because it is what fails a reader that goes on to write. A failed try may leave
 * PENDING, which makes new transactions wait. That is kept only until `release_at`, since an open transaction
 * may need it to commit.
 */
static bool try_idle_lock_on_file(const File *file, int64_t release_at)
{
    int state = SQLITE_LOCK_NONE;
    REAL(file, xFileControl, SQLITE_FCNTL_LOCKSTATE, &state);
    const bool may_try = state == SQLITE_LOCK_PENDING ||
                         (!has_writer(file) && REAL(file, xLock, SQLITE_LOCK_SHARED) == SQLITE_OK);
    if (may_try && REAL(file, xLock, SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK)
        return true;
    REAL(file, xFileControl, SQLITE_FCNTL_LOCKSTATE, &state);
    if (state != SQLITE_LOCK_PENDING || clock_ticks() >= release_at)
        REAL(file, xUnlock, SQLITE_LOCK_NONE);
    return false;
}

bool vfs_take_idle_lock(File *file, int64_t drain)
{
    const int64_t started = clock_ticks();
    const int64_t deadline = started + (drain > 0 ? drain : LOCK_RETRY_TIME);
    int64_t release_at = 0;
    unsigned held = 0;
    if (file->wal_index ? file->read_slots != 0 : file->level != SQLITE_LOCK_NONE)
        return false;
    for (int64_t now = started;; now = clock_ticks()) {
        const bool drains = drain > 0 && now < deadline;
        if (file->wal_index ? try_idle_lock_on_wal(file, drains, &held)
                            : try_idle_lock_on_file(file, drains ? release_at : 0))
            break;
        if (now >= deadline)
            return false;
        if (now >= release_at)
            release_at = now + (now - started) + MILLISECOND;
        clock_sleep(LOCK_RETRY_PAUSE);
    }
    file->idle_lock = file->wal_index ? IDLE_ON_WAL : IDLE_ON_FILE;
    return true;
}

/* A statement that is still open keeps its read lock. */
void vfs_release_idle_lock(File *file)
{
    if (file->idle_lock == IDLE_ON_FILE)
        REAL(file, xUnlock, file->level);
    if (file->idle_lock == IDLE_ON_WAL) {
        unlock_slots(file, file->read_slots);
        for (int slot = FIRST_READ_LOCK_SLOT; slot < SQLITE_SHM_NLOCK; slot++)
            if (file->read_slots & 1U << slot)
                lock_slot(file, slot, SQLITE_SHM_LOCK | SQLITE_SHM_SHARED);
        /* The write lock goes first, or a transaction that begins now could meet it. */
        unlock_slots(file, IDLE_SLOTS & ~file->read_slots);
    }
    file->idle_lock = IDLE_NOT_HELD;
}

/*
 * A reader that has seen the WAL index in the middle of a commit takes the write lock to read it again. That
 * could fail the application's next transaction, so it is first told to try again.
 */
bool vfs_is_needless_write_lock(File *file)
{
    bool is_whole = file->read_slots == 0 && !file->refused_write_lock && file->wal_index &&
                    file->wal_index[INITIALIZED_OFFSET] != 0;
    for (size_t i = 0; is_whole && i < HEADER_WORDS; i++)
        is_whole = file->wal_index[i] == file->wal_index[HEADER_WORDS + i];
    file->refused_write_lock = is_whole;
    return is_whole;
}

#endif
