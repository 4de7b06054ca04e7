#include "drivers/libsqlite/vfs.h"

#ifdef HAVE_LIBSQLITE3

#include "base/memory.h"
#include "base/text.h"
#include "drivers/libsqlite/vfs_file.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define WATCH_INTERVAL (20 * MILLISECOND)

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

/* ---- The watcher thread ---- */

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
            if (vfs_detect_replacement(file))
                vfs_isolate_wal(file);
            vfs_let_writer_in(file);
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
    vfs_close_successor(file);
    pthread_mutex_destroy(&file->mutex);
    refusal.is_set = false;
    return result;
}

static int read_file(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
    File *file = enter(base);
    if (file->reads == READ_GAVE_WAY || vfs_is_replaced(file))
        return leave(file, refuse_read(file));
    return leave(file, file->reads == READS_COPY ? vfs_read_copy(file, data, size, offset)
                                                 : REAL(file, xRead, data, size, offset));
}

static bool discards_write(File *file)
{
    const bool discards = vfs_is_overwritten_before_write(file);
    if (discards)
        refuse_read(file);
    return discards;
}

static int write_file(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
    File *file = enter(base);
    return leave(file, discards_write(file) ? SQLITE_OK : REAL(file, xWrite, data, size, offset));
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    File *file = enter(base);
    return leave(file, discards_write(file) ? SQLITE_OK : REAL(file, xTruncate, size));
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
    if (vfs_detect_replacement(file))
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
        vfs_detect_overwriting(file);
    file->level = level;
    if (level == SQLITE_LOCK_SHARED && !file->is_overwritten)
        file->fingerprint = vfs_take_fingerprint(file);
}

static int lock_file(sqlite3_file *base, int level)
{
    File *file = enter(base);
    if (level <= file->level)
        return leave(file, SQLITE_OK);
    const int result = level == SQLITE_LOCK_SHARED       ? lock_to_read(file)
                       : !vfs_holds_file(file)           ? SQLITE_BUSY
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
    if (level == SQLITE_LOCK_NONE && file->level == SQLITE_LOCK_SHARED && vfs_detect_replacement(file))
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
    /* The hint could extend the file before discards_write() has looked at it. */
    if (operation == SQLITE_FCNTL_SIZE_HINT)
        return SQLITE_OK;
    File *file = enter(base);
    if (operation != SQLITE_FCNTL_HAS_MOVED || !file->wal_index)
        return leave(file, REAL(file, xFileControl, operation, argument));
    *(int *)argument = vfs_skips_last_checkpoint(file);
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
        file->fingerprint = vfs_take_fingerprint(file);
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
    if ((is_read_lock || is_checkpoint) && vfs_detect_replacement(file)) {
        const int refused = refuse_read(file);
        if (locks)
            return leave(file, refused);
    }
    if (is_checkpoint && file->idle_lock == IDLE_ON_WAL) {
        file->postponed_checkpoint = true;
        return leave(file, SQLITE_BUSY);
    }
    const bool is_held = file->idle_lock == IDLE_ON_WAL && (slots & IDLE_SLOTS);
    if (!is_held && locks && slots == 1U << WRITE_LOCK_SLOT && vfs_is_needless_write_lock(file))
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
    const bool discards = vfs_is_overwritten_before_write(file) && vfs_isolate_wal(file);
    if (discards)
        unlink(sqlite3_filename_wal(file->path));
    if (file->idle_lock == IDLE_ON_WAL)
        vfs_release_idle_lock(file);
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
        found = leave(file, file->wal_index && vfs_detect_replacement(file));
    }
    return found;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *granted)
{
    (void)vfs;
    if (!path || !(flags & SQLITE_OPEN_MAIN_DB))
        return system_vfs->xOpen(system_vfs, path, base, flags, granted);
    File *file = (File *)base;
    *file = (File){.real = (sqlite3_file *)(file + 1), .system = system_vfs, .path = path};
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
    sqlite3_result_int(
        call, leave(file, file->idle_lock != IDLE_NOT_HELD ||
                              vfs_take_idle_lock(file, sqlite3_value_int(arguments[0]) * MILLISECOND)));
}

static void call_idle_unlock(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    (void)arguments;
    File *file = enter(sqlite3_user_data(call));
    const bool postponed = file->postponed_checkpoint;
    file->postponed_checkpoint = false;
    vfs_release_idle_lock(file);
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
