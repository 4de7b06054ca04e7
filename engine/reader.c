#include "engine/reader.h"

#include "base/spool.h"

#include <pthread.h>
#include <string.h>

enum {
    RING_SIZE = 3
};

/* Batches are counted from 0. The reader fills number `filled` next, and the consumer empties number
 * `emptied`. */
typedef struct Ring {
    const ReadRequest *request;
    Cursor cursor;
    StagedReader staged;
    Batch batches[RING_SIZE];
    bool prepared[RING_SIZE];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled;
    size_t emptied;
    size_t bytes_waiting;
    bool reader_ended;
    bool consumer_ended;
    bool failed;
    Error error; /* the reader's */
} Ring;

static bool prepare(const ReadRequest *request, Batch *batch, Error *error)
{
    return !request->prepare || request->prepare(request->context, batch, error);
}

static bool fetch(Ring *ring, Batch *batch, Error *error)
{
    if (!ring->request->staged)
        return cursor_fetch(&ring->cursor, batch, error);
    return log_may_continue(ring->request->session->log, error) &&
           staged_reader_fetch(&ring->staged, batch, &ring->cursor.done, error);
}

static bool read_batch(Ring *ring, Batch *batch, Error *error)
{
    return fetch(ring, batch, error) && prepare(ring->request, batch, error);
}

/* The reader prepares a batch only while the consumer is busy, so the slower thread is spared that work. */
static bool read_next(Ring *ring, size_t place)
{
    Batch *batch = &ring->batches[place];
    if (!fetch(ring, batch, &ring->error))
        return false;
    pthread_mutex_lock(&ring->lock);
    ring->prepared[place] = ring->emptied < ring->filled;
    pthread_mutex_unlock(&ring->lock);
    return !ring->prepared[place] || prepare(ring->request, batch, &ring->error);
}

/* Behind a batch with a very large value, the reader does not run ahead. */
static bool has_room(const Ring *ring)
{
    return ring->filled - ring->emptied < RING_SIZE &&
           ring->bytes_waiting <= RING_SIZE * ring->request->limits.bytes;
}

static void *read_ahead(void *argument)
{
    Ring *ring = argument;
    pthread_mutex_lock(&ring->lock);
    while (!ring->cursor.done && !ring->consumer_ended && !ring->failed) {
        if (!has_room(ring)) {
            pthread_cond_wait(&ring->changed, &ring->lock);
            continue;
        }
        const size_t place = ring->filled % RING_SIZE;
        pthread_mutex_unlock(&ring->lock);
        const bool ok = read_next(ring, place);
        pthread_mutex_lock(&ring->lock);
        ring->failed = !ok;
        ring->filled += ok;
        ring->bytes_waiting += ring->batches[place].arena.used;
        pthread_cond_signal(&ring->changed);
    }
    ring->reader_ended = true;
    pthread_cond_signal(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

static bool consume(const ReadRequest *request, Batch *batch, Error *error)
{
    const bool ok = batch->rows.count == 0 || request->consume(request->context, batch, error);
    batch_clear(batch);
    return ok;
}

/* Goes on after the reader has failed, so that the error names the first bad row. */
static bool consume_all(Ring *ring, Error *error)
{
    bool ok = true;
    pthread_mutex_lock(&ring->lock);
    while (ok && (ring->emptied < ring->filled || !ring->reader_ended)) {
        if (ring->emptied == ring->filled) {
            pthread_cond_wait(&ring->changed, &ring->lock);
            continue;
        }
        Batch *batch = &ring->batches[ring->emptied % RING_SIZE];
        const bool prepared = ring->prepared[ring->emptied % RING_SIZE];
        const size_t bytes = batch->arena.used;
        pthread_mutex_unlock(&ring->lock);
        ok = (prepared || prepare(ring->request, batch, error)) && consume(ring->request, batch, error);
        pthread_mutex_lock(&ring->lock);
        ring->emptied++;
        ring->bytes_waiting -= bytes;
        pthread_cond_signal(&ring->changed);
    }
    ring->consumer_ended = true;
    pthread_cond_signal(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
    return ok;
}

/* Most reads of changes end with their first batch, and get no thread. */
static bool run_overlapped(Ring *ring, Error *error)
{
    if (!read_batch(ring, &ring->batches[0], error))
        return false;
    if (ring->cursor.done)
        return consume(ring->request, &ring->batches[0], error);

    pthread_t thread;
    ring->filled = 1;
    ring->prepared[0] = true;
    ring->bytes_waiting = ring->batches[0].arena.used;
    const int problem = pthread_create(&thread, NULL, read_ahead, ring);
    if (problem)
        return FAIL(error, MSG_SYSTEM, "cannot start a thread: %s", strerror(problem));
    const bool ok = consume_all(ring, error);
    pthread_join(thread, NULL);
    if (ok && ring->failed)
        error_move(error, &ring->error);
    return ok && !ring->failed;
}

static bool spool_all(Ring *ring, Spool *spool, Error *error)
{
    Batch *batch = &ring->batches[0];
    Buffer packed = {0};
    bool ok = true;
    while (ok && !ring->cursor.done) {
        ok = read_batch(ring, batch, error);
        buffer_truncate(&packed, 0);
        if (ok)
            values_pack(&packed, batch->rows.values, batch->rows.count * batch->rows.width);
        ok = ok && spool_add(spool, (Record){buffer_text(&packed), packed.size}, error);
    }
    buffer_free(&packed);
    cursor_close(&ring->cursor);
    batch_clear(batch);
    return ok;
}

static bool run_spooled(Ring *ring, Error *error)
{
    Spool spool = spool_make(ring->request->limits.bytes);
    bool ok = spool_all(ring, &spool, error);
    SpoolReader reader = spool_read(&spool, (SpoolRange){0, spool_size(&spool)});
    Batch *batch = &ring->batches[0];
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        for (const char *at = record.data; at < record.data + record.size;)
            at = values_unpack(at, batch_add(batch), batch->rows.width);
        ok = log_may_continue(ring->request->session->log, error) && consume(ring->request, batch, error);
    }
    spool_reader_free(&reader);
    spool_free(&spool);
    return ok;
}

bool reader_run(const ReadRequest *request, Error *error)
{
    Ring ring = {.request = request, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < RING_SIZE; i++)
        ring.batches[i] = batch_make(request->selection->fields.count, request->limits);

    if (request->staged)
        ring.staged = staged_reader_make(request->staged);

    const bool ok = request->staged
                        ? run_overlapped(&ring, error)
                        : cursor_open(&ring.cursor, request->session, request->selection, error) &&
                              (request->consumer_needs_session ? run_spooled(&ring, error)
                                                               : run_overlapped(&ring, error));

    cursor_close(&ring.cursor);
    if (request->staged)
        staged_reader_free(&ring.staged);
    for (size_t i = 0; i < RING_SIZE; i++)
        batch_free(&ring.batches[i]);
    error_clear(&ring.error);
    pthread_cond_destroy(&ring.changed);
    pthread_mutex_destroy(&ring.lock);
    return ok;
}
