#include "drivers/watchdog.h"

#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* It counts its looks and reads no clock, so a time in which dpr itself was frozen is not held against a
 * server. */
enum {
    LOOKS_IN_LIMIT = 10,
    NANOSECONDS_IN_TICK = 1000
};

struct Watchdog {
    Sockets *sockets;
    int64_t limit;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool stopped;
    uint64_t calls;
    _Atomic uint64_t call; /* the number of the one that is running; or 0 */
    atomic_bool has_cut;
};

/* False once it is stopped. */
static bool nap(Watchdog *watchdog)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t ticks = until.tv_nsec / NANOSECONDS_IN_TICK + watchdog->limit / LOOKS_IN_LIMIT;
    until.tv_sec += (time_t)(ticks / SECOND);
    until.tv_nsec = (long)(ticks % SECOND * NANOSECONDS_IN_TICK);

    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopped && pthread_cond_timedwait(&watchdog->wake, &watchdog->lock, &until) == 0)
        continue;
    const bool stopped = watchdog->stopped;
    pthread_mutex_unlock(&watchdog->lock);
    return !stopped;
}

/* It goes on after a cut, as a driver that is connecting may try another socket. */
static void *watch(void *context)
{
    Watchdog *watchdog = context;
    uint64_t seen = 0;
    for (int looks = 0; nap(watchdog);) {
        const uint64_t call = atomic_load(&watchdog->call);
        looks = call != 0 && call == seen ? looks + 1 : 0;
        seen = call;
        if (looks == LOOKS_IN_LIMIT) {
            atomic_store(&watchdog->has_cut, true);
            sockets_cut(watchdog->sockets);
            looks = 0;
        }
    }
    return NULL;
}

static void release(Watchdog *watchdog)
{
    pthread_cond_destroy(&watchdog->wake);
    pthread_mutex_destroy(&watchdog->lock);
    free(watchdog);
}

/* Returns an errno. The thread takes no signal, which is meant to wake another. */
static int start_thread(Watchdog *watchdog)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int problem = pthread_create(&watchdog->thread, NULL, watch, watchdog);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem;
}

bool watchdog_start(Sockets *sockets, int64_t limit, Watchdog **started, Error *error)
{
    Watchdog *watchdog = memory_zeroed(1, sizeof *watchdog);
    watchdog->sockets = sockets;
    watchdog->limit = limit;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&watchdog->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&watchdog->lock, NULL);

    const int problem = start_thread(watchdog);
    if (problem) {
        release(watchdog);
        return FAIL(error, MSG_SYSTEM, "cannot start a thread: %s", strerror(problem));
    }
    *started = watchdog;
    return true;
}

void watchdog_stop(Watchdog *watchdog)
{
    if (!watchdog)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopped = true;
    pthread_cond_signal(&watchdog->wake);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    release(watchdog);
}

void watchdog_set(Watchdog *watchdog, bool waiting)
{
    if (watchdog)
        atomic_store_explicit(&watchdog->call, waiting ? ++watchdog->calls : 0, memory_order_relaxed);
}

bool watchdog_has_cut(const Watchdog *watchdog)
{
    return watchdog && atomic_load(&watchdog->has_cut);
}
