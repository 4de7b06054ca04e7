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
} Debt;

static Debt debts[MOST_SESSIONS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Puts `now` in the place of the first debt of `session`, and returns that. */
static Debt exchange(const Session *session, Debt now)
{
    Debt was = {0};
    size_t i = 0;
    pthread_mutex_lock(&lock);
    while (i < MOST_SESSIONS && debts[i].session != session)
        i++;
    if (i < MOST_SESSIONS) {
        was = debts[i];
        debts[i] = now;
    }
    pthread_mutex_unlock(&lock);
    return was;
}

bool __wrap_progress_write(Session *target, const ProgressRow *row, Error *error)
{
    if (!session_in_transaction(target))
        return __real_progress_write(target, row, error);
    exchange(target, (Debt){0});
    exchange(NULL, (Debt){target, *row});
    return true;
}

bool __wrap_session_end(Session *session, bool ok, Error *error)
{
    ok = __real_session_end(session, ok, error);
    if (session_in_transaction(session))
        return ok;
    const Debt debt = exchange(session, (Debt){0});
    return ok && (!debt.session || __real_progress_write(session, &debt.row, error));
}
