/*
 * A read transaction at the source that does not hold up the application.
 *
 * A read keeps a lock on its tables until its transaction ends. DDL waits for that lock, and every other
 * statement on the table then waits behind the DDL. So a thread watches each read that lasts, on a connection
 * of its own. Where another session waits for the reader, the thread has the server end the reader's session.
 * That works whatever the reading thread is doing at the time.
 *
 * A read that ends within a quarter of a second is left alone, and costs no connection. Nothing is watched in
 * a dry run, inside another transaction, or on an engine without WaiterOps, whose driver may give way itself.
 */
#ifndef DPR_ENGINE_LOCK_WATCH_H
#define DPR_ENGINE_LOCK_WATCH_H

#include "engine/context.h"

typedef struct LockWatch LockWatch;

/* The modes differ also in what they do where waiters cannot be seen, as at a limit on connections. */
typedef enum WatchMode {
    WATCH_GIVE_WAY, /* gives way to a waiter; goes on with a warning where it cannot see */
    WATCH_BOUNDED,  /* gives way also where it cannot see, for a read that can go on in shorter ones */
    WATCH_REPORT    /* never gives way, and warns of each session that it keeps waiting */
} WatchMode;

/* Begins the transaction, without a snapshot yet. After a success, lock_watch_end() must follow. */
MUST_CHECK bool lock_watch_begin(const Context *ctx, Session *reader, WatchMode mode, LockWatch **watch,
                                 Error *error);
/*
 * Names tables that the transaction has locked, or is about to read, as SQL that can follow FROM. Some
 * engines find only those who wait for these. The watch may be NULL, here and for another session.
 */
void lock_watch_add(LockWatch *watch, const char *from);
/* The same for one table, if the session's transaction is watched. */
void lock_watch_add_table(Session *reader, const Name *table);

/* For another session that reads the same snapshot: call the first after its begin. The second ends it. */
MUST_CHECK bool lock_watch_join(const LockWatch *watch, Session *other, Error *error);
void lock_watch_leave(LockWatch *watch, Session *other);

/*
 * Ends the transaction as session_end() does, and frees the watch. Where the work has failed because it gave
 * way, error_gave_way() holds for the error. Work that had read all it needed stays a success. Either way a
 * reader whose session was ended is connected again.
 */
MUST_CHECK bool lock_watch_end(LockWatch *watch, bool ok, Error *error);

/*
 * Waits before the next attempt at a read that has given way `losses` times in a row, so that the application
 * gets its turn and the source is not read over and over.
 */
void lock_watch_pause(const Log *log, int losses);

#endif
