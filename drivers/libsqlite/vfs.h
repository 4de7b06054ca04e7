/*
 * A VFS on top of SQLite's own, which keeps dpr out of the way of the application that owns a file. It is the
 * default of the system's library, so it serves both transports.
 *
 * Writing. An application's transaction that has read fails at its first write, without waiting, if another
 * connection holds the write lock or has committed since. So dpr can first take the idle lock, which is
 * granted only while no transaction is open, and which makes new ones wait before their first read.
 *
 * Reading. Outside WAL mode a reader keeps writers from committing. When a writer waits for a long read, the
 * read goes on from a temporary copy of the file.
 *
 * Replacing. While dpr has a file open, the application's last connection leaves its WAL behind. If the file
 * is then replaced, that WAL must not reach the new one.
 */
#ifndef DPR_DRIVERS_LIBSQLITE_VFS_H
#define DPR_DRIVERS_LIBSQLITE_VFS_H

#include "base/error.h"

/*
 * SQL functions, which a connection lacks if it does not use this VFS. Call them outside a transaction.
 *
 * The first tries for the idle lock, and returns whether it has it. Its argument is for how many milliseconds
 * it may keep new transactions waiting while the open ones end. The second returns whether a checkpoint was
 * put off meanwhile. The third sets whether a read fails, rather than go on blocking a writer, where the file
 * is too large to be copied in time.
 */
#define SQLITE_IDLE_LOCK_FUNCTION "dpr_idle_lock"
#define SQLITE_IDLE_UNLOCK_FUNCTION "dpr_idle_unlock"
#define SQLITE_GIVE_WAY_FUNCTION "dpr_give_way"

/* Call it once, before any connection is opened. */
void sqlite_vfs_install(void);
/* After each call into SQLite: fails if this VFS has refused a read. It replaces any earlier error. */
MUST_CHECK bool sqlite_vfs_check(Error *error);

#endif
