/*
 * Table locks for DDL, advisory locks, and the sessions that wait for a read's metadata locks. Advisory locks
 * are built on get_lock(). A named lock has only one holder, so a shared lock is one of several numbered
 * locks.
 */
#include "dialects/mariadb/mariadb.h"

#include "base/clock.h"
#include "dialects/waiters.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    MOST_SHARED_HOLDERS = 64,
    LOCK_WAIT_SECONDS = 31536000
};

/* One call looks for a free moment for this long. */
#define POLL_TIME (300 * MILLISECOND)
#define POLL_PAUSE (MILLISECOND / 4)
/* After this long without a free moment, a request joins the queue unless a long transaction is open. */
#define QUEUE_AFTER (3 * SECOND)
#define QUEUE_ANYWAY_AFTER (20 * SECOND)

enum {
    ER_LOCK_WAIT_TIMEOUT = 1205
};

/* Queueing gains nothing against a transaction that stays open, and that may be the table's only user. */
static bool should_queue(Session *session, int64_t refused_for)
{
    if (refused_for < QUEUE_AFTER || refused_for >= QUEUE_ANYWAY_AFTER)
        return refused_for >= QUEUE_AFTER;
    Error unknown = {0};
    int64_t long_ones = 0;
    if (!session_query_integer(
            session, &long_ones, &unknown,
            "SELECT count(*) FROM information_schema.INNODB_TRX"
            " WHERE trx_started < convert_tz(now(), @@time_zone, 'SYSTEM') - INTERVAL 2 SECOND"))
        error_clear(&unknown);
    return long_ones == 0;
}

/*
 * A request that waits in the server's queue blocks every later one. A transaction that has read the table
 * and then writes it is thus in a deadlock with it, which the server ends by rolling that transaction back.
 * So this asks again and again without waiting. Only for tables that are never free does it queue, briefly.
 */
bool mariadb_lock_tables(Session *ddl_session, const char *list, Error *error)
{
    SessionState *state = ddl_session->state;
    const int64_t began = clock_ticks();
    if (state->first_refusal == 0 || began - state->last_refusal > QUEUE_AFTER)
        state->first_refusal = began;
    bool locked = false;
    while (!(locked = session_execute_intrusive(ddl_session, error, "LOCK TABLES %s NOWAIT", list)) &&
           error->native == ER_LOCK_WAIT_TIMEOUT && clock_ticks() - began < POLL_TIME) {
        error_clear(error);
        log_pause(ddl_session->log, POLL_PAUSE);
    }
    if (!locked && error->native == ER_LOCK_WAIT_TIMEOUT &&
        should_queue(ddl_session, began - state->first_refusal)) {
        error_clear(error);
        locked = session_execute_intrusive(ddl_session, error, MARIADB_SHORT_WAIT "LOCK TABLES %s", list);
    }
    state->last_refusal = clock_ticks();
    state->first_refusal = locked ? 0 : state->first_refusal;
    return locked;
}

bool mariadb_unlock_tables(Session *ddl_session, bool ok, Error *error)
{
    Error ignored = {0};
    const bool unlocked = session_execute_intrusive(ddl_session, ok ? error : &ignored, "UNLOCK TABLES");
    error_clear(&ignored);
    return ok && unlocked;
}

static bool take_lock(Session *session, const char *lock, int seconds, bool *granted, Error *error)
{
    Arena arena = {0};
    int64_t got = 0;
    const bool ok = session_query_integer(session, &got, error, "SELECT get_lock(%L, %d)", lock, seconds);
    *granted = got != 0;
    if (*granted)
        mariadb_defer(session, DEFERRED_RELEASE, NULL,
                      session_format(session, &arena, "DO release_lock(%L)", lock));
    arena_free(&arena);
    return ok;
}

static const char *name_lock(const char *purpose, const char *object, Arena *arena)
{
    return arena_format(arena, "dpr %s %016" PRIx64, purpose, XXH3_64bits(object, strlen(object)));
}

bool mariadb_lock_name(Session *session, const char *purpose, const Name *name, Error *error)
{
    Arena arena = {0};
    bool granted = false;
    const bool ok =
        take_lock(session, name_lock(purpose, session_format(session, &arena, "%T", name), &arena),
                  LOCK_WAIT_SECONDS, &granted, error);
    arena_free(&arena);
    if (ok && !granted) {
        error_set(error, MSG_CONCURRENT_WRITE, "%s: the wait for %s was broken off", session->address.label,
                  name->name);
        error->kind = ERROR_BUSY;
    }
    return ok && granted;
}

/*
 * Every caller first takes the gate lock. For a shared lock it then takes a numbered one and releases the
 * gate. For an exclusive lock it keeps the gate, provided that all numbered locks are free.
 */
bool mariadb_claim(Session *session, int64_t number, bool shared, bool *granted, Error *error)
{
    Arena arena = {0};
    const char *gate = name_lock("claim", arena_format(&arena, "%" PRId64, number), &arena);
    bool has_gate = false;
    bool ok = take_lock(session, gate, 0, &has_gate, error);
    *granted = has_gate && !shared;
    for (int i = 0; ok && has_gate && *granted != shared && i < MOST_SHARED_HOLDERS; i++) {
        const char *lock = arena_format(&arena, "%s %d", gate, i);
        int64_t is_free = 0;
        ok = shared ? take_lock(session, lock, 0, granted, error)
                    : session_query_integer(session, &is_free, error, "SELECT is_free_lock(%L)", lock);
        *granted = *granted && (shared || is_free);
    }
    ok = ok &&
         (!has_gate || (*granted && !shared) || session_execute(session, error, "DO release_lock(%L)", gate));
    arena_free(&arena);
    return ok;
}

bool mariadb_mark_session(Session *session, int64_t mark, Error *error)
{
    int64_t got = 0;
    for (int i = 0; !got && i < MOST_SHARED_HOLDERS; i++)
        if (!session_query_integer(session, &got, error, "SELECT get_lock('dpr mark %q %d', 0)", mark, i))
            return false;
    return true;
}

/* One row, with a connection's id or NULL in each column. */
static bool find_marked(Session *session, int64_t mark, Arena *arena, Rows *holders, Error *error)
{
    Sql sql = session_sql(session);
    for (size_t i = 0; i < MOST_SHARED_HOLDERS; i++)
        sql_add_item(&sql, i, ", ", "is_used_lock('dpr mark %q %z')", mark, i);
    return session_query(session, arena, holders, error, "SELECT %s", sql_finish(&sql, arena));
}

bool mariadb_is_marked(Session *session, int64_t mark, bool *marked, Error *error)
{
    Arena arena = {0};
    Rows holders;
    const bool ok = find_marked(session, mark, &arena, &holders, error);
    *marked = false;
    for (size_t i = 0; ok && i < holders.width; i++)
        *marked = *marked || rows_text(&holders, 0, i);
    arena_free(&arena);
    return ok;
}

/* A failed KILL is ignored, because the session may have ended by itself. */
bool mariadb_end_sessions(Session *session, int64_t mark, Error *error)
{
    Arena arena = {0};
    Rows holders;
    const bool ok = find_marked(session, mark, &arena, &holders, error);
    for (size_t i = 0; ok && i < holders.width; i++)
        if (rows_text(&holders, 0, i) &&
            !session_execute(session, error, "KILL CONNECTION %q", rows_integer(&holders, 0, i)))
            error_clear(error);
    arena_free(&arena);
    return ok;
}

/*
 * No login sees metadata locks without a plugin. But a statement that waits for one keeps new readers of its
 * table out, so a query that opens the tables and may not wait finds that there is one, with no privilege.
 * It is wrapped in DO, because the driver misreads any rows that follow SET STATEMENT.
 *
 * The process list then tells who it may be. It does not name the table, and without PROCESS it shows only
 * the login's own sessions. Those that have waited longest come first, and mere queries and writes are left
 * out.
 */
static bool find_waiters(Session *session, int64_t mark, const TextList *reads, Arena *arena,
                         Waiters *waiters, Error *error)
{
    (void)mark;
    if (reads->count == 0)
        return true;
    Rows rows;
    Sql opens = session_sql(session);
    for (size_t i = 0; i < reads->count; i++)
        sql_add(&opens, " AND EXISTS (SELECT 1 FROM %s\n)", reads->items[i]);
    if (session_query(session, arena, &rows, error,
                      "SET STATEMENT lock_wait_timeout = 0 FOR DO (SELECT 1 FROM dual WHERE 0%s)",
                      sql_finish(&opens, arena)))
        return true;
    if (error->kind != ERROR_BUSY)
        return false;
    error_clear(error);
    if (!session_query(session, arena, &rows, error,
                       "SELECT ID, USER, left(INFO, 1000) FROM information_schema.PROCESSLIST"
                       " WHERE STATE IN ('Waiting for table metadata lock', 'Waiting for table flush')"
                       " AND INFO NOT RLIKE '^[[:space:](]*(SELECT|WITH|INSERT|UPDATE|DELETE|REPLACE)'"
                       " ORDER BY TIME_MS DESC"))
        return false;
    waiters_add_rows(waiters, &rows, arena);
    if (waiters->count == 0)
        *LIST_PUSH(arena, *waiters) = (Waiter){0};
    return true;
}

const WaiterOps mariadb_waiters = {.find = find_waiters, .end_reads = mariadb_end_sessions};
