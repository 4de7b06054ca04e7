#include "drivers/libsqlite/vfs.h"

#ifdef HAVE_LIBSQLITE3

#include "base/clock.h"
#include "base/memory.h"
#include "base/temp_file.h"
#include "base/text.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* The moment between two of an application's transactions may be that short. */
#define LOCK_RETRY_PAUSE INT64_C(20)
#define LOCK_RETRY_TIME (20 * MILLISECOND)
#define WATCH_INTERVAL (20 * MILLISECOND)
/* Together, these two are how long a writer may wait for a read. */
#define LONG_READ (200 * MILLISECOND)
#define LONGEST_COPY (500 * MILLISECOND)

/* The layout of the WAL index, from sqlite.org/walformat.html. Offsets count 32-bit words. */
enum {
    WRITE_LOCK_SLOT = 0,
    CHECKPOINT_LOCK_SLOT = 1,
    FIRST_READ_LOCK_SLOT = 3,
    INITIALIZED_OFFSET = 3,
    FRAMES_OFFSET = 4,
    SALT_OFFSET = 8,
    HEADER_WORDS = 12,
    BACKFILLED_OFFSET = 24,
    BACKFILL_ATTEMPTED_OFFSET = 32
};

/* In the header of a database file. */
enum {
    JOURNAL_MODE_OFFSET = 18,
    ROLLBACK_JOURNAL = 1,
    WRITE_AHEAD_LOG = 2
};

enum {
    READ_SLOTS = (1 << SQLITE_SHM_NLOCK) - (1 << FIRST_READ_LOCK_SLOT),
    IDLE_SLOTS = READ_SLOTS | 1 << WRITE_LOCK_SLOT,
    COMPARED_BYTES = 4096,
    COPY_CHUNK = 64 * 1024 /* the most that SQLite itself reads at once */
};

typedef enum IdleLock {
    IDLE_NOT_HELD,
    IDLE_ON_FILE, /* an EXCLUSIVE lock */
    IDLE_ON_WAL   /* the write lock and all read locks of the WAL index */
} IdleLock;

typedef enum ReadState {
    READS_FILE,
    READS_FILE_ONLY, /* a copy would take too long */
    READS_COPY,
    READ_GAVE_WAY
} ReadState;

/* What a checkpoint changes in the WAL index before it writes to the database file. */
typedef struct CheckpointState {
    uint32_t salt[2];
    uint32_t backfilled;
    uint32_t attempted;
} CheckpointState;

typedef struct Fingerprint {
    bool is_valid;
    CheckpointState checkpoint;
    char journal_mode;
    uint64_t content; /* a hash of the database file's size and first bytes */
} Fingerprint;

/* A database file. Other files are opened by SQLite's own VFS alone. */
typedef struct File {
    sqlite3_file base;
    sqlite3_file *real;
    const char *path;
    struct File *next;
    pthread_mutex_t mutex; /* against the watcher thread; guards all below */

    /* The locks that SQLite has asked for. Under the idle lock they are granted without being taken. */
    int level;
    unsigned read_slots;
    int64_t locked_at;
    IdleLock idle_lock;
    bool postponed_checkpoint;
    bool refused_write_lock;

    ReadState reads;
    bool may_give_way;
    int64_t writer_seen_at;
    int copy;
    sqlite3_int64 copy_size;

    volatile const uint32_t *wal_index; /* NULL outside WAL mode */
    struct stat wal;
    Fingerprint fingerprint;
    bool is_overwritten;
    bool has_moved;
    sqlite3_file *successor; /* the file that has taken its name, locked until the WAL is removed */
} File;

static sqlite3_vfs *system_vfs;
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t files_opened = PTHREAD_COND_INITIALIZER;
static File *files;
static bool has_watcher;

/* The read that was last refused to this thread. */
static _Thread_local struct {
    bool is_set;
    bool gave_way;
    char path[PATH_MAX];
} refusal;

#define REAL(file, method, ...) (file)->real->pMethods->method((file)->real, __VA_ARGS__)

static File *enter(sqlite3_file *base)
{
    File *file = (File *)base;
    pthread_mutex_lock(&file->mutex);
    return file;
}

static int leave(File *file, int result)
{
    pthread_mutex_unlock(&file->mutex);
    return result;
}

static int refuse_read(const File *file)
{
    refusal.is_set = true;
    refusal.gave_way = file->reads == READ_GAVE_WAY;
    snprintf(refusal.path, sizeof refusal.path, "%s", file->path);
    return SQLITE_IOERR_READ;
}

static bool has_writer(const File *file)
{
    int reserved = 0;
    return REAL(file, xCheckReservedLock, &reserved) == SQLITE_OK && reserved;
}

static bool holds_file(const File *file)
{
    return file->reads == READS_FILE || file->reads == READS_FILE_ONLY;
}

/* ---- A file that is replaced ---- */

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

static Fingerprint take_fingerprint(const File *file)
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
           (database.st_ctim.tv_sec != wal.st_mtim.tv_sec ? database.st_ctim.tv_sec > wal.st_mtim.tv_sec
                                                          : database.st_ctim.tv_nsec > wal.st_mtim.tv_nsec);
}

/*
 * Under a SHARED lock, nothing but a checkpoint writes to the database file, and that never takes it out of
 * WAL mode. So if its bytes change in another way, another file has been copied over it.
 */
static void detect_overwriting(File *file)
{
    const Fingerprint *then = &file->fingerprint;
    if (file->level != SQLITE_LOCK_SHARED || !holds_file(file) || (file->is_overwritten && !then->is_valid))
        return;
    const Fingerprint now = take_fingerprint(file);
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
static bool discards_writes(File *file)
{
    if (file->level > SQLITE_LOCK_SHARED && file->fingerprint.is_valid) {
        file->is_overwritten = take_fingerprint(file).content != file->fingerprint.content;
        file->fingerprint.is_valid = false;
    }
    if (file->is_overwritten)
        refuse_read(file);
    return file->is_overwritten;
}

static bool is_replaced(const File *file)
{
    return file->is_overwritten || file->has_moved;
}

static bool detect_replacement(File *file)
{
    int moved = 0;
    detect_overwriting(file);
    file->has_moved = REAL(file, xFileControl, SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK && moved;
    return is_replaced(file);
}

static void close_successor(File *file)
{
    if (file->successor && file->successor->pMethods)
        file->successor->pMethods->xClose(file->successor);
    free(file->successor);
    file->successor = NULL;
}

static bool lock_successor(File *file)
{
    sqlite3_file *successor = file->successor = memory_zeroed(1, (size_t)system_vfs->szOsFile);
    const bool locked = system_vfs->xOpen(system_vfs, file->path, successor,
                                          SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                        successor->pMethods->xLock(successor, SQLITE_LOCK_SHARED) == SQLITE_OK &&
                        successor->pMethods->xLock(successor, SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK;
    if (!locked)
        close_successor(file);
    return locked;
}

/*
 * Keeps the application from opening the new file while the WAL of the replaced one is there. Returns whether
 * that WAL may be removed: it still has its name, and nobody has opened the new file.
 */
static bool isolate_wal(File *file)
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
static bool skips_last_checkpoint(File *file)
{
    return detect_replacement(file) && (file->is_overwritten || !isolate_wal(file));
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
    if (opened && copy_file(file) && !detect_replacement(file))
        return READS_COPY;
    if (opened)
        close(file->copy);
    return READS_FILE_ONLY;
}

static int read_copy(const File *file, void *data, int size, sqlite3_int64 offset)
{
    Error error = {0};
    const bool ok = temp_file_read(file->copy, (uint64_t)offset, data, (size_t)size, &error);
    error_clear(&error);
    return !ok ? SQLITE_IOERR_READ : offset + size > file->copy_size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static void let_writer_in(File *file)
{
    if (file->wal_index || file->level != SQLITE_LOCK_SHARED || file->idle_lock != IDLE_NOT_HELD ||
        !holds_file(file) || clock_ticks() - file->locked_at < LONG_READ || !has_writer(file))
        return;
    if (file->reads == READS_FILE) {
        file->writer_seen_at = clock_ticks();
        file->reads = switch_to_copy(file);
    }
    if (file->reads == READS_FILE_ONLY && file->may_give_way &&
        clock_ticks() - file->writer_seen_at > LONGEST_COPY)
        file->reads = READ_GAVE_WAY;
    if (!holds_file(file))
        REAL(file, xUnlock, SQLITE_LOCK_NONE);
}

/* A connection's own thread may be waiting for another server, and call nothing here for a long time. */
static void *watch(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&files_mutex);
        while (!files)
            pthread_cond_wait(&files_opened, &files_mutex);
        for (File *file = files; file; file = file->next) {
            if (pthread_mutex_trylock(&file->mutex) != 0)
                continue;
            if (detect_replacement(file))
                isolate_wal(file);
            let_writer_in(file);
            pthread_mutex_unlock(&file->mutex);
        }
        pthread_mutex_unlock(&files_mutex);
        clock_sleep(WATCH_INTERVAL);
    }
    return unused;
}

/* Signals are for the threads that wait on the user's behalf. */
static bool start_watcher(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    has_watcher = pthread_create(&thread, NULL, watch, NULL) == 0;
    if (has_watcher)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_watcher;
}

static void lock_files(void)
{
    pthread_mutex_lock(&files_mutex);
}

static void unlock_files(void)
{
    pthread_mutex_unlock(&files_mutex);
}

/* A child process has no thread but the one that forked it. */
static void forget_watcher(void)
{
    has_watcher = false;
    pthread_cond_init(&files_opened, NULL);
    unlock_files();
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

static bool take_idle_lock(File *file, int64_t drain)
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
static void release_idle_lock(File *file)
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
static bool is_needless_write_lock(File *file)
{
    bool is_whole = file->read_slots == 0 && !file->refused_write_lock && file->wal_index &&
                    file->wal_index[INITIALIZED_OFFSET] != 0;
    for (size_t i = 0; is_whole && i < HEADER_WORDS; i++)
        is_whole = file->wal_index[i] == file->wal_index[HEADER_WORDS + i];
    file->refused_write_lock = is_whole;
    return is_whole;
}

/* ---- The methods of a file ---- */

static void end_read(File *file)
{
    if (file->reads == READS_COPY)
        close(file->copy);
    file->reads = READS_FILE;
}

static int close_file(sqlite3_file *base)
{
    File *file = (File *)base;
    pthread_mutex_lock(&files_mutex);
    File **link = &files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    pthread_mutex_unlock(&files_mutex);
    end_read(file);
    const int result = file->real->pMethods->xClose(file->real);
    close_successor(file);
    pthread_mutex_destroy(&file->mutex);
    refusal.is_set = false;
    return result;
}

static int read_file(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
    File *file = enter(base);
    if (file->reads == READ_GAVE_WAY || is_replaced(file))
        return leave(file, refuse_read(file));
    return leave(file, file->reads == READS_COPY ? read_copy(file, data, size, offset)
                                                 : REAL(file, xRead, data, size, offset));
}

static int write_file(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
    File *file = enter(base);
    return leave(file, discards_writes(file) ? SQLITE_OK : REAL(file, xWrite, data, size, offset));
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    File *file = enter(base);
    return leave(file, discards_writes(file) ? SQLITE_OK : REAL(file, xTruncate, size));
}

static int sync_file(sqlite3_file *base, int flags)
{
    File *file = enter(base);
    return leave(file, REAL(file, xSync, flags));
}

static int read_size(sqlite3_file *base, sqlite3_int64 *size)
{
    File *file = enter(base);
    *size = file->copy_size;
    return leave(file, file->reads == READS_COPY ? SQLITE_OK : REAL(file, xFileSize, size));
}

/* A busy handler's pauses would miss the moments between the commits of a busy writer. */
static int lock_to_read(File *file)
{
    const int64_t deadline = clock_ticks() + LOCK_RETRY_TIME;
    int result = SQLITE_OK;
    if (detect_replacement(file))
        return refuse_read(file);
    while (file->idle_lock != IDLE_ON_FILE &&
           (result = REAL(file, xLock, SQLITE_LOCK_SHARED)) == SQLITE_BUSY && clock_ticks() < deadline)
        clock_sleep(LOCK_RETRY_PAUSE);
    file->locked_at = clock_ticks();
    return result;
}

static void set_level(File *file, int level)
{
    if (file->wal_index && level > file->level)
        detect_overwriting(file);
    file->level = level;
    if (level == SQLITE_LOCK_SHARED && !file->is_overwritten)
        file->fingerprint = take_fingerprint(file);
}

static int lock_file(sqlite3_file *base, int level)
{
    File *file = enter(base);
    if (level <= file->level)
        return leave(file, SQLITE_OK);
    const int result = level == SQLITE_LOCK_SHARED       ? lock_to_read(file)
                       : !holds_file(file)               ? SQLITE_BUSY
                       : file->idle_lock == IDLE_ON_FILE ? SQLITE_OK
                                                         : REAL(file, xLock, level);
    if (result == SQLITE_OK)
        set_level(file, level);
    return leave(file, result);
}

/* A read that has overlapped the replacement of the file may have seen parts of both. */
static int unlock_file(sqlite3_file *base, int level)
{
    File *file = enter(base);
    if (level == SQLITE_LOCK_NONE && file->level == SQLITE_LOCK_SHARED && detect_replacement(file))
        refuse_read(file);
    const int result = file->idle_lock == IDLE_ON_FILE ? SQLITE_OK : REAL(file, xUnlock, level);
    if (level == SQLITE_LOCK_NONE)
        end_read(file);
    if (level < file->level)
        set_level(file, level);
    return leave(file, result);
}

/* Under the idle lock, a journal can only be left from a crash, and SQLite must roll it back. */
static int check_reserved_lock(sqlite3_file *base, int *reserved)
{
    File *file = enter(base);
    *reserved = file->level >= SQLITE_LOCK_RESERVED;
    return leave(file,
                 file->idle_lock == IDLE_ON_FILE ? SQLITE_OK : REAL(file, xCheckReservedLock, reserved));
}

static int control_file(sqlite3_file *base, int operation, void *argument)
{
    /* The hint could extend the file before discards_writes() has looked at it. */
    if (operation == SQLITE_FCNTL_SIZE_HINT)
        return SQLITE_OK;
    File *file = enter(base);
    if (operation != SQLITE_FCNTL_HAS_MOVED || !file->wal_index)
        return leave(file, REAL(file, xFileControl, operation, argument));
    *(int *)argument = skips_last_checkpoint(file);
    return leave(file, SQLITE_OK);
}

static int sector_size(sqlite3_file *base)
{
    sqlite3_file *real = ((File *)base)->real;
    return real->pMethods->xSectorSize(real);
}

static int device_characteristics(sqlite3_file *base)
{
    sqlite3_file *real = ((File *)base)->real;
    return real->pMethods->xDeviceCharacteristics(real);
}

static int map_wal_index(sqlite3_file *base, int region, int size, int extends, void volatile **mapped)
{
    File *file = enter(base);
    const int result = REAL(file, xShmMap, region, size, extends, mapped);
    if (region == 0 && (result == SQLITE_OK || result == SQLITE_READONLY) && *mapped && !file->wal_index &&
        stat(sqlite3_filename_wal(file->path), &file->wal) == 0) {
        file->wal_index = *mapped;
        file->is_overwritten = false;
        file->fingerprint = take_fingerprint(file);
    }
    return leave(file, result);
}

static int lock_wal_index(sqlite3_file *base, int first, int count, int flags)
{
    File *file = enter(base);
    const unsigned slots = ((1U << count) - 1) << first;
    const bool locks = flags & SQLITE_SHM_LOCK;
    const bool is_read_lock = (flags & SQLITE_SHM_SHARED) && (slots & READ_SLOTS);
    const bool is_checkpoint = locks && slots == 1U << CHECKPOINT_LOCK_SLOT;
    if ((is_read_lock || is_checkpoint) && detect_replacement(file)) {
        const int refused = refuse_read(file);
        if (locks)
            return leave(file, refused);
    }
    if (is_checkpoint && file->idle_lock == IDLE_ON_WAL) {
        file->postponed_checkpoint = true;
        return leave(file, SQLITE_BUSY);
    }
    const bool is_held = file->idle_lock == IDLE_ON_WAL && (slots & IDLE_SLOTS);
    if (!is_held && locks && slots == 1U << WRITE_LOCK_SLOT && is_needless_write_lock(file))
        return leave(file, SQLITE_BUSY);
    const int result = is_held ? SQLITE_OK : REAL(file, xShmLock, first, count, flags);
    if (is_read_lock && result == SQLITE_OK)
        file->read_slots = locks ? file->read_slots | slots : file->read_slots & ~slots;
    return leave(file, result);
}

static void order_wal_index(sqlite3_file *base)
{
    sqlite3_file *real = ((File *)base)->real;
    real->pMethods->xShmBarrier(real);
}

static int unmap_wal_index(sqlite3_file *base, int removes)
{
    File *file = enter(base);
    const bool discards = discards_writes(file) && isolate_wal(file);
    if (discards)
        unlink(sqlite3_filename_wal(file->path));
    if (file->idle_lock == IDLE_ON_WAL)
        release_idle_lock(file);
    file->wal_index = NULL;
    file->read_slots = 0;
    file->fingerprint.is_valid = false;
    return leave(file, REAL(file, xShmUnmap, removes || discards));
}

static const sqlite3_io_methods file_methods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = read_size,
    .xLock = lock_file,
    .xUnlock = unlock_file,
    .xCheckReservedLock = check_reserved_lock,
    .xFileControl = control_file,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = device_characteristics,
    .xShmMap = map_wal_index,
    .xShmLock = lock_wal_index,
    .xShmBarrier = order_wal_index,
    .xShmUnmap = unmap_wal_index,
};

/* Until another thread has closed the file that had this name, the WAL beside it is that file's. */
static bool has_foreign_wal(const char *path)
{
    bool found = false;
    for (File *file = files; file && !found; file = file->next) {
        if (!text_equal(file->path, path))
            continue;
        enter(&file->base);
        found = leave(file, file->wal_index && detect_replacement(file));
    }
    return found;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *granted)
{
    (void)vfs;
    if (!path || !(flags & SQLITE_OPEN_MAIN_DB))
        return system_vfs->xOpen(system_vfs, path, base, flags, granted);
    File *file = (File *)base;
    *file = (File){.real = (sqlite3_file *)(file + 1), .path = path};
    pthread_mutex_lock(&files_mutex);
    const bool may_open = !has_foreign_wal(path) && (has_watcher || start_watcher());
    const int result =
        may_open ? system_vfs->xOpen(system_vfs, path, file->real, flags, granted) : SQLITE_CANTOPEN;
    if (result == SQLITE_OK) {
        pthread_mutex_init(&file->mutex, NULL);
        file->base.pMethods = &file_methods;
        file->next = files;
        files = file;
        pthread_cond_signal(&files_opened);
    }
    pthread_mutex_unlock(&files_mutex);
    return result;
}

/* ---- The SQL functions ---- */

static void call_idle_lock(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    File *file = enter(sqlite3_user_data(call));
    sqlite3_result_int(call,
                       leave(file, file->idle_lock != IDLE_NOT_HELD ||
                                       take_idle_lock(file, sqlite3_value_int(arguments[0]) * MILLISECOND)));
}

static void call_idle_unlock(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    (void)arguments;
    File *file = enter(sqlite3_user_data(call));
    const bool postponed = file->postponed_checkpoint;
    file->postponed_checkpoint = false;
    release_idle_lock(file);
    sqlite3_result_int(call, leave(file, postponed));
}

static void call_give_way(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    File *file = enter(sqlite3_user_data(call));
    file->may_give_way = sqlite3_value_int(arguments[0]) != 0;
    sqlite3_result_int(call, leave(file, true));
}

static int add_functions(sqlite3 *database, char **message, const void *routines)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *call, int count, sqlite3_value **arguments);
    } functions[] = {{SQLITE_IDLE_LOCK_FUNCTION, 1, call_idle_lock},
                     {SQLITE_IDLE_UNLOCK_FUNCTION, 0, call_idle_unlock},
                     {SQLITE_GIVE_WAY_FUNCTION, 1, call_give_way}};
    (void)message;
    (void)routines;
    sqlite3_file *file = NULL;
    int result = sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    for (size_t i = 0; result == SQLITE_OK && file->pMethods == &file_methods && i < COUNT_OF(functions); i++)
        result =
            sqlite3_create_function(database, functions[i].name, functions[i].arguments,
                                    SQLITE_UTF8 | SQLITE_DIRECTONLY, file, functions[i].call, NULL, NULL);
    return result;
}

void sqlite_vfs_install(void)
{
    static sqlite3_vfs vfs;
    system_vfs = sqlite3_vfs_find(NULL);
    vfs = *system_vfs;
    vfs.zName = "dpr";
    vfs.szOsFile += (int)sizeof(File);
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, true);
    sqlite3_auto_extension((void (*)(void))add_functions);
    pthread_atfork(lock_files, unlock_files, forget_watcher);
}

bool sqlite_vfs_check(Error *error)
{
    if (!refusal.is_set)
        return true;
    refusal.is_set = false;
    if (refusal.gave_way) {
        error_set_gave_way(error, "%s: a read gave way to a writer", refusal.path);
        return FAIL_ADVISING(
            error, "In WAL mode no writer waits for a read; 'dpr replicate --wal' converts the file.");
    }
    error_set(error, MSG_FILE_REPLACED, "%s was moved or replaced while dpr had it open", refusal.path);
    error->kind = ERROR_CONNECTION;
    return FAIL_ADVISING(error, "Run the command again. Apply opens the new file by itself.");
}

#else

void sqlite_vfs_install(void)
{
}

bool sqlite_vfs_check(Error *error)
{
    (void)error;
    return true;
}

#endif
