#include "dialects/lost_sessions.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    MOST_STRAYS = 256,
    MARK_DIGITS = 15,
    HEXADECIMAL = 16
};

typedef struct Stray {
    uint64_t place;
    int64_t mark; /* 0 for none */
} Stray;

/* Of the whole process, as any thread may be the next to wait for a stray's locks. The oldest gives way. */
static struct {
    pthread_mutex_t lock;
    Stray items[MOST_STRAYS];
    size_t noted;
} strays = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t place_of(const Session *session)
{
    return XXH3_64bits_withSeed(session->database, strlen(session->database),
                                XXH3_64bits(session->login, strlen(session->login)));
}

static void put(Stray stray)
{
    pthread_mutex_lock(&strays.lock);
    strays.items[strays.noted++ % MOST_STRAYS] = stray;
    pthread_mutex_unlock(&strays.lock);
}

static bool take(uint64_t place, Stray *stray)
{
    *stray = (Stray){0};
    pthread_mutex_lock(&strays.lock);
    for (size_t i = 0; !stray->mark && i < MOST_STRAYS; i++) {
        if (strays.items[i].place == place) {
            *stray = strays.items[i];
            strays.items[i] = (Stray){0};
        }
    }
    pthread_mutex_unlock(&strays.lock);
    return stray->mark != 0;
}

bool lost_sessions_end(Session *session, Error *error)
{
    const Dialect *dialect = session->dialect;
    if (!dialect->mark_session)
        return true;
    for (Stray stray; take(place_of(session), &stray);) {
        if (!dialect->end_sessions(session, stray.mark, error) && error->kind == ERROR_CONNECTION) {
            put(stray);
            return false;
        }
        /* Where the server refuses, the stray is waited for. */
        error_clear(error);
    }
    session->mark = strtoll(text_random(&session->arena, MARK_DIGITS), NULL, HEXADECIMAL);
    return dialect->mark_session(session, session->mark, error);
}

void lost_sessions_add(const Session *session)
{
    if (session->mark != 0 && session->connection.lost)
        put((Stray){place_of(session), session->mark});
}
