/* A database file of dpr's VFS (vfs.h), for that VFS's own source files. Its functions need the file's mutex.
 */
#ifndef DPR_DRIVERS_LIBSQLITE_VFS_FILE_H
#define DPR_DRIVERS_LIBSQLITE_VFS_FILE_H

#include "base/clock.h"

#include <pthread.h>
#include <sqlite3.h>
#include <sys/stat.h>

/* The moment between two of an application's transactions may be that short. */
#define LOCK_RETRY_PAUSE INT64_C(20)
#define LOCK_RETRY_TIME (20 * MILLISECOND)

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

enum {
    READ_SLOTS = (1 << SQLITE_SHM_NLOCK) - (1 << FIRST_READ_LOCK_SLOT),
    IDLE_SLOTS = READ_SLOTS | 1 << WRITE_LOCK_SLOT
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
    sqlite3_vfs *system;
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

#define REAL(file, method, ...) (file)->real->pMethods->method((file)->real, __VA_ARGS__)

/* ---- vfs_locks.c ---- */

bool vfs_holds_file(const File *file);
int vfs_read_copy(const File *file, void *data, int size, sqlite3_int64 offset);
void vfs_let_writer_in(File *file);
bool vfs_take_idle_lock(File *file, int64_t drain);
void vfs_release_idle_lock(File *file);
bool vfs_is_needless_write_lock(File *file);

/* ---- vfs_replacement.c ---- */

Fingerprint vfs_take_fingerprint(const File *file);
void vfs_detect_overwriting(File *file);
bool vfs_is_overwritten_before_write(File *file);
bool vfs_is_replaced(const File *file);
bool vfs_detect_replacement(File *file);
void vfs_close_successor(File *file);
bool vfs_isolate_wal(File *file);
bool vfs_skips_last_checkpoint(File *file);

#endif
