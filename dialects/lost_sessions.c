#include "dialects/lost_sessions.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MOST_LOST = 256,
    MARK_DIGITS = 15,
    HEXADECIMAL = 16
};

typedef struct LostSession {
    uint64_t login_hash;
    int64_t mark; /* 0 for none */
} LostSession;

/* The list is the whole process's, because any thread may be the next to wait for a lost session's locks.
 * When it is full, the oldest entry is overwritten. */
static struct {
    pthread_mutex_t lock;
    LostSession items[MOST_LOST];
    size_t added;
} lost_sessions = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t hash_login(const Session *session)
{
    return XXH3_64bits_withSeed(session->database, strlen(session->database),
                                XXH3_64bits(session->login, strlen(session->login)));
}

static void put(LostSession lost)
{
    pthread_mutex_lock(&lost_sessions.lock);
    lost_sessions.items[lost_sessions.added++ % MOST_LOST] = lost;
    pthread_mutex_unlock(&lost_sessions.lock);
}

static bool take(uint64_t login_hash, LostSession *lost)
{
    *lost = (LostSession){0};
    pthread_mutex_lock(&lost_sessions.lock);
    for (size_t i = 0; !lost->mark && i < MOST_LOST; i++) {
        if (lost_sessions.items[i].login_hash == login_hash) {
            *lost = lost_sessions.items[i];
            lost_sessions.items[i] = (LostSession){0};
        }
    }
    pthread_mutex_unlock(&lost_sessions.lock);
    return lost->mark != 0;
}

bool lost_sessions_end(Session *session, Error *error)
{
    const Dialect *dialect = session->dialect;
    if (!dialect->mark_session)
        return true;
    for (LostSession lost; take(hash_login(session), &lost);) {
        if (!dialect->end_sessions(session, lost.mark, error) && error->kind == ERROR_CONNECTION) {
            put(lost);
            return false;
        }
        /* Where the server refuses to end the lost session, its locks are waited for. */
        error_clear(error);
    }
    session->mark = strtoll(text_random(&session->arena, MARK_DIGITS), NULL, HEXADECIMAL);
    return dialect->mark_session(session, session->mark, error);
}

void lost_sessions_add(const Session *session)
{
    if (session->mark != 0 && session->connection.lost)
        put((LostSession){hash_login(session), session->mark});
}
