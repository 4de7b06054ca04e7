#include "engine/lock_watch.h"

#include "dialects/waiters.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FIRST_LOOK (250 * MILLISECOND)
#define LOOK_INTERVAL (100 * MILLISECOND)
/* How long a WATCH_BOUNDED read may last where waiters cannot be seen. */
#define BLIND_LIMIT (600 * MILLISECOND)
#define RECONNECT_INTERVAL (2 * SECOND)
/* How long a look may wait for a connection of a pool. */
#define POOL_LIMIT (300 * MILLISECOND)
#define FIRST_PAUSE (20 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)

enum {
    LONGEST_STATEMENT = 200,
    MARK_DIGITS = 15,
    HEXADECIMAL = 16,
    NANOSECONDS_IN_MICROSECOND = 1000
};

struct LockWatch {
    const Context *ctx;
    Session *reader;
    WatchMode mode;
    int64_t mark;
    bool has_thread;
    pthread_t thread;
    atomic_bool ended; /* the read has */

    /* Held while the server ends the read, so that no transaction of that read ends meanwhile. */
    pthread_mutex_t end_lock;

    /* Under `lock`. Times are by clock_ticks(). */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Arena reads_arena;
    TextList reads;
    int64_t next_look;

    /* The thread's own, until it is joined. */
    Arena arena;
    Address address;
    bool pooled;
    const char *database;
    int64_t started;
    int64_t next_connect;
    Log log;
    Session *session;
    TextList reported;
    bool warned;
    bool has_ended_session; /* or has tried to */
    Error outcome;          /* set once the read has been told to give way */
};

/* ---- The thread ---- */

static struct timespec time_after(int64_t span)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const int64_t microseconds = time.tv_nsec / NANOSECONDS_IN_MICROSECOND + span;
    time.tv_sec += microseconds / SECOND;
    time.tv_nsec = microseconds % SECOND * NANOSECONDS_IN_MICROSECOND;
    return time;
}

/* Returns false as soon as the read has ended. Otherwise `reads` gets what the reader has locked so far. */
static bool await_next_look(LockWatch *watch, TextList *reads)
{
    pthread_mutex_lock(&watch->lock);
    for (int64_t left; !atomic_load(&watch->ended) && (left = watch->next_look - clock_ticks()) > 0;) {
        const struct timespec until = time_after(left);
        pthread_cond_timedwait(&watch->changed, &watch->lock, &until);
    }
    watch->next_look = clock_ticks() + LOOK_INTERVAL;
    while (reads->count < watch->reads.count)
        texts_add(&watch->arena, reads, watch->reads.items[reads->count]);
    pthread_mutex_unlock(&watch->lock);
    return !atomic_load(&watch->ended);
}

static bool connect_watch(LockWatch *watch, Error *error)
{
    if (watch->session)
        return true;
    if (!session_open(&watch->address, OPEN_EXISTING, &watch->log, &watch->session, error))
        return false;
    return text_equal(watch->session->database, watch->database) ||
           FAIL(error, MSG_CONNECT, "a second connection reached another server than the first");
}

static const char *describe_waiter(const Waiter *waiter, Arena *arena)
{
    if (waiter->id == 0)
        return "a session that this login may not see";
    Buffer text = {0};
    buffer_format(&text, "session %" PRId64, waiter->id);
    if (waiter->user)
        buffer_format(&text, " of %s", waiter->user);
    if (waiter->statement) {
        size_t size = strnlen(waiter->statement, LONGEST_STATEMENT);
        while (size > 0 && (waiter->statement[size] & 0xc0) == 0x80)
            size--;
        buffer_add(&text, " (");
        for (size_t i = 0; i < size; i++)
            buffer_append(&text, char_is_space(waiter->statement[i]) ? " " : &waiter->statement[i], 1);
        buffer_add(&text, waiter->statement[size] ? "...)" : ")");
    }
    return buffer_finish(&text, arena);
}

static void report(LockWatch *watch, const Waiters *waiters, Arena *arena)
{
    for (size_t i = 0; i < waiters->count; i++) {
        const char *waiter = describe_waiter(&waiters->items[i], arena);
        if (texts_find(&watch->reported, waiter) != NOT_FOUND)
            continue;
        texts_add(&watch->arena, &watch->reported, arena_text(&watch->arena, waiter));
        log_warning(watch->ctx->log, MSG_BLOCKING,
                    "%s: %s waits for this command's read, and other statements on its table wait behind "
                    "it. The read keeps its snapshot. To let them go on, stop one of the two.",
                    watch->address.label, waiter);
    }
}

/*
 * The flag stops the reader at its next batch, for a server that will not end its session. Behind a pooler,
 * that session belongs to another client once its transaction has ended.
 */
static void give_way(LockWatch *watch)
{
    Error refused = {0};
    pthread_mutex_lock(&watch->end_lock);
    if (atomic_load(&watch->ended)) {
        error_clear(&watch->outcome);
    } else {
        atomic_store(&watch->reader->must_give_way, true);
        watch->has_ended_session = watch->session != NULL;
        if (watch->session &&
            !watch->session->dialect->waiters->end_reads(watch->session, watch->mark, &refused))
            error_clear(&refused);
    }
    pthread_mutex_unlock(&watch->end_lock);
}

static bool look(LockWatch *watch, const TextList *reads, Error *error)
{
    Arena arena = {0};
    Waiters waiters = {0};
    const bool ok =
        connect_watch(watch, error) &&
        watch->session->dialect->waiters->find(watch->session, watch->mark, reads, &arena, &waiters, error);
    if (ok && watch->mode == WATCH_REPORT) {
        report(watch, &waiters, &arena);
    } else if (ok && waiters.count > 0) {
        error_set_gave_way(&watch->outcome, "%s: a read gave way to %s", watch->address.label,
                           describe_waiter(&waiters.items[0], &arena));
        give_way(watch);
    }
    arena_free(&arena);
    return ok;
}

/* Statements that queue behind the reader soon hold all of a pool's connections, and then no look succeeds.
 */
static void give_way_to_full_pool(LockWatch *watch, bool was_connected, const Error *cause)
{
    const bool had_room = was_connected || watch->mode == WATCH_BOUNDED;
    if (!watch->pooled || cause->id != MSG_SILENT || watch->mode == WATCH_REPORT || !had_room)
        return;
    error_set_gave_way(&watch->outcome, "%s: a read gave way, as its pool has no connection free",
                       watch->address.label);
    give_way(watch);
}

static void go_on_blind(LockWatch *watch, const Error *cause)
{
    if (watch->mode == WATCH_BOUNDED) {
        if (clock_ticks() - watch->started < BLIND_LIMIT)
            return;
        error_set_gave_way(&watch->outcome, "%s: a read ended early, as dpr cannot see who waits for it: %s",
                           watch->address.label, buffer_text(&cause->text));
        watch->outcome.id = MSG_BLIND_READ;
        give_way(watch);
    } else if (!watch->warned && clock_ticks() - watch->started >= SECOND) {
        watch->warned = true;
        log_warning(watch->ctx->log, MSG_BLIND_READ, "%s: dpr cannot see who waits for its read: %s.",
                    watch->address.label, buffer_text(&cause->text));
    }
}

static void *watch_read(void *argument)
{
    LockWatch *watch = argument;
    Error failure = {0};
    TextList reads = {0};
    while (!error_gave_way(&watch->outcome) && await_next_look(watch, &reads)) {
        if (clock_ticks() >= watch->next_connect) {
            const bool was_connected = watch->session != NULL;
            if (look(watch, &reads, &failure))
                continue;
            session_close(watch->session);
            watch->session = NULL;
            watch->next_connect = was_connected ? 0 : clock_ticks() + RECONNECT_INTERVAL;
            give_way_to_full_pool(watch, was_connected, &failure);
        }
        if (!atomic_load(&watch->ended) && !error_gave_way(&watch->outcome) && watch->next_connect > 0)
            go_on_blind(watch, &failure);
    }
    session_close(watch->session);
    error_clear(&failure);
    return NULL;
}

/* ---- The reader's side ---- */

static void start_thread(LockWatch *watch)
{
    Session *reader = watch->reader;
    watch->address = reader->address;
    watch->pooled = reader->pooled;
    if (watch->pooled)
        watch->address.timeouts.answer = POOL_LIMIT;
    watch->database = reader->database;
    watch->started = clock_ticks();
    watch->next_look = watch->started + FIRST_LOOK;
    watch->log.halt = &watch->ended;
    const int problem = pthread_create(&watch->thread, NULL, watch_read, watch);
    watch->has_thread = problem == 0;
    reader->watch = watch->has_thread ? watch : NULL;
    if (problem)
        log_warning(watch->ctx->log, MSG_BLIND_READ, "%s: dpr cannot see who waits for its read: %s.",
                    reader->address.label, strerror(problem));
}

static LockWatch *new_watch(const Context *ctx, Session *reader, WatchMode mode)
{
    LockWatch *watch = memory_zeroed(1, sizeof *watch);
    watch->ctx = ctx;
    watch->reader = reader;
    watch->mode = mode;
    watch->mark = reader->mark != 0 ? reader->mark
                                    : strtoll(text_random(&watch->arena, MARK_DIGITS), NULL, HEXADECIMAL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&watch->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&watch->lock, NULL);
    pthread_mutex_init(&watch->end_lock, NULL);
    return watch;
}

static void free_watch(LockWatch *watch)
{
    pthread_cond_destroy(&watch->changed);
    pthread_mutex_destroy(&watch->lock);
    pthread_mutex_destroy(&watch->end_lock);
    error_clear(&watch->outcome);
    arena_free(&watch->reads_arena);
    arena_free(&watch->arena);
    free(watch);
}

static bool mark_read(const LockWatch *watch, Session *reader, Error *error)
{
    const WaiterOps *ops = reader->dialect->waiters;
    return reader->mark == watch->mark || !ops->mark_read || ops->mark_read(reader, watch->mark, error);
}

static bool set_giving_way(Session *reader, bool allowed, Error *error)
{
    const SessionOps *ops = reader->dialect->session;
    return !ops || !ops->set_giving_way || session_in_transaction(reader) ||
           ops->set_giving_way(reader, allowed, error);
}

bool lock_watch_begin(const Context *ctx, Session *reader, WatchMode mode, LockWatch **watch, Error *error)
{
    const bool is_watched = reader->dialect->waiters && !ctx->dry_run && !session_in_transaction(reader);
    *watch = NULL;
    if (!set_giving_way(reader, mode != WATCH_REPORT, error) || !session_begin(reader, ACCESS_READ, error))
        return false;
    LockWatch *begun = new_watch(ctx, reader, mode);
    if (is_watched && !mark_read(begun, reader, error)) {
        session_rollback(reader);
        free_watch(begun);
        return false;
    }
    if (is_watched)
        start_thread(begun);
    *watch = begun;
    return true;
}

/* The time that the reader has waited for its first lock is not taken from the time that it may hold it. */
void lock_watch_add(LockWatch *watch, const char *from)
{
    if (!watch || !watch->has_thread)
        return;
    pthread_mutex_lock(&watch->lock);
    if (watch->reads.count == 0)
        watch->next_look = clock_ticks() + FIRST_LOOK;
    if (texts_find(&watch->reads, from) == NOT_FOUND)
        texts_add(&watch->reads_arena, &watch->reads, arena_text(&watch->reads_arena, from));
    pthread_mutex_unlock(&watch->lock);
}

void lock_watch_add_table(Session *reader, const Name *table)
{
    Arena arena = {0};
    if (reader->watch)
        lock_watch_add(reader->watch, session_format(reader, &arena, "%T", table));
    arena_free(&arena);
}

bool lock_watch_join(const LockWatch *watch, Session *other, Error *error)
{
    return !watch || !watch->has_thread || mark_read(watch, other, error);
}

void lock_watch_leave(LockWatch *watch, Session *other)
{
    if (!watch || !other || !session_in_transaction(other))
        return;
    pthread_mutex_lock(&watch->end_lock);
    session_rollback(other);
    pthread_mutex_unlock(&watch->end_lock);
}

/* The transaction ends before the thread is joined, which may be in the middle of connecting. */
bool lock_watch_end(LockWatch *watch, bool ok, Error *error)
{
    Session *reader = watch->reader;
    pthread_mutex_lock(&watch->end_lock);
    pthread_mutex_lock(&watch->lock);
    atomic_store(&watch->ended, true);
    pthread_cond_signal(&watch->changed);
    pthread_mutex_unlock(&watch->lock);
    pthread_mutex_unlock(&watch->end_lock);
    const bool gave_way = watch->has_thread && atomic_load(&reader->must_give_way);
    if (gave_way)
        session_rollback(reader);
    else
        ok = session_end(reader, ok, error);
    if (watch->has_thread) {
        pthread_join(watch->thread, NULL);
        reader->watch = NULL;
    }

    if (gave_way) {
        Error failure = {0};
        if (!ok && error->id != MSG_INTERRUPTED)
            error_move(error, &watch->outcome);
        atomic_store(&reader->must_give_way, false);
        if (watch->has_ended_session && !context_reopen(watch->ctx, reader, &failure) && !ok)
            error_move(error, &failure);
        error_clear(&failure);
    }
    Error ignored = {0};
    if (!set_giving_way(reader, false, &ignored))
        error_clear(&ignored);
    free_watch(watch);
    return ok;
}

void lock_watch_pause(const Log *log, int losses)
{
    int64_t pause = FIRST_PAUSE;
    for (int i = 1; i < losses && pause < LONGEST_PAUSE; i++)
        pause *= 2;
    log_pause(log, pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
}
