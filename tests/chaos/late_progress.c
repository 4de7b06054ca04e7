/* Makes a faulty build of dpr: it writes the progress row just after the transaction that it belongs in. */
#include "catalog/progress.h"
#include "tests/chaos/wrap.h"

#include <pthread.h>

WRAPPED(progress_write);
WRAPPED(session_end);

enum {
    MOST_SESSIONS = 64
};

/* The row's texts last as long as its cycle does. */
typedef struct {
    Session *session;
    ProgressRow row;
} DeferredWrite;

static DeferredWrite deferred_writes[MOST_SESSIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Replaces the first deferred write of `session` with `now`, and returns the one that it replaced. */
static DeferredWrite exchange(const Session *session, DeferredWrite now)
{
    DeferredWrite was = {0};
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (i < MOST_SESSIONS && deferred_writes[i].session != session)
        i++;
    if (i < MOST_SESSIONS) {
        was = deferred_writes[i];
        deferred_writes[i] = now;
    }
    pthread_mutex_unlock(&lock);
    return was;
}

bool __wrap_progress_write(Session *target, const ProgressRow *row, Error *error)
{
    if (!session_in_transaction(target))
        return __real_progress_write(target, row, error);
    exchange(target, (DeferredWrite){0});
    exchange(NULL, (DeferredWrite){target, *row});
    return true;
}

bool __wrap_session_end(Session *session, bool ok, Error *error)
{
    ok = __real_session_end(session, ok, error);
    if (session_in_transaction(session))
        return ok;
    const DeferredWrite deferred = exchange(session, (DeferredWrite){0});
    return ok && (!deferred.session || __real_progress_write(session, &deferred.row, error));
}
