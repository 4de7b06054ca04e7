/*
 * Finds the sessions that wait for a read. Every login sees all locks and all application names. The
 * statement of another role is hidden without pg_read_all_stats.
 */
#include "dialects/waiters.h"

#include "dialects/postgresql/postgresql.h"

/* The processes with a mark, which it takes twice: as a session's advisory lock, and as a transaction's name.
 */
#define MARKED                                                                                               \
    "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock'"           \
    " AND (classid::bigint << 32) | objid::bigint = %q"                                                      \
    " UNION SELECT pid FROM pg_stat_activity WHERE " POSTGRESQL_NAME_HAS_MARK

static bool mark_read(Session *reader, int64_t mark, Error *error)
{
    return session_execute(reader, error, "SET LOCAL application_name = 'dpr #%q'", mark);
}

/*
 * That includes CREATE INDEX CONCURRENTLY, which waits for every older snapshot. It leaves out those who only
 * stand behind the reader in the queue for a table.
 */
static bool find_waiters(Session *session, int64_t mark, const TextList *reads, Arena *arena,
                         Waiters *waiters, Error *error)
{
    (void)reads;
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "WITH ours AS MATERIALIZED (SELECT array_agg(pid) AS pids FROM (" MARKED ") AS m),"
            " queued AS MATERIALIZED (SELECT pid, relation FROM pg_locks WHERE NOT granted)"
            " SELECT w.pid, a.usename, nullif(a.query, '<insufficient privilege>')"
            " FROM queued AS w CROSS JOIN ours LEFT JOIN pg_stat_activity AS a ON a.pid = w.pid"
            " WHERE w.pid <> ALL (ours.pids) AND pg_blocking_pids(w.pid) && ARRAY(SELECT"
            "  pg_catalog.unnest(ours.pids) EXCEPT SELECT pid FROM queued WHERE relation = w.relation)"
            " ORDER BY 1",
            mark, mark))
        return false;
    waiters_add_rows(waiters, &rows, arena);
    return true;
}

static bool end_reads(Session *session, int64_t mark, Error *error)
{
    return session_execute(session, error, "SELECT pg_terminate_backend(pid) FROM (" MARKED ") AS m", mark,
                           mark);
}

bool postgresql_is_marked(Session *session, int64_t mark, bool *marked, Error *error)
{
    int64_t count = 0;
    const bool ok =
        session_query_integer(session, &count, error, "SELECT count(*) FROM (" MARKED ") AS m", mark, mark);
    *marked = count > 0;
    return ok;
}

const WaiterOps postgresql_waiters = {.mark_read = mark_read, .find = find_waiters, .end_reads = end_reads};
