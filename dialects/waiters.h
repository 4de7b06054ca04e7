/* How one session finds out whom another session of dpr's keeps waiting. See engine/lock_watch.h. */
#ifndef DPR_DIALECTS_WAITERS_H
#define DPR_DIALECTS_WAITERS_H

#include "dialects/session.h"

/* A session that waits for a lock. What the login may not see of it is 0 or NULL. */
typedef struct Waiter {
    int64_t id; /* the server's number for its process or connection */
    const char *user;
    const char *statement;
} Waiter;

typedef struct Waiters {
    Waiter *items;
    size_t count;
} Waiters;

/* A read is known by a mark. A session that has that mark itself (lost_sessions.h) needs no other. */
struct WaiterOps {
    /* Optional: marks the session until its transaction ends. It takes no snapshot. */
    bool (*mark_read)(Session *reader, int64_t mark, Error *error);
    /*
     * Who waits for a lock of the sessions with this mark. `reads` are what they have locked, each as SQL
     * that can follow FROM. It never waits itself.
     */
    bool (*find)(Session *session, int64_t mark, const TextList *reads, Arena *arena, Waiters *waiters,
                 Error *error);
    /* Has the server end those sessions. */
    bool (*end_reads)(Session *session, int64_t mark, Error *error);
};

/* Adds a waiter for each row, which has its id, its user and its statement. */
static inline void waiters_add_rows(Waiters *waiters, const Rows *rows, Arena *arena)
{
    for (size_t i = 0; i < rows->count; i++)
        *LIST_PUSH(arena, *waiters) =
            (Waiter){rows_integer(rows, i, 0), rows_text(rows, i, 1), rows_text(rows, i, 2)};
}

#endif
