/* Named locks. Each has one holder, so those who share a thing take a numbered lock each. */
#include "dialects/mariadb/mariadb.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    SHARERS = 64,
    LOCK_WAIT_SECONDS = 31536000
};

static bool take(Session *session, const char *lock, int seconds, bool *granted, Error *error)
{
    Arena arena = {0};
    int64_t got = 0;
    const bool ok = session_query_integer(session, &got, error, "SELECT get_lock(%L, %d)", lock, seconds);
    *granted = got != 0;
    if (*granted)
        mariadb_add_chore(session, CHORE_UNLOCK, NULL,
                          session_format(session, &arena, "DO release_lock(%L)", lock));
    arena_free(&arena);
    return ok;
}

static const char *name_lock(const char *purpose, const char *subject, Arena *arena)
{
    return arena_format(arena, "dpr %s %016" PRIx64, purpose, XXH3_64bits(subject, strlen(subject)));
}

bool mariadb_hold(Session *session, const char *purpose, const Name *name, Error *error)
{
    Arena arena = {0};
    bool granted = false;
    const bool ok = take(session, name_lock(purpose, session_format(session, &arena, "%T", name), &arena),
                         LOCK_WAIT_SECONDS, &granted, error);
    arena_free(&arena);
    if (ok && !granted) {
        error_set(error, MSG_SQL, "%s: the wait for %s was broken off", session->address.label, name->name);
        error->kind = ERROR_BUSY;
    }
    return ok && granted;
}

/* Everyone passes through the lock itself. A sharer leaves it with a numbered one, and another stays if those
 * are all free. */
bool mariadb_claim(Session *session, int64_t number, bool shared, bool *granted, Error *error)
{
    Arena arena = {0};
    const char *gate = name_lock("claim", arena_format(&arena, "%" PRId64, number), &arena);
    bool inside = false;
    bool ok = take(session, gate, 0, &inside, error);
    *granted = inside && !shared;
    for (int i = 0; ok && inside && *granted != shared && i < SHARERS; i++) {
        const char *lock = arena_format(&arena, "%s %d", gate, i);
        int64_t is_free = 0;
        ok = shared ? take(session, lock, 0, granted, error)
                    : session_query_integer(session, &is_free, error, "SELECT is_free_lock(%L)", lock);
        *granted = *granted && (shared || is_free);
    }
    ok = ok &&
         (!inside || (*granted && !shared) || session_execute(session, error, "DO release_lock(%L)", gate));
    arena_free(&arena);
    return ok;
}

bool mariadb_mark_session(Session *session, int64_t mark, Error *error)
{
    int64_t got = 0;
    for (int i = 0; !got && i < SHARERS; i++)
        if (!session_query_integer(session, &got, error, "SELECT get_lock('dpr mark %q %d', 0)", mark, i))
            return false;
    return true;
}

/* A session may end by itself in between. */
bool mariadb_end_sessions(Session *session, int64_t mark, Error *error)
{
    Arena arena = {0};
    Rows holders;
    Sql sql = session_sql(session);
    for (size_t i = 0; i < SHARERS; i++)
        sql_add_item(&sql, i, ", ", "is_used_lock('dpr mark %q %z')", mark, i);
    const bool ok = session_query(session, &arena, &holders, error, "SELECT %s", sql_finish(&sql, &arena));
    for (size_t i = 0; ok && i < holders.width; i++)
        if (rows_text(&holders, 0, i) &&
            !session_execute(session, error, "KILL CONNECTION %q", rows_integer(&holders, 0, i)))
            error_clear(error);
    arena_free(&arena);
    return ok;
}
