/*
 * Sharing a file with its application. SQLite fails a transaction that has read and then writes, at once and
 * whatever its busy timeout, if another connection has written in between. So dpr writes to such a file only
 * under the idle lock (drivers/libsqlite/vfs.h), and between cycles it watches the file without opening it.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/sqlite/schema_index.h"
#include "drivers/libsqlite/vfs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* For how long new transactions may be held back while the open ones end. */
#define SHORT_DRAIN (50 * MILLISECOND)
#define LONG_DRAIN (400 * MILLISECOND)
#define SHORT_DRAIN_INTERVAL SECOND
#define LONG_DRAIN_INTERVAL (5 * SECOND)
#define RETRY_PAUSE (80 * MILLISECOND)
#define BRIEF_WAIT (100 * MILLISECOND)
#define LONGEST_WAIT (30 * SECOND)
#define REPORTED_WAIT (3 * SECOND)
/* SQLite's busy handler sleeps for up to 100 ms. */
#define LONGEST_TURN (110 * MILLISECOND)
#define FIRST_RECHECK (2 * MILLISECOND)
#define LAST_RECHECK (2 * SECOND)

/* SQLite reads all of sqlite_master for each CREATE and DROP, which is several times faster from its cache.
 */
#define LARGE_CACHE "PRAGMA cache_size = -65536"
#define USUAL_CACHE "PRAGMA cache_size = -2000"

typedef struct FileStamp {
    struct timespec changed;
    struct timespec wal_changed;
    int64_t inode;
    int64_t size;
    int64_t wal_size;
} FileStamp;

/* Times are by clock_ticks(). */
struct SessionState {
    bool lacks_vfs;    /* the connection does not use dpr's VFS */
    int64_t locked_at; /* 0 without the idle lock */
    int64_t next_lock_at;
    bool has_large_cache;
    int64_t failing_since; /* 0 if the last try for the lock succeeded */
    int64_t next_short_drain_at;
    int64_t next_long_drain_at;

    FileStamp stamp;
    int64_t stamp_changed_at;
    int64_t next_recheck_at;

    SchemaIndex schema_index;
};

SchemaIndex *sqlite_schema_index(const Session *session)
{
    return &session->state->schema_index;
}

/* ---- Writing ---- */

static bool send_text(Session *session, const char *sql, Error *error)
{
    Result *result = NULL;
    const bool ok = session_send(session, &(Statement){.sql = sql}, &result, error);
    session_finish(session, result);
    return ok;
}

/* Drains make the application wait, so while they keep failing they are tried only now and then. */
static int64_t choose_drain(SessionState *state, int64_t now)
{
    if (state->failing_since == 0 || now < state->next_short_drain_at)
        return 0;
    state->next_short_drain_at = now + SHORT_DRAIN_INTERVAL;
    if (now - state->failing_since < SHORT_DRAIN_INTERVAL || now < state->next_long_drain_at)
        return SHORT_DRAIN;
    state->next_long_drain_at = now + LONG_DRAIN_INTERVAL;
    return LONG_DRAIN;
}

/* Calls a function of the VFS. `result` becomes 0 on a connection that lacks it. */
static bool call_vfs(Session *session, const char *function, int64_t argument, int64_t *result, Error *error)
{
    SessionState *state = session->state;
    *result = 0;
    if (state->lacks_vfs ||
        session_query_integer(session, result, error, "SELECT %s(%q)", function, argument))
        return true;
    state->lacks_vfs = strstr(buffer_text(&error->text), "no such function") != NULL;
    if (state->lacks_vfs)
        error_clear(error);
    return state->lacks_vfs;
}

static bool try_idle_lock(Session *session, Error *error)
{
    SessionState *state = session->state;
    int64_t granted = 0;
    if (!call_vfs(session, SQLITE_IDLE_LOCK_FUNCTION, choose_drain(state, clock_ticks()) / MILLISECOND,
                  &granted, error))
        return false;
    state->locked_at = granted ? clock_ticks() : 0;
    if (granted)
        state->failing_since = state->next_short_drain_at = 0;
    else if (state->failing_since == 0)
        state->failing_since = clock_ticks();
    return true;
}

static bool fail_as_postponed(const Session *session, Error *error)
{
    error_set(error, MSG_WRITE_POSTPONED,
              "%s always had a transaction open, which a write of dpr's could have made fail",
              session->address.label);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Look for a long transaction, or a query that was not read to its end.");
}

/* Outside WAL mode no commit is possible beside a reader, so there is no point in writing without the lock.
 */
static bool await_idle_lock(Session *session, Error *error)
{
    SessionState *state = session->state;
    const WriteTiming timing = session->write_timing;
    const int64_t started = clock_ticks();
    bool is_reported = false;
    if (!session_yields(session) || state->lacks_vfs || state->locked_at != 0)
        return true;
    if (state->next_lock_at > started)
        clock_sleep(state->next_lock_at - started);
    for (int tries = 1;; tries++) {
        if (!try_idle_lock(session, error))
            return false;
        if (state->locked_at != 0 || state->lacks_vfs)
            return true;
        /* The application may have changed the journal mode, which only a read tells the connection. */
        if (tries == 2 && !sqlite_read_file_settings(session, error))
            return false;
        if (tries < 2)
            continue;
        const int64_t waited = clock_ticks() - started;
        if (timing == WRITES_SOON && !session->readers_block)
            return true;
        if (waited > (timing == WRITES_IF_IDLE ? BRIEF_WAIT : LONGEST_WAIT))
            return fail_as_postponed(session, error);
        if (waited > REPORTED_WAIT && !is_reported)
            log_notice(session->log, MSG_WRITE_POSTPONED, "dpr waits for the open transactions of %s to end.",
                       session->address.label);
        is_reported = waited > REPORTED_WAIT;
        log_pause(session->log, RETRY_PAUSE);
        if (!log_may_continue(session->log, error))
            return false;
    }
}

/* The next lock is put off until whoever has waited for this one has tried again. */
static void release_idle_lock(Session *session)
{
    SessionState *state = session->state;
    if (state->locked_at == 0)
        return;
    Error ignored = {0};
    int64_t needs_checkpoint = 0;
    const int64_t now = clock_ticks();
    const int64_t held = now - state->locked_at;
    state->next_lock_at = now + (held < LONGEST_TURN ? held : LONGEST_TURN);
    state->locked_at = 0;
    if (session_query_integer(session, &needs_checkpoint, &ignored,
                              "SELECT " SQLITE_IDLE_UNLOCK_FUNCTION "()") &&
        needs_checkpoint)
        send_text(session, "PRAGMA wal_checkpoint(PASSIVE)", &ignored);
    state->has_large_cache = state->has_large_cache && !send_text(session, USUAL_CACHE, &ignored);
    error_clear(&ignored);
}

static bool is_write(const char *sql)
{
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP"};
    const Token verb = token_first(sql, TOKENS_BRACKETS);
    const Token next = token_next(verb);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (token_is(verb, verbs[i]))
            return !token_is(next, "TEMP");
    return false;
}

/* Begins a deferred transaction again, under the lock. It has only read until here. */
static bool start_writing(Session *session, Error *error)
{
    Connection *connection = &session->connection;
    const size_t depth = connection->depth;
    if (!session->is_deferred || !session_yields(session))
        return true;
    if (!connection_check_usable(connection, error))
        return false;
    while (session_in_transaction(session))
        connection_rollback(connection);
    const bool ok = await_idle_lock(session, error) &&
                    (connection_begin(connection, session->dialect->begin[ACCESS_WRITE], error) ||
                     session_classify_error(session, error));
    Error ignored = {0};
    while (connection->depth < depth &&
           connection_begin(connection, session->dialect->begin[ACCESS_READ], &ignored))
        continue;
    error_clear(&ignored);
    session->is_deferred = !ok;
    return ok;
}

bool sqlite_lock(Session *session, const Table *table, LockPurpose purpose, Error *error)
{
    (void)table;
    return purpose != LOCK_TO_SEQUENCE || start_writing(session, error);
}

static bool begin(Session *session, Access access, Error *error)
{
    if (access == ACCESS_WRITE &&
        !(session_yields(session) ? await_idle_lock : schema_index_read_triggers)(session, error))
        return false;
    if (connection_begin(&session->connection, session->dialect->begin[access], error))
        return true;
    release_idle_lock(session);
    return session_classify_error(session, error);
}

static bool after_end(Session *session, bool committed, Error *error)
{
    if (!session_in_transaction(session)) {
        session->is_deferred = false;
        release_idle_lock(session);
    }
    (void)error;
    schema_index_note_end(sqlite_schema_index(session), committed, !session_in_transaction(session));
    return true;
}

static bool grow_cache(Session *session, const char *sql, Error *error)
{
    SessionState *state = session->state;
    if (state->locked_at == 0 || state->has_large_cache ||
        !token_is_among(token_first(sql, TOKENS_BRACKETS), "CREATE DROP"))
        return true;
    state->has_large_cache = true;
    return send_text(session, LARGE_CACHE, error);
}

static bool execute(Session *session, const Statement *statement, Result **result, Error *error)
{
    const bool is_alone = !session_in_transaction(session);
    const bool locks = session_yields(session) && is_write(statement->sql);
    const bool ok = (!locks || (is_alone ? await_idle_lock : start_writing)(session, error)) &&
                    grow_cache(session, statement->sql, error) &&
                    schema_index_send(session, statement, session->state->locked_at != 0, result, error);
    if (locks && is_alone)
        release_idle_lock(session);
    return ok;
}

bool sqlite_switch_to_wal(Session *session, Error *error)
{
    const char *mode = NULL;
    if (session->dry_run)
        return session_execute_intrusive(session, error, "PRAGMA journal_mode = WAL");
    const bool ok = await_idle_lock(session, error) &&
                    session_query_text(session, &session->arena, &mode, error, "PRAGMA journal_mode = WAL");
    release_idle_lock(session);
    session->readers_block = !text_equal(mode, "wal");
    return ok;
}

static bool set_giving_way(Session *session, bool allowed, Error *error)
{
    int64_t ignored = 0;
    return !session->readers_block || call_vfs(session, SQLITE_GIVE_WAY_FUNCTION, allowed, &ignored, error);
}

/* ---- Watching ---- */

static FileStamp read_stamp(const char *file)
{
    FileStamp stamp = {0};
    struct stat status;
    char *path = realpath(file, NULL);
    if (path && stat(path, &status) == 0)
        stamp =
            (FileStamp){.changed = status.st_ctim, .inode = (int64_t)status.st_ino, .size = status.st_size};
    Buffer wal = {0};
    buffer_format(&wal, "%s-wal", path ? path : file);
    /* An empty WAL comes and goes with dpr's own connection. */
    if (stat(buffer_text(&wal), &status) == 0 && status.st_size > 0) {
        stamp.wal_changed = status.st_mtim;
        stamp.wal_size = status.st_size;
    }
    buffer_free(&wal);
    free(path);
    return stamp;
}

/*
 * A commit becomes visible some time after its last write, and file times are coarse. So each change is
 * followed by further looks, at doubling intervals.
 */
static bool may_have_changed(Session *session)
{
    SessionState *state = session->state;
    const FileStamp stamp = read_stamp(session->address.file);
    const int64_t now = clock_ticks();
    if (memcmp(&stamp, &state->stamp, sizeof stamp) != 0) {
        state->stamp = stamp;
        state->stamp_changed_at = now;
    } else if (now < state->next_recheck_at) {
        return false;
    }
    const int64_t quiet = now - state->stamp_changed_at;
    state->next_recheck_at = quiet < LAST_RECHECK ? now + quiet + FIRST_RECHECK : INT64_MAX;
    return true;
}

static const char *identify_file(const char *file, Arena *arena)
{
    struct stat status;
    return stat(file, &status) == 0
               ? arena_format(arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)
               : file;
}

static bool resume(Session *session, Error *error)
{
    Arena arena = {0};
    schema_index_clear(sqlite_schema_index(session));
    const char *identity = identify_file(session->address.file, &arena);
    if (!text_equal(identity, session->database)) {
        session->database = arena_text(&session->arena, identity);
        log_notice(session->log, MSG_FILE_REPLACED, "%s has been replaced, and dpr has opened the new file.",
                   session->address.label);
    }
    arena_free(&arena);
    return sqlite_read_file_settings(session, error);
}

bool sqlite_start_sharing(Session *session, Error *error)
{
    int64_t is_captured = 0;
    session->state = ARENA_NEW(&session->arena, SessionState);
    session->database = identify_file(session->address.file, &session->arena);
    const bool ok = sqlite_read_file_settings(session, error) &&
                    session_query_first(session, &is_captured, error,
                                        "SELECT 1 FROM sqlite_master WHERE type = 'trigger'"
                                        " AND name GLOB 'IBMSNAP_*' AND instr(sql, '" COUNTER_TABLE "')");
    session->write_timing = is_captured ? WRITES_WHEN_IDLE : WRITES_AT_ONCE;
    return ok;
}

static void stop(Session *session)
{
    if (session->state)
        schema_index_clear(sqlite_schema_index(session));
}

const SessionOps sqlite_session = {
    .execute = execute,
    .begin = begin,
    .after_end = after_end,
    .stop = stop,
    .set_giving_way = set_giving_way,
    .resume = resume,
    .may_have_changed = may_have_changed,
};
